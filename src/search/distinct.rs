//! Counts distinct (source, label, target) triples.

use crate::space::Shape;

/// A set of the steps from one source, which is emptied in constant time when the source changes.
#[derive(Default)]
pub struct Distinct {
    source: Option<u32>,
    /// For each step, its target's number and then its label.
    rows: Vec<u32>,
    /// One more than where a row starts, counting the rows of earlier sources too.
    slots: Vec<usize>,
    /// How many words of rows earlier sources had. Slots up to this are free.
    forgotten: usize,
}

impl Distinct {
    /// Says that the next records are of another batch of sources.
    pub fn restart(&mut self) {
        self.source = None;
    }

    /// How many of the records are unlike any since the last restart.
    pub fn count(&mut self, shape: Shape, records: &[u32], targets: &[u32]) -> u64 {
        let width = 1 + shape.label;
        let mut distinct = 0;
        for (record, target) in records.chunks_exact(shape.record()).zip(targets) {
            if self.source.replace(record[Shape::SOURCE]) != Some(record[Shape::SOURCE]) {
                self.forgotten += self.rows.len();
                self.rows.clear();
            }
            if 4 * self.rows.len() >= width * self.slots.len() {
                self.slots = vec![0; (2 * self.slots.len()).max(1024)];
                (0..self.rows.len()).step_by(width).for_each(|start| _ = self.enter(start, width));
            }
            let start = self.rows.len();
            self.rows.push(*target);
            self.rows.extend(record[Shape::LABEL..shape.target()].iter().copied());
            if self.enter(start, width) {
                distinct += 1;
            } else {
                self.rows.truncate(start);
            }
        }
        distinct
    }

    /// Enters the row at `start`, unless an equal one is there.
    fn enter(&mut self, start: usize, width: usize) -> bool {
        let row = &self.rows[start..][..width];
        let hash = row.iter().fold(0u64, |hash, word| (hash ^ u64::from(*word)).wrapping_mul(0x9E37_79B9_7F4A_7C15));
        let mut slot = (hash >> (64 - self.slots.len().ilog2())) as usize;
        while let Some(other) = self.slots[slot].checked_sub(self.forgotten + 1) {
            if self.rows[other..][..width] == *row {
                return false;
            }
            slot = (slot + 1) % self.slots.len();
        }
        self.slots[slot] = self.forgotten + start + 1;
        true
    }
}
