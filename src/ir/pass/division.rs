//! Rewrites division for targets that round their own way.

use crate::ir::{Expr, Model, Operator};

/// Afterwards every dividend is at least 0 and every divisor at least 1, in every state, where all
/// languages agree on the result. Needs explicit checks.
pub fn make_division_portable(model: &mut Model) {
    let types = Model { variables: model.variables.clone(), ..Model::default() };
    model.rewrite_exprs(|expr| match expr {
        Expr::Binary(operator @ (Operator::Quotient | Operator::Remainder), dividend, divisor) => {
            let euclidean = if operator == Operator::Quotient { Operator::Divide } else { Operator::Modulo };
            let is_negative = types.operate(Operator::Less, (*dividend).clone(), Expr::Int(0));
            let mirrored = negate(divide(&types, euclidean, negate((*dividend).clone()), (*divisor).clone()));
            Expr::if_else(is_negative, mirrored, divide(&types, euclidean, *dividend, *divisor))
        }
        Expr::Binary(operator, dividend, divisor) if operator.divides() => {
            divide(&types, operator, *dividend, *divisor)
        }
        other => other,
    });
}

fn negate(value: Expr) -> Expr {
    Expr::binary(Operator::Subtract, Expr::Int(0), value)
}

fn divide(model: &Model, operator: Operator, dividend: Expr, divisor: Expr) -> Expr {
    use Operator::{Add, Divide, Less, Multiply, Subtract};
    let (above, below) = (model.bounds(&dividend), model.bounds(&divisor));
    let possible = |possible: bool, operator| match possible {
        true => Expr::binary(operator, divisor.clone(), Expr::Int(0)),
        false => Expr::FALSE,
    };
    let negative = possible(below.low < 0, Less);
    let zero = possible(below.contains(0), Operator::Equal);
    let magnitude = Expr::case([(zero, Expr::Int(1)), (negative.clone(), negate(divisor.clone()))], divisor);

    // Adding a multiple of the divisor leaves the remainder, and raises the quotient by that much.
    let least_magnitude = below.low.max(-below.high).max(1);
    let multiple = Expr::Int(-above.low.min(0).div_euclid(least_magnitude));
    let raised = match multiple {
        Expr::Int(0) => dividend,
        _ => Expr::binary(Add, dividend, Expr::binary(Multiply, magnitude.clone(), multiple.clone())),
    };
    let result = Expr::binary(operator, raised, magnitude);
    if operator != Divide {
        return result;
    }
    let sign = Expr::if_else(negative, Expr::Int(-1), Expr::Int(1));
    Expr::binary(Multiply, Expr::binary(Subtract, result, multiple), sign)
}
