//! What a search needs in order to use a space that leaves out steps, and put none off for ever.

use super::set::Segment;
use crate::space::Space;

/// After this many states, the search gives up a space that has thinned too few of them.
const STATES_ON_TRIAL: u64 = 50_000;
const MOST_STATES_FOR_ONE_THINNED: u64 = 5;

pub struct Thinning<'s> {
    /// It gives each state some of its steps, and says [`THINNED`](crate::space::Fact::THINNED) unless it gives all.
    space: &'s dyn Space,
    expanded: u64,
    thinned: u64,
}

impl<'s> Thinning<'s> {
    pub fn new(space: &'s dyn Space) -> Self {
        Self { space, expanded: 0, thinned: 0 }
    }

    /// The space, as long as it pays.
    pub(super) fn space(&self) -> Option<&'s dyn Space> {
        let pays = self.expanded < STATES_ON_TRIAL || self.thinned * MOST_STATES_FOR_ONE_THINNED >= self.expanded;
        pays.then_some(self.space)
    }

    pub(super) fn note(&mut self, expanded: u64, thinned: u64) {
        (self.expanded, self.thinned) = (self.expanded + expanded, self.thinned + thinned);
    }
}

/// The numbers that no state had when a level began. A state may do without some of its steps only if one of the
/// others leads there. So every state leads to one that has all of its steps.
pub(super) struct NextLevel {
    pub from: usize,
    /// Those below `from` that threads had taken and not used.
    pub unused: Vec<Segment>,
}

impl NextLevel {
    #[inline]
    pub fn contains(&self, number: u32) -> bool {
        number as usize >= self.from || self.unused.iter().any(|own| own.contains(&number))
    }
}
