//! Replaces queues by arrays, for the targets that have none.

use crate::ir::{Block, Expr, Model, Operator, Place, Queue, Role, Scalar, Stmt, StmtKind, Type, Variable, VariableId};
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
    let arrays = |queue: VariableId| Arrays { length: renamed[queue.0], queue: old[queue.0].queue() };
    let rename = |place: Place| Place { variable: renamed[place.variable.0], ..place };

    for component in &mut model.components {
        component.control = renamed[component.control.0];
    }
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

    fn holds(&self, pattern: &[Option<Expr>], anywhere: bool) -> Expr {
        Expr::any((0..if anywhere { self.queue.capacity } else { 1 }).map(|position| {
            let fields = self.message(position).into_iter().zip(pattern);
            let equal = fields.filter_map(|(field, wanted)| Some(field.equals(wanted.clone()?)));
            Expr::all([self.is_occupied(position)].into_iter().chain(equal))
        }))
    }

    /// The values may not read the queue that they are pushed on.
    fn push(&self, values: &[Expr], sorted: bool, span: Span) -> Block {
        let mut block = Vec::new();
        if sorted {
            // From the back, each place takes the message before it, or the new one, or stays.
            for position in (0..self.queue.capacity).rev() {
                let here = Expr::Int(position as i64);
                let gives_way = Expr::any([!self.is_occupied(position), self.exceeds(position, values)]);
                let mut fill = self.store(&here, values.to_vec(), span);
                let mut reached = Expr::TRUE;
                if let Some(before) = position.checked_sub(1) {
                    let shift = self.store(&here, self.message(before), span);
                    fill = Stmt::branch(self.exceeds(before, values), shift, fill, span);
                    reached = self.is_occupied(before);
                }
                block.extend(Stmt::branch(Expr::all([reached, gives_way]), fill, Vec::new(), span));
            }
        } else {
            let end = if self.queue.capacity == 1 { Expr::Int(0) } else { Expr::read(self.length) };
            block = self.store(&end, values.to_vec(), span);
        }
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

    fn take(&self, position: usize, into: impl Iterator<Item = Option<Place>>, keep: bool, span: Span) -> Block {
        let copies = into.zip(self.message(position));
        let mut block: Block =
            copies.filter_map(|(place, value)| Some(StmtKind::Assign(place?, value).at(span))).collect();
        if !keep {
            for position in position..self.queue.capacity {
                let next = match position + 1 {
                    next if next < self.queue.capacity => self.message(next),
                    _ => self.queue.fields.iter().map(Scalar::least).collect(),
                };
                block.extend(self.store(&Expr::Int(position as i64), next, span));
            }
            block.push(self.resize(Operator::Subtract, span));
        }
        block
    }
}
