//! Promela's grammar, which depends on what names stand for. This part has what stands at the top of a file.

mod declare;
mod expr;
mod inline;
mod stmt;

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use super::syntax::{Expr, Global, Name, Proctype, Program, Purpose};
use crate::source::tokens::{Descent, Kind, Parsed, Stream, Token};
use crate::source::{Diagnostic, Sources, Span};

/// Spin's limit.
pub const MOST_PROCESSES: usize = 255;

struct Parser<'p> {
    sources: &'p Sources,
    tokens: Stream,
    program: &'p mut Program,
    inlines: inline::Inlines,
    /// The proctype or the claim that is being read.
    owner: Option<usize>,
    /// The local variables in sight, innermost last.
    locals: Vec<usize>,
    scope: Arc<[usize]>,
    scopes: usize,
    /// No statement has come yet, so a declaration is no step.
    is_at_start: bool,
    /// How many round brackets are open. Inside them, a line's end does not end a statement.
    brackets: usize,
    is_in_formula: bool,
    /// `>` closes a receive.
    is_in_angles: bool,
    /// Each `run`: its proctype, how many values it gives, and where.
    runs: Vec<(usize, usize, Span)>,
}

impl Descent for Parser<'_> {
    fn stream(&mut self) -> &mut Stream {
        &mut self.tokens
    }
}

pub fn program(sources: &Sources, tokens: Vec<Token>, whole: Span) -> Parsed<Program> {
    let mut program = Program::default();
    program.mtypes.insert("".into(), Vec::new());
    let heads = tokens
        .iter()
        .tuple_windows()
        .filter(|(word, name)| (word.is("proctype") || word.is("D_proctype")) && name.kind == Kind::Name);
    let names = heads.map(|(_, name)| Name { text: name.text.clone(), span: name.span }).collect_vec();
    let mut parser = Parser::new(sources, tokens, whole, &mut program);
    for name in names {
        let number = parser.add_proctype(name.clone(), Purpose::Process);
        parser.define(&name, Global::Proctype(number))?;
    }
    parser.units()?;
    Ok(program)
}

/// A condition of the preprocessor.
pub fn constant(sources: &Sources, tokens: Vec<Token>, end: Span) -> Parsed<i64> {
    let mut program = Program::default();
    let mut parser = Parser::new(sources, tokens, end, &mut program);
    parser.constant().and_then(|value| parser.tokens.expect_end().map(|()| value))
}

/// A part of a formula.
pub fn condition(sources: &Sources, tokens: Vec<Token>, whole: Span, program: &mut Program) -> Parsed<Expr> {
    let mut parser = Parser::new(sources, tokens, whole, program);
    parser.is_in_formula = true;
    parser.expr().and_then(|condition| parser.tokens.expect_end().map(|()| condition))
}

impl<'p> Parser<'p> {
    fn new(sources: &'p Sources, tokens: Vec<Token>, whole: Span, program: &'p mut Program) -> Self {
        let (inlines, locals, runs) = Default::default();
        Self {
            sources,
            tokens: Stream::new(tokens, whole),
            program,
            inlines,
            owner: None,
            locals,
            scope: [].into(),
            scopes: 0,
            is_at_start: true,
            brackets: 0,
            is_in_formula: false,
            is_in_angles: false,
            runs,
        }
    }

    fn define(&mut self, name: &Name, meaning: Global) -> Parsed<()> {
        let error = || {
            Diagnostic::at(name.span, format!("`{}` is declared twice", name.text))
                .hint("give one of them another name")
        };
        self.program.globals.insert(name.text.clone(), meaning).map_or(Ok(()), |_| Err(error()))
    }

    fn global(&self, token: &Token) -> Option<Global> {
        let is_shadowed = || self.locals.iter().any(|local| self.program.variables[*local].name.text == token.text);
        self.program.globals.get(&token.text).copied().filter(|_| token.kind == Kind::Name && !is_shadowed())
    }

    fn add_proctype(&mut self, name: Name, purpose: Purpose) -> usize {
        let (end, parameters, body) = (name.span, Vec::new(), Vec::new());
        let proctype = Proctype {
            name,
            purpose,
            is_deterministic: false,
            is_run: false,
            priority: 1,
            provided: None,
            parameters,
            body,
            end,
        };
        self.program.proctypes.push(proctype);
        self.program.proctypes.len() - 1
    }

    fn units(&mut self) -> Parsed<()> {
        // A formula may name what is declared after it.
        let (mut formulas, mut unnamed) = (Vec::new(), HashMap::<&str, usize>::new());
        let mut optional_name = |this: &mut Self, word: &'static str| {
            let (span, count) = (this.tokens.last().span, unnamed.entry(word).or_default());
            this.tokens.name().unwrap_or_else(|_| Name {
                text: format!("{word}_{}", std::mem::replace(count, *count + 1)).into(),
                span,
            })
        };
        while !self.tokens.is_at_end() {
            let here = |this: &Self| Name { text: this.tokens.last().text.clone(), span: this.tokens.last().span };
            match self.tokens.eat_any(&[";", "typedef", "inline", "ltl", "never", "trace", "notrace", "init"]) {
                Some(";") => {}
                Some("typedef") => self.typedef()?,
                Some("inline") => self.declare_inline()?,
                Some("ltl") => {
                    formulas.push((optional_name(self, "ltl"), self.tokens.position()));
                    self.braced_tokens()?;
                }
                Some("never") => {
                    let name = optional_name(self, "never");
                    self.unit(name, Purpose::Never).map(drop)?;
                }
                Some("init") => {
                    let number = self.unit(here(self), Purpose::Process)?;
                    self.activate(number, 1)?;
                }
                Some(word) => {
                    self.unit(here(self), if word == "trace" { Purpose::Trace } else { Purpose::NoTrace }).map(drop)?
                }
                None if self.tokens.sees_any(&["active", "proctype", "D_proctype"]) => self.proctype()?,
                None if self.sees_declaration() => self.declaration().map(drop)?,
                None => {
                    return Err(self.tokens.unexpected(&[
                        "a declaration",
                        "`proctype`",
                        "`active`",
                        "`init`",
                        "`inline`",
                        "`ltl`",
                        "`never`",
                    ]));
                }
            }
        }
        self.is_in_formula = true;
        for (name, position) in formulas {
            self.tokens.rewind(position);
            let formula = self.between("{", |this| this.expr().inspect(|_| _ = this.tokens.eat(";")), "}")?;
            self.program.formulas.push((name, formula));
        }
        self.check_runs()
    }

    fn check_runs(&self) -> Parsed<()> {
        for &(proctype, given, span) in &self.runs {
            let Proctype { name, parameters, .. } = &self.program.proctypes[proctype];
            if given != parameters.len() {
                let error = Diagnostic::at(
                    span,
                    format!("`{}` takes {} values, but gets {given}", name.text, parameters.len()),
                );
                return Err(error.place(name.span, "declared here"));
            }
        }
        Ok(())
    }

    fn activate(&mut self, proctype: usize, count: usize) -> Parsed<()> {
        if self.program.active.len() + count > MOST_PROCESSES {
            let span = self.program.proctypes[proctype].name.span;
            return Err(Diagnostic::at(span, format!("there are more than {MOST_PROCESSES} processes")));
        }
        self.program.active.extend(std::iter::repeat_n(proctype, count));
        Ok(())
    }

    fn proctype(&mut self) -> Parsed<()> {
        let count = match self.tokens.eat("active") {
            true if self.tokens.sees("[") => self.between("[", |this| this.size(0), "]")?,
            is_active => is_active.into(),
        };
        let word =
            self.tokens.eat_any(&["proctype", "D_proctype"]).ok_or_else(|| self.tokens.unexpected(&["`proctype`"]))?;
        let Some(Global::Proctype(number)) = self.global(self.tokens.peek()) else {
            return Err(self.tokens.unexpected(&["a name"]));
        };
        self.tokens.take();
        (self.owner, self.program.proctypes[number].is_deterministic) = (Some(number), word != "proctype");
        self.tokens.expect("(")?;
        while !self.tokens.eat(")") {
            self.declaration()?;
            self.tokens.eat(";");
        }
        let wholes =
            self.locals.iter().map(|local| self.program.whole(*local, self.program.variables[*local].name.span));
        self.program.proctypes[number].parameters = wholes.flat_map(|whole| self.program.parts(&whole)).collect();
        for parameter in &self.program.proctypes[number].parameters {
            self.program.assigned.insert((parameter.variable, parameter.leaf));
        }
        self.body(number)?;
        self.activate(number, count)
    }

    fn unit(&mut self, name: Name, purpose: Purpose) -> Parsed<usize> {
        let is_alike = |own: &&Proctype| {
            own.name.text == name.text
                || [own.purpose, purpose].iter().all(|own| matches!(own, Purpose::Trace | Purpose::NoTrace))
        };
        if let Some(earlier) = self.program.proctypes.iter().find(is_alike) {
            return Err(Diagnostic::at(name.span, format!("there is a `{}` already", earlier.name.text))
                .place(earlier.name.span, "here"));
        }
        let number = self.add_proctype(name, purpose);
        self.owner = Some(number);
        self.body(number).map(|()| number)
    }

    fn body(&mut self, number: usize) -> Parsed<()> {
        let priority = self.priority()?;
        let provided = self.tokens.eat("provided").then(|| self.bracketed(Self::expr)).transpose()?;
        let body = self.braced()?;
        let proctype = &mut self.program.proctypes[number];
        (proctype.priority, proctype.provided, proctype.body, proctype.end) =
            (priority, provided, body, self.tokens.last().span);
        (self.owner, self.locals, self.is_at_start) = (None, Vec::new(), true);
        Ok(())
    }

    fn priority(&mut self) -> Parsed<i64> {
        if !self.tokens.eat("priority") {
            return Ok(1);
        }
        self.program.uses.priorities = true;
        let (span, priority) = (self.tokens.peek().span, self.constant()?);
        if (0..=255).contains(&priority) {
            Ok(priority.max(1))
        } else {
            Err(Diagnostic::at(span, "a priority is from 1 to 255"))
        }
    }

    fn bracketed<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.enclosed("(", parse, ")")
    }

    fn enclosed<T>(&mut self, open: &str, parse: impl FnOnce(&mut Self) -> Parsed<T>, close: &str) -> Parsed<T> {
        let outer = (self.brackets, std::mem::take(&mut self.is_in_angles));
        self.brackets += 1;
        let inner = self.between(open, parse, close);
        (self.brackets, self.is_in_angles) = outer;
        inner
    }
}
