//! An array of keys with no spare bits between them.

use std::hint::select_unpredictable;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::pages::{Pages, prefetch};

pub struct Packed {
    words: Pages<AtomicU32>,
    bits: usize,
}

/// The array in use. A constant `width`, the words in a key, unrolls its loops.
#[derive(Clone, Copy)]
pub struct View<'p> {
    words: &'p [AtomicU32],
    bits: usize,
    width: usize,
    /// The bits of a key's last word.
    last_mask: u32,
}

impl Packed {
    pub fn new(bits: usize) -> Option<Self> {
        Some(Self { words: Pages::new(1)?, bits })
    }

    pub fn width(&self) -> usize {
        self.bits.div_ceil(32)
    }

    pub fn bytes(&self, keys: usize) -> u64 {
        keys as u64 * self.bits as u64 / 8
    }

    pub fn grow_to(&mut self, keys: usize) -> Option<()> {
        // A key is read with the word after it.
        self.words.grow_to(keys.checked_mul(self.bits)?.div_ceil(32) + 1)
    }

    /// `WORDS` is its width, or 0.
    #[inline(always)]
    pub fn view<const WORDS: usize>(&self) -> View<'_> {
        let width = if WORDS == 0 { self.width() } else { WORDS };
        View { words: &self.words, bits: self.bits, width, last_mask: u32::MAX >> (32 * width - self.bits) }
    }
}

impl View<'_> {
    #[inline(always)]
    pub fn width(self) -> usize {
        self.width
    }

    #[inline(always)]
    pub fn prefetch(self, number: u32) {
        prefetch(self.words.as_ptr().wrapping_add(number as usize * self.bits / 32));
    }

    /// The words of a key, by their indices.
    #[inline(always)]
    pub fn key(self, number: u32) -> impl Fn(usize) -> u32 {
        let start = number as usize * self.bits;
        let words = &self.words[start / 32..][..self.width + 1];
        move |index| {
            let both = u64::from(words[index].load(Relaxed)) | u64::from(words[index + 1].load(Relaxed)) << 32;
            (both >> (start % 32)) as u32 & if index + 1 == self.width { self.last_mask } else { u32::MAX }
        }
    }

    #[inline(always)]
    pub fn is(self, number: u32, key: &[u32]) -> bool {
        let stored = self.key(number);
        (0..self.width).fold(0, |difference, index| difference | (stored(index) ^ key[index])) == 0
    }

    /// Clears the rest of the last word that it touches. So 32 keys that share words must be written in order, by
    /// one thread.
    #[inline(always)]
    pub fn write(self, number: u32, key: &[u32]) {
        let start = number as usize * self.bits;
        let (words, shift) = (&self.words[start / 32..][..self.width + 1], start % 32);
        let mut last = u64::from(words[0].load(Relaxed) & !(u32::MAX << shift)) << 32;
        for (word, own) in words.iter().zip(&key[..self.width]) {
            last = last >> 32 | u64::from(*own) << shift;
            word.store(last as u32, Relaxed);
        }
        let spills = shift + self.bits > 32 * self.width;
        let value = select_unpredictable(spills, last >> 32, last) as u32;
        words[self.width - usize::from(!spills)].store(value, Relaxed);
    }
}
