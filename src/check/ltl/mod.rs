//! LTL on the fly. The product grows breadth-first, and is searched for a lasso each time that it has
//! grown severalfold. So a failure near the start is found early, and its lasso is short.

mod automaton;
mod product;

use itertools::Itertools;

pub use automaton::Automaton;
pub use product::Product;

use super::evidence::{Decision, Evidence, statement};
use super::plan::Plan;
use super::runs::{self, Fair, Route};
use super::temporal::next_checkpoint;
use crate::ir::Formula;
use crate::search::{Node, Stop, Unfolding};

/// So many leaves of a formula have their values noted along a counterexample.
const MOST_LEAVES_NOTED: usize = 8;

/// The formula's leaves must all be atoms.
pub fn decide(formula: &Formula, plan: &Plan, unfolding: &mut Unfolding) -> Result<Decision, Stop> {
    // Automata for the parts are far smaller than one for the whole.
    if let Formula::And(operands) = formula.peeled() {
        let mut undecided = None;
        for operand in operands {
            match decide(operand, plan, unfolding) {
                Ok((true, _)) => {}
                Ok(refuted) => return Ok(refuted),
                Err(stop) => undecided = Some(stop),
            }
        }
        return undecided.map_or(Ok((true, None)), Err);
    }
    let mut product = Product::new(Automaton::new(formula, false), plan.model.commands.len())?;
    let Some(route) = find_run(&mut product, plan, unfolding)? else { return Ok((true, None)) };
    let unfolding = &*unfolding;
    let leaves =
        product.automaton.leaves.iter().filter(|leaf| leaf.atoms()[0].constant().is_none()).take(MOST_LEAVES_NOTED);
    let values = leaves.map(|leaf| (*leaf, move |node| plan.holds(leaf.atoms()[0], node, unfolding)));
    Ok((false, Some(noting_changes(route, values, statement(formula, false)))))
}

pub fn has_fair_run(plan: &Plan, unfolding: &mut Unfolding) -> Result<bool, Stop> {
    let anything = Formula::constant(true);
    let mut product = Product::new(Automaton::new(&anything, true), plan.model.commands.len())?;
    Ok(find_run(&mut product, plan, unfolding)?.is_some())
}

/// A fair run that the automaton accepts, or the start of one.
fn find_run(product: &mut Product, plan: &Plan, unfolding: &mut Unfolding) -> Result<Option<Route>, Stop> {
    let tests = product.automaton.leaves.iter().map(|leaf| plan.test(leaf.atoms()[0])).collect_vec();
    let starts = unfolding.initial.iter().map(|state| product.node(*state, 0)).collect_vec();
    let mut checkpoint = next_checkpoint(0);
    loop {
        let batch = product.next_batch();
        let outcome = unfolding.expand(product.origins[batch.clone()].iter().map(|(state, _)| *state));
        let outcome = outcome.and_then(|()| unfolding.afford(product.bytes()));
        let known = product.origins.len();
        if outcome.is_ok() {
            product.expand(batch, &unfolding.graph, |leaf, state| tests[leaf].holds(state, unfolding))?;
        }
        let is_done = |node: Node| product.automaton.owes_nothing(product.origins[node as usize].1);
        if plan.model.fairness.is_empty() && (known..product.origins.len()).any(|node| is_done(node as Node)) {
            // The automaton has read the state before the last.
            let mut path =
                runs::path_to(&product.graph, &starts, |_| true, is_done).expect("every node can be reached");
            path.edges.pop();
            return Ok(Some(product.project(&path)));
        }
        let is_complete = product.next_batch().is_empty();
        if is_complete || product.expanded >= checkpoint || outcome == Err(Stop::MaxStates) {
            product.graph.grow_to(product.origins.len())?;
            let (fair, hopeful) =
                (Fair::new(unfolding, &plan.model.fairness, &plan.violations), product.hopeful(unfolding.progress)?);
            let lasso = runs::lasso(&product.accepted(&fair), &starts, |_| true, &hopeful, unfolding.progress)?;
            if lasso.is_some() || is_complete {
                return Ok(lasso.map(|lasso| product.project(&lasso)));
            }
            checkpoint = next_checkpoint(product.expanded);
        }
        outcome?;
    }
}

/// A run, with the value of each leaf at its start and wherever it changes.
pub fn noting_changes<'f>(
    route: Route,
    leaves: impl Iterator<Item = (&'f Formula, impl Fn(Node) -> bool)>,
    verdict: String,
) -> Evidence {
    let states = std::iter::once(route.start).chain(route.edges.iter().map(|edge| edge.target)).collect_vec();
    let shown = &states[..states.len() - usize::from(route.loop_from.is_some())];
    let mut notes = Vec::new();
    for (leaf, value) in leaves {
        let changes =
            shown.iter().map(|state| value(*state)).enumerate().dedup_by(|(_, before), (_, after)| before == after);
        notes.extend(changes.map(|(after, value)| (after, statement(leaf, value))));
    }
    notes.sort_by_key(|(after, _)| *after);
    notes.extend(
        route.loop_from.is_none().then(|| (route.edges.len(), format!("whatever follows, {verdict} of this run"))),
    );
    Evidence { notes, ..route.into() }
}
