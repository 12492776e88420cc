//! The one expression printer. Each target gives it a table of spellings.

use heck::ToSnakeCase;
use itertools::Itertools;

use crate::ir::{Enumeration, Expr, Operator, Place};

pub struct Spelling {
    pub truth: [&'static str; 2],
    pub not: &'static str,
    pub and: &'static str,
    pub or: &'static str,
    pub equal: &'static str,
    pub division: Division,
    /// What follows an integer.
    pub integer_suffix: &'static str,
}

/// The spellings of quotient and remainder.
pub enum Division {
    Infix(&'static str, &'static str),
    Call(&'static str, &'static str),
}

/// How tightly an expression binds. Where the targets disagree, brackets are written.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Any,
    Junction,
    Comparison,
    Remainder,
    Sum,
    Product,
    Atom,
}

pub trait Dialect {
    const SPELLING: Spelling;

    fn place(&self, place: &Place) -> String;

    fn member(&self, names: &Enumeration, index: usize) -> String;

    /// The result must need no brackets around it.
    fn case(&self, arms: Vec<(String, String)>, otherwise: String) -> String;

    /// Queues, steps and checked values, for the targets that passes have not removed them for.
    fn other(&self, expr: &Expr) -> String {
        unreachable!("{expr:?} should have been rewritten")
    }

    fn expr(&self, expr: &Expr) -> String {
        self.operand(expr, Level::Any)
    }

    /// The expression, in brackets unless it binds at least as tightly as `needed`.
    fn operand(&self, expr: &Expr, needed: Level) -> String {
        let spelling = &Self::SPELLING;
        let junction = |operands: &[Expr], symbol| {
            let operands = operands.iter().map(|operand| self.operand(operand, Level::Comparison));
            (Level::Junction, operands.format(&format!(" {symbol} ")).to_string())
        };
        let (level, text) = match expr {
            Expr::Bool(value) => (Level::Atom, spelling.truth[usize::from(*value)].into()),
            Expr::Int(value) => (
                if *value < 0 { Level::Comparison } else { Level::Atom },
                format!("{value}{}", spelling.integer_suffix),
            ),
            Expr::Member(names, index) => (Level::Atom, self.member(names, *index)),
            Expr::Read(place) => (Level::Atom, self.place(place)),
            Expr::Not(operand) => {
                (Level::Comparison, format!("{}{}", spelling.not, self.operand(operand, Level::Atom)))
            }
            Expr::All(operands) => junction(operands, spelling.and),
            Expr::Any(operands) => junction(operands, spelling.or),
            Expr::Binary(operator, left, right) => binary(self, *operator, left, right),
            Expr::Case(arms, otherwise) => {
                let part = |part| self.operand(part, Level::Junction);
                let arms = arms.iter().map(|(condition, value)| (part(condition), part(value)));
                (Level::Atom, self.case(arms.collect(), part(otherwise)))
            }
            other => (Level::Atom, self.other(other)),
        };
        if level < needed { format!("({text})") } else { text }
    }
}

fn binary<D: Dialect + ?Sized>(dialect: &D, operator: Operator, left: &Expr, right: &Expr) -> (Level, String) {
    use Level::{Atom, Comparison, Product, Remainder, Sum};
    let compare = |symbol| (symbol, Comparison, Remainder, Remainder);
    let on_bits = |symbol| (symbol, Level::Any, Atom, Atom);
    let (symbol, level, left_level, right_level) = match (operator, D::SPELLING.division) {
        (Operator::Divide, Division::Call(name, _)) | (Operator::Modulo, Division::Call(_, name)) => {
            return (Atom, format!("{name}({}, {})", dialect.expr(left), dialect.expr(right)));
        }
        (Operator::Quotient | Operator::Remainder | Operator::ShiftLeft | Operator::ShiftRight, Division::Call(..))
        | (Operator::Quotient | Operator::Remainder, _) => {
            let name = format!("{operator:?}").to_snake_case();
            return (Atom, format!("{name}({}, {})", dialect.expr(left), dialect.expr(right)));
        }
        (Operator::BitAnd, _) => on_bits("&"),
        (Operator::BitOr, _) => on_bits("|"),
        (Operator::BitXor, _) => on_bits("^"),
        (Operator::ShiftLeft, _) => on_bits("<<"),
        (Operator::ShiftRight, _) => on_bits(">>"),
        (Operator::Divide, Division::Infix(symbol, _)) => (symbol, Product, Atom, Atom),
        (Operator::Modulo, Division::Infix(_, symbol)) => (symbol, Remainder, Atom, Atom),
        (Operator::Add, _) => ("+", Sum, Sum, Product),
        (Operator::Subtract, _) => ("-", Sum, Sum, Product),
        (Operator::Multiply, _) => ("*", Product, Product, Atom),
        (Operator::Equal, _) => compare(D::SPELLING.equal),
        (Operator::NotEqual, _) => compare("!="),
        (Operator::Less, _) => compare("<"),
        (Operator::LessOrEqual, _) => compare("<="),
        (Operator::Greater, _) => compare(">"),
        (Operator::GreaterOrEqual, _) => compare(">="),
    };
    (level, format!("{} {symbol} {}", dialect.operand(left, left_level), dialect.operand(right, right_level)))
}
