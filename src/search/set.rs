//! A set of short keys that all threads share. It is lossless, and numbers each key.
//!
//! Keys lie side by side in the order of their numbers, so they double as the breadth-first queue.
//! The table only indexes them, so it grows by being dropped and rebuilt, with no peak.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use itertools::izip;
use rayon::prelude::*;

use super::Stop;
use super::packed::{Packed, View};
use super::recent::{Recent, Strangers};
use super::table::{Buckets, Table};

/// Threads take numbers in blocks of this many. No segment crosses a block's end.
const BLOCK: usize = 256;
const FIRST_CAPACITY: usize = 1 << 11;
const LARGEST_CAPACITY: usize = u32::MAX as usize + 1 - 2 * BLOCK;
/// Keys of up to so many words have code of their own.
pub const LONGEST_UNROLLED: usize = 8;

/// Keys with consecutive numbers.
pub type Segment = Range<u32>;

/// The set must grow before it can take another key.
pub struct Full;

pub struct Set {
    keys: Packed,
    table: Table,
    capacity: usize,
    /// The first number that no thread has taken.
    taken: AtomicUsize,
    is_full: AtomicBool,
}

/// Keys within a longer array: one at `offset` in every `stride` words.
#[derive(Clone, Copy)]
pub struct Keys<'k> {
    pub words: &'k [u32],
    pub stride: usize,
    pub offset: usize,
}

/// One thread's side of a set. It is aligned so that it shares no cache line with another thread's.
#[derive(Default)]
#[repr(align(128))]
pub struct Handle {
    pub supply: Supply,
    /// The number of each key in the latest batch.
    pub numbers: Vec<u32>,
    recent: Recent,
    /// The strangers that the table has a guess for, and then those that are not settled by it.
    has_guess: Vec<bool>,
    unsettled: Vec<u32>,
}

/// The numbers that one thread gives to new keys.
#[derive(Default)]
pub struct Supply {
    pub unused: Segment,
    /// Where the keys begin that are in no segment yet.
    fresh_from: u32,
    fresh: Vec<Segment>,
    /// How many keys this thread has added.
    pub added: u64,
}

impl Supply {
    /// The keys that this thread has added since the last call.
    pub fn take_fresh(&mut self) -> impl Iterator<Item = Segment> {
        self.close_segment();
        self.fresh.drain(..)
    }

    fn close_segment(&mut self) {
        if self.fresh_from < self.unused.start {
            self.fresh.push(self.fresh_from..self.unused.start);
        }
        self.fresh_from = self.unused.start;
    }
}

/// Calls a method whose constant parameter is the number of words in a key, or 0 for "many".
macro_rules! by_width {
    ($set:ident . $method:ident $arguments:tt) => {
        match $set.keys.width() {
            1 => $set.$method::<1> $arguments,
            2 => $set.$method::<2> $arguments,
            3 => $set.$method::<3> $arguments,
            4 => $set.$method::<4> $arguments,
            5 => $set.$method::<5> $arguments,
            6 => $set.$method::<6> $arguments,
            7 => $set.$method::<7> $arguments,
            LONGEST_UNROLLED => $set.$method::<LONGEST_UNROLLED> $arguments,
            _ => $set.$method::<0> $arguments,
        }
    };
}

impl Set {
    /// A set of keys of so many bits, with no room yet.
    pub fn new(bits: usize) -> Option<Self> {
        let (taken, is_full) = (AtomicUsize::new(0), AtomicBool::new(true));
        Some(Self { keys: Packed::new(bits)?, table: Table::new(0)?, capacity: 0, taken, is_full })
    }

    /// Every key has a number below this.
    pub fn number_limit(&self) -> usize {
        self.taken.load(Relaxed)
    }

    pub fn is_full(&self) -> bool {
        self.is_full.load(Relaxed)
    }

    pub fn bytes(&self) -> u64 {
        self.keys.bytes(self.number_limit()) + Table::bytes(self.capacity)
    }

    /// What it will take once it is full.
    pub fn reserved_bytes(&self) -> u64 {
        self.bytes_for(self.capacity)
    }

    fn bytes_for(&self, capacity: usize) -> u64 {
        self.keys.bytes(capacity) + Table::bytes(capacity)
    }

    /// Copies the keys with some numbers to the start of every `stride` words.
    pub fn read(&self, numbers: &[u32], words: &mut [u32], stride: usize) {
        by_width!(self.read_all(numbers, words, stride));
    }

    /// Replaces `keys` by the beginnings of some slices.
    pub fn gather<'k>(&self, slices: impl ExactSizeIterator<Item = &'k [u32]>, keys: &mut Vec<u32>) {
        by_width!(self.gather_all(slices, keys));
    }

    fn gather_all<'k, const WORDS: usize>(
        &self,
        slices: impl ExactSizeIterator<Item = &'k [u32]>,
        keys: &mut Vec<u32>,
    ) {
        let width = self.keys.view::<WORDS>().width();
        keys.resize(slices.len() * width, 0);
        keys.chunks_exact_mut(width).zip(slices).for_each(|(key, words)| key.copy_from_slice(&words[..width]));
    }

    fn read_all<const WORDS: usize>(&self, numbers: &[u32], words: &mut [u32], stride: usize) {
        let stored = self.keys.view::<WORDS>();
        for (index, number) in numbers.iter().enumerate() {
            let (copy, key) = (&mut words[index * stride..][..stored.width()], stored.key(*number));
            copy.iter_mut().enumerate().for_each(|(index, word)| *word = key(index));
        }
    }

    /// Adds keys, and leaves their numbers in the handle.
    pub fn insert(&self, keys: Keys, handle: &mut Handle) -> Result<(), Full> {
        if self.capacity == 0 {
            return Err(Full);
        }
        by_width!(self.insert_all(keys, handle)).inspect_err(|_| handle.recent = Recent::default())
    }

    /// The search is bound by cache misses and mispredicted branches. So a batch goes through in
    /// passes, each of which prefetches for the next and sorts the keys without branching.
    #[inline(never)]
    fn insert_all<const WORDS: usize>(&self, keys: Keys, handle: &mut Handle) -> Result<(), Full> {
        let Handle { supply, numbers, recent, has_guess, unsettled } = handle;
        let (stored, table) = (self.keys.view::<WORDS>(), self.table.buckets());
        let width = stored.width();
        let Strangers { entries, hashes } = recent.admit(keys, width, numbers, |hash| table.prefetch(hash));

        has_guess.resize(hashes.len(), false);
        for (entry, hash, has_guess) in izip!(entries.chunks_exact_mut(width + 1), hashes, has_guess.iter_mut()) {
            (*has_guess, entry[width]) = table.guess(*hash);
            stored.prefetch(entry[width]);
        }

        unsettled.resize(hashes.len(), 0);
        let (unsettled, mut count) = (&mut unsettled[..], 0);
        for (index, entry, has_guess) in izip!(0.., entries.chunks_exact(width + 1), has_guess.iter()) {
            unsettled[count] = index;
            count += usize::from(!(*has_guess & stored.is(entry[width], &entry[..width])));
        }

        for index in unsettled[..count].iter().map(|index| *index as usize) {
            let entry = &mut entries[index * (width + 1)..][..=width];
            entry[width] = self.insert_one(stored, table, hashes[index], &entry[..width], supply)?;
        }
        recent.redeem(numbers, width);
        Ok(())
    }

    #[inline(always)]
    fn insert_one(
        &self,
        stored: View,
        table: Buckets,
        hash: u64,
        key: &[u32],
        supply: &mut Supply,
    ) -> Result<u32, Full> {
        let write = || {
            if supply.unused.is_empty() {
                self.take_block(supply)?;
            }
            stored.write(supply.unused.start, key);
            Some(supply.unused.start)
        };
        let number = table.find_or_enter(hash, |number| stored.is(number, key), write).ok_or(Full)?;
        let is_new = number == supply.unused.start && !supply.unused.is_empty();
        supply.unused.start += u32::from(is_new);
        supply.added += u64::from(is_new);
        Ok(number)
    }

    #[cold]
    fn take_block(&self, supply: &mut Supply) -> Option<()> {
        let next = |taken| Some(taken + BLOCK).filter(|end| *end <= self.capacity);
        let taken = self.taken.fetch_update(Relaxed, Relaxed, next);
        let first = taken.inspect_err(|_| self.is_full.store(true, Relaxed)).ok()? as u32;
        supply.close_segment();
        supply.unused = first..first + BLOCK as u32;
        supply.fresh_from = first;
        Some(())
    }

    /// Makes more room, within `budget` bytes in all. `unused` is what the handles have not used.
    /// After a failure keys can still be read, but no longer looked up.
    pub fn grow(&mut self, unused: &[Segment], budget: u64, expected: Option<usize>) -> Result<(), Stop> {
        // Small tables cost no memory to speak of.
        let wanted = match self.capacity {
            0 => FIRST_CAPACITY,
            small if small < 1 << 21 => small * 4,
            large => expected.unwrap_or(large * 2).max(large / 8 * 9).next_multiple_of(BLOCK),
        };
        let wanted = wanted.min(LARGEST_CAPACITY);
        let affordable = u128::from(budget) * wanted as u128 / u128::from(self.bytes_for(wanted));
        let capacity = affordable.min(wanted as u128) as usize / BLOCK * BLOCK;
        if capacity <= self.capacity + self.capacity / 50 {
            return Err(Stop::Memory);
        }

        self.table = Table::new(0).ok_or(Stop::Memory)?;
        self.table = Table::new(capacity).ok_or(Stop::Memory)?;
        self.keys.grow_to(capacity).ok_or(Stop::Memory)?;
        (self.capacity, self.is_full) = (capacity, AtomicBool::new(false));
        (0..self.number_limit() / BLOCK).into_par_iter().with_min_len(16).for_each(|block| {
            let whole = (block * BLOCK) as u32..((block + 1) * BLOCK) as u32;
            let used = whole.start..unused.iter().find(|own| own.end == whole.end).map_or(whole.end, |own| own.start);
            by_width!(self.index(used));
        });
        Ok(())
    }

    fn index<const WORDS: usize>(&self, segment: Segment) {
        let (mut hashes, stored, table) = ([0; BLOCK], self.keys.view::<WORDS>(), self.table.buckets());
        for (slot, number) in hashes.iter_mut().zip(segment.clone()) {
            *slot = hash(stored.width(), stored.key(number));
            table.prefetch(*slot);
        }
        for (hash, number) in hashes.into_iter().zip(segment) {
            table.find_or_enter(hash, |_| false, || Some(number));
        }
    }
}

/// The table takes the lowest byte of it and the highest bits.
#[inline(always)]
pub fn hash(count: usize, word: impl Fn(usize) -> u32) -> u64 {
    let mix = |value: u64, factor: u64| {
        let product = u128::from(value) * u128::from(factor);
        product as u64 ^ (product >> 64) as u64
    };
    let wide = |index: usize| if index < count { u64::from(word(index)) } else { 0 };
    let pair = |first: usize| wide(first) | wide(first + 1) << 32;
    let mut hash = 0x9E37_79B9_7F4A_7C15;
    for first in (0..count.div_ceil(4)).map(|group| 4 * group) {
        hash = mix(pair(first) ^ 0x243F_6A88_85A3_08D3, pair(first + 2) ^ hash);
    }
    mix(hash, 0xD6E8_FEB8_6659_FD93)
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn racing_threads_give_each_key_one_number() {
        for bits in [17, 32, 49, 64, 85, 128, 275usize] {
            let words = bits.div_ceil(32);
            let mut random = fastrand::Rng::with_seed(words as u64);
            let keys: Vec<Vec<u32>> = (0..60_000).map(|_| vec![random.u32(..40_000); words]).collect();
            let all = Keys { words: &keys.concat(), stride: words, offset: 0 };

            let mut set = Set::new(bits).unwrap();
            let mut handles: Vec<Handle> = (0..4).map(|_| Handle::default()).collect();
            while set.is_full() {
                let unused: Vec<_> = handles.iter().map(|handle| handle.supply.unused.clone()).collect();
                set.grow(&unused, u64::MAX, None).unwrap();
                handles.par_iter_mut().for_each(|handle| _ = set.insert(all, handle));
            }

            let numbers: HashMap<_, _> = keys.iter().zip(handles[0].numbers.iter().copied()).collect();
            assert_eq!(handles.iter().map(|handle| handle.supply.added).sum::<u64>(), numbers.len() as u64);
            assert!(handles.iter().all(|handle| handle.numbers == handles[0].numbers));
            let mut stored = vec![0; all.words.len()];
            set.read(&handles[0].numbers, &mut stored, words);
            assert_eq!(stored, all.words);
        }
    }
}
