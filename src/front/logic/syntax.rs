//! A formula as it is written.

use crate::source::Span;

#[derive(Debug)]
pub struct Syntax {
    pub kind: Kind,
    pub span: Span,
    /// Nothing in it belongs to a logic, so it is a condition of the language.
    pub is_plain: bool,
    pub is_bracketed: bool,
}

#[derive(Debug)]
pub enum Kind {
    /// The language's own text.
    Raw,
    Constant(bool),
    /// A fixpoint's variable, a parameter, or a macro with its arguments.
    Name(String, Vec<Syntax>),
    Not(Box<Syntax>),
    And(Vec<Syntax>),
    Or(Vec<Syntax>),
    Implies(Box<Syntax>, Box<Syntax>),
    Iff(Box<Syntax>, Box<Syntax>),
    Quantified {
        is_all: bool,
        binders: Span,
        body: Box<Syntax>,
    },
    /// A path quantifier or a temporal operator, by its letter.
    Unary(char, Box<Syntax>),
    Binary(char, Box<Syntax>, Box<Syntax>),
    Modal {
        is_every: bool,
        is_weak: bool,
        way: Regular,
        body: Box<Syntax>,
    },
    Fixpoint {
        is_least: bool,
        name: String,
        body: Box<Syntax>,
    },
    Took(Actions),
}

/// Some actions, or all but those.
#[derive(Clone, Debug)]
pub struct Actions {
    pub is_complement: bool,
    pub names: Vec<Span>,
    pub span: Span,
}

/// A set of sequences of actions.
#[derive(Debug)]
pub enum Regular {
    Step(Actions),
    Sequence(Vec<Regular>),
    Choice(Vec<Regular>),
    /// Zero times or more, or else once or more.
    Repeat {
        way: Box<Regular>,
        at_least_once: bool,
    },
}

impl Kind {
    pub fn children(&self) -> Vec<&Syntax> {
        match self {
            Self::Raw | Self::Constant(_) | Self::Took(_) => Vec::new(),
            Self::Name(_, operands) | Self::And(operands) | Self::Or(operands) => operands.iter().collect(),
            Self::Implies(left, right) | Self::Iff(left, right) | Self::Binary(_, left, right) => vec![left, right],
            Self::Not(body)
            | Self::Quantified { body, .. }
            | Self::Unary(_, body)
            | Self::Modal { body, .. }
            | Self::Fixpoint { body, .. } => vec![body],
        }
    }
}

impl Syntax {
    pub fn new(kind: Kind, span: Span) -> Self {
        let is_shared = matches!(
            kind,
            Kind::Raw
                | Kind::Not(_)
                | Kind::And(_)
                | Kind::Or(_)
                | Kind::Implies(..)
                | Kind::Iff(..)
                | Kind::Quantified { .. }
        );
        Self {
            is_plain: is_shared && kind.children().iter().all(|child| child.is_plain),
            kind,
            span,
            is_bracketed: false,
        }
    }
}
