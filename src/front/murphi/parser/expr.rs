//! Murphi's expressions.

use super::Parser;
use crate::front::murphi::syntax::{Expr, ExprKind, Selection};
use crate::ir::Operator;
use crate::source::Span;
use crate::source::tokens::{Descent, Kind, Parsed, Token};

/// The level of the operand of `!`, which binds less tightly than a comparison.
const NEGATED: u8 = 8;
const SIGNED: u8 = 11;

enum Infix {
    Conditional,
    Implies,
    Junction { is_and: bool, takes_numbers: bool },
    Binary(Operator),
}

fn infix(token: &Token) -> Option<(u8, Infix)> {
    let binary = |level, operator| (level, Infix::Binary(operator));
    let junction =
        |level| (level, Infix::Junction { is_and: token.text.starts_with('&'), takes_numbers: token.text.len() == 1 });
    Some(match &*token.text {
        _ if token.kind != Kind::Symbol => return None,
        "?" => (0, Infix::Conditional),
        "->" => (1, Infix::Implies),
        "||" => junction(2),
        "&&" => junction(3),
        "|" => junction(4),
        "^" => binary(5, Operator::BitXor),
        "&" => junction(6),
        "=" => binary(8, Operator::Equal),
        "!=" => binary(8, Operator::NotEqual),
        "<" => binary(8, Operator::Less),
        "<=" => binary(8, Operator::LessOrEqual),
        ">" => binary(8, Operator::Greater),
        ">=" => binary(8, Operator::GreaterOrEqual),
        "<<" => binary(9, Operator::ShiftLeft),
        ">>" => binary(9, Operator::ShiftRight),
        "+" => binary(10, Operator::Add),
        "-" => binary(10, Operator::Subtract),
        "*" => binary(11, Operator::Multiply),
        "/" => binary(11, Operator::Quotient),
        "%" => binary(11, Operator::Remainder),
        _ => return None,
    })
}

/// Whether a token makes a longer expression of the name before it.
pub fn continues(token: &Token) -> bool {
    infix(token).is_some() || ["(", "[", "."].iter().any(|own| token.is(own))
}

impl Parser {
    pub(super) fn expr(&mut self) -> Parsed<Expr> {
        self.above(0)
    }

    /// Any number, with commas between them and perhaps after them.
    pub(super) fn exprs_before(&mut self, close: &str) -> Parsed<Vec<Expr>> {
        let mut exprs = Vec::new();
        while (exprs.is_empty() || self.tokens.eat(",")) && !self.tokens.sees(close) {
            exprs.push(self.expr()?);
        }
        Ok(exprs)
    }

    fn node(&self, kind: ExprKind, start: Span) -> Expr {
        Expr { kind, span: self.tokens.since(start) }
    }

    /// An expression whose operators bind at least so tightly.
    fn above(&mut self, least: u8) -> Parsed<Expr> {
        self.nested(|this| {
            let (start, mut left) = (this.tokens.peek().span, this.prefixed()?);
            while let Some((level, operator)) = infix(this.tokens.peek()).filter(|(level, _)| *level >= least) {
                let symbol = this.tokens.take().text;
                this.tokens.descend()?;
                let kind = match operator {
                    Infix::Conditional => {
                        let then = this.expr()?;
                        ExprKind::Conditional([left, then, this.tokens.expect(":").and_then(|()| this.expr())?].into())
                    }
                    Infix::Implies => ExprKind::Implies(left.into(), this.above(level)?.into()),
                    Infix::Binary(operator) => ExprKind::Binary(operator, left.into(), this.above(level + 1)?.into()),
                    Infix::Junction { is_and, takes_numbers } => {
                        let mut operands = vec![left];
                        while operands.len() == 1 || this.tokens.eat(&symbol) {
                            operands.push(this.above(level + 1)?);
                        }
                        ExprKind::Junction { is_and, takes_numbers, operands }
                    }
                };
                left = this.node(kind, start);
            }
            Ok(left)
        })
    }

    fn prefixed(&mut self) -> Parsed<Expr> {
        let start = self.tokens.peek().span;
        let kind =
            match self.tokens.eat_any(&["!", "-", "+", "~", "(", "true", "false", "forall", "exists", "isundefined"]) {
                Some("!") => ExprKind::Not(self.above(NEGATED)?.into()),
                Some("-") => ExprKind::Negate(self.above(SIGNED + 1)?.into()),
                Some("+") => self.above(SIGNED + 1)?.kind,
                Some("~") => ExprKind::Complement(self.above(SIGNED + 1)?.into()),
                Some("(") => self.expr().and_then(|inner| self.tokens.expect(")").map(|()| inner.kind))?,
                Some(truth @ ("true" | "false")) => ExprKind::Bool(truth == "true"),
                Some("isundefined") => ExprKind::IsUndefined(self.between("(", Self::expr, ")")?.into()),
                Some(word) => {
                    let quantifier = self.quantifier()?.into();
                    let body = self.tokens.expect("do").and_then(|()| self.expr())?.into();
                    self.end(word, start)?;
                    ExprKind::Quantified { is_all: word == "forall", quantifier, body }
                }
                None if self.eat_stanford("multisetcount", "(") => ExprKind::Count(self.selection()?.into()),
                None if self.eat_stanford("ismember", "(") => {
                    let parts = |this: &mut Self| Ok((this.expr()?, this.tokens.expect(",").and_then(|()| this.ty())?));
                    self.between("(", parts, ")").map(|(value, ty)| ExprKind::IsMember(value.into(), ty.into()))?
                }
                None => match self.tokens.peek().kind {
                    Kind::Number(value) => Ok(self.tokens.take()).map(|_| ExprKind::Number(value))?,
                    Kind::Name => return self.designator(),
                    _ => return Err(self.tokens.unexpected(&["an expression"])),
                },
            };
        Ok(self.node(kind, start))
    }

    /// A name or a call, with any fields and indices after it.
    pub(super) fn designator(&mut self) -> Parsed<Expr> {
        let name = self.tokens.name()?;
        let start = name.span;
        let kind = match self.tokens.sees("(") {
            true => ExprKind::Call(name, self.between("(", |this| this.exprs_before(")"), ")")?),
            false => ExprKind::Name(name),
        };
        let mut whole = self.node(kind, start);
        while self.tokens.sees_any(&[".", "["]) {
            self.tokens.descend()?;
            let kind = match self.tokens.eat(".") {
                true => ExprKind::Field(whole.into(), self.tokens.name()?),
                false => ExprKind::Index(whole.into(), self.between("[", Self::expr, "]")?.into()),
            };
            whole = self.node(kind, start);
        }
        Ok(whole)
    }

    /// `(i: set, condition)`.
    pub(super) fn selection(&mut self) -> Parsed<Selection> {
        let parts = |this: &mut Self| {
            let (index, set) = (this.tokens.name()?, this.tokens.expect(":").and_then(|()| this.expr())?);
            if !this.tokens.eat(";") {
                this.tokens.expect(",")?;
            }
            Ok(Selection { index, set, condition: this.expr()? })
        };
        self.between("(", parts, ")")
    }
}
