//! What Murphi's expressions and the names of rules mean in a formula.

use itertools::Itertools;

use super::{Lowered, Lowering, Meaning};
use crate::front::logic::{self, Dialect, Read, Vocabulary};
use crate::front::murphi::parser;
use crate::front::murphi::syntax::Name;
use crate::ir::{Atom, Expr, Model, StepSet};
use crate::source::{Diagnostic, Span};

const DIALECT: Dialect = Dialect {
    line_comments: &["--"],
    block_comment: Some(("/*", "*/")),
    has_conditions: true,
    quantifiers_end: true,
    implies_to_the_left: false,
};
const MOST_INSTANCES: u64 = 10_000;

impl Lowering<'_> {
    pub(super) fn add_formulas(&mut self) -> Lowered<()> {
        let (sources, settings, own) = (self.sources, self.settings, std::mem::take(&mut self.model.properties));
        self.model.properties = logic::with_requested(sources, settings, own, self)?;
        Ok(())
    }
}

impl Vocabulary for Lowering<'_> {
    type Scope = Vec<(Name, Meaning)>;

    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn model(&self) -> &Model {
        &self.model
    }

    fn condition(&mut self, text: Span, scope: &Self::Scope) -> Read<Atom> {
        let mut lower = || {
            let expr = parser::expression(self.sources, text)?;
            (self.locals, self.is_observing) = (scope.clone(), true);
            self.rehearse(|this| this.pure(|this| this.condition(&expr)).map(drop))?;
            let lowered = self.pure(|this| this.condition(&expr))?;
            Ok(Atom::written(self.observed(lowered, text), self.sources.quote(text)))
        };
        lower().map_err(|error| vec![error])
    }

    fn steps(&mut self, text: Span, _: &Self::Scope) -> Read<StepSet> {
        logic::steps_named(self.sources, &self.model, text, &[])
    }

    fn instances(&mut self, binders: Span, scope: &Self::Scope) -> Read<Vec<Self::Scope>> {
        let mut scopes = vec![scope.clone()];
        for quantifier in parser::quantifiers(self.sources, binders).map_err(|error| vec![error])? {
            self.locals.clone_from(scope);
            let (_, steps) = self.apart(|this| this.steps(&quantifier)).map_err(|error| vec![error])?;
            let error = || vec![Diagnostic::at(binders, format!("expected at most {MOST_INSTANCES} constant values"))];
            let count = steps
                .count()
                .filter(|count| count.saturating_mul(scopes.len() as u64) <= MOST_INSTANCES)
                .ok_or_else(error)?;
            self.tell_apart(&steps.ty);
            let binding = |index| (quantifier.name.clone(), Meaning::Value(steps.value(steps.nth(Expr::Int(index)))));
            scopes = scopes
                .iter()
                .cartesian_product(0..count as i64)
                .map(|(outer, index)| [&outer[..], &[binding(index)]].concat())
                .collect();
        }
        Ok(scopes)
    }
}
