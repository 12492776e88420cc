//! Writes a model for Spin: one proctype for each component, and a `chan` for each queue.
//!
//! Each proctype is a loop over the commands that its component leads. Variables and locations are
//! global, because guards and properties read them across processes.

mod ltl;
mod text;

use std::collections::HashMap;

use askama::Template;
use itertools::Itertools;

use super::export::{Claim, Export, Portable};
use super::expr::{Dialect, Level};
use super::names::{Names, comment};
use crate::ir::{Command, ComponentId, Expr, Location, Model, Stmt, StmtKind, Type, VariableId};
use crate::source::Diagnostic;
use text::Writer;

/// Spin's limit on each of processes, channels and `mtype` names, less one for `init`.
const MOST_OF_A_KIND: usize = 254;
/// Spin refuses a `d_step` of some two thousand statements, and a line may hold several.
const MOST_LINES_IN_D_STEP: usize = 200;

#[derive(Template)]
#[template(path = "model.pml", escape = "none")]
struct File {
    title: String,
    mtype: Vec<String>,
    /// Each location's name, number and description.
    locations: Vec<(String, usize, String)>,
    globals: Vec<String>,
    /// Conditions that are kept in flags, because Spin's LTL reader would not take them.
    observed: Vec<String>,
    processes: Vec<Process>,
    /// The body of `init`, unless declarations give the one initial state.
    initial: Option<Body>,
    /// Each property's blocks, by name and formula.
    claims: Vec<Claim<Vec<(String, String)>>>,
}

struct Process {
    name: String,
    locals: Vec<String>,
    options: Vec<Branch>,
}

struct Body {
    locals: Vec<String>,
    lines: Vec<String>,
}

/// One option of a proctype's loop.
struct Branch {
    description: String,
    keyword: &'static str,
    guard: String,
    lines: Vec<String>,
}

pub fn write(original: &Model) -> Result<Export, Diagnostic> {
    let portable = Portable::new(original, super::Target::Promela)?;
    let model = &portable.model;
    let mut names = Names::new(include_str!("reserved.txt"));
    let proctypes = model.components.iter().map(|component| names.fresh(&component.name)).collect_vec();
    // Spin's C has a macro for each proctype.
    proctypes.iter().for_each(|name| _ = names.fresh(&format!("P{name}")));
    let writer = Writer::new(model, &mut names);
    refuse_too_many(&writer)?;

    // Flags get their first values in `init`, and the formulas depend on whether there is one.
    let mut translator = ltl::Translator { writer: &writer, has_init: false, observed: Vec::new() };
    model.properties.iter().for_each(|property| _ = translator.state(property));
    let declared = declared_values(model).filter(|_| translator.observed.is_empty());
    translator.has_init = declared.is_none();
    let (claims, omissions) = portable.claims(&mut names, |property, name, names| {
        let named = |(formula, part)| {
            (if part == 1 { name.into() } else { names.fresh(&format!("{name}_part{part}")) }, formula)
        };
        Ok(translator.state(property)?.into_iter().zip(1..).map(named).collect())
    });
    let observed = translator.observed;
    let mut processes = model
        .component_ids()
        .zip(proctypes)
        .map(|(id, name)| process(&writer, id, name, !observed.is_empty()))
        .collect_vec();
    if processes.is_empty() {
        processes.push(Process { name: names.fresh("nobody"), locals: Vec::new(), options: Vec::new() });
    }
    if let (Some(first), false) = (processes.first_mut(), model.proper_end == Expr::FALSE) {
        first.options.push(Branch {
            description: "nothing can move, but every process may stop here: no deadlock".into(),
            keyword: "d_step",
            guard: guard(&writer, &model.proper_end, None),
            lines: vec!["skip;".into()],
        });
    }
    let named = model.component_ids().filter(|id| !model[model[*id].control].element().is_number());
    let locations = named.flat_map(|id| {
        let writer = &writer;
        let describe = move |(at, location): (usize, &Location)| {
            (
                writer.expr(&model.location(id, at)),
                at,
                comment(&format!(
                    "{} is {}",
                    model[id].name,
                    Some(&*location.description).filter(|own| !own.is_empty()).unwrap_or("absent")
                )),
            )
        };
        model[id].locations.iter().enumerate().map(describe)
    });
    let value = |id| declared.as_ref().and_then(|values| values.get(&id).copied());
    let globals = model.variable_ids().filter(|id| model[*id].in_state()).map(|id| writer.declaration(id, value(id)));
    let file = File {
        title: comment(&model.name),
        mtype: writer.members.in_order.clone(),
        locations: locations.collect(),
        globals: globals.collect(),
        observed,
        processes,
        initial: declared.is_none().then(|| lines_of(&writer, &model.initial)),
        claims,
    };
    Ok(Export { text: super::render(&file), omissions })
}

fn refuse_too_many(writer: &Writer) -> Result<(), Diagnostic> {
    let model = writer.model;
    let queues = model.variables.iter().filter(|variable| matches!(variable.ty, Type::Queue(_)));
    let controls = model.components.iter().map(|component| &model[component.control]);
    let excess = [
        ("processes", controls.map(|control| control.span).nth(MOST_OF_A_KIND)),
        ("channels", queues.map(|queue| queue.span).nth(MOST_OF_A_KIND)),
        ("names of messages and values", writer.members.in_order.get(MOST_OF_A_KIND).map(|_| model.variables[0].span)),
    ];
    match excess.into_iter().find_map(|(kind, span)| Some((kind, span?))) {
        Some((kind, span)) => {
            Err(Diagnostic::at(span, format!("cannot export to Promela: Spin allows {MOST_OF_A_KIND} {kind}")))
        }
        None => Ok(()),
    }
}

/// The value of every element of each variable, if that is all there is to the initial block.
fn declared_values(model: &Model) -> Option<HashMap<VariableId, &Expr>> {
    let assignments = model.initial.iter().map(|stmt| match &stmt.kind {
        StmtKind::Assign(place, value) if value.constant().is_some() => Some((place.variable, value)),
        _ => None,
    });
    let values = assignments.collect::<Option<Vec<_>>>()?.into_iter().into_group_map();
    let uniform = |(id, values): (VariableId, Vec<_>)| {
        (values.len() == model[id].ty.cells().len() && values.iter().all_equal()).then(|| (id, values[0]))
    };
    values.into_iter().map(uniform).collect()
}

fn process(writer: &Writer, id: ComponentId, name: String, observing: bool) -> Process {
    let model = writer.model;
    let leads = |command: &&Command| command.moves.first().map_or(ComponentId(0), |step| step.component) == id;
    let mut locals = Vec::new();
    let options = model.commands.iter().filter(leads).map(|command| {
        let body = model.full_body(command);
        let Body { locals: own, mut lines } = lines_of(writer, &body);
        locals.extend(own);
        lines.extend(observing.then(|| "observe();".into()));
        let chooses = Stmt::all_in(&body).iter().any(|stmt| matches!(stmt.kind, StmtKind::Choose(_)));
        Branch {
            description: comment(&command.description),
            keyword: if chooses || lines.len() > MOST_LINES_IN_D_STEP { "atomic" } else { "d_step" },
            guard: guard(writer, &model.full_guard(command), Some(command.rank)),
            lines,
        }
    });
    let options = options.collect();
    Process { name, locals: locals.into_iter().unique().collect(), options }
}

/// Locals go back to 0 at the end, so that they do not tell states apart.
fn lines_of(writer: &Writer, block: &[Stmt]) -> Body {
    let locals = writer.locals(block);
    let resets = locals.iter().flat_map(|(_, local, length)| match length {
        Some(length) => (0..*length).map(|index| format!("{local}[{index}] = 0;")).collect(),
        None => vec![format!("{local} = 0;")],
    });
    let declare = |(ty, local, length): &(&str, &str, Option<usize>)| {
        format!("{ty} {local}{};", length.map(|own| format!("[{own}]")).unwrap_or_default())
    };
    Body {
        lines: writer.block(block).into_iter().chain(resets).collect(),
        locals: locals.iter().map(declare).collect(),
    }
}

/// Spin's `timeout` puts rank 0 before the others. Among those, a guard excludes the lower ranks;
/// with no rank, it excludes them all.
fn guard(writer: &Writer, own: &Expr, rank: Option<u32>) -> String {
    if rank == Some(0) {
        return writer.expr(own);
    }
    let before =
        writer.model.commands.iter().filter(|other| other.rank > 0 && rank.is_none_or(|rank| other.rank < rank));
    let guard = Expr::all([own.clone()].into_iter().chain(before.map(|other| !writer.model.full_guard(other))));
    let conjuncts = guard.conjuncts().iter().map(|conjunct| writer.operand(conjunct, Level::Comparison));
    format!("timeout && {}", conjuncts.format(" && "))
}
