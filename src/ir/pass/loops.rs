//! Turns "a state with only self-loops is a deadlock" into guards, for the targets where it is not.

use itertools::Itertools;

use super::effect::Equations;
use crate::ir::{Command, Expr, Model, Operator, Stmt, StmtKind, Type, VariableId};
use crate::source::Diagnostic;

/// The most parts of the condition that one command changes the state.
const LARGEST_CONDITION: usize = 30_000;

/// Afterwards a self-loop is a step only where another step is possible. A dead end repeats in any case, so the runs
/// are the same. Needs explicit checks, and no queues.
pub fn make_loops_explicit(model: &mut Model) -> Result<(), Diagnostic> {
    if !std::mem::take(&mut model.loops_are_deadlocks) {
        return Ok(());
    }
    let mut equations = Equations::new(model);
    let changes = model
        .commands
        .iter()
        .map(|own| if surely_changes(own) { Ok(Expr::TRUE) } else { changes(model, &mut equations, own) });
    let changes: Vec<_> = changes.try_collect()?;
    let (mut looping, mut leaving) = (Vec::new(), Vec::new());
    for (command, changes) in model.commands.iter_mut().zip(changes) {
        looping.extend((changes != Expr::TRUE).then(|| Expr::all([command.guard.clone(), !changes.clone()])));
        command.guard = Expr::all([command.guard.clone(), changes]);
        leaving.push(command.guard.clone());
    }
    let guard = Expr::all([Expr::any(looping), Expr::any(leaving)]);
    let (name, description) = ("stay".into(), "a rule changes nothing, while another could".into());
    model.commands.extend((guard != Expr::FALSE).then(|| Command { name, description, guard, ..Command::default() }));
    Ok(())
}

/// Whether the guard asks for a value that the body is sure to leave otherwise.
fn surely_changes(command: &Command) -> bool {
    command.guard.conjuncts().iter().any(|test| {
        let Expr::Binary(operator @ (Operator::Equal | Operator::NotEqual), left, tested) = test else { return false };
        let (Expr::Read(place), Some(tested)) = (&**left, tested.constant()) else { return false };
        let differs = |own: &crate::ir::Place| own.indices.iter().zip(&place.indices).any(|(a, b)| a.constant().zip(b.constant()).is_some_and(|(a, b)| a != b));
        let may_write = |stmt: &Stmt| match &stmt.kind {
            StmtKind::Assign(own, _) | StmtKind::Choose(own) => own.variable == place.variable && !differs(own),
            _ => false,
        };
        let last = command.body.iter().rfind(|stmt| Stmt::all_in(std::slice::from_ref(stmt)).into_iter().any(may_write));
        let is_fixed = place.indices.iter().all(|index| index.constant().is_some());
        matches!(last.map(|stmt| &stmt.kind), Some(StmtKind::Assign(own, value))
            if is_fixed && own == place && value.constant().is_some_and(|value| operator.apply(value, tested) == Some(0)))
    })
}

/// The condition that a command changes the state or fails, given its guard.
fn changes(model: &Model, equations: &mut Equations, command: &Command) -> Result<Expr, Diagnostic> {
    let refusal = || {
        let error =
            Diagnostic::at(command.span, "cannot export this rule: it is too hard to say when it changes nothing");
        error.hint("in Murphi, a state that only such steps leave is a deadlock, which the target has no word for")
    };
    if Stmt::all_in(&command.body).iter().any(|stmt| matches!(stmt.kind, StmtKind::While(..) | StmtKind::Choose(_))) {
        return Err(refusal());
    }
    let effect = equations.step(command)?.effect;
    let differences = effect.updates.into_iter().map(|(cell, value)| !value.equals(Expr::read(cell)));
    let condition = Expr::any([!effect.completes].into_iter().chain(differences));
    let data = model.variable_ids().filter(|id| matches!(model[*id].ty, Type::Data { .. }));
    let owners: std::collections::HashMap<_, _> =
        data.flat_map(|id| equations.cells_of(id).map(move |cell| (cell, id))).collect();
    let mut budget = LARGEST_CONDITION;
    let expanded = in_source_terms(
        &condition,
        equations,
        &|cell| Expr::Read(model.place(owners[&cell], equations.position(cell))),
        &mut budget,
    );
    if budget == 0 { Err(refusal()) } else { Ok(expanded) }
}

fn in_source_terms(expr: &Expr, equations: &Equations, place: &dyn Fn(VariableId) -> Expr, budget: &mut usize) -> Expr {
    expr.rewrite(&mut |part| {
        *budget = budget.saturating_sub(1);
        match &part {
            Expr::Read(_) if *budget == 0 => part,
            Expr::Read(own) => equations
                .definitions
                .get(&own.variable)
                .map_or_else(|| place(own.variable), |value| in_source_terms(value, equations, place, budget)),
            _ => part,
        }
    })
}
