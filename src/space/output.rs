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
        let own = self.next_record();
        let (head, state) = own.split_at_mut(record.len() - target.len());
        head.copy_from_slice(&record[..head.len()]);
        head[Shape::SOURCE] = source;
        state.copy_from_slice(target);
        self.keep_record()
    }

    /// Writes records as they are.
    #[inline]
    pub fn pass_on(&mut self, records: &[u32]) -> ControlFlow<()> {
        if self.used + records.len() + self.shape.record() > self.sink.buffer.len() {
            self.flush()?;
            return (self.sink.consume)(records);
        }
        self.sink.buffer[self.used..][..records.len()].copy_from_slice(records);
        self.used += records.len();
        ControlFlow::Continue(())
    }

    #[inline]
    pub fn next_record(&mut self) -> &mut [u32] {
        &mut self.sink.buffer[self.used..][..self.shape.record()]
    }

    /// Takes it that the next record has been filled.
    #[inline]
    pub fn keep_record(&mut self) -> ControlFlow<()> {
        self.used += self.shape.record();
        if self.used + self.shape.record() > self.sink.buffer.len() { self.flush() } else { ControlFlow::Continue(()) }
    }

    pub fn flush(&mut self) -> ControlFlow<()> {
        (self.sink.consume)(&self.sink.buffer[..std::mem::take(&mut self.used)])
    }
}
