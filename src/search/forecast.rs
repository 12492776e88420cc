//! Guesses how many states a breadth-first search will find, so that its table is rebuilt seldom and ends up full.

/// Levels mostly widen and then narrow, and a little over half of the states are found by the end of the widest.
#[derive(Default)]
pub struct Forecast {
    states: u64,
    widest: u64,
    /// How many states there were after the last level that was nearly the widest.
    at_the_peak: u64,
}

impl Forecast {
    /// Takes the number of states after one more level.
    pub fn note_level(&mut self, states: u64) {
        let width = states - std::mem::replace(&mut self.states, states);
        self.widest = self.widest.max(width);
        if width >= self.widest - self.widest / 16 {
            self.at_the_peak = states;
        }
    }

    pub fn states(&self, so_far: u64) -> usize {
        let is_widening = self.at_the_peak == self.states;
        (if is_widening { so_far * 2 } else { self.at_the_peak * 9 / 5 }) as usize
    }
}
