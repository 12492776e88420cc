//! Normal forms for the equivalences that look at traces, and at what can be refused or diverge after each.

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::Equivalence;
use crate::lts::{Budget, Label, Lts, State, System, TAU, Transition};
use crate::search::Stop;

/// What is seen of the states that one trace leads to, apart from their steps.
#[derive(Default, PartialEq, Eq, Hash)]
struct Mark {
    acceptances: Vec<Vec<Label>>,
    diverges: bool,
}

/// The states that internal steps lead to from some, those included, in order.
pub fn closure(system: &mut impl System, mut states: Vec<State>) -> Result<Vec<State>, Stop> {
    let mut seen = FxHashSet::default();
    states.retain(|state| seen.insert(*state));
    let mut next = 0;
    while let Some(&state) = states.get(next) {
        let steps = system.steps(state)?.iter().filter(|step| step.label == TAU);
        states.extend(steps.map(|step| step.target).filter(|target| seen.insert(*target)));
        next += 1;
    }
    states.sort_unstable();
    Ok(states)
}

/// The least of the sets of actions that the stable ones among some states offer.
pub fn acceptances(system: &mut impl System, states: &[State]) -> Result<Vec<Vec<Label>>, Stop> {
    let mut offers = Vec::new();
    for state in states {
        let offer = system.steps(*state)?.iter().map(|step| step.label).sorted_unstable().dedup().collect_vec();
        offers.extend(Some(offer).filter(|offer| offer.first() != Some(&TAU)));
    }
    offers.sort_unstable_by(|one, other| (one.len(), one).cmp(&(other.len(), other)));
    let mut least: Vec<Vec<Label>> = Vec::new();
    for offer in offers {
        if !least.iter().any(|smaller| smaller.iter().all(|label| offer.binary_search(label).is_ok())) {
            least.push(offer);
        }
    }
    Ok(least)
}

impl Lts {
    pub(super) fn normal_form(&self, modulo: Equivalence, budget: Budget) -> Result<Self, Stop> {
        let (marked, marks) = self.determinised(modulo, budget)?;
        let blocks = marked.classes(false, budget)?;
        let unfolded = marked.with_marks_as_steps(&marks, &blocks).shrunk(Equivalence::Strong, budget)?;
        Ok(if modulo == Equivalence::Cffd && !self.is_stable(self.initial) {
            unfolded.made_unstable()
        } else {
            unfolded
        })
    }

    /// Has a state for each set that a trace leads to. Its last step is a loop, whose label past the others is its mark.
    fn determinised(&self, modulo: Equivalence, budget: Budget) -> Result<(Self, IndexSet<Mark>), Stop> {
        let (skips_internal, diverging) = (modulo != Equivalence::Trace, self.on_internal_cycles());
        let close = |states: Vec<State>| if skips_internal { closure(&mut { self }, states) } else { Ok(states) };
        let mut subsets: IndexSet<_, FxBuildHasher> = [close(vec![self.initial])?].into_iter().collect();
        let (mut marked, mut marks, mut held) = (Self::new(self.labels.clone(), 0), IndexSet::new(), 0);
        while let Some(subset) = subsets.get_index(marked.states().len()) {
            let diverges = subset.iter().any(|state| diverging[*state as usize]);
            let is_chaos = diverges && modulo == Equivalence::FailuresDivergences;
            let mark = match modulo {
                Equivalence::Trace | Equivalence::WeakTrace => Mark::default(),
                _ if is_chaos => Mark { acceptances: Vec::new(), diverges },
                _ => {
                    let acceptances = acceptances(&mut { self }, subset)?;
                    // With no stable state, only a loop keeps the node from having a failure.
                    Mark { diverges: acceptances.is_empty() || (diverges && modulo == Equivalence::Cffd), acceptances }
                }
            };
            let steps = subset.iter().flat_map(|state| self.from(*state)).copied();
            let steps = steps.filter(|step| !is_chaos && (step.label != TAU || !skips_internal));
            let label = self.divergence() + marks.insert_full(mark).0 as Label;
            let mut row = vec![Transition { label, target: marked.states().end }];
            for alike in steps.sorted_unstable().dedup().collect_vec().chunk_by(|one, other| one.label == other.label) {
                let targets = close(alike.iter().map(|step| step.target).collect())?;
                let size = targets.len();
                let (target, is_new) = subsets.insert_full(targets);
                held += if is_new { 4 + size / 4 } else { 1 };
                row.push(Transition { label: alike[0].label, target: target as State });
            }
            marked.push(&mut row);
            budget.afford(held)?;
        }
        Ok((marked, marks))
    }

    /// Each acceptance set becomes a stable state, which takes over its actions, and a divergence becomes a loop.
    fn with_marks_as_steps(&self, marks: &IndexSet<Mark>, blocks: &[u32]) -> Self {
        let (mut all, mut count) = (Vec::new(), self.states().end);
        for state in self.states().unique_by(|state| blocks[*state as usize]) {
            let (mark, steps) = self.from(state).split_last().expect("every state is marked");
            let Mark { acceptances, diverges } = &marks[(mark.label - self.divergence()) as usize];
            let own = blocks[state as usize];
            let steps = steps.iter().map(|step| Transition { target: blocks[step.target as usize], ..*step });
            let is_plain = !diverges && matches!(&acceptances[..], [only] if only.len() == steps.len());
            let acceptances = if is_plain { &[] } else { &acceptances[..] };
            let takes = |set: &Vec<Label>, step: &Transition| set.binary_search(&step.label).is_ok();
            for set in acceptances {
                all.push((own, Transition { label: TAU, target: count }));
                all.extend(steps.clone().filter(|step| takes(set, step)).map(|step| (count, step)));
                count += 1;
            }
            all.extend(steps.filter(|step| !acceptances.iter().any(|set| takes(set, step))).map(|step| (own, step)));
            all.extend(diverges.then_some((own, Transition { label: TAU, target: own })));
        }
        Self::of_transitions(self.labels.clone(), blocks[0], count as usize, all.iter()).reachable()
    }
}
