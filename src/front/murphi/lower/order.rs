//! Finds where the order of a scalarset's values can show, since a search may otherwise rename them.

use itertools::Itertools;

use super::Lowering;
use super::types::Ty;
use crate::front::murphi::syntax::{self, ExprKind};
use crate::ir::{Access, Block, Expr, Operator, Order, Stmt, StmtKind, VariableId, pass};
use crate::source::Span;

/// A way to write a variable in which two rounds of a loop may go in either order.
#[derive(PartialEq, Eq, Hash)]
enum Update {
    Sets(i64),
    Increases,
}

fn unchecked(mut expr: &Expr) -> &Expr {
    while let Expr::Within(inner, _) = expr {
        expr = inner;
    }
    expr
}

fn update(stmt: &Stmt) -> Option<(Access, Update)> {
    let StmtKind::Assign(place, value) = &stmt.kind else { return None };
    let update = match unchecked(value) {
        Expr::Binary(Operator::Add, old, amount) if amount.constant() > Some(0) => {
            matches!(unchecked(old), Expr::Read(own) if own == place).then_some(Update::Increases)
        }
        other => other.constant().map(Update::Sets),
    };
    Some((Access::place(place, true), update?))
}

/// The places of the quantifiers in a condition that make all of it false if they are false.
pub fn decisive(condition: &syntax::Expr) -> Vec<Span> {
    match &condition.kind {
        ExprKind::Quantified { is_all: true, body, .. } => [vec![condition.span], decisive(body)].concat(),
        ExprKind::Junction { is_and: true, operands, .. } => operands.iter().flat_map(decisive).collect(),
        ExprKind::Junction { operands, .. } => operands.last().map_or(Vec::new(), decisive),
        ExprKind::Implies(_, conclusion) => decisive(conclusion),
        _ => Vec::new(),
    }
}

impl Lowering<'_> {
    pub(super) fn tell_apart(&mut self, ty: &Ty) {
        if let (Ty::Symbols(symbols), false) = (ty, self.is_rehearsal) {
            self.model.order.asymmetric.extend(symbols.legend.families.iter().map(|(origin, _)| *origin));
        }
    }

    /// Takes the rounds of a `for` statement.
    pub(super) fn mind_rounds(&mut self, ty: &Ty, rounds: &[Block]) {
        if !ty.has_scalarset() {
            return;
        }
        let outlives = |id: VariableId| self.model[id].in_state() || self.scratch.is_in_use(id);
        let mut accesses = Vec::new();
        let mut can_end_early = false;
        for (round, stmt) in rounds
            .iter()
            .enumerate()
            .flat_map(|(round, own)| Stmt::all_in(own).into_iter().map(move |stmt| (round, stmt)))
        {
            let mut found = Vec::new();
            match (update(stmt), &stmt.kind) {
                (Some((access, update)), StmtKind::Assign(place, _)) => {
                    place.indices.iter().for_each(|index| Access::of_expr(index, &|_| false, &mut found));
                    accesses.push((round, access, Some(update)));
                }
                _ => Access::of_stmt(stmt, &|_| false, &mut found),
            }
            accesses.extend(found.into_iter().map(|access| (round, access, None)));
            let returns = stmt.kind.writes().into_iter().any(|id| self.frame.has_returned == Some(id));
            can_end_early |= returns || matches!(stmt.kind, StmtKind::Assume(_));
        }
        let shared = accesses.iter().filter(|(_, access, _)| outlives(access.variable)).unique();
        let clashes = shared.into_group_map_by(|(_, access, _)| access.variable).into_values().any(|own| {
            own.iter().array_combinations().any(|[(round, access, update), (other_round, other, other_update)]| {
                round != other_round && access.conflicts_with(other) && (update.is_none() || update != other_update)
            })
        });
        if can_end_early || clashes {
            self.tell_apart(ty);
        }
    }

    /// Tells apart the values of a quantifier's type, and of those in it: all but so many hazards.
    pub(super) fn give_up_on_order(&mut self, ty: &Ty, outer_hazards: usize) {
        self.tell_apart(ty);
        self.hazards.split_off(outer_hazards).iter().for_each(|(inner, _)| self.tell_apart(inner));
    }

    /// Takes the operands of a quantifier. Their order shows if one settles it, and another is a run-time error.
    pub(super) fn mind_operands(
        &mut self,
        ty: &Ty,
        (is_all, span): (bool, Span),
        operands: &[(Block, Expr)],
        outer_hazards: usize,
    ) {
        if operands.iter().any(|(before, _)| !before.is_empty()) {
            return self.give_up_on_order(ty, outer_hazards);
        }
        if !ty.has_scalarset() || self.decisive.contains(&span) {
            return;
        }
        let defined = operands.iter().map(|(_, own)| pass::is_defined(&self.model, own)).collect_vec();
        let settles = operands
            .iter()
            .zip(&defined)
            .map(|((_, own), defined)| Expr::all([defined.clone(), if is_all { !own.clone() } else { own.clone() }]));
        let shows = Expr::all([!Expr::all(defined.clone()), Expr::any(settles)]);
        self.hazards.extend((shows != Expr::FALSE).then(|| (ty.clone(), shows)));
    }

    /// Has a search look out for the order of the quantifier that is about to be evaluated, and of those in it.
    pub(super) fn watch_order(&mut self, span: Span) {
        for (ty, shows) in std::mem::take(&mut self.hazards) {
            if !self.is_pure {
                self.emit(StmtKind::If(shows, vec![StmtKind::Mark(Order::SHOWS).at(span)], Vec::new()), span);
            } else if shows.reads().into_iter().all(|id| self.model[id].in_state()) {
                self.model.order.hazards.insert(shows);
            } else {
                self.tell_apart(&ty);
            }
        }
    }
}
