//! A space's graph, built only as far as a check asks for it. States are numbered as they are met.

use std::sync::atomic::Ordering::Relaxed;

use itertools::Itertools;

use super::expander::Expander;
use super::set::Segment;
use super::store::Store;
use super::{Coverage, Edge, Graph, Limits, Node, Progress, Stop};
use crate::space::{Fact, Shape, Space};

/// How many states are expanded in one call of the space.
const BATCH: usize = 256;

pub struct Unfolding<'s> {
    space: &'s dyn Space,
    store: Store,
    expander: Expander,
    pub limits: Limits,
    pub progress: &'s Progress,
    /// A state that has been expanded has edges: a dead end has the one by which it repeats.
    pub graph: Graph,
    /// In the order of their states.
    pub initial: Vec<Node>,
    /// The facts of the way to the initial states.
    pub initial_facts: Vec<u32>,
    pub coverage: Coverage,
    facts: Vec<u32>,
    fact_words: usize,
    expanded: usize,
    transitions: u64,
    /// Once the store has failed to grow, it can only be read.
    is_full: bool,
    /// The steps of one batch, and how many each state has.
    edges: Vec<Edge>,
    degrees: Vec<usize>,
}

impl<'s> Unfolding<'s> {
    /// Finds the initial states of a space that has so many commands, and no labels.
    pub fn new(space: &'s dyn Space, commands: usize, limits: Limits, progress: &'s Progress) -> Result<Self, Stop> {
        let store = Store::new(space.shape()).ok_or(Stop::Memory)?;
        let (graph, initial, initial_facts, facts, edges, degrees) = Default::default();
        let mut unfolding = Self {
            space,
            expander: Expander::new(space.shape(), &store),
            store,
            limits,
            progress,
            graph,
            initial,
            initial_facts,
            coverage: Coverage::new(space.shape(), commands),
            facts,
            fact_words: space.shape().facts,
            expanded: 0,
            transitions: 0,
            is_full: false,
            edges,
            degrees,
        };
        unfolding.take_steps(None::<Segment>)?;
        unfolding.initial_facts = unfolding.expander.facts.clone();
        unfolding.initial =
            (0..unfolding.graph.nodes() as Node).sorted_by_cached_key(|node| unfolding.state(*node)).collect();
        Ok(unfolding)
    }

    pub fn state(&self, node: Node) -> Vec<u32> {
        self.store.state(node)
    }

    /// The state must have been expanded.
    #[inline]
    pub fn has(&self, node: Node, fact: Fact) -> bool {
        fact.is_in(&self.facts[node as usize * self.fact_words..])
    }

    pub fn expanded(&self) -> usize {
        self.expanded
    }

    pub fn transitions(&self) -> u64 {
        self.transitions
    }

    pub fn is_complete(&self) -> bool {
        self.expanded == self.graph.nodes()
    }

    pub fn bytes(&self) -> u64 {
        self.store.bytes() + self.graph.bytes() + 4 * self.facts.len() as u64 + self.space.bytes()
    }

    /// Whether a check may take so many bytes beside the graph.
    pub fn afford(&self, bytes: u64) -> Result<(), Stop> {
        self.progress.bytes.store(self.bytes() + bytes, Relaxed);
        if self.bytes() + bytes > self.limits.memory { Err(Stop::Memory) } else { self.progress.proceed() }
    }

    /// Gives their edges and their facts to those of some states that lack them.
    pub fn expand(&mut self, nodes: impl Iterator<Item = Node>) -> Result<(), Stop> {
        let mut wanted = nodes.filter(|node| self.graph.edges(*node).is_empty()).collect_vec();
        wanted.sort_unstable();
        wanted.dedup();
        wanted.chunks(BATCH).try_for_each(|batch| self.expand_batch(batch))
    }

    pub fn complete(&mut self) -> Result<(), Stop> {
        let mut next = 0;
        while next < self.graph.nodes() {
            let end = self.graph.nodes().min(next + BATCH);
            self.expand(next as Node..end as Node)?;
            next = end;
        }
        Ok(())
    }

    /// The most steps that a state which has been found is from an initial one.
    pub fn depth(&self) -> u64 {
        let mut seen = fixedbitset::FixedBitSet::with_capacity(self.graph.nodes());
        seen.extend(self.initial.iter().map(|node| *node as usize));
        let next = |level: &Vec<Node>| {
            let targets = level.iter().flat_map(|node| self.graph.edges(*node)).map(|edge| edge.target);
            Some(targets.filter(|target| !seen.put(*target as usize)).collect_vec()).filter(|level| !level.is_empty())
        };
        std::iter::successors(Some(self.initial.clone()), next).count() as u64 - 1
    }

    fn expand_batch(&mut self, batch: &[Node]) -> Result<(), Stop> {
        if self.graph.nodes() as u64 > self.limits.states {
            return Err(Stop::MaxStates);
        }
        self.afford(0)?;
        self.take_steps(Some(batch.iter().copied()))?;
        self.coverage.note_facts(&self.expander.facts);
        let mut rest = &self.edges[..];
        for ((&node, degree), facts) in batch.iter().zip(&self.degrees).zip(self.expander.facts.chunks(self.fact_words))
        {
            match rest.split_off(..*degree) {
                Some(edges @ [_, ..]) => self.graph.set_edges(node, edges)?,
                _ => self.graph.set_edges(node, &[Edge { target: node, label: Edge::REPEAT }])?,
            }
            self.facts[node as usize * self.fact_words..].iter_mut().zip(facts).for_each(|(own, word)| *own = *word);
            (self.expanded, self.transitions) = (self.expanded + 1, self.transitions + *degree as u64);
        }
        self.progress.states.store(self.graph.nodes() as u64, Relaxed);
        self.progress.expanded.store(self.expanded as u64, Relaxed);
        Ok(())
    }

    /// Stores the targets of the steps from some states, or with none the initial states.
    fn take_steps(&mut self, sources: Option<impl ExactSizeIterator<Item = Node> + Clone>) -> Result<(), Stop> {
        while !self.is_full {
            self.edges.clear();
            self.degrees.clear();
            self.degrees.resize(BATCH, 0);
            let result = self.expander.expand(self.space, &self.store, sources.clone(), |mut batch| {
                self.progress.proceed().map_err(Some)?;
                batch.store_targets().map_err(|_| None)?;
                if sources.is_none() {
                    return if batch.handle().supply.added > self.limits.states { Err(Some(Stop::MaxStates)) } else { Ok(()) };
                }
                self.edges.extend(batch.records().zip(&batch.handle().numbers).map(|(record, &target)| {
                    self.degrees[record[Shape::SOURCE] as usize] += 1;
                    self.coverage.note_step(record);
                    Edge { target, label: record[Shape::COMMAND] }
                }));
                Ok(())
            });
            let handle = &mut self.expander.cursor.handle;
            handle.supply.take_fresh().for_each(drop);
            self.graph.grow_to(handle.supply.added as usize)?;
            self.facts.resize(self.graph.nodes() * self.fact_words, 0);
            match result {
                Ok(()) if self.space.has_failed() => break,
                Ok(()) => return Ok(()),
                Err(Some(stop)) => return Err(stop),
                Err(None) => {
                    let budget = self.limits.memory.saturating_sub(self.bytes() - self.store.bytes());
                    self.is_full = self.store.grow(&[&self.expander.cursor], budget, None).is_err();
                }
            }
        }
        Err(Stop::Memory)
    }
}
