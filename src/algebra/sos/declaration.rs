//! The declarations of a rule file. What is written in the algebra's own syntax stays tokens here.

use chumsky::input::MappedInput;
use chumsky::prelude::*;

use super::grammar::Fixity;
use super::lexer::Token;
use crate::algebra::{Aside, DefinitionKind, RelationKind};
use crate::source::{Diagnostic, Span, parsing};

type Tokens<'t> = MappedInput<'t, Token<'t>, Span, &'t [(Token<'t>, Span)]>;
type Rule<'t, T> = Boxed<'t, 't, Tokens<'t>, T, extra::Err<Rich<'t, Token<'t>, Span, Diagnostic>>>;

const ATTRIBUTES: [&str; 11] =
    ["left", "right", "prefix", "postfix", "silent", "bound", "internal", "calls", "defines", "binds", "as"];

/// A word, or a text without its quotes.
#[derive(Clone, Copy, Debug)]
pub struct Name<'t> {
    pub text: &'t str,
    pub span: Span,
}

/// Tokens in the algebra's own syntax.
pub type Body<'t> = Vec<(Token<'t>, Span)>;

#[derive(Clone, Debug)]
pub enum Declaration<'t> {
    Algebra(Name<'t>, Vec<Name<'t>>),
    Dialect(Name<'t>),
    IgnoreCase,
    File(Name<'t>),
    Lexical(Lexical<'t>),
    Sort(Name<'t>, Vec<Alternative<'t>>),
    Variables(Vec<Name<'t>>, SortName<'t>),
    Relation(RelationKind, Name<'t>, Vec<Part<'t>>),
    Function { name: Name<'t>, parameters: Vec<SortName<'t>>, result: SortName<'t>, clauses: Body<'t> },
    Rule(Name<'t>, Body<'t>),
    Law(Body<'t>),
    Refusal(Body<'t>),
}

#[derive(Clone, Debug)]
pub enum Lexical<'t> {
    Comment(Name<'t>, Option<Name<'t>>),
    Token(Name<'t>, Name<'t>),
    Aside(Aside, Name<'t>),
    Unsupported(Vec<Name<'t>>, Name<'t>),
    Unreserved(Vec<Name<'t>>),
    Spell(Name<'t>, Vec<Name<'t>>),
}

#[derive(Clone, Debug)]
pub struct Alternative<'t> {
    pub parts: Vec<Part<'t>>,
    pub attributes: Vec<(Attribute<'t>, Span)>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Part<'t> {
    Literal(Name<'t>),
    Field(Option<Name<'t>>, SortName<'t>),
    Optional(Vec<Part<'t>>, Span),
}

/// A sort, with how a collection is written.
#[derive(Clone, Debug)]
pub enum SortName<'t> {
    Plain(Name<'t>),
    List(Name<'t>, Option<&'t str>),
    Set(Name<'t>, &'t str),
    Map { key: Name<'t>, value: Name<'t>, arrow: &'t str, backwards: bool },
}

#[derive(Clone, Copy, Debug)]
pub enum Attribute<'t> {
    Fixity(Fixity),
    Silent,
    Bound,
    Internal,
    Calls,
    Defines(DefinitionKind),
    Binds(Name<'t>, Name<'t>),
    Named(Name<'t>),
}

/// Reads one declaration, whose tokens are not empty.
pub fn parse<'t>(tokens: &'t [(Token<'t>, Span)]) -> Result<Declaration<'t>, Diagnostic> {
    let (first, last) = (tokens[0].1, tokens[tokens.len() - 1].1);
    let parsed = declaration().parse(tokens.split_token_span(Span { start: last.end, ..last }));
    parsed.into_result().map_err(|errors| match parsing::explain(&errors[0]) {
        error if *errors[0].span() == first && error.hint.as_ref().is_some_and(|hint| hint.starts_with("expected")) => {
            error.hint("a line that is not indented starts a declaration, such as `sort`, `var` or `rule`")
        }
        error => Diagnostic { message: error.message.replace("end of the text", "end of the declaration"), ..error },
    })
}

fn mark<'t>(text: &'static str) -> Rule<'t, ()> {
    just(Token::Mark(text)).ignored().boxed()
}

fn keyword<'t>(text: &'static str) -> Rule<'t, ()> {
    just(Token::Word(text)).ignored().boxed()
}

fn word<'t>() -> Rule<'t, Name<'t>> {
    select! { Token::Word(text) = extra => Name { text, span: extra.span() } }.labelled("a name").boxed()
}

fn text<'t>() -> Rule<'t, Name<'t>> {
    select! { Token::Text(text) = extra if !text.is_empty() => Name { text, span: extra.span() } }
        .labelled("a text in quotes")
        .boxed()
}

fn commas<'t, T: 't>(item: Rule<'t, T>) -> Rule<'t, Vec<T>> {
    item.separated_by(mark(",")).at_least(1).collect().boxed()
}

fn declaration<'t>() -> Rule<'t, Declaration<'t>> {
    let body = any().map_with(|token, extra| (token, extra.span())).repeated().at_least(1).collect().boxed();
    let relation_kind = choice((
        keyword("relation").to(RelationKind::Steps),
        keyword("termination").to(RelationKind::Ends),
        keyword("predicate").or(keyword("auxiliary")).to(RelationKind::Auxiliary),
    ));
    let signature =
        commas(sort_name()).or_not().delimited_by(mark("("), mark(")")).then_ignore(mark(":")).then(sort_name());
    let alternatives = alternative().separated_by(mark("|")).allow_leading().at_least(1).collect();
    choice([
        keyword("algebra")
            .ignore_then(word())
            .then_ignore(keyword("for"))
            .then(commas(text()))
            .map(|(name, extensions)| Declaration::Algebra(name, extensions))
            .boxed(),
        keyword("dialect").ignore_then(text()).map(Declaration::Dialect).boxed(),
        keyword("ignore").then(keyword("case")).to(Declaration::IgnoreCase).boxed(),
        keyword("file").ignore_then(word()).then_ignore(mark("*")).map(Declaration::File).boxed(),
        lexical().map(Declaration::Lexical).boxed(),
        keyword("sort")
            .ignore_then(word())
            .then_ignore(mark("::="))
            .then(alternatives)
            .map(|(name, all)| Declaration::Sort(name, all))
            .boxed(),
        keyword("var")
            .ignore_then(commas(word()))
            .then_ignore(mark(":"))
            .then(sort_name())
            .map(|(names, sort)| Declaration::Variables(names, sort))
            .boxed(),
        relation_kind
            .then(word())
            .then_ignore(mark("::="))
            .then(parts())
            .map(|((kind, name), parts)| Declaration::Relation(kind, name, parts))
            .boxed(),
        keyword("function")
            .ignore_then(group((word(), signature, body.clone())))
            .map(|(name, (parameters, result), clauses)| Declaration::Function {
                name,
                parameters: parameters.unwrap_or_default(),
                result,
                clauses,
            })
            .boxed(),
        keyword("rule")
            .ignore_then(word())
            .then_ignore(mark(":"))
            .then(body.clone())
            .map(|(name, body)| Declaration::Rule(name, body))
            .boxed(),
        keyword("law").ignore_then(body.clone()).map(Declaration::Law).boxed(),
        keyword("refuse").ignore_then(body).map(Declaration::Refusal).boxed(),
    ])
    .boxed()
}

fn lexical<'t>() -> Rule<'t, Lexical<'t>> {
    let aside = keyword("property").to(Aside::Property).or(keyword("command").to(Aside::Command));
    choice((
        keyword("comment")
            .ignore_then(text())
            .then(keyword("to").ignore_then(text()).or_not())
            .map(|(open, close)| Lexical::Comment(open, close)),
        keyword("token")
            .ignore_then(word())
            .then_ignore(mark("="))
            .then(text())
            .map(|(name, pattern)| Lexical::Token(name, pattern)),
        aside.then(text()).map(|(aside, pattern)| Lexical::Aside(aside, pattern)),
        keyword("unsupported")
            .ignore_then(commas(text()))
            .then_ignore(keyword("because"))
            .then(text())
            .map(|(symbols, reason)| Lexical::Unsupported(symbols, reason)),
        keyword("unreserved").ignore_then(commas(text())).map(Lexical::Unreserved),
        keyword("spell")
            .ignore_then(text())
            .then_ignore(keyword("as"))
            .then(commas(text()))
            .map(|(symbol, spellings)| Lexical::Spell(symbol, spellings)),
    ))
    .boxed()
}

fn sort_name<'t>() -> Rule<'t, SortName<'t>> {
    let name =
        select! { Token::Word(text) = extra if !ATTRIBUTES.contains(&text) => Name { text, span: extra.span() } };
    let name = name.labelled("a sort").boxed();
    let separated = name.clone().then(text().or_not().map(|separator| separator.map_or(",", |own| own.text)));
    let separated = separated.delimited_by(mark("<"), mark(">"));
    let entry = group((
        name.clone(),
        text().map(|arrow| arrow.text).or(mark(",").to(":")),
        name.clone(),
        keyword("backwards").or_not(),
    ));
    choice((
        keyword("List")
            .ignore_then(separated.clone())
            .map(|(element, separator)| SortName::List(element, Some(separator))),
        keyword("Set").ignore_then(separated).map(|(element, separator)| SortName::Set(element, separator)),
        keyword("Map").ignore_then(entry.delimited_by(mark("<"), mark(">"))).map(
            |(first, arrow, second, backwards)| {
                let (key, value) = if backwards.is_some() { (second, first) } else { (first, second) };
                SortName::Map { key, value, arrow, backwards: backwards.is_some() }
            },
        ),
        name.then(mark("*").or_not())
            .map(|(name, star)| star.map_or(SortName::Plain(name), |()| SortName::List(name, None))),
    ))
    .boxed()
}

fn parts<'t>() -> Rule<'t, Vec<Part<'t>>> {
    let field = word().then_ignore(mark(":")).or_not().then(sort_name()).map(|(label, sort)| Part::Field(label, sort));
    let simple = text().map(Part::Literal).or(field).boxed();
    let several = simple.clone().repeated().at_least(1).collect().delimited_by(mark("("), mark(")"));
    let optional = several.or(text().map(|literal| vec![Part::Literal(literal)])).then_ignore(mark("?"));
    let optional = optional.map_with(|parts, extra| Part::Optional(parts, extra.span()));
    optional.or(simple).repeated().at_least(1).collect().boxed()
}

fn alternative<'t>() -> Rule<'t, Alternative<'t>> {
    let level = select! { Token::Number(digits) if digits.len() < 5 => digits.parse().unwrap_or(0) }
        .labelled("a level below 10000");
    let fixity =
        |name, make: fn(u16) -> Fixity| keyword(name).ignore_then(level).map(move |own| Attribute::Fixity(make(own)));
    let kind = choice((
        keyword("again").to(DefinitionKind::Again),
        keyword("main").to(DefinitionKind::Main),
        empty().to(DefinitionKind::Once),
    ));
    let attribute = choice((
        fixity("left", Fixity::Left),
        fixity("right", Fixity::Right),
        fixity("prefix", Fixity::Right),
        fixity("postfix", Fixity::Left),
        keyword("silent").to(Attribute::Silent),
        keyword("bound").to(Attribute::Bound),
        keyword("internal").to(Attribute::Internal),
        keyword("calls").to(Attribute::Calls),
        keyword("defines").ignore_then(kind).map(Attribute::Defines),
        keyword("binds")
            .ignore_then(word())
            .then_ignore(keyword("in"))
            .then(word())
            .map(|(names, scope)| Attribute::Binds(names, scope)),
        keyword("as").ignore_then(word()).map(Attribute::Named),
    ));
    let attributes = attribute.map_with(|attribute, extra| (attribute, extra.span())).repeated().collect();
    parts()
        .map_with(|parts, extra| (parts, extra.span()))
        .then(attributes)
        .map(|((parts, span), attributes)| Alternative { parts, attributes, span })
        .boxed()
}
