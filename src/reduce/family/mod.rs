//! The symmetry of a family of components that a front end has written out one by one.
//!
//! Names and uses only suggest how to rename the members. The proof is that a swap and a rotation, which make up
//! every permutation, turn the model into itself.

mod cells;
mod essence;
mod forms;
mod names;
mod partition;
mod sorts;

use std::collections::HashMap;

use itertools::Itertools;

use super::Symmetry;
use crate::ir::{Bounds, Cells, Expr, Model, Program, Type, VariableId};
use essence::essence;
use forms::{Form, Forms, Nodes};
use names::{Names, Renaming};
use partition::Partition;
use sorts::{Part, Sorts};

/// The proof's time grows with the square of an array's length.
const MOST_CELLS: usize = 5000;

/// That of the largest family whose members are all alike to the model and to some conditions.
pub fn symmetry(model: &Model, program: &Program, conditions: &[Expr]) -> Option<Symmetry> {
    let families = Names::families(model).into_iter().filter(|members| Symmetry::is_enough(1..=members.count()));
    let families = families.collect_vec();
    if families.is_empty() || program.cells.in_state > MOST_CELLS || !model.derived.is_empty() || model.room.is_some() {
        return None;
    }
    let model = essence(Model { watched: conditions.to_vec(), ..model.clone() });
    families.into_iter().find_map(|members| prove(&model, program, members))
}

fn prove(model: &Model, program: &Program, members: Bounds) -> Option<Symmetry> {
    let names = Names::new(model, members);
    let (sorts, mut nodes) = (Sorts::new(model, &names), Nodes::new());
    let same = members.values().collect_vec();
    let (mut swapped, mut rotated) = (same.clone(), same.clone());
    swapped.swap(0, 1);
    rotated.rotate_left(1);

    let mut forms_under = |images| {
        let renaming =
            names.renaming(model, images).filter(|own| keeps_the_state_alike(model, program, &sorts, own))?;
        let mut forms = Forms { model, sorts: &sorts, renaming: &renaming, nodes: &mut nodes };
        let mut fixed = vec![forms.block(&model.initial)?];
        for condition in model.watched.iter().chain([&model.proper_end]) {
            fixed.push(forms.plain(condition)?);
        }
        Some((fixed, model.commands.iter().map(|command| forms.command(command)).collect::<Option<Vec<Form>>>()?))
    };
    let (fixed, commands) = forms_under(same)?;
    let (numbers, mut orbits): (HashMap<_, _>, _) = (commands.iter().zip(0..).collect(), Partition::default());
    for images in [swapped, rotated] {
        let (_, renamed) = forms_under(images).filter(|(own, _)| *own == fixed)?;
        for (number, form) in renamed.iter().enumerate() {
            orbits.join(number, *numbers.get(form)?);
        }
    }
    let mut symmetry = cells::symmetry(model, program, &names, &sorts)?;
    symmetry.orbits = (0..commands.len()).map(|number| orbits.class(number)).collect();
    Some(symmetry)
}

/// Whether counterparts have the same types and the same dead places, and every member fits wherever one does.
fn keeps_the_state_alike(model: &Model, program: &Program, sorts: &Sorts, renaming: &Renaming) -> bool {
    let cells = Cells::of(model);
    let has_its_type = |id: VariableId| {
        let (own, other) = (&model[id], &model[renaming.variables[id.0]]);
        let values = (0..).map(Part::Value).zip(own.ty.scalars());
        let mut parts = values.chain((0..).map(Part::Index).zip(own.indices()));
        let sizes = |ty: &Type| (ty.cells(), ty.scalars().len());
        parts.all(|(part, ty)| !sorts.holds_members(id, part) || ty.bounds().covers(renaming.members))
            && (own.in_state(), own.indices(), sizes(&own.ty)) == (other.in_state(), other.indices(), sizes(&other.ty))
    };
    let images: HashMap<_, _> =
        model.variable_ids().map(|id| (cells.first(id), cells.first(renaming.variables[id.0]))).collect();
    let dies_alike = |(component, locations): (usize, &Vec<Vec<usize>>)| {
        let others = &program.dead[renaming.components[component].0];
        let renamed = |dead: &Vec<usize>| {
            dead.iter().map(|cell| images.get(cell).unwrap_or(cell)).sorted().copied().collect_vec()
        };
        locations.iter().zip(&renaming.locations[component]).all(|(dead, to)| renamed(dead) == others[*to])
    };
    model.variable_ids().all(has_its_type) && program.dead.iter().enumerate().all(dies_alike)
}
