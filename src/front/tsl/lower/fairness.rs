//! What `FAIR` assumes of processes, transactions and channels.

use itertools::Itertools;

use super::expr::indexed_name;
use super::scope::{Kind, Scope, Symbol, suffix};
use super::{Lowered, Lowering};
use crate::front::tsl::syntax::{self, Fault};
use crate::ir::{ComponentId, Fairness, FairnessKind, Fate, StepSet};
use crate::source::Span;

impl<'a> Lowering<'a> {
    pub(super) fn assume(&mut self, kind: FairnessKind, text: String, span: Span) {
        self.model.fairness.push(Fairness { kind, text, span });
    }

    /// A name without its indices is each member of the family, on its own.
    pub(super) fn fair(&mut self, subject: &'a syntax::Expr, strong: bool, scope: &Scope<'a>) -> Lowered<()> {
        let span = subject.span;
        let assume = |this: &mut Self, steps: StepSet, name: &str| {
            this.model.fairness.push(Fairness::of_steps(steps, strong, name, span))
        };
        let named = indexed_name(subject).and_then(|(name, indices)| match self.globals.get(name.text.as_str()) {
            Some((Symbol::Family(kind @ (Kind::Process | Kind::Channel), family), _)) => {
                Some((*kind, family.clone(), indices))
            }
            _ => None,
        });
        let Some((kind, family, indices)) = named else {
            let steps = self.steps(subject, "process, transaction or channel", scope, |fate| fate.is_none())?;
            for activity in self
                .model
                .activities
                .clone()
                .into_iter()
                .filter(|own| own.steps.iter().any(|id| steps.binary_search(id).is_ok()))
            {
                assume(self, activity.steps, &activity.name);
            }
            return Ok(());
        };
        let given = self.each(indices, |this, index| this.index(index, &scope.constant()))?;
        let mut members = family
            .members
            .iter()
            .filter(|(own, _)| suffix(own).starts_with(&suffix(&given)))
            .map(|(_, member)| *member)
            .collect_vec();
        if members.is_empty() {
            members.push(self.members_named(subject, kind, scope)?[0].1);
        }
        for member in members {
            if kind == Kind::Process {
                let id = ComponentId(member);
                assume(self, self.model.steps_of(id), &self.model[id].name.clone());
                continue;
            }
            let with = |fates: &[Fate]| {
                self.commands_where(|tag| {
                    tag.channel == Some(member) && tag.fate.is_some_and(|fate| fates.contains(&fate))
                })
            };
            let (channel, name) =
                (self.channels[member].clone(), self.model[self.channels[member].variable].name.clone());
            let (delivered, mut responses) = (with(&[Fate::Received]), Vec::new());
            if channel.faults.contains(&Fault::Lossy) {
                responses.push((FairnessKind::Response(with(&[Fate::Lost]), with(&[Fate::Sent])), "lose"));
            }
            if channel.faults.contains(&Fault::Duplicating) {
                responses.push((FairnessKind::Response(with(&[Fate::Duplicated]), delivered.clone()), "duplicate"));
            }
            assume(self, delivered, &format!("delivery on {name}"));
            for (response, verb) in responses {
                self.assume(response, format!("{name} does not {verb} every message for ever"), span);
            }
        }
        Ok(())
    }
}
