//! Replaces names in terms, and never lets a binder capture one.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Head, Machine, Outcome, Role, Term, deeper};

impl Machine {
    /// Replaces the free occurrences of the first of each pair by the second, all at once.
    pub fn substitute(&mut self, term: Term, pairs: &[(Term, Term)]) -> Outcome<Term> {
        if pairs.is_empty() { Ok(term) } else { self.replace(term, pairs, &mut pairs.iter().copied().collect()) }
    }

    fn replace(&mut self, term: Term, pairs: &[(Term, Term)], done: &mut FxHashMap<Term, Term>) -> Outcome<Term> {
        if let Some(result) = done.get(&term) {
            return Ok(*result);
        }
        let (head, mut fields) = (self.terms.head(term), self.terms.fields(term).to_vec());
        let binder = self.terms.operator(term).and_then(|id| match self.signature[id].role {
            Role::Binder { names, scope } => Some((names, scope)),
            _ => None,
        });
        for (index, field) in fields.iter_mut().enumerate() {
            if binder.is_none_or(|(names, scope)| index != names && index != scope) {
                *field = deeper(|| self.replace(*field, pairs, done))?;
            }
        }
        if let Some((names, scope)) = binder {
            (fields[names], fields[scope]) = deeper(|| self.replace_under(fields[names], fields[scope], pairs, done))?;
        }
        let result = match head {
            _ if fields == self.terms.fields(term) => term,
            Head::Operator(id) => self.make(id, &fields).map_err(|fault| self.locate(fault, term))?,
            Head::Set => self.terms.unordered(head, fields),
            Head::Map => self.map(fields).map_err(|fault| self.locate(fault, term))?,
            _ => self.terms.intern(head, &fields),
        };
        if let Some(span) = self.spans.get(&term).copied() {
            self.spans.entry(result).or_insert(span);
        }
        done.insert(term, result);
        Ok(result)
    }

    /// The names that a binder declares, and its scope, after the replacement.
    fn replace_under(
        &mut self,
        mut names: Term,
        mut scope: Term,
        pairs: &[(Term, Term)],
        done: &mut FxHashMap<Term, Term>,
    ) -> Outcome<(Term, Term)> {
        let declared = self.declared(names);
        let mut free = pairs.to_vec();
        free.retain(|(from, _)| !declared.iter().any(|name| self.occurs(*name, &[*from])));
        let mut in_use: Vec<_> = free.iter().map(|(_, to)| *to).collect();
        let captors: Vec<_> = declared.into_iter().filter(|name| self.occurs(*name, &in_use)).collect();
        in_use.extend(free.iter().map(|(from, _)| *from));
        for captor in captors {
            let fresh = self.fresh(captor, &[&in_use[..], &[names, scope]].concat())?;
            (names, scope) = (self.substitute(names, &[(captor, fresh)])?, self.substitute(scope, &[(captor, fresh)])?);
        }
        Ok((names, if free == pairs { self.replace(scope, pairs, done)? } else { self.substitute(scope, &free)? }))
    }

    /// The names in a binder's field: it is one, or a collection of them.
    pub(super) fn declared(&self, names: Term) -> Vec<Term> {
        match self.terms.head(names) {
            Head::List | Head::Set => self.terms.fields(names).to_vec(),
            _ => vec![names],
        }
    }

    pub(super) fn occurs(&self, name: Term, within: &[Term]) -> bool {
        let (mut pending, mut seen) = (within.to_vec(), FxHashSet::default());
        while let Some(term) = pending.pop() {
            if term == name {
                return true;
            }
            pending.extend(self.terms.fields(term).iter().filter(|field| seen.insert(**field)));
        }
        false
    }

    /// The name with the fewest primes added that is in none of some terms.
    pub fn fresh(&mut self, mut name: Term, avoided: &[Term]) -> Outcome<Term> {
        while self.occurs(name, avoided) {
            name = self.primed(name)?;
        }
        Ok(name)
    }

    fn primed(&mut self, name: Term) -> Outcome<Term> {
        match (self.terms.head(name), self.terms.fields(name)) {
            (Head::Word, _) => Ok(self.terms.word(&format!("{}'", self.terms.text(name)))),
            (head @ Head::Operator(_), &[inner]) => {
                let inner = self.primed(inner)?;
                Ok(self.terms.intern(head, &[inner]))
            }
            _ => Err(crate::source::Diagnostic::new(format!(
                "`{}` is no name, so it cannot be made fresh",
                self.show(name)
            ))
            .into()),
        }
    }
}
