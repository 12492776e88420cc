//! A process algebra, as a language for Forsooth.

pub mod lexer;
pub mod parser;
pub mod printer;
pub mod rules;
pub mod signature;
pub mod terms;

use forsooth::algebra::support::parsing;
use forsooth::algebra::{Calculus, Machine, Outcome, Parsed, Power, Printer, RelationId, Signature, SortId, Term};
use forsooth::front::{FrontEnd, Rules};
use forsooth::source::{Diagnostic, FileId};

/// The reader of this algebra's models.
pub fn front_end() -> impl FrontEnd {
    Rules::new(Algebra(signature::signature()))
}

struct Algebra(Signature);

impl Calculus for Algebra {
    fn signature(&self) -> &Signature {
        &self.0
    }

    fn parse(&self, text: &str, file: FileId, dialect: usize, sort: Option<SortId>) -> Result<Parsed, Diagnostic> {
        let lexed = lexer::LEXERS[dialect](text, file);
        parsing::run(&lexed, file, (sort, parser::ITEM), |sort| parser::parser(sort, dialect))
    }

    fn print(&self, term: Term, needed: Power, out: &mut Printer) {
        printer::print(term, needed, out);
    }

    fn transitions(&self, relation: RelationId, term: Term, machine: &mut Machine) -> Outcome<()> {
        rules::RULES[relation.0].iter().try_for_each(|rule| rules::transitions(*rule, term, machine))
    }

    fn simplify(&self, term: Term, machine: &mut Machine) -> Outcome<Option<Term>> {
        rules::simplify(term, machine)
    }

    fn objection(&self, term: Term, machine: &mut Machine) -> Outcome<Option<String>> {
        Ok(rules::objection(term, machine)?.map(String::from))
    }
}
