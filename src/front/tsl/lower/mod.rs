//! Checks a TSL specification and turns it into a model.
//!
//! Families, quantifiers, loops and abbreviations are unrolled. Each process is a component whose
//! locations are the states of its equation and the points in its charts. Starting a transaction is
//! one command, and so is each event.

mod action;
mod channel;
mod chart;
mod declare;
mod define;
mod equation;
mod event;
mod expr;
mod fairness;
mod guard;
mod process;
mod property;
mod query;
mod scope;
mod transaction;
mod value;

use std::collections::{BTreeMap, HashMap, HashSet};

use super::MOST_ERRORS;
use super::syntax::{Item, Specification};
use crate::front::Settings;
use crate::ir::{ComponentId, Model, Scalar, VariableId};
use crate::source::{Diagnostic, Sources, Span};

pub use property::DIALECT;

/// How many expressions, statements and events the unrolled model may have.
const MAX_PARTS: usize = 2_000_000;

/// An error has been recorded, and what depends on the faulty part is skipped in silence.
#[derive(Clone, Copy)]
struct Reported;

type Lowered<T> = Result<T, Reported>;

struct Lowering<'a> {
    sources: &'a Sources,
    settings: &'a Settings,
    model: Model,
    errors: Vec<Diagnostic>,
    globals: HashMap<&'a str, (scope::Symbol<'a>, Span)>,
    /// The enumerations that each member belongs to.
    members: HashMap<&'a str, Vec<Scalar>>,
    processes: Vec<process::Process<'a>>,
    schemes: Vec<transaction::Scheme<'a>>,
    channels: Vec<channel::Channel>,
    /// The queue from one process to another.
    links: BTreeMap<(ComponentId, ComponentId), event::Link>,
    /// The commands, which go into the model once all are known.
    drafts: Vec<transaction::Draft>,
    /// Then, what properties can ask of each command.
    tags: Vec<Vec<event::Tag>>,
    all_transactions_known: bool,
    /// Variables for `din` by their process, and scratch ones; each by its type and its number.
    temporaries: HashMap<(Option<ComponentId>, Scalar, usize), VariableId>,
    temporary_counts: HashMap<Option<ComponentId>, usize>,
    frozen: HashSet<VariableId>,
    cells: usize,
    parts: usize,
    depth: usize,
    /// The abbreviations that are being expanded.
    expanding: Vec<Span>,
    used_defines: HashSet<Span>,
    pieces: property::Pieces<'a>,
}

pub fn lower(sources: &Sources, specification: &Specification, settings: &Settings) -> Result<Model, Vec<Diagnostic>> {
    let arenas = Default::default();
    let mut lowering = Lowering {
        sources,
        settings,
        model: Model { name: specification.name.text.clone(), ..Model::default() },
        errors: Vec::new(),
        globals: HashMap::new(),
        members: HashMap::new(),
        processes: Vec::new(),
        schemes: Vec::new(),
        channels: Vec::new(),
        links: BTreeMap::new(),
        drafts: Vec::new(),
        tags: Vec::new(),
        all_transactions_known: false,
        temporaries: HashMap::new(),
        temporary_counts: HashMap::new(),
        frozen: HashSet::new(),
        cells: 0,
        parts: 0,
        depth: 0,
        expanding: Vec::new(),
        used_defines: HashSet::new(),
        pieces: property::Pieces { arenas: &arenas, exprs: HashMap::new() },
    };
    let items = &specification.items[..];
    if !items.iter().any(|item| matches!(item, Item::Process(_))) {
        lowering.report(
            Diagnostic::at(specification.name.span, "this model has no process")
                .hint("declare one with `PROCESS name { ... }`"),
        );
    }
    lowering.declare(items);
    lowering.define_processes(items);
    lowering.define_transactions();
    lowering.define_initial_states(items);
    lowering.define_properties(items);
    lowering.model.proper_end = lowering.model.all_at_proper_ends();
    lowering.errors.sort_by_key(|error| error.places.first().map(|(span, _)| *span));
    if lowering.errors.is_empty() { Ok(lowering.model) } else { Err(lowering.errors) }
}

impl Lowering<'_> {
    /// Each member of a family would make the same mistake, so one place gets one error.
    fn report(&mut self, error: Diagnostic) -> Reported {
        let is_repeat = |known: &Diagnostic| !known.places.is_empty() && known.places.first() == error.places.first();
        if self.errors.len() < MOST_ERRORS && !self.errors.iter().any(is_repeat) {
            self.errors.push(error);
        }
        Reported
    }

    fn fail<T>(&mut self, span: Span, message: impl Into<String>, hint: impl Into<String>) -> Lowered<T> {
        Err(self.report(Diagnostic::at(span, message).hint(hint)))
    }

    /// Accounts for more parts of the unrolled model.
    fn charge(&mut self, parts: usize, span: Span) -> Lowered<()> {
        let before = self.parts;
        self.parts = before.saturating_add(parts);
        match (before > MAX_PARTS, self.parts > MAX_PARTS) {
            (_, false) => Ok(()),
            (true, _) => Err(Reported),
            _ => self.fail(
                span,
                format!("the model has more than {MAX_PARTS} parts once it is unrolled"),
                "use smaller families, or fewer nested quantifiers, loops and abbreviations",
            ),
        }
    }

    /// Lowers every item, so that each reports its own errors, and fails if any does.
    fn each<I, T>(
        &mut self,
        items: impl IntoIterator<Item = I>,
        mut lower: impl FnMut(&mut Self, I) -> Lowered<T>,
    ) -> Lowered<Vec<T>> {
        let results: Vec<_> = items.into_iter().map(|item| lower(self, item)).collect();
        results.into_iter().collect()
    }
}
