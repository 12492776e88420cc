//! TSL: protocols as message sequence charts.

mod lexer;
mod lower;
mod parser;
mod syntax;

use super::logic::{self, Definition};
use super::{Binding, Settings};
use crate::ir::Model;
use crate::source::{Diagnostic, FileId, Sources};
use syntax::Item;

/// One run reports no more than this.
const MOST_ERRORS: usize = 50;

pub fn read(sources: &mut Sources, file: FileId, settings: &Settings) -> Result<Model, Vec<Diagnostic>> {
    let mut specification = parser::specification(sources, file)?;
    settings.refuse_macros()?;
    settings.refuse_other_process(&specification.name.text)?;
    for file in &settings.properties {
        specification.items.extend(parser::properties(sources, *file)?);
    }
    lower::lower(sources, &specification, settings)
}

pub fn outline(sources: &Sources, file: FileId) -> Result<Vec<Binding>, Vec<Diagnostic>> {
    let specification = parser::specification(sources, file)?;
    let (definitions, errors) = definitions(sources, &specification.items);
    let model = Binding { name: specification.name.text, is_property: false, span: sources.whole(file) };
    if errors.is_empty() {
        Ok([model].into_iter().chain(definitions.iter().filter_map(Binding::of_property)).collect())
    } else {
        Err(errors)
    }
}

/// The properties and the macros among some items, and what is wrong with them.
fn definitions(sources: &Sources, items: &[Item]) -> (Vec<Definition>, Vec<Diagnostic>) {
    let (mut found, mut errors) = (Vec::new(), Vec::new());
    for item in items {
        match item {
            Item::Property(own) => found.push(own.clone()),
            Item::Prop(span) => logic::definitions(sources, *span, &lower::DIALECT)
                .map_or_else(|error| errors.push(error), |own| found.extend(own)),
            _ => {}
        }
    }
    (found, errors)
}
