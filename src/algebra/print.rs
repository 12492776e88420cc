//! Puts the symbols of a term together as text.

use super::{Calculus, Head, Term, Terms};

/// How tightly an operator binds: twice its level, and one more on the side that does not associate.
pub type Power = u32;

pub struct Printer<'p> {
    calculus: &'p dyn Calculus,
    pub terms: &'p Terms,
    dialect: usize,
    text: String,
    /// The most characters, and the most levels, that are printed.
    limit: usize,
    depth: usize,
    /// Whether the last symbol takes no space after it.
    is_glued: bool,
}

impl<'p> Printer<'p> {
    /// A term in a dialect's spelling. What exceeds `limit` characters is left out.
    pub(super) fn show(
        calculus: &'p dyn Calculus,
        terms: &'p Terms,
        dialect: usize,
        term: Term,
        limit: usize,
    ) -> String {
        let mut printer = Self { calculus, terms, dialect, text: String::new(), limit, depth: 0, is_glued: true };
        printer.term(term, 0);
        if let Some((cut, _)) = printer.text.char_indices().nth(limit) {
            printer.text.replace_range(cut.., "…");
        }
        printer.text
    }

    /// Prints a term, in brackets if it binds less tightly than `needed`.
    pub fn term(&mut self, term: impl Into<Term>, needed: Power) {
        let term = term.into();
        if self.text.len() > 4 * self.limit {
            return;
        }
        self.depth += 1;
        match self.terms.head(term) {
            _ if self.depth > self.limit => self.write("…"),
            Head::Word | Head::Definition => self.write(self.terms.text(term)),
            Head::Number => self.write(&self.terms.value(term).to_string()),
            Head::Hole => self.write("_"),
            Head::List => self.enclosed("[", "]", |out| out.elements(term, Some(","))),
            Head::Set | Head::Map => self.enclosed("{", "}", |out| out.elements(term, Some(","))),
            Head::Entry => self.entry(term, ":", false),
            Head::Operator(_) => super::deeper(|| self.calculus.print(term, needed, self)),
        }
        self.depth -= 1;
    }

    /// Prints an operator that binds with `own` power, where `needed` is.
    pub fn operator(&mut self, own: Power, needed: Power, print: impl FnOnce(&mut Self)) {
        if own < needed { self.enclosed("(", ")", print) } else { print(self) }
    }

    fn enclosed(&mut self, open: &str, close: &str, print: impl FnOnce(&mut Self)) {
        if !self.is_glued {
            self.text.push(' ');
            self.is_glued = true;
        }
        self.write(open);
        print(self);
        self.write(close);
    }

    /// The elements of a list or a set.
    pub fn elements(&mut self, collection: impl Into<Term>, separator: Option<&str>) {
        self.separated(collection.into(), separator, |out, element| out.term(element, 0));
    }

    /// The entries of a map, with `arrow` in each. If `backwards`, the value comes first.
    pub fn entries(&mut self, map: impl Into<Term>, arrow: &str, backwards: bool) {
        self.separated(map.into(), Some(","), |out, entry| out.entry(entry, arrow, backwards));
    }

    fn separated(&mut self, collection: Term, separator: Option<&str>, print: impl Fn(&mut Self, Term)) {
        for (index, element) in self.terms.fields(collection).iter().enumerate().take(self.limit) {
            separator.filter(|_| index > 0).inspect(|separator| self.symbol(separator));
            print(self, *element);
        }
    }

    fn entry(&mut self, entry: Term, arrow: &str, backwards: bool) {
        let fields = self.terms.fields(entry);
        self.term(fields[usize::from(backwards)], 0);
        self.symbol(arrow);
        self.term(fields[usize::from(!backwards)], 0);
    }

    /// A symbol or a keyword, as the rules write it.
    pub fn symbol(&mut self, symbol: &str) {
        self.write(self.calculus.signature().dialects[self.dialect].spell(symbol));
    }

    /// Whether a collection has an element.
    pub fn has_any(&self, collection: impl Into<Term>) -> bool {
        !self.terms.fields(collection.into()).is_empty()
    }

    fn write(&mut self, token: &str) {
        let follows_term = self.text.ends_with(|last: char| last.is_alphanumeric() || "_')]".contains(last));
        let clings = match token {
            "(" | "[" | "[[" => follows_term,
            _ => [".", ",", ";", ")", "]", "]]", "]|", "}", "!", "?", "/", ":", ".."].contains(&token),
        };
        if !self.is_glued && !clings {
            self.text.push(' ');
        }
        self.text += token;
        self.is_glued = [".", "(", "[", "[[", "|[", "{", "!", "?", "/", "'", "~", ".."].contains(&token);
    }
}
