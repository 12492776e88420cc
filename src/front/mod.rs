//! Readers from text to the IR.

mod tsl;

use std::path::Path;

use itertools::Itertools;

use crate::ir::{Logic, Model};
use crate::source::{Diagnostic, FileId, Sources};

/// What the user asks for beside the model's own text.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// New values for constants, each by name and as text.
    pub constants: Vec<(String, String)>,
    /// The capacity of the queues between processes, if it is limited.
    pub queue_capacity: Option<usize>,
    /// Files with more properties.
    pub properties: Vec<FileId>,
    /// Formulas to check in place of all other properties.
    pub formulas: Vec<(Logic, FileId)>,
}

/// A language that models can be written in.
pub struct Language {
    pub name: &'static str,
    pub extensions: &'static [&'static str],
    read: Reader,
}

type Reader = fn(&Sources, FileId, &Settings) -> Result<Model, Vec<Diagnostic>>;

pub static LANGUAGES: [Language; 1] = [Language { name: "tsl", extensions: &["tsl"], read: tsl::read }];

impl Language {
    pub fn named(name: &str) -> Option<&'static Self> {
        LANGUAGES.iter().find(|language| language.name.eq_ignore_ascii_case(name))
    }

    /// The language that a file's extension stands for.
    pub fn of_path(path: &Path) -> Result<&'static Self, Diagnostic> {
        let extension = path.extension().unwrap_or_default();
        let found =
            LANGUAGES.iter().find(|language| language.extensions.iter().any(|own| extension.eq_ignore_ascii_case(own)));
        found.ok_or_else(|| {
            let known =
                LANGUAGES.iter().flat_map(|language| language.extensions).map(|own| format!(".{own}")).join(", ");
            Diagnostic::new(format!("cannot tell the language of {}", path.display()))
                .hint(format!("the known extensions are {known}; `--from` names the language of any other file"))
        })
    }

    /// The model in a file, or everything that is wrong with it.
    pub fn read(&self, sources: &Sources, file: FileId, settings: &Settings) -> Result<Model, Vec<Diagnostic>> {
        (self.read)(sources, file, settings)
    }
}
