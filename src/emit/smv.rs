//! Writes a model for NuSMV: one module for each component and each queue.
//!
//! An input variable says which command each step is, so the states are exactly ours.

use std::collections::{BTreeMap, HashMap, HashSet};

use askama::Template;
use itertools::Itertools;

use super::export::{Claim, Export, Members, Portable};
use super::expr::{Dialect, Division, Level, Spelling};
use super::names::{Names, comment};
use super::parts::{self, Part};
use crate::ir::pass::effect::{Effect, Equations, Step};
use crate::ir::{
    self, Enumeration, Expr, FairnessKind, Logic, Model, Notation, Place, Property, Scalar, StepSet, VariableId,
};
use crate::source::Diagnostic;

const RESERVED: &str = "MODULE DEFINE MDEFINE CONSTANTS VAR IVAR FROZENVAR INIT TRANS INVAR SPEC CTLSPEC LTLSPEC \
    PSLSPEC COMPUTE NAME INVARSPEC FAIRNESS JUSTICE COMPASSION ISA ASSIGN CONSTRAINT SIMPWFF CTLWFF LTLWFF PSLWFF \
    COMPWFF NEXTWFF COMPID IN MIN MAX MIRROR PRED PREDICATES FUN ITYPE READ WRITE CONSTARRAY process array of boolean \
    integer Integer real Real word Word word1 bool signed unsigned extend resize sizeof uwconst swconst toint count \
    floor abs min max typeof EX AX EF AF EG AG E F O G H X Y Z A U S V T BU EBF ABF EBG ABG case esac mod next init \
    union in xor xnor self TRUE FALSE main running \
    system step stutter deadlock assertions";

const NOTATION: Notation = Notation { not: "!", and: "&", or: "|", eventually: "F", always: "G" };

#[derive(Template)]
#[template(path = "model.smv", escape = "none")]
struct File {
    title: String,
    constants: String,
    modules: Vec<Module>,
    commands: Vec<Command>,
    definitions: Vec<(String, String)>,
    initial_constraint: Option<String>,
    dead_end: String,
    no_deadlock: String,
    no_failure: String,
    fairness: Vec<(String, String)>,
    claims: Vec<Claim>,
}

struct Module {
    instance: String,
    name: String,
    variables: Vec<(String, String)>,
    inputs: Vec<(String, String)>,
    initial: Vec<String>,
    /// For each cell, its name and what each command that may change it says of its next value.
    transitions: Vec<(String, Vec<(String, String)>)>,
}

struct Command {
    name: String,
    description: String,
    /// The name and the definition of "this command is enabled".
    enabled: (String, String),
    allowed: String,
}

struct Writer<'w> {
    model: &'w Model,
    equations: Equations<'w>,
    steps: Vec<Step>,
    members: Members,
    commands: Vec<String>,
    enabled: Vec<String>,
    instances: Vec<String>,
    /// The module, if not `main`, and the name there of each variable of the equations.
    homes: HashMap<VariableId, (Option<usize>, String)>,
}

/// Prints for one module, or for `main`.
struct Within<'w>(&'w Writer<'w>, Option<usize>);

pub fn write(original: &Model) -> Result<Export, Diagnostic> {
    let mut portable = Portable::new(original, super::Target::Smv)?;
    let parts = parts::divide(&mut portable);
    let model = &portable.model;
    let mut equations = Equations::new(model);
    let initial = equations.initial();
    let steps = model.commands.iter().map(|command| equations.step(command)).try_collect()?;

    let mut names = Names::new(RESERVED);
    let instances = parts.iter().map(|part| names.fresh(&part.name)).collect();
    let members = Members::of(model, &mut names, |_| true);
    let commands: Vec<_> = model.commands.iter().map(|command| names.fresh(&command.name)).collect();
    let enabled = commands.iter().map(|name| names.fresh(&format!("can_{name}"))).collect();
    let mut writer = Writer { model, equations, steps, members, commands, enabled, instances, homes: HashMap::new() };
    for id in writer.equations.definitions.keys() {
        writer.homes.insert(*id, (None, names.fresh(&writer.equations.scalars[*id].name)));
    }
    let module_names = parts.iter().map(|part| names.fresh(&format!("{}_module", part.name))).collect_vec();
    let mut modules = module_names
        .into_iter()
        .enumerate()
        .map(|(index, name)| writer.declare(index, name, &parts[index], &mut names))
        .collect_vec();
    let initial_constraint = writer.initialise(initial, &mut modules)?;
    writer.add_transitions(&mut modules, &mut names);

    let mut premises = Vec::new();
    let fairness =
        model.fairness.iter().map(|own| (comment(&own.text), writer.fairness(&own.kind, &mut names, &mut premises)));
    let fairness = fairness.collect();
    let (claims, omissions) = portable.claims(&mut names, |property, name, _| writer.claim(property, name, &premises));
    let main = Within(&writer, None);
    let file = File {
        title: comment(&model.name),
        constants: writer.members.in_order.join(", "),
        modules,
        commands: (0..model.commands.len()).map(|index| writer.command(index)).collect(),
        definitions: writer.definitions(),
        initial_constraint: (initial_constraint != Expr::TRUE).then(|| main.expr(&initial_constraint)),
        dead_end: format!("!({})", writer.some_enabled(|step| step.can_complete.clone())),
        no_deadlock: format!("{} | {}", writer.some_enabled(|_| Expr::TRUE), main.condition(&model.proper_end)),
        no_failure: format!("!({})", writer.some_enabled(|step| step.can_fail.clone())),
        fairness,
        claims,
    };
    Ok(Export { text: super::render(&file), omissions })
}

impl Writer<'_> {
    fn declare(&mut self, index: usize, name: String, part: &Part, names: &mut Names) -> Module {
        let mut scope = HashSet::new();
        let mut variables = Vec::new();
        for &id in &part.variables {
            let variable = &self.model[id];
            let own = names.local(part.local_name(&variable.name), &mut scope);
            // NuSMV's LTL checker aborts on an array whose elements have only one value.
            if variable.element().bounds().count() == 1 && !variable.indices().is_empty() {
                for cell in self.equations.cells_of(id) {
                    let element = names.local(part.local_name(&self.equations.scalars[cell].name), &mut scope);
                    variables.push((element.clone(), self.ty(variable.element())));
                    self.homes.insert(cell, (Some(index), element));
                }
                continue;
            }
            for cell in self.equations.cells_of(id) {
                let indices = self.equations.position(cell).iter().map(|at| format!("[{at}]"));
                self.homes.insert(cell, (Some(index), format!("{own}{}", indices.format(""))));
            }
            let dimensions = variable.indices().iter().map(|ty| format!("array {} of ", ty.bounds()));
            variables.push((own, format!("{}{}", dimensions.format(""), self.ty(variable.element()))));
        }
        let (inputs, initial, transitions) = Default::default();
        Module { instance: self.instances[index].clone(), name, variables, inputs, initial, transitions }
    }

    fn ty(&self, ty: &Scalar) -> String {
        match ty {
            Scalar::Enum(names) => {
                format!("{{{}}}", names.members.iter().map(|name| self.members.get(name)).format(", "))
            }
            other => other.to_string(),
        }
    }

    fn module_of(&self, cell: VariableId) -> usize {
        self.homes.get(&cell).and_then(|(module, _)| *module).unwrap_or(0)
    }

    /// Gives the modules their initial values, and returns the constraint on them.
    fn initialise(&self, initial: Effect, modules: &mut [Module]) -> Result<Expr, Diagnostic> {
        for choice in &initial.choices {
            let cell = self.equations.choices[choice];
            if initial.updates.get(&cell) != Some(&Expr::read(*choice)) {
                return Err(Diagnostic::at(
                    self.equations.scalars[cell].span,
                    "cannot export a choice that an initial state forgets",
                ));
            }
        }
        for (cell, value) in &initial.updates {
            let (module, value) = (self.module_of(*cell), self.equations.in_terms_of_cells(value));
            if value != Expr::read(*cell) {
                modules[module].initial.push(Within(self, Some(module)).expr(&Expr::read(*cell).equals(value)));
            }
        }
        Ok(self.equations.in_terms_of_cells(&initial.completes))
    }

    fn add_transitions(&mut self, modules: &mut [Module], names: &mut Names) {
        let mut changes: BTreeMap<_, _> = self.equations.state().map(|cell| (cell, Vec::new())).collect();
        for (step, command) in self.steps.iter().zip(&self.commands) {
            let free = self.equations.free_cells(&step.effect);
            for (cell, value) in &step.effect.updates {
                changes.entry(*cell).or_default().push((command, (!free.contains(cell)).then_some(value)));
            }
            let used = step.effect.choices.iter().filter(|choice| !free.contains(&self.equations.choices[choice]));
            for choice in used.filter(|choice| !self.homes.contains_key(choice)).collect_vec() {
                // Beside the variable that it is for, where a decision diagram wants it.
                let (module, variable) =
                    (self.module_of(self.equations.choices[choice]), &self.equations.scalars[*choice]);
                let name = names.fresh(&variable.name);
                modules[module].inputs.push((name.clone(), self.ty(variable.element())));
                self.homes.insert(*choice, (Some(module), name));
            }
        }
        for (cell, changes) in changes {
            let module = self.module_of(cell);
            let (within, name) = (Within(self, Some(module)), &self.homes[&cell].1);
            let arms = changes.into_iter().map(|(command, value)| {
                let next = value.map(|value| format!("next({name}) = {}", within.operand(value, Level::Sum)));
                (command.clone(), next.unwrap_or_else(|| "TRUE".into()))
            });
            modules[module].transitions.push((name.clone(), arms.collect()));
        }
    }

    fn definitions(&self) -> Vec<(String, String)> {
        let used = self.steps.iter().flat_map(|step| {
            step.effect.updates.values().chain([&step.effect.completes, &step.can_complete, &step.can_fail])
        });
        let used = self.equations.support(used);
        let definitions = self.equations.definitions.iter().filter(|(id, _)| used.contains(id));
        definitions.map(|(id, value)| (self.homes[id].1.clone(), Within(self, None).expr(value))).collect()
    }

    fn command(&self, index: usize) -> Command {
        let (command, step, main) = (&self.model.commands[index], &self.steps[index], Within(self, None));
        let before = (0..self.steps.len()).filter(|other| self.model.commands[*other].rank < command.rank);
        let yielding = match command.rank {
            0 => String::new(),
            ir::Command::DEAD_END => format!(" & !({})", self.some_of(before, |step| step.can_complete.clone())),
            _ => format!(" & !({})", self.some_of(before, |_| Expr::TRUE)),
        };
        let guard =
            main.operand(&step.guard, if matches!(step.guard, Expr::Any(_)) { Level::Atom } else { Level::Any });
        Command {
            name: self.commands[index].clone(),
            description: comment(&command.description),
            enabled: (self.enabled[index].clone(), guard + &yielding),
            allowed: self.enabled_and(index, &step.effect.completes),
        }
    }

    fn enabled_and(&self, index: usize, condition: &Expr) -> String {
        match condition {
            Expr::Bool(true) => self.enabled[index].clone(),
            _ => format!("{} & {}", self.enabled[index], Within(self, None).operand(condition, Level::Comparison)),
        }
    }

    fn some_of(&self, commands: impl Iterator<Item = usize>, condition: impl Fn(&Step) -> Expr) -> String {
        let cases =
            commands.map(|index| (index, condition(&self.steps[index]))).filter(|(_, test)| *test != Expr::FALSE);
        let cases = cases.map(|(index, test)| self.enabled_and(index, &test)).join("\n    | ");
        if cases.is_empty() { "FALSE".into() } else { cases }
    }

    fn some_enabled(&self, condition: impl Fn(&Step) -> Expr) -> String {
        self.some_of(0..self.steps.len(), condition)
    }

    /// Its lines. Strong fairness is added to `premises` instead, since NuSMV 2.5 proves false formulas under `COMPASSION`.
    fn fairness(&self, fairness: &FairnessKind, names: &mut Names, premises: &mut Vec<String>) -> String {
        let possible = |steps: &StepSet| self.some_of(steps.iter().map(|id| id.0), |step| step.can_complete.clone());
        let taken = |steps: &StepSet| match steps.len() {
            0 => "FALSE".into(),
            _ => format!("step in {{{}}}", steps.iter().map(|id| &self.commands[id.0]).format(", ")),
        };
        let mut lines = Vec::new();
        let mut was_taken = |steps: &StepSet| {
            let flag = names.fresh("was_taken");
            lines.push(format!("VAR {flag} : boolean;\nINIT !{flag}\nTRANS next({flag}) = ({})", taken(steps)));
            flag
        };
        let (cause, effect) = match fairness {
            FairnessKind::Often(condition) => return format!("FAIRNESS {}", Within(self, None).condition(condition)),
            FairnessKind::Weak(waiting, served) => {
                return format!("FAIRNESS {} | !({})", taken(served), possible(waiting));
            }
            FairnessKind::Strong(steps) => (possible(steps), was_taken(steps)),
            FairnessKind::Response(cause, effect) => (was_taken(cause), was_taken(effect)),
        };
        premises.push(format!("(G F ({cause}) -> G F {effect})"));
        lines.join("\n")
    }

    fn claim(&self, property: &Property, name: &str, premises: &[String]) -> Result<String, String> {
        let keyword = match property.logic {
            Logic::Invariant => "INVARSPEC",
            Logic::Ctl if !premises.is_empty() => return Err("NuSMV does not apply strong fairness to CTL".into()),
            Logic::Ctl => "CTLSPEC",
            _ => "LTLSPEC",
        };
        let formula = property.formula.write(&NOTATION, &mut |atom| Within(self, None).condition(&atom.condition));
        Ok(match premises {
            [_, ..] if keyword == "LTLSPEC" => {
                format!("LTLSPEC NAME {name} := {} -> ({formula})", premises.join(" & "))
            }
            _ => format!("{keyword} NAME {name} := {formula}"),
        })
    }
}

impl Within<'_> {
    fn condition(&self, condition: &Expr) -> String {
        self.operand(&self.0.equations.condition(condition), Level::Atom)
    }
}

impl Dialect for Within<'_> {
    const SPELLING: Spelling = Spelling {
        truth: ["FALSE", "TRUE"],
        not: "!",
        and: "&",
        or: "|",
        equal: "=",
        division: Division::Infix("/", "mod"),
        integer_suffix: "",
    };

    fn place(&self, place: &Place) -> String {
        let (Self(writer, here), (home, name)) = (self, &self.0.homes[&place.variable]);
        if home == here {
            return name.clone();
        }
        let path = here.map(|_| "system").into_iter().chain(home.map(|module| writer.instances[module].as_str()));
        path.chain([name.as_str()]).join(".")
    }

    fn member(&self, names: &Enumeration, index: usize) -> String {
        self.0.members.get(&names.members[index]).into()
    }

    fn case(&self, arms: Vec<(String, String)>, otherwise: String) -> String {
        let arms = arms.iter().map(|(condition, value)| format!("{condition} : {value}; "));
        format!("case {}TRUE : {otherwise}; esac", arms.format(""))
    }
}
