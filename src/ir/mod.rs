//! The guarded-command IR that every language becomes, and its meaning.
//!
//! A [`Model`] is variables, owned by components, and commands that change them atomically.
//! [`interpret`] defines what a model does. The [`pass`]es rewrite a model into a simpler one that
//! does the same.

mod access;
mod action;
mod bounds;
mod cells;
mod expr;
mod footprint;
mod formula;
pub mod interpret;
mod layout;
pub mod lazy;
pub mod liveness;
mod model;
pub mod pass;
mod program;
mod ranks;
mod record;
mod room;
mod stmt;
mod types;

pub use access::Access;
pub use action::ActionPattern;
pub use bounds::Bounds;
pub use cells::Cells;
pub use expr::{Expr, Operator, Place};
pub use footprint::{Footprints, Wait};
pub use formula::{Actions, Atom, Claim, Fairness, FairnessKind, Formula, Logic, Notation, Property};
pub use layout::{Layout, Slot};
pub use model::{
    Activity, Bag, Command, CommandId, Component, ComponentId, Location, MOST_IN_A_TURN, Model, Move, Order, Role,
    StepSet, Variable, VariableId,
};
pub use program::Program;
pub use ranks::{Group, Rank};
pub use record::{Fact, Shape};
pub use room::{Needs, Room};
pub use stmt::{Block, Fate, MOST_ROUNDS, Message, Party, Position, Stmt, StmtKind};
pub use types::{Enumeration, Legend, Queue, Scalar, Type};
