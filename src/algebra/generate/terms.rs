//! Writes `terms.rs`.

use itertools::Itertools;

use super::code::{Code, printable};
use super::names::{Names, fields, tuple};
use crate::algebra::sos::Algebra;
use crate::algebra::sos::grammar::SortKind;
use crate::algebra::{Calculus, SortId};

pub fn write(algebra: &Algebra, names: &Names, text: &str) -> String {
    let mut code = Code::default();
    for sort in algebra.grammar.sort_ids() {
        match algebra.grammar[sort].kind {
            SortKind::Token => code.line(format!("/// A token.\npub struct {};\n", names.type_of(sort))),
            SortKind::Terms => enumeration(&mut code, algebra, sort, names, text),
            _ => {}
        }
    }
    code.file(
        "A type for each sort. A `Node` is a whole term, and its `view` is one of these.",
        &[
            ("forsooth::algebra::support::typed", &["Callee", "Form", "List", "Map", "Node", "Number", "Set"]),
            ("forsooth::algebra", &["Machine", "OperatorId", "Outcome", "Term"]),
            ("crate::signature", &["operator"]),
        ],
    )
}

fn enumeration(code: &mut Code, algebra: &Algebra, sort: SortId, names: &Names, text: &str) {
    let (signature, name) = (algebra.signature(), names.type_of(sort));
    let operators = algebra.grammar.productions_of(sort).collect_vec();
    code.line("#[derive(Clone, Copy, PartialEq)]");
    code.block(format!("pub enum {name}"), |code| {
        for &id in &operators {
            let written = printable(&text[algebra.grammar[id].span.range()].split_whitespace().join(" "));
            let types = signature[id].fields.iter().map(|field| format!("Node<{}>", names.type_of(*field)));
            code.line(format!(
                "/// `{}`\n{}{},",
                written.replace('`', "\""),
                names.operators[id.0].0,
                tuple(&types.collect_vec())
            ));
        }
    });
    code.line("");
    let arms =
        operators.iter().map(|id| (names.operator(*id), &names.operators[id.0].0, fields(signature[*id].fields.len())));
    let converted = |fields: &[String]| fields.iter().map(|field| format!("{field}.into()")).collect_vec();
    code.block(format!("impl Form for {name}"), |code| {
        code.block("fn of(operator: OperatorId, fields: &[Term]) -> Option<Self>", |code| {
            code.block("match (operator, fields)", |code| {
                for (constant, variant, fields) in arms.clone() {
                    code.line(format!(
                        "({constant}, &[{}]) => Some(Self::{variant}{}),",
                        fields.join(", "),
                        tuple(&converted(&fields))
                    ));
                }
                code.line("_ => None,");
            });
        });
        code.line("");
        code.block("fn make(self, machine: &mut Machine) -> Outcome<Node<Self>>", |code| {
            code.nested("let term = match self {", "};", |code| {
                for (constant, variant, fields) in arms.clone() {
                    code.line(format!(
                        "Self::{variant}{} => machine.make({constant}, &[{}]),",
                        tuple(&fields),
                        converted(&fields).join(", ")
                    ));
                }
            });
            code.line("term.map(Node::from)");
        });
    });
    code.line("");
}
