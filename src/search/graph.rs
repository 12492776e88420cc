//! The edges of a completely searched space, for the checks that need them.

use itertools::Itertools;
use rayon::prelude::*;

use super::expander::Expander;
use super::set::Segment;
use super::{Search, Stop};
use crate::space::{Fact, Shape};

/// A state's number. A few numbers belong to no state; they have no edges and are never reached.
pub type Node = u32;

/// How many segments are expanded side by side before their edges are put in place.
const SEGMENTS_PER_WAVE: usize = 128;

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub target: Node,
    command: u32,
}

impl Edge {
    const REPEAT: u32 = u32::MAX;

    /// `None` for the loop by which a dead end repeats for ever.
    pub fn command(self) -> Option<usize> {
        (self.command != Self::REPEAT).then_some(self.command as usize)
    }
}

/// Edges in compressed rows, in both directions.
pub struct Graph {
    /// In the order of their states, which does not depend on the search.
    pub initial: Vec<Node>,
    edges: Vec<Edge>,
    edges_from: Vec<usize>,
    sources: Vec<Node>,
    sources_from: Vec<usize>,
    facts: Vec<u32>,
    fact_words: usize,
}

/// The part of a graph that leaves one segment.
struct Piece {
    edges: Vec<Edge>,
    degrees: Vec<usize>,
    facts: Vec<u32>,
}

impl Graph {
    pub fn nodes(&self) -> usize {
        self.edges_from.len() - 1
    }

    /// In the order that the space gives them.
    pub fn edges(&self, node: Node) -> &[Edge] {
        &self.edges[self.edges_from[node as usize]..self.edges_from[node as usize + 1]]
    }

    /// One for each edge that leads to the node, in no fixed order.
    pub fn sources(&self, node: Node) -> &[Node] {
        &self.sources[self.sources_from[node as usize]..self.sources_from[node as usize + 1]]
    }

    pub fn has(&self, node: Node, fact: Fact) -> bool {
        fact.is_in(&self.facts[node as usize * self.fact_words..])
    }

    fn extend_to(&mut self, nodes: usize) {
        self.edges_from.resize(nodes + 1, self.edges.len());
        self.facts.resize(nodes * self.fact_words, 0);
    }

    fn transpose(&mut self) {
        self.sources_from.resize(self.nodes() + 1, 0);
        self.edges.iter().for_each(|edge| self.sources_from[edge.target as usize] += 1);
        let mut total = 0;
        for end in &mut self.sources_from {
            total += *end;
            *end = total;
        }
        self.sources.resize(total, 0);
        for (node, row) in self.edges_from.windows(2).enumerate() {
            for edge in &self.edges[row[0]..row[1]] {
                let position = &mut self.sources_from[edge.target as usize];
                *position -= 1;
                self.sources[*position] = node as Node;
            }
        }
    }
}

impl Search<'_> {
    /// The graph of a complete search whose steps have no labels. The budget must also leave the
    /// caller so many bytes for each node.
    pub fn graph(&self, spare_bytes_per_node: u64) -> Result<Graph, Stop> {
        let (nodes, fact_words) = (self.store.number_limit(), self.space.shape().facts);
        let edges = self.transitions() as usize + nodes;
        let own_bytes = edges * (size_of::<Edge>() + size_of::<Node>()) + nodes * (16 + 4 * fact_words);
        let bytes = self.bytes() + own_bytes as u64 + nodes as u64 * spare_bytes_per_node;
        if bytes > self.limits.memory {
            return Err(Stop::Memory);
        }
        let mut graph = Graph {
            initial: self.initial_nodes()?,
            edges: reserved(edges)?,
            edges_from: reserved(nodes + 1)?,
            sources: reserved(edges)?,
            sources_from: reserved(nodes + 1)?,
            facts: reserved(nodes * fact_words)?,
            fact_words,
        };
        let segments = self.segments.iter().sorted_by_key(|segment| segment.start).collect_vec();
        for wave in segments.chunks(SEGMENTS_PER_WAVE) {
            let expander = || Expander::new(self.space.shape(), &self.store);
            let pieces = wave.par_iter().with_min_len(4).map_init(expander, |own, segment| self.piece(segment, own));
            for (segment, piece) in wave.iter().zip(pieces.collect::<Result<Vec<_>, _>>()?) {
                graph.extend_to(segment.start as usize);
                graph.facts.extend(piece.facts);
                let mut rest = &piece.edges[..];
                for (node, degree) in (segment.start..).zip(piece.degrees) {
                    match rest.split_off(..degree) {
                        Some(edges @ [_, ..]) => graph.edges.extend(edges),
                        _ => graph.edges.push(Edge { target: node, command: Edge::REPEAT }),
                    }
                    graph.edges_from.push(graph.edges.len());
                }
            }
        }
        graph.extend_to(nodes);
        graph.transpose();
        Ok(graph)
    }

    /// In the order of their states, which does not depend on the search.
    pub fn initial_nodes(&self) -> Result<Vec<Node>, Stop> {
        let (nodes, width) = (self.level(0).iter().cloned().flatten().collect_vec(), self.space.shape().state);
        let (mut all, mut some, mut cursor) = (reserved(nodes.len() * width)?, Vec::new(), self.store.cursor());
        for segment in self.level(0) {
            self.store.read(segment, &mut cursor, &mut some);
            all.extend_from_slice(&some);
        }
        let order = (0..nodes.len() as u32).sorted_unstable_by_key(|index| &all[*index as usize * width..][..width]);
        Ok(order.map(|index| nodes[index as usize]).collect())
    }

    pub fn state(&self, node: Node) -> Vec<u32> {
        let mut state = Vec::new();
        self.store.read(&(node..node + 1), &mut self.store.cursor(), &mut state);
        state
    }

    fn piece(&self, segment: &Segment, expander: &mut Expander) -> Result<Piece, Stop> {
        let (mut edges, mut degrees) = (Vec::new(), vec![0; segment.len()]);
        expander.expand(self.space, &self.store, Some(segment), |mut batch| {
            // Every target is there already, so this only looks up their numbers.
            batch.store_targets().map_err(|_| Stop::Memory)?;
            for (record, &target) in batch.records().zip(&batch.handle().numbers) {
                degrees[record[Shape::SOURCE] as usize] += 1;
                edges.push(Edge { target, command: record[Shape::COMMAND] });
            }
            self.progress.proceed()
        })?;
        Ok(Piece { edges, degrees, facts: expander.facts.clone() })
    }
}

/// An empty vector, unless there is no memory for so many items.
pub fn reserved<T>(capacity: usize) -> Result<Vec<T>, Stop> {
    let mut items = Vec::new();
    items.try_reserve_exact(capacity).map_err(|_| Stop::Memory)?;
    Ok(items)
}
