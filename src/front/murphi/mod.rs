//! Murphi, in Rumur's dialect and in Stanford's.

mod lexer;
mod lower;
mod parser;
mod syntax;

use super::{Binding, Read, Settings};
use crate::ir::{Model, Room};
use crate::source::{FileId, Sources};

/// The file tells its dialect: it is Stanford's if it has something that Rumur does not read.
pub fn read(sources: &mut Sources, file: FileId, settings: &Settings) -> Read<Model> {
    read_as(false, sources, file, settings)
}

pub fn read_stanford(sources: &mut Sources, file: FileId, settings: &Settings) -> Read<Model> {
    read_as(true, sources, file, settings)
}

fn read_as(is_stanford: bool, sources: &Sources, file: FileId, settings: &Settings) -> Read<Model> {
    let mut syntax = parser::file(sources, sources.whole(file)).map_err(|error| vec![error])?;
    syntax.is_stanford |= is_stanford;
    settings.refuse_other_process(&sources.stem(file))?;
    settings.refuse_macros()?;
    let settings = settings.clone();
    Room::fit(sources, move |sources, needs| lower::lower(sources, file, &syntax, &settings, needs))
        .map_err(|error| vec![error])
}

pub fn outline(sources: &Sources, file: FileId) -> Read<Vec<Binding>> {
    parser::file(sources, sources.whole(file)).map_err(|error| vec![error])?;
    Ok(vec![Binding::of_file(sources, file)])
}
