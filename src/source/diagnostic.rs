//! Messages about bad input.

use codespan_reporting::diagnostic::{self, Label};
use codespan_reporting::term::{self, Config, termcolor::Buffer};

use super::{Sources, Span};

/// Source lines longer than this are pointed at but not printed.
const LONGEST_QUOTED_LINE: usize = 500;

/// What is wrong with the input, where, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub message: String,
    /// The places involved, each with a remark. The first is the place of the error itself.
    pub places: Vec<(Span, String)>,
    pub hint: Option<String>,
}

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), places: Vec::new(), hint: None }
    }

    pub fn at(span: Span, message: impl Into<String>) -> Self {
        Self::new(message).place(span, "")
    }

    pub fn place(mut self, span: Span, remark: impl Into<String>) -> Self {
        self.places.push((span, remark.into()));
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Hints at the candidate nearest to a name that was not found, or else gives `fallback`.
    pub fn suggest<'a>(
        self,
        name: &str,
        candidates: impl IntoIterator<Item = &'a str>,
        fallback: impl Into<String>,
    ) -> Self {
        match nearest(name, candidates) {
            Some(found) => self.hint(format!("did you mean `{found}`?")),
            None => self.hint(fallback),
        }
    }

    /// The message with its source lines.
    pub fn render(&self, sources: &Sources, colour: bool) -> String {
        let labels = self.places.iter().enumerate().map(|(index, (span, remark))| {
            let label = if index == 0 { Label::primary } else { Label::secondary };
            label(span.file.0 as usize, span.range()).with_message(remark)
        });
        let diagnostic = diagnostic::Diagnostic::error()
            .with_message(&self.message)
            .with_labels(labels.collect())
            .with_notes(self.hint.iter().map(|hint| format!("hint: {hint}")).collect());
        let mut config = Config::default();
        if self.places.iter().any(|(span, _)| on_a_long_line(sources, *span)) {
            config.display_style = term::DisplayStyle::Medium;
        }
        let mut buffer = if colour { Buffer::ansi() } else { Buffer::no_color() };
        match term::emit_to_write_style(&mut buffer, &config, &sources.files, &diagnostic) {
            Ok(()) => String::from_utf8_lossy(buffer.as_slice()).into_owned(),
            Err(_) => format!("error: {}\n", self.message),
        }
    }
}

fn on_a_long_line(sources: &Sources, span: Span) -> bool {
    let (before, after) = sources.text(span.file).as_bytes().split_at(span.start as usize);
    let in_line = |byte: &&u8| **byte != b'\n';
    before.iter().rev().take_while(in_line).count() + after.iter().take_while(in_line).count() > LONGEST_QUOTED_LINE
}

/// The candidate that `name` is most likely a slip for.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let (name, tolerance) = (name.to_lowercase(), name.len().div_ceil(3).min(4));
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= tolerance && name.len() < 200)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= tolerance && *distance < name.len())
        .min()
        .map(|(_, candidate)| candidate)
}
