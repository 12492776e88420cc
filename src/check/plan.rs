//! The program that some questions need, and what it tells of each state.

use std::collections::HashMap;

use super::question::{Question, Subject};
use super::safety::Alarm;
use crate::ir::pass::{self, Keep};
use crate::ir::{Cells, Expr, Fact, Formula, Model, Order, Program, Role, StmtKind};
use crate::reduce::{Symmetry, family, scalarsets};
use crate::search::{Node, Unfolding};

pub type Facts = HashMap<Expr, Fact>;

/// A condition, as it is looked up in a graph.
#[derive(Clone, Copy)]
pub enum Test {
    Constant(bool),
    Unless(Fact),
}

impl Test {
    #[inline]
    pub fn holds(self, state: Node, unfolding: &Unfolding) -> bool {
        match self {
            Self::Constant(value) => value,
            Self::Unless(violation) => !unfolding.has(state, violation),
        }
    }

    pub fn is_constant(self) -> bool {
        matches!(self, Self::Constant(_))
    }
}

/// How far a search may go to save states.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reduce {
    Never,
    /// Only in ways that keep every step, so that runs are shortest ones.
    Values,
    Steps,
}

impl Reduce {
    /// Whether there is more to gain for a model by leaving out steps.
    pub fn has_steps_to_spare(model: &Model) -> bool {
        model.lazy.is_none() && !model.loops_are_deadlocks
    }
}

/// What one search is to watch for.
pub struct Plan {
    /// The user's model, remembering the steps that the questions ask about.
    pub model: Model,
    pub program: Program,
    /// The fact that says that a condition is false.
    pub violations: Facts,
    /// For each question, what refutes it on the spot.
    pub alarms: Vec<Vec<(Fact, Alarm)>>,
    /// The facts that rule out the renaming of states. `None` if the questions do.
    pub order_shows: Option<Vec<Fact>>,
    /// The conditions that a breadth-first search looks out for.
    sought: Vec<Expr>,
    /// Whether the temporal properties keep their verdicts if unnoticed steps are reordered or skipped.
    pub ignores_stuttering: bool,
}

impl Plan {
    pub fn new(original: &Model, questions: &[&mut Question], reduce: Reduce) -> Self {
        let mut model = original.clone();
        let is_asked = |index| questions.iter().any(|question| question.subject == Subject::Property(index));
        for (_, property) in model.properties.iter_mut().enumerate().filter(|(index, _)| !is_asked(*index)) {
            (property.formula, property.premises) = (Formula::constant(true), Vec::new());
        }
        if questions.iter().all(|question| question.check.fairness.is_empty()) {
            model.fairness.clear();
        }
        if !questions.iter().any(|question| question.subject == Subject::Assertions && question.is_asked) {
            // The condition is still evaluated, since that may be a run-time error.
            model.replace_stmts(|stmt| match stmt.kind {
                StmtKind::Assert(condition) => vec![StmtKind::If(condition, Vec::new(), Vec::new()).at(stmt.span)],
                _ => vec![stmt],
            });
        }
        let is_about_steps = questions.iter().any(|question| question.asks_about_steps(original));
        pass::remember_steps(&mut model);

        let (mut watched, mut violations) = (Vec::new(), HashMap::new());
        let mut watch = |condition: &Expr| {
            *violations.entry(condition.clone()).or_insert_with(|| {
                watched.push(condition.clone());
                Fact::violates(watched.len() - 1)
            })
        };
        let alarms = questions.iter().map(|question| match question.subject {
            Subject::Deadlock => vec![(Fact::DEADLOCK, Alarm::Deadlock)],
            Subject::Assertions => vec![(Fact::ASSERTION, Alarm::Failure), (Fact::ERROR, Alarm::Failure)],
            Subject::Property(index) if let Some(atom) = model.properties[index].as_cover() => {
                let defined = pass::is_defined(&model, &atom.condition);
                let reached = Expr::all([defined.clone(), atom.condition.clone()]);
                let undefined =
                    (defined != Expr::TRUE).then(|| (watch(&defined), Alarm::Undefined(vec![atom.condition.clone()])));
                undefined.into_iter().chain([(watch(&!reached), Alarm::Covered(atom.clone()))]).collect()
            }
            Subject::Property(index) => match model.properties[index].as_invariant(&model.fairness) {
                Some(atom) => vec![(watch(&atom.condition), Alarm::Invariant(atom.clone()))],
                None => {
                    let assumed = model.fairness.iter().filter_map(|fairness| fairness.condition());
                    let atoms: Vec<_> =
                        model.properties[index].formula.atoms().into_iter().chain(assumed).cloned().collect();
                    atoms.iter().for_each(|atom| _ = watch(atom));
                    match Expr::all(atoms.iter().map(|atom| pass::is_defined(&model, atom))) {
                        Expr::Bool(true) => Vec::new(),
                        defined => vec![(watch(&defined), Alarm::Undefined(atoms))],
                    }
                }
            },
        });
        let alarms: Vec<Vec<_>> = alarms.collect();
        let premises = model.properties.iter().flat_map(|property| &property.premises);
        let premises: Vec<_> = premises.map(|premise| watch(&!premise.condition.clone())).collect();
        // Each premise may speak of one member.
        let may_rename = reduce != Reduce::Never && !is_about_steps && premises.is_empty() && scalarsets::pays(&model);
        let hazards = [Expr::Passes(Order::SHOWS), Expr::any(model.order.hazards.iter().cloned())];
        let order_shows = may_rename.then(|| hazards.map(|hazard| watch(&!hazard)).into());
        // Leaving a variable out would turn steps into loops.
        let minds_loops = model.loops_are_deadlocks && questions.iter().any(|own| own.subject == Subject::Deadlock);
        let keep = if reduce == Reduce::Never || minds_loops { Keep::DistinctStates } else { Keep::Nothing };
        let facts: Vec<_> = alarms.iter().flatten().map(|(fact, _)| *fact).chain(premises).collect();
        let sought = watched.iter().enumerate().filter(|(index, _)| facts.contains(&Fact::violates(*index)));
        let sought = sought.map(|(_, condition)| condition.clone()).collect();
        let mut temporal = questions.iter().filter_map(|question| question.temporal(&model));
        let ignores_stuttering = temporal.all(|own| own.ignores_stuttering() && model.fairness.is_empty());
        let watching = Model { watched, ..model.clone() };
        let program = match reduce {
            Reduce::Steps if Reduce::has_steps_to_spare(&model) => Program::reducible(watching, ignores_stuttering),
            _ => Program::new(watching, keep, false),
        };
        Self { model, program, violations, alarms, order_shows, sought, ignores_stuttering }
    }

    pub fn may_thin(&self) -> bool {
        self.program.footprints.is_some()
    }

    /// What a breadth-first search may rename.
    pub fn symmetry(&self) -> Option<Symmetry> {
        match self.order_shows {
            Some(_) => scalarsets::symmetry(&self.model, &self.program),
            None if self.may_thin() => family::symmetry(&self.model, &self.program, &self.sought),
            None => None,
        }
    }

    /// The condition must be one that is watched.
    pub fn test(&self, condition: &Expr) -> Test {
        condition
            .constant()
            .map_or_else(|| Test::Unless(self.violations[condition]), |value| Test::Constant(value != 0))
    }

    pub fn holds(&self, condition: &Expr, state: Node, unfolding: &Unfolding) -> bool {
        self.test(condition).holds(state, unfolding)
    }

    pub fn sliced_variables(&self) -> Vec<String> {
        let (model, cells) = (&self.model, Cells::of(&self.model));
        let declared = model.variable_ids().filter(|id| matches!(model[*id].role, Role::Declared | Role::Input));
        let is_left_out = |cell: usize| self.program.sliced[cell] && !self.program.constant[cell];
        declared.filter(|id| is_left_out(cells.first(*id))).map(|id| model.full_name(id)).collect()
    }
}
