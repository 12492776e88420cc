//! Answers questions about a model, and picks the engine for them.

mod ctl;
mod outcome;
mod question;
mod replay;
mod safety;
mod session;

use std::num::NonZeroUsize;
use std::sync::Once;
use std::time::Instant;

pub use outcome::{Assignment, Check, Figures, NeverRan, Remark, Report, Run, Step, Transfer, Verdict};

use crate::ir::lazy::Failure;
use crate::ir::pass::Keep;
use crate::ir::{Fairness, Model, Program, Role};
use crate::lts::Lts;
use crate::native::{self, Engine};
use crate::search::{self, Limits, Progress, Search, Stop};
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
    let mut model = model.clone();
    if options.fair {
        model.lazy.iter().try_for_each(|lazy| Err(lazy.refusal("be fair to each process")))?;
        let weak = |id| Fairness::of_steps(model.steps_of(id), false, &model[id].name, model[model[id].control].span);
        model.fairness.extend(model.component_ids().map(weak).collect::<Vec<_>>());
    }
    let mut questions = Question::select(&model, sources, &options.only)?;
    let context = Context::new(sources, &options.resources, listener);
    let mut report = context.report(&model);
    context.in_pool(&model, || session::answer(&model, &mut questions, options, &context, &mut report))?;
    report.checks = questions.into_iter().filter_map(Question::into_check).collect();
    report.figures.seconds = context.started.elapsed().as_secs_f64();
    Ok(report)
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
    report.figures = context.search_whole(model, |_, _| Ok(()))?;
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
    let (mut report, mut lts) = (context.report(model), None);
    report.figures = context.search_whole(model, |search, program| {
        lts = Some(Lts::of_search(search, program)?);
        Ok(())
    })?;
    Ok((lts, report))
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
        let (figures, checks, sliced, never_ran) = Default::default();
        Report { model: model.name.clone(), figures, checks, inputs: inputs.collect(), sliced, never_ran }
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

    /// Visits every state, with labelled steps, and then runs `job`.
    fn search_whole(
        &self,
        model: &Model,
        job: impl FnOnce(&Search, &Program) -> Result<(), Halt> + Send,
    ) -> Result<Figures, Diagnostic> {
        self.in_pool(model, || {
            let program = Program::new(model.clone(), Keep::DistinctStates, true);
            self.search(model, &program, |search| {
                while !search.is_complete() {
                    search.advance(&[], &mut Vec::new())?;
                }
                job(search, &program)
            })
        })
    }

    /// Finds the initial states of a model's program, and lets `explore` go on from there.
    fn search(
        &self,
        model: &Model,
        program: &Program,
        explore: impl FnOnce(&mut Search) -> Result<(), Halt>,
    ) -> Result<Figures, Diagnostic> {
        let progress = self.listener.progress();
        let unavailable =
            |reason: String| self.told_of_interpreter.call_once(|| self.listener.stays_interpreted(&reason));
        native::with_space(program, self.resources.engine, &|| progress.is_interrupted(), &unavailable, |space| {
            let memory = self.resources.memory.unwrap_or_else(search::available_memory);
            let limits = Limits { memory, states: self.resources.max_states.unwrap_or(u64::MAX) };
            // The store of states needs far less than their terms do.
            model.lazy.iter().for_each(|lazy| lazy.system.begin(memory - memory / 8));
            let mut figures = Figures::default();
            let result = Search::new(space, model.commands.len(), limits, progress).map_err(Halt::from).and_then(
                |mut search| {
                    let started = search.start().map_err(Halt::from);
                    let started = started
                        .and_then(|facts| safety::check_start(model, program, &facts, &search).map_err(Halt::BadModel));
                    let result = started.and_then(|()| explore(&mut search));
                    (figures.states, figures.transitions) = (search.states(), search.transitions());
                    (figures.complete, figures.depth, figures.bytes) =
                        (search.is_complete(), search.deepest(), search.bytes());
                    result
                },
            );
            if let Some(Failure::Error(error)) = model.lazy.as_ref().and_then(|lazy| lazy.system.failure()) {
                return Err(error);
            }
            let growth = || {
                let growth = model.lazy.as_ref().and_then(|lazy| lazy.system.growth());
                growth.map_or(String::new(), |(text, span)| format!("; {text} ({})", self.sources.position(span)))
            };
            figures.stopped = match result {
                Ok(()) => None,
                Err(Halt::BadModel(error)) => return Err(error),
                Err(Halt::NoFairRun) => Some(NO_FAIR_RUN.into()),
                Err(Halt::AfterFailure) => Some("another check failed; `--keep-going` decides them all".into()),
                Err(Halt::Stopped(Stop::Interrupted)) => Some("interrupted".into()),
                Err(Halt::Stopped(Stop::MaxStates)) => {
                    Some(format!("there are more than {} states (`--max-states`){}", limits.states, growth()))
                }
                Err(Halt::Stopped(Stop::Memory)) => Some(format!(
                    "out of memory, with a budget of {} (`--memory`){}",
                    bytesize::ByteSize(memory),
                    growth()
                )),
            };
            Ok(Figures { engine: space.engine(), seconds: self.started.elapsed().as_secs_f64(), ..figures })
        })
    }
}
