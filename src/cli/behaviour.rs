//! `view` and `compare`, and the files that pictures go to.

use std::path::Path;

use super::console::Console;
use super::input::Loader;
use super::output::{self, print};
use super::{Errors, Status, arguments, as_json};
use crate::check::{self, Run};
use crate::lts::{Format, Lts, Relation};
use crate::report::{self, picture};
use crate::source::Diagnostic;

#[derive(Clone, Copy)]
pub enum GraphFile {
    Svg,
    Html,
    Text(Format),
}

#[derive(Clone, Copy)]
pub enum ChartFile {
    Svg,
    Mermaid,
}

/// What a file's extension asks for.
fn kind_of<T: Copy>(path: &Path, kinds: &[(&str, T)]) -> Result<T, Diagnostic> {
    let extension = path.extension().unwrap_or_default();
    kinds.iter().find(|(own, _)| extension.eq_ignore_ascii_case(own)).map(|(_, kind)| *kind).ok_or_else(|| {
        let known = itertools::join(kinds.iter().map(|(own, _)| format!(".{own}")), ", ");
        Diagnostic::new(format!("cannot tell what to write to {}", path.display()))
            .hint(format!("end its name in one of {known}"))
    })
}

impl GraphFile {
    pub fn of(path: &Path) -> Result<Self, Diagnostic> {
        kind_of(
            path,
            &[
                ("svg", Self::Svg),
                ("html", Self::Html),
                ("aut", Self::Text(Format::Aut)),
                ("dot", Self::Text(Format::Dot)),
            ],
        )
    }

    pub fn write(self, path: &Path, lts: &Lts, title: &str) -> Result<(), Diagnostic> {
        let text = match self {
            Self::Svg => picture::graph(lts, title)?.to_string(),
            Self::Html => picture::zooming_page(&picture::graph(lts, title)?),
            Self::Text(format) => {
                return lts
                    .check_writable(format)
                    .and_then(|()| output::write(Some(path), |out| lts.write(format, out)));
            }
        };
        output::write(Some(path), |out| writeln!(out, "{text}"))
    }
}

impl ChartFile {
    pub fn of(path: &Path) -> Result<Self, Diagnostic> {
        kind_of(path, &[("svg", Self::Svg), ("mmd", Self::Mermaid)])
    }

    pub fn write(self, path: &Path, run: &Run, title: &str) -> Result<(), Diagnostic> {
        output::write(Some(path), |out| match self {
            Self::Svg => writeln!(out, "{}", picture::sequence(run, title)),
            Self::Mermaid => write!(out, "{}", picture::mermaid(run)),
        })
    }
}

pub fn view(arguments: arguments::View, loader: &mut Loader) -> Result<Status, Errors> {
    let arguments::View { input, actions, modulo, transaction, output, json, search } = arguments;
    let model = loader.model(&input.model, &input.reading, search.engine, &[])?;
    output.as_deref().map_or(Ok(()), |path| loader.refuse_to_overwrite(path))?;
    if let Some(name) = transaction {
        let run = check::activity(&model, &loader.sources, &name)?;
        output.map_or_else(|| print(&report::chart(&run)), |path| ChartFile::of(&path)?.write(&path, &run, &name))?;
        return Ok(Status::Done);
    }
    let (kind, console) = (output.as_deref().map(GraphFile::of).transpose()?, Console::new(false));
    let asked = (&actions.selection(), modulo);
    let view = console.watch(|| check::view(&model, &loader.sources, asked, &search.resources(), &console))?;
    if let (Some(lts), Some(path), Some(kind)) = (&view.lts, &output, kind) {
        kind.write(path, lts, &model.name)?;
    }
    print(&if json { as_json(&view)? } else { report::view(&view, output.is_none()) })?;
    Ok(if view.lts.is_some() { Status::Done } else { Status::Undecided })
}

pub fn compare(arguments: arguments::Compare, loader: &mut Loader) -> Result<Status, Errors> {
    let arguments::Compare { first, second, reading, modulo, refines, actions, json, search } = arguments;
    let relation =
        modulo.map(Relation::Equivalent).or(refines.map(Relation::Refines)).expect("the grammar asks for one");
    let (one, other) =
        (loader.model(&first, &reading, search.engine, &[])?, loader.model(&second, &reading, search.engine, &[])?);
    let (asked, console) = ((&actions.selection(), relation), Console::new(false));
    let comparison =
        console.watch(|| check::compare([&one, &other], &loader.sources, asked, &search.resources(), &console))?;
    let paths = [first, second].map(|path| path.display().to_string());
    let names = if one.name == other.name { &paths } else { &comparison.models };
    print(&if json { as_json(&comparison)? } else { report::comparison(&comparison, [&names[0], &names[1]]) })?;
    Ok(comparison.checks[0].verdict.into())
}
