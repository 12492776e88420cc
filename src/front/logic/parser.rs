//! Parses a formula. Whatever is not a connective or an operator is left as the language's text.

use std::collections::HashMap;

use super::cursor::{Cursor, is_in_word};
use super::syntax::{Actions, Kind, Regular, Syntax};
use super::{Definition, Dialect, regular};
use crate::source::parsing::{MAX_NESTING, too_deep};
use crate::source::{Diagnostic, Sources};

const IFF: [&str; 2] = ["<->", "<=>"];
const IMPLIES: [&str; 2] = ["->", "=>"];
const BINARY: [&str; 6] = ["U", "W", "R", "V", "S", "T"];
const OR: [&str; 4] = ["||", "|", "\\/", "or"];
const AND: [&str; 4] = ["&&", "&", "/\\", "and"];
const CLOSERS: [&str; 5] = [")", "]", "}", ",", ";"];

type Parsed = Result<Syntax, Diagnostic>;

pub struct Parser<'p> {
    sources: &'p Sources,
    cursor: Cursor<'p>,
    dialect: &'p Dialect,
    macros: &'p HashMap<&'p str, &'p Definition>,
    /// The parameters, and the variables of the enclosing fixpoints.
    bound: Vec<String>,
    depth: usize,
}

/// Whether an operand ends here. A letter such as `U` is an operator only after a whole operand.
fn ends_operand(cursor: &Cursor, is_whole: bool) -> bool {
    let letters = if is_whole && !cursor.next().attached().starts_with('.') { &BINARY[..] } else { &[] };
    cursor.is_at_end()
        || [&IFF[..], &IMPLIES, &OR, &AND, &CLOSERS, letters]
            .iter()
            .any(|texts| cursor.clone().eat_any(texts).is_some())
}

impl<'p> Parser<'p> {
    pub fn parse(
        sources: &'p Sources,
        definition: &Definition,
        macros: &'p HashMap<&'p str, &'p Definition>,
        dialect: &'p Dialect,
    ) -> Parsed {
        let bound = definition.parameters.iter().map(|name| sources.quote(*name)).collect();
        let mut parser =
            Self { sources, cursor: Cursor::new(sources, definition.body, dialect), dialect, macros, bound, depth: 0 };
        let formula = parser.formula()?;
        parser.cursor.eat(";");
        if parser.cursor.is_at_end() {
            Ok(formula)
        } else {
            Err(parser.cursor.unexpected("an operator, or the end of the formula"))
        }
    }

    fn node(&self, kind: Kind, start: usize) -> Parsed {
        Ok(Syntax::new(kind, self.cursor.since(start)))
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Parsed) -> Result<Box<Syntax>, Diagnostic> {
        if self.depth >= MAX_NESTING {
            return Err(too_deep(self.cursor.next().since(self.cursor.start())));
        }
        self.depth += 1;
        let inner = parse(self)?;
        self.depth -= 1;
        Ok(inner.into())
    }

    fn formula(&mut self) -> Parsed {
        let (start, left) = (self.cursor.start(), self.implication()?);
        if self.cursor.eat_any(&IFF).is_none() {
            return Ok(left);
        }
        let right = self.nested(Self::formula)?;
        self.node(Kind::Iff(left.into(), right), start)
    }

    fn implication(&mut self) -> Parsed {
        let (start, left) = (self.cursor.start(), self.until()?);
        if self.cursor.eat_any(&IMPLIES).is_none() {
            return Ok(left);
        }
        let right = self.nested(Self::implication)?;
        if self.dialect.implies_to_the_left && matches!(right.kind, Kind::Implies(..)) && !right.is_bracketed {
            let error = Diagnostic::at(self.cursor.since(start), "`a -> b -> c` can be read in two ways");
            return Err(error.hint("write `(a -> b) -> c`, as an `ltl` block reads it, or `a -> (b -> c)`"));
        }
        self.node(Kind::Implies(left.into(), right), start)
    }

    fn until(&mut self) -> Parsed {
        let (start, left) = (self.cursor.start(), self.disjunction()?);
        let Some(letter) = self.cursor.eat_any(&BINARY).and_then(|word| word.chars().next()) else { return Ok(left) };
        let right = self.nested(Self::until)?;
        self.node(Kind::Binary(letter, left.into(), right), start)
    }

    fn disjunction(&mut self) -> Parsed {
        self.junction(&OR, Kind::Or, |this| this.junction(&AND, Kind::And, Self::unary))
    }

    fn junction(
        &mut self,
        operators: &[&'static str],
        join: fn(Vec<Syntax>) -> Kind,
        operand: fn(&mut Self) -> Parsed,
    ) -> Parsed {
        let (start, mut operands) = (self.cursor.start(), vec![operand(self)?]);
        while self.cursor.eat_any(operators).is_some() {
            operands.push(operand(self)?);
        }
        if operands.len() == 1 { Ok(operands.remove(0)) } else { self.node(join(operands), start) }
    }

    fn unary(&mut self) -> Parsed {
        let (start, word, after) = (self.cursor.start(), self.cursor.word(), self.cursor.next());
        let is_alone = ends_operand(&after, true);
        let kind =
            if self.bound.iter().any(|name| name == word) && is_alone {
                self.cursor = after;
                Kind::Name(word.into(), Vec::new())
            } else if self.macros.get(word).is_some_and(|own| {
                if own.parameters.is_empty() { is_alone || after.sees("(") } else { after.sees("(") }
            }) {
                self.cursor = after;
                Kind::Name(word.into(), self.arguments()?)
            } else if self.cursor.eat_any(&["~", "!", "not", "¬"]).is_some() {
                Kind::Not(self.nested(Self::unary)?)
            } else if let Some(letters) = self.temporal_letters() {
                let operand = if letters.len() == 1 && "AE".contains(&letters) && self.cursor.sees("[") {
                    Self::bracketed
                } else {
                    Self::unary
                };
                let operand = self.nested(operand)?;
                let span = self.cursor.since(start);
                return Ok(letters
                    .chars()
                    .rfold(*operand, |inner, letter| Syntax::new(Kind::Unary(letter, inner.into()), span)));
            } else if self.cursor.sees("[") || self.cursor.sees("<") {
                self.modality()?
            } else if let Some(binder) = self.binder()? {
                binder
            } else if ["took", "enabled"].contains(&word) && after.sees("(") {
                self.cursor = after.next();
                let actions = self.without_comments(regular::actions)?;
                self.cursor.expect(")")?;
                let body = Syntax::new(Kind::Constant(true), actions.span).into();
                if word == "took" {
                    Kind::Took(actions)
                } else {
                    Kind::Modal { is_every: false, is_weak: false, way: Regular::Step(actions), body }
                }
            } else if let Some(value) = self.constant(word).filter(|_| is_alone) {
                self.cursor = after;
                Kind::Constant(value)
            } else {
                return self.operand();
            };
        self.node(kind, start)
    }

    fn constant(&self, word: &str) -> Option<bool> {
        match word {
            "tt" | "ff" => Some(word == "tt"),
            "T" | "F" | "true" | "false" if !self.dialect.has_conditions => Some(word.starts_with(['T', 't'])),
            _ => None,
        }
    }

    fn arguments(&mut self) -> Result<Vec<Syntax>, Diagnostic> {
        let mut arguments = Vec::new();
        if self.cursor.eat("(") && !self.cursor.eat(")") {
            while arguments.is_empty() || self.cursor.eat(",") {
                arguments.push(*self.nested(Self::formula)?);
            }
            self.cursor.expect(")")?;
        }
        Ok(arguments)
    }

    /// Reads `AG`, `F` or the like. These are operators only before an operand, so they remain good names.
    fn temporal_letters(&mut self) -> Option<String> {
        if let Some(symbol) = self.cursor.eat_any(&["[]", "<>"]) {
            return Some(if symbol == "[]" { "G" } else { "F" }.into());
        }
        let (word, after) = (self.cursor.word(), self.cursor.next());
        let is_ctl = ["AG", "AF", "AX", "EG", "EF", "EX"].iter().any(|own| own.eq_ignore_ascii_case(word));
        let path = word.strip_prefix(['A', 'E']).unwrap_or(word);
        let is_operator = is_ctl
            || ["Y", "Z", "H", "O"].contains(&word)
            || (path.len() <= 3 && path.chars().all(|own| "GFX".contains(own)));
        let has_operand = match after.rest().chars().next()? {
            '[' if path.is_empty() => has_binary_operator(after.next()),
            '[' => !self.dialect.has_conditions || is_ctl || !after.attached().starts_with('['),
            '<' => {
                !after.rest()[1..].starts_with(|own: char| own.is_whitespace() || own.is_ascii_digit() || own == '=')
            }
            '!' => !after.sees("!="),
            '(' | '~' | '¬' | '\'' => true,
            first => {
                is_in_word(first)
                    && (!ends_operand(&after, true) || self.constant(after.word()).is_some())
                    && after.word() != "mod"
            }
        };
        // In a process algebra, an action may well be named `ex`.
        let is_meant = !word.is_empty() && (self.dialect.has_conditions || word.chars().all(char::is_uppercase));
        (is_operator && has_operand && is_meant).then(|| self.cursor = after).map(|()| word.to_uppercase())
    }

    fn without_comments<T>(
        &mut self,
        parse: impl FnOnce(&mut Cursor) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        self.cursor.reads_comments = false;
        let result = parse(&mut self.cursor);
        self.cursor.reads_comments = true;
        result
    }

    fn modality(&mut self) -> Result<Kind, Diagnostic> {
        let open = self.cursor.eat_any(&["[[", "<<", "[", "<"]).unwrap_or_default();
        let (close, depth) = (open.replace('[', "]").replace('<', ">"), self.depth);
        let way = self.without_comments(|cursor| {
            let nothing = Regular::Repeat {
                way: Regular::Step(Actions { is_complement: false, names: Vec::new(), span: cursor.since(usize::MAX) })
                    .into(),
                at_least_once: false,
            };
            let way = if open.len() == 2 && (cursor.eat("eps") || cursor.sees(&close)) {
                nothing
            } else {
                regular::choice(cursor, depth)?
            };
            cursor.expect(&close).map(|()| way)
        })?;
        Ok(Kind::Modal {
            is_every: open.starts_with('['),
            is_weak: open.len() == 2,
            way,
            body: self.nested(Self::unary)?,
        })
    }

    /// A fixpoint or a quantifier. It reaches as far to the right as it can.
    fn binder(&mut self) -> Result<Option<Kind>, Diagnostic> {
        let mut cursor = self.cursor.clone();
        let Some(word) = cursor.eat_any(&["min", "max", "mu", "nu", "forall", "exists", "count"]) else {
            return Ok(None);
        };
        let (is_bracketed, start) = (cursor.eat("("), cursor.start());
        let Ok(name) = cursor.name() else { return Ok(None) };
        let kind = if word.len() <= 3 && cursor.eat_any(&[".", "="]).is_some() {
            self.cursor = cursor;
            self.bound.push(self.sources.quote(name));
            let body = self.nested(Self::formula)?;
            Kind::Fixpoint { is_least: ["min", "mu"].contains(&word), name: self.bound.pop().unwrap_or_default(), body }
        } else if word.len() > 3 && cursor.sees(":") {
            let is_own = |cursor: &Cursor| self.dialect.quantifiers_end && cursor.word().eq_ignore_ascii_case("do");
            while cursor.eat("..")
                || !(cursor.sees(".") || is_own(&cursor) || cursor.is_at_end() || cursor.skip_group().is_err())
            {
            }
            if is_own(&cursor) {
                return Ok(None);
            }
            let binders = cursor.since(start);
            cursor.expect(".")?;
            self.cursor = cursor;
            match self.nested(Self::formula)? {
                body if word != "count" => Kind::Quantified { is_all: word == "forall", binders, body },
                _ => Kind::Raw,
            }
        } else {
            return Ok(None);
        };
        if is_bracketed {
            self.cursor.expect(")")?;
        }
        let goes_on = matches!(kind, Kind::Raw) && !ends_operand(&self.cursor, true);
        (if goes_on { self.skip_raw(true) } else { Ok(()) }).map(|()| Some(kind))
    }

    fn bracketed(&mut self) -> Parsed {
        let (start, close) = (self.cursor.start(), if self.cursor.sees("[") { "]" } else { ")" });
        self.cursor.skip_piece();
        let mut inner = *self.nested(Self::formula)?;
        while inner.is_plain && self.cursor.eat(",") {
            inner = Syntax::new(Kind::Raw, self.nested(Self::formula)?.span);
        }
        self.cursor.expect(close)?;
        Ok(Syntax { span: self.cursor.since(start), is_bracketed: true, ..inner })
    }

    /// A formula in brackets, or the language's text, which may start with one.
    fn operand(&mut self) -> Parsed {
        let (start, is_bracketed) = (self.cursor.start(), self.cursor.sees("("));
        if is_bracketed {
            let inner = self.bracketed()?;
            if !inner.is_plain || ends_operand(&self.cursor, true) {
                return Ok(inner);
            }
        } else if ends_operand(&self.cursor, false) {
            return Err(self.cursor.unexpected("a formula"));
        }
        self.skip_raw(is_bracketed)?;
        self.node(Kind::Raw, start)
    }

    fn skip_raw(&mut self, mut is_whole: bool) -> Result<(), Diagnostic> {
        while !ends_operand(&self.cursor, is_whole) {
            is_whole = self.cursor.piece().starts_with(|first| is_in_word(first) || "([\"".contains(first))
                || (!self.dialect.has_conditions && self.cursor.next().attached().starts_with(' '));
            self.cursor.skip_group()?;
        }
        Ok(())
    }
}

/// Whether the brackets that have just been opened hold `p U q`, and not an index.
fn has_binary_operator(mut cursor: Cursor) -> bool {
    while !cursor.sees("]") && cursor.skip_group().is_ok() {
        if cursor.clone().eat_any(&BINARY).is_some() {
            return true;
        }
    }
    false
}
