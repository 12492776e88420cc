//! Fills a sink with steps, one at a time.

use std::ops::ControlFlow;

use super::{Shape, Sink};

pub struct Output<'s> {
    shape: Shape,
    pub sink: Sink<'s>,
    used: usize,
}

impl<'s> Output<'s> {
    pub fn new(shape: Shape, sink: Sink<'s>) -> Self {
        Self { shape, sink, used: 0 }
    }

    /// Writes a step with the command and the label of a record.
    #[inline]
    pub fn write(&mut self, source: u32, record: &[u32], target: &[u32]) -> ControlFlow<()> {
        let (head, state) = self.sink.buffer[self.used..][..record.len()].split_at_mut(self.shape.target());
        head.copy_from_slice(&record[..self.shape.target()]);
        head[Shape::SOURCE] = source;
        state.copy_from_slice(target);
        self.used += record.len();
        if self.used + record.len() > self.sink.buffer.len() { self.flush() } else { ControlFlow::Continue(()) }
    }

    pub fn flush(&mut self) -> ControlFlow<()> {
        (self.sink.consume)(&self.sink.buffer[..std::mem::take(&mut self.used)])
    }
}
