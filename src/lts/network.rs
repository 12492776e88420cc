//! Compositional reduction: joins a network's parts two at a time, and minimises each result.

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::{Alphabet, Budget, Equivalence, Label, Lts, Selection, State, TAU, Transition};
use crate::ir::{Expr, Model};
use crate::search::Stop;

/// Some parts that move together, each by a label of its own, and what is seen of it.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Vector {
    label: Label,
    /// In the order of the parts.
    moves: Vec<(usize, Label)>,
}

/// Automata that share nothing but their joint steps. A part's labels are their own numbers, as text.
#[derive(Clone)]
pub struct Network {
    labels: Vec<String>,
    /// A part that has been joined to another is `None`.
    parts: Vec<Option<Lts>>,
    vectors: Vec<Vector>,
    is_stable_at_first: bool,
}

fn numerals(count: usize) -> Vec<String> {
    (0..count).map(|number| number.to_string()).collect()
}

impl Network {
    /// `None` if the model has data or conditions.
    pub fn of(model: &Model, selection: &Selection) -> Option<Self> {
        let is_plain = |command: &crate::ir::Command| {
            command.body.is_empty() && command.guard == Expr::TRUE && command.rank == 0 && !command.moves.is_empty()
        };
        if model.lazy.is_some()
            || !model.initial.is_empty()
            || model.components.is_empty()
            || !model.commands.iter().all(is_plain)
        {
            return None;
        }
        let (mut alphabet, mut vectors, mut is_stable_at_first) = (Alphabet::default(), Vec::new(), true);
        let mut ways = vec![IndexSet::new(); model.components.len()];
        for command in &model.commands {
            let label = alphabet.number(command.action.as_deref().filter(|action| selection.shows(action)));
            is_stable_at_first &= label != TAU || command.moves.iter().any(|step| step.target(0).is_none());
            let moves = command
                .moves
                .iter()
                .map(|step| (step.component.0, 1 + ways[step.component.0].insert_full(&step.edges).0 as Label));
            vectors.push(Vector { label, moves: moves.sorted().collect() });
        }
        let parts = model.components.iter().zip(ways).map(|(component, ways)| {
            let labelled = (1..).zip(&ways).flat_map(|(label, edges)| {
                edges.iter().map(move |&(from, to)| (from as State, Transition { label, target: to as State }))
            });
            Some(Lts::of_transitions(
                numerals(ways.len() + 1),
                0,
                component.locations.len(),
                labelled.collect_vec().iter(),
            ))
        });
        Some(Self { labels: alphabet.into_labels(), parts: parts.collect(), vectors, is_stable_at_first })
    }

    /// A system that is equivalent to the whole. The budget is for each result on the way.
    pub fn shrunk(mut self, modulo: Equivalence, budget: Budget) -> Result<Lts, Stop> {
        for part in 0..self.parts.len() {
            self.join(part, None, modulo.cheap(), budget)?;
        }
        while let Some((one, other)) = self.best_pair() {
            self.join(one, Some(other), modulo.cheap(), budget)?;
        }
        let mut whole = self.parts.into_iter().flatten().next().expect("a network has a part");
        let seen: IndexMap<_, _> = self.vectors.iter().map(|vector| (vector.moves[0].1, vector.label)).collect();
        whole.transitions.iter_mut().for_each(|step| step.label = seen.get(&step.label).copied().unwrap_or(TAU));
        whole.labels = self.labels;
        Ok(if modulo == Equivalence::Cffd && !self.is_stable_at_first { whole.made_unstable() } else { whole }.tidied())
    }

    /// Prefers small parts that have much to do with each other, and little with the rest.
    fn best_pair(&self) -> Option<(usize, usize)> {
        let (mut uses, mut shared) = (vec![0; self.parts.len()], IndexMap::<_, usize, FxBuildHasher>::default());
        for vector in &self.vectors {
            vector.moves.iter().for_each(|(part, _)| uses[*part] += 1);
            vector
                .moves
                .iter()
                .tuple_windows()
                .for_each(|(one, other)| *shared.entry((one.0, other.0)).or_default() += 1);
        }
        let size = |part: usize| self.parts[part].as_ref().map_or(0, |lts| lts.states().len());
        let cost = |&((one, other), shared): &((usize, usize), usize)| {
            (size(one) * size(other)).saturating_mul(1 + uses[one] + uses[other] - 2 * shared)
        };
        let smallest = || self.parts.iter().positions(Option::is_some).sorted_by_key(|part| size(*part)).next_tuple();
        shared.into_iter().min_by_key(cost).map(|(pair, _)| pair).or_else(smallest)
    }

    /// Replaces one part, or two, by their minimal product. Steps that the rest cannot tell apart get one label, and
    /// those that are hidden and need no other part become internal.
    fn join(&mut self, one: usize, other: Option<usize>, modulo: Equivalence, budget: Budget) -> Result<(), Stop> {
        let idle = || Lts::of_transitions(numerals(1), 0, 1, [].iter());
        let left = self.parts[one].take().unwrap_or_else(idle);
        let right = other.and_then(|other| self.parts[other].take()).unwrap_or_else(idle);
        let mut contexts: IndexSet<Vector> = [Vector { label: TAU, moves: Vec::new() }].into();
        // For each label of the left part, the right part's label that goes with it. For each of the right, alone.
        let (mut led, mut alone) = (vec![Vec::new(); left.labels.len()], vec![Vec::new(); right.labels.len()]);
        led[0].push((None, TAU));
        alone[0].push(TAU);
        self.vectors.retain(|vector| {
            let of = |part| vector.moves.iter().find(|own| Some(own.0) == part).map(|own| own.1);
            let mut context = || {
                let moves = vector.moves.iter().filter(|own| own.0 != one && Some(own.0) != other).copied().collect();
                contexts.insert_full(Vector { label: vector.label, moves }).0 as Label
            };
            match (of(Some(one)), of(other)) {
                (None, None) => return true,
                (Some(own), partner) => led[own as usize].push((partner, context())),
                (None, Some(own)) => alone[own as usize].push(context()),
            }
            false
        });

        let (mut product, mut row) = (Lts::new(numerals(contexts.len()), 0), Vec::new());
        let mut pairs: IndexSet<_, FxBuildHasher> = [(left.initial, right.initial)].into_iter().collect();
        while let Some(&(here, there)) = pairs.get_index(product.states().len()) {
            let mut add = |label, pair| row.push(Transition { label, target: pairs.insert_full(pair).0 as State });
            for step in left.from(here) {
                for &(partner, label) in &led[step.label as usize] {
                    let joint = right.from(there).iter().filter(|own| Some(own.label) == partner).map(|own| own.target);
                    joint
                        .chain(partner.is_none().then_some(there))
                        .for_each(|target| add(label, (step.target, target)));
                }
            }
            for step in right.from(there) {
                alone[step.label as usize].iter().for_each(|label| add(*label, (here, step.target)));
            }
            product.push(&mut row);
            budget.afford(2 * pairs.len() + product.transition_count())?;
        }

        // Minimising numbers the labels afresh, and drops those that never occur.
        let minimal = product.shrunk(modulo, budget)?;
        for (own, numeral) in (0..).zip(&minimal.labels).skip(1) {
            let mut vector = contexts[numeral.parse::<usize>().expect("labels are numerals")].clone();
            vector.moves.insert(vector.moves.partition_point(|(part, _)| *part < one), (one, own));
            self.vectors.push(vector);
        }
        self.parts[one] = Some(minimal);
        Ok(())
    }
}
