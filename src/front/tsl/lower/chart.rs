//! The messages of one transaction: who receives each, and whether the chart can be played at all.

use std::collections::HashMap;

use itertools::Itertools;

use super::scope::{Kind, Scope, suffix};
use super::{Lowered, Lowering};
use crate::front::tsl::syntax::{Event, EventKind, Reference};
use crate::ir::ComponentId;
use crate::source::{Diagnostic, Span};

/// One process's part in a transaction, with its loops unrolled.
pub struct Lifeline<'a> {
    pub process: ComponentId,
    pub span: Span,
    pub events: Vec<(&'a Event, Scope<'a>)>,
}

/// An event: the number of its lifeline, and its number there.
pub type Point = (usize, usize);

#[derive(Default)]
pub struct Chart {
    /// Every event, each after those that it waits for.
    pub order: Vec<Point>,
    /// The message of each `send` and `recv`.
    pub messages: HashMap<Point, String>,
    pub receipts: HashMap<Point, Vec<Point>>,
    pub origins: HashMap<Point, Point>,
    /// The most messages that can be on their way from one lifeline to another.
    pub backlogs: HashMap<(usize, usize), usize>,
}

fn span_of(lifelines: &[Lifeline], (line, index): Point) -> Span {
    lifelines[line].events[index].0.span
}

impl<'a> Lowering<'a> {
    pub(super) fn chart(&mut self, lifelines: &[Lifeline<'a>]) -> Lowered<Chart> {
        let mut chart = Chart::default();
        let receives = self.name_messages(lifelines, &mut chart)?;
        self.match_messages(lifelines, receives, &mut chart)?;
        self.check_order(lifelines, &chart)?;
        self.play(lifelines, &mut chart)?;
        Ok(chart)
    }

    /// Returns each `recv` with the process that it names.
    fn name_messages(&mut self, lifelines: &[Lifeline<'a>], chart: &mut Chart) -> Lowered<Vec<(Point, ComponentId)>> {
        let points =
            lifelines.iter().enumerate().flat_map(|(line, own)| (0..own.events.len()).map(move |index| (line, index)));
        let receives = self.each(points, |this, point| {
            let (event, scope) = &lifelines[point.0].events[point.1];
            let (EventKind::Send { message, .. } | EventKind::Receive { message, .. }) = &event.kind else {
                return Ok(None);
            };
            let name = format!("{}{}", message.name.text, suffix(&this.indices(message, &scope.constant())?));
            chart.messages.insert(point, name);
            let EventKind::Receive { sender, .. } = &event.kind else { return Ok(None) };
            Ok(Some((point, this.process_named(sender, scope)?)))
        })?;
        Ok(receives.into_iter().flatten().collect())
    }

    fn process_named(&mut self, reference: &'a Reference, scope: &Scope<'a>) -> Lowered<ComponentId> {
        let indices = self.indices(reference, &scope.constant())?;
        self.member(&reference.name, Kind::Process, indices, reference.span).map(ComponentId)
    }

    /// An agent's first `recv` of a message matches its sender's first `send` of it, and so on.
    fn match_messages(
        &mut self,
        lifelines: &[Lifeline<'a>],
        receives: Vec<(Point, ComponentId)>,
        chart: &mut Chart,
    ) -> Lowered<()> {
        let is_send = |(line, index): &Point| matches!(lifelines[*line].events[*index].0.kind, EventKind::Send { .. });
        let sends = chart.messages.keys().copied().filter(is_send).sorted().collect_vec();
        let sent =
            sends.iter().copied().into_group_map_by(|send| (lifelines[send.0].process, chart.messages[send].clone()));
        let mut received = HashMap::new();
        let matched = self.each(receives, |this, (point, sender)| {
            let (message, receiver) = (&chart.messages[&point], lifelines[point.0].process);
            let earlier: &mut usize = received.entry((receiver, sender, message.clone())).or_default();
            let send = sent
                .get(&(sender, message.clone()))
                .and_then(|sends| sends.get(*earlier))
                .filter(|_| sender != receiver);
            *earlier += 1;
            let Some(send) = send else {
                let (span, name) = (span_of(lifelines, point), &this.model[sender].name);
                let error =
                    Diagnostic::at(span, format!("`{name}` does not send the `{message}` that is received here"));
                let error = match lifelines.iter().find(|line| line.process == sender) {
                    _ if sender == receiver => error.hint("a process cannot receive from itself: name the sender"),
                    None => error.hint(format!("`{name}` is not an agent of this transaction")),
                    Some(line) => {
                        let others = sent
                            .keys()
                            .filter(|(from, own)| *from == sender && own != message)
                            .map(|(_, own)| own.as_str());
                        error.place(line.span, "the sender's events").suggest(
                            message,
                            others,
                            format!("add `send({message})` there"),
                        )
                    }
                };
                return Err(this.report(error));
            };
            chart.origins.insert(point, *send);
            chart.receipts.entry(*send).or_default().push(point);
            Ok(())
        });
        self.each(sends.iter().filter(|send| !chart.receipts.contains_key(send)), |this, send| {
            let (message, sender) = (&chart.messages[send], &this.model[lifelines[send.0].process].name);
            let hint = format!(
                "add `recv({sender}.{message})` to another agent; messages that outlive a transaction need a `CHANNEL`"
            );
            this.fail::<()>(span_of(lifelines, *send), format!("nobody receives this `{message}`"), hint)
        })?;
        matched.map(drop)
    }

    fn check_order(&mut self, lifelines: &[Lifeline<'a>], chart: &Chart) -> Lowered<()> {
        let links = chart.origins.iter().sorted().into_group_map_by(|(receive, send)| (send.0, receive.0));
        let crossings = links
            .into_iter()
            .sorted()
            .filter_map(|(_, own)| own.into_iter().tuple_windows().find(|((_, a), (_, b))| a > b));
        self.each(crossings, |this, ((first, sent_later), (second, sent_earlier))| {
            let (overtaker, overtaken) = (&chart.messages[first], &chart.messages[second]);
            let error = Diagnostic::at(
                span_of(lifelines, *first),
                format!("`{overtaker}` is received before `{overtaken}`, but sent after it"),
            )
            .place(span_of(lifelines, *second), "received second")
            .place(span_of(lifelines, *sent_earlier), "sent first")
            .place(span_of(lifelines, *sent_later), "sent second");
            Err::<(), _>(
                this.report(
                    error.hint("messages between two processes keep their order: swap the sends or the receives"),
                ),
            )
        })?;
        Ok(())
    }

    /// Plays the chart, with a vector clock for each lifeline: how many events of each it knows of.
    fn play(&mut self, lifelines: &[Lifeline<'a>], chart: &mut Chart) -> Lowered<()> {
        let mut clocks = vec![HashMap::new(); lifelines.len()];
        let mut done = vec![0; lifelines.len()];
        let mut stamps: HashMap<Point, HashMap<usize, usize>> = HashMap::new();
        let mut receipts_so_far: HashMap<_, Vec<usize>> = HashMap::new();
        let mut runnable = (0..lifelines.len()).rev().collect_vec();
        while let Some(line) = runnable.pop() {
            while done[line] < lifelines[line].events.len() {
                let point = (line, done[line]);
                if let Some(send) = chart.origins.get(&point) {
                    let Some(stamp) = stamps.get(send) else { break };
                    self.charge(stamp.len() / 16, lifelines[line].span)?;
                    stamp.iter().for_each(|(other, known)| {
                        _ = clocks[line]
                            .entry(*other)
                            .and_modify(|own: &mut usize| *own = *known.max(own))
                            .or_insert(*known)
                    });
                }
                done[line] += 1;
                clocks[line].insert(line, done[line]);
                chart.order.push(point);
                for &(receiver, index) in chart.receipts.get(&point).into_iter().flatten() {
                    let receipts = receipts_so_far.entry((line, receiver)).or_default();
                    receipts.push(index);
                    let surely_received = receipts.partition_point(|index| Some(index) < clocks[line].get(&receiver));
                    let backlog = chart.backlogs.entry((line, receiver)).or_default();
                    *backlog = (receipts.len() - surely_received).max(*backlog);
                    stamps.entry(point).or_insert_with(|| clocks[line].clone());
                    runnable.push(receiver);
                }
            }
        }
        let Some(stuck) = (0..lifelines.len()).find(|line| done[*line] < lifelines[*line].events.len()) else {
            return Ok(());
        };
        let awaited = |line: &usize| chart.origins[&(*line, done[*line])];
        let on_cycle = std::iter::successors(Some(stuck), |line| Some(awaited(line).0)).nth(lifelines.len());
        let cycle =
            std::iter::successors(on_cycle, |line| Some(awaited(line).0).filter(|next| Some(*next) != on_cycle));
        let error =
            cycle.sorted().fold(Diagnostic::new("these events wait on each other in a cycle"), |error, line| {
                let (send, name) = (awaited(&line), &self.model[lifelines[line].process].name);
                let message = &chart.messages[&send];
                error
                    .place(span_of(lifelines, (line, done[line])), format!("`{name}` waits for `{message}`"))
                    .place(span_of(lifelines, send), format!("`{message}` is only sent here"))
            });
        Err(self.report(error.hint("one of them must send before it receives")))
    }
}
