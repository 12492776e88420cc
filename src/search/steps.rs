//! The labelled steps of a completely searched space, for whoever wants to keep them.

use itertools::Itertools;

use super::expander::Expander;
use super::{Limits, Node, Search, Stop};
use crate::space::Shape;

impl Search<'_> {
    /// Every state has a number below this.
    pub fn nodes(&self) -> usize {
        self.store.number_limit()
    }

    /// In the order of their states, which does not depend on the search.
    pub fn initial_nodes(&self) -> Vec<Node> {
        self.level(0).iter().cloned().flatten().sorted_by_cached_key(|node| self.state(*node)).collect()
    }

    pub fn state(&self, node: Node) -> Vec<u32> {
        self.store.state(node)
    }

    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// Visits each step's source, record and target, in the order of the sources.
    pub fn each_step(&self, mut visit: impl FnMut(Node, &[u32], Node)) -> Result<(), Stop> {
        let mut expander = Expander::new(self.space.shape(), &self.store);
        for segment in self.segments.iter().sorted_by_key(|segment| segment.start) {
            expander.expand(self.space, &self.store, Some(segment.clone()), |mut batch| {
                // Every target is there already, so this only looks up their numbers.
                batch.store_targets().map_err(|_| Stop::Memory)?;
                for (record, target) in batch.records().zip(&batch.handle().numbers) {
                    visit(segment.start + record[Shape::SOURCE], record, *target);
                }
                self.progress.proceed()
            })?;
        }
        Ok(())
    }
}
