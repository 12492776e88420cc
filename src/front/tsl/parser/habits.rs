//! Hints for syntax errors that come of habits from other languages.

use super::is_one_of;
use crate::front::tsl::lexer::Token::{self, Symbol, Word};
use crate::source::Span;

const EVENTS: [&str; 5] = ["send", "recv", "rcv", "put", "get"];
const STATEMENTS: &str = "the statements are `x := e;`, `assert e;`, `if e { } else { }` and `for i : Type { }`";
const VARIABLES: &str = "a variable is declared inside its process, with its type first, as in `0..3 : x = 0;`";

/// A better hint than the list of expected tokens, going by the tokens around an error.
pub fn hint(tokens: &[(Token, Span)], error: Span) -> Option<&'static str> {
    let at = tokens.partition_point(|(_, span)| span.start < error.start);
    let before: Vec<_> = tokens[at.saturating_sub(4)..at].iter().map(|(token, _)| *token).collect();
    let is = |word: &str, words: &[&str]| is_one_of(word, words);
    Some(match (&before[..], tokens.get(at)?.0) {
        ([.., Word(word)], Symbol("(")) if is(word, &EVENTS) => {
            "an event cannot be inside an action; to make it conditional, write two transactions with guards"
        }
        ([.., Word(word), Symbol("("), Word(_)], _) if is(word, &EVENTS[..3]) => {
            "write `send(m)` with no receiver, and `recv(p.m)` with the sender"
        }
        ([.., Word(word)], _) if is(word, &["while", "do", "skip", "then", "return", "goto"]) => STATEMENTS,
        ([.., Word(word)], _) if is(word, &["int", "bool", "byte", "var"]) => VARIABLES,
        ([.., Symbol(";" | "{"), Word(_), Symbol(":")], Token::Number(_)) => VARIABLES,
        ([.., Symbol(";" | "{" | "}")], Word(word)) if is(word, &["boolean", "ARRAY"]) => VARIABLES,
        ([.., Word(word)], _) if is(word, &["WEAK"]) => "plain `FAIR` is weak fairness",
        (_, Word(word)) if is(word, &["AGENTS"]) => "`AGENTS` comes first in a transaction, and then `GUARD`",
        ([.., Symbol("=")], Symbol(">")) => "implication is written `->`",
        ([.., Symbol("<")], Symbol(">")) => "inequality is written `!=`",
        _ => return None,
    })
}
