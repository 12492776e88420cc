//! One thread's buffers for taking the steps of stored states.

use std::ops::ControlFlow;

use super::store::{Segment, Store};
use crate::space::{Shape, Sink, Space};

/// A batch is large enough to hide the latency of memory, and small enough to stay in cache.
const RECORDS_PER_BATCH: usize = 1024;
const MOST_WORDS_PER_BATCH: usize = 1 << 16;

pub struct Expander {
    shape: Shape,
    buffer: Vec<u32>,
    /// The states of the latest segment.
    pub states: Vec<u32>,
    /// Their facts.
    pub facts: Vec<u32>,
}

impl Expander {
    pub fn new(shape: Shape) -> Self {
        let records = (MOST_WORDS_PER_BATCH / shape.record()).clamp(1, RECORDS_PER_BATCH);
        Self { shape, buffer: vec![0; records * shape.record()], states: Vec::new(), facts: Vec::new() }
    }

    /// Hands the steps from a segment's states, or with none the initial states, to `consume`,
    /// together with the words of the segment's states.
    pub fn expand<E>(
        &mut self,
        space: &dyn Space,
        store: &Store,
        segment: Option<&Segment>,
        mut consume: impl FnMut(&[u32], &[u32]) -> Result<(), E>,
    ) -> Result<(), E> {
        self.states.clear();
        self.facts.clear();
        self.facts.resize(segment.map_or(1, Segment::len) * self.shape.facts, 0);
        segment.into_iter().for_each(|segment| store.read(segment, &mut self.states));

        let mut result = Ok(());
        let consume = &mut |records: &[u32]| {
            result = consume(records, &self.states);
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
