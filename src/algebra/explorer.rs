//! A process that has no network, as one component whose locations are found as they are reached.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::load::Loaded;
use super::network::{Obstacle, Skeleton};
use super::{Fault, Machine, Outcome, RelationId, RelationKind, Term};
use crate::ir::lazy::{self, Failure, LazyStep, LazySystem};
use crate::ir::{ActionPattern, CommandId, Expr, Model, Operator};
use crate::source::{Diagnostic, Span};

/// How many of the latest states are looked at to see what grows.
const SAMPLE: usize = 256;

struct Explorer {
    state: Mutex<State>,
    /// The leaves, if one of them is known to have very many states.
    suspects: Option<Skeleton>,
    span: Span,
}

struct State {
    machine: Machine,
    relations: Vec<RelationId>,
    /// For each label in each relation, the number of its action and the command that stands for it.
    labels: FxHashMap<(RelationId, Term), (u32, CommandId)>,
    actions: IndexSet<Option<String>>,
    singled_out: Vec<(ActionPattern, CommandId)>,
    latest: VecDeque<Term>,
    failure: Option<Failure>,
}

/// The model of a process that is explored as terms.
pub(super) fn model(loaded: Loaded, skeleton: Option<Skeleton>, obstacle: Obstacle) -> Result<Model, Diagnostic> {
    let Loaded { machine, root, name, span } = loaded;
    let relations = machine.signature.relations_of(RelationKind::Steps);
    let (labels, actions, singled_out, latest, failure) = Default::default();
    let mut state = State { machine, relations, labels, actions, singled_out, latest, failure };
    let start = state.machine.settle(root).and_then(|root| state.location(root)).map_err(|fault| match fault {
        Fault::Error(error) => *error,
        Fault::OutOfMemory => Diagnostic::at(span, "this process is too large to hold"),
    })?;

    let explorer = Explorer { state: Mutex::new(state), suspects: skeleton.filter(|_| obstacle.is_growth), span };
    let model = Model::of_lazy(name, span, start, Arc::new(explorer), obstacle.reason);
    let parity = Expr::binary(Operator::Modulo, Expr::read(model.components[0].control), Expr::Int(2));
    Ok(Model { proper_end: parity.equals(Expr::Int(1)), ..model })
}

fn term_at(location: i64) -> Term {
    Term((location / 2) as u32)
}

impl State {
    /// Twice a term's number, plus one if it has ended properly.
    fn location(&mut self, term: Term) -> Outcome<i64> {
        Ok(2 * i64::from(term.0) + i64::from(self.machine.has_ended(term)?))
    }

    fn steps(&mut self, term: Term, steps: &mut Vec<LazyStep>) -> Outcome<()> {
        for index in 0..self.relations.len() {
            let relation = self.relations[index];
            for number in self.machine.moves(relation, term)? {
                let step = self.machine.get(number);
                let (label, command) = *self.labels.entry((relation, step.label)).or_insert_with(|| {
                    let action = self.machine.action(relation, step.label);
                    let command = lazy::command_of(action.as_deref(), &self.singled_out);
                    (self.actions.insert_full(action).0 as u32, command)
                });
                steps.push(LazyStep { command, label, target: self.location(step.target)? });
            }
        }
        Ok(())
    }
}

impl Explorer {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl LazySystem for Explorer {
    fn steps(&self, location: i64) -> Vec<LazyStep> {
        let (mut state, mut steps) = (self.state(), Vec::new());
        if state.latest.len() == SAMPLE {
            state.latest.pop_front();
        }
        state.latest.push_back(term_at(location));
        let failure = state.steps(term_at(location), &mut steps).err().map(|fault| match fault {
            Fault::OutOfMemory => Failure::OutOfMemory,
            Fault::Error(error) if error.places.is_empty() => {
                Failure::Error(error.place(self.span, "in a state of this process"))
            }
            Fault::Error(error) => Failure::Error(*error),
        });
        state.failure = state.failure.take().or(failure);
        steps
    }

    fn single_out(&self, commands: Vec<(ActionPattern, CommandId)>) {
        let mut state = self.state();
        (state.singled_out, state.labels) = (commands, FxHashMap::default());
    }

    fn action(&self, label: u32) -> Option<String> {
        self.state().actions[label as usize].clone()
    }

    fn describe(&self, location: i64) -> String {
        self.state().machine.show(term_at(location))
    }

    fn begin(&self, bytes: u64) {
        let mut state = self.state();
        (state.failure, state.machine.budget) = (None, bytes);
    }

    fn bytes(&self) -> u64 {
        self.state().machine.bytes()
    }

    fn failure(&self) -> Option<Failure> {
        self.state().failure.clone()
    }

    /// A leaf with few states soon stops making new terms, so the one with the newest is to blame.
    fn growth(&self) -> Option<(String, Span)> {
        let (state, skeleton) = (self.state(), self.suspects.as_ref()?);
        let parts = state.latest.iter().flat_map(|term| skeleton.leaves_in(&state.machine, *term));
        let (leaf, term) = parts.max_by_key(|(_, term)| *term)?;
        let leaf = &skeleton.leaves[leaf];
        Some((format!("`{}` keeps growing, and has become `{}`", leaf.name, state.machine.show(term)), leaf.span))
    }
}

impl fmt::Debug for Explorer {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Explorer").finish_non_exhaustive()
    }
}
