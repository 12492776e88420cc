//! Constants, types and variables.

use std::rc::Rc;

use itertools::Itertools;

use super::types::{Part, Symbols, Ty};
use super::value::{Location, Value};
use super::{Lowered, Lowering, Meaning};
use crate::front::murphi::syntax::{self, Declaration, Name, TypeExpr, TypeKind, Variables};
use crate::ir::{Bounds, Expr, Role};
use crate::source::parsing::{MAX_NESTING, too_deep};
use crate::source::{Diagnostic, Span};

/// How many simple values a variable, or the whole state, may have.
const MOST_CELLS: u64 = 1 << 20;

impl Lowering<'_> {
    pub(super) fn declare(&mut self, declaration: &Declaration, is_global: bool) -> Lowered<()> {
        match declaration {
            Declaration::Constant(names, value) => {
                let (ty, value) = self.constant(value)?;
                for name in names {
                    let value =
                        if is_global { self.as_set(name, &ty)?.unwrap_or(value.clone()) } else { value.clone() };
                    self.define(name, Meaning::Value(Value::Simple(ty.clone(), value)), is_global)?;
                }
            }
            Declaration::Type(names, ty) => {
                let ty = self.named_type(ty, &names[0].text, is_global)?;
                names.iter().try_for_each(|name| self.define(name, Meaning::Type(ty.clone()), is_global))?;
            }
            Declaration::Variable(Variables { names, ty }) => {
                let ty = self.named_type(ty, &names[0].text, is_global)?;
                for name in names {
                    let location =
                        if is_global { self.state_variable(name, &ty)? } else { self.local_variable(name, &ty)? };
                    self.define(name, Meaning::Value(Value::Stored(location)), is_global)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn define(&mut self, name: &Name, meaning: Meaning, is_global: bool) -> Lowered<()> {
        if !is_global {
            self.locals.push((name.clone(), meaning));
            return Ok(());
        }
        self.globals
            .insert(name.text.clone(), (meaning, name.span))
            .map_or(Ok(()), |(_, first)| Err(declared_twice(name, first)))
    }

    fn state_variable(&mut self, name: &Name, ty: &Ty) -> Lowered<Location> {
        self.scratch.state_cells += ty.cell_count();
        if self.scratch.state_cells > MOST_CELLS {
            return Err(too_many_cells(name.span));
        }
        let location = self.new_variable(&name.text, ty, Role::Declared, name.span);
        self.note_multisets(ty, location.first, 0);
        Ok(location)
    }

    fn local_variable(&mut self, name: &Name, ty: &Ty) -> Lowered<Location> {
        let location = self.scratch_variable(&name.text, ty, name.span);
        self.undefine(&location, name.span).map(|()| location)
    }

    /// The value that `--set` gives a constant.
    fn as_set(&mut self, name: &Name, ty: &Ty) -> Lowered<Option<Expr>> {
        let Some((_, text)) = self.settings.constants.iter().rfind(|(own, _)| **own == *name.text) else {
            return Ok(None);
        };
        self.changed.insert(name.text.to_string());
        let value = match ty {
            Ty::Bool => text.to_lowercase().parse().ok().map(Expr::Bool),
            Ty::Symbols(own) => {
                own.names().iter().position(|member| member == text).map(|index| Expr::Int(index as i64))
            }
            _ => text.parse::<i32>().ok().map(|value| Expr::Int(value.into())),
        };
        let error =
            || Diagnostic::at(name.span, format!("cannot set `{}` to `{text}`", name.text)).hint(format!("it is {ty}"));
        value.map(Some).ok_or_else(error)
    }

    pub(super) fn refuse_unknown_constants(&self) -> Lowered<()> {
        let Some((name, _)) = self.settings.constants.iter().find(|(name, _)| !self.changed.contains(name)) else {
            return Ok(());
        };
        let constants =
            self.globals.iter().filter(|(_, (meaning, _))| matches!(meaning, Meaning::Value(Value::Simple(..))));
        let error = Diagnostic::new(format!("there is no constant `{name}` to set"));
        Err(error.suggest(name, constants.map(|(name, _)| &**name), "`--set` changes what `const` declares"))
    }

    fn constant(&mut self, expr: &syntax::Expr) -> Lowered<(Ty, Expr)> {
        match self.apart(|this| this.simple(expr))? {
            (block, (ty, value)) if block.is_empty() && value.constant().is_some() => Ok((ty, value)),
            (_, (_, value)) if value.reads().is_empty() && value.may_fail() => {
                Err(Diagnostic::at(expr.span, "this constant has no value").hint("it divides by zero, or is too large"))
            }
            _ => {
                Err(Diagnostic::at(expr.span, "this is not constant")
                    .hint("it may use only numbers and earlier constants"))
            }
        }
    }

    fn integer(&mut self, expr: &syntax::Expr) -> Lowered<i64> {
        let (ty, value) = self.constant(expr)?;
        Ok(self.number_of((ty, value), expr.span)?.constant().unwrap_or(0))
    }

    fn size(&mut self, expr: &syntax::Expr) -> Lowered<usize> {
        match self.integer(expr)? {
            ..=0 => Err(Diagnostic::at(expr.span, "this size is not positive")),
            size if size as u64 > MOST_CELLS => Err(too_many_cells(expr.span)),
            size => Ok(size as usize),
        }
    }

    pub(super) fn ty(&mut self, ty: &TypeExpr) -> Lowered<Ty> {
        self.named_type(ty, "value", false)
    }

    pub(super) fn simple_type(&mut self, written: &TypeExpr, name: &str, is_global: bool) -> Lowered<Ty> {
        let ty = self.named_type(written, name, is_global)?;
        let error = Diagnostic::at(written.span, format!("expected a simple type, but this is {ty}"));
        ty.bounds().map(|_| ty).ok_or_else(|| error.hint("use a range, `boolean`, an enumeration or a scalarset"))
    }

    /// The values of a scalarset are named after it.
    fn named_type(&mut self, written: &TypeExpr, name: &str, is_global: bool) -> Lowered<Ty> {
        let span = written.span;
        let symbols = |names: Vec<String>, is_scalarset| {
            Ty::Symbols(Symbols::new(vec![Part { origin: span, count: names.len(), is_scalarset }], names).into())
        };
        let ty = match &written.kind {
            TypeKind::Boolean => Ty::Bool,
            TypeKind::Named(name) => match self.look_up(name)? {
                Meaning::Type(ty) => return Ok(ty.clone()),
                _ => return Err(Diagnostic::at(span, format!("`{}` is not a type", name.text))),
            },
            TypeKind::Range(low, high) => match (Bounds { low: self.integer(low)?, high: self.integer(high)? }) {
                bounds if bounds.low > bounds.high => {
                    return Err(Diagnostic::at(span, format!("the range {bounds} is empty")));
                }
                bounds if bounds.count() >= 1 << 32 => {
                    return Err(
                        Diagnostic::at(span, "this range is too large").hint("a range has fewer than 2^32 values")
                    );
                }
                bounds => Ty::Range(bounds),
            },
            TypeKind::Enum(members) => {
                let ty = symbols(members.iter().map(|member| member.text.to_string()).collect(), false);
                refuse_duplicates(members)?;
                for (member, number) in members.iter().zip(0..) {
                    self.define(member, Meaning::Value(Value::Simple(ty.clone(), Expr::Int(number))), is_global)?;
                }
                ty
            }
            TypeKind::Scalarset(size) => {
                symbols((0..self.size(size)?).map(|index| format!("{name}_{index}")).collect(), true)
            }
            TypeKind::Union(members) => {
                let members = members.iter().map(|member| match self.named_type(member, name, is_global)? {
                    Ty::Symbols(own) => Ok(own),
                    other => Err(Diagnostic::at(
                        member.span,
                        format!("a union joins enumerations and scalarsets, but this is {other}"),
                    )),
                });
                Ty::Symbols(Symbols::union(members.collect::<Lowered<Vec<_>>>()?.iter().map(|own| &**own)).into())
            }
            TypeKind::Record(groups) => {
                refuse_duplicates(groups.iter().flat_map(|group| &group.names))?;
                let mut fields = Vec::new();
                for Variables { names, ty } in groups {
                    let ty = self.named_type(ty, &names[0].text, is_global)?;
                    fields.extend(names.iter().map(|name| (name.text.clone(), ty.clone())));
                }
                Ty::Record(fields.into())
            }
            TypeKind::Array(index, element) => Ty::Array(
                self.simple_type(index, name, is_global)?.into(),
                self.named_type(element, name, is_global)?.into(),
            ),
            TypeKind::Multiset(size, element) => {
                Ty::Multiset(self.size(size)?, Rc::new(self.named_type(element, name, is_global)?))
            }
        };
        match ty {
            _ if ty.cell_count() > MOST_CELLS => Err(too_many_cells(span)),
            _ if ty.depth() > MAX_NESTING => Err(too_deep(span)),
            _ => Ok(ty),
        }
    }
}

fn too_many_cells(span: Span) -> Diagnostic {
    Diagnostic::at(span, format!("this makes more than {MOST_CELLS} simple values")).hint("make the arrays smaller")
}

fn declared_twice(name: &Name, first: Span) -> Diagnostic {
    let error = Diagnostic::at(name.span, format!("`{}` is declared twice", name.text));
    error.place(first, "first declared here").hint("give one of them another name")
}

pub fn refuse_duplicates<'n>(names: impl IntoIterator<Item = &'n Name>) -> Lowered<()> {
    let sorted = names.into_iter().sorted_by_key(|name| &name.text);
    sorted
        .tuple_windows()
        .find(|(a, b)| a.text == b.text)
        .map_or(Ok(()), |(first, again)| Err(declared_twice(again, first.span)))
}
