//! One thread's means of taking the steps of stored states.

use std::ops::ControlFlow;

use super::set::{Full, Handle, Segment};
use super::store::{Cursor, Steps, Store};
use crate::space::{Shape, Sink, Space};

/// A batch is large enough to hide the latency of memory, and small enough that few of its targets
/// are the same new state.
const RECORDS_PER_BATCH: usize = 192;
const MOST_WORDS_PER_BATCH: usize = 1 << 16;

pub struct Expander {
    shape: Shape,
    buffer: Vec<u32>,
    pub cursor: Cursor,
    /// The states of the latest segment.
    pub states: Vec<u32>,
    /// Their facts.
    pub facts: Vec<u32>,
}

/// Some of the steps from a segment.
pub struct Batch<'b> {
    pub steps: Steps<'b>,
    store: &'b Store,
    cursor: &'b mut Cursor,
}

impl<'b> Batch<'b> {
    pub fn records(&self) -> std::slice::ChunksExact<'b, u32> {
        self.steps.records.chunks_exact(self.steps.shape.record())
    }

    /// Stores the targets. The handle then has their numbers, and says how many were new.
    pub fn store_targets(&mut self) -> Result<(), Full> {
        self.store.insert(self.steps, self.cursor)
    }

    pub fn handle(&mut self) -> &mut Handle {
        &mut self.cursor.handle
    }
}

impl Expander {
    pub fn new(shape: Shape, store: &Store) -> Self {
        let records = (MOST_WORDS_PER_BATCH / shape.record()).clamp(1, RECORDS_PER_BATCH);
        let buffer = vec![0; records * shape.record()];
        Self { shape, buffer, cursor: store.cursor(), states: Vec::new(), facts: Vec::new() }
    }

    /// Hands the steps from a segment's states, or with none the initial states, to `consume`.
    pub fn expand<E>(
        &mut self,
        space: &dyn Space,
        store: &Store,
        segment: Option<&Segment>,
        mut consume: impl FnMut(Batch) -> Result<(), E>,
    ) -> Result<(), E> {
        self.facts.clear();
        self.facts.resize(segment.map_or(1, Segment::len) * self.shape.facts, 0);
        match segment {
            Some(segment) => store.read(segment, &mut self.cursor, &mut self.states),
            None => self.states.clear(),
        }

        let mut result = Ok(());
        let consume = &mut |records: &[u32]| {
            let steps = Steps { shape: self.shape, sources: &self.states, records };
            result = consume(Batch { steps, store, cursor: &mut self.cursor });
            if result.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        let sink = Sink { buffer: &mut self.buffer, consume };
        let _ = match segment {
            Some(_) => space.expand(&self.states, &mut self.facts, sink),
            None => space.initial(&mut self.facts, sink),
        };
        result
    }
}
