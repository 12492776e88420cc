//! Murphi's statements.

use super::Parser;
use crate::front::murphi::syntax::{Expr, ExprKind, Stmt, StmtKind};
use crate::source::tokens::{Descent, Kind, Parsed};

impl Parser {
    pub(super) fn stmts(&mut self) -> Parsed<Vec<Stmt>> {
        let mut stmts = Vec::new();
        self.semicolons();
        while !self.is_at_end_of_block() {
            let start = self.tokens.peek().span;
            stmts.push(Stmt { kind: self.nested(Self::stmt)?, span: self.tokens.since(start) });
            if !self.semicolons() && !self.is_at_end_of_block() {
                return Err(self.tokens.unexpected(&["`;`", "`end`"]));
            }
        }
        Ok(stmts)
    }

    fn is_at_end_of_block(&self) -> bool {
        let next = self.tokens.peek();
        next.kind == Kind::End
            || (next.kind == Kind::Symbol && next.text.starts_with("end"))
            || self.tokens.sees_any(&["else", "elsif", "case"])
    }

    fn after(&mut self, word: &str) -> Parsed<Vec<Stmt>> {
        self.tokens.expect(word).and_then(|()| self.stmts())
    }

    fn otherwise(&mut self) -> Parsed<Vec<Stmt>> {
        if self.tokens.eat("else") { self.stmts() } else { Ok(Vec::new()) }
    }

    fn stmt(&mut self) -> Parsed<StmtKind> {
        let start = self.tokens.peek().span;
        let Some(construct) = self.tokens.eat_any(&["if", "switch", "for", "while", "alias"]) else {
            return self.simple_stmt();
        };
        let kind = match construct {
            "if" => {
                let mut arms = Vec::new();
                while arms.is_empty() || self.tokens.eat("elsif") {
                    arms.push((self.expr()?, self.after("then")?));
                }
                StmtKind::If(arms, self.otherwise()?)
            }
            "switch" => {
                let (subject, mut arms) = (self.expr()?, Vec::new());
                while self.tokens.eat("case") {
                    arms.push((self.exprs_before(":")?, self.after(":")?));
                }
                StmtKind::Switch(subject, arms, self.otherwise()?)
            }
            "for" => StmtKind::For(self.quantifier()?.into(), self.after("do")?),
            "while" => StmtKind::While(self.expr()?, self.after("do")?),
            _ => StmtKind::Alias(self.aliases()?, self.after("do")?),
        };
        self.end(construct, start).map(|()| kind)
    }

    fn simple_stmt(&mut self) -> Parsed<StmtKind> {
        let pair = |this: &mut Self| -> Parsed<(Expr, Expr)> {
            this.between("(", |this| Ok((this.expr()?, this.tokens.expect(",").and_then(|()| this.expr())?)), ")")
        };
        Ok(match self.tokens.eat_any(&["clear", "undefine", "error", "put", "return"]) {
            Some("clear") => StmtKind::Clear(self.expr()?),
            Some("undefine") => StmtKind::Undefine(self.expr()?),
            Some("error") => {
                StmtKind::Error(self.tokens.text().ok_or_else(|| self.tokens.unexpected(&["a text in quotes"]))?)
            }
            Some("put") => StmtKind::Put(self.tokens.text().is_none().then(|| self.expr()).transpose()?),
            Some(_) => StmtKind::Return(
                (!self.tokens.sees(";") && !self.is_at_end_of_block()).then(|| self.expr()).transpose()?,
            ),
            None if self.eat_stanford("multisetadd", "(") => {
                pair(self).map(|(element, set)| StmtKind::Add { element, set })?
            }
            None if self.eat_stanford("multisetremove", "(") => {
                pair(self).map(|(index, set)| StmtKind::Remove { index, set })?
            }
            None if self.eat_stanford("multisetremovepred", "(") => StmtKind::RemoveAll(self.selection()?),
            None if let Some(property) = self.property()? => StmtKind::Property(property),
            None if self.tokens.peek().kind != Kind::Name => {
                return Err(self.tokens.unexpected(&["a statement", "`end`"]));
            }
            None => match self.designator()? {
                Expr { kind: ExprKind::Call(name, arguments), .. } => StmtKind::Call(name, arguments),
                target => StmtKind::Assign(target, self.tokens.expect(":=").and_then(|()| self.expr())?),
            },
        })
    }
}
