//! Reduced systems and comparisons, for the terminal.

use std::fmt::Write;

use itertools::Itertools;

use super::{counted, figures, grouped, pad};
use crate::check::{Comparison, Verdict, View};
use crate::lts::{Difference, Evidence, Lts, Side, TAU};

/// A longer listing is of no use on a screen.
const MOST_LINES: usize = 200;

pub fn view(view: &View, lists: bool) -> String {
    let Some(lts) = &view.lts else { return figures(&view.figures) };
    let listing = match lts.transition_count() {
        _ if !lists => String::new(),
        ..=MOST_LINES => listing(lts) + "\n",
        _ => format!("too large to list; {}, or write it with `-o FILE.aut`\n", advice(lts)),
    };
    let figures = &view.figures;
    format!("{listing}{}, {}\n", counted(figures.states, "state"), counted(figures.transitions, "transition"))
}

/// What to hide, to make a system smaller.
pub(super) fn advice(lts: &Lts) -> String {
    let visible = lts.states().flat_map(|state| lts.from(state)).filter(|step| step.label != TAU);
    let stems = lts.labels.iter().map(|label| label.split(['(', ' ', ',']).next().unwrap_or(label)).collect_vec();
    let counts = visible.counts_by(|step| stems[step.label as usize]);
    let commonest = counts.into_iter().sorted_by_key(|(name, count)| (std::cmp::Reverse(*count), *name));
    let names = commonest.take(3).map(|(name, _)| name).join(",");
    format!("name a few actions with `--show`, or hide the commonest with `--hide \"{names}\"`")
}

fn listing(lts: &Lts) -> String {
    let (mut text, diverges) = (String::new(), lts.on_internal_cycles());
    let label_width =
        lts.labels.iter().map(|label| unicode_width::UnicodeWidthStr::width(label.as_str())).max().unwrap_or(0);
    let width = grouped(lts.states().len() as u64 - 1).len();
    let reachable = lts.reachable().states().end;
    for state in lts.states() {
        text += if state == reachable { "  The rest cannot be reached:\n" } else { "" };
        let mut lead = format!("{} {state:width$}", if state == lts.initial { '▶' } else { ' ' });
        if lts.from(state).is_empty() {
            let _ = writeln!(text, "{lead}  stops");
        }
        for step in lts.from(state) {
            let is_a_loop = step.label == TAU && diverges[state as usize] && diverges[step.target as usize];
            let lead = std::mem::replace(&mut lead, " ".repeat(2 + width));
            let label = pad(&lts.labels[step.label as usize], label_width);
            let _ = writeln!(text, "{lead}  {label} → {}{}", step.target, if is_a_loop { "  (diverges)" } else { "" });
        }
    }
    text
}

/// `names` are what the user called the two models.
pub fn comparison(comparison: &Comparison, [first, second]: [&str; 2]) -> String {
    let [check] = &comparison.checks;
    let claim = match check.kind {
        "refinement" => format!("{second} refines {first} in {}", check.name),
        _ => format!("{first} equals {second} modulo {}", check.name),
    };
    match (&check.difference, check.verdict) {
        (Some(difference), _) => format!("FAILS    {claim}\n\n{}", reason(difference, [first, second])),
        (_, Verdict::Holds) => format!("holds    {claim}\n"),
        _ => format!("unknown  {claim}\n\n{}", figures(&comparison.figures)),
    }
}

fn reason(Difference { side, trace, evidence }: &Difference, [first, second]: [&str; 2]) -> String {
    let (who, other) = if *side == Side::First { (first, second) } else { (second, first) };
    let when = if trace.is_empty() { "At the start".into() } else { format!("After {}", trace.join(", ")) };
    let listed = |actions: &[String]| if actions.is_empty() { "nothing".into() } else { actions.join(", ") };
    match evidence {
        Evidence::Action { action } => format!("{when}:\n  {who} can do {action}\n  {other} cannot\n"),
        Evidence::Refusal { offers, refuses } => {
            let others = match &refuses[..] {
                [] => "never comes to rest".into(),
                [only] => format!("always offers {only}"),
                several => format!("always offers one of {}", listed(several)),
            };
            format!("{when}:\n  {who} can come to rest offering {}\n  {other} {others}\n", listed(offers))
        }
        Evidence::Divergence => format!("{when}:\n  {who} can take internal steps for ever\n  {other} cannot\n"),
        Evidence::Instability => format!("{when}:\n  {who} can take an internal step\n  {other} cannot\n"),
        Evidence::Formula { formula: Some(formula) } => {
            format!("This is true of {who}, and false of {other}:\n  {formula}\n")
        }
        Evidence::Formula { formula: None } => "A formula that tells them apart would be too long to read.\n".into(),
    }
}
