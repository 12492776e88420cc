//! The meaning of a model. This is written to be plainly right; everything faster is tested
//! against it, and every counterexample is replayed on it.

mod body;
mod fault;
mod turn;
mod value;

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::sync::Arc;

use itertools::Itertools;

pub use body::Notes;
pub use fault::{Ending, Fault};

use super::lazy::LazyStep;
use super::{Bounds, Cells, Command, CommandId, ComponentId, Message, Model, Rank};
use crate::source::{Sources, Span};
use body::Run;

/// A message with its payload.
pub type Shown<'m> = (&'m Message, Vec<i64>);

/// One path through a step, or through the initial block.
pub struct Path<'p, 'm> {
    /// The command that the step goes by. `None` for the initial block.
    pub command: Option<CommandId>,
    /// All its commands, in order. There are several if a component keeps its turn.
    pub chain: &'p [CommandId],
    /// Which action it is, if it is a step of a lazy component.
    pub lazy_label: Option<u32>,
    pub ending: Ending,
    /// The state at the end of the path.
    pub target: &'p [i64],
    /// The chain goes round for ever, so nobody sees the state change again.
    pub is_endless: bool,
    /// The messages that belong to its label.
    pub payloads: &'p [Shown<'m>],
    pub notes: &'p Notes<'m>,
}

impl Path<'_, '_> {
    /// The step's label as text, or `None` if it is internal.
    pub fn label(&self, model: &Model) -> Option<String> {
        if let Some((lazy, label)) = model.lazy.as_ref().zip(self.lazy_label) {
            return lazy.system.action(label);
        }
        let action = model[self.command?].action.as_ref()?;
        let values = self.payloads.iter().flat_map(|(message, payload)| message.show(model, payload)).join(", ");
        Some(if values.is_empty() { action.clone() } else { format!("{action}({values})") })
    }

    /// Its run-time error, or else its first false assertion, in words.
    pub fn failure(&self, sources: &Sources) -> Option<(String, Span)> {
        match (self.notes.failed_assertion, &self.ending) {
            (_, Ending::Error(fault, span)) => {
                Some((format!("run-time error in `{}`: {fault}", sources.excerpt(*span)), *span))
            }
            (span, _) => span.map(|span| (format!("`{}` fails", sources.quote(span)), span)),
        }
    }

    /// A path that lacked room means nothing, however it went on.
    fn checked(self) -> Self {
        let lack = self.notes.needs.first().map(|(_, span)| Ending::Error(Fault::NoRoom.into(), *span));
        Self { ending: lack.unwrap_or(self.ending), ..self }
    }
}

#[derive(Clone)]
pub struct Interpreter<'m> {
    model: &'m Model,
    cells: Arc<Cells>,
    /// The least value of each cell, and the bounds of each variable's indices.
    least: Vec<i64>,
    dimensions: Arc<[Vec<Bounds>]>,
    ranks: Arc<[Rank]>,
    /// Cells that `choose` leaves as they are.
    pinned: Vec<bool>,
    pins_the_start: bool,
    /// The values that `choose` tries first.
    preferred: Vec<i64>,
}

/// What the paths from one state have come to so far.
#[derive(Default)]
struct Tally {
    is_enabled: bool,
    has_completed: bool,
}

impl<'m> Interpreter<'m> {
    pub fn new(model: &'m Model) -> Self {
        let cells = Cells::of(model);
        Self {
            model,
            least: cells.bounds.iter().map(|bounds| bounds.low).collect(),
            dimensions: model
                .variables
                .iter()
                .map(|own| own.indices().iter().map(|ty| ty.bounds()).collect())
                .collect(),
            ranks: model.ranks().into(),
            pinned: vec![false; cells.bounds.len()],
            pins_the_start: false,
            preferred: Vec::new(),
            cells: cells.into(),
        }
    }

    /// Follows only the paths on which `choose` does not change the pinned cells: in steps, and perhaps at the start.
    pub fn pinning(self, mut pinned: Vec<bool>, pins_the_start: bool) -> Self {
        pinned.resize(self.pinned.len(), false);
        Self { pinned, pins_the_start, ..self }
    }

    /// Follows the same paths, but first the one whose choices agree with a state.
    pub fn preferring(&self, preferred: Vec<i64>) -> Self {
        Self { preferred, ..self.clone() }
    }

    pub fn cells(&self) -> &Cells {
        &self.cells
    }

    /// Visits every path through the initial block.
    pub fn initial<B>(&self, mut visit: impl FnMut(Path<'_, 'm>) -> ControlFlow<B>) -> ControlFlow<B> {
        let (source, mut tally) = (self.cells.least_state(), Tally::default());
        let unpinned = (!self.pins_the_start).then(|| self.clone().pinning(Vec::new(), false));
        unpinned
            .as_ref()
            .unwrap_or(self)
            .paths(None, None, &source, &mut self.run(), &mut tally, &mut |path| visit(path.checked()))
    }

    /// Visits every path from `state`, and says whether the state is live: whether a command was enabled, and
    /// did something that the model takes for progress.
    pub fn steps<B>(
        &self,
        state: &[i64],
        mut visit: impl FnMut(Path<'_, 'm>) -> ControlFlow<B>,
    ) -> ControlFlow<B, bool> {
        let mut is_live = false;
        let mut visit = |path: Path<'_, 'm>| {
            is_live = is_live
                || match path.ending {
                    Ending::Completed => !self.model.loops_are_deadlocks || path.target != state,
                    ref other => *other != Ending::Blocked,
                };
            visit(path.checked())
        };
        self.commands(state, None, &mut |path| match path.command.filter(|id| self.model[*id].holder.is_some()) {
            Some(command) => self.finish_turn(state, (command, &path), &mut visit),
            None => visit(path),
        })?;
        ControlFlow::Continue(is_live)
    }

    /// The state with the model's derived variables, which is what the conditions of properties read.
    pub fn observe<'s>(&self, state: &'s [i64]) -> Cow<'s, [i64]> {
        if self.model.derived.is_empty() {
            return state.into();
        }
        let mut run = self.run();
        run.restart(state);
        // After an error the variable stays undefined.
        self.model.derived.iter().for_each(|(_, block)| _ = self.execute(block, &mut run));
        run.cells.into()
    }

    /// Visits the paths through single commands: all of them, or those that the holder of the turn may go on with.
    fn commands<B>(
        &self,
        state: &[i64],
        holder: Option<ComponentId>,
        visit: &mut impl FnMut(Path<'_, 'm>) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let (mut run, mut tally) = (self.run(), Tally::default());
        if let Some(flag) = self.model.continues_a_turn {
            run.cells[self.cells.first(flag)] = holder.is_some().into();
        }
        for step in self.model.lazy.iter().flat_map(|lazy| lazy.system.steps(self.location(lazy.component, state))) {
            self.paths(Some(step.command), Some(step), state, &mut run, &mut tally, visit)?;
        }
        for rank in self.ranks.iter().filter(|rank| holder.is_none() || rank.number == 0) {
            if if rank.number == Command::DEAD_END { tally.has_completed } else { tally.is_enabled } {
                continue;
            }
            for group in rank.groups.iter().filter(|group| holder.is_none() || group.leader == holder) {
                for id in group.tried_at(group.leader.map_or(0, |leader| self.location(leader, state) as usize)) {
                    let command = &self.model[id];
                    if command.moves.len() > 1 && !self.can_move(command, state) {
                        continue;
                    }
                    match self.holds(&command.guard, state) {
                        Ok(false) => {}
                        Ok(true) => self.paths(Some(id), None, state, &mut run, &mut tally, visit)?,
                        Err(fault) => {
                            tally.is_enabled = true;
                            run.restart(state);
                            visit(self.path(&Some(id), None, Ending::Error(fault, command.guard_span), &run))?;
                        }
                    }
                }
            }
        }
        ControlFlow::Continue(())
    }

    /// Whether every component that takes part in a command stands where it can.
    pub fn can_move(&self, command: &Command, state: &[i64]) -> bool {
        command.moves.iter().all(|step| step.target(self.location(step.component, state) as usize).is_some())
    }

    pub fn location(&self, component: ComponentId, state: &[i64]) -> i64 {
        state[self.cells.first(self.model[component].control)]
    }

    /// Runs a body once for each way to make its choices.
    fn paths<B>(
        &self,
        command: Option<CommandId>,
        lazy_step: Option<LazyStep>,
        source: &[i64],
        run: &mut Run<'m>,
        tally: &mut Tally,
        visit: &mut impl FnMut(Path<'_, 'm>) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let model = self.model;
        let (body, moves) = command.map_or((&model.initial, &[][..]), |id| (&model[id].body, &model[id].moves));
        loop {
            run.restart(source);
            let ending = self.execute(body, run).err().unwrap_or(Ending::Completed);
            for step in moves.iter().filter(|_| ending == Ending::Completed) {
                let location = &mut run.cells[self.cells.first(model[step.component].control)];
                let listed = step.target(*location as usize).map_or(*location, |to| to as i64);
                *location = lazy_step.map_or(listed, |step| step.target);
            }
            tally.is_enabled |= ending != Ending::Blocked;
            tally.has_completed |= ending == Ending::Completed;
            visit(self.path(&command, lazy_step, ending, run))?;
            if !run.advance() {
                return ControlFlow::Continue(());
            }
        }
    }

    fn path<'p>(
        &self,
        command: &'p Option<CommandId>,
        lazy_step: Option<LazyStep>,
        ending: Ending,
        run: &'p Run<'m>,
    ) -> Path<'p, 'm> {
        Path {
            command: *command,
            chain: command.as_slice(),
            lazy_label: lazy_step.map(|step| step.label),
            ending,
            target: &run.cells[..self.cells.in_state],
            is_endless: false,
            payloads: &run.notes.messages,
            notes: &run.notes,
        }
    }
}
