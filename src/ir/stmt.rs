//! The statements that make up a command's body.

use std::sync::Arc;

use super::{ComponentId, Expr, Legend, Model, Place, VariableId};
use crate::source::Span;

/// A loop that goes round more often than this is a run-time error.
pub const MOST_ROUNDS: u32 = 1 << 22;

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
    /// It makes no choices.
    While(Expr, Block),
    /// Where the condition is false, this path is no step at all.
    Assume(Expr),
    /// Where the condition is false, `assertions` fails and the path goes on.
    Assert(Expr),
    /// Where the condition is false, the path ends in a run-time error, for the reason given.
    Require(Expr, Option<Arc<str>>),
    /// This path is no step, though its command counts as enabled.
    Discard,
    /// Changes nothing: [`Expr::Passes`] asks for it.
    Mark(usize),
    /// The path needs the [`Room`](super::Room) that has this number. It goes on, but only to find more needs.
    Outgrow(Expr),
    /// Adds a message at the end of a queue, or if `sorted` before the first greater one. The guard sees
    /// to it that there is room. The values do not read the queue.
    Push {
        queue: VariableId,
        values: Vec<Expr>,
        sorted: bool,
    },
    /// Copies a message's fields to places, and removes it unless `keep`. The guard sees to it that
    /// the message is there. Each place has constant indices and a type that covers its field.
    Take {
        queue: VariableId,
        position: Position,
        into: Vec<Option<Place>>,
        keep: bool,
    },
    /// Changes nothing: says what a sequence chart shows here. The payload is part of the step's
    /// label, and evaluating it must be no run-time error that the body would not have without it.
    Show(Message),
}

/// Which of a queue's messages is meant.
#[derive(Clone, Debug)]
pub enum Position {
    At(usize),
    /// The first that has these fields. `None` matches anything, and only such fields are copied.
    Matching(Vec<Option<Expr>>),
}

#[derive(Clone, Debug)]
pub struct Message {
    pub fate: Fate,
    pub name: String,
    pub from: Party,
    pub to: Vec<Party>,
    pub payload: Vec<Expr>,
    /// How to show the payload, as far as the types of its expressions do not say.
    pub legends: Vec<Option<Arc<Legend>>>,
}

impl Message {
    pub fn show(&self, model: &Model, payload: &[i64]) -> Vec<String> {
        let show = |(index, value): (usize, &i64)| match self.legends.get(index) {
            Some(Some(legend)) => legend.show(*value),
            _ => model.type_of(&self.payload[index]).show(*value),
        };
        payload.iter().enumerate().map(show).collect()
    }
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
            Self::If(only, ..)
            | Self::While(only, _)
            | Self::Assume(only)
            | Self::Assert(only)
            | Self::Require(only, _)
            | Self::Outgrow(only) => vec![only],
            Self::Push { values, .. } | Self::Show(Message { payload: values, .. }) => values.iter().collect(),
            Self::Take { position: Position::Matching(pattern), .. } => pattern.iter().flatten().collect(),
            Self::Take { .. } | Self::Discard | Self::Mark(_) => Vec::new(),
        }
    }

    pub fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Assign(place, value) => place.indices.iter_mut().chain([value]).collect(),
            Self::Choose(place) => place.indices.iter_mut().collect(),
            Self::If(only, ..)
            | Self::While(only, _)
            | Self::Assume(only)
            | Self::Assert(only)
            | Self::Require(only, _)
            | Self::Outgrow(only) => vec![only],
            Self::Push { values, .. } | Self::Show(Message { payload: values, .. }) => values.iter_mut().collect(),
            Self::Take { position: Position::Matching(pattern), .. } => pattern.iter_mut().flatten().collect(),
            Self::Take { .. } | Self::Discard | Self::Mark(_) => Vec::new(),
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
            match &stmt.kind {
                StmtKind::If(_, then, otherwise) => pending.extend(then.iter().chain(otherwise).rev()),
                StmtKind::While(_, body) => pending.extend(body.iter().rev()),
                _ => {}
            }
        }
        found
    }

    /// Replaces each statement in a block, innermost first, by what `change` makes of it.
    pub fn replace_in(block: &mut Block, change: &mut impl FnMut(Self) -> Block) {
        for mut stmt in std::mem::take(block) {
            match &mut stmt.kind {
                StmtKind::If(_, then, otherwise) => {
                    Self::replace_in(then, change);
                    Self::replace_in(otherwise, change);
                }
                StmtKind::While(_, body) => Self::replace_in(body, change),
                _ => {}
            }
            block.extend(change(stmt));
        }
    }

    /// How many statements and parts of expressions a block has.
    pub fn size_of(block: &[Self]) -> usize {
        Self::all_in(block)
            .into_iter()
            .map(|stmt| 1 + stmt.kind.exprs().into_iter().map(Expr::size).sum::<usize>())
            .sum()
    }

    /// A run-time error unless a condition holds.
    pub fn require(condition: Expr, reason: impl FnOnce() -> String, span: Span) -> Option<Self> {
        (condition != Expr::TRUE).then(|| StmtKind::Require(condition, Some(reason().into())).at(span))
    }

    /// The block beside the first condition that holds, or else the last block.
    pub fn cases(mut arms: Vec<(Expr, Block)>, otherwise: Block, span: Span) -> Block {
        const LONGEST_CHAIN: usize = 100;
        if arms.len() <= LONGEST_CHAIN {
            return arms
                .into_iter()
                .rfold(otherwise, |rest, (condition, then)| Self::branch(condition, then, rest, span));
        }
        // Halving keeps the nesting shallow.
        let later = arms.split_off(arms.len() / 2);
        let is_early = Expr::any(arms.iter().map(|(condition, _)| condition.clone()));
        Self::branch(is_early, Self::cases(arms, Vec::new(), span), Self::cases(later, otherwise, span), span)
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
