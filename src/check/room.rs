//! Starts a job again when its model turns out to need more room.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use super::{Check, Context, Listener, Resources};
use crate::ir::Model;
use crate::ir::pass::Keep;
use crate::search::Progress;
use crate::source::{Diagnostic, Sources};

/// How far to look for needs on behalf of a job that does no search of its own.
const STATES_LOOKED_AT: u64 = 500_000;

/// The result of the first run of `job` whose searches lacked nothing.
pub fn with_room<T, const N: usize>(
    models: [&Model; N],
    sources: &Sources,
    mut job: impl FnMut([&Model; N]) -> Result<T, Diagnostic>,
) -> Result<T, Diagnostic> {
    let mut models = models.map(Cow::Borrowed);
    loop {
        let (result, mut is_final) = (job(models.each_ref().map(|model| &**model)), true);
        for model in &mut models {
            if let Some(larger) = model.room.as_ref().map(|room| room.enlarged(sources)).transpose()?.flatten() {
                (*model, is_final) = (Cow::Owned(larger), false);
            }
        }
        if is_final {
            return result;
        }
    }
}

/// The model with room for all that a short search needs. What it still lacks is a run-time error.
pub fn with_likely_room<'m>(model: &'m Model, sources: &Sources) -> Result<Cow<'m, Model>, Diagnostic> {
    if model.room.is_none() {
        return Ok(Cow::Borrowed(model));
    }
    let (resources, progress) =
        (Resources { max_states: Some(STATES_LOOKED_AT), ..Resources::default() }, Progress::default());
    let context = Context::new(sources, &resources, &progress);
    with_room([model], sources, |[model]| {
        context.search_whole(model, Keep::Nothing, |_, _| Ok(())).map(|_| Cow::Owned(model.clone()))
    })
}

/// Does not tell of a failure again when a search that has started afresh finds it again.
pub struct TellsOnce<'l> {
    listener: &'l dyn Listener,
    told: Mutex<HashSet<String>>,
}

impl<'l> TellsOnce<'l> {
    pub fn new(listener: &'l dyn Listener) -> Self {
        Self { listener, told: Mutex::default() }
    }
}

impl Listener for TellsOnce<'_> {
    fn progress(&self) -> &Progress {
        self.listener.progress()
    }

    fn failed(&self, check: &Check) {
        let key = format!("{} {:?}", check.name, check.formula);
        if self.told.lock().unwrap_or_else(PoisonError::into_inner).insert(key) {
            self.listener.failed(check);
        }
    }

    fn stays_interpreted(&self, reason: &str) {
        self.listener.stays_interpreted(reason);
    }
}
