//! Partial-order reduction: from each state, only the steps of some components that no other can interfere with.
//!
//! Those steps change no watched condition. The search sees to it that the others are not put off for ever.

use std::ops::ControlFlow;
use std::sync::OnceLock;

use super::conflicts::{Components, Conflicts};
use crate::ir::Program;
use crate::space::{Fact, Output, Shape, Sink, Space};

/// A state with more steps than this keeps them all, so that they need not be held back.
const MOST_STEPS: usize = 256;

pub struct Stubborn<'s> {
    whole: &'s dyn Space,
    program: &'s Program,
    /// Found when a search first gets this far.
    conflicts: OnceLock<Option<Conflicts>>,
    /// For each command, the component that leads it. A command that must not go first has none.
    leaders: Vec<Components>,
}

impl<'s> Stubborn<'s> {
    pub fn new(whole: &'s dyn Space, program: &'s Program) -> Self {
        let leaders = program.model.commands.iter().map(|command| {
            let leader = command.moves.first().filter(|_| command.rank == 0);
            leader.and_then(|step| Components::checked_shl(1, step.component.0 as u32)).unwrap_or(0)
        });
        Self { whole, program, conflicts: OnceLock::new(), leaders: leaders.collect() }
    }

    /// The closed set of components that has the fewest of a state's steps, if that is fewer than all.
    fn choose(
        &self,
        conflicts: &Conflicts,
        state: &[u32],
        steps: &[u32],
        places: &mut Vec<usize>,
    ) -> Option<Components> {
        let steps = steps.chunks_exact(self.program.shape.record());
        let leaders = steps.map(|record| self.leaders[record[Shape::COMMAND] as usize]);
        let active = leaders.clone().fold(0, |all, leader| all | leader);
        if active.count_ones() < 2 {
            return None;
        }
        conflicts.locate(state, places);
        // A set that has one of these in it is no better than what is known already.
        let (mut tried, mut best) = (0, None);
        while let seed @ 1.. = lowest(active & !tried) {
            let (mut set, mut open, mut is_useless) = (seed, seed, false);
            while open != 0 && !is_useless {
                let rivals = conflicts.rivals(open.trailing_zeros() as usize, state, places);
                let new = rivals.unwrap_or(active) & !set;
                (set, open) = (set | new, open & (open - 1) | new);
                is_useless = rivals.is_none() || set & tried != 0 || set & active == active;
            }
            tried |= seed;
            if !is_useless {
                let count = leaders.clone().filter(|leader| leader & set != 0).count();
                best = best.filter(|(fewest, _)| *fewest <= count).or(Some((count, set)));
                if count == 1 {
                    break;
                }
            }
        }
        best.map(|(_, set)| set)
    }
}

fn lowest(set: Components) -> Components {
    set & set.wrapping_neg()
}

impl Space for Stubborn<'_> {
    fn shape(&self) -> Shape {
        self.program.shape
    }

    fn bytes(&self) -> u64 {
        self.whole.bytes()
    }

    fn has_failed(&self) -> bool {
        self.whole.has_failed()
    }

    fn initial(&self, facts: &mut [u32], sink: Sink) -> ControlFlow<()> {
        self.whole.initial(facts, sink)
    }

    fn expand(&self, states: &[u32], facts: &mut [u32], sink: Sink) -> ControlFlow<()> {
        let Some(conflicts) = self.conflicts.get_or_init(|| Conflicts::of(self.program)) else {
            return self.whole.expand(states, facts, sink);
        };
        let (shape, mut buffer) = (self.shape(), vec![0; sink.buffer.len()]);
        let (mut out, mut held, mut places) = (Output::new(shape, sink), Vec::new(), Vec::new());
        let (mut thinned, mut crowded) = (Vec::new(), None);
        // Hands on the steps of all the states held, but perhaps for the last, which may have more.
        let mut hand_on = |held: &mut Vec<u32>, is_final: bool| {
            let mut rest = &held[..];
            while let Some(&source) = rest.get(Shape::SOURCE) {
                let count = rest.chunks_exact(shape.record()).take_while(|own| own[Shape::SOURCE] == source).count();
                let (steps, later) = rest.split_at(count * shape.record());
                crowded = if count > MOST_STEPS { Some(source) } else { crowded };
                if later.is_empty() && !is_final && crowded != Some(source) {
                    break;
                }
                let state = &states[source as usize * shape.state..][..shape.state];
                let set =
                    (crowded != Some(source)).then(|| self.choose(conflicts, state, steps, &mut places)).flatten();
                thinned.extend(set.map(|_| source as usize));
                for record in steps.chunks_exact(shape.record()) {
                    if set.is_none_or(|set| self.leaders[record[Shape::COMMAND] as usize] & set != 0) {
                        out.write(source, record, &record[shape.target()..])?;
                    }
                }
                rest = later;
            }
            held.drain(..held.len() - rest.len());
            out.flush()
        };
        let consume = &mut |records: &[u32]| {
            held.extend_from_slice(records);
            hand_on(&mut held, false)
        };
        self.whole.expand(states, facts, Sink { buffer: &mut buffer, consume })?;
        hand_on(&mut held, true)?;
        thinned.into_iter().for_each(|source| Fact::THINNED.add_to(&mut facts[source * shape.facts..]));
        ControlFlow::Continue(())
    }
}
