//! A TSL file as it was written.

use crate::front::logic::Definition;
use crate::ir::Operator;
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Debug)]
pub struct Specification {
    pub name: Name,
    pub items: Vec<Item>,
}

#[derive(Clone, Debug)]
pub enum Item {
    Constants(Vec<(Name, Expr)>),
    Type(Name, Type),
    Define(Define),
    Init(Expr),
    Channel(Channel),
    Process(Process),
    Scheme(Scheme),
    Property(Definition),
    /// A `prop`, as text.
    Prop(Span),
    Fairness(Expr),
    Fair {
        strong: bool,
        subjects: Vec<Expr>,
    },
}

#[derive(Clone, Debug)]
pub struct Define {
    pub name: Name,
    pub parameters: Vec<Name>,
    pub body: Expr,
}

#[derive(Clone, Debug)]
pub struct Type {
    pub kind: TypeKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum TypeKind {
    Boolean,
    Range(Expr, Expr),
    Enum(Vec<Name>),
    Array(Vec<Type>, Box<Type>),
    Named(Name),
}

/// `i : Id`, or `i : Id where i != 0`.
#[derive(Clone, Debug)]
pub struct Binder {
    pub name: Name,
    pub domain: Type,
    pub filter: Option<Expr>,
}

/// A name with indices, some of which may stand for all the values of a type.
#[derive(Clone, Debug)]
pub struct Reference {
    pub name: Name,
    pub selectors: Vec<Selector>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Selector {
    Index(Expr),
    Each(Box<Binder>),
}

#[derive(Clone, Debug)]
pub struct Channel {
    pub name: Name,
    pub family: Vec<Binder>,
    pub capacity: Expr,
    pub fields: Vec<Type>,
    pub faults: Vec<Fault>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Lossy,
    Duplicating,
    Unordered,
}

#[derive(Clone, Debug)]
pub struct Process {
    pub name: Name,
    pub family: Vec<Binder>,
    pub items: Vec<ProcessItem>,
}

#[derive(Clone, Debug)]
pub enum ProcessItem {
    Variables { frozen: bool, ty: Type, names: Vec<(Name, Option<Expr>)> },
    Define(Define),
    Init(Expr),
    Equation(Equation, Span),
}

#[derive(Clone, Debug)]
pub enum Equation {
    /// A scheme, or any of the members of a family that the reference covers.
    Scheme(Reference),
    Stop,
    Sequence(Vec<Equation>),
    Choice(Vec<Equation>),
    Repeat {
        inner: Box<Equation>,
        optional: bool,
        again: bool,
    },
    For(Box<Binder>, Box<Equation>),
}

#[derive(Clone, Debug)]
pub struct Scheme {
    pub name: Name,
    pub family: Vec<Binder>,
    pub transactions: Vec<Transaction>,
}

#[derive(Clone, Debug)]
pub struct Transaction {
    pub name: Name,
    pub family: Vec<Binder>,
    pub agents: Vec<Agent>,
    pub guard: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Agent {
    pub process: Reference,
    pub events: Vec<Event>,
}

#[derive(Clone, Debug)]
pub struct Event {
    pub kind: EventKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum EventKind {
    Send { message: Reference, payload: Option<Expr>, ty: Option<Type> },
    Receive { sender: Reference, message: Reference, into: Option<Expr> },
    Put { channel: Reference, payload: Option<Expr> },
    Get { channel: Reference, into: Option<Expr> },
    Action(Vec<Stmt>),
    For(Binder, Vec<Event>),
}

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
    pub depth: usize,
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    Assign(Expr, Expr),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    For(Box<Binder>, Vec<Stmt>),
    Assert(Expr),
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    pub bracketed: bool,
    pub depth: usize,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Number(i64),
    Bool(bool),
    Name(String),
    Any,
    Din,
    /// `(a, b)` or `[a, b]`.
    List(Vec<Expr>),
    Field(Box<Expr>, Name),
    Index(Box<Expr>, Vec<Expr>),
    Call(Name, Vec<Expr>),
    Negate(Box<Expr>),
    Not(Box<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Implies(Box<Expr>, Box<Expr>),
    Iff(Box<Expr>, Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    Conditional(Box<Expr>, Box<Expr>, Box<Expr>),
    Quantified(Quantifier, Vec<Binder>, Box<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    ForAll,
    Exists,
    Count,
}

impl ExprKind {
    /// The operands; not the constants in binders.
    pub fn children(&self) -> Vec<&Expr> {
        match self {
            Self::Number(_) | Self::Bool(_) | Self::Name(_) | Self::Any | Self::Din => Vec::new(),
            Self::List(items) | Self::Call(_, items) | Self::And(items) | Self::Or(items) => items.iter().collect(),
            Self::Index(first, rest) => [&**first].into_iter().chain(rest).collect(),
            Self::Field(operand, _) | Self::Negate(operand) | Self::Not(operand) | Self::Quantified(_, _, operand) => {
                vec![operand]
            }
            Self::Implies(left, right) | Self::Iff(left, right) | Self::Binary(_, left, right) => {
                vec![left, right]
            }
            Self::Conditional(condition, then, otherwise) => vec![condition, then, otherwise],
        }
    }
}

impl Expr {
    pub fn mentions_din(&self) -> bool {
        matches!(self.kind, ExprKind::Din) || self.kind.children().into_iter().any(Self::mentions_din)
    }

    pub fn is_word(&self, word: &str) -> bool {
        matches!(&self.kind, ExprKind::Name(name) if name.eq_ignore_ascii_case(word))
    }

    /// The names of the variables that this would write as the target of an assignment.
    fn targets(&self) -> Vec<&str> {
        match &self.kind {
            ExprKind::Name(text) | ExprKind::Field(_, Name { text, .. }) => vec![text],
            ExprKind::Index(array, _) => array.targets(),
            ExprKind::List(items) => items.iter().flat_map(Self::targets).collect(),
            _ => Vec::new(),
        }
    }
}

impl Stmt {
    fn all_in(block: &[Self]) -> Vec<&StmtKind> {
        let mut found = Vec::new();
        for Self { kind, .. } in block {
            found.push(kind);
            match kind {
                StmtKind::If(_, then, otherwise) => {
                    found.extend([then, otherwise].into_iter().flat_map(|own| Self::all_in(own)))
                }
                StmtKind::For(_, body) => found.extend(Self::all_in(body)),
                StmtKind::Assign(..) | StmtKind::Assert(_) => {}
            }
        }
        found
    }
}

impl EventKind {
    pub fn reads_din(&self) -> bool {
        let in_indices = |reference: &Reference| {
            reference
                .selectors
                .iter()
                .any(|selector| matches!(selector, Selector::Index(index) if index.mentions_din()))
        };
        match self {
            Self::Send { payload, .. } => payload.iter().any(Expr::mentions_din),
            Self::Put { channel, payload } => in_indices(channel) || payload.iter().any(Expr::mentions_din),
            Self::Action(block) => Stmt::all_in(block).into_iter().any(|stmt| match stmt {
                StmtKind::Assign(target, value) => target.mentions_din() || value.mentions_din(),
                StmtKind::If(condition, ..) | StmtKind::Assert(condition) => condition.mentions_din(),
                StmtKind::For(..) => false,
            }),
            Self::Receive { .. } | Self::Get { .. } | Self::For(..) => false,
        }
    }

    /// The names of the variables that the event may write.
    pub fn targets(&self) -> Vec<&str> {
        match self {
            Self::Receive { into, .. } | Self::Get { into, .. } => into.iter().flat_map(Expr::targets).collect(),
            Self::Action(block) => {
                let stmts = Stmt::all_in(block).into_iter();
                stmts
                    .flat_map(|stmt| if let StmtKind::Assign(target, _) = stmt { target.targets() } else { Vec::new() })
                    .collect()
            }
            Self::For(_, events) => events.iter().flat_map(|event| event.kind.targets()).collect(),
            Self::Send { .. } | Self::Put { .. } => Vec::new(),
        }
    }
}
