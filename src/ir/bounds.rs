//! Interval arithmetic: what values an expression can take, going by types alone.

use std::fmt;
use std::ops::RangeInclusive;

use super::{Expr, Model, Operator, Scalar};

/// The integers from `low` to `high`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bounds {
    pub low: i64,
    pub high: i64,
}

impl Bounds {
    pub const BOOL: Self = Self { low: 0, high: 1 };
    /// What a variable may hold.
    pub const STORABLE: Self = Self { low: i32::MIN as i64, high: i32::MAX as i64 };
    /// Front ends keep every intermediate value within this, so that 64-bit arithmetic is exact.
    pub const EXACT: Self = Self { low: -(1 << 62), high: 1 << 62 };

    pub fn only(value: i64) -> Self {
        Self { low: value, high: value }
    }

    pub fn count(self) -> u64 {
        self.high.abs_diff(self.low) + 1
    }

    pub fn values(self) -> RangeInclusive<i64> {
        self.low..=self.high
    }

    pub fn contains(self, value: i64) -> bool {
        self.values().contains(&value)
    }

    pub fn covers(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// The part of these bounds within `other`; if there is none, the nearest value of `other`.
    pub fn clamp(self, other: Self) -> Self {
        let inside = |value: i64| value.clamp(other.low, other.high);
        Self { low: inside(self.low), high: inside(self.high) }
    }

    pub fn magnitude(self) -> i64 {
        self.low.saturating_abs().max(self.high.saturating_abs())
    }

    /// The bounds of an operator's result. They saturate rather than overflow.
    pub fn apply(self, operator: Operator, right: Self) -> Self {
        let corners = |combine: fn(i64, i64) -> i64, right: Self| {
            let with = |left| Self::only(combine(left, right.low)).hull(Self::only(combine(left, right.high)));
            with(self.low).hull(with(self.high))
        };
        match operator {
            Operator::Add => corners(i64::saturating_add, right),
            Operator::Subtract => corners(i64::saturating_sub, right),
            Operator::Multiply => corners(i64::saturating_mul, right),
            Operator::Divide if right.low >= 0 => {
                corners(i64::div_euclid, right.clamp(Self { low: 1, high: i64::MAX }))
            }
            Operator::Divide => Self { low: -self.magnitude(), high: self.magnitude() },
            Operator::Modulo => {
                let high = (right.magnitude() - 1).max(0);
                Self { low: 0, high: if self.low >= 0 { high.min(self.high) } else { high } }
            }
            _ => Self::BOOL,
        }
    }
}

impl fmt::Display for Bounds {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}..{}", self.low, self.high)
    }
}

impl Model {
    /// The narrowest type that is known to hold every value of `expr`.
    pub fn type_of(&self, expr: &Expr) -> Scalar {
        match expr {
            Expr::Int(value) => Scalar::Range(Bounds::only(*value)),
            Expr::Member(names, _) => Scalar::Enum(names.clone()),
            Expr::Read(place) => self[place.variable].element().clone(),
            Expr::Length(queue) => self[*queue].queue().length_type(),
            Expr::Within(value, bounds) => Scalar::Range(self.bounds(value).clamp(*bounds)),
            Expr::Binary(operator, left, right) if !operator.compares() => {
                Scalar::Range(self.bounds(left).apply(*operator, self.bounds(right)))
            }
            Expr::Case(arms, otherwise) => match self.type_of(otherwise) {
                Scalar::Range(last) => {
                    Scalar::Range(arms.iter().map(|(_, value)| self.bounds(value)).fold(last, Bounds::hull))
                }
                other => other,
            },
            Expr::Bool(_)
            | Expr::Not(_)
            | Expr::All(_)
            | Expr::Any(_)
            | Expr::Binary(..)
            | Expr::Holds { .. }
            | Expr::Took(_) => Scalar::Bool,
        }
    }

    pub fn bounds(&self, expr: &Expr) -> Bounds {
        expr.constant().map_or_else(|| self.type_of(expr).bounds(), Bounds::only)
    }
}

#[cfg(test)]
mod tests {
    use itertools::{Itertools, iproduct};

    use super::*;

    #[test]
    fn bounds_hold_every_result() {
        use Operator::*;
        let all = iproduct!(-4..=4, -4..=4).filter(|(low, high)| low <= high);
        let all = all.map(|(low, high)| Bounds { low, high }).collect_vec();
        for (operator, left, right) in iproduct!([Add, Subtract, Multiply, Divide, Modulo], &all, &all) {
            let bounds = left.apply(operator, *right);
            for result in iproduct!(left.values(), right.values()).filter_map(|(a, b)| operator.apply(a, b)) {
                assert!(bounds.contains(result), "{left} {operator:?} {right} gives {result}");
            }
        }
    }
}
