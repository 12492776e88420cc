//! Statements.

use super::declare::refuse_duplicates;
use super::value::{Location, Value};
use super::{Lowered, Lowering};
use crate::front::murphi::syntax::{self, Body, Category, Declaration, Name, Property, StmtKind as Written, Variables};
use crate::ir::{Block, Expr, Scalar, Stmt, StmtKind};
use crate::source::{Diagnostic, Span};

/// One way through an `if` or a `switch`: what has to run before its condition, the condition, and its statements.
type Arm = (Block, Expr, Block);

impl Lowering<'_> {
    pub(super) fn body(&mut self, body: &Body) -> Lowered<()> {
        if self.is_rehearsal {
            refuse_duplicates(body.locals.iter().flat_map(|local| match local {
                Declaration::Constant(names, _)
                | Declaration::Type(names, _)
                | Declaration::Variable(Variables { names, .. }) => names,
            }))?;
        }
        body.locals.iter().try_for_each(|local| self.declare(local, false))?;
        self.stmts(&body.stmts)
    }

    fn stmts(&mut self, stmts: &[syntax::Stmt]) -> Lowered<()> {
        for stmt in stmts {
            // What follows a `return` need not be written out, and may be a recursion without end.
            if self.has_returned() && !self.is_rehearsal {
                break;
            }
            self.part(stmt.span, |this| this.scoped(|this| this.stmt(&stmt.kind, stmt.span)))?;
        }
        Ok(())
    }

    fn block_of(&mut self, stmts: &[syntax::Stmt]) -> Lowered<Block> {
        self.apart(|this| this.stmts(stmts)).map(|(block, ())| block)
    }

    fn stmt(&mut self, stmt: &Written, span: Span) -> Lowered<()> {
        match stmt {
            Written::Assign(target, value) => {
                let (target, value) = (self.target(target)?, self.value(value)?);
                self.store(&target, value, self.is_stanford, span)?;
            }
            Written::If(arms, otherwise) => {
                self.choice(arms, otherwise, span, &mut |this, condition| this.condition(condition))?
            }
            Written::Switch(subject, arms, otherwise) => {
                let (ty, value) = self.simple(subject)?;
                let subject = Value::Simple(ty, self.held(value, subject.span));
                self.choice(arms, otherwise, span, &mut |this, labels| {
                    let tests = labels.iter().map(|label| {
                        this.apart(|this| {
                            this.value(label).and_then(|value| this.are_equal(subject.clone(), value, label.span))
                        })
                    });
                    tests.collect::<Lowered<_>>().map(|tests| this.junction(false, tests, span))
                })?;
            }
            Written::For(quantifier, body) => {
                let steps = self.steps(quantifier)?;
                self.for_loop(&steps, span, &mut |this, index| {
                    this.bind(&quantifier.name, steps.value(index));
                    this.stmts(body)
                })?;
            }
            Written::While(condition, body) => self.while_loop(condition, body, span)?,
            Written::Alias(binders, body) => {
                for binder in binders {
                    if let syntax::Binder::Alias(names, value) = binder {
                        self.alias(names, value)?;
                    }
                }
                self.stmts(body)?;
            }
            Written::Call(name, arguments) => {
                // A result that nobody wants may still be a run-time error.
                if let Some(Value::Simple(_, result)) = self.call(name, arguments, span)? {
                    self.check_value(result, span);
                }
            }
            Written::Clear(target) => self.target(target).and_then(|target| self.clear(&target, span))?,
            Written::Undefine(target) => self.target(target).and_then(|target| self.undefine(&target, span))?,
            Written::Error(message) => self.emit(StmtKind::Require(Expr::FALSE, Some(message.clone())), span),
            Written::Property(property) => self.local_property(property, span)?,
            Written::Put(value) => {
                if let Some(Value::Simple(_, value)) = value.as_ref().map(|value| self.value(value)).transpose()? {
                    self.check_value(value, span);
                }
            }
            Written::Return(value) => self.leave(value.as_ref(), span)?,
            Written::Add { element, set } => self.add(element, set, span)?,
            Written::Remove { index, set } => self.remove(index, set, span)?,
            Written::RemoveAll(selection) => self.remove_all(selection, span)?,
        }
        Ok(())
    }

    /// Evaluates something only for the run-time error that it may be.
    pub(super) fn check_value(&mut self, value: Expr, span: Span) {
        if value.may_fail() {
            let test = if self.model.type_of(&value) == Scalar::Bool { value } else { value.is_nonzero() };
            self.emit(StmtKind::If(test, Vec::new(), Vec::new()), span);
        }
    }

    pub(super) fn target(&mut self, expr: &syntax::Expr) -> Lowered<Location> {
        let location = self.location(expr)?;
        if location.is_read_only {
            let error = Diagnostic::at(expr.span, format!("`{}` cannot be changed", self.sources.quote(expr.span)));
            return Err(error.hint("a parameter can be changed only if it is marked `var`"));
        }
        Ok(location)
    }

    pub(super) fn alias(&mut self, names: &[Name], value: &syntax::Expr) -> Lowered<()> {
        let value = self.value(value).map(|own| self.frozen(own, value.span))?;
        names.iter().for_each(|name| self.bind(name, value.clone()));
        Ok(())
    }

    /// The same value or the same place, whatever is assigned later.
    pub(super) fn frozen(&mut self, value: Value, span: Span) -> Value {
        const LARGEST_COPIED: usize = 40;
        match value {
            Value::Stored(location) => Value::Stored(self.pinned(location, span)),
            Value::Simple(ty, value)
                if self.is_pure
                    && value.size() <= LARGEST_COPIED
                    && value.reads().iter().all(|id| self.model[*id].in_state()) =>
            {
                self.check_value(value.clone(), span);
                Value::Simple(ty, value)
            }
            Value::Simple(ty, value) => Value::Simple(ty, self.held(value, span)),
            Value::Undefined => Value::Undefined,
        }
    }

    fn choice<T>(
        &mut self,
        written: &[(T, Vec<syntax::Stmt>)],
        otherwise: &[syntax::Stmt],
        span: Span,
        test: &mut dyn FnMut(&mut Self, &T) -> Lowered<Expr>,
    ) -> Lowered<()> {
        let (mut arms, mut is_open): (Vec<Arm>, _) = (Vec::new(), true);
        for (condition, stmts) in written {
            let (before, condition) = self.apart(|this| test(this, condition))?;
            let is_dead = condition == Expr::FALSE && !self.is_rehearsal;
            is_open = condition != Expr::TRUE || self.is_rehearsal;
            arms.push((before, condition, if is_dead { Vec::new() } else { self.block_of(stmts)? }));
            if !is_open {
                break;
            }
        }
        let (mut rest, mut plain) = (if is_open { self.block_of(otherwise)? } else { Vec::new() }, Vec::new());
        while let Some((mut before, condition, block)) = arms.pop() {
            plain.push((condition, block));
            if !before.is_empty() || arms.is_empty() {
                before.extend(Stmt::cases(plain.drain(..).rev().collect(), rest, span));
                rest = before;
            }
        }
        self.block.extend(rest);
        Ok(())
    }

    fn while_loop(&mut self, condition: &syntax::Expr, body: &[syntax::Stmt], span: Span) -> Lowered<()> {
        let ((mut before, condition), body) = (self.apart(|this| this.condition(condition))?, self.block_of(body)?);
        if before.is_empty() {
            self.emit(StmtKind::While(condition, body), span);
            return Ok(());
        }
        let goes_on = self.temporary(Scalar::Bool, span);
        let set = |value| StmtKind::Assign(goes_on.into(), Expr::Bool(value)).at(span);
        before.extend(Stmt::branch(condition, body, vec![set(false)], span));
        self.block.extend([set(true), StmtKind::While(Expr::read(goes_on), before).at(span)]);
        Ok(())
    }

    fn local_property(&mut self, Property { category, name, condition }: &Property, span: Span) -> Lowered<()> {
        let condition = self.condition(condition)?;
        match category {
            Category::Liveness => {
                return Err(Diagnostic::at(span, "`liveness` is no statement").hint("put it outside the rules"));
            }
            Category::Assert | Category::Assume if self.is_observing => {
                self.emit(StmtKind::Require(condition, name.clone()), span)
            }
            Category::Assert => self.emit(StmtKind::Assert(condition), span),
            Category::Assume => self.emit(StmtKind::Assume(condition), span),
            Category::Cover => {
                let mark = StmtKind::Mark(self.covers.insert_full(span, name.clone()).0).at(span);
                self.block.extend(Stmt::branch(condition, vec![mark], Vec::new(), span));
            }
        }
        Ok(())
    }
}
