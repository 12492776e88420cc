//! Multisets: arrays whose places are taken or free, and which are put in order at the end of each step.

use super::repeat::Steps;
use super::types::Ty;
use super::value::{Location, mismatch};
use super::{Lowered, Lowering};
use crate::front::murphi::syntax::{self, Selection};
use crate::ir::{Bag, Expr, Operator, Scalar, Stmt, StmtKind};
use crate::source::Span;

/// A multiset, with how many places it has and the type of its elements.
pub struct Set {
    location: Location,
    pub places: usize,
    element: Ty,
}

impl Set {
    fn flag(&self, index: Expr) -> Location {
        self.location.at(index, &Ty::Bool)
    }

    pub fn is_taken(&self, index: Expr) -> Expr {
        Expr::Read(self.flag(index).place()).is_nonzero()
    }

    fn element(&self, index: Expr) -> Location {
        self.location.field(1, &self.element).at(index, &self.element)
    }

    pub fn steps(&self) -> Steps {
        Steps::through(&Ty::Slot(self.places))
    }
}

impl Lowering<'_> {
    /// Notes the multisets in a variable of the state, inner ones first.
    pub(super) fn note_multisets(&mut self, ty: &Ty, first: usize, dimension: usize) {
        match ty {
            Ty::Record(fields) => {
                fields.iter().fold(first, |first, (_, ty)| {
                    self.note_multisets(ty, first, dimension);
                    first + ty.leaf_count()
                });
            }
            Ty::Array(_, element) => self.note_multisets(element, first, dimension + 1),
            Ty::Multiset(_, element) => {
                self.note_multisets(element, first + 1, dimension + 1);
                self.bags.push(Bag { variables: first..first + ty.leaf_count(), dimension });
            }
            _ => {}
        }
    }

    pub(super) fn set(&mut self, expr: &syntax::Expr, is_changed: bool) -> Lowered<Set> {
        let location = if is_changed { self.target(expr)? } else { self.location(expr)? };
        let Ty::Multiset(places, element) = location.ty.clone() else {
            return Err(mismatch(expr.span, "a multiset", &location.ty));
        };
        Ok(Set { location: self.pinned(location, expr.span), places, element: (*element).clone() })
    }

    pub(super) fn add(&mut self, element: &syntax::Expr, set: &syntax::Expr, span: Span) -> Lowered<()> {
        let (value, set) = (self.value(element)?, self.set(set, true)?);
        let last = Expr::Int(set.places as i64 - 1);
        let free = (0..set.places as i64 - 1).map(Expr::Int).map(|index| (!set.is_taken(index.clone()), index));
        let index = self.held(Expr::case(free, last), span);
        self.block.extend(Stmt::require(!set.is_taken(index.clone()), || "the multiset is full".into(), span));
        self.store(&set.element(index.clone()), value, true, span)?;
        self.emit(StmtKind::Assign(set.flag(index).place(), Expr::Int(1)), span);
        Ok(())
    }

    pub(super) fn remove(&mut self, index: &syntax::Expr, set: &syntax::Expr, span: Span) -> Lowered<()> {
        let (position, set) = (self.simple(index)?, self.set(set, true)?);
        let position = self.renumbered(position, &Ty::Slot(set.places), index.span)?;
        self.vacate(&set, position, span)
    }

    fn vacate(&mut self, set: &Set, index: Expr, span: Span) -> Lowered<()> {
        self.emit(StmtKind::Assign(set.flag(index.clone()).place(), Expr::Int(0)), span);
        self.undefine(&set.element(index), span)
    }

    fn is_selected(&mut self, selection: &Selection, set: &Set, index: Expr, span: Span) -> Lowered<Expr> {
        self.bind(&selection.index, set.steps().value(index.clone()));
        let condition = self.apart(|this| this.condition(&selection.condition));
        self.locals.pop();
        Ok(self.junction(true, vec![(Vec::new(), set.is_taken(index)), condition?], span))
    }

    pub(super) fn remove_all(&mut self, selection: &Selection, span: Span) -> Lowered<()> {
        let set = self.set(&selection.set, true)?;
        // All are picked before any goes, so that their order has no say.
        let picked = self.scratch_variable("picked", &Ty::Array(Ty::Slot(set.places).into(), Ty::Bool.into()), span);
        self.repeat(&set.steps(), span, &mut |this, index| {
            let is_picked = this.is_selected(selection, &set, index.clone(), span)?;
            this.emit(StmtKind::Assign(picked.at(index, &Ty::Bool).place(), is_picked.counted()), span);
            Ok(())
        })?;
        self.repeat(&set.steps(), span, &mut |this, index| {
            let is_picked = Expr::Read(picked.at(index.clone(), &Ty::Bool).place()).is_nonzero();
            let (removal, ()) = this.apart(|this| this.vacate(&set, index, span))?;
            this.block.extend(Stmt::branch(is_picked, removal, Vec::new(), span));
            Ok(())
        })
    }

    pub(super) fn count(&mut self, selection: &Selection, span: Span) -> Lowered<Expr> {
        const MOST_ADDED_UP: usize = 64;
        let set = self.set(&selection.set, false)?;
        if set.places <= MOST_ADDED_UP {
            let each = (0..set.places as i64)
                .map(|index| Ok(self.is_selected(selection, &set, Expr::Int(index), span)?.counted()));
            return each
                .collect::<Lowered<Vec<_>>>()
                .map(|ones| ones.into_iter().fold(Expr::Int(0), |sum, one| Expr::binary(Operator::Add, sum, one)));
        }
        let total = self.temporary(Scalar::range(0, set.places as i64), span);
        self.emit(StmtKind::Assign(total.into(), Expr::Int(0)), span);
        self.repeat(&set.steps(), span, &mut |this, index| {
            let one = this.is_selected(selection, &set, index, span)?.counted();
            this.emit(StmtKind::Assign(total.into(), Expr::binary(Operator::Add, Expr::read(total), one)), span);
            Ok(())
        })?;
        Ok(Expr::read(total))
    }
}
