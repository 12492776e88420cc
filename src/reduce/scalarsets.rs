//! The symmetry that a model's types declare.

use indexmap::IndexMap;
use itertools::Itertools;
use smallvec::SmallVec;

use super::permutation::{Cell, Site, Symmetry};
use super::signatures::mix;
use crate::ir::{Bag, Bounds, Model, Program, Scalar, Slot, Type, VariableId};
use crate::source::Span;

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
    Symmetry::is_enough(alike.flat_map(|(_, members)| 1..=members.count()))
}

/// The program must be of this model. `None` if too little is left of it there.
pub fn symmetry(model: &Model, program: &Program) -> Option<Symmetry> {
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
            let mut site = Site { number, class: id.0 as u64, owners: SmallVec::new() };
            for (at, index) in position.into_iter().enumerate().filter(|(at, _)| !is_unordered(*at)) {
                let run = dimensions[at].iter().find(|(run, _)| run.contains(index));
                let owner = run.map(|(run, first)| first + (index - run.low) as usize);
                site.owners.extend(owner.map(|owner| (owner, Type::volume(&indices[at + 1..]))));
                site.class = mix(site.class, run.map_or(index, |(run, _)| run.low) as u64);
            }
            if !site.owners.is_empty() || !runs.is_empty() {
                cells.push(Cell { runs: runs.clone(), ..Cell::new(site, slot) });
            }
        }
    }
    Symmetry::is_enough(families.values().flat_map(|members| 1..=members.len() as u64)).then_some(())?;
    let (families, slots) = (families.into_values().collect(), program.layout.slots.clone());
    let mut symmetry = Symmetry::new(program, families, cells, slots, Vec::new());
    symmetry.bags = model.bags.iter().flat_map(|bag| multisets(model, program, bag)).collect();
    Some(symmetry)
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
