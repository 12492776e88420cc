//! Formulas that tell states apart which are not bisimilar. They nest as few modalities as can be.

use std::collections::HashMap;

use indexmap::IndexSet;
use itertools::Itertools;

use super::{Difference, Evidence};
use crate::lts::{Equivalence, Label, Lts, State, TAU};

/// Nobody would read a deeper or a longer formula.
const DEEPEST: usize = 60;
const LONGEST: usize = 10_000;

/// The most entries in the signatures of all rounds.
const MOST_HELD: usize = 50_000_000;

/// The states that so many steps cannot tell apart.
struct Level {
    blocks: Vec<u32>,
    /// For each block: its block one level up, and what it can do there.
    signatures: IndexSet<(u32, Vec<(Label, u32)>)>,
    members: Vec<State>,
}

struct Teller<'t> {
    lts: &'t Lts,
    modulo: Equivalence,
    levels: Vec<Level>,
    known: HashMap<(usize, u32, u32), String>,
}

pub fn is_branching(modulo: Equivalence) -> bool {
    matches!(modulo, Equivalence::Branching | Equivalence::DivBranching)
}

/// True of one state of a prepared system, and false of the other.
pub fn telling(lts: &Lts, one: State, other: State, modulo: Equivalence) -> Option<String> {
    let all = Level { blocks: vec![0; lts.states().len()], signatures: IndexSet::new(), members: vec![0] };
    let (mut teller, mut held) = (Teller { lts, modulo, levels: vec![all], known: HashMap::new() }, 0);
    while teller.levels.last().is_some_and(|level| level.blocks[one as usize] == level.blocks[other as usize]) {
        let level = teller.refined(&mut held).filter(|_| teller.levels.len() <= DEEPEST)?;
        teller.levels.push(level);
    }
    teller.tell(one, other)
}

/// Turns a difference in traces into a formula.
pub fn of_trace(difference: Difference, modulo: Equivalence) -> Difference {
    let Evidence::Action { action } = &difference.evidence else { return difference };
    let steps = difference
        .trace
        .iter()
        .chain([action])
        .map(|action| if action == "tau" { action.clone() } else { written(action) })
        .join(".");
    let formula = if modulo == Equivalence::Strong { format!("<{steps}>tt") } else { format!("<<{steps}>>tt") };
    Difference { trace: Vec::new(), evidence: Evidence::Formula { formula: Some(formula) }, ..difference }
}

/// Without quotes, a name would also stand for that name with data.
fn written(action: &str) -> String {
    format!("\"{action}\"")
}

impl Teller<'_> {
    fn refined(&self, held: &mut usize) -> Option<Level> {
        let old = &self.levels[self.levels.len() - 1].blocks;
        let mut level = Level { blocks: Vec::new(), signatures: IndexSet::new(), members: Vec::new() };
        for state in self.lts.states() {
            let (own, mut signature) = (old[state as usize], Vec::new());
            for step in self.lts.from(state) {
                match old[step.target as usize] {
                    same if is_branching(self.modulo) && step.label == TAU && same == own => {
                        signature.extend(&level.signatures[level.blocks[step.target as usize] as usize].1);
                    }
                    other => signature.push((step.label, other)),
                }
            }
            *held = Some(*held + 1 + signature.len()).filter(|held| *held <= MOST_HELD)?;
            let (block, is_new) = level.signatures.insert_full((own, signature.into_iter().sorted().dedup().collect()));
            level.blocks.push(block as u32);
            level.members.extend(is_new.then_some(state));
        }
        Some(level)
    }

    /// True on all of one state's block, and false on all of the other's, at the first level where they differ.
    fn tell(&mut self, one: State, other: State) -> Option<String> {
        let depth = self.levels.iter().position(|level| level.blocks[one as usize] != level.blocks[other as usize])?;
        let (level, above) = (&self.levels[depth], &self.levels[depth - 1]);
        let key = (depth, level.blocks[one as usize], level.blocks[other as usize]);
        if let Some(known) = self.known.get(&key) {
            return Some(known.clone());
        }
        let (can, others) = (&level.signatures[key.1 as usize].1, &level.signatures[key.2 as usize].1);
        let ends_of = |label| others.iter().filter(move |own| own.0 == label).map(|own| above.members[own.1 as usize]);
        let excess = can.iter().filter(|own| others.binary_search(own).is_err());
        let Some(&(label, block)) = excess.min_by_key(|(label, _)| ends_of(*label).count()) else {
            return Some(format!("~{}", self.tell(other, one)?));
        };
        let branching = is_branching(self.modulo);
        let (target, exits) = (above.members[block as usize], ends_of(TAU).filter(|_| branching).collect_vec());
        let rivals = ends_of(label).chain((branching && label == TAU).then_some(other)).collect_vec();
        let meanwhile = self.tell_from_all(one, exits)?.iter().map(|part| format!("{part} && ")).join("");
        let formula = if label == self.lts.divergence() {
            format!("(max X. {meanwhile}<tau>X)")
        } else {
            let action = if label == TAU { "tau".into() } else { written(&self.lts.labels[label as usize]) };
            let then = match &self.tell_from_all(target, rivals)?[..] {
                [] => "tt".into(),
                [only] => only.clone(),
                several => format!("({})", several.join(" && ")),
            };
            match self.modulo {
                Equivalence::Strong => format!("<{action}>{then}"),
                _ if !branching => format!("<<{action}>>{then}"),
                _ if meanwhile.is_empty() => format!("<tau*.{action}>{then}"),
                _ => format!("(min X. {meanwhile}(<{action}>{then} || <tau>X))"),
            }
        };
        self.known.insert(key, formula.clone());
        Some(formula).filter(|formula| formula.len() <= LONGEST)
    }

    fn tell_from_all(&mut self, one: State, others: Vec<State>) -> Option<Vec<String>> {
        others
            .into_iter()
            .map(|other| self.tell(one, other).ok_or(()))
            .process_results(|parts| parts.unique().collect())
            .ok()
    }
}
