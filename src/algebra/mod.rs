//! Process algebras. None is known here: each is a [`Calculus`], which is either a rule file that
//! [`sos`] has read, or the Rust that [`generate`] wrote from one.
//!
//! [`read`] takes a model's file to the IR. If it can, it compiles the process to a network of small
//! automata; otherwise the model's states are terms, found as a search reaches them.

mod explorer;
pub mod generate;
mod lexeme;
mod load;
mod machine;
mod network;
mod primitive;
mod print;
mod signature;
pub mod sos;
mod substitute;
pub mod support;
mod terms;
mod tree;

use std::collections::HashMap;
use std::sync::Arc;

pub use lexeme::{Lexed, Lexeme};
pub use machine::{Fault, Machine, Move, Outcome, Proof};
pub use primitive::Primitive;
pub use print::{Power, Printer};
pub use signature::{
    Caller, Defines, DefinitionKind, Dialect, Operator, OperatorId, Relation, RelationId, RelationKind, Role,
    Signature, Sort, SortId,
};
pub use terms::{Head, Term, Terms};
pub use tree::{Aside, MAX_DEPTH, Parsed, Tree, TreeKind};

use crate::ir::Model;
use crate::source::{Diagnostic, FileId, Sources, Span};
use load::Choices;
use network::{Obstacle, Skeleton};

/// The syntax and the rules of one algebra.
pub trait Calculus: Send + Sync {
    fn signature(&self) -> &Signature;

    /// Parses a text in one of the dialects: a term of some sort, or with none, a whole file.
    fn parse(&self, text: &str, file: FileId, dialect: usize, sort: Option<SortId>) -> Result<Parsed, Diagnostic>;

    /// Prints a term that has an operator at its top, in brackets if it binds less tightly than `needed`.
    fn print(&self, term: Term, needed: Power, out: &mut Printer);

    /// Tells the machine every conclusion that the rules draw about a term in a relation.
    fn transitions(&self, relation: RelationId, term: Term, machine: &mut Machine) -> Outcome<()>;

    /// What the first law that applies makes of a term.
    fn simplify(&self, term: Term, machine: &mut Machine) -> Outcome<Option<Term>>;

    /// Why a model may not contain this term, if it may not.
    fn objection(&self, term: Term, machine: &mut Machine) -> Outcome<Option<String>>;
}

/// What to make of a model's file. Each text from the user is a source of its own.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// A process's name, or any term.
    pub process: Option<FileId>,
    /// New bodies for the definitions of some constants.
    pub constants: Vec<(String, FileId)>,
    /// Explore terms even if there is a network.
    pub as_terms: bool,
}

/// A model, and what else its file holds.
pub struct Reading {
    pub model: Model,
    pub asides: Vec<(Aside, Span)>,
    /// How the file writes the internal action.
    pub internal: String,
    /// The names in each definition that is not of a process.
    pub sets: HashMap<String, Vec<String>>,
    pub ignores_case: bool,
}

pub fn read(
    calculus: &Arc<dyn Calculus>,
    sources: &Sources,
    file: FileId,
    request: &Request,
) -> Result<Reading, Vec<Diagnostic>> {
    let (dialect, parsed) = parse_file(&**calculus, sources, file).map_err(|error| vec![error])?;
    let whole = |file| (sources.text(file), Span::new(file, 0..sources.text(file).len()));
    let choices = Choices {
        process: request.process.map(whole),
        constants: request.constants.iter().map(|(name, file)| (name.as_str(), whole(*file).1)).collect(),
        read: &|sort, text| {
            Ok(calculus.parse(sources.text(text.file), text.file, dialect, Some(sort))?.trees.remove(0))
        },
    };
    let loaded =
        load::load(load::machine_for(calculus.clone(), dialect), &parsed.trees, &choices, Span::new(file, 0..0))?;

    // Whatever compiling leaves behind would only be in the explorer's way.
    let mut scratch = loaded.machine.clone();
    let (name, span) = (&loaded.name, loaded.span);
    let (skeleton, network) = match Skeleton::of(&mut scratch, loaded.root, name, span) {
        _ if request.as_terms => {
            (None, Err(Obstacle { reason: Diagnostic::at(span, "`--engine terms` was asked for"), is_growth: false }))
        }
        Ok(skeleton) => (Some(skeleton.clone()), skeleton.compile(&mut scratch, name, span)),
        Err(obstacle) => (None, Err(obstacle)),
    };
    let model = network.or_else(|obstacle| explorer::model(loaded, skeleton, obstacle)).map_err(|error| vec![error])?;
    let signature = calculus.signature();
    let silent =
        signature.operator_ids().find(|id| signature[*id].role == Role::Silent && signature[*id].fields.is_empty());
    let internal =
        silent.map(|id| scratch.terms.intern(Head::Operator(id), &[])).map_or("tau".into(), |term| scratch.show(term));
    let sets = defined(signature, &parsed.trees).filter(|(_, own, tree)| {
        signature[tree.operator().unwrap_or(OperatorId(0))].fields[own.body] != signature.process
    });
    let sets = sets.map(|(name, own, tree)| (name, tree.children[own.body].words())).collect();
    Ok(Reading { model, asides: parsed.asides, internal, sets, ignores_case: signature.ignores_case })
}

/// The definitions among a file's items, each with its name.
fn defined<'t>(signature: &Signature, items: &'t [Tree]) -> impl Iterator<Item = (String, Defines, &'t Tree)> {
    items.iter().filter_map(|tree| match signature[tree.operator()?].role {
        Role::Definition(own) => Some((tree.children[own.name].word().into(), own, tree)),
        _ => None,
    })
}

/// A file's definitions with their names, and its asides.
pub type Outline = (Vec<(String, Span)>, Vec<(Aside, Span)>);

pub fn outline(calculus: &dyn Calculus, sources: &Sources, file: FileId) -> Result<Outline, Diagnostic> {
    let (_, parsed) = parse_file(calculus, sources, file)?;
    Ok((defined(calculus.signature(), &parsed.trees).map(|(name, _, tree)| (name, tree.span)).collect(), parsed.asides))
}

/// Each production that defines, as text, with a name and a body put in.
pub fn definitions(calculus: &dyn Calculus, name: &str, body: &str) -> Vec<String> {
    let (signature, mut terms) = (calculus.signature(), Terms::default());
    let texts = signature.operator_ids().filter_map(|id| {
        let Role::Definition(own) = signature[id].role else { return None };
        let mut fields = vec![Term::NOTHING; signature[id].fields.len()];
        (fields[own.name], fields[own.body]) = (terms.word(name), terms.word(body));
        let term = terms.intern(Head::Operator(id), &fields);
        Some(Printer::show(calculus, &terms, 0, term, usize::MAX / 8))
    });
    texts.collect()
}

/// A file is in the one dialect that can read it. If none can, the one that gets furthest says why.
fn parse_file(calculus: &dyn Calculus, sources: &Sources, file: FileId) -> Result<(usize, Parsed), Diagnostic> {
    let dialects = &calculus.signature().dialects;
    let (mut readings, mut errors) = (Vec::new(), Vec::new());
    for dialect in 0..dialects.len() {
        match calculus.parse(sources.text(file), file, dialect, None) {
            Ok(parsed) => readings.push((dialect, parsed)),
            Err(error) => errors.push((dialect, error)),
        }
    }
    let defines_a_process = |tree: &Tree| {
        tree.operator().map(|id| &calculus.signature()[id]).is_some_and(|operator| {
            matches!(operator.role, Role::Definition(own) if operator.fields[own.body] == calculus.signature().process)
        })
    };
    match &readings[..] {
        [(first, parsed), (second, _), ..] if parsed.trees.iter().any(defines_a_process) => {
            let (first, second) = (&dialects[*first].name, &dialects[*second].name);
            let error = Diagnostic::at(
                Span::new(file, 0..0),
                format!("this file is in both the dialects {first} and {second}"),
            );
            Err(error.hint("they may mean different things by it, so the rule file must tell them apart"))
        }
        [_, ..] => Ok(readings.remove(0)),
        [] => {
            let furthest =
                errors.into_iter().rev().max_by_key(|(_, error)| error.places.first().map(|(span, _)| span.start));
            let (dialect, mut error) = furthest.expect("there is a dialect");
            if let (Some((_, remark)), [_, _, ..]) = (error.places.first_mut(), &dialects[..]) {
                *remark = format!("read as {}", dialects[dialect].name);
            }
            Err(error)
        }
    }
}

/// Runs a job that recurses as deeply as some term is nested.
fn deeper<T>(job: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 4 << 20, job)
}
