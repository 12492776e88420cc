//! Rewrites the operators on bits as arithmetic, for the targets that lack them.

use crate::ir::{Expr, Model, Operator};

/// An operator on wider numbers than this stays.
const MOST_BITS: u32 = 16;

/// It also stays where an operand may be negative.
pub fn replace_bit_operators(model: &mut Model) {
    let types = Model { variables: model.variables.clone(), ..Model::default() };
    model.rewrite_exprs(|expr| match expr {
        Expr::Binary(operator, left, right) if operator.is_on_bits() => {
            as_arithmetic(&types, operator, &left, &right).unwrap_or(Expr::Binary(operator, left, right))
        }
        other => other,
    });
}

fn as_arithmetic(types: &Model, operator: Operator, left: &Expr, right: &Expr) -> Option<Expr> {
    use Operator::{Add, BitAnd, BitOr, Divide, Modulo, Multiply, ShiftLeft, ShiftRight, Subtract};
    if matches!(operator, ShiftLeft | ShiftRight) {
        let mut distances = types.bounds(right).values();
        let last = Expr::Int(1 << distances.next_back().filter(|last| (0..31).contains(last))?);
        let power = Expr::case(
            distances.filter(|by| *by >= 0).map(|by| (right.clone().equals(Expr::Int(by)), Expr::Int(1 << by))),
            last,
        );
        return Some(Expr::binary(if operator == ShiftLeft { Multiply } else { Divide }, left.clone(), power));
    }
    // A bit that one side never has is not in common, whatever the other side is.
    let natural = [left, right]
        .map(|side| types.bounds(side))
        .into_iter()
        .filter(|own| own.low >= 0)
        .map(|own| own.high)
        .min()?;
    let bits = Some(i64::BITS - natural.leading_zeros())
        .filter(|bits| *bits <= MOST_BITS && left.size() + right.size() < 200)?;
    let has = |side: &Expr, bit: u32| {
        Expr::binary(Modulo, Expr::binary(Divide, side.clone(), Expr::Int(1i64 << bit)), Expr::Int(2))
            .equals(Expr::Int(1))
    };
    let in_common = (0..bits)
        .map(|bit| Expr::if_else(Expr::all([has(left, bit), has(right, bit)]), Expr::Int(1i64 << bit), Expr::Int(0)));
    let common = in_common.fold(Expr::Int(0), |sum, own| Expr::binary(Add, sum, own));
    let counted = if operator == BitOr { common.clone() } else { Expr::binary(Multiply, common.clone(), Expr::Int(2)) };
    Some(if operator == BitAnd {
        common
    } else {
        Expr::binary(Subtract, Expr::binary(Add, left.clone(), right.clone()), counted)
    })
}
