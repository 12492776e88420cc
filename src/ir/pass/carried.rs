//! Finds the variables that carry a value from one command to the next.

use std::collections::HashSet;

use crate::ir::{Command, Expr, Model, Position, Stmt, StmtKind, VariableId};

/// Those that a guard or a property reads, or that a body may read before it has given them a value.
pub fn carried_variables(model: &mut Model) -> HashSet<VariableId> {
    let mut carried: HashSet<_> = model.atoms_mut().into_iter().flat_map(|atom| atom.reads()).collect();
    carried.extend(model.commands.iter().flat_map(|command| first_uses(command).0));
    carried
}

/// The variables that a command may read before it has given them a value, and those that it surely gives one.
pub fn first_uses(command: &Command) -> (HashSet<VariableId>, HashSet<VariableId>) {
    let (mut read, mut assigned) = (command.guard.reads().into_iter().collect(), HashSet::new());
    follow(&command.body, &mut assigned, &mut read);
    (read, assigned)
}

fn follow(block: &[Stmt], assigned: &mut HashSet<VariableId>, carried: &mut HashSet<VariableId>) {
    for Stmt { kind, .. } in block {
        carried.extend(kind.exprs().into_iter().flat_map(Expr::reads).filter(|id| !assigned.contains(id)));
        match kind {
            StmtKind::Assign(place, _) if place.indices.is_empty() => _ = assigned.insert(place.variable),
            StmtKind::Take { queue, position: Position::At(_), into, .. } => {
                carried.insert(*queue);
                assigned.extend(into.iter().flatten().filter(|own| own.indices.is_empty()).map(|own| own.variable));
            }
            StmtKind::If(_, then, otherwise) => {
                let mut other = assigned.clone();
                follow(then, assigned, carried);
                follow(otherwise, &mut other, carried);
                assigned.retain(|id| other.contains(id));
            }
            StmtKind::While(_, body) => follow(body, &mut assigned.clone(), carried),
            _ => {}
        }
    }
}
