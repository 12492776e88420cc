//! Rules, functions and laws, ready to run or to be written as Rust.

use crate::algebra::{OperatorId, Primitive, RelationId, SortId};
use crate::source::Span;

/// The number of a variable in its clause.
pub type Slot = usize;

pub const MOST_VARIABLES: usize = 32;
pub const MOST_PREMISES: usize = 16;

#[derive(Debug, Default)]
pub struct Rules {
    pub rules: Vec<Rule>,
    pub functions: Vec<Function>,
    /// Each has one argument, which is an operator.
    pub laws: Vec<Clause<Expr>>,
    /// Each has one argument, which is an operator, and gives a reason.
    pub refusals: Vec<Clause<String>>,
}

/// Where some terms match its arguments, and then its premises hold in turn, it has its result.
#[derive(Debug)]
pub struct Clause<T> {
    pub arguments: Vec<Pattern>,
    pub premises: Vec<Premise>,
    pub result: T,
    /// The name of each slot.
    pub variables: Vec<String>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Rule {
    pub name: String,
    pub relation: RelationId,
    /// Its one argument is the subject.
    pub clause: Clause<Conclusion>,
}

#[derive(Debug)]
pub struct Conclusion {
    pub label: Option<Expr>,
    pub target: Option<Expr>,
}

#[derive(Debug)]
pub struct Function {
    pub name: String,
    pub parameters: Vec<SortId>,
    pub result: SortId,
    /// The first that gives a value or an error counts.
    pub clauses: Vec<Clause<Result<Expr, String>>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pattern {
    Any,
    Bind(Slot),
    Equal(Expr),
    Operator(OperatorId, Vec<Pattern>),
    /// A list's first element, and the rest.
    Split(Box<Pattern>, Box<Pattern>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expr {
    Variable(Slot),
    Number(i64),
    Operator(OperatorId, Vec<Expr>),
    Primitive(Primitive, Vec<Expr>),
    /// It may have no value, and so may a lookup.
    Call(usize, Vec<Expr>),
    /// A map, and a key.
    Lookup(Vec<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// The subject of the rule's conclusion.
    Whole,
    Part(Slot),
}

#[derive(Clone, Debug)]
pub enum Premise {
    Moves {
        subject: Subject,
        relation: RelationId,
        label: Pattern,
        target: Pattern,
        span: Span,
    },
    /// There is no move whose label matches and meets the conditions.
    Refuses {
        subject: Subject,
        relation: RelationId,
        label: Pattern,
        conditions: Vec<Premise>,
        span: Span,
    },
    Matches(Pattern, Expr),
    /// The pattern matches each element in turn.
    Each(Pattern, Expr),
    /// A collection, and an element.
    Contains(Expr, Expr),
    /// Two numbers, and whether they may also be equal.
    Less(Expr, Expr, bool),
    Not(Vec<Premise>),
}

impl Expr {
    pub fn arguments(&self) -> &[Self] {
        match self {
            Self::Variable(_) | Self::Number(_) => &[],
            Self::Operator(_, arguments)
            | Self::Primitive(_, arguments)
            | Self::Call(_, arguments)
            | Self::Lookup(arguments) => arguments,
        }
    }

    pub fn uses(&self, slot: Slot) -> usize {
        usize::from(*self == Self::Variable(slot)) + self.arguments().iter().map(|own| own.uses(slot)).sum::<usize>()
    }
}

impl Pattern {
    /// The expressions that it compares with.
    pub fn exprs(&self) -> Vec<&Expr> {
        match self {
            Self::Any | Self::Bind(_) => Vec::new(),
            Self::Equal(expr) => vec![expr],
            Self::Operator(_, fields) => fields.iter().flat_map(Self::exprs).collect(),
            Self::Split(first, rest) => [first.exprs(), rest.exprs()].concat(),
        }
    }

    pub fn matches_anything(&self) -> bool {
        matches!(self, Self::Any | Self::Bind(_))
    }
}

impl Premise {
    pub fn exprs(&self) -> Vec<&Expr> {
        match self {
            Self::Moves { label, target, .. } => [label.exprs(), target.exprs()].concat(),
            Self::Refuses { label, conditions, .. } => {
                label.exprs().into_iter().chain(conditions.iter().flat_map(Self::exprs)).collect()
            }
            Self::Matches(pattern, expr) | Self::Each(pattern, expr) => [pattern.exprs(), vec![expr]].concat(),
            Self::Contains(first, second) | Self::Less(first, second, _) => vec![first, second],
            Self::Not(premises) => premises.iter().flat_map(Self::exprs).collect(),
        }
    }

    /// What it is about, if it is no side condition.
    pub fn subject(&self) -> Option<(Subject, RelationId, Span)> {
        match self {
            Self::Moves { subject, relation, span, .. } | Self::Refuses { subject, relation, span, .. } => {
                Some((*subject, *relation, *span))
            }
            _ => None,
        }
    }
}

impl<T> Clause<T> {
    /// The expressions in its arguments and its premises.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.arguments.iter().flat_map(Pattern::exprs).chain(self.premises.iter().flat_map(Premise::exprs))
    }

    /// The operator that its first argument must have, if any.
    pub fn operator(&self) -> Option<OperatorId> {
        if let Some(Pattern::Operator(id, _)) = self.arguments.first() { Some(*id) } else { None }
    }
}
