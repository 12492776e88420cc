//! A model's graph, run side by side with an automaton.

use std::ops::Range;

use fixedbitset::FixedBitSet;

use super::automaton::Automaton;
use crate::check::runs::{self, Fair, Route, Runs};
use crate::search::{Edge, Graph, Node, Progress, Stop, stride};

/// The index has room for so many neighbouring states at a time.
const PAGE: usize = 512;

pub struct Product<'f> {
    pub automaton: Automaton<'f>,
    pub graph: Graph,
    /// For each node, the state of the model and of the automaton. Those before `expanded` have their edges.
    pub origins: Vec<(Node, u32)>,
    pub expanded: usize,
    /// For each state of the automaton and of the model, one more than its node.
    index: Vec<Vec<Option<Box<[u32; PAGE]>>>>,
    pages: usize,
    /// An edge's label is its command in so many bits, and above them the delay of its move.
    command_bits: u32,
}

/// The runs of a product that the automaton accepts, and that are fair.
pub struct Accepted<'a> {
    product: &'a Product<'a>,
    graph: &'a Graph,
    eventualities: Vec<usize>,
    /// `None` in the automaton's own graph.
    fair: Option<&'a Fair<'a>>,
}

impl<'f> Product<'f> {
    pub fn new(automaton: Automaton<'f>, commands: usize) -> Result<Self, Stop> {
        let (graph, command_bits) = (Graph::new()?, (commands + 1).ilog2() + 1);
        Ok(Self { automaton, graph, origins: Vec::new(), expanded: 0, index: Vec::new(), pages: 0, command_bits })
    }

    /// With what finding a lasso in it takes.
    pub fn bytes(&self) -> u64 {
        self.graph.bytes() + (4 * PAGE * self.pages) as u64 + (8 + runs::BYTES_PER_NODE) * self.origins.len() as u64
    }

    /// The node for a state of the model and one of the automaton.
    #[inline(always)]
    pub fn node(&mut self, state: Node, phase: u32) -> Node {
        let page = self.index.get(phase as usize).and_then(|pages| pages.get(state as usize / PAGE)?.as_ref());
        match page.map_or(0, |entries| entries[state as usize % PAGE]) {
            0 => self.add_node(state, phase),
            entry => entry - 1,
        }
    }

    #[inline(never)]
    fn add_node(&mut self, state: Node, phase: u32) -> Node {
        let (page, place) = (state as usize / PAGE, state as usize % PAGE);
        if self.index.get(phase as usize).is_none_or(|pages| page >= pages.len()) {
            self.index.resize(self.index.len().max(phase as usize + 1), Vec::new());
            self.index[phase as usize].resize(page + 1, None);
        }
        let entries = self.index[phase as usize][page].get_or_insert_with(|| {
            self.pages += 1;
            [0; PAGE].into()
        });
        self.origins.push((state, phase));
        entries[place] = self.origins.len() as Node;
        entries[place] - 1
    }

    /// The next few nodes to expand.
    pub fn next_batch(&self) -> Range<usize> {
        self.expanded..self.origins.len().min(self.expanded + stride(self.expanded))
    }

    /// Their states must have been expanded. `value` says whether a leaf is true in a state.
    pub fn expand(
        &mut self,
        batch: Range<usize>,
        model: &Graph,
        value: impl Fn(usize, Node) -> bool,
    ) -> Result<(), Stop> {
        let (mut valuation, mut edges) = (vec![false; self.automaton.leaves.len()], Vec::new());
        self.graph.grow_to(self.origins.len())?;
        for node in batch {
            let (state, phase) = self.origins[node];
            valuation.iter_mut().enumerate().for_each(|(leaf, own)| *own = value(leaf, state));
            edges.clear();
            for step in self.automaton.moves(phase, &valuation)?.iter() {
                let delay = step.delay.checked_mul(1 << self.command_bits).ok_or(Stop::LargeFormula)?;
                let mask = (1 << self.command_bits) - 1;
                edges.extend(model.edges(state).iter().map(|edge| Edge {
                    target: self.node(edge.target, step.target),
                    label: delay | edge.label & mask,
                }));
            }
            self.graph.set_edges(node as Node, &edges)?;
            self.expanded = node + 1;
        }
        self.graph.grow_to(self.origins.len())
    }

    pub fn accepted<'a>(&'a self, fair: &'a Fair) -> Accepted<'a> {
        Accepted { product: self, graph: &self.graph, eventualities: self.automaton.eventualities(), fair: Some(fair) }
    }

    /// The nodes in whose phase the automaton, as far as it is known, could stay and accept.
    pub fn hopeful(&self, progress: &Progress) -> Result<FixedBitSet, Stop> {
        let mut rows = vec![Vec::new(); self.automaton.state_count()];
        for ((phase, _), moves) in &self.automaton.moves {
            rows[*phase as usize]
                .extend(moves.iter().map(|step| Edge { target: step.target, label: step.delay << self.command_bits }));
        }
        let mut graph = Graph::new()?;
        graph.grow_to(rows.len())?;
        (0..).zip(&rows).try_for_each(|(phase, edges)| graph.set_edges(phase, edges))?;
        let alone =
            Accepted { product: self, graph: &graph, eventualities: self.automaton.eventualities(), fair: None };
        let phases = runs::looping(&alone, &runs::everything(&graph), progress)?;
        let mut nodes = FixedBitSet::with_capacity(self.origins.len());
        nodes.extend((0..self.expanded).filter(|node| phases[self.origins[*node].1 as usize]));
        Ok(nodes)
    }

    fn in_model(&self, edge: &Edge) -> Edge {
        let mask = (1 << self.command_bits) - 1;
        let label = if edge.label & mask == mask { Edge::REPEAT } else { edge.label & mask };
        Edge { target: self.origins[edge.target as usize].0, label }
    }

    /// What the model does on a route.
    pub fn project(&self, route: &Route) -> Route {
        let edges = route.edges.iter().map(|edge| self.in_model(edge)).collect();
        Route { start: self.origins[route.start as usize].0, edges, loop_from: route.loop_from }.tightened()
    }
}

impl Runs for Accepted<'_> {
    fn graph(&self) -> &Graph {
        self.graph
    }

    fn constraints(&self) -> usize {
        self.eventualities.len() + self.fair.map_or(0, Runs::constraints)
    }

    fn is_met_by(&self, constraint: usize, source: Node, edge: &Edge) -> bool {
        let product = self.product;
        match (constraint.checked_sub(self.eventualities.len()), self.fair) {
            (Some(own), Some(fair)) => fair.is_met_by(own, product.origins[source as usize].0, &product.in_model(edge)),
            _ => !product.automaton.delays[(edge.label >> product.command_bits) as usize]
                .contains(&self.eventualities[constraint]),
        }
    }

    fn is_raised_by(&self, constraint: usize, source: Node, edge: &Edge) -> bool {
        let (product, own) = (self.product, constraint.checked_sub(self.eventualities.len()).zip(self.fair));
        own.is_none_or(|(own, fair)| {
            fair.is_raised_by(own, product.origins[source as usize].0, &product.in_model(edge))
        })
    }
}
