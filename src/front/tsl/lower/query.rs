//! The built-in functions: what a channel holds, where a process stands, and what a step is.

use itertools::Itertools;

use super::action::parts;
use super::event::Tag;
use super::expr::indexed_name;
use super::scope::{Access, Kind, Scope, Symbol, suffix};
use super::value::Value;
use super::{Lowered, Lowering, Reported};
use crate::front::tsl::syntax::{self, ExprKind, Fault, Name};
use crate::ir::{CommandId, ComponentId, Expr, Fate, Operator, StepSet};
use crate::source::{Diagnostic, Span};

/// Each function, with the way to call it.
const FUNCTIONS: [(&str, &str); 13] = [
    ("len", "len(channel)"),
    ("empty", "empty(channel)` or `empty(from, to)"),
    ("full", "full(channel)` or `full(from, to)"),
    ("contains", "contains(channel, (1, _))"),
    ("first", "first(channel, (1, _))"),
    ("idle", "idle(process)"),
    ("at", "at(process, Scheme)"),
    ("inside", "inside(process, transaction)"),
    ("moved", "moved(process)"),
    ("started", "started(transaction)"),
    ("sent", "sent(message)"),
    ("received", "received(message)"),
    ("lost", "lost(channel)"),
];

/// A name in a property, such as `vote`, `node[1].vote` or `Commit.ask`.
pub struct Pattern {
    qualifier: Option<String>,
    name: String,
}

impl Pattern {
    /// Indices that are left out stand for all their values.
    fn covers(pattern: &str, name: &str) -> bool {
        name.strip_prefix(pattern).is_some_and(|rest| rest.is_empty() || rest.starts_with('['))
    }

    fn matches(&self, qualifier: &str, name: &str) -> bool {
        Self::covers(&self.name, name) && self.qualifier.as_ref().is_none_or(|own| Self::covers(own, qualifier))
    }

    /// A transaction is also named by its scheme.
    pub fn matches_transaction(&self, scheme: &str, name: &str) -> bool {
        self.matches(scheme, name) || (self.qualifier.is_none() && Self::covers(&self.name, scheme))
    }

    pub fn matches_tag(&self, tag: &Tag) -> bool {
        match tag.fate {
            None => self.matches_transaction(&tag.qualifier, &tag.name),
            Some(_) => self.matches(&tag.qualifier, &tag.name),
        }
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn query(
        &mut self,
        name: &Name,
        arguments: &'a [syntax::Expr],
        span: Span,
        scope: &Scope<'a>,
    ) -> Lowered<Expr> {
        let function = name.text.to_lowercase();
        let Some((_, usage)) = FUNCTIONS.iter().find(|(own, _)| *own == function) else {
            let defines = self
                .globals
                .iter()
                .filter(|(_, (symbol, _))| matches!(symbol, Symbol::Define(_)))
                .map(|(name, _)| *name);
            let error = Diagnostic::at(name.span, format!("unknown function `{}`", name.text));
            let fallback = format!("define it, as in `DEFINE {}(a, b) := a < b ? a : b;`", name.text);
            return Err(self.report(error.suggest(&name.text, defines.chain(FUNCTIONS.map(|(own, _)| own)), fallback)));
        };
        let is_about_channels = ["len", "empty", "full", "contains", "first"].contains(&function.as_str());
        match scope.access {
            Access::Everything => {}
            Access::Guard(_) | Access::Variables if is_about_channels => {}
            _ if is_about_channels => {
                return self.fail(
                    span,
                    format!("`{function}` cannot be used here"),
                    "only guards and properties can look into a channel",
                );
            }
            _ => {
                return self.fail(
                    span,
                    format!("`{function}` cannot be used here"),
                    "only properties and fairness can ask this",
                );
            }
        }
        match (function.as_str(), arguments) {
            ("len" | "empty" | "full", [channel]) => self.about(channel, Kind::Channel, scope, |this, number| {
                let queue = this.channels[number].variable;
                Ok(match function.as_str() {
                    "len" => Expr::Length(queue),
                    "empty" => Expr::Length(queue).equals(Expr::Int(0)),
                    _ => Expr::Length(queue).equals(Expr::Int(this.model[queue].queue().capacity as i64)),
                })
            }),
            ("empty" | "full", [from, to]) => self.about(from, Kind::Process, scope, |this, from| {
                this.about(to, Kind::Process, scope, |this, to| {
                    this.queue_state(function == "full", (ComponentId(from), ComponentId(to)), span, scope)
                })
            }),
            ("contains" | "first", [channel, message]) => self.about(channel, Kind::Channel, scope, |this, number| {
                this.holds(number, message, function == "contains", scope)
            }),
            ("idle", [process]) => self.stands(process, scope, |this, id, at| at < this.between(id).len()),
            ("at", [process, stop]) if stop.is_word("STOP") => {
                self.stands(process, scope, |this, id, at| this.model[id].locations[at].proper_end)
            }
            ("at", [process, scheme]) => {
                let pattern = self.pattern(scheme, scope)?;
                let names = |this: &Self, scheme: &usize| pattern.matches("", &this.schemes[*scheme].name);
                if !(0..self.schemes.len()).any(|scheme| names(self, &scheme)) {
                    self.members_named(scheme, Kind::Scheme, scope)?;
                }
                self.stands(process, scope, |this, id, at| {
                    this.between(id).get(at).is_some_and(|state| state.next.keys().any(|scheme| names(this, scheme)))
                })
            }
            ("inside", [process, transaction]) => {
                let pattern = self.pattern(transaction, scope)?;
                self.steps(transaction, "transaction", scope, |fate| fate.is_none())?;
                self.stands(process, scope, |this, id, at| {
                    let inside =
                        at.checked_sub(this.between(id).len()).map(|index| &this.processes[id.0].inside[index]);
                    inside.is_some_and(|(scheme, name)| pattern.matches_transaction(&this.schemes[*scheme].name, name))
                })
            }
            ("moved", [process]) => self
                .about(process, Kind::Process, scope, |this, id| Ok(Expr::Took(this.model.steps_of(ComponentId(id))))),
            ("started", [own]) => self.steps(own, "transaction", scope, |fate| fate.is_none()).map(Expr::Took),
            ("sent", [own]) => {
                self.steps(own, "message", scope, |fate| matches!(fate, Some(Fate::Sent | Fate::Lost))).map(Expr::Took)
            }
            ("received", [own]) => self
                .steps(own, "message", scope, |fate| matches!(fate, Some(Fate::Received | Fate::Duplicated)))
                .map(Expr::Took),
            ("lost", [own]) => {
                self.steps(own, "lossy channel in use", scope, |fate| fate == Some(Fate::Lost)).map(Expr::Took)
            }
            _ => self.fail(
                span,
                format!("`{function}` does not take {} arguments", arguments.len()),
                format!("write `{usage}`"),
            ),
        }
    }

    /// Asks something of whichever member of a family an expression picks.
    fn about(
        &mut self,
        expr: &'a syntax::Expr,
        kind: Kind,
        scope: &Scope<'a>,
        mut ask: impl FnMut(&mut Self, usize) -> Lowered<Expr>,
    ) -> Lowered<Expr> {
        let members = self.members_named(expr, kind, scope)?;
        let arms = self.each(members, |this, (test, member)| Ok((test, Value::Scalar(ask(this, member)?))))?;
        let answer = self.pick(arms, expr.span)?;
        self.charge(answer.size(), expr.span)?;
        Ok(answer.scalars()[0].clone())
    }

    fn between(&self, id: ComponentId) -> &[super::equation::State] {
        self.processes[id.0].automaton.as_ref().map_or(&[], |automaton| &automaton.states)
    }

    fn stands(
        &mut self,
        process: &'a syntax::Expr,
        scope: &Scope<'a>,
        is_there: impl Fn(&Self, ComponentId, usize) -> bool,
    ) -> Lowered<Expr> {
        self.about(process, Kind::Process, scope, |this, number| {
            let id = ComponentId(number);
            Ok(this.model.is_at(id, (0..this.model[id].locations.len()).filter(|at| is_there(this, id, *at))))
        })
    }

    fn holds(&mut self, channel: usize, message: &'a syntax::Expr, anywhere: bool, scope: &Scope<'a>) -> Lowered<Expr> {
        let queue = self.channels[channel].variable;
        if !anywhere && self.channels[channel].faults.contains(&Fault::Unordered) {
            return self.fail(message.span, "an unordered channel has no first message", "use `contains`");
        }
        let (fields, written) = (self.model[queue].queue().fields.clone(), parts(message));
        if fields.len() != written.len() {
            return self.fail(
                message.span,
                format!("here are {} values, but the channel carries {}", written.len(), fields.len()),
                "`_` matches any value",
            );
        }
        let pattern = self.each(written.into_iter().zip(&fields), |this, (part, ty)| {
            (!part.is_word("_")).then(|| this.typed(part, ty, scope)).transpose()
        })?;
        let holds = Expr::Holds { queue, pattern, anywhere };
        self.charge(holds.size() * self.model[queue].queue().capacity, message.span)?;
        Ok(holds)
    }

    /// The paper's `p.empty_a_b` and `p.full_a_b`. Any other unknown field is an error.
    pub(super) fn link_state(&mut self, owner: ComponentId, field: &Name, scope: &Scope<'a>) -> Lowered<Expr> {
        let own = &self.model[owner].name;
        let asked = [("empty_", false), ("full_", true)].into_iter().find_map(|(prefix, full)| {
            let pair = field.text.strip_prefix(prefix)?;
            let with = |other: Option<&str>| {
                self.model.component_ids().find(|id| *id != owner && Some(self.model[*id].name.as_str()) == other)
            };
            let outgoing = with(pair.strip_prefix(own.as_str()).and_then(|rest| rest.strip_prefix('_')))
                .map(|other| (owner, other));
            let incoming = with(pair.strip_suffix(own.as_str()).and_then(|rest| rest.strip_suffix('_')))
                .map(|other| (other, owner));
            Some((full, outgoing.or(incoming)?))
        });
        match asked {
            Some((full, pair)) => self.queue_state(full, pair, field.span, scope),
            None => {
                let error = Diagnostic::at(field.span, format!("`{own}` has no variable `{}`", field.text));
                let fallback =
                    format!("declare it in `{own}`; its queues are `empty_{own}_other`, `full_other_{own}` and so on");
                Err(self.report(error.suggest(&field.text, self.processes[owner.0].locals.keys().copied(), fallback)))
            }
        }
    }

    fn queue_state(
        &mut self,
        full: bool,
        pair: (ComponentId, ComponentId),
        span: Span,
        scope: &Scope<'a>,
    ) -> Lowered<Expr> {
        if !matches!(scope.access, Access::Everything) {
            return self.fail(
                span,
                "only properties can ask about the queue between two processes",
                "it is empty whenever the two start a transaction",
            );
        }
        let length = self.links.get(&pair).map_or(Expr::Int(0), |link| Expr::Length(link.variable));
        Ok(match (full, self.settings.queue_capacity) {
            (false, _) => length.equals(Expr::Int(0)),
            (true, Some(capacity)) => Expr::binary(Operator::GreaterOrEqual, length, Expr::Int(capacity as i64)),
            (true, None) => Expr::FALSE,
        })
    }

    pub(super) fn pattern(&mut self, expr: &'a syntax::Expr, scope: &Scope<'a>) -> Lowered<Pattern> {
        let mut indices_of = |indices: Vec<&'a syntax::Expr>| {
            Ok(suffix(&self.each(indices, |this, index| this.index(index, &scope.constant()))?))
        };
        let (mut base, mut indices) = (expr, Vec::new());
        while let ExprKind::Index(inner, own) = &base.kind {
            indices.splice(..0, own);
            base = inner;
        }
        match &base.kind {
            ExprKind::Name(name) => Ok(Pattern { qualifier: None, name: format!("{name}{}", indices_of(indices)?) }),
            ExprKind::Field(owner, name) if let Some((owner, own)) = indexed_name(owner) => Ok(Pattern {
                qualifier: Some(format!("{}{}", owner.text, indices_of(own)?)),
                name: format!("{}{}", name.text, indices_of(indices)?),
            }),
            _ => self.fail(expr.span, "expected a name here", "name a transaction, a message or a channel"),
        }
    }

    pub(super) fn commands_where(&self, wanted: impl Fn(&Tag) -> bool) -> StepSet {
        self.tags.iter().positions(|tags| tags.iter().any(&wanted)).map(CommandId).collect()
    }

    /// The steps that a name stands for. It is an error if there are none.
    pub(super) fn steps(
        &mut self,
        expr: &'a syntax::Expr,
        kind: &str,
        scope: &Scope<'a>,
        is_of_kind: impl Fn(Option<Fate>) -> bool,
    ) -> Lowered<StepSet> {
        let pattern = self.pattern(expr, scope)?;
        self.charge(self.tags.len() / 16, expr.span)?;
        let steps = self.commands_where(|tag| is_of_kind(tag.fate) && pattern.matches_tag(tag));
        if !steps.is_empty() {
            return Ok(steps);
        }
        if !self.all_transactions_known {
            return Err(Reported);
        }
        let known = self
            .tags
            .iter()
            .flatten()
            .filter(|tag| is_of_kind(tag.fate))
            .map(|tag| tag.name.as_str())
            .filter(|name| *name != pattern.name);
        let error = Diagnostic::at(expr.span, format!("there is no {kind} `{}`", self.sources.quote(expr.span)));
        Err(self.report(error.suggest(
            &pattern.name,
            known,
            "a message may follow its sender, as in `p.m`, and a transaction its scheme",
        )))
    }
}
