//! Makes turns part of the state, for the targets whose steps are single commands.

use crate::ir::{Command, Expr, Formula, Logic, Model, Role, Scalar, Stmt, StmtKind, Variable};
use crate::source::Span;

/// Afterwards the states in the middle of a turn are states like any other. The properties still see only the others:
/// a condition keeps its value until the turn is over. That does not do for a formula with a next step or with
/// branches.
pub fn make_turns_explicit(model: &mut Model) {
    if model.commands.iter().all(|command| command.holder.is_none()) {
        return;
    }
    let span = Span::default();
    let internal = |name: &str, ty| Variable { role: Role::Internal, ..Variable::scratch(name, ty, span) };
    let turn = model.add_variable(internal("turn", Scalar::range(0, model.components.len() as i64)));
    let is_turn_of = |number: usize| Expr::read(turn).equals(Expr::Int(number as i64));
    let assign = |variable: crate::ir::VariableId, value| StmtKind::Assign(variable.into(), value).at(span);
    let (mut opening, mut closing) = (Vec::new(), vec![assign(turn, Expr::Int(0))]);
    for mut property in std::mem::take(&mut model.properties) {
        let is_invariant = property.as_invariant(&model.fairness).is_some() || property.logic == Logic::Invariant;
        for atom in property.formula.atoms_mut() {
            let midway =
                if is_invariant { Expr::TRUE } else { Expr::read(model.add_variable(internal("held", Scalar::Bool))) };
            opening.extend(midway.reads().into_iter().map(|flag| assign(flag, atom.clone())));
            closing.extend(midway.reads().into_iter().map(|flag| assign(flag, Expr::FALSE)));
            *atom = Expr::if_else(is_turn_of(0), atom.clone(), midway);
        }
        model.properties.push(property);
    }
    let holders: Vec<_> = model.commands.iter().filter_map(|command| command.holder).collect();
    let continues = model.continues_a_turn.take().map(|flag| assign(flag, !is_turn_of(0)));
    for command in &mut model.commands {
        let leader = command
            .moves
            .first()
            .map(|step| step.component)
            .filter(|leader| command.rank == 0 && holders.contains(leader));
        command.guard = Expr::all([
            Expr::any([is_turn_of(0)].into_iter().chain(leader.map(|id| is_turn_of(id.0 + 1)))),
            command.guard.clone(),
        ]);
        command.rank = if command.rank == 0 { 0 } else { command.rank.saturating_add(1) };
        command.body.splice(..0, continues.clone());
        match command.holder.take() {
            Some(holder) => {
                command.body.splice(
                    ..0,
                    (!opening.is_empty())
                        .then(|| Stmt::branch(is_turn_of(0), opening.clone(), Vec::new(), span))
                        .into_iter()
                        .flatten(),
                );
                command.body.push(assign(turn, Expr::Int(holder.0 as i64 + 1)));
            }
            None => command.body.extend(closing.iter().filter(|_| leader.is_some()).cloned()),
        }
    }
    let (name, description) = ("give_way".into(), "a process that is blocked loses its turn".into());
    model.commands.push(Command {
        name,
        description,
        guard: !is_turn_of(0),
        rank: 1,
        body: closing,
        ..Command::default()
    });
}

/// Whether a formula can tell that [`make_turns_explicit`] has made a step into several.
pub fn counts_steps(formula: &Formula, logic: Logic) -> bool {
    formula.contains(&|part| {
        matches!(part, Formula::Next(_) | Formula::Previous(_)) || (part.is_quantified() && logic != Logic::Invariant)
    })
}
