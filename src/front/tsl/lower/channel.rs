//! Channels that outlive a chart, and the events `put` and `get`.

use super::event::{Tag, Variant};
use super::scope::{Kind, Scope};
use super::{Lowered, Lowering};
use crate::front::tsl::syntax::{self, Fault, Reference};
use crate::ir::{
    ComponentId, Expr, Fate, Message, Operator, Party, Position, Queue, Role, StmtKind, Type, Variable, VariableId,
};
use crate::source::Span;

const MAX_CAPACITY: i64 = 255;

#[derive(Clone)]
pub struct Channel {
    pub variable: VariableId,
    pub faults: Vec<Fault>,
}

/// What an event needs of a channel, and does to its length.
#[derive(Clone, Copy)]
pub struct Need {
    pub queue: VariableId,
    /// The position of a message that must be there; if none, there must be room.
    message: Option<usize>,
    pub growth: i64,
}

impl<'a> Lowering<'a> {
    pub(super) fn add_channel(
        &mut self,
        syntax: &'a syntax::Channel,
        name: String,
        scope: &Scope<'a>,
    ) -> Lowered<usize> {
        let types = self.each(&syntax.fields, |this, field| this.data_type(field, scope));
        let capacity = self.constant_integer(&syntax.capacity, scope)?;
        if !(1..=MAX_CAPACITY).contains(&capacity) {
            let hint = format!("it holds from 1 to {MAX_CAPACITY} messages; `send` and `recv` need no channel");
            return self.fail(syntax.capacity.span, format!("a channel cannot hold {capacity} messages"), hint);
        }
        let fields = types?.into_iter().flat_map(|ty| vec![ty.element; Type::volume(&ty.indices)]).collect();
        let ty = Type::Queue(Queue { capacity: capacity as usize, fields, implied_tag: false });
        let variable =
            self.add_variable(Variable { name, owner: None, ty, role: Role::Declared, span: syntax.name.span })?;
        self.channels.push(Channel { variable, faults: syntax.faults.clone() });
        Ok(self.channels.len() - 1)
    }

    /// Whether a need is met once earlier events of the same step have grown the channel by so much.
    pub(super) fn is_met(&self, need: Need, grown: i64) -> Expr {
        let capacity = self.model[need.queue].queue().capacity as i64;
        match need.message {
            Some(position) => {
                Expr::binary(Operator::Greater, Expr::Length(need.queue), Expr::Int(position as i64 - grown))
            }
            None => Expr::binary(Operator::Less, Expr::Length(need.queue), Expr::Int(capacity - grown)),
        }
    }

    fn channels_named(&mut self, reference: &'a Reference, scope: &Scope<'a>) -> Lowered<Vec<(Expr, usize)>> {
        let indices = self.indices(reference, scope)?;
        self.select(&reference.name, Kind::Channel, indices, reference.span)
    }

    pub(super) fn put(
        &mut self,
        process: ComponentId,
        channel: &'a Reference,
        payload: Option<&'a syntax::Expr>,
        span: Span,
        scope: &Scope<'a>,
    ) -> Lowered<Vec<Variant>> {
        let mut variants = Vec::new();
        for (condition, number) in self.channels_named(channel, scope)? {
            let Channel { variable: queue, faults } = self.channels[number].clone();
            let fields = self.model[queue].queue().fields.clone();
            let (choices, values) = self.payload(payload, Some(&fields), span, scope)?;

            let push = StmtKind::Push { queue, values: values.clone(), sorted: faults.contains(&Fault::Unordered) };
            let mut fates = vec![(Fate::Sent, vec![push.at(span)])];
            if faults.contains(&Fault::Lossy) {
                // A payload that does not fit is an error even in a message that is lost.
                let places = self.temporaries(None, &fields, span)?;
                let checks = places
                    .into_iter()
                    .zip(&values)
                    .map(|(place, value)| StmtKind::Assign(place.into(), value.clone()).at(span));
                fates.push((Fate::Lost, checks.collect()));
            }
            for (fate, effect) in fates {
                let need = Need { queue, message: None, growth: (fate == Fate::Sent).into() };
                let variant =
                    self.on_channel(process, number, fate, values.clone(), [choices.clone(), effect].concat(), span);
                variants.push(Variant { condition: condition.clone(), need: Some(need), ..variant });
            }
        }
        Ok(variants)
    }

    /// Also returns the variables that keep the payload as `din`, if `keep_din`.
    pub(super) fn get(
        &mut self,
        process: ComponentId,
        channel: &'a Reference,
        into: Option<&'a syntax::Expr>,
        keep_din: bool,
        span: Span,
        scope: &Scope<'a>,
    ) -> Lowered<(Vec<Variant>, Vec<VariableId>)> {
        let (mut variants, mut din) = (Vec::new(), None);
        for (condition, number) in self.channels_named(channel, scope)? {
            let Channel { variable: queue, faults } = self.channels[number].clone();
            let Queue { capacity, fields, .. } = self.model[queue].queue().clone();
            let receipt =
                self.receipt(keep_din.then_some(process), into, &fields, (span, self.model[queue].span), scope)?;
            if din.replace(receipt.din.clone()).is_some_and(|earlier| earlier != receipt.din) {
                return self.fail(
                    channel.span,
                    "these channels carry different types, so `din` has none",
                    "receive into a variable, as in `get(c, x)`",
                );
            }
            let positions = if faults.contains(&Fault::Unordered) { capacity } else { 1 };
            let fates =
                [Fate::Received].into_iter().chain(faults.contains(&Fault::Duplicating).then_some(Fate::Duplicated));
            for (fate, position) in itertools::iproduct!(fates, 0..positions) {
                self.charge(capacity * (1 + fields.len()), span)?;
                let keep = fate == Fate::Duplicated;
                let take = StmtKind::Take {
                    queue,
                    position: Position::At(position),
                    into: receipt.places.iter().cloned().map(Some).collect(),
                    keep,
                };
                let payload = receipt.places.iter().cloned().map(Expr::Read).collect();
                let mut variant = self.on_channel(process, number, fate, payload, vec![take.at(span)], span);
                variant.body.extend(receipt.then.iter().cloned());
                let need = Need { queue, message: Some(position), growth: -i64::from(!keep) };
                variants.push(Variant { condition: condition.clone(), need: Some(need), ..variant });
            }
        }
        Ok((variants, din.unwrap_or_default()))
    }

    fn on_channel(
        &self,
        process: ComponentId,
        number: usize,
        fate: Fate,
        payload: Vec<Expr>,
        mut body: Vec<crate::ir::Stmt>,
        span: Span,
    ) -> Variant {
        let (who, channel) = (&self.model[process].name, &self.model[self.channels[number].variable].name);
        let (agent, medium) = (Party::Component(process), Party::Channel(channel.clone()));
        let (verb, words, from, to) = match fate {
            Fate::Sent => ("put", format!("puts on {channel}"), agent, medium),
            Fate::Lost => ("lose", format!("puts on {channel}, which loses it"), agent, medium),
            Fate::Received => ("get", format!("gets from {channel}"), medium, agent),
            Fate::Duplicated => ("copy", format!("gets from {channel}, which keeps a copy"), medium, agent),
        };
        body.push(
            StmtKind::Show(Message { fate, name: channel.clone(), from, to: vec![to], payload, legends: Vec::new() })
                .at(span),
        );
        Variant {
            name: format!("{verb}_{channel}"),
            action: Some(format!("{who}{}{channel}", if matches!(fate, Fate::Sent | Fate::Lost) { '!' } else { '?' })),
            description: format!("{who} {words}"),
            body,
            tags: vec![Tag { fate: Some(fate), qualifier: who.clone(), name: channel.clone(), channel: Some(number) }],
            ..Variant::default()
        }
    }
}
