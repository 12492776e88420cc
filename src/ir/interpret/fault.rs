//! Run-time errors, and the other ways in which a path ends.

use std::fmt;
use std::sync::Arc;

use crate::ir::{Bounds, MOST_IN_A_TURN, MOST_ROUNDS};
use crate::source::Span;

/// A run-time error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    Value {
        value: i64,
        allowed: Bounds,
        target: Option<String>,
    },
    Index {
        value: i64,
        allowed: Bounds,
        array: String,
    },
    Undefined(String),
    DivisionByZero,
    Requirement(Option<Arc<str>>),
    EndlessLoop,
    EndlessTurn,
    /// The model must be made again, with more [`Room`](crate::ir::Room).
    NoRoom,
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Value { value, allowed, target: Some(target) } => {
                write!(out, "{value} is outside the range {allowed} of `{target}`")
            }
            Self::Value { value, allowed, target: None } => write!(out, "{value} is outside the range {allowed}"),
            Self::Index { value, allowed, array } => {
                write!(out, "the index {value} is outside the range {allowed} of `{array}`")
            }
            Self::Undefined(name) => write!(out, "`{name}` is undefined"),
            Self::DivisionByZero => write!(out, "division by zero"),
            Self::Requirement(reason) => write!(out, "{}", reason.as_deref().unwrap_or("a run-time check fails")),
            Self::EndlessLoop => write!(out, "the loop has not ended after {MOST_ROUNDS} rounds"),
            Self::EndlessTurn => write!(out, "the atomic sequence has not ended after {MOST_IN_A_TURN} states"),
            Self::NoRoom => {
                write!(out, "this needs a process, a channel or a depth of calls that only `check` makes room for")
            }
        }
    }
}

/// How a path through a body ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Completed,
    /// An `assume` was false, so this is no step.
    Blocked,
    /// It is no step, but its command counts as enabled.
    Discarded,
    Error(Box<Fault>, Span),
}
