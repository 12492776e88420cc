//! Promela's declarations, statements and expressions.

use std::collections::HashMap;

use itertools::Itertools;

use crate::emit::export::{Members, legend};
use crate::emit::expr::{Dialect, Division, Level, Spelling};
use crate::emit::indent;
use crate::emit::names::Names;
use crate::ir::{Bounds, Enumeration, Expr, Model, Place, Position, Scalar, Stmt, StmtKind, Type, VariableId};

/// A choice among more values than this counts up in a loop.
const MOST_LISTED_VALUES: u64 = 4;

pub struct Writer<'w> {
    pub model: &'w Model,
    variables: Vec<String>,
    /// The `mtype` names.
    pub members: Members,
    /// Locations are macros, as there may be more than `mtype` allows. By their enumeration's name.
    locations: HashMap<&'w str, Vec<String>>,
    /// For each queue, locals that hold a message while the queue is rotated.
    carriers: HashMap<VariableId, Vec<String>>,
}

impl<'w> Writer<'w> {
    pub fn new(model: &'w Model, names: &mut Names) -> Self {
        let variables = model.variable_ids().map(|id| names.fresh(&model.full_name(id))).collect_vec();
        let controls = model.components.iter().map(|component| model[component.control].element()).collect_vec();
        let members = Members::of(model, names, |ty| !controls.contains(&ty));
        let locations = model.components.iter().zip(&controls).filter_map(|(component, ty)| match ty {
            Scalar::Enum(own) => {
                let macros = own.members.iter().map(|location| names.fresh(&format!("{} {location}", component.name)));
                Some((own.name.as_str(), macros.collect()))
            }
            _ => None,
        });
        let locations = locations.collect();
        let carriers = model.variable_ids().filter_map(|id| match &model[id].ty {
            Type::Queue(queue) => {
                Some((id, queue.fields.iter().map(|_| names.fresh(&format!("{} field", variables[id.0]))).collect()))
            }
            Type::Data { .. } => None,
        });
        Self { model, carriers: carriers.collect(), variables, members, locations }
    }

    fn ty(&self, ty: &Scalar) -> &'static str {
        match ty {
            Scalar::Bool => "bool",
            Scalar::Enum(names) if !self.locations.contains_key(names.name.as_str()) => "mtype",
            _ if (Bounds { low: 0, high: 255 }).covers(ty.bounds()) => "byte",
            _ if (Bounds { low: -32768, high: 32767 }).covers(ty.bounds()) => "short",
            _ => "int",
        }
    }

    pub fn declaration(&self, id: VariableId, value: Option<&Expr>) -> String {
        let name = &self.variables[id.0];
        match &self.model[id].ty {
            Type::Data { indices, element } => {
                let size = if indices.is_empty() { String::new() } else { format!("[{}]", Type::volume(indices)) };
                let remark = legend(element).map(|words| format!(" /* {words} */")).unwrap_or_default();
                format!("{} {name}{size} = {};{remark}", self.ty(element), self.expr(value.unwrap_or(&element.least())))
            }
            Type::Queue(queue) => {
                let fields = or_else(queue.fields.iter().map(|field| self.ty(field).into()), "bit");
                format!("chan {name} = [{}] of {{ {fields} }};", queue.capacity)
            }
        }
    }

    /// The type and name of each local that a body uses, and its length if it is an array.
    pub fn locals(&self, body: &[Stmt]) -> Vec<(&'static str, &str, Option<usize>)> {
        let length = |id: VariableId| Some(self.model[id].indices()).filter(|own| !own.is_empty()).map(Type::volume);
        let mut locals = Vec::new();
        for stmt in Stmt::all_in(body) {
            let scratch = stmt.kind.writes().into_iter().filter(|id| !self.model[*id].in_state());
            locals.extend(
                scratch.map(|id| (self.ty(self.model[id].element()), self.variables[id.0].as_str(), length(id))),
            );
            if matches!(&stmt.kind, StmtKind::Choose(place) if counts_up(self.model[place.variable].element())) {
                locals.push(("int", "chosen", None));
            }
            if matches!(&stmt.kind, StmtKind::Assign(place, _) | StmtKind::Choose(place) if indexes_itself(place)) {
                locals.push(("int", "element", None));
            }
            if let StmtKind::Take { queue, position: Position::At(1..), .. } = &stmt.kind {
                let types = self.model[*queue].queue().fields.iter().map(|field| self.ty(field));
                locals.extend(
                    types
                        .zip(self.carriers[queue].iter().map(String::as_str))
                        .chain([("byte", "turns")])
                        .map(|(ty, name)| (ty, name, None)),
                );
            }
        }
        locals.into_iter().unique().collect()
    }

    pub fn block(&self, block: &[Stmt]) -> Vec<String> {
        if block.is_empty() {
            return vec!["skip;".into()];
        }
        block.iter().flat_map(|stmt| self.stmt(&stmt.kind)).collect()
    }

    fn stmt(&self, stmt: &StmtKind) -> Vec<String> {
        vec![match stmt {
            StmtKind::Assign(place, value) => self.store(place, |target| format!("{target} = {};", self.expr(value))),
            StmtKind::Choose(place) => self.store(place, |target| self.choose(target, place)),
            StmtKind::If(condition, then, otherwise) => {
                let mut lines = vec!["if".into(), format!(":: {} ->", self.expr(condition))];
                lines.extend(indent(self.block(then)));
                lines.extend([":: else ->".into()].into_iter().chain(indent(self.block(otherwise))));
                lines.push("fi;".into());
                return lines;
            }
            StmtKind::While(condition, body) => {
                let head = ["do".into(), format!(":: {} ->", self.expr(condition))];
                // A `break` may not be the last thing in a `d_step`.
                let tail = [":: else -> break".into(), "od; skip;".into()];
                return head.into_iter().chain(indent(self.block(body))).chain(tail).collect();
            }
            StmtKind::Assume(condition) => {
                format!("if :: {} :: else -> rejected = true; goto init_done fi;", self.expr(condition))
            }
            StmtKind::Assert(condition) | StmtKind::Require(condition, _) => {
                format!("assert({});", self.expr(condition))
            }
            StmtKind::Push { queue, values, sorted } => {
                let fields = or_else(values.iter().map(|value| self.operand(value, Level::Atom)), "0");
                format!("{} {} {fields};", self.variables[queue.0], if *sorted { "!!" } else { "!" })
            }
            StmtKind::Take { queue, position, into, keep } => return self.take(*queue, position, into, *keep),
            other => unreachable!("{other:?} is removed or refused first"),
        }]
    }

    /// Spin refuses to assign to `a[a[0]]`, so such an index is computed first.
    fn store(&self, place: &Place, statement: impl Fn(&str) -> String) -> String {
        if !indexes_itself(place) {
            return statement(&self.place(place));
        }
        let target = format!("{}[element]", self.variables[place.variable.0]);
        format!("element = {}; {}", self.expr(&self.model.offset(place)), statement(&target))
    }

    fn choose(&self, target: &str, place: &Place) -> String {
        let ty = self.model[place.variable].element();
        match ty {
            _ if counts_up(ty) => {
                let Bounds { low, high } = ty.bounds();
                format!("chosen = {low}; do :: chosen < {high} -> chosen++ :: break od; {target} = chosen;")
            }
            _ => format!(
                "if {} fi;",
                ty.values().map(|value| format!(":: {target} = {}", self.expr(&value))).format(" ")
            ),
        }
    }

    /// Promela can only receive the first message, so the queue is rotated to bring another there.
    fn take(&self, queue: VariableId, position: &Position, into: &[Option<Place>], keep: bool) -> Vec<String> {
        let channel = &self.variables[queue.0];
        let targets =
            or_else(into.iter().map(|place| place.as_ref().map_or("_".into(), |place| self.place(place))), "_");
        let receive = |operator, fields| {
            if keep { format!("{channel} {operator} <{fields}>;") } else { format!("{channel} {operator} {fields};") }
        };
        let (receive, position) = match position {
            Position::At(0) => return vec![receive("?", targets)],
            Position::At(position) => (receive("?", targets), position),
            Position::Matching(pattern) => {
                let fields = pattern.iter().zip(into).map(|field| match field {
                    (Some(value), _) => format!("eval({})", self.expr(value)),
                    (None, place) => place.as_ref().map_or("_".into(), |place| self.place(place)),
                });
                return vec![receive("??", fields.format(", ").to_string())];
            }
        };
        let carriers = |none| or_else(self.carriers[&queue].iter().cloned(), none);
        let turn = format!("{channel} ? {}; {channel} ! {}; turns--", carriers("_"), carriers("0"));
        let rotate = |turns: String| format!("turns = {turns}; do :: turns > 0 -> {turn} :: else -> break od;");
        vec![rotate(position.to_string()), receive, rotate(format!("len({channel}) - {position}"))]
    }
}

fn indexes_itself(place: &Place) -> bool {
    place.indices.iter().any(|index| index.reads().contains(&place.variable))
}

fn counts_up(ty: &Scalar) -> bool {
    ty.is_number() && ty.bounds().count() > MOST_LISTED_VALUES
}

/// A message has at least one field in Promela.
fn or_else(mut fields: impl Iterator<Item = String>, none: &str) -> String {
    Some(fields.join(", ")).filter(|list| !list.is_empty()).unwrap_or_else(|| none.into())
}

impl Dialect for Writer<'_> {
    const SPELLING: Spelling = Spelling {
        truth: ["false", "true"],
        not: "!",
        and: "&&",
        or: "||",
        equal: "==",
        division: Division::Infix("/", "%"),
        integer_suffix: "",
    };

    fn place(&self, place: &Place) -> String {
        let name = &self.variables[place.variable.0];
        if place.indices.is_empty() {
            name.clone()
        } else {
            format!("{name}[{}]", self.expr(&self.model.offset(place)))
        }
    }

    fn member(&self, names: &Enumeration, index: usize) -> String {
        match self.locations.get(names.name.as_str()) {
            Some(macros) => macros[index].clone(),
            None => self.members.get(&names.members[index]).into(),
        }
    }

    fn case(&self, arms: Vec<(String, String)>, otherwise: String) -> String {
        let opened = arms.iter().map(|(condition, value)| format!("({condition} -> {value} : "));
        format!("{}{otherwise}{}", opened.format(""), ")".repeat(arms.len()))
    }

    fn other(&self, expr: &Expr) -> String {
        match expr {
            Expr::Length(queue) => format!("len({})", self.variables[queue.0]),
            Expr::Holds { queue, pattern, anywhere } => {
                let fields = pattern
                    .iter()
                    .map(|field| field.as_ref().map_or("_".into(), |value| format!("eval({})", self.expr(value))));
                format!("({}{}[{}])", self.variables[queue.0], if *anywhere { "??" } else { "?" }, or_else(fields, "_"))
            }
            other => unreachable!("{other:?} should have been rewritten"),
        }
    }
}
