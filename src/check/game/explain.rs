//! A winning strategy as one path or lasso, for as far as the loser has no real choice.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use itertools::Itertools;

use super::Won;
use super::board::{Player, Rule};
use super::positions::Position;
use crate::check::evidence::Evidence;
use crate::check::runs::{self, Route, Runs};
use crate::search::{Edge, Graph, Node, Stop};

/// So many positions beside the strategy's own play are searched for a shorter one.
const MOST_SEARCHED: usize = 100_000;
/// The label of a move that stays in its state.
const NO_STEP: u32 = Edge::REPEAT - 1;

/// The plays that the winner wins, and in which the loser has one way to go on at most.
struct Plays<'p> {
    won: &'p Won<'p>,
    positions: IndexSet<Position>,
    graph: Graph,
    /// The priorities by which the loser would win.
    losing: Vec<u32>,
    /// For each square, whether its truth is plain from one state and its steps.
    is_shallow: Vec<bool>,
}

enum Outlook {
    Over,
    GoesOn(Vec<(Position, Option<Edge>)>),
    /// The loser has a real choice.
    Forks,
}

impl Won<'_> {
    pub(super) fn explain(&self) -> Result<Evidence, Stop> {
        let plays = Plays::new(self)?;
        let (graph, starts) = (&plays.graph, (0..self.starts.len().min(MOST_SEARCHED) as Node).collect_vec());
        let ends = |node: Node, forks: bool| match plays.outlook(plays.positions[node as usize]) {
            Outlook::Over => !forks,
            Outlook::Forks => forks,
            Outlook::GoesOn(_) => false,
        };
        if let Some(path) = runs::path_to(graph, &starts, |_| true, |node| ends(node, false)) {
            return Ok(plays.told(&path));
        }
        if let Some(lasso) = runs::lasso(&plays, &starts, |_| true, &runs::everything(graph), self.unfolding.progress)?
        {
            return Ok(plays.told(&lasso));
        }
        let path = runs::path_to(graph, &starts, |_| true, |node| ends(node, true))
            .expect("the strategy's play ends, loops or forks");
        Ok(Evidence { needs_a_game: true, ..plays.told(&path) })
    }
}

impl<'p> Plays<'p> {
    fn new(won: &'p Won) -> Result<Self, Stop> {
        let squares = &won.board.squares;
        let mut is_shallow = vec![false; squares.len()];
        for (id, square) in squares.iter().enumerate().rev() {
            is_shallow[id] = match square.rule {
                Rule::Step(..) => matches!(squares[square.next[0]].rule, Rule::Test(test) if test.is_constant()),
                Rule::Fixpoint { .. } => false,
                _ => square.next.iter().all(|next| is_shallow[*next]),
            };
        }
        let priorities = squares
            .iter()
            .filter_map(|square| if let Rule::Fixpoint { priority } = square.rule { Some(priority) } else { None });
        let losing = priorities.filter(|own| Player::of_priority(*own) != won.winner).unique().collect();
        let positions = won.starts.iter().take(MOST_SEARCHED).map(|&state| Position { square: 0, state }).collect();
        let mut plays = Self { won, positions, graph: Graph::new()?, losing, is_shallow };

        let mut next = Some(plays.positions[0]);
        while let Some(position) = next.take()
            && let Outlook::GoesOn(moves) = plays.outlook(position)
        {
            let planned = moves.iter().find(|own| moves.len() == 1 || won.is_planned(position, own));
            next = planned.map(|(to, _)| *to).filter(|to| plays.positions.insert(*to));
        }
        let (mut node, most) = (0, plays.positions.len() + MOST_SEARCHED);
        while let Some(&position) = plays.positions.get_index(node) {
            let moves = if let Outlook::GoesOn(moves) = plays.outlook(position) { moves } else { Vec::new() };
            let edges = moves.into_iter().filter_map(|(to, edge)| {
                let target = if plays.positions.len() < most {
                    Some(plays.positions.insert_full(to).0)
                } else {
                    plays.positions.get_index_of(&to)
                };
                Some(Edge { target: target? as Node, label: edge.map_or(NO_STEP, |edge| edge.label) })
            });
            let edges = edges.collect_vec();
            plays.graph.grow_to(plays.positions.len())?;
            plays.graph.set_edges(node as Node, &edges)?;
            node += 1;
        }
        Ok(plays)
    }

    fn outlook(&self, position: Position) -> Outlook {
        let (square, mut moves) = (&self.won.board.squares[position.square], self.won.moves(position));
        if square.owner() != Some(self.won.winner.opponent()) {
            moves.retain(|(to, _)| self.won.region.has(to.square, to.state));
        } else if moves.len() > 1 || self.is_shallow[position.square] {
            moves.retain(|(to, _)| !self.is_shallow[to.square]);
            if moves.iter().map(|(to, _)| to).unique().count() > 1 {
                return Outlook::Forks;
            }
            moves.truncate(1);
        }
        if moves.is_empty() { Outlook::Over } else { Outlook::GoesOn(moves) }
    }

    fn priority(&self, node: Node) -> Option<u32> {
        if let Rule::Fixpoint { priority } = self.won.board.squares[self.positions[node as usize].square].rule {
            Some(priority)
        } else {
            None
        }
    }

    /// A play as a run of the model, with what the loser could have said on the way.
    fn told(&self, play: &Route) -> Evidence {
        let (squares, position) = (&self.won.board.squares, |node: Node| self.positions[node as usize]);
        let mut route = Route::at(position(play.start).state);
        // For each square that is given up as lost, after how many steps.
        let mut asides: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (index, (source, edge)) in play.steps().enumerate() {
            route.loop_from = route.loop_from.or((play.loop_from == Some(index)).then_some(route.edges.len()));
            let square = &squares[position(source).square];
            if matches!(square.rule, Rule::Choice(owner) if owner != self.won.winner) {
                let others = square.next.iter().filter(|next| **next != position(edge.target).square);
                others.for_each(|next| asides.entry(*next).or_default().push(route.edges.len()));
            }
            route.edges.extend((edge.label != NO_STEP).then(|| Edge { target: position(edge.target).state, ..*edge }));
        }
        let is_constant = |id: usize| matches!(squares[id].rule, Rule::Test(test) if test.is_constant());
        let mut notes = Vec::new();
        for (square, steps) in asides.into_iter().filter(|(square, _)| !is_constant(*square)) {
            let steps = steps.into_iter().dedup().collect_vec();
            for stretch in steps.chunk_by(|before, after| before + 1 == *after) {
                let (first, last, claim) = (stretch[0], stretch[stretch.len() - 1], self.won.claim(square));
                notes.push((
                    first,
                    match route.loop_from {
                        Some(from) if first <= from && last + 1 >= route.edges.len() => {
                            format!("from here on, {claim} for ever")
                        }
                        _ if first == last => claim,
                        _ => format!("{claim}, from here through step {last}"),
                    },
                ));
            }
        }
        let end = match play.loop_from {
            Some(from) => play
                .steps()
                .skip(from)
                .map(|(source, _)| source)
                .max_by_key(|node| self.priority(*node))
                .unwrap_or(play.start),
            // Arriving at `tt` or `ff` says less than the square before it does.
            None if is_constant(position(play.end()).square)
                && let Some((source, last)) = play.steps().last() =>
            {
                let claim = self.won.claim(position(source).square);
                notes.push((route.edges.len() - usize::from(last.label != NO_STEP), claim));
                notes.sort_by_key(|(after, _)| *after);
                return Evidence { notes, ..route.into() };
            }
            None => play.end(),
        };
        let claim = self.won.claim(position(end).square);
        match route.loop_from {
            Some(from) if from == route.edges.len() => {
                route.loop_from = None;
                notes.push((from, format!("{claim}: it leads back to itself without a step")));
            }
            Some(from) if notes.iter().all(|(_, note)| !note.ends_with("for ever")) => {
                notes.push((from, format!("{claim}, as the loop shows")))
            }
            Some(_) => {}
            None if matches!(squares[position(end).square].rule, Rule::Step(..))
                && self.won.moves(position(end)).is_empty() =>
            {
                notes.push((route.edges.len(), format!("{claim}, as there is no such step")));
            }
            None => notes.push((route.edges.len(), claim)),
        }
        notes.sort_by_key(|(after, _)| *after);
        Evidence { notes, ..route.into() }
    }
}

impl Runs for Plays<'_> {
    fn graph(&self) -> &Graph {
        &self.graph
    }

    fn constraints(&self) -> usize {
        self.losing.len()
    }

    fn is_met_by(&self, constraint: usize, source: Node, _: &Edge) -> bool {
        self.priority(source)
            .is_some_and(|own| own > self.losing[constraint] && Player::of_priority(own) == self.won.winner)
    }

    fn is_raised_by(&self, constraint: usize, source: Node, _: &Edge) -> bool {
        self.priority(source) == Some(self.losing[constraint])
    }
}
