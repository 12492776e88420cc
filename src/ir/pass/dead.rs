//! Forgets the values that a component will not read again, so that states which differ only in those are one.

use std::collections::HashSet;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::carried::first_uses;
use crate::ir::{Cells, ComponentId, Expr, Model, Stmt, StmtKind, VariableId};

/// For each location of each component, the cells whose values mean nothing there.
pub type DeadCells = Vec<Vec<Vec<usize>>>;

/// What a command does with variables.
struct Usage {
    /// Those that it may read before it has written them.
    read: HashSet<VariableId>,
    surely_written: HashSet<VariableId>,
    written: HashSet<VariableId>,
    starts: Vec<(ComponentId, usize)>,
}

/// Ends each block by giving the variables that die in it their least values, so that they have those wherever they
/// are dead. Needs a model without queues.
pub fn reset_dead_variables(model: &mut Model) -> DeadCells {
    let usages = model.commands.iter().map(|command| {
        let (read, surely_written) = first_uses(command);
        Usage { read, surely_written, written: command.writes().collect(), starts: model.starts(&command.body) }
    });
    let (usages, cells) = (usages.collect_vec(), Cells::of(model));
    let first_places = model.starts(&model.initial);
    let mut moves = vec![Vec::new(); model.components.len()];
    for (number, command) in model.commands.iter().enumerate() {
        command.moves.iter().for_each(|step| moves[step.component.0].push((number, step.edges.clone())));
    }
    let of_components = model.component_ids().zip(private_scalars(model, &usages)).zip(moves).collect_vec();
    let reset = |((component, private), moves): ((ComponentId, Vec<VariableId>), Vec<Edges>)| {
        let live = liveness(model, component, &private, &usages, &moves);
        // Takes where the component may stand as a block ends, each with where it goes then.
        let resets = |model: &Model, edges: &[(usize, usize)], may_hold_a_value: &dyn Fn(usize, usize) -> bool| {
            let reset = |(index, id): (usize, &VariableId)| {
                let dying = edges.iter().filter(|(from, to)| !live[*to][index] && may_hold_a_value(*from, index));
                let condition = model.is_at(component, dying.map(|(from, _)| *from).unique());
                let assignment = StmtKind::Assign((*id).into(), model[*id].element().least()).at(model[*id].span);
                (condition, assignment)
            };
            private.iter().enumerate().map(reset).filter(|(condition, _)| *condition != Expr::FALSE).collect_vec()
        };
        let guarded =
            |(condition, stmt): (Expr, Stmt)| Stmt::branch(condition, vec![stmt.clone()], Vec::new(), stmt.span);
        let staying = |starts: &[(ComponentId, usize)]| {
            starts.iter().filter(|(own, _)| *own == component).map(|(_, at)| (*at, *at)).collect_vec()
        };
        for (number, edges) in moves {
            let may_hold_a_value =
                |from: usize, index| live[from][index] || usages[number].written.contains(&private[index]);
            let own = resets(model, &edges, &may_hold_a_value).into_iter();
            let own = own.map(|(condition, stmt)| (if edges.len() == 1 { Expr::TRUE } else { condition }, stmt));
            model.commands[number].body.extend(own.flat_map(guarded));
        }
        for (number, usage) in usages.iter().enumerate().filter(|(_, usage)| !usage.starts.is_empty()) {
            let own = resets(model, &staying(&usage.starts), &|_, _| true);
            model.commands[number].body.extend(own.into_iter().flat_map(guarded));
        }
        let own = resets(model, &[staying(&first_places), vec![(0, 0)]].concat(), &|_, _| true);
        model.initial.extend(own.into_iter().flat_map(guarded));
        live.iter().map(|own| own.zeroes().map(|index| cells.first(private[index])).collect()).collect()
    };
    of_components.into_iter().map(reset).collect()
}

/// A command's number, and its edges in one component.
type Edges = (usize, Vec<(usize, usize)>);

/// For each component, the scalars that nothing observes, and that only its own moves use, or its start writes.
fn private_scalars(model: &Model, usages: &[Usage]) -> Vec<Vec<VariableId>> {
    let mut keepers: Vec<Option<Vec<ComponentId>>> = vec![None; model.variables.len()];
    for (command, usage) in model.commands.iter().zip(usages) {
        for id in usage.read.union(&usage.written) {
            let is_started = |owner: &ComponentId| usage.starts.iter().any(|(own, _)| own == owner);
            let started = model[*id].owner.filter(|owner| !usage.read.contains(id) && is_started(owner));
            let involved = command.moves.iter().map(|step| step.component).chain(started).collect_vec();
            keepers[id.0].get_or_insert_with(|| involved.clone()).retain(|own| involved.contains(own));
        }
    }
    let derivations = model.derived.iter().flat_map(|(_, block)| Stmt::all_in(block));
    let observed = derivations.flat_map(|stmt| stmt.kind.exprs()).chain(&model.watched).chain([&model.proper_end]);
    observed
        .flat_map(Expr::reads)
        .chain(model.components.iter().map(|own| own.control))
        .for_each(|id| keepers[id.0] = None);
    let mut private = vec![Vec::new(); model.components.len()];
    for id in model.variable_ids().filter(|id| model[*id].in_state() && model[*id].indices().is_empty()) {
        keepers[id.0].iter().flatten().take(1).for_each(|keeper| private[keeper.0].push(id));
    }
    private
}

/// For each location, which of a component's private variables may be read before they are written.
fn liveness(
    model: &Model,
    component: ComponentId,
    private: &[VariableId],
    usages: &[Usage],
    moves: &[Edges],
) -> Vec<FixedBitSet> {
    let nothing = FixedBitSet::with_capacity(private.len());
    let among = |set: &HashSet<VariableId>| private.iter().positions(|id| set.contains(id)).collect::<FixedBitSet>();
    let mut live = vec![nothing.clone(); model[component].locations.len()];
    // For each location, those before it, each with the variables that are written on the way.
    let mut before = vec![Vec::new(); live.len()];
    for (number, edges) in moves.iter().filter(|_| !private.is_empty()) {
        let (read, written) = (among(&usages[*number].read), among(&usages[*number].surely_written));
        for (from, to) in edges {
            live[*from].union_with(&read);
            before[*to].push((*from, written.clone()));
        }
    }
    let starts = usages.iter().flat_map(|usage| &usage.starts).filter(|(own, _)| *own == component);
    starts.for_each(|(_, to)| before[*to].push((0, nothing.clone())));
    let mut open = (0..live.len()).collect_vec();
    while let Some(to) = open.pop() {
        for (from, written) in &before[to] {
            let new = live[to].difference(written).filter(|index| !live[*from][*index]).collect_vec();
            open.extend((!new.is_empty()).then_some(*from));
            live[*from].extend(new);
        }
    }
    live
}
