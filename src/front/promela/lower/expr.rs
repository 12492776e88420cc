//! Expressions, with the arithmetic of C's `int`.

use itertools::Itertools;

use super::{Context, Lowered, Lowering, ProcessId};
use crate::front::promela::flow::Kind;
use crate::front::promela::syntax::{self, ExprKind, Name, Predefined, Question, Remote, Temporal};
use crate::ir::{Bounds, Expr, Operator};
use crate::source::{Diagnostic, Span};

impl Lowering<'_> {
    pub(super) fn condition(&self, expr: &syntax::Expr, context: Context) -> Lowered<Expr> {
        let all = |operands: &[syntax::Expr]| {
            operands.iter().map(|own| self.condition(own, context)).collect::<Lowered<Vec<_>>>()
        };
        Ok(match &expr.kind {
            ExprKind::Not(operand) => !self.condition(operand, context)?,
            ExprKind::Binary(operator, left, right) if operator.compares() => {
                self.model.operate(*operator, self.number(left, context)?, self.number(right, context)?)
            }
            ExprKind::Junction { is_and: true, operands } => Expr::all(all(operands)?),
            ExprKind::Junction { operands, .. } => Expr::any(all(operands)?),
            ExprKind::Temporal(Temporal::Implies, sides) => {
                all(sides)?.into_iter().reduce(Expr::implies).unwrap_or_default()
            }
            ExprKind::Temporal(Temporal::Equivalent, sides) => {
                all(sides)?.into_iter().reduce(Expr::equals).unwrap_or_default()
            }
            ExprKind::Temporal(..) => {
                return Err(Diagnostic::at(expr.span, "a temporal operator cannot stand inside an expression"));
            }
            ExprKind::IsFull(channel) => self.is_full(channel, context)?,
            ExprKind::Poll(receive) => self.poll(receive, context)?,
            ExprKind::Predefined(Predefined::Timeout) => {
                context.timeout.map_or_else(|| !self.can_anybody_move(0), Expr::Bool)
            }
            ExprKind::Predefined(Predefined::NoProgress) if context.timeout.is_some() => {
                return Err(Diagnostic::at(expr.span, "`np_` can stand only in a claim or a formula"));
            }
            ExprKind::Predefined(Predefined::NoProgress) => {
                Expr::all([!self.is_any_at(|marks| marks.progress), self.can_anybody_move(1)])
            }
            ExprKind::Ask(Question::Enabled, _) if context.is_asking => {
                return Err(Diagnostic::at(expr.span, "this `enabled` decides whether a process is enabled")
                    .hint("move it to a claim, or to `provided`"));
            }
            ExprKind::Ask(Question::Enabled, pid) => {
                self.of_process(pid, context, Expr::FALSE, |id| self.is_enabled(id, context))?
            }
            ExprKind::Remote(proctype, pid, Remote::Label(label)) => {
                let nodes = self.labelled(*proctype, label)?;
                self.remote(*proctype, pid.as_deref(), context, Expr::FALSE, |id| {
                    Ok(self.is_at(id, nodes.iter().copied()))
                })?
            }
            _ => self.number(expr, context)?.is_nonzero(),
        })
    }

    pub(super) fn number(&self, expr: &syntax::Expr, context: Context) -> Lowered<Expr> {
        let zero = Expr::Int(0);
        Ok(match &expr.kind {
            ExprKind::Number(value) => Expr::Int(*value),
            ExprKind::Variable(reference) => self.read(reference, context, context)?,
            ExprKind::Binary(operator, left, right) if !operator.compares() => {
                let (left, mut right) = (self.number(left, context)?, self.number(right, context)?);
                if matches!(operator, Operator::ShiftLeft | Operator::ShiftRight) {
                    right = self.model.wrapped(right, Bounds { low: 0, high: 31 });
                }
                let [left, right] = [left, right].map(|operand| self.model.wrapped(operand, Bounds::STORABLE));
                self.model.wrapped(self.model.operate(*operator, left, right), Bounds::STORABLE)
            }
            ExprKind::Conditional(parts) => Expr::if_else(
                self.condition(&parts[0], context)?,
                self.number(&parts[1], context)?,
                self.number(&parts[2], context)?,
            ),
            ExprKind::Length(channel) => self.length(channel, context)?,
            ExprKind::Predefined(Predefined::Pid) => {
                Expr::Int(self.processes[self.own_process(context, expr.span)?].pid)
            }
            ExprKind::Predefined(Predefined::Processes) => Expr::read(self.count),
            ExprKind::Predefined(Predefined::Last) => self.last.map(Expr::read).ok_or_else(|| {
                Diagnostic::at(expr.span, "only a model that uses `_last` itself keeps it")
                    .hint("put the formula in an `ltl` block")
            })?,
            ExprKind::Ask(Question::Priority, pid) => {
                self.of_process(pid, context, zero, |id| Ok(self.priority(id)))?
            }
            ExprKind::Ask(Question::Location, pid) => self.of_process(pid, context, zero.clone(), |id| {
                let nodes = &self.shapes[self.processes[id].proctype].locations;
                Ok(Expr::case(
                    nodes.iter().map(|node| (self.is_at(id, [*node]), Expr::Int(*node as i64 + 1))),
                    zero.clone(),
                ))
            })?,
            ExprKind::Remote(proctype, pid, Remote::Variable(variable)) => {
                self.remote(*proctype, pid.as_deref(), context, zero, |id| {
                    self.read(variable, Context { process: Some(id), ..context }, context)
                })?
            }
            _ => self.condition(expr, context)?.counted(),
        })
    }

    fn own_process(&self, context: Context, span: Span) -> Lowered<ProcessId> {
        context.process.ok_or_else(|| Diagnostic::at(span, "only a process has a pid"))
    }

    /// Whether a command of at most this rank is enabled. The commands must all be there.
    fn can_anybody_move(&self, rank: u32) -> Expr {
        Expr::any(self.model.commands.iter().filter(|own| own.rank <= rank).map(|own| self.model.full_guard(own)))
    }

    /// Something about the process that has a pid, or `otherwise` if there is none.
    fn of_process(
        &self,
        pid: &syntax::Expr,
        context: Context,
        otherwise: Expr,
        ask: impl Fn(ProcessId) -> Lowered<Expr>,
    ) -> Lowered<Expr> {
        self.first_of((0..self.processes.len()).collect(), Some(pid), context, otherwise, ask)
    }

    fn remote(
        &self,
        proctype: usize,
        pid: Option<&syntax::Expr>,
        context: Context,
        otherwise: Expr,
        ask: impl Fn(ProcessId) -> Lowered<Expr>,
    ) -> Lowered<Expr> {
        let (processes, syntax) = (&self.shapes[proctype].processes, &self.program.proctypes[proctype]);
        let pids = processes.iter().map(|id| self.processes[*id].pid).collect_vec();
        if let Some((pid, span)) = pid
            .and_then(|own| Some((own.constant()?, own.span)))
            .filter(|(pid, _)| !syntax.is_run && !pids.contains(pid))
        {
            let error = Diagnostic::at(span, format!("no `{}` has the pid {pid}", syntax.name.text));
            return Err(error.hint(format!("the brackets take a pid, and those are: {}", pids.iter().format(", "))));
        }
        self.first_of(processes.clone(), pid, context, otherwise, ask)
    }

    fn first_of(
        &self,
        processes: Vec<ProcessId>,
        pid: Option<&syntax::Expr>,
        context: Context,
        otherwise: Expr,
        ask: impl Fn(ProcessId) -> Lowered<Expr>,
    ) -> Lowered<Expr> {
        let pid = pid.map(|pid| self.number(pid, context)).transpose()?;
        let is_it = |id: ProcessId| pid.clone().map_or(Expr::TRUE, |pid| pid.equals(Expr::Int(self.processes[id].pid)));
        let arms = processes
            .into_iter()
            .map(|id| (id, Expr::all([is_it(id), self.exists(id)])))
            .filter(|(_, test)| *test != Expr::FALSE);
        Ok(Expr::case(arms.map(|(id, test)| Ok((test, ask(id)?))).collect::<Lowered<Vec<_>>>()?, otherwise))
    }

    fn labelled(&self, proctype: usize, name: &Name) -> Lowered<Vec<usize>> {
        let (flow, owner) = (&self.flows[proctype], &self.program.proctypes[proctype].name.text);
        let nodes =
            flow.labels.iter().filter(|(label, _)| label.text == name.text).map(|(_, node)| *node).collect_vec();
        if nodes.is_empty() {
            let known = flow.labels.iter().map(|(label, _)| &*label.text);
            return Err(Diagnostic::at(name.span, format!("`{owner}` has no label `{}`", name.text))
                .suggest(&name.text, known, "add it"));
        }
        if nodes.iter().any(|node| matches!(flow[*node].kind, Kind::Jump) || flow[*node].d_step.is_some()) {
            let error = Diagnostic::at(name.span, format!("no process ever stands at `{}`", name.text));
            return Err(error.hint("it labels a jump, or a statement inside `d_step`: label a `skip` instead"));
        }
        Ok(nodes)
    }
}
