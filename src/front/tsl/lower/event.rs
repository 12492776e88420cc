//! The events of a chart, as parts of commands.

use std::collections::HashMap;

use itertools::Itertools;

use super::channel::Need;
use super::chart::{Chart, Lifeline, Point};
use super::declare::enumeration_of;
use super::scope::{Din, Scope};
use super::{Lowered, Lowering, Reported};
use crate::front::tsl::syntax::{self, EventKind};
use crate::ir::{
    Block, ComponentId, Expr, Fate, Message, Operator, Party, Position, Queue, Role, Scalar, Stmt, StmtKind, Type,
    Variable, VariableId,
};
use crate::source::Span;

/// One way that an event can go. A lossy `put`, say, has two.
#[derive(Clone)]
pub struct Variant {
    pub name: String,
    /// What is seen of it, if anything: `p!m` sends, and `p?m` receives.
    pub action: Option<String>,
    pub description: String,
    pub condition: Expr,
    pub need: Option<Need>,
    pub body: Block,
    pub tags: Vec<Tag>,
}

impl Default for Variant {
    fn default() -> Self {
        let (name, description, body, tags) = Default::default();
        Self { name, action: None, description, condition: Expr::TRUE, need: None, body, tags }
    }
}

/// Something about a command that properties can ask for by name.
#[derive(Clone)]
pub struct Tag {
    /// `None` for the start of a transaction.
    pub fate: Option<Fate>,
    /// The scheme, or the process that sends the message or uses the channel.
    pub qualifier: String,
    pub name: String,
    pub channel: Option<usize>,
}

/// The queue from one process to another. Its first field is the message's name, and payloads share
/// the others by type. Its type is settled once every chart has been seen.
pub struct Link {
    pub variable: VariableId,
    capacity: usize,
    messages: Vec<String>,
    fields: Vec<Scalar>,
}

impl Link {
    /// Lays a payload out over the fields after the first, adding those that it lacks.
    fn spread<T>(&mut self, types: &[Scalar], items: impl IntoIterator<Item = T>) -> Vec<Option<T>> {
        let mut laid_out: Vec<Option<T>> = Vec::new();
        for (ty, item) in types.iter().zip(items) {
            laid_out.resize_with(self.fields.len(), || None);
            match self.fields.iter().zip(&laid_out).position(|(field, taken)| field == ty && taken.is_none()) {
                Some(field) => laid_out[field] = Some(item),
                None => {
                    self.fields.push(ty.clone());
                    laid_out.push(Some(item));
                }
            }
        }
        laid_out
    }
}

/// The state of lowering one chart's events.
struct Playing<'c, 'a> {
    lifelines: &'c [Lifeline<'a>],
    chart: &'c Chart,
    /// The types of each `send`'s payload.
    payloads: HashMap<Point, Vec<Scalar>>,
    /// What `din` is on each lifeline; an error if the event that gives it had one.
    din: Vec<Lowered<Din>>,
}

impl<'a> Lowering<'a> {
    /// The variants of each event of each lifeline.
    pub(super) fn events(&mut self, lifelines: &[Lifeline<'a>], chart: &Chart) -> Lowered<Vec<Vec<Vec<Variant>>>> {
        let mut playing =
            Playing { lifelines, chart, payloads: HashMap::new(), din: vec![Ok(Din::Outside); lifelines.len()] };
        let mut lowered = vec![Vec::new(); lifelines.len()];
        self.each(&chart.order, |this, point| {
            this.event(*point, &mut playing).map(|variants| lowered[point.0].push(variants))
        })?;
        Ok(lowered)
    }

    fn event(&mut self, point: Point, playing: &mut Playing<'_, 'a>) -> Lowered<Vec<Variant>> {
        let Lifeline { process, events, .. } = &playing.lifelines[point.0];
        let ((event, scope), process) = (&events[point.1], *process);
        let receives = |event: &syntax::Event| matches!(event.kind, EventKind::Receive { .. } | EventKind::Get { .. });
        let din_is_read_later = || {
            events[point.1 + 1..]
                .iter()
                .take_while(|(later, _)| !receives(later))
                .any(|(later, _)| later.kind.reads_din())
        };
        let span = event.span;

        if receives(event) {
            playing.din[point.0] = Err(Reported);
            let (variants, din) = match &event.kind {
                EventKind::Get { channel, into } => {
                    self.get(process, channel, into.as_ref(), din_is_read_later(), span, scope)?
                }
                EventKind::Receive { into, .. } => self.receive(point, into.as_ref(), din_is_read_later(), playing)?,
                _ => unreachable!("only these two receive"),
            };
            playing.din[point.0] = Ok(Din::Received(din, span));
            return Ok(variants);
        }
        let reads_din = event.kind.reads_din();
        let scope =
            &Scope { din: if reads_din { playing.din[point.0].clone()? } else { Din::Unavailable }, ..scope.clone() };
        let mut variants = match &event.kind {
            EventKind::Send { payload, ty, .. } => {
                vec![self.send(point, payload.as_ref(), ty.as_ref(), scope, playing)?]
            }
            EventKind::Put { channel, payload } => self.put(process, channel, payload.as_ref(), span, scope)?,
            EventKind::Action(block) => {
                let description = format!("{} does {}", self.model[process].name, self.quote(span, scope));
                vec![Variant {
                    name: "action".into(),
                    description,
                    body: self.block(block, scope)?,
                    ..Variant::default()
                }]
            }
            _ => unreachable!("loops are unrolled"),
        };
        if let Din::Received(variables, _) = &scope.din
            && !din_is_read_later()
        {
            let forget = |id: &VariableId| StmtKind::Assign((*id).into(), self.model[*id].element().least()).at(span);
            variants.iter_mut().for_each(|variant| variant.body.extend(variables.iter().map(forget)));
        }
        Ok(variants)
    }

    fn send(
        &mut self,
        point: Point,
        payload: Option<&'a syntax::Expr>,
        ty: Option<&'a syntax::Type>,
        scope: &Scope<'a>,
        playing: &mut Playing<'_, 'a>,
    ) -> Lowered<Variant> {
        let Playing { lifelines, chart, .. } = *playing;
        let (sender, span, name) =
            (lifelines[point.0].process, lifelines[point.0].events[point.1].0.span, &chart.messages[&point]);
        let declared =
            ty.map(|ty| self.data_type(ty, scope)).transpose()?.map(|ty| vec![ty.element; Type::volume(&ty.indices)]);
        let (mut body, values) = self.payload(payload, declared.as_deref(), span, scope)?;
        let types = declared.unwrap_or_else(|| values.iter().map(|value| self.model.type_of(value)).collect());

        let (mut room, mut to) = (Vec::new(), Vec::new());
        for (line, _) in &chart.receipts[&point] {
            let limit = self.settings.queue_capacity;
            let link = self.link(sender, lifelines[*line].process, span)?;
            link.capacity = chart.backlogs[&(point.0, *line)].max(link.capacity).min(limit.unwrap_or(usize::MAX));
            let tag = link.messages.iter().position(|known| known == name).unwrap_or(link.messages.len());
            link.messages.extend((tag == link.messages.len()).then(|| name.clone()));
            let fields = link.spread(&types, values.iter().cloned());
            let fields = fields.into_iter().zip(&link.fields).map(|(value, ty)| value.unwrap_or_else(|| ty.least()));
            let values = [Expr::Int(tag as i64)].into_iter().chain(fields).collect();
            body.push(StmtKind::Push { queue: link.variable, values, sorted: false }.at(span));
            room.extend(
                limit.map(|limit| Expr::binary(Operator::Less, Expr::Length(link.variable), Expr::Int(limit as i64))),
            );
            to.push(Party::Component(lifelines[*line].process));
        }
        playing.payloads.insert(point, types);
        let message = Message {
            fate: Fate::Sent,
            name: name.clone(),
            from: Party::Component(sender),
            to,
            payload: values,
            legends: Vec::new(),
        };
        Ok(self.on_link(sender, message, Expr::all(room), body, span))
    }

    fn receive(
        &mut self,
        point: Point,
        into: Option<&'a syntax::Expr>,
        keep_din: bool,
        playing: &Playing<'_, 'a>,
    ) -> Lowered<(Vec<Variant>, Vec<VariableId>)> {
        let (lifelines, origin) = (playing.lifelines, playing.chart.origins[&point]);
        let (sender, receiver) = (lifelines[origin.0].process, lifelines[point.0].process);
        let ((event, scope), sent_at) =
            (&lifelines[point.0].events[point.1], lifelines[origin.0].events[origin.1].0.span);
        let types = playing.payloads.get(&origin).ok_or(Reported)?;
        let receipt = self.receipt(keep_din.then_some(receiver), into, types, (event.span, sent_at), scope)?;

        let link = self.link(sender, receiver, event.span)?;
        let (queue, into) =
            (link.variable, [None].into_iter().chain(link.spread(types, receipt.places.iter().cloned())).collect());
        let message = Message {
            fate: Fate::Received,
            name: playing.chart.messages[&point].clone(),
            from: Party::Component(sender),
            to: vec![Party::Component(receiver)],
            payload: receipt.places.into_iter().map(Expr::Read).collect(),
            legends: Vec::new(),
        };
        // The chart's checks see to it that the first message in the queue is this one.
        let arrived = Expr::binary(Operator::Greater, Expr::Length(queue), Expr::Int(0));
        let take = StmtKind::Take { queue, position: Position::At(0), into, keep: false }.at(event.span);
        let mut variant = self.on_link(receiver, message, arrived, vec![take], event.span);
        variant.body.extend(receipt.then);
        Ok((vec![variant], receipt.din))
    }

    fn on_link(&self, process: ComponentId, message: Message, condition: Expr, mut body: Block, span: Span) -> Variant {
        let (name, verb, sign) =
            if message.fate == Fate::Sent { ("send", "sends", '!') } else { ("recv", "receives", '?') };
        let qualifier = self.model.party_name(&message.from).to_owned();
        let variant = Variant {
            name: format!("{name}_{}", message.name),
            action: Some(format!("{}{sign}{}", self.model[process].name, message.name)),
            description: format!("{} {verb} {}", self.model[process].name, message.name),
            condition,
            tags: vec![Tag { fate: Some(message.fate), qualifier, name: message.name.clone(), channel: None }],
            ..Variant::default()
        };
        body.push(StmtKind::Show(message).at(span));
        Variant { body, ..variant }
    }

    fn link(&mut self, from: ComponentId, to: ComponentId, span: Span) -> Lowered<&mut Link> {
        if !self.links.contains_key(&(from, to)) {
            let name = format!("{}_to_{}", self.model[from].name, self.model[to].name);
            let ty = Type::Queue(Queue { capacity: 1, fields: Vec::new(), implied_tag: true });
            let variable = self.add_variable(Variable { name, owner: None, ty, role: Role::Internal, span })?;
            self.links.insert((from, to), Link { variable, capacity: 1, messages: Vec::new(), fields: Vec::new() });
        }
        self.links.get_mut(&(from, to)).ok_or(Reported)
    }

    /// Gives each link its type, and fills in the fields that earlier charts did not know of.
    pub(super) fn finish_links(&mut self) {
        for Link { variable, capacity, messages, fields } in self.links.values() {
            let fields =
                [enumeration_of(messages.iter().cloned())].into_iter().chain(fields.iter().cloned()).collect_vec();
            self.model.variables[variable.0].ty = Type::Queue(Queue { capacity: *capacity, fields, implied_tag: true });
        }
        let cost = |link: &Link| {
            (link.capacity * (1 + link.fields.len()) * link.messages.len(), self.model[link.variable].span)
        };
        let _ = self.each(self.links.values().map(cost).collect_vec(), |this, (parts, span)| this.charge(parts, span));
        for Stmt { kind, .. } in self.drafts.iter_mut().flat_map(|draft| &mut draft.command.body) {
            match kind {
                StmtKind::Push { queue, values, .. } if self.model[*queue].queue().implied_tag => {
                    let fields = &self.model[*queue].queue().fields;
                    values[0] = fields[0].constant(values[0].constant().unwrap_or_default());
                    values.extend(fields[values.len()..].iter().map(Scalar::least));
                }
                StmtKind::Take { queue, into, .. } => into.resize(self.model[*queue].queue().fields.len(), None),
                _ => {}
            }
        }
    }
}
