//! One thread's means of taking the steps of stored states.

use std::ops::ControlFlow;

use super::set::{Full, Handle};
use super::store::{Cursor, Steps, Store};
use crate::space::{Shape, Sink, Space};

/// A batch is large enough to hide the latency of memory, and small enough to stay in the cache.
const RECORDS_PER_BATCH: usize = 512;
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

    /// Hands the steps from some states, or with none the initial states, to `consume`.
    pub fn expand<E>(
        &mut self,
        space: &dyn Space,
        store: &Store,
        sources: Option<impl ExactSizeIterator<Item = u32>>,
        mut consume: impl FnMut(Batch) -> Result<(), E>,
    ) -> Result<(), E> {
        let count = sources.as_ref().map(ExactSizeIterator::len);
        self.facts.clear();
        self.facts.resize(count.unwrap_or(1) * self.shape.facts, 0);
        store.read(sources.into_iter().flatten(), &mut self.cursor, &mut self.states);

        let mut result = Ok(());
        let consume = &mut |records: &[u32]| {
            let steps = Steps { shape: self.shape, sources: &self.states, records };
            result = consume(Batch { steps, store, cursor: &mut self.cursor });
            if result.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        let sink = Sink { buffer: &mut self.buffer, consume };
        let _ = match count {
            Some(_) => space.expand(&self.states, &mut self.facts, sink),
            None => space.initial(&mut self.facts, sink),
        };
        result
    }
}
