//! What names mean, and what may be read where.

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;

use itertools::Itertools;

use super::value::Value;
use super::{Lowered, Lowering, Reported};
use crate::front::tsl::syntax::{self, Binder, Define, Name, Reference, Selector};
use crate::ir::{ComponentId, Expr, Scalar, VariableId};
use crate::source::{Diagnostic, Span};

const LONGEST_QUOTE: usize = 70;

#[derive(Clone)]
pub enum Symbol<'a> {
    Constant(Value),
    Type(DataType),
    Define(&'a Define),
    Variable(VariableId),
    Family(Kind, Rc<Family>),
    /// Its declaration had an error.
    Broken,
}

#[derive(Clone)]
pub struct DataType {
    pub indices: Vec<Scalar>,
    pub element: Scalar,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Process,
    Scheme,
    Channel,
}

impl Kind {
    pub fn word(self) -> &'static str {
        match self {
            Self::Process => "process",
            Self::Scheme => "scheme",
            Self::Channel => "channel",
        }
    }
}

/// Processes, schemes or channels of one name. A single one is a family with no indices.
#[derive(Default)]
pub struct Family {
    pub arity: usize,
    /// Each member's indices, and its number among all of its kind.
    pub members: Vec<(Vec<Expr>, usize)>,
    pub by_suffix: HashMap<String, usize>,
    /// The type of each index, if the family has a member for every combination.
    pub domains: Option<Vec<Scalar>>,
}

/// What an expression may read.
#[derive(Clone, Default)]
pub enum Access {
    #[default]
    Constants,
    /// The variables of one process.
    Agent(ComponentId),
    /// The channels, and the variables of the participants in the scheme with this number.
    Guard(usize),
    /// Every variable and channel.
    Variables,
    /// Locations and steps too.
    Everything,
}

/// What `din` is at some point of a chart.
#[derive(Clone, Default)]
pub enum Din {
    #[default]
    Unavailable,
    /// Nothing has been received yet.
    Outside,
    Received(Vec<VariableId>, Span),
}

#[derive(Clone, Default)]
pub struct Scope<'a> {
    /// Indices and parameters, innermost last.
    pub bindings: Vec<(&'a str, Value)>,
    /// Parameters whose arguments are not values. They still hide what else has their names.
    pub hidden: Vec<&'a str>,
    /// Whose variables and abbreviations need no prefix.
    pub process: Option<ComponentId>,
    pub access: Access,
    pub din: Din,
    /// In a guard: the value that `timeout` has, and whether anything asked for it.
    pub timeout: Option<(bool, Rc<Cell<bool>>)>,
}

impl<'a> Scope<'a> {
    pub fn reading(access: Access) -> Self {
        Self { access, ..Self::default() }
    }

    /// The same names, but only for what is known before any run.
    pub fn constant(&self) -> Self {
        Self { bindings: self.bindings.clone(), hidden: self.hidden.clone(), process: self.process, ..Self::default() }
    }
}

/// One way to give values to some binders.
pub struct Instance<'a> {
    pub scope: Scope<'a>,
    pub indices: Vec<Expr>,
    pub domains: Vec<Scalar>,
}

pub fn show(constant: &Expr) -> String {
    match constant {
        Expr::Bool(value) => value.to_string(),
        Expr::Member(names, index) => names.members[*index].clone(),
        other => other.constant().unwrap_or_default().to_string(),
    }
}

/// Constant indices as they follow a name: `[1][red]`.
pub fn suffix(indices: &[Expr]) -> String {
    indices.iter().map(|index| format!("[{}]", show(index))).collect()
}

impl<'a> Lowering<'a> {
    pub(super) fn lookup(&self, name: &str, scope: &Scope<'a>) -> Option<Symbol<'a>> {
        let bound =
            scope.bindings.iter().rev().find(|(own, _)| *own == name).map(|(_, value)| Symbol::Constant(value.clone()));
        let local = || scope.process.and_then(|id| self.processes[id.0].locals.get(name));
        let declared = || local().or_else(|| self.globals.get(name)).filter(|_| !scope.hidden.contains(&name));
        bound.or_else(|| declared().map(|(symbol, _)| symbol.clone()))
    }

    /// Source text for a message, with the values of indices in place of their names.
    pub(super) fn quote(&self, span: Span, scope: &Scope<'a>) -> String {
        let text = self.sources.quote(Span { end: span.end.min(span.start + 2000), ..span });
        let pieces = text.chars().chunk_by(|character| character.is_alphanumeric() || *character == '_');
        let mut quote = String::new();
        for word in pieces.into_iter().map(|(_, piece)| piece.collect::<String>()) {
            match scope.bindings.iter().rfind(|(name, _)| *name == word && !quote.ends_with('.')) {
                _ if quote.len() > LONGEST_QUOTE => return format!("{} ...", quote.trim_end()),
                Some((_, Value::Scalar(value))) => quote.push_str(&show(value)),
                _ => quote.push_str(&word),
            }
        }
        quote
    }

    pub(super) fn add_global(&mut self, name: &'a Name, symbol: Lowered<Symbol<'a>>) {
        match self.globals.get(name.text.as_str()) {
            Some((_, first)) => _ = self.duplicate(name, *first),
            None => _ = self.globals.insert(&name.text, (symbol.unwrap_or(Symbol::Broken), name.span)),
        }
    }

    pub(super) fn duplicate(&mut self, name: &Name, first: Span) -> Reported {
        let (earlier, later) = (first.min(name.span), first.max(name.span));
        let error = Diagnostic::at(later, format!("`{}` is declared twice", name.text));
        self.report(error.place(earlier, "first declared here").hint("give one of them another name"))
    }

    /// The family that a name stands for. The paper writes `_bus` for the process `bus`.
    pub(super) fn family(&mut self, name: &Name, kind: Kind) -> Lowered<Rc<Family>> {
        let bare = name.text.strip_prefix('_').filter(|_| kind == Kind::Process);
        match self.globals.get(name.text.as_str()).or_else(|| self.globals.get(bare?)) {
            Some((Symbol::Family(own, family), _)) if *own == kind => Ok(family.clone()),
            Some((Symbol::Broken, _)) => Err(Reported),
            _ => {
                let of_kind = self
                    .globals
                    .iter()
                    .filter(|(_, (symbol, _))| matches!(symbol, Symbol::Family(own, _) if *own == kind));
                let fallback = format!("declare it with `{} {}`", kind.word().to_uppercase(), name.text);
                let error = Diagnostic::at(name.span, format!("there is no {} `{}`", kind.word(), name.text));
                Err(self.report(error.suggest(&name.text, of_kind.map(|(name, _)| *name), fallback)))
            }
        }
    }

    /// The members that some indices may pick, each with the condition that they do. Together the
    /// conditions are true, unless an index is out of range, which is a run-time error.
    pub(super) fn select(
        &mut self,
        name: &Name,
        kind: Kind,
        indices: Vec<Expr>,
        span: Span,
    ) -> Lowered<Vec<(Expr, usize)>> {
        let family = self.family(name, kind)?;
        if indices.len() != family.arity {
            let hint = match family.members.first() {
                Some((first, _)) => format!("write it like `{}{}`", name.text, suffix(first)),
                None => "its family is empty".into(),
            };
            return self.fail(
                span,
                format!("`{}` takes {} indices, not {}", name.text, family.arity, indices.len()),
                hint,
            );
        }
        if indices.iter().all(|index| index.constant().is_some()) {
            return match family.by_suffix.get(&suffix(&indices)) {
                Some(member) => Ok(vec![(Expr::TRUE, *member)]),
                None => {
                    let known = family.members.iter().take(8).map(|(own, _)| suffix(own)).join(", ");
                    let hint =
                        format!("the members are {known}{}", if family.members.len() > 8 { ", ..." } else { "" });
                    self.fail(span, format!("there is no {} `{}{}`", kind.word(), name.text, suffix(&indices)), hint)
                }
            };
        }
        let Some(domains) = &family.domains else {
            return self.fail(
                span,
                format!("`{}` has gaps, so its indices must be constants", name.text),
                "declare it without `where`",
            );
        };
        let indices =
            self.each(indices.into_iter().zip(domains), |this, (index, domain)| this.confined(index, domain, span))?;
        self.charge(family.members.len() * indices.iter().map(Expr::size).sum::<usize>(), span)?;
        let picks =
            |own: &[Expr]| Expr::all(indices.iter().zip(own).map(|(index, own)| index.clone().equals(own.clone())));
        Ok(family
            .members
            .iter()
            .map(|(own, member)| (picks(own), *member))
            .filter(|(test, _)| *test != Expr::FALSE)
            .collect())
    }

    /// The one member that constant indices pick.
    pub(super) fn member(&mut self, name: &Name, kind: Kind, indices: Vec<Expr>, span: Span) -> Lowered<usize> {
        Ok(self.select(name, kind, indices, span)?[0].1)
    }

    /// The values of a reference's indices, none of which may be a binder.
    pub(super) fn indices(&mut self, reference: &'a Reference, scope: &Scope<'a>) -> Lowered<Vec<Expr>> {
        self.each(&reference.selectors, |this, selector| match selector {
            Selector::Index(index) => this.index(index, scope),
            Selector::Each(binder) => this.fail(
                binder.name.span,
                "one index is needed here, not a whole type",
                "repeat the event with `for i : Type { ... }`",
            ),
        })
    }

    pub(super) fn index(&mut self, index: &'a syntax::Expr, scope: &Scope<'a>) -> Lowered<Expr> {
        let value = self.scalar(index, scope)?;
        if matches!(scope.access, Access::Constants) {
            self.require_constant(&value, index.span)?;
        }
        Ok(value)
    }

    pub(super) fn instances(&mut self, binders: &'a [Binder], scope: &Scope<'a>) -> Lowered<Vec<Instance<'a>>> {
        binders.iter().try_fold(vec![Instance::of(scope)], |outer, binder| self.bind(outer, binder))
    }

    /// Every way to read a reference whose indices are constants or binders.
    pub(super) fn expand(&mut self, reference: &'a Reference, scope: &Scope<'a>) -> Lowered<Vec<Instance<'a>>> {
        reference.selectors.iter().try_fold(vec![Instance::of(scope)], |mut instances, selector| match selector {
            Selector::Each(binder) => self.bind(instances, binder),
            Selector::Index(index) => {
                for instance in &mut instances {
                    instance.indices.push(self.index(index, &instance.scope.constant())?);
                }
                Ok(instances)
            }
        })
    }

    fn bind(&mut self, outer: Vec<Instance<'a>>, binder: &'a Binder) -> Lowered<Vec<Instance<'a>>> {
        let mut instances = Vec::new();
        for Instance { scope, indices, domains } in outer {
            let Some(domain) = self.domain(&binder.domain, &scope)? else { continue };
            self.charge(
                (domain.bounds().count() as usize).saturating_mul(1 + scope.bindings.len()),
                binder.domain.span,
            )?;
            for value in domain.values() {
                let mut scope = scope.clone();
                scope.bindings.push((&binder.name.text, Value::Scalar(value.clone())));
                if let Some(filter) = &binder.filter {
                    let admitted = self.condition(filter, &scope.constant())?;
                    if self.require_constant(&admitted, filter.span)? == 0 {
                        continue;
                    }
                }
                let (indices, domains) =
                    ([&indices[..], &[value]].concat(), [&domains[..], std::slice::from_ref(&domain)].concat());
                instances.push(Instance { scope, indices, domains });
            }
        }
        Ok(instances)
    }
}

impl<'a> Instance<'a> {
    fn of(scope: &Scope<'a>) -> Self {
        Self { scope: scope.clone(), indices: Vec::new(), domains: Vec::new() }
    }
}
