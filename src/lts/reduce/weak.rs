//! Weak bisimilarity is strong bisimilarity of the steps that skip internal ones.

use super::Equivalence;
use crate::lts::{Budget, Lts, State, TAU, Transition};
use crate::search::Stop;

impl Lts {
    /// Has a step for each weak one, the empty one included. Internal steps must go to lower states.
    pub(super) fn saturated(&self, budget: Budget) -> Result<Self, Stop> {
        let (mut closures, mut row) = (Self::new(Vec::new(), 0), Vec::new());
        for state in self.states() {
            row.push(Transition { label: TAU, target: state });
            row.extend(self.internal_targets(state).flat_map(|target| closures.from(target)));
            closures.push(&mut row);
            budget.afford(closures.transition_count())?;
        }
        let mut weak = Self::new(self.labels.clone(), self.initial);
        for state in self.states() {
            row.push(Transition { label: TAU, target: state });
            for &Transition { label, target } in self.from(state) {
                match label {
                    TAU => row.extend(weak.from(target)),
                    // Where a state may diverge matters, and not where it is then.
                    _ if label == self.divergence() => row.push(Transition { label, target: 0 }),
                    _ => row.extend(closures.from(target).iter().map(|end| Transition { label, ..*end })),
                }
                budget.afford(closures.transition_count() + weak.transition_count() + row.len())?;
            }
            weak.push(&mut row);
        }
        Ok(weak)
    }

    fn internal_targets(&self, state: State) -> impl Iterator<Item = State> {
        self.from(state).iter().filter(|step| step.label == TAU).map(|step| step.target)
    }

    pub(super) fn weakly_minimal(&self, modulo: Equivalence, budget: Budget) -> Result<Self, Stop> {
        let (weak, numbers) = self.prepared(modulo, budget)?;
        let blocks = weak.classes(false, budget)?;
        let block = |state: State| blocks[numbers[state as usize] as usize];
        let (mut merged, count) = (Vec::new(), blocks.iter().max().map_or(0, |last| *last as usize + 1));
        for state in self.states() {
            let kept = self
                .from(state)
                .iter()
                .filter(|step| step.label != TAU || step.target == state || block(step.target) != block(state));
            merged.extend(kept.map(|step| (block(state), Transition { target: block(step.target), ..*step })));
        }
        let merged = Self::of_transitions(self.labels.clone(), block(self.initial), count, merged.iter());
        merged.tidied().without_internal_cycles(true).0.without_shortcuts(budget)
    }

    /// Drops each step that others add up to.
    fn without_shortcuts(&self, budget: Budget) -> Result<Self, Stop> {
        let weak = self.saturated(budget)?;
        let has = |state, step: Transition| weak.from(state).binary_search(&step).is_ok();
        let (mut pruned, mut row) = (Self::new(self.labels.clone(), self.initial), Vec::new());
        for state in self.states() {
            for &step in self.from(state) {
                let makes_it = |other: &Transition| {
                    *other != step
                        && ((other.label == TAU && has(other.target, step))
                            || (other.label == step.label && has(other.target, Transition { label: TAU, ..step })))
                };
                if step.label == self.divergence() {
                    row.push(Transition { label: TAU, target: state });
                } else if !self.from(state).iter().any(makes_it) {
                    row.push(step);
                }
            }
            pruned.push(&mut row);
            budget.afford(0)?;
        }
        Ok(pruned)
    }
}
