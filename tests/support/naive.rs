//! A checker written straight from the definitions, on the interpreter and the untouched model.
//! It shares no pass, store or algorithm with the real one.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;

use forsooth::ir::interpret::{Ending, Interpreter};
use forsooth::ir::{CommandId, Expr, FairnessKind, Formula, Model, StepSet};
use itertools::Itertools;

/// A state, with the step that led to it where properties ask about that.
type Node = (Vec<i64>, Option<CommandId>);
type Set = Vec<bool>;

pub struct Naive<'m> {
    model: &'m Model,
    interpreter: Interpreter<'m>,
    nodes: Vec<Node>,
    depths: Vec<usize>,
    initial: usize,
    /// Each edge's source, command and target. A dead end repeats, by no command.
    edges: Vec<(usize, Option<CommandId>, usize)>,
    pub transitions: usize,
    /// The length of a shortest run to a deadlock, and to a failure.
    pub deadlock: Option<usize>,
    pub failure: Option<usize>,
}

impl<'m> Naive<'m> {
    pub fn explore(model: &'m Model, remember_steps: bool) -> Self {
        let interpreter = Interpreter::new(model);
        let mut nodes = Vec::new();
        let _ = interpreter.initial(|path| {
            nodes.extend((path.ending == Ending::Completed).then(|| (path.target.to_vec(), None)));
            ControlFlow::<()>::Continue(())
        });
        let mut numbers: HashMap<Node, usize> = nodes.iter().cloned().zip(0..).collect();
        let (initial, mut depths) = (nodes.len(), vec![0; nodes.len()]);
        let (mut edges, mut triples, mut deadlock, mut failure) = (Vec::new(), HashSet::new(), None, None);
        let mut source = 0;
        while let Some((state, _)) = nodes.get(source).cloned() {
            let mut successors = Vec::new();
            let enabled = interpreter.steps(&state, |path| {
                if matches!(path.ending, Ending::Error(..)) || path.notes.failed_assertion.is_some() {
                    failure.get_or_insert(depths[source] + 1);
                }
                if path.ending == Ending::Completed {
                    let payload = path.payloads.iter().flat_map(|(_, payload)| payload.clone()).collect_vec();
                    triples.insert((source, &model[path.command.unwrap()].name, payload, path.target.to_vec()));
                    successors.push((path.target.to_vec(), path.command));
                }
                ControlFlow::<()>::Continue(())
            });
            if enabled == ControlFlow::Continue(false) && interpreter.holds(&model.proper_end, &state) == Ok(false) {
                deadlock.get_or_insert(depths[source]);
            }
            successors.extend(successors.is_empty().then_some((state, None)));
            for (target, command) in successors {
                let target = *numbers.entry((target, command.filter(|_| remember_steps))).or_insert_with_key(|node| {
                    nodes.push(node.clone());
                    depths.push(depths[source] + usize::from(command.is_some()));
                    nodes.len() - 1
                });
                edges.push((source, command, target));
            }
            source += 1;
        }
        Self { model, interpreter, nodes, depths, initial, edges, transitions: triples.len(), deadlock, failure }
    }

    pub fn states(&self) -> usize {
        self.nodes.len()
    }

    /// Where a condition is true, or `None` where it cannot be evaluated.
    fn values(&self, condition: &Expr) -> Vec<Option<bool>> {
        let settled = |last: &Option<CommandId>| {
            condition.rewrite(&mut |part| match part {
                Expr::Took(steps) => Expr::Bool(last.is_some_and(|id| steps.contains(&id))),
                other => other,
            })
        };
        let by_step: HashMap<_, _> =
            self.nodes.iter().map(|(_, last)| last).unique().map(|last| (last, settled(last))).collect();
        self.nodes.iter().map(|(state, last)| self.interpreter.holds(&by_step[last], state).ok()).collect()
    }

    /// The length of a shortest run to a state where the condition is not true.
    pub fn violation(&self, condition: &Expr) -> Option<usize> {
        self.values(condition)
            .iter()
            .zip(&self.depths)
            .filter(|(value, _)| **value != Some(true))
            .map(|(_, depth)| *depth)
            .min()
    }

    fn assumed(&self) -> impl Iterator<Item = &Expr> {
        self.model.fairness.iter().filter_map(|fairness| fairness.condition())
    }

    pub fn can_evaluate(&self, formula: &Formula) -> bool {
        formula.atoms().into_iter().chain(self.assumed()).all(|atom| !self.values(atom).contains(&None))
    }

    pub fn has_fair_run(&self) -> bool {
        self.always(&vec![true; self.states()])[..self.initial].contains(&true)
    }

    pub fn holds(&self, formula: &Formula) -> bool {
        let fair = self.always(&vec![true; self.states()]);
        let holds = self.states_of(formula, &fair);
        (0..self.initial).all(|node| holds[node] || !fair[node])
    }

    fn states_of(&self, formula: &Formula, fair: &Set) -> Set {
        let of = |operand| self.states_of(operand, fair);
        let (all, not) = (vec![true; self.states()], |set: &Set| set.iter().map(|own| !own).collect_vec());
        let both = |left: &Set, right: &Set| left.iter().zip(right).map(|(a, b)| a & b).collect_vec();
        let until = |before: &Set, goal: &Set| self.reaching(both(goal, fair), |(source, ..)| before[source]);
        let next = |goal: &Set| {
            let sources: HashSet<_> =
                self.edges.iter().filter(|edge| goal[edge.2] && fair[edge.2]).map(|edge| edge.0).collect();
            (0..self.states()).map(|node| sources.contains(&node)).collect_vec()
        };
        match formula {
            Formula::Atom(atom) => self.values(&atom.condition).into_iter().map(|value| value == Some(true)).collect(),
            Formula::Not(operand) => not(&of(operand)),
            Formula::And(operands) => operands.iter().fold(all, |set, operand| both(&set, &of(operand))),
            Formula::Or(operands) => not(&operands.iter().fold(all, |set, operand| both(&set, &not(&of(operand))))),
            Formula::Implies(left, right) => not(&both(&of(left), &not(&of(right)))),
            Formula::OnSomePath(path) => match &**path {
                Formula::Next(operand) => next(&of(operand)),
                Formula::Eventually(operand) => until(&all, &of(operand)),
                Formula::Always(operand) => self.always(&of(operand)),
                Formula::Until(left, right) => until(&of(left), &of(right)),
                _ => unreachable!(),
            },
            Formula::OnAllPaths(path) => match &**path {
                Formula::Next(operand) => not(&next(&not(&of(operand)))),
                Formula::Eventually(operand) => not(&self.always(&not(&of(operand)))),
                Formula::Always(operand) => not(&until(&all, &not(&of(operand)))),
                Formula::Until(left, right) => {
                    let unreached = not(&of(right));
                    both(&not(&until(&unreached, &both(&not(&of(left)), &unreached))), &not(&self.always(&unreached)))
                }
                _ => unreachable!(),
            },
            _ => unreachable!(),
        }
    }

    fn reaching(&self, mut reached: Set, usable: impl Fn((usize, usize)) -> bool) -> Set {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (number, &(source, _, target)) in self.edges.iter().enumerate().rev() {
                if !reached[source] && reached[target] && usable((source, number)) {
                    (reached[source], changed) = (true, true);
                }
            }
        }
        reached
    }

    /// For each assumption, the edges that oblige a run, and those that meet the obligation.
    fn obligations(&self) -> Vec<(Set, Set)> {
        let taken =
            |steps: &StepSet| self.edges.iter().map(|edge| edge.1.is_some_and(|id| steps.contains(&id))).collect_vec();
        let possible = |steps: &StepSet| {
            let sources: HashSet<_> =
                self.edges.iter().zip(taken(steps)).filter(|(_, taken)| *taken).map(|(edge, _)| edge.0).collect();
            self.edges.iter().map(|edge| sources.contains(&edge.0)).collect_vec()
        };
        let every = || vec![true; self.edges.len()];
        let assumed = self.model.fairness.iter().map(|fairness| match &fairness.kind {
            FairnessKind::Often(condition) => {
                let values = self.values(condition);
                (every(), self.edges.iter().map(|edge| values[edge.0] == Some(true)).collect())
            }
            FairnessKind::Weak(waiting, served) => (
                every(),
                taken(served).into_iter().zip(possible(waiting)).map(|(taken, possible)| taken || !possible).collect(),
            ),
            FairnessKind::Strong(steps) => (possible(steps), taken(steps)),
            FairnessKind::Response(cause, effect) => (taken(cause), taken(effect)),
        });
        assumed.chain([(every(), every())]).collect()
    }

    /// Drops each edge after which its obligations cannot be met, until none is left to drop.
    fn always(&self, within: &Set) -> Set {
        let mut live = self.edges.iter().map(|edge| within[edge.0] && within[edge.2]).collect_vec();
        let sources_of = |chosen: &dyn Fn(usize) -> bool| {
            let mut sources = vec![false; self.states()];
            (0..self.edges.len())
                .filter(|number| chosen(*number))
                .for_each(|number| sources[self.edges[number].0] = true);
            sources
        };
        let obligations = self.obligations();
        loop {
            let before = live.clone();
            for (obliging, meeting) in &obligations {
                let hopeful =
                    self.reaching(sources_of(&|number| live[number] && meeting[number]), |(_, number)| live[number]);
                (0..live.len()).for_each(|number| live[number] &= !obliging[number] || hopeful[self.edges[number].2]);
            }
            if live == before {
                return self.reaching(sources_of(&|number| live[number]), |(source, _)| within[source]);
            }
        }
    }
}
