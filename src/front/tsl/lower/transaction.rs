//! Transactions, as a command for each start and each event.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use super::chart::Lifeline;
use super::event::{Tag, Variant};
use super::scope::{Access, Kind, Scope, suffix};
use super::{Lowered, Lowering, Reported};
use crate::front::tsl::syntax::{self, Event, EventKind};
use crate::ir::{Activity, Block, Command, CommandId, ComponentId, Expr, Location, Move, StmtKind};
use crate::source::{Diagnostic, Span};

pub struct Scheme<'a> {
    pub syntax: &'a syntax::Scheme,
    pub name: String,
    scope: Scope<'a>,
    /// In ascending order.
    pub participants: Vec<ComponentId>,
}

pub struct Draft {
    pub command: Command,
    pub tags: Vec<Tag>,
    /// The number of the activity that the command starts.
    starts: Option<usize>,
}

/// One member of a family of transactions.
struct Transaction<'a> {
    syntax: &'a syntax::Transaction,
    scheme: usize,
    scope: Scope<'a>,
    /// Its own name, with its scheme's indices and its own.
    name: String,
    /// The same, after its scheme's name if another scheme has a transaction of that name.
    title: String,
}

impl<'a> Lowering<'a> {
    pub(super) fn add_scheme(&mut self, syntax: &'a syntax::Scheme, name: String, scope: Scope<'a>) -> Lowered<usize> {
        self.schemes.push(Scheme { syntax, name, scope, participants: Vec::new() });
        Ok(self.schemes.len() - 1)
    }

    pub(super) fn define_transactions(&mut self) {
        let declared = self.schemes.iter().map(|scheme| scheme.syntax).unique_by(|syntax| syntax.name.span);
        let uses =
            declared.flat_map(|syntax| &syntax.transactions).counts_by(|transaction| transaction.name.text.as_str());
        let complete = self.each(0..self.schemes.len(), |this, scheme| this.define_scheme(scheme, &uses));
        self.all_transactions_known = complete.is_ok();
        self.finish_links();
        self.name_locations();

        // Native code dispatches on the location of a command's first mover.
        self.drafts.sort_by_key(|draft| draft.command.moves[0].component);
        let mut starts =
            self.drafts.iter().enumerate().map(|(id, draft)| (draft.starts, CommandId(id))).into_group_map();
        for (number, activity) in self.model.activities.iter_mut().enumerate() {
            activity.steps = starts.remove(&Some(number)).unwrap_or_default().into();
        }
        (self.model.commands, self.tags) = self.drafts.drain(..).map(|draft| (draft.command, draft.tags)).unzip();
    }

    fn define_scheme(&mut self, scheme: usize, uses: &HashMap<&str, usize>) -> Lowered<()> {
        let Scheme { syntax, name, scope, participants } = &self.schemes[scheme];
        let (syntax, scheme_name, scope) = (*syntax, name.clone(), scope.clone());
        if participants.is_empty() {
            self.processes.iter().try_for_each(|process| process.automaton.as_ref().map(drop)).ok_or(Reported)?;
            let hint = match syntax.family[..] {
                [] => "name it in the equation of each process that takes part",
                _ => "name it in an equation, or leave it out of the family with `where`",
            };
            return self.fail(syntax.name.span, format!("no equation names the scheme `{scheme_name}`"), hint);
        }
        if syntax.transactions.is_empty() {
            return self.fail(
                syntax.name.span,
                format!("the scheme `{scheme_name}` has no transaction"),
                "add one: `TRANSACTION name { ... }`",
            );
        }
        let mut first_of_name = HashMap::new();
        let scheme_indices = &scheme_name[syntax.name.text.len()..];
        self.each(&syntax.transactions, |this, own| {
            if let Some(first) = first_of_name.insert(&own.name.text, own.name.span) {
                return Err(this.duplicate(&own.name, first));
            }
            let instances = this.instances(&own.family, &scope)?;
            this.each(instances, |this, instance| {
                let name = format!("{}{scheme_indices}{}", own.name.text, suffix(&instance.indices));
                let title = if uses[own.name.text.as_str()] > 1 {
                    format!("{}.{name}", syntax.name.text)
                } else {
                    name.clone()
                };
                this.define_transaction(&Transaction { syntax: own, scheme, scope: instance.scope, name, title })
            })
        })?;
        Ok(())
    }

    fn define_transaction(&mut self, transaction: &Transaction<'a>) -> Lowered<()> {
        let guards = self.guards(transaction.syntax.guard.as_ref(), transaction.scheme, &transaction.scope);
        let mut lifelines = self.lifelines(transaction)?;
        let chart = self.chart(&lifelines)?;
        let (mut events, guards) = (self.events(&lifelines, &chart)?, guards?);

        let agents = lifelines.iter().map(|line| line.process).collect::<std::collections::HashSet<_>>();
        for &process in self.schemes[transaction.scheme].participants.iter().filter(|process| !agents.contains(process))
        {
            lifelines.push(Lifeline { process, span: transaction.syntax.name.span, events: Vec::new() });
            events.push(Vec::new());
        }
        let (moves, openings) = self
            .each(lifelines.iter().zip(events), |this, (line, events)| this.define_lifeline(transaction, line, events))?
            .into_iter()
            .unzip();
        self.define_start(transaction, guards, moves, openings)
    }

    fn lifelines(&mut self, transaction: &Transaction<'a>) -> Lowered<Vec<Lifeline<'a>>> {
        let mut seen = HashMap::new();
        let lifelines = self.each(&transaction.syntax.agents, |this, agent| {
            let (reference, span) = (&agent.process, agent.process.span);
            let instances = this.expand(reference, &transaction.scope)?;
            this.each(instances, |this, instance| {
                let process = ComponentId(this.member(&reference.name, Kind::Process, instance.indices, span)?);
                this.require_participant(transaction.scheme, process, span)?;
                if let Some(first) = seen.insert(process, span) {
                    let error = Diagnostic::at(
                        span,
                        format!("`{}` is an agent of this transaction twice", this.model[process].name),
                    );
                    return Err(this.report(
                        error
                            .place(first, "the first time")
                            .hint("give it one list of events; `where` leaves a member out of a family"),
                    ));
                }
                let scope = Scope { process: Some(process), access: Access::Agent(process), ..instance.scope };
                Ok(Lifeline { process, span, events: this.unroll(&agent.events, &scope)? })
            })
        })?;
        Ok(lifelines.into_iter().flatten().collect())
    }

    fn unroll(&mut self, events: &'a [Event], scope: &Scope<'a>) -> Lowered<Vec<(&'a Event, Scope<'a>)>> {
        let unrolled = self.each(events, |this, event| match &event.kind {
            EventKind::For(binder, body) => {
                let instances = this.instances(std::slice::from_ref(binder), scope)?;
                Ok(this.each(&instances, |this, instance| this.unroll(body, &instance.scope))?.concat())
            }
            _ => this.charge(10, event.span).map(|()| vec![(event, scope.clone())]),
        })?;
        Ok(unrolled.concat())
    }

    /// Adds the locations and commands of a participant's events. Returns its move into the
    /// transaction, and the ways that it can do its part of the first step.
    fn define_lifeline(
        &mut self,
        transaction: &Transaction<'a>,
        line: &Lifeline<'a>,
        mut events: Vec<Vec<Variant>>,
    ) -> Lowered<(Move, Vec<Variant>)> {
        let component = line.process;
        let opens_at_once =
            matches!(line.events.first(), Some((Event { kind: EventKind::Put { .. } | EventKind::Get { .. }, .. }, _)));
        if !opens_at_once {
            events.insert(0, vec![Variant::default()]);
        }
        let inputs = self.processes[component.0].inputs.iter().flat_map(|input| self.elements(&(*input).into()));
        let new_inputs: Block = inputs.map(|place| StmtKind::Choose(place).at(line.span)).collect();
        self.charge(new_inputs.len(), line.span)?;
        events.last_mut().into_iter().flatten().for_each(|variant| variant.body.extend(new_inputs.iter().cloned()));

        // Where the equation goes on afterwards is part of where the process stands.
        let automaton = self.processes[component.0].automaton.as_ref().ok_or(Reported)?;
        let entries = automaton
            .states
            .iter()
            .enumerate()
            .filter_map(|(from, state)| Some((from, *state.next.get(&transaction.scheme)?)));
        let (entries, own_events) = (entries.collect_vec(), &line.events[usize::from(opens_at_once)..]);
        let mut routes = BTreeMap::new();
        for resumed in entries.iter().map(|(_, resumed)| *resumed).unique() {
            self.charge(10 * (1 + own_events.len()), line.span)?;
            let locations = own_events.iter().enumerate().map(|(index, (event, scope))| {
                let description = format!("in {}, before {}", transaction.title, self.quote(event.span, scope));
                self.processes[component.0].inside.push((transaction.scheme, transaction.name.clone()));
                self.add_location(
                    component,
                    format!("{}_{}", transaction.title, index + 1),
                    Location { description, proper_end: false, span: event.span },
                )
            });
            routes.insert(resumed, locations.chain([resumed]).collect_vec());
        }

        let opening = events.remove(0);
        for (index, (variants, (event, _))) in events.into_iter().zip(own_events).enumerate() {
            let edges = routes.values().map(|route| (route[index], route[index + 1])).sorted().collect();
            let step = Move { component, edges };
            for variant in variants {
                let names = (format!("{}_{}", self.model[component].name, variant.name), variant.description.clone());
                let draft = self.draft(names, vec![step.clone()], vec![&variant], event.span)?;
                self.drafts.push(draft);
            }
        }
        Ok((
            Move { component, edges: entries.into_iter().map(|(from, resumed)| (from, routes[&resumed][0])).collect() },
            opening,
        ))
    }

    fn define_start(
        &mut self,
        transaction: &Transaction<'a>,
        guards: Vec<(u32, Expr)>,
        moves: Vec<Move>,
        openings: Vec<Vec<Variant>>,
    ) -> Lowered<()> {
        let (title, span) = (&transaction.title, transaction.syntax.name.span);
        self.charge(openings.iter().map(Vec::len).fold(10 * moves.len(), usize::saturating_mul), span)?;
        let tag = Tag {
            fate: None,
            qualifier: self.schemes[transaction.scheme].name.clone(),
            name: transaction.name.clone(),
            channel: None,
        };
        for (rank, guard) in guards {
            for variants in openings.iter().multi_cartesian_product() {
                self.charge(guard.size(), span)?;
                let opening =
                    if rank == 0 { format!("{title} starts") } else { format!("{title} starts on a timeout") };
                let description = [&opening]
                    .into_iter()
                    .chain(variants.iter().map(|variant| &variant.description))
                    .filter(|text| !text.is_empty())
                    .join("; ");
                let mut draft = self.draft((title.clone(), description), moves.clone(), variants, span)?;
                draft.tags.push(tag.clone());
                let command = Command {
                    holder: None,
                    heading: Some(title.clone()),
                    action: Some([title].into_iter().chain(&draft.command.action).join(" ")),
                    guard: Expr::all([guard.clone(), draft.command.guard]),
                    guard_span: transaction.syntax.guard.as_ref().map_or(span, |guard| guard.span),
                    rank,
                    ..draft.command
                };
                self.drafts.push(Draft { command, tags: draft.tags, starts: Some(self.model.activities.len()) });
            }
        }
        self.model.activities.push(Activity { kind: "transaction", name: title.clone(), steps: [].into(), span });
        Ok(())
    }

    /// A command that does some events one after the other.
    fn draft(
        &mut self,
        (name, description): (String, String),
        moves: Vec<Move>,
        variants: Vec<&Variant>,
        span: Span,
    ) -> Lowered<Draft> {
        let (mut conditions, mut grown) = (Vec::new(), HashMap::new());
        for variant in &variants {
            conditions.push(variant.condition.clone());
            if let Some(need) = variant.need {
                let so_far = grown.entry(need.queue).or_default();
                conditions.push(self.is_met(need, *so_far));
                *so_far += need.growth;
            }
        }
        let body: Block = variants.iter().flat_map(|variant| variant.body.iter().cloned()).collect();
        self.charge(body.len(), span)?;
        let command = Command {
            holder: None,
            action: Some(variants.iter().filter_map(|variant| variant.action.as_ref()).join(" "))
                .filter(|own| !own.is_empty()),
            name,
            description,
            heading: None,
            moves,
            guard: Expr::all(conditions),
            rank: 0,
            body,
            span,
            guard_span: span,
        };
        Ok(Draft {
            command,
            tags: variants.iter().flat_map(|variant| variant.tags.iter().cloned()).collect(),
            starts: None,
        })
    }
}
