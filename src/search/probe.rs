//! Dives from the start, for failures that lie too deep for a breadth-first search to reach.

use std::hash::BuildHasher;
use std::ops::ControlFlow;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::Search;
use crate::space::{Fact, PackedPath, Shape, Sink};

/// A search of fewer states than this is left to find shortest runs.
const STATES_BEFORE_THE_FIRST: u64 = 200_000;
/// The probes take one step for so many states of the search.
const STATES_FOR_A_STEP: u64 = 100;
/// The length of the first dive. Each is twice as long as the one before, until that would take too much memory.
const FIRST_LENGTH: usize = 1 << 10;
const STATES_FOR_A_FRAME: usize = 1000;
const MOST_WORDS: usize = 1 << 19;

/// A series of depth-first searches that try steps in a random order. What they find depends only on how many
/// states the breadth-first search has.
#[derive(Default)]
pub struct Probe {
    steps: u64,
    dives: u32,
    /// Hashes of states: a probe may miss some.
    seen: FxHashSet<u64>,
    /// The run so far. With each state goes its command, and the steps from it that are still to be tried.
    stack: Vec<Frame>,
}

struct Frame {
    command: usize,
    state: Vec<u32>,
    untried: Vec<u32>,
}

impl Probe {
    /// Catches up with its share of a search's work, unless it meets a wanted fact on the way.
    pub fn follow(&mut self, search: &Search, wanted: &[u32]) -> Option<(Fact, PackedPath)> {
        let (space, shape) = (search.space, search.space.shape());
        let (mut buffer, mut facts) = (vec![0; 64 * shape.record()], vec![0; shape.facts]);
        while search.states() >= STATES_BEFORE_THE_FIRST && self.steps < search.states() / STATES_FOR_A_STEP {
            let mut random = fastrand::Rng::with_seed(self.steps);
            let affordable = (search.states() as usize / STATES_FOR_A_FRAME).max(8 * FIRST_LENGTH);
            let longest = (FIRST_LENGTH << self.dives.min(16)).min(affordable).min(MOST_WORDS / shape.record());
            let (command, state) =
                self.next(shape, &mut random).filter(|_| self.seen.len() < longest).unwrap_or_else(|| {
                    (self.dives, self.stack, self.seen) = (self.dives + 1, Vec::new(), FxHashSet::default());
                    (0, search.least_initial_state())
                });
            let mut untried = Vec::new();
            let consume = &mut |records: &[u32]| {
                untried.extend_from_slice(records);
                if untried.len() < MOST_WORDS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            };
            facts.fill(0);
            let flow = space.expand(&state, &mut facts, Sink { buffer: &mut buffer, consume });
            if space.has_failed() || search.progress.is_interrupted() {
                return None;
            }
            self.steps += 1 + (untried.len() / shape.record() / 16) as u64;
            untried.truncate(64 * shape.record());
            self.seen.insert(FxBuildHasher.hash_one(&state[..]));
            self.stack.push(Frame { command, state, untried });
            let found = (0..32 * shape.facts).map(Fact).find(|fact| fact.is_in(wanted) && fact.is_in(&facts));
            if let Some(fact) = found.filter(|_| flow.is_continue()) {
                let steps = self.stack[1..].iter().map(|frame| (frame.command, frame.state.clone())).collect();
                return Some((fact, PackedPath { start: self.stack[0].state.clone(), steps, may_be_long: true }));
            }
        }
        None
    }

    /// A step to a new state from the deepest state that has one.
    fn next(&mut self, shape: Shape, random: &mut fastrand::Rng) -> Option<(usize, Vec<u32>)> {
        loop {
            let untried = &mut self.stack.last_mut()?.untried;
            if untried.is_empty() {
                self.stack.pop();
                continue;
            }
            let start = random.usize(..untried.len() / shape.record()) * shape.record();
            let record: Vec<_> = untried.drain(start..start + shape.record()).collect();
            if !self.seen.contains(&FxBuildHasher.hash_one(&record[shape.target()..])) {
                return Some((record[Shape::COMMAND] as usize, record[shape.target()..].to_vec()));
            }
        }
    }
}

impl Search<'_> {
    /// Of the first few, which were found in an order that no scheduling changes.
    fn least_initial_state(&self) -> Vec<u32> {
        self.level(0)[0].clone().map(|node| self.state(node)).min().unwrap_or_default()
    }
}
