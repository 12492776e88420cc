//! Strong and branching bisimilarity, by refining signatures.
//!
//! A state's signature is the set of its labels, each with the block that it leads to. A round looks only at
//! *dirty* states, whose signatures the last round changed, and the largest part of a block keeps its number. So a
//! state changes blocks at most log n times. For branching bisimilarity signatures are inductive, as Blom and van
//! de Pol define them: a state joins the class of an internal successor that can do all that it can.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::lts::{Budget, Lts, NONE, State, TAU, grouped};
use crate::search::Stop;

/// If more than one state in so many has moved, looking at all is quicker than finding the dirty ones.
const MANY: usize = 8;

/// The label of an internal step inside a block, which is paired with a class.
const INERT: u32 = u32::MAX;

/// Dirty states of one block that have one signature.
struct Class {
    block: u32,
    size: u32,
    signature: Range<usize>,
}

struct Refinement<'r> {
    lts: &'r Lts,
    branching: bool,
    blocks: Vec<u32>,
    /// The states block by block, where each state is in that order, and where each block is.
    members: Vec<State>,
    places: Vec<u32>,
    ranges: Vec<Range<u32>>,
    /// For each state, its class in this round. A clean state has none.
    class_of: Vec<u32>,
    classes: Vec<Class>,
    signatures: Vec<u64>,
    table: HashTable<(u32, u32)>,
}

/// The sources of the steps into each state. The top bit marks an internal step.
struct Predecessors(Vec<usize>, Vec<u32>);

const INTERNAL: u32 = 1 << 31;

/// Each state's block. For branching bisimilarity, every internal step must go to a lower state.
pub fn coarsest(lts: &Lts, branching: bool, budget: Budget) -> Result<Vec<u32>, Stop> {
    let count = lts.states().len();
    budget.afford(2 * count + lts.transition_count())?;
    if count >= INTERNAL as usize {
        return Err(Stop::Memory);
    }
    let (classes, signatures, table) = Default::default();
    let mut refinement = Refinement {
        lts,
        branching,
        blocks: vec![0; count],
        members: lts.states().collect(),
        places: lts.states().collect(),
        ranges: vec![lts.states()],
        class_of: vec![NONE; count],
        classes,
        signatures,
        table,
    };
    let (mut dirty, mut moved, mut predecessors) = (lts.states().collect::<Vec<_>>(), Vec::new(), None);
    while !dirty.is_empty() {
        budget.afford(0)?;
        refinement.classify(&dirty);
        refinement.split(&dirty, &mut moved);
        dirty.clear();
        if moved.len() > count / MANY {
            dirty.extend(lts.states().filter(|state| refinement.can_split(*state)));
        } else if !moved.is_empty() && refinement.ranges.len() < count {
            refinement.find_dirty(&moved, predecessors.get_or_insert_with(|| Predecessors::of(lts)), &mut dirty);
        }
        moved.clear();
    }
    Ok(refinement.blocks)
}

impl Predecessors {
    fn of(lts: &Lts) -> Self {
        let marked = |state, label| if label == TAU { state | INTERNAL } else { state };
        let pairs = lts
            .states()
            .flat_map(|state| lts.from(state).iter().map(move |step| (step.target, marked(state, step.label))));
        let (starts, sources) = grouped(lts.states().len(), pairs);
        Self(starts, sources)
    }

    fn of_state(&self, state: State) -> impl Iterator<Item = (State, bool)> {
        let sources = &self.1[self.0[state as usize]..self.0[state as usize + 1]];
        sources.iter().map(|source| (source & !INTERNAL, source & INTERNAL != 0))
    }
}

fn pair(label: u32, block: u32) -> u64 {
    u64::from(label) << 32 | u64::from(block)
}

impl Refinement<'_> {
    fn can_split(&self, state: State) -> bool {
        self.ranges[self.blocks[state as usize] as usize].len() > 1
    }

    fn classify(&mut self, dirty: &[State]) {
        self.classes.clear();
        self.signatures.clear();
        // Clearing takes as long as the table is large.
        if self.table.capacity() > 64 + 8 * dirty.len() {
            self.table = HashTable::new();
        }
        self.table.clear();
        let mut signature = Vec::new();
        for &state in dirty {
            let block = self.blocks[state as usize];
            signature.clear();
            signature.extend(self.lts.from(state).iter().map(|step| match self.blocks[step.target as usize] {
                same if self.branching && step.label == TAU && same == block => {
                    pair(INERT, self.class_of[step.target as usize])
                }
                other => pair(step.label, other),
            }));
            signature.sort_unstable();
            signature.dedup();
            let class = self.inherited(&signature).unwrap_or_else(|| self.class_with(block, &signature));
            self.classes[class as usize].size += 1;
            self.class_of[state as usize] = class;
        }
    }

    /// Only the newest class among the internal successors can lead to all the others.
    fn inherited(&self, signature: &[u64]) -> Option<u32> {
        let (last, rest) = signature.split_last().filter(|(last, _)| **last >= pair(INERT, 0))?;
        let (newest, rest, clean) = match *last as u32 {
            NONE => rest
                .split_last()
                .filter(|(own, _)| **own >= pair(INERT, 0))
                .map(|(own, rest)| (own, rest, Some(last)))?,
            _ => (last, rest, None),
        };
        let offered = &self.signatures[self.classes[*newest as u32 as usize].signature.clone()];
        rest.iter().chain(clean).all(|own| offered.binary_search(own).is_ok()).then_some(*newest as u32)
    }

    fn class_with(&mut self, block: u32, signature: &[u64]) -> u32 {
        // The table holds half of each hash, so that it grows without reading signatures.
        let spread = |half: u32| u64::from(half) << 32 | u64::from(half);
        let hash = FxBuildHasher.hash_one((block, signature));
        let half = (hash ^ hash >> 32) as u32;
        let is_it = |&(own_half, class): &(u32, u32)| {
            own_half == half && {
                let class = &self.classes[class as usize];
                class.block == block && self.signatures[class.signature.clone()] == *signature
            }
        };
        let entry = self.table.entry(spread(half), is_it, |(half, _)| spread(*half));
        let entry = entry.or_insert_with(|| {
            let start = self.signatures.len();
            self.signatures.extend_from_slice(signature);
            self.classes.push(Class { block, size: 0, signature: start..self.signatures.len() });
            (half, self.classes.len() as u32 - 1)
        });
        entry.get().1
    }

    /// Makes a block of each class. The clean states of a block stay together.
    fn split(&mut self, dirty: &[State], moved: &mut Vec<State>) {
        // Each class takes the end of what is left of its block. One that is all of it is in place already.
        let mut parts = Vec::with_capacity(self.classes.len());
        for Class { block, size, .. } in &self.classes {
            let range = &mut self.ranges[*block as usize];
            let takes_the_rest = range.len() == *size as usize;
            range.end -= if takes_the_rest { 0 } else { *size };
            parts.push(if takes_the_rest { NONE } else { range.end });
        }
        for &state in dirty {
            let next = &mut parts[std::mem::replace(&mut self.class_of[state as usize], NONE) as usize];
            if *next != NONE {
                let (place, other) = (self.places[state as usize], self.members[*next as usize]);
                (self.members[place as usize], self.places[other as usize]) = (other, place);
                (self.members[*next as usize], self.places[state as usize]) = (state, *next);
                *next += 1;
            }
        }
        for (Class { block, size, .. }, end) in self.classes.iter().zip(parts).filter(|(_, end)| *end != NONE) {
            let (mut part, kept) = (end - size..end, &mut self.ranges[*block as usize]);
            if part.len() > kept.len() {
                std::mem::swap(&mut part, kept);
            }
            let members = &self.members[part.start as usize..part.end as usize];
            members.iter().for_each(|state| self.blocks[*state as usize] = self.ranges.len() as u32);
            moved.extend(members);
            self.ranges.push(part);
        }
    }

    /// A dirty state can do something that no clean one can, which is why the two never share a class.
    fn find_dirty(&mut self, moved: &[State], predecessors: &Predecessors, dirty: &mut Vec<State>) {
        let Self { lts, branching, blocks, ranges, class_of, .. } = self;
        let is_inert = |source: State, target: State| *branching && blocks[source as usize] == blocks[target as usize];
        let mut mark = |state: State, dirty: &mut Vec<State>| {
            if class_of[state as usize] == NONE && ranges[blocks[state as usize] as usize].len() > 1 {
                class_of[state as usize] = 0;
                dirty.push(state);
            }
        };
        for &state in moved {
            let sources =
                predecessors.of_state(state).filter(|(source, internal)| !(*internal && is_inert(*source, state)));
            sources.for_each(|(source, _)| mark(source, dirty));
        }
        if !*branching {
            return;
        }
        // An internal step that stayed in the block may leave it now. Then no state of the new block is known to be
        // clean, since another may have had a step to the same place all along.
        for part in moved.chunk_by(|one, other| blocks[*one as usize] == blocks[*other as usize]) {
            let leaves =
                |state: &State| lts.from(*state).iter().any(|step| step.label == TAU && !is_inert(*state, step.target));
            if part.iter().any(leaves) {
                part.iter().for_each(|state| mark(*state, dirty));
            }
        }
        let mut next = 0;
        while let Some(&state) = dirty.get(next) {
            let sources =
                predecessors.of_state(state).filter(|(source, internal)| *internal && is_inert(*source, state));
            sources.for_each(|(source, _)| mark(source, dirty));
            next += 1;
        }
        dirty.sort_unstable();
    }
}
