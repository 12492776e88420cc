//! Finds the steps of terms. An algebra's rules say what each operator does; this adds what is the
//! same for all: definitions, laws, and a memory of every answer.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::print::Printer;
use super::{Calculus, Head, OperatorId, RelationId, RelationKind, Role, Signature, Term, Terms, deeper};
use crate::source::{Diagnostic, Span};

/// How deeply names may unfold, and functions and laws recurse, with no step in between.
const MOST_NESTED: usize = 20_000;
/// Terms in messages and in the names of states are cut to this many characters.
const LONGEST_SHOWN: usize = 160;
const LONGEST_LABEL: usize = 1 << 20;
/// About a second's work. Past it, exploring terms is likely to be quicker than compiling.
const MOST_PROBING: u64 = 100_000_000;

pub type Outcome<T> = Result<T, Fault>;

#[derive(Clone, Debug)]
pub enum Fault {
    OutOfMemory,
    Error(Box<Diagnostic>),
}

impl From<Diagnostic> for Fault {
    fn from(error: Diagnostic) -> Self {
        Self::Error(error.into())
    }
}

/// A member of a relation, less its subject. Where the relation has no target, that is the subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Move {
    pub label: Term,
    pub target: Term,
}

/// Why a premise holds. A conclusion cites these, which is how a network learns who takes part in it.
#[derive(Clone, Copy, Debug)]
pub enum Proof {
    /// The move with this number.
    Move(u32),
    /// None of some moves is possible. While probing, it numbers the list of them.
    Refusal(u32),
}

#[derive(Clone, Debug)]
pub(super) struct Definition {
    pub span: Span,
    /// Each as it stands in the body, in the sort of its argument.
    pub parameters: Vec<Term>,
    pub body: Term,
}

/// A record of what the rules conclude of an operator around holes, and from what.
#[derive(Clone, Debug, Default)]
pub(super) struct Probe {
    /// The terms whose moves are only what they might do.
    pub subjects: Vec<Term>,
    pub refusals: Vec<Vec<u32>>,
    pub conclusions: Vec<(Move, Vec<Proof>)>,
    /// How many derivations are under way inside the one that is recorded.
    depth: usize,
}

/// Marks in the tables of answers.
const UNKNOWN: u32 = u32::MAX;
const UNDER_WAY: u32 = u32::MAX - 1;

#[derive(Clone)]
pub struct Machine {
    calculus: Arc<dyn Calculus>,
    pub(super) signature: Arc<Signature>,
    dialect: usize,
    pub terms: Terms,
    pub(super) definitions: Vec<Definition>,
    /// The set of the file's items that are not definitions.
    pub(super) items: Term,
    /// Where each process was first written.
    pub(super) spans: FxHashMap<Term, Span>,
    /// In bytes.
    pub(super) budget: u64,
    pub(super) probe: Option<Probe>,
    moves: Vec<Move>,
    /// For each relation and term, where its moves start and end.
    derived: Vec<Vec<(u32, u32)>>,
    /// The conclusions of the derivations under way.
    pending: Vec<Move>,
    /// For each term, the term that it is as a state.
    settled: Vec<u32>,
    bodies: FxHashMap<Term, Term>,
    nesting: usize,
    /// How many moves have been looked at while probing.
    probing: u64,
}

impl Machine {
    pub(super) fn new(calculus: Arc<dyn Calculus>, dialect: usize) -> Self {
        let signature = Arc::new(calculus.signature().clone());
        let (terms, definitions, spans, moves, pending, settled, bodies) = Default::default();
        Self {
            derived: vec![Vec::new(); signature.relations.len()],
            calculus,
            signature,
            dialect,
            terms,
            definitions,
            items: Term::NOTHING,
            spans,
            budget: u64::MAX,
            probe: None,
            moves,
            pending,
            settled,
            bodies,
            nesting: 0,
            probing: 0,
        }
    }

    /// An operator around its arguments, or what the algebra's laws make of that.
    pub fn make(&mut self, operator: OperatorId, fields: &[Term]) -> Outcome<Term> {
        let term = self.terms.intern(Head::Operator(operator), fields);
        if !self.signature[operator].has_laws {
            return Ok(term);
        }
        let calculus = self.calculus.clone();
        Ok(self.nested(|machine| calculus.simplify(term, machine))?.unwrap_or(term))
    }

    /// Runs a function or a law, which may recurse.
    pub fn nested<T>(&mut self, job: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        if self.nesting == MOST_NESTED {
            let error = Diagnostic::new(format!("this unfolds more than {MOST_NESTED} times without taking a step"));
            return Err(error.hint("a recursion needs an action before it, or a case that ends it").into());
        }
        self.within_budget()?;
        self.nesting += 1;
        let result = deeper(|| job(self));
        self.nesting -= 1;
        result
    }

    /// The numbers of a term's moves in a relation.
    pub fn moves(&mut self, relation: RelationId, term: Term) -> Outcome<Range<u32>> {
        match self.derived[relation.0].get(term.index()) {
            Some((UNDER_WAY, _)) => Err(self.unguarded(term)),
            None | Some((UNKNOWN, _)) => {
                self.remember(relation, term, (UNDER_WAY, 0));
                let result = deeper(|| self.derive(relation, term));
                self.remember(relation, term, result.as_ref().map_or((UNKNOWN, 0), |own| (own.start, own.end)));
                result.map_err(|fault| self.locate(fault, term))
            }
            Some(&(start, end)) => {
                self.probing += u64::from(if self.probe.is_some() { end - start } else { 0 });
                if self.probing > MOST_PROBING { Err(Fault::OutOfMemory) } else { Ok(start..end) }
            }
        }
    }

    pub fn get(&self, number: u32) -> Move {
        self.moves[number as usize]
    }

    /// Proves that a term has no move whose label is `forbidden`, if that is so.
    pub fn refuses(
        &mut self,
        relation: RelationId,
        term: Term,
        mut forbidden: impl FnMut(Term, &mut Self) -> Outcome<bool>,
    ) -> Outcome<Option<Proof>> {
        let is_uncertain = self.probe.as_ref().is_some_and(|probe| probe.subjects.contains(&term));
        let mut refused = Vec::new();
        for number in self.moves(relation, term)? {
            match forbidden(self.get(number).label, self)? {
                true if is_uncertain => refused.push(number),
                true => return Ok(None),
                false => {}
            }
        }
        let number = self.probe.as_mut().map_or(0, |probe| {
            probe.refusals.push(refused);
            probe.refusals.len() - 1
        });
        Ok(Some(Proof::Refusal(number as u32)))
    }

    /// Adds a move to the derivation under way.
    pub fn conclude(&mut self, premises: &[Proof], label: Term, target: Term) -> Outcome<()> {
        let step = Move { label, target: self.settle(target)? };
        match &mut self.probe {
            Some(probe) if probe.depth == 0 => probe.conclusions.push((step, premises.to_vec())),
            _ => self.pending.push(step),
        }
        self.within_budget()
    }

    fn derive(&mut self, relation: RelationId, term: Term) -> Outcome<Range<u32>> {
        if self.signature[relation].has_target && self.called(term).is_some() {
            let body = self.body(term)?;
            return self.nested(|machine| machine.moves(relation, body));
        }
        let first = self.pending.len();
        self.probe.iter_mut().for_each(|probe| probe.depth += 1);
        let result = self.apply_rules(relation, term);
        self.probe.iter_mut().for_each(|probe| probe.depth -= 1);
        self.pending[first..].sort_unstable();
        let start = self.moves.len() as u32;
        self.moves.extend(itertools::Itertools::dedup(self.pending.drain(first..)));
        result.map(|()| start..self.moves.len() as u32)
    }

    pub(super) fn apply_rules(&mut self, relation: RelationId, term: Term) -> Outcome<()> {
        if self.called(term).is_none() {
            return self.calculus.clone().transitions(relation, term, self);
        }
        let body = self.body(term)?;
        for number in self.nested(|machine| machine.moves(relation, body))? {
            self.pending.push(Move { target: term, ..self.get(number) });
        }
        Ok(())
    }

    /// Gives a term moves without deriving them, and returns their numbers.
    pub(super) fn suppose(
        &mut self,
        relation: RelationId,
        term: Term,
        moves: impl Iterator<Item = Move>,
    ) -> Range<u32> {
        let start = self.moves.len() as u32;
        self.moves.extend(moves);
        self.remember(relation, term, (start, self.moves.len() as u32));
        start..self.moves.len() as u32
    }

    fn remember(&mut self, relation: RelationId, term: Term, answer: (u32, u32)) {
        let known = &mut self.derived[relation.0];
        known.resize(known.len().max(term.index() + 1), (UNKNOWN, 0));
        known[term.index()] = answer;
    }

    /// The name in a term that is a call.
    pub(super) fn called(&self, term: Term) -> Option<Term> {
        match self.signature[self.terms.operator(term)?].role {
            Role::Call { name, .. } => Some(self.terms.fields(term)[name]),
            _ => None,
        }
    }

    /// What a call stands for.
    pub(super) fn body(&mut self, call: Term) -> Outcome<Term> {
        let role = self.terms.operator(call).map(|id| &self.signature[id].role);
        let Some(&Role::Call { name, arguments }) = role else { return Ok(call) };
        let fields = self.terms.fields(call);
        let Definition { parameters, body, .. } = &self.definitions[self.terms.definition_index(fields[name])];
        let Some(arguments) = arguments.filter(|_| !parameters.is_empty()) else { return Ok(*body) };
        if let Some(known) = self.bodies.get(&call) {
            return Ok(*known);
        }
        let pairs = parameters.iter().copied().zip(self.terms.fields(fields[arguments]).iter().copied());
        let instance = self.substitute(*body, &pairs.collect::<Vec<_>>())?;
        self.bodies.insert(call, instance);
        Ok(instance)
    }

    pub(super) fn is_static(&self, term: Term) -> bool {
        self.terms.operator(term).is_some_and(|id| self.signature[id].is_static)
    }

    /// The term as a state: a name that may act now, and whose body has a static operator at its
    /// top, is replaced by that body.
    pub(super) fn settle(&mut self, term: Term) -> Outcome<Term> {
        match self.settled.get(term.index()) {
            Some(&UNDER_WAY) => Err(self.unguarded(term)),
            None | Some(&UNKNOWN) => {
                self.note_settled(term, UNDER_WAY);
                let result = deeper(|| self.find_settled(term));
                self.note_settled(term, result.as_ref().map_or(UNKNOWN, |settled| settled.0));
                result.map_err(|fault| self.locate(fault, term))
            }
            Some(settled) => Ok(Term(*settled)),
        }
    }

    fn note_settled(&mut self, term: Term, value: u32) {
        self.settled.resize(self.settled.len().max(term.index() + 1), UNKNOWN);
        self.settled[term.index()] = value;
    }

    fn find_settled(&mut self, mut term: Term) -> Outcome<Term> {
        if self.called(term).is_some() {
            let body = self.body(term)?;
            let body = self.nested(|machine| machine.settle(body))?;
            return Ok(if self.is_static(body) { body } else { term });
        }
        let Some(operator) = self.terms.operator(term) else { return Ok(term) };
        let mut changed = None;
        for index in 0..self.signature[operator].active.len() {
            let field = self.signature[operator].active[index];
            let argument = self.terms.fields(term)[field];
            let settled = self.settle(argument)?;
            if settled != argument {
                changed.get_or_insert_with(|| self.terms.fields(term).to_vec())[field] = settled;
            }
        }
        if let Some(fields) = changed {
            term = self.make(operator, &fields)?;
        }
        Ok(term)
    }

    fn unguarded(&self, term: Term) -> Fault {
        let error =
            Diagnostic::new(format!("unguarded recursion: the steps of `{}` depend on themselves", self.show(term)));
        error.hint("put an action before the recursive call").into()
    }

    /// Points an error that has no place yet at a term.
    pub(super) fn locate(&self, fault: Fault, term: Term) -> Fault {
        match (fault, self.span_of(term)) {
            (Fault::Error(error), Some(span)) if error.places.is_empty() => error.place(span, "").into(),
            (fault, _) => fault,
        }
    }

    /// Where a process is written; for a call, where it is defined.
    pub(super) fn span_of(&self, term: Term) -> Option<Span> {
        let defined = self.called(term).map(|name| self.definitions[self.terms.definition_index(name)].span);
        defined.or_else(|| self.spans.get(&term).copied())
    }

    /// The error for a function's clause that says `error`.
    pub fn error(&self, message: &str, function: &str, arguments: &[Term]) -> Fault {
        let arguments = itertools::join(arguments.iter().map(|term| self.show(*term)), ", ");
        Diagnostic::new(message).hint(format!("the rules say so for `{function}({arguments})`")).into()
    }

    /// A conclusion needs a value where a side condition may do without.
    pub fn defined<T>(value: Option<T>, function: &str) -> Outcome<T> {
        let error = || Diagnostic::new(format!("a rule's conclusion needs `{function}`, which has no value here"));
        value.ok_or_else(|| error().hint("give it a clause for this case, or move it to a side condition").into())
    }

    pub(super) fn objection(&mut self, term: Term) -> Outcome<Option<String>> {
        self.calculus.clone().objection(term, self)
    }

    pub(super) fn has_ended(&mut self, state: Term) -> Outcome<bool> {
        for relation in self.signature.relation_ids() {
            if self.signature[relation].kind == RelationKind::Ends && !self.moves(relation, state)?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A term as text, cut short if it is long.
    pub fn show(&self, term: Term) -> String {
        Printer::show(&*self.calculus, &self.terms, self.dialect, term, LONGEST_SHOWN)
    }

    /// What a step is called, or `None` if it is internal. The first relation goes by its labels alone.
    pub(super) fn action(&self, relation: RelationId, label: Term) -> Option<String> {
        let (name, text) = (&self.signature[relation].name, || {
            Printer::show(&*self.calculus, &self.terms, self.dialect, label, LONGEST_LABEL)
        });
        match self.terms.operator(label) {
            _ if !self.signature[relation].has_label => Some(name.clone()),
            _ if relation.0 > 0 => Some(format!("{name}({})", text())),
            Some(id) if self.signature[id].role == Role::Silent => None,
            _ => Some(text()),
        }
    }

    fn allocations(&self) -> impl Iterator<Item = u64> {
        let own = [
            8 * self.moves.capacity(),
            8 * self.pending.capacity(),
            4 * self.settled.capacity(),
            10 * self.bodies.capacity(),
            20 * self.spans.capacity(),
            // Each conclusion goes on to become several ways.
            self.probe.as_ref().map_or(0, |probe| 200 * probe.conclusions.len()),
        ];
        let derived = self.derived.iter().map(|known| 8 * known.capacity());
        self.terms.allocations().into_iter().chain(own).chain(derived).map(|bytes| bytes as u64)
    }

    pub(super) fn bytes(&self) -> u64 {
        self.allocations().sum()
    }

    /// Leaves room for the largest table to double.
    pub(super) fn within_budget(&self) -> Outcome<()> {
        let (total, largest) = self.allocations().fold((0, 0), |(total, largest), own| (total + own, own.max(largest)));
        let is_full = self.terms.is_full() || self.moves.len() + self.pending.len() > (UNDER_WAY / 2) as usize;
        if is_full || total + largest > self.budget { Err(Fault::OutOfMemory) } else { Ok(()) }
    }
}
