//! The path or lasso behind a label.

use itertools::Itertools;

use super::{Checker, Label, Reason};
use crate::check::evidence::{Evidence, statement};
use crate::check::ltl;
use crate::check::runs::{self, Route};
use crate::search::{Node, Stop};

/// Of the disjuncts that could explain a state, so many are tried for the shortest.
const MOST_ALTERNATIVES: usize = 32;
const PROMISED: &str = "the labels promise a run";

impl Label<'_> {
    fn has(&self, node: Node) -> bool {
        self.states[node as usize]
    }

    fn statement(&self) -> String {
        statement(self.formula, self.value)
    }

    /// Whether a run from the state is part of the explanation.
    fn needs_a_run(&self, node: Node) -> bool {
        match &self.reason {
            Reason::State | Reason::NoRun(_) => false,
            Reason::All(operands) => operands.iter().any(|operand| operand.needs_a_run(node)),
            Reason::Any(operands) => {
                operands.iter().filter(|operand| operand.has(node)).all(|operand| operand.needs_a_run(node))
            }
            Reason::Next(..) | Reason::Until(..) | Reason::Always(_) | Reason::Run(..) => true,
        }
    }
}

impl Checker<'_> {
    /// Shows why a label is on one of `starts`, all of which have it.
    pub(super) fn explain(&self, label: &Label, starts: &[Node]) -> Result<Evidence, Stop> {
        let is_goal = |goal: &Label, node: Node| goal.has(node) && self.fair_states[node as usize];
        let on_to =
            |path: Evidence, goal: &Label| Ok(self.explain(goal, &[path.route.end()])?).map(|rest| path.then(rest));
        let here = || Evidence::from(Route::at(starts[0]));
        match &label.reason {
            Reason::State => Ok(here().noting_first([label.statement()])),
            Reason::NoRun(_) => {
                let why = if label.value { "no run from here breaks it" } else { "no run from here fulfils it" };
                Ok(here().noting_first([format!("{}: {why}", label.statement())]))
            }
            Reason::All(operands) => {
                // One run can follow only one of the operands.
                let followed =
                    operands.iter().position(|operand| operand.needs_a_run(starts[0])).unwrap_or(operands.len() - 1);
                let others = operands.iter().enumerate().filter(|(index, _)| *index != followed);
                Ok(self
                    .explain(&operands[followed], starts)?
                    .noting_first(others.map(|(_, operand)| operand.statement())))
            }
            Reason::Any(operands) => {
                let options = operands
                    .iter()
                    .map(|operand| (operand, starts.iter().copied().filter(|node| operand.has(*node)).collect_vec()));
                let options = options.filter(|(_, starts)| !starts.is_empty()).take(MOST_ALTERNATIVES);
                let explanations: Vec<_> =
                    options.map(|(operand, starts)| self.explain(operand, &starts)).try_collect()?;
                Ok(explanations
                    .into_iter()
                    .min_by_key(|own| own.route.edges.len())
                    .expect("a disjunct is true where the whole is"))
            }
            Reason::Next(steps, operand) => {
                let step = runs::shortest(
                    self.graph,
                    &starts[..1],
                    |_, _| false,
                    |_, edge| self.leads_to(steps.as_ref(), edge, operand),
                );
                on_to(step.expect(PROMISED).into(), operand)
            }
            Reason::Until(before, goal) => {
                let path = runs::path_to(self.graph, starts, |node| label.has(node), |node| is_goal(goal, node))
                    .expect(PROMISED);
                let meanwhile = before
                    .as_ref()
                    .filter(|_| !path.edges.is_empty())
                    .map(|before| format!("on the way, {}", before.statement()));
                on_to(Evidence::from(path).noting_first(meanwhile), goal)
            }
            Reason::Always(operand) => {
                let lasso = runs::lasso(&self.fair, starts, |node| operand.has(node), &operand.states, self.progress)?;
                Ok(Evidence::from(lasso.expect(PROMISED))
                    .noting_first([format!("from here on, {} for ever", operand.statement())]))
            }
            Reason::Run(path, leaves) => {
                let (product, starts) = self.product(path, label.value, leaves, starts.iter().copied())?;
                let lasso = runs::lasso(
                    &product.accepted(&self.fair),
                    &starts,
                    |_| true,
                    &product.hopeful(self.progress)?,
                    self.progress,
                )?;
                let values =
                    product.automaton.leaves.iter().zip(leaves).map(|(leaf, own)| (*leaf, |node| own.has(node)));
                let evidence = ltl::noting_changes(product.project(&lasso.expect(PROMISED)), values, String::new());
                Ok(evidence.noting_first([format!("on the run from here, {}", statement(path, label.value))]))
            }
        }
    }
}
