//! Processes: which there are, where each can stand, and how they start and end.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexSet;
use itertools::Itertools;

use super::{Context, Lowered, Lowering, ProcessId};
use crate::front::promela::flow::{Flow, Kind, Marks, NodeId, Region, Stop};
use crate::front::promela::parser::MOST_PROCESSES;
use crate::front::promela::syntax::{self, Base, Basic, Purpose, Target};
use crate::ir::{
    Block, Component, ComponentId, Enumeration, Expr, Fate, Location, Message, Operator, Party, Role, Scalar, Stmt,
    StmtKind, Type, Variable, VariableId,
};
use crate::source::{Diagnostic, Span};

/// The location of a process that has not started, or has gone.
pub const ABSENT: usize = 0;

/// What the processes of one proctype share.
#[derive(Default)]
pub struct Shape {
    /// The nodes where one can stand. A node's location is its index plus one.
    pub locations: IndexSet<NodeId>,
    /// What each step is sure to be followed by, and where that ends.
    pub sequels: HashMap<NodeId, (Region, Stop)>,
    pub processes: Vec<ProcessId>,
}

pub struct Process {
    pub pid: i64,
    pub proctype: usize,
    /// `None` if it never changes.
    priority: Option<VariableId>,
}

impl Shape {
    fn of(flow: &Flow, program: &syntax::Program, proctype: usize) -> Self {
        // These are asked before every statement, so no statement is sure to follow.
        let can_merge = program.proctypes[proctype].provided.is_none() && !program.uses.priorities;
        let (mut shape, mut done) = (Self { locations: [flow.start].into(), ..Self::default() }, 0);
        while let Some(&location) = shape.locations.get_index(done) {
            done += 1;
            for step in flow.tiers(location).concat().into_iter().filter(|step| !matches!(flow[*step].kind, Kind::End))
            {
                let alone = || (Region::default(), flow.stop_after(step));
                let (_, stop) = shape
                    .sequels
                    .entry(step)
                    .or_insert_with(|| if can_merge { flow.sure_after(step) } else { alone() });
                shape.locations.insert(stop.location);
                // A rendezvous ends the sender's turn.
                if program.uses.rendezvous && matches!(flow[step].kind, Kind::Basic(Basic::Send { .. })) {
                    shape.locations.insert(flow.target(step));
                }
            }
        }
        shape
    }

    pub fn location(&self, node: NodeId) -> Option<usize> {
        self.locations.get_index_of(&node).map(|index| index + 1)
    }
}

/// The number of the need for a process, less twice its pid.
fn need_for(proctype: usize) -> i64 {
    2 * 256 * proctype as i64
}

impl Lowering<'_> {
    pub(super) fn declare(&mut self) -> Lowered<()> {
        let (program, whole) = (self.program, self.sources.whole(self.text.file));
        let span = Span { end: whole.start, ..whole };
        if program.active.is_empty() {
            return Err(
                Diagnostic::at(span, "the model has no process").hint("add `init`, or make a proctype `active`")
            );
        }
        let mut shapes: Vec<_> =
            self.flows.iter().enumerate().map(|(proctype, flow)| Shape::of(flow, program, proctype)).collect();
        let needed =
            self.needs.iter().filter(|need| *need % 2 == 0).map(|need| (need / 2 % 256, (need / 2 / 256) as usize));
        for (pid, proctype) in (0..).zip(program.active.iter().copied()).chain(needed).unique() {
            shapes[proctype].processes.push(self.processes.len());
            self.processes.push(Process { pid, proctype, priority: None });
        }
        shapes.iter_mut().for_each(|shape| shape.processes.sort_by_key(|id| self.processes[*id].pid));
        self.shapes = shapes.into();
        let pids = Scalar::range(0, MOST_PROCESSES as i64);
        let predefined = |name: &str, role| Variable { role, ..Variable::scratch(name, pids.clone(), span) };
        self.count = self.model.add_variable(predefined("_nr_pr", Role::Implied));
        self.last = program.uses.last.then(|| self.model.add_variable(predefined("_last", Role::Declared)));
        (0..self.processes.len()).for_each(|id| self.add_component(id));
        self.declare_variables()?;
        let claims = program.proctypes.iter().position(|own| matches!(own.purpose, Purpose::Trace | Purpose::NoTrace));
        self.monitor = claims.map(|proctype| self.monitor(proctype)).transpose()?;
        Ok(())
    }

    fn add_component(&mut self, id: ProcessId) {
        let Process { pid, proctype, .. } = self.processes[id];
        let (flow, shape, syntax) = (&self.flows[proctype], &self.shapes[proctype], &self.program.proctypes[proctype]);
        let name = if shape.processes.len() == 1 {
            syntax.name.text.to_string()
        } else {
            format!("{}[{pid}]", syntax.name.text)
        };
        let (owner, span) = (Some(ComponentId(id)), syntax.name.span);
        let mut locations = vec![Location { description: String::new(), proper_end: true, span }];
        let (mut members, mut uses) = (vec!["absent".to_owned()], HashMap::from([("absent".to_owned(), 1)]));
        let labels: HashMap<_, _> = flow.labels.iter().map(|(label, node)| (*node, &label.text)).collect();
        for &node in &shape.locations {
            let own = &flow[node];
            let stem = labels
                .get(&node)
                .map_or_else(|| format!("line {}", self.sources.position(own.span).line), |label| label.to_string());
            members.push(match uses.entry(stem.clone()).and_modify(|count| *count += 1).or_insert(1) {
                1 => stem,
                count => format!("{stem}.{count}"),
            });
            let waits_for = flow
                .options(node)
                .into_iter()
                .map(|step| format!("`{}`", flow.text(flow.head(step).unwrap_or(step))))
                .unique();
            let description = if matches!(own.kind, Kind::End) {
                "at its end".into()
            } else {
                format!("waiting at {}", waits_for.take(4).format(" or "))
            };
            locations.push(Location { description, proper_end: own.marks.end, span: own.span });
        }
        let ty = Type::scalar(Scalar::Enum(Arc::new(Enumeration { name: format!("{name} locations"), members })));
        let control = self.model.add_variable(Variable { name: "at".into(), owner, ty, role: Role::Internal, span });
        self.model.components.push(Component { name, control, locations });
        let uses = &self.program.uses;
        if uses.changes_priorities || (uses.priorities && syntax.is_run) {
            let priority = Variable {
                owner,
                role: Role::Declared,
                ..Variable::scratch("_priority", Scalar::Range(Base::BYTE), span)
            };
            self.processes[id].priority = Some(self.model.add_variable(priority));
        }
    }

    pub(super) fn is_at(&self, id: ProcessId, nodes: impl IntoIterator<Item = NodeId>) -> Expr {
        let shape = &self.shapes[self.processes[id].proctype];
        self.model.is_at(ComponentId(id), nodes.into_iter().filter_map(|node| shape.location(node)).unique())
    }

    pub(super) fn exists(&self, id: ProcessId) -> Expr {
        !self.model.is_at(ComponentId(id), [ABSENT])
    }

    /// Whether some process stands at a label of some sort.
    pub(super) fn is_any_at(&self, sort: fn(Marks) -> bool) -> Expr {
        let at = |(id, process): (ProcessId, &Process)| {
            let flow = &self.flows[process.proctype];
            self.is_at(id, (0..flow.nodes.len()).filter(|node| sort(flow[*node].marks)))
        };
        Expr::any(
            self.processes.iter().enumerate().map(at).chain(self.monitor.iter().map(|own| own.is_at(self.flows, sort))),
        )
    }

    pub(super) fn priority(&self, id: ProcessId) -> Expr {
        let Process { proctype, priority, .. } = self.processes[id];
        priority.map_or(Expr::Int(self.program.proctypes[proctype].priority), Expr::read)
    }

    pub(super) fn set_priority(&self, pid: &Expr, value: &Expr, span: Span) -> Block {
        let set = |(id, process): (ProcessId, &Process)| {
            let is_it = Expr::all([pid.clone().equals(Expr::Int(process.pid)), self.exists(id)]);
            let assign = StmtKind::Assign(process.priority?.into(), self.model.wrapped(value.clone(), Base::BYTE));
            Some((is_it, vec![assign.at(span)]))
        };
        let nobody = Stmt::require(Expr::FALSE, || "there is no process with this pid".into(), span);
        Stmt::cases(self.processes.iter().enumerate().filter_map(set).collect(), Vec::from_iter(nobody), span)
    }

    /// The initial block.
    pub(super) fn start(&mut self) -> Lowered<()> {
        let mut block = Vec::new();
        for owner in std::iter::once(None).chain((0..self.processes.len()).map(Some)) {
            block.extend(self.zero_variables(owner));
        }
        block.extend(self.initialise_variables(None)?);
        for (id, proctype) in self.program.active.iter().enumerate() {
            block.extend(self.create(id, self.program.proctypes[*proctype].priority, &[])?);
        }
        self.model.initial = block;
        let is_done = self.monitor.as_ref().map_or(Expr::TRUE, |own| own.is_at(self.flows, |marks| marks.end));
        self.model.proper_end = Expr::all([self.model.all_at_proper_ends(), is_done]);
        Ok(())
    }

    fn create(&mut self, id: ProcessId, priority: i64, arguments: &[Expr]) -> Lowered<Block> {
        let Process { pid, proctype, priority: variable } = self.processes[id];
        let (syntax, component) = (&self.program.proctypes[proctype], ComponentId(id));
        let assign = |variable: VariableId, value| StmtKind::Assign(variable.into(), value).at(syntax.name.span);
        let mut block = vec![
            assign(self.count, Expr::Int(pid + 1)),
            assign(self.model[component].control, self.model.location(component, 1)),
        ];
        block.extend(variable.map(|variable| assign(variable, Expr::Int(priority))));
        let context = Context { process: Some(id), timeout: Some(false), is_asking: false };
        for (parameter, value) in syntax.parameters.iter().zip(arguments) {
            block.extend(self.assign(parameter, value.clone(), context, parameter.span)?);
        }
        block.extend(self.initialise_variables(Some(id))?);
        Ok(block)
    }

    pub(super) fn run(&mut self, basic: &Basic, context: Context, span: Span) -> Lowered<Block> {
        let (Basic::Run { proctype, arguments, priority, result }, Some(parent)) = (basic, context.process) else {
            return Ok(Vec::new());
        };
        let mut values =
            arguments.iter().map(|argument| self.number(argument, context)).collect::<Lowered<Vec<_>>>()?;
        values.push(Expr::read(self.count));
        let (mut block, mut values) = self.settled(values, span);
        let (pid, mut arms) = (values.pop().unwrap_or_default(), Vec::new());
        for child in self.shapes[*proctype].processes.clone() {
            if self.processes[child].pid > self.processes[parent].pid {
                let mut start = self.create(child, *priority, &values)?;
                let (from, to) = (Party::Component(ComponentId(parent)), vec![Party::Component(ComponentId(child))]);
                let message = Message {
                    fate: Fate::Received,
                    name: "run".into(),
                    from,
                    to,
                    payload: Vec::new(),
                    legends: Vec::new(),
                };
                start.push(StmtKind::Show(message).at(span));
                arms.push((pid.clone().equals(Expr::Int(self.processes[child].pid)), start));
            }
        }
        let has_pid = Expr::binary(Operator::Less, pid.clone(), Expr::Int(MOST_PROCESSES as i64));
        let mut lack =
            Vec::from_iter(Stmt::require(has_pid, || format!("there are {MOST_PROCESSES} processes already"), span));
        lack.push(
            StmtKind::Outgrow(Expr::binary(Operator::Multiply, pid.clone(), Expr::Int(2)).plus(need_for(*proctype)))
                .at(span),
        );
        lack.push(StmtKind::Assign(self.count.into(), pid.clone().plus(1)).at(span));
        block.extend(Stmt::cases(arms, lack, span));
        if let Target::Variable(target) = result {
            block.extend(self.assign(target, pid, context, span)?);
        }
        Ok(block)
    }

    /// Only the youngest process can go.
    pub(super) fn can_go(&self, id: ProcessId) -> Expr {
        Expr::read(self.count).equals(Expr::Int(self.processes[id].pid + 1))
    }

    pub(super) fn remove(&self, id: ProcessId, span: Span) -> Block {
        let Process { pid, priority, .. } = self.processes[id];
        let assignments = [(self.count, pid)].into_iter().chain(priority.map(|variable| (variable, 0)));
        let assignments =
            assignments.map(|(variable, value)| StmtKind::Assign(variable.into(), Expr::Int(value)).at(span));
        assignments.chain(self.zero_variables(Some(id))).chain(self.empty_channels(id, span)).collect()
    }
}
