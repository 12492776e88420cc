//! Fixpoints on a graph's nodes, by going through them in order again and again, on all threads.
//!
//! A sweep reads memory in order, and so is many times faster than following edges. A few settle most fixpoints.
//! Callers keep a method that takes linear time for the rest.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use fixedbitset::FixedBitSet;
use rayon::prelude::*;

use super::{Graph, Node, Progress, Stop, threads};

/// Turning a graph round and following its edges costs about as much as looking at each edge so many times.
const MOST_LOOKS: usize = 16;
/// Threads take the words in turns of so many, so that together they keep close to the order.
const TURN: usize = 16;
const FEWEST_WORDS_TO_SHARE: usize = 256;

/// A set of nodes that threads change together.
pub struct Marks(Vec<AtomicU64>);

/// The nodes of the bits in the word at some index of a set.
pub fn nodes_in(index: usize, mut bits: u64) -> impl Iterator<Item = Node> {
    std::iter::from_fn(move || {
        let bit = (bits != 0).then(|| bits.trailing_zeros())?;
        bits &= bits - 1;
        Some(64 * index as Node + bit)
    })
}

impl Marks {
    pub fn new(words: impl IntoIterator<Item = u64>) -> Self {
        Self(words.into_iter().map(AtomicU64::new).collect())
    }

    pub fn of(graph: &Graph, nodes: impl IntoIterator<Item = usize>) -> Self {
        let mut words = vec![0; graph.nodes().div_ceil(64)];
        nodes.into_iter().for_each(|node| words[node / 64] |= 1 << (node % 64));
        Self::new(words)
    }

    pub fn words(&self) -> impl Iterator<Item = u64> {
        self.0.iter().map(|word| word.load(Relaxed))
    }

    #[inline]
    pub fn word(&self, index: usize) -> u64 {
        self.0[index].load(Relaxed)
    }

    /// Only one thread at a time may change a word this way.
    #[inline]
    pub fn set_word(&self, index: usize, bits: u64) {
        if self.word(index) != bits {
            self.0[index].store(bits, Relaxed);
        }
    }

    #[inline]
    pub fn has(&self, node: Node) -> bool {
        self.word(node as usize / 64) >> (node % 64) & 1 != 0
    }

    #[inline]
    pub fn add(&self, node: Node) {
        self.0[node as usize / 64].fetch_or(1 << (node % 64), Relaxed);
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node> {
        self.words().enumerate().flat_map(|(index, bits)| nodes_in(index, bits))
    }

    pub fn to_set(&self, graph: &Graph) -> FixedBitSet {
        let mut set = FixedBitSet::with_capacity(graph.nodes());
        set.extend(self.nodes().map(|node| node as usize));
        set
    }
}

/// Visits each word of 64 nodes, from the last and from the first by turns, until no visit changes anything. A
/// visit says whether it has, and adds the edges that it looks at to a count. Says whether that came about soon
/// enough, for a job on so many copies of the graph.
pub fn settle(
    graph: &Graph,
    copies: usize,
    progress: &Progress,
    visit: impl Fn(usize, &mut usize) -> bool + Sync,
) -> Result<bool, Stop> {
    let words = graph.nodes().div_ceil(64);
    let (mut looks, mut is_descending) = (0, true);
    while looks < MOST_LOOKS * (copies * graph.edge_count()).max(1) {
        progress.proceed()?;
        let next = AtomicUsize::new(0);
        let work = |_| {
            let (mut has_changed, mut looks) = (false, 0);
            let turns = std::iter::repeat_with(|| next.fetch_add(TURN, Relaxed)).take_while(|first| *first < words);
            for count in turns.flat_map(|first| first..words.min(first + TURN)) {
                has_changed |= visit(if is_descending { words - 1 - count } else { count }, &mut looks);
            }
            (has_changed, looks)
        };
        let (has_changed, more) = match threads() {
            many if many > 1 && words >= FEWEST_WORDS_TO_SHARE => {
                (0..many).into_par_iter().map(work).reduce(|| (false, 0), |a, b| (a.0 | b.0, a.1 + b.1))
            }
            _ => work(0),
        };
        if !has_changed {
            return Ok(true);
        }
        (looks, is_descending) = (looks + more + 4 * words, !is_descending);
    }
    Ok(false)
}
