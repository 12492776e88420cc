//! The states seen. A narrow state is a key of one set. A wide one is cut in two, each half is stored
//! in the same way, and the pair of their numbers is the key. Halves recur in many states, so a state
//! of any width comes to little more than that pair; and a step pays only for the parts it changes.

use std::ops::Range;

use wide::u32x4;

use super::Stop;
use super::set::{Full, Handle, Keys, LONGEST_UNROLLED, Set};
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
    /// The number that this part has in each of the states last read, and the numbers of its halves there.
    sources: Vec<u32>,
    source_keys: Vec<u32>,
    /// The steps that change this part.
    changes: Vec<Change>,
    keys: Vec<u32>,
    halves: Option<Box<[Cursor; 2]>>,
}

#[derive(Clone, Copy, Default)]
struct Change {
    /// The stripes that the step changes.
    stripes: u64,
    source: u32,
    record: u16,
    /// Where it is among the changes of the part above.
    position: u16,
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
    pub fn new(shape: Shape) -> Option<Self> {
        let words = shape.state;
        if words <= Shape::NARROW {
            return Some(Self { set: Set::new(shape.bits)?, words: 0..words, stripes: 0, halves: None });
        }
        // The parts of a very wide state have few values, so a longer key costs them less than one more level would.
        let longest_key = if words > 12 { LONGEST_UNROLLED } else { Shape::NARROW };
        Self::of_part(0..words, stripe_width(words), longest_key)
    }

    fn of_part(words: Range<usize>, stripe: usize, longest_key: usize) -> Option<Self> {
        let stripes = words.clone().fold(0, |all, word| all | 1 << (word / stripe));
        if words.len() <= stripe.max(longest_key) {
            return Some(Self { set: Set::new(32 * words.len())?, words, stripes, halves: None });
        }
        let middle = words.start + words.len().div_ceil(2);
        let halves = [
            Self::of_part(words.start..middle, stripe, longest_key)?,
            Self::of_part(middle..words.end, stripe, longest_key)?,
        ];
        Some(Self { words, stripes, set: Set::new(64)?, halves: Some(halves.into()) })
    }

    pub fn cursor(&self) -> Cursor {
        Cursor {
            halves: self.halves.as_ref().map(|halves| halves.each_ref().map(Self::cursor).into()),
            ..Cursor::default()
        }
    }

    /// Every state has a number below this.
    pub fn number_limit(&self) -> usize {
        self.set.number_limit()
    }

    pub fn is_full_at_the_root(&self) -> bool {
        self.set.is_full()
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
        cursor.source_keys.resize(2 * cursor.sources.len(), 0);
        self.set.read(&cursor.sources, &mut cursor.source_keys, 2);
        for (side, (half, own)) in halves.iter().zip(cursors.iter_mut()).enumerate() {
            own.sources.clear();
            own.sources.extend(cursor.source_keys.as_chunks::<2>().0.iter().map(|pair| pair[side]));
            half.read_part(own, states, width);
        }
    }

    /// Adds the targets of up to 65,536 steps, and leaves their numbers in the cursor's handle.
    pub fn insert(&self, steps: Steps, cursor: &mut Cursor) -> Result<(), Full> {
        let Steps { shape, sources, records } = steps;
        if self.halves.is_none() {
            return self
                .set
                .insert(Keys { words: records, stride: shape.record(), offset: shape.target() }, &mut cursor.handle);
        }
        cursor.changes.clear();
        cursor.changes.extend(records.chunks_exact(shape.record()).enumerate().map(|(index, record)| {
            let source = record[Shape::SOURCE];
            let before = sources.get(source as usize * shape.state..(source as usize + 1) * shape.state);
            let stripes = before.map_or(u64::MAX, |before| different_stripes(before, &record[shape.target()..]));
            Change { stripes, source, record: index as u16, position: 0 }
        }));
        self.insert_part(steps, cursor)
    }

    fn insert_part(&self, steps: Steps, cursor: &mut Cursor) -> Result<(), Full> {
        let Cursor { handle, source_keys, changes, keys, halves: cursors, .. } = cursor;
        let (Some(halves), Some(cursors)) = (&self.halves, cursors) else {
            let targets =
                changes.iter().map(|change| change.record as usize * steps.shape.record() + steps.shape.target());
            let key = |target: usize| &steps.records[target + self.words.start..];
            self.set.gather(targets.map(key), keys);
            return self.set.insert(Keys { words: keys, stride: self.words.len(), offset: 0 }, handle);
        };
        keys.resize(2 * changes.len(), 0);
        let (pairs, before) = (keys.as_chunks_mut::<2>().0, source_keys.as_chunks::<2>().0);
        for (pair, change) in pairs.iter_mut().zip(changes.iter()) {
            *pair = before.get(change.source as usize).copied().unwrap_or_default();
        }
        for (side, (half, own)) in halves.iter().zip(cursors.iter_mut()).enumerate() {
            half.pick(changes, &mut own.changes);
            if !own.changes.is_empty() {
                half.insert_part(steps, own)?;
                let numbers = own.changes.iter().zip(&own.handle.numbers);
                numbers.for_each(|(change, number)| pairs[change.position as usize][side] = *number);
                own.handle.supply.take_fresh().for_each(drop);
            }
        }
        self.set.insert(Keys { words: keys, stride: 2, offset: 0 }, handle)
    }

    /// Replaces `own` by the changes that touch this part. It does not branch, since nothing predicts which do.
    fn pick(&self, changes: &[Change], own: &mut Vec<Change>) {
        own.resize(changes.len(), Change::default());
        let (picked, stripes, mut count) = (&mut own[..], self.stripes, 0);
        for (position, change) in changes.iter().enumerate() {
            picked[count] = Change { position: position as u16, ..*change };
            count += usize::from(change.stripes & stripes != 0);
        }
        own.truncate(count);
    }

    /// Makes room in each set that is full, within `budget` bytes in all. Needs every cursor that has
    /// inserted. After a failure states can still be read, but no longer looked up. `expected` is a guess at how many
    /// states there will be.
    pub fn grow(&mut self, cursors: &[&Cursor], budget: u64, expected: Option<usize>) -> Result<(), Stop> {
        let mut spare = budget.saturating_sub(self.total(Set::reserved_bytes));
        self.grow_part(cursors, &mut spare, expected)
    }

    fn grow_part(&mut self, cursors: &[&Cursor], spare: &mut u64, expected: Option<usize>) -> Result<(), Stop> {
        for (side, half) in self.halves.iter_mut().flat_map(|halves| halves.iter_mut()).enumerate() {
            let cursors: Vec<_> = cursors.iter().filter_map(|cursor| Some(&cursor.halves.as_ref()?[side])).collect();
            half.grow_part(&cursors, spare, None)?;
        }
        if self.set.is_full() {
            let unused: Vec<_> = cursors.iter().map(|cursor| cursor.handle.supply.unused.clone()).collect();
            // The parts of a wide state will want some of what is left.
            let share = if self.halves.is_some() { *spare / 8 * 7 } else { *spare };
            let before = self.set.reserved_bytes();
            self.set.grow(&unused, before + share, expected)?;
            *spare = spare.saturating_sub(self.set.reserved_bytes() - before);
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
    let differences = |old: &[u32; 4], new: &[u32; 4]| {
        u64::from(u32x4::from_array(*old).simd_eq(u32x4::from_array(*new)).to_bitmask() ^ 0xF)
    };
    let last =
        before.last_chunk().zip(after.last_chunk()).map_or(0, |(old, new)| differences(old, new) << (before.len() - 4));
    let groups = before.as_chunks().0.iter().zip(after.as_chunks().0);
    last | groups.rfold(0, |all, (old, new)| all << 4 | differences(old, new))
}
