//! A component whose locations are too many to list, or have no end.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use super::{
    ActionPattern, Command, CommandId, Component, ComponentId, Expr, Model, Move, Role, Scalar, StmtKind, Type,
    Variable,
};
use crate::source::{Diagnostic, Span};

/// Only the interpreter can run a model that has one. Its moves list no edges: the system says which
/// commands are possible at each location, and where they lead.
#[derive(Clone, Debug)]
pub struct Lazy {
    pub component: ComponentId,
    pub system: Arc<dyn LazySystem>,
    /// Why the locations are not listed.
    pub reason: Diagnostic,
}

#[derive(Clone, Copy, Debug)]
pub struct LazyStep {
    pub command: CommandId,
    /// One command may stand for many actions. This numbers the action itself.
    pub label: u32,
    pub target: i64,
}

#[derive(Clone, Debug)]
pub enum Failure {
    OutOfMemory,
    Error(Diagnostic),
}

/// Locations and labels get their numbers as they are first met.
pub trait LazySystem: Any + Debug + Send + Sync {
    /// If this is a [`failure`](Self::failure), what it gives means nothing.
    fn steps(&self, location: i64) -> Vec<LazyStep>;

    /// From now on a visible action is made by the command of the first pattern that covers it, if any does.
    fn single_out(&self, commands: Vec<(ActionPattern, CommandId)>);

    /// `None` if it is internal.
    fn action(&self, label: u32) -> Option<String>;

    fn describe(&self, location: i64) -> String;

    /// Forgets the failure of an earlier search, and sets how much memory it may take.
    fn begin(&self, bytes: u64);

    fn bytes(&self) -> u64;

    fn failure(&self) -> Option<Failure>;

    /// Which part of the component keeps reaching new locations, in a sentence.
    fn growth(&self) -> Option<(String, Span)>;
}

impl Lazy {
    /// The error for a job that needs the locations listed.
    pub fn refusal(&self, job: &str) -> Diagnostic {
        let Diagnostic { message, places, hint } = self.reason.clone();
        let hint = hint
            .unwrap_or_else(|| "a model that is not a fixed network of small processes is explored as terms".into());
        Diagnostic { message: format!("cannot {job}: {message}"), places, hint: Some(hint) }
    }
}

/// The command that makes an action, given the patterns that have been singled out.
pub fn command_of(action: Option<&str>, singled_out: &[(ActionPattern, CommandId)]) -> CommandId {
    let (silent, visible) = (CommandId(0), CommandId(1));
    action
        .map_or(silent, |action| singled_out.iter().find(|(own, _)| own.covers(action)).map_or(visible, |(_, id)| *id))
}

impl Model {
    /// A model that is one lazy component, with no proper end.
    pub fn of_lazy(name: String, span: Span, start: i64, system: Arc<dyn LazySystem>, reason: Diagnostic) -> Self {
        let mut model = Model { name: name.clone(), ..Model::default() };
        let (component, ty) = (ComponentId(0), Type::scalar(Scalar::range(0, i32::MAX.into())));
        let control = model.add_variable(Variable {
            name: "state".into(),
            owner: Some(component),
            ty,
            role: Role::Declared,
            span,
        });
        model.components.push(Component { name, control, locations: Vec::new() });
        model.initial.push(StmtKind::Assign(control.into(), Expr::Int(start)).at(span));
        model.proper_end = Expr::FALSE;
        model.commands.extend([None, Some("any visible action")].map(|action| Command {
            name: action.unwrap_or("tau").into(),
            description: action.unwrap_or("tau").into(),
            // No pattern but `*` covers the actions that nobody has named.
            action: action.map(|_| String::new()),
            moves: vec![Move { component, edges: Vec::new() }],
            guard: Expr::TRUE,
            span,
            guard_span: span,
            ..Command::default()
        }));
        Self { lazy: Some(Lazy { component, system, reason }), ..model }
    }
}
