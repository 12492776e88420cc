//! The transition system of a model that has been searched.

use std::ops::ControlFlow;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::{Label, Lts, TAU, Transition};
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
        Ok(Self { labels, initial: root, starts, transitions: steps }.reachable())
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
