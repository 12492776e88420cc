//! The order in which every engine tries a model's commands.

use itertools::Itertools;

use super::{CommandId, ComponentId, Model};

/// The commands of one rank.
pub struct Rank {
    pub number: u32,
    pub groups: Vec<Group>,
}

/// Consecutive commands whose first move is made by the same component.
pub struct Group {
    pub leader: Option<ComponentId>,
    pub commands: Vec<CommandId>,
    /// Each command with each location of the leader that it is possible from, in ascending order.
    starts: Vec<(usize, CommandId)>,
}

impl Group {
    /// With no leader, the location is 0.
    pub fn tried_at(&self, location: usize) -> impl Iterator<Item = CommandId> {
        let first = self.starts.partition_point(|(from, _)| *from < location);
        self.starts[first..].iter().take_while(move |(from, _)| *from == location).map(|(_, id)| *id)
    }
}

impl Model {
    /// Lowest first.
    pub fn ranks(&self) -> Vec<Rank> {
        let leader = |id: &CommandId| self[*id].moves.first().map(|step| step.component);
        let starts = |id: &CommandId| match self[*id].moves.first() {
            Some(step) => step.edges.iter().map(|(from, _)| (*from, *id)).collect(),
            None => vec![(0, *id)],
        };
        let group = |commands: &[CommandId]| Group {
            leader: leader(&commands[0]),
            commands: commands.to_vec(),
            starts: commands.iter().flat_map(starts).sorted().collect(),
        };
        let rank = |commands: &[CommandId]| Rank {
            number: self[commands[0]].rank,
            groups: commands.chunk_by(|a, b| leader(a) == leader(b)).map(group).collect(),
        };
        let ordered = self.command_ids().sorted_by_key(|id| self[*id].rank).collect_vec();
        ordered.chunk_by(|a, b| self[*a].rank == self[*b].rank).map(rank).collect()
    }
}
