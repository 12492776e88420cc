//! Guesses how many states a breadth-first search will find, so that its table is rebuilt seldom and ends up full.

/// Levels mostly widen, and then narrow at least as fast as they have begun to.
#[derive(Default)]
pub struct Forecast {
    /// How many states there were after each level.
    totals: Vec<u64>,
    /// How often it has said that the end is near.
    alarms: u32,
}

impl Forecast {
    /// Takes the number of states after one more level.
    pub fn note_level(&mut self, states: u64) {
        self.totals.push(states);
    }

    /// How many states to make room for.
    pub fn room(&mut self, so_far: u64) -> usize {
        let most = so_far * 3 / 4;
        let more = self.states_to_come().map_or(most, |more| more.max(so_far << self.alarms.min(3) >> 3).min(most));
        self.alarms += u32::from(more < most);
        (so_far + more) as usize
    }

    /// If the latest levels are narrower than those before them, and the rest go on so.
    fn states_to_come(&self) -> Option<u64> {
        let mut totals = self.totals.iter().rev().step_by(self.totals.len().div_ceil(16).max(1));
        let [last, middle, first] = [totals.next()?, totals.next()?, totals.next()?];
        let (later, earlier) = (last - middle, middle - first);
        (later < earlier).then(|| later.saturating_mul(later) / (earlier - later))
    }
}
