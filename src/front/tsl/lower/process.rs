//! Processes: their variables, their locations, and the initial states.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;

use super::equation::Automaton;
use super::scope::{Access, DataType, Scope, Symbol};
use super::{Lowered, Lowering};
use crate::front::tsl::syntax::{self, Item, Name, ProcessItem};
use crate::ir::{
    Cells, Component, ComponentId, Enumeration, Expr, Location, Place, Role, Scalar, StmtKind, Type, Variable,
    VariableId, pass,
};
use crate::source::{Diagnostic, Span};

pub struct Process<'a> {
    syntax: &'a syntax::Process,
    /// Gives the indices of its family their values.
    pub scope: Scope<'a>,
    pub locals: HashMap<&'a str, (Symbol<'a>, Span)>,
    pub inputs: Vec<VariableId>,
    /// `None` if its equation has an error. Its states are the first locations.
    pub automaton: Option<Automaton>,
    /// For each location after those, its scheme's number and its transaction's name.
    pub inside: Vec<(usize, String)>,
    location_names: Vec<String>,
}

impl<'a> Lowering<'a> {
    pub(super) fn add_process(
        &mut self,
        syntax: &'a syntax::Process,
        name: String,
        scope: Scope<'a>,
    ) -> Lowered<usize> {
        let id = ComponentId(self.processes.len());
        let (ty, span) = (Type::scalar(Scalar::Bool), syntax.name.span);
        let control =
            self.add_variable(Variable { name: "at".into(), owner: Some(id), ty, role: Role::Internal, span })?;
        self.model.components.push(Component { name, control, locations: Vec::new() });
        let (locals, inputs, inside, location_names) = Default::default();
        let scope = Scope { process: Some(id), ..scope };
        self.processes.push(Process { syntax, scope, locals, inputs, automaton: None, inside, location_names });
        Ok(id.0)
    }

    pub(super) fn define_processes(&mut self, items: &'a [Item]) {
        let transactions =
            items.iter().flat_map(|item| if let Item::Scheme(scheme) = item { &scheme.transactions[..] } else { &[] });
        let assigned = transactions.flat_map(|transaction| &transaction.agents).flat_map(|agent| {
            let process = agent.process.name.text.trim_start_matches('_');
            agent.events.iter().flat_map(|event| event.kind.targets()).map(move |variable| (process, variable))
        });
        let assigned: HashSet<_> = assigned.collect();
        for id in self.model.component_ids() {
            let syntax = self.processes[id.0].syntax;
            for item in &syntax.items {
                if let ProcessItem::Define(define) = item {
                    self.add_local(id, &define.name, Ok(Symbol::Define(define)));
                }
            }
            for item in &syntax.items {
                let ProcessItem::Variables { frozen, ty, names } = item else { continue };
                let ty = self.data_type(ty, &self.processes[id.0].scope.clone());
                for (name, initial) in names {
                    let is_assigned =
                        assigned.contains(&(syntax.name.text.trim_start_matches('_'), name.text.as_str()));
                    let role = if *frozen || is_assigned || initial.is_some() { Role::Declared } else { Role::Input };
                    let variable = ty.clone().and_then(|ty| self.define_variable(id, name, ty, role, initial.as_ref()));
                    self.frozen.extend(variable.ok().filter(|_| *frozen));
                    self.add_local(id, name, variable.map(Symbol::Variable));
                }
            }
            self.processes[id.0].automaton = self.define_equation(id).ok();
        }
    }

    fn add_local(&mut self, id: ComponentId, name: &'a Name, symbol: Lowered<Symbol<'a>>) {
        let process = &mut self.processes[id.0];
        let index =
            process.syntax.family.iter().find(|binder| binder.name.text == name.text).map(|binder| binder.name.span);
        match index.or(process.locals.get(name.text.as_str()).map(|(_, span)| *span)) {
            Some(first) => _ = self.duplicate(name, first),
            None => _ = process.locals.insert(&name.text, (symbol.unwrap_or(Symbol::Broken), name.span)),
        }
    }

    fn define_variable(
        &mut self,
        owner: ComponentId,
        name: &Name,
        ty: DataType,
        role: Role,
        initial: Option<&'a syntax::Expr>,
    ) -> Lowered<VariableId> {
        let DataType { indices, element } = ty;
        let ty = Type::Data { indices, element: element.clone() };
        let variable =
            self.add_variable(Variable { name: name.text.clone(), owner: Some(owner), ty, role, span: name.span })?;
        self.processes[owner.0].inputs.extend((role == Role::Input).then_some(variable));
        let places = self.elements(&variable.into());
        let Some(initial) = initial.filter(|initial| !matches!(initial.kind, syntax::ExprKind::Any)) else {
            self.model.initial.extend(places.into_iter().map(|place| StmtKind::Choose(place).at(name.span)));
            return Ok(variable);
        };
        // A bad initial value is reported, but leaves the variable usable.
        let _ = self.constant(initial, &self.processes[owner.0].scope.clone()).and_then(|value| {
            for (place, value) in self.pair_up(places, &value, initial.span)? {
                let value = self.coerce(value, &element, initial.span)?;
                if let Some(number) = value.constant().filter(|number| !element.bounds().contains(*number)) {
                    return self.fail(
                        initial.span,
                        format!("{number} is outside the range {element} of `{}`", name.text),
                        "widen the range, or start inside it",
                    );
                }
                self.model.initial.push(StmtKind::Assign(place, value).at(name.span));
            }
            Ok(())
        });
        Ok(variable)
    }

    fn define_equation(&mut self, id: ComponentId) -> Lowered<Automaton> {
        let Process { syntax, scope, .. } = &self.processes[id.0];
        let (syntax, scope) = (*syntax, scope.clone());
        let equations = syntax
            .items
            .iter()
            .filter_map(|item| if let ProcessItem::Equation(own, span) = item { Some((own, *span)) } else { None });
        let (equation, span) = match equations.collect_vec()[..] {
            [only] => only,
            [] => {
                let hint = "say which schemes it takes part in, as in `EQUATION A, B;`";
                return self.fail(syntax.name.span, format!("`{}` has no equation", syntax.name.text), hint);
            }
            [(_, first), (_, second), ..] => {
                let error = Diagnostic::at(second, format!("`{}` has two equations", syntax.name.text))
                    .place(first, "the first");
                return Err(self.report(error.hint("join them: `A, B` is one after the other, and `A | B` is either")));
            }
        };
        let automaton = self.automaton(equation, span, &scope)?;
        for scheme in automaton.states.iter().flat_map(|state| state.next.keys()).unique() {
            self.schemes[*scheme].participants.push(id);
        }
        for state in &automaton.states {
            let next = state.next.keys().map(|scheme| self.schemes[*scheme].name.as_str()).collect_vec();
            let (name, description) = match next[..] {
                [] => ("stopped".into(), "stopped".into()),
                _ if automaton.states.len() == 1 => ("idle".into(), format!("ready for {}", alternatives(&next))),
                [first, ..] => (format!("before_{first}"), format!("ready for {}", alternatives(&next))),
            };
            self.add_location(id, name, Location { description, proper_end: state.may_stop, span });
        }
        Ok(automaton)
    }

    pub(super) fn add_location(&mut self, id: ComponentId, name: String, location: Location) -> usize {
        self.processes[id.0].location_names.push(name);
        self.model.components[id.0].locations.push(location);
        self.model[id].locations.len() - 1
    }

    /// Gives each process's control variable its type, once all the locations are known.
    pub(super) fn name_locations(&mut self) {
        for (component, process) in self.model.components.iter().zip(&self.processes) {
            let mut uses = HashMap::new();
            let members = process.location_names.iter().map(|name| {
                match uses.entry(name).and_modify(|count| *count += 1).or_insert(1) {
                    1 => name.clone(),
                    count => format!("{name}'{count}"),
                }
            });
            let names = Enumeration { name: component.name.clone(), members: members.collect() };
            self.model.variables[component.control.0].ty = Type::scalar(Scalar::Enum(Arc::new(names)));
        }
    }

    /// Puts each part of an `INIT` right after the choice of the last value that it reads, so that
    /// combinations which it rules out are never enumerated.
    pub(super) fn define_initial_states(&mut self, items: &'a [Item]) {
        let global = items
            .iter()
            .filter_map(|item| if let Item::Init(own) = item { Some((own, Scope::default())) } else { None });
        let local = self.processes.iter().flat_map(|process| {
            process.syntax.items.iter().filter_map(|item| {
                if let ProcessItem::Init(own) = item { Some((own, process.scope.clone())) } else { None }
            })
        });
        let constraints = self.each(local.chain(global).collect_vec(), |this, (constraint, scope)| {
            Ok((this.condition(constraint, &Scope { access: Access::Variables, ..scope })?, constraint.span))
        });
        let (Ok(constraints), true) = (constraints, self.errors.is_empty()) else { return };

        let (model, cells) = (&self.model, Cells::of(&self.model));
        let last_cell = |place: &Place| {
            let range = cells.range(place.variable);
            model
                .offset(place)
                .constant()
                .map_or(range.end - 1, |offset| (range.start + offset.max(0) as usize).min(range.end - 1))
        };
        let mut ordered = Vec::new();
        for stmt in &model.initial {
            if let StmtKind::Assign(place, _) | StmtKind::Choose(place) = &stmt.kind {
                ordered.push((last_cell(place), stmt.clone()));
            }
        }
        let mut latest = 0;
        for (constraint, span) in constraints {
            for conjunct in constraint.conjuncts().iter().filter(|conjunct| **conjunct != Expr::TRUE) {
                let mut own = 0;
                conjunct
                    .walk(&mut |part| own = if let Expr::Read(place) = part { own.max(last_cell(place)) } else { own });
                latest = latest.max(own);
                // An earlier part may be what keeps this one from a run-time error.
                let after = if pass::is_defined(model, conjunct) == Expr::TRUE { own } else { latest };
                ordered.push((after, StmtKind::Assume(conjunct.clone()).at(span)));
            }
        }
        ordered.sort_by_key(|(cell, _)| *cell);
        self.model.initial = ordered.into_iter().map(|(_, stmt)| stmt).collect();
    }
}

/// `A, B or C`, cut short if there are many.
fn alternatives(names: &[&str]) -> String {
    match names {
        [shown @ .., last] if (1..5).contains(&shown.len()) => format!("{} or {last}", shown.join(", ")),
        [first, second, rest @ ..] => format!("{first}, {second} or {} other schemes", rest.len()),
        _ => names.concat(),
    }
}
