//! Replaces an initial block by the few states that it gives.

use std::ops::ControlFlow;

use indexmap::IndexSet;
use itertools::Itertools;

use crate::ir::interpret::{Ending, Interpreter};
use crate::ir::{Block, Cells, Expr, Model, Place, Scalar, Stmt, StmtKind, Type, Variable};

const MOST_STATES: usize = 64;
const MOST_PATHS: usize = 2000;

/// `None` if there are many or none, if a queue holds something, or if the way to them has anything to report.
pub fn initial_states(model: &Model) -> Option<Vec<Vec<i64>>> {
    let (interpreter, mut states, mut paths) = (Interpreter::new(model), IndexSet::new(), 0);
    let flow = interpreter.initial(|path| {
        paths += 1;
        states.extend((path.ending == Ending::Completed).then(|| path.target.to_vec()));
        let is_eventful = matches!(path.ending, Ending::Error(..)) || path.notes.failed_assertion.is_some();
        if is_eventful || paths > MOST_PATHS || states.len() > MOST_STATES {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    let mut queues = model.variable_ids().filter(|id| matches!(model[*id].ty, Type::Queue(_)));
    let has_messages = queues.any(|id| states.iter().any(|state| state[interpreter.cells().first(id)] > 0));
    (flow.is_continue() && !has_messages && !states.is_empty()).then(|| states.into_iter().collect())
}

/// Each place of the state, but for queues, with its value in each of some states.
fn values(model: &Model, states: &[Vec<i64>]) -> Vec<(Place, Vec<Expr>)> {
    let cells = Cells::of(model);
    let data = model.variable_ids().filter(|id| model[*id].in_state() && matches!(model[*id].ty, Type::Data { .. }));
    let of_cell = |(variable, (position, cell)): (crate::ir::VariableId, (Vec<i64>, usize))| {
        let values = states.iter().map(|state| model[variable].element().constant(state[cell]));
        (model.place(variable, &position), values.collect())
    };
    data.flat_map(|id| Type::positions(model[id].indices()).zip(cells.range(id)).map(move |own| (id, own)))
        .map(of_cell)
        .collect()
}

fn assignment(model: &Model, place: &Place, value: &Expr) -> Stmt {
    StmtKind::Assign(place.clone(), value.clone()).at(model[place.variable].span)
}

/// Makes the initial block choose one of some states.
pub fn start_in_one_of(model: &mut Model, states: &[Vec<i64>]) {
    let (common, differing): (Vec<_>, Vec<_>) =
        values(model, states).into_iter().partition(|(_, values)| values.iter().all_equal());
    let mut block: Block = common.iter().map(|(place, values)| assignment(model, place, &values[0])).collect();
    if let Some(span) = differing.first().map(|(place, _)| model[place.variable].span) {
        let choice = model.add_variable(Variable::scratch("start", Scalar::range(0, states.len() as i64 - 1), span));
        block.push(StmtKind::Choose(choice.into()).at(span));
        for (place, mut values) in differing {
            let last = values.pop().unwrap_or_default();
            let arms = (0..).zip(values).map(|(number, value)| (Expr::read(choice).equals(Expr::Int(number)), value));
            block.push(assignment(model, &place, &Expr::case(arms, last)));
        }
    }
    model.initial = block;
}

/// If the initial block chooses something that its states do not keep, makes it a constraint on those states.
pub fn constrain_start(model: &mut Model) {
    let forgets = |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Choose(place) if !model[place.variable].in_state());
    let Some(states) = Stmt::all_in(&model.initial).into_iter().any(forgets).then(|| initial_states(model)).flatten()
    else {
        return;
    };
    let (common, differing): (Vec<_>, Vec<_>) =
        values(model, &states).into_iter().partition(|(_, values)| values.iter().all_equal());
    let is_state = |number: usize| {
        Expr::all(differing.iter().map(|(place, values)| Expr::Read(place.clone()).equals(values[number].clone())))
    };
    let span = model.initial[0].span;
    let choices = differing.iter().map(|(place, _)| StmtKind::Choose(place.clone()).at(span));
    let constraint = StmtKind::Assume(Expr::any((0..states.len()).map(is_state))).at(span);
    model.initial = common
        .iter()
        .map(|(place, values)| assignment(model, place, &values[0]))
        .chain(choices)
        .chain([constraint])
        .collect();
}
