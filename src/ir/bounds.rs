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
    pub const SHIFTS: Self = Self { low: 0, high: 62 };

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

    /// All the numbers that have no more bits than these, and a sign only if one of these has.
    pub fn whole_bits(self) -> Self {
        let high = i64::MAX.checked_shr(self.high.max(!self.low).max(0).leading_zeros() - 1).unwrap_or(0);
        Self { low: if self.low < 0 { !high } else { 0 }, high }
    }

    pub fn magnitude(self) -> i64 {
        self.low.saturating_abs().max(self.high.saturating_abs())
    }

    /// The result of a comparison, if it is the same for all values.
    pub fn compare(self, operator: Operator, right: Self) -> Option<bool> {
        let always = |operator| match operator {
            Operator::Equal => self == right && self.low == self.high,
            Operator::NotEqual => self.high < right.low || right.high < self.low,
            Operator::Less => self.high < right.low,
            Operator::LessOrEqual => self.high <= right.low,
            Operator::Greater => self.low > right.high,
            _ => self.low >= right.high,
        };
        if always(operator.opposite()?) { Some(false) } else { always(operator).then_some(true) }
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
            Operator::Quotient if right.low >= 0 => corners(|a, b| a / b, right.clamp(Self { low: 1, high: i64::MAX })),
            Operator::Divide | Operator::Quotient => Self { low: -self.magnitude(), high: self.magnitude() },
            Operator::Modulo | Operator::Remainder if self.low >= 0 && self.high < right.low => self,
            Operator::Modulo | Operator::Remainder => {
                let most = (right.magnitude() - 1).max(0);
                match operator {
                    Operator::Modulo if self.low < 0 => Self { low: 0, high: most },
                    _ => Self { low: self.low.clamp(-most, 0), high: self.high.clamp(0, most) },
                }
            }
            Operator::BitAnd if self.low >= 0 || right.low >= 0 => {
                let highs = [self, right].map(|own| if own.low >= 0 { own.high } else { i64::MAX });
                Self { low: 0, high: highs[0].min(highs[1]) }
            }
            Operator::BitAnd | Operator::BitOr | Operator::BitXor => self.hull(right).whole_bits(),
            Operator::ShiftLeft => corners(|value, by| value.saturating_mul(1 << by), right.clamp(Self::SHIFTS)),
            Operator::ShiftRight => corners(|value, by| value >> by, right.clamp(Self::SHIFTS)),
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
            Expr::Within(value, bounds) => {
                let ty = self.type_of(value);
                ty.resized(ty.bounds().clamp(*bounds))
            }
            Expr::Binary(operator, left, right) if !operator.compares() => {
                Scalar::Range(self.bounds(left).apply(*operator, self.bounds(right)))
            }
            Expr::Case(arms, otherwise) => match self.type_of(otherwise) {
                last if last.is_number() => {
                    last.resized(arms.iter().map(|(_, value)| self.bounds(value)).fold(last.bounds(), Bounds::hull))
                }
                other => other,
            },
            Expr::Bool(_)
            | Expr::Not(_)
            | Expr::All(_)
            | Expr::Any(_)
            | Expr::Binary(..)
            | Expr::Holds { .. }
            | Expr::Took(_)
            | Expr::Passes(_) => Scalar::Bool,
        }
    }

    pub fn bounds(&self, expr: &Expr) -> Bounds {
        match expr {
            Expr::Read(place) => self[place.variable].element().bounds(),
            _ => expr.constant().map_or_else(|| self.type_of(expr).bounds(), Bounds::only),
        }
    }

    /// An operator on numbers, left out where their types settle the result.
    pub fn operate(&self, operator: Operator, left: Expr, right: Expr) -> Expr {
        let (known, other) = (self.bounds(&left), self.bounds(&right));
        let is_natural = known.low >= 0 && other.low >= 0;
        match (operator, known.compare(operator, other)) {
            (_, Some(result)) if !left.may_fail() && !right.may_fail() => Expr::Bool(result),
            (Operator::Modulo | Operator::Remainder, _)
                if is_natural && known.high < other.low && !right.may_fail() =>
            {
                left
            }
            (Operator::Quotient, _) if is_natural => Expr::binary(Operator::Divide, left, right),
            (Operator::Remainder, _) if is_natural => Expr::binary(Operator::Modulo, left, right),
            _ => Expr::binary(operator, left, right),
        }
    }

    /// A value for which leaving some bounds is a run-time error.
    pub fn within(&self, value: Expr, bounds: Bounds) -> Expr {
        if bounds.covers(self.bounds(&value)) { value } else { Expr::Within(value.into(), bounds) }
    }

    /// The number within some bounds that differs from a value by a multiple of their count.
    pub fn wrapped(&self, value: Expr, bounds: Bounds) -> Expr {
        if bounds.covers(self.bounds(&value)) {
            return value;
        }
        Expr::binary(Operator::Modulo, value.plus(-bounds.low), Expr::Int(bounds.count() as i64)).plus(bounds.low)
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
        let operators = [Add, Subtract, Multiply, Divide, Modulo, Quotient, Remainder, BitAnd, BitOr, BitXor];
        for (operator, left, right) in iproduct!(operators.into_iter().chain([ShiftLeft, ShiftRight]), &all, &all) {
            if matches!(operator, ShiftLeft | ShiftRight) && right.low < 0 {
                continue;
            }
            let bounds = left.apply(operator, *right);
            for result in iproduct!(left.values(), right.values()).filter_map(|(a, b)| operator.apply(a, b)) {
                assert!(bounds.contains(result), "{left} {operator:?} {right} gives {result}");
            }
        }
    }
}
