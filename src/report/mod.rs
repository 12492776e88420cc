//! Results as text for people. As JSON, they are their own [`serde::Serialize`] form.

mod behaviour;
mod chart;
mod columns;
pub mod picture;

use std::fmt::Write;

use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

pub use behaviour::{comparison, view};
pub use chart::draw as chart;
pub use columns::Columns;

use crate::check::{Check, Figures, Reduction, Report, Verdict};

/// Lists are wrapped to this many columns.
const WIDTH: usize = 100;
const MOST_LISTED: usize = 20;

/// A failed check with its counterexample.
pub fn failure(check: &Check) -> String {
    format!("{}\n{}\n", heading(check, "fails"), counterexample(check))
}

fn counterexample(check: &Check) -> String {
    let game = "  One run cannot show the rest. `play`, in `forsooth repl`, takes you through it.\n";
    chart::draw(&check.counterexample) + if check.counterexample.needs_a_game { game } else { "" }
}

fn idle_premises(check: &Check) -> impl Iterator<Item = String> {
    check
        .never_true
        .iter()
        .map(|premise| format!("warning: `{premise}` is never true, so what it implies is not tested"))
}

/// What one verdict assumes, and what shows it.
pub fn grounds(check: &Check) -> String {
    let warnings: String = idle_premises(check).map(|warning| warning + "\n").collect();
    listing("assuming", &check.fairness)
        + &warnings
        + &if check.verdict == Verdict::Fails { counterexample(check) } else { String::new() }
}

/// The run that shows why a check holds, if it has one.
pub fn witness(check: &Check) -> Option<String> {
    Some(format!("{}\n{}\n", heading(check, "holds"), chart::draw(check.witness.as_ref()?)))
}

fn heading(check: &Check, verdict: &str) -> String {
    match (&check.formula, &check.place) {
        (Some(formula), Some(place)) => format!("{} {verdict}: {formula}  ({place})\n", check.name),
        _ => format!("{} {verdict}\n", check.name),
    }
}

fn claim(check: &Check) -> &str {
    check.formula.as_deref().unwrap_or(match check.kind {
        "deadlock" => "no deadlock",
        _ => "no false assertion or run-time error",
    })
}

/// Every verdict, and what else the search has shown.
pub fn summary(report: &Report) -> String {
    let mut text = String::new();
    let name_width = report.checks.iter().map(|check| check.name.width()).max().unwrap_or(0);
    for check in &report.checks {
        let verdict = match check.verdict {
            Verdict::Holds => "holds",
            Verdict::Fails => "FAILS",
            Verdict::Unknown => "unknown",
        };
        let claim = claim(check);
        let assumed = if check.fairness.is_empty() { "" } else { "  (if fair)" };
        let _ = writeln!(text, "{verdict:7}  {}  {claim}{assumed}", pad(&check.name, name_width));
        let reason = check.reason.clone().filter(|reason| Some(reason) != report.figures.stopped.as_ref());
        for reason in reason.into_iter().chain(idle_premises(check)) {
            let _ = writeln!(text, "{:7}  {}  ({reason})", "", pad("", name_width));
        }
    }
    text.push('\n');
    let assumed = report.checks.iter().flat_map(|check| &check.fairness).unique().cloned().collect_vec();
    let never_ran = report.never_ran.iter().map(|own| format!("{} (line {})", own.name, own.place.line)).collect_vec();
    let idle_kind = report.never_ran.first().map_or("", |first| first.kind);
    text += &listing("fair means", &assumed);
    text += &listing(&format!("warning: {idle_kind}s that never ran"), &never_ran);
    text += &listing("inputs", &report.inputs);
    text += &listing("left out, as no check depends on them", &report.sliced);
    let reductions = report.reductions.iter().map(|reduction| match reduction {
        Reduction::DeadVariables => "dead variables".into(),
        Reduction::MergedSteps => "merged steps".into(),
        Reduction::PartialOrder => "partial order".into(),
        Reduction::Symmetry => "symmetry".into(),
    });
    text += &listing("reduced by", &reductions.collect::<Vec<String>>());
    text + &figures(&report.figures)
}

/// The size of a model.
pub fn size(report: &Report) -> String {
    listing("inputs", &report.inputs) + &figures(&report.figures)
}

fn figures(figures: &Figures) -> String {
    let Figures { states, transitions, depth, seconds, .. } = figures;
    let counts = format!(
        "{}, {}, depth {}, {seconds:.2} s",
        counted(*states, "state"),
        counted(*transitions, "transition"),
        grouped(*depth)
    );
    match (&figures.stopped, figures.complete) {
        (Some(reason), true) => format!("stopped after the search: {reason}\n{counts}\n"),
        (Some(reason), false) => format!("stopped early: {reason}\nso far {counts}\n"),
        (None, true) => format!("{counts}\n"),
        (None, false) => format!("stopped early, with nothing left to decide\nso far {counts}\n"),
    }
}

fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

/// A number with its thousands marked.
pub fn grouped(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

fn listing(title: &str, items: &[String]) -> String {
    if items.is_empty() {
        return String::new();
    }
    let rest = (items.len() > MOST_LISTED).then(|| format!("and {} more", items.len() - MOST_LISTED));
    let items = items.iter().take(MOST_LISTED).cloned().chain(rest);
    format!("{title}: {}\n", wrap(items, WIDTH - title.len()).join("\n  "))
}

/// Items with commas between them, in lines of at most about `width` columns.
fn wrap(items: impl IntoIterator<Item = String>, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut() {
            Some(line) if line.width() + item.width() + 2 <= width => *line += &format!(", {item}"),
            Some(line) => {
                line.push(',');
                lines.push(item);
            }
            None => lines.push(item),
        }
    }
    lines
}

fn pad(text: &str, width: usize) -> String {
    format!("{text}{}", " ".repeat(width.saturating_sub(text.width())))
}
