//! Readers from text to the IR.

mod algebra;
mod aut;
mod logic;
mod murphi;
mod promela;
mod tsl;

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;

pub use algebra::{Rules, SHIPPED_RULES};

use crate::ir::{Logic, Model};
use crate::source::{Diagnostic, FileId, MAX_FILE_BYTES, Sources, Span};

/// What the user asks for beside the model's own text.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Which of the file's processes is the model: a name, or any term.
    pub process: Option<String>,
    /// New values for constants, each by name and as text.
    pub constants: Vec<(String, String)>,
    /// Macros for a preprocessor, each by name and as text.
    pub macros: Vec<(String, String)>,
    /// The capacity of the queues between processes, if it is limited.
    pub queue_capacity: Option<usize>,
    /// Files with more properties.
    pub properties: Vec<FileId>,
    /// Formulas to check in place of all other properties.
    pub formulas: Vec<Formula>,
    /// Explore a process algebra's terms, even where they could be compiled.
    pub as_terms: bool,
}

/// A formula that is a text of its own.
#[derive(Clone, Copy, Debug)]
pub struct Formula {
    /// With none, its operators tell.
    pub logic: Option<Logic>,
    pub file: FileId,
}

/// Something that a file gives a name to.
#[derive(Clone, Debug)]
pub struct Binding {
    pub name: String,
    pub is_property: bool,
    pub span: Span,
}

impl Binding {
    /// A file that is one model, and goes by its name.
    fn of_file(sources: &Sources, file: FileId) -> Self {
        Self { name: sources.stem(file), is_property: false, span: sources.whole(file) }
    }

    fn of_property(definition: &logic::Definition) -> Option<Self> {
        Some(Self { name: definition.name.clone()?, is_property: true, span: definition.span })
    }

    /// The `prop` definitions that a text consists of.
    pub fn of_properties(sources: &Sources, file: FileId) -> Result<Vec<Self>, Diagnostic> {
        let definitions = logic::definitions(sources, sources.whole(file), &algebra::DIALECT)?;
        Ok(definitions.iter().filter_map(Self::of_property).collect())
    }
}

/// A language that models can be written in.
pub trait FrontEnd: Send + Sync {
    fn name(&self) -> &str;

    /// Without their dots.
    fn extensions(&self) -> Vec<&str>;

    /// In bytes.
    fn largest_file(&self) -> u64 {
        MAX_FILE_BYTES
    }

    /// The model in a file, or everything that is wrong with it.
    fn read(&self, sources: &mut Sources, file: FileId, settings: &Settings) -> Result<Model, Vec<Diagnostic>>;

    /// The processes and the properties that a file names, or what is wrong with its syntax.
    fn outline(&self, sources: &Sources, file: FileId) -> Result<Vec<Binding>, Vec<Diagnostic>>;

    /// The ways in which a file might give a name to a body. With none, a file is one model.
    fn definitions(&self, _name: &str, _body: &str) -> Vec<String> {
        Vec::new()
    }
}

type Read<T> = Result<T, Vec<Diagnostic>>;

/// A language with a reader of its own.
struct BuiltIn {
    name: &'static str,
    extensions: &'static [&'static str],
    largest_file: u64,
    read: fn(&mut Sources, FileId, &Settings) -> Read<Model>,
    outline: fn(&Sources, FileId) -> Read<Vec<Binding>>,
}

const BUILT_IN: [BuiltIn; 5] = [
    BuiltIn {
        name: "promela",
        extensions: &["pml", "promela", "prom", "prm", "pr", "pm", "spin"],
        largest_file: MAX_FILE_BYTES,
        read: promela::read,
        outline: promela::outline,
    },
    BuiltIn {
        name: "murphi",
        extensions: &["m", "murphi"],
        largest_file: MAX_FILE_BYTES,
        read: murphi::read,
        outline: murphi::outline,
    },
    BuiltIn {
        name: "cmurphi",
        extensions: &[],
        largest_file: MAX_FILE_BYTES,
        read: murphi::read_stanford,
        outline: murphi::outline,
    },
    BuiltIn { name: "tsl", extensions: &["tsl"], largest_file: MAX_FILE_BYTES, read: tsl::read, outline: tsl::outline },
    BuiltIn {
        name: "aut",
        extensions: &["aut"],
        largest_file: aut::LARGEST_FILE,
        read: aut::read,
        outline: aut::outline,
    },
];

impl FrontEnd for BuiltIn {
    fn name(&self) -> &str {
        self.name
    }

    fn extensions(&self) -> Vec<&str> {
        self.extensions.to_vec()
    }

    fn largest_file(&self) -> u64 {
        self.largest_file
    }

    fn read(&self, sources: &mut Sources, file: FileId, settings: &Settings) -> Read<Model> {
        (self.read)(sources, file, settings)
    }

    fn outline(&self, sources: &Sources, file: FileId) -> Read<Vec<Binding>> {
        (self.outline)(sources, file)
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
    /// For a language with no preprocessor.
    fn refuse_macros(&self) -> Read<()> {
        let error = || Diagnostic::new("`-D` is only for Promela").hint("`--set NAME=VALUE` changes a constant");
        if self.macros.is_empty() { Ok(()) } else { Err(vec![error()]) }
    }

    /// For a language whose files hold one model.
    fn refuse_other_process(&self, model: &str) -> Read<()> {
        let error = |name| Diagnostic::new(format!("cannot pick `{name}`: the file is one model, `{model}`"));
        self.process
            .as_ref()
            .filter(|name| *name != model)
            .map_or(Ok(()), |name| Err(vec![error(name).hint("give the file's name alone")]))
    }
}
