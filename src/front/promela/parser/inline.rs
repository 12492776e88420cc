//! `inline`: a text that is read again at each call, with the arguments' text in place of the parameters.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use super::Parser;
use crate::front::promela::macros::{MOST_TOKENS, too_many_tokens};
use crate::front::promela::syntax::{Braces, Name, StmtKind, Target};
use crate::source::Diagnostic;
use crate::source::tokens::{Descent, Kind, Parsed, Stream, Token};

#[derive(Default)]
pub struct Inlines {
    declared: HashMap<Arc<str>, Rc<Inline>>,
    /// The calls that are being read, each with where its `return` puts a value.
    pub open: Vec<(Arc<str>, Option<Target>)>,
    tokens: usize,
}

struct Inline {
    parameters: Vec<Name>,
    body: Vec<Token>,
}

impl Parser<'_> {
    pub(super) fn declare_inline(&mut self) -> Parsed<()> {
        let name = self.tokens.name()?;
        let parameters = self.bracketed(|this| {
            if this.tokens.sees(")") { Ok(Vec::new()) } else { this.commas(|this| this.tokens.name()) }
        })?;
        let inline = Rc::new(Inline { parameters, body: self.braced_tokens()? });
        let error = || Diagnostic::at(name.span, format!("`{}` is declared twice", name.text));
        self.inlines.declared.insert(name.text.clone(), inline).map_or(Ok(()), |_| Err(error()))
    }

    /// A pair of braces with all that is between them.
    pub(super) fn braced_tokens(&mut self) -> Parsed<Vec<Token>> {
        self.balanced("{", "}")
    }

    fn balanced(&mut self, open: &str, close: &str) -> Parsed<Vec<Token>> {
        let (start, span, mut depth) = (self.tokens.position(), self.tokens.peek().span, 1);
        self.tokens.expect(open)?;
        while depth > 0 {
            if self.tokens.is_at_end() {
                return Err(
                    Diagnostic::at(span, "this bracket is never closed").hint(format!("add the missing `{close}`"))
                );
            }
            let token = self.tokens.take();
            depth += i32::from(token.is(open)) - i32::from(token.is(close));
        }
        Ok(self.tokens.slice(start..self.tokens.position()).to_vec())
    }

    pub(super) fn sees_call(&self) -> bool {
        self.tokens.peek().kind == Kind::Name
            && self.tokens.ahead(1).is("(")
            && self.inlines.declared.contains_key(&self.tokens.peek().text)
    }

    pub(super) fn call(&mut self, result: Option<Target>) -> Parsed<StmtKind> {
        let (name, bracketed) = (self.tokens.name()?, self.balanced("(", ")")?);
        let (inline, span, mut depth) = (self.inlines.declared[&name.text].clone(), self.tokens.since(name.span), 0);
        let inside = &bracketed[1..bracketed.len() - 1];
        let arguments = inside.split(|token| {
            depth += i32::from(token.is("(") || token.is("[")) - i32::from(token.is(")") || token.is("]"));
            depth == 0 && token.is(",")
        });
        let arguments: Vec<_> = arguments.filter(|_| !inside.is_empty()).collect();
        if arguments.len() != inline.parameters.len() {
            let (wanted, given) = (inline.parameters.len(), arguments.len());
            return Err(Diagnostic::at(span, format!("`{}` takes {wanted} arguments, but gets {given}", name.text)));
        }
        if self.inlines.open.iter().any(|(own, _)| *own == name.text) {
            return Err(Diagnostic::at(span, format!("`{}` calls itself", name.text))
                .hint("an `inline` is written out where it is called"));
        }
        let mut body = Vec::new();
        for token in &inline.body {
            match inline.parameters.iter().position(|own| token.is_word(&own.text)) {
                Some(index) => body.extend(arguments[index].iter().enumerate().map(|(position, own)| Token {
                    span: token.span,
                    starts_line: position == 0 && token.starts_line,
                    is_spaced: if position == 0 { token.is_spaced } else { own.is_spaced },
                    ..own.clone()
                })),
                None => body.push(token.clone()),
            }
            if self.inlines.tokens + body.len() > MOST_TOKENS {
                return Err(too_many_tokens(span));
            }
        }
        self.inlines.tokens += body.len();
        self.inlines.open.push((name.text, result));
        let mut inner = Stream::new(body, span);
        inner.depth = self.tokens.depth;
        let outer = std::mem::replace(&mut self.tokens, inner);
        self.is_at_start = false;
        let stmts = self
            .braced()
            .map_err(|error| if error.places.len() < 4 { error.place(span, "in this call") } else { error });
        self.tokens = outer;
        self.inlines.open.pop();
        Ok(StmtKind::Block(Braces::Plain, stmts?))
    }
}
