//! An algebra's concrete syntax, as tables for a parser and a printer.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::algebra::{OperatorId, Power, SortId};
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Grammar {
    pub sorts: Vec<Sort>,
    /// Numbered as the operators are.
    pub productions: Vec<Production>,
}

#[derive(Clone, Debug)]
pub struct Sort {
    pub name: String,
    pub kind: SortKind,
    /// The productions that a term can start with, in the order in which they are tried.
    pub openings: Vec<OperatorId>,
    /// Likewise, those that go on from a term of this sort.
    pub continuations: Vec<OperatorId>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SortKind {
    Token,
    Number,
    /// The names in calls, as rules see them.
    Callee,
    Terms,
    List(SortId),
    Set(SortId),
    Map(SortId, SortId),
}

#[derive(Clone, Debug)]
pub struct Production {
    pub sort: SortId,
    pub symbols: Vec<Symbol>,
    pub fixity: Option<Fixity>,
    /// The only dialect that has it.
    pub dialect: Option<usize>,
    /// Only rules may write it.
    pub is_internal: bool,
    pub span: Span,
}

/// How an operator associates, and its level. A higher level binds more tightly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fixity {
    Left(u16),
    Right(u16),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    Literal(String),
    Field(SortId),
    /// The name in a call, which is a token of this sort.
    Callee(SortId),
    /// The elements of a list, a set or a map, with no brackets around them.
    Collection(Collection),
    /// Its fields are collections, which are empty if it is left out.
    Optional(Vec<Symbol>),
    /// In a rule, a variable of this sort.
    Variable(SortId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Collection {
    pub sort: SortId,
    /// One element, or one entry of a map.
    pub element: Vec<Symbol>,
    pub separator: Option<String>,
    /// An entry has its value before its key.
    pub backwards: bool,
    /// In a rule, an expression for the whole may stand in place of the elements.
    pub may_be_named: bool,
}

impl Symbol {
    pub fn literal(text: &str) -> Self {
        Self::Literal(text.into())
    }

    /// The symbols, and all the symbols in them.
    pub fn all_in(symbols: &[Self]) -> Vec<&Self> {
        let inner = |symbol| match symbol {
            &Self::Optional(ref inner) | &Self::Collection(Collection { element: ref inner, .. }) => {
                Self::all_in(inner)
            }
            _ => Vec::new(),
        };
        symbols.iter().flat_map(|symbol| std::iter::once(symbol).chain(inner(symbol))).collect()
    }

    /// The sort of each field among some symbols.
    pub fn fields(symbols: &[Self]) -> Vec<SortId> {
        let of_one = |symbol: &Self| match symbol {
            Self::Literal(_) => Vec::new(),
            Self::Callee(_) => vec![Grammar::CALLEE],
            Self::Field(sort) | Self::Variable(sort) | Self::Collection(Collection { sort, .. }) => vec![*sort],
            Self::Optional(inner) => Self::fields(inner),
        };
        symbols.iter().flat_map(of_one).collect()
    }

    pub fn may_be_empty(&self) -> bool {
        matches!(self, Self::Collection(_) | Self::Optional(_))
    }
}

impl Production {
    pub fn new(sort: SortId, symbols: Vec<Symbol>, fixity: Option<Fixity>, span: Span) -> Self {
        Self { sort, symbols, fixity, dialect: None, is_internal: false, span }
    }

    pub fn has_left_operand(&self) -> bool {
        self.symbols.first() == Some(&Symbol::Field(self.sort))
    }

    pub fn has_right_operand(&self) -> bool {
        self.symbols.len() > 1 && self.symbols.last() == Some(&Symbol::Field(self.sort))
    }

    /// The symbols between its operands.
    pub fn middle(&self) -> &[Symbol] {
        &self.symbols[usize::from(self.has_left_operand())..self.symbols.len() - usize::from(self.has_right_operand())]
    }

    /// How tightly it binds, and how tightly its left and its right operand must.
    pub fn powers(&self) -> (Power, Power, Power) {
        match self.fixity {
            None => (Power::MAX, 0, 0),
            Some(Fixity::Left(level)) => (2 * Power::from(level), 2 * Power::from(level), 2 * Power::from(level) + 1),
            Some(Fixity::Right(level)) => (2 * Power::from(level), 2 * Power::from(level) + 1, 2 * Power::from(level)),
        }
    }

    pub fn is_in(&self, dialect: usize) -> bool {
        !self.is_internal && self.dialect.is_none_or(|own| own == dialect)
    }
}

impl Grammar {
    pub const NAME: SortId = SortId(0);
    pub const NUMBER: SortId = SortId(1);
    pub const CALLEE: SortId = SortId(2);

    pub fn new() -> Self {
        let mut grammar = Self { sorts: Vec::new(), productions: Vec::new() };
        for (name, kind) in [("Name", SortKind::Token), ("Number", SortKind::Number), ("Callee", SortKind::Callee)] {
            grammar.add_sort(name.into(), kind, Span::default());
        }
        grammar
    }

    pub fn add_sort(&mut self, name: String, kind: SortKind, span: Span) -> SortId {
        self.sorts.push(Sort { name, kind, openings: Vec::new(), continuations: Vec::new(), span });
        SortId(self.sorts.len() - 1)
    }

    /// The sort of some collections, which is added if it is new.
    pub fn collection(&mut self, kind: SortKind) -> SortId {
        let name = match kind {
            SortKind::List(element) => format!("List<{}>", self[element].name),
            SortKind::Set(element) => format!("Set<{}>", self[element].name),
            SortKind::Map(key, value) => format!("Map<{}, {}>", self[key].name, self[value].name),
            _ => unreachable!("{kind:?} is no collection"),
        };
        self.sort_ids().find(|id| self[*id].kind == kind).unwrap_or_else(|| self.add_sort(name, kind, Span::default()))
    }

    pub fn sort_ids(&self) -> impl Iterator<Item = SortId> + Clone + use<> {
        (0..self.sorts.len()).map(SortId)
    }

    pub fn productions_of(&self, sort: SortId) -> impl Iterator<Item = OperatorId> {
        self.productions.iter().positions(move |production| production.sort == sort).map(OperatorId)
    }

    /// Whether round brackets group terms of a sort.
    pub fn has_operators(&self, sort: SortId) -> bool {
        !self[sort].continuations.is_empty()
            || self[sort].openings.first().is_some_and(|id| self[*id].has_right_operand())
    }

    /// For each sort, the fewest tokens in a term; `None` if it has no term at all.
    pub fn shortest(&self) -> Vec<Option<usize>> {
        let mut shortest = self.sorts.iter().map(|sort| (sort.kind != SortKind::Terms).then_some(1)).collect_vec();
        while let Some((sort, length)) = self.productions.iter().find_map(|production| {
            let length = length(&production.symbols, &shortest)?;
            shortest[production.sort.0].is_none_or(|known| length < known).then_some((production.sort, length))
        }) {
            shortest[sort.0] = Some(length);
        }
        shortest
    }

    /// Prefix operators are tried before other openings, and postfix before infix ones. Among equals,
    /// the one that needs more tokens goes first, so that a production never hides a longer one.
    pub fn order_productions(&mut self) {
        let shortest = self.shortest();
        for sort in self.sort_ids() {
            let ordered = self.productions_of(sort).sorted_by_key(|id| {
                let (production, is_for_rules) = (&self[*id], self[*id].span == Span::default());
                let comes_later = production.has_left_operand() == production.has_right_operand();
                let marks = |symbol: &Symbol| if let Symbol::Literal(text) = symbol { text.len() } else { 0 };
                let marks: usize = production.symbols.iter().map(marks).sum();
                (comes_later, Reverse(length(&production.symbols, &shortest)), !is_for_rules, Reverse(marks))
            });
            (self.sorts[sort.0].continuations, self.sorts[sort.0].openings) =
                ordered.partition(|id| self[*id].has_left_operand());
        }
    }

    /// The sorts that a term of some sort can have in it, that sort first, going by some productions.
    pub fn reachable(&self, start: SortId, is_usable: impl Fn(&Production) -> bool) -> Vec<SortId> {
        let (mut found, mut next) = (vec![start], 0);
        while let Some(&sort) = found.get(next) {
            let usable = self.productions_of(sort).filter(|id| is_usable(&self[*id]));
            for symbol in usable.flat_map(|id| Symbol::all_in(&self[id].symbols)) {
                if let Symbol::Field(inner) | Symbol::Callee(inner) = symbol
                    && !found.contains(inner)
                {
                    found.push(*inner);
                }
            }
            next += 1;
        }
        found
    }
}

fn length(symbols: &[Symbol], shortest: &[Option<usize>]) -> Option<usize> {
    symbols.iter().try_fold(0usize, |total, symbol| match symbol {
        Symbol::Field(sort) => Some(total.saturating_add(shortest[sort.0]?)),
        other => Some(total.saturating_add((!other.may_be_empty()).into())),
    })
}

impl std::ops::Index<SortId> for Grammar {
    type Output = Sort;

    fn index(&self, id: SortId) -> &Sort {
        &self.sorts[id.0]
    }
}

impl std::ops::Index<OperatorId> for Grammar {
    type Output = Production;

    fn index(&self, id: OperatorId) -> &Production {
        &self.productions[id.0]
    }
}
