//! Renames the members of a model's families in a state, and finds a renaming that many alike states share.

use std::cmp::Reverse;

use indexmap::IndexMap;
use itertools::Itertools;
use smallvec::SmallVec;

use crate::ir::{Bag, Bounds, Model, Program, Scalar, Slot, Type, VariableId};
use crate::source::Span;

/// With fewer renamings than this, finding the right one takes longer than the states that it saves.
const FEWEST_RENAMINGS: u64 = 6;
/// How often members learn of those that they are linked with.
const MOST_ROUNDS: usize = 4;

/// The new number of each member. The members of all families are numbered together.
pub type Permutation = Vec<usize>;

pub struct Symmetry {
    /// The members of each family.
    families: Vec<std::ops::Range<usize>>,
    /// The cells that a renaming moves or changes.
    cells: Vec<Cell>,
    slots: Vec<Slot>,
    /// The bits of all the other cells.
    fixed_bits: Vec<u32>,
    /// For each multiset, the cells of each of its elements.
    bags: Vec<Vec<Vec<Slot>>>,
}

struct Cell {
    number: usize,
    slot: Slot,
    /// A hash that it shares with the cells that it can be moved to.
    class: u64,
    /// The members that index it, each with the distance from one member's cell to the next one's.
    owners: SmallVec<[(usize, usize); 2]>,
    /// The runs of its values that are members, each with the first of those.
    runs: SmallVec<[(Bounds, usize); 1]>,
}

impl Cell {
    #[inline]
    fn member(&self, value: i64) -> Option<usize> {
        self.runs.iter().find(|(run, _)| run.contains(value)).map(|(run, first)| first + (value - run.low) as usize)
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
fn mix(one: u64, other: u64) -> u64 {
    let product = u128::from(one ^ 0x243F_6A88_85A3_08D3) * u128::from(other.wrapping_mul(2) ^ 0x9E37_79B9_7F4A_7C15);
    product as u64 ^ (product >> 64) as u64
}

impl Symmetry {
    /// Whether a model has enough of it.
    pub fn pays(model: &Model) -> bool {
        let types = model
            .variables
            .iter()
            .filter(|own| own.in_state())
            .flat_map(|own| own.indices().iter().chain(own.ty.scalars()));
        let families = types.filter_map(Scalar::legend).flat_map(|legend| &legend.families);
        let alike =
            families.filter(|(origin, _)| !model.order.asymmetric.contains(origin)).unique_by(|(origin, _)| *origin);
        alike.flat_map(|(_, members)| 1..=members.count()).fold(1, u64::saturating_mul) >= FEWEST_RENAMINGS
    }

    /// The program must be of this model.
    pub fn of(model: &Model, program: &Program) -> Self {
        let is_kept = |id: &VariableId| model[*id].in_state() && !program.sliced[program.cells.first(*id)];
        let variables = model.variable_ids().filter(|id| matches!(model[*id].ty, Type::Data { .. })).filter(is_kept);
        let (mut families, mut cells) = (IndexMap::<Span, std::ops::Range<usize>>::new(), Vec::new());
        let mut runs_of = |ty: &Scalar| -> SmallVec<[(Bounds, usize); 1]> {
            let all = ty.legend().into_iter().flat_map(|legend| &legend.families);
            let alike = all.filter(|(origin, _)| !model.order.asymmetric.contains(origin));
            alike
                .map(|(origin, run)| {
                    let first = families.last().map_or(0, |(_, members)| members.end);
                    (*run, families.entry(*origin).or_insert(first..first + run.count() as usize).start)
                })
                .collect()
        };
        for id in variables {
            let (indices, runs) = (model[id].indices(), runs_of(model[id].element()));
            let dimensions = indices.iter().map(&mut runs_of).collect_vec();
            let is_unordered = |at| model.bags.iter().any(|bag| bag.variables.contains(&id.0) && bag.dimension == at);
            for (position, number) in Type::positions(indices).zip(program.cells.range(id)) {
                let slot = program.layout.slots[number];
                let mut cell = Cell { number, slot, class: id.0 as u64, owners: SmallVec::new(), runs: runs.clone() };
                for (at, index) in position.into_iter().enumerate().filter(|(at, _)| !is_unordered(*at)) {
                    let run = dimensions[at].iter().find(|(run, _)| run.contains(index));
                    let owner = run.map(|(run, first)| first + (index - run.low) as usize);
                    cell.owners.extend(owner.map(|owner| (owner, Type::volume(&indices[at + 1..]))));
                    cell.class = mix(cell.class, run.map_or(index, |(run, _)| run.low) as u64);
                }
                cells.extend((!cell.owners.is_empty() || !cell.runs.is_empty()).then_some(cell));
            }
        }
        let mut fixed_bits = vec![u32::MAX; program.shape.state];
        cells.iter().for_each(|Cell { slot, .. }| fixed_bits[slot.word] &= !(slot.mask << slot.shift));
        Self {
            families: families.into_values().collect(),
            cells,
            slots: program.layout.slots.clone(),
            fixed_bits,
            bags: model.bags.iter().flat_map(|bag| multisets(model, program, bag)).collect(),
        }
    }

    pub fn rename(&self, permutation: &[usize], state: &[u32], renamed: &mut [u32]) {
        itertools::izip!(&mut *renamed, state, &self.fixed_bits).for_each(|(new, old, fixed)| *new = old & fixed);
        for cell in &self.cells {
            let shift = |member: usize| permutation[member].wrapping_sub(member);
            let moved = |number: usize, &(owner, stride): &(usize, usize)| {
                number.wrapping_add(shift(owner).wrapping_mul(stride))
            };
            let (slot, value) = (self.slots[cell.owners.iter().fold(cell.number, moved)], cell.slot.value(state));
            renamed[slot.word] |= slot.bits(value + cell.member(value).map_or(0, |member| shift(member) as i64));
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
            match (&cell.owners[..], cell.member(value)) {
                ([], None) => {}
                (&[(only, _)], None) => signatures[only] = signatures[only].wrapping_add(mix(cell.class, value as u64)),
                ([], Some(only)) => signatures[only] = signatures[only].wrapping_add(mix(cell.class, u64::MAX / 3)),
                (owners, member) => {
                    let members: SmallVec<_> = owners.iter().map(|(owner, _)| *owner).chain(member).collect();
                    let is_loop = members[0] == members[members.len() - 1];
                    let said = member.map_or(value as u64, |_| u64::MAX / 3);
                    links.push((mix(mix(cell.class, said), is_loop.into()), members));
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

/// The elements of each multiset in some arrays, with their cells in the order in which the model compares them.
fn multisets(model: &Model, program: &Program, bag: &Bag) -> Vec<Vec<Vec<Slot>>> {
    let indices = model.variables[bag.variables.start].indices();
    let size = indices[bag.dimension].bounds().count() as usize;
    let element = |number: usize| {
        let parts = bag.variables.clone().map(VariableId).flat_map(|id| {
            let width = Type::volume(&model[id].indices()[bag.dimension + 1..]);
            &program.layout.slots[program.cells.first(id) + number * width..][..width]
        });
        parts.copied().collect()
    };
    (0..Type::volume(&indices[..bag.dimension]))
        .map(|set| (set * size..(set + 1) * size).map(element).collect())
        .collect()
}
