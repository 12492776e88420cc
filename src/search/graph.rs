//! A graph that gets its rows of edges in any order.

use std::cell::OnceCell;

use super::Stop;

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

#[derive(Default)]
pub struct Graph {
    /// Where each node's edges start and end.
    rows: Vec<(u32, u32)>,
    edges: Vec<Edge>,
    reversed: OnceCell<Box<Graph>>,
}

impl Graph {
    pub fn nodes(&self) -> usize {
        self.rows.len()
    }

    pub fn edge_count(&self) -> usize {
        self.edges.len()
    }

    /// In the order in which they were added.
    #[inline]
    pub fn edges(&self, node: Node) -> &[Edge] {
        let (start, end) = self.rows[node as usize];
        &self.edges[start as usize..end as usize]
    }

    pub fn bytes(&self) -> u64 {
        8 * (self.rows.len() + self.edges.len()) as u64
    }

    pub fn grow_to(&mut self, nodes: usize) -> Result<(), Stop> {
        self.rows.try_reserve(nodes - self.rows.len()).map_err(|_| Stop::Memory)?;
        self.rows.resize(nodes, (0, 0));
        self.reversed.take();
        Ok(())
    }

    /// Gives a node its edges.
    #[inline]
    pub fn set_edges(&mut self, node: Node, edges: &[Edge]) -> Result<(), Stop> {
        let end = u32::try_from(self.edges.len() + edges.len()).map_err(|_| Stop::Memory)?;
        self.edges.try_reserve(edges.len()).map_err(|_| Stop::Memory)?;
        self.rows[node as usize] = (self.edges.len() as u32, end);
        self.edges.extend_from_slice(edges);
        self.reversed.take();
        Ok(())
    }

    /// The graph with every edge turned round. It takes as much memory again, until the next change.
    pub fn reversed(&self) -> Result<&Self, Stop> {
        if let Some(known) = self.reversed.get() {
            return Ok(known);
        }
        let (mut rows, mut edges) = (reserved(self.nodes())?, reserved(self.edges.len())?);
        rows.resize(self.nodes(), (0, 0));
        edges.resize(self.edges.len(), Edge::default());
        self.edges.iter().for_each(|edge| rows[edge.target as usize].1 += 1);
        let mut total = 0;
        for row in &mut rows {
            (*row, total) = ((total, total), total + row.1);
        }
        for node in 0..self.nodes() as Node {
            for edge in self.edges(node) {
                let end = &mut rows[edge.target as usize].1;
                edges[*end as usize] = Edge { target: node, ..*edge };
                *end += 1;
            }
        }
        Ok(self.reversed.get_or_init(|| Self { rows, edges, reversed: OnceCell::new() }.into()))
    }
}

/// An empty vector, unless there is no memory for so many items.
pub fn reserved<T>(capacity: usize) -> Result<Vec<T>, Stop> {
    let mut items = Vec::new();
    items.try_reserve_exact(capacity).map_err(|_| Stop::Memory)?;
    Ok(items)
}
