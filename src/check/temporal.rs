//! Picks the way to decide a temporal property.

use super::evidence::Decision;
use super::game::{self, Board};
use super::ltl::{self, Automaton};
use super::plan::Plan;
use super::{Halt, ctl};
use crate::ir::{Formula, Logic, Property};
use crate::search::Unfolding;

/// When a local check next looks for its answer, having explored so much. It waits longer as looking costs more.
pub fn next_checkpoint(explored: usize) -> usize {
    (explored * if explored < 1 << 16 { 2 } else { 6 }).max(16)
}

pub fn is_a_game(property: &Property, plan: &Plan) -> bool {
    Board::can_play(&property.formula) && (plan.model.fairness.is_empty() || !property.is_about_runs())
}

pub fn decide(property: &Property, plan: &Plan, unfolding: &mut Unfolding) -> Result<Decision, Halt> {
    let formula = &property.formula;
    if is_a_game(property, plan) {
        return Ok(game::decide(formula, plan, unfolding)?);
    }
    let is_linear = property.logic == Logic::Ltl;
    if is_linear && Automaton::new(formula, false).leaves.iter().all(|leaf| matches!(leaf.peeled(), Formula::Atom(_))) {
        return match ltl::decide(formula, plan, unfolding)? {
            (true, _) if !plan.model.fairness.is_empty() && !ltl::has_fair_run(plan, unfolding)? => {
                Err(Halt::NoFairRun)
            }
            decision => Ok(decision),
        };
    }
    unfolding.complete()?;
    let checker = ctl::Checker::new(plan, unfolding)?;
    if !checker.has_fair_run() {
        return Err(Halt::NoFairRun);
    }
    Ok(if is_linear {
        checker.decide(&Formula::OnAllPaths(formula.clone().into()))?
    } else {
        checker.decide(formula)?
    })
}
