//! Finds the sets of states in which a fair run can stay for ever.

use std::collections::HashMap;

use fixedbitset::FixedBitSet;

use crate::ir::{Expr, Fact, FairnessKind, Model, StepSet};
use crate::search::{Edge, Graph, Node, Progress, Stop};

/// What the search for components and a search for a path need at most.
pub const BYTES_PER_NODE: u64 = 32;

/// A set of commands.
#[derive(Clone, Default)]
pub struct Steps(FixedBitSet);

impl Steps {
    pub fn has(&self, edge: &Edge) -> bool {
        edge.command().is_some_and(|command| self.0.contains(command))
    }
}

pub enum Constraint {
    /// States without this fact come infinitely often.
    Often(Fact),
    Weak(Steps),
    Strong(Steps),
    Response(Steps, Steps),
}

pub struct Constraints<'g> {
    graph: &'g Graph,
    pub all: Vec<Constraint>,
}

impl<'g> Constraints<'g> {
    pub fn new(graph: &'g Graph, model: &Model, violations: &HashMap<Expr, Fact>) -> Self {
        let set = |steps: &StepSet| Steps(steps.iter().map(|id| id.0).collect());
        let all = model.fairness.iter().map(|fairness| match &fairness.kind {
            FairnessKind::Often(condition) => Constraint::Often(violations[condition]),
            FairnessKind::Weak(steps) => Constraint::Weak(set(steps)),
            FairnessKind::Strong(steps) => Constraint::Strong(set(steps)),
            FairnessKind::Response(cause, effect) => Constraint::Response(set(cause), set(effect)),
        });
        Self { graph, all: all.collect() }
    }

    fn enables(&self, node: Node, steps: &Steps) -> bool {
        self.graph.edges(node).iter().any(|edge| steps.has(edge))
    }

    /// Whether a loop with this edge meets the constraint, whatever else is in it.
    pub fn is_met_by(&self, constraint: &Constraint, source: Node, edge: &Edge) -> bool {
        match constraint {
            Constraint::Often(violation) => !self.graph.has(source, *violation),
            Constraint::Weak(steps) => steps.has(edge) || !self.enables(source, steps),
            Constraint::Strong(steps) | Constraint::Response(_, steps) => steps.has(edge),
        }
    }

    /// Whether a loop with this edge has to meet the constraint.
    pub fn is_raised_by(&self, constraint: &Constraint, source: Node, edge: &Edge) -> bool {
        match constraint {
            Constraint::Often(_) | Constraint::Weak(_) => true,
            Constraint::Strong(steps) => self.enables(source, steps),
            Constraint::Response(cause, _) => cause.has(edge),
        }
    }

    /// Whether an edge raises none of the constraints with these numbers.
    pub fn avoids(&self, avoided: &[usize], source: Node, edge: &Edge) -> bool {
        !avoided.iter().any(|number| self.is_raised_by(&self.all[*number], source, edge))
    }

    /// Finds the strongly connected parts of a set whose edges, all taken for ever, are a fair run.
    /// A part that cannot meet a constraint is searched again without the edges that raise it, so
    /// each comes with the numbers of the constraints that it must avoid.
    pub fn fair_components(
        &self,
        within: &FixedBitSet,
        progress: &Progress,
        mut found: impl FnMut(&[Node], &[usize]),
    ) -> Result<(), Stop> {
        let mut finder = Finder { graph: self.graph, rank: vec![DONE; self.graph.nodes()] };
        let mut pending = vec![(within.ones().map(|node| node as Node).collect::<Vec<_>>(), Vec::new())];
        while let Some((region, avoided)) = pending.pop() {
            let usable = |source, edge: &Edge| self.avoids(&avoided, source, edge);
            finder.components(&region, usable, progress, |nodes, rank| {
                let inner = |&source: &Node| {
                    let stays = move |edge: &&Edge| rank[edge.target as usize] == CURRENT && usable(source, edge);
                    self.graph.edges(source).iter().filter(stays).map(move |edge| (source, edge))
                };
                let edges = || nodes.iter().flat_map(inner);
                if edges().next().is_none() {
                    return;
                }
                let is_violated = |constraint: &Constraint| {
                    !edges().any(|(source, edge)| self.is_met_by(constraint, source, edge))
                        && edges().any(|(source, edge)| self.is_raised_by(constraint, source, edge))
                };
                match self.all.iter().position(is_violated) {
                    None => found(nodes, &avoided),
                    Some(number) if matches!(self.all[number], Constraint::Often(_) | Constraint::Weak(_)) => {}
                    Some(number) => pending.push((nodes.to_vec(), [&avoided[..], &[number]].concat())),
                }
            })?;
        }
        Ok(())
    }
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
