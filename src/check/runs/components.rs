//! Finds the sets of nodes in which an accepted run can stay for ever.

use fixedbitset::FixedBitSet;

use super::Runs;
use crate::search::{Edge, Graph, Node, Progress, Stop};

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
        finder.components(&region, usable, progress, |nodes, rank| {
            let inner = |&source: &Node| {
                let stays = move |edge: &&Edge| rank[edge.target as usize] == CURRENT && usable(source, edge);
                graph.edges(source).iter().filter(stays).map(move |edge| (source, edge))
            };
            let edges = || nodes.iter().flat_map(inner);
            if edges().next().is_none() {
                return;
            }
            let is_violated = |constraint: &usize| {
                !edges().any(|(source, edge)| runs.is_met_by(*constraint, source, edge))
                    && edges().any(|(source, edge)| runs.is_raised_by(*constraint, source, edge))
            };
            match (0..runs.constraints()).find(is_violated) {
                None => found(nodes, &avoided),
                Some(violated) if edges().all(|(source, edge)| runs.is_raised_by(violated, source, edge)) => {}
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

/// Tarjan's algorithm, without recursion.
struct Finder<'g> {
    graph: &'g Graph,
    /// For a node on the stack, one more than the lowest position there that it is known to reach.
    rank: Vec<u32>,
}

impl Finder<'_> {
    fn components(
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
                        stack[position..].iter().for_each(|member| self.rank[*member as usize] = CURRENT);
                        found(&stack[position..], &self.rank);
                        stack.drain(position..).for_each(|member| self.rank[member as usize] = DONE);
                    }
                }
            }
        }
        Ok(())
    }
}
