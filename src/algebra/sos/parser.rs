//! A parser that is driven by a grammar's tables. It tries productions in order, climbs precedences,
//! and remembers every result, so that no text takes more than linear time.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::grammar::{Collection, Grammar, Production, SortKind, Symbol};
use crate::algebra::{MAX_DEPTH, OperatorId, Power, SortId, Tree, TreeKind, deeper};
use crate::source::Span;

/// The tokens that a parser reads: those of a model, or those of a rule.
pub trait Input {
    /// Rules may use every production, and name whole collections.
    const IS_RULE: bool;

    /// Past the last token, an empty span at its end.
    fn span(&self, position: usize) -> Span;

    /// Where a symbol that starts here ends.
    fn symbol(&self, text: &str, position: usize) -> Option<usize>;

    /// The token here, if it is of this sort. In a rule, a variable of it.
    fn word(&self, sort: SortId, position: usize) -> Option<&str>;

    fn number(&self, position: usize) -> Option<&str>;

    fn allows(&self, production: &Production) -> bool;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Expected<'g> {
    Symbol(&'g str),
    Sort(SortId),
}

/// What was read, and where it ends.
pub type Read<T> = Option<(T, usize)>;

pub struct Parser<'g, I> {
    pub grammar: &'g Grammar,
    pub input: I,
    /// The furthest position at which something was wanted in vain, and what.
    pub furthest: usize,
    pub expected: IndexSet<Expected<'g>, FxBuildHasher>,
    /// Where the text is nested too deeply, if it is.
    pub too_deep: Option<Span>,
    known: FxHashMap<(SortId, usize, Power), Read<Tree>>,
    /// A sort starts here, and speaks for everything that it can start with.
    quiet_at: Option<usize>,
    depth: usize,
}

impl<'g, I: Input> Parser<'g, I> {
    pub fn new(grammar: &'g Grammar, input: I) -> Self {
        let (expected, known) = Default::default();
        Self { grammar, input, furthest: 0, expected, too_deep: None, known, quiet_at: None, depth: 0 }
    }

    /// Says that nothing before the current position will be read again.
    pub fn forget(&mut self) {
        self.known = FxHashMap::default();
    }

    pub fn expect(&mut self, expected: Expected<'g>, position: usize) {
        if position > self.furthest {
            self.furthest = position;
            self.expected.clear();
        }
        if position == self.furthest && self.quiet_at != Some(position) {
            self.expected.insert(expected);
        }
    }

    pub fn symbol(&mut self, text: &'g str, position: usize) -> Option<usize> {
        let end = self.input.symbol(text, position);
        if end.is_none() {
            self.expect(Expected::Symbol(text), position);
        }
        end
    }

    pub fn span(&self, start: usize, end: usize) -> Span {
        let first = self.input.span(start);
        Span { end: if end > start { self.input.span(end - 1).end } else { first.start }, ..first }
    }

    /// A term whose operators bind at least as tightly as `needed`.
    pub fn term(&mut self, sort: SortId, position: usize, needed: Power) -> Read<Tree> {
        if self.depth > MAX_DEPTH {
            self.too_deep.get_or_insert(self.input.span(position));
        }
        let read = match self.known.get(&(sort, position, needed)) {
            _ if self.too_deep.is_some() => return None,
            Some(known) => known.clone(),
            None => {
                // What rules add to a grammar may be left-recursive, and then fails here.
                self.known.insert((sort, position, needed), None);
                let outer = self.quiet_at.replace(position);
                self.depth += 1;
                let read = deeper(|| self.climb(sort, position, needed));
                (self.depth, self.quiet_at) = (self.depth - 1, outer);
                self.known.insert((sort, position, needed), read.clone());
                read
            }
        };
        if read.is_none() {
            self.expect(Expected::Sort(sort), position);
        }
        read
    }

    fn climb(&mut self, sort: SortId, start: usize, needed: Power) -> Read<Tree> {
        let grammar = self.grammar;
        let (mut tree, mut position) = self.opening(sort, start, needed)?;
        let may_follow = |id: &&OperatorId| grammar[**id].powers().1 >= needed;
        while let Some(longer) = grammar[sort]
            .continuations
            .iter()
            .filter(may_follow)
            .find_map(|id| self.production(*id, Some(&tree), start, position))
        {
            (tree, position) = longer;
        }
        Some((tree, position))
    }

    fn opening(&mut self, sort: SortId, position: usize, needed: Power) -> Read<Tree> {
        let grammar = self.grammar;
        let token = match grammar[sort].kind {
            SortKind::Token if !I::IS_RULE => self.input.word(sort, position).map(|text| TreeKind::Word(text.into())),
            SortKind::Number => self.input.number(position).map(|text| TreeKind::Number(text.into())),
            _ => None,
        };
        if let Some(kind) = token {
            return Some((Tree::new(kind, Vec::new(), self.input.span(position)), position + 1));
        }
        grammar[sort].openings.iter().find_map(|id| self.production(*id, None, position, position)).or_else(|| {
            let inside = self.symbol("(", position).filter(|_| grammar.has_operators(sort) && needed < Power::MAX)?;
            let (tree, end) = self.term(sort, inside, 0)?;
            Some((tree, self.symbol(")", end)?))
        })
    }

    /// The rest of a production, after its left operand if it has one.
    fn production(&mut self, id: OperatorId, left: Option<&Tree>, start: usize, position: usize) -> Read<Tree> {
        let production = &self.grammar[id];
        if !self.input.allows(production) {
            return None;
        }
        let mut children = Vec::new();
        let mut end = match production.middle() {
            // Where numbers are terms of a sort, `m + n` is that sort's operator, and no sum.
            [Symbol::Field(Grammar::NUMBER)] if production.symbols.len() == 1 => {
                self.field(Grammar::NUMBER, position, Power::MAX, &mut children)?
            }
            symbols => self.symbols(symbols, position, &mut children)?,
        };
        if production.has_right_operand() {
            end = self.field(production.sort, end, production.powers().2, &mut children)?;
        }
        children.splice(..0, left.cloned());
        Some((Tree::new(TreeKind::Operator(id), children, self.span(start, end)), end))
    }

    fn field(&mut self, sort: SortId, position: usize, needed: Power, fields: &mut Vec<Tree>) -> Option<usize> {
        let (tree, end) = self.term(sort, position, needed)?;
        fields.push(tree);
        Some(end)
    }

    /// Reads some symbols, and adds their fields to `fields`.
    pub fn symbols(&mut self, symbols: &'g [Symbol], position: usize, fields: &mut Vec<Tree>) -> Option<usize> {
        symbols.iter().try_fold(position, |position, symbol| match symbol {
            Symbol::Literal(text) => self.symbol(text, position),
            Symbol::Callee(_) if I::IS_RULE => self.field(Grammar::CALLEE, position, 0, fields),
            Symbol::Field(sort) | Symbol::Callee(sort) => self.field(*sort, position, 0, fields),
            Symbol::Variable(sort) => {
                let name = self.input.word(*sort, position)?;
                fields.push(Tree::new(TreeKind::Word(name.into()), Vec::new(), self.input.span(position)));
                Some(position + 1)
            }
            Symbol::Collection(collection) => {
                let named =
                    (I::IS_RULE && collection.may_be_named).then(|| self.field(collection.sort, position, 0, fields));
                named.flatten().or_else(|| Some(self.elements(collection, position, fields)))
            }
            Symbol::Optional(inner) => {
                let before = fields.len();
                self.symbols(inner, position, fields).or_else(|| {
                    fields.truncate(before);
                    fields.extend(
                        Symbol::fields(inner)
                            .into_iter()
                            .map(|sort| self.collection(sort, Vec::new(), position, position)),
                    );
                    Some(position)
                })
            }
        })
    }

    fn elements(&mut self, collection: &'g Collection, start: usize, fields: &mut Vec<Tree>) -> usize {
        let (mut elements, mut end, mut next) = (Vec::new(), start, Some(start));
        let mut element = Vec::new();
        while let Some(after) = next.and_then(|position| self.symbols(&collection.element, position, &mut element)) {
            if collection.backwards {
                element.reverse();
            }
            elements.append(&mut element);
            (end, next) =
                (after, collection.separator.as_ref().map_or(Some(after), |separator| self.symbol(separator, after)));
        }
        fields.push(self.collection(collection.sort, elements, start, end));
        end
    }

    fn collection(&self, sort: SortId, elements: Vec<Tree>, start: usize, end: usize) -> Tree {
        let kind = match self.grammar[sort].kind {
            SortKind::Set(_) => TreeKind::Set,
            SortKind::Map(..) => TreeKind::Map,
            _ => TreeKind::List,
        };
        Tree::new(kind, elements, self.span(start, end))
    }

    /// What was expected at the furthest position, in words. `spell` gives how a symbol is written.
    pub fn expectations(&self, spell: impl Fn(&str) -> String) -> Vec<String> {
        let words = self.expected.iter().map(|expected| match expected {
            Expected::Symbol(text) => format!("`{}`", spell(text)),
            Expected::Sort(sort) => with_article(&self.grammar[*sort].name),
        });
        words.collect()
    }
}

/// The name of a sort, as a noun for one of its terms.
pub fn with_article(sort: &str) -> String {
    format!("{} {sort}", if sort.starts_with(['A', 'E', 'I', 'O', 'U']) { "an" } else { "a" })
}
