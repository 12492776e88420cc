//! Properties, and what TSL's words mean in them.

use itertools::Itertools;

use super::scope::{Access, Scope};
use super::{Lowered, Lowering};
use crate::front::logic::{self, Dialect, Read, Vocabulary};
use crate::front::tsl::parser;
use crate::front::tsl::syntax::{self, ExprKind, Item};
use crate::ir::{ActionPattern, Atom, FairnessKind, Model, StepSet};
use crate::source::Span;

pub const DIALECT: Dialect = Dialect {
    line_comments: &["//", "-- ", "--\t", "--\n", "--\r", "---"],
    block_comment: Some(("/*", "*/")),
    has_conditions: true,
    quantifiers_end: false,
    implies_to_the_left: false,
};

impl<'a> Lowering<'a> {
    pub(super) fn define_properties(&mut self, items: &'a [Item]) {
        let scope = Scope::reading(Access::Everything);
        let _ = self.each(items, |this, item| match item {
            Item::Fairness(condition) => {
                let kind = FairnessKind::Often(this.condition(condition, &scope)?);
                let text = format!("`{}` holds infinitely often", this.sources.quote(condition.span));
                this.assume(kind, text, condition.span);
                Ok(())
            }
            Item::Fair { strong, subjects } => {
                this.each(subjects, |this, own| this.fair(own, *strong, &scope)).map(drop)
            }
            _ => Ok(()),
        });
        let (definitions, errors) = crate::front::tsl::definitions(self.sources, items);
        let (properties, more) = match logic::properties(self.sources, &definitions, &self.settings.formulas, self) {
            Ok(properties) => (properties, Vec::new()),
            Err(errors) => (Vec::new(), errors),
        };
        self.model.properties = properties;
        errors.into_iter().chain(more).for_each(|error| _ = self.report(error));
        self.check_unused_defines(&scope);
    }

    /// Runs a job, and hands its errors over instead of keeping them.
    fn attempt<T>(&mut self, scope: &Scope<'a>, job: impl FnOnce(&mut Self, &Scope<'a>) -> Lowered<T>) -> Read<T> {
        let before = self.errors.len();
        job(self, &Scope { access: Access::Everything, ..scope.clone() }).map_err(|_| self.errors.split_off(before))
    }

    /// Each instance of a quantifier asks for the same text.
    fn parsed(&mut self, text: Span) -> Read<&'a syntax::Expr> {
        if let Some(known) = self.pieces.exprs.get(&text) {
            return Ok(known);
        }
        let expr = &*self.pieces.arenas.0.alloc(parser::condition(self.sources, text)?);
        Ok(*self.pieces.exprs.entry(text).or_insert(expr))
    }
}

/// The parts of formulas that have been parsed.
pub struct Pieces<'a> {
    pub arenas: &'a (typed_arena::Arena<syntax::Expr>, typed_arena::Arena<Vec<syntax::Binder>>),
    pub exprs: std::collections::HashMap<Span, &'a syntax::Expr>,
}

impl<'a> Vocabulary for Lowering<'a> {
    type Scope = Scope<'a>;

    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn model(&self) -> &Model {
        &self.model
    }

    fn condition(&mut self, text: Span, scope: &Scope<'a>) -> Read<Atom> {
        let expr = self.parsed(text)?;
        let (condition, text) =
            (self.attempt(scope, |this, scope| this.condition(expr, scope))?, self.quote(text, scope));
        let is_simple = matches!(
            expr.kind,
            ExprKind::Name(_)
                | ExprKind::Field(..)
                | ExprKind::Index(..)
                | ExprKind::Call(..)
                | ExprKind::Not(_)
                | ExprKind::Bool(_)
        );
        Ok(Atom {
            condition,
            text: if (is_simple && !text.starts_with('(')) || expr.bracketed { text } else { format!("({text})") },
        })
    }

    fn steps(&mut self, text: Span, scope: &Scope<'a>) -> Read<StepSet> {
        if self.is_internal(&self.sources.quote(text)) {
            return Ok(self.model.internal_steps());
        }
        let label = ActionPattern::written(self.sources, text, false);
        let labelled = self.model.steps_labelled(&label);
        if (label.is_exact() || label.text.contains(['!', '?'])) && !labelled.is_empty() {
            return Ok(labelled);
        }
        let expr = self.parsed(text)?;
        self.attempt(scope, |this, scope| this.steps(expr, "transaction or message", scope, |_| true))
    }

    fn instances(&mut self, binders: Span, scope: &Scope<'a>) -> Read<Vec<Scope<'a>>> {
        let binders = self.pieces.arenas.1.alloc(parser::binders(self.sources, binders)?);
        let instances = self.attempt(scope, |this, scope| this.instances(binders, scope))?;
        Ok(instances.into_iter().map(|instance| instance.scope).collect_vec())
    }

    fn bind(&mut self, parameter: Span, argument: Span, caller: &Scope<'a>, callee: &mut Scope<'a>) {
        let value = self.parsed(argument).and_then(|expr| self.attempt(caller, |this, scope| this.value(expr, scope)));
        let name = &self.sources.text(parameter.file)[parameter.range()];
        match value {
            Ok(value) => callee.bindings.push((name, value)),
            Err(_) => callee.hidden.push(name),
        }
    }
}
