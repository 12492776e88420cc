//! Each equivalence and refinement, straight from its definition.

use std::collections::{BTreeSet, HashSet, VecDeque};

use forsooth::lts::{Equivalence, Lts};
use itertools::{Itertools, iproduct};

type Set = BTreeSet<usize>;

/// Two systems side by side.
pub struct Pair {
    steps: Vec<Vec<(String, usize)>>,
    starts: [usize; 2],
}

impl Pair {
    pub fn of(first: &Lts, second: &Lts) -> Self {
        let rows = |lts: &Lts, shift: usize| {
            let named = |step: &forsooth::lts::Transition| {
                (lts.labels[step.label as usize].clone(), shift + step.target as usize)
            };
            lts.states().map(|state| lts.from(state).iter().map(named).collect()).collect_vec()
        };
        let shift = first.states().len();
        Self {
            steps: [rows(first, 0), rows(second, shift)].concat(),
            starts: [first.initial as usize, shift + second.initial as usize],
        }
    }

    fn after(&self, states: &Set, label: &str) -> Set {
        states.iter().flat_map(|state| &self.steps[*state]).filter(|step| step.0 == label).map(|step| step.1).collect()
    }

    fn closed(&self, mut states: Set) -> Set {
        while !self.after(&states, "tau").is_subset(&states) {
            states.extend(self.after(&states, "tau"));
        }
        states
    }

    fn weakly_after(&self, state: usize, label: &str) -> Set {
        let before = self.closed([state].into());
        if label == "tau" { before } else { self.closed(self.after(&before, label)) }
    }

    /// Whether internal steps can go on for ever, through states that are allowed.
    fn diverges(&self, state: usize, allowed: impl Fn(usize) -> bool) -> bool {
        let step = |states: Set, _| self.after(&states, "tau").into_iter().filter(|own| allowed(*own)).collect();
        !(0..self.steps.len()).fold(Set::from([state]), step).is_empty()
    }

    /// The largest relation in which each step is answered.
    pub fn bisimilarity(&self, modulo: Equivalence) -> HashSet<(usize, usize)> {
        use Equivalence::*;
        let mut related: HashSet<_> = iproduct!(0..self.steps.len(), 0..self.steps.len()).collect();
        loop {
            let has = |one: usize, other: usize| related.contains(&(one, other));
            let answers = |one: usize, other: usize| {
                let before = self.closed([other].into());
                let does = |state: usize, label: &str, end: usize| {
                    self.after(&[state].into(), label).iter().any(|own| has(end, *own))
                };
                let steps = self.steps[one].iter().all(|(label, end)| match modulo {
                    Strong => does(other, label, *end),
                    Weak | DivWeak => self.weakly_after(other, label).iter().any(|own| has(*end, *own)),
                    _ => {
                        (label == "tau" && has(*end, other))
                            || before.iter().any(|mid| has(one, *mid) && does(*mid, label, *end))
                    }
                });
                steps && (modulo != DivWeak || !self.diverges(one, |_| true) || self.diverges(other, |_| true))
            };
            let mut kept: HashSet<_> =
                related.iter().copied().filter(|&(one, other)| answers(one, other) && answers(other, one)).collect();
            if modulo == DivBranching && kept.len() == related.len() {
                let stays = |state: usize| self.diverges(state, |own| has(state, own));
                kept.retain(|&(one, other)| stays(one) == stays(other));
            }
            if kept.len() == related.len() {
                return kept;
            }
            related = kept;
        }
    }

    fn offer(&self, state: usize) -> BTreeSet<&str> {
        self.steps[state].iter().map(|step| step.0.as_str()).collect()
    }

    /// The length of a shortest trace after which one side shows something that the other does not.
    pub fn excess_of(&self, side: usize, modulo: Equivalence) -> Option<usize> {
        use Equivalence::*;
        let close = |states: Set| if modulo == Trace { states } else { self.closed(states) };
        let (own, other) = (self.starts[side], self.starts[1 - side]);
        let (mut queue, mut seen) = (VecDeque::from([(close([own].into()), close([other].into()), 0)]), HashSet::new());
        while let Some((own, other, length)) = queue.pop_front() {
            let diverges = |states: &Set| states.iter().any(|state| self.diverges(*state, |_| true));
            if !seen.insert((own.clone(), other.clone())) || (modulo == FailuresDivergences && diverges(&other)) {
                continue;
            }
            let stable = |states: &Set| {
                states.iter().map(|state| self.offer(*state)).filter(|offer| !offer.contains("tau")).collect_vec()
            };
            let refuses_more =
                stable(&own).iter().any(|offer| !stable(&other).iter().any(|less| less.is_subset(offer)));
            if (refuses_more && !matches!(modulo, Trace | WeakTrace))
                || (matches!(modulo, FailuresDivergences | Cffd) && diverges(&own) && !diverges(&other))
            {
                return Some(length);
            }
            for label in
                own.iter().flat_map(|state| self.offer(*state)).filter(|label| *label != "tau" || modulo == Trace)
            {
                if self.after(&other, label).is_empty() {
                    return Some(length);
                }
                queue.push_back((close(self.after(&own, label)), close(self.after(&other, label)), length + 1));
            }
        }
        (modulo == Cffd && self.offer(own).contains("tau") && !self.offer(other).contains("tau")).then_some(0)
    }

    pub fn are_equivalent(&self, modulo: Equivalence) -> bool {
        match modulo.is_bisimilarity() {
            true => self.bisimilarity(modulo).contains(&self.starts.into()),
            false => self.excess_of(0, modulo).is_none() && self.excess_of(1, modulo).is_none(),
        }
    }
}
