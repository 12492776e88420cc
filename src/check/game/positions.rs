//! Sets of positions, as a row of bits for each square.

use crate::search::{Marks, Node, nodes_in};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    pub square: usize,
    pub state: Node,
}

#[derive(Clone)]
pub struct Positions {
    words: Vec<u64>,
    /// The words in a row.
    pub width: usize,
}

impl Positions {
    pub fn new(squares: usize, states: usize) -> Self {
        let width = states.div_ceil(64).max(1);
        Self { words: vec![0; squares * width], width }
    }

    /// An empty set with the same room.
    pub fn none(&self) -> Self {
        Self { words: vec![0; self.words.len()], width: self.width }
    }

    /// The same set, with room for so many states.
    pub fn resized(&self, states: usize) -> Self {
        let mut resized = Self::new(self.words.len() / self.width, states);
        let kept = self.width.min(resized.width);
        resized
            .words
            .chunks_mut(resized.width)
            .zip(self.words.chunks(self.width))
            .for_each(|(new, old)| new[..kept].copy_from_slice(&old[..kept]));
        resized
    }

    /// A copy of each row, for threads to change together.
    pub fn shared(&self) -> Vec<Marks> {
        self.words.chunks(self.width).map(|row| Marks::new(row.iter().copied())).collect()
    }

    pub fn of_rows(rows: &[Marks]) -> Self {
        let words: Vec<_> = rows.iter().flat_map(Marks::words).collect();
        Self { width: words.len() / rows.len(), words }
    }

    pub fn bytes(&self) -> u64 {
        8 * self.words.len() as u64
    }

    #[inline]
    pub fn row(&self, square: usize) -> &[u64] {
        &self.words[square * self.width..][..self.width]
    }

    #[inline]
    pub fn row_mut(&mut self, square: usize) -> &mut [u64] {
        &mut self.words[square * self.width..][..self.width]
    }

    #[inline]
    pub fn has(&self, square: usize, state: Node) -> bool {
        self.words[square * self.width + state as usize / 64] >> (state % 64) & 1 != 0
    }

    /// Says whether it is new.
    #[inline]
    pub fn add(&mut self, square: usize, state: Node) -> bool {
        let (word, bit) = (&mut self.words[square * self.width + state as usize / 64], 1 << (state % 64));
        let is_new = *word & bit == 0;
        *word |= bit;
        is_new
    }

    pub fn states(&self, square: usize) -> impl Iterator<Item = Node> {
        self.row(square).iter().enumerate().flat_map(|(index, bits)| nodes_in(index, *bits))
    }

    pub fn is_empty(&self) -> bool {
        self.words.iter().all(|word| *word == 0)
    }

    pub fn add_all(&mut self, other: &Self) {
        self.words.iter_mut().zip(&other.words).for_each(|(own, other)| *own |= other);
    }

    pub fn remove_all(&mut self, other: &Self) {
        self.words.iter_mut().zip(&other.words).for_each(|(own, other)| *own &= !other);
    }
}
