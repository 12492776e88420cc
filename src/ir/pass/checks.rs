//! Makes every run-time error an explicit `require`, so that no later stage has to know of them.

use crate::ir::{Block, Bounds, Expr, Model, Operator, Place, Stmt, StmtKind, Variable};

/// Afterwards no expression that is evaluated can fail, every value fits where it is put, and
/// [`Expr::Within`] is gone. An atom that could not be evaluated becomes false.
///
/// `known` has the model's variables, with types that hold all the values which they can have.
pub fn make_checks_explicit(model: &mut Model, known: Vec<Variable>) {
    let [types, declared] = [known, model.variables.clone()].map(|variables| Model { variables, ..Model::default() });
    model.replace_stmts(|mut stmt| {
        let mut block = require(succeeds(&types, &declared, &stmt.kind), &stmt);
        if let StmtKind::While(_, body) = &mut stmt.kind {
            body.extend(block.clone());
        }
        match stmt.kind {
            StmtKind::If(condition @ Expr::Bool(_), then, otherwise) => {
                block.extend(Stmt::branch(condition, then, otherwise, stmt.span))
            }
            StmtKind::Require(Expr::Bool(true), _)
            | StmtKind::Assert(Expr::Bool(true))
            | StmtKind::Assume(Expr::Bool(true)) => {}
            _ => block.push(stmt),
        }
        block
    });
    for command in &mut model.commands {
        let defined = is_defined(&types, &command.guard);
        if defined != Expr::TRUE {
            command.guard = defined.clone().implies(command.guard.clone());
            command.body.insert(0, StmtKind::Require(defined, None).at(command.guard_span));
        }
    }
    for atom in model.atoms_mut() {
        *atom = Expr::all([is_defined(&types, atom), atom.clone()]);
    }
    model.rewrite_exprs(without_within);
}

fn without_within(expr: Expr) -> Expr {
    match expr {
        Expr::Within(value, _) => *value,
        other => other,
    }
}

fn require(condition: Expr, before: &Stmt) -> Block {
    if condition == Expr::TRUE { Vec::new() } else { vec![StmtKind::Require(condition, None).at(before.span)] }
}

/// The condition under which a statement itself is no run-time error, given the types that are known and declared.
pub fn succeeds(model: &Model, declared: &Model, stmt: &StmtKind) -> Expr {
    let fits = |value: &Expr, bounds| Expr::all([is_defined(model, value), inside(model, value, bounds)]);
    match stmt {
        StmtKind::Assign(place, value) => {
            Expr::all([exists(model, place), fits(value, declared[place.variable].element().bounds())])
        }
        StmtKind::Choose(place) => exists(model, place),
        StmtKind::Push { queue, values, .. } => {
            Expr::all(values.iter().zip(&declared[*queue].queue().fields).map(|(value, ty)| fits(value, ty.bounds())))
        }
        StmtKind::Show(_) => Expr::TRUE,
        other => Expr::all(other.exprs().into_iter().map(|expr| is_defined(model, expr))),
    }
}

/// The condition under which evaluating `expr` is no run-time error. It cannot fail itself.
pub fn is_defined(model: &Model, expr: &Expr) -> Expr {
    let defined = |operand: &Expr| is_defined(model, operand);
    match expr {
        Expr::Read(place) => exists(model, place),
        Expr::Within(value, bounds) => Expr::all([defined(value), inside(model, value, *bounds)]),
        Expr::Binary(operator, left, right) if operator.divides() && model.bounds(right).contains(0) => {
            Expr::all([defined(left), defined(right), !(**right).clone().equals(Expr::Int(0))])
        }
        Expr::All(operands) => {
            in_turn(operands.iter().map(|item| (defined(item), !item.clone(), Expr::TRUE)), Expr::TRUE)
        }
        Expr::Any(operands) => {
            in_turn(operands.iter().map(|item| (defined(item), item.clone(), Expr::TRUE)), Expr::TRUE)
        }
        Expr::Case(arms, otherwise) => {
            in_turn(arms.iter().map(|(test, value)| (defined(test), test.clone(), defined(value))), defined(otherwise))
        }
        other => Expr::all(other.children().into_iter().map(defined)),
    }
}

/// Definedness of tests that are tried in turn until one holds. Each is given as: whether it is
/// defined, the test, and whether what it selects is defined.
fn in_turn(tests: impl Iterator<Item = (Expr, Expr, Expr)>, otherwise: Expr) -> Expr {
    let mut tests: Vec<_> = tests.collect();
    let mut rest = otherwise;
    while let Some((defined, ..)) = tests.pop_if(|(_, _, selected)| *selected == Expr::TRUE && rest == Expr::TRUE) {
        rest = defined;
    }
    Expr::case(
        tests.into_iter().flat_map(|(defined, test, selected)| [(!defined, Expr::FALSE), (test, selected)]),
        rest,
    )
}

fn exists(model: &Model, place: &Place) -> Expr {
    let indices = place.indices.iter().zip(model[place.variable].indices());
    Expr::all(indices.flat_map(|(index, ty)| [is_defined(model, index), inside(model, index, ty.bounds())]))
}

/// Whether a value is within bounds; just `true` if its type says so.
pub fn inside(model: &Model, value: &Expr, allowed: Bounds) -> Expr {
    let known = model.bounds(value);
    let test = |needed: bool, operator, limit| needed.then(|| Expr::binary(operator, value.clone(), Expr::Int(limit)));
    let above = test(known.low < allowed.low, Operator::GreaterOrEqual, allowed.low);
    let below = test(known.high > allowed.high, Operator::LessOrEqual, allowed.high);
    Expr::all(above.into_iter().chain(below))
}
