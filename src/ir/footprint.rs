//! What each command touches, found while a model still has its queues.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Access, Cells, Command, Expr, Model, Operator, Stmt, VariableId};

#[derive(Debug)]
pub struct Footprints {
    pub commands: Vec<Footprint>,
    /// What the watched conditions read.
    pub watched: Vec<Access>,
    /// The first cell of each variable, which for a queue is its length.
    pub first_cells: Vec<usize>,
    /// Each component's location.
    pub controls: Vec<VariableId>,
}

/// A command's guard and body, without its moves.
#[derive(Debug, Default)]
pub struct Footprint {
    pub accesses: Vec<Access>,
    pub waits: Vec<Wait>,
}

/// A command cannot start while a queue has some length. Only then does it depend on the queue's other end.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Wait {
    pub length: i64,
    pub other_end: Access,
}

impl Footprints {
    pub fn of(model: &Model) -> Self {
        let controls: FxHashSet<_> = model.components.iter().map(|own| own.control).collect();
        let is_location = &|id| controls.contains(&id);
        let mut watched = Vec::new();
        model.watched.iter().for_each(|condition| Access::of_expr(condition, is_location, &mut watched));
        let derivations = model.derived.iter().flat_map(|(_, block)| Stmt::all_in(block));
        derivations.for_each(|stmt| Access::of_stmt(stmt, is_location, &mut watched));
        let cells = Cells::of(model);
        Self {
            commands: model.commands.iter().map(|command| Footprint::of(model, command, is_location)).collect(),
            watched: in_state(model, watched),
            first_cells: model.variable_ids().map(|id| cells.first(id)).collect(),
            controls: model.components.iter().map(|own| own.control).collect(),
        }
    }
}

impl Footprint {
    fn of(model: &Model, command: &Command, is_location: &dyn Fn(VariableId) -> bool) -> Self {
        let (mut accesses, mut waits) = (Vec::new(), Vec::new());
        for test in command.guard.conjuncts() {
            let Some((queue, length)) = blocking_length(model, test) else {
                Access::of_expr(test, is_location, &mut accesses);
                continue;
            };
            let (own, other) = if length == 0 { (Access::HEAD, Access::TAIL) } else { (Access::TAIL, Access::HEAD) };
            accesses.push(Access::element(queue, own, false));
            waits.push(Wait { length, other_end: Access::element(queue, other, false) });
            if let Expr::Holds { pattern, .. } = test {
                pattern.iter().flatten().for_each(|field| Access::of_expr(field, is_location, &mut accesses));
            }
        }
        Stmt::all_in(&command.body).into_iter().for_each(|stmt| Access::of_stmt(stmt, is_location, &mut accesses));
        Self { accesses: in_state(model, accesses), waits }
    }
}

fn in_state(model: &Model, accesses: Vec<Access>) -> Vec<Access> {
    accesses.into_iter().filter(|own| model[own.variable].in_state()).unique().collect()
}

/// For a test that a queue has a first message, or has room, the length at which it is false.
fn blocking_length(model: &Model, test: &Expr) -> Option<(VariableId, i64)> {
    match test {
        Expr::Holds { queue, anywhere: false, .. } => Some((*queue, 0)),
        Expr::Binary(operator, left, right) if let (Expr::Length(queue), Expr::Int(length)) = (&**left, &**right) => {
            let is_capacity = *length > 0 && *length == model[*queue].queue().capacity as i64;
            let blocks = match operator {
                Operator::Greater => *length == 0,
                Operator::Less => is_capacity,
                Operator::NotEqual => *length == 0 || is_capacity,
                _ => false,
            };
            blocks.then_some((*queue, *length))
        }
        _ => None,
    }
}
