//! Process algebras as languages: those that are shipped as rule files, and the user's own.

use std::sync::{Arc, OnceLock};

use super::{FrontEnd, Settings};
use crate::algebra::sos::Algebra;
use crate::algebra::{self, Aside, Calculus, Reading, Request};
use crate::ir::{Expr, Formula, Logic, Model, Property};
use crate::source::{Diagnostic, FileId, Sources};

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
}

impl FrontEnd for &ShippedRules {
    fn name(&self) -> &str {
        self.name
    }

    fn extensions(&self) -> Vec<&str> {
        self.extensions.to_vec()
    }

    fn read(&self, sources: &mut Sources, file: FileId, settings: &Settings) -> Result<Model, Vec<Diagnostic>> {
        let rules = self.rules.get_or_init(|| {
            let mut own = Sources::default();
            let file = own.add(self.name, self.text);
            Rules::new(Algebra::read(&own, file).expect("the shipped rules are tested"))
        });
        rules.read(sources, file, settings)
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
        if !settings.formulas.is_empty() || !settings.properties.is_empty() {
            return Err(vec![Diagnostic::new("this version cannot check formulas on a process algebra")]);
        }
        let constants = settings.constants.iter().map(|(name, text)| (name.clone(), sources.add("--set", text)));
        let request = Request {
            constants: constants.collect(),
            process: settings.process.as_ref().map(|text| sources.add("the process", text)),
            as_terms: settings.as_terms,
        };
        let Reading { mut model, asides } = algebra::read(&self.0, sources, file, &request)?;
        let of_kind = |kind| asides.iter().filter(move |(own, _)| *own == kind).map(|(_, span)| *span);
        model.properties.extend((1..).zip(of_kind(Aside::Property)).map(|(number, span)| Property {
            name: format!("property {number}"),
            logic: Logic::Mu,
            formula: Formula::atom(Expr::TRUE, ""),
            text: sources.quote(span),
            span,
        }));
        if let Some(first) = of_kind(Aside::Command).next() {
            let more = of_kind(Aside::Command).count() - 1;
            let others = if more > 0 { format!(", nor are the {more} after it") } else { String::new() };
            model.notes.push((format!("the command `{}` is not run{others}", sources.quote(first)), first));
        }
        Ok(model)
    }
}
