//! Finds a renaming that many alike states share.

use std::ops::Range;

use itertools::Itertools;

use super::permutation::{Cell, Permutation};

/// How often members learn of those that they are linked with.
const MOST_ROUNDS: usize = 4;
/// Of more members than this in one cell, the rest are not told.
const MOST_LINKED: usize = 3;
/// What a cell says is worked out beforehand if it has no more values than this, and the table has room.
const MOST_VALUES: u32 = 256;
const MOST_TABULATED: usize = 1 << 16;

pub struct Signatures {
    /// The members of each family.
    families: Vec<Range<usize>>,
    /// For each cell, where what its values say begins.
    firsts: Vec<Option<usize>>,
    sayings: Vec<Saying>,
}

/// What a cell's value says of some members.
#[derive(Clone, Copy, Default)]
struct Saying {
    hash: u64,
    members: [u16; MOST_LINKED],
    count: u16,
}

/// Room to work in.
#[derive(Default)]
pub struct Workspace {
    pub permutation: Permutation,
    signatures: Vec<u64>,
    earlier: Vec<u64>,
    order: Vec<usize>,
    /// The sayings about several members.
    links: Vec<Saying>,
}

#[inline]
pub fn mix(one: u64, other: u64) -> u64 {
    let product = u128::from(one ^ 0x243F_6A88_85A3_08D3) * u128::from(other.wrapping_mul(2) ^ 0x9E37_79B9_7F4A_7C15);
    product as u64 ^ (product >> 64) as u64
}

impl Saying {
    fn of(cell: &Cell, value: i64) -> Self {
        let location = cell.locations.get(value as usize);
        let (site, member) = (location.unwrap_or(&cell.site), cell.member(value));
        let mut saying = Self::default();
        for (own, member) in saying.members.iter_mut().zip(site.owners.iter().map(|(owner, _)| *owner).chain(member)) {
            (*own, saying.count) = (member as u16, saying.count + 1);
        }
        let said = if location.is_some() || member.is_some() { u64::MAX / 3 } else { value as u64 };
        let is_loop = saying.count > 1 && saying.members[0] == saying.members[usize::from(saying.count) - 1];
        let class = mix(site.class, location.is_some().into());
        Self { hash: if saying.count == 0 { 0 } else { mix(mix(class, said), is_loop.into()) }, ..saying }
    }

    fn members(&self) -> impl Iterator<Item = usize> {
        self.members[..usize::from(self.count)].iter().map(|member| usize::from(*member))
    }
}

impl Signatures {
    pub fn new(families: Vec<Range<usize>>, cells: &[Cell]) -> Self {
        let mut sayings = Vec::new();
        let first = |cell: &Cell| {
            let first = Some(sayings.len()).filter(|first| cell.slot.mask < MOST_VALUES && *first < MOST_TABULATED)?;
            sayings.extend((0..=cell.slot.mask).map(|bits| Saying::of(cell, cell.slot.low + i64::from(bits))));
            Some(first)
        };
        Self { families, firsts: cells.iter().map(first).collect(), sayings }
    }

    /// Leaves in the workspace the renaming that sorts each family by what the state says of its members. Those of
    /// which it says the same keep their order, so states that are alike may yet stay apart.
    pub fn sort(&self, cells: &[Cell], state: &[u32], workspace: &mut Workspace) {
        let Workspace { permutation, signatures, earlier, order, links } = workspace;
        let count = self.families.last().map_or(0, |members| members.end);
        signatures.clear();
        signatures.resize(count, 0);
        links.resize(cells.len(), Saying::default());
        let mut link_count = 0;
        for (cell, first) in cells.iter().zip(&self.firsts).filter(|(cell, _)| !cell.is_blank(state)) {
            let value = cell.slot.value(state);
            let saying = match first {
                Some(first) => self.sayings[first + (value - cell.slot.low) as usize],
                None => Saying::of(cell, value),
            };
            let own = &mut signatures[usize::from(saying.members[0])];
            (*own, links[link_count]) = (own.wrapping_add(saying.hash), saying);
            link_count += usize::from(saying.count > 1);
        }
        order.clear();
        order.extend(0..count);
        let mut distinct = 0;
        for round in 0..=MOST_ROUNDS {
            for members in &self.families {
                order[members.clone()].sort_unstable_by_key(|member| (signatures[*member], *member));
            }
            let before = std::mem::replace(&mut distinct, order.iter().map(|own| signatures[*own]).dedup().count());
            if link_count == 0 || distinct == before || distinct == count || round == MOST_ROUNDS {
                break;
            }
            earlier.clone_from(signatures);
            for saying in &links[..link_count] {
                let link = saying.members().fold(saying.hash, |hash, member| mix(hash, earlier[member]));
                for (role, member) in (0..).zip(saying.members()) {
                    signatures[member] = signatures[member].wrapping_add(mix(link, role));
                }
            }
        }
        permutation.resize(count, 0);
        order.iter().enumerate().for_each(|(new, old)| permutation[*old] = new);
    }
}
