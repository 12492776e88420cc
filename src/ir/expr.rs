//! Expressions, and constructors that fold what is constant.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::{Bounds, Enumeration, StepSet, VariableId};

/// A scalar variable, or one element of an array.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub variable: VariableId,
    pub indices: Vec<Expr>,
}

impl From<VariableId> for Place {
    fn from(variable: VariableId) -> Self {
        Self { variable, indices: Vec::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    /// Euclidean: it goes with a remainder that is never negative.
    Divide,
    Modulo,
    /// C's: it rounds towards zero, and its remainder has the sign of the dividend.
    Quotient,
    Remainder,
    /// These are on two's complement.
    BitAnd,
    BitOr,
    BitXor,
    /// Front ends see to it that the distance is from 0 to 62.
    ShiftLeft,
    ShiftRight,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Operator {
    /// The result, or `None` for a division by zero.
    #[inline]
    pub fn apply(self, left: i64, right: i64) -> Option<i64> {
        Some(match self {
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::Multiply => left.wrapping_mul(right),
            Self::Divide => left.checked_div_euclid(right)?,
            Self::Modulo => left.checked_rem_euclid(right)?,
            Self::Quotient => left.checked_div(right)?,
            Self::Remainder => left.checked_rem(right)?,
            Self::BitAnd => left & right,
            Self::BitOr => left | right,
            Self::BitXor => left ^ right,
            Self::ShiftLeft => left.wrapping_shl(right as u32),
            Self::ShiftRight => left.wrapping_shr(right as u32),
            Self::Equal => (left == right).into(),
            Self::NotEqual => (left != right).into(),
            Self::Less => (left < right).into(),
            Self::LessOrEqual => (left <= right).into(),
            Self::Greater => (left > right).into(),
            Self::GreaterOrEqual => (left >= right).into(),
        })
    }

    pub fn compares(self) -> bool {
        self.opposite().is_some()
    }

    pub fn divides(self) -> bool {
        matches!(self, Self::Divide | Self::Modulo | Self::Quotient | Self::Remainder)
    }

    pub fn is_on_bits(self) -> bool {
        matches!(self, Self::BitAnd | Self::BitOr | Self::BitXor | Self::ShiftLeft | Self::ShiftRight)
    }

    pub fn opposite(self) -> Option<Self> {
        match self {
            Self::Equal => Some(Self::NotEqual),
            Self::NotEqual => Some(Self::Equal),
            Self::Less => Some(Self::GreaterOrEqual),
            Self::LessOrEqual => Some(Self::Greater),
            Self::Greater => Some(Self::LessOrEqual),
            Self::GreaterOrEqual => Some(Self::Less),
            _ => None,
        }
    }
}

/// A well-typed scalar expression. Evaluation goes from left to right, and stops as soon as the
/// value is known. An index outside its array and a division by zero are run-time errors.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    Bool(bool),
    Int(i64),
    Member(Arc<Enumeration>, usize),
    Read(Place),
    Not(Box<Expr>),
    All(Vec<Expr>),
    Any(Vec<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    /// The value beside the first condition that holds, or else the last expression.
    Case(Vec<(Expr, Expr)>, Box<Expr>),
    /// An integer, for which leaving the bounds is a run-time error.
    Within(Box<Expr>, Bounds),
    /// The number of messages in a queue.
    Length(VariableId),
    /// Whether the first message of a queue, or any, has these fields. `None` matches anything.
    Holds {
        queue: VariableId,
        pattern: Vec<Option<Expr>>,
        anywhere: bool,
    },
    /// Whether the step that led here was one of these. Only properties and fairness may ask.
    Took(StepSet),
    /// Whether a path from here passes a [`Mark`](super::StmtKind::Mark). It is the whole of a cover's condition.
    Passes(usize),
}

impl Expr {
    pub const TRUE: Self = Self::Bool(true);
    pub const FALSE: Self = Self::Bool(false);

    pub fn read(variable: VariableId) -> Self {
        Self::Read(variable.into())
    }

    /// The number of a constant.
    pub fn constant(&self) -> Option<i64> {
        match self {
            Self::Bool(value) => Some((*value).into()),
            Self::Int(value) => Some(*value),
            Self::Member(_, index) => Some(*index as i64),
            _ => None,
        }
    }

    pub fn all(operands: impl IntoIterator<Item = Self>) -> Self {
        Self::junction(true, operands)
    }

    pub fn any(operands: impl IntoIterator<Item = Self>) -> Self {
        Self::junction(false, operands)
    }

    fn junction(neutral: bool, operands: impl IntoIterator<Item = Self>) -> Self {
        let mut kept = Vec::new();
        for operand in operands {
            match operand {
                Self::Bool(value) if value == neutral => {}
                Self::All(inner) if neutral => kept.extend(inner),
                Self::Any(inner) if !neutral => kept.extend(inner),
                other => kept.push(other),
            }
            if kept.last() == Some(&Self::Bool(!neutral)) {
                // Earlier operands stay if evaluating them could be a run-time error.
                if !kept.iter().any(Self::may_fail) {
                    return Self::Bool(!neutral);
                }
                break;
            }
        }
        match kept.len() {
            0 => Self::Bool(neutral),
            1 => kept.remove(0),
            _ if neutral => Self::All(kept),
            _ => Self::Any(kept),
        }
    }

    pub fn implies(self, consequence: Self) -> Self {
        Self::any([!self, consequence])
    }

    pub fn equals(self, other: Self) -> Self {
        Self::binary(Operator::Equal, self, other)
    }

    pub fn plus(self, amount: i64) -> Self {
        Self::binary(if amount < 0 { Operator::Subtract } else { Operator::Add }, self, Self::Int(amount.abs()))
    }

    /// 1 if a condition holds, and 0 if not.
    pub fn counted(self) -> Self {
        Self::if_else(self, Self::Int(1), Self::Int(0))
    }

    /// Whether a number is other than 0.
    pub fn is_nonzero(self) -> Self {
        match self {
            Self::Case(arms, last) if arms.iter().all(|(_, value)| value.constant().is_some()) => {
                Self::case(arms.into_iter().map(|(test, value)| (test, value.is_nonzero())), last.is_nonzero())
            }
            other => !other.equals(Self::Int(0)),
        }
    }

    pub fn binary(operator: Operator, left: Self, right: Self) -> Self {
        let folded = left.constant().zip(right.constant()).and_then(|(a, b)| operator.apply(a, b));
        match (folded, operator, left, right) {
            (Some(value), ..) if operator.compares() => Self::Bool(value != 0),
            (Some(value), ..) => Self::Int(value),
            (_, Operator::Add | Operator::Subtract, same, Self::Int(0))
            | (_, Operator::Add, Self::Int(0), same)
            | (_, Operator::Multiply, same, Self::Int(1))
            | (_, Operator::Equal, same, Self::Bool(true)) => same,
            (_, Operator::Equal, opposite, Self::Bool(false)) => !opposite,
            (_, Operator::Add | Operator::Subtract, Self::Binary(inner, base, first), Self::Int(second))
                if let (Operator::Add | Operator::Subtract, &Self::Int(first)) = (inner, &*first) =>
            {
                base.plus(inner.apply(0, first).and_then(|first| operator.apply(first, second)).unwrap_or(0))
            }
            (_, _, left, right) => Self::Binary(operator, left.into(), right.into()),
        }
    }

    pub fn case(arms: impl IntoIterator<Item = (Self, Self)>, mut otherwise: Self) -> Self {
        let mut kept = Vec::new();
        for (condition, value) in arms {
            match condition {
                Self::Bool(false) => {}
                Self::Bool(true) => {
                    otherwise = value;
                    break;
                }
                condition => kept.push((condition, value)),
            }
        }
        while kept.pop_if(|(condition, value)| *value == otherwise && !condition.may_fail()).is_some() {}
        // A few arms with constant truth values read better as `and` and `or`.
        if kept.len() <= 4 && kept.iter().all(|(_, value)| matches!(value, Self::Bool(_))) {
            return kept.into_iter().rfold(otherwise, |rest, (condition, value)| match value {
                Self::Bool(true) => Self::any([condition, rest]),
                _ => Self::all([!condition, rest]),
            });
        }
        Self::Case(kept, otherwise.into())
    }

    pub fn if_else(condition: Self, then: Self, otherwise: Self) -> Self {
        Self::case([(condition, then)], otherwise)
    }

    /// The operands of a conjunction; any other expression is its own only conjunct.
    pub fn conjuncts(&self) -> &[Self] {
        match self {
            Self::All(operands) => operands,
            other => std::slice::from_ref(other),
        }
    }

    /// Whether the form of the expression allows a run-time error, whatever the types.
    pub fn may_fail(&self) -> bool {
        self.contains(&|part| match part {
            Self::Read(place) => !place.indices.is_empty(),
            Self::Binary(operator, ..) => operator.divides(),
            Self::Within(..) => true,
            _ => false,
        })
    }

    pub fn children(&self) -> SmallVec<[&Self; 4]> {
        match self {
            Self::Bool(_) | Self::Int(_) | Self::Member(..) | Self::Length(_) | Self::Took(_) | Self::Passes(_) => {
                SmallVec::new()
            }
            Self::Read(place) => place.indices.iter().collect(),
            Self::Not(operand) | Self::Within(operand, _) => smallvec![&**operand],
            Self::All(operands) | Self::Any(operands) => operands.iter().collect(),
            Self::Binary(_, left, right) => smallvec![&**left, &**right],
            Self::Case(arms, otherwise) => {
                arms.iter().flat_map(|(condition, value)| [condition, value]).chain([&**otherwise]).collect()
            }
            Self::Holds { pattern, .. } => pattern.iter().flatten().collect(),
        }
    }

    /// Visits the expression and everything in it.
    pub fn walk<'e>(&'e self, visit: &mut impl FnMut(&'e Self)) {
        visit(self);
        self.children().into_iter().for_each(|child| child.walk(visit));
    }

    pub fn contains(&self, wanted: &impl Fn(&Self) -> bool) -> bool {
        wanted(self) || self.children().into_iter().any(|child| child.contains(wanted))
    }

    pub fn size(&self) -> usize {
        1 + self.children().into_iter().map(Self::size).sum::<usize>()
    }

    pub fn depth(&self) -> usize {
        1 + self.children().into_iter().map(Self::depth).max().unwrap_or(0)
    }

    /// The variables that the expression reads, each as often as it is mentioned.
    pub fn reads(&self) -> Vec<VariableId> {
        let mut found = Vec::new();
        self.walk(&mut |part| match part {
            Self::Read(Place { variable, .. }) | Self::Length(variable) | Self::Holds { queue: variable, .. } => {
                found.push(*variable);
            }
            _ => {}
        });
        found
    }

    /// Rebuilds the expression from the leaves up, passing each part through `change`.
    pub fn rewrite(&self, change: &mut impl FnMut(Self) -> Self) -> Self {
        let mut inner = |child: &Self| child.rewrite(change);
        let rebuilt = match self {
            Self::Bool(_) | Self::Int(_) | Self::Member(..) | Self::Length(_) | Self::Took(_) | Self::Passes(_) => {
                self.clone()
            }
            Self::Read(Place { variable, indices }) => {
                Self::Read(Place { variable: *variable, indices: indices.iter().map(inner).collect() })
            }
            Self::Not(operand) => !inner(operand),
            Self::All(operands) => Self::All(operands.iter().map(inner).collect()),
            Self::Any(operands) => Self::Any(operands.iter().map(inner).collect()),
            Self::Binary(operator, left, right) => Self::Binary(*operator, inner(left).into(), inner(right).into()),
            Self::Case(arms, otherwise) => {
                let arms = arms.iter().map(|(condition, value)| (inner(condition), inner(value)));
                Self::Case(arms.collect(), inner(otherwise).into())
            }
            Self::Within(operand, bounds) => Self::Within(inner(operand).into(), *bounds),
            Self::Holds { queue, pattern, anywhere } => Self::Holds {
                queue: *queue,
                pattern: pattern.iter().map(|field| field.as_ref().map(&mut inner)).collect(),
                anywhere: *anywhere,
            },
        };
        // A negation may have folded into a part that has been changed already.
        if matches!(self, Self::Not(_)) && !matches!(rebuilt, Self::Not(_)) {
            return rebuilt;
        }
        change(rebuilt).folded()
    }

    fn folded(self) -> Self {
        match self {
            Self::All(operands) => Self::all(operands),
            Self::Any(operands) => Self::any(operands),
            Self::Binary(operator, left, right) => Self::binary(operator, *left, *right),
            Self::Case(arms, otherwise) => Self::case(arms, *otherwise),
            other => other,
        }
    }
}

impl Default for Expr {
    fn default() -> Self {
        Self::FALSE
    }
}

impl std::ops::Not for Expr {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::Bool(value) => Self::Bool(!value),
            Self::Not(operand) => *operand,
            Self::Binary(operator, left, right) if let Some(opposite) = operator.opposite() => {
                Self::Binary(opposite, left, right)
            }
            other => Self::Not(other.into()),
        }
    }
}
