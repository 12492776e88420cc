//! A run as a sequence chart for the terminal: lifelines on the left, and words on the right.

use itertools::Itertools;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::{WIDTH, wrap};
use crate::check::{Assignment, Run, Step, Transfer};
use crate::ir::Fate;

/// Lifelines move apart for their labels, but only until the drawing is this wide.
const WIDEST_DRAWING: usize = 64;
const NARROWEST_WORDS: usize = 50;

pub const STAYS_FOR_EVER: &str = "no step is possible, so the run stays here for ever";

pub fn draw(run: &Run) -> String {
    let mut chart = Chart::new(run);
    if !run.initial.is_empty() {
        let lines = wrap(run.initial.iter().map(Assignment::to_string), WIDTH - 12);
        chart.text = format!("  initially {}\n\n", lines.join(&format!("\n{:12}", "")));
    }
    if !run.lifelines.is_empty() {
        let mut names = vec![Some(' '); chart.width];
        for (name, column) in run.lifelines.iter().zip(&chart.columns) {
            write_over(&mut names, column - name.width() / 2, name);
        }
        chart.row("", names, "");
    }
    let mut remarks = run.remarks.iter().peekable();
    for index in 0..=run.trace.len() {
        for remark in remarks.peeking_take_while(|remark| remark.after == index) {
            let place = remark.place.as_ref().map_or(String::new(), |place| format!("  (line {})", place.line));
            chart.row("", chart.blank(), &format!("» {}{place}", remark.text));
        }
        match run.trace.get(index) {
            Some(step) => {
                if run.loop_from == Some(index) {
                    chart.rule("the loop begins");
                }
                chart.step(index + 1, step);
            }
            None => match run.loop_from {
                Some(from) if from == index => chart.rule(STAYS_FOR_EVER),
                Some(from) => chart.rule(&format!("back to step {}, for ever", from + 1)),
                None => {}
            },
        }
    }
    chart.text
}

/// One row of the drawing. The column after a wide character holds `None`.
type Row = Vec<Option<char>>;

struct Chart<'r> {
    lifelines: &'r [String],
    columns: Vec<usize>,
    width: usize,
    number_width: usize,
    text: String,
}

/// A message on a channel is known by its payload, since the channel has a lifeline.
pub fn label(message: &Transfer) -> String {
    let is_on_channel = message.from == message.name || message.to.contains(&message.name);
    match (is_on_channel, &message.payload[..]) {
        (true, payload) => payload.join(", "),
        (false, []) => message.name.clone(),
        (false, payload) => format!("{}({})", message.name, payload.join(", ")),
    }
}

fn write_over(row: &mut Row, start: usize, text: &str) {
    let cells =
        text.chars().flat_map(|character| [Some(character), None].into_iter().take(character.width().unwrap_or(0)));
    row.iter_mut().skip(start).zip(cells).for_each(|(cell, new)| *cell = new);
}

impl<'r> Chart<'r> {
    fn new(run: &'r Run) -> Self {
        let labels = run.trace.iter().flat_map(|step| step.messages.iter().map(label).chain(step.heading.clone()));
        let wanted = labels.map(|label| label.width() + 7).max().unwrap_or(0);
        let gap = wanted.min(WIDEST_DRAWING / run.lifelines.len().max(1));
        let mut columns = Vec::new();
        let mut end = 0;
        for name in &run.lifelines {
            let column =
                columns.last().map_or(0, |last| (last + gap).max(end + 1 + name.width() / 2)).max(name.width() / 2);
            columns.push(column);
            end = column + name.width().div_ceil(2);
        }
        Self {
            lifelines: &run.lifelines,
            columns,
            width: end,
            number_width: run.trace.len().to_string().len() + 2,
            text: String::new(),
        }
    }

    fn blank(&self) -> Row {
        let mut row = vec![Some(' '); self.width];
        self.columns.iter().for_each(|column| row[*column] = Some('│'));
        row
    }

    fn column(&self, name: &str) -> usize {
        self.columns[self.lifelines.iter().position(|own| own == name).unwrap_or(0)]
    }

    fn row(&mut self, number: &str, drawing: Row, words: &str) {
        let drawing: String = drawing.into_iter().flatten().collect();
        self.text += format!("{number:>width$}  {drawing}  {words}", width = self.number_width).trim_end();
        self.text.push('\n');
    }

    fn rule(&mut self, words: &str) {
        let row = self.blank().into_iter().map(|cell| Some(if cell == Some('│') { '┼' } else { '┄' })).collect();
        self.row("", row, words);
    }

    /// A line between two columns, with a label in the middle if there is room.
    fn line(&self, (left, right): (usize, usize), stroke: char, label: &str) -> Row {
        let mut row = self.blank();
        row[left..=right].fill(Some(stroke));
        if !label.is_empty() && label.width() + 5 <= right - left {
            write_over(&mut row, (left + right - label.width() - 1) / 2, &format!(" {label} "));
        }
        row
    }

    fn arrow(&self, message: &Transfer, to: &str) -> Row {
        let (from, to) = (self.column(&message.from), self.column(to));
        let (stroke, heads) = match message.fate {
            Fate::Sent => ('╌', ['▷', '◁']),
            Fate::Lost => ('╌', ['✗', '✗']),
            Fate::Received | Fate::Duplicated => ('─', ['▶', '◀']),
        };
        let mut row = self.line((from.min(to), from.max(to)), stroke, &label(message));
        let (tail, head, tip) = if from < to { ('├', heads[0], to - 1) } else { ('┤', heads[1], to + 1) };
        (row[from], row[to], row[tip]) = (Some(if stroke == '╌' { tail } else { '│' }), Some('│'), Some(head));
        row
    }

    fn step(&mut self, number: usize, step: &Step) {
        let movers = step.movers.iter().map(|name| self.column(name)).sorted().collect_vec();
        let mut drawings = Vec::new();
        if let (Some(heading), [first, .., last]) = (&step.heading, &movers[..]) {
            let mut row = self.line((*first, *last), '═', heading);
            let crossed = movers.iter().filter(|column| row[**column] == Some('═')).collect_vec();
            crossed.into_iter().for_each(|column| row[*column] = Some('╪'));
            (row[*first], row[*last]) = (Some('╞'), Some('╡'));
            drawings.push(row);
        }
        drawings.extend(step.messages.iter().flat_map(|message| message.to.iter().map(|to| self.arrow(message, to))));
        if drawings.is_empty() {
            let mut row = self.blank();
            movers.iter().for_each(|column| row[*column] = Some(if step.heading.is_some() { '╪' } else { '■' }));
            drawings.push(row);
        }

        let mut payloads = step
            .messages
            .iter()
            .filter(|message| !message.payload.is_empty())
            .map(|message| format!("({})", message.payload.join(", ")));
        let payloads = payloads.join(", ");
        let separator = if payloads.is_empty() { "" } else { ": " };
        let sentence = format!("{}{separator}{payloads}  (line {})", step.description, step.place.line);
        let changes =
            wrap(step.changes.iter().map(Assignment::to_string), WIDTH.saturating_sub(self.width).max(NARROWEST_WORDS));
        let words = [sentence].into_iter().chain(changes.into_iter().map(|line| format!("  {line}")));
        let mut number = number.to_string();
        for row in drawings.into_iter().zip_longest(words) {
            let (drawing, words) = row.or(self.blank(), String::new());
            self.row(&std::mem::take(&mut number), drawing, &words);
        }
    }
}
