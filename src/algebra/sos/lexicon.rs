//! The words and symbols of one dialect, and a scanner for them. The longest match wins; among equals,
//! the entry that comes first.

use itertools::Itertools;
use regex_automata::hybrid::dfa::DFA;
use regex_automata::{Anchored, Input, MatchKind};

use super::declaration::{Lexical, Name};
use super::grammar::{Grammar, SortKind, Symbol};
use super::sorts::{Sorts, literal};
use crate::algebra::{Aside, Dialect, Lexed, Lexeme, SortId};
use crate::source::{Diagnostic, FileId, Span};

const DEFAULT_NAME: &str = r"[A-Za-z_][A-Za-z0-9_]*'*";

#[derive(Debug)]
pub struct Lexicon {
    /// Fixed texts, and then regular expressions.
    pub entries: Vec<Entry>,
    pub ignores_case: bool,
    /// The keywords that may also be names.
    pub unreserved: Vec<String>,
}

#[derive(Debug)]
pub struct Entry {
    pub text: String,
    pub meaning: Meaning,
    automaton: Option<DFA>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// A symbol, as the rules write it.
    Symbol(String),
    /// It opens a comment, which runs to this text, or with none to the end of the line.
    Comment(Option<String>),
    /// The reason.
    Unsupported(String),
    Word(SortId),
    Number,
    Aside(Aside),
}

impl Entry {
    pub fn is_pattern(&self) -> bool {
        self.automaton.is_some()
    }

    fn pattern(pattern: Name, meaning: Meaning) -> Result<Self, Diagnostic> {
        let bad = |message: String| Diagnostic::at(pattern.span, message);
        let syntax = regex_syntax::parse(pattern.text).map_err(|error| {
            let cause = error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned();
            bad(format!("this is no regular expression: {cause}"))
        })?;
        if syntax.properties().minimum_len() == Some(0) || !syntax.properties().look_set().is_empty() {
            return Err(bad("a token cannot be empty, nor depend on what is around it".into())
                .hint("use `+` for `*`, and no `^`, `$` or `\\b`"));
        }
        let automaton = DFA::builder()
            .configure(DFA::config().match_kind(MatchKind::All))
            .thompson(regex_automata::nfa::thompson::Config::new().nfa_size_limit(Some(1 << 20)))
            .build(pattern.text)
            .map_err(|_| bad("this regular expression is too large".into()))?;
        Ok(Self { text: pattern.text.into(), meaning, automaton: Some(automaton) })
    }
}

impl Lexicon {
    /// From the declarations that all dialects share, followed by the dialect's own.
    pub fn new(
        sorts: &Sorts,
        (file, index, dialect): (SortId, usize, &mut Dialect),
        declarations: &[&Lexical],
        ignores_case: bool,
    ) -> Result<Self, Diagnostic> {
        let grammar = &sorts.grammar;
        let reachable = grammar.reachable(file, |production| production.is_in(index));
        let productions = grammar.productions.iter().filter(|own| own.is_in(index) && reachable.contains(&own.sort));
        let symbols = productions.flat_map(|own| Symbol::all_in(&own.symbols)).filter_map(|symbol| match symbol {
            Symbol::Literal(text) => Some(text.as_str()),
            Symbol::Collection(collection) => collection.separator.as_deref(),
            _ => None,
        });
        let symbols = symbols.chain(["(", ")"]).unique().collect_vec();
        let is_symbol = |name: &Name| match symbols.contains(&name.text) {
            true => Ok(name.text.to_owned()),
            false => Err(Diagnostic::at(name.span, format!("no production has the symbol `{}`", name.text))),
        };

        let (mut fixed, mut patterns, mut unreserved) = (Vec::new(), Vec::<Entry>::new(), Vec::new());
        for declaration in declarations {
            match declaration {
                Lexical::Comment(open, close) => {
                    fixed.push((*open, Meaning::Comment(close.map(|own| own.text.into()))))
                }
                Lexical::Unsupported(texts, reason) => {
                    fixed.extend(texts.iter().map(|text| (*text, Meaning::Unsupported(reason.text.into()))))
                }
                Lexical::Unreserved(words) => {
                    unreserved.extend(words.iter().map(is_symbol).collect::<Result<Vec<_>, _>>()?)
                }
                Lexical::Spell(symbol, spellings) => {
                    let symbol = is_symbol(symbol)?;
                    fixed.extend(spellings.iter().map(|spelling| (*spelling, Meaning::Symbol(symbol.clone()))));
                    dialect.spellings.push((symbol, spellings[0].text.into()));
                }
                Lexical::Aside(aside, pattern) => patterns.push(Entry::pattern(*pattern, Meaning::Aside(*aside))?),
                Lexical::Token(name, pattern) => {
                    let meaning = Meaning::Word(sorts.named(*name)?);
                    patterns.retain(|earlier| earlier.meaning != meaning);
                    if patterns.iter().any(|earlier| earlier.text == pattern.text) {
                        let error = Diagnostic::at(
                            pattern.span,
                            "this syntax is ambiguous: another token has the same pattern",
                        );
                        return Err(error.hint(format!("make it a sort, as in `sort {} ::= Name`", name.text)));
                    }
                    patterns.push(Entry::pattern(*pattern, meaning)?);
                }
            }
        }
        for (text, meaning) in [(DEFAULT_NAME, Meaning::Word(Grammar::NAME)), ("[0-9]+", Meaning::Number)] {
            if patterns.iter().all(|entry| entry.meaning != meaning && entry.text != text) {
                patterns.push(Entry::pattern(Name { text, span: Span::default() }, meaning)?);
            }
        }
        let is_undefined = |sort: &&SortId| {
            grammar[**sort].kind == SortKind::Token
                && patterns.iter().all(|entry| entry.meaning != Meaning::Word(**sort))
        };
        if let Some(sort) = reachable.iter().find(is_undefined).map(|sort| &grammar[*sort]) {
            let place = if sort.span == Span::default() { grammar[file].span } else { sort.span };
            return Err(Diagnostic::at(
                place,
                format!("the token `{}` has no pattern of its own in {}", sort.name, dialect.name),
            ));
        }

        let unchanged = symbols.iter().filter(|symbol| dialect.spellings.iter().all(|(other, _)| other != *symbol));
        let entry = |text: &str, meaning| Entry { text: text.into(), meaning, automaton: None };
        let mut entries = unchanged.map(|symbol| entry(symbol, Meaning::Symbol((*symbol).into()))).collect_vec();
        for (text, meaning) in fixed {
            if entries.iter().any(|other| other.text == text.text) {
                return Err(Diagnostic::at(
                    text.span,
                    format!("this syntax is ambiguous: `{}` has another meaning too", text.text),
                ));
            }
            entries.push(entry(&literal(text)?, meaning));
        }
        entries.extend(patterns);
        Ok(Self { entries, ignores_case, unreserved })
    }

    pub fn scan<'s>(&'s self, text: &'s str, file: FileId) -> Lexed<'s> {
        let mut caches = self.entries.iter().map(|entry| entry.automaton.as_ref().map(DFA::create_cache)).collect_vec();
        let (mut lexed, mut rest) = (Lexed::default(), text);
        loop {
            rest = rest.trim_start_matches(|character: char| character.is_whitespace() || character == '\u{FEFF}');
            let Some(first) = rest.chars().next() else { return lexed };
            let matches = self.entries.iter().zip(&mut caches).rev().filter_map(|(entry, cache)| {
                let length = match (&entry.automaton, cache) {
                    (Some(automaton), Some(cache)) => {
                        automaton.try_search_fwd(cache, &Input::new(rest).anchored(Anchored::Yes)).ok()??.offset()
                    }
                    _ => {
                        let start = rest.as_bytes().get(..entry.text.len())?;
                        let is_same = start == entry.text.as_bytes()
                            || (self.ignores_case && start.eq_ignore_ascii_case(entry.text.as_bytes()));
                        is_same.then_some(start.len())?
                    }
                };
                Some((length, Some(&entry.meaning)))
            });
            let (mut length, meaning) = matches.max_by_key(|(length, _)| *length).unwrap_or((first.len_utf8(), None));
            let lexeme = match meaning {
                None => Lexeme::Unknown(&rest[..length]),
                Some(Meaning::Symbol(symbol)) => Lexeme::Symbol(symbol, &rest[..length]),
                Some(Meaning::Word(sort)) => Lexeme::Word(*sort, &rest[..length]),
                Some(Meaning::Number) => Lexeme::Number(&rest[..length]),
                Some(Meaning::Unsupported(reason)) => Lexeme::Unsupported(&rest[..length], reason),
                Some(Meaning::Aside(aside)) => Lexeme::Aside(*aside),
                Some(Meaning::Comment(close)) => {
                    let (lexeme, more) = Lexeme::comment(&rest[length..], close.as_deref());
                    length += more;
                    lexeme
                }
            };
            let start = text.len() - rest.len();
            if !lexed.push(lexeme, Span::new(file, start..start + length)) {
                return lexed;
            }
            rest = &rest[length..];
        }
    }
}
