//! A concurrent hash index from keys to their numbers. It holds no keys itself.

use std::hint::select_unpredictable;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use wide::u8x16;

use super::pages::{Pages, prefetch};

const MOST_LANES: u32 = 16;
const NUMBER_WORDS: usize = 12;
/// So many lanes of a bucket stay free on average in a full table. With fewer, buckets would overflow too often.
const SPARE_LANES: u32 = 3;
/// The tag of a lane whose number is being written. Until then no other thread enters anything in the bucket.
const BUSY: u8 = u8::MAX;

/// One cache line. Lanes fill in order. Each has a tag, which is a non-zero byte of the hash, and a number in as
/// few bits as the table's capacity allows.
#[repr(C, align(64))]
pub struct Bucket {
    tags: [AtomicU64; 2],
    numbers: [AtomicU32; NUMBER_WORDS],
}

/// The tags of a bucket at one moment.
#[derive(Clone, Copy)]
struct Tags([u64; 2]);

impl Tags {
    /// A bit for each lane that has the tag. Free lanes have the tag 0.
    #[inline(always)]
    fn matching(self, tag: u8) -> u32 {
        let bytes = (u128::from(self.0[0]) | u128::from(self.0[1]) << 64).to_le_bytes();
        u8x16::from_array(bytes).simd_eq(u8x16::splat(tag)).to_bitmask()
    }
}

/// The first lane of some matches, or `MOST_LANES`.
#[inline(always)]
fn lane(matches: u32) -> u32 {
    (matches | 1 << MOST_LANES).trailing_zeros()
}

#[inline(always)]
fn tag(hash: u64) -> u8 {
    (hash as u8).clamp(1, BUSY - 1)
}

#[derive(Clone, Copy)]
struct Format {
    lanes: u32,
    number_bits: u32,
    /// Whether the pool that the table was made in has several threads. A locked instruction waits for all earlier
    /// stores.
    is_shared: bool,
}

impl Format {
    fn new(capacity: usize) -> Self {
        let number_bits = capacity.max(2).next_power_of_two().ilog2();
        let lanes = (32 * NUMBER_WORDS as u32 / number_bits).min(MOST_LANES);
        Self { lanes, number_bits, is_shared: rayon::current_num_threads() > 1 }
    }

    fn buckets(self, capacity: usize) -> usize {
        capacity.div_ceil((self.lanes - SPARE_LANES) as usize)
    }
}

impl Bucket {
    #[inline(always)]
    fn tags(&self) -> Tags {
        Tags([self.tags[0].load(Acquire), self.tags[1].load(Acquire)])
    }

    /// The two words that a lane's number lies in, and where it starts there.
    #[inline(always)]
    fn place(&self, lane: u32, format: Format) -> ([&AtomicU32; 2], u32) {
        let start = lane * format.number_bits;
        let word = (start as usize / 32).min(NUMBER_WORDS - 2);
        ([&self.numbers[word], &self.numbers[word + 1]], start - 32 * word as u32)
    }

    #[inline(always)]
    fn number(&self, lane: u32, format: Format) -> u32 {
        let ([low, high], shift) = self.place(lane, format);
        let both = u64::from(low.load(Relaxed)) | u64::from(high.load(Relaxed)) << 32;
        (both.wrapping_shr(shift) & ((1 << format.number_bits) - 1)) as u32
    }

    /// Fails if another thread has been at the bucket since `seen`, or was at it then.
    #[inline(always)]
    fn enter(&self, lane: u32, seen: Tags, tag: u8, number: u32, format: Format) -> bool {
        let half = lane as usize / 8 % 2;
        let (tags, before) = (&self.tags[half], seen.0[half]);
        let with = |tag: u8| before | u64::from(tag) << (lane % 8 * 8);
        if format.is_shared
            && (seen.matching(BUSY) != 0 || tags.compare_exchange(before, with(BUSY), Acquire, Relaxed).is_err())
        {
            std::thread::yield_now();
            return false;
        }
        let ([low, high], shift) = self.place(lane, format);
        let bits = u64::from(number) << shift;
        low.store(low.load(Relaxed) | bits as u32, Relaxed);
        high.store(high.load(Relaxed) | (bits >> 32) as u32, Relaxed);
        tags.store(with(tag), Release);
        true
    }
}

pub struct Table {
    buckets: Pages<Bucket>,
    format: Format,
}

/// A table in use. Copying it keeps its address and length in registers.
#[derive(Clone, Copy)]
pub struct Buckets<'t> {
    buckets: &'t [Bucket],
    format: Format,
}

impl Table {
    pub fn bytes(capacity: usize) -> u64 {
        (Format::new(capacity).buckets(capacity) * size_of::<Bucket>()) as u64
    }

    /// For the numbers below `capacity`.
    pub fn new(capacity: usize) -> Option<Self> {
        let format = Format::new(capacity);
        Some(Self { buckets: Pages::new(format.buckets(capacity).max(1))?, format })
    }

    pub fn buckets(&self) -> Buckets<'_> {
        Buckets { buckets: &self.buckets, format: self.format }
    }
}

impl Buckets<'_> {
    #[inline(always)]
    fn home(self, hash: u64) -> usize {
        ((u128::from(hash) * self.buckets.len() as u128) >> 64) as usize
    }

    #[inline(always)]
    pub fn prefetch(self, hash: u64) {
        prefetch(self.buckets.as_ptr().wrapping_add(self.home(hash)));
    }

    /// The number that the key with this hash most likely has, if it has any. It does not branch, since the
    /// answer cannot be predicted.
    #[inline(always)]
    pub fn guess(self, hash: u64) -> (bool, u32) {
        let bucket = &self.buckets[self.home(hash)];
        let tags = bucket.tags();
        let (found, is_full) = (lane(tags.matching(tag(hash))), lane(tags.matching(0)) >= self.format.lanes);
        let is_found = found < MOST_LANES;
        prefetch(std::ptr::from_ref(bucket).wrapping_add(usize::from(is_full & !is_found)));
        (is_found, select_unpredictable(is_found, bucket.number(found, self.format), 0))
    }

    /// The number for which `is_it` holds. If there is none, enters and returns the number that
    /// `new` gives, unless it gives none. `new` may be called again if another thread interferes.
    #[inline(always)]
    pub fn find_or_enter(
        self,
        hash: u64,
        is_it: impl Fn(u32) -> bool,
        mut new: impl FnMut() -> Option<u32>,
    ) -> Option<u32> {
        let mut index = self.home(hash);
        loop {
            let bucket = &self.buckets[index];
            let tags = bucket.tags();
            let mut matches = tags.matching(tag(hash));
            while matches != 0 {
                let number = bucket.number(lane(matches), self.format);
                if is_it(number) {
                    return Some(number);
                }
                matches &= matches - 1;
            }
            let free = lane(tags.matching(0));
            if free < self.format.lanes {
                let number = new()?;
                if bucket.enter(free, tags, tag(hash), number, self.format) {
                    return Some(number);
                }
            } else if !self.format.is_shared || tags.matching(BUSY) == 0 {
                index = if index + 1 == self.buckets.len() { 0 } else { index + 1 };
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_keeps_numbers_of_every_width() {
        for bits in 1..=32 {
            let (format, table) = (Format::new(1 << bits), Table::new(0).unwrap());
            let (bucket, mut random) = (&table.buckets[0], fastrand::Rng::with_seed(bits));
            let numbers: Vec<_> = (0..format.lanes).map(|_| random.u64(..1 << bits) as u32).collect();
            assert!((0..).zip(&numbers).all(|(lane, number)| bucket.enter(lane, bucket.tags(), 1, *number, format)));
            assert!((0..format.lanes).map(|lane| bucket.number(lane, format)).eq(numbers), "{bits}");
        }
    }
}
