//! Normal forms of renamed parts of a model. Parts with the same form do the same.

use std::collections::HashMap;

use indexmap::IndexSet;
use itertools::Itertools;

use super::names::Renaming;
use super::sorts::{Part, Sorts, ends, selection};
use crate::ir::{
    Access, Bounds, Command, ComponentId, Expr, Model, Move, Operator, Place, Position, Stmt, StmtKind, Type,
    VariableId, pass,
};

/// The number of a node.
pub type Form = i64;
/// Each a word for what it is, and its parts: forms or plain numbers, as the word has it.
pub type Nodes = IndexSet<(&'static str, Vec<i64>)>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sort {
    Plain,
    Member,
    Location(ComponentId),
}

/// Its methods give `None` for what treats a member as a plain number, and for what they do not know.
pub struct Forms<'f> {
    pub model: &'f Model,
    pub sorts: &'f Sorts<'f>,
    pub renaming: &'f Renaming,
    pub nodes: &'f mut Nodes,
}

fn sorted(mut forms: Vec<Form>) -> Vec<Form> {
    forms.sort_unstable();
    forms
}

impl Forms<'_> {
    fn node(&mut self, word: &'static str, parts: impl Into<Vec<i64>>) -> Form {
        self.nodes.insert_full((word, parts.into())).0 as Form
    }

    fn sort(&self, variable: VariableId, part: Part) -> Sort {
        match self.model.located_by(variable) {
            Some(component) => Sort::Location(component),
            None if self.sorts.holds_members(variable, part) => Sort::Member,
            None => Sort::Plain,
        }
    }

    fn sort_of<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> Sort {
        let parts = exprs.into_iter().flat_map(ends).filter_map(|end| end.left());
        parts.map(|(variable, part)| self.sort(variable, part)).next().unwrap_or(Sort::Plain)
    }

    fn constant(&self, value: i64, sort: Sort) -> Option<i64> {
        match sort {
            Sort::Plain => Some(value),
            Sort::Member => Some(self.renaming.member(value)),
            Sort::Location(id) => self.renaming.locations[id.0].get(value as usize).map(|at| *at as i64),
        }
    }

    fn variable(&self, id: VariableId) -> i64 {
        self.renaming.variables[id.0].0 as i64
    }

    fn place(&mut self, Place { variable, indices }: &Place) -> Option<Form> {
        let mut parts = vec![self.variable(*variable)];
        for (at, index) in indices.iter().enumerate() {
            parts.push(self.expr(index, self.sort(*variable, Part::Index(at)))?);
        }
        Some(self.node("place", parts))
    }

    fn fields<'e>(&mut self, queue: VariableId, fields: impl Iterator<Item = Option<&'e Expr>>) -> Option<Form> {
        let mut parts = vec![self.variable(queue)];
        for (at, field) in fields.enumerate() {
            parts.push(field.map_or(Some(-1), |field| self.expr(field, self.sort(queue, Part::Value(at))))?);
        }
        Some(self.node("fields", parts))
    }

    pub fn plain(&mut self, expr: &Expr) -> Option<Form> {
        self.expr(expr, Sort::Plain)
    }

    fn expr(&mut self, expr: &Expr, sort: Sort) -> Option<Form> {
        let (word, parts) = match expr {
            _ if let Some(value) = expr.constant() => ("constant", vec![self.constant(value, sort)?]),
            Expr::Read(place) if self.sort(place.variable, Part::Value(0)) == sort => return self.place(place),
            Expr::Within(value, bounds)
                if sort == Sort::Plain || (sort == Sort::Member && bounds.covers(self.renaming.members)) =>
            {
                ("within", vec![self.expr(value, sort)?, bounds.low, bounds.high])
            }
            Expr::Case(arms, last) => self.case(arms, last, sort)?,
            _ if sort != Sort::Plain => return None,
            Expr::Not(operand) => ("not", vec![self.plain(operand)?]),
            Expr::All(operands) => ("all", self.junction(operands)?),
            Expr::Any(operands) => ("any", self.junction(operands)?),
            Expr::Binary(Operator::Add, ..) => ("sum", sorted(self.summands(expr)?)),
            Expr::Binary(operator, left, right) => {
                let operands = self.operands(*operator, left, right)?;
                ("binary", [vec![*operator as i64], operands].concat())
            }
            Expr::Length(queue) => ("length", vec![self.variable(*queue)]),
            Expr::Holds { queue, pattern, anywhere } => {
                ("holds", vec![self.fields(*queue, pattern.iter().map(Option::as_ref))?, (*anywhere).into()])
            }
            _ => return None,
        };
        Some(self.node(word, parts))
    }

    fn summands(&mut self, expr: &Expr) -> Option<Vec<Form>> {
        let (mut forms, mut open) = (Vec::new(), vec![expr]);
        while let Some(next) = open.pop() {
            match next {
                Expr::Binary(Operator::Add, left, right) => open.extend([&**left, &**right]),
                other => forms.push(self.plain(other)?),
            }
        }
        Some(forms)
    }

    fn operands(&mut self, operator: Operator, left: &Expr, right: &Expr) -> Option<Vec<Form>> {
        let sort = self.sort_of([left, right]);
        if matches!(operator, Operator::Equal | Operator::NotEqual) {
            return Some(sorted(vec![self.expr(left, sort)?, self.expr(right, sort)?]));
        }
        let limit = right.constant().filter(|_| sort == Sort::Member && operator.compares());
        let is_the_same_for_all = limit.and_then(|limit| self.renaming.members.compare(operator, Bounds::only(limit)));
        Some(vec![self.expr(left, is_the_same_for_all.map_or(Sort::Plain, |_| sort))?, self.plain(right)?])
    }

    /// Neighbours that fail in the same states can go in any order.
    fn junction(&mut self, operands: &[Expr]) -> Option<Vec<Form>> {
        let (model, mut forms) = (self.model, Vec::new());
        for (_, run) in &operands.iter().chunk_by(|operand| pass::is_defined(model, operand)) {
            forms.extend(sorted(run.map(|operand| self.plain(operand)).collect::<Option<_>>()?));
        }
        Some(forms)
    }

    fn case(&mut self, arms: &[(Expr, Expr)], last: &Expr, sort: Sort) -> Option<(&'static str, Vec<Form>)> {
        let is_by_a_member = |(subject, _): &(&Expr, _)| {
            let is_small = self.model.bounds(subject).count() <= 2 * self.renaming.members.count();
            is_small && self.sort_of([*subject]) == Sort::Member
        };
        let Some((subject, tested)) = selection(arms).filter(is_by_a_member) else {
            let arms = arms.iter().map(|(test, value)| Some([self.plain(test)?, self.expr(value, sort)?]));
            let arms: Vec<_> = arms.collect::<Option<_>>()?;
            return Some(("case", [arms.concat(), vec![self.expr(last, sort)?]].concat()));
        };
        // A choice by one member, in which the last has no test of its own.
        let mut rows = Vec::new();
        for value in self.model.bounds(subject).values() {
            let arm = tested.iter().position(|own| *own == value).map_or(last, |at| &arms[at].1);
            rows.push([self.renaming.member(value), self.expr(arm, sort)?]);
        }
        rows.sort_unstable();
        Some(("table", [rows.concat(), vec![self.expr(subject, Sort::Member)?]].concat()))
    }

    fn stmt(&mut self, stmt: &StmtKind) -> Option<Form> {
        let (word, parts) = match stmt {
            StmtKind::Assign(place, value) => {
                ("assign", vec![self.place(place)?, self.expr(value, self.sort(place.variable, Part::Value(0)))?])
            }
            StmtKind::Choose(place) => ("choose", vec![self.place(place)?]),
            StmtKind::If(test, then, otherwise) => {
                ("if", vec![self.plain(test)?, self.block(then)?, self.block(otherwise)?])
            }
            StmtKind::Assume(test) => ("assume", vec![self.plain(test)?]),
            StmtKind::Assert(test) => ("assert", vec![self.plain(test)?]),
            StmtKind::Require(test, _) => ("require", vec![self.plain(test)?]),
            StmtKind::Push { queue, values, sorted } => {
                let is_plain = |at| self.sort(*queue, Part::Value(at)) == Sort::Plain;
                (!sorted || (0..values.len()).all(is_plain)).then_some(())?;
                ("push", vec![self.fields(*queue, values.iter().map(Some))?, (*sorted).into()])
            }
            StmtKind::Take { queue, position: Position::At(at), into, keep } => {
                let into = into.iter().map(|place| place.clone().map(Expr::Read)).collect_vec();
                ("take", vec![self.fields(*queue, into.iter().map(Option::as_ref))?, *at as i64, (*keep).into()])
            }
            _ => return None,
        };
        Some(self.node(word, parts))
    }

    /// Each statement goes in the first round after all those that it depends on, and a round has no order.
    pub fn block(&mut self, block: &[Stmt]) -> Option<Form> {
        let (mut earlier, mut rounds) = (HashMap::<_, Vec<(Access, i64)>>::new(), Vec::new());
        // The last round that may block, and the last that may fail.
        let mut last = [0; 2];
        for stmt in block {
            let (accesses, ends) = effects(self.model, stmt);
            let conflicts = accesses.iter().flat_map(|access| {
                let others = earlier.get(&access.variable).into_iter().flatten();
                others.filter(|(other, _)| other.conflicts_with(access)).map(|(_, round)| *round)
            });
            let round =
                1 + conflicts.chain((0..2).filter(|way| ends[*way]).map(|way| last[1 - way])).max().unwrap_or(0);
            (0..2).filter(|way| ends[*way]).for_each(|way| last[way] = last[way].max(round));
            accesses.into_iter().for_each(|access| earlier.entry(access.variable).or_default().push((access, round)));
            rounds.push([round, self.stmt(&stmt.kind)?]);
        }
        rounds.sort_unstable();
        Some(self.node("block", rounds.concat()))
    }

    pub fn command(&mut self, command: &Command) -> Option<Form> {
        let moves = command.moves.iter().map(|Move { component, edges }| {
            let image = |at: &usize| self.renaming.locations[component.0][*at] as i64;
            let edges = edges.iter().map(|(from, to)| [image(from), image(to)]).sorted().flatten();
            let parts = edges.chain([self.renaming.components[component.0].0 as i64]).collect_vec();
            self.node("move", parts)
        });
        let moves = sorted(moves.collect());
        let rest = vec![command.rank.into(), self.plain(&command.guard)?, self.block(&command.body)?];
        command.holder.is_none().then(|| self.node("command", [moves, rest].concat()))
    }
}

/// What a statement touches, whether it may block its path, and whether it may fail.
fn effects(model: &Model, stmt: &Stmt) -> (Vec<Access>, [bool; 2]) {
    let (all, mut accesses) = (Stmt::all_in(std::slice::from_ref(stmt)), Vec::new());
    all.iter().for_each(|stmt| Access::of_stmt(stmt, &|_| false, &mut accesses));
    for access in accesses.iter_mut().filter(|access| matches!(model[access.variable].ty, Type::Queue(_))) {
        access.indices.clear();
    }
    let may_fail = |stmt: &&Stmt| {
        matches!(stmt.kind, StmtKind::Assert(_) | StmtKind::Require(..))
            || pass::succeeds(model, model, &stmt.kind) != Expr::TRUE
    };
    (accesses, [all.iter().any(|stmt| matches!(stmt.kind, StmtKind::Assume(_))), all.iter().any(may_fail)])
}
