//! Rids a model of what would only make its members look different.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use crate::ir::liveness::{Liveness, Usage};
use crate::ir::{Expr, Model, Scalar, Stmt, StmtKind, Type, VariableId, pass};

/// The model without labels and the constants that nobody reads, and with every initial value spelt out.
pub fn essence(mut model: Model) -> Model {
    pass::remove_stmts(&mut model, |stmt| matches!(stmt, StmtKind::Show(_)));
    empty_constant_fields(&mut model);
    let mut unread = HashSet::new();
    for (component, own) in model.component_ids().zip(Liveness::of_components(&model, &Usage::of_commands(&model))) {
        for (id, step) in &own.moves {
            let after = step.edges.iter().map(|(_, to)| own.dead_at(*to).collect::<HashSet<_>>());
            let dead = after.reduce(|all, own| &all & &own).unwrap_or_default();
            model.commands[id.0].body = without_unread(&model, &model[*id].body, dead);
        }
        if model.starts(&model.initial).iter().all(|(started, _)| *started != component) {
            unread.extend(own.dead_at(0));
        }
    }
    model.initial = without_unread(&model, &spelt_out_start(&model), unread);
    model
}

/// The initial block, after assignments of the least values that it leaves as they are, or reads.
fn spelt_out_start(model: &Model) -> Vec<Stmt> {
    let (mut read, mut written) = (HashSet::new(), HashSet::new());
    for stmt in &model.initial {
        let all = Stmt::all_in(std::slice::from_ref(stmt));
        all.into_iter().flat_map(|own| own.kind.exprs()).for_each(|expr| {
            expr.walk(&mut |part| match part {
                Expr::Read(place) if !written.contains(place) => _ = read.insert(place.variable),
                _ => {}
            });
        });
        if let StmtKind::Assign(place, _) | StmtKind::Choose(place) = &stmt.kind {
            written.insert(place.clone());
        }
    }
    let data = model.variable_ids().filter(|id| model[*id].in_state() && matches!(model[*id].ty, Type::Data { .. }));
    let places = data.flat_map(|id| Type::positions(model[id].indices()).map(|at| model.place(id, &at)).collect_vec());
    let unset = places.filter(|place| read.contains(&place.variable) || !written.contains(place));
    let least = unset.map(|place| {
        let variable = &model[place.variable];
        StmtKind::Assign(place, variable.element().least()).at(variable.span)
    });
    least.chain(model.initial.iter().cloned()).collect()
}

/// A field that has one value, such as its sender's number, gets the value 0. Whoever takes it assigns the constant.
fn empty_constant_fields(model: &mut Model) {
    let mut left_alone = HashSet::new();
    model.rewrite_exprs(|expr| {
        left_alone.extend(if let Expr::Holds { queue, .. } = expr { Some(queue) } else { None });
        expr
    });
    for stmt in model.blocks().flat_map(|block| Stmt::all_in(block)) {
        // The order of the fields would matter.
        if let StmtKind::Take { queue, into, .. } = &stmt.kind
            && !into.iter().flatten().all_unique()
        {
            left_alone.insert(*queue);
        }
    }
    let mut constants = HashMap::new();
    for id in model.variable_ids().filter(|id| !left_alone.contains(id)) {
        let Type::Queue(queue) = &mut model.variables[id.0].ty else { continue };
        for (field, ty) in
            queue.fields.iter_mut().enumerate().filter(|(_, ty)| ty.is_number() && ty.bounds().count() == 1)
        {
            constants.insert((id, field), std::mem::replace(ty, Scalar::range(0, 0)).bounds().low);
        }
    }
    model.replace_stmts(|mut stmt| {
        let mut assignments = Vec::new();
        match &mut stmt.kind {
            StmtKind::Push { queue, values, .. } => {
                for (field, value) in values.iter_mut().enumerate() {
                    constants.get(&(*queue, field)).into_iter().for_each(|own| *value = value.clone().plus(-own));
                }
            }
            StmtKind::Take { queue, into, .. } => {
                for (field, place) in into.iter_mut().enumerate() {
                    let assignment = constants
                        .get(&(*queue, field))
                        .and_then(|own| Some(StmtKind::Assign(place.take()?, Expr::Int(*own))));
                    assignments.extend(assignment.map(|own| own.at(stmt.span)));
                }
            }
            _ => {}
        }
        [vec![stmt], assignments].concat()
    });
}

/// Drops the assignments of constants to variables that are dead at the end of a block, and are not read before.
fn without_unread(model: &Model, block: &[Stmt], mut dead: HashSet<VariableId>) -> Vec<Stmt> {
    let kept = block.iter().rev().filter(|stmt| {
        let exprs = Stmt::all_in(std::slice::from_ref(stmt)).into_iter().flat_map(|own| own.kind.exprs());
        exprs.flat_map(Expr::reads).for_each(|id| _ = dead.remove(&id));
        let StmtKind::Assign(place, value) = &stmt.kind else { return true };
        let fits = |value| model[place.variable].element().bounds().contains(value);
        !(dead.contains(&place.variable) && value.constant().is_some_and(fits))
    });
    kept.collect_vec().into_iter().rev().cloned().collect()
}
