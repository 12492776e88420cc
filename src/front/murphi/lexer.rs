//! Murphi's tokens. Reserved words ignore case.

use logos::{Lexer, Logos};

use crate::source::tokens::{self, Kind, Parsed, Stream, Token};
use crate::source::{Diagnostic, Sources, Span, parsing};

/// The words that only one of the dialects reserves are not here, so that they stay good names in the other.
const RESERVED: &str = "alias array assert begin boolean by case clear const do else elsif end endalias endexists \
    endfor endforall endfunction endif endprocedure endrecord endrule endruleset endstartstate endswitch endwhile enum \
    error exists false for forall function if invariant isundefined of procedure put record return rule ruleset \
    scalarset startstate switch then to true type undefine var while";

#[derive(Logos, Clone, Copy)]
#[logos(skip r"[\s\u{FEFF}]")]
enum Piece<'s> {
    #[regex(r"[A-Za-z_][A-Za-z0-9_]*")]
    Word,
    #[regex("[0-9]+|0[xX][0-9a-fA-F]+")]
    Number,
    #[regex("[\"“]", rest_of_text)]
    Text(&'s str),
    #[regex(r"[-+*/%^~&|!:=<>;{},\[\].()?]|:=|\.\.|>=|<=|>>|<<|->|!=|==>|&&|\|\|")]
    #[token("==", |_| "=")]
    #[token("≔", |_| ":=")]
    #[token("≥", |_| ">=")]
    #[token("≤", |_| "<=")]
    #[token("≠", |_| "!=")]
    #[token("→", |_| "->")]
    #[token("⇒", |_| "==>")]
    #[token("¬", |_| "!")]
    #[token("∧", |_| "&&")]
    #[token("∨", |_| "||")]
    #[token("∀", |_| "forall")]
    #[token("∃", |_| "exists")]
    #[token("−", |_| "-")]
    #[token("×", |_| "*")]
    #[regex("÷|∕", |_| "/")]
    Symbol(&'s str),
    #[token("--", |lexer| lexer.bump(lexer.remainder().find(['\n', '\r']).unwrap_or(lexer.remainder().len())))]
    #[token("/*", |lexer| tokens::rest_of_comment(lexer.remainder()).map(|length| lexer.bump(length)))]
    Comment,
}

fn rest_of_text<'s>(lexer: &mut Lexer<'s, Piece<'s>>) -> Option<&'s str> {
    let (rest, mut is_escaped) = (lexer.remainder(), false);
    let (end, quote) = rest.char_indices().find(|(_, own)| {
        let escapes = !is_escaped && *own == '\\';
        !std::mem::replace(&mut is_escaped, escapes) && ['"', '”'].contains(own)
    })?;
    lexer.bump(end + quote.len_utf8());
    Some(&rest[..end])
}

pub fn stream(sources: &Sources, whole: Span) -> Parsed<Stream> {
    let (text, start) = (&sources.text(whole.file)[whole.range()], whole.start as usize);
    let reserved: std::collections::HashSet<_> = RESERVED.split_whitespace().collect();
    let mut found = Vec::new();
    for (piece, range) in Piece::lexer(text).spanned() {
        let (own, span) = (&text[range.clone()], Span::new(whole.file, start + range.start..start + range.end));
        let (kind, text) = match piece {
            Ok(Piece::Comment) => continue,
            Ok(Piece::Word) => {
                reserved.get(&*own.to_lowercase()).map_or((Kind::Name, own), |word| (Kind::Symbol, word))
            }
            Ok(Piece::Number) => (Kind::Number(number(own).ok_or_else(|| too_large(span))?), own),
            Ok(Piece::Text(text)) => (Kind::Text, text),
            Ok(Piece::Symbol(symbol)) => (Kind::Symbol, symbol),
            Err(()) if own == "/*" => return Err(tokens::open_comment(span)),
            Err(()) if ["\"", "“"].contains(&own) => {
                return Err(Diagnostic::at(span, "this text is never closed").hint("add the missing `\"`"));
            }
            Err(()) => return Err(parsing::bad_character(own, span)),
        };
        found.push(Token { kind, text: text.into(), span, starts_line: false, is_spaced: true });
    }
    Ok(Stream::new(found, whole))
}

/// As in Rumur, a leading 0 makes it octal.
fn number(text: &str) -> Option<i64> {
    let value = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => i64::from_str_radix(&text[2..], 16),
        [b'0', ..] => i64::from_str_radix(text, 8),
        _ => text.parse(),
    };
    value.ok().filter(|value| *value < 1 << 61)
}

fn too_large(span: Span) -> Diagnostic {
    Diagnostic::at(span, "this is no number of at most 61 bits").hint("a leading 0 makes a number octal")
}
