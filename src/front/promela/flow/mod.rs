//! The control flow of a proctype. It has Spin's nodes, since where a process can stand decides what the states are.

mod build;
mod region;

use std::collections::HashSet;

use indexmap::IndexSet;

pub use region::{Region, Stop};

use super::syntax::{Basic, Name, Stmt};
use crate::source::tokens::Parsed;
use crate::source::{Diagnostic, Span};

pub type NodeId = usize;

pub struct Flow<'p> {
    /// A node's index, plus one, is Spin's number for it.
    pub nodes: Vec<Node<'p>>,
    pub start: NodeId,
    pub labels: Vec<(&'p Name, NodeId)>,
}

pub struct Node<'p> {
    pub kind: Kind<'p>,
    /// Where control goes afterwards.
    next: NodeId,
    /// The process keeps its turn after this.
    pub holds: bool,
    pub is_in_atomic: bool,
    /// The `d_step` that it is inside of.
    pub d_step: Option<NodeId>,
    /// The first nodes of the escapes of the `unless`es around it, outermost first.
    escapes: Vec<NodeId>,
    pub marks: Marks,
    /// `None` for what the text does not show.
    pub stmt: Option<&'p Stmt>,
    pub span: Span,
}

pub enum Kind<'p> {
    Basic(&'p Basic),
    /// A `goto`, a `break`, or the end of an `if`, a `do` or an `unless`.
    Jump,
    /// `if`, `do` or braces. It does what the first node of any of its sequences does.
    Choice(Vec<NodeId>),
    /// No process stands here: it stands at the first node.
    Unless(NodeId),
    DStep(NodeId),
    End,
}

/// What the labels of a node make of it.
#[derive(Clone, Copy, Default)]
pub struct Marks {
    pub end: bool,
    pub accept: bool,
    pub progress: bool,
}

impl Marks {
    pub fn of(label: &str) -> Self {
        Self {
            end: label.starts_with("end"),
            accept: label.starts_with("accept"),
            progress: label.starts_with("progress"),
        }
    }

    fn add(&mut self, other: Self) {
        *self = Self {
            end: self.end || other.end,
            accept: self.accept || other.accept,
            progress: self.progress || other.progress,
        };
    }
}

impl<'p> std::ops::Index<NodeId> for Flow<'p> {
    type Output = Node<'p>;

    fn index(&self, id: NodeId) -> &Node<'p> {
        &self.nodes[id]
    }
}

impl Flow<'_> {
    /// Where a process stands when control has gone to a node. Jumps are no steps, but for the one by which an
    /// atomic sequence ends. `None` if they go round.
    fn landing(&self, mut node: NodeId, is_holding: bool) -> Option<NodeId> {
        for _ in 0..=self.nodes.len() {
            let next = match self[node].kind {
                Kind::Jump => self[node].next,
                Kind::Unless(first) => first,
                _ => return Some(node),
            };
            if is_holding && !self[next].holds && matches!(self[node].kind, Kind::Jump) {
                return Some(node);
            }
            node = next;
        }
        None
    }

    fn refuse_jump_loops(&self) -> Parsed<()> {
        let mut is_sound = vec![false; self.nodes.len()];
        for first in 0..self.nodes.len() {
            let (mut node, mut passed) = (first, IndexSet::new());
            while let (Kind::Jump | Kind::Unless(_), false) = (&self[node].kind, is_sound[node]) {
                if !passed.insert(node) {
                    return Err(Diagnostic::at(self[node].span, "these jumps go round for ever")
                        .hint("put a statement between them"));
                }
                node = if let Kind::Unless(inner) = self[node].kind { inner } else { self[node].next };
            }
            passed.into_iter().for_each(|node| is_sound[node] = true);
        }
        Ok(())
    }

    /// Where a process stands after the step of a node.
    pub fn target(&self, step: NodeId) -> NodeId {
        self.landing(self[step].next, self[step].holds).unwrap_or(step)
    }

    /// The nodes whose steps are possible from a location, but for escapes.
    pub fn options(&self, location: NodeId) -> Vec<NodeId> {
        match &self[location].kind {
            Kind::Choice(firsts) => firsts.iter().flat_map(|first| self.options(*first)).collect(),
            Kind::Unless(first) => self.options(*first),
            _ => vec![location],
        }
    }

    /// All the steps from a location. Those of a tier are tried only if none of an earlier tier is possible.
    pub fn tiers(&self, location: NodeId) -> Vec<Vec<NodeId>> {
        self.add_tiers(location, &mut HashSet::new())
    }

    fn add_tiers(&self, location: NodeId, seen: &mut HashSet<NodeId>) -> Vec<Vec<NodeId>> {
        let own: Vec<_> = self.options(location).into_iter().filter(|step| seen.insert(*step)).collect();
        let escapes: IndexSet<_> = own.iter().flat_map(|step| self[*step].escapes.iter().rev()).copied().collect();
        let escapes = escapes.into_iter().rev().filter_map(|escape| self.landing(escape, false));
        let mut tiers: Vec<_> =
            escapes.flat_map(|escape| self.add_tiers(escape, seen)).filter(|tier| !tier.is_empty()).collect();
        tiers.push(own);
        tiers
    }

    pub fn text(&self, node: NodeId) -> &str {
        self[node].stmt.map_or("", |stmt| &stmt.text)
    }
}
