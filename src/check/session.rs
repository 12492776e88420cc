//! Decides questions with as little search as will do.
//!
//! Each temporal property first gets a short try, in case it is settled near the start. Then one
//! breadth-first search decides all that single states show. Then the temporal properties go on.

use itertools::Itertools;

use super::outcome::{Figures, Reduction, Remark, Run, Verdict};
use super::plan::Plan;
use super::question::{Question, Subject};
use super::replay::{Diverged, Replay};
use super::safety::{self, Alarm};
use super::stage::Stage;
use super::{Context, Halt, NO_FAIR_RUN, Options, temporal};
use crate::ir::{Expr, Fact, Model, Property};
use crate::reduce::{Stubborn, Symmetric, Symmetry};
use crate::search::{Coverage, Probe, Search, Stop, Thinning, Unfolding};
use crate::source::Diagnostic;
use crate::space::{PackedPath, Space};

/// How many more states the open checks get once one has failed.
const STATES_AFTER_FAILURE: u64 = 3_000_000;
const STATES_AT_FIRST: u64 = 2000;

/// What a session has learnt beside the verdicts.
pub struct Findings {
    pub figures: Figures,
    /// What there is in the whole space, if that has been seen.
    pub coverage: Option<Coverage>,
    pub reductions: Vec<Reduction>,
}

pub fn decide(
    plan: &Plan,
    questions: Vec<&mut Question>,
    options: &Options,
    context: &Context,
    most_states: u64,
    has_failed: bool,
) -> Result<Findings, Diagnostic> {
    let Plan { model, program, .. } = plan;
    let built_in = [
        (program.has_dead_variables(), Reduction::DeadVariables),
        (!program.merged.hosts.is_empty(), Reduction::MergedSteps),
    ];
    context.on_stage(model, program, |stage| {
        let stage = &stage.with_at_most(most_states);
        let mut session = Session {
            plan,
            replay: Replay::new(model, program, context.sources),
            questions,
            options,
            stage,
            stubborn: &Stubborn::new(stage.space, program),
            failed_at: has_failed.then_some(0),
            figures: None,
            coverage: None,
            reductions: built_in.into_iter().filter_map(|(is_used, own)| is_used.then_some(own)).collect(),
        };
        let figures = session.run()?;
        let reductions = session.reductions.into_iter().sorted().dedup().collect();
        Ok(Findings { figures, coverage: session.coverage, reductions })
    })
}

fn no_fair_run(model: &Model) -> Diagnostic {
    let places = model.fairness.iter().map(|fairness| fairness.span).unique();
    let error = places.fold(Diagnostic::new(NO_FAIR_RUN), |error, span| error.place(span, ""));
    error.hint("no run meets all of these for ever, so every property would hold for no reason")
}

enum Explored {
    Enough,
    UntilSymmetryBroke,
}

struct Session<'s, 'q> {
    plan: &'s Plan,
    replay: Replay<'s>,
    questions: Vec<&'q mut Question>,
    options: &'s Options,
    stage: &'s Stage<'s>,
    stubborn: &'s Stubborn<'s>,
    /// How many states there were when the first check failed.
    failed_at: Option<u64>,
    /// Those of the breadth-first search, if there was one.
    figures: Option<Figures>,
    /// What there is in the whole space, if that has been seen.
    coverage: Option<Coverage>,
    reductions: Vec<Reduction>,
}

impl<'s> Session<'s, '_> {
    fn run(&mut self) -> Result<Figures, Diagnostic> {
        for mark in safety::marks_at_start(&self.replay).into_iter().unique() {
            let is_it = |(_, alarm): &(Fact, Alarm)| matches!(alarm, Alarm::Covered(atom) if atom.condition == Expr::Passes(mark));
            let covered =
                self.questions.iter_mut().zip(&self.plan.alarms).filter(|(_, alarms)| alarms.iter().any(is_it));
            covered.for_each(|(question, _)| question.check.verdict = Verdict::Holds);
        }
        let assertions = self.questions.iter().position(|question| question.subject == Subject::Assertions);
        let failure =
            assertions.filter(|_| self.plan.model.start_can_fail).and_then(|_| safety::failure_at_start(&self.replay));
        let Some((number, run)) = assertions.zip(failure) else { return self.run_searches() };
        self.refute(number, Ok(run));
        self.failed_at = Some(0);
        // There may be no initial state left to decide the others from.
        self.run_searches()
            .or_else(|error| Ok(self.stage.finished(Figures { stopped: Some(error.message), ..Figures::default() })))
    }

    fn run_searches(&mut self) -> Result<Figures, Diagnostic> {
        let has_temporal = (0..self.questions.len()).any(|number| self.temporal(number).is_some());
        let mut unfolding = has_temporal.then(|| self.stage.unfolding()).transpose();
        if let Ok(Some(unfolding)) = &mut unfolding {
            let may_thin = self.plan.may_thin() && self.plan.ignores_stuttering;
            unfolding.thinning = may_thin.then(|| Thinning::new(self.stubborn));
        }
        let mut stopped = None;
        if self.awaits_search() {
            if let Ok(Some(unfolding)) = &mut unfolding {
                self.try_briefly(unfolding);
            }
            self.search()?;
        }
        for number in 0..self.questions.len() {
            let Some(property) = self.temporal(number).filter(|_| self.questions[number].is_open()) else { continue };
            let outcome = match &mut unfolding {
                Ok(Some(unfolding)) => self.decide_in_full(number, property, unfolding),
                other => Err(other.as_ref().err().cloned().unwrap_or(Halt::AfterFailure)),
            };
            match outcome {
                // A failure that has been found may well be the cause, and must not be lost.
                Err(Halt::NoFairRun) if self.failed_at.is_none() => return Err(no_fair_run(&self.plan.model)),
                Err(halt) => {
                    stopped = Some(self.stage.reason(halt)?);
                    self.questions[number].check.reason.clone_from(&stopped);
                }
                Ok(()) => {}
            }
        }
        let local = unfolding.ok().flatten().map(|own| {
            let coverage = own.coverage();
            self.reductions.extend(coverage.has_seen(Fact::THINNED).then_some(Reduction::PartialOrder));
            let has_met_an_error = coverage.has_seen(Fact::ERROR);
            self.coverage = self.coverage.take().or(own.is_complete().then_some(coverage));
            (self.figures.is_none().then(|| Stage::figures_of(&own)), has_met_an_error)
        });
        let (local_figures, has_met_an_error) = local.unwrap_or_default();
        if let Some(unasked) = self.questions.iter_mut().find(|own| has_met_an_error && !own.is_asked && own.is_open())
        {
            unasked.is_asked = true;
            self.search()?;
        }
        self.note_idle_premises();
        let figures = local_figures.or(self.figures.take()).unwrap_or_default();
        Ok(self.stage.finished(Figures { stopped: figures.stopped.clone().or(stopped), ..figures }))
    }

    fn temporal(&self, number: usize) -> Option<&'s Property> {
        self.questions[number].temporal(&self.plan.model)
    }

    fn awaits_search(&self) -> bool {
        self.questions
            .iter()
            .zip(&self.plan.alarms)
            .any(|(question, alarms)| question.is_asked && question.is_open() && !alarms.is_empty())
    }

    fn try_briefly(&mut self, unfolding: &mut Unfolding) {
        for number in (0..self.questions.len()).filter(|number| self.plan.alarms[*number].is_empty()) {
            unfolding.limits.states = self.stage.limits.states.min(unfolding.graph.nodes() as u64 + STATES_AT_FIRST);
            // Whatever stops it now will stop it again, and is reported then.
            self.temporal(number).map(|property| self.decide(number, property, unfolding));
        }
    }

    fn decide_in_full(&mut self, number: usize, property: &Property, unfolding: &mut Unfolding) -> Result<(), Halt> {
        let share = self
            .failed_at
            .filter(|_| !self.options.keep_going)
            .map_or(u64::MAX, |states| states + STATES_AFTER_FAILURE);
        unfolding.limits.states = self.stage.limits.states.min(share);
        match self.decide(number, property, unfolding) {
            Err(Halt::Stopped(Stop::MaxStates)) if share < self.stage.limits.states => Err(Halt::AfterFailure),
            outcome => outcome,
        }
    }

    fn decide(&mut self, number: usize, property: &Property, unfolding: &mut Unfolding) -> Result<(), Halt> {
        let (holds, evidence) = temporal::decide(property, self.plan, unfolding)?;
        match (holds, evidence.map(|evidence| evidence.replay(unfolding, &self.replay))) {
            (false, run) => {
                self.refute(number, run.unwrap_or(Err(Diverged)));
                self.failed_at.get_or_insert(unfolding.graph.nodes() as u64);
            }
            (true, witness) => {
                let check = &mut self.questions[number].check;
                (check.verdict, check.witness) = (Verdict::Holds, witness.and_then(Result::ok));
            }
        }
        Ok(())
    }

    /// Searches until the space is complete, or no question waits for it.
    fn search(&mut self) -> Result<(), Diagnostic> {
        let mut symmetry = self.plan.symmetry();
        let figures = loop {
            match self.search_once(symmetry.as_ref())? {
                Some(figures) => break figures,
                None => symmetry = None,
            }
        };
        for number in (0..self.questions.len()).filter(|number| !self.plan.alarms[*number].is_empty()) {
            let is_temporal = self.temporal(number).is_some();
            let is_cover = self.plan.alarms[number].iter().any(|(_, alarm)| matches!(alarm, Alarm::Covered(_)));
            match &mut *self.questions[number] {
                question if !question.is_open() => {}
                question if figures.stopped.is_some() && question.is_asked => {
                    question.check.reason.clone_from(&figures.stopped)
                }
                _ if figures.complete && figures.stopped.is_none() && is_cover => {
                    let remark = Remark { after: 0, text: "no run reaches it".into(), place: None };
                    self.refute(number, Ok(Run { remarks: vec![remark], ..Run::default() }));
                }
                question if figures.complete && figures.stopped.is_none() && !is_temporal => {
                    question.check.verdict = Verdict::Holds
                }
                _ => {}
            }
        }
        self.figures = Some(figures);
        Ok(())
    }

    /// `None` if the model turns out to be less symmetric than it looks.
    fn search_once(&mut self, symmetry: Option<&Symmetry>) -> Result<Option<Figures>, Diagnostic> {
        let (stage, mut has_held) = (self.stage, true);
        let spaces: [&dyn Space; 2] = [stage.space, self.stubborn];
        let renamed = symmetry.map(|symmetry| spaces.map(|whole| Symmetric { whole, symmetry }));
        let [space, thinned] = renamed.as_ref().map_or(spaces, |both| both.each_ref().map(|own| own as &dyn Space));
        let figures = stage.search(space, |search| {
            search.thinning = self.plan.may_thin().then(|| Thinning::new(thinned));
            let result = self.explore(search, renamed.as_ref().map(|[whole, _]| whole));
            has_held = !matches!(result, Ok(Explored::UntilSymmetryBroke));
            if has_held {
                self.reductions.extend(search.has_seen(Fact::THINNED).then_some(Reduction::PartialOrder));
                self.reductions.extend(symmetry.map(|_| Reduction::Symmetry));
                if self.coverage.is_none() && result.is_ok() && search.is_complete() {
                    self.coverage = Some(search.coverage().shared_within(symmetry.map_or(&[], |own| &own.orbits)));
                }
            }
            result.map(drop)
        })?;
        Ok(has_held.then_some(figures))
    }

    fn explore(&mut self, search: &mut Search, symmetric: Option<&Symmetric>) -> Result<Explored, Halt> {
        let (mut wanted, mut sightings) = (self.wanted_facts(), Vec::new());
        let mut probe = Probe::default();
        while !search.is_complete() && self.awaits_search() {
            if !self.options.keep_going
                && self.failed_at.is_some_and(|states| search.states() > states + STATES_AFTER_FAILURE)
            {
                return Err(Halt::AfterFailure);
            }
            let result = search.advance(&wanted, &mut sightings);
            let mut order_shows = self.plan.order_shows.iter().flatten().filter(|_| symmetric.is_some());
            if order_shows.any(|fact| search.has_seen(*fact)) {
                return Ok(Explored::UntilSymmetryBroke);
            }
            let mut found = sightings.drain(..).map(|own| (own.fact, search.path_to(&own))).collect_vec();
            if found.is_empty() && result.is_ok() && !search.is_complete() {
                found.extend(probe.follow(search, &wanted));
            }
            for (fact, path) in found {
                let run = if let Some(symmetric) = symmetric { symmetric.unfold(&path) } else { Some(path) };
                let Some(mut run) = run else { return Ok(Explored::UntilSymmetryBroke) };
                run.may_be_long |= !self.plan.program.merged.hosts.is_empty();
                self.settle(fact, &run, search.states());
                wanted = self.wanted_facts();
            }
            result?;
        }
        Ok(Explored::Enough)
    }

    /// Decides the questions that wait for a fact, which is true at the end of a path.
    fn settle(&mut self, fact: Fact, path: &PackedPath, states: u64) {
        for (number, alarms) in self.plan.alarms.iter().enumerate() {
            let alarm = alarms.iter().find(|(own, _)| *own == fact).filter(|_| self.questions[number].is_open());
            match alarm.map(|(_, alarm)| (alarm, alarm.explain(&self.replay, path))) {
                Some((Alarm::Covered(_), Ok(run))) => {
                    let check = &mut self.questions[number].check;
                    (check.verdict, check.witness) = (Verdict::Holds, Some(run));
                }
                Some((_, run)) => {
                    self.refute(number, run);
                    self.failed_at.get_or_insert(states);
                }
                None => {}
            }
        }
    }

    fn wanted_facts(&self) -> Vec<u32> {
        let mut wanted = vec![0; self.plan.program.shape.facts];
        let open = self.plan.alarms.iter().zip(&self.questions).filter(|(_, question)| question.is_open());
        open.flat_map(|(alarms, _)| alarms).for_each(|(fact, _)| fact.add_to(&mut wanted));
        wanted
    }

    fn refute(&mut self, number: usize, counterexample: Result<Run, Diverged>) {
        let question = &mut self.questions[number];
        match counterexample {
            Ok(run) => {
                (question.check.verdict, question.check.counterexample) = (Verdict::Fails, run);
                self.stage.context.listener.failed(&question.check);
            }
            Err(Diverged) => {
                question.is_asked = true;
                question.check.reason = Some(Diverged.to_string());
            }
        }
    }

    fn note_idle_premises(&mut self) {
        let Some(coverage) = &self.coverage else { return };
        for question in self.questions.iter_mut().filter(|question| question.check.verdict == Verdict::Holds) {
            let Subject::Property(index) = question.subject else { continue };
            let idle = self.plan.model.properties[index]
                .premises
                .iter()
                .filter(|own| !coverage.has_seen(self.plan.violations[&!own.condition.clone()]));
            question.check.never_true = idle.map(|premise| premise.text.clone()).collect();
        }
    }
}
