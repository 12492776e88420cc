//! Expressions. What has to run before one can be evaluated is added to the current block.

use super::types::{Symbols, Ty};
use super::value::{Location, Value, encoded, mismatch};
use super::{Lowered, Lowering, Meaning};
use crate::front::murphi::syntax::{self, ExprKind, Name};
use crate::ir::{Block, Bounds, Expr, Operator, Scalar, Stmt, StmtKind};
use crate::source::{Diagnostic, Span};

/// Two numbers within these can be multiplied, and any two results added.
const FACTORS: Bounds = Bounds { low: -(1 << 30), high: 1 << 30 };
const RESULTS: Bounds = Bounds { low: -(1 << 61), high: 1 << 61 };

fn truth(condition: Expr) -> Value {
    Value::Simple(Ty::Bool, condition)
}

fn number(value: Expr) -> Value {
    Value::Simple(Ty::Range(RESULTS), value)
}

impl Lowering<'_> {
    pub(super) fn simple(&mut self, expr: &syntax::Expr) -> Lowered<(Ty, Expr)> {
        self.value(expr).and_then(|value| self.simple_value(value, expr.span))
    }

    pub(super) fn simple_value(&self, value: Value, span: Span) -> Lowered<(Ty, Expr)> {
        match value {
            Value::Simple(ty, value) => Ok((ty, value)),
            Value::Stored(own) => Ok((
                own.ty.clone(),
                own.read(own.ty.bounds().ok_or_else(|| mismatch(span, "a simple value", &own.ty))?),
            )),
            Value::Undefined => {
                Err(Diagnostic::at(span, "`undefined` can only be assigned or passed")
                    .hint("`isundefined` tests for it"))
            }
        }
    }

    pub(super) fn condition(&mut self, expr: &syntax::Expr) -> Lowered<Expr> {
        match self.simple(expr)? {
            (Ty::Bool, condition) => Ok(condition),
            (ty, _) => Err(mismatch(expr.span, Ty::Bool, &ty)),
        }
    }

    pub(super) fn number(&mut self, expr: &syntax::Expr) -> Lowered<Expr> {
        self.simple(expr).and_then(|simple| self.number_of(simple, expr.span))
    }

    pub(super) fn number_of(&self, (ty, value): (Ty, Expr), span: Span) -> Lowered<Expr> {
        if matches!(ty, Ty::Range(_)) { Ok(value) } else { Err(mismatch(span, "a number", &ty)) }
    }

    pub(super) fn location(&mut self, expr: &syntax::Expr) -> Lowered<Location> {
        match self.value(expr)? {
            Value::Stored(location) => Ok(location),
            _ => Err(Diagnostic::at(expr.span, format!("`{}` is not a variable", self.sources.quote(expr.span)))),
        }
    }

    pub(super) fn value(&mut self, expr: &syntax::Expr) -> Lowered<Value> {
        self.part(expr.span, |this| this.evaluate(&expr.kind, expr.span))
    }

    fn evaluate(&mut self, kind: &ExprKind, span: Span) -> Lowered<Value> {
        Ok(match kind {
            ExprKind::Number(value) => number(Expr::Int(*value)),
            ExprKind::Bool(value) => truth(Expr::Bool(*value)),
            ExprKind::Name(name) => self.named(name)?,
            ExprKind::Field(record, name) => Value::Stored(self.field(record, name)?),
            ExprKind::Index(array, index) => Value::Stored(self.element(array, index)?),
            ExprKind::Call(name, arguments) => self
                .call(name, arguments, span)?
                .ok_or_else(|| Diagnostic::at(span, format!("`{}` is a procedure, and has no value", name.text)))?,
            ExprKind::Not(operand) => truth(!self.condition(operand)?),
            ExprKind::Negate(operand) => number(Expr::binary(Operator::Subtract, Expr::Int(0), self.number(operand)?)),
            ExprKind::Complement(operand) => {
                number(Expr::binary(Operator::Subtract, Expr::Int(-1), self.number(operand)?))
            }
            ExprKind::Binary(operator @ (Operator::Equal | Operator::NotEqual), left, right) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                truth(self.are_equal(left, right, span)?.equals(Expr::Bool(*operator == Operator::Equal)))
            }
            ExprKind::Binary(operator, left, right) => {
                let (left, right) = (self.number(left)?, self.number(right)?);
                match operator {
                    Operator::ShiftLeft | Operator::ShiftRight => {
                        let [left, right] =
                            [left, right].map(|own| if own.size() > 8 { self.held(own, span) } else { own });
                        number(self.shifted(*operator, left, right))
                    }
                    _ if operator.compares() => truth(self.arithmetic(*operator, left, right)),
                    _ => number(self.arithmetic(*operator, left, right)),
                }
            }
            ExprKind::Junction { is_and, takes_numbers, operands } => match self.simple(&operands[0])? {
                (Ty::Range(_), first) if *takes_numbers => {
                    let operator = if *is_and { Operator::BitAnd } else { Operator::BitOr };
                    number(
                        operands[1..]
                            .iter()
                            .try_fold(first, |all, own| Ok(Expr::binary(operator, all, self.number(own)?)))?,
                    )
                }
                (Ty::Bool, first) => truth(self.short_circuit(*is_and, first, &operands[1..], span)?),
                (ty, _) => return Err(mismatch(operands[0].span, Ty::Bool, &ty)),
            },
            ExprKind::Implies(premise, conclusion) => {
                let premise = self.condition(premise)?;
                truth(self.short_circuit(false, !premise, std::slice::from_ref(conclusion), span)?)
            }
            ExprKind::Conditional(parts) => self.conditional(parts, span)?,
            ExprKind::Quantified { is_all, quantifier, body } => {
                let names = self.locals.len();
                let steps = self.steps(quantifier)?;
                let result = self.quantify(*is_all, &steps, span, &mut |this, index| {
                    this.bind(&quantifier.name, steps.value(index));
                    let condition = this.condition(body);
                    this.locals.pop();
                    condition
                })?;
                self.locals.truncate(names);
                truth(result)
            }
            ExprKind::IsUndefined(operand) => truth(match self.value(operand)? {
                Value::Stored(own) if own.ty.bounds().is_none() => {
                    return Err(mismatch(operand.span, "a simple value", &own.ty));
                }
                Value::Stored(own) => self.is_undefined(&own),
                Value::Simple(..) if self.is_rehearsal => return self.location(operand).map(Value::Stored),
                other => Expr::Bool(matches!(other, Value::Undefined)),
            }),
            ExprKind::IsMember(value, ty) => {
                let (value, ty) = (self.simple(value)?, self.ty(ty)?);
                let renumbered = self.renumbered(value, &ty, span)?;
                let inside = crate::ir::pass::inside(&self.model, &renumbered, ty.bounds().unwrap_or(Bounds::BOOL));
                truth(inside)
            }
            ExprKind::Count(selection) => number(self.count(selection, span)?),
        })
    }

    fn named(&mut self, name: &Name) -> Lowered<Value> {
        match self.look_up(name) {
            Ok(Meaning::Value(value)) => Ok(value.clone()),
            Ok(Meaning::Type(_)) => Err(Diagnostic::at(name.span, format!("`{}` is a type, and no value", name.text))),
            Ok(Meaning::Routine(_)) => {
                Err(Diagnostic::at(name.span, format!("`{}` is not called", name.text)).hint("add `()`"))
            }
            Err(_) if name.text.eq_ignore_ascii_case("undefined") => Ok(Value::Undefined),
            Err(error) => self.scalarset_value(name).ok_or(error),
        }
    }

    fn field(&mut self, record: &syntax::Expr, name: &Name) -> Lowered<Location> {
        let whole = self.location(record)?;
        let Ty::Record(fields) = &whole.ty else { return Err(mismatch(record.span, "a record", &whole.ty)) };
        let position = fields.iter().position(|(own, _)| *own == name.text).ok_or_else(|| {
            let error = Diagnostic::at(name.span, format!("there is no field `{}`", name.text));
            error.suggest(&name.text, fields.iter().map(|(own, _)| &**own), format!("this is {}", whole.ty))
        })?;
        Ok(whole.field(fields[..position].iter().map(|(_, ty)| ty.leaf_count()).sum(), &fields[position].1))
    }

    fn element(&mut self, array: &syntax::Expr, index: &syntax::Expr) -> Lowered<Location> {
        let (whole, position) = (self.location(array)?, self.simple(index)?);
        match &whole.ty {
            Ty::Array(ty, element) => Ok(whole.at(self.renumbered(position, ty, index.span)?, element)),
            Ty::Multiset(places, element) => {
                Ok(whole.field(1, element).at(self.renumbered(position, &Ty::Slot(*places), index.span)?, element))
            }
            other => Err(mismatch(array.span, "an array", other)),
        }
    }

    /// A negative distance shifts the other way, and one past the width of a number leaves 0.
    fn shifted(&self, operator: Operator, value: Expr, distance: Expr) -> Expr {
        let other = if operator == Operator::ShiftLeft { Operator::ShiftRight } else { Operator::ShiftLeft };
        let one_way = |operator, distance: Expr| {
            let is_far = self.model.operate(Operator::Greater, distance.clone(), Expr::Int(Bounds::SHIFTS.high));
            Expr::if_else(
                is_far,
                Expr::Int(0),
                self.arithmetic(operator, value.clone(), self.model.within(distance, Bounds::SHIFTS)),
            )
        };
        let is_back = if self.model.bounds(&distance).low < 0 {
            Expr::binary(Operator::Less, distance.clone(), Expr::Int(0))
        } else {
            Expr::FALSE
        };
        Expr::if_else(
            is_back,
            one_way(other, Expr::binary(Operator::Subtract, Expr::Int(0), distance.clone())),
            one_way(operator, distance),
        )
    }

    fn arithmetic(&self, operator: Operator, mut left: Expr, mut right: Expr) -> Expr {
        if !RESULTS.covers(self.model.bounds(&left).apply(operator, self.model.bounds(&right))) {
            let limit = if operator == Operator::ShiftLeft { Bounds { low: 0, high: 31 } } else { FACTORS };
            (left, right) = (self.model.within(left, FACTORS), self.model.within(right, limit));
        }
        self.model.operate(operator, left, right)
    }

    /// The type that both values can be had in, and their numbers there.
    fn unify(&mut self, left: (Ty, Expr), right: (Ty, Expr), span: Span) -> Lowered<(Ty, Expr, Expr)> {
        let ty = match (&left.0, &right.0) {
            (Ty::Symbols(a), Ty::Symbols(b)) if a != b && a.renumber(&left.1, b).is_some() => {
                let (wider, other) = if a.parts.len() >= b.parts.len() { (a, b) } else { (b, a) };
                Ty::Symbols(Symbols::union([&**wider, other]).into())
            }
            _ => left.0.clone(),
        };
        Ok((ty.clone(), self.renumbered(left, &ty, span)?, self.renumbered(right, &ty, span)?))
    }

    pub(super) fn are_equal(&mut self, left: Value, right: Value, span: Span) -> Lowered<Expr> {
        match (left, right) {
            (Value::Stored(left), Value::Stored(right)) if left.ty.bounds().is_none() => {
                self.are_alike(left, right, span)
            }
            (left, right) => match (self.comparable(left, span)?, self.comparable(right, span)?) {
                ((Ty::Bool, left, _), (Ty::Bool, right, _)) if left.constant().is_some() => Ok(right.equals(left)),
                ((Ty::Bool, left, _), (Ty::Bool, right, _)) => Ok(left.equals(right)),
                ((left_ty, left, left_is_undefined), (right_ty, right, right_is_undefined)) => {
                    let is_plain = left_ty == right_ty;
                    let (_, left, right) = self.unify((left_ty, left), (right_ty, right), span)?;
                    let same = self.model.operate(Operator::Equal, left, right);
                    let either = Expr::any([left_is_undefined.clone(), right_is_undefined.clone()]);
                    Ok(if is_plain {
                        same
                    } else {
                        Expr::if_else(either, Expr::all([left_is_undefined, right_is_undefined]), same)
                    })
                }
            },
        }
    }

    /// A simple value, and whether it is undefined. Only Stanford's Murphi compares such a value, if it is of a
    /// scalarset or a union.
    fn comparable(&self, value: Value, span: Span) -> Lowered<(Ty, Expr, Expr)> {
        match &value {
            Value::Stored(own @ Location { ty: Ty::Symbols(symbols), .. })
                if self.is_stanford && (symbols.parts.len() > 1 || symbols.parts[0].is_scalarset) =>
            {
                Ok((own.ty.clone(), Expr::Read(own.place()), self.is_undefined(own)))
            }
            _ => self.simple_value(value, span).map(|(ty, value)| (ty, value, Expr::FALSE)),
        }
    }

    /// Whether two records or arrays are the same in every part, defined or not.
    fn are_alike(&mut self, left: Location, right: Location, span: Span) -> Lowered<Expr> {
        if !left.ty.is_shaped_like(&right.ty) {
            return Err(mismatch(span, &left.ty, &right.ty));
        }
        let result = self.temporary(Scalar::Bool, span);
        let mut tests = Vec::new();
        let (block, ()) = self.apart(|this| {
            this.each_cell(&left.ty, &Default::default(), span, &mut |this, cell| {
                tests.push(Expr::Read(cell.of(&left)).equals(Expr::Read(cell.of(&right))));
                this.emit(
                    StmtKind::Assign(result.into(), Expr::all([Expr::read(result), tests[tests.len() - 1].clone()])),
                    span,
                );
            })
        })?;
        if block.len() == tests.len() && block.iter().all(|stmt| stmt.kind.writes() == [result]) {
            return Ok(Expr::all(tests));
        }
        self.emit(StmtKind::Assign(result.into(), Expr::TRUE), span);
        self.block.extend(block);
        Ok(Expr::read(result))
    }

    fn short_circuit(&mut self, is_and: bool, first: Expr, rest: &[syntax::Expr], span: Span) -> Lowered<Expr> {
        let mut operands = vec![(Vec::new(), first)];
        for operand in rest {
            if operands[operands.len() - 1].1 == Expr::Bool(!is_and) && !self.is_rehearsal {
                break;
            }
            operands.push(self.apart(|this| this.condition(operand))?);
        }
        Ok(self.junction(is_and, operands, span))
    }

    /// Joins conditions, each of which has a block that runs only if the condition is needed.
    pub(super) fn junction(&mut self, is_and: bool, operands: Vec<(Block, Expr)>, span: Span) -> Expr {
        let join = |operands| if is_and { Expr::all(operands) } else { Expr::any(operands) };
        let (mut so_far, mut flag) = (Vec::new(), None);
        for (mut block, condition) in operands {
            if block.is_empty() || so_far.is_empty() {
                self.block.append(&mut block);
                so_far.push(condition);
                continue;
            }
            let result = *flag.get_or_insert_with(|| self.temporary(Scalar::Bool, span));
            let before = join(std::mem::replace(&mut so_far, vec![Expr::read(result)]));
            self.emit(StmtKind::Assign(result.into(), before), span);
            block.push(StmtKind::Assign(result.into(), condition).at(span));
            self.emit(StmtKind::If(Expr::read(result).equals(Expr::Bool(is_and)), block, Vec::new()), span);
        }
        join(so_far)
    }

    fn conditional(&mut self, [test, then, otherwise]: &[syntax::Expr; 3], span: Span) -> Lowered<Value> {
        let condition = self.condition(test)?;
        if let (Expr::Bool(value), false) = (&condition, self.is_rehearsal) {
            return self.value(if *value { then } else { otherwise });
        }
        let [(mut first, if_true), (mut second, if_false)] =
            [self.apart(|this| this.value(then))?, self.apart(|this| this.value(otherwise))?];
        let (ty, if_true, if_false) = match (if_true, if_false) {
            (Value::Stored(one), other) if one.ty.bounds().is_none() => {
                let result = self.scratch_variable("result", &one.ty, span);
                for (block, value) in [(&mut first, Value::Stored(one)), (&mut second, other)] {
                    block.extend(self.apart(|this| this.store(&result, value, false, span))?.0);
                }
                self.block.extend(Stmt::branch(condition, first, second, span));
                return Ok(Value::Stored(Location { is_read_only: true, ..result }));
            }
            (one, other) => match (self.simple_value(one, then.span)?, self.simple_value(other, otherwise.span)?) {
                ((Ty::Bool, one), (Ty::Bool, other)) => (Ty::Bool, one, other),
                (one, other) => self.unify(one, other, span)?,
            },
        };
        if first.is_empty() && second.is_empty() {
            return Ok(Value::Simple(ty, Expr::if_else(condition, if_true, if_false)));
        }
        let [if_true, if_false] = [if_true, if_false].map(|value| encoded(&ty, value));
        let result =
            self.temporary(Scalar::Range(self.model.bounds(&if_true).hull(self.model.bounds(&if_false))), span);
        first.push(StmtKind::Assign(result.into(), if_true).at(span));
        second.push(StmtKind::Assign(result.into(), if_false).at(span));
        self.block.extend(Stmt::branch(condition, first, second, span));
        Ok(Value::Simple(ty.clone(), super::value::decoded(&ty, Expr::read(result))))
    }
}
