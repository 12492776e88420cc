//! Makes a component of each leaf of a network, and a command of each synchronisation vector.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use super::ways::{Cost, Offers, Way, WayId, Ways};
use super::{Leaf, MOST_DETAILS, MOST_VECTORS, Obstacle};
use crate::algebra::{Machine, RelationId, RelationKind, Term, deeper};
use crate::ir::{
    Command, Component, ComponentId, Enumeration, Expr, Location, Model, Move, Role, Scalar, Type, Variable,
};
use crate::source::Span;

/// The description of a location lists no more of its offers than this.
const MOST_OFFERS_LISTED: usize = 6;

/// Who moves together, and on what condition.
#[derive(Clone, Default)]
struct Vector {
    /// Each with what the leaf itself does, unless it only ends.
    moves: Vec<(Move, Option<(RelationId, Term)>)>,
    tests: Vec<Expr>,
}

struct Lowering<'l> {
    machine: &'l Machine,
    ways: &'l Ways<'l>,
    model: Model,
    /// For each leaf, the endings that it may stand for. `None` is any that another leaf remembers.
    afterlives: Vec<Vec<Option<usize>>>,
}

pub fn lower(
    machine: &Machine,
    leaves: &[Leaf],
    ways: &Ways,
    offers: &Offers,
    (name, span): (&str, Span),
) -> Result<Model, Obstacle> {
    let of_kind = |kind| offers.iter().filter(move |((relation, _), _)| machine.signature[*relation].kind == kind);
    let cost = |kind| of_kind(kind).map(|(_, way)| ways.ways[*way].1).fold(Cost::default(), Cost::or);
    if cost(RelationKind::Steps).vectors > MOST_VECTORS {
        return Err(Obstacle::new(span, format!("its parts can move together in more than {MOST_VECTORS} ways")));
    }
    if cost(RelationKind::Steps).details.max(cost(RelationKind::Ends).test) > MOST_DETAILS {
        return Err(Obstacle::new(span, "the conditions on its steps are too many to compile".into()));
    }

    let mut afterlives = vec![Vec::new(); leaves.len()];
    for (number, ending) in ways.endings.iter().enumerate() {
        afterlives[ending.leaves.start].push(Some(number));
        afterlives[ending.leaves.clone()][1..]
            .iter_mut()
            .filter(|own| !own.contains(&None))
            .for_each(|own| own.push(None));
    }
    let mut lowering = Lowering { machine, ways, model: Model { name: name.into(), ..Model::default() }, afterlives };
    leaves.iter().enumerate().for_each(|(index, leaf)| lowering.add_component(index, leaf));
    let mut commands = Vec::new();
    for (&(relation, label), way) in of_kind(RelationKind::Steps) {
        let action = machine.action(relation, label);
        commands.extend(lowering.vectors(*way).into_iter().map(|vector| lowering.command(action.clone(), vector)));
    }
    // Native code looks at each component's location once, for all the commands that it leads.
    commands.sort_by_key(|command| command.moves[0].component);
    let proper_end = Expr::any(of_kind(RelationKind::Ends).map(|(_, way)| lowering.is_possible(*way)));
    Ok(Model { commands, proper_end, ..lowering.model })
}

impl Lowering<'_> {
    fn add_component(&mut self, index: usize, leaf: &Leaf) {
        let (machine, automaton) = (self.machine, &self.ways.automata[index]);
        let mut offered = vec![Vec::new(); automaton.locations.len()];
        let mut has_ended = vec![false; automaton.locations.len()];
        for (&(relation, label), lists) in &automaton.edges {
            match machine.signature[relation].kind {
                RelationKind::Steps => lists[0].iter().for_each(|(from, _)| offered[*from].push((relation, label))),
                RelationKind::Ends => lists[0].iter().for_each(|(from, _)| has_ended[*from] = true),
                RelationKind::Auxiliary => {}
            }
        }
        let alive = automaton.locations.iter().zip(offered).zip(has_ended).map(|((term, offered), proper_end)| {
            let listed = offered.iter().take(MOST_OFFERS_LISTED).map(|offer| self.name_of(*offer));
            let listed = listed.chain((offered.len() > MOST_OFFERS_LISTED).then(|| "more".into())).join(", ");
            let text = machine.show(*term);
            let description =
                if listed.is_empty() { format!("`{text}`") } else { format!("`{text}`, and offers {listed}") };
            (text, Location { description, proper_end, span: machine.span_of(*term).unwrap_or(leaf.span) })
        });
        let gone = self.afterlives[index].iter().map(|ending| {
            let text = ending.map_or("gone".into(), |ending| machine.show(self.ways.endings[ending].constant));
            (
                text,
                Location { description: "part of a process that has ended".into(), proper_end: true, span: leaf.span },
            )
        });
        let (texts, locations): (Vec<_>, _) = alive.chain(gone).unzip();
        // Long terms are cut short, and may then look alike.
        let mut uses = HashMap::new();
        let members = texts.iter().map(|text| match uses.entry(text).and_modify(|count| *count += 1).or_insert(1) {
            1 => text.clone(),
            count => format!("{text} ({count})"),
        });
        let ty =
            Type::scalar(Scalar::Enum(Arc::new(Enumeration { name: leaf.name.clone(), members: members.collect() })));
        let owner = Some(ComponentId(index));
        let control = self.model.add_variable(Variable {
            name: "state".into(),
            owner,
            ty,
            role: Role::Declared,
            span: leaf.span,
        });
        self.model.components.push(Component { name: leaf.name.clone(), control, locations });
    }

    fn name_of(&self, (relation, label): (RelationId, Term)) -> String {
        self.machine.action(relation, label).unwrap_or_else(|| self.machine.show(label))
    }

    /// The location of a leaf that is part of an ending.
    fn afterlife(&self, leaf: usize, ending: usize) -> usize {
        let wanted = (self.ways.endings[ending].leaves.start == leaf).then_some(ending);
        self.ways.automata[leaf].locations.len()
            + self.afterlives[leaf].iter().take_while(|own| **own != wanted).count()
    }

    fn vectors(&self, way: WayId) -> Vec<Vector> {
        deeper(|| match &self.ways.ways[way].0 {
            &Way::Local { leaf, label } => {
                let (key, lists) =
                    self.ways.automata[leaf].edges.get_index(label).expect("the label is the leaf's own");
                let along = |edges: &Vec<_>| (Move { component: ComponentId(leaf), edges: edges.clone() }, Some(*key));
                lists.iter().map(|edges| Vector { moves: vec![along(edges)], tests: Vec::new() }).collect()
            }
            Way::Any(ways) => ways.iter().flat_map(|way| self.vectors(*way)).collect(),
            Way::All(ways) => {
                let combinations = ways.iter().map(|way| self.vectors(*way)).multi_cartesian_product();
                let together = |parts: Vec<Vector>| {
                    let (moves, tests): (Vec<_>, Vec<_>) = parts.into_iter().map(|own| (own.moves, own.tests)).unzip();
                    Vector { moves: moves.concat(), tests: tests.concat() }
                };
                combinations.map(together).collect()
            }
            &Way::End(ending) => {
                let moves = self.ways.endings[ending].leaves.clone().map(|leaf| {
                    let (component, to) = (ComponentId(leaf), self.afterlife(leaf, ending));
                    (
                        Move {
                            component,
                            edges: (0..self.model[component].locations.len()).map(|from| (from, to)).collect(),
                        },
                        None,
                    )
                });
                vec![Vector { moves: moves.collect(), tests: Vec::new() }]
            }
            _ => vec![Vector { moves: Vec::new(), tests: vec![self.is_possible(way)] }],
        })
    }

    fn is_possible(&self, way: WayId) -> Expr {
        deeper(|| match &self.ways.ways[way].0 {
            &Way::Local { leaf, label } => self
                .model
                .is_at(ComponentId(leaf), self.ways.automata[leaf].edges[label][0].iter().map(|(from, _)| *from)),
            Way::Any(ways) => Expr::any(ways.iter().map(|way| self.is_possible(*way))),
            Way::All(ways) => Expr::all(ways.iter().map(|way| self.is_possible(*way))),
            Way::Test { way, possible: true } => self.is_possible(*way),
            Way::Test { way, possible: false } => !self.is_possible(*way),
            Way::End(_) => Expr::TRUE,
            &Way::HasEnded(ending) => {
                let leaf = self.ways.endings[ending].leaves.start;
                self.model.is_at(ComponentId(leaf), [self.afterlife(leaf, ending)])
            }
            &Way::Lasts { leaf, first_ending } => {
                let ended =
                    self.afterlives[leaf].iter().positions(|own| own.is_none_or(|ending| ending >= first_ending));
                !self.model.is_at(ComponentId(leaf), ended.map(|at| self.ways.automata[leaf].locations.len() + at))
            }
        })
    }

    fn command(&self, action: Option<String>, mut vector: Vector) -> Command {
        if vector.moves.is_empty() {
            let stay = (0..self.model.components[0].locations.len()).map(|at| (at, at));
            vector.moves.push((Move { component: ComponentId(0), edges: stay.collect() }, None));
        }
        vector.moves.sort_by_key(|(step, _)| step.component);
        let own = vector
            .moves
            .iter()
            .filter_map(|(step, key)| Some((&self.model[step.component].name, self.name_of((*key)?))));
        let (own, name) = (own.collect_vec(), action.as_deref().unwrap_or("tau"));
        let description = match &own[..] {
            [] => name.into(),
            _ if own.iter().all(|(_, does)| does == name) => {
                format!("{name}, by {}", own.iter().map(|(who, _)| who).format(", "))
            }
            _ => format!("{name}: {}", own.iter().map(|(who, does)| format!("{who} does {does}")).format(", ")),
        };
        // A silent step is known by what was done in silence.
        let heading = own.iter().map(|(_, does)| does).min_by_key(|does| does.len()).filter(|_| action.is_none());
        let heading = heading.map_or(name, String::as_str);
        let span = self.model[self.model[vector.moves[0].0.component].control].span;
        Command {
            holder: None,
            name: heading.into(),
            heading: Some(heading.into()),
            description,
            action,
            moves: vector.moves.into_iter().map(|(step, _)| step).collect(),
            guard: Expr::all(vector.tests),
            rank: 0,
            body: Vec::new(),
            span,
            guard_span: span,
        }
    }
}
