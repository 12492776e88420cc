//! Writes `lexer.rs`, `parser.rs` and `printer.rs`.

use itertools::Itertools;

use super::code::{Code, identifiers, printable};
use super::names::{Names, Scope, fields};
use crate::algebra::sos::Algebra;
use crate::algebra::sos::grammar::{Fixity, Grammar, SortKind, Symbol};
use crate::algebra::sos::lexicon::{Entry, Lexicon, Meaning};
use crate::algebra::sos::parser::with_article;
use crate::algebra::{Calculus, OperatorId, SortId};

pub fn lexer(algebra: &Algebra, names: &Names) -> String {
    let (mut code, mut scope) = (Code::default(), Scope::new());
    let types = algebra
        .signature()
        .dialects
        .iter()
        .map(|dialect| scope.camel(&format!("{} token", dialect.name)))
        .collect_vec();
    code.nested(
        format!("/// One for each dialect.\npub const LEXERS: [fn(&str, FileId) -> Lexed; {}] = [", types.len()),
        "];",
        |code| {
            types.iter().for_each(|name| code.line(format!("|text, file| scan::<{name}>(text, file),")));
        },
    );
    for (name, lexicon) in types.iter().zip(&algebra.lexicons) {
        code.line("\n#[derive(Logos)]\n#[logos(skip r\"[\\s\\u{FEFF}]\")]");
        code.block(format!("enum {name}<'s>"), |code| {
            let patterns = lexicon.entries.iter().filter(|entry| entry.is_pattern()).count();
            for (index, entry) in lexicon.entries.iter().enumerate() {
                code.line(attribute(entry, lexicon, (lexicon.entries.len() - index).min(patterns + 1) + 10, names));
            }
            code.line("Any(Lexeme<'s>),");
        });
        code.line("");
        code.block(format!("impl<'s> Tokens<'s> for {name}<'s>"), |code| {
            code.block("fn lexeme(self) -> Lexeme<'s>", |code| code.line("let Self::Any(lexeme) = self;\nlexeme"));
        });
    }
    code.file(
        "The tokens. The longest match wins, and among equals the one of the highest priority.",
        &[
            ("forsooth::algebra::support::lexing", &["Tokens", "comment", "scan", "symbol", "word"]),
            ("forsooth::algebra", &["Aside", "Lexed", "Lexeme"]),
            ("forsooth::source", &["FileId"]),
            ("logos", &["Logos"]),
            ("crate::signature", &["sort"]),
        ],
    )
}

fn attribute(entry: &Entry, lexicon: &Lexicon, priority: usize, names: &Names) -> String {
    let callback = match &entry.meaning {
        Meaning::Symbol(symbol) => format!("|lexer| symbol(lexer, {symbol:?})"),
        Meaning::Comment(close) => format!("|lexer| comment(lexer, {close:?})"),
        Meaning::Unsupported(reason) => format!("|lexer| Lexeme::Unsupported(lexer.slice(), {reason:?})"),
        Meaning::Word(sort) => format!("|lexer| word(lexer, {})", names.sort(*sort)),
        Meaning::Number => "|lexer| Lexeme::Number(lexer.slice())".into(),
        Meaning::Aside(aside) => format!("|_| Lexeme::Aside(Aside::{aside:?})"),
    };
    let (kind, option) = match entry.is_pattern() {
        true if entry.text.contains(['^', '.']) => ("regex", ", allow_greedy = true"),
        true => ("regex", ""),
        false if lexicon.ignores_case && entry.text.contains(|own: char| own.is_ascii_alphabetic()) => {
            ("token", ", ignore(case)")
        }
        false => ("token", ""),
    };
    format!("#[{kind}({:?}, {callback}, priority = {priority}{option})]", entry.text)
}

fn sorts_of_terms(grammar: &Grammar) -> Vec<SortId> {
    grammar.sort_ids().filter(|sort| grammar[*sort].kind == SortKind::Terms).collect()
}

pub fn parser(algebra: &Algebra, names: &Names) -> String {
    let (grammar, mut code) = (&algebra.grammar, Code::default());
    let writer = Parsers { grammar, names };
    code.line(format!("/// A file is any number of these.\npub const ITEM: SortId = {};\n", names.sort(algebra.item)));
    let unreserved = algebra.lexicons.iter().map(|lexicon| format!("&{:?}", lexicon.unreserved)).join(", ");
    code.line("/// For each dialect, the keywords that may also be names.");
    code.line(format!("const UNRESERVED: [&[&str]; {}] = [{unreserved}];\n", algebra.lexicons.len()));
    code.block("pub fn parser<'t>(sort: SortId, dialect: usize) -> Part<'t>", |code| {
        code.line("let unreserved = UNRESERVED[dialect];");
        for sort in sorts_of_terms(grammar) {
            code.line(format!("let mut {} = Recursive::declare();", names.sorts[sort.0].1));
        }
        sorts_of_terms(grammar).into_iter().for_each(|sort| writer.define(code, sort));
        code.line("");
        code.block("match sort", |code| {
            for sort in sorts_of_terms(grammar) {
                code.line(format!("{} => {}.boxed(),", names.sort(sort), names.sorts[sort.0].1));
            }
            code.line(format!("{} => number(),\ntoken => word(token, unreserved),", names.sort(Grammar::NUMBER)));
        });
    });
    let parts = "Part backwards bracketed closed collection left number only_if optional postfix prefix right symbol terms word";
    code.file(
        "The grammar. Productions are tried in the order in which they stand here.",
        &[
            ("chumsky::prelude", &["*"]),
            ("forsooth::algebra::support::parsing", &parts.split(' ').collect_vec()),
            ("forsooth::algebra", &["SortId", "TreeKind"]),
            ("crate::signature", &["operator", "sort"]),
        ],
    )
}

struct Parsers<'p> {
    grammar: &'p Grammar,
    names: &'p Names,
}

impl Parsers<'_> {
    fn define(&self, code: &mut Code, sort: SortId) {
        let (grammar, name) = (self.grammar, &self.names.sorts[sort.0].1);
        let written =
            grammar[sort].openings.iter().chain(&grammar[sort].continuations).filter(|id| !grammar[**id].is_internal);
        let (closed, operators): (Vec<_>, Vec<_>) = written.copied().partition(|id| grammar[*id].fixity.is_none());
        code.nested(format!("\n{name}.define(terms("), "));", |code| {
            code.line(format!("{:?},", printable(&with_article(&grammar[sort].name))));
            let bracketed = grammar.has_operators(sort).then(|| format!("bracketed({name}.clone()),"));
            for (ids, last) in [(closed, bracketed), (operators, None)] {
                let lines = ids.into_iter().map(|id| self.production(id)).chain(last).collect_vec();
                if lines.is_empty() {
                    code.line("Vec::new(),");
                } else {
                    code.nested("vec![", "],", |code| lines.iter().for_each(|line| code.line(line)));
                }
            }
        });
    }

    fn production(&self, id: OperatorId) -> String {
        let production = &self.grammar[id];
        let row = self.row(production.middle());
        let row = production.dialect.map_or(row.clone(), |dialect| format!("only_if(dialect == {dialect}, {row})"));
        let start = match production.fixity {
            None => "closed(".into(),
            Some(Fixity::Left(level)) if production.has_right_operand() => format!("left({level}, "),
            Some(Fixity::Left(level)) => format!("postfix({level}, "),
            Some(Fixity::Right(level)) if production.has_left_operand() => format!("right({level}, "),
            Some(Fixity::Right(level)) => format!("prefix({level}, "),
        };
        wrapped(&format!("{start}{}, ", self.names.operator(id)), &row)
    }

    fn row(&self, symbols: &[Symbol]) -> String {
        let parts = symbols.iter().map(|symbol| self.symbol(symbol));
        parts.reduce(|row, next| format!("{row}.then({next})")).unwrap_or_else(|| "empty()".into())
    }

    fn symbol(&self, symbol: &Symbol) -> String {
        let kind = |sort: SortId| match self.grammar[sort].kind {
            SortKind::Set(_) => "TreeKind::Set",
            SortKind::Map(..) => "TreeKind::Map",
            _ => "TreeKind::List",
        };
        match symbol {
            Symbol::Literal(text) => format!("symbol({text:?})"),
            Symbol::Field(sort) | Symbol::Callee(sort) | Symbol::Variable(sort) => match self.grammar[*sort].kind {
                SortKind::Terms => format!("{}.clone()", self.names.sorts[sort.0].1),
                SortKind::Number => "number()".into(),
                _ => format!("word({}, unreserved)", self.names.sort(*sort)),
            },
            Symbol::Collection(own) => {
                let element = self.row(&own.element);
                let element = if own.backwards { format!("backwards({element})") } else { element };
                format!("collection({}, {element}, {:?})", kind(own.sort), own.separator)
            }
            Symbol::Optional(inner) => {
                format!(
                    "optional({}, &[{}])",
                    self.row(inner),
                    Symbol::fields(inner).into_iter().map(kind).format(", ")
                )
            }
        }
    }
}

/// A call whose last argument is a row. A long row gets a line for each part.
fn wrapped(start: &str, row: &str) -> String {
    const WIDEST: usize = 105;
    if start.len() + row.len() <= WIDEST {
        return format!("{start}{row}),");
    }
    format!("{}\n    {},\n),", start.trim_end(), row.replace(").then(", ")\n        .then("))
}

pub fn printer(algebra: &Algebra, names: &Names) -> String {
    let (grammar, mut code) = (&algebra.grammar, Code::default());
    let sorts = sorts_of_terms(grammar);
    let needs_power = |sort: &SortId| grammar.productions_of(*sort).any(|id| grammar[id].fixity.is_some());
    let power = if sorts.iter().any(needs_power) { "needed" } else { "_" };
    code.line("/// Prints a term, in brackets if it binds less tightly than is needed.");
    code.block(format!("pub fn print(term: Term, {power}: Power, out: &mut Printer)"), |code| {
        for sort in &sorts {
            let power = if needs_power(sort) { "needed, " } else { "" };
            code.block("if let Some(form) = term.view(out.terms)", |code| {
                code.line(format!("print_{}(form, {power}out);", names.sorts[sort.0].1))
            });
        }
    });
    for sort in &sorts {
        let power = if needs_power(sort) { "needed: Power, " } else { "" };
        code.line("");
        code.block(
            format!("fn print_{}(form: {}, {power}out: &mut Printer)", names.sorts[sort.0].1, names.type_of(*sort)),
            |code| {
                code.block("match form", |code| {
                    grammar.productions_of(*sort).for_each(|id| print_arm(code, grammar, id, names))
                });
            },
        );
    }
    let used = identifiers(code.text());
    let types =
        names.all_types().into_iter().filter(|name| used.contains(name)).sorted().map(String::from).collect_vec();
    let imports: [(_, &[_]); _] = [
        ("forsooth::algebra", &["Power", "Printer", "Term"]),
        ("crate::terms", &types.iter().map(String::as_str).collect_vec()),
    ];
    code.file("Terms as text.", &imports)
}

fn print_arm(code: &mut Code, grammar: &Grammar, id: OperatorId, names: &Names) {
    let production = &grammar[id];
    let ((own, left, right), all) = (production.powers(), fields(Symbol::fields(&production.symbols).len()));
    let (mut body, mut rest) = (Code::default(), &all[..]);
    if let Some(operand) = production.has_left_operand().then(|| rest.split_off_first()).flatten() {
        body.line(format!("out.term({operand}, {left});"));
    }
    print_symbols(&mut body, production.middle(), &mut rest);
    rest.iter().for_each(|operand| body.line(format!("out.term({operand}, {right});")));
    let (form, body) = (names.form(id, &all), body.text());
    match production.fixity {
        Some(_) => {
            code.nested(format!("{form} => out.operator({own}, needed, |out| {{"), "}),", |code| code.line(body))
        }
        None if body.contains('\n') => code.block(format!("{form} =>"), |code| code.line(body)),
        None => code.line(format!("{form} => {},", body.trim_end_matches(';'))),
    }
}

fn print_symbols(code: &mut Code, symbols: &[Symbol], fields: &mut &[String]) {
    for symbol in symbols {
        let mut own = fields.split_off(..Symbol::fields(std::slice::from_ref(symbol)).len()).unwrap_or_default();
        match symbol {
            Symbol::Literal(text) => code.line(format!("out.symbol({text:?});")),
            Symbol::Field(_) | Symbol::Callee(_) | Symbol::Variable(_) => {
                code.line(format!("out.term({}, 0);", own[0]))
            }
            Symbol::Collection(collection) => code.line(match &collection.element[..] {
                [_, Symbol::Literal(arrow), _] => {
                    format!("out.entries({}, {arrow:?}, {});", own[0], collection.backwards)
                }
                _ => format!("out.elements({}, {:?});", own[0], collection.separator),
            }),
            Symbol::Optional(_) if own.is_empty() => {}
            Symbol::Optional(inner) => {
                let condition = own.iter().map(|field| format!("out.has_any({field})")).join(" || ");
                code.block(format!("if {condition}"), |code| print_symbols(code, inner, &mut own));
            }
        }
    }
}
