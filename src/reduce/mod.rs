//! Spaces that have fewer states than the one they wrap, and the same deadlocks, failures and watched facts.

mod conflicts;
pub mod family;
mod permutation;
pub mod scalarsets;
mod signatures;
mod stubborn;
mod symmetric;

pub use permutation::Symmetry;
pub use stubborn::Stubborn;
pub use symmetric::Symmetric;
