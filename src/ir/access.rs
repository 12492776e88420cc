//! The parts of the state that expressions and statements touch.

use super::{Expr, Operator, Place, Position, Stmt, StmtKind, VariableId};

/// A read or a write of some elements of a variable. The elements of a component's location are its values, and
/// those of a queue are its [`HEAD`](Self::HEAD) and its [`TAIL`](Self::TAIL).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub variable: VariableId,
    /// `None`, or an index that is left out, is any.
    pub indices: Vec<Option<i64>>,
    pub is_write: bool,
}

impl Access {
    pub const HEAD: i64 = 0;
    pub const TAIL: i64 = 1;

    pub fn element(variable: VariableId, index: i64, is_write: bool) -> Self {
        Self { variable, indices: vec![Some(index)], is_write }
    }

    fn whole(variable: VariableId, is_write: bool) -> Self {
        Self { variable, indices: Vec::new(), is_write }
    }

    pub fn place(place: &Place, is_write: bool) -> Self {
        Self { variable: place.variable, indices: place.indices.iter().map(Expr::constant).collect(), is_write }
    }

    /// Whether the order of the two can matter.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        let may_meet = |(own, other): (&Option<i64>, &Option<i64>)| own.zip(*other).is_none_or(|(a, b)| a == b);
        self.variable == other.variable
            && (self.is_write || other.is_write)
            && self.indices.iter().zip(&other.indices).all(may_meet)
    }

    pub fn of_expr(expr: &Expr, is_location: &dyn Fn(VariableId) -> bool, found: &mut Vec<Self>) {
        match expr {
            Expr::Binary(Operator::Equal | Operator::NotEqual, left, right)
                if let (Expr::Read(place), Some(at)) = (&**left, right.constant())
                    && is_location(place.variable) =>
            {
                return found.push(Self::element(place.variable, at, false));
            }
            Expr::Read(place) => found.push(Self::place(place, false)),
            Expr::Length(queue) | Expr::Holds { queue, .. } => found.push(Self::whole(*queue, false)),
            _ => {}
        }
        expr.children().into_iter().for_each(|child| Self::of_expr(child, is_location, found));
    }

    /// Those of the statement itself, without the blocks in it.
    pub fn of_stmt(stmt: &Stmt, is_location: &dyn Fn(VariableId) -> bool, found: &mut Vec<Self>) {
        stmt.kind.exprs().into_iter().for_each(|expr| Self::of_expr(expr, is_location, found));
        match &stmt.kind {
            StmtKind::Assign(place, _) | StmtKind::Choose(place) => found.push(Self::place(place, true)),
            StmtKind::Push { queue, sorted: false, .. } => found.push(Self::element(*queue, Self::TAIL, true)),
            StmtKind::Push { queue, .. } => found.push(Self::whole(*queue, true)),
            StmtKind::Take { queue, position, into, keep } => {
                found.extend(into.iter().flatten().map(|place| Self::place(place, true)));
                found.push(match position {
                    Position::At(0) => Self::element(*queue, Self::HEAD, !keep),
                    _ => Self::whole(*queue, !keep),
                });
            }
            _ => {}
        }
    }
}
