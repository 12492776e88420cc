//! A space's graph, built only as far as a check asks for it. Its nodes are numbered in the order in which one thread
//! would meet them.

use std::sync::atomic::Ordering::Relaxed;

use fixedbitset::FixedBitSet;
use itertools::{Itertools, izip};
use rayon::prelude::*;

use super::rows::Rows;
use super::set::Segment;
use super::store::Store;
use super::{Coverage, Edge, Graph, Limits, Node, Progress, Stop, Thinning, threads};
use crate::space::{Fact, Space};

/// Fewer states than this are not worth waking another thread for.
const SMALLEST_SHARE: usize = 256;
const UNMET: Node = Node::MAX;

/// How much to explore at a time after so much: enough to share among threads, but little beside what there is.
pub fn stride(explored: usize) -> usize {
    (explored / 8).clamp(SMALLEST_SHARE, 1 << 15)
}

pub struct Unfolding<'s> {
    space: &'s dyn Space,
    /// A state may do without some of its steps only if all the others lead to states that are expanded later. So
    /// every loop has a state with all of its steps.
    pub thinning: Option<Thinning<'s>>,
    store: Store,
    workers: Vec<Rows>,
    /// The store's number for each node, and the reverse.
    numbers: Vec<u32>,
    nodes: Vec<Node>,
    /// The nodes that have been expanded, or are being.
    begun: FixedBitSet,
    pub limits: Limits,
    pub progress: &'s Progress,
    /// A state that has been expanded has edges: a dead end has the one by which it repeats.
    pub graph: Graph,
    /// In the order of their states.
    pub initial: Vec<Node>,
    /// The facts of the way to the initial states.
    pub initial_facts: Vec<u32>,
    facts: Vec<u32>,
    fact_words: usize,
    expanded: usize,
    transitions: u64,
    /// Once the store has failed to grow, it can only be read.
    is_full: bool,
}

impl<'s> Unfolding<'s> {
    /// Finds the initial states of a space that has so many commands, and no labels.
    pub fn new(space: &'s dyn Space, commands: usize, limits: Limits, progress: &'s Progress) -> Result<Self, Stop> {
        let store = Store::new(space.shape()).ok_or(Stop::Memory)?;
        let (numbers, nodes, begun, initial, initial_facts, facts) = Default::default();
        let mut unfolding = Self {
            space,
            thinning: None,
            workers: (0..threads()).map(|_| Rows::new(space.shape(), commands, &store)).collect(),
            store,
            numbers,
            nodes,
            begun,
            limits,
            progress,
            graph: Graph::new()?,
            initial,
            initial_facts,
            facts,
            fact_words: space.shape().facts,
            expanded: 0,
            transitions: 0,
            is_full: false,
        };
        unfolding.start()?;
        Ok(unfolding)
    }

    fn start(&mut self) -> Result<(), Stop> {
        let count = loop {
            let expander = &mut self.workers[0].expander;
            let result = expander.expand(self.space, &self.store, None::<Segment>, |mut batch| {
                self.progress.proceed().map_err(Some)?;
                batch.store_targets().map_err(|_| None)?;
                if batch.handle().supply.added > self.limits.states { Err(Some(Stop::MaxStates)) } else { Ok(()) }
            });
            match result {
                Ok(()) if self.space.has_failed() => return Err(Stop::Memory),
                Ok(()) => break expander.cursor.handle.supply.added as Node,
                Err(stop) => stop.map_or_else(|| self.grow(), Err)?,
            }
        };
        (self.numbers, self.nodes) = ((0..count).collect(), (0..count).collect());
        self.initial_facts = self.workers[0].expander.facts.clone();
        self.initial = (0..count).sorted_by_cached_key(|node| self.state(*node)).collect();
        self.make_room()
    }

    pub fn state(&self, node: Node) -> Vec<u32> {
        self.store.state(self.numbers[node as usize])
    }

    pub fn coverage(&self) -> Coverage {
        self.workers[1..].iter().fold(self.workers[0].coverage.clone(), |all, worker| all.joined(&worker.coverage))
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
        self.store.bytes()
            + self.graph.bytes()
            + 4 * (self.facts.len() + 2 * self.nodes.len()) as u64
            + self.space.bytes()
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
        wanted.chunks(stride(self.expanded)).try_for_each(|batch| self.expand_batch(batch))
    }

    pub fn complete(&mut self) -> Result<(), Stop> {
        let mut next = 0;
        while next < self.graph.nodes() {
            let end = self.graph.nodes().min(next + stride(self.expanded));
            self.expand(next as Node..end as Node)?;
            next = end;
        }
        Ok(())
    }

    /// The most steps that a state which has been found is from an initial one.
    pub fn depth(&self) -> u64 {
        let mut seen = FixedBitSet::with_capacity(self.graph.nodes());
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
        let Some(thinned) = self.thinning.as_ref().and_then(Thinning::space) else {
            return self.add_rows(self.space, batch).map(drop);
        };
        batch.iter().for_each(|node| self.begun.insert(*node as usize));
        let refused = self.add_rows(thinned, batch)?;
        let count = batch.iter().filter(|node| self.has(**node, Fact::THINNED)).count();
        self.thinning.iter_mut().for_each(|thinning| thinning.note(batch.len() as u64, count as u64));
        self.add_rows(self.space, &refused).map(drop)
    }

    /// Returns the states that may not do with the steps which they were given.
    fn add_rows(&mut self, space: &dyn Space, batch: &[Node]) -> Result<Vec<Node>, Stop> {
        let share = batch.len().div_ceil(self.workers.len()).max(SMALLEST_SHARE);
        self.find_rows(space, batch, share)?;
        self.nodes.resize(self.store.number_limit(), UNMET);
        for edge in self.workers.iter_mut().flat_map(|rows| &mut rows.edges) {
            let node = &mut self.nodes[edge.target as usize];
            if *node == UNMET {
                *node = self.numbers.len() as Node;
                self.numbers.push(edge.target);
            }
            edge.target = *node;
        }
        self.make_room()?;
        let mut refused = Vec::new();
        for (rows, sources) in self.workers.iter().zip(batch.chunks(share)) {
            let mut rest = &rows.edges[..];
            for (&node, &degree, facts) in izip!(sources, &rows.degrees, rows.facts.chunks(self.fact_words)) {
                match rest.split_off(..degree as usize).unwrap_or_default() {
                    [] => self.graph.set_edges(node, &[Edge { target: node, label: Edge::REPEAT }])?,
                    edges
                        if Fact::THINNED.is_in(facts) && edges.iter().any(|edge| self.begun[edge.target as usize]) =>
                    {
                        refused.push(node);
                        continue;
                    }
                    edges => self.graph.set_edges(node, edges)?,
                }
                self.facts[node as usize * self.fact_words..]
                    .iter_mut()
                    .zip(facts)
                    .for_each(|(own, word)| *own = *word);
                (self.expanded, self.transitions) = (self.expanded + 1, self.transitions + u64::from(degree));
            }
        }
        self.progress.states.store(self.graph.nodes() as u64, Relaxed);
        self.progress.expanded.store(self.expanded as u64, Relaxed);
        Ok(refused)
    }

    fn find_rows(&mut self, space: &dyn Space, batch: &[Node], share: usize) -> Result<(), Stop> {
        let sources = batch.iter().map(|node| self.numbers[*node as usize]).collect_vec();
        self.workers.iter_mut().for_each(Rows::clear);
        while !self.is_full {
            let fill = |rows: &mut Rows, own| rows.fill(space, &self.store, own, self.progress);
            let has_room = if batch.len() <= share {
                fill(&mut self.workers[0], &sources)?
            } else {
                let each = self.workers.par_iter_mut().zip(sources.par_chunks(share)).with_max_len(1);
                each.map(|(rows, own)| fill(rows, own)).try_reduce(|| true, |one, other| Ok(one && other))?
            };
            match has_room {
                true if self.space.has_failed() => break,
                true => return Ok(()),
                false => self.grow()?,
            }
        }
        Err(Stop::Memory)
    }

    fn make_room(&mut self) -> Result<(), Stop> {
        self.graph.grow_to(self.numbers.len())?;
        self.facts.resize(self.numbers.len() * self.fact_words, 0);
        self.begun.grow(self.numbers.len());
        Ok(())
    }

    fn grow(&mut self) -> Result<(), Stop> {
        let budget = self.limits.memory.saturating_sub(self.bytes() - self.store.bytes());
        let cursors = self.workers.iter().map(|rows| &rows.expander.cursor).collect_vec();
        self.store.grow(&cursors, budget, None).inspect_err(|_| self.is_full = true)
    }
}
