//! Channels: what can be asked of them, and what sending and receiving do.

use itertools::Itertools;

use super::{Context, Lowered, Lowering, ProcessId};
use crate::front::promela::syntax::{self, ChannelType, Field, Receive, Reference, Target};
use crate::ir::{
    Block, Bounds, ComponentId, Expr, Fate, Message, Operator, Party, Position, Queue, Role, Scalar, Stmt, StmtKind,
    Type, Variable, VariableId,
};
use crate::source::Span;

/// A channel that holds no more than this is emptied without a loop.
const MOST_DROPPED_IN_TURN: usize = 4;

/// Numbered from 1.
#[derive(Default)]
pub struct Channels(Vec<Channel>);

pub struct Channel {
    owner: Option<ProcessId>,
    name: String,
    ty: ChannelType,
    /// `None` for a rendezvous.
    pub queue: Option<VariableId>,
}

/// One channel that a reference may hold.
pub struct Candidate {
    pub number: i64,
    pub is_it: Expr,
}

impl Channels {
    pub fn next_number(&self) -> i64 {
        self.0.len() as i64 + 1
    }

    pub fn add(&mut self, owner: Option<ProcessId>, name: String, ty: &ChannelType) {
        self.0.push(Channel { owner, name, ty: ty.clone(), queue: None });
    }
}

impl std::ops::Index<i64> for Channels {
    type Output = Channel;

    fn index(&self, number: i64) -> &Channel {
        &self.0[number as usize - 1]
    }
}

/// Evaluating this is a run-time error.
fn no_value() -> Expr {
    Expr::Within(Expr::Int(0).into(), Bounds::only(1))
}

impl Lowering<'_> {
    pub(super) fn channel_name(&self, number: i64) -> String {
        let Channel { owner, name, .. } = &self.channels[number];
        owner.map_or(name.clone(), |owner| format!("{}.{name}", self.model[ComponentId(owner)].name))
    }

    pub(super) fn channel_names(&self) -> Vec<String> {
        ["none".into()]
            .into_iter()
            .chain((1..self.channels.next_number()).map(|number| self.channel_name(number)))
            .collect()
    }

    fn fields(&self, number: i64) -> Vec<Scalar> {
        self.channels[number].ty.fields.iter().map(|base| self.scalar(*base)).collect()
    }

    pub(super) fn add_queues(&mut self) {
        for number in 1..self.channels.next_number() {
            let Channel { owner, name, ty: ChannelType { capacity, span, .. }, .. } = &self.channels[number];
            let ty = Type::Queue(Queue { capacity: *capacity, fields: self.fields(number), implied_tag: false });
            let variable =
                Variable { name: name.clone(), owner: owner.map(ComponentId), ty, role: Role::Declared, span: *span };
            self.channels.0[number as usize - 1].queue = (*capacity > 0).then(|| self.model.add_variable(variable));
        }
    }

    pub(super) fn empty_channels(&self, owner: ProcessId, span: Span) -> Block {
        let empty = |channel: &Channel| {
            let (queue, ChannelType { capacity, fields, .. }) = (channel.queue?, &channel.ty);
            let take = |position| {
                vec![
                    StmtKind::Take {
                        queue,
                        position: Position::At(position),
                        into: vec![None; fields.len()],
                        keep: false,
                    }
                    .at(span),
                ]
            };
            let holds_more = |count| Expr::binary(Operator::Greater, Expr::Length(queue), Expr::Int(count as i64));
            Some(match *capacity {
                ..=MOST_DROPPED_IN_TURN => (0..*capacity)
                    .rev()
                    .flat_map(|at| Stmt::branch(holds_more(at), take(at), Vec::new(), span))
                    .collect(),
                _ => vec![StmtKind::While(holds_more(0), take(0)).at(span)],
            })
        };
        self.channels.0.iter().filter(|channel| channel.owner == Some(owner)).filter_map(empty).flatten().collect()
    }

    /// The channels that a reference may hold, and the condition that it holds none.
    pub(super) fn candidates(&self, reference: &Reference, context: Context) -> Lowered<(Vec<Candidate>, Expr)> {
        let (value, numbers) = self.channels_of(reference, context)?;
        let candidate = |number| {
            let owner = self.channels[number].owner.filter(|owner| Some(*owner) != context.process);
            Candidate {
                number,
                is_it: Expr::all([
                    value.clone().equals(Expr::Int(number)),
                    owner.map_or(Expr::TRUE, |id| self.exists(id)),
                ]),
            }
        };
        let candidates =
            numbers.into_iter().filter(|number| *number < self.channels.next_number()).map(candidate).collect_vec();
        let is_constant = !self.model.bounds(&value).contains(0);
        let none = if is_constant { Expr::FALSE } else { !Expr::any(candidates.iter().map(|own| own.is_it.clone())) };
        Ok((candidates, none))
    }

    /// Something about the channel that a reference holds. With none, or no answer, it is a run-time error.
    fn of_channel(
        &self,
        reference: &Reference,
        context: Context,
        ask: impl Fn(&Channel) -> Lowered<Option<Expr>>,
    ) -> Lowered<Expr> {
        let (candidates, _) = self.candidates(reference, context)?;
        let arms = candidates
            .into_iter()
            .map(|own| Ok((own.is_it, ask(&self.channels[own.number])?.unwrap_or_else(no_value))));
        Ok(Expr::case(arms.collect::<Lowered<Vec<_>>>()?, no_value()))
    }

    pub(super) fn length(&self, reference: &Reference, context: Context) -> Lowered<Expr> {
        self.of_channel(reference, context, |channel| Ok(Some(channel.queue.map_or(Expr::Int(0), Expr::Length))))
    }

    pub(super) fn is_full(&self, reference: &Reference, context: Context) -> Lowered<Expr> {
        let is_full = |channel: &Channel| channel.queue.map_or(Expr::FALSE, |queue| !self.has_room(queue));
        self.of_channel(reference, context, |channel| Ok(Some(is_full(channel).counted()))).map(Expr::is_nonzero)
    }

    pub(super) fn has_room(&self, queue: VariableId) -> Expr {
        Expr::binary(Operator::Less, Expr::Length(queue), Expr::Int(self.model[queue].queue().capacity as i64))
    }

    pub(super) fn poll(&self, receive: &Receive, context: Context) -> Lowered<Expr> {
        let (candidates, _) = self.candidates(&receive.channel, context)?;
        if let [Candidate { number, is_it: Expr::Bool(true) }] = candidates[..]
            && self.channels[number].queue.is_none()
        {
            let error = crate::source::Diagnostic::at(receive.channel.span, "a rendezvous channel cannot be polled");
            return Err(error.hint("it never holds a message"));
        }
        let answer = |channel: &Channel| {
            channel.queue.map(|queue| self.has_message(queue, receive, context).map(Expr::counted)).transpose()
        };
        self.of_channel(&receive.channel, context, answer).map(Expr::is_nonzero)
    }

    /// The value that each of a channel's fields must have.
    pub(super) fn pattern(&self, receive: &Receive, fields: usize, context: Context) -> Lowered<Vec<Option<Expr>>> {
        let wanted = |index| match receive.fields.get(index) {
            Some(Field::Match(value)) => self.number(value, context).map(Some),
            _ => Ok(None),
        };
        (0..fields).map(wanted).collect()
    }

    pub(super) fn has_message(&self, queue: VariableId, receive: &Receive, context: Context) -> Lowered<Expr> {
        let pattern = self.pattern(receive, self.model[queue].queue().fields.len(), context)?;
        Ok(Expr::Holds { queue, pattern, anywhere: receive.is_random })
    }

    /// The values of a message, as its channel holds them. `None` if the channel has another number of fields.
    pub(super) fn message(&self, number: i64, values: &[syntax::Expr], context: Context) -> Lowered<Option<Vec<Expr>>> {
        let fields = self.fields(number);
        let fitted = values
            .iter()
            .zip(&fields)
            .map(|(value, ty)| Ok(self.model.wrapped(self.number(value, context)?, ty.bounds())));
        (values.len() == fields.len()).then(|| fitted.collect()).transpose()
    }

    pub(super) fn wrong_fields(&self, number: i64, given: usize, span: Span) -> Block {
        let reason = || {
            format!(
                "the messages of `{}` have {} fields, not {given}",
                self.channel_name(number),
                self.fields(number).len()
            )
        };
        Vec::from_iter(Stmt::require(Expr::FALSE, reason, span))
    }

    pub(super) fn show(
        &self,
        number: i64,
        fate: Fate,
        [from, to]: [Option<ProcessId>; 2],
        payload: Vec<Expr>,
        span: Span,
    ) -> Stmt {
        let name = self.channel_name(number);
        let party =
            |own: Option<ProcessId>| own.map_or(Party::Channel(name.clone()), |id| Party::Component(ComponentId(id)));
        let legends = self.fields(number).iter().map(|ty| Some(ty.legend().cloned().unwrap_or_default())).collect();
        StmtKind::Show(Message { fate, from: party(from), to: vec![party(to)], name: name.clone(), payload, legends })
            .at(span)
    }

    pub(super) fn push(
        &mut self,
        (number, queue): (i64, VariableId),
        (values, sorted): (&[syntax::Expr], bool),
        context: Context,
        span: Span,
    ) -> Lowered<Block> {
        let Some(values) = self.message(number, values, context)? else {
            return Ok(self.wrong_fields(number, values.len(), span));
        };
        let (mut block, values) = self.settled(values, span);
        block.push(self.show(number, Fate::Sent, [context.process, None], values.clone(), span));
        block.extend(self.observe_event(number, true, &values, span));
        block.push(StmtKind::Push { queue, values, sorted }.at(span));
        Ok(block)
    }

    pub(super) fn take(
        &mut self,
        (number, queue): (i64, VariableId),
        receive: &Receive,
        context: Context,
        span: Span,
    ) -> Lowered<Block> {
        let fields = self.fields(number);
        let mut pattern = self.pattern(receive, fields.len(), context)?;
        // What a random receive asks for stands for what it gets, and may read the queue.
        let asked = pattern.iter().map(|own| own.clone().filter(|_| receive.is_random).unwrap_or_default());
        let (mut block, asked) = self.settled(asked.collect(), span);
        pattern.iter_mut().zip(asked).for_each(|(own, settled)| *own = own.as_ref().map(|_| settled));
        let is_copied = |index: usize| pattern[index].is_none() || !receive.is_random;
        let into = fields
            .into_iter()
            .enumerate()
            .map(|(index, ty)| is_copied(index).then(|| self.temporary(index, ty, span).into()))
            .collect_vec();
        let values = into
            .iter()
            .zip(&pattern)
            .map(|(place, wanted)| place.clone().map(Expr::Read).or(wanted.clone()).unwrap_or_default())
            .collect_vec();
        let position = if receive.is_random { Position::Matching(pattern) } else { Position::At(0) };
        let fate = if receive.keeps { Fate::Duplicated } else { Fate::Received };
        block.push(StmtKind::Take { queue, position, into, keep: receive.keeps }.at(span));
        block.push(self.show(number, fate, [None, context.process], values.clone(), span));
        block.extend(self.deliver(number, receive, &values, context, span)?);
        Ok(block)
    }

    /// Puts a message's values where a receive says. As in Spin, it may leave out the last fields if it stores any.
    pub(super) fn deliver(
        &mut self,
        number: i64,
        receive: &Receive,
        values: &[Expr],
        context: Context,
        span: Span,
    ) -> Lowered<Block> {
        let may_be_short =
            receive.is_random || receive.keeps || receive.fields.iter().any(|field| matches!(field, Field::Store(_)));
        if receive.fields.len() > values.len() || (receive.fields.len() < values.len() && !may_be_short) {
            return Ok(self.wrong_fields(number, receive.fields.len(), span));
        }
        let mut block = if receive.keeps { Vec::new() } else { self.observe_event(number, false, values, span) };
        for (field, value) in receive.fields.iter().zip(values) {
            if let Field::Store(Target::Variable(target)) = field {
                block.extend(self.assign(target, value.clone(), context, span)?);
            }
        }
        Ok(block)
    }
}
