//! Which components can interfere with the next step of which others, by where they all stand.

use std::collections::HashSet;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use crate::ir::{Access, CommandId, ComponentId, Footprints, Model, Program, Slot, Wait};

/// A set of components is one word.
pub type Components = u64;
/// The tables have a bit for each pair of places.
const MOST_PLACES: usize = 10_000;

/// A *place* is a component at a location. Only commands of rank 0 count: while one of those stays enabled, no
/// other is tried.
pub struct Conflicts {
    /// Each component's first place, and where its location is in a state.
    components: Vec<(usize, Slot)>,
    places: Vec<Outlook>,
}

/// What may happen to a step from one place.
struct Outlook {
    /// A step from here can change a watched condition, or depends on a command that is nobody's.
    is_visible: bool,
    /// The places from which another component can get in the way of a step from here.
    rivals: FixedBitSet,
    /// More of them, while a queue has some length.
    waits: Vec<(Slot, i64, FixedBitSet)>,
}

impl Conflicts {
    /// `None` unless the program has footprints and several components, and is not too large.
    pub fn of(program: &Program) -> Option<Self> {
        let model = &program.model;
        let count: usize = model.components.iter().map(|own| own.locations.len()).sum();
        if !(2..=Components::BITS as usize).contains(&model.components.len()) || count > MOST_PLACES {
            return None;
        }
        let graph = Graph::new(program, program.footprints.as_ref()?, count);
        let places = model.component_ids().flat_map(|id| (0..model[id].locations.len()).map(move |at| (id, at)));
        let slot = |id: ComponentId| program.layout.slots[program.cells.first(model[id].control)];
        Some(Self {
            places: places.map(|(id, at)| graph.place(id, at)).collect(),
            components: model.component_ids().map(|id| (graph.firsts[id.0], slot(id))).collect(),
        })
    }

    /// Replaces `places` by those of a state.
    pub fn locate(&self, state: &[u32], places: &mut Vec<usize>) {
        places.clear();
        places.extend(self.components.iter().map(|(first, slot)| first + slot.value(state) as usize));
    }

    /// The components that can get in the way of one's next step. `None` if that step must not go first.
    pub fn rivals(&self, component: usize, state: &[u32], places: &[usize]) -> Option<Components> {
        let own = Some(&self.places[places[component]]).filter(|own| !own.is_visible)?;
        let among = |set: &FixedBitSet| places.iter().rfold(0, |all, at| all << 1 | u64::from(set.contains(*at)));
        let waits = own.waits.iter().filter(|(slot, length, _)| slot.value(state) == *length);
        Some(waits.fold(among(&own.rivals), |all, (_, _, rivals)| all | among(rivals)))
    }
}

/// The places, and the commands between them.
struct Graph<'p> {
    program: &'p Program,
    model: &'p Model,
    footprints: &'p Footprints,
    firsts: Vec<usize>,
    /// For each place, the commands that are possible from it, and the places that lead to it.
    leaving: Vec<Vec<CommandId>>,
    predecessors: Vec<Vec<usize>>,
    in_turns: HashSet<(ComponentId, usize)>,
    /// Where a turn can begin with a command of a higher rank. Its step may go by a later command, of rank 0.
    last_resorts: HashSet<(ComponentId, usize)>,
    /// For each variable, who touches it and how.
    users: Vec<Vec<(CommandId, Access)>>,
}

impl<'p> Graph<'p> {
    fn new(program: &'p Program, footprints: &'p Footprints, count: usize) -> Self {
        let model = &program.model;
        let sizes = model.components.iter().map(|own| own.locations.len());
        let firsts = sizes.scan(0, |next, size| Some(std::mem::replace(next, *next + size))).collect_vec();
        let (mut leaving, mut predecessors) = (vec![Vec::new(); count], vec![Vec::new(); count]);
        let late = model.commands.iter().filter(|own| own.rank > 0 && own.holder.is_some()).flat_map(|own| &own.moves);
        let last_resorts = late.flat_map(|step| step.edges.iter().map(|(from, _)| (step.component, *from))).collect();
        let in_turns = model.locations_in_turns();
        let tried = model.command_ids().filter(|id| model[*id].rank == 0).collect_vec();
        for &id in &tried {
            for step in &model[id].moves {
                for (from, to) in
                    step.edges.iter().map(|(from, to)| (firsts[step.component.0] + from, firsts[step.component.0] + to))
                {
                    leaving[from].push(id);
                    predecessors[to].push(from);
                }
            }
            for (component, to) in model.starts(&model[id].body) {
                predecessors[firsts[component.0] + to].push(firsts[component.0]);
            }
        }
        let users = vec![Vec::new(); footprints.first_cells.len()];
        let mut graph =
            Self { program, model, footprints, firsts, leaving, predecessors, in_turns, last_resorts, users };
        for id in tried {
            for access in graph.accesses(id, None) {
                graph.users[access.variable.0].push((id, access));
            }
        }
        graph
    }

    fn sources(&self, command: CommandId, mover: usize) -> impl Iterator<Item = usize> {
        let step = &self.model[command].moves[mover];
        step.edges.iter().map(|(from, _)| self.firsts[step.component.0] + from)
    }

    /// Where a turn would block depends on both ends of a queue.
    fn may_continue_a_turn(&self, command: CommandId) -> bool {
        self.model[command].may_continue_a_turn(&self.in_turns)
    }

    /// What a command touches, perhaps with one of its components at a known location.
    fn accesses(&self, command: CommandId, known: Option<(ComponentId, usize)>) -> Vec<Access> {
        let (footprints, sliced) = (self.footprints, &self.program.sliced);
        let footprint = &footprints.commands[command.0];
        let waits = footprint.waits.iter().filter(|_| self.may_continue_a_turn(command)).map(|own| &own.other_end);
        let is_kept = |access: &&Access| !sliced[footprints.first_cells[access.variable.0]];
        let mut accesses = footprint.accesses.iter().chain(waits).filter(is_kept).cloned().collect_vec();
        for step in &self.model[command].moves {
            let is_possible = |from| known.is_none_or(|(id, at)| id != step.component || at == from);
            for &(from, to) in step.edges.iter().filter(|(from, _)| is_possible(*from)) {
                accesses.extend([from, to].map(|at| self.location(step.component, at, from != to)));
            }
        }
        accesses
    }

    fn location(&self, component: ComponentId, at: usize, is_write: bool) -> Access {
        Access::element(self.footprints.controls[component.0], at as i64, is_write)
    }

    /// The commands that a step from a place may consist of.
    fn step(&self, component: ComponentId, at: usize) -> Vec<(CommandId, (ComponentId, usize))> {
        let leaving = |(id, at): (ComponentId, usize)| {
            self.leaving[self.firsts[id.0] + at].iter().map(move |command| (*command, (id, at)))
        };
        let mut found: indexmap::IndexSet<_> = leaving((component, at)).collect();
        let mut next = 0;
        while let Some(&(command, known)) = found.get_index(next) {
            let command = &self.model[command];
            for step in command.moves.iter().filter(|step| Some(step.component) == command.holder) {
                let edges = step.edges.iter().filter(|(from, _)| step.component != known.0 || *from == known.1);
                found.extend(edges.flat_map(|(_, to)| leaving((step.component, *to))));
            }
            next += 1;
        }
        found.into_iter().collect()
    }

    fn place(&self, component: ComponentId, at: usize) -> Outlook {
        let (footprints, layout) = (self.footprints, &self.program.layout);
        let step = self.step(component, at);
        let own = step.iter().flat_map(|(command, known)| self.accesses(*command, Some(*known)));
        let accesses = own.chain([self.location(component, at, false)]).unique().collect_vec();
        let (mut rivals, mut is_visible) = self.rivals(component, &accesses);
        for (command, _) in &step {
            let partners = self.model[*command].moves.iter().positions(|own| own.component != component);
            self.add_leading_to(partners.flat_map(|mover| self.sources(*command, mover)), &mut rivals);
        }
        let waits = step.iter().flat_map(|(command, _)| &footprints.commands[command.0].waits).unique();
        let waits = waits.map(|Wait { length, other_end }| {
            let (rivals, is_exposed) = self.rivals(component, std::slice::from_ref(other_end));
            is_visible |= is_exposed;
            (layout.slots[footprints.first_cells[other_end.variable.0]], *length, rivals)
        });
        let waits = waits.collect();
        is_visible |= accesses.iter().any(|own| footprints.watched.iter().any(|seen| own.conflicts_with(seen)));
        is_visible |= self.last_resorts.contains(&(component, at));
        Outlook { is_visible, rivals, waits }
    }

    /// The places from which a command can be reached that conflicts with some accesses, and that a component has
    /// no part in. Also says whether such a command is nobody's.
    fn rivals(&self, component: ComponentId, accesses: &[Access]) -> (FixedBitSet, bool) {
        let (mut rivals, mut is_exposed) = (FixedBitSet::with_capacity(self.leaving.len()), false);
        for access in accesses {
            for (command, _) in self.users[access.variable.0].iter().filter(|(_, own)| own.conflicts_with(access)) {
                match &self.model[*command].moves[..] {
                    [] => is_exposed = true,
                    [leader, ..] if leader.component == component => {}
                    // Another's turn is cut short if its partner has not come.
                    moves
                        if moves.iter().any(|own| own.component == component)
                            && !self.may_continue_a_turn(*command) => {}
                    _ => self.add_leading_to(self.sources(*command, 0), &mut rivals),
                }
            }
        }
        (rivals, is_exposed)
    }

    fn add_leading_to(&self, goals: impl Iterator<Item = usize>, places: &mut FixedBitSet) {
        let mut open = goals.filter(|goal| !places.put(*goal)).collect_vec();
        while let Some(place) = open.pop() {
            open.extend(self.predecessors[place].iter().filter(|before| !places.put(**before)));
        }
    }
}
