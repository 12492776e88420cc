//! TSL's tokens. Keywords are plain words here, so that few of them are lost as names.

use std::fmt;

use logos::{FilterResult, Lexer, Logos};

use crate::source::parsing::{self, check_brackets};
use crate::source::{Diagnostic, Span};

const MOST_ERRORS: usize = 5;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Problem {
    #[default]
    Character,
    OpenComment,
    HugeNumber,
}

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(error = Problem)]
#[logos(skip r"[\s\u{FEFF}]")]
pub enum Token<'s> {
    #[regex(r"[\p{XID_Start}_]\p{XID_Continue}*")]
    Word(&'s str),

    #[regex("[0-9]+", |lexer| lexer.slice().parse().map_err(|_| Problem::HugeNumber))]
    Number(i64),

    /// An operator or a bracket, in the first of its spellings.
    #[regex(r"[-+*/(){}\[\],;:.?<>=~|&\\]|\.\.|:=|->|<->|<=|>=|!=|\|\|")]
    #[regex(r#""[^"\n\r]*""#)]
    #[token("!", |_| "~")]
    #[token("&&", |_| "&")]
    #[token("==", |_| "=")]
    #[token("≠", |_| "!=")]
    #[token("≤", |_| "<=")]
    #[token("≥", |_| ">=")]
    #[token("//", line_comment)]
    #[token("--", dashes)]
    #[token("/*", block_comment)]
    Symbol(&'s str),
}

type Comment<'s> = FilterResult<&'s str, Problem>;

fn line_comment<'s>(lexer: &mut Lexer<'s, Token<'s>>) -> Comment<'s> {
    lexer.bump(lexer.remainder().find(['\n', '\r']).unwrap_or(lexer.remainder().len()));
    FilterResult::Skip
}

/// `-- ` opens a comment, and so does a ruled line, but `x--1` is a subtraction.
fn dashes<'s>(lexer: &mut Lexer<'s, Token<'s>>) -> Comment<'s> {
    match lexer.remainder().trim_start_matches('-').chars().next() {
        Some(next) if !next.is_whitespace() => {
            lexer.bump(lexer.remainder().len() - lexer.remainder().trim_start_matches('-').len());
            FilterResult::Emit(lexer.slice())
        }
        _ => line_comment(lexer),
    }
}

fn block_comment<'s>(lexer: &mut Lexer<'s, Token<'s>>) -> Comment<'s> {
    let Some(end) = lexer.remainder().find("*/") else { return FilterResult::Error(Problem::OpenComment) };
    lexer.bump(end + 2);
    FilterResult::Skip
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Word(text) | Self::Symbol(text) => write!(out, "{text}"),
            Self::Number(value) => write!(out, "{value}"),
        }
    }
}

/// The tokens of a text whose brackets all match.
pub fn tokens(text: &str, whole: Span) -> Result<Vec<(Token<'_>, Span)>, Vec<Diagnostic>> {
    let (file, mut lexer) = (whole.file, Token::lexer(&text[..whole.end as usize]));
    lexer.bump(whole.start as usize);
    let (mut tokens, mut errors) = (Vec::new(), Vec::new());
    for (token, range) in lexer.spanned() {
        let span = Span::new(file, range.clone());
        match token {
            Ok(Token::Symbol(run)) if run.starts_with("--") => {
                tokens.extend(range.map(|at| (Token::Symbol("-"), Span::new(file, at..at + 1))));
            }
            Ok(token) => tokens.push((token, span)),
            Err(problem) => errors.push(explain(problem, &text[range], span)),
        }
        if errors.len() == MOST_ERRORS || token == Err(Problem::OpenComment) {
            break;
        }
    }
    if !errors.is_empty() {
        return Err(errors);
    }
    let brackets = tokens.iter().filter_map(|(token, span)| match token {
        Token::Symbol(symbol @ ("(" | ")" | "[" | "]" | "{" | "}")) => Some((symbol.chars().next()?, *span)),
        _ => None,
    });
    check_brackets(brackets).map_err(|error| vec![error])?;
    Ok(tokens)
}

fn explain(problem: Problem, text: &str, span: Span) -> Diagnostic {
    match problem {
        Problem::OpenComment => Diagnostic::at(span, "this comment is never closed").hint("end it with `*/`"),
        Problem::HugeNumber => Diagnostic::at(span, "this number is too large").hint("variables hold 32-bit integers"),
        Problem::Character if text == "%" => parsing::bad_character(text, span).hint("the remainder is written `mod`"),
        Problem::Character if text == "#" => parsing::bad_character(text, span).hint("a comment starts with `//`"),
        Problem::Character => parsing::bad_character(text, span),
    }
}
