//! Reads the files that the command line names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Errors;
use super::arguments::Reading;
use super::output::tell;
use crate::algebra::sos::Algebra;
use crate::front::{Formula, FrontEnd, Languages, Rules, Settings};
use crate::ir::{Logic, Model};
use crate::native::Engine;
use crate::source::{Diagnostic, FileId, MAX_FILE_BYTES, Sources};

pub struct Loader {
    pub sources: Sources,
    languages: Languages,
}

impl Loader {
    pub fn new(languages: Languages) -> Self {
        Self { sources: Sources::default(), languages }
    }

    pub fn algebra(&mut self, path: &Path) -> Result<(Algebra, FileId), Errors> {
        let file = self.sources.read(path)?;
        Ok((Algebra::read(&self.sources, file).map_err(Errors)?, file))
    }

    /// The language that the options name, or else that of a file's extension.
    pub fn language(&mut self, path: &Path, reading: &Reading) -> Result<Arc<dyn FrontEnd>, Errors> {
        Ok(match (&reading.algebra, &reading.from) {
            (Some(rules), _) => Arc::new(Rules::new(self.algebra(rules)?.0)),
            (_, Some(name)) => self.languages.named(name)?,
            _ => self.languages.of_path(path)?,
        })
    }

    /// `model` is a file, or a file, a colon and a process.
    pub fn model(
        &mut self,
        model: &Path,
        reading: &Reading,
        engine: Engine,
        formulas: &[(Option<Logic>, &str)],
    ) -> Result<Model, Errors> {
        let (path, process) = split(model);
        let language = self.language(&path, reading);
        let limit = language.as_ref().map_or(MAX_FILE_BYTES, |language| language.largest_file());
        let (file, language) = (self.sources.read_up_to(&path, limit)?, language?);
        let settings = Settings { process, ..self.settings(reading, engine, formulas)? };
        self.read(&*language, file, &settings, engine)
    }

    pub fn settings(
        &mut self,
        reading: &Reading,
        engine: Engine,
        formulas: &[(Option<Logic>, &str)],
    ) -> Result<Settings, Diagnostic> {
        let sources = &mut self.sources;
        let name = |logic: Option<Logic>| logic.map_or("the formula".into(), |logic| format!("--{}", logic.name()));
        Ok(Settings {
            process: None,
            constants: reading.set.concat(),
            macros: reading.define.clone(),
            queue_capacity: reading.queue.map(usize::from),
            properties: reading.properties.iter().map(|path| sources.read(path)).collect::<Result<_, _>>()?,
            formulas: formulas
                .iter()
                .map(|&(logic, text)| Formula { logic, file: sources.add(name(logic), text) })
                .collect(),
            as_terms: engine == Engine::Terms,
        })
    }

    pub fn read(
        &mut self,
        language: &dyn FrontEnd,
        file: FileId,
        settings: &Settings,
        engine: Engine,
    ) -> Result<Model, Errors> {
        let sources = &mut self.sources;
        let model = language.read(sources, file, settings).map_err(Errors)?;
        match (&model.lazy, engine) {
            (Some(lazy), Engine::Native) => return Err(lazy.refusal("run this model as native code").into()),
            (None, Engine::Terms) => {
                return Err(Diagnostic::new("`--engine terms` is only for process algebras").into());
            }
            _ => {}
        }
        model.notes.iter().for_each(|(note, span)| tell(&format!("{}: note: {note}\n", sources.position(*span))));
        Ok(model)
    }

    pub fn refuse_to_overwrite(&self, path: &Path) -> Result<(), Diagnostic> {
        if self.sources.has_read(path) {
            let error = Diagnostic::new(format!("{} is an input, and would be lost", path.display()));
            return Err(error.hint("name another file with `-o`"));
        }
        Ok(())
    }
}

/// Both a file's name and a term may have colons in them, so the file is the longest part that exists.
pub fn split(model: &Path) -> (PathBuf, Option<String>) {
    let text = model.to_str().filter(|_| !model.exists()).unwrap_or_default();
    let colons = || text.rmatch_indices(':').map(|(colon, _)| (Path::new(&text[..colon]), &text[colon + 1..]));
    let found =
        colons().find(|(path, _)| path.is_file()).or_else(|| colons().rfind(|(path, _)| path.extension().is_some()));
    found.map_or((model.into(), None), |(path, process)| (path.into(), Some(process.into())))
}
