//! The path or lasso behind a temporal verdict, and its replay.

use std::ops::ControlFlow;

use itertools::Itertools;

use super::outcome::Run;
use super::replay::{Diverged, Replay, Replayed};
use super::runs::Route;
use crate::ir::Formula;
use crate::ir::interpret::Ending;
use crate::search::Unfolding;

/// Whether a formula holds, and what shows it.
pub type Decision = (bool, Option<Evidence>);

pub struct Evidence {
    pub route: Route,
    /// What is so after a number of edges, in ascending order.
    pub notes: Vec<(usize, String)>,
    /// The route is only the start of the reason, which a game shows in full.
    pub needs_a_game: bool,
}

pub fn statement(formula: &Formula, value: bool) -> String {
    match formula {
        Formula::Never(..) => "the claim is true".into(),
        _ => format!("`{}` is {value}", formula.text()),
    }
}

impl From<Route> for Evidence {
    fn from(route: Route) -> Self {
        Self { route, notes: Vec::new(), needs_a_game: false }
    }
}

impl Evidence {
    pub fn then(mut self, rest: Self) -> Self {
        self.notes.extend(rest.notes.into_iter().map(|(after, note)| (self.route.edges.len() + after, note)));
        Self { route: self.route.then(rest.route), ..self }
    }

    pub fn noting_first(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.splice(..0, notes.into_iter().map(|note| (0, note)));
        self
    }

    pub fn replay(&self, unfolding: &Unfolding, replay: &Replay) -> Result<Run, Diverged> {
        let Route { start, edges, loop_from } = &self.route;
        let mut replayed = replay.begin(&unfolding.state(*start))?;
        let (mut notes, mut looped) = (self.notes.iter().peekable(), Vec::new());
        for index in 0..=edges.len() {
            notes
                .peeking_take_while(|(after, _)| *after == index)
                .for_each(|(_, note)| replayed.remark(note.clone(), None));
            if *loop_from == Some(index) {
                replayed.run.loop_from = Some(replayed.run.trace.len());
            }
            looped.extend(replayed.run.loop_from.map(|_| replayed.state.clone()));
            if let Some((command, target)) = edges.get(index).and_then(|edge| Some((edge.command()?, edge.target))) {
                replayed.advance(command, &unfolding.state(target))?;
            }
        }
        match replayed.run.loop_from {
            Some(from) if from == replayed.run.trace.len() => explain_dead_end(replay, &mut replayed),
            Some(from) => explain_loop(replay, &mut replayed, from, &looped),
            None => {}
        }
        Ok(Run { needs_a_game: self.needs_a_game, ..replayed.finish() })
    }
}

fn explain_dead_end(replay: &Replay, replayed: &mut Replayed) {
    let error = replay.interpreter.steps(&replayed.state, |path| match path.ending {
        Ending::Error(fault, span) => ControlFlow::Break((fault, span)),
        _ => ControlFlow::Continue(()),
    });
    if let ControlFlow::Break((fault, span)) = error {
        replayed.remark(format!("a run-time error cuts the run short: {fault}"), Some(span));
    }
}

/// `states` are those of the loop, whose first step is `from`.
fn explain_loop(replay: &Replay, replayed: &mut Replayed, from: usize, states: &[Vec<i64>]) {
    let drifting = replay.changes(&states[0], &replayed.state);
    if !drifting.is_empty() {
        let names = drifting.iter().map(|change| &change.variable).join(", ");
        replayed.remark(format!("the loop changes {names}, on which neither its steps nor any check depend"), None);
    }
    let model = replay.model;
    let mut chances = vec![0; model.components.len()];
    for state in states {
        let mut can_move = vec![false; chances.len()];
        let _ = replay.interpreter.steps(state, |path| {
            let moves =
                path.command.filter(|_| path.ending == Ending::Completed).map_or(&[][..], |id| &model[id].moves);
            moves.iter().for_each(|step| can_move[step.component.0] = true);
            ControlFlow::<()>::Continue(())
        });
        chances.iter_mut().zip(can_move).for_each(|(count, can)| *count += usize::from(can));
    }
    let moved: std::collections::HashSet<_> =
        replayed.run.trace[from..].iter().flat_map(|step| step.movers.clone()).collect();
    let idle = || model.components.iter().zip(&chances).filter(|(own, _)| !moved.contains(&own.name));
    let verdicts = [
        (
            states.len()..usize::MAX,
            "could move all through the loop, but never does; weak fairness would rule this out",
        ),
        (1..states.len(), "could move now and then, but never does; only strong fairness would rule this out"),
    ];
    for (counts, verdict) in verdicts {
        let names = idle().filter(|(_, count)| counts.contains(count)).map(|(own, _)| own.name.clone()).collect_vec();
        match &names[..] {
            [] => {}
            [only] => replayed.remark(format!("{only} starves: it {verdict}"), None),
            several => replayed.remark(format!("{} starve: each {verdict}", several.join(", ")), None),
        }
        replayed.run.starving.extend(names);
    }
}
