//! Actions, and the moving of payloads out of and into variables.

use itertools::Itertools;

use super::expr::Operand;
use super::scope::{Din, Scope};
use super::value::Value;
use super::{Lowered, Lowering};
use crate::front::tsl::syntax::{self, ExprKind};
use crate::ir::{
    Block, Bounds, ComponentId, Expr, Place, Role, Scalar, Stmt, StmtKind, Type, Variable, VariableId, pass,
};
use crate::source::{Diagnostic, Span};

/// How a payload gets to where the user wants it.
pub struct Receipt {
    /// Where its values are put first. No run-time error can come of that.
    pub places: Vec<Place>,
    pub then: Block,
    /// The variables that go on holding it as `din`.
    pub din: Vec<VariableId>,
}

/// Whether an expression is a free choice.
fn is_free(expr: &syntax::Expr, scope: &Scope) -> bool {
    matches!((&expr.kind, &scope.din), (ExprKind::Any, _) | (ExprKind::Din, Din::Outside))
}

/// The parts of a tuple, or else the whole.
pub fn parts(expr: &syntax::Expr) -> Vec<&syntax::Expr> {
    match &expr.kind {
        ExprKind::List(items) => items.iter().flat_map(parts).collect(),
        _ => vec![expr],
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn block(&mut self, block: &'a [syntax::Stmt], scope: &Scope<'a>) -> Lowered<Block> {
        Ok(self.each(block, |this, stmt| this.stmt(stmt, scope))?.concat())
    }

    fn stmt(&mut self, stmt: &'a syntax::Stmt, scope: &Scope<'a>) -> Lowered<Block> {
        match &stmt.kind {
            syntax::StmtKind::Assign(target, value) => self.assignment(target, value, stmt.span, scope),
            syntax::StmtKind::Assert(condition) => {
                Ok(vec![StmtKind::Assert(self.condition(condition, scope)?).at(stmt.span)])
            }
            syntax::StmtKind::For(binder, body) => {
                let instances = self.instances(std::slice::from_ref(binder), scope)?;
                Ok(self.each(&instances, |this, instance| this.block(body, &instance.scope))?.concat())
            }
            syntax::StmtKind::If(condition, then, otherwise) => {
                let mut block = Vec::new();
                let test = if is_free(condition, scope) {
                    let coin = self.temporaries(None, &[Scalar::Bool], condition.span)?[0];
                    block.push(StmtKind::Choose(coin.into()).at(condition.span));
                    Ok(Expr::read(coin))
                } else {
                    self.condition(condition, scope)
                };
                // A branch that a constant rules out may name members that a family does not have.
                let mut branch = |body, skipped: Expr| {
                    if matches!(&test, Ok(known) if *known == skipped) {
                        Ok(Vec::new())
                    } else {
                        self.block(body, scope)
                    }
                };
                let (then, otherwise) = (branch(then, Expr::FALSE), branch(otherwise, Expr::TRUE));
                block.extend(Stmt::branch(test?, then?, otherwise?, condition.span));
                Ok(block)
            }
        }
    }

    fn assignment(
        &mut self,
        target: &'a syntax::Expr,
        value: &'a syntax::Expr,
        span: Span,
        scope: &Scope<'a>,
    ) -> Lowered<Block> {
        let places = self.targets(target, scope);
        if is_free(value, scope) {
            return Ok(places?.into_iter().map(|place| StmtKind::Choose(place).at(span)).collect());
        }
        let (given, places) = (self.value(value, scope), places?);
        let pairs = self.pair_up(places, &given?, value.span)?;
        let mut assignments = self.each(pairs, |this, (place, given)| {
            let ty = this.model[place.variable].element().clone();
            Ok((place, this.coerce(given, &ty, value.span)?))
        })?;
        let mut block = Vec::new();
        if let [(first, _), _, ..] = &assignments[..]
            && assignments.iter().any(|(_, given)| given.reads().contains(&first.variable))
        {
            // Every element is read before any is written.
            let types = vec![self.model[first.variable].element().clone(); assignments.len()];
            for ((_, given), copy) in assignments.iter_mut().zip(self.temporaries(None, &types, span)?) {
                block.push(StmtKind::Assign(copy.into(), std::mem::replace(given, Expr::read(copy))).at(span));
            }
        }
        block.extend(assignments.into_iter().map(|(place, given)| StmtKind::Assign(place, given).at(span)));
        Ok(block)
    }

    /// Gives each place its part of a value. A single value goes to all of them.
    pub(super) fn pair_up(&mut self, places: Vec<Place>, value: &Value, span: Span) -> Lowered<Vec<(Place, Expr)>> {
        let scalars = value.scalars();
        if matches!(value, Value::List(..)) && scalars.len() != places.len() {
            return self.fail(
                span,
                format!("here are {} values, but {} are needed", scalars.len(), places.len()),
                "give one for each element, or one for all",
            );
        }
        self.charge(if scalars.len() == 1 { value.size() * (places.len() - 1) } else { 0 }, span)?;
        Ok(places.into_iter().zip(scalars.into_iter().cloned().cycle()).collect())
    }

    /// The places of what is about to be written.
    fn targets(&mut self, target: &'a syntax::Expr, scope: &Scope<'a>) -> Lowered<Vec<Place>> {
        let place = match self.operand(target, scope)? {
            Operand::Place(place) => place,
            Operand::Value(_) => {
                return self.fail(
                    target.span,
                    "this cannot be given a value",
                    "name a variable of this agent, or an element of one",
                );
            }
        };
        let variable = &self.model[place.variable];
        if self.frozen.contains(&place.variable) {
            let error = Diagnostic::at(target.span, format!("`{}` is frozen, so it cannot change", variable.name));
            return Err(self.report(error.place(variable.span, "declared here").hint("remove `FROZEN` if it should")));
        }
        let places = self.elements(&place);
        if places.len() > 1 && place.indices.iter().any(|index| index.reads().contains(&place.variable)) {
            return self.fail(
                target.span,
                "this row is picked by the array that it is in",
                "put the index in a variable first",
            );
        }
        self.charge(places.len(), target.span)?;
        Ok(places)
    }

    /// The values of a payload, after the statements that make its free choices.
    pub(super) fn payload(
        &mut self,
        payload: Option<&'a syntax::Expr>,
        types: Option<&[Scalar]>,
        span: Span,
        scope: &Scope<'a>,
    ) -> Lowered<(Block, Vec<Expr>)> {
        let written = payload.map(parts).unwrap_or_default();
        let values = self
            .each(&written, |this, part| match types {
                Some(types) if is_free(part, scope) => {
                    Ok(vec![(None, part.span); if written.len() == 1 { types.len() } else { 1 }])
                }
                None if is_free(part, scope) => this.fail(
                    part.span,
                    "this is any value, but of what type?",
                    "give the type too, as in `send(m, any, 0..7)`",
                ),
                _ => Ok(this
                    .value(part, scope)?
                    .scalars()
                    .into_iter()
                    .map(|value| (Some(value.clone()), part.span))
                    .collect()),
            })?
            .concat();
        let Some(types) = types else {
            let values = self.each(
                values.into_iter().filter_map(|(value, span)| Some((value?, span))),
                |this, (value, span)| match this.model.bounds(&value) {
                    bounds if Bounds::STORABLE.covers(bounds) => Ok(value),
                    _ => this.fail(
                        span,
                        "this payload may need more than 32 bits",
                        "give it a type, as in `send(m, x * y, 0..999)`",
                    ),
                },
            )?;
            return Ok((Vec::new(), values));
        };
        if values.len() != types.len() {
            let message = format!("here are {} values, but the message carries {}", values.len(), types.len());
            return self.fail(
                payload.map_or(span, |payload| payload.span),
                message,
                "several values go in brackets, as in `(seq, d)`",
            );
        }
        let mut choices = Vec::new();
        let spare = if values.iter().any(|(value, _)| value.is_none()) {
            self.temporaries(None, types, span)?
        } else {
            Vec::new()
        };
        let values =
            self.each(values.into_iter().zip(types).enumerate(), |this, (index, ((value, span), ty))| match value {
                Some(value) => this.coerce(value, ty, span),
                None => {
                    choices.push(StmtKind::Choose(spare[index].into()).at(span));
                    Ok(Expr::read(spare[index]))
                }
            })?;
        Ok((choices, values))
    }

    /// Receives a payload of some types into a pattern. `keeper` is the process, if it is to keep the
    /// payload as `din`. The spans are those of the event, and of what decided the types.
    pub(super) fn receipt(
        &mut self,
        keeper: Option<ComponentId>,
        into: Option<&'a syntax::Expr>,
        types: &[Scalar],
        (span, origin): (Span, Span),
        scope: &Scope<'a>,
    ) -> Lowered<Receipt> {
        let mut wanted = vec![None; types.len()];
        if let Some(into) = into.filter(|into| !into.is_word("_")) {
            wanted = self
                .each(parts(into), |this, part| match part.is_word("_") {
                    true => Ok(vec![None]),
                    false => Ok(this.targets(part, scope)?.into_iter().map(|place| Some((place, part.span))).collect()),
                })?
                .concat();
            if wanted.len() != types.len() {
                let error = Diagnostic::at(
                    into.span,
                    format!("this takes {} values, but the message carries {}", wanted.len(), types.len()),
                );
                return Err(self.report(
                    error.place(origin, "its payload").hint("name a variable for each, as in `(s, d)`; `_` drops one"),
                ));
            }
        }
        let fits = |((place, _), ty): (&(Place, Span), &Scalar)| {
            let own = self.model[place.variable].element();
            let covers = own == ty || matches!((own, ty), (Scalar::Range(own), Scalar::Range(ty)) if own.covers(*ty));
            covers
                && place.indices.iter().all(|index| index.constant().is_some())
                && pass::is_defined(&self.model, &Expr::Read(place.clone())) == Expr::TRUE
        };
        let named = || wanted.iter().zip(types).filter_map(|(target, ty)| Some((target.as_ref()?, ty)));
        let is_direct = keeper.is_none() && named().all(fits) && named().map(|((place, _), _)| place).all_unique();
        if is_direct && wanted.iter().all(Option::is_some) {
            return Ok(Receipt {
                places: wanted.into_iter().flatten().map(|(place, _)| place).collect(),
                then: Vec::new(),
                din: Vec::new(),
            });
        }

        let holders = self.temporaries(keeper, types, span)?;
        let mut receipt =
            Receipt { places: Vec::new(), then: Vec::new(), din: keeper.map_or(Vec::new(), |_| holders.clone()) };
        for (target, holder) in wanted.into_iter().zip(holders) {
            receipt.places.push(match target {
                Some((place, _)) if is_direct => place,
                Some((place, at)) => {
                    let ty = self.model[place.variable].element().clone();
                    let value = self.coerce(Expr::read(holder), &ty, at)?;
                    receipt.then.push(StmtKind::Assign(place, value).at(span));
                    holder.into()
                }
                None => holder.into(),
            });
        }
        Ok(receipt)
    }

    /// Distinct variables of these types: a process's own for `din`, or else scratch ones. Every
    /// request for the same types gets the same variables.
    pub(super) fn temporaries(
        &mut self,
        owner: Option<ComponentId>,
        types: &[Scalar],
        span: Span,
    ) -> Lowered<Vec<VariableId>> {
        let mut earlier = std::collections::HashMap::new();
        self.each(types, |this, ty| {
            let key = (owner, ty.clone(), *earlier.entry(ty).and_modify(|count| *count += 1).or_insert(0));
            if let Some(known) = this.temporaries.get(&key) {
                return Ok(*known);
            }
            let (stem, role) = if owner.is_some() { ("din", Role::Internal) } else { ("value", Role::Scratch) };
            let count = this.temporary_counts.entry(owner).and_modify(|count| *count += 1).or_insert(1);
            let name = if *count == 1 { stem.into() } else { format!("{stem}{count}") };
            let variable = this.add_variable(Variable { name, owner, ty: Type::scalar(ty.clone()), role, span })?;
            this.temporaries.insert(key, variable);
            Ok(variable)
        })
    }
}
