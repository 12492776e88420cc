//! Replays a search's path on the interpreter, with the whole model, and puts it in the user's terms.

use std::ops::ControlFlow;

use itertools::Itertools;

use super::outcome::{Assignment, Remark, Run, Step, Transfer};
use crate::ir::interpret::{Ending, Interpreter, Path};
use crate::ir::{CommandId, Model, Program, Role, Scalar, Type, VariableId};
use crate::source::{Sources, Span};
use crate::space::PackedPath;

/// The interpreter cannot do what the search says it did.
#[derive(Debug)]
pub struct Diverged;

impl std::fmt::Display for Diverged {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "the interpreter does not confirm the counterexample; this is a bug in Forsooth")
    }
}

pub struct Replay<'r> {
    pub model: &'r Model,
    pub sources: &'r Sources,
    pub interpreter: Interpreter<'r>,
    program: &'r Program,
}

/// A run so far.
#[derive(Clone)]
pub struct Replayed<'p> {
    replay: &'p Replay<'p>,
    pub run: Run,
    pub state: Vec<i64>,
}

impl<'r> Replay<'r> {
    pub fn new(model: &'r Model, program: &'r Program, sources: &'r Sources) -> Self {
        Self { model, sources, interpreter: program.replayer(model), program }
    }

    pub fn follow(&self, path: &PackedPath) -> Result<Replayed<'_>, Diverged> {
        let mut replayed = self.begin(&path.start)?;
        path.steps.iter().try_for_each(|(command, target)| replayed.advance(*command, target))?;
        Ok(replayed)
    }

    pub fn begin(&self, start: &[u32]) -> Result<Replayed<'_>, Diverged> {
        let found = self.heading_for(start).initial(|path| {
            if self.reaches(&path, start) {
                ControlFlow::Break(path.target.to_vec())
            } else {
                ControlFlow::Continue(())
            }
        });
        Ok(self.at(found.break_value().ok_or(Diverged)?))
    }

    /// A run that starts in a state.
    pub fn at(&self, state: Vec<i64>) -> Replayed<'_> {
        let values =
            self.shown().map(|id| Assignment { variable: self.model.full_name(id), value: self.value_of(id, &state) });
        // A process that starts as its own name says nothing.
        let initial = values.filter(|own| own.variable != own.value).collect();
        Replayed { replay: self, run: Run { initial, states: vec![state.clone()], ..Run::default() }, state }
    }

    /// A step may have millions of paths, and this one finds the right one at once.
    fn heading_for(&self, packed: &[u32]) -> Interpreter<'r> {
        let mut state = self.program.cells.least_state();
        self.program.layout.unpack(packed, &mut state);
        self.interpreter.preferring(state)
    }

    fn reaches(&self, path: &Path, packed: &[u32]) -> bool {
        path.ending == Ending::Completed && self.program.stands_for(packed, path.target)
    }

    /// Goes on from a state until nobody stands where the program does not stop.
    fn run_merged_steps(&self, mut state: Vec<i64>, mut visit: impl FnMut(&Path)) -> Vec<i64> {
        let passed = &self.program.merged.passed;
        let next = |state: &[i64]| {
            let mut places = self.model.component_ids().map(|id| (id, self.interpreter.location(id, state) as usize));
            places.find_map(|place| passed.get(&place).copied())
        };
        while let Some(command) = next(&state) {
            let found = self.interpreter.steps(&state, |path| {
                if path.command == Some(command) && path.ending == Ending::Completed {
                    visit(&path);
                    return ControlFlow::Break(path.target.to_vec());
                }
                ControlFlow::Continue(())
            });
            let ControlFlow::Break(target) = found else { break };
            state = target;
        }
        state
    }

    pub fn shown(&self) -> impl Iterator<Item = VariableId> {
        self.model.variable_ids().filter(|id| matches!(self.model[*id].role, Role::Declared | Role::Input))
    }

    pub fn value_of(&self, id: VariableId, state: &[i64]) -> String {
        match &self.model[id].ty {
            _ if let Some(lazy) = self.model.lazy.as_ref().filter(|lazy| self.model[lazy.component].control == id) => {
                lazy.system.describe(self.interpreter.location(lazy.component, state))
            }
            Type::Data { indices, element } => nested(indices, element, &state[self.interpreter.cells().range(id)]),
            Type::Queue(queue) => {
                let message = |values: Vec<i64>| {
                    let fields = queue.fields.iter().zip(values).map(|(ty, value)| ty.show(value)).join(", ");
                    if queue.fields.len() == 1 { fields } else { format!("({fields})") }
                };
                format!("[{}]", self.interpreter.messages(id, state).into_iter().map(message).format(", "))
            }
        }
    }

    /// The new values of what differs: elements of arrays, and whole channels.
    pub fn changes(&self, before: &[i64], after: &[i64]) -> Vec<Assignment> {
        let mut changes = Vec::new();
        for id in self.shown() {
            let (cells, name) = (self.interpreter.cells().range(id), || self.model.full_name(id));
            match &self.model[id].ty {
                _ if before[cells.clone()] == after[cells.clone()] => {}
                Type::Data { indices, element } if !indices.is_empty() => {
                    for (position, cell) in
                        Type::positions(indices).zip(cells).filter(|(_, cell)| before[*cell] != after[*cell])
                    {
                        changes.push(Assignment {
                            variable: self.model.element_name(id, &position),
                            value: element.show(after[cell]),
                        });
                    }
                }
                _ => changes.push(Assignment { variable: name(), value: self.value_of(id, after) }),
            }
        }
        changes
    }
}

/// What the commands of a step do. One that goes on for the same leader need not name it again.
fn describe(model: &Model, path: &Path) -> String {
    const MOST_NAMED: usize = 6;
    let leader = |id: &CommandId| model[*id].moves.first().map_or("", |step| &model[step.component].name);
    let rest = path.chain.windows(2).filter(|pair| !model[pair[1]].description.is_empty()).map(|pair| {
        let text = model[pair[1]].description.as_str();
        text.strip_prefix(leader(&pair[0])).and_then(|text| text.strip_prefix(": ")).unwrap_or(text)
    });
    let mut parts = [model[path.chain[0]].description.as_str()].into_iter().chain(rest).collect_vec();
    if parts.len() > MOST_NAMED {
        parts.splice(MOST_NAMED - 2..parts.len() - 1, ["..."]);
    }
    parts.join("; ") + if path.is_endless { "; and so on for ever, in one atomic sequence" } else { "" }
}

fn nested(indices: &[Scalar], element: &Scalar, cells: &[i64]) -> String {
    match indices {
        [] => element.show(cells[0]),
        [_, inner @ ..] => {
            format!("[{}]", cells.chunks(Type::volume(inner)).map(|row| nested(inner, element, row)).format(", "))
        }
    }
}

impl Replayed<'_> {
    pub fn advance(&mut self, command: usize, target: &[u32]) -> Result<(), Diverged> {
        let (replay, source) = (self.replay, self.state.clone());
        let arrives = |path: &Path| {
            let is_it = path.command.is_some_and(|id| id.0 == command) && path.ending == Ending::Completed;
            is_it && replay.program.stands_for(target, &replay.run_merged_steps(path.target.to_vec(), |_| {}))
        };
        let found = replay.heading_for(target).steps(&source, |path| {
            if arrives(&path) {
                self.take(&path);
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        });
        found.break_value().ok_or(Diverged)?;
        replay.run_merged_steps(self.state.clone(), |path| self.take(path));
        Ok(())
    }

    /// Adds a step from the current state. One that ends in an error shows how far it got.
    pub fn take(&mut self, path: &Path) {
        let Replay { model, sources, .. } = self.replay;
        if let Some(command) = path.command.map(|id| &model[id]).filter(|command| !command.moves.is_empty()) {
            let messages = path.notes.messages.iter().map(|(message, payload)| Transfer {
                fate: message.fate,
                name: message.name.clone(),
                from: model.party_name(&message.from).into(),
                to: message.to.iter().map(|party| model.party_name(party).into()).collect(),
                payload: message.show(model, payload),
            });
            let movers = path.chain.iter().flat_map(|id| &model[*id].moves).map(|step| step.component);
            self.run.trace.push(Step {
                description: path.lazy_label.and(path.label(model)).unwrap_or_else(|| describe(model, path)),
                label: path.label(model),
                heading: command.heading.clone(),
                movers: movers.unique().map(|id| model[id].name.clone()).collect(),
                messages: messages.collect(),
                changes: self.replay.changes(&self.state, path.target),
                place: sources.position(model[path.chain[0]].span),
            });
            self.run.states.push(path.target.to_vec());
        }
        self.state = path.target.to_vec();
    }

    pub fn remark(&mut self, text: String, span: Option<Span>) {
        let place = span.map(|span| self.replay.sources.position(span));
        self.run.remarks.push(Remark { after: self.run.trace.len(), text, place });
    }

    pub fn finish(mut self) -> Run {
        let model = self.replay.model;
        let ends = self
            .run
            .trace
            .iter()
            .flat_map(|step| &step.messages)
            .flat_map(|message| message.to.iter().chain([&message.from]));
        let involved: std::collections::HashSet<_> =
            self.run.trace.iter().flat_map(|step| &step.movers).chain(ends).collect();
        let channels =
            model.variable_ids().filter(|id| matches!(model[*id].ty, Type::Queue(_))).map(|id| model.full_name(id));
        let all = model.components.iter().map(|component| component.name.clone()).chain(channels);
        self.run.lifelines = all.filter(|name| involved.contains(name)).unique().collect();
        self.run
    }
}
