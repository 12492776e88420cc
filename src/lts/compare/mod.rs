//! Whether two systems are equivalent, or one refines the other, and if not, what tells them apart.

mod formula;
mod inclusion;

use serde::Serialize;

use super::{Alphabet, Budget, Equivalence, Lts, State, Transition};
use crate::search::Stop;

/// A system whose states may be found only as they are asked for.
pub trait System {
    fn initial(&self) -> State;

    fn steps(&mut self, state: State) -> Result<&[Transition], Stop>;
}

impl System for &Lts {
    fn initial(&self) -> State {
        self.initial
    }

    fn steps(&mut self, state: State) -> Result<&[Transition], Stop> {
        Ok(Lts::from(self, state))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Equivalent(Equivalence),
    /// All that can be seen of the second system can be seen of the first. No bisimilarity has such an order.
    Refines(Equivalence),
}

impl Relation {
    pub fn modulo(self) -> Equivalence {
        let (Self::Equivalent(modulo) | Self::Refines(modulo)) = self;
        modulo
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    First,
    Second,
}

/// Something that one system can do after a trace, and the other cannot.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Difference {
    pub side: Side,
    pub trace: Vec<String>,
    #[serde(flatten)]
    pub evidence: Evidence,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase", tag = "evidence")]
pub enum Evidence {
    Action {
        action: String,
    },
    /// It can stop in a state that offers just these. Each stable state of the other offers one of `refuses`.
    Refusal {
        offers: Vec<String>,
        refuses: Vec<String>,
    },
    Divergence,
    /// It can take an internal step first.
    Instability,
    /// A formula of the mu-calculus that only it satisfies, unless that would be too long to read.
    Formula {
        formula: Option<String>,
    },
}

pub fn compare(first: &Lts, second: &Lts, relation: Relation, budget: Budget) -> Result<Option<Difference>, Stop> {
    let modulo = relation.modulo();
    let (both, start) = first.reachable().beside(&second.reachable());
    // Systems that pass are mostly bisimilar too, and that is far quicker to see than the sets that traces lead to.
    let bisimilarity = if modulo.is_bisimilarity() { modulo } else { modulo.cheap() };
    let (prepared, numbers) = both.prepared(bisimilarity, budget)?;
    let (one, other) = (numbers[both.initial as usize], numbers[start as usize]);
    let classes = prepared.classes(formula::is_branching(bisimilarity), budget)?;
    let differ = classes[one as usize] != classes[other as usize];
    if modulo.is_bisimilarity() {
        let formula = || Evidence::Formula { formula: formula::telling(&prepared, one, other, modulo) };
        return Ok(differ.then(|| Difference { side: Side::First, trace: Vec::new(), evidence: formula() }));
    }
    if !differ && (modulo != Equivalence::Cffd || both.is_stable(both.initial) == both.is_stable(start)) {
        return Ok(None);
    }
    drop(prepared);
    let (mut alphabet, other) = (Alphabet::default(), Lts { initial: start, ..both.clone() });
    alphabet.numbers_of(&both);
    Ok(inclusion::first_gap(&mut &both, &mut &other, relation, budget)?.map(|gap| gap.in_words(&alphabet)))
}

/// Goes no further into either system than to the first difference. For a bisimilarity it finds only differences in
/// traces, so to find none proves nothing.
pub fn compare_on_the_fly(
    first: &mut impl System,
    second: &mut impl System,
    relation: Relation,
    alphabet: &std::cell::RefCell<Alphabet>,
    budget: Budget,
) -> Result<Option<Difference>, Stop> {
    let modulo = relation.modulo();
    if !modulo.is_bisimilarity() {
        return Ok(inclusion::first_gap(first, second, relation, budget)?.map(|gap| gap.in_words(&alphabet.borrow())));
    }
    let traces = if modulo == Equivalence::Strong { Equivalence::Trace } else { Equivalence::WeakTrace };
    let difference = compare_on_the_fly(first, second, Relation::Equivalent(traces), alphabet, budget)?;
    Ok(difference.map(|difference| formula::of_trace(difference, modulo)))
}
