//! The game as a person plays it against the checker.

use indexmap::IndexSet;
use itertools::Itertools;

use super::Won;
use super::board::{Player, Rule};
use super::positions::Position;
use crate::check::replay::{Diverged, Replay, Replayed};
use crate::search::Edge;

/// Someone who doubts the verdict.
pub trait Opponent {
    fn tell(&mut self, line: &str);

    /// The index of one of at least two options, or `None` to give up.
    fn choose(&mut self, question: &str, options: &[String]) -> Option<usize>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    CheckerWins,
    /// This would be a fault in the checker.
    OpponentWins,
    GivenUp,
}

impl Won<'_> {
    /// The rules alone say who has won, so the strategy is put to a real test.
    pub fn play(&self, replay: &Replay, opponent: &mut dyn Opponent) -> Result<Ending, Diverged> {
        let mut position = Position { square: 0, state: self.starts[0] };
        opponent.tell(&format!("I say that {}. You say that it is not.", self.claim(0)));
        if self.winner == Player::Prover && self.starts.len() > 1 {
            let values = |state: &u32| Ok(replay.begin(&self.unfolding.state(*state))?.run.initial.iter().join(", "));
            let Some(index) = opponent.choose(
                "Where does it start?",
                &self.starts.iter().take(100).map(values).collect::<Result<Vec<_>, _>>()?,
            ) else {
                return Ok(Ending::GivenUp);
            };
            position.state = self.starts[index];
        }
        let (mut run, mut seen) = (replay.begin(&self.unfolding.state(position.state))?, IndexSet::new());
        if !run.run.initial.is_empty() {
            opponent.tell(&format!("At the start, {}.", run.run.initial.iter().format(", ")));
        }
        let (winner, reason) = loop {
            let (square, moves) = (&self.board.squares[position.square], self.moves(position));
            if let (first, false) = seen.insert_full(position) {
                break self.after_loop(seen.iter().skip(first));
            }
            let chosen = match (&square.rule, square.owner()) {
                (Rule::Test(test), _) => {
                    let value = test.holds(position.state, self.unfolding);
                    break (
                        Player::prover_if(value == square.value),
                        format!("`{}` is {value} here", square.formula.text()),
                    );
                }
                (_, Some(owner)) if moves.is_empty() => {
                    let who = if owner == self.winner { "I have" } else { "you have" };
                    break (owner.opponent(), format!("{who} no step to take for `{}`", square.formula.text()));
                }
                (_, None) => moves[0],
                (_, Some(owner)) => {
                    let options: Vec<_> = moves.iter().map(|(to, edge)| self.option(*to, *edge, &run)).try_collect()?;
                    let index = match &options[..] {
                        _ if owner == self.winner => {
                            moves.iter().position(|own| self.is_planned(position, own)).ok_or(Diverged)?
                        }
                        [_] => 0,
                        _ if let Some(index) = opponent.choose(&self.question(position.square), &options) => index,
                        _ => return Ok(Ending::GivenUp),
                    };
                    let verb = match (owner == self.winner, moves[index].1) {
                        (true, None) => "I say:",
                        (true, Some(_)) => "I take the step:",
                        (false, None) => "You dispute:",
                        (false, Some(_)) => "You take the step:",
                    };
                    opponent.tell(&format!("{verb} {}", options[index]));
                    moves[index]
                }
            };
            position = chosen.0;
            self.advance(chosen.1, &mut run)?;
        };
        let has_won = winner == self.winner;
        opponent.tell(&format!("{} win: {reason}.", if has_won { "I" } else { "You" }));
        Ok(if has_won { Ending::CheckerWins } else { Ending::OpponentWins })
    }

    fn question(&self, square: usize) -> String {
        match self.board.squares[square].rule {
            Rule::Step(..) => format!("I say that {}, whichever step you take. Which is it?", self.claim(square)),
            _ => format!("I say that {}, and so all of these. Which do you dispute?", self.claim(square)),
        }
    }

    fn advance(&self, edge: Option<Edge>, run: &mut Replayed) -> Result<(), Diverged> {
        run.run = Default::default();
        let step = edge.and_then(|edge| Some((edge.command()?, edge.target)));
        step.map_or(Ok(()), |(command, target)| run.advance(command, &self.unfolding.state(target)))
    }

    fn option(&self, to: Position, edge: Option<Edge>, run: &Replayed) -> Result<String, Diverged> {
        if edge.is_none() {
            return Ok(self.claim(to.square));
        }
        let mut trial = run.clone();
        self.advance(edge, &mut trial)?;
        Ok(trial.run.trace.first().map_or("none is possible, so the state repeats".into(), ToString::to_string))
    }

    fn after_loop<'p>(&self, positions: impl Iterator<Item = &'p Position>) -> (Player, String) {
        let fixpoints = positions.filter_map(|own| match self.board.squares[own.square].rule {
            Rule::Fixpoint { priority } => Some((priority, std::cmp::Reverse(own.square))),
            _ => None,
        });
        let (priority, std::cmp::Reverse(square)) = fixpoints.max().expect("only a fixpoint leads back");
        let (formula, is_true) = (
            self.board.squares[square].formula.text(),
            Player::of_priority(priority) == Player::prover_if(self.board.squares[square].value),
        );
        let effect = if is_true { "keeps it true" } else { "never makes it true" };
        (
            Player::of_priority(priority),
            format!("we have been here before, and going round `{formula}` for ever {effect}"),
        )
    }
}
