//! Web pages that hold all that they need.

use askama::Template;

use super::{Drawing, sequence};
use crate::check::{Check, Report, Run, Verdict};
use crate::report::{claim, figures};
use crate::source::Sources;

#[derive(Template)]
#[template(path = "pictures/zooming.html")]
struct Zooming<'z> {
    drawing: &'z Drawing,
}

#[derive(Template)]
#[template(path = "pictures/report.html")]
struct Page<'p> {
    report: &'p Report,
    sources: &'p Sources,
    runs: Vec<(&'p Check, &'p Run, Drawing)>,
}

pub fn zooming_page(drawing: &Drawing) -> String {
    Zooming { drawing }.to_string()
}

pub fn report_page(report: &Report, sources: &Sources) -> String {
    let runs = report.checks.iter().filter_map(|check| {
        let run = if check.verdict == Verdict::Fails { &check.counterexample } else { check.witness.as_ref()? };
        Some((check, run, sequence(run, &check.name)))
    });
    Page { report, sources, runs: runs.collect() }.to_string()
}

fn verdict(check: &Check) -> &'static str {
    match check.verdict {
        Verdict::Holds => "holds",
        Verdict::Fails => "fails",
        Verdict::Unknown => "unknown",
    }
}
