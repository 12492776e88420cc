//! A run that the user steers, on the interpreter.

use std::ops::ControlFlow;

use itertools::Itertools;

use super::outcome::{Run, Step};
use super::replay::Replay;
use crate::ir::interpret::{Ending, Path};
use crate::ir::pass::Keep;
use crate::ir::{Model, Program, Role, Scalar};
use crate::source::{Diagnostic, Sources};

/// No more steps from one state are offered than this.
pub const MOST_CHOICES: usize = 10_000;

pub struct Simulation<'s> {
    model: &'s Model,
    sources: &'s Sources,
    program: Program,
    /// The choices that have been made. The first is of an initial state.
    history: Vec<Choice>,
}

/// A step that can be taken, or an initial state.
#[derive(Clone)]
pub struct Choice {
    /// `None` for an initial state.
    pub step: Option<Step>,
    pub text: String,
    /// A false assertion or a run-time error.
    pub trouble: Option<String>,
    /// `None` if it leads nowhere.
    target: Option<Vec<i64>>,
}

impl<'s> Simulation<'s> {
    /// If there is only one initial state, it starts there.
    pub fn new(model: &'s Model, sources: &'s Sources) -> Self {
        model.lazy.iter().for_each(|lazy| lazy.system.begin(crate::search::available_memory()));
        let mut simulation =
            Self { model, sources, program: Program::new(model.clone(), Keep::WholeState, true), history: Vec::new() };
        if let Ok([only]) = simulation.choices().as_deref() {
            simulation.take(only.clone());
        }
        simulation
    }

    fn replay(&self) -> Replay<'_> {
        Replay::new(self.model, &self.program, self.sources)
    }

    fn state(&self) -> Option<&Vec<i64>> {
        self.history.last()?.target.as_ref()
    }

    pub fn history(&self) -> &[Choice] {
        &self.history
    }

    pub fn choices(&self) -> Result<Vec<Choice>, Diagnostic> {
        let (replay, mut choices) = (self.replay(), Vec::new());
        let visit = |path: Path| {
            choices.extend(
                (!matches!(path.ending, Ending::Blocked | Ending::Discarded)).then(|| self.choice(&replay, &path)),
            );
            if choices.len() < MOST_CHOICES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        match self.state() {
            Some(state) => _ = replay.interpreter.steps(state, visit),
            None => _ = replay.interpreter.initial(visit),
        }
        match self.model.lazy.as_ref().and_then(|lazy| lazy.system.failure()) {
            Some(crate::ir::lazy::Failure::Error(error)) => Err(error),
            Some(crate::ir::lazy::Failure::OutOfMemory) => Err(Diagnostic::new("out of memory")),
            None => Ok(choices.into_iter().unique_by(|own| (own.text.clone(), own.target.clone())).collect()),
        }
    }

    fn choice(&self, replay: &Replay, path: &Path) -> Choice {
        let mut run = replay.at(self.state().map_or(path.target, |state| state).to_vec());
        run.take(path);
        let step = run.run.trace.pop();
        let trouble = path.failure(self.sources).map(|(text, _)| text);
        let text = step
            .as_ref()
            .map_or_else(|| format!("start with {}", run.run.initial.iter().format(", ")), Step::to_string);
        Choice { step, text, trouble, target: (path.ending == Ending::Completed).then(|| path.target.to_vec()) }
    }

    /// Says whether it leads anywhere.
    pub fn take(&mut self, choice: Choice) -> bool {
        let leads_on = choice.target.is_some();
        self.history.extend(leads_on.then_some(choice));
        leads_on
    }

    /// Says whether there was anything to undo.
    pub fn undo(&mut self) -> bool {
        let last = self.history.pop();
        if self.history.is_empty() && self.choices().is_ok_and(|choices| choices.len() == 1) {
            self.history.extend(last);
            return false;
        }
        last.is_some()
    }

    /// Goes to the start of a run that a check has found, and gives its steps.
    pub fn rewind_to(&mut self, run: &Run) -> Result<Vec<Choice>, Diagnostic> {
        let cells = self.program.cells.in_state;
        if run.states.is_empty() || run.outgrew_the_model {
            return Err(Diagnostic::new("there is no run that the simulator can follow").hint("`check` shows why"));
        }
        let steps = std::iter::once(None).chain(run.trace.iter().cloned().map(Some));
        let mut choices = steps.zip(&run.states).enumerate().map(|(index, (step, state))| Choice {
            text: step.as_ref().map_or("start".into(), Step::to_string),
            trouble: Some(run.remarks.iter().filter(|own| own.after == index).map(|own| &own.text).join("; "))
                .filter(|text| !text.is_empty()),
            target: Some(state[..cells].to_vec()),
            step,
        });
        self.history = choices.next().into_iter().collect();
        Ok(choices.collect())
    }

    pub fn is_at_a_proper_end(&self) -> bool {
        self.state().is_some_and(|state| self.replay().interpreter.holds(&self.model.proper_end, state) == Ok(true))
    }

    /// The heading of each column: the components, and one for what they share if they share anything.
    pub fn headings(&self) -> Vec<String> {
        let has_shared = self.replay().shown().any(|id| self.model[id].owner.is_none());
        self.model.components.iter().map(|own| own.name.clone()).chain(has_shared.then(|| "shared".into())).collect()
    }

    /// For each column, what it holds after so many choices, where that differs from before.
    pub fn row(&self, index: usize) -> Vec<Vec<String>> {
        let (replay, model, state) =
            (self.replay(), self.model, |index: usize| self.history.get(index)?.target.as_ref());
        let mut columns = vec![Vec::new(); self.headings().len()];
        let Some(now) = state(index) else { return columns };
        let is_control = |id| model.components.iter().any(|own| own.control == id);
        for id in
            model.variable_ids().filter(|id| is_control(*id) || matches!(model[*id].role, Role::Declared | Role::Input))
        {
            let value = replay.value_of(id, now);
            let is_named = model.lazy.is_some() || !is_control(id) || matches!(model[id].element(), Scalar::Enum(_));
            if is_named && state(index.wrapping_sub(1)).is_none_or(|before| replay.value_of(id, before) != value) {
                let column = model[id].owner.map_or(model.components.len(), |owner| owner.0);
                columns[column].push(if is_control(id) { value } else { format!("{} = {value}", model[id].name) });
            }
        }
        columns
    }
}
