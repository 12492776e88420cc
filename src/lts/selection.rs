//! Which actions stay visible.

use std::borrow::Cow;

use itertools::Itertools;

use super::{Lts, TAU};
use crate::ir::ActionPattern;
use crate::source::Diagnostic;

/// An action is visible if one of `show` names it, or there are none, and none of `hide` does.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub show: Vec<String>,
    pub hide: Vec<String>,
}

/// `'a` also goes by `a`, and each `p!m` or `p?m` in an action by itself and by `m`. In `PUT !m`, the `m` is data.
fn names(action: &str) -> impl Iterator<Item = &str> {
    let head = action.split('(').next().unwrap_or(action);
    let messages = head.match_indices(['!', '?']).flat_map(|(sign, _)| {
        let word = head[..sign].rfind(' ').map_or(0, |space| space + 1);
        (word < sign).then(|| [&action[word..], &action[sign + 1..]])
    });
    [action].into_iter().chain(action.strip_prefix('\'')).chain(messages.flatten())
}

fn matches(pattern: &str, action: &str) -> bool {
    let pattern = ActionPattern::new(pattern, false);
    names(action).any(|name| pattern.covers(name))
}

impl Selection {
    pub fn shows(&self, action: &str) -> bool {
        let is_named = |patterns: &[String]| patterns.iter().any(|pattern| matches(pattern, action));
        (self.show.is_empty() || is_named(&self.show)) && !is_named(&self.hide)
    }

    /// Refuses a pattern that names none of the actions.
    pub fn check_against(&self, actions: &[String]) -> Result<(), Diagnostic> {
        let mut patterns = self.show.iter().chain(&self.hide);
        let Some(idle) = patterns.find(|pattern| !actions.iter().any(|action| matches(pattern, action))) else {
            return Ok(());
        };
        let stems =
            actions.iter().flat_map(|action| names(action)).filter_map(|name| name.split(['(', '[', ' ']).next());
        let stems = stems.unique().collect_vec();
        let fallback = match &stems[..] {
            [] => "there is no visible action".into(),
            _ => format!("among the actions are {}", stems.iter().take(12).format(", ")),
        };
        Err(Diagnostic::new(format!("`{idle}` names no action")).suggest(idle, stems, fallback))
    }

    /// Makes the other actions internal.
    pub fn apply<'l>(&self, mut lts: Cow<'l, Lts>) -> Cow<'l, Lts> {
        let hidden = lts.labels.iter().map(|label| !self.shows(label)).collect_vec();
        if hidden[1..].contains(&true) {
            let steps = lts.to_mut().transitions.iter_mut();
            steps.filter(|step| hidden[step.label as usize]).for_each(|step| step.label = TAU);
        }
        lts
    }
}
