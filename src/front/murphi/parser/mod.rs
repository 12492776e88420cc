//! Murphi's grammar: declarations and rules.

mod expr;
mod stmt;

use super::lexer;
use super::syntax::{
    Binder, Body, Category, Declaration, Domain, Expr, File, Item, Name, Property, Quantifier, Routine, Rule, RuleKind,
    TypeExpr, TypeKind, Variables,
};
use crate::source::tokens::{Descent, Kind, Parsed, Stream};
use crate::source::{Diagnostic, Sources, Span};

struct Parser {
    tokens: Stream,
    is_stanford: bool,
}

impl Descent for Parser {
    fn stream(&mut self) -> &mut Stream {
        &mut self.tokens
    }
}

pub fn file(sources: &Sources, text: Span) -> Parsed<File> {
    parse(sources, text, |parser| Ok(File { items: parser.items()?, is_stanford: parser.is_stanford }))
}

pub fn expression(sources: &Sources, text: Span) -> Parsed<Expr> {
    parse(sources, text, Parser::expr)
}

pub fn quantifiers(sources: &Sources, text: Span) -> Parsed<Vec<Quantifier>> {
    parse(sources, text, |parser| parser.commas(Parser::quantifier))
}

fn parse<T>(sources: &Sources, text: Span, rule: impl FnOnce(&mut Parser) -> Parsed<T>) -> Parsed<T> {
    let mut parser = Parser { tokens: lexer::stream(sources, text)?, is_stanford: false };
    let result = rule(&mut parser)?;
    parser.tokens.expect_end().map(|()| result)
}

impl Parser {
    /// Whether a word comes next that is reserved in one dialect only, and is used as that dialect uses it.
    fn sees_word(&self, word: &str, is_followed: impl Fn(&Stream) -> bool) -> bool {
        self.tokens.peek().kind == Kind::Name
            && self.tokens.peek().text.eq_ignore_ascii_case(word)
            && is_followed(&self.tokens)
    }

    /// Reads a word of Stanford's dialect, which a bracket follows.
    fn eat_stanford(&mut self, word: &str, bracket: &str) -> bool {
        let is_there = self.sees_word(word, |tokens| tokens.ahead(1).is(bracket));
        self.is_stanford |= is_there;
        is_there.then(|| self.tokens.take()).is_some()
    }

    fn semicolons(&mut self) -> bool {
        std::iter::from_fn(|| self.tokens.eat_any(&[";"])).count() > 0
    }

    /// Reads `end`, or the word that ends just this construct, which began at `start`.
    fn end(&mut self, construct: &str, start: Span) -> Parsed<()> {
        let own = format!("end{construct}");
        if self.tokens.sees_any(&["end", &own]) || self.sees_word(&own, |_| true) {
            self.tokens.take();
            return Ok(());
        }
        Err(self
            .tokens
            .unexpected(&["`end`", &format!("`{own}`")])
            .place(start, format!("the `{construct}` begins here")))
    }

    fn items(&mut self) -> Parsed<Vec<Item>> {
        let mut items = Vec::new();
        while !self.tokens.is_at_end() {
            if self.tokens.sees_any(&["const", "type", "var"]) {
                items.extend(self.declarations()?.into_iter().map(Item::Declaration));
            } else if self.tokens.sees_any(&["procedure", "function"]) {
                items.push(Item::Routine(self.routine()?));
            } else if ["externfun", "externproc"].iter().any(|word| self.sees_word(word, |_| true)) {
                let word = self.tokens.take();
                return Err(Diagnostic::at(word.span, format!("`{}` is not supported", word.text))
                    .hint("a model never runs code"));
            } else {
                let expected = [
                    "`const`",
                    "`type`",
                    "`var`",
                    "`procedure`",
                    "`function`",
                    "`rule`",
                    "`ruleset`",
                    "`startstate`",
                    "`invariant`",
                ];
                items.push(Item::Rule(self.rule()?.ok_or_else(|| self.tokens.unexpected(&expected))?));
            }
            self.semicolons();
        }
        Ok(items)
    }

    /// Any number of entries of the form `a, b: ...`.
    fn entries<T>(&mut self, mut rest: impl FnMut(&mut Self, Vec<Name>) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut entries = Vec::new();
        while self.tokens.peek().kind == Kind::Name && [":", ","].iter().any(|own| self.tokens.ahead(1).is(own)) {
            let names = self.names()?;
            self.tokens.expect(":")?;
            entries.push(rest(self, names)?);
            self.semicolons();
        }
        Ok(entries)
    }

    /// A comma may follow the last.
    fn names(&mut self) -> Parsed<Vec<Name>> {
        let mut names = vec![self.tokens.name()?];
        while self.tokens.eat(",") && self.tokens.peek().kind == Kind::Name {
            names.push(self.tokens.name()?);
        }
        Ok(names)
    }

    fn variables(&mut self) -> Parsed<Vec<Variables>> {
        self.entries(|this, names| Ok(Variables { names, ty: this.ty()? }))
    }

    fn declarations(&mut self) -> Parsed<Vec<Declaration>> {
        let mut all = Vec::new();
        while let Some(section) = self.tokens.eat_any(&["const", "type", "var"]) {
            all.extend(match section {
                "const" => self.entries(|this, names| Ok(Declaration::Constant(names, this.expr()?)))?,
                "type" => self.entries(|this, names| Ok(Declaration::Type(names, this.ty()?)))?,
                _ => self.variables()?.into_iter().map(Declaration::Variable).collect(),
            });
        }
        Ok(all)
    }

    fn ty(&mut self) -> Parsed<TypeExpr> {
        let start = self.tokens.peek().span;
        Ok(TypeExpr { kind: self.nested(Self::type_kind)?, span: self.tokens.since(start) })
    }

    fn type_kind(&mut self) -> Parsed<TypeKind> {
        let start = self.tokens.peek().span;
        let element = |this: &mut Self| this.tokens.expect("of").and_then(|()| this.ty()).map(Box::new);
        Ok(match self.tokens.eat_any(&["boolean", "enum", "scalarset", "record", "array"]) {
            Some("boolean") => TypeKind::Boolean,
            Some("enum") => TypeKind::Enum(self.between("{", Self::names, "}")?),
            Some("scalarset") => TypeKind::Scalarset(self.between("(", Self::expr, ")")?.into()),
            Some("record") => {
                let fields = self.variables()?;
                self.end("record", start).map(|()| TypeKind::Record(fields))?
            }
            Some(_) => TypeKind::Array(self.between("[", Self::ty, "]")?.into(), element(self)?),
            None if self.eat_stanford("union", "{") => {
                TypeKind::Union(self.between("{", |this| this.commas(Self::ty), "}")?)
            }
            None if self.eat_stanford("multiset", "[") => {
                TypeKind::Multiset(self.between("[", Self::expr, "]")?.into(), element(self)?)
            }
            None if self.sees_word("real", |tokens| tokens.ahead(1).is("(")) => {
                return Err(Diagnostic::at(start, "`real` is not supported").hint("use a range of integers"));
            }
            None if self.tokens.peek().kind == Kind::Name
                && !self.tokens.ahead(1).is("..")
                && !expr::continues(self.tokens.ahead(1)) =>
            {
                TypeKind::Named(self.tokens.name()?)
            }
            None => TypeKind::Range(self.expr()?.into(), self.tokens.expect("..").and_then(|()| self.expr())?.into()),
        })
    }

    fn routine(&mut self) -> Parsed<Routine> {
        let (start, name) = (self.tokens.take().span, self.tokens.name()?);
        let mut parameters = Vec::new();
        self.tokens.expect("(")?;
        while !self.tokens.eat(")") {
            let (is_var, names) = (self.tokens.eat("var"), self.names()?);
            self.tokens.expect(":")?;
            parameters.push((is_var, Variables { names, ty: self.ty()? }));
            self.semicolons();
        }
        let result = self.tokens.eat(":").then(|| self.ty()).transpose()?;
        self.semicolons();
        let body = self.body()?;
        if !self.tokens.eat("endfunction") {
            self.end("procedure", start)?;
        }
        Ok(Routine { name, parameters, result, body })
    }

    fn body(&mut self) -> Parsed<Body> {
        let locals = self.declarations()?;
        self.tokens.eat("begin");
        Ok(Body { locals, stmts: self.stmts()? })
    }

    fn rule(&mut self) -> Parsed<Option<Rule>> {
        let start = self.tokens.peek().span;
        let (kind, construct) = match self.tokens.eat_any(&["rule", "startstate", "ruleset", "alias"]) {
            Some("rule") => {
                (RuleKind::Simple { name: self.tokens.text(), guard: self.guard()?, body: self.body()? }, "rule")
            }
            Some("startstate") => {
                self.tokens.text();
                (RuleKind::Start(self.body()?), "startstate")
            }
            Some("ruleset") => {
                let mut binders = vec![Binder::Each(self.quantifier()?)];
                while self.semicolons() && !self.tokens.sees("do") {
                    binders.push(Binder::Each(self.quantifier()?));
                }
                (self.rules_within(binders)?, "ruleset")
            }
            Some(_) => (self.aliases().and_then(|binders| self.rules_within(binders))?, "alias"),
            None if self.sees_word("choose", |tokens| tokens.ahead(2).is(":")) => {
                self.tokens.take();
                self.is_stanford = true;
                let binders = self.entries(|this, mut names| Ok(Binder::Choose(names.remove(0), this.expr()?)))?;
                (self.rules_within(binders)?, "choose")
            }
            None => {
                let kind = self.property()?.map(RuleKind::Property);
                return Ok(kind.map(|kind| Rule { kind, span: self.tokens.since(start) }));
            }
        };
        self.end(construct, start)?;
        Ok(Some(Rule { kind, span: self.tokens.since(start) }))
    }

    fn rules_within(&mut self, binders: Vec<Binder>) -> Parsed<RuleKind> {
        self.tokens.expect("do")?;
        let mut rules = Vec::new();
        while let Some(rule) = self.nested(Self::rule)? {
            rules.push(rule);
            self.semicolons();
        }
        Ok(RuleKind::Within(binders, rules))
    }

    /// A rule with no guard may start with a statement, which starts as an expression does.
    fn guard(&mut self) -> Parsed<Option<Expr>> {
        let ends_the_search = |own: &&_| {
            let own: &crate::source::tokens::Token = own;
            own.kind == Kind::End || ["==>", ";", "begin", "rule", "endrule"].iter().any(|symbol| own.is(symbol))
        };
        let has_arrow =
            (0..).map(|distance| self.tokens.ahead(distance)).find(ends_the_search).is_some_and(|own| own.is("==>"));
        let start = self.tokens.position();
        match self.expr() {
            Ok(guard) if has_arrow || self.tokens.sees_any(&["begin", "var"]) => {
                self.tokens.expect("==>").map(|()| Some(guard))
            }
            Err(error) if has_arrow => Err(error),
            _ => {
                self.tokens.rewind(start);
                Ok(None)
            }
        }
    }

    fn aliases(&mut self) -> Parsed<Vec<Binder>> {
        self.entries(|this, names| Ok(Binder::Alias(names, this.expr()?)))
    }

    fn property(&mut self) -> Parsed<Option<Property>> {
        let is_no_name = |tokens: &Stream| ![":=", "[", ".", ":"].iter().any(|own| tokens.ahead(1).is(own));
        let words = [("assume", Category::Assume), ("cover", Category::Cover), ("liveness", Category::Liveness)];
        let category = match words.into_iter().find(|(word, _)| self.sees_word(word, is_no_name)) {
            Some((_, category)) => category,
            None if self.tokens.sees_any(&["assert", "invariant"]) => Category::Assert,
            None => return Ok(None),
        };
        self.tokens.take();
        let (name, condition) = (self.tokens.text(), self.expr()?);
        Ok(Some(Property { category, name: name.or_else(|| self.tokens.text()), condition }))
    }

    fn quantifier(&mut self) -> Parsed<Quantifier> {
        let name = self.tokens.name()?;
        if !self.tokens.eat(":=") {
            return self.tokens.expect(":").and_then(|()| Ok(Quantifier { name, domain: Domain::Type(self.ty()?) }));
        }
        let (from, to) = (self.expr()?, self.tokens.expect("to").and_then(|()| self.expr())?);
        let by = self.tokens.eat("by").then(|| self.expr()).transpose()?;
        Ok(Quantifier { name, domain: Domain::Steps { from, to, by } })
    }
}
