//! Parser parts that languages share.

use std::fmt::Display;
use std::ops::Range;

use chumsky::error::{Rich, RichPattern, RichReason};
use itertools::Itertools;

use super::{Diagnostic, FileId, Span};

/// How deeply brackets, operators, statements and abbreviations may nest.
pub const MAX_NESTING: usize = 500;

impl chumsky::span::Span for Span {
    type Context = FileId;
    type Offset = u32;

    fn new(file: FileId, range: Range<u32>) -> Self {
        Self { file, start: range.start, end: range.end }
    }

    fn context(&self) -> FileId {
        self.file
    }

    fn start(&self) -> u32 {
        self.start
    }

    fn end(&self) -> u32 {
        self.end
    }
}

pub fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::at(span, format!("this is nested more than {MAX_NESTING} levels deep"))
        .hint("break it up into smaller parts")
}

pub fn bad_character(text: &str, span: Span) -> Diagnostic {
    let shown = if text.contains(char::is_control) { text.escape_debug().to_string() } else { text.into() };
    Diagnostic::at(span, format!("unexpected character `{shown}`")).hint(match text {
        "\0" | "\u{FFFD}" => "save the file as UTF-8",
        _ => "it has no meaning here outside a comment",
    })
}

/// Finds the first bracket that has no partner, or is nested too deeply.
pub fn check_brackets(brackets: impl IntoIterator<Item = (char, Span)>) -> Result<(), Diagnostic> {
    let mut open: Vec<(char, Span)> = Vec::new();
    for (bracket, span) in brackets {
        match bracket {
            '(' | '[' | '{' if open.len() == MAX_NESTING => return Err(too_deep(span)),
            '(' => open.push((')', span)),
            '[' => open.push((']', span)),
            '{' => open.push(('}', span)),
            _ => match open.pop() {
                Some((expected, _)) if expected == bracket => {}
                Some((expected, opened)) => {
                    let error = Diagnostic::at(span, format!("expected `{expected}` before this `{bracket}`"));
                    return Err(error
                        .place(opened, "opened here")
                        .hint("a bracket is missing, or is of the wrong kind"));
                }
                None => {
                    return Err(Diagnostic::at(span, format!("this `{bracket}` closes nothing"))
                        .hint("remove it, or open it earlier"));
                }
            },
        }
    }
    match open.pop() {
        Some((expected, span)) => {
            Err(Diagnostic::at(span, "this bracket is never closed").hint(format!("add the missing `{expected}`")))
        }
        None => Ok(()),
    }
}

/// A parser's complaint in the user's terms. Tokens print as they are written.
pub fn explain<T: Display>(error: &Rich<T, Span, Diagnostic>) -> Diagnostic {
    let (expected, found) = match error.reason() {
        RichReason::Custom(diagnostic) => return diagnostic.clone(),
        RichReason::ExpectedFound { expected, found } => (expected, found),
    };
    let expected = expected.iter().filter_map(|pattern| match pattern {
        RichPattern::Token(token) => Some(format!("`{}`", **token)),
        RichPattern::Label(label) => Some(label.to_string()),
        RichPattern::EndOfInput => Some("the end of the text".into()),
        _ => None,
    });
    unexpected(found.as_deref(), expected.collect(), *error.span())
}

/// The complaint about a token, or with none about the end of the text.
pub fn unexpected(found: Option<impl Display>, expected: Vec<String>, span: Span) -> Diagnostic {
    let expected = expected.into_iter().unique().collect_vec();
    let found = found.map(|token| token.to_string());
    let shown = found.as_ref().map_or("end of the text".into(), |token| format!("`{token}`"));
    let keywords = expected.iter().filter_map(|word| word.strip_prefix('`')?.strip_suffix('`'));
    let slip = found.and_then(|word| super::nearest(&word, keywords.filter(|keyword| keyword.len() > 2)));
    let hint = match (slip, &expected[..]) {
        (Some(keyword), _) => format!("did you mean `{keyword}`?"),
        (_, [others @ .., last]) if !others.is_empty() => format!("expected {} or {last}", others.join(", ")),
        (_, only) => format!("expected {}", only.first().map_or("something else", String::as_str)),
    };
    Diagnostic::at(span, format!("unexpected {shown}")).hint(hint)
}
