//! Makes a grammar and its operators from a rule file's declarations of sorts.

use std::collections::HashMap;

use heck::ToUpperCamelCase;
use itertools::Itertools;

use super::declaration::{Alternative, Attribute, Name, Part, SortName};
use super::grammar::{Collection, Grammar, Production, SortKind, Symbol};
use crate::algebra::{Defines, Operator, Role, SortId};
use crate::source::{Diagnostic, Span};

pub struct Sorts {
    pub grammar: Grammar,
    pub operators: Vec<Operator>,
}

impl Sorts {
    pub fn new() -> Self {
        Self { grammar: Grammar::new(), operators: Vec::new() }
    }

    /// Declares a sort, or finds the one that this declaration adds to.
    pub fn declare(&mut self, name: Name, kind: SortKind) -> Result<SortId, Diagnostic> {
        match self.named(name) {
            Ok(sort) if self.grammar[sort].kind == kind => Ok(sort),
            Err(_) if !["List", "Set", "Map"].contains(&name.text) => {
                Ok(self.grammar.add_sort(name.text.into(), kind, name.span))
            }
            _ => Err(Diagnostic::at(name.span, format!("`{}` is already another kind of sort", name.text))
                .hint("rename this one")),
        }
    }

    pub fn named(&self, name: Name) -> Result<SortId, Diagnostic> {
        self.grammar.sort_ids().find(|id| self.grammar[*id].name == name.text).ok_or_else(|| {
            let known = self.grammar.sorts.iter().map(|sort| sort.name.as_str());
            Diagnostic::at(name.span, format!("there is no sort `{}`", name.text)).suggest(
                name.text,
                known,
                "declare it with `sort` or `token`; a keyword goes in quotes",
            )
        })
    }

    pub fn sort(&mut self, name: &SortName) -> Result<SortId, Diagnostic> {
        Ok(Symbol::fields(&[self.field(name)?])[0])
    }

    fn field(&mut self, name: &SortName) -> Result<Symbol, Diagnostic> {
        let (kind, element, separator, backwards) = match *name {
            SortName::Plain(name) => return self.named(name).map(Symbol::Field),
            SortName::List(element, separator) => {
                (SortKind::List(self.named(element)?), vec![Symbol::Field(self.named(element)?)], separator, false)
            }
            SortName::Set(element, separator) => {
                (SortKind::Set(self.named(element)?), vec![Symbol::Field(self.named(element)?)], Some(separator), false)
            }
            SortName::Map { key, value, arrow, backwards } => {
                let (key, value) = (self.named(key)?, self.named(value)?);
                let (first, second) = if backwards { (value, key) } else { (key, value) };
                let entry = vec![Symbol::Field(first), Symbol::literal(arrow), Symbol::Field(second)];
                (SortKind::Map(key, value), entry, Some(","), backwards)
            }
        };
        let (sort, separator) = (self.grammar.collection(kind), separator.map(Into::into));
        Ok(Symbol::Collection(Collection { sort, element, separator, backwards, may_be_named: true }))
    }

    /// Also notes the label of each field.
    pub fn symbols<'t>(
        &mut self,
        parts: &[Part<'t>],
        labels: &mut Vec<Option<Name<'t>>>,
    ) -> Result<Vec<Symbol>, Diagnostic> {
        let symbol = |part: &Part<'t>| match part {
            Part::Literal(text) => literal(*text).map(Symbol::Literal),
            Part::Field(label, sort) => {
                labels.push(*label);
                self.field(sort)
            }
            Part::Optional(parts, span) => match self.symbols(parts, labels)? {
                inner if inner.iter().any(|symbol| matches!(symbol, Symbol::Field(_))) => {
                    Err(Diagnostic::at(*span, "an optional part can hold only symbols and collections")
                        .hint("write one production with this part, and one without"))
                }
                inner => Ok(Symbol::Optional(inner)),
            },
        };
        parts.iter().map(symbol).collect()
    }

    pub fn add(&mut self, sort: SortId, alternative: &Alternative, dialect: Option<usize>) -> Result<(), Diagnostic> {
        let mut labels = Vec::new();
        let symbols = self.symbols(&alternative.parts, &mut labels)?;
        let mut production = Production { dialect, ..Production::new(sort, symbols, None, alternative.span) };
        let (mut role, mut name) = (Role::Plain, None);
        for (attribute, span) in &alternative.attributes {
            match attribute {
                Attribute::Fixity(fixity) if production.fixity.is_none() => production.fixity = Some(*fixity),
                Attribute::Internal => production.is_internal = true,
                Attribute::Named(own) => name = Some(own.text.to_upper_camel_case()),
                Attribute::Fixity(_) => {
                    return Err(Diagnostic::at(*span, "this operator has a level already").hint("keep one"));
                }
                _ if role != Role::Plain => {
                    return Err(Diagnostic::at(*span, "this production has another role already").hint("keep one"));
                }
                _ => {
                    role = self.role(
                        attribute,
                        &Fields { sorts: Symbol::fields(&production.symbols), labels: &labels, span: *span },
                    )?
                }
            }
        }
        if let (Role::Plain, Some(label)) = (&role, labels.iter().flatten().find(|label| label.text == "name")) {
            let error = Diagnostic::at(label.span, "this production has a `name`, but neither calls nor defines");
            return Err(error.hint("add `calls` or `defines` after it"));
        }
        if let Role::Call { name, .. } = role {
            let is_field = |symbol: &&mut Symbol| !Symbol::fields(std::slice::from_ref(symbol)).is_empty();
            let symbol = production.symbols.iter_mut().filter(is_field).nth(name).expect("a call has its name");
            *symbol = Symbol::Callee(Symbol::fields(std::slice::from_ref(symbol))[0]);
        }
        let name = name.unwrap_or_else(|| self.invented_name(&production, &role));
        let is_taken = |name: &String| self.operators.iter().any(|other| other.sort == sort && other.name == *name);
        let name = std::iter::once(name.clone())
            .chain((2..).map(|number| format!("{name}{number}")))
            .find(|name| !is_taken(name));
        self.operators.push(Operator {
            name: name.unwrap_or_default(),
            sort,
            fields: Symbol::fields(&production.symbols),
            role,
            is_injection: matches!(production.symbols[..], [Symbol::Field(_)]),
            ..Operator::default()
        });
        self.grammar.productions.push(production);
        Ok(())
    }

    fn role(&self, attribute: &Attribute, fields: &Fields) -> Result<Role, Diagnostic> {
        let of_kind = |label: &str, is_right: fn(SortKind) -> bool, kind: &str| match fields.find(label) {
            Some(field) if !is_right(self.grammar[fields.sorts[field]].kind) => Err(Diagnostic::at(
                fields.labels[field].map_or(fields.span, |own| own.span),
                format!("`{label}` must be {kind}"),
            )),
            field => Ok(field),
        };
        let name = || {
            of_kind("name", |kind| kind == SortKind::Token, "a token, such as Name")?
                .ok_or_else(|| fields.missing("name", fields.span))
        };
        let list = |label| of_kind(label, |kind| matches!(kind, SortKind::List(_)), "a list");
        Ok(match *attribute {
            Attribute::Silent => Role::Silent,
            Attribute::Bound => Role::Bound,
            Attribute::Binds(names, scope) => match (fields.require(names)?, fields.require(scope)?) {
                (names, scope) if names != scope => Role::Binder { names, scope },
                _ => return Err(Diagnostic::at(fields.span, "a binder's names cannot be its scope")),
            },
            Attribute::Calls => match (name()?, list("arguments")?) {
                (name, arguments) if fields.sorts.len() == 1 + usize::from(arguments.is_some()) => {
                    Role::Call { name, arguments }
                }
                _ => return Err(Diagnostic::at(fields.span, "a call has no fields but `name` and `arguments`")),
            },
            Attribute::Defines(kind) => Role::Definition(Defines {
                kind,
                name: name()?,
                parameters: list("parameters")?,
                body: fields.find("body").ok_or_else(|| fields.missing("body", fields.span))?,
                locals: list("locals")?,
            }),
            Attribute::Fixity(_) | Attribute::Internal | Attribute::Named(_) => Role::Plain,
        })
    }

    /// A name for an operator that was given none, after its first symbol or its sort.
    fn invented_name(&self, production: &Production, role: &Role) -> String {
        let marks: HashMap<_, _> =
            "+Plus -Minus *Star /Slash \\Backslash |Bar &Ampersand .Dot ;Semicolon :Colon !Bang ?Query \
            'Quote ~Tilde <Less >Greater =Equals [Bracket {Brace (Round @At #Hash ^Caret 0Zero 1One"
                .split_whitespace()
                .filter_map(|entry| entry.split_at_checked(1))
                .collect();
        let name = match (role, production.symbols.iter().find(|symbol| matches!(symbol, Symbol::Literal(_)))) {
            (Role::Call { .. }, _) => "Call".into(),
            (_, Some(Symbol::Literal(text))) if text.starts_with(char::is_alphabetic) => text.clone(),
            (_, Some(Symbol::Literal(text))) => text.matches(|_| true).filter_map(|mark| marks.get(mark)).join(""),
            _ => Symbol::fields(&production.symbols).iter().map(|sort| &self.grammar[*sort].name).join(" "),
        };
        Some(name.to_upper_camel_case()).filter(|name| !name.is_empty()).unwrap_or_else(|| "Operator".into())
    }
}

struct Fields<'f, 't> {
    sorts: Vec<SortId>,
    labels: &'f [Option<Name<'t>>],
    span: Span,
}

impl Fields<'_, '_> {
    fn find(&self, label: &str) -> Option<usize> {
        self.labels.iter().position(|own| own.is_some_and(|own| own.text == label))
    }

    fn require(&self, label: Name) -> Result<usize, Diagnostic> {
        self.find(label.text).ok_or_else(|| self.missing(label.text, label.span))
    }

    fn missing(&self, label: &str, span: Span) -> Diagnostic {
        Diagnostic::at(span, format!("this production has no field `{label}`"))
            .hint(format!("label one, as in `{label}:Name`"))
    }
}

pub fn literal(text: Name) -> Result<String, Diagnostic> {
    if text.text.contains(char::is_whitespace) {
        return Err(Diagnostic::at(text.span, "a symbol cannot have a space in it")
            .hint("write each word in quotes of its own"));
    }
    Ok(text.text.into())
}
