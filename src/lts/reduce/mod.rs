//! The smallest system that an equivalence cannot tell from a given one.

mod cycles;
mod normal;
mod partition;
mod weak;

use super::{Budget, Label, Lts, NONE, State, TAU, Transition};
use crate::search::Stop;
pub(super) use normal::{acceptances, closure};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Equivalence {
    Strong,
    Branching,
    DivBranching,
    Weak,
    DivWeak,
    Trace,
    WeakTrace,
    Failures,
    FailuresDivergences,
    Cffd,
}

impl Equivalence {
    pub const NAMED: [(&str, Self); 10] = [
        ("strong", Self::Strong),
        ("branching", Self::Branching),
        ("divbranching", Self::DivBranching),
        ("weak", Self::Weak),
        ("divweak", Self::DivWeak),
        ("trace", Self::Trace),
        ("weak-trace", Self::WeakTrace),
        ("failures", Self::Failures),
        ("failures-divergences", Self::FailuresDivergences),
        ("cffd", Self::Cffd),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMED[self as usize].0
    }

    pub fn is_bisimilarity(self) -> bool {
        matches!(self, Self::Strong | Self::Branching | Self::DivBranching | Self::Weak | Self::DivWeak)
    }

    /// The coarsest bisimilarity that is cheap to decide, and keeps all that this looks at but initial stability.
    pub(super) fn cheap(self) -> Self {
        match self {
            Self::Strong | Self::Trace => Self::Strong,
            Self::Branching | Self::Weak | Self::WeakTrace => Self::Branching,
            _ => Self::DivBranching,
        }
    }
}

impl Lts {
    pub fn reduced(&self, modulo: Equivalence, budget: Budget) -> Result<Self, Stop> {
        self.shrunk(modulo, budget)?.reduced_further(modulo, budget)
    }

    /// Finishes what [`shrunk`](Self::shrunk) began.
    pub fn reduced_further(self, modulo: Equivalence, budget: Budget) -> Result<Self, Stop> {
        Ok(match modulo {
            _ if modulo == modulo.cheap() => self,
            Equivalence::Weak | Equivalence::DivWeak => self.weakly_minimal(modulo, budget)?.tidied(),
            _ => self.normal_form(modulo, budget)?.tidied(),
        })
    }

    /// Equivalent, and as small as it gets in about linear time.
    pub fn shrunk(&self, modulo: Equivalence, budget: Budget) -> Result<Self, Stop> {
        let minimal = match modulo.cheap() {
            Equivalence::Strong => self.quotient(&self.classes(false, budget)?, false),
            cheap => {
                let acyclic = self.without_internal_cycles(cheap == Equivalence::DivBranching).0;
                acyclic.quotient(&acyclic.classes(true, budget)?, true)
            }
        };
        let keeps_instability = modulo == Equivalence::Cffd && !self.is_stable(self.initial);
        Ok(if keeps_instability { minimal.made_unstable().tidied() } else { minimal })
    }

    /// The system on which a bisimilarity is strong, or else branching with internal steps that go to lower
    /// states. Also gives each state's number there.
    pub(super) fn prepared(&self, modulo: Equivalence, budget: Budget) -> Result<(Self, Vec<State>), Stop> {
        if modulo == Equivalence::Strong {
            return Ok((self.clone(), self.states().collect()));
        }
        let (acyclic, numbers) = self.without_internal_cycles(modulo.cheap() == Equivalence::DivBranching);
        Ok((if modulo == modulo.cheap() { acyclic } else { acyclic.saturated(budget)? }, numbers))
    }

    /// The classes of bisimilar states of a [`prepared`](Self::prepared) system.
    pub(super) fn classes(&self, branching: bool, budget: Budget) -> Result<Vec<u32>, Stop> {
        partition::coarsest(self, branching, budget)
    }

    /// Marks the states that were internal cycles, as a loop that no equivalence ignores.
    pub(super) fn divergence(&self) -> Label {
        self.labels.len() as Label
    }

    /// The lowest state of a block has no step that stays inside, so it shows all that the block can do.
    fn quotient(&self, blocks: &[u32], branching: bool) -> Self {
        let mut lowest = vec![NONE; blocks.iter().max().map_or(0, |last| *last as usize + 1)];
        self.states().rev().for_each(|state| lowest[blocks[state as usize] as usize] = state);
        let mut quotient = Self::new(self.labels.clone(), blocks[self.initial as usize]);
        for state in lowest {
            quotient.transitions.extend(self.from(state).iter().map(|step| Transition {
                label: if branching && step.label == self.divergence() { TAU } else { step.label },
                target: blocks[step.target as usize],
            }));
            quotient.starts.push(quotient.transitions.len());
        }
        quotient.tidied()
    }
}
