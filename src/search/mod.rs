//! Explicit exploration of a [`Space`](crate::space::Space). It runs on the threads of the current
//! rayon pool, and nothing that it reports of a finished level depends on how many there are.

mod breadth_first;
mod coverage;
mod distinct;
mod expander;
mod forecast;
mod graph;
mod memory;
mod packed;
mod pages;
mod path;
mod probe;
mod recent;
mod rows;
mod set;
mod shares;
mod steps;
mod store;
mod sweep;
mod table;
mod thinning;
mod unfolding;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

pub use breadth_first::{Search, Sighting};
pub use coverage::Coverage;
pub use graph::{Edge, Graph, Node, reserved};
pub use memory::{available_memory, spare_address_space};
pub use probe::Probe;
pub use sweep::{Marks, nodes_in, settle};
pub use thinning::Thinning;
pub use unfolding::{Unfolding, stride};

/// Those of the current pool, or one outside any.
fn threads() -> usize {
    rayon::current_thread_index().map_or(1, |_| rayon::current_num_threads())
}

/// What a search may use.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Bytes for states, tables and graphs.
    pub memory: u64,
    pub states: u64,
}

/// Why a search ended before it had seen everything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// Or the space has failed, and knows why.
    Memory,
    MaxStates,
    Interrupted,
    LargeFormula,
}

/// A running search as other threads see it.
#[derive(Debug, Default)]
pub struct Progress {
    pub states: AtomicU64,
    /// The states whose steps have been taken.
    pub expanded: AtomicU64,
    pub transitions: AtomicU64,
    pub depth: AtomicU64,
    pub bytes: AtomicU64,
    interrupted: AtomicBool,
}

impl Progress {
    /// Asks the search to stop soon. Returns whether it had been asked before.
    pub fn interrupt(&self) -> bool {
        self.interrupted.swap(true, Relaxed)
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Relaxed)
    }

    pub(crate) fn proceed(&self) -> Result<(), Stop> {
        if self.is_interrupted() { Err(Stop::Interrupted) } else { Ok(()) }
    }
}
