//! Guesses from the numbers in brackets which parts of a model belong to which members of a family.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexSet;
use itertools::Itertools;

use crate::ir::{Bounds, ComponentId, Model, VariableId};

/// Things of one class differ only in their members.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Name {
    pub class: usize,
    pub members: Vec<i64>,
}

pub struct Names {
    pub members: Bounds,
    pub variables: Vec<Name>,
    /// For each location of each component. Its members begin with the component's.
    pub locations: Vec<Vec<Name>>,
}

/// What a permutation of the members does to a model.
pub struct Renaming {
    pub members: Bounds,
    images: Vec<i64>,
    pub variables: Vec<VariableId>,
    pub components: Vec<ComponentId>,
    pub locations: Vec<Vec<usize>>,
}

/// A text without the numbers that it has in brackets, and those.
type Parsed = (String, Vec<i64>);

fn parse(text: &str) -> Parsed {
    let mut numbers = Vec::new();
    let mut pieces = text.split('[').map(|piece| match piece.split_once(']').map(|(own, rest)| (own.parse(), rest)) {
        Some((Ok(number), rest)) => {
            numbers.push(number);
            rest
        }
        _ => piece,
    });
    (pieces.join("["), numbers)
}

/// For each stem and each position in it, the numbers that stand there.
fn numbers_seen(all: &[Parsed]) -> HashMap<(&str, usize), BTreeSet<i64>> {
    let each = all.iter().flat_map(|(stem, own)| own.iter().enumerate().map(move |(at, own)| ((&stem[..], at), *own)));
    each.into_grouping_map().collect()
}

/// A position is a member's if exactly the members stand there.
fn classify(all: &[Parsed], members: Bounds) -> Vec<Name> {
    let (seen, mut classes) = (numbers_seen(all), IndexSet::new());
    let is_member: HashMap<_, _> =
        seen.iter().map(|(key, own)| (key, own.iter().copied().eq(members.values()))).collect();
    let name = |(stem, numbers): &Parsed| {
        let (own, others): (Vec<_>, Vec<_>) =
            numbers.iter().copied().enumerate().partition(|(at, _)| is_member[&(&stem[..], *at)]);
        let members = own.into_iter().map(|(_, member)| member).collect();
        Name { class: classes.insert_full((stem.clone(), others)).0, members }
    };
    all.iter().map(name).collect()
}

impl Names {
    /// The ranges that number some components, the largest first.
    pub fn families(model: &Model) -> Vec<Bounds> {
        let names = model.components.iter().map(|own| parse(&own.name)).collect_vec();
        let ranges = numbers_seen(&names).into_values().filter_map(|own| {
            Some(Bounds { low: *own.first()?, high: *own.last()? }).filter(|all| all.count() == own.len() as u64)
        });
        ranges.sorted_by_key(|own| (own.low - own.high, own.low)).dedup().collect()
    }

    pub fn new(model: &Model, members: Bounds) -> Self {
        let variables = model.variable_ids().map(|id| parse(&model.full_name(id))).collect_vec();
        let locations = model.components.iter().flat_map(|component| {
            let (name, ty) = (parse(&component.name), model[component.control].element());
            let own = (0..component.locations.len() as i64).map(|at| parse(&ty.show(at))).collect_vec();
            let counts = own.iter().map(|(stem, _)| stem.clone()).counts();
            // A location that is the only one of its kind needs no numbers of its own.
            own.into_iter().map(move |(stem, numbers)| {
                let numbers = if counts[&stem] == 1 { &[] } else { &numbers[..] };
                (format!("{}@{stem}", name.0), [&name.1, numbers].concat())
            })
        });
        let mut locations = classify(&locations.collect_vec(), members).into_iter();
        let locations = model.components.iter().map(|own| locations.by_ref().take(own.locations.len()).collect());
        Self { members, variables: classify(&variables, members), locations: locations.collect() }
    }

    /// `images` are the members' new numbers. `None` unless everything has exactly one counterpart.
    pub fn renaming(&self, model: &Model, images: Vec<i64>) -> Option<Renaming> {
        let image = |name: &Name| Name {
            members: name.members.iter().map(|own| images[(own - self.members.low) as usize]).collect(),
            ..*name
        };
        let counterparts = |sources: &[Name], targets: &[Name]| -> Option<Vec<usize>> {
            let numbers: HashMap<_, _> = targets.iter().zip(0..).collect();
            let find = |(at, name): (usize, &Name)| match targets.get(at) {
                Some(same) if name.members.is_empty() && same == name => Some(at),
                _ => numbers.get(&image(name)).copied(),
            };
            let found: Vec<_> = sources.iter().enumerate().map(find).collect::<Option<_>>()?;
            (found.len() == targets.len() && found.iter().all_unique()).then_some(found)
        };
        let variables = counterparts(&self.variables, &self.variables)?.into_iter().map(VariableId).collect_vec();
        let controlled: HashMap<_, _> = model.component_ids().map(|id| (model[id].control, id)).collect();
        let components = model.components.iter().map(|own| controlled.get(&variables[own.control.0]).copied());
        let components: Vec<_> = components.collect::<Option<_>>()?;
        let locations =
            self.locations.iter().zip(&components).map(|(own, to)| counterparts(own, &self.locations[to.0]));
        let locations = locations.collect::<Option<_>>()?;
        Some(Renaming { members: self.members, images, variables, components, locations })
    }
}

impl Renaming {
    /// A number that is no member stays as it is.
    pub fn member(&self, number: i64) -> i64 {
        if self.members.contains(number) { self.images[(number - self.members.low) as usize] } else { number }
    }
}
