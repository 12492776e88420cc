//! Properties.

use std::collections::HashMap;

use super::scope::{Access, Scope};
use super::{Lowered, Lowering};
use crate::front::tsl::syntax::{self, ExprKind, Item, Quantifier};
use crate::ir::{Expr, FairnessKind, Formula, Logic, Property};
use crate::source::Span;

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
                let steps = self
                    .model
                    .command_ids()
                    .filter(|id| named.iter().any(|set| set.binary_search(id).is_ok()) != *except)
                    .collect();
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
            (Logic::Mu, _) => {
                ("the mu-calculus", "use it in a `MUSPEC`; in LTL, Spin's `[]` is `G` and its `<>` is `F`")
            }
            _ => ("CTL", "use it in a `SPEC`"),
        };
        self.fail(span, format!("`{operator}` belongs to {name}"), hint)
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
