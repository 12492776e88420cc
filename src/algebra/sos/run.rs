//! Interprets rules, functions and laws.

use super::Algebra;
use super::rules::{Clause, Expr, MOST_PREMISES, MOST_VARIABLES, Pattern, Premise, Subject};
use crate::algebra::{Machine, Outcome, Proof, RelationId, Term};

/// One attempt at a clause.
struct Attempt<'a> {
    algebra: &'a Algebra,
    subject: Term,
    values: [Term; MOST_VARIABLES],
    proofs: [Proof; MOST_PREMISES],
}

/// Is told of each way in which some premises hold, with their proofs' count, and says whether that is enough.
type Found<'f, 'a> = &'f mut dyn FnMut(&Attempt<'a>, usize, &mut Machine) -> Outcome<bool>;

impl Algebra {
    pub(super) fn run_rules(&self, relation: RelationId, term: Term, machine: &mut Machine) -> Outcome<()> {
        let Some(operator) = machine.terms.operator(term) else { return Ok(()) };
        let mut attempt = Attempt::new(self, term);
        for clause in self.rules_for[relation.0][operator.0].iter().map(|index| &self.rules.rules[*index].clause) {
            attempt.clause(clause, &[term], machine, &mut |attempt, proofs, machine| {
                let label =
                    clause.result.label.as_ref().map_or(Ok(Term::NOTHING), |label| attempt.require(label, machine))?;
                let target =
                    clause.result.target.as_ref().map_or(Ok(term), |target| attempt.require(target, machine))?;
                machine.conclude(&attempt.proofs[..proofs], label, target).map(|()| false)
            })?;
        }
        Ok(())
    }

    /// What `result` makes of the first clause that applies, and that it makes something of.
    fn first<'a, T, U>(
        &'a self,
        clauses: &[Clause<T>],
        arguments: &[Term],
        machine: &mut Machine,
        result: impl Fn(&T, &Attempt<'a>, &mut Machine) -> Outcome<Option<U>>,
    ) -> Outcome<Option<U>> {
        let (mut attempt, mut value) = (Attempt::new(self, Term::NOTHING), None);
        for clause in clauses {
            let found = &mut |attempt: &Attempt<'a>, _, machine: &mut Machine| {
                value = result(&clause.result, attempt, machine)?;
                Ok(value.is_some())
            };
            if attempt.clause(clause, arguments, machine, found)? {
                break;
            }
        }
        Ok(value)
    }

    pub(super) fn run_laws(&self, term: Term, machine: &mut Machine) -> Outcome<Option<Term>> {
        self.first(&self.rules.laws, &[term], machine, |result, attempt, machine| attempt.evaluate(result, machine))
    }

    pub(super) fn run_refusals(&self, term: Term, machine: &mut Machine) -> Outcome<Option<String>> {
        self.first(&self.rules.refusals, &[term], machine, |reason, _, _| Ok(Some(reason.clone())))
    }

    fn call(&self, function: usize, arguments: &[Term], machine: &mut Machine) -> Outcome<Option<Term>> {
        let function = &self.rules.functions[function];
        machine.nested(|machine| {
            self.first(&function.clauses, arguments, machine, |result, attempt, machine| match result {
                Ok(value) => attempt.evaluate(value, machine),
                Err(message) => Err(machine.error(message, &function.name, arguments)),
            })
        })
    }
}

impl<'a> Attempt<'a> {
    fn new(algebra: &'a Algebra, subject: Term) -> Self {
        Self { algebra, subject, values: [Term::NOTHING; _], proofs: [Proof::Move(0); _] }
    }

    fn clause<T>(
        &mut self,
        clause: &Clause<T>,
        arguments: &[Term],
        machine: &mut Machine,
        found: Found<'_, 'a>,
    ) -> Outcome<bool> {
        for (pattern, argument) in clause.arguments.iter().zip(arguments) {
            if !self.matches(pattern, *argument, machine)? {
                return Ok(false);
            }
        }
        self.solve(&clause.premises, 0, machine, found)
    }

    fn holds(&mut self, conditions: &[Premise], machine: &mut Machine) -> Outcome<bool> {
        self.solve(conditions, 0, machine, &mut |_, _, _| Ok(true))
    }

    /// Says whether `found` had enough.
    fn solve(
        &mut self,
        premises: &[Premise],
        proofs: usize,
        machine: &mut Machine,
        found: Found<'_, 'a>,
    ) -> Outcome<bool> {
        let Some((premise, rest)) = premises.split_first() else { return found(self, proofs, machine) };
        let holds = match premise {
            Premise::Moves { subject, relation, label, target, .. } => {
                for number in machine.moves(*relation, self.term(*subject))? {
                    let step = machine.get(number);
                    self.proofs[proofs] = Proof::Move(number);
                    if self.matches(label, step.label, machine)?
                        && self.matches(target, step.target, machine)?
                        && self.solve(rest, proofs + 1, machine, found)?
                    {
                        return Ok(true);
                    }
                }
                false
            }
            Premise::Refuses { subject, relation, label, conditions, .. } => {
                let subject = self.term(*subject);
                let forbidden = |own, machine: &mut Machine| {
                    Ok(self.matches(label, own, machine)? && self.holds(conditions, machine)?)
                };
                let Some(proof) = machine.refuses(*relation, subject, forbidden)? else { return Ok(false) };
                self.proofs[proofs] = proof;
                return self.solve(rest, proofs + 1, machine, found);
            }
            Premise::Each(pattern, collection) => {
                let Some(collection) = self.evaluate(collection, machine)? else { return Ok(false) };
                for index in 0..machine.terms.fields(collection).len() {
                    if self.matches(pattern, machine.terms.fields(collection)[index], machine)?
                        && self.solve(rest, proofs, machine, found)?
                    {
                        return Ok(true);
                    }
                }
                false
            }
            Premise::Matches(pattern, value) => match self.evaluate(value, machine)? {
                Some(value) => self.matches(pattern, value, machine)?,
                None => false,
            },
            Premise::Contains(collection, element) => self
                .both(collection, element, machine)?
                .is_some_and(|(collection, element)| machine.contains(collection, element)),
            Premise::Less(left, right, or_equal) => self.both(left, right, machine)?.is_some_and(|(left, right)| {
                machine.terms.value(left) < machine.terms.value(right) || (*or_equal && left == right)
            }),
            Premise::Not(conditions) => !self.holds(conditions, machine)?,
        };
        Ok(holds && self.solve(rest, proofs, machine, found)?)
    }

    fn term(&self, subject: Subject) -> Term {
        match subject {
            Subject::Whole => self.subject,
            Subject::Part(slot) => self.values[slot],
        }
    }

    #[inline]
    fn matches(&mut self, pattern: &Pattern, term: Term, machine: &mut Machine) -> Outcome<bool> {
        match pattern {
            Pattern::Any => {}
            Pattern::Bind(slot) => self.values[*slot] = term,
            Pattern::Equal(Expr::Variable(slot)) => return Ok(self.values[*slot] == term),
            compound => return self.matches_compound(compound, term, machine),
        }
        Ok(true)
    }

    fn matches_compound(&mut self, pattern: &Pattern, term: Term, machine: &mut Machine) -> Outcome<bool> {
        Ok(match pattern {
            Pattern::Operator(operator, fields) if machine.terms.operator(term) == Some(*operator) => {
                for (index, field) in fields.iter().enumerate() {
                    if !self.matches(field, machine.terms.fields(term)[index], machine)? {
                        return Ok(false);
                    }
                }
                true
            }
            Pattern::Split(first, rest) => match machine.split(term) {
                Some((head, tail)) => self.matches(first, head, machine)? && self.matches(rest, tail, machine)?,
                None => false,
            },
            Pattern::Equal(value) => self.evaluate(value, machine)? == Some(term),
            _ => false,
        })
    }

    fn both(&self, first: &Expr, second: &Expr, machine: &mut Machine) -> Outcome<Option<(Term, Term)>> {
        let Some(first) = self.evaluate(first, machine)? else { return Ok(None) };
        Ok(self.evaluate(second, machine)?.map(|second| (first, second)))
    }

    fn require(&self, expr: &Expr, machine: &mut Machine) -> Outcome<Term> {
        match self.evaluate(expr, machine)? {
            Some(value) => Ok(value),
            None => {
                // The innermost part that has no value is the one to name.
                expr.arguments().iter().try_for_each(|argument| self.require(argument, machine).map(drop))?;
                Machine::defined(
                    None,
                    if let Expr::Call(index, _) = expr { &self.algebra.rules.functions[*index].name } else { "a map" },
                )
            }
        }
    }

    #[inline]
    fn evaluate(&self, expr: &Expr, machine: &mut Machine) -> Outcome<Option<Term>> {
        match expr {
            Expr::Variable(slot) => Ok(Some(self.values[*slot])),
            compound => self.evaluate_compound(compound, machine),
        }
    }

    fn evaluate_compound(&self, expr: &Expr, machine: &mut Machine) -> Outcome<Option<Term>> {
        let mut arguments = smallvec::SmallVec::<[Term; 4]>::new();
        for argument in expr.arguments() {
            let Some(value) = self.evaluate(argument, machine)? else { return Ok(None) };
            arguments.push(value);
        }
        match expr {
            Expr::Variable(slot) => Ok(Some(self.values[*slot])),
            Expr::Number(value) => Ok(Some(machine.terms.number(*value))),
            Expr::Operator(operator, _) => machine.make(*operator, &arguments).map(Some),
            Expr::Primitive(primitive, _) => machine.apply(*primitive, &arguments).map(Some),
            Expr::Call(function, _) => self.algebra.call(*function, &arguments, machine),
            Expr::Lookup(_) => Ok(machine.look_up(arguments[0], arguments[1])),
        }
    }
}
