//! Labelled transition systems: how they are made, reduced, compared and written.

mod compare;
mod explored;
mod interpreted;
mod network;
mod reduce;
mod selection;
mod stored;
mod write;

use std::ops::Range;

use indexmap::IndexSet;
use itertools::Itertools;

pub use compare::{Difference, Evidence, Relation, Side, System, compare, compare_on_the_fly};
pub use interpreted::Interpreted;
pub use network::Network;
pub use reduce::Equivalence;
pub use selection::Selection;
pub use stored::Stored;
pub use write::Format;

use crate::search::{Progress, Stop};

pub type State = u32;

/// An index into [`Lts::labels`].
pub type Label = u32;

pub const TAU: Label = 0;

/// Stands for no number.
const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Transition {
    pub label: Label,
    pub target: State,
}

/// A system that is held whole in memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lts {
    /// The first stands for the internal action.
    pub labels: Vec<String>,
    pub initial: State,
    /// Where each state's transitions start, and where the last one's end.
    starts: Vec<usize>,
    transitions: Vec<Transition>,
}

/// What one piece of work may take.
#[derive(Clone, Copy)]
pub struct Budget<'b> {
    pub bytes: u64,
    pub progress: &'b Progress,
}

impl Budget<'_> {
    /// Whether there is room for so many small items, in vectors and tables that double.
    fn afford(self, items: usize) -> Result<(), Stop> {
        if 32 * items as u64 > self.bytes { Err(Stop::Memory) } else { self.progress.proceed() }
    }
}

impl Lts {
    /// So far it has no states.
    fn new(labels: Vec<String>, initial: State) -> Self {
        Self { labels, initial, starts: vec![0], transitions: Vec::new() }
    }

    /// From transitions in any order, each with its source.
    pub fn of_transitions<'t>(
        labels: Vec<String>,
        initial: State,
        states: usize,
        all: impl Iterator<Item = &'t (State, Transition)> + Clone,
    ) -> Self {
        let (starts, transitions) = grouped(states, all.copied());
        Self { labels, initial, starts, transitions }
    }

    pub fn states(&self) -> Range<State> {
        0..self.starts.len() as State - 1
    }

    pub fn transition_count(&self) -> usize {
        self.transitions.len()
    }

    #[inline]
    pub fn from(&self, state: State) -> &[Transition] {
        &self.transitions[self.starts[state as usize]..self.starts[state as usize + 1]]
    }

    /// Whether a state has no internal step.
    pub fn is_stable(&self, state: State) -> bool {
        self.from(state).iter().all(|step| step.label != TAU)
    }

    /// Adds the next state, and leaves `row` empty.
    fn push(&mut self, row: &mut Vec<Transition>) {
        row.sort_unstable();
        self.transitions.extend(row.drain(..).dedup());
        self.starts.push(self.transitions.len());
    }

    /// The same system, entered by an internal step if it is stable at first.
    fn made_unstable(mut self) -> Self {
        if self.is_stable(self.initial) {
            self.push(&mut vec![Transition { label: TAU, target: self.initial }]);
            self.initial = self.states().end - 1;
        }
        self
    }

    /// States and labels are numbered as a breadth-first walk meets them, and the states that it misses come last.
    /// Each state's transitions are in order and without repeats.
    pub fn tidied(&self) -> Self {
        self.walked(self.states())
    }

    /// The tidied part that can be reached.
    pub fn reachable(&self) -> Self {
        self.walked(0..0)
    }

    fn walked(&self, mut more_roots: Range<State>) -> Self {
        let (mut states, mut labels) = (vec![NONE; self.states().len()], vec![NONE; self.labels.len()]);
        let (mut order, mut labels_in_order) = (Vec::new(), Vec::new());
        let number = |old: u32, numbers: &mut [u32], order: &mut Vec<u32>| {
            if numbers[old as usize] == NONE {
                numbers[old as usize] = order.len() as u32;
                order.push(old);
            }
            numbers[old as usize]
        };
        number(self.initial, &mut states, &mut order);
        number(TAU, &mut labels, &mut labels_in_order);
        let (mut tidy, mut row) = (Self::new(Vec::new(), 0), Vec::new());
        tidy.transitions.reserve_exact(self.transitions.len());
        while let Some(&state) = order.get(tidy.states().len()) {
            row.extend(self.from(state).iter().map(|step| Transition {
                label: number(step.label, &mut labels, &mut labels_in_order),
                target: number(step.target, &mut states, &mut order),
            }));
            tidy.push(&mut row);
            if order.len() == tidy.states().len()
                && let Some(root) = more_roots.find(|root| states[*root as usize] == NONE)
            {
                number(root, &mut states, &mut order);
            }
        }
        tidy.labels = labels_in_order.iter().map(|label| self.labels[*label as usize].clone()).collect();
        tidy
    }

    /// Both systems as one, and where the other starts in it.
    fn beside(&self, other: &Self) -> (Self, State) {
        let mut alphabet = Alphabet::default();
        let (mut both, mut row) = (Self::new(Vec::new(), self.initial), Vec::new());
        for (part, first) in [(self, 0), (other, self.states().end)] {
            let labels = alphabet.numbers_of(part);
            for state in part.states() {
                let steps = part.from(state).iter();
                row.extend(
                    steps.map(|step| Transition { label: labels[step.label as usize], target: first + step.target }),
                );
                both.push(&mut row);
            }
        }
        both.labels = alphabet.into_labels();
        (both, self.states().end + other.initial)
    }
}

/// Numbers actions by their text.
#[derive(Default)]
pub struct Alphabet(IndexSet<String>);

impl Alphabet {
    /// `None` is the internal action.
    pub fn number(&mut self, text: Option<&str>) -> Label {
        text.map_or(TAU, |text| {
            1 + self.0.get_index_of(text).unwrap_or_else(|| self.0.insert_full(text.into()).0) as Label
        })
    }

    fn numbers_of(&mut self, lts: &Lts) -> Vec<Label> {
        [TAU].into_iter().chain(lts.labels[1..].iter().map(|text| self.number(Some(text)))).collect()
    }

    fn text(&self, label: Label) -> &str {
        label.checked_sub(1).map_or("tau", |index| &self.0[index as usize])
    }

    pub fn into_labels(self) -> Vec<String> {
        ["tau".into()].into_iter().chain(self.0).collect()
    }
}

/// Sorts values by small keys. Gives where each key's values start, and the values.
fn grouped<T: Copy + Default>(keys: usize, pairs: impl Iterator<Item = (u32, T)> + Clone) -> (Vec<usize>, Vec<T>) {
    let mut starts = vec![0; keys + 2];
    pairs.clone().for_each(|(key, _)| starts[key as usize + 2] += 1);
    (1..starts.len()).for_each(|key| starts[key] += starts[key - 1]);
    let mut values = vec![T::default(); starts.pop().unwrap_or_default()];
    pairs.for_each(|(key, value)| {
        values[starts[key as usize + 1]] = value;
        starts[key as usize + 1] += 1;
    });
    (starts, values)
}
