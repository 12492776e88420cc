//! The command line. Nothing else prints or exits.

mod arguments;
mod console;

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

use crate::check::{self, Options, Report, Verdict};
use crate::front::{Language, Settings};
use crate::ir::{Logic, Model};
use crate::source::{Diagnostic, Sources};
use crate::{emit, report, search};
use arguments::{Arguments, Command, Input};
use console::Console;

#[derive(Clone, Copy)]
enum Status {
    Done = 0,
    Fails = 1,
    BadInput = 2,
    Undecided = 3,
}

/// Everything that is wrong with the input.
struct Errors(Vec<Diagnostic>);

impl From<Diagnostic> for Errors {
    fn from(error: Diagnostic) -> Self {
        Self(vec![error])
    }
}

/// Runs the program with the arguments of the process.
pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    search::spare_address_space();
    let job = std::thread::Builder::new().stack_size(crate::STACK_BYTES).spawn(|| run(arguments.command));
    let status = match job.map(|job| job.join()) {
        Ok(Ok(status)) => status,
        Ok(Err(panic)) => std::panic::resume_unwind(panic),
        Err(error) => {
            tell(&format!("error: cannot start a thread: {error}\n"));
            Status::Undecided
        }
    };
    ExitCode::from(status as u8)
}

fn run(command: Command) -> Status {
    let mut sources = Sources::default();
    let result = match command {
        Command::Check(arguments) => check(*arguments, &mut sources),
        Command::Size(arguments) => size(arguments, &mut sources),
        Command::Compile(arguments) => compile(arguments, &mut sources),
    };
    result.unwrap_or_else(|Errors(errors)| {
        let colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        errors.iter().for_each(|error| tell(&error.render(&sources, colour)));
        Status::BadInput
    })
}

fn load(input: &Input, formulas: &[(Logic, &String)], sources: &mut Sources) -> Result<Model, Errors> {
    let file = sources.read(&input.model)?;
    let language =
        input.from.as_deref().and_then(Language::named).map_or_else(|| Language::of_path(&input.model), Ok)?;
    let settings = Settings {
        constants: input.set.clone(),
        queue_capacity: input.queue.map(usize::from),
        properties: input.properties.iter().map(|path| sources.read(path)).collect::<Result<_, _>>()?,
        formulas: formulas
            .iter()
            .map(|(logic, text)| (*logic, sources.add(format!("--{}", logic.name()), *text)))
            .collect(),
    };
    language.read(sources, file, &settings).map_err(Errors)
}

fn check(arguments: arguments::Check, sources: &mut Sources) -> Result<Status, Errors> {
    let arguments::Check { input, mut only, ctl, invariant, fair, keep_going, exact, witness, json, search } =
        arguments;
    let formulas: Vec<_> = invariant
        .iter()
        .map(|text| (Logic::Invariant, text))
        .chain(ctl.iter().map(|text| (Logic::Ctl, text)))
        .collect();
    let model = load(&input, &formulas, sources)?;
    only.extend((1..=formulas.len()).map(|position| position.to_string()));
    let options = Options { resources: search.resources(), only, fair, keep_going, exact };
    let console = Console::new(!json);
    let report = console.watch(|| check::check(&model, sources, &options, &console))?;
    let witnesses = || report.checks.iter().filter(|_| witness).filter_map(report::witness).collect::<String>();
    print(&if json { as_json(&report)? } else { witnesses() + &report::summary(&report) })?;
    Ok(match report.verdict() {
        Verdict::Holds => Status::Done,
        Verdict::Fails => Status::Fails,
        Verdict::Unknown => Status::Undecided,
    })
}

fn size(arguments: arguments::Size, sources: &mut Sources) -> Result<Status, Errors> {
    let model = load(&arguments.input, &[], sources)?;
    let console = Console::new(false);
    let report = console.watch(|| check::size(&model, sources, &arguments.search.resources(), &console))?;
    print(&if arguments.json { as_json(&report)? } else { report::size(&report) })?;
    Ok(if report.figures.complete { Status::Done } else { Status::Undecided })
}

fn compile(arguments: arguments::Compile, sources: &mut Sources) -> Result<Status, Errors> {
    let export = emit::export(&load(&arguments.input, &[], sources)?, arguments.to)?;
    match &arguments.output {
        Some(path) => {
            let mut inputs = arguments.input.properties.iter().chain([&arguments.input.model]);
            if path
                .canonicalize()
                .is_ok_and(|output| inputs.any(|input| input.canonicalize().is_ok_and(|input| input == output)))
            {
                return Err(Diagnostic::new(format!("{} is an input, and would be lost", path.display()))
                    .hint("name another file with `-o`")
                    .into());
            }
            save(path, &export.text)
                .map_err(|error| Diagnostic::new(format!("cannot write {}: {error}", path.display())))?;
        }
        None => print(&export.text)?,
    }
    for omission in export.omissions {
        tell(&format!(
            "{}: `{}` is only a comment in the export, because {}\n",
            sources.position(omission.span),
            omission.property,
            omission.reason
        ));
    }
    Ok(Status::Done)
}

/// Replaces a file whole or not at all.
fn save(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    let existing = path.metadata().ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return std::fs::write(path, text);
    }
    let mut file = tempfile::Builder::new()
        .make_in(path.parent().unwrap_or(Path::new(".")), |name| std::fs::File::create_new(name))?;
    file.write_all(text.as_bytes())?;
    existing.map_or(Ok(()), |metadata| file.as_file().set_permissions(metadata.permissions()))?;
    file.persist(path)?;
    Ok(())
}

fn as_json(report: &Report) -> Result<String, Diagnostic> {
    serde_json::to_string_pretty(report).map(|json| json + "\n").map_err(|error| Diagnostic::new(error.to_string()))
}

/// A reader that has closed the pipe wants no more, which is no error.
fn print(text: &str) -> Result<(), Diagnostic> {
    match io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Diagnostic::new(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes to standard error. If that fails, there is nobody left to tell.
fn tell(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}
