//! The workbench: Truth's commands, on any model.

mod bindings;

use std::path::{Path, PathBuf};
use std::time::Instant;

use super::arguments::{Reading, Repl};
use super::behaviour::GraphFile;
use super::console::Console;
use super::input::Loader;
use super::output::{self, tell};
use super::prompt::{Prompt, Words};
use super::simulator::Simulator;
use super::{Errors, Status};
use crate::check::{self, Ending, Options, Report, Verdict};
use crate::ir::Model;
use crate::report::{self, grouped};
use crate::source::Diagnostic;
use bindings::Bindings;

type Job = fn(&mut Workbench, &str) -> Result<(), Errors>;

/// Each command with its arguments, and what it does.
const COMMANDS: [(&str, &str, &str, Job); 16] = [
    ("file", "FILE", "load a model, or a `.mu` file of properties", |own, rest| own.file(rest)),
    ("def", "NAME = PROCESS", "define a process or a set", |own, rest| own.define(rest)),
    ("prop", "NAME = FORMULA", "define a property; `prop NAME(P) = ...` takes parameters", |own, rest| {
        own.property(rest)
    }),
    ("size", "[PROCESS]", "count states and transitions", |own, rest| own.size(rest)),
    ("tab", "[PROCESS] FORMULA", "check a formula, or a property by its name", |own, rest| own.tab(rest)),
    ("play", "[PROCESS] FORMULA", "play against the checker, to see why", |own, rest| own.play(rest)),
    ("deadlocks", "[PROCESS]", "find a run to a deadlock", |own, rest| own.deadlocks(rest)),
    ("sim", "[PROCESS]", "run step by step", |own, rest| own.simulate(rest)),
    ("plot", "[PROCESS] [FILE.svg]", "list the transitions, or draw them", |own, rest| own.plot(rest)),
    ("ls", "NAME", "show a definition", |own, rest| own.list(Some(rest).filter(|name| !name.is_empty()))),
    ("lsa", "", "show all definitions", |own, _| own.list(None)),
    ("save", "FILE", "write all definitions to a file", |own, rest| own.save(rest)),
    ("output", "[FILE]", "send the answers to a file, until `output` alone or Ctrl-D", |own, rest| own.redirect(rest)),
    ("timing", "", "start or stop showing how long each command takes", |own, _| own.toggle_timing()),
    ("clear", "", "forget all definitions", |own, _| own.clear()),
    ("help", "", "show this list; `quit` leaves", |own, _| own.help()),
];

struct Workbench<'w> {
    arguments: Repl,
    loader: &'w mut Loader,
    prompt: Prompt,
    bindings: Bindings,
    shows_times: bool,
}

/// A script goes on after an error, but its exit status says that there was one.
pub fn run(arguments: Repl, loader: &mut Loader) -> Result<Status, Errors> {
    let bindings = Bindings::new(loader.language("default.ccs".as_ref(), &arguments.reading)?);
    let mut workbench = Workbench { arguments, loader, prompt: Prompt::new()?, bindings, shows_times: false };
    if workbench.prompt.is_terminal() {
        tell("Forsooth's workbench. `help` lists the commands.\n");
    }
    if let Some(path) = workbench.arguments.model.clone() {
        workbench.load(&path)?;
    }
    let mut status = Status::Done;
    loop {
        let commands = COMMANDS.iter().map(|(name, ..)| *name).chain(["quit"]).collect();
        workbench.prompt.offer(Words { commands, names: workbench.bindings.names() });
        let line = match workbench.prompt.ask("forsooth> ") {
            None if workbench.prompt.is_terminal() && workbench.prompt.redirection.is_some() => "output".into(),
            Some(line) if !["quit", "exit"].contains(&line.trim()) => line,
            _ => return Ok(if workbench.prompt.is_terminal() { Status::Done } else { status }),
        };
        if let Err(errors) = workbench.obey(line.trim()) {
            status = errors.tell(&workbench.loader.sources);
        }
    }
}

impl Workbench<'_> {
    fn obey(&mut self, line: &str) -> Result<(), Errors> {
        let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        if line.is_empty() || line.starts_with(['*', '#']) {
            return Ok(());
        }
        let Some((.., job)) = COMMANDS.iter().find(|(name, ..)| *name == word) else {
            let error = Diagnostic::new(format!("there is no command `{word}`"));
            return Err(error
                .suggest(word, COMMANDS.map(|(name, ..)| name).into_iter().chain(["quit"]), "`help` lists them")
                .into());
        };
        let (started, was_timed) = (Instant::now(), self.shows_times);
        job(self, rest.trim())?;
        if was_timed && self.shows_times {
            self.say(&format!("({:.3} s)\n", started.elapsed().as_secs_f64()))?;
        }
        Ok(self.prompt.flush()?)
    }

    fn say(&mut self, text: &str) -> Result<(), Errors> {
        Ok(self.prompt.say(text)?)
    }

    fn file(&mut self, name: &str) -> Result<(), Errors> {
        let path = path_of(name, "file")?;
        let extended =
            self.bindings.language.extensions().into_iter().map(|extension| path.with_added_extension(extension));
        self.load(&std::iter::once(path.clone()).chain(extended).find(|own| own.is_file()).unwrap_or(path))
    }

    fn load(&mut self, path: &Path) -> Result<(), Errors> {
        let (file, name) = (self.loader.sources.read(path)?, path.display().to_string());
        let text = self.loader.sources.text(file).to_owned();
        if holds_properties(path) {
            return self.bindings.add_properties(&text, &name, &mut self.loader.sources);
        }
        let named = self.loader.language(path, &self.arguments.reading).ok();
        let mut loaded =
            Bindings { name: name.clone(), ..Bindings::new(named.unwrap_or_else(|| self.bindings.language.clone())) };
        loaded.set_text(text.clone(), &mut self.loader.sources)?;
        let (given, real) = (loaded.names(), real_path(path));
        if let Some(typed) = self.bindings.unsaved.iter().find(|name| given.contains(name)) {
            let error = Diagnostic::new(format!("{name} defines `{typed}` too, and what you typed would be lost"));
            return Err(error.hint("`save` or `clear` first").into());
        }
        let (mut joined, sources) = (self.bindings.clone(), &mut self.loader.sources);
        let can_join = loaded.language.name() == joined.language.name()
            && joined.forget(&real, sources).is_ok()
            && !joined.names().is_empty()
            && joined.join(&text, &name, sources).is_ok();
        if !can_join && !self.bindings.unsaved.is_empty() {
            let error =
                Diagnostic::new(format!("{name} cannot be joined with the definitions so far, which would be lost"));
            return Err(error.hint("`save` them or `clear` them first").into());
        }
        if !can_join && !self.bindings.names().is_empty() {
            tell(&format!("note: {name} replaces the definitions so far\n"));
        }
        self.bindings = if can_join { joined } else { loaded };
        self.bindings.files.insert(real, given);
        Ok(())
    }

    fn define(&mut self, rest: &str) -> Result<(), Errors> {
        self.bindings.define(rest, &mut self.loader.sources).map(|()| self.note_typed(rest))
    }

    fn property(&mut self, rest: &str) -> Result<(), Errors> {
        let text = format!("prop {rest}");
        self.bindings.add_properties(&text, "the property", &mut self.loader.sources).map(|()| self.note_typed(rest))
    }

    fn note_typed(&mut self, definition: &str) {
        self.bindings.unsaved.extend(definition.split(['=', '(', '[', ':']).next().map(|name| name.trim().into()));
    }

    /// With a formula, or the name of a property, that is the model's only property.
    fn model(&mut self, process: &str, formula: Option<&str>) -> Result<Model, Errors> {
        let is_declared = |name: &&str| {
            self.bindings.outline.iter().any(|own| {
                own.is_property && own.name == *name && !self.bindings.text[own.span.range()].starts_with("prop")
            })
        };
        let (declared, engine) = (formula.filter(is_declared), self.arguments.search.engine);
        let formulas = Vec::from_iter(formula.filter(|_| declared.is_none()).map(|text| (None, text)));
        let mut settings = self.loader.settings(&self.arguments.reading, engine, &formulas)?;
        settings.process = Some(process.trim_matches('"')).filter(|text| !text.is_empty()).map(String::from);
        settings.properties.push(self.loader.sources.add("the properties", self.bindings.properties()));
        let file = self.loader.sources.add(&self.bindings.name, &self.bindings.text);
        let mut model = self.loader.read(&*self.bindings.language, file, &settings, engine)?;
        model.properties.retain(|property| declared.is_none_or(|name| property.name == name));
        Ok(model)
    }

    /// The process is the first word if that names one, or a term in quotes.
    fn model_and_formula(&mut self, rest: &str) -> Result<Model, Errors> {
        let quoted = rest.strip_prefix('"').and_then(|inside| inside.split_once('"'));
        let named = || {
            rest.split_once(char::is_whitespace)
                .filter(|(word, after)| self.bindings.is_process(word) && !after.trim().starts_with(['=', '!']))
        };
        let (process, formula) = quoted.or_else(named).unwrap_or(("", rest));
        self.model(process, Some(formula.trim()))
    }

    fn options(&self, only: &str) -> Options {
        Options {
            resources: self.arguments.search.resources(),
            only: vec![only.into()],
            fair: self.arguments.fair,
            ..Options::default()
        }
    }

    fn check(&mut self, model: &Model, only: &str) -> Result<Report, Errors> {
        let console = Console::new(false);
        Ok(console.watch(|| check::check(model, &self.loader.sources, &self.options(only), &console))?)
    }

    fn size(&mut self, process: &str) -> Result<(), Errors> {
        let (model, console) = (self.model(process, Some("tt"))?, Console::new(false));
        let report = console
            .watch(|| check::size(&model, &self.loader.sources, &self.arguments.search.resources(), &console))?;
        let (states, transitions) = (grouped(report.figures.states), grouped(report.figures.transitions));
        match report.figures.complete {
            true => {
                self.say(&format!("The process {} has {states} states and {transitions} transitions.\n", model.name))
            }
            false => self.say(&report::size(&report)),
        }
    }

    fn tab(&mut self, rest: &str) -> Result<(), Errors> {
        let model = self.model_and_formula(rest)?;
        let report = self.check(&model, "1")?;
        self.announce(
            &report,
            ["TRUE, the process satisfies the formula", "FALSE, the process does not satisfy the formula"],
        )
    }

    fn deadlocks(&mut self, process: &str) -> Result<(), Errors> {
        let model = self.model(process, Some("tt"))?;
        let report = self.check(&model, "deadlock")?;
        self.announce(&report, ["The process has no deadlock.", "The process can deadlock."])
    }

    /// A run-time error comes as a second check, since nobody asked for it.
    fn announce(&mut self, report: &Report, [holds, fails]: [&str; 2]) -> Result<(), Errors> {
        for check in &report.checks {
            let verdict = match check.verdict {
                _ if check.kind == "assertions" => "There is a run-time error.".into(),
                Verdict::Holds => holds.into(),
                Verdict::Fails => fails.into(),
                Verdict::Unknown => format!("UNKNOWN: {}", check.reason.as_deref().unwrap_or_default()),
            };
            self.say(&format!("{verdict}\n{}", report::grounds(check)))?;
        }
        Ok(())
    }

    fn play(&mut self, rest: &str) -> Result<(), Errors> {
        let (model, console) = (self.model_and_formula(rest)?, Console::new(false));
        match check::play(&model, &self.loader.sources, &self.options("1"), &console, &mut self.prompt)? {
            Ok(Ending::OpponentWins) => self.say("That should not be possible: this is a bug in Forsooth.\n"),
            Ok(_) => Ok(()),
            Err(reason) => self.say(&format!("UNKNOWN: {reason}\n")),
        }
    }

    fn simulate(&mut self, process: &str) -> Result<(), Errors> {
        let (model, options) = (self.model(process, None)?, self.options("1"));
        Ok(Simulator::new(&model, &self.loader.sources, &options, 0, &mut self.prompt).converse(None)?)
    }

    fn plot(&mut self, rest: &str) -> Result<(), Errors> {
        let (before, last) = rest.rsplit_once(char::is_whitespace).unwrap_or(("", rest));
        let file = GraphFile::of(last.as_ref()).ok();
        let (model, console) =
            (self.model(if file.is_some() { before.trim() } else { rest }, None)?, Console::new(false));
        let resources = self.arguments.search.resources();
        let (lts, report) =
            console.watch(|| check::transition_system(&model, &self.loader.sources, &resources, &console))?;
        if let Some((lts, file)) = lts.as_ref().zip(file) {
            self.loader.refuse_to_overwrite(last.as_ref())?;
            file.write(last.as_ref(), lts, &model.name)?;
        }
        self.say(&report::view(&check::View { model: report.model, figures: report.figures, lts }, file.is_none()))
    }

    fn list(&mut self, name: Option<&str>) -> Result<(), Errors> {
        match (self.bindings.listing(name), name) {
            (listing, Some(name)) if listing.is_empty() => {
                let error = Diagnostic::new(format!("`{name}` is not defined"));
                Err(error.suggest(name, self.bindings.names().iter().map(String::as_str), "`lsa` shows what is").into())
            }
            (listing, _) => self.say(&listing),
        }
    }

    fn save(&mut self, name: &str) -> Result<(), Errors> {
        let path = path_of(name, "save")?;
        let other = self
            .loader
            .language(&path, &self.arguments.reading)
            .ok()
            .filter(|own| own.name() != self.bindings.language.name());
        if let Some(other) = other {
            let error = Diagnostic::new(format!("a file with this extension would be read as {}", other.name()));
            return Err(error.hint(format!("end its name in `.{}`", self.bindings.language.extensions()[0])).into());
        }
        if !self.bindings.files.contains_key(&real_path(&path)) {
            refuse_to_replace(&path)?;
        }
        let text = if holds_properties(&path) { self.bindings.properties() } else { self.bindings.whole()? };
        output::write(Some(&path), |out| out.write_all(text.as_bytes()))?;
        self.bindings.unsaved.retain(|name| holds_properties(&path) && !self.bindings.properties.contains_key(name));
        self.bindings.files.insert(real_path(&path), self.bindings.names());
        Ok(())
    }

    fn redirect(&mut self, name: &str) -> Result<(), Errors> {
        let path = (!name.is_empty()).then(|| path_of(name, "output")).transpose()?;
        if let Some(path) = &path {
            let is_a_model = self.loader.language(path, &Reading::default()).is_ok() || holds_properties(path);
            if is_a_model || self.loader.sources.has_read(path) || self.bindings.files.contains_key(&real_path(path)) {
                refuse_to_replace(path)?;
            }
            output::write(Some(path), |_| Ok(()))?;
        }
        self.prompt.redirection = path.map(|path| (path, String::new()));
        Ok(())
    }

    fn toggle_timing(&mut self) -> Result<(), Errors> {
        self.shows_times = !self.shows_times;
        self.say(if self.shows_times { "Timing is on.\n" } else { "Timing is off.\n" })
    }

    fn clear(&mut self) -> Result<(), Errors> {
        self.bindings = Bindings::new(self.loader.language("default.ccs".as_ref(), &self.arguments.reading)?);
        Ok(())
    }

    fn help(&mut self) -> Result<(), Errors> {
        self.say(
            &COMMANDS
                .map(|(name, arguments, purpose, _)| format!("{:28}{purpose}\n", format!("{name} {arguments}")))
                .concat(),
        )
    }
}

fn path_of(name: &str, command: &str) -> Result<PathBuf, Diagnostic> {
    let path = Some(name.trim_matches('"')).filter(|name| !name.is_empty()).map(PathBuf::from);
    path.ok_or_else(|| Diagnostic::new(format!("`{command}` needs the name of a file")))
}

fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

fn refuse_to_replace(path: &Path) -> Result<(), Diagnostic> {
    if path.metadata().is_ok_and(|metadata| metadata.len() > 0) {
        return Err(Diagnostic::new(format!("what is in {} would be lost", path.display())).hint("name another file"));
    }
    Ok(())
}

fn holds_properties(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("mu"))
}
