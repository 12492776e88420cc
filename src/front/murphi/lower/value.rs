//! Values, the places that hold them, and copying between those.

use std::collections::HashMap;

use super::repeat::Steps;
use super::types::Ty;
use super::{Lowered, Lowering};
use crate::ir::{Bounds, Expr, Operator, Place, Role, Scalar, StmtKind, Type, Variable, VariableId};
use crate::source::{Diagnostic, Span};

#[derive(Clone)]
pub enum Value {
    /// Never undefined. A boolean is a condition, and all else a number.
    Simple(Ty, Expr),
    Stored(Location),
    Undefined,
}

/// A variable, or a part of one.
#[derive(Clone)]
pub struct Location {
    pub ty: Ty,
    /// The IR variable of its first leaf. The others follow.
    pub first: usize,
    pub indices: Vec<Expr>,
    pub is_read_only: bool,
}

/// Scratch variables are used again once their statement is over.
#[derive(Default)]
pub struct Scratch {
    free: HashMap<Use, Vec<usize>>,
    in_use: Vec<(Use, usize)>,
    pub state_cells: u64,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Use {
    Variable(String, Ty),
    /// It is written in one place, and has no "undefined".
    Temporary(Scalar),
}

impl Scratch {
    pub fn mark(&self) -> usize {
        self.in_use.len()
    }

    pub fn is_in_use(&self, VariableId(id): VariableId) -> bool {
        let leaves = |key: &Use| if let Use::Variable(_, ty) = key { ty.leaf_count() } else { 1 };
        self.in_use.iter().any(|(key, first)| (*first..first + leaves(key)).contains(&id))
    }

    pub fn release(&mut self, mark: usize) {
        self.in_use.drain(mark..).rev().for_each(|(key, first)| self.free.entry(key).or_default().push(first));
    }
}

impl Location {
    pub fn place(&self) -> Place {
        Place { variable: VariableId(self.first), indices: self.indices.clone() }
    }

    /// The part of a record that comes after so many leaves.
    pub fn field(&self, leaves: usize, ty: &Ty) -> Self {
        Self { ty: ty.clone(), first: self.first + leaves, ..self.clone() }
    }

    pub fn at(&self, index: Expr, element: &Ty) -> Self {
        Self { ty: element.clone(), indices: [&self.indices[..], &[index]].concat(), ..*self }
    }

    /// A simple value, which must be defined.
    pub fn read(&self, bounds: Bounds) -> Expr {
        decoded(&self.ty, Expr::Within(Expr::Read(self.place()).into(), bounds))
    }
}

/// The value of a type that has a number.
pub fn decoded(ty: &Ty, number: Expr) -> Expr {
    if *ty == Ty::Bool { number.is_nonzero() } else { number }
}

pub fn encoded(ty: &Ty, value: Expr) -> Expr {
    match (ty, value) {
        (Ty::Bool, Expr::Binary(Operator::NotEqual, number, zero))
            if *zero == Expr::Int(0) && matches!(*number, Expr::Within(_, Bounds::BOOL)) =>
        {
            *number
        }
        (Ty::Bool, condition) => condition.counted(),
        (_, number) => number,
    }
}

pub fn mismatch(span: Span, expected: impl std::fmt::Display, found: &Ty) -> Diagnostic {
    Diagnostic::at(span, format!("expected {expected}, but this is {found}"))
}

impl Lowering<'_> {
    pub(super) fn new_variable(&mut self, name: &str, ty: &Ty, role: Role, span: Span) -> Location {
        let first = self.model.variables.len();
        self.model.variables.extend(ty.leaves().into_iter().map(|leaf| Variable {
            name: format!("{name}{}", leaf.path.trim_end_matches("[]")),
            owner: None,
            // That a place of a multiset is taken shows in its values.
            role: if role == Role::Declared && leaf.element.legend().is_none() { Role::Internal } else { role },
            ty: Type::Data { indices: leaf.dimensions, element: leaf.element },
            span,
        }));
        Location { ty: ty.clone(), first, indices: Vec::new(), is_read_only: false }
    }

    fn reserve(&mut self, key: Use, make: impl FnOnce(&mut Self) -> usize) -> usize {
        let first = self.scratch.free.get_mut(&key).and_then(Vec::pop).unwrap_or_else(|| make(self));
        self.scratch.in_use.push((key, first));
        first
    }

    pub(super) fn scratch_variable(&mut self, name: &str, ty: &Ty, span: Span) -> Location {
        let key = Use::Variable(name.into(), ty.clone());
        let first = self.reserve(key, |this| this.new_variable(name, ty, Role::Scratch, span).first);
        Location { ty: ty.clone(), first, indices: Vec::new(), is_read_only: false }
    }

    pub(super) fn temporary(&mut self, ty: Scalar, span: Span) -> VariableId {
        let make = |this: &mut Self| this.model.add_variable(Variable::scratch("temporary", ty.clone(), span)).0;
        VariableId(self.reserve(Use::Temporary(ty.clone()), make))
    }

    /// An expression for the value that one has now, whatever is assigned later.
    pub(super) fn held(&mut self, value: Expr, span: Span) -> Expr {
        let is_held = |id: VariableId| self.model[id].name == "temporary" && !self.model[id].in_state();
        if value.constant().is_some() || matches!(&value, Expr::Read(place) if is_held(place.variable)) {
            return value;
        }
        let copy = self.temporary(self.model.type_of(&value), span);
        self.emit(StmtKind::Assign(copy.into(), value), span);
        Expr::read(copy)
    }

    /// The same place, whatever is assigned later.
    pub(super) fn pinned(&mut self, location: Location, span: Span) -> Location {
        if self.is_pure && location.indices.iter().flat_map(Expr::reads).all(|id| self.model[id].in_state()) {
            return location;
        }
        let dimensions = self.model.variables.get(location.first).map_or(Vec::new(), |own| own.indices().to_vec());
        let indices = location.indices.into_iter().zip(dimensions).map(|(index, ty)| {
            let checked = self.model.within(index, ty.bounds());
            self.held(checked, span)
        });
        Location { indices: indices.collect(), ..location }
    }

    /// The number that a simple value has in a type, which may lie outside that type's.
    pub(super) fn renumbered(&mut self, (from, value): (Ty, Expr), to: &Ty, span: Span) -> Lowered<Expr> {
        let renumbered = match (&from, to) {
            (Ty::Bool, Ty::Bool) | (Ty::Range(_), Ty::Range(_)) => Some(encoded(&from, value)),
            (Ty::Slot(own), Ty::Slot(other)) if own == other => Some(value),
            (Ty::Symbols(own), Ty::Symbols(other)) => match (own.as_scalarset(), other.as_scalarset()) {
                (Some(a), Some(b)) if a != b && a.count == b.count && !self.is_stanford => {
                    self.model.order.asymmetric.extend([a.origin, b.origin]);
                    Some(value)
                }
                _ => own.renumber(&value, other),
            },
            _ => None,
        };
        renumbered.ok_or_else(|| mismatch(span, to, &from))
    }

    /// With `keeps_undefined`, a simple value may be undefined. The parts of a record or an array always may.
    pub(super) fn store(&mut self, target: &Location, value: Value, keeps_undefined: bool, span: Span) -> Lowered<()> {
        let number = match (value, target.ty.bounds()) {
            (Value::Undefined, _) => return self.undefine(target, span),
            (Value::Stored(source), None) => return self.copy(target, source, span),
            (Value::Simple(ty, _), None) => return Err(mismatch(span, &target.ty, &ty)),
            (Value::Stored(source), Some(_)) if keeps_undefined && source.ty == target.ty => Expr::Read(source.place()),
            (value, Some(bounds)) => {
                let is_undefined = match &value {
                    Value::Stored(source) if keeps_undefined => self.is_undefined(source),
                    _ => Expr::FALSE,
                };
                let simple = self.simple_value(value, span)?;
                let number = self.renumbered(simple, &target.ty, span)?;
                Expr::if_else(is_undefined, Expr::Int(bounds.low - 1), self.model.within(number, bounds))
            }
        };
        self.emit(StmtKind::Assign(target.place(), number), span);
        Ok(())
    }

    pub(super) fn is_undefined(&self, simple: &Location) -> Expr {
        Expr::Read(simple.place()).equals(Expr::Int(simple.ty.bounds().map_or(0, |bounds| bounds.low - 1)))
    }

    fn copy(&mut self, target: &Location, source: Location, span: Span) -> Lowered<()> {
        if !target.ty.is_shaped_like(&source.ty) {
            return Err(mismatch(span, &target.ty, &source.ty));
        }
        let (target, source) = (self.pinned(target.clone(), span), self.pinned(source, span));
        self.each_cell(&target.ty, &Cell::default(), span, &mut |this, cell| {
            this.emit(StmtKind::Assign(cell.of(&target), Expr::Read(cell.of(&source))), span);
        })
    }

    pub(super) fn undefine(&mut self, target: &Location, span: Span) -> Lowered<()> {
        self.fill(target, span, |element| element.bounds().low)
    }

    /// Gives each simple part its first value, and empties each multiset.
    pub(super) fn clear(&mut self, target: &Location, span: Span) -> Lowered<()> {
        let variables = &self.model.variables[target.first..][..target.ty.leaf_count()];
        let legends = variables.iter().filter_map(|own| own.element().legend());
        // The first value of a scalarset is no longer like the others.
        let singled_out = legends.flat_map(|legend| legend.families.iter().filter(|(_, values)| values.low == 0));
        let singled_out = singled_out.filter(|_| !self.is_rehearsal).map(|(origin, _)| *origin);
        self.model.order.asymmetric.extend(singled_out.collect::<Vec<_>>());
        self.fill(target, span, |element| element.bounds().low + i64::from(element.legend().is_some()))
    }

    fn fill(&mut self, target: &Location, span: Span, value: fn(&Scalar) -> i64) -> Lowered<()> {
        let target = if target.ty.bounds().is_some() { target.clone() } else { self.pinned(target.clone(), span) };
        self.each_cell(&target.ty, &Cell::default(), span, &mut |this, cell| {
            let place = cell.of(&target);
            let element = this.model[place.variable].element();
            let value = if cell.is_in_multiset { element.bounds().low } else { value(element) };
            this.emit(StmtKind::Assign(place, Expr::Int(value)), span);
        })
    }

    /// Visits the simple parts of a type, in loops where there are many.
    pub(super) fn each_cell(
        &mut self,
        ty: &Ty,
        at: &Cell,
        span: Span,
        visit: &mut dyn FnMut(&mut Self, &Cell),
    ) -> Lowered<()> {
        let inside = |index| Cell { indices: [&at.indices[..], &[index]].concat(), ..*at };
        self.part(span, |this| match ty {
            Ty::Record(fields) => {
                let mut field = at.clone();
                for (_, ty) in &**fields {
                    this.each_cell(ty, &field, span, visit)?;
                    field.leaf += ty.leaf_count();
                }
                Ok(())
            }
            Ty::Array(index, element) => this.repeat(&Steps::through(index), span, &mut |this, index| {
                this.each_cell(element, &inside(index), span, visit)
            }),
            Ty::Multiset(places, element) => {
                this.repeat(&Steps::through(&Ty::Slot(*places)), span, &mut |this, index| {
                    let taken = Cell { is_in_multiset: true, ..inside(index) };
                    visit(this, &taken);
                    this.each_cell(element, &Cell { leaf: taken.leaf + 1, ..taken }, span, visit)
                })
            }
            _ => {
                visit(this, at);
                Ok(())
            }
        })
    }
}

/// Where a simple part lies within a value.
#[derive(Clone, Default)]
pub struct Cell {
    leaf: usize,
    indices: Vec<Expr>,
    is_in_multiset: bool,
}

impl Cell {
    pub fn of(&self, whole: &Location) -> Place {
        Place { variable: VariableId(whole.first + self.leaf), indices: [&whole.indices[..], &self.indices].concat() }
    }
}
