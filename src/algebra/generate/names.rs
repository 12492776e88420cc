//! Rust's names for the things that a rule file names.

use std::collections::HashSet;

use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};

use crate::algebra::sos::Algebra;
use crate::algebra::sos::grammar::SortKind;
use crate::algebra::{Calculus, OperatorId, SortId};

/// Rust's keywords, and the names that the generated code uses itself.
const TAKEN: &str = "abstract as async await become box break const continue crate do dyn else enum extern false final fn for \
    gen if impl in let loop macro match mod move mut override priv pub ref return self static struct super trait true try \
    type typeof unsafe unsized use virtual where while yield foo baz quux \
    Self Option Some None Ok Err Result Vec String From Into Clone Copy Sized Node Form List Set Map Machine Outcome Term \
    OperatorId Relation Rule Power Printer RULES machine term label target rule out needed print transitions simplify objection \
    parser sort operator dialect unreserved backwards bracketed closed collection left nothing number only_if optional \
    postfix prefix right symbol terms word";

/// Names that are all different.
#[derive(Clone)]
pub struct Scope(HashSet<String>);

impl Scope {
    pub fn new() -> Self {
        Self(TAKEN.split_whitespace().map(Into::into).collect())
    }

    /// The scope of an enumeration's variants.
    pub fn of_variants() -> Self {
        Self(["Self".into()].into())
    }

    pub fn claim(&mut self, wanted: String) -> String {
        let mut candidates = std::iter::once(wanted.clone()).chain((2..).map(|number| format!("{wanted}{number}")));
        candidates.find(|name| self.0.insert(name.clone())).unwrap_or(wanted)
    }

    pub fn camel(&mut self, name: &str) -> String {
        self.claim(ascii(name, "Unnamed").to_upper_camel_case())
    }

    pub fn snake(&mut self, name: &str) -> String {
        self.claim(ascii(&name.replace('\'', "_prime"), "v").to_snake_case())
    }

    fn shouty(&mut self, name: &str) -> String {
        self.claim(ascii(name, "UNNAMED").to_shouty_snake_case())
    }
}

/// ASCII letters, digits and underscores, starting with a letter.
pub fn ascii(name: &str, otherwise: &str) -> String {
    let kept = name.replace(|own: char| !own.is_ascii_alphanumeric(), "_");
    let kept = kept.trim_matches('_');
    if kept.starts_with(|first: char| first.is_ascii_alphabetic()) { kept.into() } else { format!("{otherwise}{kept}") }
}

pub struct Names {
    /// The scope of all that follows.
    pub scope: Scope,
    types: Vec<String>,
    /// For each sort, its constant and the name of its parser or printer.
    pub sorts: Vec<(String, String)>,
    /// For each operator, its variant and its constant.
    pub operators: Vec<(String, String)>,
    pub relations: Vec<String>,
    pub functions: Vec<String>,
    owners: Vec<SortId>,
}

impl Names {
    pub fn of(algebra: &Algebra) -> Self {
        let (signature, mut scope, mut types) = (algebra.signature(), Scope::new(), Vec::<String>::new());
        for sort in &algebra.grammar.sorts {
            types.push(match sort.kind {
                SortKind::List(element) => format!("List<{}>", types[element.0]),
                SortKind::Set(element) => format!("Set<{}>", types[element.0]),
                SortKind::Map(key, value) => format!("Map<{}, {}>", types[key.0], types[value.0]),
                _ => scope.camel(&sort.name),
            });
        }
        let (mut constants, mut parsers) = (Scope::new(), Scope::new());
        let sorts = types.iter().map(|name| (constants.shouty(name), parsers.snake(name))).collect();
        let mut variants = vec![Scope::of_variants(); types.len()];
        let operators = signature.operators.iter().map(|operator| {
            let variant = variants[operator.sort.0].camel(&operator.name);
            let constant = constants.shouty(&format!("{} {variant}", types[operator.sort.0]));
            (variant, constant)
        });
        Self {
            operators: operators.collect(),
            relations: signature.relations.iter().map(|relation| scope.shouty(&relation.name)).collect(),
            functions: algebra.rules.functions.iter().map(|function| scope.snake(&function.name)).collect(),
            owners: signature.operators.iter().map(|operator| operator.sort).collect(),
            scope,
            types,
            sorts,
        }
    }

    pub fn type_of(&self, sort: SortId) -> &str {
        &self.types[sort.0]
    }

    /// The types that `terms.rs` defines, and the others.
    pub fn all_types(&self) -> Vec<&str> {
        self.types.iter().map(String::as_str).collect()
    }

    pub fn sort(&self, sort: SortId) -> String {
        format!("sort::{}", self.sorts[sort.0].0)
    }

    pub fn operator(&self, id: OperatorId) -> String {
        format!("operator::{}", self.operators[id.0].1)
    }

    /// A variant with its fields, as a pattern or as a value.
    pub fn form(&self, id: OperatorId, fields: &[String]) -> String {
        format!("{}::{}{}", self.type_of(self.owners[id.0]), self.operators[id.0].0, tuple(fields))
    }
}

/// The fields of a variant.
pub fn tuple(fields: &[String]) -> String {
    if fields.is_empty() { String::new() } else { format!("({})", fields.join(", ")) }
}

/// Names for so many fields.
pub fn fields(count: usize) -> Vec<String> {
    let name = |index: usize| format!("{}{}", char::from(b'a' + (index % 26) as u8), "_".repeat(index / 26));
    (0..count).map(name).collect()
}
