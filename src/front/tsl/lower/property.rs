//! Properties and fairness.

use std::collections::HashMap;

use itertools::Itertools;

use super::expr::indexed_name;
use super::scope::{Access, Kind, Scope, Symbol, show, suffix};
use super::value::Value;
use super::{Lowered, Lowering};
use crate::front::tsl::syntax::{self, ExprKind, Fault, Item, Quantifier};
use crate::ir::{ComponentId, Expr, Fairness, FairnessKind, Fate, Formula, Logic, Property, StepSet};
use crate::source::Span;

const LONGEST_QUOTE: usize = 70;

/// Where a part of a formula stands.
#[derive(Clone)]
struct Context<'a> {
    scope: Scope<'a>,
    logic: Logic,
    /// The variables of the enclosing fixpoints.
    fixpoints: Vec<&'a str>,
}

impl<'a> Lowering<'a> {
    pub(super) fn define_properties(&mut self, items: &'a [Item]) {
        let scope = Scope::reading(Access::Everything);
        let mut first_of_name = HashMap::new();
        let _ = self.each(items, |this, item| {
            match item {
                Item::Property(property) => this.define_property(property, &mut first_of_name, &scope)?,
                Item::Fairness(condition) => {
                    let kind = FairnessKind::Often(this.condition(condition, &scope)?);
                    this.assume(
                        kind,
                        format!("`{}` holds infinitely often", this.sources.quote(condition.span)),
                        condition.span,
                    );
                }
                Item::Fair { strong, subjects } => {
                    _ = this.each(subjects, |this, subject| this.fair(subject, *strong, &scope))?
                }
                _ => {}
            }
            Ok(())
        });
        self.check_unused_defines(&scope);
    }

    /// An abbreviation is checked where it is used, so one that is not would keep its mistakes.
    fn check_unused_defines(&mut self, scope: &Scope<'a>) {
        let local = self.processes.iter().unique_by(|process| process.locals.values().map(|(_, span)| *span).min());
        let local =
            local.flat_map(|process| process.locals.values().map(|(symbol, _)| (symbol, process.scope.process)));
        let all = self.globals.values().map(|(symbol, _)| (symbol, None)).chain(local);
        let unused = all.filter_map(|(symbol, owner)| match symbol {
            Symbol::Define(define)
                if define.parameters.is_empty() && !self.used_defines.contains(&define.name.span) =>
            {
                Some((*define, owner))
            }
            _ => None,
        });
        let scope = Scope { timeout: Some(Default::default()), ..scope.clone() };
        for (define, owner) in unused.sorted_by_key(|(define, _)| define.name.span).collect_vec() {
            let _ = self.expand_define(define, owner, Vec::new(), define.name.span, &scope);
        }
    }

    fn define_property(
        &mut self,
        property: &'a syntax::Property,
        first_of_name: &mut HashMap<&'a str, Span>,
        scope: &Scope<'a>,
    ) -> Lowered<()> {
        let syntax::Property { name, logic, formula } = property;
        if let Some(name) = name {
            if ["deadlock", "assertions"].contains(&name.text.as_str()) {
                return self.fail(
                    name.span,
                    format!("`{}` is the name of a built-in check", name.text),
                    "give the property another name",
                );
            }
            // A formula from the command line is named for its logic, and there may be several.
            if let Some(first) = first_of_name.insert(&name.text, name.span).filter(|_| name.span != formula.span) {
                return Err(self.duplicate(name, first));
            }
        }
        let lowered = self.formula(formula, &Context { scope: scope.clone(), logic: *logic, fixpoints: Vec::new() })?;
        let name = name
            .as_ref()
            .map_or_else(|| format!("property {}", self.model.properties.len() + 1), |name| name.text.clone());
        self.model.properties.push(Property {
            name,
            logic: *logic,
            formula: lowered,
            text: self.sources.quote(formula.span),
            span: formula.span,
        });
        Ok(())
    }

    fn formula(&mut self, expr: &'a syntax::Expr, context: &Context<'a>) -> Lowered<Formula> {
        let is_plain = !expr.temporal && context.fixpoints.is_empty();
        let inner = |this: &mut Self, operand: &'a syntax::Expr| this.formula(operand, context).map(Box::new);
        let all = |this: &mut Self, operands: &'a [syntax::Expr]| {
            this.each(operands, |this, operand| this.formula(operand, context))
        };
        Ok(match &expr.kind {
            ExprKind::Name(name) if context.fixpoints.contains(&name.as_str()) => Formula::Recurse(name.clone()),
            ExprKind::Name(name) if context.logic == Logic::Mu && ["tt", "ff"].contains(&name.as_str()) => {
                Formula::atom(Expr::Bool(name == "tt"), name)
            }
            _ if is_plain || context.logic == Logic::Invariant => self.atom(expr, context)?,
            ExprKind::Not(operand) => Formula::Not(inner(self, operand)?),
            ExprKind::And(operands) => Formula::And(all(self, operands)?),
            ExprKind::Or(operands) => Formula::Or(all(self, operands)?),
            ExprKind::Implies(premise, conclusion) => match inner(self, premise) {
                Ok(premise) if matches!(&*premise, Formula::Atom(atom) if atom.condition == Expr::FALSE) => {
                    Formula::atom(Expr::TRUE, "true")
                }
                premise => {
                    let conclusion = inner(self, conclusion);
                    Formula::Implies(premise?, conclusion?)
                }
            },
            ExprKind::Iff(left, right) => {
                let forwards = Formula::Implies(inner(self, left)?, inner(self, right)?);
                Formula::And(vec![forwards, Formula::Implies(inner(self, right)?, inner(self, left)?)])
            }
            ExprKind::Quantified(quantifier @ (Quantifier::ForAll | Quantifier::Exists), binders, body) => {
                let instances = self.instances(binders, &context.scope)?;
                let mut bodies = self.each(instances, |this, instance| {
                    this.formula(body, &Context { scope: instance.scope, ..context.clone() })
                })?;
                match (bodies.len(), *quantifier == Quantifier::ForAll) {
                    (0, is_all) => Formula::atom(Expr::Bool(is_all), is_all.to_string()),
                    (1, _) => bodies.remove(0),
                    (_, true) => Formula::And(bodies),
                    (_, false) => Formula::Or(bodies),
                }
            }
            ExprKind::Temporal(operator, operand) => {
                self.require_logic(
                    if operator.len() == 2 { Logic::Ctl } else { Logic::Ltl },
                    operator,
                    expr.span,
                    context,
                )?;
                let operand = inner(self, operand)?;
                let path = match operator.chars().last() {
                    Some('G') => Formula::Always(operand),
                    Some('F') => Formula::Eventually(operand),
                    _ => Formula::Next(operand),
                };
                quantify(operator, path)
            }
            ExprKind::Until(left, right) => {
                self.require_logic(Logic::Ltl, "U", expr.span, context)?;
                if let Some(loose) = [left, right]
                    .into_iter()
                    .find(|side| matches!(side.kind, ExprKind::And(_) | ExprKind::Or(_)) && !side.bracketed)
                {
                    return self.fail(
                        loose.span,
                        "tools differ on whether `U` binds tighter than this",
                        "put it in brackets",
                    );
                }
                Formula::Until(inner(self, left)?, inner(self, right)?)
            }
            _ if let Some((quantifier, left, right)) = quantified_until(expr) => {
                self.require_logic(Logic::Ctl, &quantifier, expr.span, context)?;
                quantify(&quantifier, Formula::Until(inner(self, left)?, inner(self, right)?))
            }
            ExprKind::Modal { every, except, actions, body } => {
                self.require_logic(Logic::Mu, if *every { "[ ]" } else { "< >" }, expr.span, context)?;
                let named = self.each(actions, |this, action| {
                    this.steps(action, "transaction or message", &context.scope, |_| true)
                })?;
                let steps =
                    self.model.command_ids().filter(|id| named.iter().any(|set| set.contains(id)) != *except).collect();
                (if *every { Formula::AfterEvery } else { Formula::AfterSome })(steps, inner(self, body)?)
            }
            ExprKind::Fixpoint { least, name, body } => {
                self.require_logic(Logic::Mu, if *least { "min" } else { "max" }, expr.span, context)?;
                let body = self.formula(
                    body,
                    &Context { fixpoints: [&context.fixpoints[..], &[name.text.as_str()]].concat(), ..context.clone() },
                )?;
                (if *least { Formula::Least } else { Formula::Greatest })(name.text.clone(), body.into())
            }
            _ => self.atom(expr, context)?,
        })
    }

    fn atom(&mut self, expr: &'a syntax::Expr, context: &Context<'a>) -> Lowered<Formula> {
        let (condition, text) = (self.condition(expr, &context.scope)?, self.quote(expr.span, &context.scope));
        let is_simple = matches!(
            expr.kind,
            ExprKind::Name(_)
                | ExprKind::Field(..)
                | ExprKind::Index(..)
                | ExprKind::Call(..)
                | ExprKind::Not(_)
                | ExprKind::Bool(_)
        );
        Ok(Formula::atom(
            condition,
            if (is_simple && !text.starts_with('(')) || expr.bracketed { text } else { format!("({text})") },
        ))
    }

    fn require_logic(&mut self, needed: Logic, operator: &str, span: Span, context: &Context) -> Lowered<()> {
        let (name, hint) = match (needed, context.logic) {
            _ if needed == context.logic => return Ok(()),
            (Logic::Ltl, Logic::Ctl) => {
                ("LTL", "in CTL a path quantifier comes first, as in `AG p` or `E [p U q]`; or use `LTLSPEC`")
            }
            (Logic::Ltl, _) => ("LTL", "use it in an `LTLSPEC`"),
            (Logic::Mu, _) => ("the mu-calculus", "use it in a `MUSPEC`"),
            _ => ("CTL", "use it in a `SPEC`"),
        };
        self.fail(span, format!("`{operator}` belongs to {name}"), hint)
    }

    /// Source text for a message, with the values of indices in place of their names.
    pub(super) fn quote(&self, span: Span, scope: &Scope<'a>) -> String {
        let text = self.sources.quote(Span { end: span.end.min(span.start + 2000), ..span });
        let pieces = text.chars().chunk_by(|character| character.is_alphanumeric() || *character == '_');
        let mut quote = String::new();
        for word in pieces.into_iter().map(|(_, piece)| piece.collect::<String>()) {
            match scope.bindings.iter().rfind(|(name, _)| *name == word && !quote.ends_with('.')) {
                _ if quote.len() > LONGEST_QUOTE => return format!("{} ...", quote.trim_end()),
                Some((_, Value::Scalar(value))) => quote.push_str(&show(value)),
                _ => quote.push_str(&word),
            }
        }
        quote
    }

    fn assume(&mut self, kind: FairnessKind, text: String, span: Span) {
        self.model.fairness.push(Fairness { kind, text, span });
    }

    /// A name without its indices is each member of the family, on its own.
    fn fair(&mut self, subject: &'a syntax::Expr, strong: bool, scope: &Scope<'a>) -> Lowered<()> {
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
            for activity in
                self.model.activities.clone().into_iter().filter(|own| own.steps.iter().any(|id| steps.contains(id)))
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

fn quantify(operator: &str, path: Formula) -> Formula {
    match operator.chars().next() {
        Some('A') => Formula::OnAllPaths(path.into()),
        Some('E') => Formula::OnSomePath(path.into()),
        _ => path,
    }
}

/// `A [p U q]` parses as an index, and `A (p U q)` as a call.
fn quantified_until(expr: &syntax::Expr) -> Option<(String, &syntax::Expr, &syntax::Expr)> {
    let (word, operands) = match &expr.kind {
        ExprKind::Index(base, operands) if let ExprKind::Name(word) = &base.kind => (word.to_uppercase(), operands),
        ExprKind::Call(name, operands) => (name.text.to_uppercase(), operands),
        _ => return None,
    };
    match &operands[..] {
        [syntax::Expr { kind: ExprKind::Until(left, right), .. }] if word == "A" || word == "E" => {
            Some((word, left, right))
        }
        _ => None,
    }
}
