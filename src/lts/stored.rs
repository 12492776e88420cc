//! A transition system as a model's only component.

use std::any::Any;
use std::sync::{PoisonError, RwLock};

use super::{Lts, State, TAU};
use crate::ir::lazy::{self, Failure, LazyStep, LazySystem};
use crate::ir::{ActionPattern, CommandId, Model};
use crate::source::Span;

#[derive(Debug)]
pub struct Stored {
    lts: Lts,
    /// The command that stands for each label.
    commands: RwLock<Vec<CommandId>>,
}

impl Stored {
    pub fn new(lts: Lts) -> Self {
        let stored = Self { lts, commands: RwLock::default() };
        stored.single_out(Vec::new());
        stored
    }

    /// The system that a model was made from, if it was.
    pub fn behind(model: &Model) -> Option<&Lts> {
        let system: &dyn Any = &*model.lazy.as_ref()?.system;
        system.downcast_ref::<Self>().map(|stored| &stored.lts)
    }
}

impl LazySystem for Stored {
    fn steps(&self, location: i64) -> Vec<LazyStep> {
        let commands = self.commands.read().unwrap_or_else(PoisonError::into_inner);
        let steps = self.lts.from(location as State).iter();
        steps
            .map(|step| LazyStep {
                command: commands[step.label as usize],
                label: step.label,
                target: step.target.into(),
            })
            .collect()
    }

    fn single_out(&self, commands: Vec<(ActionPattern, CommandId)>) {
        let visible = self.lts.labels[1..].iter().map(|action| lazy::command_of(Some(action), &commands));
        *self.commands.write().unwrap_or_else(PoisonError::into_inner) =
            [lazy::command_of(None, &commands)].into_iter().chain(visible).collect();
    }

    fn action(&self, label: u32) -> Option<String> {
        (label != TAU).then(|| self.lts.labels[label as usize].clone())
    }

    fn describe(&self, location: i64) -> String {
        location.to_string()
    }

    fn begin(&self, _bytes: u64) {}

    fn bytes(&self) -> u64 {
        8 * (self.lts.starts.len() + self.lts.transition_count()) as u64
    }

    fn failure(&self) -> Option<Failure> {
        None
    }

    fn growth(&self) -> Option<(String, Span)> {
        None
    }
}
