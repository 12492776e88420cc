//! TSL: protocols as message sequence charts.

mod lexer;
mod lower;
mod parser;
mod syntax;

use super::Settings;
use crate::ir::Model;
use crate::source::{Diagnostic, FileId, Sources};
use syntax::Item;

/// One run reports no more than this.
const MOST_ERRORS: usize = 50;

pub fn read(sources: &mut Sources, file: FileId, settings: &Settings) -> Result<Model, Vec<Diagnostic>> {
    settings.refuse_process("a TSL file")?;
    let mut specification = parser::specification(sources, file)?;
    for file in &settings.properties {
        specification.items.extend(parser::properties(sources, *file)?);
    }
    if !settings.formulas.is_empty() {
        specification.items.retain(|item| !matches!(item, Item::Property(_)));
    }
    for (logic, file) in &settings.formulas {
        specification.items.push(parser::formula(sources, *file, *logic)?);
    }
    lower::lower(sources, &specification, settings)
}
