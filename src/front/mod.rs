//! Readers from text to the IR.

mod algebra;
mod tsl;

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;

pub use algebra::{Rules, SHIPPED_RULES};

use crate::ir::{Logic, Model};
use crate::source::{Diagnostic, FileId, Sources};

/// What the user asks for beside the model's own text.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Which of the file's processes is the model: a name, or any term.
    pub process: Option<String>,
    /// New values for constants, each by name and as text.
    pub constants: Vec<(String, String)>,
    /// The capacity of the queues between processes, if it is limited.
    pub queue_capacity: Option<usize>,
    /// Files with more properties.
    pub properties: Vec<FileId>,
    /// Formulas to check in place of all other properties.
    pub formulas: Vec<(Logic, FileId)>,
    /// Explore a process algebra's terms, even where they could be compiled.
    pub as_terms: bool,
}

/// A language that models can be written in.
pub trait FrontEnd: Send + Sync {
    fn name(&self) -> &str;

    /// Without their dots.
    fn extensions(&self) -> Vec<&str>;

    /// The model in a file, or everything that is wrong with it.
    fn read(&self, sources: &mut Sources, file: FileId, settings: &Settings) -> Result<Model, Vec<Diagnostic>>;
}

type Reader = fn(&mut Sources, FileId, &Settings) -> Result<Model, Vec<Diagnostic>>;

/// A language with a reader of its own: its name, its extensions and that reader.
struct BuiltIn(&'static str, &'static [&'static str], Reader);

const BUILT_IN: [BuiltIn; 1] = [BuiltIn("tsl", &["tsl"], tsl::read)];

impl FrontEnd for BuiltIn {
    fn name(&self) -> &str {
        self.0
    }

    fn extensions(&self) -> Vec<&str> {
        self.1.to_vec()
    }

    fn read(&self, sources: &mut Sources, file: FileId, settings: &Settings) -> Result<Model, Vec<Diagnostic>> {
        self.2(sources, file, settings)
    }
}

/// The languages that a program knows.
#[derive(Clone)]
pub struct Languages(Vec<Arc<dyn FrontEnd>>);

impl Languages {
    pub fn shipped() -> Self {
        let built_in = BUILT_IN.map(|language| Arc::new(language) as _);
        Self(built_in.into_iter().chain(SHIPPED_RULES.iter().map(|rules| Arc::new(rules) as _)).collect())
    }

    /// Adds a language, which takes over its name and its extensions.
    pub fn with(mut self, language: impl FrontEnd + 'static) -> Self {
        self.0.insert(0, Arc::new(language));
        self
    }

    pub fn named(&self, name: &str) -> Result<Arc<dyn FrontEnd>, Diagnostic> {
        self.0.iter().find(|language| language.name().eq_ignore_ascii_case(name)).cloned().ok_or_else(|| {
            let known = self.0.iter().map(|language| language.name()).unique();
            let fallback = format!("the languages are {}", known.clone().join(", "));
            Diagnostic::new(format!("there is no language `{name}`")).suggest(name, known, fallback)
        })
    }

    /// The language that a file's extension stands for.
    pub fn of_path(&self, path: &Path) -> Result<Arc<dyn FrontEnd>, Diagnostic> {
        let extension = path.extension().unwrap_or_default();
        let is_it =
            |language: &&Arc<dyn FrontEnd>| language.extensions().iter().any(|own| extension.eq_ignore_ascii_case(own));
        self.0.iter().find(is_it).cloned().ok_or_else(|| {
            let known = self.0.iter().flat_map(|language| language.extensions()).unique().map(|own| format!(".{own}"));
            Diagnostic::new(format!("cannot tell the language of {}", path.display())).hint(format!(
                "the known extensions are {}; `--from` names the language of any other file, and `--algebra` brings a new one",
                known.format(", ")
            ))
        })
    }
}

impl Settings {
    /// For a language whose files hold one model.
    fn refuse_process(&self, subject: &str) -> Result<(), Vec<Diagnostic>> {
        let error = |name| Diagnostic::new(format!("cannot pick `{name}`: {subject} is one model"));
        self.process.as_ref().map_or(Ok(()), |name| Err(vec![error(name).hint("give the file's name alone")]))
    }
}
