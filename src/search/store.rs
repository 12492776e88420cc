//! The states seen. A narrow state is a key of one set. A wide one is cut in two, each half is stored
//! in the same way, and the pair of their numbers is the key. Halves recur in many states, so a state
//! of any width comes to little more than that pair; and a step pays only for the parts it changes.

use std::ops::Range;

use wide::u32x4;

use super::Stop;
use super::set::{Full, Handle, Keys, Set};
use crate::space::Shape;

/// Holds some of the words of each state; at the root, all of them.
pub struct Store {
    words: Range<usize>,
    /// The stripes that its words lie in.
    stripes: u64,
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
    /// At the root, the stripes that each record's step changes.
    differences: Vec<u64>,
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
        Self::of_part(0..words, stripe_width(words))
    }

    fn of_part(words: Range<usize>, stripe: usize) -> Option<Self> {
        let stripes = words.clone().fold(0, |all, word| all | 1 << (word / stripe));
        if words.len() <= stripe.max(Shape::NARROW) {
            return Some(Self { set: Set::new(words.len())?, words, stripes, halves: None });
        }
        let middle = words.start + words.len().div_ceil(2);
        let halves = [Self::of_part(words.start..middle, stripe)?, Self::of_part(middle..words.end, stripe)?];
        Some(Self { words, stripes, set: Set::new(2)?, halves: Some(halves.into()) })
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
            let start = self.words.start.min(states.len());
            return self.set.read(&cursor.sources, &mut states[start..], width);
        };
        cursor.keys.resize(2 * cursor.sources.len(), 0);
        self.set.read(&cursor.sources, &mut cursor.keys, 2);
        for (side, (half, own)) in halves.iter().zip(cursors.iter_mut()).enumerate() {
            own.sources.clear();
            own.sources.extend(cursor.keys.as_chunks::<2>().0.iter().map(|pair| pair[side]));
            half.read_part(own, states, width);
        }
    }

    /// Adds the targets of some steps, and leaves their numbers in the cursor's handle.
    pub fn insert(&self, steps: Steps, cursor: &mut Cursor) -> Result<(), Full> {
        let (count, known) = (steps.records.len() / steps.shape.record(), cursor.changed.len());
        cursor.changed.truncate(count);
        cursor.changed.extend(known as u32..count as u32);
        let mut differences = std::mem::take(&mut cursor.differences);
        differences.clear();
        if self.halves.is_some() && !steps.sources.is_empty() {
            let shape = steps.shape;
            differences.extend(steps.records.chunks_exact(shape.record()).map(|record| {
                let before = &steps.sources[record[Shape::SOURCE] as usize * shape.state..][..shape.state];
                different_stripes(before, &record[shape.target()..])
            }));
        }
        let result = self.insert_part(steps, &differences, cursor);
        cursor.differences = differences;
        result
    }

    fn insert_part(&self, steps: Steps, differences: &[u64], cursor: &mut Cursor) -> Result<(), Full> {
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
                    ([first, second, third], [one, two, three, ..]) => (*first, *second, *third) = (*one, *two, *three),
                    (key, words) => key.copy_from_slice(&words[..key.len()]),
                }
            }
            return self.set.insert(Keys { words: keys, stride: self.words.len(), offset: 0 }, handle);
        };
        keys.resize(2 * changed.len(), 0);
        let pairs = keys.as_chunks_mut::<2>().0;
        for (side, (half, own)) in halves.iter().zip(cursors.iter_mut()).enumerate() {
            if steps.sources.is_empty() {
                own.changed.clone_from(changed);
                half.insert_part(steps, differences, own)?;
                pairs.iter_mut().zip(&own.handle.numbers).for_each(|(pair, number)| pair[side] = *number);
            } else if half.find_changes(steps, differences, changed, own, pairs.iter_mut().map(|pair| &mut pair[side]))
            {
                half.insert_part(steps, differences, own)?;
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
        differences: &[u64],
        records: &[u32],
        cursor: &mut Cursor,
        numbers: impl Iterator<Item = &'n mut u32>,
    ) -> bool {
        let Cursor { sources, changed, positions, .. } = cursor;
        changed.resize(records.len(), 0);
        positions.resize(records.len(), 0);
        let (stride, mut count) = (steps.shape.record(), 0);
        for ((position, index), number) in (0..).zip(records).zip(numbers) {
            let source = steps.records[*index as usize * stride + Shape::SOURCE] as usize;
            (*number, changed[count], positions[count]) = (sources[source], *index, position);
            count += usize::from(differences[*index as usize] & self.stripes != 0);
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

/// A state's words are cut into at most 64 stripes of this many, so that one number says where a step changes it.
fn stripe_width(words: usize) -> usize {
    words.div_ceil(64)
}

/// A bit for each stripe in which two wide states differ.
#[inline(always)]
fn different_stripes(before: &[u32], after: &[u32]) -> u64 {
    let width = stripe_width(before.len());
    if width > 1 {
        let stripes = before.chunks(width).zip(after.chunks(width));
        return stripes.rfold(0, |all, (old, new)| all << 1 | u64::from(old != new));
    }
    let four_from = |start: usize| {
        let lanes = |words: &[u32]| u32x4::from(&words[start..start + 4]);
        u64::from(lanes(before).simd_eq(lanes(after)).to_bitmask() ^ 0xF) << start
    };
    (0..before.len() / 4).fold(four_from(before.len() - 4), |all, group| all | four_from(4 * group))
}
