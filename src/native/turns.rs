//! A compiled model as a space. The library runs single commands, and this joins those of one turn into a step.

use std::hash::BuildHasher;
use std::ops::{ControlFlow, Range};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::library::Compiled;
use crate::ir::{MOST_IN_A_TURN, Program};
use crate::space::{Fact, Output, Shape, Sink, Space};

const NOBODY: u32 = u32::MAX;

pub struct Native {
    compiled: Compiled,
    shape: Shape,
    /// For each command, who holds the turn after it, and its prominence. Empty if nobody ever does.
    commands: Vec<(u32, usize)>,
}

impl Native {
    pub fn new(compiled: Compiled, program: &Program) -> Self {
        let commands = &program.model.commands;
        let has_turns = commands.iter().any(|command| command.holder.is_some());
        let commands = commands.iter().filter(|_| has_turns);
        let commands = commands.map(|own| (own.holder.map_or(NOBODY, |id| id.0 as u32), own.prominence()));
        Self { compiled, shape: program.shape, commands: commands.collect() }
    }
}

impl Space for Native {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn bytes(&self) -> u64 {
        0
    }

    fn has_failed(&self) -> bool {
        false
    }

    fn initial(&self, facts: &mut [u32], sink: Sink) -> ControlFlow<()> {
        self.compiled.initial(facts, sink)
    }

    fn expand(&self, states: &[u32], facts: &mut [u32], sink: Sink) -> ControlFlow<()> {
        if self.commands.is_empty() {
            return self.compiled.expand(states, None, facts, sink);
        }
        let (shape, mut firsts, mut later_facts) = (self.shape, vec![0; sink.buffer.len()], vec![0; facts.len()]);
        let mut turn = Turn::new(self, sink);
        let is_whole = |record: &[u32]| self.commands[record[Shape::COMMAND] as usize].0 == NOBODY;
        let consume = &mut |records: &[u32]| {
            if records.chunks_exact(shape.record()).all(is_whole) {
                return (turn.out.sink.consume)(records);
            }
            let mut whole_from = 0;
            for (index, record) in records.chunks_exact(shape.record()).enumerate().filter(|(_, own)| !is_whole(own)) {
                turn.out.pass_on(&records[whole_from..index * shape.record()])?;
                whole_from = (index + 1) * shape.record();
                let source = record[Shape::SOURCE] as usize;
                let own = &mut later_facts[source * shape.facts..][..shape.facts];
                turn.finish(&states[source * shape.state..][..shape.state], record, own)?;
            }
            turn.out.pass_on(&records[whole_from..])?;
            turn.out.flush()
        };
        let flow = self.compiled.expand(states, None, facts, Sink { buffer: &mut firsts, consume });
        facts.iter_mut().zip(later_facts).for_each(|(own, later)| *own |= later);
        flow
    }
}

/// A depth-first search through the states of one turn.
struct Turn<'n, 's> {
    native: &'n Native,
    out: Output<'s>,
    buffer: Vec<u32>,
    /// A record for each way there: the holder of the turn in place of the source, and the command and the label
    /// that the step goes by so far.
    links: Vec<u32>,
    /// Where each distinct link starts. Most turns have only a first, so that one is left out.
    seen: HashTable<usize>,
    /// The links that the search is inside of, with what follows each.
    open: Vec<(usize, Range<usize>)>,
}

impl<'n, 's> Turn<'n, 's> {
    fn new(native: &'n Native, sink: Sink<'s>) -> Self {
        let (out, buffer) = (Output::new(native.shape, sink), vec![0; 8 * native.shape.record()]);
        Self { native, out, buffer, links: Vec::new(), seen: HashTable::new(), open: Vec::new() }
    }

    fn finish(&mut self, source: &[u32], first: &[u32], facts: &mut [u32]) -> ControlFlow<()> {
        let (shape, width, number) = (self.native.shape, first.len(), first[Shape::SOURCE]);
        self.links.clear();
        self.seen.clear();
        self.links.extend_from_slice(first);
        self.links[Shape::SOURCE] = self.native.commands[first[Shape::COMMAND] as usize].0;
        let mut next = Some(0);
        while let Some(start) = next {
            let link = |start: usize| &self.links[start..start + width];
            let (own, hash) = (link(start), |start: &usize| FxBuildHasher.hash_one(link(*start)));
            if own[Shape::SOURCE] == NOBODY {
                self.out.write(number, own, &own[shape.target()..])?;
            } else if let Some(earlier) = self.earlier(start) {
                // Links are added in order, so the open ones ascend.
                if self.open.binary_search_by_key(&earlier, |(start, _)| *start).is_ok() {
                    self.out.write(number, own, source)?;
                }
            } else if self.seen.len() + 1 == MOST_IN_A_TURN {
                Fact::ERROR.add_to(facts);
                self.open.clear();
            } else {
                if start > 0 {
                    self.seen.insert_unique(hash(&start), start, hash);
                }
                let (following, is_stuck) = self.go_on(start, facts);
                if is_stuck {
                    let own = &self.links[start..start + width];
                    self.out.write(number, own, &own[shape.target()..])?;
                }
                self.open.push((start, following));
            }
            while self.open.pop_if(|(_, following)| Range::is_empty(following)).is_some() {}
            next = self
                .open
                .last_mut()
                .map(|(_, following)| std::mem::replace(following, following.start + width..following.end).start);
        }
        ControlFlow::Continue(())
    }

    /// Where a link has been met before.
    #[inline]
    fn earlier(&self, start: usize) -> Option<usize> {
        let link = |start: usize| &self.links[start..][..self.native.shape.record()];
        match start {
            0 => None,
            _ if link(0) == link(start) => Some(0),
            _ => self.seen.find(FxBuildHasher.hash_one(link(start)), |other| link(*other) == link(start)).copied(),
        }
    }

    /// Adds the links that follow one. Also says whether the holder of the turn can do nothing at all.
    fn go_on(&mut self, start: usize, facts: &mut [u32]) -> (Range<usize>, bool) {
        let Self { native: Native { compiled, shape, commands }, links, buffer, .. } = self;
        let (first, mut own_facts) = (links.len(), smallvec::SmallVec::<[u32; 8]>::from_elem(0, shape.facts));
        let before = smallvec::SmallVec::<[u32; 64]>::from_slice(&links[start..start + shape.record()]);
        let consume = &mut |records: &[u32]| {
            for record in records.chunks_exact(shape.record()) {
                let (holder, prominence) = commands[record[Shape::COMMAND] as usize];
                let face = if prominence > commands[before[Shape::COMMAND] as usize].1 { record } else { &before };
                links.push(holder);
                links.extend_from_slice(&face[Shape::COMMAND..shape.target()]);
                links.extend_from_slice(&record[shape.target()..]);
            }
            ControlFlow::Continue(())
        };
        let _ = compiled.expand(
            &before[shape.target()..],
            Some(before[Shape::SOURCE]),
            &mut own_facts,
            Sink { buffer, consume },
        );
        let is_stuck = Fact::DEADLOCK.is_in(&own_facts);
        own_facts[Fact::DEADLOCK.word()] &= !Fact::DEADLOCK.bit();
        facts.iter_mut().zip(own_facts).for_each(|(all, own)| *all |= own);
        (first..links.len(), is_stuck)
    }
}
