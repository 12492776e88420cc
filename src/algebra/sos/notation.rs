//! The language of rules: the algebra's own syntax, with variables, functions and collections added.

use std::collections::HashMap;

use itertools::Itertools;

use super::grammar::{Collection, Fixity, Grammar, Production, SortKind, Symbol};
use super::rules::Function;
use crate::algebra::{OperatorId, Primitive, Signature, SortId};
use crate::source::Span;

/// The names that no variable or function may have.
pub const RESERVED: [&str; 16] = [
    "if",
    "in",
    "not",
    "mod",
    "error",
    "because",
    "model",
    "size",
    "union",
    "difference",
    "append",
    "keys",
    "update",
    "substitute",
    "fresh",
    "_",
];

/// What a production that is only for rules stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Variable,
    Wildcard,
    Call(usize),
    Lookup,
    Primitive(Primitive),
    /// Brackets around its one field.
    Enclosed,
}

pub struct Notation {
    pub grammar: Grammar,
    /// The sort of each variable, by its name without digits and primes at the end.
    pub variables: HashMap<String, SortId>,
    /// How each relation is written, its subject included.
    pub relations: Vec<Vec<Symbol>>,
    /// Every sort, each before those that it is part of.
    pub narrowest_first: Vec<SortId>,
    /// For the productions that follow the algebra's own.
    meanings: Vec<Meaning>,
}

impl Notation {
    pub fn new(
        grammar: &Grammar,
        signature: &Signature,
        item: SortId,
        variables: HashMap<String, SortId>,
        relations: Vec<Vec<Symbol>>,
        functions: &[Function],
    ) -> Self {
        let width =
            |sort: &SortId| grammar.sort_ids().filter(|other| signature.injections(*other, *sort).is_some()).count();
        let is_plain =
            |sort: &SortId| matches!(grammar[*sort].kind, SortKind::Token | SortKind::Number | SortKind::Terms);
        let (plain, others): (Vec<_>, Vec<_>) = grammar.sort_ids().sorted_by_cached_key(width).partition(is_plain);
        let mut notation =
            Self { grammar: grammar.clone(), variables, relations, narrowest_first: Vec::new(), meanings: Vec::new() };
        let sets = plain.iter().map(|sort| notation.grammar.collection(SortKind::Set(*sort))).collect_vec();
        notation.narrowest_first = plain.iter().copied().chain(others).chain(sets).unique().collect();

        for (index, function) in functions.iter().enumerate() {
            notation.add_call(function.result, &function.name, &function.parameters, Meaning::Call(index));
        }
        let items = notation.grammar.collection(SortKind::Set(item));
        notation.add(items, vec![Symbol::literal("model")], None, Meaning::Primitive(Primitive::Model));
        notation.add_arithmetic();
        for sort in notation.narrowest_first.clone() {
            notation.add(sort, vec![Symbol::Variable(sort)], None, Meaning::Variable);
            notation.add(sort, vec![Symbol::literal("_")], None, Meaning::Wildcard);
            notation.add_collection(sort);
            for &name in plain.iter().filter(|name| **name != Grammar::NUMBER && sort.0 < grammar.sorts.len()) {
                notation.add_call(sort, "substitute", &[sort, name, name], Meaning::Primitive(Primitive::Substitute));
                notation.add_call(name, "fresh", &[name, sort], Meaning::Primitive(Primitive::Fresh));
            }
        }
        notation.grammar.order_productions();
        notation
    }

    /// `None` for one of the algebra's own operators.
    pub fn meaning(&self, id: OperatorId) -> Option<Meaning> {
        id.0.checked_sub(self.grammar.productions.len() - self.meanings.len()).map(|index| self.meanings[index])
    }

    pub fn sort_of_variable(&self, name: &str) -> Option<SortId> {
        let stem = name.trim_end_matches('\'');
        let sorts = [name, stem, stem.trim_end_matches(|last: char| last.is_ascii_digit() || last == '_')];
        sorts.iter().find_map(|name| self.variables.get(*name)).copied()
    }

    fn add(&mut self, sort: SortId, symbols: Vec<Symbol>, fixity: Option<Fixity>, meaning: Meaning) {
        self.grammar.productions.push(Production::new(sort, symbols, fixity, Span::default()));
        self.meanings.push(meaning);
    }

    fn add_call(&mut self, sort: SortId, name: &str, parameters: &[SortId], meaning: Meaning) {
        let arguments =
            Itertools::intersperse(parameters.iter().map(|sort| Symbol::Field(*sort)), Symbol::literal(","));
        let symbols = [name, "("].map(Symbol::literal).into_iter().chain(arguments).chain([Symbol::literal(")")]);
        self.add(sort, symbols.collect(), None, meaning);
    }

    fn add_arithmetic(&mut self) {
        use Primitive::{Add, Divide, Modulo, Multiply, Range, Subtract};
        let number = || Symbol::Field(Grammar::NUMBER);
        for (symbol, level, primitive) in
            [("+", 1, Add), ("-", 1, Subtract), ("*", 2, Multiply), ("/", 2, Divide), ("mod", 2, Modulo)]
        {
            let symbols = vec![number(), Symbol::literal(symbol), number()];
            self.add(Grammar::NUMBER, symbols, Some(Fixity::Left(level)), Meaning::Primitive(primitive));
        }
        let numbers = self.grammar.collection(SortKind::Set(Grammar::NUMBER));
        let symbols = vec![Symbol::literal("{"), number(), Symbol::literal(".."), number(), Symbol::literal("}")];
        self.add(numbers, symbols, None, Meaning::Primitive(Range));
    }

    fn add_collection(&mut self, sort: SortId) {
        let (open, element, close) = match self.grammar[sort].kind {
            SortKind::List(element) => {
                let symbols = vec![Symbol::Field(element), Symbol::literal(":"), Symbol::Field(sort)];
                self.add(sort, symbols, Some(Fixity::Right(1)), Meaning::Primitive(Primitive::Prepend));
                self.add_call(sort, "append", &[sort, sort], Meaning::Primitive(Primitive::Append));
                ("[", vec![Symbol::Field(element)], "]")
            }
            SortKind::Set(element) => {
                self.add_call(sort, "union", &[sort, sort], Meaning::Primitive(Primitive::Union));
                self.add_call(sort, "difference", &[sort, sort], Meaning::Primitive(Primitive::Difference));
                ("{", vec![Symbol::Field(element)], "}")
            }
            SortKind::Map(key, value) => {
                let keys = self.grammar.collection(SortKind::Set(key));
                self.add_call(keys, "keys", &[sort], Meaning::Primitive(Primitive::Keys));
                self.add_call(sort, "update", &[sort, key, value], Meaning::Primitive(Primitive::Update));
                let lookup =
                    vec![Symbol::Variable(sort), Symbol::literal("("), Symbol::Field(key), Symbol::literal(")")];
                self.add(value, lookup, None, Meaning::Lookup);
                ("{", vec![Symbol::Field(key), Symbol::literal(":"), Symbol::Field(value)], "}")
            }
            _ => return,
        };
        let elements = Collection { sort, element, separator: Some(",".into()), backwards: false, may_be_named: false };
        self.add(
            sort,
            vec![Symbol::literal(open), Symbol::Collection(elements), Symbol::literal(close)],
            None,
            Meaning::Enclosed,
        );
        self.add_call(Grammar::NUMBER, "size", &[sort], Meaning::Primitive(Primitive::Size));
    }
}
