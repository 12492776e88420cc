//! The values of expressions.

use super::{Fault, Interpreter};
use crate::ir::{Expr, Place, VariableId};

pub type Evaluated<T> = Result<T, Box<Fault>>;

impl Interpreter<'_> {
    pub fn holds(&self, condition: &Expr, state: &[i64]) -> Evaluated<bool> {
        Ok(self.evaluate(condition, state)? != 0)
    }

    /// Leaves are most of what is evaluated, so they are spared a call.
    #[inline(always)]
    pub fn evaluate(&self, expr: &Expr, state: &[i64]) -> Evaluated<i64> {
        match expr {
            Expr::Int(value) => Ok(*value),
            Expr::Read(place) => Ok(state[self.locate(place, state)?]),
            compound => self.combine(compound, state),
        }
    }

    fn combine(&self, expr: &Expr, state: &[i64]) -> Evaluated<i64> {
        Ok(match expr {
            Expr::Bool(value) => (*value).into(),
            Expr::Member(_, index) => *index as i64,
            Expr::Int(_) | Expr::Read(_) => self.evaluate(expr, state)?,
            Expr::Not(operand) => (!self.holds(operand, state)?).into(),
            Expr::All(operands) | Expr::Any(operands) => {
                let decisive = matches!(expr, Expr::Any(_));
                for operand in operands {
                    if self.holds(operand, state)? == decisive {
                        return Ok(decisive.into());
                    }
                }
                (!decisive).into()
            }
            Expr::Binary(operator, left, right) => {
                let (left, right) = (self.evaluate(left, state)?, self.evaluate(right, state)?);
                operator.apply(left, right).ok_or_else(|| Box::new(Fault::DivisionByZero))?
            }
            Expr::Case(arms, otherwise) => {
                for (condition, value) in arms {
                    if self.holds(condition, state)? {
                        return self.evaluate(value, state);
                    }
                }
                self.evaluate(otherwise, state)?
            }
            Expr::Within(operand, allowed) => match self.evaluate(operand, state)? {
                value if allowed.contains(value) => value,
                value => {
                    let outside = Fault::Value { value, allowed: *allowed, target: None };
                    return Err(self.undefined(operand, value, state).unwrap_or(outside).into());
                }
            },
            Expr::Length(queue) => state[self.cells.first(*queue)],
            Expr::Holds { queue, pattern, anywhere } => self.find(*queue, pattern, *anywhere, state)?.is_some().into(),
            Expr::Took(_) => unreachable!("`pass::remember_steps` turns steps into state"),
            Expr::Passes(_) => 0,
        })
    }

    #[cold]
    fn undefined(&self, operand: &Expr, value: i64, state: &[i64]) -> Option<Fault> {
        let Expr::Read(place) = operand else { return None };
        let position = self.evaluate_all(&place.indices, state).ok()?;
        let is_undefined = self.model[place.variable].element().legend()?.undefined == Some(value);
        is_undefined.then(|| Fault::Undefined(self.model.element_name(place.variable, &position)))
    }

    pub(super) fn evaluate_all(&self, exprs: &[Expr], state: &[i64]) -> Evaluated<Vec<i64>> {
        exprs.iter().map(|expr| self.evaluate(expr, state)).collect()
    }

    #[inline(always)]
    pub(super) fn locate(&self, place: &Place, state: &[i64]) -> Evaluated<usize> {
        let offset = if place.indices.is_empty() { 0 } else { self.offset(place, state)? };
        Ok(self.cells.first(place.variable) + offset)
    }

    fn offset(&self, place: &Place, state: &[i64]) -> Evaluated<usize> {
        let mut offset = 0;
        for (index, &allowed) in place.indices.iter().zip(&self.dimensions[place.variable.0]) {
            let value = if let Expr::Int(value) = index { *value } else { self.evaluate(index, state)? };
            if !allowed.contains(value) {
                return Err(Fault::Index { value, allowed, array: self.model.full_name(place.variable) }.into());
            }
            offset = offset * allowed.count() as usize + (value - allowed.low) as usize;
        }
        Ok(offset)
    }

    /// The position of the first message that has these fields.
    pub(super) fn find(
        &self,
        variable: VariableId,
        pattern: &[Option<Expr>],
        anywhere: bool,
        state: &[i64],
    ) -> Evaluated<Option<usize>> {
        let wanted = pattern.iter().map(|field| field.as_ref().map(|expr| self.evaluate(expr, state)).transpose());
        let wanted: Vec<_> = wanted.collect::<Result<_, _>>()?;
        let matches = |message: Vec<i64>| {
            message.iter().zip(&wanted).all(|(field, wanted)| wanted.is_none_or(|value| value == *field))
        };
        Ok(self.messages(variable, state).into_iter().take(if anywhere { usize::MAX } else { 1 }).position(matches))
    }

    /// What a queue holds, first message first.
    pub fn messages(&self, variable: VariableId, state: &[i64]) -> Vec<Vec<i64>> {
        let (queue, cells) = (self.model[variable].queue(), &state[self.cells.range(variable)]);
        let message = |position| (0..queue.fields.len()).map(|field| cells[queue.cell(position, field)]).collect();
        (0..cells[0] as usize).map(message).collect()
    }
}
