//! Schemes, and the transactions, events and actions in them.

use chumsky::prelude::*;

use super::item::family;
use super::{Error, Expressions, Rule, between, commas, keyword, name, several, symbol};
use crate::front::tsl::syntax::{
    Agent, Binder, Event, EventKind, Reference, Scheme, Selector, Stmt, StmtKind, Transaction,
};
use crate::source::Span;
use crate::source::parsing::{MAX_NESTING, too_deep};

pub fn reference<'t>(grammar: &Expressions<'t>) -> Rule<'t, Reference> {
    let selector = grammar
        .binder
        .clone()
        .map(|binder| Selector::Each(binder.into()))
        .or(grammar.state.clone().map(Selector::Index));
    let selectors = between("[", commas(selector), "]").repeated().collect::<Vec<_>>();
    name()
        .then(selectors)
        .map_with(|(name, selectors), extra| Reference { name, selectors: selectors.concat(), span: extra.span() })
        .boxed()
}

pub fn scheme<'t>(grammar: &Expressions<'t>) -> Rule<'t, Scheme> {
    let agent = reference(grammar).then_ignore(symbol(":")).then(events(grammar)).then_ignore(terminator());
    let agents = several(agent.map(|(process, events)| Agent { process, events }).boxed());
    let agents = keyword("AGENTS").ignore_then(between("{", agents, "}")).or_not().map(Option::unwrap_or_default);
    let guard = keyword("GUARD").ignore_then(grammar.state.clone()).then_ignore(symbol(";").or_not()).or_not();
    let transaction =
        group((keyword("TRANSACTION").ignore_then(name()), family(grammar), between("{", agents.then(guard), "}")));
    let transaction = transaction.map(|(name, family, (agents, guard))| Transaction { name, family, agents, guard });
    let scheme = group((
        keyword("SCHEME").ignore_then(name()),
        family(grammar),
        between("{", several(transaction.boxed()), "}"),
    ));
    scheme.map(|(name, family, transactions)| Scheme { name, family, transactions }).boxed()
}

/// A `;`, which may be left out before a `}`.
fn terminator<'t>() -> Rule<'t, ()> {
    symbol(";").or(symbol("}").rewind()).labelled("`;`").boxed()
}

fn events<'t>(grammar: &Expressions<'t>) -> Rule<'t, Vec<Event>> {
    let reference = reference(grammar);
    let argument = symbol(",").ignore_then(grammar.state.clone()).or_not();
    let send = group((reference.clone(), argument.clone(), symbol(",").ignore_then(grammar.ty.clone()).or_not()));
    let receive = group((reference.clone().then_ignore(symbol(".")), reference.clone(), argument.clone()));
    let on_channel = between("(", reference.then(argument), ")");
    let action = block(grammar);
    let events = recursive(|events| {
        let each = keyword("for").ignore_then(grammar.binder.clone()).then(between(
            "{",
            events.then_ignore(terminator()),
            "}",
        ));
        let event = choice((
            keyword("send").ignore_then(between("(", send, ")")).map(|(message, payload, ty)| EventKind::Send {
                message,
                payload,
                ty,
            }),
            keyword("recv")
                .or(keyword("rcv"))
                .ignore_then(between("(", receive, ")"))
                .map(|(sender, message, into)| EventKind::Receive { sender, message, into }),
            keyword("put")
                .ignore_then(on_channel.clone())
                .map(|(channel, payload)| EventKind::Put { channel, payload }),
            keyword("get").ignore_then(on_channel).map(|(channel, into)| EventKind::Get { channel, into }),
            each.map(|(binder, events)| EventKind::For(binder, events)),
            action.map(EventKind::Action),
        ));
        event.map_with(|kind, extra| Event { kind, span: extra.span() }).separated_by(symbol(",")).collect().boxed()
    });
    events.boxed()
}

fn block<'t>(grammar: &Expressions<'t>) -> Rule<'t, Vec<Stmt>> {
    let expr = &grammar.state;
    let stmt = recursive(|stmt| {
        let body = between("{", several(stmt.clone().boxed()), "}").or(stmt.map(|stmt| vec![stmt])).boxed();
        let otherwise = keyword("else").ignore_then(body.clone()).or_not().map(Option::unwrap_or_default);
        let compound = choice((
            group((keyword("if").ignore_then(expr.clone()), body.clone(), otherwise))
                .map(|(test, then, otherwise)| StmtKind::If(test, then, otherwise)),
            keyword("for")
                .ignore_then(grammar.binder.clone())
                .then(body)
                .map(|(binder, body): (Binder, _)| StmtKind::For(binder.into(), body)),
        ));
        let simple = choice((
            keyword("assert").ignore_then(expr.clone()).map(StmtKind::Assert),
            target(grammar)
                .then_ignore(symbol(":="))
                .then(expr.clone())
                .map(|(target, value)| StmtKind::Assign(target, value)),
        ));
        let located = |kind, extra: &mut chumsky::input::MapExtra<'t, '_, super::Tokens<'t>, super::Extra<'t>>| {
            node(kind, extra.span())
        };
        let compound = compound.map_with(located).then_ignore(symbol(";").or_not());
        compound.or(simple.map_with(located).then_ignore(terminator())).labelled("a statement").boxed()
    });
    let checked = stmt.validate(|stmt: Stmt, _, errors| {
        if stmt.depth > MAX_NESTING {
            errors.emit(Error::custom(stmt.span, too_deep(Span { end: stmt.span.start + 2, ..stmt.span })));
        }
        stmt
    });
    between("{", several(checked.boxed()), "}")
}

/// An expression that is not followed by an operator, so that `x = 1` is reported at its `=`.
fn target<'t>(grammar: &Expressions<'t>) -> Rule<'t, crate::front::tsl::syntax::Expr> {
    let ahead = reference(grammar).separated_by(symbol(".")).at_least(1).then(symbol(":="));
    ahead.rewind().ignore_then(grammar.state.clone()).boxed()
}

/// A statement that would be too deep loses its body, so that no deep tree ever exists.
fn node(mut kind: StmtKind, span: Span) -> Stmt {
    let bodies = match &mut kind {
        StmtKind::If(_, then, otherwise) => vec![then, otherwise],
        StmtKind::For(_, body) => vec![body],
        StmtKind::Assign(..) | StmtKind::Assert(_) => Vec::new(),
    };
    let depth = 1 + bodies.iter().flat_map(|body| body.iter()).map(|stmt| stmt.depth).max().unwrap_or(0);
    if depth > MAX_NESTING {
        bodies.into_iter().for_each(Vec::clear);
    }
    Stmt { kind, span, depth }
}
