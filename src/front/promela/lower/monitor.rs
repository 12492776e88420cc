//! `trace` and `notrace`: an automaton that follows the sends and the receives on some channels.

use std::collections::HashSet;

use indexmap::IndexSet;

use super::{Context, Lowered, Lowering};
use crate::front::promela::flow::{Flow, Kind, Marks, NodeId};
use crate::front::promela::syntax::{Basic, Purpose};
use crate::ir::{Block, Expr, Operator, Role, Scalar, Stmt, StmtKind, Variable, VariableId};
use crate::source::{Diagnostic, Span};

pub struct Monitor {
    proctype: usize,
    /// Holds an index of `states`.
    variable: VariableId,
    states: IndexSet<NodeId>,
    events: Vec<Event>,
    /// Each channel that it follows, with whether it is the sends on it.
    scope: HashSet<(i64, bool)>,
}

struct Event {
    from: usize,
    to: usize,
    kind: (i64, bool),
    pattern: Vec<Option<Expr>>,
}

impl Monitor {
    pub fn is_at(&self, flows: &[Flow], sort: fn(Marks) -> bool) -> Expr {
        let states = self.states.iter().enumerate().filter(|(_, node)| sort(flows[self.proctype][**node].marks));
        Expr::any(states.map(|(state, _)| self.is_in(state)))
    }

    fn is_in(&self, state: usize) -> Expr {
        Expr::read(self.variable).equals(Expr::Int(state as i64))
    }
}

impl Lowering<'_> {
    pub(super) fn monitor(&mut self, proctype: usize) -> Lowered<Monitor> {
        let (flow, context) = (&self.flows[proctype], Context { timeout: Some(false), ..Context::default() });
        let (mut states, mut events, mut from) = (IndexSet::from([flow.start]), Vec::new(), 0);
        while let Some(&location) = states.get_index(from) {
            for step in flow.options(location) {
                let constant =
                    |value| self.number(value, context).map(|own| Some(own).filter(|own| own.constant().is_some()));
                let (channel, is_send, pattern) = match flow[step].kind {
                    Kind::End => continue,
                    Kind::Basic(Basic::Send { channel, values, .. }) => {
                        (channel, true, values.iter().map(constant).collect::<Lowered<_>>()?)
                    }
                    Kind::Basic(Basic::Receive(own)) => {
                        (&own.channel, false, self.pattern(own, own.fields.len(), context)?)
                    }
                    _ => {
                        return Err(Diagnostic::at(flow[step].span, "this is no event")
                            .hint("a trace has only sends and receives"));
                    }
                };
                let number = self.read(channel, context, context)?.constant();
                let number = number.ok_or_else(|| {
                    Diagnostic::at(channel.span, "a trace can name only a channel that is never assigned")
                })?;
                events.push(Event {
                    from,
                    to: states.insert_full(flow.target(step)).0,
                    kind: (number, is_send),
                    pattern,
                });
            }
            from += 1;
        }
        states.insert(flow.nodes.len() - 1);
        let name = &self.program.proctypes[proctype].name;
        let variable = Variable {
            role: Role::Internal,
            ..Variable::scratch(&name.text, Scalar::range(0, states.len() as i64 - 1), name.span)
        };
        Ok(Monitor {
            proctype,
            variable: self.model.add_variable(variable),
            scope: events.iter().map(|event| event.kind).collect(),
            states,
            events,
        })
    }

    /// What a send or a receive does to the monitor. Once that is at its end, it follows nothing more.
    pub(super) fn observe_event(&self, channel: i64, is_send: bool, values: &[Expr], span: Span) -> Block {
        let Some(monitor) = self.monitor.as_ref().filter(|own| own.scope.contains(&(channel, is_send))) else {
            return Vec::new();
        };
        let (syntax, flow) = (&self.program.proctypes[monitor.proctype], &self.flows[monitor.proctype]);
        let end = monitor.states.get_index_of(&(flow.nodes.len() - 1)).unwrap_or(0);
        let go = |state: usize, is_wrong: bool| {
            let failure = is_wrong.then(|| StmtKind::Assert(Expr::FALSE).at(syntax.name.span));
            failure
                .into_iter()
                .chain([StmtKind::Assign(monitor.variable.into(), Expr::Int(state as i64)).at(span)])
                .collect::<Block>()
        };
        let arm = |event: &Event| {
            let tests = event.pattern.iter().zip(values).filter_map(|(wanted, value)| {
                Some(self.model.operate(Operator::Equal, value.clone(), wanted.clone()?))
            });
            (
                Expr::all([monitor.is_in(event.from)].into_iter().chain(tests)),
                go(event.to, event.to == end && syntax.purpose == Purpose::NoTrace),
            )
        };
        let arms = monitor.events.iter().filter(|event| event.kind == (channel, is_send)).map(arm);
        Stmt::cases(
            [(monitor.is_in(end), Vec::new())].into_iter().chain(arms).collect(),
            go(end, syntax.purpose == Purpose::Trace),
            span,
        )
    }
}
