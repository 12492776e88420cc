//! Turns questions about the last step into questions about the state.

use crate::ir::{Command, Expr, Model, Role, Scalar, StepSet, StmtKind, Type, Variable, VariableId};
use crate::source::Span;

pub fn asks_about_steps(condition: &Expr) -> bool {
    condition.contains(&|part| matches!(part, Expr::Took(_)))
}

/// Replaces each [`Expr::Took`] by a flag that every step sets or clears.
pub fn remember_steps(model: &mut Model) {
    let first = model.variables.len();
    let mut sets: Vec<StepSet> = Vec::new();
    let mut flag = |expr| match expr {
        Expr::Took(set) => {
            let index = sets.iter().position(|known| *known == set).unwrap_or(sets.len());
            sets.extend((index == sets.len()).then_some(set));
            Expr::read(VariableId(first + index))
        }
        other => other,
    };
    for atom in model.atoms_mut() {
        *atom = atom.rewrite(&mut flag);
    }
    if sets.is_empty() {
        return;
    }
    // A dead end repeats for ever, but the step that led there does not.
    let span = Span::default();
    model.commands.push(Command {
        name: "forget_last_step".into(),
        description: "nothing happens".into(),
        guard: Expr::any((0..sets.len()).map(|index| Expr::read(VariableId(first + index)))),
        rank: Command::DEAD_END,
        ..Command::default()
    });
    for index in 0..sets.len() {
        let (name, ty) = (format!("took_{}", index + 1), Type::scalar(Scalar::Bool));
        model.add_variable(Variable { name, owner: None, ty, role: Role::Internal, span });
    }
    if model.commands.iter().any(|command| command.holder.is_some()) {
        model.continues_a_turn = Some(model.add_variable(Variable::scratch("continues", Scalar::Bool, span)));
    }
    let continues = model.continues_a_turn.map_or(Expr::FALSE, Expr::read);
    for (set, flag) in sets.iter().zip((first..).map(VariableId)) {
        for id in model.command_ids() {
            let earlier = Expr::all([continues.clone(), Expr::read(flag)]);
            let taken = Expr::any([Expr::Bool(set.binary_search(&id).is_ok()), earlier]);
            model.commands[id.0].body.push(StmtKind::Assign(flag.into(), taken).at(span));
        }
    }
}
