//! The words in which engines speak of states and steps.

/// Something that an engine reports of a state as it expands it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fact(pub usize);

impl Fact {
    pub const DEADLOCK: Self = Self(0);
    /// A step from the state has a false assertion.
    pub const ASSERTION: Self = Self(1);
    /// A step from the state ends in a run-time error.
    pub const ERROR: Self = Self(2);
    /// A step from the state needs more room than the model has.
    pub const NO_ROOM: Self = Self(3);
    /// A reduction has left out some of the state's steps.
    pub const THINNED: Self = Self(4);

    /// The watched condition with this index is false, or cannot be evaluated.
    pub fn violates(condition: usize) -> Self {
        Self(5 + condition)
    }

    pub fn word(self) -> usize {
        self.0 / 32
    }

    pub fn bit(self) -> u32 {
        1 << (self.0 % 32)
    }

    pub fn is_in(self, facts: &[u32]) -> bool {
        facts[self.word()] & self.bit() != 0
    }

    pub fn add_to(self, facts: &mut [u32]) {
        facts[self.word()] |= self.bit();
    }
}

/// Sizes in 32-bit words. A step is written as a record: the index of its source among the states
/// being expanded, its command, its label, and its target. A step of several commands has the one that it goes by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub state: usize,
    /// Where the bits of a state end, within its last word. Those after are zero.
    pub bits: usize,
    /// The action, then the payload padded with zeros. None if labels were not asked for.
    pub label: usize,
    /// The facts of one state.
    pub facts: usize,
}

impl Shape {
    /// A search stores a state of up to this many words as it is, and cuts a wider one into parts.
    pub const NARROW: usize = 3;

    pub const SOURCE: usize = 0;
    pub const COMMAND: usize = 1;
    pub const LABEL: usize = 2;

    /// Where a record's target begins.
    pub fn target(self) -> usize {
        Self::LABEL + self.label
    }

    pub fn record(self) -> usize {
        self.target() + self.state
    }
}
