//! Tokens, and a place among them, for the languages whose grammar depends on what has been read so far.

use std::ops::Range;
use std::sync::Arc;

use super::parsing::{self, MAX_NESTING};
use super::{Diagnostic, Span};

pub type Parsed<T> = Result<T, Diagnostic>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    /// An operator, a bracket or a reserved word, in the first of its spellings.
    Symbol,
    Number(i64),
    /// A text without its quotes.
    Text,
    End,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub text: Arc<str>,
    pub span: Span,
    pub starts_line: bool,
    /// White space or a comment comes before it.
    pub is_spaced: bool,
}

#[derive(Clone, Debug)]
pub struct Name {
    pub text: Arc<str>,
    pub span: Span,
}

impl Token {
    pub fn is(&self, symbol: &str) -> bool {
        self.kind == Kind::Symbol && &*self.text == symbol
    }

    pub fn is_word(&self, word: &str) -> bool {
        self.kind == Kind::Name && &*self.text == word
    }
}

impl Span {
    /// From the start of this to the end of a later one. If that is elsewhere, just this.
    pub fn to(self, last: Self) -> Self {
        if self.file == last.file && self.end <= last.end { Self { end: last.end, ..self } } else { self }
    }
}

/// Some tokens as text on one line.
pub fn spelling<'t>(tokens: impl IntoIterator<Item = &'t Token>) -> String {
    let mut text = String::new();
    for token in tokens {
        let quote = if token.kind == Kind::Text { "\"" } else { "" };
        text.extend([if token.is_spaced && !text.is_empty() { " " } else { "" }, quote, &token.text, quote]);
    }
    text
}

/// How far a block comment goes on after its opening, if it is closed.
pub fn rest_of_comment(text: &str) -> Option<usize> {
    text.find("*/").map(|length| length + 2)
}

pub fn open_comment(span: Span) -> Diagnostic {
    Diagnostic::at(span, "this comment is never closed").hint("add the missing `*/`")
}

pub struct Stream {
    /// The last is the end.
    tokens: Vec<Token>,
    next: usize,
    pub depth: usize,
}

impl Stream {
    /// `whole` is the text that the tokens come from.
    pub fn new(mut tokens: Vec<Token>, whole: Span) -> Self {
        let last = tokens.last().map_or(Span { end: whole.start, ..whole }, |token| token.span);
        tokens.push(Token {
            kind: Kind::End,
            text: "".into(),
            span: Span { start: last.end, ..last },
            starts_line: false,
            is_spaced: false,
        });
        Self { tokens, next: 0, depth: 0 }
    }

    pub fn peek(&self) -> &Token {
        self.ahead(0)
    }

    pub fn ahead(&self, distance: usize) -> &Token {
        &self.tokens[(self.next + distance).min(self.tokens.len() - 1)]
    }

    /// The token that was read last.
    pub fn last(&self) -> &Token {
        &self.tokens[self.next.saturating_sub(1)]
    }

    pub fn position(&self) -> usize {
        self.next
    }

    pub fn rewind(&mut self, position: usize) {
        self.next = position;
    }

    pub fn slice(&self, range: Range<usize>) -> &[Token] {
        &self.tokens[range]
    }

    pub fn is_at_end(&self) -> bool {
        self.peek().kind == Kind::End
    }

    pub fn take(&mut self) -> Token {
        let token = self.peek().clone();
        self.next += usize::from(!self.is_at_end());
        token
    }

    pub fn sees(&self, symbol: &str) -> bool {
        self.peek().is(symbol)
    }

    pub fn sees_any(&self, symbols: &[&str]) -> bool {
        symbols.iter().any(|symbol| self.sees(symbol))
    }

    pub fn eat(&mut self, symbol: &str) -> bool {
        self.eat_any(&[symbol]).is_some()
    }

    pub fn eat_any<'s>(&mut self, symbols: &[&'s str]) -> Option<&'s str> {
        symbols.iter().find(|symbol| self.sees(symbol)).inspect(|_| self.next += 1).copied()
    }

    pub fn expect(&mut self, symbol: &str) -> Parsed<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.unexpected(&[&format!("`{symbol}`")])) }
    }

    pub fn expect_end(&self) -> Parsed<()> {
        if self.is_at_end() { Ok(()) } else { Err(self.unexpected(&["an operator", "the end of the text"])) }
    }

    pub fn name(&mut self) -> Parsed<Name> {
        match self.peek().kind {
            Kind::Name => Ok(self.take()).map(|Token { text, span, .. }| Name { text, span }),
            _ => Err(self.unexpected(&["a name"])),
        }
    }

    pub fn text(&mut self) -> Option<Arc<str>> {
        (self.peek().kind == Kind::Text).then(|| self.take().text)
    }

    /// The span from `start` to the last token that was read.
    pub fn since(&self, start: Span) -> Span {
        start.to(self.last().span)
    }

    /// Goes one level deeper. The caller puts `depth` back.
    pub fn descend(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_NESTING { Err(parsing::too_deep(self.peek().span)) } else { Ok(()) }
    }

    pub fn unexpected(&self, expected: &[&str]) -> Diagnostic {
        let Token { kind, text, span, .. } = self.peek();
        let found = if *kind == Kind::Text { format!("\"{text}\"") } else { text.to_string() };
        let expected = expected.iter().map(|own| (*own).into()).collect();
        parsing::unexpected(Some(found).filter(|_| *kind != Kind::End), expected, *span)
    }
}

/// What the parsers that work on a [`Stream`] share.
pub trait Descent: Sized {
    fn stream(&mut self) -> &mut Stream;

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.stream().depth;
        self.stream().descend()?;
        let result = parse(self);
        self.stream().depth = depth;
        result
    }

    fn between<T>(&mut self, open: &str, parse: impl FnOnce(&mut Self) -> Parsed<T>, close: &str) -> Parsed<T> {
        self.stream().expect(open)?;
        let inner = parse(self)?;
        self.stream().expect(close).map(|()| inner)
    }

    /// One or more, with commas between.
    fn commas<T>(&mut self, mut parse: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![parse(self)?];
        while self.stream().eat(",") {
            items.push(parse(self)?);
        }
        Ok(items)
    }
}
