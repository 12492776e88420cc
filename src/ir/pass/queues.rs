//! Replaces queues by arrays, for the targets that have none.

use crate::ir::{
    Block, Expr, Model, Operator, Place, Position, Queue, Role, Scalar, Stmt, StmtKind, Type, Variable, VariableId,
};
use crate::source::Span;

/// Each queue becomes a length, followed by one array for each field. Cells keep their numbers.
/// Returns the new identity of each variable, which for a queue is its length. Needs explicit checks.
pub fn replace_queues(model: &mut Model) -> Vec<VariableId> {
    let old = std::mem::take(&mut model.variables);
    let mut renamed = Vec::new();
    for variable in &old {
        renamed.push(VariableId(model.variables.len()));
        match &variable.ty {
            Type::Data { .. } => model.variables.push(variable.clone()),
            Type::Queue(queue) => model.variables.extend(parts(variable, queue)),
        }
    }
    let capacities =
        old.iter().filter_map(|own| if let Type::Queue(queue) = &own.ty { Some(queue.capacity) } else { None });
    let positions = Scalar::range(0, capacities.max().unwrap_or(0) as i64);
    let found = model.add_variable(Variable::scratch("position", positions, Span::default()));
    let arrays = |queue: VariableId| Arrays { length: renamed[queue.0], queue: old[queue.0].queue(), found };
    let rename = |place: Place| Place { variable: renamed[place.variable.0], ..place };

    for component in &mut model.components {
        component.control = renamed[component.control.0];
    }
    model.derived.iter_mut().map(|(id, _)| id).chain(&mut model.continues_a_turn).for_each(|id| *id = renamed[id.0]);
    model.rewrite_exprs(|expr| match expr {
        Expr::Read(place) => Expr::Read(rename(place)),
        Expr::Length(queue) => Expr::read(renamed[queue.0]),
        Expr::Holds { queue, pattern, anywhere } => arrays(queue).holds(&pattern, anywhere),
        other => other,
    });
    model.replace_stmts(|Stmt { kind, span }| match kind {
        StmtKind::Assign(place, value) => vec![StmtKind::Assign(rename(place), value).at(span)],
        StmtKind::Choose(place) => vec![StmtKind::Choose(rename(place)).at(span)],
        StmtKind::Push { queue, values, sorted } => arrays(queue).push(&values, sorted, span),
        StmtKind::Take { queue, position, into, keep } => {
            arrays(queue).take(position, into.into_iter().map(|place| place.map(rename)), keep, span)
        }
        other => vec![other.at(span)],
    });
    renamed
}

fn parts(variable: &Variable, queue: &Queue) -> Vec<Variable> {
    let part = |suffix: &str, ty, role| Variable { name: format!("{}.{suffix}", variable.name), ty, role, ..*variable };
    let mut parts = vec![part("length", Type::scalar(queue.length_type()), variable.role)];
    for (index, field) in queue.fields.iter().enumerate() {
        let ty = Type::Data { indices: vec![Scalar::range(0, queue.capacity as i64 - 1)], element: field.clone() };
        parts.push(match index + usize::from(!queue.implied_tag) {
            0 => part("message", ty, Role::Implied),
            number => part(&format!("field{number}"), ty, variable.role),
        });
    }
    parts
}

/// The variables that stand for one queue.
struct Arrays<'q> {
    length: VariableId,
    queue: &'q Queue,
    /// A scratch variable for a position that has to be looked for.
    found: VariableId,
}

impl Arrays<'_> {
    fn place(&self, position: Expr, field: usize) -> Place {
        Place { variable: VariableId(self.length.0 + 1 + field), indices: vec![position] }
    }

    fn message(&self, position: usize) -> Vec<Expr> {
        (0..self.queue.fields.len()).map(|field| Expr::Read(self.place(Expr::Int(position as i64), field))).collect()
    }

    fn store(&self, position: &Expr, message: Vec<Expr>, span: Span) -> Block {
        let assign = |(field, value)| StmtKind::Assign(self.place(position.clone(), field), value).at(span);
        message.into_iter().enumerate().map(assign).collect()
    }

    fn is_occupied(&self, position: usize) -> Expr {
        Expr::binary(Operator::Greater, Expr::read(self.length), Expr::Int(position as i64))
    }

    fn resize(&self, operator: Operator, span: Span) -> Stmt {
        StmtKind::Assign(self.length.into(), Expr::binary(operator, Expr::read(self.length), Expr::Int(1))).at(span)
    }

    fn matches(&self, position: usize, pattern: &[Option<Expr>]) -> Expr {
        let fields = self.message(position).into_iter().zip(pattern);
        let equal = fields.filter_map(|(field, wanted)| Some(field.equals(wanted.clone()?)));
        Expr::all([self.is_occupied(position)].into_iter().chain(equal))
    }

    fn holds(&self, pattern: &[Option<Expr>], anywhere: bool) -> Expr {
        Expr::any((0..if anywhere { self.queue.capacity } else { 1 }).map(|position| self.matches(position, pattern)))
    }

    /// Finds the first position that passes a test, or else the last.
    fn find(&self, test: impl Fn(usize) -> Expr, span: Span) -> Stmt {
        let last = self.queue.capacity - 1;
        let first =
            Expr::case((0..last).map(|position| (test(position), Expr::Int(position as i64))), Expr::Int(last as i64));
        StmtKind::Assign(self.found.into(), first).at(span)
    }

    fn push(&self, values: &[Expr], sorted: bool, span: Span) -> Block {
        let mut block = Vec::new();
        let mut gap = if self.queue.capacity == 1 { Expr::Int(0) } else { Expr::read(self.length) };
        if sorted && self.queue.capacity > 1 {
            block.push(self.find(|at| Expr::any([!self.is_occupied(at), self.exceeds(at, values)]), span));
            gap = Expr::read(self.found);
            for position in (1..self.queue.capacity).rev() {
                let here = Expr::Int(position as i64);
                let shift = self.store(&here, self.message(position - 1), span);
                block.extend(Stmt::branch(Expr::binary(Operator::Less, gap.clone(), here), shift, Vec::new(), span));
            }
        }
        block.extend(self.store(&gap, values.to_vec(), span));
        block.push(self.resize(Operator::Add, span));
        block
    }

    /// Whether the message at a position comes after `values` in lexicographic order.
    fn exceeds(&self, position: usize, values: &[Expr]) -> Expr {
        let fields = self.message(position).into_iter().zip(values).zip(&self.queue.fields);
        fields.rfold(Expr::FALSE, |rest, ((held, new), ty)| {
            let greater = Expr::binary(Operator::Greater, ty.number(held.clone()), ty.number(new.clone()));
            Expr::any([greater, Expr::all([held.equals(new.clone()), rest])])
        })
    }

    fn take(&self, position: Position, into: impl Iterator<Item = Option<Place>>, keep: bool, span: Span) -> Block {
        let (mut block, gap) = match position {
            Position::At(position) => (Vec::new(), Expr::Int(position as i64)),
            Position::Matching(pattern) => {
                (vec![self.find(|at| self.matches(at, &pattern), span)], Expr::read(self.found))
            }
        };
        let copy = |(field, place): (usize, Option<Place>)| {
            Some(StmtKind::Assign(place?, Expr::Read(self.place(gap.clone(), field))).at(span))
        };
        block.extend(into.enumerate().filter_map(copy));
        if !keep {
            for position in 0..self.queue.capacity {
                let next = match position + 1 {
                    next if next < self.queue.capacity => self.message(next),
                    _ => self.queue.fields.iter().map(Scalar::least).collect(),
                };
                let here = Expr::Int(position as i64);
                let shift = self.store(&here, next, span);
                block.extend(Stmt::branch(
                    Expr::binary(Operator::LessOrEqual, gap.clone(), here),
                    shift,
                    Vec::new(),
                    span,
                ));
            }
            block.push(self.resize(Operator::Subtract, span));
        }
        block
    }
}
