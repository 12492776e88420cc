//! One leaf of a network, explored as if anything around it might go along with it.

use indexmap::{IndexMap, IndexSet};

use super::{Leaf, MOST_LOCATIONS, Obstacle};
use crate::algebra::{Fault, Machine, Outcome, RelationId, Term};

/// From each location at most one edge, in ascending order.
pub type Edges = Vec<(usize, usize)>;

pub struct Automaton {
    /// The first is where it starts.
    pub locations: IndexSet<Term>,
    /// For each relation and label, its edges, dealt out into as few lists as will do.
    pub edges: IndexMap<(RelationId, Term), Vec<Edges>>,
}

impl Automaton {
    pub fn explore(machine: &mut Machine, leaf: &Leaf) -> Result<Self, Obstacle> {
        let mut automaton = Self { locations: [leaf.start].into(), edges: IndexMap::new() };
        let growth = |extent: String| Obstacle {
            is_growth: true,
            ..Obstacle::new(leaf.span, format!("on its own, `{}` has {extent}", leaf.name))
        };
        let mut from = 0;
        while from < automaton.locations.len() {
            match automaton.expand(machine, from) {
                Ok(()) if automaton.locations.len() <= MOST_LOCATIONS => from += 1,
                Ok(()) => return Err(growth(format!("more than {MOST_LOCATIONS} states"))),
                Err(Fault::OutOfMemory) => return Err(growth("too many steps".into())),
                Err(fault) => return Err(Obstacle::of_fault(fault, leaf.span, &leaf.name)),
            }
        }
        Ok(automaton)
    }

    fn expand(&mut self, machine: &mut Machine, from: usize) -> Outcome<()> {
        let signature = machine.signature.clone();
        for relation in signature.relation_ids().filter(|id| signature[*id].subject == signature.process) {
            for step in machine.moves(relation, self.locations[from])?.map(|number| machine.get(number)) {
                let (to, _) = self.locations.insert_full(step.target);
                let lists = self.edges.entry((relation, step.label)).or_default();
                let used = lists.partition_point(|edges| edges.last().is_some_and(|(last, _)| *last == from));
                lists.resize(lists.len().max(used + 1), Vec::new());
                lists[used].push((from, to));
            }
        }
        Ok(())
    }
}
