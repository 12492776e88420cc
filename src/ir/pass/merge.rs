//! Makes a step that nobody else can notice a part of the steps that lead to it.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use crate::ir::liveness::{Usage, keepers};
use crate::ir::{Access, Command, CommandId, ComponentId, Expr, Model, Move, Stmt, StmtKind};

/// A larger body is not copied to several commands.
const LARGEST_COPIED: usize = 200;

/// A component at a location.
type Stand = (ComponentId, usize);

#[derive(Debug, Default)]
pub struct Merged {
    /// The locations where nobody stands any more, each with the command that goes on from there.
    pub passed: HashMap<Stand, CommandId>,
    /// Each merged command, with those that run it now. They may have been merged later themselves.
    pub hosts: Vec<(CommandId, Vec<CommandId>)>,
}

/// A command is merged if it is all that its component can do, always completes, and uses only what the component
/// keeps; if nobody asks about the locations before and after it; and if only whole steps lead to it. The merged
/// commands stay, out of reach. Needs explicit checks, and a model without queues.
pub fn merge_local_steps(model: &mut Model) -> Merged {
    let usages = Usage::of_commands(model);
    let (keepers, mut noticed) = (keepers(model, &usages), noticed_locations(model));
    let (mut leaving, mut entering) = (HashMap::<Stand, usize>::new(), HashMap::<Stand, Vec<CommandId>>::new());
    for id in model.command_ids().filter(|id| model[*id].guard != Expr::FALSE) {
        for Move { component, edges } in &model[id].moves {
            for (from, to) in edges {
                *leaving.entry((*component, *from)).or_default() += 1;
                entering.entry((*component, *to)).or_default().push(id);
            }
        }
    }
    // Whether a partner has come decides where another's turn is cut short.
    if model.commands.iter().any(|command| command.holder.is_some()) {
        let joint = model.commands.iter().flat_map(|command| command.moves.iter().skip(1));
        noticed.extend(joint.flat_map(|step| step.edges.iter().map(|(from, _)| (step.component, *from))));
    }
    let in_turns = model.locations_in_turns();
    let starts = usages.into_iter().flat_map(|usage| usage.starts).chain(model.starts(&model.initial));
    let starts: HashSet<_> = starts.chain(model.component_ids().map(|id| (id, 0))).collect();

    let mut merged = Merged::default();
    for id in model.command_ids() {
        let Some(step) = local_move(model, &model[id], &keepers).cloned() else { continue };
        let component = step.component;
        let can_be_passed = |&(from, to): &(usize, usize)| {
            leaving[&(component, from)] == 1
                && !starts.contains(&(component, from))
                && [from, to].iter().all(|at| !noticed.contains(&(component, *at)))
        };
        let hosts = step.edges.iter().filter_map(|(from, _)| entering.get(&(component, *from)));
        let hosts = hosts.flatten().copied().unique().collect_vec();
        let can_host = |host: &CommandId| {
            let mut edges =
                model[*host].moves.iter().filter(|own| own.component == component).flat_map(|own| &own.edges);
            *host != id && is_a_whole_step(&model[*host], &in_turns) && edges.all(|(_, to)| step.target(*to).is_some())
        };
        let is_small = hosts.len() == 1 || Stmt::size_of(&model[id].body) <= LARGEST_COPIED;
        if hosts.is_empty() || !is_small || !step.edges.iter().all(can_be_passed) || !hosts.iter().all(can_host) {
            continue;
        }
        let body = model[id].body.clone();
        for host in &hosts {
            let Command { body: own, moves, .. } = &mut model.commands[host.0];
            own.extend(body.iter().cloned());
            for (_, to) in moves.iter_mut().filter(|own| own.component == component).flat_map(|own| &mut own.edges) {
                *to = step.target(*to).unwrap_or(*to);
                entering.entry((component, *to)).or_default().push(*host);
            }
        }
        for (from, to) in step.edges {
            entering.entry((component, to)).or_default().retain(|own| *own != id);
            merged.passed.insert((component, from), id);
        }
        merged.hosts.push((id, hosts));
    }
    merged
}

/// A search sees only one command of a turn, and so could not tell whether the merged one has run.
fn is_a_whole_step(command: &Command, in_turns: &HashSet<Stand>) -> bool {
    command.holder.is_none() && !command.may_continue_a_turn(in_turns)
}

fn local_move<'c>(model: &Model, command: &'c Command, keepers: &[Option<ComponentId>]) -> Option<&'c Move> {
    let step = command.moves.iter().exactly_one().ok()?;
    let is_plain = |stmt: &&Stmt| matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::If(..));
    let mut used = command.reads().chain(command.writes()).filter(|id| model[*id].in_state());
    let is_local = (command.rank, command.holder, &command.guard) == (0, None, &Expr::TRUE)
        && Stmt::all_in(&command.body).iter().all(is_plain)
        && used.all(|id| keepers[id.0] == Some(step.component));
    is_local.then_some(step)
}

/// Those that a command or a watched condition asks about.
fn noticed_locations(model: &Model) -> HashSet<Stand> {
    let controls: HashMap<_, _> = model.component_ids().map(|id| (model[id].control, id)).collect();
    let (is_location, mut accesses) = (&|id| controls.contains_key(&id), Vec::new());
    let conditions = model.commands.iter().map(|command| &command.guard).chain(&model.watched);
    let in_blocks = model.blocks().flat_map(|block| Stmt::all_in(block)).flat_map(|stmt| stmt.kind.exprs());
    conditions.chain(in_blocks).for_each(|expr| Access::of_expr(expr, is_location, &mut accesses));
    let places = accesses.iter().unique().filter_map(|access| {
        let component = *controls.get(&access.variable)?;
        let locations = match access.indices[..] {
            [Some(at)] => at as usize..at as usize + 1,
            _ => 0..model[component].locations.len(),
        };
        Some(locations.map(move |at| (component, at)))
    });
    places.flatten().collect()
}
