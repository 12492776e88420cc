//! The command line. Nothing else prints or exits.

mod arguments;
mod behaviour;
mod console;
mod input;
mod output;
mod prompt;
mod simulator;
mod workbench;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use clap::Parser;

use crate::algebra::generate;
use crate::check::{self, Options, Verdict};
use crate::front::Languages;
use crate::ir::Logic;
use crate::source::{Diagnostic, Sources};
use crate::{emit, report, search};
use arguments::{Arguments, Command, Output};
use console::Console;
use input::Loader;
use output::{print, tell};

#[derive(Clone, Copy)]
enum Status {
    Done = 0,
    Fails = 1,
    BadInput = 2,
    Undecided = 3,
}

impl From<Verdict> for Status {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Holds => Self::Done,
            Verdict::Fails => Self::Fails,
            Verdict::Unknown => Self::Undecided,
        }
    }
}

/// Everything that is wrong with the input.
struct Errors(Vec<Diagnostic>);

impl Errors {
    fn tell(&self, sources: &Sources) -> Status {
        let colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        self.0.iter().for_each(|error| tell(&error.render(sources, colour)));
        Status::BadInput
    }
}

impl From<Diagnostic> for Errors {
    fn from(error: Diagnostic) -> Self {
        Self(vec![error])
    }
}

/// Runs the program with the arguments of the process.
pub fn main(languages: Languages) -> ExitCode {
    let arguments = Arguments::parse();
    search::spare_address_space();
    let job = std::thread::Builder::new().stack_size(crate::STACK_BYTES).spawn(|| run(arguments.command, languages));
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

fn run(command: Command, languages: Languages) -> Status {
    let mut loader = Loader::new(languages);
    let result = match command {
        Command::Check(arguments) => check(*arguments, &mut loader),
        Command::Size(arguments) => size(arguments, &mut loader),
        Command::Compile(arguments) => compile(arguments, &mut loader),
        Command::View(arguments) => behaviour::view(arguments, &mut loader),
        Command::Compare(arguments) => behaviour::compare(arguments, &mut loader),
        Command::Generate(arguments) => generate(arguments, &mut loader),
        Command::Simulate(arguments) => simulate(arguments, &mut loader),
        Command::Repl(arguments) => workbench::run(arguments, &mut loader),
    };
    result.unwrap_or_else(|errors| errors.tell(&loader.sources))
}

fn check(arguments: arguments::Check, loader: &mut Loader) -> Result<Status, Errors> {
    let arguments::Check {
        input,
        mut only,
        ltl,
        mu,
        ctl,
        invariant,
        fair,
        keep_going,
        exact,
        witness,
        report: page,
        chart,
        json,
        search,
    } = arguments;
    let formulas = [(Logic::Invariant, invariant), (Logic::Ctl, ctl), (Logic::Ltl, ltl), (Logic::Mu, mu)];
    let formulas: Vec<_> =
        formulas.iter().flat_map(|(logic, texts)| texts.iter().map(|text| (Some(*logic), text.as_str()))).collect();
    let model = loader.model(&input.model, &input.reading, search.engine, &formulas)?;
    page.iter().chain(&chart).try_for_each(|path| loader.refuse_to_overwrite(path))?;
    if page.is_some() && page == chart {
        return Err(Diagnostic::new("`--report` and `--chart` name the same file").into());
    }
    let chart_file = chart.as_deref().map(behaviour::ChartFile::of).transpose()?;
    only.extend((1..=formulas.len()).map(|position| position.to_string()));
    let options = Options { resources: search.resources(), only, fair, keep_going, exact, whole_until: None };
    let console = Console::new(!json);
    let report = console.watch(|| check::check(&model, &loader.sources, &options, &console))?;
    let witnesses = || report.checks.iter().filter(|_| witness).filter_map(report::witness).collect::<String>();
    print(&if json { as_json(&report)? } else { witnesses() + &report::summary(&report) })?;
    if let Some(path) = page {
        output::write(Some(&path), |out| writeln!(out, "{}", report::picture::report_page(&report, &loader.sources)))?;
    }
    if let Some((path, kind)) = chart.zip(chart_file) {
        match report.checks.iter().find(|check| check.verdict == Verdict::Fails) {
            Some(check) => kind.write(&path, &check.counterexample, &check.name)?,
            None => tell(&format!("{} is not written, as no check fails\n", path.display())),
        }
    }
    Ok(report.verdict().into())
}

fn size(arguments: arguments::Size, loader: &mut Loader) -> Result<Status, Errors> {
    let model = loader.model(&arguments.input.model, &arguments.input.reading, arguments.search.engine, &[])?;
    let console = Console::new(false);
    let report = console.watch(|| check::size(&model, &loader.sources, &arguments.search.resources(), &console))?;
    print(&if arguments.json { as_json(&report)? } else { report::size(&report) })?;
    Ok(if report.figures.complete { Status::Done } else { Status::Undecided })
}

fn compile(arguments: arguments::Compile, loader: &mut Loader) -> Result<Status, Errors> {
    let arguments::Compile { input, to, output, search } = arguments;
    let model = loader.model(&input.model, &input.reading, search.engine, &[])?;
    output.as_deref().map_or(Ok(()), |path| loader.refuse_to_overwrite(path))?;
    match to {
        Output::Model(target) => {
            let export = emit::export(&*check::with_likely_room(&model, &loader.sources)?, target)?;
            output::write(output.as_deref(), |out| out.write_all(export.text.as_bytes()))?;
            for emit::Omission { property, reason, span } in export.omissions {
                let place = loader.sources.position(span);
                tell(&format!("{place}: `{property}` is only a comment in the export, because {reason}\n"));
            }
        }
        Output::Graph(format) => {
            let console = Console::new(false);
            let search = || check::transition_system(&model, &loader.sources, &search.resources(), &console);
            match console.watch(search)? {
                (Some(lts), _) => {
                    lts.check_writable(format)?;
                    output::write(output.as_deref(), |out| lts.write(format, out))?;
                }
                (None, report) => {
                    tell(&report::size(&report));
                    return Ok(Status::Undecided);
                }
            }
        }
    }
    Ok(Status::Done)
}

fn generate(arguments: arguments::Generate, loader: &mut Loader) -> Result<Status, Errors> {
    let (algebra, file) = loader.algebra(&arguments.rules)?;
    let files = generate::project(&algebra, loader.sources.text(file));
    output::write_folder(&arguments.output, &files)?;
    let folder = arguments.output.display();
    tell(&format!("wrote {folder}; `cargo run --release -- --help` in there builds and runs it\n"));
    Ok(Status::Done)
}

fn simulate(arguments: arguments::Simulate, loader: &mut Loader) -> Result<Status, Errors> {
    let arguments::Simulate { input, steps, seed, replay, fair, search } = arguments;
    let model = loader.model(&input.model, &input.reading, search.engine, &[])?;
    let options = Options { resources: search.resources(), fair, ..Options::default() };
    let model = check::with_likely_room(&model, &loader.sources)?;
    let mut prompt = prompt::Prompt::new()?;
    let mut simulator = simulator::Simulator::new(&model, &loader.sources, &options, seed, &mut prompt);
    match steps {
        Some(steps) => simulator.run_at_random(steps)?,
        None => simulator.converse(replay.as_deref())?,
    }
    Ok(Status::Done)
}

fn as_json(report: &impl serde::Serialize) -> Result<String, Diagnostic> {
    serde_json::to_string_pretty(report).map(|json| json + "\n").map_err(|error| Diagnostic::new(error.to_string()))
}
