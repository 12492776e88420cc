//! What a search has met so far.

use crate::space::{Fact, Shape};

#[derive(Clone)]
pub struct Coverage {
    taken: Vec<bool>,
    facts: Vec<u32>,
}

impl Coverage {
    pub(super) fn new(shape: Shape, commands: usize) -> Self {
        Self { taken: vec![false; commands], facts: vec![0; shape.facts] }
    }

    /// Whether a command has made a step.
    pub fn has_taken(&self, command: usize) -> bool {
        self.taken[command]
    }

    /// Takes it that a command has made a step.
    pub fn take(&mut self, command: usize) {
        self.taken[command] = true;
    }

    /// Takes it that a command has made a step if any of its class has. Each has the number of its class.
    pub fn shared_within(mut self, classes: &[usize]) -> Self {
        classes.iter().enumerate().for_each(|(command, class)| self.taken[*class] |= self.taken[command]);
        classes.iter().enumerate().for_each(|(command, class)| self.taken[command] = self.taken[*class]);
        self
    }

    /// Whether a fact was true of any state that was expanded.
    pub fn has_seen(&self, fact: Fact) -> bool {
        fact.is_in(&self.facts)
    }

    #[inline]
    pub(super) fn note_step(&mut self, record: &[u32]) {
        // Writing every time would fight other threads for the cache line.
        if let taken @ false = &mut self.taken[record[Shape::COMMAND] as usize] {
            *taken = true;
        }
    }

    /// Takes the facts of any number of states.
    pub(super) fn note_facts(&mut self, facts: &[u32]) {
        let words = self.facts.len();
        for (word, seen) in self.facts.iter_mut().enumerate() {
            *seen |= facts.iter().skip(word).step_by(words).fold(0, |all, own| all | own);
        }
    }

    pub(super) fn joined(mut self, other: &Self) -> Self {
        self.taken.iter_mut().zip(&other.taken).for_each(|(own, other)| *own |= other);
        self.note_facts(&other.facts);
        self
    }
}
