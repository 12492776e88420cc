//! Loops and quantifiers. They are written out, unless that makes too much or their ends are not known.

use super::types::Ty;
use super::value::{Value, decoded};
use super::{Lowered, Lowering};
use crate::front::murphi::syntax::{Domain, Quantifier};
use crate::ir::{Block, Bounds, Expr, Operator, Scalar, Stmt, StmtKind};
use crate::source::{Diagnostic, Span};

/// A loop stays a loop if it would have more parts than this once it is written out.
const LARGEST_UNROLLED: usize = 4000;

/// The numbers from one to another.
pub struct Steps {
    pub ty: Ty,
    pub from: Expr,
    to: Expr,
    pub by: Expr,
}

impl Steps {
    pub fn through(ty: &Ty) -> Self {
        let Bounds { low, high } = ty.bounds().unwrap_or(Bounds::BOOL);
        Self { ty: ty.clone(), from: Expr::Int(low), to: Expr::Int(high), by: Expr::Int(1) }
    }

    /// `None` if they are not known before a run.
    pub fn count(&self) -> Option<u64> {
        let (distance, by) = (self.to.constant()? - self.from.constant()?, self.by.constant()?);
        Some(if distance.signum() == -by.signum() { 0 } else { (distance.checked_div(by)? + 1) as u64 })
    }

    pub fn nth(&self, index: Expr) -> Expr {
        Expr::binary(Operator::Add, self.from.clone(), Expr::binary(Operator::Multiply, index, self.by.clone()))
    }

    pub fn value(&self, number: Expr) -> Value {
        Value::Simple(self.ty.clone(), decoded(&self.ty, number))
    }
}

impl Lowering<'_> {
    pub(super) fn steps(&mut self, quantifier: &Quantifier) -> Lowered<Steps> {
        let (from, to, by) = match &quantifier.domain {
            Domain::Type(ty) => return Ok(Steps::through(&self.simple_type(ty, &quantifier.name.text, false)?)),
            Domain::Steps { from, to, by } => (from, to, by),
        };
        let mut held = |expr| self.number(expr).map(|value| self.held(value, expr.span));
        let (from, to, given) = (held(from)?, held(to)?, by.as_ref().map(held).transpose()?);
        let compare = |operator, left: &Expr, right: &Expr| self.model.operate(operator, left.clone(), right.clone());
        let (is_down, is_up) = (compare(Operator::Less, &to, &from), compare(Operator::Greater, &to, &from));
        let ty = Ty::Range(self.model.bounds(&from).hull(self.model.bounds(&to)));
        let (Some(step), Some(written)) = (given, by) else {
            // Rumur counts down where Stanford's Murphi does nothing.
            let step =
                if self.is_stanford { Expr::Int(1) } else { Expr::if_else(is_down, Expr::Int(-1), Expr::Int(1)) };
            return Ok(Steps { ty, from, to, by: step });
        };
        let sign = |operator| compare(operator, &step, &Expr::Int(0));
        let is_astray =
            Expr::any([Expr::all([is_down, sign(Operator::Greater)]), Expr::all([is_up, sign(Operator::Less)])]);
        let gets_there = Expr::all([sign(Operator::NotEqual), if self.is_stanford { Expr::TRUE } else { !is_astray }]);
        let reason = "steps of this size never get to the loop's end";
        if gets_there == Expr::FALSE && (self.is_rehearsal || step == Expr::Int(0)) {
            return Err(Diagnostic::at(written.span, reason));
        }
        self.block.extend(Stmt::require(gets_there, || reason.into(), written.span));
        Ok(Steps { ty, from, to, by: step })
    }

    /// Has `body` run for each number. Its rounds must not depend on each other.
    pub(super) fn repeat(
        &mut self,
        steps: &Steps,
        span: Span,
        body: &mut dyn FnMut(&mut Self, Expr) -> Lowered<()>,
    ) -> Lowered<()> {
        self.rounds(steps, span, body).map(|rounds| self.block.extend(rounds.into_iter().flatten().flatten()))
    }

    /// The same for a loop of the user's, whose rounds may.
    pub(super) fn for_loop(
        &mut self,
        steps: &Steps,
        span: Span,
        body: &mut dyn FnMut(&mut Self, Expr) -> Lowered<()>,
    ) -> Lowered<()> {
        let rounds = self.rounds(steps, span, body)?;
        match &rounds {
            Some(rounds) => self.mind_rounds(&steps.ty, rounds),
            None => self.tell_apart(&steps.ty),
        }
        self.block.extend(rounds.into_iter().flatten().flatten());
        Ok(())
    }

    /// A block for each number, unless it has made a loop instead.
    fn rounds(
        &mut self,
        steps: &Steps,
        span: Span,
        body: &mut dyn FnMut(&mut Self, Expr) -> Lowered<()>,
    ) -> Lowered<Option<Vec<Block>>> {
        let round = &mut |this: &mut Self, index| {
            this.apart(|this| this.scoped(|this| body(this, index))).map(|(block, ())| block)
        };
        let rounds = self.unrolled(steps, round, |block| Stmt::size_of(block))?;
        if rounds.is_none() {
            self.as_loop(steps, Expr::TRUE, span, body)?;
        }
        Ok(rounds)
    }

    /// Whether a condition holds for all numbers, or for some. The first that settles it is the last to be tried.
    pub(super) fn quantify(
        &mut self,
        is_all: bool,
        steps: &Steps,
        span: Span,
        test: &mut dyn FnMut(&mut Self, Expr) -> Lowered<Expr>,
    ) -> Lowered<Expr> {
        let round = &mut |this: &mut Self, index| this.apart(|this| test(this, index));
        let (known, is_outermost) = (self.hazards.len(), self.quantifiers == 0);
        self.quantifiers += 1;
        let operands = self.unrolled(steps, round, |(block, value)| Stmt::size_of(block) + value.size());
        self.quantifiers -= 1;
        if let Some(operands) = operands? {
            self.mind_operands(&steps.ty, (is_all, span), &operands, known);
            if is_outermost {
                self.watch_order(span);
            }
            return Ok(self.junction(is_all, operands, span));
        }
        self.give_up_on_order(&steps.ty, known);
        let result = self.temporary(Scalar::Bool, span);
        self.emit(StmtKind::Assign(result.into(), Expr::Bool(is_all)), span);
        self.as_loop(steps, Expr::read(result).equals(Expr::Bool(is_all)), span, &mut |this, index| {
            test(this, index).map(|value| this.emit(StmtKind::Assign(result.into(), value), span))
        })?;
        self.give_up_on_order(&steps.ty, known);
        Ok(Expr::read(result))
    }

    fn unrolled<T>(
        &mut self,
        steps: &Steps,
        round: &mut dyn FnMut(&mut Self, Expr) -> Lowered<T>,
        size: fn(&T) -> usize,
    ) -> Lowered<Option<Vec<T>>> {
        let Some(count) = steps.count().filter(|count| !self.is_rehearsal && *count <= LARGEST_UNROLLED as u64) else {
            return Ok(None);
        };
        // A guard that needs no statements can be exported, and its command is not entered in vain.
        let largest = if self.is_pure { 8 * LARGEST_UNROLLED } else { LARGEST_UNROLLED };
        let (mut rounds, mut total) = (Vec::new(), 0);
        for index in 0..count {
            rounds.push(round(self, steps.nth(Expr::Int(index as i64)))?);
            total += size(&rounds[index as usize]);
            if count > 1 && total as u64 * count > largest as u64 * (index + 1) {
                return Ok(None);
            }
        }
        Ok(Some(rounds))
    }

    fn as_loop(
        &mut self,
        steps: &Steps,
        goes_on: Expr,
        span: Span,
        body: &mut dyn FnMut(&mut Self, Expr) -> Lowered<()>,
    ) -> Lowered<()> {
        let (inside, stride) =
            (steps.ty.bounds().unwrap_or(Bounds::BOOL), self.model.bounds(&steps.by).hull(Bounds::only(0)));
        let counter = self.temporary(Scalar::Range(inside.apply(Operator::Add, stride)), span);
        self.emit(StmtKind::Assign(counter.into(), steps.from.clone()), span);
        let (block, ()) = self.apart(|this| {
            let index = this.temporary(steps.ty.defined(), span);
            this.emit(StmtKind::Assign(index.into(), Expr::read(counter)), span);
            this.scoped(|this| body(this, Expr::read(index)))?;
            let next = Expr::binary(Operator::Add, Expr::read(index), steps.by.clone());
            this.emit(StmtKind::Assign(counter.into(), next), span);
            Ok(())
        })?;
        let is_before = |operator| Expr::binary(operator, Expr::read(counter), steps.to.clone());
        let is_up = self.model.operate(Operator::Greater, steps.by.clone(), Expr::Int(0));
        let has_more = Expr::if_else(is_up, is_before(Operator::LessOrEqual), is_before(Operator::GreaterOrEqual));
        self.emit(StmtKind::While(Expr::all([goes_on, has_more]), block), span);
        Ok(())
    }
}
