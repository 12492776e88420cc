//! Promela's tokens, as the preprocessor sees them: every word is a name, and no character is wrong yet.

use logos::Logos;

use crate::source::tokens::{self, Kind, Parsed, Token};
use crate::source::{Diagnostic, Span, parsing};

/// `in` is not here, since it is reserved only in `for`.
const RESERVED: &str = "active assert atomic bit bool break byte c_code c_decl c_expr c_state c_track chan d_step \
    D_proctype do else empty enabled eval false fi for full get_priority goto hidden if init inline int len local ltl \
    mtype nempty never nfull notrace np_ od of pc_value pid printf printm priority proctype provided return run select \
    set_priority short show skip timeout trace true typedef unless unsigned xr xs";
const PUNCTUATION: &str = "-+*/%^~&|!:=<>;{},[].()?@";

#[derive(Logos, Clone, Copy)]
enum Piece {
    #[regex(r"[ \t\x0B\x0C\u{A0}\u{FEFF}]|\\[ \t]*(\r\n|\n|\r)")]
    #[token("//", |lexer| lexer.bump(rest_of_line(lexer.remainder())))]
    #[token("/*", |lexer| tokens::rest_of_comment(lexer.remainder()).map(|length| lexer.bump(length)))]
    Space,
    #[regex(r"[\n\r]")]
    Line,
    #[regex(r"[A-Za-z_][A-Za-z0-9_]*")]
    Word,
    #[regex("[0-9][A-Za-z0-9_]*")]
    Number,
    #[regex(r"'([ -&(-\[\]-~]|\\[ -~])'")]
    Character,
    #[token("\"", |lexer| rest_of_text(lexer.remainder()).map(|length| lexer.bump(length)))]
    Text,
    #[regex(r"::|->|--|\+\+|<<|>>|<=|>=|==|!=|!!|\?\?|&&|\|\||\.\.|\.\.\.|##")]
    Symbol,
}

/// A backslash at the end of a line carries a comment on to the next.
fn rest_of_line(text: &str) -> usize {
    let is_continued = |end: usize| text[..end].trim_end_matches([' ', '\t', '\r']).ends_with('\\');
    text.match_indices(['\n', '\r']).map(|(end, _)| end).find(|end| !is_continued(*end)).unwrap_or(text.len())
}

fn rest_of_text(text: &str) -> Option<usize> {
    let mut is_escaped = false;
    let (end, last) = text.char_indices().find(|(_, own)| {
        let escapes = (!is_escaped && *own == '\\') || (is_escaped && *own == '\r');
        !std::mem::replace(&mut is_escaped, escapes) && ['"', '\n'].contains(own)
    })?;
    (last == '"').then_some(end + 1)
}

/// `text` is what stands at `whole`, or what is to seem so.
pub fn tokens(text: &str, whole: Span) -> Parsed<Vec<Token>> {
    let (mut found, mut starts_line, mut is_spaced) = (Vec::new(), true, true);
    let is_in_place = text.len() == whole.range().len();
    for (piece, range) in Piece::lexer(text).spanned() {
        let (own, start) = (&text[range.clone()], whole.start as usize);
        let span = if is_in_place { Span::new(whole.file, start + range.start..start + range.end) } else { whole };
        let (kind, text) = match piece {
            Ok(Piece::Space | Piece::Line) => {
                (starts_line, is_spaced) = (starts_line || matches!(piece, Ok(Piece::Line)), true);
                continue;
            }
            Ok(Piece::Word) => (Kind::Name, own),
            Ok(Piece::Number) => (number(own).map_or(Kind::Symbol, Kind::Number), own),
            Ok(Piece::Character) => (Kind::Number(character(&own.as_bytes()[1..]).into()), own),
            Ok(Piece::Text) => (Kind::Text, &own[1..own.len() - 1]),
            Err(()) if own == "/*" => return Err(tokens::open_comment(span)),
            Ok(Piece::Symbol) | Err(()) => (Kind::Symbol, own),
        };
        found.push(Token { kind, text: text.into(), span, starts_line, is_spaced });
        (starts_line, is_spaced) = (false, false);
    }
    Ok(found)
}

fn number(text: &str) -> Option<i64> {
    let digits = text.trim_end_matches(['u', 'U', 'l', 'L']);
    let hexadecimal = digits.strip_prefix("0x").or(digits.strip_prefix("0X"));
    let value = hexadecimal.map_or_else(|| digits.parse(), |digits| u32::from_str_radix(digits, 16));
    value.ok().map(|value| (value as i32).into())
}

fn character(text: &[u8]) -> u8 {
    match text {
        [b'\\', b'n', ..] => b'\n',
        [b'\\', b'r', ..] => b'\r',
        [b'\\', b't', ..] => b'\t',
        [b'\\', b'f', ..] => 0x0C,
        [b'\\', other, ..] | [other, ..] => *other,
        [] => 0,
    }
}

/// Makes tokens that the preprocessor is done with fit for the parser.
pub fn finish(tokens: &mut [Token]) -> Parsed<()> {
    let reserved: std::collections::HashSet<_> = RESERVED.split_whitespace().collect();
    for Token { kind, text, span, .. } in tokens {
        match *kind {
            Kind::Name if text.starts_with("c_") && reserved.contains(&**text) => {
                let error = Diagnostic::at(*span, format!("embedded C (`{text}`) is not supported"));
                return Err(error.hint("a model never runs code: write this part in Promela"));
            }
            Kind::Name if reserved.contains(&**text) => *kind = Kind::Symbol,
            Kind::Symbol if text.starts_with(|first: char| first.is_ascii_digit()) => {
                return Err(Diagnostic::at(*span, format!("`{text}` is no number of 32 bits")));
            }
            Kind::Symbol if &**text == "\"" => {
                return Err(Diagnostic::at(*span, "this text is never closed").hint("add the missing `\"`"));
            }
            Kind::Symbol if !text.chars().all(|own| PUNCTUATION.contains(own)) => {
                return Err(parsing::bad_character(text, *span));
            }
            _ => {}
        }
    }
    Ok(())
}
