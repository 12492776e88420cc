//! How users name some of a model's actions.

use super::{Model, StepSet};
use crate::source::{Sources, Span};

/// An action's name. It also stands for that name with indices or data, and a final `*` for any ending.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ActionPattern {
    pub text: String,
    ignores_case: bool,
    is_exact: bool,
}

impl ActionPattern {
    pub fn new(text: &str, ignores_case: bool) -> Self {
        Self { text: text.into(), ignores_case, is_exact: false }
    }

    /// A name as a formula has it. In quotes, it does not stand for indices or data.
    pub fn written(sources: &Sources, name: Span, ignores_case: bool) -> Self {
        let text = sources.text(name.file);
        let is_exact = text[..name.start as usize].ends_with('"') && text[name.end as usize..].starts_with('"');
        Self { text: if is_exact { text[name.range()].into() } else { sources.quote(name) }, ignores_case, is_exact }
    }

    pub fn is_exact(&self) -> bool {
        self.is_exact
    }

    /// An action that only this pattern and wider ones cover.
    fn typical(&self) -> String {
        if self.is_exact { self.text.clone() } else { format!("{}(...)", self.text) }
    }

    pub fn covers(&self, action: &str) -> bool {
        let stem = self.text.strip_suffix('*').unwrap_or(&self.text);
        action.split_at_checked(stem.len()).is_some_and(|(start, rest)| {
            (start == stem || (self.ignores_case && start.eq_ignore_ascii_case(stem)))
                && (stem.len() < self.text.len()
                    || rest.is_empty()
                    || (!self.is_exact && rest.starts_with(['(', '[', '.', ' ', '!', '?'])))
        })
    }
}

impl Model {
    pub fn internal_steps(&self) -> StepSet {
        self.command_ids().filter(|id| self[*id].action.is_none()).collect()
    }

    pub fn steps_labelled(&self, pattern: &ActionPattern) -> StepSet {
        self.command_ids().filter(|id| self[*id].action.as_ref().is_some_and(|action| pattern.covers(action))).collect()
    }

    /// Gives the actions of each pattern a command of their own, if a lazy component makes them.
    pub fn single_out(&mut self, patterns: Vec<ActionPattern>) {
        let Some(lazy) = &self.lazy else { return };
        let visible = self.commands[self.commands.len() - 1].clone();
        let first = self.commands.len();
        self.commands
            .extend(patterns.iter().map(|own| super::Command { action: Some(own.typical()), ..visible.clone() }));
        // Of the patterns that cover an action, the narrowest is covered by all the others.
        let narrowness = |own: &ActionPattern| patterns.iter().filter(|other| other.covers(&own.typical())).count();
        let mut numbered: Vec<_> = patterns.iter().cloned().zip((first..).map(super::CommandId)).collect();
        numbered.sort_by_key(|(own, _)| std::cmp::Reverse(narrowness(own)));
        lazy.system.single_out(numbered);
    }
}
