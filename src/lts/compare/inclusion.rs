//! Refinement: a search through pairs of an implementation's state and all that its trace leads to in a specification.

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Difference, Evidence, Relation, Side, System};
use crate::lts::reduce::{acceptances, closure};
use crate::lts::{Alphabet, Budget, Equivalence, Label, Lts, State, TAU, Transition};
use crate::search::Stop;

/// A [`Difference`], with labels as numbers.
pub struct Gap {
    side: Side,
    trace: Vec<Label>,
    excess: Excess,
}

enum Excess {
    Action(Label),
    Refusal { offers: Vec<Label>, refuses: Vec<Label> },
    Divergence,
    Instability,
}

impl Gap {
    pub fn in_words(self, alphabet: &Alphabet) -> Difference {
        let words = |labels: Vec<Label>| labels.into_iter().map(|label| alphabet.text(label).to_owned()).collect();
        let evidence = match self.excess {
            Excess::Action(label) => Evidence::Action { action: alphabet.text(label).into() },
            Excess::Refusal { offers, refuses } => Evidence::Refusal { offers: words(offers), refuses: words(refuses) },
            Excess::Divergence => Evidence::Divergence,
            Excess::Instability => Evidence::Instability,
        };
        Difference { side: self.side, trace: words(self.trace), evidence }
    }
}

/// A difference with a shortest trace. For an equivalence, both directions advance together.
pub fn first_gap(
    first: &mut impl System,
    second: &mut impl System,
    relation: Relation,
    budget: Budget,
) -> Result<Option<Gap>, Stop> {
    let mut forth = Inclusion::new(first, second, Side::Second, relation.modulo())?;
    let mut back = match relation {
        Relation::Equivalent(modulo) => Some(Inclusion::new(second, first, Side::First, modulo)?),
        Relation::Refines(_) => None,
    };
    while !forth.is_done() || back.as_ref().is_some_and(|back| !back.is_done()) {
        if let Some(gap) = forth.advance(first, second, budget)? {
            return Ok(Some(gap));
        }
        if let Some(gap) = back.as_mut().map(|back| back.advance(second, first, budget)).transpose()?.flatten() {
            return Ok(Some(gap));
        }
    }
    let unstable = [is_unstable(first)?, is_unstable(second)?];
    let differ = unstable[0] != unstable[1] && (back.is_some() || unstable[1]);
    let side = if unstable[1] { Side::Second } else { Side::First };
    Ok((differ && relation.modulo() == Equivalence::Cffd).then(|| Gap {
        side,
        trace: Vec::new(),
        excess: Excess::Instability,
    }))
}

fn is_unstable(system: &mut impl System) -> Result<bool, Stop> {
    Ok(system.steps(system.initial())?.iter().any(|step| step.label == TAU))
}

/// What the specification allows after one trace.
struct Allowed {
    acceptances: Vec<Vec<Label>>,
    diverges: bool,
    /// In order.
    steps: Vec<Transition>,
}

struct Inclusion {
    side: Side,
    modulo: Equivalence,
    subsets: IndexSet<Vec<State>, FxBuildHasher>,
    allowed: Vec<Allowed>,
    after: FxHashMap<(u32, Label), u32>,
    held: usize,
    /// In the order of their traces' lengths. Each has the pair that it was reached from, and by what.
    pairs: IndexSet<(State, u32), FxBuildHasher>,
    parents: Vec<(u32, Label)>,
    done: usize,
}

impl Inclusion {
    fn new(
        spec: &mut impl System,
        implementation: &impl System,
        side: Side,
        modulo: Equivalence,
    ) -> Result<Self, Stop> {
        let (subsets, allowed, after, pairs, parents) = Default::default();
        let mut inclusion = Self { side, modulo, subsets, allowed, after, held: 0, pairs, parents, done: 0 };
        let start = inclusion.subset(spec, vec![spec.initial()])?;
        inclusion.reach((implementation.initial(), start), 0, TAU);
        Ok(inclusion)
    }

    fn is_done(&self) -> bool {
        self.done == self.pairs.len()
    }

    fn skips(&self, label: Label) -> bool {
        label == TAU && self.modulo != Equivalence::Trace
    }

    fn reach(&mut self, pair: (State, u32), from: usize, label: Label) {
        // After a divergence, failures-divergences allows everything.
        let is_chaos = self.modulo == Equivalence::FailuresDivergences && self.allowed[pair.1 as usize].diverges;
        if !is_chaos && self.pairs.insert(pair) {
            self.parents.push((from as u32, label));
        }
    }

    fn subset(&mut self, spec: &mut impl System, states: Vec<State>) -> Result<u32, Stop> {
        let states = if self.skips(TAU) { closure(spec, states)? } else { states };
        let (number, is_new) = self.subsets.insert_full(states);
        if is_new {
            let (states, mut steps, mut internal) = (&self.subsets[number], Vec::new(), Vec::new());
            for (source, state) in (0..).zip(states) {
                for &step in spec.steps(*state)? {
                    match states.binary_search(&step.target) {
                        Ok(target) if self.skips(step.label) => {
                            internal.push((source, Transition { label: TAU, target: target as State }))
                        }
                        _ => steps.push(step),
                    }
                }
            }
            let steps = steps.into_iter().sorted_unstable().dedup().collect_vec();
            self.held += 6 + states.len() / 4 + steps.len();
            let diverges = on_a_cycle(states.len(), &internal).is_some();
            self.allowed.push(Allowed { acceptances: acceptances(spec, states)?, diverges, steps });
        }
        Ok(number as u32)
    }

    /// Looks at all pairs whose traces have the next length.
    fn advance(
        &mut self,
        spec: &mut impl System,
        implementation: &mut impl System,
        budget: Budget,
    ) -> Result<Option<Gap>, Stop> {
        use Equivalence::{Cffd, Failures, FailuresDivergences};
        let (start, mut internal, mut visible) = (self.done, Vec::new(), Vec::new());
        let mut refusal = None;
        while let Some(&(state, subset)) = self.pairs.get_index(self.done) {
            let (index, steps) = (self.done, implementation.steps(state)?);
            for &step in steps {
                if !self.skips(step.label) {
                    visible.push((index, step));
                    continue;
                }
                self.reach((step.target, subset), index, TAU);
                // A cycle of pairs lies within one length of trace.
                let target =
                    self.pairs.get_index_of(&(step.target, subset)).and_then(|target| target.checked_sub(start));
                if let Some(target) = target.filter(|_| !self.allowed[subset as usize].diverges) {
                    internal.push(((index - start) as State, Transition { label: TAU, target: target as State }));
                }
            }
            if refusal.is_none() && matches!(self.modulo, Failures | FailuresDivergences | Cffd) {
                refusal = self.refusal(steps, subset).map(|excess| (index, excess));
            }
            self.done += 1;
            budget.afford(self.held + self.pairs.len() + visible.len() + internal.len())?;
        }
        if matches!(self.modulo, FailuresDivergences | Cffd)
            && let Some(looping) = on_a_cycle(self.done - start, &internal)
        {
            return Ok(Some(self.gap(start + looping, Excess::Divergence)));
        }
        if let Some((index, excess)) = refusal {
            return Ok(Some(self.gap(index, excess)));
        }
        for (index, Transition { label, target }) in visible {
            let Some(subset) = self.after(spec, self.pairs[index].1, label)? else {
                return Ok(Some(self.gap(index, Excess::Action(label))));
            };
            self.reach((target, subset), index, label);
            budget.afford(self.held + self.pairs.len())?;
        }
        Ok(None)
    }

    fn refusal(&self, steps: &[Transition], subset: u32) -> Option<Excess> {
        let offers = steps.iter().map(|step| step.label).sorted_unstable().dedup().collect_vec();
        let (acceptances, is_offered) =
            (&self.allowed[subset as usize].acceptances, |label: &Label| offers.binary_search(label).is_ok());
        if is_offered(&TAU) || acceptances.iter().any(|set| set.iter().all(is_offered)) {
            return None;
        }
        let refuses = acceptances.concat().into_iter().filter(|label| !is_offered(label)).sorted().dedup().collect();
        Some(Excess::Refusal { offers, refuses })
    }

    fn after(&mut self, spec: &mut impl System, subset: u32, label: Label) -> Result<Option<u32>, Stop> {
        if let Some(known) = self.after.get(&(subset, label)) {
            return Ok(Some(*known));
        }
        let steps = &self.allowed[subset as usize].steps;
        let alike =
            steps[steps.partition_point(|step| step.label < label)..].iter().take_while(|step| step.label == label);
        let targets = alike.map(|step| step.target).collect_vec();
        if targets.is_empty() {
            return Ok(None);
        }
        let next = self.subset(spec, targets)?;
        self.after.insert((subset, label), next);
        Ok(Some(next))
    }

    fn gap(&self, pair: usize, excess: Excess) -> Gap {
        let way = std::iter::successors(Some(pair), |pair| Some(self.parents[*pair].0 as usize))
            .take_while(|pair| *pair != 0);
        let mut trace = way.map(|pair| self.parents[pair].1).filter(|label| !self.skips(*label)).collect_vec();
        trace.reverse();
        Gap { side: self.side, trace, excess }
    }
}

fn on_a_cycle(states: usize, internal: &[(State, Transition)]) -> Option<usize> {
    let lts = (!internal.is_empty()).then(|| Lts::of_transitions(Vec::new(), 0, states, internal.iter()))?;
    lts.on_internal_cycles().iter().position(|on_one| *on_one)
}
