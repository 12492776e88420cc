//! A concurrent hash index from keys to their numbers. It holds no keys itself.

use std::hint::select_unpredictable;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use wide::u8x16;

use super::pages::{Pages, prefetch, prefetch_to_write};

const LANES: usize = 12;
/// Entries per bucket in a full table. More would make buckets overflow too often.
const ENTRIES_PER_BUCKET: usize = 10;

/// One cache line. Lanes fill in order: a thread claims one by setting its tag, a non-zero byte of
/// the hash, and then publishes the entry, which is the key's number plus one.
#[repr(C, align(64))]
pub struct Bucket {
    tags: [AtomicU64; 2],
    entries: [AtomicU32; LANES],
}

/// The tags of a bucket at one moment.
#[derive(Clone, Copy)]
struct Tags([u64; 2]);

impl Tags {
    /// A bit for each lane that has the tag. The lanes after the last have the tag 0.
    #[inline(always)]
    fn matching(self, tag: u8) -> u32 {
        let bytes = (u128::from(self.0[0]) | u128::from(self.0[1]) << 64).to_le_bytes();
        u8x16::from_array(bytes).simd_eq(u8x16::splat(tag)).to_bitmask()
    }

    #[inline(always)]
    fn is_full(self) -> bool {
        self.0[1] >> ((LANES - 9) * 8) != 0
    }

    #[inline(always)]
    fn first_free(self) -> usize {
        lane(self.matching(0))
    }
}

/// The first lane of some matches, or `LANES`.
#[inline(always)]
fn lane(matches: u32) -> usize {
    (matches | 1 << LANES).trailing_zeros() as usize
}

#[inline(always)]
fn tag(hash: u64) -> u8 {
    (hash as u8).max(1)
}

impl Bucket {
    #[inline(always)]
    fn tags(&self) -> Tags {
        Tags([self.tags[0].load(Acquire), self.tags[1].load(Acquire)])
    }

    #[inline(always)]
    fn number(&self, lane: usize) -> u32 {
        loop {
            match self.entries[lane].load(Acquire) {
                0 => std::thread::yield_now(),
                entry => return entry - 1,
            }
        }
    }

    /// Fails if another thread has taken the lane since `seen`.
    #[inline(always)]
    fn claim(&self, lane: usize, seen: Tags, tag: u8, number: u32, is_shared: bool) -> bool {
        let before = seen.0[lane / 8];
        let after = before | u64::from(tag) << (lane % 8 * 8);
        if !is_shared {
            self.tags[lane / 8].store(after, Release);
        } else if self.tags[lane / 8].compare_exchange(before, after, AcqRel, Acquire).is_err() {
            return false;
        }
        self.entries[lane].store(number + 1, Release);
        true
    }
}

pub struct Table {
    buckets: Pages<Bucket>,
    /// Whether the pool that it was made in has several threads. A locked instruction waits for all earlier stores.
    is_shared: bool,
}

/// A table in use. Copying it keeps its address and length in registers.
#[derive(Clone, Copy)]
pub struct Buckets<'t>(&'t [Bucket], bool);

impl Table {
    pub fn bytes(capacity: usize) -> u64 {
        (capacity.div_ceil(ENTRIES_PER_BUCKET) * size_of::<Bucket>()) as u64
    }

    pub fn new(capacity: usize) -> Option<Self> {
        let buckets = Pages::new(capacity.div_ceil(ENTRIES_PER_BUCKET).max(1), Self::bytes(capacity) > 1 << 20)?;
        Some(Self { buckets, is_shared: rayon::current_num_threads() > 1 })
    }

    pub fn buckets(&self) -> Buckets<'_> {
        Buckets(&self.buckets, self.is_shared)
    }
}

impl Buckets<'_> {
    #[inline(always)]
    fn home(self, hash: u64) -> usize {
        ((u128::from(hash) * self.0.len() as u128) >> 64) as usize
    }

    #[inline(always)]
    pub fn prefetch(self, hash: u64) {
        prefetch(self.0.as_ptr().wrapping_add(self.home(hash)));
    }

    /// The entry that is most likely the key with this hash: its number plus one, or 0 for none.
    /// It does not branch, since the answer cannot be predicted, so it needs a cache line of the
    /// thread's own to prefetch when there is nothing better.
    #[inline(always)]
    pub fn guess(self, hash: u64, idle_line: *const u8) -> u32 {
        let bucket = &self.0[self.home(hash)];
        let tags = bucket.tags();
        let lane = lane(tags.matching(tag(hash)));
        // A key that is not here will be entered here, or in the next bucket if this one is full.
        let destination = std::ptr::from_ref(bucket).wrapping_add(usize::from(tags.is_full()));
        prefetch_to_write(select_unpredictable(lane == LANES, destination.cast(), idle_line));
        select_unpredictable(lane < LANES, bucket.entries[lane.min(LANES - 1)].load(Acquire), 0)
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
            let bucket = &self.0[index];
            let tags = bucket.tags();
            let free = tags.first_free();
            let mut matches = tags.matching(tag(hash));
            while lane(matches) < free {
                let number = bucket.number(lane(matches));
                if is_it(number) {
                    return Some(number);
                }
                matches &= matches - 1;
            }
            if free < LANES {
                let number = new()?;
                if bucket.claim(free, tags, tag(hash), number, self.1) {
                    return Some(number);
                }
            } else {
                index = if index + 1 == self.0.len() { 0 } else { index + 1 };
            }
        }
    }
}
