//! Models that are made small, and made again when a run needs more.
//!
//! How many processes a program starts, which channels reach which variables, and how deep a recursion goes show
//! only in its runs. A front end provides for what it knows of, and puts an
//! [`Outgrow`](super::StmtKind::Outgrow) in the way of the rest.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, PoisonError};

use indexmap::IndexSet;

use super::interpret::{Ending, Interpreter, Path};
use super::{Model, Stmt, StmtKind};
use crate::source::{Diagnostic, Sources};

/// A few random walks show most needs, for less than a search that has to start again.
const WALKS: usize = 12;
const STEPS_IN_A_WALK: usize = 250;
/// No more paths from one state are looked at.
const MOST_PATHS: usize = 200;

/// What the numbers mean is the front end's affair. They are in the order in which they were met.
pub type Needs = IndexSet<i64>;

type Maker = dyn Fn(&Sources, &Needs) -> Result<Model, Diagnostic> + Send + Sync;

/// The means to make a model again. Its copies share what has been found wanting.
#[derive(Clone)]
pub struct Room {
    make: Arc<Maker>,
    granted: Needs,
    wanted: Arc<Mutex<BTreeSet<i64>>>,
}

impl std::fmt::Debug for Room {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "room for {:?}", self.granted)
    }
}

impl Room {
    /// The model that `make` gives once it has room for all that some random runs need.
    pub fn fit(
        sources: &Sources,
        make: impl Fn(&Sources, &Needs) -> Result<Model, Diagnostic> + Send + Sync + 'static,
    ) -> Result<Model, Diagnostic> {
        Self::settle(sources, Arc::new(make), Needs::new())
    }

    fn settle(sources: &Sources, make: Arc<Maker>, mut granted: Needs) -> Result<Model, Diagnostic> {
        loop {
            let (model, known) = (make(sources, &granted)?, granted.len());
            if !model
                .blocks()
                .flat_map(|block| Stmt::all_in(block))
                .any(|stmt| matches!(stmt.kind, StmtKind::Outgrow(_)))
            {
                return Ok(model);
            }
            walk(&model, &mut granted);
            if granted.len() == known {
                return Ok(Model { room: Some(Self { make, granted, wanted: Arc::default() }), ..model });
            }
        }
    }

    pub fn want(&self, needs: impl IntoIterator<Item = i64>) {
        self.wanted.lock().unwrap_or_else(PoisonError::into_inner).extend(needs);
    }

    /// The model with room for what searches have wanted, unless they have wanted nothing.
    pub fn enlarged(&self, sources: &Sources) -> Result<Option<Model>, Diagnostic> {
        let mut granted = self.granted.clone();
        granted.extend(self.wanted.lock().unwrap_or_else(PoisonError::into_inner).iter());
        (granted.len() > self.granted.len()).then(|| Self::settle(sources, self.make.clone(), granted)).transpose()
    }
}

/// Adds what the first walk that needs anything needs.
fn walk(model: &Model, needs: &mut Needs) {
    let (interpreter, known) = (Interpreter::new(model), needs.len());
    let mut random = fastrand::Rng::with_seed(0);
    for _ in 0..WALKS {
        let mut state: Option<Vec<i64>> = None;
        for _ in 0..STEPS_IN_A_WALK {
            let (mut next, mut paths) = (None, 0);
            let visit = |path: Path| {
                needs.extend(path.notes.needs.iter().map(|(need, _)| need));
                if path.ending == Ending::Completed {
                    paths += 1;
                    next = (random.usize(..paths) == 0).then(|| path.target.to_vec()).or(next.take());
                }
                if paths < MOST_PATHS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            };
            match &state {
                Some(state) => _ = interpreter.steps(state, visit),
                None => _ = interpreter.initial(visit),
            }
            if next.is_none() || needs.len() > known {
                break;
            }
            state = next;
        }
        if needs.len() > known {
            return;
        }
    }
}
