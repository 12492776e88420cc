//! CTL with fairness, by labelling the states of a graph.
//!
//! As in NuSMV, path quantifiers range over fair runs, and a property holds if it does in every
//! initial state that has one.

mod evidence;
mod fair;

use std::collections::HashMap;
use std::rc::Rc;

use fixedbitset::FixedBitSet;

use crate::ir::{Expr, Fact, Formula, Model};
use crate::search::{Graph, Node, Progress, Stop};
pub use evidence::Evidence;
use fair::Constraints;

pub struct Checker<'c> {
    graph: &'c Graph,
    violations: &'c HashMap<Expr, Fact>,
    constraints: Constraints<'c>,
    /// The states that have a fair run.
    fair: FixedBitSet,
    progress: &'c Progress,
}

/// The states where a formula has a given truth value, and why.
struct Label<'f> {
    formula: &'f Formula,
    value: bool,
    states: FixedBitSet,
    reason: Reason<'f>,
}

enum Reason<'f> {
    /// The state itself shows it.
    Atom,
    /// No run shows the opposite, whose label this is.
    NoRun(Rc<Label<'f>>),
    All(Vec<Rc<Label<'f>>>),
    Any(Vec<Rc<Label<'f>>>),
    Next(Rc<Label<'f>>),
    /// A run reaches the second, through states of the first if there is one.
    Until(Option<Rc<Label<'f>>>, Rc<Label<'f>>),
    Always(Rc<Label<'f>>),
}

/// The most that checking a formula needs beside the graph.
pub fn bytes_per_node(formula: &Formula) -> u64 {
    fn size(formula: &Formula) -> u64 {
        1 + formula.children().into_iter().map(size).sum::<u64>()
    }
    fair::BYTES_PER_NODE + size(formula).div_ceil(2)
}

impl<'c> Checker<'c> {
    pub fn new(
        graph: &'c Graph,
        model: &Model,
        violations: &'c HashMap<Expr, Fact>,
        progress: &'c Progress,
    ) -> Result<Self, Stop> {
        let mut everything = FixedBitSet::with_capacity(graph.nodes());
        everything.insert_range(..);
        let mut checker = Self {
            graph,
            violations,
            constraints: Constraints::new(graph, model, violations),
            fair: everything,
            progress,
        };
        if !model.fairness.is_empty() {
            checker.fair = checker.always(&checker.fair)?;
        }
        Ok(checker)
    }

    pub fn has_fair_run(&self) -> bool {
        !self.starts(&self.fair).is_empty()
    }

    /// Whether the formula holds. Evidence comes with every failure, and with a claim that a run exists.
    pub fn decide(&self, formula: &Formula) -> Result<(bool, Option<Evidence>), Stop> {
        let refuted = self.label(formula, false)?;
        let starts = self.starts(&refuted.states);
        if !starts.is_empty() {
            return Ok((false, Some(self.explain(&refuted, &starts)?)));
        }
        let Reason::NoRun(confirmed) = &refuted.reason else { return Ok((true, None)) };
        Ok((true, Some(self.explain(confirmed, &self.starts(&self.fair))?)))
    }

    fn starts(&self, among: &FixedBitSet) -> Vec<Node> {
        self.graph.initial.iter().copied().filter(|node| among[*node as usize] && self.fair[*node as usize]).collect()
    }

    fn label<'f>(&self, formula: &'f Formula, value: bool) -> Result<Rc<Label<'f>>, Stop> {
        let junction =
            |is_and: bool, operands| if is_and == value { Reason::All(operands) } else { Reason::Any(operands) };
        let reason = match formula {
            Formula::Atom(_) => Reason::Atom,
            Formula::Not(operand) => return self.label(operand, !value),
            Formula::And(operands) | Formula::Or(operands) => {
                let operands = operands.iter().map(|operand| self.label(operand, value));
                junction(matches!(formula, Formula::And(_)), operands.collect::<Result<_, _>>()?)
            }
            Formula::Implies(premise, conclusion) => {
                junction(false, vec![self.label(premise, !value)?, self.label(conclusion, value)?])
            }
            Formula::OnAllPaths(_) if value => Reason::NoRun(self.label(formula, false)?),
            Formula::OnSomePath(_) if !value => Reason::NoRun(self.label(formula, true)?),
            // From here on, the claim is that some run gives the path formula this value.
            Formula::OnAllPaths(path) | Formula::OnSomePath(path) => match (&**path, value) {
                (Formula::Next(operand), _) => Reason::Next(self.label(operand, value)?),
                (Formula::Eventually(operand), true) | (Formula::Always(operand), false) => {
                    Reason::Until(None, self.label(operand, value)?)
                }
                (Formula::Always(operand), true) | (Formula::Eventually(operand), false) => {
                    Reason::Always(self.label(operand, value)?)
                }
                (Formula::Until(before, goal), true) => {
                    Reason::Until(Some(self.label(before, true)?), self.label(goal, true)?)
                }
                (Formula::Until(before, goal), false) => {
                    let unreached = self.label(goal, false)?;
                    let broken = self.with_states(
                        formula,
                        value,
                        Reason::All(vec![self.label(before, false)?, unreached.clone()]),
                    )?;
                    let ways = [Reason::Until(Some(unreached.clone()), broken), Reason::Always(unreached)];
                    Reason::Any(
                        ways.into_iter().map(|way| self.with_states(formula, value, way)).collect::<Result<_, _>>()?,
                    )
                }
                _ => unreachable!("in CTL a quantifier stands on a temporal operator"),
            },
            _ => unreachable!("not a CTL state formula"),
        };
        self.with_states(formula, value, reason)
    }

    fn with_states<'f>(&self, formula: &'f Formula, value: bool, reason: Reason<'f>) -> Result<Rc<Label<'f>>, Stop> {
        self.progress.proceed()?;
        let mut states = FixedBitSet::with_capacity(self.graph.nodes());
        match &reason {
            Reason::Atom => {
                let violation = self.violations[formula.atoms()[0]];
                states.extend((0..self.graph.nodes()).filter(|node| self.graph.has(*node as Node, violation) != value));
            }
            Reason::NoRun(opposite) => {
                states.union_with(&opposite.states);
                states.toggle_range(..);
            }
            Reason::All(operands) => {
                states.insert_range(..);
                operands.iter().for_each(|operand| states.intersect_with(&operand.states));
            }
            Reason::Any(operands) => operands.iter().for_each(|operand| states.union_with(&operand.states)),
            Reason::Next(operand) => {
                let sources = operand.states.intersection(&self.fair).flat_map(|node| self.graph.sources(node as Node));
                states.extend(sources.map(|source| *source as usize));
            }
            Reason::Until(before, goal) => {
                states = self.reaching(&goal.states & &self.fair, before.as_ref().map(|own| &own.states))?
            }
            Reason::Always(operand) => states = self.always(&operand.states)?,
        }
        Ok(Rc::new(Label { formula, value, states, reason }))
    }

    /// The states that can reach the goal, through the given states or through any.
    fn reaching(&self, mut reached: FixedBitSet, through: Option<&FixedBitSet>) -> Result<FixedBitSet, Stop> {
        let mut pending: Vec<_> = reached.ones().map(|node| node as Node).collect();
        while let Some(node) = pending.pop() {
            self.progress.proceed()?;
            for &source in self.graph.sources(node) {
                if through.is_none_or(|through| through[source as usize]) && !reached.put(source as usize) {
                    pending.push(source);
                }
            }
        }
        Ok(reached)
    }

    /// The states with a fair run that stays within a set.
    fn always(&self, within: &FixedBitSet) -> Result<FixedBitSet, Stop> {
        let mut looping = FixedBitSet::with_capacity(self.graph.nodes());
        self.constraints.fair_components(within, self.progress, |nodes, _| {
            looping.extend(nodes.iter().map(|node| *node as usize))
        })?;
        self.reaching(looping, Some(within))
    }
}
