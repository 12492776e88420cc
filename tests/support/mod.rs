//! What the test suites share.
#![allow(dead_code, reason = "each suite uses a part")]

pub mod desk;
pub mod equivalences;
pub mod families;
pub mod members;
pub mod naive;
pub mod peers;
pub mod programs;
pub mod random;
pub mod terms;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use forsooth::algebra::sos::Algebra;
use forsooth::check::{self, Check, Listener, Options, Report, Resources, Verdict};
use forsooth::front::{Formula, FrontEnd, Languages, Rules, Settings};
use forsooth::ir::Model;
use forsooth::lts::{Format, Lts};
use forsooth::native::Engine;
use forsooth::search::Progress;
use forsooth::source::{Diagnostic, Sources};

/// A rayon worker that waits for another pool takes up more jobs meanwhile, until its stack overflows.
fn apart<T: Send>(job: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| scope.spawn(job).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

pub struct Loaded {
    pub text: String,
    pub sources: Sources,
    pub model: Model,
}

/// A test that asks for native code must not pass on the interpreter.
#[derive(Default)]
struct Strict(Progress);

impl Listener for Strict {
    fn progress(&self) -> &Progress {
        &self.0
    }

    fn stays_interpreted(&self, reason: &str) {
        panic!("no native code: {reason}");
    }
}

/// The model, or its errors as a user would see them.
pub fn try_load(text: &str, settings: &Settings) -> Result<Loaded, String> {
    try_load_in(&*shipped("tsl"), text, settings)
}

pub fn try_load_in(language: &dyn FrontEnd, text: &str, settings: &Settings) -> Result<Loaded, String> {
    let mut sources = Sources::default();
    let file = sources.add(format!("model.{}", language.extensions().first().unwrap_or(&"txt")), text);
    match language.read(&mut sources, file, settings) {
        Ok(model) => Ok(Loaded { text: text.into(), sources, model }),
        Err(errors) => Err(rendered(&errors, &sources)),
    }
}

pub fn load_in(language: &dyn FrontEnd, text: &str, settings: &Settings) -> Loaded {
    try_load_in(language, text, settings).unwrap_or_else(|errors| panic!("{errors}\n{text}"))
}

fn rendered(errors: &[Diagnostic], sources: &Sources) -> String {
    errors.iter().map(|error| error.render(sources, false)).collect()
}

pub fn shipped(name: &str) -> Arc<dyn FrontEnd> {
    Languages::shipped().named(name).unwrap()
}

/// The language of a rule file, or its errors.
pub fn try_rules(text: &str) -> Result<Rules, String> {
    let mut sources = Sources::default();
    let file = sources.add("rules.sos", text);
    Algebra::read(&sources, file).map(Rules::new).map_err(|errors| rendered(&errors, &sources))
}

pub fn rules(path: &str) -> Rules {
    try_rules(&read(path)).unwrap_or_else(|errors| panic!("{errors}"))
}

/// A file of the project.
pub fn read(path: &str) -> String {
    std::fs::read_to_string(root().join(path)).unwrap()
}

/// Loads a model with one formula in place of its properties.
pub fn try_asking(language: &dyn FrontEnd, text: &str, formula: &str, settings: Settings) -> Result<Loaded, String> {
    let mut sources = Sources::default();
    let (file, formulas) =
        (sources.add("model", text), vec![Formula { logic: None, file: sources.add("formula", formula) }]);
    let model = language
        .read(&mut sources, file, &Settings { formulas, ..settings })
        .map_err(|errors| rendered(&errors, &sources))?;
    Ok(Loaded { text: format!("{text}\n{formula}"), sources, model })
}

pub fn program(language: &str, text: &str) -> Loaded {
    load_in(&*shipped(language), text, &Settings::default())
}

pub fn process(name: &str) -> Settings {
    Settings { process: Some(name.into()), ..Settings::default() }
}

pub fn load(text: &str) -> Loaded {
    load_with(text, &Settings::default())
}

pub fn load_with(text: &str, settings: &Settings) -> Loaded {
    try_load(text, settings).unwrap_or_else(|errors| panic!("{errors}\n{text}"))
}

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn files_in(folder: &str, extension: &str) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(root().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|own| own == extension)).collect();
    paths.sort();
    assert!(!paths.is_empty());
    paths
}

/// Every file under `examples`.
pub fn example_files() -> Vec<PathBuf> {
    let entries = ["examples", "examples/algebras"].map(|folder| std::fs::read_dir(root().join(folder)).unwrap());
    entries.into_iter().flatten().map(|entry| entry.unwrap().path()).filter(|path| path.is_file()).collect()
}

/// The words of a command, as a shell reads them.
pub fn words(command: &str) -> Vec<String> {
    shlex::split(command).unwrap()
}

pub fn example(name: &str, constants: &[(&str, &str)]) -> Loaded {
    let constants = constants.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    let text = std::fs::read_to_string(root().join(format!("examples/{name}.tsl"))).unwrap();
    load_with(&text, &Settings { constants, ..Settings::default() })
}

pub fn examples() -> Vec<Loaded> {
    files_in("examples", "tsl").iter().map(|path| example(path.file_stem().unwrap().to_str().unwrap(), &[])).collect()
}

pub fn resources(engine: Engine, threads: usize) -> Resources {
    Resources { engine, threads: threads.try_into().ok(), memory: Some(2 << 30), max_states: None }
}

pub fn interpreted() -> Options {
    Options { resources: resources(Engine::Interpret, 1), keep_going: true, ..Options::default() }
}

impl Loaded {
    pub fn try_check(&self, options: &Options) -> Result<Report, Diagnostic> {
        apart(|| check::check(&self.model, &self.sources, options, &Strict::default()))
    }

    pub fn check(&self) -> Report {
        self.try_check(&interpreted()).unwrap()
    }

    pub fn size_with(&self, resources: &Resources) -> Result<Report, Diagnostic> {
        apart(|| check::size(&self.model, &self.sources, resources, &Strict::default()))
    }

    /// `None` if it has more than so many states.
    pub fn lts_within(&self, engine: Engine, max_states: u64) -> Option<Lts> {
        let resources = Resources { max_states: Some(max_states), ..resources(engine, 1) };
        check::transition_system(&self.model, &self.sources, &resources, &Strict::default()).unwrap().0
    }

    pub fn lts(&self) -> Lts {
        self.lts_within(Engine::Interpret, u64::MAX).unwrap()
    }

    /// `None` if there are more than so many.
    pub fn states_within(&self, most: u64) -> Option<u64> {
        let figures =
            self.size_with(&Resources { max_states: Some(most), ..resources(Engine::Interpret, 1) }).unwrap().figures;
        figures.complete.then_some(figures.states)
    }

    /// The numbers of states and transitions.
    pub fn size(&self) -> (u64, u64) {
        let figures = self.size_with(&interpreted().resources).unwrap().figures;
        (figures.states, figures.transitions)
    }
}

pub fn aut(lts: &Lts) -> String {
    let mut text = Vec::new();
    lts.write(Format::Aut, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

pub fn named<'r>(report: &'r Report, name: &str) -> &'r Check {
    report.checks.iter().find(|check| check.name == name).unwrap_or_else(|| panic!("no check {name}"))
}

/// The names of the checks that fail. None may be unknown.
pub fn failing(report: &Report) -> Vec<&str> {
    assert!(report.checks.iter().all(|check| check.verdict != Verdict::Unknown), "{report:#?}");
    report.checks.iter().filter(|check| check.verdict == Verdict::Fails).map(|check| check.name.as_str()).collect()
}
