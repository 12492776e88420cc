//! Runs the static operators' rules over the labels of their arguments.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use indexmap::IndexMap;
use itertools::Itertools;

use super::leaf::Automaton;
use super::{Obstacle, Part};
use crate::algebra::machine::Probe;
use crate::algebra::{Fault, Head, Machine, Move, Proof, RelationId, Term, deeper};
use crate::source::Span;

/// More than this would take too long, even if few of them reach the top.
const MOST_WAYS: usize = 4_000_000;

pub type WayId = usize;

/// How a part of the network can do something. Ways share their parts, and are spelt out only if
/// they reach the top.
#[derive(Debug)]
pub enum Way {
    /// A leaf moves along an edge of one of its labels.
    Local {
        leaf: usize,
        label: usize,
    },
    Any(Vec<WayId>),
    All(Vec<WayId>),
    /// Nothing moves, but it would be possible, or impossible, to go another way.
    Test {
        way: WayId,
        possible: bool,
    },
    /// An operator becomes the constant of this ending.
    End(usize),
    HasEnded(usize),
    /// A leaf is not part of any ending from this one on.
    Lasts {
        leaf: usize,
        first_ending: usize,
    },
}

/// A static operator that has become a constant. Its first leaf remembers which, and the others are gone.
#[derive(Debug)]
pub struct Ending {
    pub leaves: Range<usize>,
    pub constant: Term,
}

/// What spelling a way out would come to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub vectors: u64,
    /// Edges and tests, in all the vectors together.
    pub details: u64,
    /// The size of the condition that it is possible.
    pub test: u64,
}

/// For each relation and label, the way to make such a move.
pub type Offers = IndexMap<(RelationId, Term), WayId>;

pub struct Ways<'w> {
    pub automata: &'w [Rc<Automaton>],
    pub ways: Vec<(Way, Cost)>,
    /// An operator's endings come after those of the operators below it.
    pub endings: Vec<Ending>,
    span: Span,
}

/// One static operator, while its rules run.
struct Frame<'f> {
    /// The operator around a hole for each process.
    whole: Term,
    /// For each process, its field and the hole that stands for what it becomes.
    derivatives: Vec<(usize, Term)>,
    /// The way behind each supposed move, and which field it moves.
    supposed: HashMap<u32, (WayId, Option<usize>)>,
    leaves: &'f Range<usize>,
    first_ending: usize,
}

impl<'w> Ways<'w> {
    pub fn new(automata: &'w [Rc<Automaton>], span: Span) -> Self {
        Self { automata, ways: Vec::new(), endings: Vec::new(), span }
    }

    pub fn offers_of(&mut self, part: &Part, machine: &mut Machine) -> Result<Offers, Obstacle> {
        let (operator, mut fields, children, leaves) = match part {
            Part::Static { operator, fields, children, leaves } => (*operator, fields.clone(), children, leaves),
            &Part::Leaf(leaf) => {
                let labels = self.automata[leaf].edges.keys().enumerate();
                return Ok(labels.map(|(label, key)| (*key, self.add(Way::Local { leaf, label }))).collect());
            }
        };
        let signature = machine.signature.clone();
        let relations = signature.relation_ids().filter(|id| signature[*id].subject == signature.process);
        let relations = relations.sorted_by_key(|id| signature[*id].stratum).collect_vec();
        let (mut supposed, mut derivatives) = (HashMap::new(), Vec::new());
        for (field, child) in children {
            let offers = deeper(|| self.offers_of(child, machine))?;
            let (hole, derivative) = (machine.terms.hole(), machine.terms.hole());
            for &relation in &relations {
                let target = if signature[relation].has_target { derivative } else { hole };
                let moves = suppose(machine, relation, (hole, target), &offers);
                supposed.extend(moves.map(|(number, way)| (number, (way, (target != hole).then_some(*field)))));
            }
            fields[*field] = hole;
            derivatives.push((*field, derivative));
        }
        let whole = machine.terms.intern(Head::Operator(operator), &fields);
        let subjects = children.iter().map(|(field, _)| fields[*field]).chain([whole]).collect_vec();
        let mut frame = Frame { whole, derivatives, supposed, leaves, first_ending: self.endings.len() };

        let mut offers = Offers::new();
        for &relation in &relations {
            let mut probe = Probe::default();
            probe.subjects.clone_from(&subjects);
            machine.probe = Some(probe);
            let result = machine.apply_rules(relation, whole);
            let probe = machine.probe.take().unwrap_or_default();
            result.map_err(|fault| self.failure(fault))?;
            let mut found: IndexMap<_, Vec<_>> = IndexMap::new();
            for (step, proofs) in &probe.conclusions {
                let way = self.conclusion(&frame, machine, (step.target, proofs), &probe.refusals);
                found.entry((relation, step.label)).or_default().push(way);
            }
            offers.extend(found.into_iter().map(|(key, ways)| (key, self.joined(Way::Any, ways))).collect_vec());
            frame
                .supposed
                .extend(suppose(machine, relation, (whole, whole), &offers).map(|(number, way)| (number, (way, None))));
        }
        for ending in frame.first_ending..self.endings.len() {
            self.add_offers_of_constant(ending, &relations, machine, &mut offers)?;
        }
        if self.ways.len() > MOST_WAYS { Err(self.failure(Fault::OutOfMemory)) } else { Ok(offers) }
    }

    fn failure(&self, fault: Fault) -> Obstacle {
        Obstacle::of_fault(fault, self.span, "the network")
    }

    fn conclusion(
        &mut self,
        frame: &Frame,
        machine: &Machine,
        (target, proofs): (Term, &[Proof]),
        refusals: &[Vec<u32>],
    ) -> WayId {
        let is_rebuilt = machine.terms.head(target) == machine.terms.head(frame.whole);
        let has_moved =
            |field: usize| is_rebuilt && frame.derivatives.contains(&(field, machine.terms.fields(target)[field]));
        let (mut parts, mut needs_a_leaf) = (Vec::new(), false);
        for proof in proofs {
            // A premise on data has been decided already, and was not supposed.
            match proof {
                Proof::Move(number) => {
                    let Some(&(way, field)) = frame.supposed.get(number) else { continue };
                    parts.push(if field.is_some_and(has_moved) {
                        way
                    } else {
                        self.add(Way::Test { way, possible: true })
                    });
                    needs_a_leaf = true;
                }
                Proof::Refusal(list) => {
                    for number in &refusals[*list as usize] {
                        parts.push(self.add(Way::Test { way: frame.supposed[number].0, possible: false }));
                    }
                }
            }
        }
        if !needs_a_leaf {
            parts.push(self.add(Way::Lasts { leaf: frame.leaves.start, first_ending: frame.first_ending }));
        }
        if !is_rebuilt {
            let known = self.endings[frame.first_ending..].iter().position(|ending| ending.constant == target);
            let ending = known.map_or(self.endings.len(), |position| frame.first_ending + position);
            self.endings.extend(known.is_none().then(|| Ending { leaves: frame.leaves.clone(), constant: target }));
            parts.push(self.add(Way::End(ending)));
        }
        self.joined(Way::All, parts)
    }

    /// Once an operator has ended, what is true of its constant is true of it.
    fn add_offers_of_constant(
        &mut self,
        ending: usize,
        relations: &[RelationId],
        machine: &mut Machine,
        offers: &mut Offers,
    ) -> Result<(), Obstacle> {
        let constant = self.endings[ending].constant;
        for &relation in relations {
            for number in machine.moves(relation, constant).map_err(|fault| self.failure(fault))? {
                let Move { label, target } = machine.get(number);
                if target != constant {
                    return Err(Obstacle::new(
                        self.span,
                        format!("`{}` goes on to become something else", machine.show(constant)),
                    ));
                }
                let ways = offers.get(&(relation, label)).copied().into_iter().chain([self.add(Way::HasEnded(ending))]);
                let way = self.joined(Way::Any, ways.collect());
                offers.insert((relation, label), way);
            }
        }
        Ok(())
    }

    fn joined(&mut self, join: fn(Vec<WayId>) -> Way, ways: Vec<WayId>) -> WayId {
        if let [only] = ways[..] { only } else { self.add(join(ways)) }
    }

    fn add(&mut self, way: Way) -> WayId {
        let single = |size: usize| Cost { vectors: 1, details: size as u64, test: size as u64 };
        let costs = |ways: &[WayId]| ways.iter().map(|way| self.ways[*way].1).collect_vec();
        let cost = match &way {
            Way::Local { leaf, label } => {
                let lists = &self.automata[*leaf].edges[*label];
                Cost { vectors: lists.len() as u64, ..single(lists.iter().map(Vec::len).sum()) }
            }
            Way::Any(ways) => costs(ways).into_iter().fold(Cost::default(), Cost::or),
            Way::All(ways) => costs(ways).into_iter().fold(single(0), Cost::and),
            Way::Test { way, .. } => Cost { vectors: 1, details: self.ways[*way].1.test, ..self.ways[*way].1 },
            Way::End(ending) => {
                let leaves = &self.automata[self.endings[*ending].leaves.clone()];
                Cost { test: 0, ..single(leaves.iter().map(|leaf| leaf.locations.len()).sum()) }
            }
            Way::HasEnded(_) | Way::Lasts { .. } => single(1),
        };
        self.ways.push((way, cost));
        self.ways.len() - 1
    }
}

impl Cost {
    pub fn or(self, other: Self) -> Self {
        Self {
            vectors: self.vectors.saturating_add(other.vectors),
            details: self.details.saturating_add(other.details),
            test: self.test.saturating_add(other.test),
        }
    }

    fn and(self, other: Self) -> Self {
        Self {
            vectors: self.vectors.saturating_mul(other.vectors),
            details: self
                .details
                .saturating_mul(other.vectors)
                .saturating_add(other.details.saturating_mul(self.vectors)),
            test: self.test.saturating_add(other.test),
        }
    }
}

/// Lets a term have a move for each of the offers in a relation. Gives each move's number and way.
fn suppose<'o>(
    machine: &mut Machine,
    relation: RelationId,
    (term, target): (Term, Term),
    offers: &'o Offers,
) -> impl Iterator<Item = (u32, WayId)> + use<'o> {
    let own = offers.iter().filter(move |((other, _), _)| *other == relation);
    let numbers = machine.suppose(relation, term, own.clone().map(|((_, label), _)| Move { label: *label, target }));
    numbers.zip(own.map(|(_, way)| *way))
}
