//! Never claims, as automata.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::{Context, Lowered, Lowering};
use crate::front::promela::flow::{Flow, Kind, NodeId};
use crate::front::promela::syntax::Basic;
use crate::ir::{Atom, Claim, Expr, Formula};
use crate::source::Diagnostic;

/// How many statements one move of a claim may try, in its atomic sequences.
const MOST_IN_A_MOVE: usize = 2000;

/// A condition with its text, and where the claim goes if it holds. With nowhere, the claim has matched.
type Edge = (Expr, String, Option<NodeId>);

impl Lowering<'_> {
    pub(super) fn claim(&self, proctype: usize) -> Lowered<Formula> {
        let flow = &self.flows[proctype];
        if let Some(own) = self.program.variables.iter().find(|own| own.owner == Some(proctype)) {
            return Err(Diagnostic::at(own.name.span, "a claim with variables of its own is not supported")
                .hint("let a process keep them"));
        }
        let (mut states, mut tests, mut edges) = (IndexSet::from([flow.start]), IndexMap::new(), Vec::new());
        while let Some(&location) = states.get_index(edges.len()) {
            let own = self.moves(flow, location)?.into_iter().filter(|(test, ..)| *test != Expr::FALSE).map(
                |(test, text, target)| {
                    let entry = tests.entry(test);
                    let number = entry.index();
                    entry.or_insert(text);
                    (number, target.map(|target| states.insert_full(target).0))
                },
            );
            edges.push(own.collect());
        }
        let is_accepting = states.iter().map(|node| flow[*node].marks.accept).collect();
        let mut atoms: Vec<_> =
            tests.into_iter().map(|(test, text)| Formula::Atom(Atom::written(test, text))).collect();
        atoms.push(Formula::constant(true));
        Ok(Formula::Never(Arc::new(Claim { edges, is_accepting }), atoms))
    }

    /// The ways for a claim to make one move. An atomic sequence tests one state all through.
    fn moves(&self, flow: &Flow, location: NodeId) -> Lowered<Vec<Edge>> {
        let (mut pending, mut edges, mut tried) = (vec![(Expr::TRUE, String::new(), location, false)], Vec::new(), 0);
        while let Some((so_far, text, location, is_midway)) = pending.pop() {
            let mut is_free = so_far;
            for tier in flow.tiers(location) {
                let mut earlier = Vec::new();
                for step in tier {
                    tried += 1;
                    if tried > MOST_IN_A_MOVE {
                        return Err(Diagnostic::at(
                            flow[step].span,
                            "this atomic sequence of a claim is too long, or does not end",
                        ));
                    }
                    let test = self.claim_test(flow, step, &earlier)?;
                    let (reached, text) = (
                        Expr::all([is_free.clone(), test.clone()]),
                        if test == Expr::TRUE { text.clone() } else { joined(&text, flow.text(step)) },
                    );
                    earlier.push(test);
                    if let Kind::Basic(Basic::Assert(condition)) = flow[step].kind {
                        let fails = !self.condition(condition, Context::default())?;
                        edges.push((
                            Expr::all([reached.clone(), fails]),
                            joined(&text, &format!("!{}", self.sources.quote(condition.span))),
                            None,
                        ));
                    }
                    let target = Some(flow.target(step)).filter(|target| !matches!(flow[*target].kind, Kind::End));
                    match target.filter(|_| flow[step].holds) {
                        Some(target) => pending.push((reached, text, target, true)),
                        None => edges.push((reached, text, target)),
                    }
                }
                is_free = Expr::all([is_free, !Expr::any(earlier)]);
            }
            edges.extend(is_midway.then(|| (is_free, joined(&text, "no more"), Some(location))));
        }
        Ok(edges)
    }

    fn claim_test(&self, flow: &Flow, step: NodeId, earlier: &[Expr]) -> Lowered<Expr> {
        match flow[step].kind {
            Kind::Basic(Basic::Condition(test)) => self.condition(test, Context::default()),
            Kind::Basic(Basic::Else) => Ok(!Expr::any(earlier.iter().cloned())),
            Kind::Basic(Basic::Assert(_) | Basic::Print(_)) | Kind::Jump | Kind::End => Ok(Expr::TRUE),
            _ => Err(Diagnostic::at(flow[step].span, "a claim that changes the state is not supported")
                .hint("a claim only watches: let a process do this")),
        }
    }
}

fn joined(first: &str, second: &str) -> String {
    if first.is_empty() { second.into() } else { format!("{first} && {second}") }
}
