//! One thread's part in unfolding a graph: the steps of some states, with their targets as the store numbers them.

use super::expander::Expander;
use super::store::Store;
use super::{Coverage, Edge, Progress, Stop};
use crate::space::{Shape, Space};

/// How many states are expanded in one call of the space.
const BATCH: usize = 256;

/// Aligned so that two threads never share a cache line.
#[repr(align(128))]
pub struct Rows {
    pub expander: Expander,
    pub coverage: Coverage,
    pub edges: Vec<Edge>,
    /// For each state that is done, how many of the edges it has, and its facts.
    pub degrees: Vec<u32>,
    pub facts: Vec<u32>,
}

impl Rows {
    pub fn new(shape: Shape, commands: usize, store: &Store) -> Self {
        let (edges, degrees, facts) = Default::default();
        Self { expander: Expander::new(shape, store), coverage: Coverage::new(shape, commands), edges, degrees, facts }
    }

    pub fn clear(&mut self) {
        self.edges.clear();
        self.degrees.clear();
        self.facts.clear();
    }

    /// Goes on with the first of `sources` that is not done. Says whether the store had room for all.
    pub fn fill(
        &mut self,
        space: &dyn Space,
        store: &Store,
        sources: &[u32],
        progress: &Progress,
    ) -> Result<bool, Stop> {
        for batch in sources[self.degrees.len()..].chunks(BATCH) {
            let (first_edge, mut degrees) = (self.edges.len(), [0; BATCH]);
            let result: Result<(), Option<Stop>> =
                self.expander.expand(space, store, Some(batch.iter().copied()), |mut steps| {
                    progress.proceed().map_err(Some)?;
                    steps.store_targets().map_err(|_| None)?;
                    self.edges.extend(steps.records().zip(&steps.handle().numbers).map(|(record, &target)| {
                        degrees[record[Shape::SOURCE] as usize] += 1;
                        self.coverage.note_step(record);
                        Edge { target, label: record[Shape::COMMAND] }
                    }));
                    Ok(())
                });
            self.expander.cursor.handle.supply.take_fresh().for_each(drop);
            if let Err(stop) = result {
                self.edges.truncate(first_edge);
                return stop.map_or(Ok(false), Err);
            }
            self.coverage.note_facts(&self.expander.facts);
            self.degrees.extend(&degrees[..batch.len()]);
            self.facts.extend(&self.expander.facts);
        }
        Ok(true)
    }
}
