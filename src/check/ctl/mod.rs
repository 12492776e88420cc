//! Any formula about states, with fairness, by labelling the whole graph. This is for what neither a
//! game nor one automaton can decide: fair CTL, CTL*, and their mixtures with the mu-calculus.
//!
//! As in NuSMV, path quantifiers range over fair runs, and a property holds if it does in every
//! initial state that has one.

mod explain;

use std::cell::RefCell;
use std::rc::Rc;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::evidence::Decision;
use super::ltl::{Automaton, Product};
use super::plan::Plan;
use super::runs::{self, Fair, Steps};
use crate::ir::Formula;
use crate::search::{Edge, Graph, Node, Progress, Stop, Unfolding};

pub struct Checker<'c> {
    plan: &'c Plan,
    graph: &'c Graph,
    fair: Fair<'c>,
    /// The states that have a fair run.
    fair_states: FixedBitSet,
    /// Where each variable of the enclosing fixpoints is true, so far.
    variables: RefCell<Vec<(String, FixedBitSet)>>,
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
    /// There is no more to say than that it is so.
    State,
    /// No run shows the opposite, whose label this is.
    NoRun(Rc<Label<'f>>),
    All(Vec<Rc<Label<'f>>>),
    Any(Vec<Rc<Label<'f>>>),
    /// One of some steps leads there; with no set, the first step of a fair run.
    Next(Option<Steps>, Rc<Label<'f>>),
    /// A run reaches the second, through states of the first if there is one.
    Until(Option<Rc<Label<'f>>>, Rc<Label<'f>>),
    Always(Rc<Label<'f>>),
    /// A run gives a path formula the label's value. With it, where each of its leaves is true.
    Run(&'f Formula, Vec<Rc<Label<'f>>>),
}

type Labelled<'f> = Result<Rc<Label<'f>>, Stop>;

impl<'c> Checker<'c> {
    /// The unfolding must be complete.
    pub fn new(plan: &'c Plan, unfolding: &'c Unfolding) -> Result<Self, Stop> {
        let (graph, progress) = (&unfolding.graph, unfolding.progress);
        unfolding.afford(graph.bytes() + runs::BYTES_PER_NODE * graph.nodes() as u64)?;
        let fair = Fair::new(unfolding, &plan.model.fairness, &plan.violations);
        let mut checker =
            Self { plan, graph, fair, fair_states: runs::everything(graph), variables: RefCell::default(), progress };
        if !plan.model.fairness.is_empty() {
            checker.fair_states = checker.always(&checker.fair_states)?;
        }
        Ok(checker)
    }

    pub fn has_fair_run(&self) -> bool {
        !self.starts(&self.fair_states).is_empty()
    }

    /// Evidence comes with every failure, and with a claim that a run exists.
    pub fn decide(&self, formula: &Formula) -> Result<Decision, Stop> {
        self.fair.unfolding.afford(
            self.graph.bytes() + (runs::BYTES_PER_NODE + formula.size() as u64 / 2) * self.graph.nodes() as u64,
        )?;
        let refuted = self.label(formula.peeled(), false)?;
        let starts = self.starts(&refuted.states);
        if !starts.is_empty() {
            return Ok((false, Some(self.explain(&refuted, &starts)?)));
        }
        let Reason::NoRun(confirmed) = &refuted.reason else { return Ok((true, None)) };
        Ok((true, Some(self.explain(confirmed, &self.starts(&self.fair_states))?)))
    }

    fn starts(&self, among: &FixedBitSet) -> Vec<Node> {
        self.fair
            .unfolding
            .initial
            .iter()
            .copied()
            .filter(|node| among[*node as usize] && self.fair_states[*node as usize])
            .collect()
    }

    fn label<'f>(&self, formula: &'f Formula, value: bool) -> Labelled<'f> {
        let junction =
            |is_and: bool, operands| if is_and == value { Reason::All(operands) } else { Reason::Any(operands) };
        let reason = match formula {
            Formula::Not(operand) => return self.label(operand, !value),
            Formula::Written(_, inner) => Reason::All(vec![self.label(inner, value)?]),
            Formula::And(operands) | Formula::Or(operands) => junction(
                matches!(formula, Formula::And(_)),
                operands.iter().map(|operand| self.label(operand, value)).try_collect()?,
            ),
            Formula::Implies(premise, conclusion) => {
                junction(false, vec![self.label(premise, !value)?, self.label(conclusion, value)?])
            }
            Formula::OnAllPaths(_) | Formula::AfterEvery(..) if value => Reason::NoRun(self.label(formula, false)?),
            Formula::OnSomePath(_) | Formula::AfterSome(..) if !value => Reason::NoRun(self.label(formula, true)?),
            // From here on, the claim is that some step or some run gives the operand this value.
            Formula::AfterEvery(actions, body) | Formula::AfterSome(actions, body) => {
                Reason::Next(Some(Steps::of(&actions.steps)), self.label(body, value)?)
            }
            Formula::OnAllPaths(path) | Formula::OnSomePath(path) => match formula.as_ctl() {
                Some((_, operator, is_negated)) => {
                    self.reason_for_a_run(formula, value, operator, value != is_negated)?
                }
                None => Reason::Run(
                    path,
                    Automaton::new(path, value).leaves.into_iter().map(|leaf| self.label(leaf, true)).try_collect()?,
                ),
            },
            _ => Reason::State,
        };
        self.with_states(formula, value, reason)
    }

    /// Why some run gives one temporal operator the value `wanted`.
    fn reason_for_a_run<'f>(
        &self,
        formula: &'f Formula,
        value: bool,
        operator: &'f Formula,
        wanted: bool,
    ) -> Result<Reason<'f>, Stop> {
        Ok(match (operator, wanted) {
            (Formula::Next(operand), _) => Reason::Next(None, self.label(operand, wanted)?),
            (Formula::Eventually(operand), true) | (Formula::Always(operand), false) => {
                Reason::Until(None, self.label(operand, wanted)?)
            }
            (Formula::Always(operand), true) | (Formula::Eventually(operand), false) => {
                Reason::Always(self.label(operand, wanted)?)
            }
            (Formula::Until(before, goal), true) => {
                Reason::Until(Some(self.label(before, true)?), self.label(goal, true)?)
            }
            (Formula::Until(before, goal), false) => {
                let unreached = self.label(goal, false)?;
                let broken =
                    self.with_states(formula, value, Reason::All(vec![self.label(before, false)?, unreached.clone()]))?;
                let ways = [Reason::Until(Some(unreached.clone()), broken), Reason::Always(unreached)];
                Reason::Any(ways.into_iter().map(|way| self.with_states(formula, value, way)).try_collect()?)
            }
            _ => unreachable!("CTL has no other operator"),
        })
    }

    fn with_states<'f>(&self, formula: &'f Formula, value: bool, reason: Reason<'f>) -> Labelled<'f> {
        self.progress.proceed()?;
        let mut states = FixedBitSet::with_capacity(self.graph.nodes());
        match &reason {
            Reason::State => {
                states = self.where_true(formula)?;
                states.toggle_range(..if value { 0 } else { self.graph.nodes() });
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
            Reason::Next(steps, operand) => {
                states = self.those(|node| {
                    self.graph.edges(node).iter().any(|edge| self.leads_to(steps.as_ref(), edge, operand))
                });
            }
            Reason::Until(before, goal) => {
                states = runs::reaching(
                    self.graph,
                    &goal.states & &self.fair_states,
                    before.as_ref().map(|own| &own.states),
                    self.progress,
                )?;
            }
            Reason::Always(operand) => states = self.always(&operand.states)?,
            Reason::Run(path, leaves) => {
                let (product, starts) = self.product(path, value, leaves, 0..self.graph.nodes() as Node)?;
                self.fair.unfolding.afford(2 * product.bytes())?;
                let looping =
                    runs::looping(&product.accepted(&self.fair), &product.hopeful(self.progress)?, self.progress)?;
                let accepted = runs::reaching(&product.graph, looping, None, self.progress)?;
                states = self.those(|node| accepted[starts[node as usize] as usize]);
            }
        }
        Ok(Rc::new(Label { formula, value, states, reason }))
    }

    fn those(&self, test: impl Fn(Node) -> bool) -> FixedBitSet {
        let mut states = FixedBitSet::with_capacity(self.graph.nodes());
        states.extend((0..self.graph.nodes()).filter(|node| test(*node as Node)));
        states
    }

    fn leads_to(&self, steps: Option<&Steps>, edge: &Edge, goal: &Label) -> bool {
        goal.states[edge.target as usize]
            && steps.map_or(self.fair_states[edge.target as usize], |steps| steps.has(edge))
    }

    /// For an atom, a variable or a fixpoint.
    fn where_true(&self, formula: &Formula) -> Result<FixedBitSet, Stop> {
        let (name, body) = match formula {
            Formula::Least(name, body) | Formula::Greatest(name, body) => (name, body),
            Formula::Recurse(name) => {
                return Ok(self
                    .variables
                    .borrow()
                    .iter()
                    .rfind(|(own, _)| own == name)
                    .expect("a formula is closed")
                    .1
                    .clone());
            }
            _ => {
                let test = self.plan.test(formula.atoms()[0]);
                return Ok(self.those(|node| test.holds(node, self.fair.unfolding)));
            }
        };
        let mut states = self.those(|_| matches!(formula, Formula::Greatest(..)));
        loop {
            self.variables.borrow_mut().push((name.clone(), states));
            states = self.label(body, true)?.states.clone();
            if self.variables.borrow_mut().pop().is_some_and(|(_, before)| before == states) {
                return Ok(states);
            }
        }
    }

    /// The whole product for a path formula from some states, and the node of each.
    fn product<'f>(
        &self,
        path: &'f Formula,
        value: bool,
        leaves: &[Rc<Label>],
        states: impl Iterator<Item = Node>,
    ) -> Result<(Product<'f>, Vec<Node>), Stop> {
        let mut product = Product::new(Automaton::new(path, value), self.plan.model.commands.len())?;
        let starts = states.map(|state| product.node(state, 0)).collect();
        while !product.next_batch().is_empty() {
            self.fair.unfolding.afford(self.graph.bytes() + product.bytes())?;
            product.expand(product.next_batch(), self.graph, |leaf, state| leaves[leaf].states[state as usize])?;
        }
        Ok((product, starts))
    }

    /// The states with a fair run that stays within a set.
    fn always(&self, within: &FixedBitSet) -> Result<FixedBitSet, Stop> {
        runs::reaching(self.graph, runs::looping(&self.fair, within, self.progress)?, Some(within), self.progress)
    }
}
