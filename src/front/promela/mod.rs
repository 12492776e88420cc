//! Promela, with the meaning that Spin's verifier gives it.

mod flow;
mod lexer;
mod lower;
mod macros;
mod parser;
mod preprocess;
mod syntax;

use super::{Binding, Read, Settings};
use crate::ir::{Model, Room};
use crate::source::{FileId, Sources};

pub fn read(sources: &mut Sources, file: FileId, settings: &Settings) -> Read<Model> {
    settings.refuse_other_process(&sources.stem(file))?;
    let preprocess::Preprocessed { tokens, macros, notes } =
        preprocess::preprocess(sources, file, settings).map_err(|error| vec![error])?;
    let program = parser::program(sources, tokens, sources.whole(file)).map_err(|error| vec![error])?;
    let notes = [notes, program.notes.clone()].concat();
    let text = lower::Text { file, program, macros, settings: settings.clone() };
    let model =
        Room::fit(sources, move |sources, needs| lower::lower(sources, &text, needs)).map_err(|error| vec![error])?;
    Ok(Model { notes, ..model })
}

/// Its formulas may come from other files, so only the model itself is named.
pub fn outline(sources: &Sources, file: FileId) -> Read<Vec<Binding>> {
    Ok(vec![Binding::of_file(sources, file)])
}
