//! `ltl` blocks, the checks that labels and claims ask for, and what Promela's expressions mean in other formulas.

use super::{Context, Lowered, Lowering};
use crate::front::logic::{self, Dialect, Read, Vocabulary};
use crate::front::promela::flow::Marks;
use crate::front::promela::syntax::{self, ExprKind, Purpose, Temporal};
use crate::front::promela::{parser, preprocess};
use crate::ir::{Atom, Expr, Formula, Logic, Model, Property, StepSet};
use crate::source::{Diagnostic, Span};

const DIALECT: Dialect = Dialect {
    line_comments: &["//"],
    block_comment: Some(("/*", "*/")),
    has_conditions: true,
    quantifiers_end: false,
    implies_to_the_left: true,
};

fn is_temporal(expr: &syntax::Expr) -> bool {
    match &expr.kind {
        ExprKind::Temporal(Temporal::Implies | Temporal::Equivalent, operands)
        | ExprKind::Junction { operands, .. } => operands.iter().any(is_temporal),
        ExprKind::Temporal(..) => true,
        ExprKind::Not(operand) => is_temporal(operand),
        _ => false,
    }
}

fn always(formula: Formula) -> Formula {
    Formula::Always(formula.into())
}

fn eventually(formula: Formula) -> Formula {
    Formula::Eventually(formula.into())
}

impl Lowering<'_> {
    pub(super) fn add_properties(&mut self) -> Lowered<()> {
        let mut own: Vec<Property> = Vec::new();
        for (name, written) in &self.program.formulas {
            if ["deadlock", "assertions"].contains(&&*name.text)
                || own.iter().any(|earlier| *earlier.name == *name.text)
            {
                return Err(Diagnostic::at(name.span, format!("there is a check `{}` already", name.text))
                    .hint("give the formula another name"));
            }
            let mut premises = Vec::new();
            let (formula, text) = (self.formula(written, &mut premises)?, self.sources.quote(written.span));
            own.push(Property {
                premises,
                ..Property::new(name.text.to_string(), Logic::Ltl, formula, text, written.span)
            });
        }
        let (sources, settings) = (self.sources, &self.text.settings);
        self.model.properties = logic::with_requested(sources, settings, own, self)?;
        if settings.formulas.is_empty() {
            let built_in = self.built_in_checks()?;
            self.model.properties.extend(built_in);
        }
        Ok(())
    }

    fn built_in_checks(&self) -> Lowered<Vec<Property>> {
        let check = |sort, name: &str, formula, text: &str, span| Property {
            built_in: Some(sort),
            ..Property::new(name.into(), Logic::Ltl, formula, text.into(), span)
        };
        let claims = self.program.proctypes.iter().enumerate().filter(|(_, own)| own.purpose == Purpose::Never);
        let mut checks = Vec::new();
        for (proctype, own) in claims.clone() {
            let name =
                if claims.clone().count() == 1 && &*own.name.text == "never_0" { "never" } else { &own.name.text };
            checks.push(check("never", name, self.claim(proctype)?, "no run matches the claim", own.name.span));
        }
        let first_label = |sort: fn(Marks) -> bool| {
            let flows = self.flows.iter().zip(&self.program.proctypes).filter(|(_, own)| own.purpose != Purpose::Never);
            flows
                .flat_map(|(flow, _)| &flow.labels)
                .find(|(label, _)| sort(Marks::of(&label.text)))
                .map(|(label, _)| label.span)
        };
        if let Some(span) = first_label(|marks| marks.accept) {
            let formula = eventually(always(Formula::atom(
                !self.is_any_at(|marks| marks.accept),
                "(no process is at an accept label)",
            )));
            checks.push(check("acceptance", "acceptance", formula, "no run passes accept labels for ever", span));
        }
        if let Some(span) = first_label(|marks| marks.progress) {
            // A run that has ended is no cycle.
            let is_moving = Expr::Took(self.model.command_ids().collect());
            let is_idle = Formula::atom(Expr::all([is_moving, !self.is_any_at(|marks| marks.progress)]), "np_");
            checks.push(check(
                "progress",
                "progress",
                always(eventually(Formula::Not(is_idle.into()))),
                "every endless run passes progress labels for ever",
                span,
            ));
        }
        Ok(checks)
    }

    fn atom(&self, expr: &syntax::Expr) -> Lowered<Atom> {
        Ok(Atom::written(Lowering::condition(self, expr, Context::default())?, self.sources.quote(expr.span)))
    }

    fn formula(&self, expr: &syntax::Expr, premises: &mut Vec<Atom>) -> Lowered<Formula> {
        if let ExprKind::Temporal(Temporal::Implies, sides) = &expr.kind
            && !is_temporal(&sides[0])
        {
            premises.extend(Some(self.atom(&sides[0])?).filter(|atom| atom.condition != Expr::TRUE));
        }
        let mut all = |operands: &[syntax::Expr]| {
            operands.iter().map(|own| self.formula(own, premises)).collect::<Lowered<Vec<_>>>()
        };
        Ok(match &expr.kind {
            ExprKind::Not(operand) if is_temporal(expr) => !self.formula(operand, premises)?,
            ExprKind::Junction { is_and, operands } if is_temporal(expr) => Formula::junction(*is_and, all(operands)?),
            ExprKind::Temporal(operator, operands) if is_temporal(expr) => {
                let operands = all(operands)?;
                let [left, right] = [0, operands.len() - 1].map(|side| operands[side].clone());
                if left.size() + right.size() > 100_000 {
                    return Err(
                        Diagnostic::at(expr.span, "this formula is too large once it is expanded").hint("break it up")
                    );
                }
                let until = |left: Formula, right: Formula| Formula::Until(left.into(), right.into());
                match operator {
                    Temporal::Always => always(left),
                    Temporal::Eventually => eventually(left),
                    Temporal::Next => Formula::Next(left.into()),
                    Temporal::Until => until(left, right),
                    Temporal::WeakUntil => Formula::Or(vec![always(left.clone()), until(left, right)]),
                    Temporal::Release => !until(!left, !right),
                    Temporal::Implies => left.implies(right),
                    Temporal::Equivalent => {
                        Formula::And(vec![left.clone().implies(right.clone()), right.implies(left)])
                    }
                }
            }
            _ => Formula::Atom(self.atom(expr)?),
        })
    }
}

impl Vocabulary for Lowering<'_> {
    type Scope = ();

    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn model(&self) -> &Model {
        &self.model
    }

    fn condition(&mut self, text: Span, (): &()) -> Read<Atom> {
        let tokens = preprocess::expand(self.sources, text, &self.text.macros);
        let expr = tokens.and_then(|tokens| parser::condition(self.sources, tokens, text, &mut self.program.clone()));
        expr.and_then(|expr| self.atom(&expr)).map_err(|error| vec![error])
    }

    fn steps(&mut self, text: Span, (): &()) -> Read<StepSet> {
        // There are commands only for the processes and the channels that runs have needed so far.
        let transfers =
            self.channel_names().into_iter().skip(1).flat_map(|name| ['!', '?'].map(|verb| format!("{name}{verb}")));
        let unstarted = self
            .flows
            .iter()
            .enumerate()
            .filter(|(proctype, _)| self.processes.iter().all(|own| own.proctype != *proctype));
        let labels = unstarted.flat_map(|(_, flow)| &flow.labels).map(|(label, _)| label.text.to_string());
        logic::steps_named(self.sources, &self.model, text, &transfers.chain(labels).collect::<Vec<_>>())
    }
}
