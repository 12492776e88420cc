//! A run as a sequence chart, in SVG and in Mermaid.

use std::collections::{HashMap, VecDeque};
use std::fmt::Write;

use itertools::Itertools;

use super::{Drawing, MARGIN, Point, Shape, arrowhead, width_of};
use crate::check::Run;
use crate::ir::Fate;
use crate::report::chart::{STAYS_FOR_EVER, label};

const ROW: f64 = 32.0;

/// One row of a chart. Lifelines go by their positions.
enum Mark {
    Message {
        from: usize,
        to: usize,
        text: String,
        fate: Fate,
    },
    /// Something that some lifelines do together, or one alone.
    Action {
        movers: Vec<usize>,
        text: String,
    },
    Remark(String),
    LoopBegins,
    LoopEnds,
}

/// Each with the number of its step.
fn marks(run: &Run) -> Vec<(Option<usize>, Mark)> {
    let position = |name: &String| run.lifelines.iter().position(|own| own == name).unwrap_or(0);
    let (mut marks, mut remarks) = (Vec::new(), run.remarks.iter().peekable());
    for index in 0..=run.trace.len() {
        let due = remarks.peeking_take_while(|remark| remark.after == index);
        marks.extend(due.map(|remark| (None, Mark::Remark(remark.text.clone()))));
        let Some(step) = run.trace.get(index) else { break };
        marks.extend((run.loop_from == Some(index)).then_some((None, Mark::LoopBegins)));
        let movers = step.movers.iter().map(position).sorted().collect();
        let text = step.heading.clone().or_else(|| step.messages.is_empty().then(|| "action".into()));
        marks.extend(text.map(|text| (Some(index + 1), Mark::Action { movers, text })));
        for (message, to) in step.messages.iter().flat_map(|message| message.to.iter().map(move |to| (message, to))) {
            let mark = Mark::Message {
                from: position(&message.from),
                to: position(to),
                text: label(message),
                fate: message.fate,
            };
            marks.push((Some(index + 1), mark));
        }
    }
    marks.extend(run.loop_from.map(|from| match from == run.trace.len() {
        true => (None, Mark::Remark(STAYS_FOR_EVER.into())),
        false => (None, Mark::LoopEnds),
    }));
    marks
}

/// For each row, whether it sends a message that the next one receives.
fn arrives_at_once(marks: &[(Option<usize>, Mark)]) -> Vec<bool> {
    let (mut at_once, mut under_way) = (vec![false; marks.len()], HashMap::<_, VecDeque<usize>>::new());
    for (row, (_, mark)) in marks.iter().enumerate() {
        match mark {
            Mark::Message { from, to, fate: Fate::Sent, .. } => under_way.entry((from, to)).or_default().push_back(row),
            Mark::Message { from, to, fate: Fate::Received, .. } => {
                let sent = under_way.get_mut(&(from, to)).and_then(VecDeque::pop_front);
                sent.filter(|sent| sent + 1 == row).into_iter().for_each(|sent| at_once[sent] = true);
            }
            _ => {}
        }
    }
    at_once
}

/// A message that arrives as soon as it is sent is one arrow. Any other has a dashed one, and later a full one.
fn rows(run: &Run) -> Vec<(Option<usize>, Mark)> {
    let marks = marks(run);
    arrives_at_once(&marks).into_iter().zip(marks).filter(|(at_once, _)| !at_once).map(|(_, row)| row).collect()
}

pub fn sequence(run: &Run, title: &str) -> Drawing {
    let rows = rows(run);
    let labels = rows.iter().filter_map(|(_, mark)| match mark {
        Mark::Message { text, .. } | Mark::Action { text, .. } => Some(text),
        _ => None,
    });
    let gap = labels.chain(&run.lifelines).map(|text| width_of(text)).fold(50.0, f64::max) + 30.0;
    let left = MARGIN + width_of(&run.trace.len().to_string()) + 8.0;
    let at = |lifeline: usize, row: usize| Point {
        x: left + (lifeline as f64 + 0.5) * gap,
        y: MARGIN + (row as f64 + 0.5) * ROW,
    };
    let remarks =
        rows.iter().filter_map(|(_, mark)| if let Mark::Remark(text) = mark { Some(width_of(text)) } else { None });
    let width = left + remarks.fold((run.lifelines.len() as f64 * gap).max(160.0), f64::max) + MARGIN;
    let boxed = |from: Point, to: Point, text: &str, class| {
        let (centre, half) =
            (from.moved((to.x - from.x) / 2.0, 0.0), ((to.x - from.x + 24.0).max(width_of(text) + 14.0)) / 2.0);
        [Shape::Box(centre.moved(-half, -11.0), 2.0 * half, 22.0, class), Shape::text(centre, text, "middle")]
    };
    let mut frame = Vec::new();
    for (index, name) in run.lifelines.iter().enumerate() {
        frame.push(Shape::Path(
            format!("M{} L{}", at(index, 0), at(index, rows.len()).moved(0.0, ROW / 2.0)),
            "line faint",
        ));
        frame.extend(boxed(at(index, 0), at(index, 0), name, "state initial"));
    }
    let mut groups = vec![(None, frame)];
    for (row, (step, mark)) in (1..).zip(&rows) {
        let (y, mut shapes) = (at(0, row).y, Vec::new());
        if let Some(step) = step {
            shapes.push(Shape::Box(Point { x: 0.0, y: y - ROW / 2.0 }, width, ROW, "row"));
            shapes.push(Shape::text(Point { x: MARGIN, y }, &step.to_string(), "faint"));
        }
        match mark {
            Mark::Message { from, to, text, fate } => {
                let (from, to) = (at(*from, row).moved(0.0, 8.0), at(*to, row).moved(0.0, 8.0));
                let tip = to.toward(from, if *fate == Fate::Lost { 14.0 } else { 0.0 });
                let is_solid = matches!(fate, Fate::Received | Fate::Duplicated);
                shapes.push(Shape::Path(format!("M{from} L{tip}"), if is_solid { "line" } else { "line dashed" }));
                shapes.push(match fate {
                    Fate::Lost => Shape::Path(format!("M{} l10,10 m0,-10 l-10,10", tip.moved(-5.0, -5.0)), "line lost"),
                    _ => arrowhead(from, tip, if is_solid { "head" } else { "state" }),
                });
                shapes.push(Shape::text(from.moved((to.x - from.x) / 2.0, -11.0), text, "middle halo"));
            }
            Mark::Action { movers, text } => {
                let (first, last) = (movers.first().unwrap_or(&0), movers.last().unwrap_or(&0));
                shapes.extend(boxed(at(*first, row), at(*last, row), text, "state"));
                // A bar may pass lifelines that have no part in it.
                shapes.extend(movers.iter().map(|own| Shape::Circle(at(*own, row).moved(0.0, -11.0), 3.0, "head")));
            }
            Mark::Remark(text) => shapes.push(Shape::text(Point { x: left, y }, text, "halo lost")),
            Mark::LoopBegins | Mark::LoopEnds => {
                let text = if matches!(mark, Mark::LoopBegins) { "the loop begins" } else { "and again, for ever" };
                shapes.push(Shape::Path(format!("M{left},{} H{}", y + 8.0, width - MARGIN), "line dashed lost"));
                shapes.push(Shape::text(Point { x: left, y: y - 2.0 }, text, "halo lost"));
            }
        }
        groups.push((*step, shapes));
    }
    Drawing { title: title.into(), width, height: 2.0 * MARGIN + (rows.len() + 1) as f64 * ROW, groups }
}

/// Mermaid reads `#35;` as that character, and nothing else in it as a command.
fn escaped(text: &str) -> String {
    let escape = |own: char| match own.is_alphanumeric() || " _.,!?()[]=+-*/'".contains(own) {
        true => own.to_string(),
        false => format!("#{};", u32::from(own)),
    };
    if text.is_empty() { "#32;".into() } else { text.chars().map(escape).collect() }
}

pub fn mermaid(run: &Run) -> String {
    let mut text = String::from("sequenceDiagram\n");
    let names = if run.lifelines.is_empty() { &["system".into()] } else { &run.lifelines[..] };
    for (index, name) in names.iter().enumerate() {
        let _ = writeln!(text, "    participant p{index} as {}", escaped(name));
    }
    let note = |over: &[usize], words: &str| {
        let ends = over.first().into_iter().chain(over.last()).dedup().map(|own| format!("p{own}"));
        format!("Note over {}: {}", ends.format(","), escaped(words))
    };
    for (_, mark) in rows(run) {
        let line = match mark {
            Mark::Message { from, to, text, fate } => {
                let arrow = match fate {
                    Fate::Sent => "--)",
                    Fate::Lost => "--x",
                    Fate::Received | Fate::Duplicated => "->>",
                };
                format!("p{from}{arrow}p{to}: {}", escaped(&text))
            }
            Mark::Action { movers, text } => note(&movers, &text),
            Mark::Remark(words) => note(&[0, names.len() - 1], &words),
            Mark::LoopBegins => "loop for ever".into(),
            Mark::LoopEnds => "end".into(),
        };
        let _ = writeln!(text, "    {line}");
    }
    text
}
