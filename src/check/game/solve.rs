//! Zielonka's algorithm, on sets of positions. It recurses only as deeply as there are priorities.

use std::collections::VecDeque;

use itertools::Itertools;

use super::board::{Board, Player, Rule};
use super::positions::{Position, Positions};
use crate::search::{Marks, Node, Stop, Unfolding, nodes_in, settle};

pub struct Solver<'s> {
    board: &'s Board<'s>,
    unfolding: &'s Unfolding<'s>,
    /// If a strategy is wanted: for each square and state, the next square of a choice, or the next state of a step.
    pub strategy: Option<Vec<Vec<u32>>>,
}

impl<'s> Solver<'s> {
    pub fn new(board: &'s Board, unfolding: &'s Unfolding, wants_strategy: bool) -> Self {
        let strategy = wants_strategy.then(|| {
            board.squares.iter().map(|square| vec![0; square.owner().map_or(0, |_| unfolding.graph.nodes())]).collect()
        });
        Self { board, unfolding, strategy }
    }

    /// The positions that a player wins, even if the opponent wins all that are `unexplored`.
    pub fn won_by(&mut self, player: Player, reached: &Positions, unexplored: &Positions) -> Result<Positions, Stop> {
        let mut game = reached.clone();
        let (mut won, mut lost) = (game.none(), unexplored.clone());
        for (id, square) in self.board.squares.iter().enumerate() {
            let Rule::Test(test) = square.rule else { continue };
            for state in reached.states(id).filter(|state| !unexplored.has(id, *state)) {
                let winner = Player::prover_if(test.holds(state, self.unfolding) == square.value);
                if winner == player {
                    won.add(id, state)
                } else {
                    lost.add(id, state)
                };
            }
        }
        game.remove_all(&self.attract(player.opponent(), &game, lost)?);
        let mut won = self.attract(player, &game, won)?;
        game.remove_all(&won);
        won.add_all(&self.endless(game)?[player as usize]);
        Ok(won)
    }

    /// What each player wins of a game in which nobody is ever stuck.
    fn endless(&mut self, mut game: Positions) -> Result<[Positions; 2], Stop> {
        let mut won = [game.none(), game.none()];
        loop {
            let present = self.board.squares.iter().enumerate().filter_map(|(id, square)| match square.rule {
                Rule::Fixpoint { priority } if game.states(id).next().is_some() => Some((id, priority)),
                _ => None,
            });
            let present: Vec<_> = present.collect();
            let Some(highest) = present.iter().map(|(_, priority)| *priority).max() else { return Ok(won) };
            let (player, mut top) = (Player::of_priority(highest), game.none());
            // With no priority of the opponent's left, any move that stays in the game wins.
            if self.strategy.is_none() && present.iter().all(|(_, priority)| Player::of_priority(*priority) == player) {
                won[player as usize].add_all(&game);
                return Ok(won);
            }
            present
                .iter()
                .filter(|(_, priority)| *priority == highest)
                .for_each(|(id, _)| top.row_mut(*id).copy_from_slice(game.row(*id)));
            let mut rest = game.clone();
            rest.remove_all(&self.attract(player, &game, top)?);
            let [first, second] = self.endless(rest)?;
            let escapes = if player == Player::Prover { second } else { first };
            if escapes.is_empty() {
                won[player as usize].add_all(&game);
                return Ok(won);
            }
            let lost = self.attract(player.opponent(), &game, escapes)?;
            won[player.opponent() as usize].add_all(&lost);
            game.remove_all(&lost);
        }
    }

    /// The positions of a game from which a player can force the play into `target`.
    fn attract(&mut self, player: Player, game: &Positions, mut target: Positions) -> Result<Positions, Stop> {
        if self.strategy.is_none() {
            let (rows, Unfolding { graph, progress, .. }) = (target.shared(), self.unfolding);
            let is_open = |id: &usize| game.row(*id).iter().zip(target.row(*id)).any(|(own, won)| own & !won != 0);
            let steps = self.board.squares.iter().positions(|square| matches!(square.rule, Rule::Step(..)));
            let copies = steps.filter(is_open).count().max(1);
            let is_settled =
                settle(graph, copies, progress, |index, looks| self.visit(player, game, &rows, index, looks))?;
            target = Positions::of_rows(&rows);
            if is_settled {
                return Ok(target);
            }
        }
        self.propagate(player, game, target)
    }

    /// Looks at the open positions of one word's states, and says whether any was attracted.
    fn visit(&self, player: Player, game: &Positions, target: &[Marks], index: usize, looks: &mut usize) -> bool {
        let squares = &self.board.squares;
        let mut pass = |takes_steps: bool| {
            let mut has_changed = false;
            for (id, square) in squares.iter().enumerate().rev() {
                let open = game.row(id)[index] & !target[id].word(index);
                let reached = square.next.iter().map(|next| (target[*next].word(index), !game.row(*next)[index]));
                let attracted = match square.rule {
                    _ if open == 0 => 0,
                    Rule::Step(..) if takes_steps => {
                        self.attracted_steps(player, id, (game, target), nodes_in(index, open), looks)
                    }
                    Rule::Test(_) | Rule::Step(..) => 0,
                    Rule::Choice(owner) if owner != player => {
                        reached.fold(open, |all, (inside, gone)| all & (inside | gone))
                    }
                    _ => open & reached.fold(0, |any, (inside, _)| any | inside),
                };
                target[id].set_word(index, target[id].word(index) | attracted);
                has_changed |= attracted != 0;
            }
            *looks += squares.len();
            has_changed
        };
        let has_changed = pass(true);
        while has_changed && pass(false) {}
        has_changed
    }

    #[inline]
    fn attracted_steps(
        &self,
        player: Player,
        id: usize,
        (game, target): (&Positions, &[Marks]),
        states: impl Iterator<Item = Node>,
        looks: &mut usize,
    ) -> u64 {
        let square = &self.board.squares[id];
        let (is_own, game, target) =
            (square.owner() == Some(player), game.row(square.next[0]), &target[square.next[0]]);
        states.fold(0, |bits, state| {
            let edges = self.unfolding.graph.edges(state);
            // The player looks for a way in, and the opponent for a way to stay out.
            let found = edges.iter().position(|edge| {
                let word = edge.target as usize / 64;
                (if is_own { target.word(word) } else { game[word] & !target.word(word) }) >> (edge.target % 64) & 1
                    != 0
                    && square.allows(edge)
            });
            *looks += found.unwrap_or(edges.len()) + 2;
            bits | u64::from(found.is_some() == is_own) << (state % 64)
        })
    }

    /// Goes backwards from the target, breadth-first, and so takes linear time and finds short ways.
    fn propagate(&mut self, player: Player, game: &Positions, mut target: Positions) -> Result<Positions, Stop> {
        let (squares, graph) = (&self.board.squares, &self.unfolding.graph);
        self.unfolding.afford(graph.bytes() + (16 * 8 + 8) * game.bytes())?;
        let (reversed, mut parents) = (graph.reversed()?, vec![Vec::new(); squares.len()]);
        squares.iter().enumerate().for_each(|(id, square)| square.next.iter().for_each(|next| parents[*next].push(id)));
        let is_cornered = |id: usize| matches!(squares[id].rule, Rule::Step(owner, _) if owner != player);
        // For each of the opponent's steps, how many of its edges are known to be no way out.
        let mut closed: Vec<_> =
            (0..squares.len()).map(|id| vec![0u32; if is_cornered(id) { graph.nodes() } else { 0 }]).collect();
        let mut has_no_way_out = |id: usize, state: Node, target: &Positions| {
            let (square, is_out) =
                (&squares[id], |next: usize, state| game.has(next, state) && !target.has(next, state));
            let Some(closed) = closed[id].get_mut(state as usize) else {
                return !square.next.iter().any(|next| is_out(*next, state));
            };
            let rest = &graph.edges(state)[*closed as usize..];
            let way_out = rest.iter().position(|edge| square.allows(edge) && is_out(square.next[0], edge.target));
            *closed += way_out.unwrap_or(rest.len()) as u32;
            way_out.is_none()
        };
        for id in (0..squares.len()).filter(|id| is_cornered(*id)) {
            game.states(id)
                .filter(|state| {
                    graph
                        .edges(*state)
                        .iter()
                        .all(|edge| !squares[id].allows(edge) || !game.has(squares[id].next[0], edge.target))
                })
                .for_each(|state| _ = target.add(id, state));
        }
        let mut queue: VecDeque<_> = (0..squares.len())
            .flat_map(|square| target.states(square).map(move |state| Position { square, state }))
            .collect();
        while let Some(Position { square: next, state: arrival }) = queue.pop_front() {
            self.unfolding.progress.proceed()?;
            for &id in &parents[next] {
                let is_step = matches!(squares[id].rule, Rule::Step(..));
                let sources = if is_step { reversed.edges(arrival) } else { &[] };
                for state in sources
                    .iter()
                    .filter(|edge| squares[id].allows(edge))
                    .map(|edge| edge.target)
                    .chain((!is_step).then_some(arrival))
                {
                    let is_own = squares[id].owner() == Some(player);
                    if !game.has(id, state) || target.has(id, state) || !(is_own || has_no_way_out(id, state, &target))
                    {
                        continue;
                    }
                    if let Some(strategy) = self.strategy.as_mut().filter(|_| is_own) {
                        strategy[id][state as usize] = if is_step { arrival } else { next as u32 };
                    }
                    target.add(id, state);
                    // A move within a state is free, so that the ways found have the fewest steps.
                    if is_step {
                        queue.push_back(Position { square: id, state })
                    } else {
                        queue.push_front(Position { square: id, state })
                    }
                }
            }
        }
        Ok(target)
    }
}
