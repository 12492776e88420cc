//! One path through a block of statements.

use super::value::Evaluated;
use super::{Ending, Fault, Interpreter, Shown};
use crate::ir::{Expr, MOST_ROUNDS, Position, Stmt, StmtKind, VariableId};
use crate::source::Span;

/// One `choose` that a path has passed: which of how many values it took.
struct Choice {
    taken: u64,
    count: u64,
}

/// What a path has met on its way.
#[derive(Clone, Default)]
pub struct Notes<'m> {
    /// The first assertion that was false.
    pub failed_assertion: Option<Span>,
    pub messages: Vec<Shown<'m>>,
    pub marks: Vec<usize>,
    /// What the model lacks [`Room`](crate::ir::Room) for, and where.
    pub needs: Vec<(i64, Span)>,
}

/// What a path has done so far.
#[derive(Default)]
pub struct Run<'m> {
    pub cells: Vec<i64>,
    pub notes: Notes<'m>,
    choices: Vec<Choice>,
    choices_made: usize,
}

impl Run<'_> {
    pub fn restart(&mut self, source: &[i64]) {
        self.cells[..source.len()].copy_from_slice(source);
        (self.choices_made, self.notes) = (0, Notes::default());
    }

    /// Counts through the choices like an odometer, and says whether there is another path.
    pub fn advance(&mut self) -> bool {
        while self.choices.pop_if(|choice| choice.taken + 1 == choice.count).is_some() {}
        self.choices.last_mut().map(|choice| choice.taken += 1).is_some()
    }
}

impl<'m> Interpreter<'m> {
    pub(super) fn run(&self) -> Run<'m> {
        Run { cells: self.least.clone(), ..Run::default() }
    }

    pub(super) fn execute(&self, block: &'m [Stmt], run: &mut Run<'m>) -> Result<(), Ending> {
        for stmt in block {
            let error = |fault| Ending::Error(fault, stmt.span);
            let holds = |condition, run: &Run| self.holds(condition, &run.cells).map_err(error);
            match &stmt.kind {
                StmtKind::Assign(place, value) => {
                    let cell = self.locate(place, &run.cells).map_err(error)?;
                    let value = self.evaluate(value, &run.cells).map_err(error)?;
                    run.cells[cell] = self.fit(value, cell, place.variable).map_err(error)?;
                }
                StmtKind::Choose(place) => self.choose(self.locate(place, &run.cells).map_err(error)?, run),
                StmtKind::If(condition, then, otherwise) => {
                    self.execute(if holds(condition, run)? { then } else { otherwise }, run)?;
                }
                StmtKind::While(condition, body) => {
                    let mut rounds = 0..MOST_ROUNDS;
                    while holds(condition, run)? {
                        rounds.next().ok_or_else(|| error(Fault::EndlessLoop.into()))?;
                        self.execute(body, run)?;
                    }
                }
                StmtKind::Assume(condition) if !holds(condition, run)? => return Err(Ending::Blocked),
                StmtKind::Require(condition, reason) if !holds(condition, run)? => {
                    return Err(error(Fault::Requirement(reason.clone()).into()));
                }
                StmtKind::Assert(condition) if !holds(condition, run)? => {
                    run.notes.failed_assertion.get_or_insert(stmt.span);
                }
                StmtKind::Assume(_) | StmtKind::Require(..) | StmtKind::Assert(_) => {}
                StmtKind::Discard => return Err(Ending::Discarded),
                StmtKind::Mark(mark) => run.notes.marks.push(*mark),
                StmtKind::Outgrow(need) => {
                    run.notes.needs.push((self.evaluate(need, &run.cells).map_err(error)?, stmt.span));
                }
                StmtKind::Push { queue, values, sorted } => self.push(*queue, values, *sorted, run).map_err(error)?,
                StmtKind::Take { queue, position, into, keep } => {
                    let mut messages = self.messages(*queue, &run.cells);
                    let position = match position {
                        Position::At(position) => *position,
                        Position::Matching(pattern) => {
                            self.find(*queue, pattern, true, &run.cells).map_err(error)?.unwrap_or(0)
                        }
                    };
                    for (place, value) in into.iter().zip(&messages[position]) {
                        if let Some(place) = place {
                            let cell = self.locate(place, &run.cells).map_err(error)?;
                            run.cells[cell] = *value;
                        }
                    }
                    if !keep {
                        messages.remove(position);
                        self.store_messages(*queue, &messages, &mut run.cells);
                    }
                }
                StmtKind::Show(message) => {
                    let payload = self.evaluate_all(&message.payload, &run.cells).map_err(error)?;
                    run.notes.messages.push((message, payload));
                }
            }
        }
        Ok(())
    }

    fn choose(&self, cell: usize, run: &mut Run) {
        if self.pinned[cell] {
            return;
        }
        let bounds = self.cells.bounds[cell];
        if run.choices_made == run.choices.len() {
            run.choices.push(Choice { taken: 0, count: bounds.count() });
        }
        let first = self.preferred.get(cell).map_or(0, |value| value.abs_diff(bounds.low));
        run.cells[cell] = bounds.low + ((first + run.choices[run.choices_made].taken) % bounds.count()) as i64;
        run.choices_made += 1;
    }

    fn push(&self, queue: VariableId, values: &[Expr], sorted: bool, run: &mut Run) -> Evaluated<()> {
        let message = self.evaluate_all(values, &run.cells)?;
        for (field, value) in message.iter().enumerate() {
            self.fit(*value, self.cells.first(queue) + self.model[queue].queue().cell(0, field), queue)?;
        }
        let mut messages = self.messages(queue, &run.cells);
        let position = messages.iter().position(|held| sorted && *held > message).unwrap_or(messages.len());
        messages.insert(position, message);
        self.store_messages(queue, &messages, &mut run.cells);
        Ok(())
    }

    fn store_messages(&self, variable: VariableId, messages: &[Vec<i64>], state: &mut [i64]) {
        let (queue, cells) = (self.model[variable].queue(), &mut state[self.cells.range(variable)]);
        assert!(messages.len() <= queue.capacity, "a guard let `{}` overflow", self.model[variable].name);
        cells[0] = messages.len() as i64;
        for (field, scalar) in queue.fields.iter().enumerate() {
            for position in 0..queue.capacity {
                let value = messages.get(position).map_or(scalar.bounds().low, |message| message[field]);
                cells[queue.cell(position, field)] = value;
            }
        }
    }

    fn fit(&self, value: i64, cell: usize, variable: VariableId) -> Evaluated<i64> {
        let allowed = self.cells.bounds[cell];
        if allowed.contains(value) {
            return Ok(value);
        }
        Err(Fault::Value { value, allowed, target: Some(self.model.full_name(variable)) }.into())
    }
}
