//! A model's fairness assumptions, as constraints on the runs of its graph.

use fixedbitset::FixedBitSet;

use super::Runs;
use crate::check::plan::Facts;
use crate::ir::{Fact, Fairness, FairnessKind, StepSet};
use crate::search::{Edge, Graph, Node, Unfolding};

/// A set of commands.
#[derive(Clone, Default)]
pub struct Steps(FixedBitSet);

impl Steps {
    pub fn of(steps: &StepSet) -> Self {
        Self(steps.iter().map(|id| id.0).collect())
    }

    #[inline]
    pub fn has(&self, edge: &Edge) -> bool {
        self.0.contains(edge.label as usize)
    }
}

enum Constraint {
    /// States without this fact come infinitely often.
    Often(Fact),
    Weak(Steps, Steps),
    Strong(Steps),
    Response(Steps, Steps),
}

pub struct Fair<'u> {
    pub unfolding: &'u Unfolding<'u>,
    constraints: Vec<Constraint>,
}

impl<'u> Fair<'u> {
    pub fn new(unfolding: &'u Unfolding, fairness: &[Fairness], violations: &Facts) -> Self {
        let constraints = fairness.iter().map(|fairness| match &fairness.kind {
            FairnessKind::Often(condition) => Constraint::Often(violations[condition]),
            FairnessKind::Weak(waiting, served) => Constraint::Weak(Steps::of(waiting), Steps::of(served)),
            FairnessKind::Strong(steps) => Constraint::Strong(Steps::of(steps)),
            FairnessKind::Response(cause, effect) => Constraint::Response(Steps::of(cause), Steps::of(effect)),
        });
        Self { unfolding, constraints: constraints.collect() }
    }

    fn enables(&self, node: Node, steps: &Steps) -> bool {
        self.graph().edges(node).iter().any(|edge| steps.has(edge))
    }
}

impl Runs for Fair<'_> {
    fn graph(&self) -> &Graph {
        &self.unfolding.graph
    }

    fn constraints(&self) -> usize {
        self.constraints.len()
    }

    fn is_met_by(&self, constraint: usize, source: Node, edge: &Edge) -> bool {
        match &self.constraints[constraint] {
            Constraint::Often(violation) => !self.unfolding.has(source, *violation),
            Constraint::Weak(waiting, served) => served.has(edge) || !self.enables(source, waiting),
            Constraint::Strong(steps) | Constraint::Response(_, steps) => steps.has(edge),
        }
    }

    fn is_raised_by(&self, constraint: usize, source: Node, edge: &Edge) -> bool {
        match &self.constraints[constraint] {
            Constraint::Often(_) | Constraint::Weak(..) => true,
            Constraint::Strong(steps) => self.enables(source, steps),
            Constraint::Response(cause, _) => cause.has(edge),
        }
    }
}
