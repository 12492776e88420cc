//! Parallel breadth-first search, one level at a time.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::distinct::Distinct;
use super::expander::{Batch, Expander};
use super::forecast::Forecast;
use super::set::{Full, Handle, Segment};
use super::shares::Shares;
use super::store::Store;
use super::thinning::NextLevel;
use super::{Coverage, Limits, Progress, Stop, Thinning};
use crate::space::{Fact, Shape, Space};

/// A level of fewer segments than this is not worth waking other threads for.
const SEGMENTS_TO_SHARE: usize = 3;
/// How many new states a thread may keep to itself before it adds them to the shared count.
const STATES_BETWEEN_REPORTS: u64 = 512;

pub struct Search<'s> {
    pub(super) space: &'s dyn Space,
    pub(super) store: Store,
    pub(super) limits: Limits,
    pub(super) progress: &'s Progress,
    /// Every state, level by level.
    pub(super) segments: Vec<Segment>,
    /// Where each level's segments end. The last level is the next to expand.
    level_ends: Vec<usize>,
    forecast: Forecast,
    workers: Vec<Worker>,
    pub thinning: Option<Thinning<'s>>,
}

/// A state of which a fact is true.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub fact: Fact,
    pub state: Vec<u32>,
    pub depth: usize,
}

/// Aligned so that two threads' counters never share a cache line.
#[repr(align(128))]
struct Worker {
    expander: Expander,
    distinct: Distinct,
    /// A segment to expand again, because the store filled up on the way.
    unfinished: Option<Segment>,
    /// For each fact seen, the least state that has it: a choice that no scheduling changes.
    sightings: BTreeMap<Fact, Vec<u32>>,
    coverage: Coverage,
    /// How many states of this level have done without some of their steps.
    thinned: u64,
}

/// What the workers share while they expand one level.
struct Round<'r> {
    space: &'r dyn Space,
    thinned: Option<(&'r dyn Space, &'r NextLevel)>,
    store: &'r Store,
    progress: &'r Progress,
    max_states: u64,
    segments: &'r [Segment],
    shares: &'r Shares,
    full: AtomicBool,
    wanted: &'r [u32],
}

enum Pause {
    Full,
    Stop(Stop),
}

impl<'s> Search<'s> {
    /// Prepares to search a space that has so many commands. If its steps have labels, transitions
    /// are counted as distinct triples, and otherwise as they come.
    pub fn new(space: &'s dyn Space, commands: usize, limits: Limits, progress: &'s Progress) -> Result<Self, Stop> {
        let store = Store::new(space.shape()).ok_or(Stop::Memory)?;
        let worker = |_| Worker {
            expander: Expander::new(space.shape(), &store),
            distinct: Distinct::default(),
            unfinished: None,
            sightings: BTreeMap::new(),
            coverage: Coverage::new(space.shape(), commands),
            thinned: 0,
        };
        for counter in [&progress.states, &progress.expanded, &progress.transitions, &progress.depth] {
            counter.store(0, Relaxed);
        }
        let workers = (0..rayon::current_num_threads()).map(worker).collect();
        Ok(Self {
            space,
            store,
            limits,
            progress,
            segments: Vec::new(),
            level_ends: Vec::new(),
            forecast: Forecast::default(),
            workers,
            thinning: None,
        })
    }

    /// Stores the initial states, and returns the facts of the way to them.
    pub fn start(&mut self) -> Result<Vec<u32>, Stop> {
        loop {
            let expander = &mut self.workers[0].expander;
            let result = expander.expand(self.space, &self.store, None::<Segment>, |mut batch| {
                self.progress.proceed().map_err(Pause::Stop)?;
                store_targets(&mut batch, self.progress)?;
                if self.progress.states.load(Relaxed) > self.limits.states {
                    return Err(Pause::Stop(Stop::MaxStates));
                }
                Ok(())
            });
            self.collect_new_states();
            match result {
                Ok(()) => break,
                Err(Pause::Full) => self.grow()?,
                Err(Pause::Stop(stop)) => return Err(stop),
            }
        }
        self.level_ends.push(self.segments.len());
        Ok(self.workers[0].expander.facts.clone())
    }

    pub fn is_complete(&self) -> bool {
        !self.level_ends.is_empty() && self.level(self.depth()).is_empty()
    }

    /// The greatest distance from the initial states at which a level has been found.
    pub fn deepest(&self) -> u64 {
        self.depth().saturating_sub(self.is_complete().into()) as u64
    }

    /// The distance from the initial states to the level that is next to expand.
    fn depth(&self) -> usize {
        self.level_ends.len().saturating_sub(1)
    }

    pub(super) fn level(&self, depth: usize) -> &[Segment] {
        &self.segments[depth.checked_sub(1).map_or(0, |before| self.level_ends[before])..self.level_ends[depth]]
    }

    pub fn states(&self) -> u64 {
        self.progress.states.load(Relaxed)
    }

    pub fn transitions(&self) -> u64 {
        self.progress.transitions.load(Relaxed)
    }

    pub fn bytes(&self) -> u64 {
        self.store.bytes() + self.bytes_beside_store()
    }

    fn bytes_beside_store(&self) -> u64 {
        (size_of_val(&self.segments[..]) + 2 * size_of_val(&self.level_ends[..])) as u64 + self.space.bytes()
    }

    pub fn has_seen(&self, fact: Fact) -> bool {
        self.workers.iter().any(|worker| worker.coverage.has_seen(fact))
    }

    pub fn coverage(&self) -> Coverage {
        self.workers[1..].iter().fold(self.workers[0].coverage.clone(), |all, worker| all.joined(&worker.coverage))
    }

    /// Expands the next level. Appends a sighting for each wanted fact that is true of one of its
    /// states, even if the search stops on the way.
    pub fn advance(&mut self, wanted: &[u32], sightings: &mut Vec<Sighting>) -> Result<(), Stop> {
        let depth = self.depth();
        let result = self.expand_level(wanted);
        for worker in &mut self.workers {
            let found = std::mem::take(&mut worker.sightings);
            sightings.extend(found.into_iter().map(|(fact, state)| Sighting { fact, state, depth }));
        }
        sightings.sort_by(|a, b| (a.fact, &a.state).cmp(&(b.fact, &b.state)));
        sightings.dedup_by_key(|sighting| sighting.fact);
        result?;
        self.level_ends.push(self.segments.len());
        self.forecast.note_level(self.states());
        self.progress.depth.store(self.deepest(), Relaxed);
        self.progress.bytes.store(self.bytes(), Relaxed);
        if self.states() > self.limits.states {
            return Err(Stop::MaxStates);
        }
        if self.bytes() > self.limits.memory && !self.is_complete() { Err(Stop::Memory) } else { Ok(()) }
    }

    fn expand_level(&mut self, wanted: &[u32]) -> Result<(), Stop> {
        let length = self.level(self.depth()).len();
        let threads = if length < SEGMENTS_TO_SHARE { 1 } else { self.workers.len() };
        let shares = Shares::new(length, threads);
        let thinned = self.thinning.as_ref().and_then(Thinning::space);
        let unused = self.workers.iter().map(|worker| worker.expander.cursor.handle.supply.unused.clone());
        let next_level =
            NextLevel { from: self.store.number_limit(), unused: unused.filter(|_| thinned.is_some()).collect() };
        loop {
            let mut workers = std::mem::take(&mut self.workers);
            let round = Round {
                space: self.space,
                thinned: thinned.map(|space| (space, &next_level)),
                store: &self.store,
                progress: self.progress,
                max_states: self.limits.states,
                segments: self.level(self.depth()),
                shares: &shares,
                full: AtomicBool::new(false),
                wanted,
            };
            let result = if threads == 1 {
                workers[0].work(0, &round)
            } else {
                workers
                    .par_iter_mut()
                    .with_max_len(1)
                    .enumerate()
                    .try_for_each(|(thread, own)| own.work(thread, &round))
            };
            let full = round.full.into_inner();
            self.workers = workers;
            self.collect_new_states();
            result?;
            if !full {
                break;
            }
            self.grow()?;
        }
        if thinned.is_some() {
            let expanded = self.level(self.depth()).iter().map(|segment| segment.len() as u64).sum();
            let thinned = self.workers.iter_mut().map(|worker| std::mem::take(&mut worker.thinned)).sum();
            self.thinning.iter_mut().for_each(|thinning| thinning.note(expanded, thinned));
        }
        Ok(())
    }

    fn collect_new_states(&mut self) {
        for handle in self.workers.iter_mut().map(|worker| &mut worker.expander.cursor.handle) {
            report_added(handle, self.progress);
            self.segments.extend(handle.supply.take_fresh());
        }
    }

    fn grow(&mut self) -> Result<(), Stop> {
        let budget = self.limits.memory.saturating_sub(self.bytes_beside_store());
        let expected = self.store.is_full_at_the_root().then(|| self.forecast.room(self.progress.states.load(Relaxed)));
        let cursors: Vec<_> = self.workers.iter().map(|worker| &worker.expander.cursor).collect();
        self.store.grow(&cursors, budget, expected)?;
        self.progress.bytes.store(self.bytes(), Relaxed);
        Ok(())
    }
}

impl Worker {
    fn work(&mut self, thread: usize, round: &Round) -> Result<(), Stop> {
        let next = || round.shares.take(thread).map(|index| round.segments[index].clone());
        while !round.full.load(Relaxed)
            && let Some(segment) = self.unfinished.take().or_else(next)
        {
            match self.expand(round, &segment) {
                Ok(()) => {}
                Err(Pause::Stop(stop)) => return Err(stop),
                Err(Pause::Full) => {
                    self.unfinished = Some(segment);
                    round.full.store(true, Relaxed);
                }
            }
        }
        Ok(())
    }

    fn expand(&mut self, round: &Round, segment: &Segment) -> Result<(), Pause> {
        let transitions = match round.thinned {
            Some((space, next_level)) => self.expand_thinly(round, segment, space, next_level)?,
            None => self.take_steps(round, round.space, segment.clone(), |_, _| {})?,
        };
        round.progress.transitions.fetch_add(transitions, Relaxed);
        round.progress.expanded.fetch_add(segment.len() as u64, Relaxed);
        Ok(())
    }

    fn expand_thinly(
        &mut self,
        round: &Round,
        segment: &Segment,
        space: &dyn Space,
        next_level: &NextLevel,
    ) -> Result<u64, Pause> {
        let shape = space.shape();
        // For each state, how many steps it has had, and whether one leads on.
        let mut tallies = vec![(0, false); segment.len()];
        let mut transitions = self.take_steps(round, space, segment.clone(), |records, targets| {
            for (record, target) in records.chunks_exact(shape.record()).zip(targets) {
                let (steps, leads_on) = &mut tallies[record[Shape::SOURCE] as usize];
                (*steps, *leads_on) = (*steps + 1, *leads_on | next_level.contains(*target));
            }
        })?;
        let (mut stuck, mut thinned) = (Vec::new(), 0);
        for ((number, facts), (steps, leads_on)) in
            segment.clone().zip(self.expander.facts.chunks_exact(shape.facts)).zip(tallies)
        {
            match (Fact::THINNED.is_in(facts), leads_on) {
                (false, _) => {}
                (true, true) => thinned += 1,
                (true, false) => {
                    stuck.push(number);
                    transitions -= steps;
                }
            }
        }
        transitions += self.take_steps(round, round.space, stuck.into_iter(), |_, _| {})?;
        self.thinned += thinned;
        Ok(transitions)
    }

    /// Stores the targets of some states' steps, notes their facts, and counts the steps. `visit` is shown the
    /// records and the numbers of their targets.
    fn take_steps(
        &mut self,
        round: &Round,
        space: &dyn Space,
        sources: impl ExactSizeIterator<Item = u32>,
        mut visit: impl FnMut(&[u32], &[u32]),
    ) -> Result<u64, Pause> {
        let (shape, mut transitions) = (space.shape(), 0);
        self.distinct.restart();
        self.expander.expand(space, round.store, Some(sources), |mut batch| {
            round.progress.proceed().map_err(Pause::Stop)?;
            // Past the bound the level is still finished, so that what it shows is the same each time.
            if round.progress.states.load(Relaxed) > round.max_states {
                return Ok(());
            }
            store_targets(&mut batch, round.progress)?;
            batch.records().for_each(|record| self.coverage.note_step(record));
            let records = batch.steps.records;
            visit(records, &batch.handle().numbers);
            transitions += match shape.label {
                0 => batch.records().len() as u64,
                _ => self.distinct.count(shape, records, &batch.handle().numbers),
            };
            Ok(())
        })?;
        if round.space.has_failed() {
            return Err(Pause::Stop(Stop::Memory));
        }
        self.note_facts(round);
        Ok(transitions)
    }

    fn note_facts(&mut self, round: &Round) {
        let shape = round.space.shape();
        self.coverage.note_facts(&self.expander.facts);
        for (word, wanted) in round.wanted.iter().enumerate() {
            let facts = self.expander.facts.iter().skip(word).step_by(shape.facts);
            for (state, facts) in self.expander.states.chunks_exact(shape.state).zip(facts) {
                let mut found = facts & wanted;
                while found != 0 {
                    let fact = Fact(32 * word + found.trailing_zeros() as usize);
                    let least = self.sightings.entry(fact).or_insert_with(|| state.to_vec());
                    if state < &least[..] {
                        least.copy_from_slice(state);
                    }
                    found &= found - 1;
                }
            }
        }
    }
}

fn report_added(handle: &mut Handle, progress: &Progress) {
    progress.states.fetch_add(std::mem::take(&mut handle.supply.added), Relaxed);
}

fn store_targets(batch: &mut Batch, progress: &Progress) -> Result<(), Pause> {
    let result = batch.store_targets();
    if batch.handle().supply.added >= STATES_BETWEEN_REPORTS {
        report_added(batch.handle(), progress);
    }
    result.map_err(|Full| Pause::Full)
}
