//! One activity as a run of its own, to be drawn as it was written.

use itertools::Itertools;

use super::{Run, Step, Transfer};
use crate::ir::{Command, Fate, Model, Move, Stmt, StmtKind};
use crate::source::{Diagnostic, Sources};

/// Its opening step, and then each participant's steps, in an order in which no message arrives before it is sent.
pub fn activity(model: &Model, sources: &Sources, name: &str) -> Result<Run, Diagnostic> {
    let names = model.activities.iter().map(|activity| activity.name.as_str());
    let is_it = |own: &str| own.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('['));
    let opening = model.activities.iter().find(|own| is_it(&own.name)).and_then(|own| own.steps.first());
    let opening = &model[*opening.ok_or_else(|| {
        let error = Diagnostic::new(format!("`{}` has no transaction `{name}`", model.name));
        error.suggest(name, names.clone(), format!("its transactions are: {}", names.clone().take(12).format(", ")))
    })?];
    let lifeline = |first: &Move| {
        let after = |at: usize| {
            let mut alone = model.commands.iter().filter(|own| own.heading.is_none() && own.moves.len() == 1);
            alone.find_map(|own| {
                Some((own, own.moves[0].target(at).filter(|_| own.moves[0].component == first.component)?))
            })
        };
        let commands = std::iter::successors(first.edges.first().and_then(|(_, at)| after(*at)), |(_, at)| after(*at));
        commands.map(|(command, _)| step(model, sources, command)).collect_vec().into_iter().peekable()
    };
    let (mut lifelines, mut trace) =
        (opening.moves.iter().map(lifeline).collect_vec(), vec![step(model, sources, opening)]);
    let is_possible = |trace: &[Step], step: &Step| {
        step.messages.iter().filter(|message| message.fate == Fate::Received && message.from != message.name).all(
            |message| {
                let earlier = trace.iter().flat_map(|step| &step.messages);
                let fates = earlier
                    .filter(|own| own.from == message.from && own.to.contains(&message.to[0]))
                    .counts_by(|own| own.fate);
                fates.get(&Fate::Sent) > fates.get(&Fate::Received)
            },
        )
    };
    // Arrivals go first, so that arrows are level wherever they can be.
    let arrives = |step: &Step| step.messages.iter().any(|message| message.fate == Fate::Received);
    while let Some(next) = [true, false].into_iter().find_map(|arrivals| {
        lifelines
            .iter_mut()
            .find_map(|line| line.next_if(|step| arrives(step) == arrivals && is_possible(&trace, step)))
    }) {
        trace.push(next);
    }
    let parties = trace.iter().flat_map(|step| &step.messages).flat_map(|own| own.to.iter().chain([&own.from]));
    let lifelines = trace[0].movers.iter().chain(parties).unique().cloned().collect();
    Ok(Run { trace, lifelines, ..Run::default() })
}

fn step(model: &Model, sources: &Sources, command: &Command) -> Step {
    let messages = Stmt::all_in(&command.body).into_iter().filter_map(|stmt| match &stmt.kind {
        StmtKind::Show(message) => Some(Transfer {
            fate: message.fate,
            name: message.name.clone(),
            from: model.party_name(&message.from).into(),
            to: message.to.iter().map(|party| model.party_name(party).into()).collect(),
            payload: Vec::new(),
        }),
        _ => None,
    });
    Step {
        description: command.description.clone(),
        label: command.action.clone(),
        heading: command.heading.clone(),
        movers: command.moves.iter().map(|own| model[own.component].name.clone()).collect(),
        messages: messages.collect(),
        changes: Vec::new(),
        place: sources.position(command.span),
    }
}
