//! Reduced views of models, and comparisons between them.
//!
//! There are three ways to a model's behaviour, and which is quick cannot be known before: on the fly, part by part,
//! and a search of the whole. So they take turns, with budgets that grow.

use std::borrow::Cow;
use std::cell::RefCell;

use serde::Serialize;

use super::room::with_room;
use super::{Context, Figures, Halt, Listener, Resources, Verdict};
use crate::ir::lazy::Failure;
use crate::ir::pass::Keep;
use crate::ir::{Fact, Model};
use crate::lts::{self, Budget, Difference, Equivalence, Interpreted, Lts, Network, Relation, Selection, Stored};
use crate::search::{Search, Stop};
use crate::source::{Diagnostic, Sources};

/// The states that a search of the whole may find in each turn.
const TURNS: [u64; 3] = [1 << 20, 1 << 25, u64::MAX];

/// For each of those states, the bytes that the other ways may fill. They are slower by about as much.
const BYTES_ON_THE_FLY: u64 = 2;
const BYTES_FOR_PARTS: u64 = 32;

/// What is seen of a model. The figures are those of the reduced system, or say why there is none.
#[derive(Debug, Serialize)]
pub struct View {
    pub model: String,
    #[serde(flatten)]
    pub figures: Figures,
    #[serde(skip)]
    pub lts: Option<Lts>,
}

/// The figures are those of both systems together, as far as they were looked at, and after reduction.
#[derive(Debug, Serialize)]
pub struct Comparison {
    pub models: [String; 2],
    #[serde(flatten)]
    pub figures: Figures,
    pub checks: [Compared; 1],
}

#[derive(Debug, Serialize)]
pub struct Compared {
    pub name: &'static str,
    pub kind: &'static str,
    pub verdict: Verdict,
    #[serde(flatten)]
    pub difference: Option<Difference>,
}

/// A system that is equivalent to a model, with all the actions that the model is known to have.
struct Shrunk {
    lts: Lts,
    actions: Vec<String>,
}

enum Setback {
    /// A later turn may do.
    TooLarge,
    Stopped(Figures),
    BadInput(Diagnostic),
}

struct Observer<'o> {
    context: Context<'o>,
    selection: &'o Selection,
    modulo: Equivalence,
    budget: Budget<'o>,
}

pub fn view(
    model: &Model,
    sources: &Sources,
    (selection, modulo): (&Selection, Equivalence),
    resources: &Resources,
    listener: &dyn Listener,
) -> Result<View, Diagnostic> {
    let observer = Observer::new(Context::new(sources, resources, listener), selection, modulo);
    let (lts, figures) = with_room([model], sources, |[model]| {
        observer.check_names_early(&[model])?;
        observer.in_turns(|states| {
            let Shrunk { lts, actions } = observer.shrunk(model, states)?;
            selection.check_against(&actions).map_err(Setback::BadInput)?;
            let lts = lts.reduced_further(modulo, observer.budget).map_err(|stop| observer.stopped(stop))?;
            let counts = (lts.states().len(), lts.transition_count());
            Ok((lts, counts))
        })
    })?;
    Ok(View { model: model.name.clone(), figures, lts })
}

/// For a refinement, the specification comes first.
pub fn compare(
    models: [&Model; 2],
    sources: &Sources,
    (selection, relation): (&Selection, Relation),
    resources: &Resources,
    listener: &dyn Listener,
) -> Result<Comparison, Diagnostic> {
    let modulo = relation.modulo();
    if modulo.is_bisimilarity() && relation == Relation::Refines(modulo) {
        let error = Diagnostic::new(format!("there is no refinement in `{}`, which is a bisimilarity", modulo.name()));
        return Err(error.hint(
            "`--modulo` takes it; `--refines` takes trace, weak-trace, failures, failures-divergences and cffd",
        ));
    }
    let observer = Observer::new(Context::new(sources, resources, listener), selection, modulo);
    let (difference, figures) = with_room(models, sources, |models| {
        observer.check_names_early(&models)?;
        let mut shrunk = [None, None];
        observer.in_turns(|states| {
            if let Some(answer) = observer.on_the_fly(models, relation, states)? {
                return Ok(answer);
            }
            for (model, slot) in models.iter().zip(&mut shrunk).filter(|(_, slot)| slot.is_none()) {
                *slot = Some(observer.shrunk(model, states)?);
            }
            let [Some(first), Some(second)] = &shrunk else { unreachable!("both were just filled") };
            selection.check_against(&[&first.actions[..], &second.actions].concat()).map_err(Setback::BadInput)?;
            let (first, second) = (&first.lts, &second.lts);
            let difference =
                lts::compare(first, second, relation, observer.budget).map_err(|stop| observer.stopped(stop))?;
            Ok((
                difference,
                (first.states().len() + second.states().len(), first.transition_count() + second.transition_count()),
            ))
        })
    })?;
    let verdict =
        difference.as_ref().map_or(Verdict::Unknown, |own| if own.is_some() { Verdict::Fails } else { Verdict::Holds });
    let kind = if relation == Relation::Refines(modulo) { "refinement" } else { "equivalence" };
    let checks = [Compared { name: modulo.name(), kind, verdict, difference: difference.flatten() }];
    Ok(Comparison { models: models.map(|model| model.name.clone()), figures, checks })
}

/// The actions that can be read off a model. They lack their payloads.
fn declared_actions(model: &Model) -> Vec<String> {
    match Stored::behind(model) {
        Some(lts) => lts.labels[1..].to_vec(),
        None => model
            .commands
            .iter()
            .filter_map(|command| command.action.clone())
            .filter(|_| model.lazy.is_none())
            .collect(),
    }
}

/// An answer, with how many states and transitions it rests on.
type Counted<T> = (T, (usize, usize));

impl<'o> Observer<'o> {
    fn new(context: Context<'o>, selection: &'o Selection, modulo: Equivalence) -> Self {
        let bytes = context.resources.memory_budget();
        Self { budget: Budget { bytes, progress: context.listener.progress() }, context, selection, modulo }
    }

    /// A payload, or an action of a term, shows only in a search, so a name that might be one is checked later.
    fn check_names_early(&self, models: &[&Model]) -> Result<(), Diagnostic> {
        let actions: Vec<_> = models.iter().flat_map(|model| declared_actions(model)).collect();
        let may_show_later = models
            .iter()
            .any(|model| model.room.is_some() || (model.lazy.is_some() && Stored::behind(model).is_none()))
            || self.selection.show.iter().chain(&self.selection.hide).any(|pattern| pattern.contains('('));
        if may_show_later { Ok(()) } else { self.selection.check_against(&actions) }
    }

    fn in_turns<T>(
        &self,
        mut turn: impl FnMut(u64) -> Result<Counted<T>, Setback>,
    ) -> Result<(Option<T>, Figures), Diagnostic> {
        let (answer, figures) =
            match TURNS.into_iter().map(&mut turn).find(|result| !matches!(result, Err(Setback::TooLarge))) {
                Some(Ok((answer, (states, transitions)))) => (
                    Some(answer),
                    Figures {
                        states: states as u64,
                        transitions: transitions as u64,
                        complete: true,
                        ..Figures::default()
                    },
                ),
                Some(Err(Setback::Stopped(figures))) => (None, Figures { complete: false, ..figures }),
                Some(Err(Setback::BadInput(error))) => return Err(error),
                _ => unreachable!("the last turn has no limit of its own"),
            };
        Ok((answer, Figures { seconds: self.context.started.elapsed().as_secs_f64(), ..figures }))
    }

    fn stopped(&self, stop: Stop) -> Setback {
        let reason = if stop == Stop::Interrupted {
            "interrupted".into()
        } else {
            super::stage::out_of_memory(self.budget.bytes)
        };
        Setback::Stopped(Figures { stopped: Some(reason), ..Figures::default() })
    }

    fn share(&self, states: u64, bytes_each: u64) -> Budget<'o> {
        Budget { bytes: states.saturating_mul(bytes_each).min(self.budget.bytes / 4), ..self.budget }
    }

    /// `None` if the budget is spent first, or if it proves nothing.
    fn on_the_fly(
        &self,
        models: [&Model; 2],
        relation: Relation,
        states: u64,
    ) -> Result<Option<Counted<Option<Difference>>>, Setback> {
        let states = states.min(self.context.resources.max_states.unwrap_or(u64::MAX).saturating_mul(64));
        let (alphabet, budget) = (RefCell::<lts::Alphabet>::default(), self.share(states, BYTES_ON_THE_FLY));
        let lazy = || models.iter().filter_map(|model| model.lazy.as_ref()).map(|lazy| &lazy.system);
        lazy().for_each(|system| system.begin(self.budget.bytes / 4));
        let attempt = || {
            let [first, second] = models.map(|model| Interpreted::new(model, self.selection, &alphabet, budget));
            let (mut first, mut second) = (first?, second?);
            let difference = lts::compare_on_the_fly(&mut first, &mut second, relation, &alphabet, budget)?;
            Ok((difference, (first.found().0 + second.found().0, first.found().1 + second.found().1)))
        };
        let answer = attempt();
        let seen = alphabet.take().into_labels().into_iter().skip(1);
        let actions: Vec<_> = seen.chain(models.into_iter().flat_map(declared_actions)).collect();
        let names_are_sound = self.selection.check_against(&actions).is_ok();
        match (answer, lazy().find_map(|system| system.failure())) {
            (_, Some(Failure::Error(error))) => Err(Setback::BadInput(error)),
            (Err(Stop::Interrupted), _) => Err(self.stopped(Stop::Interrupted)),
            (answer, _) => Ok(answer
                .ok()
                .filter(|(difference, _)| names_are_sound && (difference.is_some() || !self.modulo.is_bisimilarity()))),
        }
    }

    fn shrunk(&self, model: &Model, states: u64) -> Result<Shrunk, Setback> {
        let mut actions = declared_actions(model);
        if let Some(network) = Network::of(model, self.selection) {
            match network.shrunk(self.modulo, self.share(states, BYTES_FOR_PARTS)) {
                Ok(lts) => return Ok(Shrunk { lts, actions }),
                Err(Stop::Interrupted) => return Err(self.stopped(Stop::Interrupted)),
                Err(_) => {}
            }
        }
        let whole = match Stored::behind(model) {
            Some(lts) => Cow::Borrowed(lts),
            None => {
                Cow::Owned(self.searched(model, states).inspect(|lts| actions.extend_from_slice(&lts.labels[1..]))?)
            }
        };
        let lts = self.selection.apply(whole).shrunk(self.modulo, self.budget).map_err(|stop| self.stopped(stop))?;
        Ok(Shrunk { lts, actions })
    }

    fn searched(&self, model: &Model, states: u64) -> Result<Lts, Setback> {
        let Context { sources, resources, listener, .. } = self.context;
        let vet = |search: &Search| {
            let error = Diagnostic::new(format!("`{}` has a run-time error, which cuts its runs short", model.name));
            let is_cut_short = search.coverage().has_seen(Fact::ERROR);
            if is_cut_short { Err(Halt::BadModel(error.hint("`forsooth check` shows a run to it"))) } else { Ok(()) }
        };
        let allowed = resources.max_states.unwrap_or(u64::MAX);
        let resources = Resources { max_states: Some(allowed.min(states)), ..resources.clone() };
        match Context::new(sources, &resources, listener)
            .transition_system(model, Keep::Nothing, vet)
            .map_err(Setback::BadInput)?
        {
            (Some(lts), _) => Ok(lts),
            (None, figures) if states < allowed && figures.states > states => Err(Setback::TooLarge),
            (None, figures) => Err(Setback::Stopped(figures)),
        }
    }
}
