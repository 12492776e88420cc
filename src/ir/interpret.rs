//! The meaning of a model. This is written to be plainly right; everything faster is tested
//! against it, and every counterexample is replayed on it.

use std::fmt;
use std::ops::ControlFlow;

use itertools::Itertools;

use super::lazy::LazyStep;
use super::{Bounds, Cells, Command, CommandId, ComponentId, Expr, Message, Model, Place, Stmt, StmtKind, VariableId};
use crate::source::Span;

/// A run-time error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    Value { value: i64, allowed: Bounds, target: Option<String> },
    Index { value: i64, allowed: Bounds, array: String },
    DivisionByZero,
    Requirement,
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Value { value, allowed, target: Some(target) } => {
                write!(out, "{value} is outside the range {allowed} of `{target}`")
            }
            Self::Value { value, allowed, target: None } => write!(out, "{value} is outside the range {allowed}"),
            Self::Index { value, allowed, array } => {
                write!(out, "the index {value} is outside the range {allowed} of `{array}`")
            }
            Self::DivisionByZero => write!(out, "division by zero"),
            Self::Requirement => write!(out, "a run-time check fails"),
        }
    }
}

/// How a path through a body ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Completed,
    /// An `assume` was false, so this is no step.
    Blocked,
    Error(Fault, Span),
}

/// One path through a command, or through the initial block.
pub struct Path<'p, 'm> {
    /// `None` for the initial block.
    pub command: Option<CommandId>,
    /// Which action it is, if it is a step of a lazy component.
    pub lazy_label: Option<u32>,
    pub ending: Ending,
    /// The state at the end of the path.
    pub target: &'p [i64],
    /// The first assertion on the path that was false.
    pub failed_assertion: Option<Span>,
    /// The messages shown, each with its payload.
    pub messages: &'p [(&'m Message, Vec<i64>)],
}

impl Path<'_, '_> {
    /// The step's label as text, or `None` if it is internal.
    pub fn label(&self, model: &Model) -> Option<String> {
        if let Some((lazy, label)) = model.lazy.as_ref().zip(self.lazy_label) {
            return lazy.system.action(label);
        }
        let action = model[self.command?].action.as_ref()?;
        let values = self.messages.iter().flat_map(|(message, payload)| message.payload.iter().zip(payload));
        let values = values.map(|(expr, value)| model.type_of(expr).show(*value)).join(", ");
        Some(if values.is_empty() { action.clone() } else { format!("{action}({values})") })
    }
}

#[derive(Clone)]
pub struct Interpreter<'m> {
    model: &'m Model,
    cells: Cells,
    ranks: Vec<Vec<CommandId>>,
    /// Cells that `choose` leaves as they are.
    pinned: Vec<bool>,
    /// The values that `choose` tries first.
    preferred: Vec<i64>,
}

/// One `choose` that a path has passed: which of how many values it took.
struct Choice {
    taken: u64,
    count: u64,
}

/// What a path has done so far.
#[derive(Default)]
struct Run<'m> {
    cells: Vec<i64>,
    choices: Vec<Choice>,
    choices_made: usize,
    /// Whether any path from this state has completed.
    has_completed: bool,
    lazy_step: Option<LazyStep>,
    failed_assertion: Option<Span>,
    messages: Vec<(&'m Message, Vec<i64>)>,
}

impl<'m> Interpreter<'m> {
    pub fn new(model: &'m Model) -> Self {
        let cells = Cells::of(model);
        Self { model, pinned: vec![false; cells.bounds.len()], preferred: Vec::new(), cells, ranks: model.ranks() }
    }

    /// Follows only the paths on which `choose` does not change the pinned cells.
    pub fn pinning(self, pinned: Vec<bool>) -> Self {
        Self { pinned, ..self }
    }

    /// Follows the same paths, but first the one whose choices agree with a state.
    pub fn preferring(&self, preferred: Vec<i64>) -> Self {
        Self { preferred, ..self.clone() }
    }

    pub fn cells(&self) -> &Cells {
        &self.cells
    }

    /// Visits every path through the initial block.
    pub fn initial<B>(&self, mut visit: impl FnMut(Path<'_, 'm>) -> ControlFlow<B>) -> ControlFlow<B> {
        self.paths(None, &self.cells.least_state(), &mut Run::default(), &mut visit)?;
        ControlFlow::Continue(())
    }

    /// Visits every path from `state`, and says whether any command was enabled.
    pub fn steps<B>(
        &self,
        state: &[i64],
        mut visit: impl FnMut(Path<'_, 'm>) -> ControlFlow<B>,
    ) -> ControlFlow<B, bool> {
        let mut run = Run::default();
        let mut enabled = false;
        if let Some(lazy) = &self.model.lazy {
            for step in lazy.system.steps(self.location(lazy.component, state)) {
                run.lazy_step = Some(step);
                enabled |= self.paths(Some(step.command), state, &mut run, &mut visit)?;
            }
            run.lazy_step = None;
        }
        for rank in &self.ranks {
            let gives_way = if self.model[rank[0]].rank == Command::DEAD_END { run.has_completed } else { enabled };
            if gives_way {
                continue;
            }
            for &id in rank {
                let command = &self.model[id];
                if !self.can_move(command, state) {
                    continue;
                }
                match self.holds(&command.guard, state) {
                    Ok(false) => {}
                    Ok(true) => enabled |= self.paths(Some(id), state, &mut run, &mut visit)?,
                    Err(fault) => {
                        enabled = true;
                        let ending = Ending::Error(fault, command.guard_span);
                        visit(Path {
                            command: Some(id),
                            lazy_label: None,
                            ending,
                            target: state,
                            failed_assertion: None,
                            messages: &[],
                        })?;
                    }
                }
            }
        }
        ControlFlow::Continue(enabled)
    }

    /// Whether every component that takes part in a command stands where it can.
    pub fn can_move(&self, command: &Command, state: &[i64]) -> bool {
        command.moves.iter().all(|step| step.target(self.location(step.component, state) as usize).is_some())
    }

    pub fn location(&self, component: ComponentId, state: &[i64]) -> i64 {
        state[self.cells.first(self.model[component].control)]
    }

    /// Runs a body once for each way to make its choices, counting through them like an odometer.
    fn paths<B>(
        &self,
        command: Option<CommandId>,
        source: &[i64],
        run: &mut Run<'m>,
        visit: &mut impl FnMut(Path<'_, 'm>) -> ControlFlow<B>,
    ) -> ControlFlow<B, bool> {
        let model = self.model;
        let (body, moves) = command.map_or((&model.initial, &[][..]), |id| (&model[id].body, &model[id].moves));
        let mut enabled = false;
        loop {
            run.cells.clear();
            run.cells.extend(source);
            run.cells.extend(self.cells.bounds[source.len()..].iter().map(|bounds| bounds.low));
            run.choices_made = 0;
            run.failed_assertion = None;
            run.messages.clear();
            let ending = self.execute(body, run).err().unwrap_or(Ending::Completed);
            for step in moves.iter().filter(|_| ending == Ending::Completed) {
                let location = &mut run.cells[self.cells.first(model[step.component].control)];
                let listed = step.target(*location as usize).map_or(*location, |to| to as i64);
                *location = run.lazy_step.map_or(listed, |step| step.target);
            }
            enabled |= ending != Ending::Blocked;
            run.has_completed |= ending == Ending::Completed;
            let target = &run.cells[..source.len()];
            let (lazy_label, failed_assertion) = (run.lazy_step.map(|step| step.label), run.failed_assertion);
            visit(Path { command, lazy_label, ending, target, failed_assertion, messages: &run.messages })?;

            while run.choices.pop_if(|choice| choice.taken + 1 == choice.count).is_some() {}
            match run.choices.last_mut() {
                Some(choice) => choice.taken += 1,
                None => return ControlFlow::Continue(enabled),
            }
        }
    }

    fn execute(&self, block: &'m [Stmt], run: &mut Run<'m>) -> Result<(), Ending> {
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
                StmtKind::Assume(condition) if !holds(condition, run)? => return Err(Ending::Blocked),
                StmtKind::Require(condition) if !holds(condition, run)? => return Err(error(Fault::Requirement)),
                StmtKind::Assert(condition) if !holds(condition, run)? => {
                    run.failed_assertion.get_or_insert(stmt.span);
                }
                StmtKind::Assume(_) | StmtKind::Require(_) | StmtKind::Assert(_) => {}
                StmtKind::Push { queue, values, sorted } => self.push(*queue, values, *sorted, run).map_err(error)?,
                StmtKind::Take { queue, position, into, keep } => {
                    let mut messages = self.messages(*queue, &run.cells);
                    for (place, value) in into.iter().zip(&messages[*position]) {
                        if let Some(place) = place {
                            let cell = self.locate(place, &run.cells).map_err(error)?;
                            run.cells[cell] = *value;
                        }
                    }
                    if !keep {
                        messages.remove(*position);
                        self.store_messages(*queue, &messages, &mut run.cells);
                    }
                }
                StmtKind::Show(message) => {
                    let payload = self.evaluate_all(&message.payload, &run.cells).map_err(error)?;
                    run.messages.push((message, payload));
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

    fn push(&self, queue: VariableId, values: &[Expr], sorted: bool, run: &mut Run) -> Result<(), Fault> {
        let message = self.evaluate_all(values, &run.cells)?;
        for (field, value) in message.iter().enumerate() {
            self.fit(*value, self.cells.first(queue) + self.model[queue].queue().cell(0, field), queue)?;
        }
        let mut messages = self.messages(queue, &run.cells);
        messages.push(message);
        if sorted {
            messages.sort();
        }
        self.store_messages(queue, &messages, &mut run.cells);
        Ok(())
    }

    /// What a queue holds, first message first.
    pub fn messages(&self, variable: VariableId, state: &[i64]) -> Vec<Vec<i64>> {
        let (queue, cells) = (self.model[variable].queue(), &state[self.cells.range(variable)]);
        let message = |position| (0..queue.fields.len()).map(|field| cells[queue.cell(position, field)]).collect();
        (0..cells[0] as usize).map(message).collect()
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

    fn fit(&self, value: i64, cell: usize, variable: VariableId) -> Result<i64, Fault> {
        let allowed = self.cells.bounds[cell];
        if allowed.contains(value) {
            return Ok(value);
        }
        Err(Fault::Value { value, allowed, target: Some(self.model.full_name(variable)) })
    }

    fn locate(&self, place: &Place, state: &[i64]) -> Result<usize, Fault> {
        let mut offset = 0;
        for (index, ty) in place.indices.iter().zip(self.model[place.variable].indices()) {
            let (value, allowed) = (self.evaluate(index, state)?, ty.bounds());
            if !allowed.contains(value) {
                return Err(Fault::Index { value, allowed, array: self.model.full_name(place.variable) });
            }
            offset = offset * allowed.count() as usize + (value - allowed.low) as usize;
        }
        Ok(self.cells.first(place.variable) + offset)
    }

    pub fn holds(&self, condition: &Expr, state: &[i64]) -> Result<bool, Fault> {
        Ok(self.evaluate(condition, state)? != 0)
    }

    fn evaluate_all(&self, exprs: &[Expr], state: &[i64]) -> Result<Vec<i64>, Fault> {
        exprs.iter().map(|expr| self.evaluate(expr, state)).collect()
    }

    pub fn evaluate(&self, expr: &Expr, state: &[i64]) -> Result<i64, Fault> {
        Ok(match expr {
            Expr::Bool(value) => (*value).into(),
            Expr::Int(value) => *value,
            Expr::Member(_, index) => *index as i64,
            Expr::Read(place) => state[self.locate(place, state)?],
            Expr::Not(operand) => (!self.holds(operand, state)?).into(),
            Expr::All(operands) | Expr::Any(operands) => {
                let decisive = matches!(expr, Expr::Any(_));
                for operand in operands {
                    if self.holds(operand, state)? == decisive {
                        return Ok(decisive.into());
                    }
                }
                (!decisive).into()
            }
            Expr::Binary(operator, left, right) => {
                let (left, right) = (self.evaluate(left, state)?, self.evaluate(right, state)?);
                operator.apply(left, right).ok_or(Fault::DivisionByZero)?
            }
            Expr::Case(arms, otherwise) => {
                for (condition, value) in arms {
                    if self.holds(condition, state)? {
                        return self.evaluate(value, state);
                    }
                }
                self.evaluate(otherwise, state)?
            }
            Expr::Within(operand, allowed) => match self.evaluate(operand, state)? {
                value if allowed.contains(value) => value,
                value => return Err(Fault::Value { value, allowed: *allowed, target: None }),
            },
            Expr::Length(queue) => state[self.cells.first(*queue)],
            Expr::Holds { queue, pattern, anywhere } => {
                let wanted =
                    pattern.iter().map(|field| field.as_ref().map(|expr| self.evaluate(expr, state)).transpose());
                let wanted: Vec<_> = wanted.collect::<Result<_, _>>()?;
                let matches = |message: Vec<i64>| {
                    message.iter().zip(&wanted).all(|(field, wanted)| wanted.is_none_or(|value| value == *field))
                };
                let considered = if *anywhere { usize::MAX } else { 1 };
                self.messages(*queue, state).into_iter().take(considered).any(matches).into()
            }
            Expr::Took(_) => unreachable!("`pass::remember_steps` turns steps into state"),
        })
    }
}
