//! One program's space with its limits, on which searches are started.

use super::outcome::Figures;
use super::{Context, Halt, NO_FAIR_RUN, safety};
use crate::ir::lazy::Failure;
use crate::ir::{Model, Program};
use crate::native::{self, Tiered};
use crate::search::{Limits, Search, Stop, Unfolding};
use crate::source::Diagnostic;
use crate::space::Space;

pub struct Stage<'s> {
    pub context: &'s Context<'s>,
    pub limits: Limits,
    model: &'s Model,
    program: &'s Program,
    pub space: &'s Tiered<'s>,
}

impl Context<'_> {
    pub fn on_stage<T>(&self, model: &Model, program: &Program, job: impl FnOnce(&Stage) -> T) -> T {
        let progress = self.listener.progress();
        let unavailable =
            |reason: String| self.told_of_interpreter.call_once(|| self.listener.stays_interpreted(&reason));
        native::with_space(program, self.resources.engine, &|| progress.is_interrupted(), &unavailable, |space| {
            let memory = self.resources.memory_budget();
            // The store of states needs far less than their terms do.
            model.lazy.iter().for_each(|lazy| lazy.system.begin(memory - memory / 8));
            let limits = Limits { memory, states: self.resources.max_states.unwrap_or(u64::MAX) };
            job(&Stage { context: self, limits, model, program, space })
        })
    }
}

impl Stage<'_> {
    pub fn with_at_most(&self, states: u64) -> Self {
        Self { limits: Limits { states: self.limits.states.min(states), ..self.limits }, ..*self }
    }

    /// Finds the initial states of its own space or a reduction of that, and lets `explore` go on from there.
    pub fn search<'o>(
        &'o self,
        space: &'o dyn Space,
        explore: impl FnOnce(&mut Search<'o>) -> Result<(), Halt>,
    ) -> Result<Figures, Diagnostic> {
        let mut figures = Figures::default();
        let search = Search::new(space, self.model.commands.len(), self.limits, self.context.listener.progress());
        let result = search.map_err(Halt::from).and_then(|mut search| {
            let started =
                search.start().map_err(Halt::from).and_then(|facts| self.check_start(&facts, search.states()));
            let result = started.and_then(|()| explore(&mut search));
            (figures.states, figures.transitions) = (search.states(), search.transitions());
            (figures.complete, figures.depth, figures.bytes) = (search.is_complete(), search.deepest(), search.bytes());
            result
        });
        Ok(self.finished(Figures { stopped: result.err().map(|halt| self.reason(halt)).transpose()?, ..figures }))
    }

    pub fn unfolding(&self) -> Result<Unfolding<'_>, Halt> {
        let unfolding =
            Unfolding::new(self.space, self.model.commands.len(), self.limits, self.context.listener.progress())?;
        self.check_start(&unfolding.initial_facts, unfolding.initial.len() as u64).map(|()| unfolding)
    }

    fn check_start(&self, facts: &[u32], states: u64) -> Result<(), Halt> {
        safety::check_start(self.model, self.program, facts, states).map_err(Halt::BadModel)
    }

    pub fn figures_of(unfolding: &Unfolding) -> Figures {
        Figures {
            states: unfolding.graph.nodes() as u64,
            transitions: unfolding.transitions(),
            depth: unfolding.depth(),
            complete: unfolding.is_complete(),
            bytes: unfolding.bytes(),
            ..Figures::default()
        }
    }

    pub fn finished(&self, figures: Figures) -> Figures {
        Figures { engine: self.space.engine(), seconds: self.context.started.elapsed().as_secs_f64(), ..figures }
    }

    /// Why there is no answer, unless the model is to blame.
    pub fn reason(&self, halt: Halt) -> Result<String, Diagnostic> {
        let lazy = self.model.lazy.as_ref().map(|lazy| &lazy.system);
        if let Some(Failure::Error(error)) = lazy.and_then(|system| system.failure()) {
            return Err(error);
        }
        let growth = || {
            let growth = lazy.and_then(|system| system.growth());
            growth.map_or(String::new(), |(text, span)| format!("; {text} ({})", self.context.sources.position(span)))
        };
        Ok(match halt {
            Halt::BadModel(error) => return Err(error),
            Halt::NoFairRun => NO_FAIR_RUN.into(),
            Halt::AfterFailure => "another check failed; `--keep-going` decides them all".into(),
            Halt::Stopped(Stop::Interrupted) => "interrupted".into(),
            Halt::Stopped(Stop::LargeFormula) => {
                "the formula's automaton is too large; check its parts one by one".into()
            }
            Halt::Stopped(Stop::MaxStates) => {
                format!("there are more than {} states (`--max-states`){}", self.limits.states, growth())
            }
            Halt::Stopped(Stop::Memory) => out_of_memory(self.limits.memory) + &growth(),
        })
    }
}

pub fn out_of_memory(budget: u64) -> String {
    format!("out of memory, with a budget of {} (`--memory`)", bytesize::ByteSize(budget))
}
