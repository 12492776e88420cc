//! The tokens of a rule file. Each mark is a token of its own, since only the algebra's grammar can
//! tell where its symbols end.

use std::fmt;

use logos::Logos;

use crate::source::{Diagnostic, FileId, Span};

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(skip r"[\s\u{FEFF}]")]
#[logos(skip(r"//[^\n\r]*", allow_greedy = true))]
pub enum Token<'s> {
    #[regex(r"[\p{XID_Start}_]\p{XID_Continue}*'*")]
    Word(&'s str),
    #[regex("[0-9]+")]
    Number(&'s str),
    /// Without its quotes.
    #[regex(r#""[^"\n\r]*"|`[^`\n\r]*`"#, |lexer| &lexer.slice()[1..lexer.slice().len() - 1])]
    Text(&'s str),
    /// The line under a rule's premises.
    #[regex("---+")]
    Line,
    #[regex(r#"[^\s\p{XID_Continue}\p{Cc}\u{FEFF}\u{FFFD}"`]|::="#)]
    Mark(&'s str),
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Word(text) | Self::Number(text) | Self::Mark(text) => write!(out, "{text}"),
            Self::Text(text) => write!(out, "\"{text}\""),
            Self::Line => write!(out, "---"),
        }
    }
}

/// The tokens of each declaration. One starts at each line that is not indented.
pub fn declarations(text: &str, file: FileId) -> Result<Vec<Vec<(Token<'_>, Span)>>, Diagnostic> {
    let mut declarations: Vec<Vec<_>> = Vec::new();
    for (token, range) in Token::lexer(text).spanned() {
        let span = Span::new(file, range.clone());
        let token = token.map_err(|()| match text[range.clone()].chars().next() {
            Some(quote @ ('"' | '`')) => {
                Diagnostic::at(span, "this text is not closed on its line").hint(format!("end it with {quote}"))
            }
            _ => crate::source::parsing::bad_character(&text[range.clone()], span),
        })?;
        match declarations.last_mut() {
            Some(last) if !text[..range.start].ends_with(['\n', '\r']) => last.push((token, span)),
            _ => declarations.push(vec![(token, span)]),
        }
    }
    Ok(declarations)
}
