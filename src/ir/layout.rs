//! How a state is packed into 32-bit words.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{Cells, Model, Shape, Stmt, Variable};

/// The bits of one cell. They hold its value less its least value, and lie within one word.
#[derive(Clone, Copy, Debug, Default)]
pub struct Slot {
    pub word: usize,
    pub shift: u32,
    /// Zero for a cell with a single value, which takes no bits.
    pub mask: u32,
    pub low: i64,
}

impl Slot {
    #[inline]
    pub fn value(self, words: &[u32]) -> i64 {
        i64::from(words[self.word] >> self.shift & self.mask) + self.low
    }

    /// A value as it stands in its word.
    #[inline]
    pub fn bits(self, value: i64) -> u32 {
        ((value - self.low) as u32 & self.mask) << self.shift
    }
}

#[derive(Clone, Debug)]
pub struct Layout {
    /// One for each cell of the state.
    pub slots: Vec<Slot>,
    /// Where the last one ends, but at least 1.
    pub bits: usize,
}

impl Layout {
    /// A narrow state is packed as tightly as can be. In a wide one, what changes together stays
    /// together, so that few parts change in a step and each part has few values.
    pub fn of(model: &Model, cells: &Cells) -> Self {
        let widest_first = (0..cells.in_state).sorted_by_key(|cell| Reverse(cells.bounds[*cell].count()));
        let tight = Self::fill(cells, widest_first, Shape::NARROW);
        if tight.bits <= 32 * Shape::NARROW {
            return tight;
        }
        let homes = homes(model);
        let variables = model.variable_ids().filter(|id| model[*id].in_state()).sorted_by_key(|id| homes[id.0]);
        Self::fill(cells, variables.flat_map(|id| cells.range(id)), 2)
    }

    /// Puts each cell in the first of the last `open` words that has room.
    fn fill(cells: &Cells, order: impl Iterator<Item = usize>, open: usize) -> Self {
        let mut slots = vec![Slot::default(); cells.in_state];
        let mut used = vec![0];
        for cell in order {
            let bounds = cells.bounds[cell];
            let width = u64::BITS - (bounds.count() - 1).leading_zeros();
            let word = (used.len().saturating_sub(open)..used.len())
                .find(|word| used[*word] + width <= 32)
                .unwrap_or(used.len());
            used.resize(used.len().max(word + 1), 0);
            slots[cell] = Slot { word, shift: used[word] % 32, mask: ((1u64 << width) - 1) as u32, low: bounds.low };
            used[word] += width;
        }
        Self { slots, bits: 32 * (used.len() - 1) + used[used.len() - 1].max(1) as usize }
    }

    pub fn pack(&self, state: &[i64], words: &mut [u32]) {
        words.fill(0);
        for (slot, value) in self.slots.iter().zip(state) {
            words[slot.word] |= slot.bits(*value);
        }
    }

    /// Turns the words of one state into those of another. Few cells differ, so they are compared in runs.
    pub fn repack(&self, before: &[i64], after: &[i64], words: &mut [u32]) {
        const RUN: usize = 8;
        for ((old, new), slots) in before.chunks(RUN).zip(after.chunks(RUN)).zip(self.slots.chunks(RUN)) {
            if old.iter().zip(new).fold(0, |all, (old, new)| all | (old ^ new)) != 0 {
                for (slot, (old, new)) in slots.iter().zip(old.iter().zip(new)) {
                    words[slot.word] ^= (((old - slot.low) ^ (new - slot.low)) as u32 & slot.mask) << slot.shift;
                }
            }
        }
    }

    pub fn unpack(&self, words: &[u32], state: &mut [i64]) {
        for (slot, value) in self.slots.iter().zip(state) {
            *value = slot.value(words);
        }
    }
}

/// For each variable, the component that it belongs with: its owner, or else the one with the fewest
/// locations among those that write it. So the queues of a hub go with its spokes.
fn homes(model: &Model) -> Vec<Option<usize>> {
    let mut writers = vec![None; model.variables.len()];
    for command in &model.commands {
        let Some(leader) = command.moves.first().map(|step| step.component) else { continue };
        let candidate = (model[leader].locations.len(), leader.0);
        for variable in Stmt::all_in(&command.body).into_iter().flat_map(|stmt| stmt.kind.writes()) {
            writers[variable.0] = Some(writers[variable.0].map_or(candidate, |known| candidate.min(known)));
        }
    }
    let home = |(variable, writer): (&Variable, Option<(_, usize)>)| {
        variable.owner.map(|owner| owner.0).or(writer.map(|(_, id)| id))
    };
    model.variables.iter().zip(writers).map(home).collect()
}
