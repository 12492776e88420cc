//! When a statement can be executed, and what it then does, short of a rendezvous.

use super::{Context, Lowered, Lowering, ProcessId};
use crate::front::promela::flow::{Flow, Kind, NodeId};
use crate::front::promela::syntax::{Basic, Reference, Target};
use crate::ir::{Block, Expr, Scalar, Stmt, StmtKind, Variable, VariableId};
use crate::source::Span;

/// One way for a statement to go without a partner.
pub struct Way {
    pub condition: Expr,
    /// The channel that it uses. With none, a send or a receive is a run-time error.
    pub channel: Option<(i64, VariableId)>,
}

/// The channel of a send or a receive.
pub fn channel_of<'p>(kind: &Kind<'p>) -> Option<&'p Reference> {
    match kind {
        Kind::Basic(Basic::Send { channel, .. }) => Some(channel),
        Kind::Basic(Basic::Receive(receive)) => Some(&receive.channel),
        _ => None,
    }
}

impl<'l> Lowering<'l> {
    pub(super) fn flow(&self, context: Context) -> &'l Flow<'l> {
        &self.flows[context.process.map_or(0, |id| self.processes[id].proctype)]
    }

    pub(super) fn temporary(&mut self, index: usize, ty: Scalar, span: Span) -> VariableId {
        let model = &mut self.model;
        *self
            .temporaries
            .entry((index, ty.clone()))
            .or_insert_with(|| model.add_variable(Variable::scratch("value", ty, span)))
    }

    /// Some values as they are now, whatever is assigned next, and what has to run for that.
    pub(super) fn settled(&mut self, values: Vec<Expr>, span: Span) -> (Block, Vec<Expr>) {
        let mut block = Vec::new();
        let settle = |(index, value): (usize, Expr)| {
            if value.constant().is_some() {
                return value;
            }
            let copy = self.temporary(index, self.model.type_of(&value), span);
            block.push(StmtKind::Assign(copy.into(), value).at(span));
            Expr::read(copy)
        };
        let values = values.into_iter().enumerate().map(settle).collect();
        (block, values)
    }

    /// An `else` has the one way that is always open. Whoever lists the options knows better.
    pub(super) fn ways(&self, step: NodeId, context: Context) -> Lowered<Vec<Way>> {
        let flow = self.flow(context);
        let only = |condition| Ok(vec![Way { condition, channel: None }]);
        let Some(reference) = channel_of(&flow[step].kind) else {
            return match (&flow[step].kind, context.process) {
                (Kind::Basic(Basic::Condition(test)), _) => only(self.condition(test, context)?),
                (Kind::DStep(first), _) => only(self.is_any_open(&flow.options(*first), context)?),
                (Kind::End, Some(id)) => only(self.can_go(id)),
                _ => only(Expr::TRUE),
            };
        };
        let (candidates, none) = self.candidates(reference, context)?;
        let (mut ways, mut wrong) = (Vec::new(), vec![none]);
        for candidate in candidates {
            let (queue, is_possible) = match (self.channels[candidate.number].queue, &flow[step].kind) {
                (Some(queue), Kind::Basic(Basic::Receive(receive))) => {
                    (queue, self.has_message(queue, receive, context)?)
                }
                (Some(queue), _) => (queue, self.has_room(queue)),
                (None, Kind::Basic(Basic::Receive(receive))) if !receive.keeps => continue,
                (None, Kind::Basic(Basic::Send { values, .. }))
                    if flow[step].d_step.is_none() && self.message(candidate.number, values, context)?.is_some() =>
                {
                    continue;
                }
                (None, _) => {
                    wrong.push(candidate.is_it);
                    continue;
                }
            };
            ways.push(Way {
                condition: Expr::all([candidate.is_it, is_possible]),
                channel: Some((candidate.number, queue)),
            });
        }
        // An index out of range is an error even where no way is open.
        let index = self.read(reference, context, context)?;
        wrong.extend((ways.is_empty() && index.may_fail()).then(|| Expr::all([index.is_nonzero(), Expr::FALSE])));
        ways.push(Way { condition: Expr::any(wrong), channel: None });
        Ok(ways.into_iter().filter(|way| way.condition != Expr::FALSE).collect())
    }

    /// Whether any of some steps can be taken without a partner.
    pub(super) fn is_any_open(&self, steps: &[NodeId], context: Context) -> Lowered<Expr> {
        let ways = steps.iter().map(|step| self.ways(*step, context)).collect::<Lowered<Vec<_>>>()?;
        Ok(Expr::any(ways.into_iter().flatten().map(|way| way.condition)))
    }

    /// Whether a process has a statement that it can execute.
    pub(super) fn is_enabled(&self, id: ProcessId, context: Context) -> Lowered<Expr> {
        let context = Context { process: Some(id), timeout: Some(context.timeout.unwrap_or(false)), is_asking: true };
        let at = |location: &NodeId| {
            Ok(Expr::all([
                self.is_at(id, [*location]),
                self.is_any_possible(&self.flow(context).tiers(*location).concat(), context)?,
            ]))
        };
        self.shapes[self.processes[id].proctype].locations.iter().map(at).collect::<Lowered<Vec<_>>>().map(Expr::any)
    }

    pub(super) fn effect(&mut self, step: NodeId, way: &Way, context: Context) -> Lowered<Block> {
        let (flow, span) = (self.flow(context), self.flow(context)[step].span);
        let evaluate =
            |value: Expr| value.may_fail().then(|| StmtKind::If(value.is_nonzero(), Vec::new(), Vec::new()).at(span));
        let basic = match (&flow[step].kind, context.process) {
            (Kind::Basic(basic), _) => basic,
            (Kind::DStep(_), _) => return self.region(&flow.inside_d_step(step, None), context, true),
            (Kind::End, Some(id)) => return Ok(self.remove(id, span)),
            _ => return Ok(Vec::new()),
        };
        Ok(match (basic, way.channel) {
            (Basic::Condition(_) | Basic::Else, _) => Vec::new(),
            (Basic::Assign(Target::Variable(target), value), _) => {
                self.assign(target, self.number(value, context)?, context, span)?
            }
            (Basic::Assign(Target::Nowhere, value), _) => Vec::from_iter(evaluate(self.number(value, context)?)),
            (Basic::Assert(condition), _) => vec![StmtKind::Assert(self.condition(condition, context)?).at(span)],
            (Basic::Print(values), _) => values
                .iter()
                .map(|value| self.number(value, context).map(evaluate))
                .filter_map(Result::transpose)
                .collect::<Lowered<_>>()?,
            (Basic::Run { .. }, _) => self.run(basic, context, span)?,
            (Basic::SetPriority(pid, value), _) => {
                self.set_priority(&self.number(pid, context)?, &self.number(value, context)?, span)
            }
            (Basic::Send { values, is_sorted, .. }, Some(channel)) => {
                self.push(channel, (values, *is_sorted), context, span)?
            }
            (Basic::Receive(receive), Some(channel)) => self.take(channel, receive, context, span)?,
            (Basic::Send { .. } | Basic::Receive(_), None) => self.misuse(step, context)?,
        })
    }

    /// The run-time error of a send or a receive that has no channel to work on.
    fn misuse(&self, step: NodeId, context: Context) -> Lowered<Block> {
        let node = &self.flow(context)[step];
        let fail = |reason: &str| Vec::from_iter(Stmt::require(Expr::FALSE, || reason.into(), node.span));
        let candidates =
            channel_of(&node.kind).map(|own| self.candidates(own, context)).transpose()?.unwrap_or_default().0;
        let arms = candidates.into_iter().filter(|own| self.channels[own.number].queue.is_none()).map(|own| {
            (
                own.is_it,
                match &node.kind {
                    Kind::Basic(Basic::Send { values, .. }) if node.d_step.is_none() => {
                        self.wrong_fields(own.number, values.len(), node.span)
                    }
                    Kind::Basic(Basic::Send { .. }) => fail("a rendezvous cannot be offered inside `d_step`"),
                    _ => fail("a rendezvous channel cannot be polled"),
                },
            )
        });
        Ok(Stmt::cases(arms.collect(), fail("this holds no channel, or one whose process has gone"), node.span))
    }
}
