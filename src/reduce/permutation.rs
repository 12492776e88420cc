//! Renames the members of a model's families in a state.

use std::cmp::Reverse;
use std::ops::Range;

use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

use super::signatures::{Signatures, Workspace};
use crate::ir::{Bounds, Program, Slot};

/// With fewer renamings than this, finding the right one takes longer than the states that it saves.
const FEWEST_RENAMINGS: u64 = 6;

/// The new number of each member. The members of all families are numbered together.
pub type Permutation = Vec<usize>;

pub struct Symmetry {
    signatures: Signatures,
    /// The cells that a renaming moves or changes.
    cells: Vec<Cell>,
    /// What the sites of cells and of locations stand for.
    slots: Vec<Slot>,
    locations: Vec<i64>,
    /// The bits of all the other cells.
    fixed_bits: Vec<u32>,
    /// For each multiset, the cells of each of its elements.
    pub(super) bags: Vec<Vec<Vec<Slot>>>,
    /// For each command, the first that a renaming can turn it into. Empty if no activity tells those apart.
    pub orbits: Vec<usize>,
}

/// An entry of a table that has one for each choice of some members.
pub(super) struct Site {
    pub number: usize,
    /// It shares this with the sites that it can be moved to.
    pub class: u64,
    /// Its members, each with the distance from one member's entry to the next one's.
    pub owners: SmallVec<[(usize, usize); 2]>,
}

pub(super) struct Cell {
    pub site: Site,
    pub slot: Slot,
    /// The runs of its values that are members, each with the first of those.
    pub runs: SmallVec<[(Bounds, usize); 1]>,
    /// Another cell, and those of its values at which this one holds nothing, and its bits are zero.
    pub blank: Option<(Slot, FixedBitSet)>,
    /// If it is a component's location, the site of each value.
    pub locations: Vec<Site>,
}

impl Site {
    #[inline]
    fn moved(&self, permutation: &[usize]) -> usize {
        let shift = |(owner, stride): &(usize, usize)| permutation[*owner].wrapping_sub(*owner).wrapping_mul(*stride);
        self.owners.iter().map(shift).fold(self.number, usize::wrapping_add)
    }
}

impl Cell {
    pub fn new(site: Site, slot: Slot) -> Self {
        Self { site, slot, runs: SmallVec::new(), blank: None, locations: Vec::new() }
    }

    #[inline]
    pub fn member(&self, value: i64) -> Option<usize> {
        self.runs.iter().find(|(run, _)| run.contains(value)).map(|(run, first)| first + (value - run.low) as usize)
    }

    #[inline]
    pub fn is_blank(&self, state: &[u32]) -> bool {
        self.blank.as_ref().is_some_and(|(other, at)| at.contains(other.value(state) as usize))
    }
}

impl Symmetry {
    /// Whether the product of some numbers is enough renamings.
    pub(super) fn is_enough(factors: impl Iterator<Item = u64>) -> bool {
        factors.fold(1, u64::saturating_mul) >= FEWEST_RENAMINGS
    }

    pub(super) fn new(
        program: &Program,
        families: Vec<Range<usize>>,
        cells: Vec<Cell>,
        slots: Vec<Slot>,
        locations: Vec<i64>,
    ) -> Self {
        let mut fixed_bits = vec![u32::MAX; program.shape.state];
        cells.iter().for_each(|Cell { slot, .. }| fixed_bits[slot.word] &= !(slot.mask << slot.shift));
        Self {
            signatures: Signatures::new(families, &cells),
            cells,
            slots,
            locations,
            fixed_bits,
            bags: Vec::new(),
            orbits: Vec::new(),
        }
    }

    pub fn rename(&self, permutation: &[usize], state: &[u32], renamed: &mut [u32]) {
        itertools::izip!(&mut *renamed, state, &self.fixed_bits).for_each(|(new, old, fixed)| *new = old & fixed);
        for cell in self.cells.iter().filter(|cell| !cell.is_blank(state)) {
            let (slot, value) = (self.slots[cell.site.moved(permutation)], cell.slot.value(state));
            let shift = |member: usize| permutation[member] as i64 - member as i64;
            renamed[slot.word] |= slot.bits(match cell.locations.get(value as usize) {
                Some(location) => self.locations[location.moved(permutation)],
                None => value + cell.member(value).map_or(0, shift),
            });
        }
        for elements in &self.bags {
            let values = |element: &Vec<Slot>| element.iter().map(|slot| slot.value(renamed)).collect();
            let mut sorted: SmallVec<[SmallVec<[i64; 8]>; 8]> = elements.iter().map(values).collect();
            sorted.sort_unstable_by_key(|element| Reverse(element.clone()));
            for (slot, value) in elements.iter().flatten().zip(sorted.into_iter().flatten()) {
                renamed[slot.word] = renamed[slot.word] & !(slot.mask << slot.shift) | slot.bits(value);
            }
        }
    }

    /// Leaves in the workspace a renaming that many alike states share.
    pub fn sort(&self, state: &[u32], workspace: &mut Workspace) {
        self.signatures.sort(&self.cells, state, workspace);
    }
}
