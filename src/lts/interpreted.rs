//! A model's transition system, as far as it is asked for.

use std::cell::RefCell;
use std::ops::ControlFlow;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{Alphabet, Budget, Selection, State, System, TAU, Transition};
use crate::ir::Model;
use crate::ir::interpret::{Ending, Interpreter};
use crate::search::Stop;

pub struct Interpreted<'i> {
    model: &'i Model,
    interpreter: Interpreter<'i>,
    selection: &'i Selection,
    alphabet: &'i RefCell<Alphabet>,
    budget: Budget<'i>,
    /// The first is empty, and leads to the model's initial states.
    states: IndexSet<Vec<i64>, FxBuildHasher>,
    rows: Vec<Option<Vec<Transition>>>,
    initial: State,
    held: usize,
}

impl<'i> Interpreted<'i> {
    pub fn new(
        model: &'i Model,
        selection: &'i Selection,
        alphabet: &'i RefCell<Alphabet>,
        budget: Budget<'i>,
    ) -> Result<Self, Stop> {
        let (interpreter, states) = (Interpreter::new(model), [Vec::new()].into_iter().collect());
        let mut system =
            Self { model, interpreter, selection, alphabet, budget, states, rows: vec![None], initial: 0, held: 0 };
        if let &[only] = system.steps(0)? {
            system.initial = only.target;
        }
        Ok(system)
    }

    /// How many states and transitions have been found.
    pub fn found(&self) -> (usize, usize) {
        let root = usize::from(self.initial != 0);
        (self.states.len() - root, self.rows.iter().flatten().map(Vec::len).sum::<usize>() - root)
    }

    fn expand(&mut self, state: State) -> Result<Vec<Transition>, Stop> {
        let (source, mut row) = (self.states[state as usize].clone(), Vec::new());
        let mut visit = |path: crate::ir::interpret::Path| {
            // The search of the whole reports it.
            if matches!(path.ending, Ending::Error(..)) {
                return ControlFlow::Break(Stop::Memory);
            }
            if path.ending == Ending::Completed {
                // A hidden action is numbered too, which tells that it exists.
                let text = path.command.and_then(|_| path.label(self.model));
                let label = self.alphabet.borrow_mut().number(text.as_deref());
                let label = if text.is_some_and(|text| self.selection.shows(&text)) { label } else { TAU };
                let (target, is_new) = self.states.insert_full(path.target.to_vec());
                row.push(Transition { label, target: target as State });
                self.held += if is_new { 4 + path.target.len() / 4 } else { 1 };
            }
            self.budget.afford(self.held).err().map_or(ControlFlow::Continue(()), ControlFlow::Break)
        };
        let stop = if state == 0 {
            self.interpreter.initial(&mut visit).break_value()
        } else {
            self.interpreter.steps(&source, &mut visit).break_value()
        };
        let failure = self.model.lazy.as_ref().and_then(|lazy| lazy.system.failure()).map(|_| Stop::Memory);
        row.sort_unstable();
        row.dedup();
        stop.or(failure).map_or(Ok(row), Err)
    }
}

impl System for Interpreted<'_> {
    fn initial(&self) -> State {
        self.initial
    }

    fn steps(&mut self, state: State) -> Result<&[Transition], Stop> {
        if self.rows[state as usize].is_none() {
            self.rows[state as usize] = Some(self.expand(state)?);
            self.rows.resize(self.states.len(), None);
        }
        Ok(self.rows[state as usize].as_deref().unwrap_or_default())
    }
}
