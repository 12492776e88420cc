//! The tokens of a model's file, whichever lexer found them.

use std::fmt;

use super::{Aside, SortId};
use crate::source::{Diagnostic, FileId, Span, parsing};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lexeme<'s> {
    /// A symbol or a keyword: as the rules write it, and as it stands here.
    Symbol(&'s str, &'s str),
    Word(SortId, &'s str),
    Number(&'s str),
    Aside(Aside),
    Comment,
    /// No parser takes any of the rest, so that the first error in the file is the one reported.
    Unknown(&'s str),
    /// With the reason.
    Unsupported(&'s str, &'s str),
    /// With the text that would close it.
    OpenComment(&'s str),
}

/// A file's tokens, and what stands between them.
#[derive(Debug, Default)]
pub struct Lexed<'s> {
    pub tokens: Vec<(Lexeme<'s>, Span)>,
    pub asides: Vec<(Aside, Span)>,
}

impl<'s> Lexeme<'s> {
    /// The comment that has just been opened, and how much of what follows belongs to it.
    pub fn comment(rest: &str, close: Option<&'s str>) -> (Self, usize) {
        match close {
            None => (Self::Comment, rest.find(['\n', '\r']).unwrap_or(rest.len())),
            Some(close) => {
                rest.find(close).map_or((Self::OpenComment(close), 0), |end| (Self::Comment, end + close.len()))
            }
        }
    }

    /// The text, if it can be a token of some sort.
    pub fn word(self, sort: SortId, unreserved: &[impl AsRef<str>]) -> Option<&'s str> {
        match self {
            Self::Word(own, text) if own == sort => Some(text),
            Self::Symbol(symbol, text) if unreserved.iter().any(|word| word.as_ref() == symbol) => Some(text),
            _ => None,
        }
    }

    /// The digits, if it can be a number. `0` may also be a symbol.
    pub fn number(self) -> Option<&'s str> {
        match self {
            Self::Number(text) | Self::Symbol(_, text) if text.bytes().all(|byte| byte.is_ascii_digit()) => Some(text),
            _ => None,
        }
    }

    /// What is wrong with it wherever it stands.
    pub fn complaint(self, span: Span) -> Option<Diagnostic> {
        match self {
            Self::Unknown(text) => Some(parsing::bad_character(text, span)),
            Self::Unsupported(text, reason) => {
                Some(Diagnostic::at(span, format!("`{text}` is not supported")).hint(reason))
            }
            Self::OpenComment(close) => {
                Some(Diagnostic::at(span, "this comment is never closed").hint(format!("end it with `{close}`")))
            }
            _ => None,
        }
    }
}

impl fmt::Display for Lexeme<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Symbol(_, text)
            | Self::Word(_, text)
            | Self::Number(text)
            | Self::Unknown(text)
            | Self::Unsupported(text, _) => {
                write!(out, "{text}")
            }
            Self::Aside(_) | Self::Comment | Self::OpenComment(_) => Ok(()),
        }
    }
}

impl<'s> Lexed<'s> {
    /// An empty span after the last token.
    pub fn end(&self, file: FileId) -> Span {
        self.tokens.last().map_or(Span::new(file, 0..0), |(_, last)| Span { start: last.end, ..*last })
    }

    /// Adds what a lexer has found, and says whether there is any point in going on.
    pub fn push(&mut self, lexeme: Lexeme<'s>, span: Span) -> bool {
        match lexeme {
            Lexeme::Comment => {}
            Lexeme::Aside(aside) => self.asides.push((aside, span)),
            token => self.tokens.push((token, span)),
        }
        lexeme.complaint(span).is_none()
    }
}
