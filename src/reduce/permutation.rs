//! Renames the members of a model's families in a state, and finds a renaming that many alike states share.

use std::cmp::Reverse;
use std::ops::Range;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use smallvec::SmallVec;

use crate::ir::{Bounds, Program, Slot};

/// With fewer renamings than this, finding the right one takes longer than the states that it saves.
const FEWEST_RENAMINGS: u64 = 6;
/// How often members learn of those that they are linked with.
const MOST_ROUNDS: usize = 4;

/// The new number of each member. The members of all families are numbered together.
pub type Permutation = Vec<usize>;

pub struct Symmetry {
    /// The members of each family.
    families: Vec<Range<usize>>,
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
    /// Another cell, and those of its values at which this one holds nothing.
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
    fn member(&self, value: i64, state: &[u32]) -> Option<usize> {
        let (run, first) = self.runs.iter().find(|(run, _)| run.contains(value))?;
        let is_blank = self.blank.as_ref().is_some_and(|(other, at)| at.contains(other.value(state) as usize));
        (!is_blank).then_some(first + (value - run.low) as usize)
    }
}

/// Room to work in.
#[derive(Default)]
pub struct Workspace {
    pub permutation: Permutation,
    signatures: Vec<u64>,
    earlier: Vec<u64>,
    order: Vec<usize>,
    /// Each cell that links members: a hash of what else it says, and those members.
    links: Vec<(u64, SmallVec<[usize; 3]>)>,
}

#[inline]
pub(super) fn mix(one: u64, other: u64) -> u64 {
    let product = u128::from(one ^ 0x243F_6A88_85A3_08D3) * u128::from(other.wrapping_mul(2) ^ 0x9E37_79B9_7F4A_7C15);
    product as u64 ^ (product >> 64) as u64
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
        Self { families, cells, slots, locations, fixed_bits, bags: Vec::new(), orbits: Vec::new() }
    }

    pub fn rename(&self, permutation: &[usize], state: &[u32], renamed: &mut [u32]) {
        itertools::izip!(&mut *renamed, state, &self.fixed_bits).for_each(|(new, old, fixed)| *new = old & fixed);
        for cell in &self.cells {
            let (slot, value) = (self.slots[cell.site.moved(permutation)], cell.slot.value(state));
            let shift = |member: usize| permutation[member] as i64 - member as i64;
            renamed[slot.word] |= slot.bits(match cell.locations.get(value as usize) {
                Some(location) => self.locations[location.moved(permutation)],
                None => value + cell.member(value, state).map_or(0, shift),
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

    /// Leaves in the workspace the renaming that sorts each family by what the state says of its members. Those of
    /// which it says the same keep their order, so states that are alike may yet stay apart.
    pub fn sort(&self, state: &[u32], workspace: &mut Workspace) {
        let Workspace { permutation, signatures, earlier, order, links } = workspace;
        let count = self.families.last().map_or(0, |members| members.end);
        signatures.clear();
        signatures.resize(count, 0);
        links.clear();
        for cell in &self.cells {
            let value = cell.slot.value(state);
            let (site, value) = cell.locations.get(value as usize).map_or((&cell.site, value), |own| (own, i64::MIN));
            match (&site.owners[..], cell.member(value, state)) {
                ([], None) => {}
                (&[(only, _)], None) => signatures[only] = signatures[only].wrapping_add(mix(site.class, value as u64)),
                ([], Some(only)) => signatures[only] = signatures[only].wrapping_add(mix(site.class, u64::MAX / 3)),
                (owners, member) => {
                    let members: SmallVec<_> = owners.iter().map(|(owner, _)| *owner).chain(member).collect();
                    let is_loop = members[0] == members[members.len() - 1];
                    let said = member.map_or(value as u64, |_| u64::MAX / 3);
                    links.push((mix(mix(site.class, said), is_loop.into()), members));
                }
            }
        }
        order.clear();
        order.extend(0..count);
        let mut distinct = 0;
        for _ in 0..MOST_ROUNDS {
            earlier.clone_from(signatures);
            for (said, members) in links.iter() {
                let link = members.iter().fold(*said, |hash, member| mix(hash, earlier[*member]));
                for (role, member) in (0..).zip(members) {
                    signatures[*member] = signatures[*member].wrapping_add(mix(link, role));
                }
            }
            for members in &self.families {
                order[members.clone()].sort_unstable_by_key(|member| (signatures[*member], *member));
            }
            let before = std::mem::replace(&mut distinct, order.iter().map(|own| signatures[*own]).dedup().count());
            if links.is_empty() || distinct == before || distinct == count {
                break;
            }
        }
        permutation.resize(count, 0);
        order.iter().enumerate().for_each(|(new, old)| permutation[*old] = new);
    }
}
