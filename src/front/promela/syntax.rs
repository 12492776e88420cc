//! A Promela program with its names resolved, and its `inline`s, `for`s and `select`s written out.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;

use crate::ir::{Bounds, Operator};
use crate::source::Span;
pub use crate::source::tokens::Name;

#[derive(Clone, Default)]
pub struct Program {
    /// The leaves of each `typedef`.
    pub records: Vec<Record>,
    /// The names in each list of `mtype`s, by value from 1. The first list has no name.
    pub mtypes: IndexMap<Arc<str>, Vec<String>>,
    /// Global and local ones, in the order declared.
    pub variables: Vec<Declared>,
    pub globals: HashMap<Arc<str>, Global>,
    /// Processes and claims. A proctype has its place here before its text is read.
    pub proctypes: Vec<Proctype>,
    /// The proctype of each process that exists at the start, by pid.
    pub active: Vec<usize>,
    pub formulas: Vec<(Name, Expr)>,
    /// The leaves that statements assign, each by its variable and its number.
    pub assigned: HashSet<(usize, usize)>,
    /// The labels that other processes ask about, each with its proctype.
    pub watched_labels: HashSet<(usize, Arc<str>)>,
    pub uses: Uses,
    pub notes: Vec<(String, Span)>,
}

/// What a program has that costs all of it something.
#[derive(Clone, Default)]
pub struct Uses {
    pub rendezvous: bool,
    pub timeout: bool,
    pub last: bool,
    pub priorities: bool,
    pub changes_priorities: bool,
}

#[derive(Clone, Copy)]
pub enum Global {
    Variable(usize),
    Record(usize),
    Mtype(i64),
    Proctype(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Base {
    Number(Bounds),
    Mtype(usize),
    Channel,
    Record(usize),
}

impl Base {
    pub const BYTE: Bounds = Bounds { low: 0, high: 255 };
}

#[derive(Clone)]
pub struct Record {
    pub fields: Vec<Declared>,
}

/// A variable, or a field of a `typedef`.
#[derive(Clone)]
pub struct Declared {
    pub name: Name,
    pub base: Base,
    pub length: Option<usize>,
    /// The proctype, if it is local.
    pub owner: Option<usize>,
    pub is_hidden: bool,
    pub leaves: Vec<Leaf>,
}

/// A simple part of a variable, with the arrays that it lies in.
#[derive(Clone)]
pub struct Leaf {
    /// The whole name, with `[]` for each index.
    pub path: String,
    pub lengths: Vec<usize>,
    pub base: Base,
    pub initial: Initial,
}

#[derive(Clone)]
pub enum Initial {
    /// For the elements of the innermost array. The last goes for the rest.
    Values(Vec<Expr>),
    Channel(ChannelType),
}

#[derive(Clone)]
pub struct ChannelType {
    pub capacity: usize,
    pub fields: Vec<Base>,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Process,
    Never,
    Trace,
    NoTrace,
}

#[derive(Clone)]
pub struct Proctype {
    pub name: Name,
    pub purpose: Purpose,
    pub is_deterministic: bool,
    pub is_run: bool,
    pub priority: i64,
    pub provided: Option<Expr>,
    /// Each simple part of each parameter.
    pub parameters: Vec<Reference>,
    pub body: Vec<Stmt>,
    /// Its closing brace.
    pub end: Span,
}

#[derive(Clone)]
pub struct Stmt {
    pub kind: StmtKind,
    pub labels: Vec<Name>,
    /// The numbers of the braces around it, outermost first.
    pub scope: Arc<[usize]>,
    /// For traces.
    pub text: String,
    pub span: Span,
}

#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "most statements are basic")]
pub enum StmtKind {
    Basic(Basic),
    Goto(Name),
    Break,
    Choice { repeats: bool, options: Vec<Vec<Stmt>> },
    Block(Braces, Vec<Stmt>),
    Unless(Vec<Stmt>, Vec<Stmt>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Braces {
    Plain,
    Atomic,
    DStep,
}

/// A statement that is one step.
#[derive(Clone)]
pub enum Basic {
    Condition(Expr),
    Else,
    Assign(Target, Expr),
    Assert(Expr),
    /// It only evaluates its arguments.
    Print(Vec<Expr>),
    Send {
        channel: Reference,
        values: Vec<Expr>,
        is_sorted: bool,
    },
    Receive(Receive),
    Run {
        proctype: usize,
        arguments: Vec<Expr>,
        priority: i64,
        result: Target,
    },
    SetPriority(Expr, Expr),
}

#[derive(Clone)]
pub struct Receive {
    pub channel: Reference,
    pub fields: Vec<Field>,
    pub is_random: bool,
    pub keeps: bool,
}

#[derive(Clone)]
pub enum Field {
    Match(Expr),
    Store(Target),
}

#[derive(Clone)]
pub enum Target {
    Nowhere,
    Variable(Reference),
}

/// A variable, or a part of one.
#[derive(Clone)]
pub struct Reference {
    pub variable: usize,
    /// The first of its leaves.
    pub leaf: usize,
    pub indices: Vec<Expr>,
    pub base: Base,
    /// Its length, if it is a whole array.
    pub length: Option<usize>,
    pub span: Span,
}

#[derive(Clone)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone)]
pub enum ExprKind {
    Number(i64),
    Variable(Reference),
    Not(Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    Junction {
        is_and: bool,
        operands: Vec<Expr>,
    },
    Conditional(Box<[Expr; 3]>),
    Length(Reference),
    IsFull(Reference),
    Poll(Box<Receive>),
    Predefined(Predefined),
    /// Something about the process with a pid.
    Ask(Question, Box<Expr>),
    /// A proctype, and the pid of one of its processes. With none, the lowest.
    Remote(usize, Option<Box<Expr>>, Remote),
    Temporal(Temporal, Vec<Expr>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Predefined {
    Pid,
    Processes,
    Last,
    Timeout,
    NoProgress,
}

#[derive(Clone, Copy)]
pub enum Question {
    Enabled,
    Priority,
    Location,
}

#[derive(Clone)]
pub enum Remote {
    Label(Name),
    Variable(Reference),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Temporal {
    Always,
    Eventually,
    Next,
    Until,
    WeakUntil,
    Release,
    Implies,
    Equivalent,
}

impl ExprKind {
    pub fn at(self, span: Span) -> Expr {
        Expr { kind: self, span }
    }
}

impl Expr {
    pub fn binary(operator: Operator, left: Self, right: Self) -> Self {
        let span = left.span.to(right.span);
        ExprKind::Binary(operator, left.into(), right.into()).at(span)
    }

    pub fn constant(&self) -> Option<i64> {
        Some(match &self.kind {
            ExprKind::Number(value) => *value,
            ExprKind::Not(operand) => (operand.constant()? == 0).into(),
            ExprKind::Binary(operator, left, right) => {
                (operator.apply(left.constant()?, right.constant()?)? as i32).into()
            }
            ExprKind::Junction { is_and, operands } => {
                let deciding =
                    operands.iter().map(Self::constant).find(|value| value.is_none_or(|value| (value != 0) != *is_and));
                deciding.map_or(Some((*is_and).into()), |value| value.map(|_| i64::from(!is_and)))?
            }
            ExprKind::Conditional(parts) => parts[if parts[0].constant()? == 0 { 2 } else { 1 }].constant()?,
            _ => return None,
        })
    }
}

impl Program {
    /// Each simple part of what a reference stands for, in order.
    pub fn parts(&self, whole: &Reference) -> Vec<Reference> {
        match (whole.length, whole.base) {
            (Some(length), _) => {
                let element = |index| {
                    let indices = [&whole.indices[..], &[ExprKind::Number(index).at(whole.span)]].concat();
                    self.parts(&Reference { indices, length: None, ..*whole })
                };
                (0..length as i64).flat_map(element).collect()
            }
            (None, Base::Record(record)) => (0..self.records[record].fields.len())
                .flat_map(|field| self.parts(&self.field(whole, record, field)))
                .collect(),
            _ => vec![whole.clone()],
        }
    }

    pub fn field(&self, whole: &Reference, record: usize, field: usize) -> Reference {
        let fields = &self.records[record].fields;
        let leaf = whole.leaf + fields[..field].iter().map(|own| own.leaves.len()).sum::<usize>();
        Reference { leaf, base: fields[field].base, length: fields[field].length, ..whole.clone() }
    }

    pub fn whole(&self, variable: usize, span: Span) -> Reference {
        let Declared { base, length, .. } = self.variables[variable];
        Reference { variable, leaf: 0, indices: Vec::new(), base, length, span }
    }

    pub fn leaf(&self, reference: &Reference) -> &Leaf {
        &self.variables[reference.variable].leaves[reference.leaf]
    }
}
