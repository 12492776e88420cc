//! What actions and the names of processes mean in a formula.

use std::collections::HashMap;

use indexmap::IndexMap;
use itertools::Itertools;

use crate::algebra::Reading;
use crate::front::logic::{Dialect, Read, Vocabulary};
use crate::ir::{ActionPattern, Atom, Expr, Model, Scalar, StepSet};
use crate::source::{Diagnostic, Sources, Span};

pub const DIALECT: Dialect = Dialect {
    line_comments: &["*", "--", "//"],
    block_comment: Some(("(*", "*)")),
    has_conditions: false,
    quantifiers_end: false,
    implies_to_the_left: false,
};

pub struct Actions<'a> {
    sources: &'a Sources,
    model: &'a Model,
    internal: &'a str,
    sets: &'a HashMap<String, Vec<String>>,
    ignores_case: bool,
    /// Each action that was asked for, with where that was first.
    pub asked: IndexMap<ActionPattern, Span>,
}

impl<'a> Actions<'a> {
    pub fn new(sources: &'a Sources, reading: &'a Reading) -> Self {
        let Reading { model, internal, sets, ignores_case, .. } = reading;
        Self { sources, model, internal, sets, ignores_case: *ignores_case, asked: IndexMap::new() }
    }

    /// `P = term` says where a leaf of the network stands.
    fn location(&self, name: &str, term: &str, span: Span) -> Result<Expr, Diagnostic> {
        if let Some(lazy) = &self.model.lazy {
            return Err(lazy.refusal("ask where a process stands").place(span, "asked here"));
        }
        let names = self.model.components.iter().map(|component| component.name.as_str());
        let id = self.model.component_ids().find(|id| self.model[*id].name == name).ok_or_else(|| {
            let fallback = format!("the processes are {}", names.clone().format(", "));
            Diagnostic::at(span, format!("`{name}` is not one of the processes that run side by side"))
                .suggest(name, names, fallback)
        })?;
        let Scalar::Enum(terms) = self.model[self.model[id].control].element() else {
            unreachable!("a leaf has named locations")
        };
        let squeezed = |text: &str| text.split_whitespace().collect::<String>();
        let location = terms.members.iter().position(|own| squeezed(own) == squeezed(term)).ok_or_else(|| {
            let error = Diagnostic::at(span, format!("`{name}` never becomes `{term}`"));
            error.suggest(term, terms.members.iter().map(String::as_str), "`compile --to ir` lists what it can become")
        })?;
        Ok(self.model.is_at(id, [location]))
    }
}

impl Vocabulary for Actions<'_> {
    type Scope = ();

    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn model(&self) -> &Model {
        self.model
    }

    fn is_internal(&self, name: &str) -> bool {
        name == "tau" || name == self.internal || (self.ignores_case && name.eq_ignore_ascii_case(self.internal))
    }

    /// The bare name of an action says that it was the last step.
    fn condition(&mut self, span: Span, (): &()) -> Read<Atom> {
        let text = self.sources.quote(span);
        let bare = text.strip_prefix('(').and_then(|inner| inner.strip_suffix(')')).unwrap_or(&text);
        if let Some((name, term)) = bare.split_once('=') {
            let condition = self.location(name.trim_end_matches('!').trim(), term.trim_start_matches('=').trim(), span);
            let condition = condition.map(|own| if name.ends_with('!') { !own } else { own });
            return Ok(Atom { condition: condition.map_err(|error| vec![error])?, text: format!("({bare})") });
        }
        let steps = match self.is_internal(bare) {
            true => self.model.internal_steps(),
            false => self.model.steps_labelled(&ActionPattern::new(bare, self.ignores_case)),
        };
        if steps.is_empty() || self.model.lazy.is_some() {
            let known = self
                .model
                .commands
                .iter()
                .filter_map(|command| command.action.as_deref())
                .filter(|_| self.model.lazy.is_none());
            let hint = format!(
                "if it is an action, `took({bare})` says that it was the last step, and `<{bare}>tt` that it is possible"
            );
            return Err(vec![Diagnostic::at(span, format!("`{bare}` has no meaning here")).suggest(bare, known, hint)]);
        }
        Ok(Atom { condition: Expr::Took(steps), text })
    }

    fn steps(&mut self, span: Span, (): &()) -> Read<StepSet> {
        let text = self.sources.quote(span);
        let written = ActionPattern::written(self.sources, span, self.ignores_case);
        if self.is_internal(&text) {
            return Ok(self.model.internal_steps());
        }
        let patterns = match self.sets.get(&text).filter(|_| !written.is_exact()) {
            Some(names) => names.iter().map(|name| ActionPattern::new(name, self.ignores_case)).collect_vec(),
            None => vec![written],
        };
        patterns.iter().for_each(|pattern| _ = self.asked.entry(pattern.clone()).or_insert(span));
        Ok(patterns.iter().flat_map(|pattern| self.model.steps_labelled(pattern).to_vec()).sorted().dedup().collect())
    }
}
