//! Promela to the IR.
//!
//! There is a component for each pid and each proctype that may have it, which is absent until it is started. A
//! channel is a number. Which processes come to be, and which channels each variable comes to hold, are needs that
//! runs show: see [`Room`](crate::ir::Room).

mod channel;
mod claim;
mod command;
mod effect;
mod expr;
mod formula;
mod monitor;
mod process;
mod structure;
mod variable;

use std::collections::HashMap;
use std::rc::Rc;

use super::flow::Flow;
use super::macros::Macros;
use super::syntax::Program;
use crate::front::Settings;
use crate::ir::{Model, Needs, Scalar, VariableId};
use crate::source::{Diagnostic, FileId, Sources};

type Lowered<T> = Result<T, Diagnostic>;

/// All that a model is made from.
pub struct Text {
    pub file: FileId,
    pub program: Program,
    pub macros: Macros,
    pub settings: Settings,
}

/// A process, by its place among those of the model.
type ProcessId = usize;

/// Whose variables a text names, and what `timeout` is.
#[derive(Clone, Copy, Default)]
struct Context {
    process: Option<ProcessId>,
    /// `None` in a claim, where it says that no process can move.
    timeout: Option<bool>,
    /// This is already part of asking whether a process can move.
    is_asking: bool,
}

struct Lowering<'l> {
    sources: &'l Sources,
    text: &'l Text,
    program: &'l Program,
    flows: &'l [Flow<'l>],
    needs: &'l Needs,
    model: Model,
    shapes: Rc<[process::Shape]>,
    processes: Vec<process::Process>,
    variables: variable::Variables,
    channels: channel::Channels,
    receivers: command::Receivers,
    monitor: Option<monitor::Monitor>,
    /// `_nr_pr` and `_last`.
    count: VariableId,
    last: Option<VariableId>,
    temporaries: HashMap<(usize, Scalar), VariableId>,
}

pub fn lower(sources: &Sources, text: &Text, needs: &Needs) -> Lowered<Model> {
    let program = &text.program;
    let flows =
        (0..program.proctypes.len()).map(|proctype| Flow::of(program, proctype)).collect::<Lowered<Vec<_>>>()?;
    let model = Model { name: sources.stem(text.file), start_can_fail: true, ..Model::default() };
    let (shapes, processes, variables, channels, receivers, temporaries) = Default::default();
    let (monitor, count, last) = (None, VariableId(0), None);
    let flows = &flows;
    let mut lowering = Lowering {
        sources,
        text,
        program,
        flows,
        needs,
        model,
        shapes,
        processes,
        variables,
        channels,
        receivers,
        monitor,
        count,
        last,
        temporaries,
    };
    lowering.declare()?;
    lowering.start()?;
    lowering.add_commands()?;
    lowering.add_properties()?;
    lowering.hide_variables();
    Ok(lowering.model)
}
