//! What the workbench knows: the text of a model's file, and the properties that were typed beside it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;

use crate::cli::Errors;
use crate::front::{Binding, FrontEnd};
use crate::source::{Diagnostic, Sources};

#[derive(Clone)]
pub struct Bindings {
    pub language: Arc<dyn FrontEnd>,
    /// What messages call the text.
    pub name: String,
    pub text: String,
    pub outline: Vec<Binding>,
    /// Each whole `prop`, by its name.
    pub properties: IndexMap<String, String>,
    /// The names of what was typed, and is in no file.
    pub unsaved: Vec<String>,
    /// The files that hold nothing but what is held here, each with the names that it gave.
    pub files: IndexMap<PathBuf, Vec<String>>,
}

impl Bindings {
    pub fn new(language: Arc<dyn FrontEnd>) -> Self {
        let (text, outline, properties, unsaved, files) = Default::default();
        Self { language, name: "the definitions".into(), text, outline, properties, unsaved, files }
    }

    pub fn names(&self) -> Vec<String> {
        self.outline.iter().map(|own| &own.name).chain(self.properties.keys()).unique().cloned().collect()
    }

    pub fn is_process(&self, name: &str) -> bool {
        self.outline.iter().any(|own| own.name == name && !own.is_property)
    }

    /// The definitions of one name, or of all.
    pub fn listing(&self, name: Option<&str>) -> String {
        let is_wanted = |own: &str| name.is_none_or(|name| name == own);
        let written = self.outline.iter().filter(|own| is_wanted(&own.name)).map(|own| own.span);
        let outermost =
            written.coalesce(|outer, next| if next.end <= outer.end { Ok(outer) } else { Err((outer, next)) });
        let typed = self.properties.iter().filter(|(own, _)| is_wanted(own)).map(|(_, text)| text.as_str());
        outermost.map(|span| self.text[span.range()].trim_end()).chain(typed).map(|text| format!("{text}\n")).collect()
    }

    /// The typed properties, as a file of their own.
    pub fn properties(&self) -> String {
        self.properties.values().map(|text| format!("{text};\n")).collect()
    }

    pub fn set_text(&mut self, text: String, sources: &mut Sources) -> Result<(), Errors> {
        let file = sources.add(&self.name, &text);
        (self.outline, self.text) = (self.language.outline(sources, file).map_err(Errors)?, text);
        Ok(())
    }

    /// The text without the processes, or the properties, that have some names.
    fn without(&self, names: &[&str], are_properties: bool) -> String {
        let mut text = self.text.clone();
        for own in self
            .outline
            .iter()
            .rev()
            .filter(|own| own.is_property == are_properties && names.contains(&own.name.as_str()))
        {
            let end = own.span.end as usize + usize::from(text[own.span.end as usize..].starts_with(';'));
            text.replace_range(own.span.start as usize..end, "");
        }
        text
    }

    /// Drops what a file gave, unless it has been typed anew.
    pub fn forget(&mut self, file: &Path, sources: &mut Sources) -> Result<(), Errors> {
        let given = self.files.shift_remove(file).unwrap_or_default();
        let names = given.iter().filter(|name| !self.unsaved.contains(name)).map(String::as_str).collect_vec();
        [true, false]
            .into_iter()
            .try_for_each(|are_properties| self.set_text(self.without(&names, are_properties), sources))
    }

    /// Adds a text's definitions, in place of those that have their names.
    pub fn join(&mut self, added: &str, name: &str, sources: &mut Sources) -> Result<(), Errors> {
        let file = sources.add(name, added);
        let (outline, mut joined) = (self.language.outline(sources, file).map_err(Errors)?, self.clone());
        for are_properties in [false, true] {
            let names = outline
                .iter()
                .filter(|own| own.is_property == are_properties)
                .map(|own| own.name.as_str())
                .collect_vec();
            joined.set_text(joined.without(&names, are_properties), sources)?;
            joined.properties.retain(|name, _| !are_properties || !names.contains(&name.as_str()));
        }
        joined.set_text(format!("{}\n{added}\n", joined.text.trim_end()).trim_start().into(), sources)?;
        *self = joined;
        Ok(())
    }

    /// `rest` is `NAME = BODY`. It is written as the file's dialect writes definitions.
    pub fn define(&mut self, rest: &str, sources: &mut Sources) -> Result<(), Errors> {
        let (name, body) =
            rest.split_once('=').map_or((rest, ""), |(name, body)| (name.trim(), body.trim().trim_end_matches(';')));
        let forms = self.language.definitions(name, body);
        if forms.is_empty() {
            return Err(Diagnostic::new("this language has no processes to define")
                .hint("change the file, and load it again")
                .into());
        }
        let mut complaint = None;
        for form in forms.into_iter().chain([rest.into()]) {
            match self.join(&form, "the definition", sources) {
                Ok(()) => return Ok(()),
                Err(errors) => _ = complaint.get_or_insert(errors),
            }
        }
        complaint.map_or(Ok(()), Err)
    }

    /// Takes a text of `prop` definitions.
    pub fn add_properties(&mut self, text: &str, name: &str, sources: &mut Sources) -> Result<(), Errors> {
        let file = sources.add(name, text);
        let added = Binding::of_properties(sources, file)?;
        let names = added.iter().map(|own| own.name.as_str()).collect_vec();
        if self.outline.iter().any(|own| own.is_property && names.contains(&own.name.as_str())) {
            self.set_text(self.without(&names, true), sources)?;
        }
        self.properties.extend(
            added.iter().map(|own| (own.name.clone(), text[own.span.range()].trim_end_matches(';').to_owned())),
        );
        Ok(())
    }

    /// One text with everything in it, which has been seen to read back.
    pub fn whole(&self) -> Result<String, Diagnostic> {
        let mut texts = ["\n", ";\n"].into_iter().map(|end| {
            let properties: String = self.properties.values().map(|text| format!("{text}{end}")).collect();
            format!("{}\n{properties}", self.text.trim_end()).trim_start().to_owned()
        });
        let reads_back = |text: &String| {
            let mut copy = Self::new(self.language.clone());
            copy.set_text(text.clone(), &mut Sources::default()).is_ok() && copy.names() == self.names()
        };
        texts.find(reads_back).ok_or_else(|| {
            Diagnostic::new("a file in this language cannot hold a `prop`")
                .hint("`save NAME.mu` saves the properties alone")
        })
    }
}
