//! Statements. `for` and `select` become the loops that Spin makes of them, so that the states are the same.

use super::Parser;
use crate::front::promela::syntax::{
    Base, Basic, Braces, Declared, Expr, ExprKind, Field, Global, Initial, Leaf, Name, Predefined, Reference, Stmt,
    StmtKind, Target,
};
use crate::ir::Operator;
use crate::source::tokens::{Descent, Kind, Parsed, spelling};
use crate::source::{Diagnostic, Span};

/// Spin makes a `select` between plain numbers one choice, if they are no further apart than this.
const WIDEST_CHOICE: i64 = 32;
const LONGEST_TEXT: usize = 40;
const CLOSERS: [&str; 4] = ["}", "::", "fi", "od"];

impl Parser<'_> {
    /// A statement that is the tokens from a position on. Its text is as written, unless it is only a part of that.
    pub(super) fn stmt_since(&self, start: usize, mut kind: StmtKind) -> Stmt {
        let (before, tokens) =
            (&self.tokens.slice(start - 1..start)[0], self.tokens.slice(start..self.tokens.position()));
        let span = self.tokens.since(tokens[0].span);
        let is_whole = before.span != tokens[0].span
            && self.tokens.peek().span.start >= span.end
            && span.end == self.tokens.last().span.end;
        let text = match is_whole && self.inlines.open.is_empty() && !self.sources.excerpt(span).contains(['#', '/']) {
            true => self.sources.excerpt(span),
            false => spelling(tokens.iter().take(LONGEST_TEXT)) + if tokens.len() > LONGEST_TEXT { " ..." } else { "" },
        };
        // The call of an `inline` that is one `d_step` says more than its text does.
        if let StmtKind::Block(Braces::Plain, inner) = &mut kind
            && let [only @ Stmt { kind: StmtKind::Block(Braces::DStep, _), .. }] = &mut inner[..]
            && !tokens[0].is("{")
        {
            (only.text, only.span) = (text.clone(), span);
        }
        self.made_up(kind, text, span)
    }

    fn made_up(&self, kind: StmtKind, text: String, span: Span) -> Stmt {
        Stmt { kind, labels: Vec::new(), scope: self.scope.clone(), text, span }
    }

    /// Statements in braces, which are also the scope of their variables and labels.
    pub(super) fn braced(&mut self) -> Parsed<Vec<Stmt>> {
        self.scopes += 1;
        let inner = [&self.scope[..], &[self.scopes]].concat().into();
        let (outer, locals, open) =
            (std::mem::replace(&mut self.scope, inner), self.locals.len(), self.tokens.peek().span);
        self.tokens.expect("{")?;
        let stmts = self.sequence()?;
        self.tokens.expect("}").map_err(|error| error.place(open, "opened here"))?;
        self.scope = outer;
        self.locals.truncate(locals);
        Ok(stmts)
    }

    fn sequence(&mut self) -> Parsed<Vec<Stmt>> {
        let mut stmts = Vec::new();
        let is_over = |this: &Self| this.tokens.sees_any(&CLOSERS) || this.tokens.is_at_end();
        while self.tokens.eat(";") {}
        while !is_over(self) {
            stmts.extend(self.nested(Self::step)?);
            let needs_none = ["}", "else", "fi", "od"].iter().any(|own| self.tokens.last().is(own))
                || self.tokens.peek().starts_line;
            if std::iter::from_fn(|| self.tokens.eat_any(&[";", "->"])).count() == 0 && !needs_none && !is_over(self) {
                return Err(self.tokens.unexpected(&["`;`", "`->`"]));
            }
        }
        Ok(stmts)
    }

    fn step(&mut self) -> Parsed<Vec<Stmt>> {
        let start = self.tokens.position();
        if self.sees_declaration() {
            return self.declaration();
        }
        // These only promise what Spin's reduction relies on. Ours finds that out by itself.
        if self.tokens.eat_any(&["xr", "xs"]).is_some() {
            return self.commas(Self::channel).map(|_| Vec::new());
        }
        let mut stmts = self.labelled()?;
        while self.tokens.eat("unless") {
            self.tokens.descend()?;
            let escape = self.labelled()?;
            let [main, escape] = [stmts, escape].map(|mut side| match &mut side[..] {
                [Stmt { kind: StmtKind::Block(Braces::Plain, inner), labels, .. }] if !inner.is_empty() => {
                    inner[0].labels.append(labels);
                    std::mem::take(inner)
                }
                _ => side,
            });
            stmts = vec![self.stmt_since(start, StmtKind::Unless(main, escape))];
        }
        Ok(stmts)
    }

    fn labelled(&mut self) -> Parsed<Vec<Stmt>> {
        let mut labels = Vec::new();
        while self.tokens.peek().kind == Kind::Name && self.tokens.ahead(1).is(":") && !self.sees_remote_variable() {
            labels.push(self.tokens.name()?);
            self.tokens.take();
        }
        self.is_at_start = false;
        let mut stmts = match labels.last() {
            Some(Name { span, .. }) if self.tokens.sees_any(&CLOSERS) || self.tokens.sees_any(&[";", "->"]) => {
                vec![self.made_up(
                    StmtKind::Basic(Basic::Condition(ExprKind::Number(1).at(*span))),
                    "skip".into(),
                    *span,
                )]
            }
            Some(Name { span, .. }) if self.sees_declaration() => {
                return Err(Diagnostic::at(*span, "a label cannot stand before a declaration"));
            }
            _ if self.tokens.eat("for") => self.for_loop()?,
            _ if self.tokens.eat("select") => self.select()?,
            _ => {
                let (start, kind) = (self.tokens.position(), self.stmt()?);
                vec![self.stmt_since(start, kind)]
            }
        };
        stmts.last_mut().into_iter().for_each(|last| last.labels.append(&mut labels));
        Ok(stmts)
    }

    fn stmt(&mut self) -> Parsed<StmtKind> {
        let start = self.tokens.peek().span;
        Ok(match self.tokens.eat_any(&["if", "do", "atomic", "d_step", "goto", "break"]) {
            Some(word @ ("if" | "do")) => {
                let mut options = Vec::new();
                while options.is_empty() || self.tokens.sees("::") {
                    self.tokens.expect("::")?;
                    options.push(
                        Some(self.sequence()?)
                            .filter(|own| !own.is_empty())
                            .ok_or_else(|| self.tokens.unexpected(&["a statement"]))?,
                    );
                }
                self.tokens
                    .expect(if word == "if" { "fi" } else { "od" })
                    .map_err(|error| error.place(start, "opened here"))?;
                StmtKind::Choice { repeats: word == "do", options }
            }
            Some("atomic") => StmtKind::Block(Braces::Atomic, self.braced()?),
            Some("d_step") => StmtKind::Block(Braces::DStep, self.braced()?),
            Some("goto") => StmtKind::Goto(self.tokens.name()?),
            Some(_) => StmtKind::Break,
            None if self.tokens.sees("{") => StmtKind::Block(Braces::Plain, self.braced()?),
            None if self.sees_call() => self.call(None)?,
            None => return self.basic(),
        })
    }

    fn basic(&mut self) -> Parsed<StmtKind> {
        let (start, span) = (self.tokens.position(), self.tokens.peek().span);
        let basic = match self.tokens.eat_any(&["else", "assert", "printf", "printm", "set_priority", "return"]) {
            Some("else") => Basic::Else,
            Some("assert") => Basic::Assert(self.expr()?),
            Some("printf") => Basic::Print(self.bracketed(|this| {
                this.tokens.text().ok_or_else(|| this.tokens.unexpected(&["a text in quotes"]))?;
                while this.tokens.text().is_some() {}
                if this.tokens.eat(",") { this.values() } else { Ok(Vec::new()) }
            })?),
            Some("printm") => Basic::Print(vec![self.bracketed(Self::expr)?]),
            Some("set_priority") => {
                let (pid, priority) =
                    self.bracketed(|this| Ok((this.expr()?, this.tokens.expect(",").and_then(|()| this.expr())?)))?;
                self.set_priority(pid, priority)
            }
            Some(_) => {
                let target = self.inlines.open.last().and_then(|(_, result)| result.clone());
                let error = || Diagnostic::at(span, "`return` is only for an `inline` whose call is assigned");
                return self.assignment(target.ok_or_else(error)?);
            }
            None if self.sees_run() => self.run(Target::Nowhere)?,
            None if self.tokens.peek().is_word("_priority")
                && ["=", "++", "--"].iter().any(|own| self.tokens.ahead(1).is(own)) =>
            {
                let (old, symbol) = (self.primary()?, self.tokens.take());
                let new = if symbol.is("=") { self.expr()? } else { stepped(old, symbol.is("++")) };
                self.set_priority(ExprKind::Predefined(Predefined::Pid).at(span), new)
            }
            None if self.tokens.peek().is_word("_") => {
                return self.target().and_then(|target| self.tokens.expect("=").and_then(|()| self.assignment(target)));
            }
            None if self.sees_variable() => match self.on_variable()? {
                Some(kind) => return Ok(kind),
                None => {
                    self.tokens.rewind(start);
                    Basic::Condition(self.expr()?)
                }
            },
            None => Basic::Condition(self.expr()?),
        };
        Ok(StmtKind::Basic(basic))
    }

    /// A statement that starts with a variable, unless that is the start of an expression.
    fn on_variable(&mut self) -> Parsed<Option<StmtKind>> {
        let (start, variable) = (self.tokens.position(), self.reference()?);
        let is_poll = self.tokens.sees_any(&["?", "??"]) && self.tokens.ahead(1).is("[");
        if is_poll || self.is_at_new_statement() || !self.tokens.sees_any(&["=", "++", "--", "!", "!!", "?", "??"]) {
            return Ok(None);
        }
        let symbol = self.tokens.take();
        Ok(Some(StmtKind::Basic(match &*symbol.text {
            "!" | "!!" => Basic::Send {
                channel: self.as_channel(variable)?,
                values: self.message(Self::spread)?,
                is_sorted: symbol.is("!!"),
            },
            "?" | "??" => Basic::Receive(self.receive(variable, symbol.is("??"))?),
            _ => {
                self.tokens.rewind(start);
                let target = self.target()?;
                match self.tokens.take() {
                    symbol if symbol.is("=") => return self.assignment(target).map(Some),
                    symbol => Basic::Assign(target, stepped(self.as_value(variable)?, symbol.is("++"))),
                }
            }
        })))
    }

    fn assignment(&mut self, target: Target) -> Parsed<StmtKind> {
        match () {
            () if self.sees_call() => self.call(Some(target)),
            () if self.sees_run() => self.run(target).map(StmtKind::Basic),
            () => Ok(StmtKind::Basic(Basic::Assign(target, self.expr()?))),
        }
    }

    fn set_priority(&mut self, pid: Expr, priority: Expr) -> Basic {
        (self.program.uses.priorities, self.program.uses.changes_priorities) = (true, true);
        Basic::SetPriority(pid, priority)
    }

    fn sees_run(&self) -> bool {
        (0..)
            .map(|distance| self.tokens.ahead(distance))
            .find(|token| !token.is("("))
            .is_some_and(|token| token.is("run"))
    }

    fn run(&mut self, result: Target) -> Parsed<Basic> {
        if self.tokens.sees("(") {
            return self.nested(|this| this.bracketed(|this| this.run(result)));
        }
        let (start, name) = (self.tokens.take().span, self.tokens.name()?);
        let Some(&Global::Proctype(proctype)) = self.program.globals.get(&name.text) else {
            let known = self.program.proctypes.iter().map(|own| &*own.name.text);
            return Err(Diagnostic::at(name.span, format!("there is no proctype `{}`", name.text)).suggest(
                &name.text,
                known,
                "declare it",
            ));
        };
        let arguments = self.bracketed(|this| if this.tokens.sees(")") { Ok(Vec::new()) } else { this.values() })?;
        self.runs.push((proctype, arguments.len(), self.tokens.since(start)));
        self.program.proctypes[proctype].is_run = true;
        Ok(Basic::Run { proctype, arguments, priority: self.priority()?, result })
    }

    /// `: low .. high`
    fn range(&mut self) -> Parsed<(Expr, Expr)> {
        self.tokens.expect(":")?;
        Ok((self.expr()?, self.tokens.expect("..").and_then(|()| self.expr())?))
    }

    fn for_loop(&mut self) -> Parsed<Vec<Stmt>> {
        let start = self.tokens.position() - 1;
        let (counter, (low, high), rotation) = self.bracketed(|this| {
            let variable = this.reference()?;
            if !this.tokens.peek().is_word("in") {
                return Ok((variable, this.range()?, Vec::new()));
            }
            this.tokens.take();
            let (whole, span) = (this.reference()?, variable.span);
            let zero = ExprKind::Number(0).at(span);
            if let (Some(length), false) = (whole.length, matches!(variable.base, Base::Record(_))) {
                return Ok((variable, (zero, ExprKind::Number(length as i64 - 1).at(span)), Vec::new()));
            }
            // Each message is taken from the front, and put back at the end.
            let (channel, parts) = (this.as_channel(whole)?, this.program.parts(&variable));
            let last = stepped(ExprKind::Length(channel.clone()).at(span), false);
            let fields =
                parts.iter().map(|part| this.as_target(part.clone()).map(Field::Store)).collect::<Parsed<_>>()?;
            let values = parts.into_iter().map(|part| ExprKind::Variable(part).at(span)).collect();
            let receive = crate::front::promela::syntax::Receive {
                channel: channel.clone(),
                fields,
                is_random: false,
                keeps: false,
            };
            Ok((
                this.counter(span),
                (zero, last),
                vec![Basic::Receive(receive), Basic::Send { channel, values, is_sorted: false }],
            ))
        })?;
        let Stmt { text, span, .. } = self.stmt_since(start, StmtKind::Break);
        self.tokens.eat(";");
        let made =
            |this: &Self, basic, words: &str| this.made_up(StmtKind::Basic(basic), format!("{text}: {words}"), span);
        let (value, target) = (self.as_value(counter.clone())?, self.as_target(counter)?);
        let mut round =
            vec![made(self, Basic::Condition(Expr::binary(Operator::LessOrEqual, value.clone(), high)), "goes on")];
        round.extend(rotation.into_iter().map(|basic| made(self, basic, "next message")));
        round.extend(self.braced()?);
        round.push(made(self, Basic::Assign(target.clone(), stepped(value, true)), "counts"));
        let exit = vec![made(self, Basic::Else, "ends"), self.made_up(StmtKind::Break, "break".into(), span)];
        let choice = self.made_up(StmtKind::Choice { repeats: true, options: vec![round, exit] }, text.clone(), span);
        Ok(vec![made(self, Basic::Assign(target, low), "starts"), choice])
    }

    fn counter(&mut self, span: Span) -> Reference {
        let (name, base) = (Name { text: "position".into(), span }, Base::Number(crate::ir::Bounds::STORABLE));
        let leaves =
            vec![Leaf { path: name.text.to_string(), lengths: Vec::new(), base, initial: Initial::Values(Vec::new()) }];
        self.program.variables.push(Declared { name, base, length: None, owner: self.owner, is_hidden: false, leaves });
        self.program.whole(self.program.variables.len() - 1, span)
    }

    fn select(&mut self) -> Parsed<Vec<Stmt>> {
        let start = self.tokens.position() - 1;
        let (variable, (low, high)) = self.bracketed(|this| Ok((this.reference()?, this.range()?)))?;
        let Stmt { text, span, .. } = self.stmt_since(start, StmtKind::Break);
        let made = |this: &Self, kind| this.made_up(kind, text.clone(), span);
        let (value, target) = (self.as_value(variable.clone())?, self.as_target(variable)?);
        let assign = |this: &Self, value| made(this, StmtKind::Basic(Basic::Assign(target.clone(), value)));
        if low.constant().zip(high.constant()).is_some_and(|(low, high)| low > high) {
            return Err(Diagnostic::at(span, "this range is empty"));
        }
        if let [_, _, name, _, first, _, last, _] = self.tokens.slice(start..self.tokens.position())
            && let (Kind::Number(first), Kind::Number(last)) = (first.kind, last.kind)
            && last - first <= WIDEST_CHOICE
            && !name.text.contains('_')
            && self.inlines.open.is_empty()
        {
            let options = (first..=last).map(|number| vec![assign(self, ExprKind::Number(number).at(span))]).collect();
            return Ok(vec![made(self, StmtKind::Choice { repeats: false, options })]);
        }
        let test = made(self, StmtKind::Basic(Basic::Condition(Expr::binary(Operator::Less, value.clone(), high))));
        let options = vec![vec![test, assign(self, stepped(value, true))], vec![made(self, StmtKind::Break)]];
        Ok(vec![assign(self, low), made(self, StmtKind::Choice { repeats: true, options })])
    }
}

fn stepped(value: Expr, is_up: bool) -> Expr {
    let one = ExprKind::Number(1).at(value.span);
    Expr::binary(if is_up { Operator::Add } else { Operator::Subtract }, value, one)
}
