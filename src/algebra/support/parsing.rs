//! Chumsky parsers for the parts of a production.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use chumsky::input::{Input as _, MapExtra, MappedInput};
use chumsky::pratt::{self, Operator as _};
use chumsky::prelude::*;

use crate::algebra::{Lexed, Lexeme, OperatorId, Parsed, SortId, Tree, TreeKind};
use crate::source::{self, Diagnostic, FileId, Span};

pub type Input<'t> = MappedInput<'t, Lexeme<'t>, Span, &'t [(Lexeme<'t>, Span)]>;
pub type Extra<'t> = extra::Err<Rich<'t, Lexeme<'t>, Span, Diagnostic>>;
pub type Part<'t, T = Tree> = Boxed<'t, 't, Input<'t>, T, Extra<'t>>;
pub type Operator<'t> = pratt::Boxed<'t, 't, Input<'t>, Tree, Extra<'t>>;

/// What some symbols in a row have read.
pub trait Fields: 'static {
    fn into_trees(self) -> Vec<Tree>;
}

impl Fields for () {
    fn into_trees(self) -> Vec<Tree> {
        Vec::new()
    }
}

impl Fields for Tree {
    fn into_trees(self) -> Vec<Tree> {
        vec![self]
    }
}

impl Fields for Vec<Tree> {
    fn into_trees(self) -> Vec<Tree> {
        self
    }
}

impl<A: Fields, B: Fields> Fields for (A, B) {
    fn into_trees(self) -> Vec<Tree> {
        let mut trees = self.0.into_trees();
        trees.extend(self.1.into_trees());
        trees
    }
}

/// A parser for some symbols in a row.
pub trait Row<'t, F>: Parser<'t, Input<'t>, F, Extra<'t>> + Clone + 't {}

impl<'t, F, P: Parser<'t, Input<'t>, F, Extra<'t>> + Clone + 't> Row<'t, F> for P {}

/// Parses a term, or with no sort all the items of a file. `parser` gives the parser of a sort.
pub fn run<'t>(
    lexed: &'t Lexed<'t>,
    file: FileId,
    (sort, item): (Option<SortId>, SortId),
    parser: impl FnOnce(SortId) -> Part<'t>,
) -> Result<Parsed, Diagnostic> {
    let (least, most) = if sort.is_some() { (1, 1) } else { (0, usize::MAX) };
    let all = parser(sort.unwrap_or(item)).repeated().at_least(least).at_most(most).collect();
    match all.parse(lexed.tokens[..].split_token_span(lexed.end(file))).into_result() {
        Ok(trees) => Ok(Parsed { trees, asides: lexed.asides.clone() }),
        Err(errors) => {
            let complaint = errors[0].found().and_then(|found| found.complaint(*errors[0].span()));
            Err(complaint.unwrap_or_else(|| source::parsing::explain(&errors[0])))
        }
    }
}

/// A symbol or a keyword, as the rules write it.
pub fn symbol<'t>(text: &'static str) -> Part<'t, ()> {
    select! { Lexeme::Symbol(own, _) if own == text => () }.labelled(format!("`{text}`")).boxed()
}

/// A token of some sort. The `unreserved` keywords count too.
pub fn word<'t>(sort: SortId, unreserved: &'static [&str]) -> Part<'t> {
    token(move |lexeme| Some(TreeKind::Word(lexeme.word(sort, unreserved)?.into())), "a name")
}

pub fn number<'t>() -> Part<'t> {
    token(|lexeme| Some(TreeKind::Number(lexeme.number()?.into())), "a number")
}

fn token<'t>(kind: impl Fn(Lexeme<'t>) -> Option<TreeKind> + Clone + 't, label: &'static str) -> Part<'t> {
    let leaf =
        move |lexeme, extra: &mut MapExtra<'t, '_, _, _>| Some(Tree::new(kind(lexeme)?, Vec::new(), extra.span()));
    chumsky::primitive::select(leaf).labelled(label).boxed()
}

/// A list, a set or a map, without its brackets.
pub fn collection<'t, F: Fields>(
    kind: TreeKind,
    element: impl Row<'t, F>,
    separator: Option<&'static str>,
) -> Part<'t> {
    let elements =
        element.map(F::into_trees).separated_by(separator.map_or(empty().boxed(), symbol)).collect::<Vec<_>>();
    elements.map_with(move |elements, extra| Tree::new(kind.clone(), elements.concat(), extra.span())).boxed()
}

/// An entry of a map that has its value before its key.
pub fn backwards<'t, F: Fields>(entry: impl Row<'t, F>) -> Part<'t, Vec<Tree>> {
    entry.map(|fields| fields.into_trees().into_iter().rev().collect()).boxed()
}

/// If the row is left out, its collections are empty.
pub fn optional<'t, F: Fields>(row: impl Row<'t, F>, collections: &'static [TreeKind]) -> Part<'t, Vec<Tree>> {
    let empty = |span| collections.iter().map(|kind| Tree::new(kind.clone(), Vec::new(), span)).collect();
    row.or_not().map_with(move |found, extra| found.map_or_else(|| empty(extra.span()), F::into_trees)).boxed()
}

/// A row that only some dialects have.
pub fn only_if<'t, F: Fields>(is_in_dialect: bool, row: impl Row<'t, F>) -> Part<'t, F> {
    if is_in_dialect { row.boxed() } else { nothing() }
}

/// It always fails.
pub fn nothing<'t, F: 't>() -> Part<'t, F> {
    choice(Vec::<Part<F>>::new()).boxed()
}

pub fn bracketed<'t>(term: impl Row<'t, Tree>) -> Part<'t> {
    term.delimited_by(symbol("("), symbol(")")).boxed()
}

fn tree(operator: OperatorId, fields: impl Fields, span: Span) -> Tree {
    Tree::new(TreeKind::Operator(operator), fields.into_trees(), span)
}

/// A production with no operand of its own sort at either end.
pub fn closed<'t, F: Fields>(operator: OperatorId, row: impl Row<'t, F>) -> Part<'t> {
    row.map_with(move |fields, extra| tree(operator, fields, extra.span())).boxed()
}

// Levels are doubled, so that a postfix operator can bind a little less tightly than the others of its level.

pub fn prefix<'t, F: Fields>(level: u16, operator: OperatorId, row: impl Row<'t, F>) -> Operator<'t> {
    pratt::prefix(2 * level + 1, row, move |fields, right, extra| tree(operator, (fields, right), extra.span())).boxed()
}

pub fn postfix<'t, F: Fields>(level: u16, operator: OperatorId, row: impl Row<'t, F>) -> Operator<'t> {
    pratt::postfix(2 * level, row, move |left, fields, extra| tree(operator, (left, fields), extra.span())).boxed()
}

pub fn left<'t, F: Fields>(level: u16, operator: OperatorId, row: impl Row<'t, F>) -> Operator<'t> {
    infix(pratt::left(2 * level + 1), operator, row)
}

pub fn right<'t, F: Fields>(level: u16, operator: OperatorId, row: impl Row<'t, F>) -> Operator<'t> {
    infix(pratt::right(2 * level + 1), operator, row)
}

fn infix<'t, F: Fields>(binding: pratt::Associativity, operator: OperatorId, row: impl Row<'t, F>) -> Operator<'t> {
    pratt::infix(binding, row, move |left, fields, right, extra| tree(operator, ((left, fields), right), extra.span()))
        .boxed()
}

/// A sort's parser. It remembers where it has failed, since each operator around it would try again.
pub fn terms<'t>(name: &'static str, closed: Vec<Part<'t>>, operators: Vec<Operator<'t>>) -> Part<'t> {
    let here = any().to_span().rewind();
    let failures = Rc::new(RefCell::new(HashSet::<Span>::new()));
    let (known, new) = (failures.clone(), failures);
    let untried = here.filter(move |span| !known.borrow().contains(span));
    let give_up = here.map(move |span| new.borrow_mut().insert(span)).filter(|_| false).ignore_then(nothing());
    untried.ignore_then(choice(closed).pratt(operators)).or(give_up).labelled(name).boxed()
}
