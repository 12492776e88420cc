//! Classes of numbers that can be joined.

/// Each number's link towards the least of its class.
#[derive(Default)]
pub struct Partition(Vec<usize>);

impl Partition {
    pub fn class(&self, mut number: usize) -> usize {
        while let Some(lower) = self.0.get(number).filter(|lower| **lower != number) {
            number = *lower;
        }
        number
    }

    pub fn join(&mut self, one: usize, other: usize) {
        self.0.extend(self.0.len()..=one.max(other));
        let all = [one, other, self.class(one), self.class(other)];
        all.iter().for_each(|number| self.0[*number] = all[2].min(all[3]));
    }
}
