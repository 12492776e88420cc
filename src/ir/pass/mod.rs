//! Rewritings of a model that keep its behaviour. Each says what it needs to have been done first.

mod bags;
mod bits;
mod carried;
mod checks;
mod dead;
mod division;
pub mod effect;
mod initial;
mod loops;
mod merge;
mod narrow;
mod queues;
mod slice;
mod steps;
mod turns;

pub use bags::sort_bags;
pub use bits::replace_bit_operators;
pub use carried::{carried_variables, first_uses};
pub use checks::{inside, is_defined, succeeds};
pub use dead::{DeadCells, reset_dead_variables};
pub use division::make_division_portable;
pub use initial::constrain_start;
pub use loops::make_loops_explicit;
pub use merge::{Merged, merge_local_steps};
pub use narrow::{find_ranges, narrow};
pub use queues::replace_queues;
pub use slice::{Keep, slice};
pub use steps::{asks_about_steps, remember_steps};
pub use turns::{counts_steps, make_turns_explicit};

use super::{Model, StmtKind};

/// Removes the statements of some kind.
pub fn remove_stmts(model: &mut Model, unwanted: impl Fn(&StmtKind) -> bool) {
    model.replace_stmts(|stmt| if unwanted(&stmt.kind) { Vec::new() } else { vec![stmt] });
}
