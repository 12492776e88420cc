//! Hash-consed terms: equal terms have equal numbers.

use std::cmp::Ordering;
use std::hash::BuildHasher;

use hashbrown::HashTable;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::OperatorId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(pub(super) u32);

impl Term {
    /// The empty list. It is also the label of a step in a relation that has none.
    pub const NOTHING: Self = Self(0);

    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// What a term is at its top.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Head {
    List,
    /// Its fields are distinct, and in the order of [`Terms::compare`].
    Set,
    /// A set of entries with distinct keys.
    Map,
    /// A key and a value.
    Entry,
    Word,
    Number,
    /// The name in a call, once it is known which definition it means.
    Definition,
    /// It stands for any process, while a network is compiled.
    Hole,
    Operator(OperatorId),
}

impl Head {
    const BUILT_IN: [Self; 8] =
        [Self::List, Self::Set, Self::Map, Self::Entry, Self::Word, Self::Number, Self::Definition, Self::Hole];

    fn code(self) -> u32 {
        match self {
            Self::Operator(id) => (Self::BUILT_IN.len() + id.0) as u32,
            built_in => Self::BUILT_IN.iter().take_while(|other| **other != built_in).count() as u32,
        }
    }

    /// What follows an atom's head is data, not terms.
    fn is_atom(self) -> bool {
        matches!(self, Self::Word | Self::Number | Self::Definition | Self::Hole)
    }
}

#[derive(Clone, Debug)]
pub struct Terms {
    /// Each term's head, and then its fields.
    cells: Vec<Term>,
    /// Where each term starts, and where the next will.
    starts: Vec<u32>,
    /// Each term with its hash, so that growing the table need not visit the terms.
    table: HashTable<(u32, Term)>,
    words: IndexSet<String>,
}

impl Default for Terms {
    fn default() -> Self {
        let mut terms = Self { cells: Vec::new(), starts: vec![0], table: HashTable::new(), words: IndexSet::new() };
        terms.intern(Head::List, &[]);
        terms
    }
}

fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Terms {
    /// Beyond this many cells, the numbers would not fit.
    const MOST_CELLS: usize = 1 << 30;

    pub(super) fn intern(&mut self, head: Head, fields: &[Term]) -> Term {
        let code = Term(head.code());
        let hash = FxBuildHasher.hash_one((code, fields)) as u32;
        let is_same = |(other_hash, term): &(u32, Term)| {
            *other_hash == hash && self.cells_of(*term).split_first() == Some((&code, fields))
        };
        if let Some((_, term)) = self.table.find(spread(hash), is_same) {
            return *term;
        }
        let term = Term(self.count() as u32);
        self.cells.push(code);
        self.cells.extend_from_slice(fields);
        self.starts.push(self.cells.len() as u32);
        self.table.insert_unique(spread(hash), (hash, term), |(hash, _)| spread(*hash));
        term
    }

    fn cells_of(&self, term: Term) -> &[Term] {
        &self.cells[self.starts[term.index()] as usize..self.starts[term.index() + 1] as usize]
    }

    pub(super) fn count(&self) -> usize {
        self.starts.len() - 1
    }

    pub(super) fn is_full(&self) -> bool {
        self.cells.len() > Self::MOST_CELLS
    }

    /// The size of each large allocation.
    pub(super) fn allocations(&self) -> [usize; 3] {
        [4 * self.cells.capacity(), 4 * self.starts.capacity(), self.table.allocation_size()]
    }

    pub fn head(&self, term: Term) -> Head {
        let code = self.cells[self.starts[term.index()] as usize].index();
        Head::BUILT_IN.get(code).copied().unwrap_or_else(|| Head::Operator(OperatorId(code - Head::BUILT_IN.len())))
    }

    pub fn operator(&self, term: Term) -> Option<OperatorId> {
        if let Head::Operator(id) = self.head(term) { Some(id) } else { None }
    }

    /// An operator's arguments, or a collection's elements.
    pub fn fields(&self, term: Term) -> &[Term] {
        if self.head(term).is_atom() { &[] } else { &self.cells_of(term)[1..] }
    }

    pub fn word(&mut self, text: &str) -> Term {
        let index = self.words.get_index_of(text).unwrap_or_else(|| self.words.insert_full(text.into()).0);
        self.intern(Head::Word, &[Term(index as u32)])
    }

    /// A word that reads like this one, but is a parameter, and so is no other name.
    pub(super) fn parameter(&mut self, word: Term) -> Term {
        self.intern(Head::Word, &[self.cells_of(word)[1], Term::NOTHING])
    }

    /// The text of a word, or the name of a definition.
    pub fn text(&self, term: Term) -> &str {
        &self.words[self.cells_of(term)[1].index()]
    }

    pub fn number(&mut self, value: i64) -> Term {
        self.intern(Head::Number, &[Term(value as u32), Term((value >> 32) as u32)])
    }

    pub fn value(&self, number: Term) -> i64 {
        let cells = self.cells_of(number);
        i64::from(cells[2].0) << 32 | i64::from(cells[1].0)
    }

    pub(super) fn definition(&mut self, name: Term, index: usize) -> Term {
        self.intern(Head::Definition, &[self.cells_of(name)[1], Term(index as u32)])
    }

    pub(super) fn definition_index(&self, name: Term) -> usize {
        self.cells_of(name)[2].index()
    }

    /// A hole unlike any other.
    pub(super) fn hole(&mut self) -> Term {
        self.intern(Head::Hole, &[Term(self.count() as u32)])
    }

    pub fn list(&mut self, elements: &[Term]) -> Term {
        self.intern(Head::List, elements)
    }

    /// A set or a map.
    pub(super) fn unordered(&mut self, head: Head, mut elements: Vec<Term>) -> Term {
        elements.sort_by(|a, b| self.compare(*a, *b));
        elements.dedup();
        self.intern(head, &elements)
    }

    /// An order that does not depend on when the terms were made.
    fn compare(&self, mut a: Term, mut b: Term) -> Ordering {
        while a != b {
            match (self.head(a), self.head(b)) {
                (Head::Word, Head::Word) => {
                    return (self.text(a), self.cells_of(a).len()).cmp(&(self.text(b), self.cells_of(b).len()));
                }
                (Head::Number, Head::Number) => return self.value(a).cmp(&self.value(b)),
                (first, second) if first != second || first.is_atom() => return (first, a).cmp(&(second, b)),
                _ => match self.fields(a).iter().zip(self.fields(b)).find(|(a, b)| a != b) {
                    Some((first, second)) => (a, b) = (*first, *second),
                    None => return self.fields(a).len().cmp(&self.fields(b).len()),
                },
            }
        }
        Ordering::Equal
    }
}
