//! Parses what a rule file writes in the algebra's own syntax: rules, clauses, laws and refusals.

use std::cmp::Reverse;

use itertools::Itertools;

use super::grammar::{Grammar, Production, SortKind, Symbol};
use super::lexer::Token;
use super::notation::Notation;
use super::parser::{Expected, Input, Parser, Read, with_article};
use super::rules::Function;
use crate::algebra::{RelationId, Signature, SortId, Tree};
use crate::source::parsing::{self, MAX_NESTING};
use crate::source::{Diagnostic, Span};

/// A clause as it is written.
pub struct Written<T> {
    pub arguments: Vec<Tree>,
    pub premises: Vec<Claim>,
    pub result: T,
    pub span: Span,
}

#[derive(Clone)]
pub struct Transition {
    pub relation: RelationId,
    pub subject: Tree,
    pub label: Option<Tree>,
    pub target: Option<Tree>,
    pub span: Span,
}

#[derive(Clone)]
pub enum Claim {
    Transition(Transition),
    Equal(Tree, Tree),
    /// An element, and a collection.
    Member(Tree, Tree),
    Less(Tree, Tree, bool),
    /// If it is `open`, it may have variables of its own.
    Not {
        claims: Vec<Claim>,
        open: bool,
    },
}

struct Tokens<'t> {
    tokens: &'t [(Token<'t>, Span)],
    text: &'t str,
    notation: &'t Notation,
}

impl Input for Tokens<'_> {
    const IS_RULE: bool = true;

    fn span(&self, position: usize) -> Span {
        let last = self.tokens[self.tokens.len() - 1].1;
        self.tokens.get(position).map_or(Span { start: last.end, ..last }, |(_, span)| *span)
    }

    /// A symbol may be several tokens here, with no space between them.
    fn symbol(&self, text: &str, position: usize) -> Option<usize> {
        let start = self.tokens.get(position)?.1.start as usize;
        let rest = self.tokens[position..].iter().take(text.len()).filter(|_| self.text[start..].starts_with(text));
        rest.into_iter().position(|(_, span)| span.end as usize == start + text.len()).map(|last| position + last + 1)
    }

    fn word(&self, sort: SortId, position: usize) -> Option<&str> {
        match self.tokens.get(position)? {
            (Token::Word(name), _) if self.notation.sort_of_variable(name) == Some(sort) => Some(name),
            _ => None,
        }
    }

    fn number(&self, position: usize) -> Option<&str> {
        if let (Token::Number(digits), _) = self.tokens.get(position)? { Some(digits) } else { None }
    }

    fn allows(&self, _: &Production) -> bool {
        true
    }
}

/// Reads the body of one declaration.
pub struct Reader<'r> {
    parser: Parser<'r, Tokens<'r>>,
    notation: &'r Notation,
    signature: &'r Signature,
    functions: &'r [Function],
}

/// Of several readings, the first of those that reach furthest.
fn longest<T>(readings: impl IntoIterator<Item = Read<T>>) -> Read<T> {
    readings.into_iter().flatten().min_by_key(|(_, end)| Reverse(*end))
}

impl<'r> Reader<'r> {
    pub fn new(
        (notation, signature, functions): (&'r Notation, &'r Signature, &'r [Function]),
        text: &'r str,
        tokens: &'r [(Token<'r>, Span)],
    ) -> Result<Self, Diagnostic> {
        // Each level of nesting takes a token, so this bounds every later recursion too.
        if let Some((_, span)) = tokens.get(10 * MAX_NESTING) {
            return Err(Diagnostic::at(*span, format!("this declaration has more than {} tokens", 10 * MAX_NESTING))
                .hint("break it up"));
        }
        Ok(Self {
            parser: Parser::new(&notation.grammar, Tokens { tokens, text, notation }),
            notation,
            signature,
            functions,
        })
    }

    pub fn rule(mut self) -> Result<Written<Transition>, Diagnostic> {
        let tokens = self.parser.input.tokens;
        let read = (|| {
            let (mut premises, mut position) = (Vec::new(), 0);
            let line = tokens.iter().position(|(token, _)| *token == Token::Line);
            while line.is_some_and(|line| position < line) {
                let (claim, end) = self.claim(self.skip("if", position))?;
                premises.push(claim);
                position = self.skip(",", end);
            }
            let (conclusion, end) = self.transition(line.map_or(0, |line| line + 1), true)?;
            let (conditions, end) = self.conditions(end)?;
            let arguments = vec![conclusion.subject.clone()];
            Some((
                Written {
                    arguments,
                    premises: [premises, conditions].concat(),
                    result: conclusion,
                    span: self.parser.span(0, end),
                },
                end,
            ))
        })();
        self.whole(read)
    }

    pub fn clauses(mut self, index: usize) -> Result<Vec<Written<Result<Tree, String>>>, Diagnostic> {
        let (mut clauses, mut position) = (Vec::new(), 0);
        while let Some((clause, end)) = self.clause(&self.functions[index], position) {
            clauses.push(clause);
            position = end;
        }
        self.whole(Some((clauses, position)))
    }

    pub fn law(mut self) -> Result<Written<Tree>, Diagnostic> {
        let equation = longest(self.sorts_of_terms().into_iter().map(|sort| self.pair(sort, "=", sort, 0)));
        let read = equation.and_then(|((left, result), end)| self.finish(vec![left], result, 0, end));
        self.whole(read)
    }

    pub fn refusal(mut self) -> Result<Written<String>, Diagnostic> {
        let pattern = longest(self.sorts_of_terms().into_iter().map(|sort| self.parser.term(sort, 0, 0)));
        let read = pattern.and_then(|(pattern, end)| {
            let (Written { arguments, premises, span, .. }, end) = self.finish(vec![pattern], (), 0, end)?;
            let (result, end) = self.text_after("because", end)?;
            Some((Written { arguments, premises, result, span }, end))
        });
        self.whole(read)
    }

    fn sorts_of_terms(&self) -> Vec<SortId> {
        self.notation
            .narrowest_first
            .iter()
            .copied()
            .filter(|sort| self.notation.grammar[*sort].kind == SortKind::Terms)
            .collect()
    }

    fn skip(&self, symbol: &str, position: usize) -> usize {
        self.parser.input.symbol(symbol, position).unwrap_or(position)
    }

    fn text_after(&mut self, keyword: &'r str, position: usize) -> Read<String> {
        let position = self.parser.symbol(keyword, position)?;
        match self.parser.input.tokens.get(position) {
            Some((Token::Text(text), _)) => Some(((*text).into(), position + 1)),
            _ => self.parser.symbol("\"…\"", position).and(None),
        }
    }

    fn clause(&mut self, function: &'r Function, start: usize) -> Read<Written<Result<Tree, String>>> {
        let (mut arguments, mut position) = (Vec::new(), self.parser.symbol(&function.name, start)?);
        position = self.parser.symbol("(", position)?;
        for sort in &function.parameters {
            let after_comma = if arguments.is_empty() { position } else { self.parser.symbol(",", position)? };
            let (argument, end) = self.parser.term(*sort, after_comma, 0)?;
            arguments.push(argument);
            position = end;
        }
        position = self.parser.symbol(")", position).and_then(|end| self.parser.symbol("=", end))?;
        let value = self.parser.term(function.result, position, 0).map(|(tree, end)| (Ok(tree), end));
        let (result, end) =
            value.or_else(|| self.text_after("error", position).map(|(message, end)| (Err(message), end)))?;
        self.finish(arguments, result, start, end)
    }

    /// Makes a clause with the conditions that follow.
    fn finish<T>(&mut self, arguments: Vec<Tree>, result: T, start: usize, position: usize) -> Read<Written<T>> {
        let (premises, end) = self.conditions(position)?;
        Some((Written { arguments, premises, result, span: self.parser.span(start, end) }, end))
    }

    fn conditions(&mut self, position: usize) -> Read<Vec<Claim>> {
        self.parser.symbol("if", position).map_or(Some((Vec::new(), position)), |start| self.claims(start, true))
    }

    /// One or more, with commas between.
    fn claims(&mut self, start: usize, is_positive: bool) -> Read<Vec<Claim>> {
        let (mut claims, mut position) = (Vec::new(), start);
        loop {
            let (claim, end) = if is_positive { self.claim(position)? } else { self.simple_claim(position, false)? };
            claims.push(claim);
            match self.parser.symbol(",", end) {
                Some(next) => position = next,
                None => return Some((claims, end)),
            }
        }
    }

    fn claim(&mut self, position: usize) -> Read<Claim> {
        let Some(negated) = self.parser.input.symbol("not", position) else { return self.simple_claim(position, true) };
        let single = self
            .simple_claim(negated, false)
            .map(|(claim, end)| (Claim::Not { open: matches!(claim, Claim::Transition(_)), claims: vec![claim] }, end));
        let several = self.parser.symbol("(", negated).and_then(|inside| {
            let (claims, end) = self.claims(inside, false)?;
            Some((Claim::Not { claims, open: true }, self.parser.symbol(")", end)?))
        });
        longest([single, several])
    }

    fn simple_claim(&mut self, position: usize, with_target: bool) -> Read<Claim> {
        let not = |claim| Claim::Not { claims: vec![claim], open: false };
        let mut readings = vec![self.transition(position, with_target).map(|(own, end)| (Claim::Transition(own), end))];
        let mut attempt = |this: &mut Self, (left, symbol, right), make: &dyn Fn(Tree, Tree) -> Claim| {
            readings
                .push(this.pair(left, symbol, right, position).map(|((left, right), end)| (make(left, right), end)));
        };
        for &sort in &self.notation.narrowest_first {
            attempt(self, (sort, "=", sort), &Claim::Equal);
            attempt(self, (sort, "!=", sort), &|left, right| not(Claim::Equal(left, right)));
            if let SortKind::List(element) | SortKind::Set(element) = self.notation.grammar[sort].kind {
                attempt(self, (element, "in", sort), &Claim::Member);
                attempt(self, (element, "not in", sort), &|element, collection| {
                    not(Claim::Member(element, collection))
                });
            }
        }
        for (symbol, is_reversed, or_equal) in
            [("<", false, false), ("<=", false, true), (">", true, false), (">=", true, true)]
        {
            attempt(self, (Grammar::NUMBER, symbol, Grammar::NUMBER), &|left, right| {
                if is_reversed { Claim::Less(right, left, or_equal) } else { Claim::Less(left, right, or_equal) }
            });
        }
        longest(readings)
    }

    fn pair(&mut self, left: SortId, symbols: &'r str, right: SortId, position: usize) -> Read<(Tree, Tree)> {
        let (left, end) = self.parser.term(left, position, 0)?;
        let end = symbols.split(' ').try_fold(end, |end, symbol| self.parser.symbol(symbol, end))?;
        let (right, end) = self.parser.term(right, end, 0)?;
        Some(((left, right), end))
    }

    /// A negative premise names no target.
    fn transition(&mut self, position: usize, with_target: bool) -> Read<Transition> {
        longest(self.signature.relation_ids().map(|relation| {
            let (declared, symbols): (_, &[Symbol]) = (&self.signature[relation], &self.notation.relations[relation.0]);
            let mut fields = Vec::new();
            let end = self.parser.symbols(
                &symbols[..symbols.len() - usize::from(declared.has_target && !with_target)],
                position,
                &mut fields,
            )?;
            let mut fields = fields.into_iter();
            let (subject, label) = (fields.next()?, declared.has_label.then(|| fields.next()).flatten());
            Some((
                Transition { relation, subject, label, target: fields.next(), span: self.parser.span(position, end) },
                end,
            ))
        }))
    }

    /// What was read, if it is all of the declaration.
    fn whole<T>(self, read: Read<T>) -> Result<T, Diagnostic> {
        match read {
            Some((result, end)) if end == self.parser.input.tokens.len() => Ok(result),
            _ => Err(self
                .parser
                .too_deep
                .map_or_else(|| self.explain(read.map_or(0, |(_, end)| end)), parsing::too_deep)),
        }
    }

    fn explain(&self, reached: usize) -> Diagnostic {
        let (grammar, position) = (&self.notation.grammar, self.parser.furthest.max(reached));
        let (token, span) =
            (|at: usize| self.parser.input.tokens.get(at).map(|(token, _)| *token), self.parser.input.span(position));
        let sort_at = |at: usize| {
            let Token::Word(name) = token(at)? else { return None };
            let result = self.functions.iter().find(|function| function.name == name).map(|function| function.result);
            Some((name, with_article(&grammar[self.notation.sort_of_variable(name).or(result)?].name)))
        };
        let wanted = self
            .parser
            .expected
            .iter()
            .filter_map(|own| if let Expected::Sort(sort) = own { Some(*sort) } else { None });
        let wanted = wanted.map(|sort| with_article(&grammar[sort].name)).collect_vec();
        let is_symbol = |word: &str| {
            grammar.productions.iter().flat_map(|own| Symbol::all_in(&own.symbols)).contains(&Symbol::literal(word))
        };
        match (token(position), sort_at(position)) {
            (_, Some((name, sort))) if (1..4).contains(&wanted.len()) => Diagnostic::at(
                span,
                format!("sort mismatch: `{name}` is {sort}, but {} is needed here", wanted.join(" or ")),
            ),
            (Some(Token::Word(name)), None)
                if !wanted.is_empty() && !is_symbol(name) && !super::notation::RESERVED.contains(&name) =>
            {
                let known = self.functions.iter().map(|function| function.name.as_str());
                Diagnostic::at(span, format!("`{name}` is not declared")).suggest(
                    name,
                    known,
                    format!("give it a sort, as in `var {}: Name`", name.trim_end_matches('\'')),
                )
            }
            (found, _) => {
                let expected = if wanted.len() > 3 {
                    vec!["a premise or a condition".into()]
                } else {
                    self.parser.expectations(str::to_owned)
                };
                let error = parsing::unexpected(found, expected, span);
                match position.checked_sub(1).and_then(sort_at) {
                    Some((name, sort)) => {
                        error.place(self.parser.input.span(position - 1), format!("`{name}` is {sort}"))
                    }
                    None => error,
                }
            }
        }
    }
}
