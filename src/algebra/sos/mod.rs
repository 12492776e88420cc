//! Rule files: an algebra's syntax and its structural operational rules, read at run time.

mod analysis;
mod build;
mod compile;
mod declaration;
pub(super) mod grammar;
mod lexer;
pub(super) mod lexicon;
mod notation;
pub(super) mod parser;
pub(super) mod rules;
mod run;
mod sorts;
mod text;
mod wellformed;
mod written;

use itertools::Itertools;

use super::{Calculus, Machine, Outcome, Parsed, Power, Printer, RelationId, Signature, SortId, Term};
use crate::source::{Diagnostic, FileId, Sources, Span};
use build::Entry;
use declaration::Declaration;
use grammar::{Grammar, Symbol};
use lexicon::Lexicon;
use rules::Rules;

/// One run reports no more than this.
const MOST_ERRORS: usize = 20;

/// What a rule file says.
#[derive(Debug)]
pub struct Algebra {
    signature: Signature,
    pub(super) grammar: Grammar,
    /// A model's file is any number of terms of this sort.
    pub(super) item: SortId,
    /// One for each dialect.
    pub(super) lexicons: Vec<Lexicon>,
    /// How each relation is written.
    pub(super) relations: Vec<Vec<Symbol>>,
    pub(super) rules: Rules,
    /// For each relation and operator, the rules that may apply.
    rules_for: Vec<Vec<Vec<usize>>>,
}

impl Algebra {
    /// The algebra of a rule file, or what is wrong with it.
    pub fn read(sources: &Sources, file: FileId) -> Result<Self, Vec<Diagnostic>> {
        let text = sources.text(file);
        let declarations = lexer::declarations(text, file).map_err(|error| vec![error])?;
        let mut dialect = None;
        let entries = declarations.iter().map(|tokens| {
            let declaration = declaration::parse(tokens)?;
            if matches!(declaration, Declaration::Dialect(_)) {
                dialect = Some(dialect.map_or(0, |before| before + 1));
            }
            Ok(Entry { declaration, dialect, span: tokens[0].1 })
        });
        let (entries, errors): (Vec<_>, Vec<_>) = entries.partition_result();
        let result = if errors.is_empty() { build::build(&entries, text, Span::new(file, 0..0)) } else { Err(errors) };
        result.map_err(|errors| errors.into_iter().dedup().take(MOST_ERRORS).collect())
    }

    fn new(
        signature: Signature,
        grammar: Grammar,
        item: SortId,
        lexicons: Vec<Lexicon>,
        relations: Vec<Vec<Symbol>>,
        rules: Rules,
    ) -> Self {
        let applicable = |relation, operator| {
            let may_apply = |rule: &rules::Rule| {
                rule.relation == relation && rule.clause.operator().is_none_or(|own| own == operator)
            };
            rules.rules.iter().positions(may_apply).collect()
        };
        let rules_for = signature
            .relation_ids()
            .map(|relation| signature.operator_ids().map(|id| applicable(relation, id)).collect());
        Self { rules_for: rules_for.collect(), signature, grammar, item, lexicons, relations, rules }
    }
}

impl Calculus for Algebra {
    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn parse(&self, text: &str, file: FileId, dialect: usize, sort: Option<SortId>) -> Result<Parsed, Diagnostic> {
        self.parse_text(text, file, dialect, sort)
    }

    fn print(&self, term: Term, needed: Power, out: &mut Printer) {
        self.print_term(term, needed, out);
    }

    fn transitions(&self, relation: RelationId, term: Term, machine: &mut Machine) -> Outcome<()> {
        self.run_rules(relation, term, machine)
    }

    fn simplify(&self, term: Term, machine: &mut Machine) -> Outcome<Option<Term>> {
        self.run_laws(term, machine)
    }

    fn objection(&self, term: Term, machine: &mut Machine) -> Outcome<Option<String>> {
        self.run_refusals(term, machine)
    }
}
