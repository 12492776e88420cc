//! Labelled transition systems that are held whole in memory.

mod explored;
mod write;

use std::ops::Range;

pub use write::Format;

pub type State = u32;

/// An index into [`Lts::labels`].
pub type Label = u32;

pub const TAU: Label = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Transition {
    pub label: Label,
    pub target: State,
}

/// It starts in state 0, from which every state can be reached. No transition is there twice.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lts {
    /// The first stands for the internal action.
    pub labels: Vec<String>,
    /// Where each state's transitions start, and where the last one's end.
    starts: Vec<usize>,
    transitions: Vec<Transition>,
}

impl Lts {
    pub fn states(&self) -> Range<State> {
        0..self.starts.len() as State - 1
    }

    pub fn transition_count(&self) -> usize {
        self.transitions.len()
    }

    /// In ascending order.
    pub fn from(&self, state: State) -> &[Transition] {
        &self.transitions[self.starts[state as usize]..self.starts[state as usize + 1]]
    }
}
