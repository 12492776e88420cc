//! An equation as the smallest deterministic automaton over schemes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;

use super::scope::{Kind, Scope};
use super::{Lowered, Lowering};
use crate::front::tsl::syntax::{Equation, Reference};
use crate::source::Span;

const MAX_STATES: usize = 5_000;

/// Its first state is the initial one.
pub struct Automaton {
    pub states: Vec<State>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct State {
    /// The state after each scheme that is allowed next.
    pub next: BTreeMap<usize, usize>,
    pub may_stop: bool,
}

/// A node of the nondeterministic automaton.
#[derive(Default)]
struct Node {
    silent: Vec<usize>,
    on_scheme: Vec<(usize, usize)>,
    stops: bool,
}

impl<'a> Lowering<'a> {
    pub(super) fn automaton(&mut self, equation: &'a Equation, span: Span, scope: &Scope<'a>) -> Lowered<Automaton> {
        // An equation starts again when it ends.
        let mut nodes = vec![Node::default()];
        self.connect(equation, (0, 0), &mut nodes, scope)?;
        let states = self.determinise(&nodes, span)?;
        Ok(Automaton { states: minimise(&states) })
    }

    /// Adds the paths of an equation between two nodes. None of them comes back to `from` or leaves `to`.
    fn connect(
        &mut self,
        equation: &'a Equation,
        (from, to): (usize, usize),
        nodes: &mut Vec<Node>,
        scope: &Scope<'a>,
    ) -> Lowered<()> {
        match equation {
            Equation::Stop => nodes[from].stops = true,
            Equation::Scheme(reference) => nodes[from]
                .on_scheme
                .extend(self.schemes_named(reference, scope)?.into_iter().map(|scheme| (scheme, to))),
            Equation::Choice(options) => {
                _ = self.each(options, |this, option| this.connect(option, (from, to), nodes, scope))?
            }
            Equation::Sequence(parts) => self.chain(parts.iter().map(|part| (part, scope)), (from, to), nodes)?,
            Equation::For(binder, body) => {
                let instances = self.instances(std::slice::from_ref(binder), scope)?;
                self.chain(instances.iter().map(|instance| (&**body, &instance.scope)), (from, to), nodes)?;
            }
            Equation::Repeat { inner, optional, again } => {
                let (start, end) = (add_node(nodes), add_node(nodes));
                nodes[from].silent.extend([start].into_iter().chain(optional.then_some(to)));
                nodes[end].silent.extend([to].into_iter().chain(again.then_some(start)));
                self.connect(inner, (start, end), nodes, scope)?;
            }
        }
        Ok(())
    }

    fn chain<'s>(
        &mut self,
        parts: impl Iterator<Item = (&'a Equation, &'s Scope<'a>)>,
        (from, to): (usize, usize),
        nodes: &mut Vec<Node>,
    ) -> Lowered<()>
    where
        'a: 's,
    {
        let mut last = from;
        self.each(parts, |this, (part, scope)| {
            let next = add_node(nodes);
            this.connect(part, (std::mem::replace(&mut last, next), next), nodes, scope)
        })?;
        nodes[last].silent.push(to);
        Ok(())
    }

    /// Indices that are left out stand for all their values.
    fn schemes_named(&mut self, reference: &'a Reference, scope: &Scope<'a>) -> Lowered<Vec<usize>> {
        let name = &reference.name;
        let holder = || {
            self.schemes.iter().find(|scheme| scheme.syntax.transactions.iter().any(|own| own.name.text == name.text))
        };
        if !self.globals.contains_key(name.text.as_str())
            && let Some(holder) = holder()
        {
            let hint = format!("an equation names schemes, and this one's is `{}`", holder.syntax.name.text);
            return self.fail(name.span, format!("`{}` is a transaction, not a scheme", name.text), hint);
        }
        let family = self.family(name, Kind::Scheme)?;
        let mut schemes = Vec::new();
        for instance in self.expand(reference, scope)? {
            self.charge(if instance.indices.len() < family.arity { family.members.len() } else { 1 }, reference.span)?;
            let before = schemes.len();
            if instance.indices.len() < family.arity {
                let prefix = super::scope::suffix(&instance.indices);
                let covered = family
                    .members
                    .iter()
                    .filter(|(own, _)| super::scope::suffix(&own[..instance.indices.len()]) == prefix);
                schemes.extend(covered.map(|(_, member)| *member));
            }
            if schemes.len() == before && !(instance.indices.is_empty() && family.members.is_empty()) {
                schemes.push(self.member(&reference.name, Kind::Scheme, instance.indices, reference.span)?);
            }
        }
        Ok(schemes)
    }

    fn determinise(&mut self, nodes: &[Node], span: Span) -> Lowered<Vec<State>> {
        let mut sets = vec![closure(nodes, vec![0])];
        let mut numbers = HashMap::from([(sets[0].clone(), 0)]);
        let mut states = Vec::new();
        while let Some(set) = sets.get(states.len()) {
            let mut state = State { may_stop: set.iter().any(|node| nodes[*node].stops), ..State::default() };
            let targets = set.iter().flat_map(|node| nodes[*node].on_scheme.iter().copied()).into_group_map();
            for (scheme, targets) in targets.into_iter().sorted() {
                let target = closure(nodes, targets);
                self.charge(1 + target.len() / 16, span)?;
                let number = *numbers.entry(target).or_insert_with_key(|target| {
                    sets.push(target.clone());
                    sets.len() - 1
                });
                state.next.insert(scheme, number);
            }
            states.push(state);
            if sets.len() > MAX_STATES {
                return self.fail(
                    span,
                    format!("this equation has more than {MAX_STATES} states"),
                    "simplify it, or count in a variable",
                );
            }
        }
        Ok(states)
    }
}

fn add_node(nodes: &mut Vec<Node>) -> usize {
    nodes.push(Node::default());
    nodes.len() - 1
}

/// The nodes with a scheme or a stop that silent steps lead to.
fn closure(nodes: &[Node], mut pending: Vec<usize>) -> Vec<usize> {
    let mut reached = BTreeSet::new();
    while let Some(node) = pending.pop() {
        if reached.insert(node) {
            pending.extend(&nodes[node].silent);
        }
    }
    reached.into_iter().filter(|node| nodes[*node].stops || !nodes[*node].on_scheme.is_empty()).collect()
}

/// Moore's refinement. Classes are numbered as they first appear, so the initial state stays first.
fn minimise(states: &[State]) -> Vec<State> {
    let mut class_of = vec![0; states.len()];
    let mut count = 1;
    loop {
        let mut classes = HashMap::new();
        let refined = states.iter().map(|state| {
            let next = state.next.iter().map(|(scheme, target)| (*scheme, class_of[*target])).collect();
            let fresh = classes.len();
            *classes.entry(State { next, may_stop: state.may_stop }).or_insert(fresh)
        });
        class_of = refined.collect();
        if std::mem::replace(&mut count, classes.len()) == classes.len() {
            return classes.into_iter().sorted_by_key(|(_, class)| *class).map(|(state, _)| state).collect();
        }
    }
}
