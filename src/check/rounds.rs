//! Divides the questions among sessions, each with a program of its own.

use super::idle::never_ran;
use super::outcome::{Report, Verdict};
use super::plan::{Plan, Reduce};
use super::question::Question;
use super::session::{self, Findings};
use super::{Context, Options};
use crate::ir::Model;
use crate::source::Diagnostic;

const STATES_LEFT_WHOLE: u64 = 5000;

pub fn answer(
    model: &Model,
    questions: &mut [Question],
    options: &Options,
    context: &Context,
    report: &mut Report,
) -> Result<(), Diagnostic> {
    // Remembering the last step multiplies the states, so only the questions that need it pay.
    let mut report = Some(report);
    for about_steps in [false, true] {
        let belongs = |question: &Question| question.asks_about_steps(model) == about_steps;
        let has_failed = questions.iter().any(|question| question.check.verdict == Verdict::Fails);
        let own = questions.iter_mut().filter(|own| own.is_open() && (belongs(own) || !own.is_asked)).collect();
        let last = attempt(model, own, has_failed, options, context)?;
        if let Some((Findings { figures, coverage, reductions }, plan)) = last
            && let Some(report) = report.take()
        {
            let never_ran = coverage.map_or(Vec::new(), |own| never_ran(model, &plan.program, own, context));
            (report.figures, report.never_ran) = (figures, never_ran);
            (report.sliced, report.reductions) = (plan.sliced_variables(), reductions);
        }
    }
    Ok(())
}

/// Gives the last attempt's findings and plan.
fn attempt(
    model: &Model,
    mut questions: Vec<&mut Question>,
    mut has_failed: bool,
    options: &Options,
    context: &Context,
) -> Result<Option<(Findings, Plan)>, Diagnostic> {
    let mut last = None;
    for (reduce, most_states) in attempts(model, options) {
        has_failed |= questions.iter().any(|question| question.check.verdict == Verdict::Fails);
        questions.retain(|question| question.check.verdict == Verdict::Unknown);
        if !questions.iter().any(|question| question.is_asked) {
            break;
        }
        questions.iter_mut().for_each(|question| question.check.reason = None);
        let plan = Plan::new(model, &questions, reduce);
        let open = questions.iter_mut().map(|question| &mut **question).collect();
        let mut findings = session::decide(&plan, open, options, context, most_states, has_failed)?;
        findings.figures.stopped.take_if(|_| most_states != u64::MAX);
        last = Some((findings, plan));
    }
    Ok(last)
}

/// A short search with every step comes first, so that small models and early failures have shortest runs.
fn attempts(model: &Model, options: &Options) -> Vec<(Reduce, u64)> {
    let whole_until = options.whole_until.unwrap_or(STATES_LEFT_WHOLE);
    if options.exact {
        vec![(Reduce::Never, u64::MAX)]
    } else if !Reduce::has_steps_to_spare(model) || options.resources.max_states.is_some_and(|own| own <= whole_until) {
        vec![(Reduce::Values, u64::MAX)]
    } else if whole_until == 0 {
        vec![(Reduce::Steps, u64::MAX)]
    } else {
        vec![(Reduce::Values, whole_until), (Reduce::Steps, u64::MAX)]
    }
}
