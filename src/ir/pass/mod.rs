//! Rewritings of a model that keep its behaviour. Each says what it needs to have been done first.

mod bags;
mod carried;
mod checks;
mod division;
pub mod effect;
mod queues;
mod slice;
mod steps;

pub use bags::sort_bags;
pub use carried::carried_variables;
pub use checks::{inside, is_defined, make_checks_explicit};
pub use division::make_division_portable;
pub use queues::replace_queues;
pub use slice::{Keep, slice};
pub use steps::{asks_about_steps, remember_steps};

use super::{Model, StmtKind};

/// Removes the statements of some kind.
pub fn remove_stmts(model: &mut Model, unwanted: impl Fn(&StmtKind) -> bool) {
    model.replace_stmts(|stmt| if unwanted(&stmt.kind) { Vec::new() } else { vec![stmt] });
}
