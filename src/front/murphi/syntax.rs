//! A Murphi file as it was written.

use std::sync::Arc;

use crate::ir::Operator;
use crate::source::Span;
pub use crate::source::tokens::Name;

pub struct File {
    pub items: Vec<Item>,
    /// Whether it has something that only Stanford's Murphi and CMurphi read.
    pub is_stanford: bool,
}

pub enum Item {
    Declaration(Declaration),
    Routine(Routine),
    Rule(Rule),
}

pub enum Declaration {
    Constant(Vec<Name>, Expr),
    Type(Vec<Name>, TypeExpr),
    Variable(Variables),
}

pub struct Variables {
    pub names: Vec<Name>,
    pub ty: TypeExpr,
}

/// A procedure or a function.
pub struct Routine {
    pub name: Name,
    /// Each with whether it is marked `var`.
    pub parameters: Vec<(bool, Variables)>,
    pub result: Option<TypeExpr>,
    pub body: Body,
}

pub struct Body {
    pub locals: Vec<Declaration>,
    pub stmts: Vec<Stmt>,
}

pub struct TypeExpr {
    pub kind: TypeKind,
    pub span: Span,
}

pub enum TypeKind {
    Boolean,
    Named(Name),
    Range(Box<Expr>, Box<Expr>),
    Enum(Vec<Name>),
    Scalarset(Box<Expr>),
    Union(Vec<TypeExpr>),
    Record(Vec<Variables>),
    Array(Box<TypeExpr>, Box<TypeExpr>),
    Multiset(Box<Expr>, Box<TypeExpr>),
}

pub struct Rule {
    pub kind: RuleKind,
    pub span: Span,
}

pub enum RuleKind {
    Simple { name: Option<Arc<str>>, guard: Option<Expr>, body: Body },
    Start(Body),
    Property(Property),
    Within(Vec<Binder>, Vec<Rule>),
}

/// What gives a name to the rules or the statements inside it.
pub enum Binder {
    Each(Quantifier),
    Alias(Vec<Name>, Expr),
    /// Each element of a multiset.
    Choose(Name, Expr),
}

pub struct Property {
    pub category: Category,
    pub name: Option<Arc<str>>,
    pub condition: Expr,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Category {
    Assert,
    Assume,
    Cover,
    Liveness,
}

pub struct Quantifier {
    pub name: Name,
    pub domain: Domain,
}

pub enum Domain {
    Type(TypeExpr),
    Steps { from: Expr, to: Expr, by: Option<Expr> },
}

pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

pub enum StmtKind {
    Assign(Expr, Expr),
    If(Vec<(Expr, Vec<Stmt>)>, Vec<Stmt>),
    Switch(Expr, Vec<(Vec<Expr>, Vec<Stmt>)>, Vec<Stmt>),
    For(Box<Quantifier>, Vec<Stmt>),
    While(Expr, Vec<Stmt>),
    Alias(Vec<Binder>, Vec<Stmt>),
    Call(Name, Vec<Expr>),
    Clear(Expr),
    Undefine(Expr),
    Error(Arc<str>),
    Property(Property),
    Put(Option<Expr>),
    Return(Option<Expr>),
    Add { element: Expr, set: Expr },
    Remove { index: Expr, set: Expr },
    RemoveAll(Selection),
}

/// The elements of a multiset that meet a condition.
pub struct Selection {
    pub index: Name,
    pub set: Expr,
    pub condition: Expr,
}

pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

pub enum ExprKind {
    Number(i64),
    Bool(bool),
    Name(Name),
    Field(Box<Expr>, Name),
    Index(Box<Expr>, Box<Expr>),
    Call(Name, Vec<Expr>),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    Complement(Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    /// A conjunction or a disjunction. `&` and `|` also work on the bits of numbers.
    Junction {
        is_and: bool,
        takes_numbers: bool,
        operands: Vec<Expr>,
    },
    Implies(Box<Expr>, Box<Expr>),
    Conditional(Box<[Expr; 3]>),
    Quantified {
        is_all: bool,
        quantifier: Box<Quantifier>,
        body: Box<Expr>,
    },
    IsUndefined(Box<Expr>),
    IsMember(Box<Expr>, Box<TypeExpr>),
    Count(Box<Selection>),
}
