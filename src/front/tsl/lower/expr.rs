//! Expressions.

use itertools::Itertools;

use super::scope::{Access, Din, Kind, Scope, Symbol};
use super::value::Value;
use super::{Lowered, Lowering, Reported};
use crate::front::tsl::syntax::{self, Binder, ExprKind, Name, Quantifier};
use crate::ir::{Bounds, ComponentId, Expr, Operator, Place, Scalar, VariableId};
use crate::source::{Diagnostic, Span};

const NUMBER: Scalar = Scalar::Range(Bounds::EXACT);

/// An expression that may yet be indexed or assigned.
pub enum Operand {
    /// A variable, with some of its indices.
    Place(Place),
    Value(Value),
}

impl From<Expr> for Operand {
    fn from(expr: Expr) -> Self {
        Self::Value(Value::Scalar(expr))
    }
}

/// A name and its indices, as in `node[i][j]`.
pub fn indexed_name(expr: &syntax::Expr) -> Option<(Name, Vec<&syntax::Expr>)> {
    match &expr.kind {
        ExprKind::Name(text) => Some((Name { text: text.clone(), span: expr.span }, Vec::new())),
        ExprKind::Index(base, indices) => {
            indexed_name(base).map(|(name, outer)| (name, outer.into_iter().chain(indices).collect()))
        }
        _ => None,
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn value(&mut self, expr: &'a syntax::Expr, scope: &Scope<'a>) -> Lowered<Value> {
        let operand = self.operand(expr, scope)?;
        self.value_of(operand, expr.span)
    }

    fn value_of(&mut self, operand: Operand, span: Span) -> Lowered<Value> {
        match operand {
            Operand::Value(value) => Ok(value),
            Operand::Place(place) => {
                let value = self.contents(place);
                self.charge(if matches!(value, Value::List(..)) { value.size() } else { 0 }, span)?;
                Ok(value)
            }
        }
    }

    pub(super) fn scalar(&mut self, expr: &'a syntax::Expr, scope: &Scope<'a>) -> Lowered<Expr> {
        match self.value(expr, scope)? {
            Value::Scalar(value) => Ok(value),
            Value::List(_, items) => self.fail(
                expr.span,
                format!("expected one value, but here are {}", items.len()),
                "pick one with an index, as in `a[0]`",
            ),
        }
    }

    pub(super) fn typed(&mut self, expr: &'a syntax::Expr, ty: &Scalar, scope: &Scope<'a>) -> Lowered<Expr> {
        let value = self.scalar(expr, scope)?;
        self.coerce(value, ty, expr.span)
    }

    pub(super) fn condition(&mut self, expr: &'a syntax::Expr, scope: &Scope<'a>) -> Lowered<Expr> {
        self.typed(expr, &Scalar::Bool, scope)
    }

    pub(super) fn constant(&mut self, expr: &'a syntax::Expr, scope: &Scope<'a>) -> Lowered<Value> {
        let value = self.value(expr, &scope.constant())?;
        self.each(value.scalars(), |this, scalar| this.require_constant(scalar, expr.span))?;
        Ok(value)
    }

    pub(super) fn constant_integer(&mut self, expr: &'a syntax::Expr, scope: &Scope<'a>) -> Lowered<i64> {
        let value = self.typed(expr, &NUMBER, &scope.constant())?;
        self.require_constant(&value, expr.span)
    }

    pub(super) fn require_constant(&mut self, value: &Expr, span: Span) -> Lowered<i64> {
        match value.constant() {
            Some(number) => Ok(number),
            None if value.reads().is_empty() => {
                self.fail(span, "this constant has no value", "it divides by zero, or has an index out of range")
            }
            None => self.fail(span, "this must be a constant", "only constants and indices are known before a run"),
        }
    }

    pub(super) fn operand(&mut self, expr: &'a syntax::Expr, scope: &Scope<'a>) -> Lowered<Operand> {
        self.charge(1, expr.span)?;
        self.depth += 1;
        let operand = self.lower_operand(expr, scope);
        self.depth -= 1;
        operand
    }

    fn lower_operand(&mut self, expr: &'a syntax::Expr, scope: &Scope<'a>) -> Lowered<Operand> {
        let span = expr.span;
        Ok(match &expr.kind {
            ExprKind::Number(value) => self.exact(Expr::Int(*value), span)?.into(),
            ExprKind::Bool(value) => Expr::Bool(*value).into(),
            ExprKind::Name(name) => self.named(name, span, scope)?,
            ExprKind::Din => Operand::Value(self.din(span, scope)?),
            ExprKind::List(items) => {
                Operand::Value(Value::list(self.each(items, |this, item| this.value(item, scope))?))
            }
            ExprKind::Field(owner, field) => self.field(owner, field, scope)?,
            ExprKind::Index(array, indices) => {
                let array = self.operand(array, scope)?;
                indices.iter().try_fold(array, |array, index| self.element(array, index, scope))?
            }
            ExprKind::Call(name, arguments) => match self.lookup(&name.text, scope) {
                Some(Symbol::Define(define)) => {
                    let arguments = self.each(arguments, |this, argument| this.value(argument, scope))?;
                    Operand::Value(self.expand_define(
                        define,
                        self.owner_of(&name.text, scope),
                        arguments,
                        span,
                        scope,
                    )?)
                }
                _ => self.query(name, arguments, span, scope)?.into(),
            },
            ExprKind::Negate(operand) => {
                let operand = self.typed(operand, &NUMBER, scope)?;
                Expr::binary(Operator::Subtract, Expr::Int(0), operand).into()
            }
            ExprKind::Not(operand) => (!self.condition(operand, scope)?).into(),
            ExprKind::And(operands) => {
                Expr::all(self.until(Expr::FALSE, operands.iter().map(|operand| (operand, scope)))?).into()
            }
            ExprKind::Or(operands) => {
                Expr::any(self.until(Expr::TRUE, operands.iter().map(|operand| (operand, scope)))?).into()
            }
            ExprKind::Implies(premise, conclusion) => {
                let mut sides = self.until(Expr::FALSE, [(&**premise, scope), (&**conclusion, scope)])?.into_iter();
                Expr::any(sides.next().map(|premise| !premise).into_iter().chain(sides)).into()
            }
            ExprKind::Iff(left, right) => {
                let (left, right) = (self.condition(left, scope), self.condition(right, scope));
                left?.equals(right?).into()
            }
            ExprKind::Binary(operator, left, right) => self.binary(*operator, left, right, span, scope)?.into(),
            ExprKind::Conditional(condition, then, otherwise) => match self.condition(condition, scope)? {
                Expr::Bool(known) => Operand::Value(self.value(if known { then } else { otherwise }, scope)?),
                condition => {
                    let (then, otherwise) = (self.value(then, scope), self.value(otherwise, scope));
                    Operand::Value(self.pick(vec![(condition, then?), (Expr::TRUE, otherwise?)], span)?)
                }
            },
            ExprKind::Quantified(quantifier, binders, body) => {
                self.quantified(*quantifier, binders, body, scope)?.into()
            }
            ExprKind::Any => {
                return self.fail(
                    span,
                    "`any` cannot be part of an expression",
                    "assign it first, as in `x := any;`, and use `x`",
                );
            }
        })
    }

    /// Conditions up to the first that is the constant `decisive`. The rest are never evaluated, and
    /// may name members that a family does not have.
    fn until<'s>(
        &mut self,
        decisive: Expr,
        conditions: impl IntoIterator<Item = (&'a syntax::Expr, &'s Scope<'a>)>,
    ) -> Lowered<Vec<Expr>>
    where
        'a: 's,
    {
        let mut results = Vec::new();
        for (condition, scope) in conditions {
            results.push(self.condition(condition, scope));
            if matches!(results.last(), Some(Ok(value)) if *value == decisive) {
                break;
            }
        }
        results.into_iter().collect()
    }

    fn binary(
        &mut self,
        operator: Operator,
        left: &'a syntax::Expr,
        right: &'a syntax::Expr,
        span: Span,
        scope: &Scope<'a>,
    ) -> Lowered<Expr> {
        let is_ordering = |own: Operator| own.compares() && !matches!(own, Operator::Equal | Operator::NotEqual);
        if is_ordering(operator) && matches!(left.kind, ExprKind::Binary(inner, ..) if inner.compares()) {
            return self.fail(span, "comparisons do not chain", "join them with `and`, as in `0 <= x and x < 3`");
        }
        if matches!(operator, Operator::Equal | Operator::NotEqual) {
            let sides = (self.value(left, scope), self.value(right, scope));
            let equal = self.equal(&sides.0?, &sides.1?, (left.span, right.span))?;
            return Ok(if operator == Operator::Equal { equal } else { !equal });
        }
        let (left, right) = (self.typed(left, &NUMBER, scope), self.typed(right, &NUMBER, scope));
        let (left, right) = (left?, right?);
        if !Bounds::EXACT.covers(self.model.bounds(&left).apply(operator, self.model.bounds(&right))) {
            return self.too_large(span);
        }
        Ok(Expr::binary(operator, left, right))
    }

    fn exact(&mut self, value: Expr, span: Span) -> Lowered<Expr> {
        if Bounds::EXACT.covers(self.model.bounds(&value)) { Ok(value) } else { self.too_large(span) }
    }

    fn too_large(&mut self, span: Span) -> Lowered<Expr> {
        self.fail(span, "this value may be larger than 2^62", "narrow the ranges, or take `mod` earlier")
    }

    fn quantified(
        &mut self,
        quantifier: Quantifier,
        binders: &'a [Binder],
        body: &'a syntax::Expr,
        scope: &Scope<'a>,
    ) -> Lowered<Expr> {
        let instances = self.instances(binders, scope)?;
        let bodies = instances.iter().map(|instance| (body, &instance.scope));
        Ok(match quantifier {
            Quantifier::ForAll => Expr::all(self.until(Expr::FALSE, bodies)?),
            Quantifier::Exists => Expr::any(self.until(Expr::TRUE, bodies)?),
            Quantifier::Count => {
                let tests = self.each(bodies, |this, (body, scope)| this.condition(body, scope))?;
                let ones = tests.into_iter().map(|test| Expr::if_else(test, Expr::Int(1), Expr::Int(0)));
                ones.tree_reduce(|left, right| Expr::binary(Operator::Add, left, right)).unwrap_or(Expr::Int(0))
            }
        })
    }

    fn element(&mut self, array: Operand, index: &'a syntax::Expr, scope: &Scope<'a>) -> Lowered<Operand> {
        let value = self.scalar(index, scope)?;
        match array {
            Operand::Place(mut place)
                if let Some(domain) = self.model[place.variable].indices().get(place.indices.len()).cloned() =>
            {
                place.indices.push(self.coerce(value, &domain, index.span)?);
                Ok(Operand::Place(place))
            }
            Operand::Value(Value::List(domain, items)) => {
                let value = self.confined(value, &domain, index.span)?;
                self.charge(items.len() * value.size(), index.span)?;
                let arms = domain.values().zip(items).map(|(own, item)| (value.clone().equals(own), item));
                Ok(Operand::Value(self.pick(arms.collect(), index.span)?))
            }
            _ => self.fail(
                index.span,
                "this index follows something that is not an array",
                "remove it, or declare an `ARRAY`",
            ),
        }
    }

    fn named(&mut self, name: &str, span: Span, scope: &Scope<'a>) -> Lowered<Operand> {
        let symbol = self.lookup(name, scope);
        let member = self.enum_member(name);
        match (symbol, member) {
            (Some(Symbol::Constant(value)), _) => self.charge(value.size(), span).map(|()| Operand::Value(value)),
            (Some(Symbol::Variable(_) | Symbol::Define(_)), Some(_)) => {
                self.fail(span, format!("`{name}` is also a member of an enumeration"), "rename one of the two")
            }
            (Some(Symbol::Variable(variable)), _) => self.variable(variable, span, scope),
            (Some(Symbol::Define(define)), _) => {
                self.expand_define(define, self.owner_of(name, scope), Vec::new(), span, scope).map(Operand::Value)
            }
            (_, Some(member)) => Ok(member.into()),
            (Some(Symbol::Broken), _) => Err(Reported),
            (Some(Symbol::Type(_)), _) => self.fail(
                span,
                format!("`{name}` is a type, not a value"),
                "`x := any;` picks any value of a variable's type",
            ),
            (Some(Symbol::Family(kind, _)), _) => self.fail(
                span,
                format!("`{name}` is a {}, not a value", kind.word()),
                "read a variable as `p.x`, and a channel with `len(c)`",
            ),
            (None, _) if name.eq_ignore_ascii_case("timeout") => match &scope.timeout {
                Some((value, asked)) => {
                    asked.set(true);
                    Ok(Expr::Bool(*value).into())
                }
                None => {
                    self.fail(span, "`timeout` can only stand in a guard", "write `GUARD timeout;` after the agents")
                }
            },
            (None, _) => Err(self.unknown(name, span, scope)),
        }
    }

    fn unknown(&mut self, name: &str, span: Span, scope: &Scope<'a>) -> Reported {
        let error = Diagnostic::at(span, format!("unknown name `{name}`"));
        let owner = self.model.component_ids().find(|id| self.processes[id.0].locals.contains_key(name));
        let error = match (owner, scope.process) {
            (Some(owner), None) => {
                error.hint(format!("outside its process, write `{}.{name}`", self.model[owner].name))
            }
            (Some(owner), _) => error.hint(format!(
                "`{}` has one, but another process can only learn of it by a message",
                self.model[owner].name
            )),
            (None, _) => {
                let locals = scope.process.into_iter().flat_map(|id| self.processes[id.0].locals.keys());
                let known = scope
                    .bindings
                    .iter()
                    .map(|(name, _)| name)
                    .chain(locals)
                    .chain(self.globals.keys())
                    .chain(self.members.keys());
                error.suggest(name, known.copied(), "declare it first, as a variable of its process or with `CONST`")
            }
        };
        self.report(error)
    }

    fn variable(&mut self, variable: VariableId, span: Span, scope: &Scope<'a>) -> Lowered<Operand> {
        let (name, owner) = (self.model.full_name(variable), self.model[variable].owner);
        match (&scope.access, owner) {
            (Access::Constants, _) => self.fail(
                span,
                format!("`{name}` is a variable, but a constant is needed here"),
                "only constants and indices are known before a run; `INIT` can relate initial values",
            ),
            (Access::Agent(own), _) if owner != Some(*own) => {
                let message = format!("`{}` cannot touch `{name}`", self.model[*own].name);
                self.fail(span, message, "an agent has only its own variables: send the value in a message")
            }
            (Access::Guard(scheme), Some(owner)) => {
                self.require_participant(*scheme, owner, span)?;
                Ok(Operand::Place(variable.into()))
            }
            _ => Ok(Operand::Place(variable.into())),
        }
    }

    /// The processes that an expression such as `node[i]` may be, each with the condition that it is.
    pub(super) fn members_named(
        &mut self,
        expr: &'a syntax::Expr,
        kind: Kind,
        scope: &Scope<'a>,
    ) -> Lowered<Vec<(Expr, usize)>> {
        let Some((name, indices)) = indexed_name(expr) else {
            return self.fail(
                expr.span,
                format!("expected a {} here", kind.word()),
                "write its name, with its indices if it has any",
            );
        };
        let indices = self.each(indices, |this, index| this.scalar(index, scope))?;
        self.select(&name, kind, indices, expr.span)
    }

    fn field(&mut self, owner: &'a syntax::Expr, field: &'a Name, scope: &Scope<'a>) -> Lowered<Operand> {
        let span = Span { end: field.span.end, ..owner.span };
        let mut arms = Vec::new();
        for (test, process) in self.members_named(owner, Kind::Process, scope)? {
            let process = ComponentId(process);
            let operand =
                match self.processes[process.0].locals.get(field.text.as_str()).map(|(symbol, _)| symbol.clone()) {
                    Some(Symbol::Variable(variable)) => self.variable(variable, span, scope)?,
                    Some(Symbol::Define(define)) => {
                        Operand::Value(self.expand_define(define, Some(process), Vec::new(), span, scope)?)
                    }
                    Some(_) => return Err(Reported),
                    None => self.link_state(process, field, scope)?.into(),
                };
            if test == Expr::TRUE {
                return Ok(operand);
            }
            arms.push((test, self.value_of(operand, span)?));
        }
        self.pick(arms, span).map(Operand::Value)
    }

    fn din(&mut self, span: Span, scope: &Scope<'a>) -> Lowered<Value> {
        match &scope.din {
            Din::Unavailable => self.fail(
                span,
                "`din` has no meaning here",
                "it is the latest payload, for an action, a `send` or a `put` to read",
            ),
            Din::Outside => self.fail(
                span,
                "nothing has been received yet, so this `din` is any value, of no known type",
                "assign it first, as in `x := din;`, and use `x`",
            ),
            Din::Received(variables, receipt) => match &variables[..] {
                [] => {
                    let error = Diagnostic::at(span, "there is no payload for `din` to be")
                        .place(*receipt, "this message has none");
                    Err(self.report(error.hint("give it one, as in `send(m, x)`")))
                }
                [only] => Ok(Value::Scalar(Expr::read(*only))),
                several => {
                    Ok(Value::list(several.iter().map(|variable| Value::Scalar(Expr::read(*variable))).collect()))
                }
            },
        }
    }
}
