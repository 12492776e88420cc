//! A set of short keys that all threads share. It is lossless, and numbers each key.
//!
//! Keys lie side by side in the order of their numbers, so they double as the breadth-first queue.
//! The table only indexes them, so it grows by being dropped and rebuilt, with no peak.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

use rayon::prelude::*;

use super::Stop;
use super::pages::{Pages, prefetch};
use super::table::Table;

/// Threads take numbers in blocks of this many. No segment crosses a block's end.
const BLOCK: usize = 256;
const KEYS_PER_CHUNK: usize = 1 << 19;
const FIRST_CAPACITY: usize = 1 << 11;
const LARGEST_CAPACITY: usize = u32::MAX as usize + 1 - 2 * BLOCK;
/// How many keys each thread remembers, to spare itself the table.
const RECENT: usize = 1 << 11;
pub const LONGEST_RECALLED: usize = 4;

/// Keys with consecutive numbers.
pub type Segment = Range<u32>;

/// The set must grow before it can take another key.
pub struct Full;

pub struct Set {
    words: usize,
    chunks: Vec<Pages<AtomicU32>>,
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
    /// Numbers that this thread may give to new keys.
    pub unused: Segment,
    /// Where the keys begin that are in no segment yet.
    fresh_from: u32,
    fresh: Vec<Segment>,
    /// How many keys this thread has added.
    pub added: u64,
    /// The number of each key in the latest batch.
    pub numbers: Vec<u32>,
    /// Short keys that this thread has met lately, each followed by its number plus one.
    recent: Vec<u32>,
    probes: Vec<Probe>,
    unsettled: Vec<Probe>,
}

/// A key of the batch whose number is not known yet.
#[derive(Clone, Copy, Default)]
struct Probe {
    hash: u64,
    index: u32,
    /// What the table guesses its number is, plus one; or 0.
    guess: u32,
}

impl Handle {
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
        match $set.words {
            1 => $set.$method::<1> $arguments,
            2 => $set.$method::<2> $arguments,
            3 => $set.$method::<3> $arguments,
            LONGEST_RECALLED => $set.$method::<LONGEST_RECALLED> $arguments,
            _ => $set.$method::<0> $arguments,
        }
    };
}

impl Set {
    /// A set with no room yet.
    pub fn new(words: usize) -> Option<Self> {
        let (chunks, taken, is_full) = (Vec::new(), AtomicUsize::new(0), AtomicBool::new(true));
        Some(Self { words, chunks, table: Table::new(0)?, capacity: 0, taken, is_full })
    }

    /// One more than the highest number that a key has.
    pub fn number_limit(&self) -> usize {
        self.taken.load(Relaxed)
    }

    pub fn is_full(&self) -> bool {
        self.is_full.load(Relaxed)
    }

    pub fn bytes(&self) -> u64 {
        (self.number_limit() * self.words * 4) as u64 + Table::bytes(self.capacity)
    }

    /// What it will take once it is full.
    pub fn reserved_bytes(&self) -> u64 {
        self.bytes_for(self.capacity)
    }

    fn bytes_for(&self, capacity: usize) -> u64 {
        (capacity * self.words * 4) as u64 + Table::bytes(capacity)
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
        let width = self.width::<WORDS>();
        keys.resize(slices.len() * width, 0);
        keys.chunks_exact_mut(width).zip(slices).for_each(|(key, words)| key.copy_from_slice(&words[..width]));
    }

    fn read_all<const WORDS: usize>(&self, numbers: &[u32], words: &mut [u32], stride: usize) {
        for (index, number) in numbers.iter().enumerate() {
            let copy = &mut words[index * stride..][..self.width::<WORDS>()];
            copy.iter_mut().zip(self.key::<WORDS>(*number)).for_each(|(word, stored)| *word = stored.load(Relaxed));
        }
    }

    #[inline(always)]
    fn width<const WORDS: usize>(&self) -> usize {
        if WORDS == 0 { self.words } else { WORDS }
    }

    #[inline(always)]
    fn key<const WORDS: usize>(&self, number: u32) -> &[AtomicU32] {
        let (number, words) = (number as usize, self.width::<WORDS>());
        &self.chunks[number / KEYS_PER_CHUNK][number % KEYS_PER_CHUNK * words..][..words]
    }

    #[inline(always)]
    fn is<const WORDS: usize>(&self, number: u32, key: &[u32]) -> bool {
        let stored = self.key::<WORDS>(number).iter().zip(key);
        stored.fold(0, |difference, (stored, word)| difference | (stored.load(Relaxed) ^ word)) == 0
    }

    /// Adds keys, and leaves their numbers in the handle.
    pub fn insert(&self, keys: Keys, handle: &mut Handle) -> Result<(), Full> {
        if self.capacity == 0 {
            return Err(Full);
        }
        by_width!(self.insert_all(keys, handle))
    }

    /// The search is bound by cache misses and mispredicted branches. So a batch goes through in
    /// passes, each of which prefetches for the next and sorts the keys without branching.
    #[inline(never)]
    fn insert_all<const WORDS: usize>(&self, keys: Keys, handle: &mut Handle) -> Result<(), Full> {
        let key = |index: u32| &keys.words[index as usize * keys.stride + keys.offset..][..self.width::<WORDS>()];
        let count = self.recall::<WORDS>(keys, handle);
        let (probes, table) = (&mut handle.probes[..count], self.table.buckets());
        for probe in probes.iter_mut() {
            probe.guess = table.guess(probe.hash, std::ptr::from_ref(probe).cast());
            let number = probe.guess.saturating_sub(1) as usize;
            if let Some(chunk) = self.chunks.get(number / KEYS_PER_CHUNK) {
                prefetch(chunk.as_ptr().wrapping_add(number % KEYS_PER_CHUNK * self.width::<WORDS>()));
            }
        }

        let mut unknowns = 0;
        let (numbers, unsettled) = (&mut handle.numbers[..], &mut handle.unsettled[..count]);
        for probe in probes.iter() {
            let number = probe.guess.saturating_sub(1);
            (numbers[probe.index as usize], unsettled[unknowns]) = (number, *probe);
            unknowns += usize::from((probe.guess == 0) | !self.is::<WORDS>(number, key(probe.index)));
        }
        for position in 0..unknowns {
            let Probe { hash, index, .. } = handle.unsettled[position];
            handle.numbers[index as usize] = self.insert_one::<WORDS>(hash, key(index), handle)?;
        }

        if WORDS > 0 {
            for probe in &handle.probes[..count] {
                let entry = &mut handle.recent[recent_slot(probe.hash) * (WORDS + 1)..][..=WORDS];
                entry[..WORDS].copy_from_slice(key(probe.index));
                entry[WORDS] = handle.numbers[probe.index as usize] + 1;
            }
        }
        Ok(())
    }

    /// Numbers the keys that this thread has met lately. Makes probes of the others, and counts them.
    #[inline(always)]
    fn recall<const WORDS: usize>(&self, keys: Keys, handle: &mut Handle) -> usize {
        let count = keys.words.len() / keys.stride;
        handle.numbers.resize(count, 0);
        handle.recent.resize(RECENT * (WORDS + 1), 0);
        for list in [&mut handle.probes, &mut handle.unsettled] {
            list.resize(count.max(list.len()), Probe::default());
        }
        let (recent, probes, table) =
            (&handle.recent[..RECENT * (WORDS + 1)], &mut handle.probes[..], self.table.buckets());
        let mut unknowns = 0;
        for ((index, record), number) in (0..).zip(keys.words.chunks_exact(keys.stride)).zip(&mut handle.numbers) {
            let key = &record[keys.offset..][..self.width::<WORDS>()];
            let hash = hash(key.len(), |word| key[word]);
            let entry = &recent[recent_slot(hash) * (WORDS + 1)..][..=WORDS];
            let is_known = (WORDS > 0) & (entry[WORDS] != 0) & (entry[..WORDS] == key[..WORDS]);
            table.prefetch(select_unpredictable(is_known, 0, hash));
            (*number, probes[unknowns]) = (entry[WORDS].wrapping_sub(1), Probe { hash, index, guess: 0 });
            unknowns += usize::from(!is_known);
        }
        unknowns
    }

    #[inline(always)]
    fn insert_one<const WORDS: usize>(&self, hash: u64, key: &[u32], handle: &mut Handle) -> Result<u32, Full> {
        let write = || {
            if handle.unused.is_empty() {
                self.take_block(handle)?;
            }
            let stored = self.key::<WORDS>(handle.unused.start).iter().zip(key);
            stored.for_each(|(stored, word)| stored.store(*word, Relaxed));
            Some(handle.unused.start)
        };
        let number =
            self.table.buckets().find_or_enter(hash, |number| self.is::<WORDS>(number, key), write).ok_or(Full)?;
        let is_new = number == handle.unused.start && !handle.unused.is_empty();
        handle.unused.start += u32::from(is_new);
        handle.added += u64::from(is_new);
        Ok(number)
    }

    #[cold]
    fn take_block(&self, handle: &mut Handle) -> Option<()> {
        let next = |taken| Some(taken + BLOCK).filter(|end| *end <= self.capacity);
        let taken = self.taken.fetch_update(Relaxed, Relaxed, next);
        let first = taken.inspect_err(|_| self.is_full.store(true, Relaxed)).ok()? as u32;
        handle.close_segment();
        handle.unused = first..first + BLOCK as u32;
        handle.fresh_from = first;
        Some(())
    }

    /// Makes more room, within `budget` bytes in all. `unused` is what the handles have not used.
    /// After a failure keys can still be read, but no longer looked up.
    pub fn grow(&mut self, unused: &[Segment], budget: u64, expected: Option<usize>) -> Result<(), Stop> {
        // Small tables cost no memory to speak of, and large ones are half of it.
        let wanted = match self.capacity {
            0 => FIRST_CAPACITY,
            small if small < 1 << 21 => small * 4,
            large => expected.unwrap_or(large * 2).max(large / 4 * 5).next_multiple_of(BLOCK),
        };
        let affordable = usize::try_from(budget / self.bytes_for(BLOCK)).unwrap_or(usize::MAX).saturating_mul(BLOCK);
        let capacity = wanted.min(affordable).min(LARGEST_CAPACITY);
        if capacity <= self.capacity + self.capacity / 50 {
            return Err(Stop::Memory);
        }

        self.table = Table::new(0).ok_or(Stop::Memory)?;
        self.table = Table::new(capacity).ok_or(Stop::Memory)?;
        while self.chunks.len() * KEYS_PER_CHUNK < capacity {
            let huge = !self.chunks.is_empty();
            self.chunks.push(Pages::new(KEYS_PER_CHUNK * self.words, huge).ok_or(Stop::Memory)?);
        }
        (self.capacity, self.is_full) = (capacity, AtomicBool::new(false));
        (0..self.number_limit() / BLOCK).into_par_iter().with_min_len(16).for_each(|block| {
            let whole = (block * BLOCK) as u32..((block + 1) * BLOCK) as u32;
            let used = whole.start..unused.iter().find(|own| own.end == whole.end).map_or(whole.end, |own| own.start);
            by_width!(self.index(used));
        });
        Ok(())
    }

    fn index<const WORDS: usize>(&self, segment: Segment) {
        let (mut hashes, table) = ([0; BLOCK], self.table.buckets());
        for (slot, number) in hashes.iter_mut().zip(segment.clone()) {
            let key = self.key::<WORDS>(number);
            *slot = hash(key.len(), |word| key[word].load(Relaxed));
            table.prefetch(*slot);
        }
        for (hash, number) in hashes.into_iter().zip(segment) {
            table.find_or_enter(hash, |_| false, || Some(number));
        }
    }
}

/// The table takes the lowest byte of a hash and its highest bits.
#[inline(always)]
fn recent_slot(hash: u64) -> usize {
    (hash >> 16) as usize % RECENT
}

#[inline(always)]
fn hash(count: usize, word: impl Fn(usize) -> u32) -> u64 {
    let mix = |value: u64, factor: u64| {
        let product = u128::from(value) * u128::from(factor);
        product as u64 ^ (product >> 64) as u64
    };
    let mut hash = 0x243F_6A88_85A3_08D3;
    for pair in 0..count.div_ceil(2) {
        let high = if 2 * pair + 1 < count { word(2 * pair + 1) } else { 0 };
        hash = mix(hash ^ (u64::from(word(2 * pair)) | u64::from(high) << 32), 0x9E37_79B9_7F4A_7C15);
    }
    mix(hash, 0xD6E8_FEB8_6659_FD93)
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn racing_threads_give_each_key_one_number() {
        for words in [1, 2, 3, 4, 9] {
            let mut random = fastrand::Rng::with_seed(words as u64);
            let keys: Vec<Vec<u32>> = (0..60_000).map(|_| vec![random.u32(..40_000); words]).collect();
            let all = Keys { words: &keys.concat(), stride: words, offset: 0 };

            let mut set = Set::new(words).unwrap();
            let mut handles: Vec<Handle> = (0..4).map(|_| Handle::default()).collect();
            while set.is_full() {
                let unused: Vec<_> = handles.iter().map(|handle| handle.unused.clone()).collect();
                set.grow(&unused, u64::MAX, None).unwrap();
                handles.par_iter_mut().for_each(|handle| _ = set.insert(all, handle));
            }

            let numbers: HashMap<_, _> = keys.iter().zip(handles[0].numbers.iter().copied()).collect();
            assert_eq!(handles.iter().map(|handle| handle.added).sum::<u64>(), numbers.len() as u64);
            assert!(handles.iter().all(|handle| handle.numbers == handles[0].numbers));
            let mut stored = vec![0; all.words.len()];
            set.read(&handles[0].numbers, &mut stored, words);
            assert_eq!(stored, all.words);
        }
    }
}
