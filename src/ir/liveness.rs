//! The variables that a component has to itself, and where it may yet read their values.

use std::collections::HashSet;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::pass::first_uses;
use super::{CommandId, ComponentId, Expr, Model, Move, Stmt, Type, VariableId};

/// What a command does with variables.
pub struct Usage {
    /// Those that it may read before it has written them.
    read: HashSet<VariableId>,
    surely_written: HashSet<VariableId>,
    pub written: HashSet<VariableId>,
    pub starts: Vec<(ComponentId, usize)>,
}

impl Usage {
    pub fn of_commands(model: &Model) -> Vec<Self> {
        let usages = model.commands.iter().map(|command| {
            let (read, surely_written) = first_uses(command);
            Self { read, surely_written, written: command.writes().collect(), starts: model.starts(&command.body) }
        });
        usages.collect()
    }
}

/// For each variable, the components that move in every command that uses it. `uses` says of each use whether it is
/// also enough that the command starts the variable's owner.
pub fn involved_in_every(model: &Model, uses: impl Fn(CommandId) -> Vec<(VariableId, bool)>) -> Vec<Vec<ComponentId>> {
    let mut all: Vec<Option<Vec<ComponentId>>> = vec![None; model.variables.len()];
    for command in model.command_ids() {
        let starts = model.starts(&model[command].body);
        for (id, start_is_enough) in uses(command) {
            let started = model[id].owner.filter(|owner| start_is_enough && starts.iter().any(|(own, _)| own == owner));
            let involved = model[command].moves.iter().map(|step| step.component).chain(started).collect_vec();
            all[id.0].get_or_insert_with(|| involved.clone()).retain(|own| involved.contains(own));
        }
    }
    all.into_iter().map(Option::unwrap_or_default).collect()
}

/// For each variable that nothing observes, the component whose moves alone use it. Its start may write it too.
pub fn keepers(model: &Model, usages: &[Usage]) -> Vec<Option<ComponentId>> {
    let uses = |command: CommandId| {
        let Usage { read, written, .. } = &usages[command.0];
        read.union(written).map(|id| (*id, !read.contains(id))).collect()
    };
    let mut keepers = involved_in_every(model, uses).into_iter().map(|own| own.first().copied()).collect_vec();
    let derivations = model.derived.iter().flat_map(|(_, block)| Stmt::all_in(block));
    let observed = derivations.flat_map(|stmt| stmt.kind.exprs()).chain(&model.watched).chain([&model.proper_end]);
    observed
        .flat_map(Expr::reads)
        .chain(model.components.iter().map(|own| own.control))
        .for_each(|id| keepers[id.0] = None);
    keepers
}

/// One component's.
pub struct Liveness {
    /// The scalars that it keeps.
    pub private: Vec<VariableId>,
    /// For each location, which of them may be read before they are written.
    pub live: Vec<FixedBitSet>,
    pub moves: Vec<(CommandId, Move)>,
}

impl Liveness {
    pub fn of_components(model: &Model, usages: &[Usage]) -> Vec<Self> {
        let empty = |_| Self { private: Vec::new(), live: Vec::new(), moves: Vec::new() };
        let mut all = model.component_ids().map(empty).collect_vec();
        for id in model.command_ids() {
            model[id].moves.iter().for_each(|step| all[step.component.0].moves.push((id, step.clone())));
        }
        for (id, keeper) in model.variable_ids().zip(keepers(model, usages)) {
            let is_scalar = matches!(&model[id].ty, Type::Data { indices, .. } if indices.is_empty());
            if let Some(keeper) = keeper.filter(|_| is_scalar && model[id].in_state()) {
                all[keeper.0].private.push(id);
            }
        }
        model.component_ids().zip(&mut all).for_each(|(id, own)| own.solve(model, id, usages));
        all
    }

    pub fn dead_at(&self, location: usize) -> impl Iterator<Item = VariableId> {
        self.live[location].zeroes().map(|index| self.private[index])
    }

    fn solve(&mut self, model: &Model, component: ComponentId, usages: &[Usage]) {
        let Self { private, live, moves } = self;
        let nothing = FixedBitSet::with_capacity(private.len());
        let among =
            |set: &HashSet<VariableId>| private.iter().positions(|id| set.contains(id)).collect::<FixedBitSet>();
        *live = vec![nothing.clone(); model[component].locations.len()];
        // For each location, those before it, each with the variables that are written on the way.
        let mut before = vec![Vec::new(); live.len()];
        for (id, step) in moves.iter().filter(|_| !private.is_empty()) {
            let (read, written) = (among(&usages[id.0].read), among(&usages[id.0].surely_written));
            for (from, to) in &step.edges {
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
    }
}
