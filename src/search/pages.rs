//! What the search needs of the system's memory: large zeroed arrays, and prefetching.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicU32;

use memmap2::{MmapMut, MmapRaw};

use super::Edge;
use super::table::Bucket;

const HUGE_PAGE: usize = 2 << 20;

/// A type that may live in fresh pages.
///
/// # Safety
/// It must consist of integers only, plain or atomic, and need no more alignment than a page has.
pub unsafe trait Zeroed: Sync {}

// SAFETY: two integers.
unsafe impl Zeroed for Edge {}
// SAFETY: two integers.
unsafe impl Zeroed for (u32, u32) {}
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
    /// `None` if the system refuses.
    pub fn new(length: usize) -> Option<Self> {
        let map = MmapMut::map_anon(Self::bytes(length)?).ok()?;
        Some(Self { map: map.into(), length, element: PhantomData }).inspect(Self::ask_for_huge_pages)
    }

    fn bytes(length: usize) -> Option<usize> {
        let bytes = length.checked_mul(size_of::<T>())?;
        bytes.checked_next_multiple_of(if bytes > HUGE_PAGE / 2 { HUGE_PAGE } else { 1 })
    }

    /// They spare a large search most of its TLB misses.
    fn ask_for_huge_pages(&self) {
        #[cfg(target_os = "linux")]
        let _ = self.map.advise(memmap2::Advice::HugePage);
    }

    /// Makes sure of room for so many elements, and leaves some to spare.
    #[inline]
    pub fn reserve(&mut self, length: usize) -> Option<()> {
        if length <= self.length { Some(()) } else { self.grow_to(length + length / 2) }
    }

    /// Adds zeros. On Linux nothing is copied.
    pub fn grow_to(&mut self, length: usize) -> Option<()> {
        #[cfg(target_os = "linux")]
        // SAFETY: no file lies behind the mapping, and `&mut self` rules out references into it.
        unsafe {
            self.map.remap(Self::bytes(length)?, memmap2::RemapOptions::new().may_move(true)).ok()?;
        }
        #[cfg(not(target_os = "linux"))]
        {
            let larger = Self::new(length.max(self.length))?.map;
            // SAFETY: the mappings are distinct, the new one is no shorter, and nobody else can reach either.
            unsafe { larger.as_mut_ptr().copy_from_nonoverlapping(self.map.as_ptr(), self.map.len()) };
            self.map = larger;
        }
        self.length = length;
        self.ask_for_huge_pages();
        Some(())
    }
}

impl<T: Zeroed> Deref for Pages<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the mapping is private, page-aligned, long enough and lives as long as `self`.
        // It began as zeros, which `Zeroed` makes a valid `T`, and only values of `T` have been put in it.
        unsafe { std::slice::from_raw_parts(self.map.as_mut_ptr().cast(), self.length) }
    }
}

impl<T: Zeroed> DerefMut for Pages<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`, and `&mut self` rules out other references into the mapping.
        unsafe { std::slice::from_raw_parts_mut(self.map.as_mut_ptr().cast(), self.length) }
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

/// Starts to load the cache line at an address into the second cache, which can wait for several times as many lines
/// at once as the first.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch of any address has no visible effect.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T1);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch of any address has no visible effect.
    unsafe {
        std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}
