//! The automaton of a path formula, built only for the states of the model that it meets.
//!
//! Its state is what is still owed, and what the past operators remember. A run is accepted if it does
//! not put off any `U` for ever.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::ir::Formula;
use crate::search::Stop;

/// A formula that can go on in more ways than this, from one state, is given up as too large.
const MOST_WAYS: usize = 5000;

type Id = usize;

/// Negations stand only on leaves.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Part {
    Leaf(usize, bool),
    All(Vec<Id>),
    Any(Vec<Id>),
    Next(Id),
    Until(Id, Id),
    Release(Id, Id),
    /// Whether the formula of a memory was true one step ago.
    Remembered(usize, bool),
    /// The claim accepts the run from this state.
    Claim(usize),
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct State {
    owed: BTreeSet<Id>,
    remembered: BTreeSet<usize>,
}

/// One way to make some formulas true now.
#[derive(Clone, Default, PartialEq, Eq)]
struct Way {
    next: State,
    put_off: BTreeSet<Id>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Move {
    pub target: u32,
    /// An index into [`Automaton::delays`].
    pub delay: u32,
}

/// It starts in state 0.
pub struct Automaton<'f> {
    /// The largest parts of the formula that are about one state.
    pub leaves: Vec<&'f Formula>,
    parts: IndexSet<Part>,
    /// For each memory, its formula's negation and its formula.
    memories: Vec<[Id; 2]>,
    /// For each state of a claim, whether it accepts, and the test and the target of each edge.
    claim: Vec<(bool, Vec<(Id, Id)>)>,
    states: IndexSet<State>,
    /// The sets of `U` that moves put off.
    pub delays: IndexSet<BTreeSet<Id>>,
    valuations: IndexSet<Vec<bool>, FxBuildHasher>,
    pub moves: FxHashMap<(u32, usize), Arc<[Move]>>,
}

impl<'f> Automaton<'f> {
    /// Accepts the runs on which a formula has a value.
    pub fn new(formula: &'f Formula, value: bool) -> Self {
        let (leaves, parts, memories, claim, states, delays, valuations, moves) = Default::default();
        let mut automaton = Self { leaves, parts, memories, claim, states, delays, valuations, moves };
        let owed = [automaton.add(formula)[usize::from(value)]].into();
        automaton.states.insert(State { owed, remembered: BTreeSet::new() });
        automaton
    }

    pub fn state_count(&self) -> usize {
        self.states.len()
    }

    /// Whether every run from a state is accepted.
    pub fn owes_nothing(&self, state: u32) -> bool {
        self.states[state as usize].owed.is_empty()
    }

    pub fn eventualities(&self) -> Vec<Id> {
        self.delays.iter().flatten().copied().sorted().dedup().collect()
    }

    fn intern(&mut self, part: Part) -> Id {
        self.parts.insert_full(part).0
    }

    /// The formula's negation, and the formula.
    fn add(&mut self, formula: &'f Formula) -> [Id; 2] {
        if formula.is_about_a_state() {
            let is_same = |leaf: &&Formula| matches!((leaf.peeled(), formula.peeled()), (Formula::Atom(one), Formula::Atom(other)) if one.condition == other.condition);
            let leaf = self.leaves.iter().position(is_same).unwrap_or(self.leaves.len());
            self.leaves.extend((leaf == self.leaves.len()).then_some(formula));
            return [false, true].map(|value| self.intern(Part::Leaf(leaf, value)));
        }
        let (no, yes): (Vec<_>, Vec<_>) = formula.children().into_iter().map(|child| self.add(child).into()).unzip();
        let (never, always) = (self.intern(Part::Any(Vec::new())), self.intern(Part::All(Vec::new())));
        if let Formula::Never(claim, _) = formula {
            for (edges, is_accepting) in claim.edges.iter().zip(&claim.is_accepting) {
                let edges =
                    edges.iter().map(|(test, to)| (yes[*test], to.map_or(always, |to| self.intern(Part::Claim(to)))));
                let edges = edges.collect();
                self.claim.push((*is_accepting, edges));
            }
            return [self.intern(Part::Claim(0)), never];
        }
        let (memory, first) = (self.memories.len(), [no[0], yes[0]]);
        let parts = match formula {
            Formula::Not(_) => return [yes[0], no[0]],
            Formula::And(_) => [Part::Any(no), Part::All(yes)],
            Formula::Or(_) => [Part::All(no), Part::Any(yes)],
            Formula::Implies(..) => [Part::All(vec![yes[0], no[1]]), Part::Any(vec![no[0], yes[1]])],
            Formula::Next(_) => [Part::Next(no[0]), Part::Next(yes[0])],
            Formula::Eventually(_) => [Part::Release(never, no[0]), Part::Until(always, yes[0])],
            Formula::Always(_) => [Part::Until(always, no[0]), Part::Release(never, yes[0])],
            Formula::Until(..) => [Part::Release(no[0], no[1]), Part::Until(yes[0], yes[1])],
            Formula::Previous(_) => [false, true].map(|value| Part::Remembered(memory, value)),
            Formula::Since(..) => {
                let [was_not, was] = [false, true].map(|value| self.intern(Part::Remembered(memory, value)));
                let (broken, kept) =
                    (self.intern(Part::Any(vec![no[0], was_not])), self.intern(Part::All(vec![yes[0], was])));
                [Part::All(vec![no[1], broken]), Part::Any(vec![yes[1], kept])]
            }
            _ => return first,
        };
        let ids = parts.map(|part| self.intern(part));
        self.memories.extend(formula.is_past().then_some(if matches!(formula, Formula::Since(..)) {
            ids
        } else {
            first
        }));
        ids
    }

    /// The moves from a state where each leaf has these values.
    pub fn moves(&mut self, state: u32, valuation: &[bool]) -> Result<Arc<[Move]>, Stop> {
        let known = self.valuations.get_index_of(valuation);
        let key = (state, known.unwrap_or_else(|| self.valuations.insert_full(valuation.to_vec()).0));
        if let Some(moves) = self.moves.get(&key) {
            return Ok(moves.clone());
        }
        let own = &self.states[state as usize];
        let mut expansion = Expansion {
            parts: &self.parts,
            claim: &self.claim,
            valuation,
            remembered: &own.remembered,
            known: HashMap::new(),
        };
        let mut ways = own.owed.iter().try_fold(vec![Way::default()], |ways, id| both(&ways, &expansion.ways(*id)?))?;
        // A memory may be about the future, so the run commits itself to its value.
        for (memory, [no, yes]) in self.memories.iter().enumerate() {
            let mut if_true = expansion.ways(*yes)?;
            if_true.iter_mut().for_each(|way| _ = way.next.remembered.insert(memory));
            ways = both(&ways, &[if_true, expansion.ways(*no)?].concat())?;
        }
        let moves = ways.into_iter().map(|Way { mut next, put_off }| {
            // `G p` asks for `p` again in any case.
            let renewed = next
                .owed
                .iter()
                .filter_map(|id| if let Part::Release(_, again) = self.parts[*id] { Some(again) } else { None });
            renewed.collect_vec().iter().for_each(|id| _ = next.owed.remove(id));
            Move { target: self.states.insert_full(next).0 as u32, delay: self.delays.insert_full(put_off).0 as u32 }
        });
        let moves: Arc<[Move]> = moves.unique().collect();
        Ok(self.moves.entry(key).or_insert(moves).clone())
    }
}

struct Expansion<'e> {
    parts: &'e IndexSet<Part>,
    claim: &'e [(bool, Vec<(Id, Id)>)],
    valuation: &'e [bool],
    remembered: &'e BTreeSet<usize>,
    known: HashMap<Id, Vec<Way>>,
}

impl Expansion<'_> {
    fn ways(&mut self, id: Id) -> Result<Vec<Way>, Stop> {
        if let Some(known) = self.known.get(&id) {
            return Ok(known.clone());
        }
        let now = |holds: bool| Vec::from_iter(holds.then(Way::default));
        let later = |owed: Id, put_off: Option<Id>| {
            vec![Way {
                next: State { owed: [owed].into(), ..State::default() },
                put_off: put_off.into_iter().collect(),
            }]
        };
        let ways = match self.parts[id] {
            Part::Leaf(leaf, value) => now(self.valuation[leaf] == value),
            Part::Remembered(memory, value) => now(self.remembered.contains(&memory) == value),
            Part::All(ref operands) => {
                operands.iter().try_fold(now(true), |ways, own| both(&ways, &self.ways(*own)?))?
            }
            Part::Any(ref operands) => pruned(operands.iter().map(|own| self.ways(*own)).flatten_ok().try_collect()?)?,
            // Any number serves for the one thing that a claim puts off.
            Part::Claim(state) => {
                let (is_accepting, edges) = &self.claim[state];
                let mut ways = Vec::new();
                for &(test, target) in edges {
                    let is_over = self.parts[target] == Part::All(Vec::new());
                    let rest = if is_over { now(true) } else { later(target, (!is_accepting).then_some(0)) };
                    ways.extend(both(&self.ways(test)?, &rest)?);
                }
                pruned(ways)?
            }
            Part::Next(operand) => later(operand, None),
            Part::Until(before, goal) => {
                pruned([self.ways(goal)?, both(&self.ways(before)?, &later(id, Some(id)))?].concat())?
            }
            Part::Release(end, kept) => both(&self.ways(kept)?, &[self.ways(end)?, later(id, None)].concat())?,
        };
        Ok(self.known.entry(id).or_insert(ways).clone())
    }
}

fn both(first: &[Way], second: &[Way]) -> Result<Vec<Way>, Stop> {
    let joined = first.iter().cartesian_product(second).map(|(one, other)| Way {
        next: State {
            owed: &one.next.owed | &other.next.owed,
            remembered: &one.next.remembered | &other.next.remembered,
        },
        put_off: &one.put_off | &other.put_off,
    });
    pruned(joined.take(MOST_WAYS + 1).collect())
}

/// Drops each way that asks for more than another does.
fn pruned(mut ways: Vec<Way>) -> Result<Vec<Way>, Stop> {
    if ways.len() > MOST_WAYS {
        return Err(Stop::LargeFormula);
    }
    ways.sort_by_key(|way| way.next.owed.len() + way.put_off.len());
    let mut kept: Vec<Way> = Vec::new();
    for way in ways {
        let is_easier = |other: &Way| {
            other.next.remembered == way.next.remembered
                && other.next.owed.is_subset(&way.next.owed)
                && other.put_off.is_subset(&way.put_off)
        };
        if !kept.iter().any(is_easier) {
            kept.push(way);
        }
    }
    Ok(kept)
}
