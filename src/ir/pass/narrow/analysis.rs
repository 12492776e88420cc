//! The least bounds that the commands keep to: for each variable, and for a component's own at each of its locations.

use itertools::Itertools;

use super::knowledge::{Knowledge, Local, join};
use crate::ir::liveness::involved_in_every;
use crate::ir::{Block, Bounds, Cells, Command, ComponentId, Expr, Model, Stmt, StmtKind, Type, VariableId};

/// Bounds that have grown so often grow by whole bits, and after as many more to all of their type.
const PATIENCE: u8 = 4;
/// The analysis keeps at most so many bounds for the locations of one component.
const MOST_AT_LOCATIONS: usize = 200_000;

/// The bounds of a component's own variables at a location, each with how often it has grown.
type Standing = Vec<(Bounds, u8)>;

pub struct Analysis {
    types: Model,
    found: Vec<Vec<Option<Bounds>>>,
    growth: Vec<u8>,
    private: Vec<Vec<VariableId>>,
    /// `None` for a location that has not been reached.
    standings: Vec<Vec<Option<Standing>>>,
    /// The component that a variable is the location of.
    controlled: Vec<Option<ComponentId>>,
    controls: Vec<VariableId>,
    /// When each variable's bounds, and anything about each component, last grew.
    changed: [Vec<u64>; 2],
    clock: u64,
    /// In the last pass, the values that are assigned. Unlike `found`, these have not been widened.
    assigned: Option<Vec<Vec<Option<Bounds>>>>,
}

impl Analysis {
    /// Simplifies a model by what its variables can hold, and returns that.
    pub fn simplify(model: &mut Model, initial: &[Vec<i64>]) -> Vec<Vec<Option<Bounds>>> {
        let mut analysis = Self::start(model, initial);
        let at_first = analysis.found.clone();
        // A move carries its component's variables to another location, whether or not it mentions them.
        let reads = model.commands.iter().map(|own| {
            let carried = own.moves.iter().flat_map(|step| &analysis.private[step.component.0]);
            own.reads().chain(carried.copied()).unique().collect_vec()
        });
        let reads = reads.collect_vec();
        let starts =
            model.commands.iter().map(|own| own.writes().any(|id| analysis.controlled[id.0].is_some())).collect_vec();
        let mut ran_at = vec![0; reads.len()];
        loop {
            let before = analysis.clock;
            for (command, reads, starts, ran_at) in itertools::izip!(&mut model.commands, &reads, &starts, &mut ran_at)
            {
                let [variables, components] = &analysis.changed;
                let times = reads
                    .iter()
                    .map(|id| variables[id.0])
                    .chain(command.moves.iter().map(|step| components[step.component.0]));
                if times.max().unwrap_or(1) > *ran_at || *starts {
                    *ran_at = analysis.clock;
                    analysis.command(command);
                }
            }
            model.derived.iter_mut().for_each(|(_, block)| _ = analysis.block(block, Local::default()));
            if analysis.clock == before {
                break;
            }
        }
        analysis.assigned = Some(at_first);
        model.commands.iter_mut().for_each(|command| analysis.command(command));
        model.derived.iter_mut().for_each(|(_, block)| _ = analysis.block(block, Local::default()));
        let simplify = |expr: &mut Expr| *expr = analysis.knowledge().simplified(expr, &Local::default());
        model.atoms_mut().into_iter().for_each(simplify);
        simplify(&mut model.proper_end);
        analysis.assigned.unwrap_or_default()
    }

    /// A search may rename the initial states, so what is found must hold from those too.
    fn start(model: &Model, initial: &[Vec<i64>]) -> Self {
        let (cells, count) = (Cells::of(model), model.variables.len());
        let mut controlled = vec![None; count];
        model.component_ids().for_each(|id| controlled[model[id].control.0] = Some(id));
        let private = private_scalars(model, &controlled);
        let values = |id: VariableId| match &model[id].ty {
            // The engines set it.
            _ if model.continues_a_turn == Some(id) => vec![Some(Bounds::BOOL)],
            Type::Data { element, .. } if model[id].in_state() => {
                let values = initial.iter().flat_map(|state| &state[cells.range(id)]);
                vec![values.map(|own| element.alike(*own)).reduce(Bounds::hull)]
            }
            other => vec![None; other.scalars().len()],
        };
        let mut analysis = Self {
            types: Model { variables: model.variables.clone(), ..Model::default() },
            found: model.variable_ids().map(values).collect(),
            growth: vec![0; count],
            standings: model.components.iter().map(|own| vec![None; own.locations.len()]).collect(),
            changed: [vec![1; count], vec![1; private.len()]],
            private,
            controlled,
            controls: model.components.iter().map(|own| own.control).collect(),
            clock: 1,
            assigned: None,
        };
        for (state, id) in initial.iter().cartesian_product(model.component_ids().collect_vec()) {
            let at_first = |own: &VariableId| ((*own, 0), model[*own].element().alike(state[cells.first(*own)]));
            let local = analysis.private[id.0].iter().map(at_first).collect();
            analysis.arrive(id, state[cells.first(model[id].control)] as usize, &local);
        }
        analysis
    }

    fn knowledge(&self) -> Knowledge<'_> {
        Knowledge { types: &self.types, found: &self.found }
    }

    fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    fn note(&mut self, variable: VariableId, field: usize, bounds: Bounds) {
        let declared = self.types[variable].ty.scalars()[field].bounds();
        let bounds = bounds.clamp(declared);
        if let Some(assigned) = &mut self.assigned {
            assigned[variable.0][field] = Some(assigned[variable.0][field].map_or(bounds, |known| known.hull(bounds)));
            return;
        }
        let known = &mut self.found[variable.0][field];
        if known.is_none_or(|known| !known.covers(bounds)) {
            *known =
                Some(known.map_or(bounds, |known| widened(known.hull(bounds), &mut self.growth[variable.0], declared)));
            self.changed[0][variable.0] = self.tick();
        }
    }

    fn arrive(&mut self, component: ComponentId, location: usize, local: &Local) {
        self.note(self.controls[component.0], 0, Bounds::only(location as i64));
        let knowledge = Knowledge { types: &self.types, found: &self.found };
        let values = self.private[component.0].iter().map(|id| (*id, knowledge.value(&Expr::read(*id), local)));
        let (standing, mut has_grown) = (&mut self.standings[component.0][location], false);
        if let Some(known) = standing {
            for ((known, growth), (id, bounds)) in
                known.iter_mut().zip(values).filter(|((known, _), (_, bounds))| !known.covers(*bounds))
            {
                (*known, has_grown) = (widened(known.hull(bounds), growth, self.types[id].element().bounds()), true);
            }
        } else {
            (*standing, has_grown) = (Some(values.map(|(_, bounds)| (bounds, 0)).collect()), true);
        }
        if has_grown {
            self.changed[1][component.0] = self.tick();
        }
    }

    /// Adds what is known of a component at any of some locations. Says whether it has reached one.
    fn depart(&self, component: ComponentId, locations: impl Iterator<Item = usize>, local: &mut Local) -> bool {
        let reached = locations.filter_map(|at| self.standings[component.0][at].as_ref()).collect_vec();
        for (index, id) in self.private[component.0].iter().enumerate() {
            let bounds = reached.iter().map(|standing| standing[index].0).reduce(Bounds::hull);
            local.extend(bounds.map(|bounds| ((*id, 0), bounds.clamp(self.knowledge().everywhere(*id, 0)))));
        }
        !reached.is_empty()
    }

    fn command(&mut self, command: &mut Command) {
        let mut local = Local::default();
        let is_reached = command
            .moves
            .iter()
            .all(|step| self.depart(step.component, step.edges.iter().map(|(from, _)| *from), &mut local));
        if self.assigned.is_some() {
            command.guard = if is_reached { self.knowledge().simplified(&command.guard, &local) } else { Expr::FALSE };
        }
        let Some(local) = self.knowledge().given(&command.guard, true, local).filter(|_| is_reached) else {
            return self.assigned.iter().for_each(|_| command.body.clear());
        };
        let Some(local) = self.block(&mut command.body, local) else { return };
        for step in &command.moves {
            for &(_, to) in
                step.edges.iter().filter(|(from, _)| self.standings[step.component.0][*from].is_some()).collect_vec()
            {
                self.arrive(step.component, to, &local);
            }
        }
    }

    /// What is known after a block, unless no path gets through it. The last pass also simplifies it.
    fn block(&mut self, block: &mut Block, mut local: Local) -> Option<Local> {
        let mut started = Vec::new();
        for index in 0..block.len() {
            if let StmtKind::Assign(place, location) = &block[index].kind
                && let Some(component) = self.controlled[place.variable.0]
            {
                self.depart(component, 0..1, &mut local);
                started.push((component, self.types.bounds(location)));
            }
            let Some(after) = self.stmt(&mut block[index].kind, local) else {
                self.assigned.iter().for_each(|_| block.truncate(index + 1));
                return None;
            };
            local = after;
        }
        for (component, locations) in started {
            locations.values().for_each(|location| self.arrive(component, location as usize, &local));
        }
        Some(local)
    }

    fn stmt(&mut self, stmt: &mut StmtKind, mut local: Local) -> Option<Local> {
        if let StmtKind::While(_, body) = stmt {
            let written: rustc_hash::FxHashSet<_> =
                Stmt::all_in(body).into_iter().flat_map(|own| own.kind.writes()).collect();
            local.retain(|(id, _), _| !written.contains(id));
        }
        if self.assigned.is_some() {
            stmt.exprs_mut().into_iter().for_each(|expr| *expr = self.knowledge().simplified(expr, &local));
        }
        match stmt {
            StmtKind::Assign(place, value) => self.store(place, self.knowledge().value(value, &local), &mut local),
            StmtKind::Choose(place) => self.store(place, self.types[place.variable].element().bounds(), &mut local),
            StmtKind::If(condition, then, otherwise) => {
                let if_true = self.branch(condition, true, then, local.clone());
                return join(if_true, self.branch(condition, false, otherwise, local));
            }
            StmtKind::While(condition, body) => {
                self.branch(condition, true, body, local.clone());
                return self.knowledge().given(condition, false, local);
            }
            StmtKind::Assume(condition) | StmtKind::Require(condition, _) => {
                return self.knowledge().given(condition, true, local);
            }
            StmtKind::Discard => return None,
            StmtKind::Push { queue, values, .. } => {
                values
                    .iter()
                    .enumerate()
                    .for_each(|(field, value)| self.note(*queue, field, self.knowledge().value(value, &local)));
            }
            StmtKind::Take { queue, into, .. } => {
                for (field, place) in
                    into.iter().enumerate().filter_map(|(field, place)| Some((field, place.as_ref()?)))
                {
                    self.store(place, self.found[queue.0][field]?, &mut local);
                }
            }
            StmtKind::Assert(_) | StmtKind::Mark(_) | StmtKind::Outgrow(_) | StmtKind::Show(_) => {}
        }
        Some(local)
    }

    fn branch(&mut self, condition: &Expr, truth: bool, block: &mut Block, local: Local) -> Option<Local> {
        let Some(local) = self.knowledge().given(condition, truth, local) else {
            self.assigned.iter().for_each(|_| block.clear());
            return None;
        };
        self.block(block, local)
    }

    fn store(&mut self, place: &crate::ir::Place, bounds: Bounds, local: &mut Local) {
        let bounds = bounds.clamp(self.types[place.variable].element().bounds());
        self.note(place.variable, 0, bounds);
        match self.knowledge().cell(place) {
            Some(cell) => _ = local.insert(cell, bounds),
            None => local.retain(|(id, _), _| *id != place.variable),
        }
    }
}

/// For each component, the numbers that change only as it moves; or, if they are its own, as it is started.
fn private_scalars(model: &Model, controlled: &[Option<ComponentId>]) -> Vec<Vec<VariableId>> {
    let keepers = involved_in_every(model, |command| model[command].writes().map(|id| (id, true)).collect());
    let mut private = vec![Vec::new(); model.components.len()];
    for (id, keepers) in model.variable_ids().zip(keepers) {
        let own = &model[id];
        let is_scalar =
            own.indices().is_empty() && matches!(&own.ty, Type::Data { element, .. } if element.is_number());
        let keeper = own.owner.filter(|owner| keepers.contains(owner)).or(keepers.first().copied());
        if let Some(keeper) = keeper.filter(|_| own.in_state() && is_scalar && controlled[id.0].is_none())
            && private[keeper.0].len() * model[keeper].locations.len() < MOST_AT_LOCATIONS
        {
            private[keeper.0].push(id);
        }
    }
    private
}

fn widened(bounds: Bounds, growth: &mut u8, declared: Bounds) -> Bounds {
    *growth = growth.saturating_add(1);
    match *growth / PATIENCE {
        0 => bounds,
        1 => Bounds {
            low: if bounds.low < -1 { bounds.whole_bits().low } else { bounds.low },
            high: bounds.whole_bits().high,
        }
        .clamp(declared),
        _ => {
            Bounds { low: if bounds.low < 0 || *growth > 3 * PATIENCE { declared.low } else { 0 }, high: declared.high }
                .clamp(declared)
        }
    }
}
