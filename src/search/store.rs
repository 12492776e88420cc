//! The states seen. A narrow state is a key of one set. A wide one is cut in two, each half is stored
//! in the same way, and the pair of their numbers is the key. Halves recur in many states, so a state
//! of any width comes to little more than that pair; and a step pays only for the parts it changes.

use std::ops::Range;

use super::Stop;
use super::set::{Full, Handle, Keys, Set};
use crate::space::Shape;

const MOST_LEAVES: usize = 64;

/// Holds some of the words of each state; at the root, all of them.
pub struct Store {
    words: Range<usize>,
    set: Set,
    halves: Option<Box<[Store; 2]>>,
}

/// One thread's side of a store.
#[derive(Default)]
pub struct Cursor {
    pub handle: Handle,
    /// The number that this part has in each of the states last read.
    sources: Vec<u32>,
    /// The records whose step changes this part, and where each is among those of the part above.
    changed: Vec<u32>,
    positions: Vec<u32>,
    keys: Vec<u32>,
    halves: Option<Box<[Cursor; 2]>>,
}

/// Steps from the states that a cursor last read. For initial states, `sources` is empty.
#[derive(Clone, Copy)]
pub struct Steps<'s> {
    pub shape: Shape,
    pub sources: &'s [u32],
    pub records: &'s [u32],
}

impl Store {
    /// A store that is full until it first grows.
    pub fn new(words: usize) -> Option<Self> {
        Self::of_part(0..words, words.div_ceil(MOST_LEAVES).max(Shape::NARROW))
    }

    fn of_part(words: Range<usize>, widest_leaf: usize) -> Option<Self> {
        if words.len() <= widest_leaf {
            return Some(Self { set: Set::new(words.len())?, words, halves: None });
        }
        let middle = words.start + words.len().div_ceil(2);
        let halves = [Self::of_part(words.start..middle, widest_leaf)?, Self::of_part(middle..words.end, widest_leaf)?];
        Some(Self { words, set: Set::new(2)?, halves: Some(halves.into()) })
    }

    pub fn cursor(&self) -> Cursor {
        Cursor {
            halves: self.halves.as_ref().map(|halves| halves.each_ref().map(Self::cursor).into()),
            ..Cursor::default()
        }
    }

    /// One more than the highest number that a state has.
    pub fn number_limit(&self) -> usize {
        self.set.number_limit()
    }

    pub fn bytes(&self) -> u64 {
        self.total(Set::bytes)
    }

    fn total(&self, measure: fn(&Set) -> u64) -> u64 {
        measure(&self.set)
            + self.halves.iter().flat_map(|halves| halves.iter()).map(|half| half.total(measure)).sum::<u64>()
    }

    /// Replaces `states` by the words of some states.
    pub fn read(&self, numbers: impl Iterator<Item = u32>, cursor: &mut Cursor, states: &mut Vec<u32>) {
        cursor.sources.clear();
        cursor.sources.extend(numbers);
        states.resize(cursor.sources.len() * self.words.len(), 0);
        self.read_part(cursor, states, self.words.len());
    }

    pub fn state(&self, number: u32) -> Vec<u32> {
        let mut state = Vec::new();
        self.read(number..number + 1, &mut self.cursor(), &mut state);
        state
    }

    fn read_part(&self, cursor: &mut Cursor, states: &mut [u32], width: usize) {
        let (Some(halves), Some(cursors)) = (&self.halves, &mut cursor.halves) else {
            for (state, number) in states.chunks_exact_mut(width).zip(&cursor.sources) {
                state[self.words.clone()]
                    .iter_mut()
                    .zip(self.set.get(*number))
                    .for_each(|(word, stored)| *word = stored);
            }
            return;
        };
        for (side, (half, own)) in halves.iter().zip(cursors.iter_mut()).enumerate() {
            own.sources.clear();
            own.sources.extend(cursor.sources.iter().map(|number| self.set.get(*number).nth(side).unwrap_or(0)));
            half.read_part(own, states, width);
        }
    }

    /// Adds the targets of some steps, and leaves their numbers in the cursor's handle.
    pub fn insert(&self, steps: Steps, cursor: &mut Cursor) -> Result<(), Full> {
        let (count, known) = (steps.records.len() / steps.shape.record(), cursor.changed.len());
        cursor.changed.truncate(count);
        cursor.changed.extend(known as u32..count as u32);
        self.insert_part(steps, cursor)
    }

    fn insert_part(&self, steps: Steps, cursor: &mut Cursor) -> Result<(), Full> {
        let Cursor { handle, changed, keys, halves: cursors, .. } = cursor;
        let (Some(halves), Some(cursors)) = (&self.halves, cursors) else {
            let (stride, offset) = (steps.shape.record(), steps.shape.target() + self.words.start);
            if changed.len() * stride == steps.records.len() {
                return self.set.insert(Keys { words: steps.records, stride, offset }, handle);
            }
            keys.resize(changed.len() * self.words.len(), 0);
            for (key, record) in keys.chunks_exact_mut(self.words.len()).zip(changed) {
                match (key, &steps.records[*record as usize * stride + offset..]) {
                    ([first, second], [one, two, ..]) => (*first, *second) = (*one, *two),
                    (key, words) => key.copy_from_slice(&words[..key.len()]),
                }
            }
            return self.set.insert(Keys { words: keys, stride: self.words.len(), offset: 0 }, handle);
        };
        keys.resize(2 * changed.len(), 0);
        let pairs = keys.as_chunks_mut::<2>().0;
        for (side, (half, own)) in halves.iter().zip(cursors.iter_mut()).enumerate() {
            // Looking a short part up costs no more than seeing whether it has changed.
            if steps.sources.is_empty() || half.words.len() <= Shape::NARROW {
                own.changed.clone_from(changed);
                half.insert_part(steps, own)?;
                pairs.iter_mut().zip(&own.handle.numbers).for_each(|(pair, number)| pair[side] = *number);
            } else if half.find_changes(steps, changed, own, pairs.iter_mut().map(|pair| &mut pair[side])) {
                half.insert_part(steps, own)?;
                let numbers = own.positions.iter().zip(&own.handle.numbers);
                numbers.for_each(|(position, number)| pairs[*position as usize][side] = *number);
            }
            own.handle.take_fresh().for_each(drop);
        }
        self.set.insert(Keys { words: keys, stride: 2, offset: 0 }, handle)
    }

    /// Picks the records that change this part, and says whether there are any. Gives each record
    /// its source's number for the part.
    fn find_changes<'n>(
        &self,
        steps: Steps,
        records: &[u32],
        cursor: &mut Cursor,
        numbers: impl Iterator<Item = &'n mut u32>,
    ) -> bool {
        let Cursor { sources, changed, positions, .. } = cursor;
        changed.resize(records.len(), 0);
        positions.resize(records.len(), 0);
        let (stride, offset, length) =
            (steps.shape.record(), steps.shape.target() + self.words.start, self.words.len());
        let mut count = 0;
        for ((position, index), number) in (0..).zip(records).zip(numbers) {
            let record = &steps.records[*index as usize * stride..];
            let source = record[Shape::SOURCE] as usize;
            let before = &steps.sources[source * steps.shape.state + self.words.start..][..length];
            (*number, changed[count], positions[count]) = (sources[source], *index, position);
            count += usize::from(match (&record[offset..][..length], before) {
                ([a, b, c, d], [e, f, g, h]) => (a ^ e) | (b ^ f) | (c ^ g) | (d ^ h) != 0,
                (after, before) => after != before,
            });
        }
        changed.truncate(count);
        positions.truncate(count);
        count > 0
    }

    /// Makes room in each set that is full, within `budget` bytes in all. Needs every cursor that has
    /// inserted. After a failure states can still be read, but no longer looked up.
    pub fn grow(&mut self, cursors: &[&Cursor], budget: u64) -> Result<(), Stop> {
        let mut spare = budget.saturating_sub(self.total(Set::reserved_bytes));
        self.grow_part(cursors, &mut spare)
    }

    fn grow_part(&mut self, cursors: &[&Cursor], spare: &mut u64) -> Result<(), Stop> {
        for (side, half) in self.halves.iter_mut().flat_map(|halves| halves.iter_mut()).enumerate() {
            let cursors: Vec<_> = cursors.iter().filter_map(|cursor| Some(&cursor.halves.as_ref()?[side])).collect();
            half.grow_part(&cursors, spare)?;
        }
        if self.set.is_full() {
            let unused: Vec<_> = cursors.iter().map(|cursor| cursor.handle.unused.clone()).collect();
            // The parts of a wide state will want some of what is left.
            let share = if self.halves.is_some() { *spare / 8 * 7 } else { *spare };
            let before = self.set.reserved_bytes();
            self.set.grow(&unused, before + share)?;
            *spare -= self.set.reserved_bytes() - before;
        }
        Ok(())
    }
}
