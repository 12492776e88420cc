//! The keys that one thread has met lately, with their numbers. Most steps lead to one of them, and spare the table.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::set::{Keys, hash};

/// A ring of this many words stays in the processor's second cache.
const WORDS: usize = 1 << 14;
const SLOTS: usize = 1 << 14;

/// A ring of entries, each a key and then its number. An entry's position is its *ticket*.
#[derive(Default)]
pub struct Recent {
    ring: Vec<u32>,
    /// For some bits of a hash, the ticket that was last given to a key with those.
    slots: Vec<u16>,
    next: usize,
    /// The hashes of the latest batch's strangers.
    hashes: Vec<u64>,
}

/// The keys of a batch that were not in the ring, each once. Their entries need their numbers.
pub struct Strangers<'r> {
    pub entries: &'r mut [u32],
    pub hashes: &'r [u64],
}

impl Recent {
    /// Gives each of up to 16,384 keys a ticket. Nothing predicts which are strangers, so it does not branch, and
    /// `prepare` is given 0 for the others in place of their hashes.
    #[inline(always)]
    pub fn admit(&mut self, keys: Keys, width: usize, tickets: &mut Vec<u32>, prepare: impl Fn(u64)) -> Strangers<'_> {
        let count = keys.words.len() / keys.stride;
        let Range { start: first, end } = self.make_room(count, width);
        tickets.resize(count, 0);
        let (ring, slots, hashes) = (&mut self.ring[..], &mut self.slots[..SLOTS], &mut self.hashes[..]);
        let mut next = first;
        for (record, own) in keys.words.chunks_exact(keys.stride).zip(tickets) {
            let key = &record[keys.offset..][..width];
            let hash = hash(width, |word| key[word]);
            let slot = &mut slots[(hash >> 8) as usize % SLOTS];
            let ticket = usize::from(*slot);
            let entry = ring[ticket * (width + 1)..][..width].iter().zip(key);
            let difference = entry.fold(0, |all, (old, new)| all | (old ^ new));
            // The entries from `next` to `end` may yet be overwritten.
            let is_known = (difference == 0) & ((ticket < next) | (ticket >= end));
            prepare(select_unpredictable(is_known, 0, hash));
            ring[next * (width + 1)..][..width].copy_from_slice(key);
            hashes[next - first] = hash;
            *own = select_unpredictable(is_known, ticket, next) as u32;
            *slot = *own as u16;
            next += usize::from(!is_known);
        }
        self.next = next;
        Strangers { entries: &mut ring[first * (width + 1)..next * (width + 1)], hashes: &hashes[..next - first] }
    }

    /// The tickets that a batch may be given.
    fn make_room(&mut self, count: usize, width: usize) -> Range<usize> {
        let entries = (WORDS / (width + 1)).max(2 * count + 1);
        self.ring.resize(self.ring.len().max(entries * (width + 1)), 0);
        self.slots.resize(SLOTS, 0);
        self.hashes.resize(self.hashes.len().max(count), 0);
        if self.next + count >= self.ring.len() / (width + 1) {
            // The next entry may have a key and not its number.
            self.ring.copy_within(..=width, self.next * (width + 1));
            self.next = 0;
        }
        self.next..self.next + count + 1
    }

    /// Replaces tickets by numbers.
    #[inline(always)]
    pub fn redeem(&self, tickets: &mut [u32], width: usize) {
        tickets.iter_mut().for_each(|ticket| *ticket = self.ring[*ticket as usize * (width + 1) + width]);
    }
}
