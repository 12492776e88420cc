//! Writes a model in CSPm: one process for each component and each queue.
//!
//! Each command is a channel. The processes that it concerns synchronise on it, and its fields
//! carry the values that cross from one to another. *Probes* are further events, which change
//! nothing and are possible in the states that the assertions ask about.

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;
use itertools::Itertools;

use super::export::{Claim, Export, Members, Portable};
use super::expr::{Dialect, Division, Level, Spelling};
use super::names::{Names, comment};
use super::parts;
use crate::ir::pass::effect::Equations;
use crate::ir::{Enumeration, Expr, Model, Place, Scalar, VariableId, pass};
use crate::source::Diagnostic;

const RESERVED: &str = "and or not if then else let within true false True False assert channel datatype subtype \
    nametype external transparent include print module exports endmodule instance Timed type pragma STOP SKIP CHAOS \
    RUN DIV WAIT Events Int Bool Char Proc Set Seq Map set seq length null head tail concat elem union inter diff \
    Union Inter member card empty error show productions extensions prioritise prioritise_nocache chase normal \
    sbisim diamond wbisim dbisim explicate deter emptyMap mapDelete mapFromList mapLookup mapMember mapToList \
    mapUpdate mapUpdateMultiple mtransclose relational_image relational_inverse_image transpose \
    Name System Network Probed Probes alphabet part index";

#[derive(Template)]
#[template(path = "model.csp", escape = "none")]
struct File {
    title: String,
    members: Vec<String>,
    /// Each channel's declaration and description.
    channels: Vec<(String, String)>,
    processes: Vec<Process>,
    /// The generators and constraints that pick an initial state.
    initial_choices: Vec<String>,
    parameters: String,
    /// The events of each rank, if there are several.
    ranks: Vec<String>,
    probes: String,
    failures: String,
    /// The probes that must be refused when looking for deadlock.
    violations: String,
    claims: Vec<Claim>,
}

struct Process {
    head: String,
    start: String,
    alphabet: String,
    options: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Step,
    Failure,
    ProperEnd,
    Violation,
}

struct Event {
    name: String,
    description: String,
    purpose: Purpose,
    rank: Option<u32>,
    guard: Expr,
    updates: BTreeMap<VariableId, Expr>,
}

struct Writer<'w> {
    equations: Equations<'w>,
    members: Members,
    variables: Vec<String>,
    /// The cells of each process, and its name.
    processes: Vec<(Vec<VariableId>, String)>,
    owners: BTreeMap<VariableId, usize>,
}

/// One process's share of an event.
#[derive(Default)]
struct Share<'e> {
    tests: Vec<Expr>,
    updates: Vec<&'e Expr>,
}

pub fn write(original: &Model) -> Result<Export, Diagnostic> {
    let mut portable = Portable::new(original, super::Target::Cspm)?;
    let parts = parts::divide(&mut portable);
    let model = &portable.model;
    let mut equations = Equations::new(model);
    let initial = equations.initial();

    let mut names = Names::new(RESERVED);
    let cells = |part: &parts::Part| part.variables.iter().flat_map(|id| equations.cells_of(*id)).collect_vec();
    let processes = parts.iter().map(|part| (cells(part), names.fresh(&part.name))).collect_vec();
    let mut events = events_of_commands(model, &mut equations, &mut names)?;
    let members = Members::of(model, &mut names, |_| true);

    let (claims, omissions) = portable.claims(&mut names, |property, name, names| {
        let invariant = property.as_invariant(&model.fairness).ok_or("CSPm's assertions cannot say it")?;
        let first = events.len();
        for conjunct in equations.condition(&invariant.condition).conjuncts() {
            let name = (names.fresh(&format!("violates_{name}")), format!("probe: {name} is false"));
            events.extend(Event::probe(name, Purpose::Violation, None, !conjunct.clone()));
        }
        Ok(event_set(&events[first..]))
    });

    let scalars = &equations.scalars;
    let owner = |id: VariableId| scalars[id].owner.map_or("", |owner| &model[owner].name);
    let variables =
        scalars.variable_ids().map(|id| names.fresh(&format!("{} {}", owner(id), scalars[id].name))).collect();
    let owners =
        processes.iter().enumerate().flat_map(|(index, (cells, _))| cells.iter().map(move |cell| (*cell, index)));
    let writer = Writer { owners: owners.collect(), equations, members, variables, processes };

    let mut processes = writer
        .processes
        .iter()
        .map(|(cells, name)| Process {
            head: format!("{name}({})", cells.iter().map(|cell| &writer.variables[cell.0]).format(", ")),
            start: writer.call(name, cells, &initial.updates),
            alphabet: String::new(),
            options: Vec::new(),
        })
        .collect_vec();
    let mut alphabets = vec![Vec::new(); processes.len()];
    let channels = events
        .iter()
        .map(|event| {
            let (declaration, options) = writer.offers(event);
            for (process, option) in options {
                processes[process].options.push(option);
                alphabets[process].push(event);
            }
            (declaration, comment(&event.description))
        })
        .collect();
    processes.iter_mut().zip(alphabets).for_each(|(process, events)| process.alphabet = event_set(events));

    let constraint = (initial.completes != Expr::TRUE)
        .then(|| writer.with_definitions(&[&initial.completes], writer.expr(&initial.completes)));
    let ranks = events.iter().filter(|event| event.rank.is_some()).into_group_map_by(|event| event.rank);
    let of_purpose = |wanted: &[Purpose]| event_set(events.iter().filter(|event| wanted.contains(&event.purpose)));
    let parameters = initial.choices.iter().map(|choice| &writer.variables[choice.0]).join(", ");
    let file = File {
        title: comment(&model.name),
        members: writer.members.in_order.clone(),
        channels,
        processes,
        initial_choices: initial.choices.iter().map(|choice| writer.generator(*choice)).chain(constraint).collect(),
        parameters: if parameters.is_empty() { parameters } else { format!("({parameters})") },
        ranks: ranks.into_iter().sorted_by_key(|(rank, _)| *rank).map(|(_, events)| event_set(events)).collect(),
        probes: of_purpose(&[Purpose::Failure, Purpose::ProperEnd, Purpose::Violation]),
        failures: of_purpose(&[Purpose::Failure]),
        violations: of_purpose(&[Purpose::Violation]),
        claims,
    };
    Ok(Export { text: super::render(&file), omissions })
}

fn events_of_commands(model: &Model, equations: &mut Equations, names: &mut Names) -> Result<Vec<Event>, Diagnostic> {
    let mut events = Vec::new();
    for command in &model.commands {
        let (step, rank) = (equations.step(command)?, Some(command.rank));
        events.push(Event {
            name: names.fresh(&command.name),
            description: command.description.clone(),
            purpose: Purpose::Step,
            rank,
            guard: Expr::all([step.guard.clone(), step.effect.completes]),
            updates: step.effect.updates,
        });
        if step.can_fail != Expr::FALSE {
            let name = (
                names.fresh(&format!("fails_{}", command.name)),
                format!("probe: an error as {}", command.description),
            );
            events.extend(Event::probe(name, Purpose::Failure, rank, Expr::all([step.guard, step.can_fail])));
        }
    }
    let name = (names.fresh("may_end"), "probe: every process may stop here".into());
    events.extend(Event::probe(name, Purpose::ProperEnd, None, equations.condition(&model.proper_end)));
    Ok(events)
}

impl Event {
    fn probe((name, description): (String, String), purpose: Purpose, rank: Option<u32>, guard: Expr) -> Option<Self> {
        (guard != Expr::FALSE).then(|| Self { name, description, purpose, rank, guard, updates: BTreeMap::new() })
    }
}

fn event_set<'e>(events: impl IntoIterator<Item = &'e Event>) -> String {
    let names = events.into_iter().map(|event| &event.name).join(", ");
    if names.is_empty() { "{}".into() } else { format!("{{| {names} |}}") }
}

impl Writer<'_> {
    /// An event's channel declaration, and the option that each process concerned has for it.
    fn offers(&self, event: &Event) -> (String, Vec<(usize, String)>) {
        let mut shares: BTreeMap<usize, Share> = BTreeMap::new();
        for test in event.guard.conjuncts() {
            let owner = self.equations.inputs([test]).iter().find_map(|cell| self.owners.get(cell));
            shares.entry(owner.copied().unwrap_or(0)).or_default().tests.push(test.clone());
        }
        for (cell, value) in &event.updates {
            // FDR compiles each process alone, so none may rely on another to keep it in range.
            let (share, scalars) = (shares.entry(self.owners[cell]).or_default(), &self.equations.scalars);
            share.tests.extend_from_slice(pass::inside(scalars, value, scalars[*cell].element().bounds()).conjuncts());
            share.updates.push(value);
        }
        let foreign = |(process, share): (&usize, &Share)| {
            self.foreign(*process, share.tests.iter().chain(share.updates.iter().copied()))
        };
        let fields: BTreeSet<_> = shares.iter().flat_map(foreign).collect();
        fields
            .iter()
            .filter_map(|field| self.owners.get(field))
            .for_each(|owner| _ = shares.entry(*owner).or_default());

        let types = fields.iter().map(|field| self.ty(self.equations.scalars[*field].element())).join(".");
        let declaration = if fields.is_empty() { event.name.clone() } else { format!("{} : {types}", event.name) };
        (
            declaration,
            shares.iter().map(|(process, share)| (*process, self.option(event, &fields, *process, share))).collect(),
        )
    }

    /// The choices and other processes' cells that the expressions need.
    fn foreign<'e>(&self, process: usize, exprs: impl IntoIterator<Item = &'e Expr>) -> BTreeSet<VariableId> {
        let inputs = self.equations.inputs(exprs);
        inputs.into_iter().filter(|input| self.owners.get(input) != Some(&process)).collect()
    }

    fn option(&self, event: &Event, fields: &BTreeSet<VariableId>, process: usize, share: &Share) -> String {
        let (tested, used) =
            (self.foreign(process, &share.tests), self.foreign(process, share.updates.iter().copied()));
        let fields = fields.iter().map(|field| match &self.variables[field.0] {
            name if tested.contains(field) || self.owners.get(field) == Some(&process) => format!("!{name}"),
            name if used.contains(field) => format!("?{name}"),
            _ => "?_".into(),
        });
        let (cells, name) = &self.processes[process];
        let mut option = format!("{}{} -> {}", event.name, fields.format(""), self.call(name, cells, &event.updates));
        let test = Expr::all(share.tests.iter().unique().cloned());
        if test != Expr::TRUE {
            option = format!("{} & {option}", self.with_definitions(&[&test], self.operand(&test, Level::Atom)));
        }
        if !tested.is_empty() {
            option = format!("[] {} @ {option}", tested.iter().map(|field| self.generator(*field)).format(", "));
        }
        format!("({option})")
    }

    fn call(&self, name: &str, cells: &[VariableId], updates: &BTreeMap<VariableId, Expr>) -> String {
        let values = cells.iter().map(|cell| updates.get(cell).cloned().unwrap_or(Expr::read(*cell))).collect_vec();
        let call = format!("{name}({})", values.iter().map(|value| self.expr(value)).format(", "));
        self.with_definitions(&values.iter().collect_vec(), call)
    }

    /// Puts before some text the named values that the expressions in it need.
    fn with_definitions(&self, exprs: &[&Expr], text: String) -> String {
        let needed = self.equations.support(exprs.iter().copied());
        let bindings = needed.iter().filter_map(|id| {
            Some(format!("let {} = {} within ", self.variables[id.0], self.expr(self.equations.definitions.get(id)?)))
        });
        match bindings.collect::<String>() {
            none if none.is_empty() => text,
            bindings => format!("({bindings}{text})"),
        }
    }

    fn generator(&self, id: VariableId) -> String {
        format!("{} : {}", self.variables[id.0], self.ty(self.equations.scalars[id].element()))
    }

    fn ty(&self, ty: &Scalar) -> String {
        // A bracket keeps a minus sign from opening a comment.
        let bound = |value| self.operand(&Expr::Int(value), Level::Atom);
        match ty {
            Scalar::Bool => "Bool".into(),
            Scalar::Range(bounds) | Scalar::Coded(bounds, _) => {
                format!("{{{}..{}}}", bound(bounds.low), bound(bounds.high))
            }
            Scalar::Enum(_) => format!("{{{}}}", ty.values().map(|value| self.expr(&value)).format(", ")),
        }
    }
}

impl Dialect for Writer<'_> {
    const SPELLING: Spelling = Spelling {
        truth: ["false", "true"],
        not: "not ",
        and: "and",
        or: "or",
        equal: "==",
        division: Division::Infix("/", "%"),
        integer_suffix: "",
    };

    fn place(&self, place: &Place) -> String {
        self.variables[place.variable.0].clone()
    }

    fn member(&self, names: &Enumeration, index: usize) -> String {
        self.members.get(&names.members[index]).into()
    }

    fn case(&self, arms: Vec<(String, String)>, otherwise: String) -> String {
        let arms = arms.iter().map(|(condition, value)| format!("if {condition} then {value} else "));
        format!("({}{otherwise})", arms.format(""))
    }
}
