//! The macros of the C preprocessor. What one expands to seems to stand where it is used.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use super::lexer;
use crate::source::parsing::{MAX_NESTING, too_deep};
use crate::source::tokens::{Kind, Parsed, Token, spelling};
use crate::source::{Diagnostic, Sources, Span};

/// How many tokens macros, included files and `inline` may each add to a model.
pub const MOST_TOKENS: usize = 3_000_000;

#[derive(Clone)]
pub struct Macro {
    /// `None` if it is used without brackets.
    parameters: Option<Vec<Arc<str>>>,
    is_variadic: bool,
    body: Vec<Token>,
}

pub type Macros = HashMap<Arc<str>, Macro>;

/// The macros whose expansion a token is part of, innermost first. None of them is expanded again.
#[derive(Clone, Default)]
struct Within(Option<Rc<(Arc<str>, Within)>>);

type Marked = (Token, Within);

impl Within {
    fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::successors(self.0.as_ref(), |link| link.1.0.as_ref()).map(|link| &*link.0)
    }
}

pub fn too_many_tokens(span: Span) -> Diagnostic {
    Diagnostic::at(span, format!("this expands to more than {MOST_TOKENS} tokens"))
        .hint("nest fewer macros, files and `inline`s")
}

impl Macro {
    /// The name and the macro that follow `#define`.
    pub fn parse(tokens: &[Token], directive: Span) -> Parsed<(Arc<str>, Self)> {
        let [Token { kind: Kind::Name, text: name, .. }, rest @ ..] = tokens else {
            return Err(Diagnostic::at(directive, "expected the name of a macro"));
        };
        if !rest.first().is_some_and(|open| open.is("(") && !open.is_spaced) {
            return Ok((name.clone(), Self { parameters: None, is_variadic: false, body: rest.to_vec() }));
        }
        let close = rest.iter().position(|token| token.is(")"));
        let close = close.ok_or_else(|| Diagnostic::at(rest[0].span, "this bracket is never closed"))?;
        let parameters = rest[1..close].split(|token| token.is(",")).filter(|_| close > 1).map(|piece| match piece {
            [dots] if dots.is("...") => Ok("__VA_ARGS__".into()),
            [name] | [name, Token { kind: Kind::Symbol, .. }] if name.kind == Kind::Name => Ok(name.text.clone()),
            _ => Err(Diagnostic::at(rest[0].span.to(rest[close].span), "expected the names of parameters")),
        });
        let (parameters, is_variadic) = (Some(parameters.collect::<Parsed<_>>()?), rest[close - 1].is("..."));
        Ok((name.clone(), Self { parameters, is_variadic, body: rest[close + 1..].to_vec() }))
    }
}

pub struct Expander<'e> {
    pub sources: &'e Sources,
    pub macros: &'e Macros,
    /// How many tokens macros have made so far.
    pub made: &'e mut usize,
}

impl Expander<'_> {
    pub fn expand(&mut self, tokens: Vec<Token>) -> Parsed<Vec<Token>> {
        let expanded = self.scan(tokens.into_iter().map(|token| (token, Within::default())).collect(), 0)?;
        Ok(expanded.into_iter().map(|(token, _)| token).collect())
    }

    fn scan(&mut self, mut pending: Vec<Marked>, depth: usize) -> Parsed<Vec<Marked>> {
        let mut done = Vec::new();
        pending.reverse();
        while let Some((token, within)) = pending.pop() {
            let found = self.macros.get(&token.text).filter(|own| {
                let has_bracket = own.parameters.is_none() || pending.last().is_some_and(|(next, _)| next.is("("));
                token.kind == Kind::Name && has_bracket && within.names().all(|name| *name != *token.text)
            });
            let Some(found) = found else {
                done.push((self.built_in(token), within));
                continue;
            };
            if depth > MAX_NESTING || within.names().count() > MAX_NESTING {
                return Err(too_deep(token.span));
            }
            let (arguments, span) = match &found.parameters {
                Some(parameters) => take_arguments(&mut pending, &token, parameters.len(), found.is_variadic)?,
                None => (Vec::new(), token.span),
            };
            let within = Within(Some(Rc::new((token.text.clone(), within))));
            let first = pending.len();
            for (own, marks) in self.substitute(found, &arguments, span, depth)?.into_iter().rev() {
                // A name that was left alone in an argument, as its own macro's, stays so.
                let is_kept = marks.names().any(|name| *name == *own.text);
                pending.push((Token { span, starts_line: false, ..own }, if is_kept { marks } else { within.clone() }));
            }
            let made = pending.len() - first;
            if let Some((next, _)) = pending.last_mut() {
                next.starts_line = token.starts_line || (made == 0 && next.starts_line);
                next.is_spaced = token.is_spaced || made == 0;
            }
            *self.made += made + 1;
            if *self.made > MOST_TOKENS {
                return Err(too_many_tokens(span));
            }
        }
        Ok(done)
    }

    fn built_in(&self, token: Token) -> Token {
        match &*token.text {
            "__LINE__" if token.kind == Kind::Name => {
                let line = self.sources.position(token.span).line;
                Token { kind: Kind::Number(line as i64), text: line.to_string().into(), ..token }
            }
            "__FILE__" if token.kind == Kind::Name => {
                Token { kind: Kind::Text, text: self.sources.position(token.span).file.into(), ..token }
            }
            _ => token,
        }
    }

    fn substitute(
        &mut self,
        found: &Macro,
        arguments: &[Vec<Marked>],
        span: Span,
        depth: usize,
    ) -> Parsed<Vec<Marked>> {
        let (body, parameters) = (&found.body, found.parameters.as_deref().unwrap_or_default());
        let parameter =
            |token: &Token| parameters.iter().position(|name| token.kind == Kind::Name && *name == token.text);
        let mut expanded = vec![None; arguments.len()];
        let (mut result, mut index, mut last_was_empty): (Vec<Marked>, _, _) = (Vec::new(), 0, true);
        while let Some(token) = body.get(index) {
            let (is_glued, next) = (index > 0 && body[index - 1].is("##"), body.get(index + 1));
            index += 1;
            let mut piece = match (parameter(token), next.and_then(parameter)) {
                _ if token.is("##") => continue,
                (_, Some(quoted)) if token.is("#") => {
                    index += 1;
                    let text = spelling(arguments[quoted].iter().map(|(token, _)| token));
                    vec![(Token { kind: Kind::Text, text: text.into(), ..token.clone() }, Within::default())]
                }
                (Some(own), _) if is_glued || next.is_some_and(|next| next.is("##")) => arguments[own].clone(),
                (Some(own), _) => match &mut expanded[own] {
                    Some(known) => Vec::clone(known),
                    unknown => unknown.insert(self.scan(arguments[own].clone(), depth + 1)?).clone(),
                },
                (None, _) => vec![(token.clone(), Within::default())],
            };
            piece.iter_mut().take(1).for_each(|(first, _)| first.is_spaced = token.is_spaced);
            let is_empty = piece.is_empty();
            if is_glued && is_empty && token.text.starts_with("__VA") {
                result.pop_if(|(comma, _)| comma.is(","));
            } else if let Some((left, _)) = result.pop_if(|_| is_glued && !is_empty && !last_was_empty) {
                let glued = lexer::tokens(&format!("{}{}", left.text, piece[0].0.text), span)?;
                piece.splice(
                    ..1,
                    glued.into_iter().map(|own| (Token { is_spaced: left.is_spaced, ..own }, Within::default())),
                );
            }
            last_was_empty = is_empty && (last_was_empty || !is_glued);
            result.extend(piece);
            if result.len() > MOST_TOKENS {
                return Err(too_many_tokens(span));
            }
        }
        Ok(result)
    }
}

/// Takes a macro's arguments with their brackets off the top of `pending`. Also gives the span of the whole call.
fn take_arguments(
    pending: &mut Vec<Marked>,
    name: &Token,
    count: usize,
    is_variadic: bool,
) -> Parsed<(Vec<Vec<Marked>>, Span)> {
    let (mut arguments, mut current, mut depth) = (Vec::new(), Vec::new(), 0);
    pending.pop();
    let span = loop {
        let (token, within) =
            pending.pop().ok_or_else(|| Diagnostic::at(name.span, "the arguments of this macro are never closed"))?;
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        if depth < 0 {
            break name.span.to(token.span);
        } else if depth == 0 && token.is(",") && !(is_variadic && arguments.len() + 1 == count) {
            arguments.push(std::mem::take(&mut current));
        } else {
            current.push((token, within));
        }
    };
    arguments.extend((count > 0 || !current.is_empty()).then_some(current));
    arguments.extend((is_variadic && arguments.len() + 1 == count).then(Vec::new));
    if arguments.len() != count {
        return Err(Diagnostic::at(
            span,
            format!("`{}` takes {count} arguments, but gets {}", name.text, arguments.len()),
        ));
    }
    Ok((arguments, span))
}
