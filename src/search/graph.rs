//! A graph that gets its rows of edges in any order.

use std::sync::OnceLock;

use super::Stop;
use super::pages::Pages;

pub type Node = u32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Edge {
    pub target: Node,
    /// In the graph of a model's states, the command.
    pub label: u32,
}

impl Edge {
    /// The label of the loop by which a dead end repeats for ever.
    pub const REPEAT: u32 = u32::MAX;

    pub fn command(self) -> Option<usize> {
        (self.label != Self::REPEAT).then_some(self.label as usize)
    }
}

pub struct Graph {
    /// Where each node's edges start and end.
    rows: Pages<(u32, u32)>,
    edges: Pages<Edge>,
    nodes: usize,
    edge_count: usize,
    reversed: OnceLock<Box<Graph>>,
}

impl Graph {
    pub fn new() -> Result<Self, Stop> {
        let (rows, edges) = Pages::new(1).zip(Pages::new(1)).ok_or(Stop::Memory)?;
        Ok(Self { rows, edges, nodes: 0, edge_count: 0, reversed: OnceLock::new() })
    }

    pub fn nodes(&self) -> usize {
        self.nodes
    }

    pub fn edge_count(&self) -> usize {
        self.edge_count
    }

    /// In the order in which they were added.
    #[inline]
    pub fn edges(&self, node: Node) -> &[Edge] {
        let (start, end) = self.rows[node as usize];
        &self.edges[start as usize..end as usize]
    }

    pub fn bytes(&self) -> u64 {
        8 * (self.nodes + self.edge_count) as u64
    }

    pub fn grow_to(&mut self, nodes: usize) -> Result<(), Stop> {
        self.rows.reserve(nodes).ok_or(Stop::Memory)?;
        self.nodes = nodes;
        self.reversed.take();
        Ok(())
    }

    /// Gives a node its edges.
    #[inline]
    pub fn set_edges(&mut self, node: Node, edges: &[Edge]) -> Result<(), Stop> {
        let (start, end) = (self.edge_count, self.edge_count + edges.len());
        self.edges.reserve(end).ok_or(Stop::Memory)?;
        self.rows[node as usize] = (start as u32, u32::try_from(end).map_err(|_| Stop::Memory)?);
        self.edges[start..end].copy_from_slice(edges);
        self.edge_count = end;
        self.reversed.take();
        Ok(())
    }

    /// The graph with every edge turned round. It takes as much memory again, until the next change.
    pub fn reversed(&self) -> Result<&Self, Stop> {
        if let Some(known) = self.reversed.get() {
            return Ok(known);
        }
        let (mut rows, mut edges): (Pages<(u32, u32)>, _) =
            Pages::new(self.nodes + 1).zip(Pages::new(self.edge_count + 1)).ok_or(Stop::Memory)?;
        self.edges[..self.edge_count].iter().for_each(|edge| rows[edge.target as usize].1 += 1);
        let mut total = 0;
        for row in rows.iter_mut() {
            (*row, total) = ((total, total), total + row.1);
        }
        for node in 0..self.nodes as Node {
            for edge in self.edges(node) {
                let end = &mut rows[edge.target as usize].1;
                edges[*end as usize] = Edge { target: node, ..*edge };
                *end += 1;
            }
        }
        Ok(self.reversed.get_or_init(|| Self { rows, edges, reversed: OnceLock::new(), ..*self }.into()))
    }
}

/// An empty vector, unless there is no memory for so many items.
pub fn reserved<T>(capacity: usize) -> Result<Vec<T>, Stop> {
    let mut items = Vec::new();
    items.try_reserve_exact(capacity).map_err(|_| Stop::Memory)?;
    Ok(items)
}
