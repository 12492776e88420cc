//! Lowers modalities. Weak and regular ones become fixpoints.

use std::collections::BTreeSet;

use super::lower::{Lowering, Names, Path, Place};
use super::syntax::{self, Kind, Regular, Syntax};
use super::{Read, Vocabulary};
use crate::ir::{Actions, CommandId, Expr, Formula};
use crate::source::Span;

/// A modality, less its sequences and its body.
#[derive(Clone, Copy)]
struct Mode {
    is_every: bool,
    is_weak: bool,
    span: Span,
}

impl<'l, V: Vocabulary> Lowering<'l, V> {
    pub(super) fn modal(&mut self, syntax: &'l Syntax, names: &Names<'l, V::Scope>, place: Place) -> Read<Formula> {
        match &syntax.kind {
            &Kind::Modal { is_every, is_weak, ref way, ref body } => {
                let mode = Mode { is_every, is_weak, span: syntax.span };
                let lowered =
                    self.formula(body, names, Place { path: Path::None, nesting: place.nesting + 1, ..place })?;
                if matches!(way, Regular::Step(_)) && !is_weak {
                    return self.after(mode, way, lowered, names);
                }
                let written = self.sources.quote(Span { end: body.span.start.max(syntax.span.start), ..syntax.span });
                let text = format!("{written}{}", lowered.operand_text());
                let lowered = if is_weak { self.after_internal_steps(mode, lowered) } else { lowered };
                Ok(self.after(mode, way, lowered, names)?.written_as(text))
            }
            Kind::Took(actions) => {
                let Actions { steps, text } = self.actions(actions, names)?;
                Ok(Formula::atom(Expr::Took(steps), format!("took({text})")))
            }
            _ => unreachable!("only these two name actions"),
        }
    }

    fn actions(&mut self, actions: &syntax::Actions, names: &Names<'l, V::Scope>) -> Read<Actions> {
        let (mut named, mut texts) = (BTreeSet::new(), Vec::new());
        for name in &actions.names {
            let (text, scope) = names.resolve(*name, self.sources);
            named.extend(self.vocabulary.steps(text, scope)?.iter().copied());
            texts.push(self.sources.quote(text));
        }
        self.charge(self.vocabulary.model().commands.len() / 1000, actions.span)?;
        let steps = self.vocabulary.model().command_ids().filter(|id| named.contains(id) != actions.is_complement);
        Ok(Actions {
            steps: steps.collect(),
            text: format!("{}{}", if actions.is_complement { "-" } else { "" }, texts.join(", ")),
        })
    }

    fn is_internal(&self, id: &CommandId) -> bool {
        self.vocabulary.model()[*id].action.is_none()
    }

    /// `body` after a sequence. In a weak modality, internal steps may come before each visible one.
    fn after(&mut self, mode: Mode, way: &Regular, body: Formula, names: &Names<'l, V::Scope>) -> Read<Formula> {
        match way {
            Regular::Step(actions) if mode.is_weak => {
                let Actions { steps, text } = self.actions(actions, names)?;
                let (internal, visible): (Vec<_>, Vec<_>) = steps.iter().partition(|id| self.is_internal(id));
                // No step at all counts as an internal one, even in a model that has none.
                let has_internal = match internal.is_empty() {
                    true => self.names_internal(actions, names) != actions.is_complement,
                    false => true,
                };
                self.charge(if has_internal { body.size() } else { 0 }, mode.span)?;
                let at_once = has_internal.then(|| body.clone());
                let later = self.after_internal_steps(mode, step(mode, Actions { steps: visible.into(), text }, body));
                Ok(Formula::junction(mode.is_every, at_once.into_iter().chain([later]).collect()))
            }
            Regular::Step(actions) => Ok(step(mode, self.actions(actions, names)?, body)),
            Regular::Sequence(ways) => ways.iter().try_rfold(body, |rest, way| self.after(mode, way, rest, names)),
            Regular::Choice(ways) => {
                self.charge(body.size() * ways.len(), mode.span)?;
                let options = ways.iter().map(|way| self.after(mode, way, body.clone(), names));
                Ok(Formula::junction(mode.is_every, options.collect::<Read<_>>()?))
            }
            Regular::Repeat { way, at_least_once } => {
                let variable = self.fresh("Z");
                let again = Formula::Recurse(variable.clone());
                let inner = match at_least_once {
                    true => self.after(mode, way, Formula::junction(mode.is_every, vec![body, again]), names)?,
                    false => Formula::junction(mode.is_every, vec![body, self.after(mode, way, again, names)?]),
                };
                Ok(fixpoint(mode, variable, inner))
            }
        }
    }

    fn names_internal(&self, actions: &syntax::Actions, names: &Names<'l, V::Scope>) -> bool {
        actions
            .names
            .iter()
            .any(|name| self.vocabulary.is_internal(&self.sources.quote(names.resolve(*name, self.sources).0)))
    }

    fn after_internal_steps(&mut self, mode: Mode, body: Formula) -> Formula {
        let steps = self.vocabulary.model().command_ids().filter(|id| self.is_internal(id)).collect();
        let (variable, actions) = (self.fresh("Z"), Actions { steps, text: "tau".into() });
        let text = format!("{}{}", if mode.is_every { "[[]]" } else { "<<>>" }, body.operand_text());
        let again = step(mode, actions, Formula::Recurse(variable.clone()));
        fixpoint(mode, variable, Formula::junction(mode.is_every, vec![body, again])).written_as(text)
    }
}

fn step(mode: Mode, actions: Actions, body: Formula) -> Formula {
    (if mode.is_every { Formula::AfterEvery } else { Formula::AfterSome })(actions, body.into())
}

fn fixpoint(mode: Mode, variable: String, body: Formula) -> Formula {
    (if mode.is_every { Formula::Greatest } else { Formula::Least })(variable, body.into())
}
