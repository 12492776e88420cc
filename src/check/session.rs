//! Decides questions with as few searches as will do: safety on the way, and CTL on the graph.

use std::collections::HashMap;

use itertools::Itertools;

use super::outcome::{NeverRan, Report, Run, Verdict};
use super::question::{Question, Subject};
use super::replay::{Diverged, Replay};
use super::safety::Alarm;
use super::{Context, Halt, NO_FAIR_RUN, Options, ctl};
use crate::ir::pass::{self, Keep};
use crate::ir::{Cells, Expr, Fact, Logic, Model, Program, Role, StmtKind};
use crate::search::Search;
use crate::source::Diagnostic;

/// How many more states the open checks get once one has failed.
const STATES_AFTER_FAILURE: u64 = 3_000_000;

pub fn answer(
    model: &Model,
    questions: &mut [Question],
    options: &Options,
    context: &Context,
    report: &mut Report,
) -> Result<(), Diagnostic> {
    // Remembering the last step multiplies the states, so only the questions that need it pay.
    let mut is_first = true;
    for about_steps in [false, true] {
        let belongs = |question: &Question| question.is_open() && question.asks_about_steps(model) == about_steps;
        if !questions.iter().any(|question| question.is_asked && belongs(question)) {
            continue;
        }
        let failed_at = questions.iter().any(|question| question.check.verdict == Verdict::Fails).then_some(0);
        let own =
            questions.iter_mut().filter(|question| belongs(question) || (question.is_open() && !question.is_asked));
        let own: Vec<_> = own.collect();
        let plan = Plan::new(model, &own, options.exact);
        let replay = Replay::new(&plan.model, &plan.program, context.sources);
        let mut session = Session { plan: &plan, replay, questions: own, options, context, failed_at };
        let mut never_ran = Vec::new();
        let figures = context.search(&plan.model, &plan.program, |search| session.run(search, &mut never_ran))?;
        for question in session.questions.iter_mut().filter(|question| question.is_asked && question.is_open()) {
            question.check.reason.clone_from(&figures.stopped);
        }
        if std::mem::take(&mut is_first) {
            (report.figures, report.never_ran, report.sliced) = (figures, never_ran, plan.sliced_variables());
        }
    }
    Ok(())
}

fn no_fair_run(model: &Model) -> Diagnostic {
    let places = model.fairness.iter().map(|fairness| fairness.span).unique();
    let error = places.fold(Diagnostic::new(NO_FAIR_RUN), |error, span| error.place(span, ""));
    error.hint("no run meets all of these for ever, so every property would hold for no reason")
}

/// What one search is to watch for.
struct Plan {
    /// The user's model, remembering the steps that the questions ask about.
    model: Model,
    program: Program,
    /// The fact that says that a condition is false.
    violations: HashMap<Expr, Fact>,
    /// For each question, what refutes it on the spot.
    alarms: Vec<Vec<(Fact, Alarm)>>,
}

impl Plan {
    fn new(original: &Model, questions: &[&mut Question], exact: bool) -> Self {
        let mut model = original.clone();
        let is_asked = |index| questions.iter().any(|question| question.subject == Subject::Property(index));
        for (_, property) in model.properties.iter_mut().enumerate().filter(|(index, _)| !is_asked(*index)) {
            property.formula.atoms_mut().into_iter().for_each(|atom| *atom = Expr::TRUE);
        }
        if questions.iter().all(|question| question.check.fairness.is_empty()) {
            model.fairness.clear();
        }
        if !questions.iter().any(|question| question.subject == Subject::Assertions && question.is_asked) {
            // The condition is still evaluated, since that may be a run-time error.
            model.replace_stmts(|stmt| match stmt.kind {
                StmtKind::Assert(condition) => vec![StmtKind::If(condition, Vec::new(), Vec::new()).at(stmt.span)],
                _ => vec![stmt],
            });
        }
        pass::remember_steps(&mut model);

        let (mut watched, mut violations) = (Vec::new(), HashMap::new());
        let mut watch = |condition: &Expr| {
            *violations.entry(condition.clone()).or_insert_with(|| {
                watched.push(condition.clone());
                Fact::violates(watched.len() - 1)
            })
        };
        let alarms = questions.iter().map(|question| match question.subject {
            Subject::Deadlock => vec![(Fact::DEADLOCK, Alarm::Deadlock)],
            Subject::Assertions => vec![(Fact::ASSERTION, Alarm::Failure), (Fact::ERROR, Alarm::Failure)],
            Subject::Property(index) => match model.properties[index].as_invariant(&model.fairness) {
                Some(atom) => vec![(watch(&atom.condition), Alarm::Invariant(atom.clone()))],
                None => {
                    let assumed = model.fairness.iter().filter_map(|fairness| fairness.condition());
                    let atoms: Vec<_> =
                        model.properties[index].formula.atoms().into_iter().chain(assumed).cloned().collect();
                    atoms.iter().for_each(|atom| _ = watch(atom));
                    match Expr::all(atoms.iter().map(|atom| pass::is_defined(&model, atom))) {
                        Expr::Bool(true) => Vec::new(),
                        defined => vec![(watch(&defined), Alarm::Undefined(atoms))],
                    }
                }
            },
        });
        let alarms = alarms.collect();
        let program = Program::new(
            Model { watched, ..model.clone() },
            if exact { Keep::DistinctStates } else { Keep::Nothing },
            false,
        );
        Self { model, program, violations, alarms }
    }

    fn sliced_variables(&self) -> Vec<String> {
        let (model, cells) = (&self.model, Cells::of(&self.model));
        let declared = model.variable_ids().filter(|id| matches!(model[*id].role, Role::Declared | Role::Input));
        declared.filter(|id| self.program.sliced[cells.first(*id)]).map(|id| model.full_name(id)).collect()
    }
}

struct Session<'s, 'q> {
    plan: &'s Plan,
    replay: Replay<'s>,
    questions: Vec<&'q mut Question>,
    options: &'s Options,
    context: &'s Context<'s>,
    /// How many states there were when the first check failed.
    failed_at: Option<u64>,
}

impl Session<'_, '_> {
    fn run(&mut self, search: &mut Search, never_ran: &mut Vec<NeverRan>) -> Result<(), Halt> {
        self.explore(search)?;
        if !search.is_complete() {
            return Ok(());
        }
        let model = &self.plan.model;
        let idle = model.activities.iter().filter(|activity| !activity.steps.iter().any(|id| search.has_taken(id.0)));
        never_ran.extend(idle.map(|own| NeverRan {
            kind: own.kind,
            name: own.name.clone(),
            place: self.context.sources.position(own.span),
        }));

        let mut temporal = Vec::new();
        for (number, question) in self.questions.iter_mut().enumerate().filter(|(_, question)| question.is_open()) {
            match question.subject {
                Subject::Property(index) if model.properties[index].as_invariant(&model.fairness).is_none() => {
                    debug_assert_eq!(model.properties[index].logic, Logic::Ctl);
                    temporal.push((number, &model.properties[index].formula));
                }
                _ => question.check.verdict = Verdict::Holds,
            }
        }
        let Some(spare_bytes) = temporal.iter().map(|(_, formula)| ctl::bytes_per_node(formula)).max() else {
            return Ok(());
        };
        let graph = search.graph(spare_bytes)?;
        let checker = ctl::Checker::new(&graph, model, &self.plan.violations, self.context.listener.progress())?;
        if !checker.has_fair_run() {
            // A failure that has been found may well be the cause, and must not be lost.
            return Err(if self.failed_at.is_some() { Halt::NoFairRun } else { Halt::BadModel(no_fair_run(model)) });
        }
        for (number, formula) in temporal {
            let (holds, evidence) = checker.decide(formula)?;
            match (holds, evidence.map(|evidence| evidence.replay(search, &self.replay))) {
                (false, Some(run)) => self.refute(number, run),
                (_, witness) => {
                    let check = &mut self.questions[number].check;
                    (check.verdict, check.witness) = (Verdict::Holds, witness.and_then(Result::ok));
                }
            }
        }
        Ok(())
    }

    /// Searches until the space is complete, or every question is answered.
    fn explore(&mut self, search: &mut Search) -> Result<(), Halt> {
        let (mut wanted, mut sightings) = (self.wanted_facts(), Vec::new());
        while !search.is_complete() && self.questions.iter().any(|question| question.is_asked && question.is_open()) {
            if !self.options.keep_going
                && self.failed_at.is_some_and(|states| search.states() > states + STATES_AFTER_FAILURE)
            {
                return Err(Halt::AfterFailure);
            }
            let result = search.advance(&wanted, &mut sightings);
            for sighting in sightings.drain(..) {
                let path = search.path_to(&sighting);
                for (number, alarms) in self.plan.alarms.iter().enumerate() {
                    if let Some((_, alarm)) =
                        alarms.iter().find(|(fact, _)| *fact == sighting.fact && self.questions[number].is_open())
                    {
                        self.refute(number, alarm.explain(&self.replay, &path));
                    }
                }
                self.failed_at.get_or_insert(search.states());
                wanted = self.wanted_facts();
            }
            result?;
        }
        Ok(())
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
                self.context.listener.failed(&question.check);
            }
            Err(Diverged) => {
                question.is_asked = true;
                question.check.reason =
                    Some("the interpreter does not confirm the counterexample; this is a bug in Forsooth".into());
            }
        }
    }
}
