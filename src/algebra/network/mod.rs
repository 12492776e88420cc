//! Compiles a process to a network: small automata, and the ways in which they move together.
//!
//! The top of the term is unfolded through static operators. What hangs below are the leaves, each
//! explored on its own. The static operators' rules are then run once, on holes that offer every
//! label of what they stand for, and each conclusion becomes a [`Way`] to make a step.

mod leaf;
mod lower;
mod ways;

use std::collections::HashMap;
use std::rc::Rc;

use super::{Fault, Machine, OperatorId, Term, deeper};
use crate::ir::Model;
use crate::source::{Diagnostic, Span};
use leaf::Automaton;
use ways::Ways;

/// Past any of these, exploring terms is likely to be quicker than compiling.
const MOST_LEAVES: usize = 4000;
const MOST_LOCATIONS: usize = 20_000;
const MOST_LOCATIONS_IN_ALL: usize = 200_000;
const MOST_VECTORS: u64 = 20_000;
/// The tests in all guards, and the edges in all moves.
const MOST_DETAILS: u64 = 4_000_000;
const COMPILING_BYTES: u64 = 256 << 20;

/// A leaf whose call is longer goes by its definition's name alone.
const LONGEST_NAME: usize = 16;

/// A term's top, down to its leaves.
#[derive(Clone, Debug)]
pub(super) struct Skeleton {
    root: Part,
    pub leaves: Vec<Leaf>,
}

#[derive(Clone, Debug)]
enum Part {
    Leaf(usize),
    Static {
        operator: OperatorId,
        fields: Vec<Term>,
        /// What hangs from each field that is a process.
        children: Vec<(usize, Part)>,
        leaves: std::ops::Range<usize>,
    },
}

#[derive(Clone, Debug)]
pub(super) struct Leaf {
    pub name: String,
    pub start: Term,
    pub span: Span,
}

/// Why a process has no network.
#[derive(Clone, Debug)]
pub(super) struct Obstacle {
    pub reason: Diagnostic,
    /// Whether it is that some leaf has too many states.
    pub is_growth: bool,
}

impl Obstacle {
    fn new(span: Span, reason: String) -> Self {
        Self { reason: Diagnostic::at(span, reason), is_growth: false }
    }

    fn of_fault(fault: Fault, span: Span, subject: &str) -> Self {
        match fault {
            Fault::OutOfMemory => Self::new(span, format!("{subject} is too large to compile")),
            Fault::Error(error) => Self { reason: *error, is_growth: false },
        }
    }
}

impl Skeleton {
    pub fn of(machine: &mut Machine, root: Term, name: &str, span: Span) -> Result<Self, Obstacle> {
        let mut leaves = Vec::new();
        let root = unfold(machine, root, (name, span), &mut leaves)?;
        let mut uses = HashMap::new();
        let shared: Vec<_> = itertools::Itertools::duplicates(leaves.iter().map(|leaf| leaf.name.clone())).collect();
        for leaf in leaves.iter_mut().filter(|leaf| shared.contains(&leaf.name)) {
            let count = uses.entry(leaf.name.clone()).and_modify(|count| *count += 1).or_insert(1);
            leaf.name = format!("{}#{count}", leaf.name);
        }
        Ok(Self { root, leaves })
    }

    /// What each leaf has become in a state, unless an operator above it has ended.
    pub fn leaves_in(&self, machine: &Machine, state: Term) -> Vec<(usize, Term)> {
        let (mut found, mut pending) = (Vec::new(), vec![(&self.root, state)]);
        while let Some((part, term)) = pending.pop() {
            match part {
                Part::Leaf(leaf) => found.push((*leaf, term)),
                Part::Static { operator, children, .. } if machine.terms.operator(term) == Some(*operator) => {
                    pending.extend(
                        children.iter().rev().map(|(field, child)| (child, machine.terms.fields(term)[*field])),
                    );
                }
                Part::Static { .. } => {}
            }
        }
        found
    }

    pub fn compile(&self, machine: &mut Machine, name: &str, span: Span) -> Result<Model, Obstacle> {
        machine.budget = machine.bytes() + COMPILING_BYTES;
        let mut known: HashMap<Term, Rc<Automaton>> = HashMap::new();
        let (mut automata, mut locations) = (Vec::new(), 0);
        for leaf in &self.leaves {
            if let std::collections::hash_map::Entry::Vacant(entry) = known.entry(leaf.start) {
                entry.insert(Automaton::explore(machine, leaf)?.into());
            }
            automata.push(known[&leaf.start].clone());
            locations += known[&leaf.start].locations.len();
            if locations > MOST_LOCATIONS_IN_ALL {
                return Err(Obstacle::new(
                    span,
                    format!("on their own, its parts have more than {MOST_LOCATIONS_IN_ALL} states"),
                ));
            }
        }
        let mut ways = Ways::new(&automata, span);
        let offers = ways.offers_of(&self.root, machine)?;
        lower::lower(machine, &self.leaves, &ways, &offers, (name, span))
    }
}

/// `around` names the nearest definition that encloses the term.
fn unfold(
    machine: &mut Machine,
    written: Term,
    around: (&str, Span),
    leaves: &mut Vec<Leaf>,
) -> Result<Part, Obstacle> {
    let failed = |fault| Obstacle::of_fault(fault, around.1, "the process");
    let settled = machine.settle(written).map_err(failed)?;
    let own_name = machine.called(written).map(|name| {
        Some(machine.show(written)).filter(|call| call.len() <= LONGEST_NAME).unwrap_or_else(|| machine.show(name))
    });
    let span = machine.span_of(written).unwrap_or(around.1);
    let (name, first) = (own_name.as_deref().unwrap_or(around.0), leaves.len());
    let part = match machine.terms.operator(written) {
        Some(_) if own_name.is_some() && machine.is_static(settled) => {
            let body = machine.body(written).map_err(failed)?;
            deeper(|| unfold(machine, body, (name, span), leaves))?
        }
        Some(operator) if machine.is_static(written) => {
            let (fields, signature) = (machine.terms.fields(written).to_vec(), machine.signature.clone());
            let child = |field| Ok((field, deeper(|| unfold(machine, fields[field], (name, span), leaves))?));
            let children = signature.process_fields(operator).map(child).collect::<Result<_, _>>()?;
            Part::Static { operator, fields, children, leaves: first..leaves.len() }
        }
        _ if first == MOST_LEAVES => return Err(Obstacle::new(span, format!("it has more than {MOST_LEAVES} parts"))),
        _ => {
            leaves.push(Leaf { name: name.into(), start: settled, span });
            Part::Leaf(first)
        }
    };
    // A renamed copy of a process goes by its own name.
    if let (Some(name), [only]) = (own_name, &mut leaves[first..]) {
        (only.name, only.span) = (name, span);
    }
    Ok(part)
}
