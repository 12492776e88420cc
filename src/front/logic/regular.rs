//! Parses what stands inside a modality.

use super::cursor::Cursor;
use super::syntax::{Actions, Regular};
use crate::source::parsing::{MAX_NESTING, too_deep};
use crate::source::{Diagnostic, Span};

/// These end the name of an action. A name with one of them in it goes in quotes.
const MARKS: &str = ",.|*+<>[](){}\";";

pub fn choice(cursor: &mut Cursor, depth: usize) -> Result<Regular, Diagnostic> {
    let mut options = vec![sequence(cursor, depth)?];
    while cursor.eat_any(&["||", "|", "+"]).is_some() {
        options.push(sequence(cursor, depth)?);
    }
    Ok(if options.len() == 1 { options.remove(0) } else { Regular::Choice(options) })
}

fn sequence(cursor: &mut Cursor, depth: usize) -> Result<Regular, Diagnostic> {
    let mut parts = vec![repeated(cursor, depth)?];
    while cursor.eat(".") {
        parts.push(repeated(cursor, depth + parts.len())?);
    }
    Ok(if parts.len() == 1 { parts.remove(0) } else { Regular::Sequence(parts) })
}

fn repeated(cursor: &mut Cursor, depth: usize) -> Result<Regular, Diagnostic> {
    if depth > MAX_NESTING {
        return Err(too_deep(cursor.next().since(cursor.start())));
    }
    let way = if cursor.eat("(") {
        let inner = choice(cursor, depth + 1)?;
        cursor.expect(")").map(|()| inner)?
    } else {
        Regular::Step(actions(cursor)?)
    };
    // Before an operand, `+` is a choice.
    let at_least_once = cursor.sees("+") && cursor.next().rest().starts_with(['.', '|', '+', ')', ']', '>']);
    if at_least_once || cursor.sees("*") {
        cursor.skip_piece();
        return Ok(Regular::Repeat { way: way.into(), at_least_once });
    }
    Ok(way)
}

pub fn actions(cursor: &mut Cursor) -> Result<Actions, Diagnostic> {
    let start = cursor.start();
    if let Some(word) = cursor.eat_any(&["true", "false"]) {
        return Ok(Actions { is_complement: word == "true", names: Vec::new(), span: cursor.since(start) });
    }
    let (is_complement, is_braced) = (cursor.eat_any(&["-", "!", "~"]).is_some(), cursor.eat("{"));
    let mut names = Vec::from_iter(name(cursor)?);
    while !names.is_empty() && cursor.eat(",") {
        names.push(name(cursor)?.ok_or_else(|| cursor.unexpected("an action"))?);
    }
    match is_braced {
        true => cursor.expect("}")?,
        false if names.is_empty() && !is_complement => return Err(cursor.unexpected("an action, or `-` for any")),
        false => {}
    }
    Ok(Actions { is_complement, names, span: cursor.since(start) })
}

fn name(cursor: &mut Cursor) -> Result<Option<Span>, Diagnostic> {
    let start = cursor.start();
    if cursor.piece().len() > 2 && cursor.sees("\"") {
        cursor.skip_piece();
        let quoted = cursor.since(start);
        return Ok(Some(Span { start: quoted.start + 1, end: quoted.end - 1, ..quoted }));
    }
    let rest = cursor.rest();
    match rest.find(|own: char| own.is_whitespace() || MARKS.contains(own)).unwrap_or(rest.len()) {
        0 => return Ok(None),
        length => cursor.advance(length),
    }
    while let Some(next @ ('(' | '[' | '!' | '?')) = cursor.attached().chars().next() {
        if "([".contains(next) { cursor.skip_group()? } else { cursor.advance(1) }
    }
    Ok(Some(cursor.since(start)))
}
