//! The IR as text for people to read.

use askama::Template;
use itertools::Itertools;

use super::expr::{Dialect, Division, Level, Spelling};
use super::indent;
use crate::ir::{
    Command, Component, Enumeration, Expr, Fairness, FairnessKind, Formula, Message, Model, Party, Place, Position,
    Role, StepSet, Stmt, StmtKind, Type, Variable, VariableId,
};

#[derive(Template)]
#[template(path = "model.ir", escape = "none")]
struct Writer<'m> {
    model: &'m Model,
}

pub fn write(model: &Model) -> String {
    super::render(&Writer { model })
}

impl Writer<'_> {
    fn declarations(&self) -> Vec<String> {
        let is_control = |id: &VariableId| self.model.components.iter().any(|component| component.control == *id);
        self.model.variable_ids().filter(|id| !is_control(id)).map(|id| self.declaration(id)).collect()
    }

    fn declaration(&self, id: VariableId) -> String {
        let role = match self.model[id].role {
            Role::Declared => "var",
            Role::Input => "input",
            Role::Internal | Role::Implied => "internal",
            Role::Scratch => "scratch",
        };
        let ty = match &self.model[id].ty {
            Type::Data { indices, element } => {
                format!(
                    "{}{element}",
                    indices.iter().format_with("", |index, out| out(&format_args!("array {index} of ")))
                )
            }
            Type::Queue(queue) => format!("queue[{}] of ({})", queue.capacity, queue.fields.iter().format(", ")),
        };
        format!("{role} {} : {ty}", self.model.full_name(id))
    }

    fn location(&self, component: &Component, number: usize) -> String {
        self.model[component.control].element().show(number as i64)
    }

    fn moves(&self, command: &Command) -> Vec<String> {
        let moves = command.moves.iter().map(|step| {
            let name = |location: &usize| self.expr(&self.model.location(step.component, *location));
            let edges = step.edges.iter().map(|(from, to)| format!("{} -> {}", name(from), name(to)));
            format!("{}: {}", self.model[step.component].name, edges.format(", "))
        });
        moves.collect()
    }

    fn block(&self, block: &[Stmt]) -> Vec<String> {
        block.iter().flat_map(|stmt| self.stmt(&stmt.kind)).collect()
    }

    fn stmt(&self, stmt: &StmtKind) -> Vec<String> {
        let name = |queue: &VariableId| self.model.full_name(*queue);
        vec![match stmt {
            StmtKind::Assign(place, value) => format!("{} := {}", self.place(place), self.expr(value)),
            StmtKind::Choose(place) => format!("choose {}", self.place(place)),
            StmtKind::If(condition, then, otherwise) => {
                let mut lines = vec![format!("if {}", self.expr(condition))];
                lines.extend(indent(self.block(then)));
                lines.extend((!otherwise.is_empty()).then(|| "else".into()));
                lines.extend(indent(self.block(otherwise)));
                return lines;
            }
            StmtKind::While(condition, body) => {
                return [format!("while {}", self.expr(condition))]
                    .into_iter()
                    .chain(indent(self.block(body)))
                    .collect();
            }
            StmtKind::Discard => "discard".into(),
            StmtKind::Mark(mark) => format!("mark {mark}"),
            StmtKind::Outgrow(need) => format!("need room {}", self.expr(need)),
            StmtKind::Assume(condition) => format!("assume {}", self.expr(condition)),
            StmtKind::Assert(condition) => format!("assert {}", self.expr(condition)),
            StmtKind::Require(condition, None) => format!("require {}", self.expr(condition)),
            StmtKind::Require(condition, Some(reason)) => format!("require {} else {reason:?}", self.expr(condition)),
            StmtKind::Push { queue, values, sorted } => {
                format!("{} {} ({})", if *sorted { "insert" } else { "append" }, name(queue), self.list(values))
            }
            StmtKind::Take { queue, position, into, keep } => {
                let position = match position {
                    Position::At(position) => position.to_string(),
                    Position::Matching(pattern) => format!("first ({})", self.pattern(pattern)),
                };
                let into = into.iter().map(|place| place.as_ref().map_or("_".into(), |place| self.place(place)));
                format!(
                    "{} {}[{position}] into ({})",
                    if *keep { "copy" } else { "take" },
                    name(queue),
                    into.format(", ")
                )
            }
            StmtKind::Show(Message { fate, name, from, to, payload, .. }) => {
                let party = |party: &Party| self.model.party_name(party).to_owned();
                let (fate, to) = (format!("{fate:?}").to_lowercase(), to.iter().map(party).join(", "));
                format!("show {name}({}) {fate}, from {} to {to}", self.list(payload), party(from))
            }
        }]
    }

    fn list(&self, exprs: &[Expr]) -> String {
        exprs.iter().map(|expr| self.expr(expr)).join(", ")
    }

    fn pattern(&self, fields: &[Option<Expr>]) -> String {
        fields.iter().map(|field| field.as_ref().map_or("_".into(), |value| self.expr(value))).join(", ")
    }

    fn steps(&self, steps: &StepSet) -> String {
        format!("{{{}}}", steps.iter().map(|id| id.0).format(", "))
    }

    fn fairness(&self, fairness: &Fairness) -> String {
        match &fairness.kind {
            FairnessKind::Often(condition) => format!("often {}", self.expr(condition)),
            FairnessKind::Weak(waiting, served) if waiting == served => format!("weak {}", self.steps(served)),
            FairnessKind::Weak(waiting, served) => {
                format!("weak {} served by {}", self.steps(waiting), self.steps(served))
            }
            FairnessKind::Strong(steps) => format!("strong {}", self.steps(steps)),
            FairnessKind::Response(cause, effect) => {
                format!("often {} if often {}", self.steps(effect), self.steps(cause))
            }
        }
    }

    fn formula(&self, formula: &Formula) -> String {
        formula.write(&Formula::NOTATION, &mut |atom| self.operand(&atom.condition, Level::Atom))
    }
}

impl Dialect for Writer<'_> {
    const SPELLING: Spelling = Spelling {
        truth: ["false", "true"],
        not: "not ",
        and: "and",
        or: "or",
        equal: "=",
        division: Division::Infix("/", "mod"),
        integer_suffix: "",
    };

    fn place(&self, place: &Place) -> String {
        Variable::indexed(&self.model.full_name(place.variable), place.indices.iter().map(|index| self.expr(index)))
    }

    fn member(&self, names: &Enumeration, index: usize) -> String {
        names.members[index].clone()
    }

    fn case(&self, arms: Vec<(String, String)>, otherwise: String) -> String {
        format!("({}{otherwise})", arms.iter().map(|(condition, value)| format!("{condition} ? {value} : ")).format(""))
    }

    fn other(&self, expr: &Expr) -> String {
        match expr {
            Expr::Within(value, bounds) => format!("({} within {bounds})", self.expr(value)),
            Expr::Length(queue) => format!("len({})", self.model.full_name(*queue)),
            Expr::Holds { queue, pattern, anywhere } => {
                let function = if *anywhere { "contains" } else { "first" };
                format!("{function}({}, ({}))", self.model.full_name(*queue), self.pattern(pattern))
            }
            Expr::Passes(mark) => format!("passes {mark}"),
            Expr::Took(steps) => format!("took {}", self.steps(steps)),
            _ => self.expr(expr),
        }
    }
}
