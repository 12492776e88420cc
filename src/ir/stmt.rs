//! The statements that make up a command's body.

use super::{ComponentId, Expr, Place, VariableId};
use crate::source::Span;

pub type Block = Vec<Stmt>;

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    /// A value outside the place's type is a run-time error.
    Assign(Place, Expr),
    /// Goes on along one path for each value of the place's type.
    Choose(Place),
    If(Expr, Block, Block),
    /// Where the condition is false, this path is no step at all.
    Assume(Expr),
    /// Where the condition is false, `assertions` fails and the path goes on.
    Assert(Expr),
    /// Where the condition is false, the path ends in a run-time error.
    Require(Expr),
    /// Adds a message at the end of a queue, or where it keeps a sorted queue sorted. The guard sees
    /// to it that there is room.
    Push {
        queue: VariableId,
        values: Vec<Expr>,
        sorted: bool,
    },
    /// Copies a message's fields to places, and removes it unless `keep`. The guard sees to it that
    /// the message is there. Each place has constant indices and a type that covers its field.
    Take {
        queue: VariableId,
        position: usize,
        into: Vec<Option<Place>>,
        keep: bool,
    },
    /// Changes nothing: says what a sequence chart shows here. The payload is part of the step's
    /// label, and evaluating it must be no run-time error that the body would not have without it.
    Show(Message),
}

#[derive(Clone, Debug)]
pub struct Message {
    pub fate: Fate,
    pub name: String,
    pub from: Party,
    pub to: Vec<Party>,
    pub payload: Vec<Expr>,
}

/// What a step does with a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    Sent,
    /// Sent, but it will never arrive.
    Lost,
    Received,
    /// Received, but a copy stays behind.
    Duplicated,
}

/// One end of a message.
#[derive(Clone, Debug)]
pub enum Party {
    Component(ComponentId),
    Channel(String),
}

impl StmtKind {
    pub fn at(self, span: Span) -> Stmt {
        Stmt { kind: self, span }
    }

    /// The expressions that the statement itself evaluates, in order.
    pub fn exprs(&self) -> Vec<&Expr> {
        match self {
            Self::Assign(place, value) => place.indices.iter().chain([value]).collect(),
            Self::Choose(place) => place.indices.iter().collect(),
            Self::If(condition, ..) | Self::Assume(condition) | Self::Assert(condition) | Self::Require(condition) => {
                vec![condition]
            }
            Self::Push { values, .. } | Self::Show(Message { payload: values, .. }) => values.iter().collect(),
            Self::Take { into, .. } => into.iter().flatten().flat_map(|place| &place.indices).collect(),
        }
    }

    pub fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Assign(place, value) => place.indices.iter_mut().chain([value]).collect(),
            Self::Choose(place) => place.indices.iter_mut().collect(),
            Self::If(condition, ..) | Self::Assume(condition) | Self::Assert(condition) | Self::Require(condition) => {
                vec![condition]
            }
            Self::Push { values, .. } | Self::Show(Message { payload: values, .. }) => values.iter_mut().collect(),
            Self::Take { into, .. } => into.iter_mut().flatten().flat_map(|place| &mut place.indices).collect(),
        }
    }

    /// The variables that the statement itself writes.
    pub fn writes(&self) -> Vec<VariableId> {
        match self {
            Self::Assign(place, _) | Self::Choose(place) => vec![place.variable],
            Self::Push { queue, .. } => vec![*queue],
            Self::Take { queue, into, .. } => {
                into.iter().flatten().map(|place| place.variable).chain([*queue]).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Stmt {
    /// Every statement in a block, nested ones included, in the order written.
    pub fn all_in(block: &[Self]) -> Vec<&Self> {
        let mut found = Vec::new();
        let mut pending: Vec<_> = block.iter().rev().collect();
        while let Some(stmt) = pending.pop() {
            found.push(stmt);
            if let StmtKind::If(_, then, otherwise) = &stmt.kind {
                pending.extend(then.iter().chain(otherwise).rev());
            }
        }
        found
    }

    /// Replaces each statement in a block, innermost first, by what `change` makes of it.
    pub fn replace_in(block: &mut Block, change: &mut impl FnMut(Self) -> Block) {
        for mut stmt in std::mem::take(block) {
            if let StmtKind::If(_, then, otherwise) = &mut stmt.kind {
                Self::replace_in(then, change);
                Self::replace_in(otherwise, change);
            }
            block.extend(change(stmt));
        }
    }

    /// `if condition { then } else { otherwise }`, or just the branch that a constant picks.
    pub fn branch(condition: Expr, then: Block, otherwise: Block, span: Span) -> Block {
        match condition {
            Expr::Bool(true) => then,
            Expr::Bool(false) => otherwise,
            condition => vec![StmtKind::If(condition, then, otherwise).at(span)],
        }
    }
}
