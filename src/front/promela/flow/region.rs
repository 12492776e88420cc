//! Parts of a flow that run as one command: a `d_step`, or what cannot block or choose in an atomic sequence.

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use super::{Flow, Kind, NodeId};
use crate::front::promela::syntax::Basic;

/// An atomic sequence with more locations than this is left as several commands.
const MOST_MERGED: usize = 400;

/// Where a process stands after a command, and whether it keeps its turn.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stop {
    pub location: NodeId,
    pub holds: bool,
}

/// Locations, each with its steps and where in the region they lead. The first is where it is entered.
#[derive(Default)]
pub struct Region(pub IndexMap<NodeId, Vec<(NodeId, Option<NodeId>)>>);

impl Flow<'_> {
    pub fn stop_after(&self, step: NodeId) -> Stop {
        Stop { location: self.target(step), holds: self[step].holds }
    }

    fn region(&self, start: Option<NodeId>, next: impl Fn(NodeId) -> Option<NodeId>) -> Region {
        let (mut locations, mut region) = (IndexSet::<NodeId>::from_iter(start), Region::default());
        while let Some(&location) = locations.get_index(region.0.len()) {
            let steps = self.options(location).into_iter().map(|step| (step, next(step))).collect_vec();
            locations.extend(steps.iter().filter_map(|(_, next)| *next));
            region.0.insert(location, steps);
        }
        region
    }

    /// What is left of a `d_step` after a step in it, or with none all of it.
    pub fn inside_d_step(&self, d_step: NodeId, after: Option<NodeId>) -> Region {
        let next = |step| Some(self.target(step)).filter(|target| *target != d_step);
        let Kind::DStep(first) = self[d_step].kind else { return Region::default() };
        self.region(after.map_or(Some(first), next), next)
    }

    /// The one statement that a step begins with, which for a `d_step` is inside it.
    pub fn head(&self, step: NodeId) -> Option<NodeId> {
        match self[step].kind {
            Kind::DStep(first) => self.options(first).into_iter().exactly_one().ok(),
            _ => Some(step),
        }
    }

    fn never_blocks(&self, step: NodeId) -> bool {
        match self[step].kind {
            Kind::Basic(Basic::Condition(value)) => value.constant().is_some_and(|value| value != 0),
            Kind::Basic(Basic::Send { .. } | Basic::Receive(_)) | Kind::End => false,
            Kind::DStep(first) => self.options(first).into_iter().any(|own| self.never_blocks(own)),
            _ => true,
        }
    }

    /// Whether exactly one step is possible from a location, whatever the state.
    fn is_sure(&self, location: NodeId, may_branch: bool) -> bool {
        match &self.tiers(location).iter().map(Vec::as_slice).collect_vec()[..] {
            [[only]] => self.never_blocks(*only),
            [[test, other]] if may_branch => {
                matches!(
                    (&self[*test].kind, &self[*other].kind),
                    (Kind::Basic(Basic::Condition(_)), Kind::Basic(Basic::Else))
                )
            }
            _ => false,
        }
    }

    /// What is sure to follow a step in the same turn, and where that ends.
    pub fn sure_after(&self, step: NodeId) -> (Region, Stop) {
        let attempt = |may_branch| {
            let next = |step| {
                Some(self.stop_after(step))
                    .filter(|stop| stop.holds && self.is_sure(stop.location, may_branch))
                    .map(|stop| stop.location)
            };
            let region = self.region(next(step), next);
            let exits =
                region.0.values().flatten().filter(|(_, next)| next.is_none()).map(|(step, _)| self.stop_after(*step));
            let exit = exits.unique().exactly_one().ok().filter(|_| region.0.len() <= MOST_MERGED || !may_branch)?;
            Some((region, exit))
        };
        attempt(true).or_else(|| attempt(false)).unwrap_or((Region::default(), self.stop_after(step)))
    }
}
