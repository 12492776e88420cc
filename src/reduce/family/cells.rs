//! Works out where the renaming of a family's members takes each cell of a packed state.

use std::collections::HashMap;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::names::{Name, Names};
use super::sorts::{Part, Sorts};
use crate::ir::{Bounds, Cells, Model, Program, Slot, Type, VariableId};
use crate::reduce::permutation::{Cell, Site, Symmetry};

const MOST_ENTRIES: usize = 1 << 20;

/// Has an entry for each class with each choice of its members.
struct Table<K, V> {
    members: Bounds,
    firsts: HashMap<K, usize>,
    entries: Vec<V>,
}

impl<K: std::hash::Hash + Eq, V: Copy + Default> Table<K, V> {
    fn new(members: Bounds) -> Self {
        Self { members, firsts: HashMap::new(), entries: Vec::new() }
    }

    fn enter(&mut self, class: K, members: &[i64], value: V) -> Option<Site> {
        let count = self.members.count() as usize;
        let first = *self.firsts.entry(class).or_insert(self.entries.len());
        let end = count.checked_pow(members.len() as u32)?.checked_add(first).filter(|end| *end <= MOST_ENTRIES)?;
        self.entries.resize(self.entries.len().max(end), V::default());
        let mut site = Site { number: first, class: first as u64, owners: Default::default() };
        for (at, member) in (0..).zip(members) {
            let (member, stride) = ((member - self.members.low) as usize, count.pow(at));
            let position = site.owners.iter().position(|(own, _)| *own == member).unwrap_or(site.owners.len());
            site.owners.extend((position == site.owners.len()).then_some((member, 0)));
            site.owners[position].1 += stride;
            (site.number, site.class) = (site.number + member * stride, site.class + (position * stride) as u64);
        }
        self.entries[site.number] = value;
        Some(site)
    }
}

/// What tells the cells of a variable apart: members, and other numbers.
fn coordinates(model: &Model, id: VariableId, names: &Names, sorts: &Sorts) -> Vec<(Vec<Option<i64>>, Vec<i64>)> {
    let Type::Data { indices, .. } = &model[id].ty else {
        return (0..model[id].ty.cells().len() as i64).map(|cell| (vec![Some(cell)], Vec::new())).collect();
    };
    let split = |position: Vec<i64>| {
        let is_member = |at: usize| sorts.holds_members(id, Part::Index(at)) && names.members.contains(position[at]);
        let others = (0..position.len()).map(|at| (!is_member(at)).then_some(position[at])).collect();
        (others, (0..position.len()).filter(|at| is_member(*at)).map(|at| position[at]).collect())
    };
    Type::positions(indices).map(split).collect()
}

/// `None` if the program packs cells differently that must change places.
pub fn symmetry(model: &Model, program: &Program, names: &Names, sorts: &Sorts) -> Option<Symmetry> {
    let (mut slots, mut locations) = (Table::new(names.members), Table::new(names.members));
    let (numbering, mut packings, mut cells) = (Cells::of(model), HashMap::new(), Vec::new());
    for id in model.variable_ids().filter(|id| model[*id].in_state()) {
        let (Name { class, members }, first) = (&names.variables[id.0], numbering.first(id));
        for (offset, (others, indices)) in coordinates(model, id, names, sorts).into_iter().enumerate() {
            let (number, class) = (first + offset, (*class, others));
            let (slot, is_sliced) = (program.layout.slots[number], program.sliced[number]);
            if numbering.bounds[number].count() == 1 && matches!(model[id].ty, Type::Queue(_)) && slot.mask == 0 {
                continue;
            }
            let field = match &model[id].ty {
                Type::Queue(queue) => {
                    offset.checked_sub(1).map(|own| (own / queue.capacity, Some(own % queue.capacity)))
                }
                Type::Data { .. } => Some((0, None)),
            };
            let of_members = field.filter(|(at, _)| sorts.holds_members(id, Part::Value(*at)));
            // A member's own number may be all that its cell has room for, but a renamed state is reachable and so fits.
            let packing = (is_sliced, of_members.is_none().then_some((slot.mask, slot.low)));
            (*packings.entry(class.clone()).or_insert(packing) == packing).then_some(())?;
            let mut cell = Cell::new(slots.enter(class, &[&members[..], &indices].concat(), slot)?, slot);
            if let Some(component) = model.located_by(id) {
                let each = (0..).zip(&names.locations[component.0]);
                cell.locations =
                    each.map(|(at, name)| locations.enter(name.class, &name.members, at)).collect::<Option<_>>()?;
            } else if let Some((_, position)) = of_members {
                cell.runs.push((names.members, 0));
                let is_free = |position| (program.layout.slots[first], (0..=position).collect());
                cell.blank = position.map(is_free).or_else(|| where_dead(program, number));
            }
            let moves =
                !cell.runs.is_empty() || cell.locations.iter().chain([&cell.site]).any(|own| !own.owners.is_empty());
            cells.extend((moves && !is_sliced).then_some(cell));
        }
    }
    let family = std::iter::once(0..names.members.count() as usize).collect_vec();
    Some(Symmetry::new(program, family, cells, slots.entries, locations.entries))
}

/// A component's location, and those of its values at which a cell is dead.
fn where_dead(program: &Program, cell: usize) -> Option<(Slot, FixedBitSet)> {
    program.model.components.iter().zip(&program.dead).find_map(|(component, dead)| {
        let locations: FixedBitSet = dead.iter().positions(|cells| cells.contains(&cell)).collect();
        (!locations.is_clear()).then(|| (program.layout.slots[program.cells.first(component.control)], locations))
    })
}
