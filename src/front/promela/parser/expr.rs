//! Expressions, formulas, and the fields of messages.

use super::Parser;
use crate::front::promela::syntax::{
    Base, Expr, ExprKind, Field, Global, Predefined, Question, Receive, Reference, Remote, Target, Temporal,
};
use crate::ir::Operator;
use crate::source::tokens::{Descent, Kind, Parsed, Token};
use crate::source::{Diagnostic, Span};

/// The level of the operand of a temporal operator: it takes in comparisons, but not `U`.
const AFTER_TEMPORAL: u8 = 5;
const AFTER_SIGN: u8 = 13;

enum Infix {
    Junction { is_and: bool },
    Binary(Operator),
    Temporal(Temporal),
}

impl Parser<'_> {
    pub(super) fn expr(&mut self) -> Parsed<Expr> {
        self.above(0)
    }

    /// Whether the next token, which could go on with what was read, starts a statement of its own line instead.
    pub(super) fn is_at_new_statement(&self) -> bool {
        self.tokens.peek().starts_line
            && self.brackets == 0
            && self.owner.is_some()
            && self.tokens.sees_any(&["-", "!", "!!", "("])
    }

    /// The operator that comes next, with its level and how many tokens it has.
    fn infix(&self) -> Option<(u8, usize, Infix)> {
        let (token, binary) = (self.tokens.peek(), |level, operator| (level, 1, Infix::Binary(operator)));
        let temporal = |level, operator| self.is_in_formula.then_some((level, 1, Infix::Temporal(operator)));
        Some(match &*token.text {
            _ if token.kind == Kind::Text || self.is_at_new_statement() => return None,
            "<" if self.is_in_formula && self.tokens.ahead(1).is("->") => (1, 2, Infix::Temporal(Temporal::Equivalent)),
            "->" | "implies" => temporal(1, Temporal::Implies)?,
            "equivalent" => temporal(1, Temporal::Equivalent)?,
            "||" => (2, 1, Infix::Junction { is_and: false }),
            "&&" => (3, 1, Infix::Junction { is_and: true }),
            "U" | "until" | "stronguntil" => temporal(4, Temporal::Until)?,
            "W" | "weakuntil" => temporal(4, Temporal::WeakUntil)?,
            "V" | "release" => temporal(4, Temporal::Release)?,
            "|" => binary(5, Operator::BitOr),
            "^" => binary(6, Operator::BitXor),
            "&" => binary(7, Operator::BitAnd),
            "==" => binary(8, Operator::Equal),
            "!=" => binary(8, Operator::NotEqual),
            "<" => binary(9, Operator::Less),
            "<=" => binary(9, Operator::LessOrEqual),
            ">" if !self.is_in_angles => binary(9, Operator::Greater),
            ">=" => binary(9, Operator::GreaterOrEqual),
            "<<" => binary(10, Operator::ShiftLeft),
            ">>" => binary(10, Operator::ShiftRight),
            "+" => binary(11, Operator::Add),
            "-" => binary(11, Operator::Subtract),
            "*" => binary(12, Operator::Multiply),
            "/" => binary(12, Operator::Quotient),
            "%" => binary(12, Operator::Remainder),
            _ => return None,
        })
    }

    /// An expression whose operators bind at least so tightly.
    fn above(&mut self, least: u8) -> Parsed<Expr> {
        self.nested(|this| {
            let (start, mut left) = (this.tokens.peek().span, this.prefixed()?);
            while let Some((level, length, operator)) = this.infix().filter(|(level, ..)| *level >= least) {
                let symbol = this.tokens.peek().text.clone();
                this.tokens.rewind(this.tokens.position() + length);
                this.tokens.descend()?;
                let mut operands = vec![left, this.above(level + 1)?];
                let kind = match operator {
                    Infix::Binary(operator) => {
                        ExprKind::Binary(operator, operands.remove(0).into(), operands.remove(0).into())
                    }
                    Infix::Temporal(operator) => ExprKind::Temporal(operator, operands),
                    Infix::Junction { is_and } => {
                        while this.tokens.eat(&symbol) {
                            operands.push(this.above(level + 1)?);
                        }
                        ExprKind::Junction { is_and, operands }
                    }
                };
                left = kind.at(this.tokens.since(start));
            }
            Ok(left)
        })
    }

    fn temporal_prefix(&mut self) -> Option<Temporal> {
        let (first, second) = (self.tokens.peek(), self.tokens.ahead(1));
        let (length, operator) = match &*first.text {
            _ if !self.is_in_formula || first.kind == Kind::Text || self.global(first).is_some() => return None,
            "[" if second.is("]") => (2, Temporal::Always),
            "<" if second.is(">") => (2, Temporal::Eventually),
            "always" => (1, Temporal::Always),
            "eventually" => (1, Temporal::Eventually),
            "X" | "next" => (1, Temporal::Next),
            _ => return None,
        };
        self.tokens.rewind(self.tokens.position() + length);
        Some(operator)
    }

    fn prefixed(&mut self) -> Parsed<Expr> {
        let start = self.tokens.peek().span;
        let from = |number, operand: Expr| {
            ExprKind::Binary(Operator::Subtract, ExprKind::Number(number).at(start).into(), operand.into())
        };
        let kind = match self.tokens.eat_any(&["!", "!!", "-", "~"]) {
            Some("!") => ExprKind::Not(self.above(AFTER_SIGN)?.into()),
            Some("!!") => ExprKind::Not(ExprKind::Not(self.above(AFTER_SIGN)?.into()).at(start).into()),
            Some("-") => from(0, self.above(AFTER_SIGN)?),
            Some(_) => from(-1, self.above(AFTER_SIGN)?),
            None if let Some(operator) = self.temporal_prefix() => {
                ExprKind::Temporal(operator, vec![self.above(AFTER_TEMPORAL)?])
            }
            None => return self.primary(),
        };
        Ok(kind.at(self.tokens.since(start)))
    }

    pub(super) fn primary(&mut self) -> Parsed<Expr> {
        let token = self.tokens.peek().clone();
        let kind = match (token.kind, self.global(&token)) {
            _ if token.is("(") => self.bracketed(Self::inside_brackets)?,
            _ if self.sees_variable() => match self.reference()? {
                channel if self.tokens.sees_any(&["?", "??"]) && self.tokens.ahead(1).is("[") => {
                    let is_random = self.tokens.take().is("??");
                    let fields = self.enclosed("[", |this| this.message(Self::field), "]")?;
                    ExprKind::Poll(
                        Receive { channel: self.as_channel(channel)?, fields, is_random, keeps: true }.into(),
                    )
                }
                variable => return self.as_value(variable),
            },
            (_, Some(Global::Proctype(proctype))) => self.remote(proctype)?,
            (Kind::Number(value), _) | (_, Some(Global::Mtype(value))) => {
                Ok(self.tokens.take()).map(|_| ExprKind::Number(value))?
            }
            _ => self.built_in(&token)?,
        };
        Ok(kind.at(self.tokens.since(token.span)))
    }

    fn inside_brackets(&mut self) -> Parsed<ExprKind> {
        let (test, then) = match self.expr()? {
            Expr { kind: ExprKind::Temporal(Temporal::Implies, mut sides), .. } if self.tokens.sees(":") => {
                (sides.remove(0), sides.remove(0))
            }
            test if self.tokens.eat("->") => (test, self.expr()?),
            inner => return Ok(inner.kind),
        };
        self.tokens.expect(":")?;
        Ok(ExprKind::Conditional([test, then, self.expr()?].into()))
    }

    fn built_in(&mut self, token: &Token) -> Parsed<ExprKind> {
        let (span, position) = (token.span, self.tokens.position());
        let ask = |this: &mut Self, question| this.bracketed(Self::expr).map(|pid| ExprKind::Ask(question, pid.into()));
        let uses = &mut self.program.uses;
        uses.timeout |= token.is("timeout");
        uses.last |= token.is_word("_last");
        uses.priorities |= token.is("get_priority") || token.is_word("_priority");
        self.tokens.take();
        Ok(match &*token.text {
            _ if token.kind == Kind::Text => {
                return Err(Diagnostic::at(span, "a text can stand only first in `printf`"));
            }
            "true" | "skip" => ExprKind::Number(1),
            "false" => ExprKind::Number(0),
            "timeout" => ExprKind::Predefined(Predefined::Timeout),
            "np_" => ExprKind::Predefined(Predefined::NoProgress),
            "_pid" => ExprKind::Predefined(Predefined::Pid),
            "_nr_pr" => ExprKind::Predefined(Predefined::Processes),
            "_last" => ExprKind::Predefined(Predefined::Last),
            "_priority" => ExprKind::Ask(Question::Priority, ExprKind::Predefined(Predefined::Pid).at(span).into()),
            "enabled" => ask(self, Question::Enabled)?,
            "get_priority" => ask(self, Question::Priority)?,
            "pc_value" => ask(self, Question::Location)?,
            "len" => ExprKind::Length(self.bracketed(Self::channel)?),
            "full" => ExprKind::IsFull(self.bracketed(Self::channel)?),
            "nfull" => ExprKind::Not(ExprKind::IsFull(self.bracketed(Self::channel)?).at(span).into()),
            "empty" => ExprKind::Not(ExprKind::Length(self.bracketed(Self::channel)?).at(span).into()),
            "nempty" => {
                Expr::binary(
                    Operator::Greater,
                    ExprKind::Length(self.bracketed(Self::channel)?).at(span),
                    ExprKind::Number(0).at(span),
                )
                .kind
            }
            "run" => {
                return Err(Diagnostic::at(span, "`run` inside an expression is not supported")
                    .hint("start the process first: `p = run P()`"));
            }
            "_" => return Err(Diagnostic::at(span, "`_` can only be written")),
            _ if token.kind == Kind::Name => return Err(self.undeclared(token)),
            _ => {
                self.tokens.rewind(position);
                return Err(self.tokens.unexpected(&["an expression"]));
            }
        })
    }

    fn undeclared(&self, name: &Token) -> Diagnostic {
        let locals = self.locals.iter().map(|local| &*self.program.variables[*local].name.text);
        let known = locals.chain(self.program.globals.keys().map(|own| &**own));
        let hint = if self.is_in_formula {
            "a local variable is named as `P:x` or `P[pid]:x`"
        } else {
            "declare it before it is used"
        };
        Diagnostic::at(name.span, format!("`{}` is not declared", name.text)).suggest(&name.text, known, hint)
    }

    pub(super) fn sees_remote_variable(&self) -> bool {
        matches!(self.global(self.tokens.peek()), Some(Global::Proctype(own)) if self.local_of(own, self.tokens.ahead(2)).is_some())
    }

    fn local_of(&self, proctype: usize, name: &Token) -> Option<usize> {
        self.program.variables.iter().position(|own| own.owner == Some(proctype) && name.is_word(&own.name.text))
    }

    fn remote(&mut self, proctype: usize) -> Parsed<ExprKind> {
        let process = self.tokens.take().text;
        let pid = self.tokens.sees("[").then(|| self.enclosed("[", Self::expr, "]")).transpose()?.map(Box::new);
        if self.tokens.eat_any(&["@", ":"]).ok_or_else(|| self.tokens.unexpected(&["`@`", "`:`"]))? == "@" {
            let label = self.tokens.name()?;
            self.program.watched_labels.insert((proctype, label.text.clone()));
            return Ok(ExprKind::Remote(proctype, pid, Remote::Label(label)));
        }
        let name = self.tokens.take();
        let error = || {
            Diagnostic::at(name.span, format!("`{process}` has no variable `{}`", name.text))
                .hint("the proctype must come first")
        };
        let variable = self.selections(self.local_of(proctype, &name).ok_or_else(error)?, name.span)?;
        Ok(ExprKind::Remote(proctype, pid, Remote::Variable(self.as_simple(variable)?)))
    }

    fn variable(&self, name: &Token) -> Option<usize> {
        let local = self.locals.iter().rfind(|local| name.is_word(&self.program.variables[**local].name.text));
        local.copied().or(if let Some(Global::Variable(number)) = self.global(name) { Some(number) } else { None })
    }

    pub(super) fn sees_variable(&self) -> bool {
        self.variable(self.tokens.peek()).is_some()
    }

    pub(super) fn reference(&mut self) -> Parsed<Reference> {
        let name = self.tokens.peek().clone();
        let variable = self.variable(&name).ok_or_else(|| match name.kind {
            Kind::Name if self.global(&name).is_none() => self.undeclared(&name),
            _ => self.tokens.unexpected(&["a variable"]),
        })?;
        self.tokens.take();
        self.selections(variable, name.span)
    }

    /// The indices and the fields after a variable's name.
    fn selections(&mut self, variable: usize, start: Span) -> Parsed<Reference> {
        let mut part = self.program.whole(variable, start);
        loop {
            part.span = self.tokens.since(start);
            match (part.length, part.base) {
                (Some(_), _) if self.tokens.sees("[") => {
                    part.indices.push(self.enclosed("[", Self::expr, "]")?);
                    part.length = None;
                }
                (None, Base::Record(record)) if self.tokens.eat(".") => {
                    let (name, fields) = (self.tokens.name()?, &self.program.records[record].fields);
                    let field = fields.iter().position(|own| own.name.text == name.text).ok_or_else(|| {
                        let error = Diagnostic::at(name.span, format!("there is no field `{}`", name.text));
                        error.suggest(&name.text, fields.iter().map(|own| &*own.name.text), "see the `typedef`")
                    })?;
                    part = self.program.field(&part, record, field);
                }
                (None, _) if self.tokens.sees("[") && !self.tokens.ahead(1).is("]") => {
                    return Err(Diagnostic::at(part.span, "this is no array"));
                }
                _ => return Ok(part),
            }
        }
    }

    fn as_simple(&self, reference: Reference) -> Parsed<Reference> {
        match (reference.length, reference.base) {
            (Some(_), _) => Err(Diagnostic::at(reference.span, "this is a whole array").hint("add an index")),
            (_, Base::Record(_)) => {
                Err(Diagnostic::at(reference.span, "this is a whole `typedef`").hint("name one of its fields"))
            }
            _ => Ok(reference),
        }
    }

    pub(super) fn as_value(&self, reference: Reference) -> Parsed<Expr> {
        let span = reference.span;
        Ok(ExprKind::Variable(self.as_simple(reference)?).at(span))
    }

    pub(super) fn as_channel(&self, reference: Reference) -> Parsed<Reference> {
        let reference = self.as_simple(reference)?;
        if reference.base == Base::Channel {
            Ok(reference)
        } else {
            Err(Diagnostic::at(reference.span, "this is no channel"))
        }
    }

    pub(super) fn as_target(&mut self, reference: Reference) -> Parsed<Target> {
        self.program.assigned.insert((reference.variable, reference.leaf));
        self.as_simple(reference).map(Target::Variable)
    }

    pub(super) fn channel(&mut self) -> Parsed<Reference> {
        self.reference().and_then(|reference| self.as_channel(reference))
    }

    pub(super) fn target(&mut self) -> Parsed<Target> {
        if self.tokens.peek().is_word("_") {
            return Ok(self.tokens.take()).map(|_| Target::Nowhere);
        }
        self.reference().and_then(|reference| self.as_target(reference))
    }

    /// An expression, or each simple part of a `typedef`.
    pub(super) fn spread(&mut self) -> Parsed<Vec<Expr>> {
        let start = self.tokens.position();
        if let Some(whole @ Reference { base: Base::Record(_), .. }) =
            self.sees_variable().then(|| self.reference()).transpose()?
        {
            return self.program.parts(&whole).into_iter().map(|part| self.as_value(part)).collect();
        }
        self.tokens.rewind(start);
        Ok(vec![self.expr()?])
    }

    pub(super) fn values(&mut self) -> Parsed<Vec<Expr>> {
        Ok(self.commas(Self::spread)?.concat())
    }

    /// `a, b, c` or `a(b, c)`.
    pub(super) fn message<T: Clone>(&mut self, field: fn(&mut Self) -> Parsed<Vec<T>>) -> Parsed<Vec<T>> {
        let mut fields = self.commas(field)?.concat();
        if self.tokens.sees("(") && !self.is_at_new_statement() {
            fields.extend(self.nested(|this| this.bracketed(|this| this.message(field)))?);
        }
        Ok(fields)
    }

    fn field(&mut self) -> Parsed<Vec<Field>> {
        Ok(match () {
            () if self.tokens.eat("eval") => self.bracketed(Self::values)?.into_iter().map(Field::Match).collect(),
            () if self.tokens.sees("(") => self.nested(|this| this.bracketed(|this| this.message(Self::field)))?,
            () if self.tokens.peek().is_word("_") => vec![Field::Store(self.target()?)],
            () if self.sees_variable() => {
                let whole = self.reference()?;
                let parts =
                    if matches!(whole.base, Base::Record(_)) { self.program.parts(&whole) } else { vec![whole] };
                parts.into_iter().map(|part| self.as_target(part).map(Field::Store)).collect::<Parsed<_>>()?
            }
            () => match self.expr()? {
                value if value.constant().is_some() => vec![Field::Match(value)],
                value => {
                    return Err(Diagnostic::at(value.span, "expected a variable or a constant")
                        .hint("`eval(...)` matches a value"));
                }
            },
        })
    }

    pub(super) fn receive(&mut self, channel: Reference, is_random: bool) -> Parsed<Receive> {
        let keeps = self.tokens.eat("<");
        self.is_in_angles = keeps;
        let fields = self.message(Self::field)?;
        if std::mem::take(&mut self.is_in_angles) {
            self.tokens.expect(">")?;
        }
        Ok(Receive { channel: self.as_channel(channel)?, fields, is_random, keeps })
    }
}
