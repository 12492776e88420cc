//! Paths and loops in a graph whose infinite runs must meet some constraints.

mod components;
mod fairness;
mod sweeps;

use std::collections::{HashMap, VecDeque};

use fixedbitset::FixedBitSet;

pub use components::accepting_components;
pub use fairness::{Fair, Steps};

use crate::search::{Edge, Graph, Marks, Node, Progress, Stop};
use sweeps::Sweeps;

/// What the search for components and a search for a path need at most.
pub const BYTES_PER_NODE: u64 = 32;

/// A run is accepted if it meets infinitely often each constraint that it raises infinitely often.
pub trait Runs: Sync {
    fn graph(&self) -> &Graph;

    fn constraints(&self) -> usize;

    fn is_met_by(&self, constraint: usize, source: Node, edge: &Edge) -> bool;

    fn is_raised_by(&self, constraint: usize, source: Node, edge: &Edge) -> bool;

    /// Whether an edge raises none of some constraints.
    fn avoids(&self, avoided: &[usize], source: Node, edge: &Edge) -> bool {
        !avoided.iter().any(|constraint| self.is_raised_by(*constraint, source, edge))
    }
}

/// A path, or a lasso.
#[derive(Clone, Debug)]
pub struct Route {
    pub start: Node,
    pub edges: Vec<Edge>,
    /// The index of the edge from which the rest repeats.
    pub loop_from: Option<usize>,
}

impl Route {
    pub fn at(start: Node) -> Self {
        Self { start, edges: Vec::new(), loop_from: None }
    }

    pub fn end(&self) -> Node {
        self.edges.last().map_or(self.start, |edge| edge.target)
    }

    pub fn then(mut self, rest: Self) -> Self {
        self.loop_from = rest.loop_from.map(|from| self.edges.len() + from);
        self.edges.extend(rest.edges);
        self
    }

    /// Each edge with its source.
    pub fn steps(&self) -> impl Iterator<Item = (Node, &Edge)> {
        std::iter::once(self.start).chain(self.edges.iter().map(|edge| edge.target)).zip(&self.edges)
    }

    /// The same infinite run, with its loop gone round once and begun as early as can be.
    pub fn tightened(mut self) -> Self {
        let Some(mut from) = self.loop_from else { return self };
        let cycle = &self.edges[from..];
        let repeats =
            |period: &usize| cycle.len().is_multiple_of(*period) && cycle[*period..] == cycle[..cycle.len() - period];
        self.edges.truncate(from + (1..cycle.len()).find(repeats).unwrap_or(cycle.len()));
        let source =
            |route: &Self, index: usize| index.checked_sub(1).map_or(route.start, |before| route.edges[before].target);
        while from > 0
            && self.edges.last() == Some(&self.edges[from - 1])
            && source(&self, from - 1) == source(&self, self.edges.len() - 1)
        {
            self.edges.pop();
            from -= 1;
        }
        Self { loop_from: Some(from), ..self }
    }
}

/// A shortest path along `usable` edges that ends with a `wanted` one.
pub fn shortest(
    graph: &Graph,
    starts: &[Node],
    usable: impl Fn(Node, &Edge) -> bool,
    wanted: impl Fn(Node, &Edge) -> bool,
) -> Option<Route> {
    let mut seen = FixedBitSet::with_capacity(graph.nodes());
    seen.extend(starts.iter().map(|node| *node as usize));
    // The source and the edge's index there, plus one; 0 for a start.
    let mut arrivals = vec![(0, 0); graph.nodes()];
    let mut queue: VecDeque<_> = starts.iter().copied().collect();
    loop {
        let mut node = queue.pop_front()?;
        for (number, edge) in (1u32..).zip(graph.edges(node)) {
            if wanted(node, edge) {
                let mut edges = vec![*edge];
                while let (source, number @ 1..) = arrivals[node as usize] {
                    edges.push(graph.edges(source)[number as usize - 1]);
                    node = source;
                }
                edges.reverse();
                return Some(Route { edges, ..Route::at(node) });
            }
            if usable(node, edge) && !seen.put(edge.target as usize) {
                arrivals[edge.target as usize] = (node, number);
                queue.push_back(edge.target);
            }
        }
    }
}

/// A shortest path, perhaps of no edges, through some nodes to a goal.
pub fn path_to(
    graph: &Graph,
    starts: &[Node],
    through: impl Fn(Node) -> bool,
    is_goal: impl Fn(Node) -> bool,
) -> Option<Route> {
    let there = starts.iter().copied().find(|node| is_goal(*node)).map(Route::at);
    there.or_else(|| shortest(graph, starts, |_, edge| through(edge.target), |_, edge| is_goal(edge.target)))
}

/// The nodes that can reach some others, through those of a set or through any.
pub fn reaching(
    graph: &Graph,
    goals: FixedBitSet,
    through: Option<&FixedBitSet>,
    progress: &Progress,
) -> Result<FixedBitSet, Stop> {
    let within = through.map_or_else(|| Marks::of(graph, 0..graph.nodes()), |own| Marks::of(graph, own.ones()));
    let marks = Marks::of(graph, goals.ones());
    let is_settled = Sweeps { graph, usable: |_, _: &Edge| true, progress }.add_sources(&marks, &within)?;
    let mut reached = marks.to_set(graph);
    if is_settled {
        return Ok(reached);
    }
    let (reversed, mut pending) = (graph.reversed()?, reached.ones().map(|node| node as Node).collect::<VecDeque<_>>());
    while let Some(node) = pending.pop_front() {
        progress.proceed()?;
        for source in reversed.edges(node).iter().map(|edge| edge.target as usize) {
            if within.has(source as Node) && !reached.put(source) {
                pending.push_back(source as Node);
            }
        }
    }
    Ok(reached)
}

/// The nodes of a set that lie on an accepted loop within it.
pub fn looping(runs: &impl Runs, within: &FixedBitSet, progress: &Progress) -> Result<FixedBitSet, Stop> {
    let mut found = FixedBitSet::with_capacity(runs.graph().nodes());
    accepting_components(runs, within, progress, |nodes, _| found.extend(nodes.iter().map(|node| *node as usize)))?;
    Ok(found)
}

pub fn everything(graph: &Graph) -> FixedBitSet {
    let mut all = FixedBitSet::with_capacity(graph.nodes());
    all.insert_range(..);
    all
}

/// A shortest way through some nodes to an accepting component within a set, and an accepted loop in it.
pub fn lasso(
    runs: &impl Runs,
    starts: &[Node],
    through: impl Fn(Node) -> bool,
    within: &FixedBitSet,
    progress: &Progress,
) -> Result<Option<Route>, Stop> {
    // A component is known by one more than its first node.
    let (graph, mut component, mut avoided) = (runs.graph(), vec![0; runs.graph().nodes()], HashMap::new());
    let mut has_any = false;
    accepting_components(runs, within, progress, |nodes, own| {
        nodes.iter().for_each(|node| component[*node as usize] = nodes[0] + 1);
        avoided.extend((!own.is_empty()).then(|| (nodes[0] + 1, own.to_vec())));
        has_any = true;
    })?;
    let Some(stem) = has_any.then(|| path_to(graph, starts, through, |node| component[node as usize] != 0)).flatten()
    else {
        return Ok(None);
    };
    let entry = stem.end();
    let avoided = avoided.remove(&component[entry as usize]).unwrap_or_default();
    let usable = |source, edge: &Edge| {
        component[edge.target as usize] == component[entry as usize] && runs.avoids(&avoided, source, edge)
    };
    let extended = |path: Route, wanted: &dyn Fn(Node, &Edge) -> bool| {
        let leg = shortest(graph, &[path.end()], usable, |source, edge| usable(source, edge) && wanted(source, edge));
        path.then(leg.expect("the component is strongly connected, and meets what it raises"))
    };

    // Each round sends the loop through an edge that meets a constraint which it broke before.
    let mut tour = Route::at(entry);
    loop {
        progress.proceed()?;
        let is_closed = !tour.edges.is_empty() && tour.end() == entry;
        let closed = if is_closed { tour.clone() } else { extended(tour.clone(), &|_, edge| edge.target == entry) };
        let is_broken = |constraint: &usize| {
            closed.steps().any(|(source, edge)| runs.is_raised_by(*constraint, source, edge))
                && !closed.steps().any(|(source, edge)| runs.is_met_by(*constraint, source, edge))
        };
        match (0..runs.constraints()).find(is_broken) {
            Some(broken) => tour = extended(tour, &|source, edge| runs.is_met_by(broken, source, edge)),
            None => return Ok(Some(stem.then(Route { loop_from: Some(0), ..closed }))),
        }
    }
}
