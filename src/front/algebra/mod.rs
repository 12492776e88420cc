//! Process algebras as languages: those that are shipped as rule files, and the user's own.

mod vocabulary;

use std::sync::{Arc, OnceLock};

use itertools::Itertools;

pub use vocabulary::DIALECT;

use super::logic::{self, Definition};
use super::{Binding, FrontEnd, Read, Settings};
use crate::algebra::sos::Algebra;
use crate::algebra::{self, Aside, Calculus, Reading, Request};
use crate::ir::Model;
use crate::source::{Diagnostic, FileId, Sources, Span, nearest};
use vocabulary::Actions;

/// A rule file that is part of the program. It is read when it is first needed.
pub struct ShippedRules {
    pub name: &'static str,
    pub extensions: &'static [&'static str],
    pub text: &'static str,
    rules: OnceLock<Rules>,
}

pub static SHIPPED_RULES: [ShippedRules; 3] = [
    ShippedRules::new("ccs", &["ccs", "cwb"], include_str!("ccs.sos")),
    ShippedRules::new("lotos", &["lot", "lotos"], include_str!("lotos.sos")),
    ShippedRules::new("csp", &["csp"], include_str!("csp.sos")),
];

impl ShippedRules {
    const fn new(name: &'static str, extensions: &'static [&'static str], text: &'static str) -> Self {
        Self { name, extensions, text, rules: OnceLock::new() }
    }

    fn rules(&self) -> &Rules {
        self.rules.get_or_init(|| {
            let mut own = Sources::default();
            let file = own.add(self.name, self.text);
            Rules::new(Algebra::read(&own, file).expect("the shipped rules are tested"))
        })
    }
}

impl FrontEnd for &ShippedRules {
    fn name(&self) -> &str {
        self.name
    }

    fn extensions(&self) -> Vec<&str> {
        self.extensions.to_vec()
    }

    fn read(&self, sources: &mut Sources, file: FileId, settings: &Settings) -> Result<Model, Vec<Diagnostic>> {
        self.rules().read(sources, file, settings)
    }

    fn outline(&self, sources: &Sources, file: FileId) -> Read<Vec<Binding>> {
        self.rules().outline(sources, file)
    }

    fn definitions(&self, name: &str, body: &str) -> Vec<String> {
        self.rules().definitions(name, body)
    }
}

/// The language of an algebra.
#[derive(Clone)]
pub struct Rules(Arc<dyn Calculus>);

impl Rules {
    pub fn new(calculus: impl Calculus + 'static) -> Self {
        Self(Arc::new(calculus))
    }
}

impl FrontEnd for Rules {
    fn name(&self) -> &str {
        &self.0.signature().name
    }

    fn extensions(&self) -> Vec<&str> {
        self.0.signature().extensions.iter().map(String::as_str).collect()
    }

    fn read(&self, sources: &mut Sources, file: FileId, settings: &Settings) -> Result<Model, Vec<Diagnostic>> {
        if settings.queue_capacity.is_some() {
            return Err(vec![Diagnostic::new("`--queue` is only for TSL")]);
        }
        let constants = settings.constants.iter().map(|(name, text)| (name.clone(), sources.add("--set", text)));
        let request = Request {
            constants: constants.collect(),
            process: settings.process.as_ref().map(|text| sources.add("the process", text)),
            as_terms: settings.as_terms,
        };
        with_properties(algebra::read(&self.0, sources, file, &request)?, sources, settings)
    }

    fn outline(&self, sources: &Sources, file: FileId) -> Read<Vec<Binding>> {
        let (defined, asides) = algebra::outline(&*self.0, sources, file).map_err(|error| vec![error])?;
        let properties = definitions(sources, of_kind(&asides, Aside::Property))?;
        let processes = defined.into_iter().map(|(name, span)| Binding { name, is_property: false, span });
        Ok(processes.chain(properties.iter().filter_map(Binding::of_property)).sorted_by_key(|own| own.span).collect())
    }

    fn definitions(&self, name: &str, body: &str) -> Vec<String> {
        algebra::definitions(&*self.0, name, body)
    }
}

/// The model of a process, with the properties that its file and the settings ask about.
pub fn with_properties(mut reading: Reading, sources: &Sources, settings: &Settings) -> Read<Model> {
    let texts =
        of_kind(&reading.asides, Aside::Property).chain(settings.properties.iter().map(|file| sources.whole(*file)));
    let definitions = definitions(sources, texts)?;
    add_properties(&mut reading, sources, &definitions, settings)?;
    let Reading { mut model, asides, .. } = reading;
    if let Some(first) = of_kind(&asides, Aside::Command).next() {
        let others = if of_kind(&asides, Aside::Command).count() > 1 { ", nor is any after it" } else { "" };
        model.notes.push((format!("the command `{}` is not run{others}", sources.quote(first)), first));
    }
    Ok(model)
}

fn of_kind(asides: &[(Aside, Span)], kind: Aside) -> impl Iterator<Item = Span> {
    asides.iter().filter(move |(own, _)| *own == kind).map(|(_, span)| *span)
}

fn definitions(sources: &Sources, texts: impl Iterator<Item = Span>) -> Read<Vec<Definition>> {
    texts.map(|text| logic::definitions(sources, text, &DIALECT).map_err(|error| vec![error])).flatten_ok().collect()
}

fn add_properties(
    reading: &mut Reading,
    sources: &Sources,
    definitions: &[Definition],
    settings: &Settings,
) -> Read<()> {
    let lowered = |reading: &Reading| {
        let mut actions = Actions::new(sources, reading);
        logic::properties(sources, definitions, &settings.formulas, &mut actions).map(|own| (own, actions.asked))
    };
    let (mut properties, asked) = lowered(reading)?;
    if reading.model.lazy.is_some() {
        reading.model.single_out(asked.keys().cloned().collect());
        properties = lowered(reading)?.0;
    }
    let model = &mut reading.model;
    // The workbenches allow this, but it is more often a slip.
    for (pattern, span) in
        asked.into_iter().filter(|(pattern, _)| model.steps_labelled(pattern).is_empty()).collect_vec()
    {
        let similar = nearest(&pattern.text, model.commands.iter().filter_map(|command| command.action.as_deref()));
        let hint = similar.map_or(String::new(), |name| format!("; did you mean `{name}`?"));
        model.notes.push((format!("`{}` has no action `{}`{hint}", model.name, pattern.text), span));
    }
    model.properties = properties;
    Ok(())
}
