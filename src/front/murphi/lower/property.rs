//! Invariants, assumptions, covers and liveness.

use itertools::Itertools;

use super::value::{Location, Value};
use super::{Lowered, Lowering};
use crate::front::murphi::syntax::{self, Binder, Category};
use crate::ir::{Block, Bounds, Expr, Formula, Logic, Property, Role, StmtKind};
use crate::source::{Diagnostic, Span};

/// The most instances that a property inside rulesets may have.
const MOST_INSTANCES: u64 = 100_000;

impl<'l> Lowering<'l> {
    pub(super) fn property(&mut self, written: &syntax::Property, around: &[&'l Binder], span: Span) -> Lowered<()> {
        let syntax::Property { category, name, condition } = written;
        self.decisive = if *category == Category::Assert { super::order::decisive(condition) } else { Vec::new() };
        let instance = |this: &mut Self, parameters: &[_], numbers: &[Expr]| {
            this.pure(|this| {
                let is_there = this.enter_binders(around, parameters, numbers)?;
                let (own, is_cover) = (this.apart(|this| this.condition(condition))?, *category == Category::Cover);
                Ok(this.junction(is_cover, vec![(Vec::new(), is_there.equals(Expr::Bool(is_cover))), own], span))
            })
        };
        self.rehearse(|this| {
            this.choose_parameters(around).and_then(|(own, numbers)| instance(this, &own, &numbers)).map(drop)
        })?;
        let (_, (parameters, _)) = self.apart(|this| this.scoped(|this| this.choose_parameters(around)))?;
        let instances = Self::instances(&parameters, MOST_INSTANCES)
            .ok_or_else(|| Diagnostic::at(span, format!("this property has more than {MOST_INSTANCES} instances")))?;
        self.is_observing = *category != Category::Assume;
        let lowered = instances.iter().map(|numbers| instance(self, &parameters, numbers)).collect::<Lowered<Vec<_>>>();
        self.is_observing = false;
        // Of these, the first instance that settles the matter hides the errors of the others.
        if matches!(category, Category::Assume | Category::Cover) {
            parameters.iter().for_each(|own| self.tell_apart(&own.steps.ty));
        }
        if *category == Category::Assume {
            self.rules.assumptions.extend(lowered?.into_iter().map(|(block, condition)| (block, condition, span)));
            return Ok(());
        }
        let conditions: Vec<_> = lowered?.into_iter().map(|own| self.observed(own, span)).collect();
        let text = self.sources.quote(condition.span);
        let atom = |condition| Formula::atom(condition, format!("({text})"));
        let (word, logic, formula, text) = match category {
            Category::Cover => ("cover", Logic::Cover, atom(Expr::any(conditions)), format!("EF ({text})")),
            Category::Liveness => {
                let reachable = |condition| Formula::OnSomePath(Formula::Eventually(atom(condition).into()).into());
                let goals = Formula::junction(true, conditions.into_iter().map(reachable).collect());
                (
                    "liveness",
                    Logic::Ctl,
                    Formula::OnAllPaths(Formula::Always(goals.into()).into()),
                    format!("AG EF ({text})"),
                )
            }
            _ => ("invariant", Logic::Invariant, atom(Expr::all(conditions)), text.clone()),
        };
        self.add_property(name.as_deref(), word, (logic, formula, text), span);
        Ok(())
    }

    fn add_property(
        &mut self,
        name: Option<&str>,
        word: &str,
        (logic, formula, text): (Logic, Formula, String),
        span: Span,
    ) {
        let name = name.map_or_else(
            || format!("{word} {}", self.model.properties.len() + 1),
            |name| name.split_whitespace().join(" "),
        );
        self.model.properties.push(Property::new(name, logic, formula, text, span));
    }

    pub(super) fn add_local_covers(&mut self) {
        for (mark, (span, name)) in std::mem::take(&mut self.covers).into_iter().enumerate() {
            let text = self.sources.quote(span);
            self.add_property(
                name.as_deref(),
                "cover",
                (Logic::Cover, Formula::atom(Expr::Passes(mark), &text), text),
                span,
            );
        }
    }

    /// A condition for a property. If something has to run before it, it is a derived variable.
    pub(super) fn observed(&mut self, (before, condition): (Block, Expr), span: Span) -> Expr {
        if before.is_empty() {
            return condition;
        }
        let result: Location = self.new_variable(&self.sources.quote(span), &super::Ty::Bool, Role::Scratch, span);
        let assign = |value| StmtKind::Assign(result.place(), value).at(span);
        let mut block =
            [assign(Expr::Int(-1))].into_iter().chain(before).chain([assign(condition.counted())]).collect();
        crate::ir::Stmt::replace_in(&mut block, &mut |stmt| {
            if matches!(stmt.kind, StmtKind::Mark(_)) { Vec::new() } else { vec![stmt] }
        });
        self.model.derived.push((result.place().variable, block));
        result.read(Bounds::BOOL)
    }

    /// The value of a scalarset that has this name in traces. Only formulas may use it.
    pub(super) fn scalarset_value(&mut self, name: &syntax::Name) -> Option<Value> {
        let (ty, _) = name.text.rsplit_once('_').filter(|_| self.model.fair_to_all.is_some())?;
        let (super::Meaning::Type(ty @ super::Ty::Symbols(symbols)), _) = self.globals.get(ty)? else { return None };
        let number = symbols.names().iter().position(|own| **own == *name.text)?;
        let ty = ty.clone();
        self.tell_apart(&ty);
        Some(Value::Simple(ty, Expr::Int(number as i64)))
    }
}
