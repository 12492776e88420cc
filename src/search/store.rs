//! The set of states seen, shared by all threads. It is lossless, and numbers each state.
//!
//! States lie side by side in the order of their numbers, so they double as the breadth-first queue.
//! The table only indexes them, so it grows by being dropped and rebuilt, with no peak.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use rayon::prelude::*;

use super::Stop;
use super::pages::{Pages, prefetch};
use super::table::Table;
use crate::space::Shape;

/// Threads take numbers in blocks of this many. No segment crosses a block's end.
const BLOCK: usize = 256;
const STATES_PER_CHUNK: usize = 1 << 19;
const FIRST_CAPACITY: usize = 1 << 13;
const LARGEST_CAPACITY: usize = u32::MAX as usize + 1 - 2 * BLOCK;
/// How far prefetches run ahead of the probes that need them.
const LOOKAHEAD: usize = 24;

/// States with consecutive numbers.
pub type Segment = Range<u32>;

/// The store must grow before it can take another state.
pub struct Full;

pub struct Store {
    words: usize,
    chunks: Vec<Pages<AtomicU32>>,
    table: Table,
    capacity: usize,
    /// The first number that no thread has taken.
    taken: AtomicUsize,
}

/// One thread's side of the store.
#[derive(Default)]
pub struct Handle {
    /// Numbers that this thread may give to new states.
    unused: Segment,
    /// Where the states begin that are in no segment yet.
    fresh_from: u32,
    fresh: Vec<Segment>,
    /// How many states this thread has added.
    pub added: u64,
    /// The number of each target in the latest batch.
    pub numbers: Vec<u32>,
    hashes: Vec<u64>,
    guessed: Vec<u32>,
    unsettled: Vec<u32>,
}

impl Handle {
    /// The states that this thread has added since the last call.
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

/// Calls a method whose first constant parameter is the number of words in a state, or 0 for "many".
macro_rules! by_width {
    ($store:ident . $method:ident $arguments:tt) => {
        match $store.words {
            1 => $store.$method::<1> $arguments,
            2 => $store.$method::<2> $arguments,
            3 => $store.$method::<3> $arguments,
            4 => $store.$method::<4> $arguments,
            5 => $store.$method::<5> $arguments,
            6 => $store.$method::<6> $arguments,
            _ => $store.$method::<0> $arguments,
        }
    };
}

impl Store {
    /// A store with no room yet.
    pub fn new(words: usize) -> Option<Self> {
        Some(Self { words, chunks: Vec::new(), table: Table::new(0)?, capacity: 0, taken: AtomicUsize::new(0) })
    }

    /// One more than the highest number that a state has.
    pub fn number_limit(&self) -> usize {
        self.taken.load(Relaxed).min(self.capacity)
    }

    pub fn bytes(&self) -> u64 {
        (self.number_limit() * self.words * 4) as u64 + Table::bytes(self.capacity)
    }

    /// Appends the words of a segment's states.
    pub fn read(&self, segment: &Segment, out: &mut Vec<u32>) {
        let first = segment.start as usize;
        let words = &self.chunks[first / STATES_PER_CHUNK][first % STATES_PER_CHUNK * self.words..];
        out.extend(words[..segment.len() * self.words].iter().map(|word| word.load(Relaxed)));
    }

    #[inline(always)]
    fn width<const WORDS: usize>(&self) -> usize {
        if WORDS == 0 { self.words } else { WORDS }
    }

    #[inline(always)]
    fn state<const WORDS: usize>(&self, number: u32) -> &[AtomicU32] {
        let (number, words) = (number as usize, self.width::<WORDS>());
        &self.chunks[number / STATES_PER_CHUNK][number % STATES_PER_CHUNK * words..][..words]
    }

    #[inline(always)]
    fn is<const WORDS: usize>(&self, number: u32, state: &[u32]) -> bool {
        let stored = self.state::<WORDS>(number).iter().zip(state);
        stored.fold(0, |difference, (stored, word)| difference | (stored.load(Relaxed) ^ word)) == 0
    }

    /// Adds the targets of some records, and leaves their numbers in the handle.
    pub fn insert(&self, shape: Shape, records: &[u32], handle: &mut Handle) -> Result<(), Full> {
        by_width!(self.insert_all(shape, records, handle))
    }

    /// The search is bound by cache misses and mispredicted branches. So a batch goes through in
    /// passes, each of which prefetches for the next and sorts the records without branching.
    fn insert_all<const WORDS: usize>(&self, shape: Shape, records: &[u32], handle: &mut Handle) -> Result<(), Full> {
        let (stride, offset, words) = (shape.record(), shape.target(), self.width::<WORDS>());
        let count = records.len() / stride;
        let target = |index: u32| &records[index as usize * stride + offset..][..words];
        handle.hashes.clear();
        handle.hashes.extend(records.chunks_exact(stride).map(|record| hash(&record[offset..][..words])));
        for list in [&mut handle.numbers, &mut handle.guessed, &mut handle.unsettled] {
            list.resize(count, 0);
        }

        let (hashes, numbers) = (&handle.hashes[..], &mut handle.numbers[..count]);
        let (guessed, unsettled) = (&mut handle.guessed[..], &mut handle.unsettled[..]);
        let (mut guesses, mut unknowns) = (0, 0);
        self.prefetching(hashes, |index, hash| {
            let entry = self.table.guess(hash);
            numbers[index] = entry.saturating_sub(1);
            if let Some(chunk) = self.chunks.get(numbers[index] as usize / STATES_PER_CHUNK) {
                prefetch(chunk.as_ptr().wrapping_add(numbers[index] as usize % STATES_PER_CHUNK * words));
            }
            guessed[guesses] = index as u32;
            unsettled[unknowns] = index as u32;
            guesses += usize::from(entry != 0);
            unknowns += usize::from(entry == 0);
        });
        for &index in &guessed[..guesses] {
            unsettled[unknowns] = index;
            unknowns += usize::from(!self.is::<WORDS>(numbers[index as usize], target(index)));
        }
        for position in 0..unknowns {
            let index = handle.unsettled[position];
            handle.numbers[index as usize] =
                self.insert_one::<WORDS>(handle.hashes[index as usize], target(index), handle)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn insert_one<const WORDS: usize>(&self, hash: u64, state: &[u32], handle: &mut Handle) -> Result<u32, Full> {
        let write = || {
            if handle.unused.is_empty() {
                self.take_block(handle)?;
            }
            let stored = self.state::<WORDS>(handle.unused.start).iter().zip(state);
            stored.for_each(|(stored, word)| stored.store(*word, Relaxed));
            Some(handle.unused.start)
        };
        let number = self.table.find_or_enter(hash, |number| self.is::<WORDS>(number, state), write).ok_or(Full)?;
        let is_new = number == handle.unused.start && !handle.unused.is_empty();
        handle.unused.start += u32::from(is_new);
        handle.added += u64::from(is_new);
        Ok(number)
    }

    #[cold]
    fn take_block(&self, handle: &mut Handle) -> Option<()> {
        let next = |taken| Some(taken + BLOCK).filter(|end| *end <= self.capacity);
        let first = self.taken.fetch_update(Relaxed, Relaxed, next).ok()? as u32;
        handle.close_segment();
        handle.unused = first..first + BLOCK as u32;
        handle.fresh_from = first;
        Some(())
    }

    #[inline(always)]
    fn prefetching(&self, hashes: &[u64], mut probe: impl FnMut(usize, u64)) {
        hashes.iter().take(LOOKAHEAD).for_each(|hash| self.table.prefetch(*hash));
        for (index, hash) in hashes.iter().enumerate() {
            self.table.prefetch(*hashes.get(index + LOOKAHEAD).unwrap_or(hash));
            probe(index, *hash);
        }
    }

    /// Makes more room within `budget` bytes. The segments must cover every state. After a failure
    /// states can still be read, but no longer looked up.
    pub fn grow(&mut self, segments: &[Segment], budget: u64) -> Result<(), Stop> {
        // Small tables cost no memory to speak of, and large ones are most of it.
        let wanted = match self.capacity {
            0 => FIRST_CAPACITY,
            small if small < 1 << 21 => small * 4,
            large => large / 5 * 8,
        };
        let bytes_per_block = (BLOCK * self.words * 4) as u64 + Table::bytes(BLOCK);
        let affordable = usize::try_from(budget / bytes_per_block).unwrap_or(usize::MAX).saturating_mul(BLOCK);
        let capacity = wanted.next_multiple_of(BLOCK).min(affordable).min(LARGEST_CAPACITY);
        if capacity <= self.capacity + self.capacity / 50 {
            return Err(Stop::Memory);
        }

        self.table = Table::new(0).ok_or(Stop::Memory)?;
        self.table = Table::new(capacity).ok_or(Stop::Memory)?;
        while self.chunks.len() * STATES_PER_CHUNK < capacity {
            let huge = !self.chunks.is_empty();
            self.chunks.push(Pages::new(STATES_PER_CHUNK * self.words, huge).ok_or(Stop::Memory)?);
        }
        self.capacity = capacity;
        segments.par_chunks(16).for_each(|segments| by_width!(self.index(segments)));
        Ok(())
    }

    fn index<const WORDS: usize>(&self, segments: &[Segment]) {
        let mut states = Vec::new();
        segments.iter().for_each(|segment| self.read(segment, &mut states));
        let hashes: Vec<_> = states.chunks_exact(self.width::<WORDS>()).map(hash).collect();
        let numbers: Vec<_> = segments.iter().cloned().flatten().collect();
        self.prefetching(&hashes, |index, hash| {
            self.table.find_or_enter(hash, |_| false, || Some(numbers[index]));
        });
    }
}

#[inline(always)]
fn hash(state: &[u32]) -> u64 {
    let mix = |value: u64, factor: u64| {
        let product = u128::from(value) * u128::from(factor);
        product as u64 ^ (product >> 64) as u64
    };
    let pairs = state.chunks(2).map(|pair| u64::from(pair[0]) | u64::from(*pair.get(1).unwrap_or(&0)) << 32);
    let folded = pairs.fold(0x243F_6A88_85A3_08D3, |hash, pair| mix(hash ^ pair, 0x9E37_79B9_7F4A_7C15));
    mix(folded, 0xD6E8_FEB8_6659_FD93)
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn racing_threads_give_each_state_one_number() {
        for words in [1, 2, 3, 9] {
            let shape = Shape { state: words, label: 0, facts: 1 };
            let mut random = fastrand::Rng::with_seed(words as u64);
            let states: Vec<Vec<u32>> = (0..60_000).map(|_| vec![random.u32(..40_000); words]).collect();
            let records: Vec<u32> = states.iter().flat_map(|state| [&[0, 0], &state[..]].concat()).collect();

            let mut store = Store::new(words).unwrap();
            let mut handles: Vec<Handle> = (0..4).map(|_| Handle::default()).collect();
            let mut segments = Vec::new();
            let insert = |store: &Store, handle: &mut Handle| store.insert(shape, &records, handle).is_ok();
            while handles.par_iter_mut().map(|handle| insert(&store, handle)).filter(|done| !done).count() > 0 {
                handles.iter_mut().for_each(|handle| segments.extend(handle.take_fresh()));
                store.grow(&segments, u64::MAX).unwrap();
            }

            let numbers: HashMap<_, _> = states.iter().zip(handles[0].numbers.iter().copied()).collect();
            assert_eq!(handles.iter().map(|handle| handle.added).sum::<u64>(), numbers.len() as u64);
            assert!(handles.iter().all(|handle| handle.numbers == handles[0].numbers));
            for (state, number) in numbers {
                let mut stored = Vec::new();
                store.read(&(number..number + 1), &mut stored);
                assert_eq!(&stored, state);
            }
        }
    }
}
