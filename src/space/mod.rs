//! The one interface that searches see: packed states, their steps and their facts.

mod interpreted;
mod output;

use std::ops::ControlFlow;

pub use crate::ir::{Fact, Shape};
pub use interpreted::Interpreted;
pub use output::Output;

/// A run: an initial state, then each step's command and target.
#[derive(Clone, Debug, Default)]
pub struct PackedPath {
    pub start: Vec<u32>,
    pub steps: Vec<(usize, Vec<u32>)>,
    /// A shorter run may show the same.
    pub may_be_long: bool,
}

/// Takes steps as they are generated.
pub struct Sink<'s> {
    /// Room for at least one record.
    pub buffer: &'s mut [u32],
    /// Is handed whole records: whenever the buffer is full, at the end, and now and then during a
    /// long stretch without any. It stops the generation by breaking.
    pub consume: &'s mut dyn FnMut(&[u32]) -> ControlFlow<()>,
}

/// A transition system. Steps come grouped by source, and in the same order from every
/// implementation of one program.
pub trait Space: Sync {
    fn shape(&self) -> Shape;

    /// Gives the initial states, as the targets of records. A run-time error on the way to one is
    /// added to `facts`.
    fn initial(&self, facts: &mut [u32], sink: Sink) -> ControlFlow<()>;

    /// Gives the steps from each of `states`, and adds each one's facts to its part of `facts`.
    fn expand(&self, states: &[u32], facts: &mut [u32], sink: Sink) -> ControlFlow<()>;

    /// The memory that it has taken to find steps so far.
    fn bytes(&self) -> u64;

    /// Whether some state's steps could not be found. What was given for that state means nothing.
    fn has_failed(&self) -> bool;
}
