//! How a state is packed into 32-bit words.

use std::cmp::Reverse;

use itertools::Itertools;

use super::Cells;

/// The bits of one cell. They hold its value less its least value, and lie within one word.
#[derive(Clone, Copy, Debug, Default)]
pub struct Slot {
    pub word: usize,
    pub shift: u32,
    /// Zero for a cell with a single value, which takes no bits.
    pub mask: u32,
    pub low: i64,
}

#[derive(Clone, Debug)]
pub struct Layout {
    /// One for each cell of the state.
    pub slots: Vec<Slot>,
    pub words: usize,
}

impl Layout {
    /// Packs by best fit, widest cell first.
    pub fn of(cells: &Cells) -> Self {
        let bounds = &cells.bounds[..cells.in_state];
        let width = |cell: usize| u64::BITS - (bounds[cell].count() - 1).leading_zeros();
        let mut slots = bounds.iter().map(|bounds| Slot { low: bounds.low, ..Slot::default() }).collect_vec();
        let mut words = 0;
        let mut words_with_free_bits = vec![Vec::new(); 33];
        for cell in (0..slots.len()).filter(|cell| width(*cell) > 0).sorted_by_key(|cell| Reverse(width(*cell))) {
            let fitting = (width(cell)..32).find_map(|free| Some((words_with_free_bits[free as usize].pop()?, free)));
            let (word, free) = fitting.unwrap_or((words, 32));
            words = words.max(word + 1);
            words_with_free_bits[(free - width(cell)) as usize].push(word);
            slots[cell] = Slot { word, shift: 32 - free, mask: u32::MAX >> (32 - width(cell)), ..slots[cell] };
        }
        Self { slots, words: words.max(1) }
    }

    pub fn pack(&self, state: &[i64], words: &mut [u32]) {
        words.fill(0);
        for (slot, value) in self.slots.iter().zip(state) {
            words[slot.word] |= ((value - slot.low) as u32 & slot.mask) << slot.shift;
        }
    }

    pub fn unpack(&self, words: &[u32], state: &mut [i64]) {
        for (slot, value) in self.slots.iter().zip(state) {
            *value = i64::from(words[slot.word] >> slot.shift & slot.mask) + slot.low;
        }
    }
}
