//! Formulas, in one syntax for every language.
//!
//! This reads the connectives, the temporal operators, the modalities and the macros. What stands between
//! them is the language's own text, which its [`Vocabulary`] reads.

mod cursor;
mod lower;
mod modal;
mod parser;
mod regular;
mod syntax;

use std::collections::HashMap;

use itertools::Itertools;

use crate::ir::{ActionPattern, Atom, Logic, Model, Property, StepSet};
use crate::source::{Diagnostic, Sources, Span};
use cursor::Cursor;
use lower::Lowering;
use parser::Parser;

pub type Read<T> = Result<T, Vec<Diagnostic>>;

/// How formulas are written in a language's files.
pub struct Dialect {
    pub line_comments: &'static [&'static str],
    pub block_comment: Option<(&'static str, &'static str)>,
    /// Whether the language reads a whole condition itself, with its connectives and quantifiers.
    pub has_conditions: bool,
    /// Whether it has quantifiers of its own, of the form `forall x: T do ... end`.
    pub quantifiers_end: bool,
    /// Whether it groups `a -> b -> c` the other way from formulas. They must then have brackets.
    pub implies_to_the_left: bool,
}

/// What a language's own words mean in a formula.
pub trait Vocabulary {
    /// The values of quantified variables and of parameters.
    type Scope: Clone + Default;

    fn dialect(&self) -> &'static Dialect;

    fn model(&self) -> &Model;

    fn condition(&mut self, text: Span, scope: &Self::Scope) -> Read<Atom>;

    /// The steps that the name of an action stands for.
    fn steps(&mut self, text: Span, scope: &Self::Scope) -> Read<StepSet>;

    fn is_internal(&self, name: &str) -> bool {
        name == "tau"
    }

    /// A scope for each way to give values to a quantifier's variables.
    fn instances(&mut self, binders: Span, _scope: &Self::Scope) -> Read<Vec<Self::Scope>> {
        Err(vec![Diagnostic::at(binders, "this language has no quantifiers")])
    }

    /// Lets a macro's body use a parameter as a value, if the argument is one.
    fn bind(&mut self, _parameter: Span, _argument: Span, _caller: &Self::Scope, _callee: &mut Self::Scope) {}
}

/// A property or a macro, as it stands in a file.
#[derive(Clone, Debug)]
pub struct Definition {
    pub name: Option<String>,
    pub parameters: Vec<Span>,
    pub body: Span,
    /// `None` for a `prop`, which may be in any logic, and which other formulas may use.
    pub logic: Option<Logic>,
    pub span: Span,
}

/// The `prop` definitions that a text consists of. Each ends at a `;`, or where the next begins.
pub fn definitions(sources: &Sources, text: Span, dialect: &Dialect) -> Result<Vec<Definition>, Diagnostic> {
    let (mut cursor, mut found) = (Cursor::new(sources, text, dialect), Vec::new());
    while !cursor.is_at_end() {
        let start = cursor.start();
        cursor.expect("prop")?;
        let name = cursor.name()?;
        let mut parameters = Vec::new();
        if cursor.eat("(") && !cursor.eat(")") {
            parameters.push(cursor.name()?);
            while cursor.eat(",") {
                parameters.push(cursor.name()?);
            }
            cursor.expect(")")?;
        }
        if !cursor.eat(":=") {
            cursor.expect("=")?;
        }
        let body = cursor.start();
        while !cursor.is_at_end() && !cursor.sees(";") && !cursor.sees("prop") {
            cursor.skip_piece();
        }
        let body = cursor.since(body);
        cursor.eat(";");
        found.push(Definition {
            name: Some(sources.quote(name)),
            parameters,
            body,
            logic: None,
            span: cursor.since(start),
        });
    }
    Ok(found)
}

/// The properties among some definitions. If there are `formulas`, they are the properties instead.
pub fn properties(
    sources: &Sources,
    definitions: &[Definition],
    formulas: &[super::Formula],
    vocabulary: &mut impl Vocabulary,
) -> Read<Vec<Property>> {
    let mut errors = check_names(definitions);
    let macros =
        definitions.iter().filter(|own| own.logic.is_none()).filter_map(|own| Some((own.name.as_deref()?, own)));
    let macros: HashMap<_, _> = macros.collect();
    let asked = formulas.iter().map(|&super::Formula { logic, file }| {
        let (body, name) = (sources.whole(file), logic.map_or("formula", Logic::name));
        Definition { name: Some(name.into()), parameters: Vec::new(), body, logic, span: body }
    });
    let asked = asked.collect_vec();
    let checked = if asked.is_empty() { definitions } else { &asked };

    let parse = |own: &Definition| Parser::parse(sources, own, &macros, vocabulary.dialect());
    let bodies = macros.iter().map(|(name, own)| (*name, (*own, parse(own)))).collect();
    let checked = checked.iter().map(|own| (own, parse(own))).collect_vec();
    let mut properties = Vec::new();
    for (definition, syntax) in &checked {
        let property = syntax.as_ref().map_err(|error| vec![error.clone()]).and_then(|syntax| {
            let name = definition.name.clone().unwrap_or_else(|| format!("property {}", properties.len() + 1));
            let lowering = || Lowering::new(sources, &bodies, vocabulary).property(name, definition, syntax);
            definition.parameters.is_empty().then(lowering).transpose()
        });
        match property {
            Ok(property) => properties.extend(property),
            Err(own) => errors.extend(own),
        }
    }
    if errors.is_empty() && checked.iter().filter(|(own, _)| own.parameters.is_empty()).count() == properties.len() {
        return Ok(properties);
    }
    Err(errors.into_iter().unique_by(|error| error.places.first().map(|(span, _)| *span)).collect())
}

/// A model's own properties and those of `--properties`, or else the formulas that are asked for.
pub fn with_requested(
    sources: &Sources,
    settings: &super::Settings,
    own: Vec<Property>,
    vocabulary: &mut impl Vocabulary,
) -> Result<Vec<Property>, Diagnostic> {
    let files = settings.properties.iter().map(|file| definitions(sources, sources.whole(*file), vocabulary.dialect()));
    let definitions = files.flatten_ok().collect::<Result<Vec<_>, _>>()?;
    let requested =
        properties(sources, &definitions, &settings.formulas, vocabulary).map_err(|mut errors| errors.remove(0))?;
    Ok(if settings.formulas.is_empty() { own.into_iter().chain(requested).collect() } else { requested })
}

/// The steps whose actions a name covers. There must be some.
/// An action that is `declared` need not be any command's.
pub fn steps_named(sources: &Sources, model: &Model, name: Span, declared: &[String]) -> Read<StepSet> {
    let (pattern, text) = (ActionPattern::written(sources, name, false), sources.quote(name));
    let steps = if text == "tau" { return Ok(model.internal_steps()) } else { model.steps_labelled(&pattern) };
    if !steps.is_empty() || declared.iter().any(|action| pattern.covers(action)) {
        return Ok(steps);
    }
    let known = model.commands.iter().filter_map(|command| command.action.as_deref());
    let bare = known.chain(declared.iter().map(String::as_str)).filter_map(|own| own.split('(').next());
    let hint = "`view` shows the actions; a formula cannot name the values of a message";
    Err(vec![Diagnostic::at(name, format!("there is no action `{text}`")).suggest(&text, bare, hint)])
}

fn check_names(definitions: &[Definition]) -> Vec<Diagnostic> {
    let (mut first, mut errors) = (HashMap::new(), Vec::new());
    for (name, span) in definitions.iter().filter_map(|own| Some((own.name.as_deref()?, own.span))) {
        if ["deadlock", "assertions"].contains(&name) {
            let error = Diagnostic::at(span, format!("`{name}` is the name of a built-in check"));
            errors.push(error.hint("give the property another name"));
        }
        if let Some(earlier) = first.insert(name, span) {
            let error =
                Diagnostic::at(span, format!("`{name}` is declared twice")).place(earlier, "first declared here");
            errors.push(error.hint("give one of them another name"));
        }
    }
    errors
}
