//! What the search needs of the system's memory: large zeroed arrays, and prefetching.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::atomic::AtomicU32;

use memmap2::{MmapMut, MmapRaw};

use super::table::Bucket;

const HUGE_PAGE: usize = 2 << 20;

/// A type that may live in fresh pages.
///
/// # Safety
/// It must consist of atomic integers only, and need no more alignment than a page has.
pub unsafe trait Zeroed: Sync {}

// SAFETY: an atomic integer.
unsafe impl Zeroed for AtomicU32 {}
// SAFETY: its fields are arrays of atomic integers, and it is aligned to 64 bytes.
unsafe impl Zeroed for Bucket {}

/// An array that costs no memory until it is written.
pub struct Pages<T> {
    map: MmapRaw,
    length: usize,
    element: PhantomData<T>,
}

impl<T: Zeroed> Pages<T> {
    /// `None` if the system refuses. Huge pages spare a large search most of its TLB misses.
    pub fn new(length: usize, huge: bool) -> Option<Self> {
        let bytes = length.checked_mul(size_of::<T>())?;
        let map = MmapMut::map_anon(if huge { bytes.next_multiple_of(HUGE_PAGE) } else { bytes }).ok()?;
        #[cfg(target_os = "linux")]
        if huge {
            // Only advice: without it the search is slower.
            let _ = map.advise(memmap2::Advice::HugePage);
        }
        Some(Self { map: map.into(), length, element: PhantomData })
    }
}

impl<T: Zeroed> Deref for Pages<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the mapping is private, page-aligned, long enough and lives as long as `self`.
        // It began as zeros, which `Zeroed` makes a valid `T`, and only atomics have changed it.
        unsafe { std::slice::from_raw_parts(self.map.as_mut_ptr().cast(), self.length) }
    }
}

/// glibc reserves 64 MiB of address space for each thread that allocates. This stops it.
pub fn share_one_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and only sets a limit of the allocator.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// Starts to take the cache line at an address away from other cores, to write to it.
#[inline(always)]
pub fn prefetch_to_write<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch of any address has no visible effect. Processors without this one ignore it.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    #[cfg(not(target_arch = "x86_64"))]
    prefetch(address);
}

/// Starts to load the cache line at an address.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch of any address has no visible effect.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch of any address has no visible effect.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}
