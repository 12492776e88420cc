//! What is known of the values at one point of a body.

use rustc_hash::FxHashMap;

use crate::ir::{Bounds, Expr, Model, Operator, Place, VariableId};

/// Bounds that hold here, for the cells of which more is known than holds everywhere.
pub type Local = FxHashMap<(VariableId, usize), Bounds>;

/// What holds everywhere.
#[derive(Clone, Copy)]
pub struct Knowledge<'k> {
    pub types: &'k Model,
    /// For each variable, or each field of a queue. `None` while it has had no value.
    pub found: &'k [Vec<Option<Bounds>>],
}

/// What two ways to one point have in common.
pub fn join(one: Option<Local>, other: Option<Local>) -> Option<Local> {
    let (mut one, other) = match (one, other) {
        (Some(one), Some(other)) => (one, other),
        (one, other) => return one.or(other),
    };
    one.retain(|cell, own| other.get(cell).map(|bounds| *own = own.hull(*bounds)).is_some());
    Some(one)
}

impl Knowledge<'_> {
    /// The cell of a place, if its indices are constant and in range.
    pub fn cell(self, place: &Place) -> Option<(VariableId, usize)> {
        let mut offset = 0;
        for (index, ty) in place.indices.iter().zip(self.types[place.variable].indices()) {
            let (index, all) = (index.constant()?, ty.bounds());
            offset = offset * all.count() as usize + all.contains(index).then(|| index - all.low)? as usize;
        }
        Some((place.variable, offset))
    }

    pub fn everywhere(self, variable: VariableId, field: usize) -> Bounds {
        self.found[variable.0][field]
            .unwrap_or_else(|| Bounds::only(self.types[variable].ty.scalars()[field].bounds().low))
    }

    /// The values that an expression has where it is no run-time error.
    pub fn value(self, expr: &Expr, local: &Local) -> Bounds {
        let value = |own| self.value(own, local);
        match expr {
            Expr::Read(place) => self
                .cell(place)
                .and_then(|cell| local.get(&cell).copied())
                .unwrap_or_else(|| self.everywhere(place.variable, 0)),
            Expr::Within(own, bounds) => value(own).clamp(*bounds),
            Expr::Not(own) => Bounds::only(1).apply(Operator::Subtract, value(own)),
            Expr::All(operands) => operands
                .iter()
                .map(value)
                .fold(Bounds::only(1), |all, own| Bounds { low: all.low & own.low, high: all.high & own.high }),
            Expr::Any(operands) => operands
                .iter()
                .map(value)
                .fold(Bounds::only(0), |any, own| Bounds { low: any.low | own.low, high: any.high | own.high }),
            Expr::Binary(operator, left, right) => {
                let (left, right) = (value(left), value(right));
                left.compare(*operator, right)
                    .map_or_else(|| left.apply(*operator, right), |result| Bounds::only(result.into()))
            }
            Expr::Case(arms, otherwise) => {
                let mut possible: Option<Bounds> = None;
                for (test, result) in arms {
                    let test = value(test);
                    possible = if test.high == 0 {
                        possible
                    } else {
                        Some(possible.into_iter().fold(value(result), Bounds::hull))
                    };
                    if let Some(settled) = possible.filter(|_| test.low == 1) {
                        return settled;
                    }
                }
                possible.into_iter().fold(value(otherwise), Bounds::hull)
            }
            other => self.types.bounds(other),
        }
    }

    /// What is known once a condition has had a value. `None` if it cannot have it.
    pub fn given(self, condition: &Expr, truth: bool, mut local: Local) -> Option<Local> {
        self.learn(condition, truth, &mut local).then_some(local)
    }

    fn learn(self, condition: &Expr, truth: bool, local: &mut Local) -> bool {
        match condition {
            Expr::Not(own) => self.learn(own, !truth, local),
            Expr::All(operands) | Expr::Any(operands) if truth == matches!(condition, Expr::All(_)) => {
                operands.iter().all(|own| self.learn(own, truth, local))
            }
            Expr::Binary(operator, left, right) if let Some(opposite) = operator.opposite() => {
                let operator = if truth { *operator } else { opposite };
                self.restrict(left, operator, self.value(right, local), local)
                    && self.restrict(right, mirrored(operator), self.value(left, local), local)
            }
            other => self.value(other, local).contains(truth.into()),
        }
    }

    fn restrict(self, subject: &Expr, operator: Operator, other: Bounds, local: &mut Local) -> bool {
        let Bounds { mut low, mut high } = self.value(subject, local);
        match operator {
            Operator::Equal => (low, high) = (low.max(other.low), high.min(other.high)),
            Operator::NotEqual if other.low == other.high => {
                (low, high) = (low + i64::from(low == other.low), high - i64::from(high == other.low))
            }
            Operator::Less => high = high.min(other.high - 1),
            Operator::LessOrEqual => high = high.min(other.high),
            Operator::Greater => low = low.max(other.low + 1),
            Operator::GreaterOrEqual => low = low.max(other.low),
            _ => {}
        }
        let inner = if let Expr::Within(inner, _) = subject { inner } else { subject };
        if let Expr::Read(place) = inner {
            local.extend(self.cell(place).filter(|_| low <= high).map(|cell| (cell, Bounds { low, high })));
        }
        low <= high
    }

    fn cannot_fail(self, expr: &Expr, local: &Local) -> bool {
        !expr.contains(&|part| match part {
            Expr::Read(place) => {
                let mut indices = place.indices.iter().zip(self.types[place.variable].indices());
                indices.any(|(index, ty)| !ty.bounds().covers(self.value(index, local)))
            }
            Expr::Binary(operator, _, divisor) => operator.divides() && self.value(divisor, local).contains(0),
            other => matches!(other, Expr::Within(..)),
        })
    }

    pub fn simplified(self, expr: &Expr, local: &Local) -> Expr {
        let operands = match expr {
            Expr::Not(operand) => return !self.simplified(operand, local),
            Expr::All(operands) | Expr::Any(operands) => operands,
            other => return self.with_simpler_parts(other, local),
        };
        // An operand is evaluated only if those before it have left the result open.
        let (is_all, mut so_far, mut kept) = (matches!(expr, Expr::All(_)), local.clone(), Vec::new());
        for operand in operands {
            kept.push(self.simplified(operand, &so_far));
            if !self.learn(operand, is_all, &mut so_far) {
                kept.push(Expr::Bool(!is_all));
                break;
            }
        }
        if is_all { Expr::all(kept) } else { Expr::any(kept) }
    }

    fn with_simpler_parts(self, expr: &Expr, local: &Local) -> Expr {
        expr.rewrite(&mut |part| match part {
            Expr::Within(own, bounds) if bounds.covers(self.value(&own, local)) => *own,
            Expr::Binary(operator @ (Operator::Modulo | Operator::Remainder | Operator::Quotient), left, right)
                if self.value(&left, local).low >= 0 =>
            {
                match (operator, right.constant()) {
                    (Operator::Quotient, _) => Expr::Binary(Operator::Divide, left, right),
                    (_, Some(divisor)) if self.value(&left, local).high < divisor => *left,
                    _ => Expr::Binary(Operator::Modulo, left, right),
                }
            }
            Expr::Read(_) | Expr::Binary(..) | Expr::All(_) | Expr::Any(_) => match self.value(&part, local) {
                Bounds { low, high } if low == high && self.cannot_fail(&part, local) => {
                    self.types.type_of(&part).constant(low)
                }
                _ => part,
            },
            other => other,
        })
    }
}

/// The comparison that says the same with its sides changed.
fn mirrored(operator: Operator) -> Operator {
    match operator {
        Operator::Less => Operator::Greater,
        Operator::LessOrEqual => Operator::GreaterOrEqual,
        Operator::Greater => Operator::Less,
        Operator::GreaterOrEqual => Operator::LessOrEqual,
        same => same,
    }
}
