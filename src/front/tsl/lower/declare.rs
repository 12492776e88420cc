//! The global names: constants, types, abbreviations, and the families.

use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;

use super::scope::{DataType, Family, Instance, Kind, Scope, Symbol, suffix};
use super::value::Value;
use super::{Lowered, Lowering, Reported};
use crate::front::tsl::syntax::{self, Binder, Item, Name, TypeKind};
use crate::ir::{Bounds, Enumeration, Expr, Scalar, Type, Variable, VariableId};
use crate::source::{Diagnostic, Span};

/// How many scalars the variables may have together.
const MAX_CELLS: usize = 100_000;
const MAX_MEMBERS: usize = 10_000;

impl<'a> Lowering<'a> {
    pub(super) fn declare(&mut self, items: &'a [Item]) {
        for item in items {
            if let Item::Define(define) = item {
                self.add_global(&define.name, Ok(Symbol::Define(define)));
            }
        }
        let mut constants = Vec::new();
        for item in items {
            match item {
                Item::Constants(declared) => {
                    for (name, value) in declared {
                        let value =
                            self.constant(value, &Scope::default()).and_then(|value| self.overridden(name, value));
                        self.add_global(name, value.map(Symbol::Constant));
                        constants.push(name.text.as_str());
                    }
                }
                Item::Type(name, ty) => {
                    let ty = self.data_type(ty, &Scope::default());
                    self.add_global(name, ty.map(Symbol::Type));
                }
                _ => {}
            }
        }
        for (name, _) in self.settings.constants.iter().filter(|(name, _)| !constants.contains(&name.as_str())) {
            let fallback = if constants.is_empty() {
                "it has no constants".into()
            } else {
                format!("its constants are {}", constants.join(", "))
            };
            self.report(Diagnostic::new(format!("--set: the model has no constant `{name}`")).suggest(
                name,
                constants.iter().copied(),
                fallback,
            ));
        }
        for item in items {
            match item {
                Item::Channel(own) => self.add_family(&own.name, Kind::Channel, &own.family, |this, name, scope| {
                    this.add_channel(own, name, &scope)
                }),
                Item::Process(own) => self.add_family(&own.name, Kind::Process, &own.family, |this, name, scope| {
                    this.add_process(own, name, scope)
                }),
                Item::Scheme(own) => self.add_family(&own.name, Kind::Scheme, &own.family, |this, name, scope| {
                    this.add_scheme(own, name, scope)
                }),
                _ => {}
            }
        }
    }

    fn overridden(&mut self, name: &Name, declared: Value) -> Lowered<Value> {
        let Some((_, text)) = self.settings.constants.iter().rfind(|(own, _)| *own == name.text) else {
            return Ok(declared);
        };
        let given = match &declared {
            Value::Scalar(Expr::Int(_)) => text.parse::<i32>().ok().map(|value| Expr::Int(value.into())),
            Value::Scalar(Expr::Bool(_)) => match text.to_lowercase().as_str() {
                "true" | "1" => Some(Expr::TRUE),
                "false" | "0" => Some(Expr::FALSE),
                _ => None,
            },
            Value::Scalar(_) => self.enum_member(text),
            Value::List(..) => None,
        };
        match given {
            Some(value) => Ok(Value::Scalar(value)),
            None => self.fail(
                name.span,
                format!("--set: `{text}` is no value for `{}`", name.text),
                "give one value of the kind that is declared here",
            ),
        }
    }

    fn add_family(
        &mut self,
        name: &'a Name,
        kind: Kind,
        binders: &'a [Binder],
        mut add: impl FnMut(&mut Self, String, Scope<'a>) -> Lowered<usize>,
    ) {
        if self.globals.contains_key(name.text.as_str()) {
            return self.add_global(name, Err(Reported));
        }
        let family = self.instances(binders, &Scope::default()).and_then(|instances| {
            if instances.len() > MAX_MEMBERS {
                return self.fail(
                    name.span,
                    format!("`{}` has more than {MAX_MEMBERS} members", name.text),
                    "make the family smaller",
                );
            }
            let domains = instances.iter().map(|instance| &instance.domains).all_equal_value().ok();
            let domains = domains.filter(|domains| Type::volume(domains) == instances.len()).cloned();
            let mut family = Family { arity: binders.len(), domains, ..Family::default() };
            for Instance { scope, indices, .. } in instances {
                let member = add(self, format!("{}{}", name.text, suffix(&indices)), scope)?;
                family.by_suffix.insert(suffix(&indices), member);
                family.members.push((indices, member));
            }
            Ok(Symbol::Family(kind, Rc::new(family)))
        });
        self.add_global(name, family);
    }

    pub(super) fn add_variable(&mut self, variable: Variable) -> Lowered<VariableId> {
        let cells = match &variable.ty {
            Type::Data { indices, .. } => Type::volume(indices),
            Type::Queue(queue) => 1 + queue.capacity * queue.fields.len(),
        };
        self.cells += cells;
        if self.cells > MAX_CELLS {
            return self.too_many_cells(variable.span);
        }
        Ok(self.model.add_variable(variable))
    }

    fn too_many_cells<T>(&mut self, span: Span) -> Lowered<T> {
        self.fail(
            span,
            format!("a state would have more than {MAX_CELLS} values"),
            "use smaller arrays, channels or families",
        )
    }

    pub(super) fn data_type(&mut self, ty: &'a syntax::Type, scope: &Scope<'a>) -> Lowered<DataType> {
        let element = match &ty.kind {
            TypeKind::Boolean => Scalar::Bool,
            TypeKind::Range(low, high) => match self.range(low, high, scope)? {
                bounds if bounds.low > bounds.high => {
                    return self.fail(ty.span, format!("the range {bounds} is empty"), "the smaller bound comes first");
                }
                bounds => Scalar::Range(bounds),
            },
            TypeKind::Enum(names) => self.enumeration(names)?,
            TypeKind::Array(indices, element) => {
                let indices = self.each(indices, |this, index| this.scalar_type(index, scope));
                let inner = self.data_type(element, scope)?;
                let indices = [indices?, inner.indices].concat();
                if indices.iter().map(|index| index.bounds().count()).fold(1, u64::saturating_mul) > MAX_CELLS as u64 {
                    return self.too_many_cells(ty.span);
                }
                return Ok(DataType { indices, ..inner });
            }
            TypeKind::Named(name) => {
                return match self.globals.get(name.text.as_str()) {
                    Some((Symbol::Type(ty), _)) => Ok(ty.clone()),
                    Some((Symbol::Broken, _)) => Err(Reported),
                    _ => {
                        let types = self.globals.iter().filter(|(_, (symbol, _))| matches!(symbol, Symbol::Type(_)));
                        let fallback = "a type is `boolean`, a range such as `0..7`, `{a, b}`, an `ARRAY`, or a `TYPE` declared before its use";
                        let error = Diagnostic::at(name.span, format!("there is no type `{}`", name.text));
                        Err(self.report(error.suggest(
                            &name.text,
                            types.map(|(name, _)| *name).chain(["boolean"]),
                            fallback,
                        )))
                    }
                };
            }
        };
        Ok(DataType { indices: Vec::new(), element })
    }

    fn scalar_type(&mut self, ty: &'a syntax::Type, scope: &Scope<'a>) -> Lowered<Scalar> {
        match self.data_type(ty, scope)? {
            DataType { indices, element } if indices.is_empty() => Ok(element),
            _ => self.fail(ty.span, "an array cannot be an index", "use a range, `boolean` or an enumeration"),
        }
    }

    /// What a binder runs over. Unlike a variable's type, it may be empty.
    pub(super) fn domain(&mut self, ty: &'a syntax::Type, scope: &Scope<'a>) -> Lowered<Option<Scalar>> {
        match &ty.kind {
            TypeKind::Range(low, high) => {
                Ok(Some(self.range(low, high, scope)?).filter(|own| own.low <= own.high).map(Scalar::Range))
            }
            _ => self.scalar_type(ty, scope).map(Some),
        }
    }

    fn range(&mut self, low: &'a syntax::Expr, high: &'a syntax::Expr, scope: &Scope<'a>) -> Lowered<Bounds> {
        let ends = self.each([low, high], |this, end| match this.constant_integer(end, scope)? {
            value if Bounds::STORABLE.contains(value) => Ok(value),
            value => this.fail(
                end.span,
                format!("{value} is too large for the end of a range"),
                "variables hold 32-bit signed integers",
            ),
        })?;
        Ok(Bounds { low: ends[0], high: ends[1] })
    }

    fn enumeration(&mut self, names: &'a [Name]) -> Lowered<Scalar> {
        if let Some(second) = names.iter().duplicates_by(|name| &name.text).next() {
            let first = names.iter().find(|name| name.text == second.text).unwrap_or(second);
            return Err(self.duplicate(second, first.span));
        }
        let ty = enumeration_of(names.iter().map(|name| name.text.clone()));
        for name in names {
            let known = self.members.entry(&name.text).or_default();
            if !known.contains(&ty) {
                known.push(ty.clone());
            }
        }
        Ok(ty)
    }

    /// A member by its name. If several enumerations have it, it gets a type of its own, which
    /// converts to each of them.
    pub(super) fn enum_member(&self, name: &str) -> Option<Expr> {
        let ty = match &self.members.get(name)?[..] {
            [only] => only.clone(),
            _ => enumeration_of([name.to_owned()]),
        };
        ty.values().find(|value| super::scope::show(value) == name)
    }
}

/// Enumerations with the same members are the same type, so they have no name.
pub fn enumeration_of(members: impl IntoIterator<Item = String>) -> Scalar {
    Scalar::Enum(Arc::new(Enumeration { name: String::new(), members: members.into_iter().collect() }))
}
