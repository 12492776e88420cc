//! Hands out the segments of a level.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// One stretch of the level for each thread. Neighbouring states have the same successors, so threads
/// that work apart seldom need each other's cache lines. One that is done helps the others.
pub struct Shares(Vec<Share>);

#[repr(align(128))]
struct Share {
    next: AtomicUsize,
    end: usize,
}

impl Shares {
    pub fn new(items: usize, threads: usize) -> Self {
        let boundary = |thread: usize| items * thread / threads;
        Self((0..threads).map(|thread| Share { next: boundary(thread).into(), end: boundary(thread + 1) }).collect())
    }

    /// An item that nobody has had yet.
    pub fn take(&self, thread: usize) -> Option<usize> {
        let (before, from_own) = self.0.split_at(thread);
        let mut unfinished = from_own.iter().chain(before).filter(|share| share.next.load(Relaxed) < share.end);
        unfinished.find_map(|share| Some(share.next.fetch_add(1, Relaxed)).filter(|item| *item < share.end))
    }
}
