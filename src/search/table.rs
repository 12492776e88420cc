//! A concurrent hash index from states to their numbers. It holds no states itself.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::pages::{Pages, prefetch};

const LANES: usize = 12;
/// Entries per bucket in a full table. More would make buckets overflow too often.
const ENTRIES_PER_BUCKET: usize = 10;
const LOW_BITS: u64 = u64::from_ne_bytes([0x01; 8]);
const HIGH_BITS: u64 = u64::from_ne_bytes([0x80; 8]);

/// One cache line. Lanes fill in order: a thread claims one by setting its tag, a non-zero byte of
/// the hash, and then publishes the entry, which is the state's number plus one.
#[repr(C, align(64))]
pub struct Bucket {
    tags: [AtomicU64; 2],
    entries: [AtomicU32; LANES],
}

/// The tags of a bucket at one moment.
#[derive(Clone, Copy)]
struct Tags([u64; 2]);

impl Tags {
    /// The top bit of each lane that has the tag. Lanes above a true match may be set falsely.
    #[inline(always)]
    fn matching(self, tag: u8) -> u128 {
        let matches = |tags: u64| {
            let difference = tags ^ (LOW_BITS * u64::from(tag));
            u128::from(difference.wrapping_sub(LOW_BITS) & !difference & HIGH_BITS)
        };
        matches(self.0[0]) | matches(self.0[1]) << 64
    }

    #[inline(always)]
    fn first_free(self) -> usize {
        lane(self.matching(0))
    }
}

#[inline(always)]
fn lane(matches: u128) -> usize {
    matches.trailing_zeros() as usize / 8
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
    fn claim(&self, lane: usize, seen: Tags, tag: u8, number: u32) -> bool {
        let before = seen.0[lane / 8];
        let after = before | u64::from(tag) << (lane % 8 * 8);
        let claimed = self.tags[lane / 8].compare_exchange(before, after, AcqRel, Acquire).is_ok();
        if claimed {
            self.entries[lane].store(number + 1, Release);
        }
        claimed
    }
}

pub struct Table {
    buckets: Pages<Bucket>,
}

impl Table {
    pub fn bytes(capacity: usize) -> u64 {
        (capacity.div_ceil(ENTRIES_PER_BUCKET) * size_of::<Bucket>()) as u64
    }

    pub fn new(capacity: usize) -> Option<Self> {
        let buckets = Pages::new(capacity.div_ceil(ENTRIES_PER_BUCKET).max(1), Self::bytes(capacity) > 1 << 20)?;
        Some(Self { buckets })
    }

    #[inline(always)]
    fn home(&self, hash: u64) -> usize {
        (((hash >> 32) * self.buckets.len() as u64) >> 32) as usize
    }

    #[inline(always)]
    pub fn prefetch(&self, hash: u64) {
        prefetch(self.buckets.as_ptr().wrapping_add(self.home(hash)));
    }

    /// The entry that is most likely the state with this hash: its number plus one, or 0 for none.
    /// It does not branch, since the answer cannot be predicted.
    #[inline(always)]
    pub fn guess(&self, hash: u64) -> u32 {
        let bucket = &self.buckets[self.home(hash)];
        let lane = lane(bucket.tags().matching(tag(hash)));
        bucket.entries[lane.min(LANES - 1)].load(Acquire) & u32::from(lane < LANES).wrapping_neg()
    }

    /// The number for which `is_it` holds. If there is none, enters and returns the number that
    /// `new` gives, unless it gives none. `new` may be called again if another thread interferes.
    #[inline(always)]
    pub fn find_or_enter(
        &self,
        hash: u64,
        is_it: impl Fn(u32) -> bool,
        mut new: impl FnMut() -> Option<u32>,
    ) -> Option<u32> {
        let mut index = self.home(hash);
        loop {
            let bucket = &self.buckets[index];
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
                if bucket.claim(free, tags, tag(hash), number) {
                    return Some(number);
                }
            } else {
                index = if index + 1 == self.buckets.len() { 0 } else { index + 1 };
            }
        }
    }
}
