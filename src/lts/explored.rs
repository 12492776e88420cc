//! The transition system of a model that has been searched.

use std::ops::ControlFlow;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Label, Lts, State, TAU, Transition};
use crate::ir::interpret::{Ending, Interpreter};
use crate::ir::{Program, Shape};
use crate::search::{Node, Search, Stop, reserved};

impl Lts {
    /// The search must be complete, and its steps labelled. States and labels are numbered as a
    /// breadth-first walk meets them, so the result does not depend on the search.
    pub fn of_search(search: &Search, program: &Program) -> Result<Self, Stop> {
        let (nodes, count) = (search.nodes(), search.transitions() as usize);
        let bytes = 2 * count * size_of::<Transition>() + 24 * nodes;
        if search.bytes() + bytes as u64 > search.limits().memory {
            return Err(Stop::Memory);
        }
        let (mut starts, mut steps) = (reserved(nodes + 2)?, reserved(count)?);
        let mut texts: IndexSet<Option<String>> = [None].into();
        let mut labels: FxHashMap<Vec<u32>, Label> = FxHashMap::default();
        let interpreter = Interpreter::new(&program.model);
        search.each_step(|source, record, target| {
            let words = &record[Shape::LABEL..program.shape.target()];
            let label = labels.get(words).copied().unwrap_or_else(|| {
                let (label, _) = texts.insert_full(label_text(program, &interpreter, &search.state(source), record));
                *labels.entry(words.to_vec()).or_insert(label as Label)
            });
            starts.resize(source as usize + 1, steps.len());
            steps.push(Transition { label, target });
        })?;
        starts.resize(nodes + 1, steps.len());
        let root = match search.initial_nodes()[..] {
            [only] => only,
            ref several => {
                steps.extend(several.iter().map(|node| Transition { label: TAU, target: *node }));
                starts.push(steps.len());
                nodes as Node
            }
        };
        let labels = texts.into_iter().map(|text| text.unwrap_or_else(|| "tau".into())).collect();
        Ok(Self { labels, starts, transitions: steps }.reachable_from(root))
    }

    /// The part that a state can reach, numbered afresh and without repeats.
    fn reachable_from(&self, root: State) -> Self {
        const UNSEEN: u32 = u32::MAX;
        let (mut states, mut labels) = (vec![UNSEEN; self.states().len()], vec![UNSEEN; self.labels.len()]);
        let (mut order, mut labels_in_order) = (Vec::new(), Vec::new());
        let number = |old: u32, numbers: &mut [u32], order: &mut Vec<u32>| {
            if numbers[old as usize] == UNSEEN {
                numbers[old as usize] = order.len() as u32;
                order.push(old);
            }
            numbers[old as usize]
        };
        number(root, &mut states, &mut order);
        number(TAU, &mut labels, &mut labels_in_order);
        let (mut starts, mut transitions, mut row) = (vec![0], Vec::with_capacity(self.transitions.len()), Vec::new());
        while let Some(&state) = order.get(starts.len() - 1) {
            row.extend(self.from(state).iter().map(|step| Transition {
                label: number(step.label, &mut labels, &mut labels_in_order),
                target: number(step.target, &mut states, &mut order),
            }));
            row.sort_unstable();
            transitions.extend(row.drain(..).dedup());
            starts.push(transitions.len());
        }
        let labels = labels_in_order.iter().map(|label| self.labels[*label as usize].clone()).collect();
        Self { labels, starts, transitions }
    }
}

/// Only the interpreter knows which messages a step shows, and so how its payload reads.
fn label_text(program: &Program, interpreter: &Interpreter, source: &[u32], record: &[u32]) -> Option<String> {
    let (mut state, mut target) = (program.cells.least_state(), program.cells.least_state());
    program.layout.unpack(source, &mut state);
    program.layout.unpack(&record[program.shape.target()..], &mut target);
    let words = &record[Shape::LABEL..program.shape.target()];
    let found = interpreter.preferring(target).steps(&state, |path| {
        if path.ending == Ending::Completed && program.label_words(&path).zip(words).all(|(own, word)| own == *word) {
            return ControlFlow::Break(path.label(&program.model));
        }
        ControlFlow::Continue(())
    });
    found.break_value().expect("every engine takes the interpreter's steps")
}
