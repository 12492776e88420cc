//! Variables, `typedef`s and `mtype`s.

use super::Parser;
use crate::front::promela::syntax::{
    Base, Basic, ChannelType, Declared, Expr, ExprKind, Global, Initial, Leaf, Name, Record, Stmt, StmtKind, Target,
};
use crate::ir::Bounds;
use crate::source::tokens::{Descent, Kind, Parsed};
use crate::source::{Diagnostic, Span};

/// How many simple values a variable may have, and a channel may hold.
const MOST_CELLS: usize = 1 << 16;
const MOST_MTYPES: usize = 255;
const TYPES: [&str; 9] = ["bit", "bool", "byte", "pid", "short", "int", "unsigned", "mtype", "chan"];
const VISIBILITIES: [&str; 3] = ["hidden", "show", "local"];

impl Parser<'_> {
    pub(super) fn sees_declaration(&self) -> bool {
        self.tokens.sees_any(&TYPES)
            || self.tokens.sees_any(&VISIBILITIES)
            || matches!(self.global(self.tokens.peek()), Some(Global::Record(_)))
    }

    pub(super) fn constant(&mut self) -> Parsed<i64> {
        let expr = self.expr()?;
        // Spin lets a size be a variable's initial value.
        let initial = match &expr.kind {
            ExprKind::Variable(own) if let Initial::Values(values) = &self.program.leaf(own).initial => values.first(),
            _ => None,
        };
        initial
            .unwrap_or(&expr)
            .constant()
            .ok_or_else(|| Diagnostic::at(expr.span, "this is not constant, or divides by zero"))
    }

    pub(super) fn size(&mut self, least: usize) -> Parsed<usize> {
        let (start, size) = (self.tokens.peek().span, self.constant()?);
        let error =
            || Diagnostic::at(self.tokens.since(start), format!("{size} is not a size from {least} to {MOST_CELLS}"));
        usize::try_from(size).ok().filter(|size| (least..=MOST_CELLS).contains(size)).ok_or_else(error)
    }

    fn base(&mut self) -> Parsed<Base> {
        let bits = |low: i64, high: i64| Base::Number(Bounds { low, high });
        Ok(match (self.global(self.tokens.peek()), self.tokens.eat_any(&TYPES)) {
            (_, Some("bit" | "bool")) => bits(0, 1),
            (_, Some("byte" | "pid")) => Base::Number(Base::BYTE),
            (_, Some("short")) => bits(i16::MIN.into(), i16::MAX.into()),
            (_, Some("int")) => Base::Number(Bounds::STORABLE),
            (_, Some("unsigned")) => bits(0, 0),
            (_, Some("mtype")) => {
                let name =
                    self.tokens.eat(":").then(|| self.tokens.name()).transpose()?.map_or("".into(), |name| name.text);
                let entry = self.program.mtypes.entry(name);
                let list = entry.index();
                entry.or_default();
                Base::Mtype(list)
            }
            (_, Some(_)) => Base::Channel,
            (Some(Global::Record(record)), None) => Ok(self.tokens.take()).map(|_| Base::Record(record))?,
            _ => return Err(self.tokens.unexpected(&["a type"])),
        })
    }

    pub(super) fn typedef(&mut self) -> Parsed<()> {
        let (name, mut fields) = (self.tokens.name()?, Vec::<Declared>::new());
        self.tokens.expect("{")?;
        while fields.is_empty() || !self.tokens.eat("}") {
            self.tokens.eat_any(&VISIBILITIES);
            let base = self.base()?;
            for field in self.commas(|this| this.declarator(base, false))? {
                if fields.iter().any(|own| own.name.text == field.name.text) {
                    return Err(Diagnostic::at(field.name.span, format!("`{}` is declared twice", field.name.text)));
                }
                fields.push(field);
            }
            while self.tokens.eat(";") {}
        }
        self.program.records.push(Record { fields });
        self.define(&name, Global::Record(self.program.records.len() - 1))
    }

    /// Within one declaration, the last name has the lowest value.
    fn mtypes(&mut self, list: usize) -> Parsed<()> {
        self.tokens.eat("=");
        self.tokens.expect("{")?;
        let mut names = Vec::new();
        while names.is_empty() || !self.tokens.eat("}") {
            names.push(self.tokens.name()?);
            self.tokens.eat(",");
        }
        for name in names.iter().rev() {
            self.program.mtypes[list].push(name.text.to_string());
            let value = self.program.mtypes[list].len();
            if value > MOST_MTYPES {
                return Err(Diagnostic::at(name.span, format!("an `mtype` has at most {MOST_MTYPES} names")));
            }
            self.define(name, Global::Mtype(value as i64))?;
        }
        Ok(())
    }

    /// After the first statement of a process, each variable is also a step, which gives it its value.
    pub(super) fn declaration(&mut self) -> Parsed<Vec<Stmt>> {
        let (is_hidden, base) = (self.tokens.eat_any(&VISIBILITIES) == Some("hidden"), self.base()?);
        if let (Base::Mtype(list), true) = (base, self.tokens.sees_any(&["=", "{"])) {
            return self.mtypes(list).map(|()| Vec::new());
        }
        let steps = self.commas(|this| {
            let (start, declared) = (this.tokens.position(), this.declarator(base, is_hidden)?);
            let (name, number) = (declared.name.clone(), this.program.variables.len());
            this.program.variables.push(declared);
            match this.owner {
                None => this.define(&name, Global::Variable(number))?,
                Some(_) => this.locals.push(number),
            }
            if this.is_at_start { Ok(None) } else { this.declaring_step(number, start) }
        })?;
        Ok(steps.into_iter().flatten().collect())
    }

    /// As in Spin, it sets only the first element of an array, and nothing of a `typedef`.
    fn declaring_step(&mut self, variable: usize, start: usize) -> Parsed<Option<Stmt>> {
        let Declared { name: Name { span, .. }, base, leaves, .. } = &mut self.program.variables[variable];
        let (span, zero) = (*span, ExprKind::Number(0).at(*span));
        let value = match (*base, &mut leaves[0].initial) {
            (Base::Record(_), _) => return Ok(Some(self.stmt_since(start, StmtKind::Basic(Basic::Print(Vec::new()))))),
            (_, Initial::Channel(_)) => return Ok(None),
            (_, Initial::Values(values)) if values.len() > 1 => {
                return Err(Diagnostic::at(
                    span,
                    "a list of values is allowed only before a process's first statement",
                ));
            }
            (_, Initial::Values(values)) => values.pop().unwrap_or(zero),
        };
        let first = self.program.parts(&self.program.whole(variable, span)).swap_remove(0);
        self.program.assigned.insert((variable, 0));
        Ok(Some(self.stmt_since(start, StmtKind::Basic(Basic::Assign(Target::Variable(first), value)))))
    }

    fn declarator(&mut self, mut base: Base, is_hidden: bool) -> Parsed<Declared> {
        let name = self.tokens.name()?;
        if base == Base::Channel && &*name.text == "STDIN" {
            return Err(Diagnostic::at(name.span, "`STDIN` is not supported").hint("choose the input with `select`"));
        }
        if base == Base::Number(Bounds::only(0)) {
            self.tokens.expect(":")?;
            let Kind::Number(bits @ 1..=32) = self.tokens.peek().kind else {
                return Err(self.tokens.unexpected(&["a number of bits, from 1 to 32"]));
            };
            self.tokens.take();
            base = Base::Number(Bounds { low: 0, high: (1 << bits) - 1 });
        }
        let length = self.tokens.sees("[").then(|| self.enclosed("[", |this| this.size(1), "]")).transpose()?;
        let initial = if self.tokens.eat("=") { self.initial(base, length)? } else { Initial::Values(Vec::new()) };
        let path = format!("{}{}", name.text, if length.is_some() { "[]" } else { "" });
        let leaves: Vec<_> = match base {
            Base::Record(record) => {
                let inside = |leaf: &Leaf| Leaf {
                    path: format!("{path}.{}", leaf.path),
                    lengths: length.into_iter().chain(leaf.lengths.iter().copied()).collect(),
                    ..leaf.clone()
                };
                self.program.records[record].fields.iter().flat_map(|field| &field.leaves).map(inside).collect()
            }
            // Spin keeps the elements of an array of bits in bytes.
            Base::Number(Bounds::BOOL) if length.is_some() => {
                vec![Leaf { path, lengths: Vec::from_iter(length), base: Base::Number(Base::BYTE), initial }]
            }
            _ => vec![Leaf { path, lengths: Vec::from_iter(length), base, initial }],
        };
        let cells = leaves.iter().map(|leaf| leaf.lengths.iter().product::<usize>()).sum();
        refuse_too_many(cells, name.span).map(|()| Declared {
            name,
            base,
            length,
            owner: self.owner,
            is_hidden,
            leaves,
        })
    }

    fn initial(&mut self, base: Base, length: Option<usize>) -> Parsed<Initial> {
        let start = self.tokens.peek().span;
        Ok(match base {
            Base::Record(_) => {
                let span = self.expr()?.span;
                self.program
                    .notes
                    .push(("as in Spin, this value has no effect: a `typedef` gives its fields theirs".into(), span));
                Initial::Values(Vec::new())
            }
            Base::Channel if self.tokens.sees("[") => {
                let capacity = self.enclosed("[", |this| this.size(0), "]")?;
                self.tokens.expect("of")?;
                let fields = self.enclosed("{", |this| this.commas(Self::message_fields), "}")?.concat();
                self.program.uses.rendezvous |= capacity == 0;
                refuse_too_many(capacity * fields.len(), start)?;
                Initial::Channel(ChannelType { capacity, fields, span: self.tokens.since(start) })
            }
            _ if self.tokens.sees("{") => {
                let values: Vec<Expr> = self.enclosed("{", |this| this.commas(Self::expr), "}")?;
                if length.is_none_or(|length| values.len() > length) {
                    return Err(Diagnostic::at(self.tokens.since(start), "there are more values here than elements"));
                }
                Initial::Values(values)
            }
            _ => Initial::Values(vec![self.expr()?]),
        })
    }

    /// A `typedef` in a message stands for all its simple parts.
    fn message_fields(&mut self) -> Parsed<Vec<Base>> {
        fn flatten(records: &[Record], base: Base, length: Option<usize>) -> Vec<Base> {
            let one = match base {
                Base::Record(own) => {
                    records[own].fields.iter().flat_map(|field| flatten(records, field.base, field.length)).collect()
                }
                simple => vec![simple],
            };
            one.repeat(length.unwrap_or(1))
        }
        match (self.tokens.peek().span, self.base()?) {
            (span, base) if base == Base::Number(Bounds::only(0)) => {
                Err(Diagnostic::at(span, "a message cannot have an `unsigned` field"))
            }
            (_, base) => Ok(flatten(&self.program.records, base, None)),
        }
    }
}

fn refuse_too_many(cells: usize, span: Span) -> Parsed<()> {
    if cells > MOST_CELLS {
        Err(Diagnostic::at(span, format!("this has more than {MOST_CELLS} simple values")))
    } else {
        Ok(())
    }
}
