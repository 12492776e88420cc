//! The mu-calculus, and CTL without fairness, as a parity game that is explored only as far as it must be.
//!
//! Positions are explored breadth-first. Each time that their number has grown severalfold, the game is
//! solved twice: once with all that is unexplored lost for the prover, and once for the refuter.

mod board;
mod explain;
mod play;
mod positions;
mod solve;

use std::collections::VecDeque;

pub use board::Board;
pub use play::{Ending, Opponent};

use super::evidence::Decision;
use super::plan::Plan;
use super::temporal::next_checkpoint;
use crate::ir::Formula;
use crate::search::{Edge, Node, Stop, Unfolding, stride};
use board::{Player, Rule};
use positions::{Position, Positions};
use solve::Solver;

/// The solver holds about so many sets of positions at once.
const SETS: u64 = 12;

pub struct Game<'f> {
    board: Board<'f>,
    reached: Positions,
    /// What has been reached, but not yet looked at.
    unexplored: VecDeque<(Node, u32)>,
}

/// A game with its winner's strategy.
pub struct Won<'w> {
    board: &'w Board<'w>,
    unfolding: &'w Unfolding<'w>,
    winner: Player,
    region: Positions,
    strategy: Vec<Vec<u32>>,
    /// The initial states that the winner wins.
    starts: Vec<Node>,
}

pub fn decide(formula: &Formula, plan: &Plan, unfolding: &mut Unfolding) -> Result<Decision, Stop> {
    let mut game = Game::new(formula, plan);
    let holds = game.decide(unfolding)?;
    let top = &game.board.squares[0];
    let claims_a_run = top.formula.peeled().as_ctl().is_some_and(|(some, _, negated)| some == (top.value != negated))
        || matches!(top.rule, Rule::Step(Player::Prover, _));
    let evidence = (!holds || claims_a_run).then(|| game.won(holds, unfolding)?.explain()).transpose()?;
    Ok((holds, evidence))
}

impl<'f> Game<'f> {
    pub fn new(formula: &'f Formula, plan: &Plan) -> Self {
        let board = Board::new(formula, plan);
        Self { reached: Positions::new(board.squares.len(), 0), board, unexplored: VecDeque::new() }
    }

    /// Whether the formula holds in every initial state.
    pub fn decide(&mut self, unfolding: &mut Unfolding) -> Result<bool, Stop> {
        self.make_room(unfolding)?;
        self.unexplored
            .extend(unfolding.initial.iter().filter(|state| self.reached.add(0, **state)).map(|state| (*state, 0)));
        let (mut explored, mut checkpoint) = (0, next_checkpoint(0));
        loop {
            let count = self.unexplored.len().min(stride(explored)).min(checkpoint - explored);
            let outcome = self.explore(count, unfolding);
            explored += count;
            if self.unexplored.is_empty() || explored == checkpoint || outcome == Err(Stop::MaxStates) {
                let wins = |player| {
                    let won = self.solve(player, &mut Solver::new(&self.board, unfolding, false), unfolding)?;
                    Ok(unfolding.initial.iter().filter(|state| won.has(0, **state)).count())
                };
                if wins(Player::Refuter)? > 0 {
                    return Ok(false);
                }
                if self.unexplored.is_empty() || wins(Player::Prover)? == unfolding.initial.len() {
                    return Ok(true);
                }
                checkpoint = next_checkpoint(explored);
            }
            outcome?;
        }
    }

    fn make_room(&mut self, unfolding: &Unfolding) -> Result<(), Stop> {
        let nodes = unfolding.graph.nodes();
        unfolding.afford(SETS * (self.board.squares.len() * nodes / 8) as u64 + 8 * self.unexplored.len() as u64)?;
        if nodes > 64 * self.reached.width {
            self.reached = self.reached.resized(2 * nodes);
        }
        Ok(())
    }

    fn explore(&mut self, count: usize, unfolding: &mut Unfolding) -> Result<(), Stop> {
        let expanded = unfolding.expand(self.unexplored.range(..count).map(|(state, _)| *state));
        self.make_room(unfolding).and(expanded)?;
        let (squares, mut pending) = (&self.board.squares, Vec::new());
        for _ in 0..count {
            let Some((state, first)) = self.unexplored.pop_front() else { break };
            pending.push(first as usize);
            while let Some(square) = pending.pop().map(|id| &squares[id]) {
                let winner = |id: &&usize| match squares[**id].rule {
                    Rule::Test(test) => Some(Player::prover_if(test.holds(state, unfolding) == squares[**id].value)),
                    _ => None,
                };
                match square.rule {
                    Rule::Step(..) => {
                        let next = square.next[0];
                        for edge in unfolding.graph.edges(state).iter().filter(|edge| square.allows(edge)) {
                            // A constant needs no look at its state.
                            if self.reached.add(next, edge.target)
                                && !matches!(squares[next].rule, Rule::Test(test) if test.is_constant())
                            {
                                self.unexplored.push_back((edge.target, next as u32));
                            }
                        }
                    }
                    // Whoever can win at once has no need of the other choices.
                    Rule::Choice(owner) if let Some(id) = square.next.iter().find(|id| winner(id) == Some(owner)) => {
                        _ = self.reached.add(*id, state)
                    }
                    _ => pending.extend(square.next.iter().filter(|id| self.reached.add(**id, state))),
                }
            }
        }
        Ok(())
    }

    fn solve(&self, player: Player, solver: &mut Solver, unfolding: &Unfolding) -> Result<Positions, Stop> {
        let reached = self.reached.resized(unfolding.graph.nodes());
        let mut unexplored = reached.none();
        self.unexplored.iter().for_each(|(state, square)| _ = unexplored.add(*square as usize, *state));
        solver.won_by(player, &reached, &unexplored)
    }

    /// Finds the strategy behind the verdict.
    pub fn won<'w>(&'w self, holds: bool, unfolding: &'w Unfolding) -> Result<Won<'w>, Stop> {
        let (winner, mut solver) = (Player::prover_if(holds), Solver::new(&self.board, unfolding, true));
        let region = self.solve(winner, &mut solver, unfolding)?;
        let starts = unfolding.initial.iter().copied().filter(|state| region.has(0, *state)).collect();
        Ok(Won { board: &self.board, unfolding, winner, region, strategy: solver.strategy.unwrap_or_default(), starts })
    }
}

impl Won<'_> {
    /// Each move from a position, with its edge if it is a step.
    fn moves(&self, Position { square, state }: Position) -> Vec<(Position, Option<Edge>)> {
        let own = &self.board.squares[square];
        if !matches!(own.rule, Rule::Step(..)) {
            return own.next.iter().map(|next| (Position { square: *next, state }, None)).collect();
        }
        let edges = self.unfolding.graph.edges(state).iter().filter(|edge| own.allows(edge));
        edges.map(|edge| (Position { square: own.next[0], state: edge.target }, Some(*edge))).collect()
    }

    /// Whether a move from a position of the winner's is the one that the strategy makes.
    fn is_planned(&self, from: Position, (to, edge): &(Position, Option<Edge>)) -> bool {
        self.strategy[from.square][from.state as usize] == edge.map_or(to.square as u32, |edge| edge.target)
    }

    /// What the winner says of a square.
    fn claim(&self, square: usize) -> String {
        let square = &self.board.squares[square];
        super::evidence::statement(square.formula, square.value == (self.winner == Player::Prover))
    }
}
