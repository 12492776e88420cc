//! Finds the sets of nodes in which an accepted run can stay for ever.

use fixedbitset::FixedBitSet;
use rayon::prelude::*;

use super::Runs;
use super::sweeps::Sweeps;
use crate::search::{Edge, Graph, Marks, Node, Progress, Stop};

/// A region of fewer nodes, or of a smaller part of its graph, is not worth sweeps through all of that.
const FEWEST_TO_SWEEP: usize = 64;
const SMALLEST_PART_TO_SWEEP: usize = 16;
const FEWEST_TO_SHARE: usize = 1 << 14;

/// Finds the strongly connected parts of a set whose edges, all taken for ever, meet every constraint.
/// A part that cannot meet one is searched again without the edges that raise it, so each comes with
/// the numbers of the constraints that it must avoid.
pub fn accepting_components(
    runs: &impl Runs,
    within: &FixedBitSet,
    progress: &Progress,
    mut found: impl FnMut(&[Node], &[usize]),
) -> Result<(), Stop> {
    let graph = runs.graph();
    let mut finder = Finder { graph, rank: vec![DONE; graph.nodes()] };
    let mut pending = vec![(within.ones().map(|node| node as Node).collect::<Vec<_>>(), Vec::new())];
    while let Some((region, avoided)) = pending.pop() {
        let usable = |source, edge: &Edge| runs.avoids(&avoided, source, edge);
        finder.components(region, usable, progress, |nodes, rank| {
            let any_edge = |test: &(dyn Fn(Node, &Edge) -> bool + Sync)| {
                let has_one = |&source: &Node| {
                    let stays = |edge: &&Edge| rank[edge.target as usize] == CURRENT && usable(source, edge);
                    graph.edges(source).iter().filter(stays).any(|edge| test(source, edge))
                };
                if nodes.len() < FEWEST_TO_SHARE { nodes.iter().any(has_one) } else { nodes.par_iter().any(has_one) }
            };
            if !any_edge(&|_, _| true) {
                return;
            }
            let is_violated = |constraint: &usize| {
                !any_edge(&|source, edge| runs.is_met_by(*constraint, source, edge))
                    && any_edge(&|source, edge| runs.is_raised_by(*constraint, source, edge))
            };
            match (0..runs.constraints()).find(is_violated) {
                None => found(nodes, &avoided),
                Some(violated) if !any_edge(&|source, edge| !runs.is_raised_by(violated, source, edge)) => {}
                Some(violated) => pending.push((nodes.to_vec(), [&avoided[..], &[violated]].concat())),
            }
        })?;
    }
    Ok(())
}

const UNSEEN: u32 = 0;
/// In the component that is being handed over.
const CURRENT: u32 = u32::MAX - 1;
/// In an earlier component, or outside the region.
const DONE: u32 = u32::MAX;

/// Sweeps, and for what they leave Tarjan's algorithm without recursion.
struct Finder<'g> {
    graph: &'g Graph,
    /// For a node on the stack, one more than the lowest position there that it is known to reach.
    rank: Vec<u32>,
}

impl Finder<'_> {
    /// It may leave out nodes that lie on no loop.
    fn components(
        &mut self,
        mut region: Vec<Node>,
        usable: impl Fn(Node, &Edge) -> bool + Sync,
        progress: &Progress,
        mut found: impl FnMut(&[Node], &[u32]),
    ) -> Result<(), Stop> {
        if region.len() >= FEWEST_TO_SWEEP.max(self.graph.nodes() / SMALLEST_PART_TO_SWEEP) {
            let rest = Marks::of(self.graph, region.iter().map(|node| *node as usize));
            let component = Sweeps { graph: self.graph, usable: &usable, progress }.split_off_a_component(&rest)?;
            self.hand_over(&component, &mut found);
            region = rest.nodes().collect();
        }
        self.search(&region, usable, progress, found)
    }

    fn hand_over(&mut self, component: &[Node], found: &mut impl FnMut(&[Node], &[u32])) {
        component.iter().for_each(|member| self.rank[*member as usize] = CURRENT);
        found(component, &self.rank);
        component.iter().for_each(|member| self.rank[*member as usize] = DONE);
    }

    fn search(
        &mut self,
        region: &[Node],
        usable: impl Fn(Node, &Edge) -> bool,
        progress: &Progress,
        mut found: impl FnMut(&[Node], &[u32]),
    ) -> Result<(), Stop> {
        region.iter().for_each(|node| self.rank[*node as usize] = UNSEEN);
        let mut stack: Vec<Node> = Vec::new();
        // For each node on the current path: its position on the stack, and its next edge.
        let mut path: Vec<(u32, u32)> = Vec::new();
        for &root in region {
            let mut entering = (self.rank[root as usize] == UNSEEN).then_some(root);
            loop {
                if let Some(node) = entering.take() {
                    progress.proceed()?;
                    path.push((stack.len() as u32, 0));
                    stack.push(node);
                    self.rank[node as usize] = stack.len() as u32;
                }
                let Some((position, next)) = path.last_mut() else { break };
                let (position, node) = (*position as usize, stack[*position as usize]);
                for edge in &self.graph.edges(node)[*next as usize..] {
                    match self.rank[edge.target as usize] {
                        _ if !usable(node, edge) => {}
                        // The edge is looked at again on the way back.
                        UNSEEN => {
                            entering = Some(edge.target);
                            break;
                        }
                        rank => self.rank[node as usize] = rank.min(self.rank[node as usize]),
                    }
                    *next += 1;
                }
                if entering.is_none() {
                    path.pop();
                    if self.rank[node as usize] as usize == position + 1 {
                        self.hand_over(&stack[position..], &mut found);
                        stack.truncate(position);
                    }
                }
            }
        }
        Ok(())
    }
}
