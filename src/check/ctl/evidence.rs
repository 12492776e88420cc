//! The path or lasso behind a CTL verdict.

use std::collections::{HashMap, VecDeque};
use std::ops::ControlFlow;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::{Checker, Label, Reason};
use crate::check::outcome::Run;
use crate::check::replay::{Diverged, Replay};
use crate::ir::Formula;
use crate::ir::interpret::Ending;
use crate::search::{Edge, Node, Search, Stop};

/// Of the disjuncts that could explain a state, so many are tried for the shortest.
const MOST_ALTERNATIVES: usize = 32;

pub struct Evidence {
    start: Node,
    edges: Vec<Edge>,
    /// The index of the edge from which the rest repeats.
    loop_from: Option<usize>,
    /// What is so after a number of edges.
    notes: Vec<(usize, String)>,
}

impl Evidence {
    fn at(start: Node) -> Self {
        Self { start, edges: Vec::new(), loop_from: None, notes: Vec::new() }
    }

    fn end(&self) -> Node {
        self.edges.last().map_or(self.start, |edge| edge.target)
    }

    fn then(mut self, rest: Self) -> Self {
        let so_far = self.edges.len();
        self.notes.extend(rest.notes.into_iter().map(|(after, note)| (so_far + after, note)));
        self.edges.extend(rest.edges);
        Self { loop_from: rest.loop_from.map(|from| so_far + from), ..self }
    }

    fn noting_first(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.splice(..0, notes.into_iter().map(|note| (0, note)));
        self
    }

    /// Each edge with its source.
    fn steps(&self) -> impl Iterator<Item = (Node, &Edge)> {
        std::iter::once(self.start).chain(self.edges.iter().map(|edge| edge.target)).zip(&self.edges)
    }

    pub fn replay(&self, search: &Search, replay: &Replay) -> Result<Run, Diverged> {
        let mut replayed = replay.begin(&search.state(self.start))?;
        let (mut notes, mut loop_state) = (self.notes.iter().peekable(), None);
        for index in 0..=self.edges.len() {
            notes
                .peeking_take_while(|(after, _)| *after == index)
                .for_each(|(_, note)| replayed.remark(note.clone(), None));
            if self.loop_from == Some(index) {
                replayed.run.loop_from = Some(replayed.run.trace.len());
                loop_state = Some(replayed.state.clone());
            }
            if let Some((command, target)) = self.edges.get(index).and_then(|edge| Some((edge.command()?, edge.target)))
            {
                replayed.advance(command, &search.state(target))?;
            }
        }
        if replayed.run.loop_from == Some(replayed.run.trace.len()) {
            let error = replay.interpreter.steps(&replayed.state, |path| match path.ending {
                Ending::Error(fault, span) => ControlFlow::Break((fault, span)),
                _ => ControlFlow::Continue(()),
            });
            if let ControlFlow::Break((fault, span)) = error {
                replayed.remark(format!("a run-time error cuts the run short: {fault}"), Some(span));
            }
        }
        let drifting = loop_state.map_or(Vec::new(), |before| replay.changes(&before, &replayed.state));
        if !drifting.is_empty() {
            let names = drifting.iter().map(|change| &change.variable).join(", ");
            replayed.remark(format!("the loop changes {names}, on which neither its steps nor any check depend"), None);
        }
        Ok(replayed.finish())
    }
}

impl Label<'_> {
    fn has(&self, node: Node) -> bool {
        self.states[node as usize]
    }

    fn text(&self) -> String {
        match self.formula {
            Formula::Atom(atom) => atom.bare_text().into(),
            formula => formula.write(&Formula::NOTATION, &mut |atom| atom.text.clone()),
        }
    }

    fn statement(&self) -> String {
        format!("`{}` is {}", self.text(), self.value)
    }

    /// Whether a run from the state is part of the explanation.
    fn needs_a_run(&self, node: Node) -> bool {
        match &self.reason {
            Reason::Atom | Reason::NoRun(_) => false,
            Reason::All(operands) => operands.iter().any(|operand| operand.needs_a_run(node)),
            Reason::Any(operands) => {
                operands.iter().filter(|operand| operand.has(node)).all(|operand| operand.needs_a_run(node))
            }
            Reason::Next(_) | Reason::Until(..) | Reason::Always(_) => true,
        }
    }
}

impl Checker<'_> {
    /// Shows why a label is on one of `starts`, all of which have it and a fair run.
    pub(super) fn explain(&self, label: &Label, starts: &[Node]) -> Result<Evidence, Stop> {
        let is_goal = |goal: &Label, node: Node| goal.has(node) && self.fair[node as usize];
        let on_to = |path: Evidence, goal: &Label| Ok(self.explain(goal, &[path.end()])?).map(|rest| path.then(rest));
        match &label.reason {
            Reason::Atom => Ok(Evidence::at(starts[0]).noting_first([label.statement()])),
            Reason::NoRun(_) => {
                let why = if label.value { "no run from here breaks it" } else { "no run from here fulfils it" };
                Ok(Evidence::at(starts[0]).noting_first([format!("{}: {why}", label.statement())]))
            }
            Reason::All(operands) => {
                // One run can follow only one of the operands.
                let followed =
                    operands.iter().position(|operand| operand.needs_a_run(starts[0])).unwrap_or(operands.len() - 1);
                let others = operands.iter().enumerate().filter(|(index, _)| *index != followed);
                Ok(self
                    .explain(&operands[followed], starts)?
                    .noting_first(others.map(|(_, operand)| operand.statement())))
            }
            Reason::Any(operands) => {
                let options = operands
                    .iter()
                    .map(|operand| (operand, starts.iter().copied().filter(|node| operand.has(*node)).collect_vec()));
                let options = options.filter(|(_, starts)| !starts.is_empty()).take(MOST_ALTERNATIVES);
                let explanations: Vec<_> =
                    options.map(|(operand, starts)| self.explain(operand, &starts)).try_collect()?;
                Ok(explanations
                    .into_iter()
                    .min_by_key(|evidence| evidence.edges.len())
                    .expect("a disjunct is true where the whole is"))
            }
            Reason::Next(operand) => {
                on_to(self.shortest(&starts[..1], |_, _| false, |_, edge| is_goal(operand, edge.target))?, operand)
            }
            Reason::Until(before, goal) => {
                let path = match starts.iter().find(|node| is_goal(goal, **node)) {
                    Some(there) => Evidence::at(*there),
                    None => {
                        self.shortest(starts, |_, edge| label.has(edge.target), |_, edge| is_goal(goal, edge.target))?
                    }
                };
                let meanwhile = before
                    .as_ref()
                    .filter(|_| !path.edges.is_empty())
                    .map(|before| format!("on the way, {}", before.statement()));
                on_to(path.noting_first(meanwhile), goal)
            }
            Reason::Always(operand) => {
                let note = format!("from here on, {} for ever", operand.statement());
                Ok(self.lasso(&operand.states, starts)?.noting_first([note]))
            }
        }
    }

    /// A shortest path along `usable` edges that ends with a `wanted` one. There must be one.
    fn shortest(
        &self,
        starts: &[Node],
        usable: impl Fn(Node, &Edge) -> bool,
        wanted: impl Fn(Node, &Edge) -> bool,
    ) -> Result<Evidence, Stop> {
        let mut seen = FixedBitSet::with_capacity(self.graph.nodes());
        seen.extend(starts.iter().map(|node| *node as usize));
        // The source and the edge's index there, plus one; 0 for a start.
        let mut arrivals = vec![(0, 0); self.graph.nodes()];
        let mut queue: VecDeque<_> = starts.iter().copied().collect();
        loop {
            self.progress.proceed()?;
            let mut node = queue.pop_front().expect("the labels promise a path");
            for (number, edge) in (1u32..).zip(self.graph.edges(node)) {
                if wanted(node, edge) {
                    let mut edges = vec![*edge];
                    while let (source, number @ 1..) = arrivals[node as usize] {
                        edges.push(self.graph.edges(source)[number as usize - 1]);
                        node = source;
                    }
                    edges.reverse();
                    return Ok(Evidence { edges, ..Evidence::at(node) });
                }
                if usable(node, edge) && !seen.put(edge.target as usize) {
                    arrivals[edge.target as usize] = (node, number);
                    queue.push_back(edge.target);
                }
            }
        }
    }

    /// A shortest way to a fair component within a set, and a fair loop in it.
    fn lasso(&self, within: &FixedBitSet, starts: &[Node]) -> Result<Evidence, Stop> {
        // A component is known by one more than its first node.
        let (mut component, mut avoided) = (vec![0; self.graph.nodes()], HashMap::new());
        self.constraints.fair_components(within, self.progress, |nodes, own| {
            nodes.iter().for_each(|node| component[*node as usize] = nodes[0] + 1);
            avoided.extend((!own.is_empty()).then(|| (nodes[0] + 1, own.to_vec())));
        })?;
        let stem = match starts.iter().find(|node| component[**node as usize] != 0) {
            Some(there) => Evidence::at(*there),
            None => self.shortest(
                starts,
                |_, edge| within[edge.target as usize],
                |_, edge| component[edge.target as usize] != 0,
            )?,
        };
        let (entry, constraints) = (stem.end(), &self.constraints);
        let avoided = avoided.remove(&component[entry as usize]).unwrap_or_default();
        let usable = |source, edge: &Edge| {
            component[edge.target as usize] == component[entry as usize] && constraints.avoids(&avoided, source, edge)
        };
        let extended = |path: Evidence, wanted: &dyn Fn(Node, &Edge) -> bool| {
            Ok(self.shortest(&[path.end()], usable, |source, edge| usable(source, edge) && wanted(source, edge))?)
                .map(|leg| path.then(leg))
        };

        // Each round sends the loop through an edge that meets a constraint which it broke before.
        let mut tour = Evidence::at(entry);
        loop {
            let open = Evidence { edges: tour.edges.clone(), ..Evidence::at(entry) };
            let closed = if open.edges.is_empty() || open.end() != entry {
                extended(open, &|_, edge| edge.target == entry)?
            } else {
                open
            };
            let broken = constraints.all.iter().find(|constraint| {
                closed.steps().any(|(source, edge)| constraints.is_raised_by(constraint, source, edge))
                    && !closed.steps().any(|(source, edge)| constraints.is_met_by(constraint, source, edge))
            });
            match broken {
                Some(constraint) => {
                    tour = extended(tour, &|source, edge| constraints.is_met_by(constraint, source, edge))?
                }
                None => return Ok(stem.then(Evidence { loop_from: Some(0), ..closed })),
            }
        }
    }
}
