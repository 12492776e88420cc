//! A place in a formula's text. There is no lexer, since the language's own tokens are not known here.

use super::Dialect;
use crate::source::{Diagnostic, FileId, Sources, Span, parsing};

#[derive(Clone)]
pub struct Cursor<'t> {
    /// The file, up to the formula's end.
    text: &'t str,
    file: FileId,
    dialect: &'t Dialect,
    /// Where the last piece that was read ends.
    end: usize,
    /// Inside a modality, `*` is no comment.
    pub reads_comments: bool,
}

pub fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The word that a text starts with, or nothing.
pub fn first_word(text: &str) -> &str {
    let length = text.find(|own| !is_in_word(own) && own != '\'').unwrap_or(text.len());
    if text.starts_with(is_in_word) { &text[..length] } else { "" }
}

impl<'t> Cursor<'t> {
    pub fn new(sources: &'t Sources, span: Span, dialect: &'t Dialect) -> Self {
        let text = &sources.text(span.file)[..span.end as usize];
        Self { text, file: span.file, dialect, end: span.start as usize, reads_comments: true }
    }

    /// The text from the next piece on.
    pub fn rest(&self) -> &'t str {
        let mut rest = self.attached();
        loop {
            rest = rest.trim_start_matches(|own: char| own.is_whitespace() || own == '\u{FEFF}');
            let before = &self.text[..self.text.len() - rest.len()];
            let is_repetition =
                rest.starts_with('*') && before.ends_with(|last| is_in_word(last) || ")\"-".contains(last));
            rest = match self.dialect.block_comment {
                _ if !self.reads_comments => return rest,
                Some((open, close)) if let Some(inside) = rest.strip_prefix(open) => {
                    inside.split_once(close).map_or("", |(_, after)| after)
                }
                _ if self.dialect.line_comments.iter().any(|open| rest.starts_with(open)) && !is_repetition => {
                    rest.trim_start_matches(|own| own != '\n' && own != '\r')
                }
                _ => return rest,
            };
        }
    }

    /// The text right after the last piece.
    pub fn attached(&self) -> &'t str {
        &self.text[self.end..]
    }

    /// Where the next piece starts.
    pub fn start(&self) -> usize {
        self.text.len() - self.rest().len()
    }

    pub fn since(&self, start: usize) -> Span {
        Span::new(self.file, start.min(self.end)..self.end)
    }

    pub fn is_at_end(&self) -> bool {
        self.rest().is_empty()
    }

    pub fn word(&self) -> &'t str {
        first_word(self.rest())
    }

    /// A word, a text in quotes, or one character.
    pub fn piece(&self) -> &'t str {
        let rest = self.rest();
        let quoted = rest.strip_prefix('"').and_then(|inside| inside.find('"')).map(|length| length + 2);
        &rest[..quoted.unwrap_or(self.word().len().max(rest.ceil_char_boundary(1)))]
    }

    pub fn advance(&mut self, length: usize) {
        self.end = self.start() + length;
    }

    pub fn skip_piece(&mut self) {
        self.advance(self.piece().len());
    }

    /// The cursor after the next piece.
    pub fn next(&self) -> Self {
        let mut next = self.clone();
        next.skip_piece();
        next
    }

    /// Skips a piece, or a pair of brackets with all that is between them.
    pub fn skip_group(&mut self) -> Result<(), Diagnostic> {
        let (start, mut depth) = (self.here(), 0);
        loop {
            match self.piece() {
                "" => return Err(Diagnostic::at(start, "this bracket is never closed")),
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth -= 1,
                word if self.dialect.quantifiers_end => match &*word.to_lowercase() {
                    "forall" | "exists" => depth += 1,
                    "end" | "endforall" | "endexists" => depth -= 1,
                    _ => {}
                },
                _ => {}
            }
            self.skip_piece();
            if depth <= 0 {
                return Ok(());
            }
        }
    }

    pub fn sees(&self, text: &str) -> bool {
        if text.starts_with(is_in_word) { self.word() == text } else { self.rest().starts_with(text) }
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let is_there = self.sees(text);
        if is_there {
            self.advance(text.len());
        }
        is_there
    }

    /// The first of some symbols or words that is next. A word of several letters may be in any case.
    pub fn eat_any(&mut self, texts: &[&'static str]) -> Option<&'static str> {
        let found =
            texts.iter().find(|text| self.sees(text) || (text.len() > 1 && self.word().eq_ignore_ascii_case(text)))?;
        self.advance(found.len());
        Some(found)
    }

    pub fn expect(&mut self, text: &str) -> Result<(), Diagnostic> {
        if self.eat(text) { Ok(()) } else { Err(self.unexpected(&format!("`{text}`"))) }
    }

    pub fn name(&mut self) -> Result<Span, Diagnostic> {
        let (span, is_name) = (self.here(), !self.word().is_empty());
        is_name.then(|| self.skip_piece()).map(|()| span).ok_or_else(|| self.unexpected("a name"))
    }

    fn here(&self) -> Span {
        if self.is_at_end() { self.since(self.end) } else { self.next().since(self.start()) }
    }

    pub fn unexpected(&self, expected: &str) -> Diagnostic {
        parsing::unexpected(Some(self.piece()).filter(|piece| !piece.is_empty()), vec![expected.into()], self.here())
    }
}
