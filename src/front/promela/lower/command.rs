//! The commands of the processes: one for each way to take each step from each location.

use std::collections::HashMap;

use indexmap::IndexMap;
use itertools::Itertools;

use super::effect::Way;
use super::process::ABSENT;
use super::{Context, Lowered, Lowering, ProcessId};
use crate::front::promela::flow::{Kind, NodeId, Stop};
use crate::front::promela::syntax::{Basic, Purpose, Receive};
use crate::ir::{
    Activity, Block, Command, CommandId, ComponentId, Expr, Fairness, FairnessKind, Fate, Move, Operator, Stmt,
    StmtKind,
};
use crate::source::Diagnostic;

/// How many parts the commands of a model may have together.
const MOST_PARTS: usize = 8_000_000;
const MOST_STATEMENTS_NAMED: usize = 5;

/// A place where a process waits for a rendezvous.
#[derive(Clone)]
pub struct Receiver {
    process: ProcessId,
    location: NodeId,
    tier: usize,
    step: NodeId,
    /// That its variable holds the channel.
    is_tuned: Expr,
}

/// For each channel.
pub type Receivers = HashMap<i64, Vec<Receiver>>;

/// One way for a send to meet a receive.
struct Meeting {
    channel: i64,
    values: Vec<Expr>,
    receiver: Receiver,
    /// All but that the receiver stands there.
    condition: Expr,
}

/// The proctypes and the steps that a command is made of.
type Origins = Vec<(usize, NodeId)>;

impl<'l> Lowering<'l> {
    pub(super) fn add_commands(&mut self) -> Lowered<()> {
        self.find_receivers()?;
        let (mut made_by, mut parts): (IndexMap<_, Vec<_>>, _) = (IndexMap::new(), 0);
        for id in 0..self.processes.len() {
            let proctype = self.processes[id].proctype;
            let context = |timeout| Context { process: Some(id), timeout: Some(timeout), is_asking: false };
            for location in self.shapes[proctype].locations.clone() {
                let mut commands = self.commands_at(location, context(false))?;
                if self.program.uses.timeout {
                    // With the same guard and the same moves, a command would have been enabled before.
                    let is_new = |(steps, late): &(Vec<_>, Command)| {
                        !commands.iter().any(|(own, early)| own == steps && early.guard == late.guard)
                    };
                    let late = self.commands_at(location, context(true))?.into_iter().filter(is_new).collect_vec();
                    commands.extend(late.into_iter().map(|(steps, command)| (steps, Command { rank: 1, ..command })));
                }
                self.flows[proctype]
                    .tiers(location)
                    .concat()
                    .into_iter()
                    .for_each(|step| _ = made_by.entry((proctype, step)).or_default());
                for (steps, command) in commands {
                    parts += command.guard.size() + Stmt::size_of(&command.body);
                    if parts > MOST_PARTS {
                        return Err(Diagnostic::at(
                            command.span,
                            format!("the processes have more than {MOST_PARTS} parts together"),
                        ));
                    }
                    steps
                        .into_iter()
                        .for_each(|step| made_by.entry(step).or_default().push(CommandId(self.model.commands.len())));
                    self.model.commands.push(command);
                }
            }
        }
        self.add_activities(made_by);
        self.add_fairness();
        Ok(())
    }

    /// A step of several commands counts for one of them, so only what lies outside `atomic` is known to be idle.
    fn add_activities(&mut self, made_by: IndexMap<(usize, NodeId), Vec<CommandId>>) {
        for ((proctype, step), steps) in made_by {
            let (flow, steps) = (&self.flows[proctype], steps.into_iter().sorted().dedup().collect_vec());
            let is_in_a_turn = flow[step].is_in_atomic || steps.iter().any(|id| self.model[*id].holder.is_some());
            if matches!(flow[step].kind, Kind::Basic(_) | Kind::DStep(_))
                && !is_in_a_turn
                && !flow.text(step).starts_with("assert")
            {
                let name = format!("`{}`", flow.text(flow.head(step).unwrap_or(step)));
                self.model.activities.push(Activity {
                    kind: "statement",
                    name,
                    steps: steps.into(),
                    span: flow[step].span,
                });
            }
        }
        let unused = self
            .program
            .proctypes
            .iter()
            .zip(&*self.shapes)
            .filter(|(own, shape)| own.purpose == Purpose::Process && shape.processes.is_empty());
        let whole = |name: &crate::source::tokens::Name| Activity {
            kind: "statement",
            name: format!("all of {}", name.text),
            steps: [].into(),
            span: name.span,
        };
        self.model.activities.extend(unused.map(|(own, _)| whole(&own.name)));
    }

    /// As in Spin, a process that only waits for a rendezvous is owed nothing.
    fn add_fairness(&mut self) {
        let model = &self.model;
        let fair = |id: ComponentId| {
            let (served, span) = (model.steps_of(id), model[model[id].control].span);
            let waiting = served.iter().filter(|own| model[**own].moves[0].component == id).copied().collect();
            Fairness {
                kind: FairnessKind::Weak(waiting, served.clone()),
                ..Fairness::of_steps(served, false, &model[id].name, span)
            }
        };
        self.model.fair_to_all = Some(model.component_ids().map(fair).collect());
    }

    fn receive_at(&self, step: NodeId, context: Context) -> Option<&'l Receive> {
        let flow = self.flow(context);
        if let Kind::Basic(Basic::Receive(receive)) = flow[flow.head(step)?].kind {
            Some(receive).filter(|own| !own.keeps)
        } else {
            None
        }
    }

    fn find_receivers(&mut self) -> Lowered<()> {
        for process in (0..self.processes.len()).filter(|_| self.program.uses.rendezvous) {
            let context = Context { process: Some(process), timeout: Some(false), is_asking: false };
            for &location in &self.shapes[self.processes[process].proctype].locations {
                for (tier, step) in self
                    .flow(context)
                    .tiers(location)
                    .into_iter()
                    .enumerate()
                    .flat_map(|(tier, steps)| steps.into_iter().map(move |step| (tier, step)))
                {
                    let Some(receive) = self.receive_at(step, context) else { continue };
                    for own in self
                        .candidates(&receive.channel, context)?
                        .0
                        .into_iter()
                        .filter(|own| self.channels[own.number].queue.is_none())
                    {
                        self.receivers.entry(own.number).or_default().push(Receiver {
                            process,
                            location,
                            tier,
                            step,
                            is_tuned: own.is_it,
                        });
                    }
                }
            }
        }
        Ok(())
    }

    fn accepts(&self, receiver: &Receiver, values: &[Expr]) -> Lowered<Expr> {
        let context = Context { process: Some(receiver.process), timeout: Some(false), is_asking: false };
        let pattern =
            self.receive_at(receiver.step, context).map(|own| self.pattern(own, values.len(), context)).transpose()?;
        let tests = pattern
            .into_iter()
            .flatten()
            .zip(values)
            .filter_map(|(wanted, value)| Some(self.model.operate(Operator::Equal, value.clone(), wanted?)));
        Ok(Expr::all([receiver.is_tuned.clone()].into_iter().chain(tests)))
    }

    fn meetings(&self, step: NodeId, context: Context) -> Lowered<Vec<Meeting>> {
        let Kind::Basic(Basic::Send { channel, values, .. }) = self.flow(context)[step].kind else {
            return Ok(Vec::new());
        };
        let mut meetings = Vec::new();
        for candidate in self.candidates(channel, context)?.0 {
            let (Some(receivers), Some(values)) =
                (self.receivers.get(&candidate.number), self.message(candidate.number, values, context)?)
            else {
                continue;
            };
            for here in receivers
                .chunk_by(|a, b| (a.process, a.location) == (b.process, b.location))
                .filter(|own| Some(own[0].process) != context.process)
            {
                let is_willing = self.is_provided(Context { process: Some(here[0].process), ..context })?;
                for receiver in here {
                    let escapes = here
                        .iter()
                        .filter(|own| own.tier < receiver.tier)
                        .map(|own| self.accepts(own, &values))
                        .collect::<Lowered<Vec<_>>>()?;
                    let condition = Expr::all([
                        candidate.is_it.clone(),
                        is_willing.clone(),
                        !Expr::any(escapes),
                        self.accepts(receiver, &values)?,
                    ]);
                    meetings.push(Meeting {
                        channel: candidate.number,
                        values: values.clone(),
                        receiver: receiver.clone(),
                        condition,
                    });
                }
            }
        }
        Ok(meetings)
    }

    /// Whether any of some steps can be taken, alone or by sending to a partner.
    pub(super) fn is_any_possible(&self, steps: &[NodeId], context: Context) -> Lowered<Expr> {
        let meetings =
            steps.iter().map(|step| self.meetings(*step, context)).flatten_ok().collect::<Lowered<Vec<_>>>()?;
        let met = meetings
            .into_iter()
            .map(|own| Expr::all([self.is_at(own.receiver.process, [own.receiver.location]), own.condition]));
        Ok(Expr::any([self.is_any_open(steps, context)?].into_iter().chain(met)))
    }

    fn is_provided(&self, context: Context) -> Lowered<Expr> {
        let clause =
            context.process.and_then(|id| self.program.proctypes[self.processes[id].proctype].provided.as_ref());
        clause.map_or(Ok(Expr::TRUE), |clause| self.condition(clause, context))
    }

    /// Whether a process's `provided` holds, and none of a higher priority can move.
    fn may_move(&self, id: ProcessId, context: Context) -> Lowered<Expr> {
        let mut tests = vec![self.is_provided(context)?];
        for other in (0..self.processes.len())
            .filter(|other| self.program.uses.priorities && self.processes[*other].pid != self.processes[id].pid)
        {
            let is_higher = Expr::binary(Operator::Greater, self.priority(other), self.priority(id));
            if is_higher != Expr::FALSE {
                let is_willing = self.is_provided(Context { process: Some(other), ..context })?;
                tests.push(!Expr::all([is_higher, is_willing, self.is_enabled(other, context)?]));
            }
        }
        Ok(Expr::all(tests))
    }

    fn commands_at(&mut self, location: NodeId, context: Context) -> Lowered<Vec<(Origins, Command)>> {
        let (id, flow) = (context.process.unwrap_or(0), self.flow(context));
        let (proctype, mut commands) = (self.processes[id].proctype, Vec::new());
        let mut is_free = self.may_move(id, context)?;
        let mut tiers = flow.tiers(location).into_iter().peekable();
        while let Some(tier) = tiers.next() {
            for (index, &step) in tier.iter().enumerate() {
                let is_else = matches!(flow[step].kind, Kind::Basic(Basic::Else));
                let is_deterministic = self.program.proctypes[proctype].is_deterministic;
                let is_first = if is_else || is_deterministic {
                    !self.is_any_possible(&tier[..index], context)?
                } else {
                    Expr::TRUE
                };
                let allowed = Expr::all([is_free.clone(), if is_else { is_first.clone() } else { Expr::TRUE }]);
                let mut own = Vec::new();
                for way in self.ways(flow.head(step).unwrap_or(step), context)? {
                    own.push((vec![(proctype, step)], self.alone(location, step, way, context)?));
                }
                for meeting in self.meetings(step, context)? {
                    let steps = vec![
                        (proctype, step),
                        (self.processes[meeting.receiver.process].proctype, meeting.receiver.step),
                    ];
                    own.push((steps, self.rendezvous(location, step, meeting, context)?));
                }
                for (steps, mut command) in own {
                    command.guard = Expr::all([allowed.clone(), command.guard]);
                    if is_deterministic && !is_else {
                        command.body.splice(
                            ..0,
                            Stmt::require(is_first.clone(), || "a `D_proctype` has a choice here".into(), command.span),
                        );
                    }
                    commands.extend((command.guard != Expr::FALSE).then_some((steps, command)));
                }
            }
            if tiers.peek().is_some() {
                is_free = Expr::all([is_free, !self.is_any_possible(&tier, context)?]);
            }
        }
        Ok(commands)
    }

    fn alone(&mut self, location: NodeId, step: NodeId, way: Way, context: Context) -> Lowered<Command> {
        let (id, flow) = (context.process.unwrap_or(0), self.flow(context));
        let head = flow.head(step).unwrap_or(step);
        let body = self.effect(head, &way, context)?;
        let verb = if matches!(flow[head].kind, Kind::Basic(Basic::Send { .. })) { '!' } else { '?' };
        let label = flow
            .labels
            .iter()
            .find(|(_, node)| [location, step].contains(node))
            .map(|(label, _)| format!("{}[{}]", label.text, self.processes[id].pid));
        let action = way.channel.map(|(number, _)| format!("{}{verb}", self.channel_name(number))).or(label);
        let (span, name) = (
            flow[step].span,
            format!("{} line {}", self.model[ComponentId(id)].name, self.sources.position(flow[step].span).line),
        );
        let mut command = Command {
            name,
            action,
            guard: way.condition,
            body,
            span,
            guard_span: flow[head].span,
            ..Command::default()
        };
        self.go_on(&mut command, location, step, context)?;
        Ok(command)
    }

    fn rendezvous(&mut self, location: NodeId, step: NodeId, meeting: Meeting, context: Context) -> Lowered<Command> {
        let (id, flow) = (context.process.unwrap_or(0), self.flow(context));
        let (Meeting { channel, values, receiver, condition }, span) = (meeting, flow[step].span);
        let other = Context { process: Some(receiver.process), timeout: Some(false), is_asking: false };
        let (mut body, values) = self.settled(values, span);
        body.push(self.show(channel, Fate::Received, [Some(id), Some(receiver.process)], values.clone(), span));
        body.extend(self.observe_event(channel, true, &values, span));
        if let Some(receive) = self.receive_at(receiver.step, other) {
            body.extend(self.deliver(channel, receive, &values, other, self.flow(other)[receiver.step].span)?);
        }
        let (name, sender) = (self.channel_name(channel), &self.model[ComponentId(id)].name);
        let mut command = Command {
            name: format!("{sender} {name} {}", self.model[ComponentId(receiver.process)].name),
            action: Some(name),
            description: format!("{sender}: {} / ", flow.text(step)),
            moves: vec![self.edge(id, location, Some(flow.target(step)))],
            guard: condition,
            body,
            span,
            guard_span: span,
            ..Command::default()
        };
        self.go_on(&mut command, receiver.location, receiver.step, other)?;
        Ok(command)
    }

    fn edge(&self, id: ProcessId, from: NodeId, to: Option<NodeId>) -> Move {
        let location = |node| self.shapes[self.processes[id].proctype].location(node).unwrap_or(ABSENT);
        Move { component: ComponentId(id), edges: vec![(location(from), to.map_or(ABSENT, location))] }
    }

    /// Finishes a command whose body has the head of a step: adds all that is sure to follow, and the move.
    fn go_on(&mut self, command: &mut Command, location: NodeId, step: NodeId, context: Context) -> Lowered<()> {
        let (id, flow, shapes) = (context.process.unwrap_or(0), self.flow(context), self.shapes.clone());
        if let Some(head) = flow.head(step).filter(|head| *head != step) {
            command.body.extend(self.region(&flow.inside_d_step(step, Some(head)), context, false)?);
        }
        let set_last = |this: &Self| -> Block {
            Vec::from_iter(
                this.last
                    .map(|last| StmtKind::Assign(last.into(), Expr::Int(this.processes[id].pid)).at(flow[step].span)),
            )
        };
        command.body.extend(set_last(self));
        let (mut texts, mut target) = (vec![flow.text(step)], None);
        if let Some((sequel, Stop { location, holds })) = shapes[self.processes[id].proctype].sequels.get(&step) {
            command.body.extend(self.region(sequel, Context { timeout: Some(false), ..context }, false)?);
            (target, command.holder) = (Some(*location), holds.then_some(ComponentId(id)));
            let straight = sequel.0.values().take_while(|steps| steps.len() == 1).map(|steps| flow.text(steps[0].0));
            texts.extend(straight.chain(sequel.0.values().any(|steps| steps.len() > 1).then_some("...")));
        }
        texts.retain(|text| !text.is_empty());
        if texts.len() > MOST_STATEMENTS_NAMED {
            texts.splice(MOST_STATEMENTS_NAMED - 1.., ["..."]);
        }
        let text =
            if texts.is_empty() { if target.is_some() { "goes on" } else { "ends" }.into() } else { texts.join("; ") };
        command.description += &format!("{}: {text}", self.model[ComponentId(id)].name);
        command.moves.push(self.edge(id, location, target));
        Ok(())
    }
}
