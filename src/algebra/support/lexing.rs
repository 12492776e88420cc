//! Callbacks for a logos lexer, and the loop that runs one.

use logos::{Lexer, Logos};

use crate::algebra::{Lexed, Lexeme, SortId};
use crate::source::{FileId, Span};

/// The lexer of one dialect.
pub trait Tokens<'s>: Logos<'s, Source = str, Extras = (), Error = ()> {
    fn lexeme(self) -> Lexeme<'s>;
}

/// `symbol` is how the rules write what has been matched.
pub fn symbol<'s>(lexer: &Lexer<'s, impl Tokens<'s>>, symbol: &'s str) -> Lexeme<'s> {
    Lexeme::Symbol(symbol, lexer.slice())
}

pub fn word<'s>(lexer: &Lexer<'s, impl Tokens<'s>>, sort: SortId) -> Lexeme<'s> {
    Lexeme::Word(sort, lexer.slice())
}

/// Reads on to `close`, or with none to the end of the line.
pub fn comment<'s>(lexer: &mut Lexer<'s, impl Tokens<'s>>, close: Option<&'s str>) -> Lexeme<'s> {
    let (lexeme, length) = Lexeme::comment(lexer.remainder(), close);
    lexer.bump(length);
    lexeme
}

pub fn scan<'s, T: Tokens<'s>>(text: &'s str, file: FileId) -> Lexed<'s> {
    let mut lexed = Lexed::default();
    for (token, mut range) in T::lexer(text).spanned() {
        if token.is_err() {
            range.end = text.ceil_char_boundary(range.start + 1);
        }
        if !lexed.push(token.map_or(Lexeme::Unknown(&text[range.clone()]), T::lexeme), Span::new(file, range)) {
            break;
        }
    }
    lexed
}
