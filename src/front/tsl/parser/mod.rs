//! TSL's grammar.

mod chart;
mod expr;
mod habits;
mod item;

use chumsky::input::MappedInput;
use chumsky::prelude::*;

use super::MOST_ERRORS;
use super::lexer::{self, Token};
use super::syntax::{Binder, Expr, Item, Name, Specification};
use crate::source::{Diagnostic, FileId, Sources, Span, parsing};
use expr::Expressions;

type Tokens<'t> = MappedInput<'t, Token<'t>, Span, &'t [(Token<'t>, Span)]>;
type Error<'t> = Rich<'t, Token<'t>, Span, Diagnostic>;
type Extra<'t> = extra::Err<Error<'t>>;
/// Every rule is boxed, which keeps the crate's build time down.
type Rule<'t, T> = Boxed<'t, 't, Tokens<'t>, T, Extra<'t>>;

/// The only words that can never be names.
const RESERVED: [&str; 10] = ["and", "or", "not", "mod", "true", "false", "any", "din", "if", "else"];

/// The words that begin a declaration. Parsing resumes at one of them after an error.
const DECLARATIONS: [&str; 17] = [
    "CONST",
    "TYPE",
    "DEFINE",
    "INIT",
    "CHANNEL",
    "PROCESS",
    "SCHEME",
    "TRANSACTION",
    "GUARD",
    "EQUATION",
    "SPEC",
    "CTLSPEC",
    "LTLSPEC",
    "MUSPEC",
    "INVARIANT",
    "FAIRNESS",
    "FAIR",
];

pub fn specification(sources: &Sources, file: FileId) -> Result<Specification, Vec<Diagnostic>> {
    parse(sources, sources.whole(file), |grammar| item::specification(grammar))
}

/// A file of properties, fairness and abbreviations alone.
pub fn properties(sources: &Sources, file: FileId) -> Result<Vec<Item>, Vec<Diagnostic>> {
    parse(sources, sources.whole(file), |grammar| item::properties(grammar))
}

/// A part of a formula.
pub fn condition(sources: &Sources, text: Span) -> Result<Expr, Vec<Diagnostic>> {
    parse(sources, text, |grammar| grammar.state.clone())
}

pub fn binders(sources: &Sources, text: Span) -> Result<Vec<Binder>, Vec<Diagnostic>> {
    parse(sources, text, |grammar| commas(grammar.binder.clone()))
}

fn parse<T>(
    sources: &Sources,
    text: Span,
    rule: impl for<'t> Fn(&Expressions<'t>) -> Rule<'t, T>,
) -> Result<T, Vec<Diagnostic>> {
    let (file, tokens) = (text.file, lexer::tokens(sources.text(text.file), text)?);
    let end = tokens.last().map_or(text.start, |(_, span)| span.end) as usize;
    let parsed = rule(&Expressions::new()).parse(tokens[..].split_token_span(Span::new(file, end..end)));
    let explain = |error: &Error| match habits::hint(&tokens, *error.span()).filter(|_| error.found().is_some()) {
        Some(hint) => parsing::explain(error).hint(hint),
        None => parsing::explain(error),
    };
    parsed.into_result().map_err(|errors| errors.iter().take(MOST_ERRORS).map(explain).collect())
}

fn is_one_of(word: &str, words: &[&str]) -> bool {
    words.iter().any(|other| other.eq_ignore_ascii_case(word))
}

fn symbol<'t>(text: &'static str) -> Rule<'t, ()> {
    just(Token::Symbol(text)).ignored().boxed()
}

fn keyword<'t>(text: &'static str) -> Rule<'t, ()> {
    select! { Token::Word(word) if word.eq_ignore_ascii_case(text) => () }.labelled(format!("`{text}`")).boxed()
}

fn name<'t>() -> Rule<'t, Name> {
    let word = select! { Token::Word(word) if !is_one_of(word, &RESERVED) => word };
    word.map_with(|word, extra| Name { text: word.into(), span: extra.span() }).labelled("a name").boxed()
}

fn between<'t, T: 't>(
    open: &'static str,
    inner: impl Parser<'t, Tokens<'t>, T, Extra<'t>> + 't,
    close: &'static str,
) -> Rule<'t, T> {
    inner.delimited_by(symbol(open), symbol(close)).boxed()
}

/// One or more, with commas between.
fn commas<'t, T: 't>(item: impl Parser<'t, Tokens<'t>, T, Extra<'t>> + 't) -> Rule<'t, Vec<T>> {
    item.separated_by(symbol(",")).at_least(1).collect().boxed()
}

/// One token, or a pair of brackets with all that is between them.
fn token_tree<'t>() -> Rule<'t, ()> {
    let is_any_of = |symbols: &'static [&str]| select! { Token::Symbol(text) if symbols.contains(&text) => () };
    let (opening, closing) = (is_any_of(&["(", "[", "{"]), is_any_of(&[")", "]", "}"]));
    let tree = recursive(|tree| {
        choice((tree.repeated().delimited_by(opening, closing), any().and_is(closing.not()).ignored()))
    });
    tree.boxed()
}

/// A list in brackets. An error in it is reported and leaves it empty, but does not make it fail:
/// every enclosing operator would try it again, which takes exponential time.
fn enclosed<'t, T: 't>(open: &'static str, item: Rule<'t, T>, close: &'static str) -> Rule<'t, Vec<T>> {
    let skip = symbol(open).rewind().then(token_tree()).map(|_| Vec::new());
    between(open, commas(item), close).recover_with(via_parser(skip)).boxed()
}

/// Any number of items. A bad one is reported and skipped, up to its `;` or the next declaration.
fn several<'t, T: 't>(item: Rule<'t, T>) -> Rule<'t, Vec<T>> {
    let tree = token_tree();
    let resumption = symbol(";").or(select! { Token::Word(word) if is_one_of(word, &DECLARATIONS) => () });
    let skip = tree.clone().then(tree.and_is(resumption.not()).repeated()).then(symbol(";").or_not());
    let item = item.map(Some).recover_with(via_parser(skip.map(|_| None)));
    item.repeated().collect::<Vec<_>>().map(|items| items.into_iter().flatten().collect()).boxed()
}
