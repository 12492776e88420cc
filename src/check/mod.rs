//! Answers questions about a model, and picks the engine for them.

mod activity;
mod behaviour;
mod ctl;
mod evidence;
mod game;
mod idle;
mod ltl;
mod outcome;
mod plan;
mod question;
mod replay;
mod room;
mod rounds;
mod runs;
mod safety;
mod session;
mod simulation;
mod stage;
mod temporal;

use std::num::NonZeroUsize;
use std::sync::Once;
use std::time::Instant;

pub use activity::activity;
pub use behaviour::{Compared, Comparison, View, compare, view};
pub use game::{Ending, Opponent};
pub use outcome::{Assignment, Check, Figures, NeverRan, Reduction, Remark, Report, Run, Step, Transfer, Verdict};
pub use room::with_likely_room;
pub use simulation::{Choice, MOST_CHOICES, Simulation};

use crate::ir::pass::Keep;
use crate::ir::{Fairness, Model, Program, Role};
use crate::lts::Lts;
use crate::native::Engine;
use crate::search::{Progress, Search, Stop, available_memory};
use crate::source::{Diagnostic, Sources};
use question::Question;

const NO_FAIR_RUN: &str = "the model has no fair run";

/// How to search.
#[derive(Clone, Debug, Default)]
pub struct Resources {
    pub engine: Engine,
    /// By default, one for each core.
    pub threads: Option<NonZeroUsize>,
    /// In bytes. By default, most of what is available.
    pub memory: Option<u64>,
    pub max_states: Option<u64>,
}

impl Resources {
    fn memory_budget(&self) -> u64 {
        self.memory.unwrap_or_else(available_memory)
    }
}

/// What to check.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub resources: Resources,
    /// The checks to run, by name or by position among the properties. With none, all are run.
    pub only: Vec<String>,
    /// Assume weak fairness for every component.
    pub fair: bool,
    /// After a failure, still decide every check, however long it takes.
    pub keep_going: bool,
    /// Make no reduction that changes the number of states.
    pub exact: bool,
    /// How many states a search has before it starts again and leaves out steps. By default, enough for small
    /// models to have shortest counterexamples.
    pub whole_until: Option<u64>,
}

impl Options {
    /// The model with the fairness that is asked for.
    fn assumed_of(&self, model: &Model) -> Result<Model, Diagnostic> {
        let mut assumed = model.clone();
        if self.fair {
            model.lazy.iter().try_for_each(|lazy| Err(lazy.refusal("be fair to each process")))?;
            let weak =
                |id| Fairness::of_steps(model.steps_of(id), false, &model[id].name, model[model[id].control].span);
            assumed
                .fairness
                .extend(model.fair_to_all.clone().unwrap_or_else(|| model.component_ids().map(weak).collect()));
        }
        Ok(assumed)
    }
}

/// Hears of a run while it goes on.
pub trait Listener: Sync {
    /// The counters that the search keeps up to date, and the way to interrupt it.
    fn progress(&self) -> &Progress;

    /// A check has failed. The others may go on.
    fn failed(&self, _check: &Check) {}

    /// Native code cannot be had, so the search will be slower. Told at most once.
    fn stays_interpreted(&self, _reason: &str) {}
}

impl Listener for Progress {
    fn progress(&self) -> &Progress {
        self
    }
}

/// Decides the built-in checks and the model's properties.
pub fn check(
    model: &Model,
    sources: &Sources,
    options: &Options,
    listener: &dyn Listener,
) -> Result<Report, Diagnostic> {
    let listener = room::TellsOnce::new(listener);
    let context = Context::new(sources, &options.resources, &listener);
    room::with_room([model], sources, |[roomy]| {
        let assumed = options.assumed_of(roomy)?;
        let mut questions = Question::select(&assumed, sources, &options.only)?;
        let mut report = context.report(&assumed);
        context.in_pool(&assumed, || rounds::answer(&assumed, &mut questions, options, &context, &mut report))?;
        report.checks = questions.into_iter().filter_map(Question::into_check).collect();
        for Check { counterexample, witness, .. } in &mut report.checks {
            witness
                .iter_mut()
                .chain([counterexample])
                .for_each(|run| run.outgrew_the_model = !std::ptr::eq(model, roomy));
        }
        report.figures.seconds = context.started.elapsed().as_secs_f64();
        Ok(report)
    })
}

/// Decides the model's first property, and defends the verdict in a game. Gives why not, if the search is cut short.
pub fn play(
    model: &Model,
    sources: &Sources,
    options: &Options,
    listener: &dyn Listener,
    opponent: &mut dyn Opponent,
) -> Result<Result<Ending, String>, Diagnostic> {
    room::with_room([model], sources, |[model]| play_once(model, sources, options, listener, opponent))
}

fn play_once(
    model: &Model,
    sources: &Sources,
    options: &Options,
    listener: &dyn Listener,
    opponent: &mut dyn Opponent,
) -> Result<Result<Ending, String>, Diagnostic> {
    let (model, resources) = (&options.assumed_of(model)?, &options.resources);
    let mut questions = Question::select(model, sources, &["1".into()])?;
    let plan = plan::Plan::new(model, &questions.iter_mut().collect::<Vec<_>>(), plan::Reduce::Never);
    let property = &plan.model.properties[0];
    if !temporal::is_a_game(property, &plan) {
        let error = Diagnostic::at(property.span, "there is no game for this formula");
        return Err(error.hint("games are for the mu-calculus, and for CTL without fairness; `check` shows a run"));
    }
    Context::new(sources, resources, listener).on_stage(&plan.model, &plan.program, |stage| {
        let (mut game, replay) =
            (game::Game::new(&property.formula, &plan), replay::Replay::new(&plan.model, &plan.program, sources));
        let played = stage.unfolding().and_then(|mut unfolding| {
            let holds = game.decide(&mut unfolding)?;
            Ok(game.won(holds, &unfolding)?.play(&replay, opponent).map_err(|diverged| diverged.to_string()))
        });
        played.or_else(|halt| stage.reason(halt).map(Err))
    })
}

/// Counts the reachable states, and the distinct (source, label, target) triples.
pub fn size(
    model: &Model,
    sources: &Sources,
    resources: &Resources,
    listener: &dyn Listener,
) -> Result<Report, Diagnostic> {
    let context = Context::new(sources, resources, listener);
    let mut report = context.report(model);
    report.figures =
        room::with_room([model], sources, |[model]| context.search_whole(model, Keep::DistinctStates, |_, _| Ok(())))?;
    Ok(report)
}

/// The whole transition system, unless the search is cut short. The report then says why.
pub fn transition_system(
    model: &Model,
    sources: &Sources,
    resources: &Resources,
    listener: &dyn Listener,
) -> Result<(Option<Lts>, Report), Diagnostic> {
    let context = Context::new(sources, resources, listener);
    let (lts, figures) = room::with_room([model], sources, |[model]| {
        context.transition_system(model, Keep::DistinctStates, |_| Ok(()))
    })?;
    Ok((lts, Report { figures, ..context.report(model) }))
}

/// What every search of one run shares.
struct Context<'c> {
    sources: &'c Sources,
    resources: &'c Resources,
    listener: &'c dyn Listener,
    started: Instant,
    told_of_interpreter: Once,
}

/// Why a search gives no more answers.
#[derive(Clone)]
enum Halt {
    Stopped(Stop),
    /// A check has failed, and the others have had their share of states since.
    AfterFailure,
    NoFairRun,
    BadModel(Diagnostic),
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
    }
}

impl<'c> Context<'c> {
    fn new(sources: &'c Sources, resources: &'c Resources, listener: &'c dyn Listener) -> Self {
        Self { sources, resources, listener, started: Instant::now(), told_of_interpreter: Once::new() }
    }

    fn report(&self, model: &Model) -> Report {
        let inputs = model.variable_ids().filter(|id| model[*id].role == Role::Input).map(|id| model.full_name(id));
        let (figures, checks, sliced, reductions, never_ran) = Default::default();
        Report { model: model.name.clone(), figures, checks, inputs: inputs.collect(), sliced, reductions, never_ran }
    }

    fn in_pool<T: Send>(
        &self,
        model: &Model,
        job: impl FnOnce() -> Result<T, Diagnostic> + Send,
    ) -> Result<T, Diagnostic> {
        let wanted = self.resources.threads.or_else(|| std::thread::available_parallelism().ok());
        // A lazy component numbers its locations as it meets them, and traces follow those numbers.
        let threads = wanted.filter(|_| model.lazy.is_none()).map_or(1, NonZeroUsize::get);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(crate::STACK_BYTES).build();
        pool.map_err(|error| {
            Diagnostic::new(format!("cannot start {threads} threads: {error}")).hint("ask for fewer with `--threads`")
        })?
        .install(job)
    }

    /// `vet` may refuse the search before its graph is built.
    fn transition_system(
        &self,
        model: &Model,
        keep: Keep,
        vet: impl FnOnce(&Search) -> Result<(), Halt> + Send,
    ) -> Result<(Option<Lts>, Figures), Diagnostic> {
        let mut lts = None;
        let figures = self.search_whole(model, keep, |search, program| {
            vet(search)?;
            lts = Some(Lts::of_search(search, program)?);
            Ok(())
        })?;
        Ok((lts, figures))
    }

    /// Visits every state, with labelled steps, and then runs `job`.
    fn search_whole(
        &self,
        model: &Model,
        keep: Keep,
        job: impl FnOnce(&Search, &Program) -> Result<(), Halt> + Send,
    ) -> Result<Figures, Diagnostic> {
        self.in_pool(model, || {
            let program = Program::new(model.clone(), keep, true);
            let explore = |search: &mut Search| {
                while !search.is_complete() {
                    search.advance(&[], &mut Vec::new())?;
                }
                job(search, &program)
            };
            self.on_stage(model, &program, |stage| stage.search(stage.space, explore))
        })
    }
}
