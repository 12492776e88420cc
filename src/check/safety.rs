//! Explains the failures that a single state shows.

use std::ops::ControlFlow;

use itertools::Itertools;

use super::outcome::Run;
use super::replay::{Diverged, Replay, Replayed};
use crate::ir::interpret::Ending;
use crate::ir::{Atom, Expr, Fact, Model, Program, Stmt, StmtKind, Type};
use crate::source::Diagnostic;
use crate::space::PackedPath;

/// The most steps that a deadlock's explanation lists as held up.
const MOST_HELD_UP: usize = 8;

pub enum Alarm {
    Deadlock,
    /// A step has a false assertion, or a run-time error.
    Failure,
    Invariant(Atom),
    /// One of a property's conditions cannot be evaluated.
    Undefined(Vec<Expr>),
    /// This one proves its property.
    Covered(Atom),
}

impl Alarm {
    /// Replays a path, and confirms that the alarm is true at its end.
    pub fn explain(&self, replay: &Replay, path: &PackedPath) -> Result<Run, Diverged> {
        let mut replayed = replay.follow(path)?;
        let (interpreter, state) = (&replay.interpreter, replay.interpreter.observe(&replayed.state).into_owned());
        let undefined = |fault| format!("the property cannot be evaluated here: {fault}");
        match self {
            Self::Deadlock => explain_deadlock(replay, &mut replayed)?,
            Self::Failure => explain_failure(replay, &mut replayed)?,
            Self::Invariant(atom) => match interpreter.holds(&atom.condition, &state) {
                Ok(true) => return Err(Diverged),
                Ok(false) => replayed.remark(format!("`{}` is false", atom.bare_text()), None),
                Err(fault) => replayed.remark(undefined(fault), None),
            },
            Self::Covered(atom) => replayed.remark(format!("`{}` is reached", atom.bare_text()), None),
            Self::Undefined(atoms) => {
                let fault = atoms.iter().find_map(|atom| interpreter.holds(atom, &state).err()).ok_or(Diverged)?;
                replayed.remark(undefined(fault), None);
            }
        }
        if path.may_be_long {
            replayed.remark("a shorter run may show the same".into(), None);
        }
        Ok(replayed.finish())
    }
}

fn explain_deadlock(replay: &Replay, replayed: &mut Replayed) -> Result<(), Diverged> {
    let (model, interpreter, state) = (replay.model, &replay.interpreter, replayed.state.clone());
    let mut loops = Vec::new();
    let is_live = interpreter.steps(&state, |path| {
        loops.extend(path.command.filter(|_| path.ending == Ending::Completed).map(|id| &model[id]));
        ControlFlow::<()>::Continue(())
    });
    if is_live != ControlFlow::Continue(false) || interpreter.holds(&model.proper_end, &state) != Ok(false) {
        return Err(Diverged);
    }
    replayed.remark(if loops.is_empty() { "no step is possible" } else { "no step changes the state" }.into(), None);
    for command in loops.into_iter().unique_by(|command| command.span).take(MOST_HELD_UP) {
        replayed.remark(format!("{} leads back here", command.description), Some(command.span));
    }
    for (id, component) in model.component_ids().zip(&model.components) {
        let location = component.locations.get(interpreter.location(id, &state) as usize);
        let Some(location) = location.filter(|location| !location.description.is_empty()) else { continue };
        let may_stop = if location.proper_end { ", which is a proper end" } else { "" };
        replayed.remark(format!("{} is {}{may_stop}", component.name, location.description), Some(location.span));
    }
    let ready = model.commands.iter().filter(|command| interpreter.can_move(command, &state));
    let held_up = ready.filter_map(|command| Some((command.heading.as_ref()?, command)));
    for (heading, command) in held_up.unique_by(|(heading, _)| *heading).take(MOST_HELD_UP) {
        let first_false = command.guard.conjuncts().iter().find(|test| interpreter.holds(test, &state) == Ok(false));
        let queue = first_false.into_iter().flat_map(Expr::reads).find(|id| matches!(model[*id].ty, Type::Queue(_)));
        let cause = match queue {
            Some(queue) => format!("it waits on {}, which holds {}", model[queue].name, replay.value_of(queue, &state)),
            None => "its guard is false".into(),
        };
        replayed.remark(format!("{heading} cannot start: {cause}"), Some(command.guard_span));
    }
    Ok(())
}

fn explain_failure(replay: &Replay, replayed: &mut Replayed) -> Result<(), Diverged> {
    let state = replayed.state.clone();
    let found = replay.interpreter.steps(&state, |path| {
        let Some((text, span)) = path.failure(replay.sources) else { return ControlFlow::Continue(()) };
        replayed.take(&path);
        replayed.remark(text, Some(span));
        ControlFlow::Break(())
    });
    found.break_value().ok_or(Diverged)
}

/// A run of no steps, if the way to an initial state has a false assertion or a run-time error.
pub fn failure_at_start(replay: &Replay) -> Option<Run> {
    let found = replay.interpreter.initial(|path| {
        // The search asks for the room that such a path lacks, and then everything starts again.
        let failure = path.failure(replay.sources).filter(|_| path.notes.needs.is_empty());
        let Some((text, span)) = failure else { return ControlFlow::Continue(()) };
        let mut replayed = replay.at(path.target.to_vec());
        replayed.remark(format!("on the way to an initial state, {text}"), Some(span));
        ControlFlow::Break(replayed.finish())
    });
    found.break_value()
}

/// The marks that the ways to the initial states pass.
pub fn marks_at_start(replay: &Replay) -> Vec<usize> {
    let mut marks = Vec::new();
    if Stmt::all_in(&replay.model.initial).iter().any(|stmt| matches!(stmt.kind, StmtKind::Mark(_))) {
        let _ = replay.interpreter.initial(|path| {
            marks.extend_from_slice(&path.notes.marks);
            ControlFlow::<()>::Continue(())
        });
    }
    marks
}

/// A model must have an initial state, and no run-time error on the way to one.
pub fn check_start(model: &Model, program: &Program, facts: &[u32], states: u64) -> Result<(), Diagnostic> {
    if Fact::ERROR.is_in(facts) && (states == 0 || !model.start_can_fail) {
        let found = program.replayer(model).initial(|path| match path.ending {
            Ending::Error(fault, span) => {
                ControlFlow::Break(Diagnostic::at(span, format!("run-time error in an initial state: {fault}")))
            }
            _ => ControlFlow::Continue(()),
        });
        let error = found.break_value().unwrap_or_else(|| Diagnostic::new("run-time error in an initial state"));
        return Err(if model.start_can_fail {
            error
        } else {
            error.hint("this is evaluated for every value of the variables in it")
        });
    }
    if states > 0 {
        return Ok(());
    }
    let constraints = Stmt::all_in(&model.initial).into_iter().filter(|stmt| matches!(stmt.kind, StmtKind::Assume(_)));
    let places = constraints.map(|stmt| stmt.span).unique();
    let error = places.fold(Diagnostic::new("the model has no initial state"), |error, span| error.place(span, ""));
    Err(error.hint("no initial values satisfy all of these, so every property would hold for no reason"))
}
