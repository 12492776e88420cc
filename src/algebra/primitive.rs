//! The functions that every algebra has.

use super::{Head, Machine, Outcome, Term};
use crate::source::Diagnostic;

/// The most numbers in a range.
const LONGEST_RANGE: i64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Primitive {
    Add,
    Subtract,
    Multiply,
    /// Euclidean: it goes with a remainder that is never negative.
    Divide,
    Modulo,
    List,
    /// An element, and a list to put it before.
    Prepend,
    Append,
    Set,
    /// The set of the numbers from one to another.
    Range,
    Union,
    Difference,
    EmptyMap,
    /// A map, a key, and the key's new value.
    Update,
    Keys,
    Size,
    /// A term, a name, and what replaces the name.
    Substitute,
    /// A name, and a term that the result is not in.
    Fresh,
    /// The set of the file's items that are not definitions.
    Model,
}

impl Machine {
    /// The arguments must be of the right sorts.
    pub fn apply(&mut self, primitive: Primitive, arguments: &[Term]) -> Outcome<Term> {
        let elements = |index: usize| self.terms.fields(arguments[index]).to_vec();
        let arithmetic = |combine: fn(i64, i64) -> Option<i64>| {
            let (left, right) = (self.terms.value(arguments[0]), self.terms.value(arguments[1]));
            combine(left, right).ok_or_else(|| {
                Diagnostic::new(if right == 0 { "division by zero" } else { "a number needs more than 64 bits" })
            })
        };
        let (head, elements) = match primitive {
            Primitive::Add => return Ok(self.terms.number(arithmetic(i64::checked_add)?)),
            Primitive::Subtract => return Ok(self.terms.number(arithmetic(i64::checked_sub)?)),
            Primitive::Multiply => return Ok(self.terms.number(arithmetic(i64::checked_mul)?)),
            Primitive::Divide => return Ok(self.terms.number(arithmetic(i64::checked_div_euclid)?)),
            Primitive::Modulo => return Ok(self.terms.number(arithmetic(i64::checked_rem_euclid)?)),
            Primitive::Size => return Ok(self.terms.number(self.terms.fields(arguments[0]).len() as i64)),
            Primitive::List => return Ok(self.terms.list(arguments)),
            Primitive::Prepend => return Ok(self.terms.list(&[vec![arguments[0]], elements(1)].concat())),
            Primitive::Append => return Ok(self.terms.list(&[elements(0), elements(1)].concat())),
            Primitive::Substitute => return self.substitute(arguments[0], &[(arguments[1], arguments[2])]),
            Primitive::Fresh => return self.fresh(arguments[0], &arguments[1..]),
            Primitive::Model => return Ok(self.items),
            Primitive::Set => (Head::Set, arguments.to_vec()),
            Primitive::Union => (Head::Set, [elements(0), elements(1)].concat()),
            Primitive::Difference => {
                (Head::Set, elements(0).into_iter().filter(|own| !self.contains(arguments[1], *own)).collect())
            }
            Primitive::Keys => (Head::Set, elements(0).into_iter().map(|entry| self.terms.fields(entry)[0]).collect()),
            Primitive::Range => (Head::Set, self.range(arguments[0], arguments[1])?),
            Primitive::EmptyMap => (Head::Map, Vec::new()),
            Primitive::Update => {
                let mut entries = elements(0);
                entries.retain(|entry| self.terms.fields(*entry)[0] != arguments[1]);
                entries.push(self.terms.intern(Head::Entry, &arguments[1..]));
                (Head::Map, entries)
            }
        };
        Ok(self.terms.unordered(head, elements))
    }

    fn range(&mut self, low: Term, high: Term) -> Outcome<Vec<Term>> {
        let (low, high) = (self.terms.value(low), self.terms.value(high));
        if high.saturating_sub(low) >= LONGEST_RANGE {
            let error = Diagnostic::new(format!("the range {low}..{high} has more than {LONGEST_RANGE} numbers"));
            return Err(error.hint("each is a step of its own, so use few").into());
        }
        Ok((low..=high).map(|value| self.terms.number(value)).collect())
    }

    pub fn contains(&self, collection: Term, element: Term) -> bool {
        self.terms.fields(collection).contains(&element)
    }

    pub fn look_up(&self, map: Term, key: Term) -> Option<Term> {
        self.terms
            .fields(map)
            .iter()
            .map(|entry| self.terms.fields(*entry))
            .find(|entry| entry[0] == key)
            .map(|entry| entry[1])
    }

    /// The first element of a list, and the rest.
    pub fn split(&mut self, list: Term) -> Option<(Term, Term)> {
        let elements = self.terms.fields(list).to_vec();
        elements.split_first().map(|(first, rest)| (*first, self.terms.list(rest)))
    }

    pub(super) fn map(&mut self, entries: Vec<Term>) -> Outcome<Term> {
        let map = self.terms.unordered(Head::Map, entries);
        let keys = self.terms.fields(map).iter().map(|entry| self.terms.fields(*entry)[0]);
        match itertools::Itertools::duplicates(keys).next() {
            Some(key) => {
                Err(Diagnostic::new(format!("`{}` is given two values", self.show(key))).hint("keep one").into())
            }
            None => Ok(map),
        }
    }
}
