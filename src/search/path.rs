//! Rebuilds a shortest path backwards through the levels, so that the search keeps no parents.

use std::convert::Infallible;

use rayon::prelude::*;

use super::expander::Expander;
use super::set::Segment;
use super::{Search, Sighting};
use crate::space::{Fact, PackedPath, Shape};

impl Search<'_> {
    pub fn path_to(&self, sighting: &Sighting) -> PackedPath {
        let shape = self.space.shape();
        let mut own = Expander::new(shape, &self.store);
        let (mut state, mut steps) = (sighting.state.clone(), Vec::new());
        for depth in (0..sighting.depth).rev() {
            let arrival = |expander: &mut Expander, segment| self.arrival(expander, segment, &state);
            let found = match self.level(depth) {
                [segment] => arrival(&mut own, segment),
                level => level.par_iter().map_init(|| Expander::new(shape, &self.store), arrival).flatten().max(),
            };
            let (command, source) = found.expect("each state was first reached from the level before it");
            steps.push((command, std::mem::replace(&mut state, source)));
        }
        steps.reverse();
        PackedPath { start: state, steps, may_be_long: self.has_seen(Fact::THINNED) }
    }

    /// The command and source of a step from the segment to `target`. It is the greatest such pair,
    /// so that a path lets earlier commands go first, however the threads divided the level.
    fn arrival(&self, expander: &mut Expander, segment: &Segment, target: &[u32]) -> Option<(usize, Vec<u32>)> {
        let shape = self.space.shape();
        let mut best = None;
        let Ok(()) = expander.expand::<Infallible>(self.space, &self.store, Some(segment.clone()), |batch| {
            let arrives = |record: &&[u32]| record[shape.target()] == target[0] && record[shape.target()..] == *target;
            for record in batch.records().filter(arrives) {
                let source = &batch.steps.sources[record[Shape::SOURCE] as usize * shape.state..][..shape.state];
                best = best.take().max(Some((record[Shape::COMMAND] as usize, source.to_vec())));
            }
            Ok(())
        });
        best
    }
}
