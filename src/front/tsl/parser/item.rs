//! Declarations.

use chumsky::prelude::*;

use super::chart::{reference, scheme};
use super::{Expressions, Rule, between, commas, keyword, name, several, symbol};
use crate::front::logic::Definition;
use crate::front::tsl::syntax::{
    Binder, Channel, Define, Equation, Expr, Fault, Item, Process, ProcessItem, Specification,
};
use crate::ir::Logic;

pub fn specification<'t>(grammar: &Expressions<'t>) -> Rule<'t, Specification> {
    let header = keyword("VERIFY").ignore_then(name()).or(name().then_ignore(keyword("Example")));
    let header = header.labelled("a header such as `VERIFY Name {`");
    let constants = commas(name().then_ignore(symbol("=")).then(grammar.state.clone()));
    let item = choice((
        declaration("CONST", constants).map(Item::Constants),
        declaration("TYPE", name().then_ignore(symbol("=")).then(grammar.ty.clone()).boxed())
            .map(|(name, ty)| Item::Type(name, ty)),
        declaration("INIT", grammar.state.clone()).map(Item::Init),
        channel(grammar).map(Item::Channel),
        process(grammar).map(Item::Process),
        scheme(grammar).map(Item::Scheme),
        property(grammar),
    ));
    let whole = group((header, between("{", several(item.boxed()), "}"), properties(grammar)));
    whole.map(|(name, inside, after)| Specification { name, items: inside.into_iter().chain(after).collect() }).boxed()
}

pub fn properties<'t>(grammar: &Expressions<'t>) -> Rule<'t, Vec<Item>> {
    several(property(grammar))
}

fn declaration<'t, T: 't>(word: &'static str, rest: Rule<'t, T>) -> Rule<'t, T> {
    keyword(word).ignore_then(rest).then_ignore(symbol(";")).boxed()
}

/// `[i : A, j : B]` or `[i : A][j : B]`, or nothing.
pub fn family<'t>(grammar: &Expressions<'t>) -> Rule<'t, Vec<Binder>> {
    between("[", commas(grammar.binder.clone()), "]")
        .repeated()
        .collect::<Vec<_>>()
        .map(|groups| groups.concat())
        .boxed()
}

fn define<'t>(grammar: &Expressions<'t>) -> Rule<'t, Define> {
    let parameters = between("(", commas(name()), ")").or_not().map(Option::unwrap_or_default);
    let rest = group((name(), parameters, symbol(":=").ignore_then(grammar.state.clone())));
    declaration("DEFINE", rest.map(|(name, parameters, body)| Define { name, parameters, body }).boxed())
}

fn property<'t>(grammar: &Expressions<'t>) -> Rule<'t, Item> {
    let logics = [
        ("SPEC", Logic::Ctl),
        ("CTLSPEC", Logic::Ctl),
        ("LTLSPEC", Logic::Ltl),
        ("MUSPEC", Logic::Mu),
        ("INVARIANT", Logic::Invariant),
    ];
    let logic = choice(logics.map(|(word, logic)| keyword(word).to(logic)));
    // The paper ends its properties with nothing but the next one.
    let next =
        select! { super::Token::Word(word) if word == "prop" || super::is_one_of(word, &super::DECLARATIONS) => () };
    let is_used_as_a_name =
        select! { super::Token::Word(word) if word != word.to_uppercase() => () }.then(symbol("[")).ignored();
    let is_used_as_a_name = is_used_as_a_name.or(next.then_ignore(symbol(".")));
    // A formula is only marked out here, since every language's are read alike.
    let piece = choice((
        is_used_as_a_name.rewind().then(any()).ignored(),
        symbol(".").then(next).ignored(),
        super::token_tree().and_is(next.or(symbol(";")).not()),
    ));
    let formula = piece.repeated().at_least(1).to_span().labelled("a formula").boxed();
    let property = group((logic, name().then_ignore(symbol(":=")).or_not(), formula.clone())).map_with(
        |(logic, name, body), extra| {
            let name = name.map(|name| name.text);
            Item::Property(Definition { name, parameters: Vec::new(), body, logic: Some(logic), span: extra.span() })
        },
    );
    let fair = keyword("FAIR")
        .ignore_then(keyword("STRONG").then(name().rewind()).or_not())
        .then(commas(grammar.state.clone()));
    let item = choice((
        property,
        just(super::Token::Word("prop")).then(formula).then(symbol(";").or_not().rewind()).to_span().map(Item::Prop),
        keyword("FAIRNESS").ignore_then(grammar.state.clone()).map(Item::Fairness),
        fair.map(|(strong, subjects): (_, Vec<Expr>)| Item::Fair { strong: strong.is_some(), subjects }),
    ));
    let ending = symbol(";").or(choice((next, symbol("}"), end())).rewind()).labelled("`;`");
    item.then_ignore(ending).or(define(grammar).map(Item::Define)).boxed()
}

fn channel<'t>(grammar: &Expressions<'t>) -> Rule<'t, Channel> {
    let capacity = between("[", grammar.constant.clone(), "]");
    let fields = between("(", commas(grammar.ty.clone()), ")").or(grammar.ty.clone().map(|ty| vec![ty]));
    let fields = keyword("OF").ignore_then(fields).or_not().map(Option::unwrap_or_default);
    let faults = [("LOSSY", Fault::Lossy), ("DUPLICATING", Fault::Duplicating), ("UNORDERED", Fault::Unordered)];
    let fault = choice(faults.map(|(word, fault)| keyword(word).to(fault))).then_ignore(symbol(",").or_not());
    let rest = group((name(), family(grammar), capacity, fields, fault.repeated().collect()));
    declaration(
        "CHANNEL",
        rest.map(|(name, family, capacity, fields, faults)| Channel { name, family, capacity, fields, faults }).boxed(),
    )
}

fn process<'t>(grammar: &Expressions<'t>) -> Rule<'t, Process> {
    let names = commas(name().then(symbol("=").ignore_then(grammar.state.clone()).or_not()));
    let variables = group((keyword("FROZEN").or_not(), grammar.ty.clone(), symbol(":").ignore_then(names)))
        .then_ignore(symbol(";"));
    let equation = equation(grammar).map_with(|equation, extra| ProcessItem::Equation(equation, extra.span()));
    let item = choice((
        declaration("EQUATION", equation.boxed()),
        declaration("INIT", grammar.state.clone()).map(ProcessItem::Init),
        define(grammar).map(ProcessItem::Define),
        variables.map(|(frozen, ty, names)| ProcessItem::Variables { frozen: frozen.is_some(), ty, names }),
    ));
    let process =
        group((keyword("PROCESS").ignore_then(name()), family(grammar), between("{", several(item.boxed()), "}")));
    process.map(|(name, family, items)| Process { name, family, items }).boxed()
}

fn equation<'t>(grammar: &Expressions<'t>) -> Rule<'t, Equation> {
    let whole = recursive(|equation| {
        let each = keyword("for").ignore_then(grammar.binder.clone()).then(between("{", equation.clone(), "}"));
        let atom = choice((
            keyword("STOP").to(Equation::Stop),
            each.map(|(binder, body): (Binder, Equation)| Equation::For(binder.into(), body.into())),
            reference(grammar).map(Equation::Scheme),
            between("(", equation, ")"),
        ));
        let repetition =
            choice((symbol("*").to((true, true)), symbol("+").to((false, true)), symbol("?").to((true, false))));
        let repeated =
            atom.labelled("a scheme").then(repetition.or_not()).map(|(inner, repetition)| match repetition {
                Some((optional, again)) => Equation::Repeat { inner: inner.into(), optional, again },
                None => inner,
            });
        commas(repeated)
            .map(Equation::Sequence)
            .separated_by(symbol("|"))
            .at_least(1)
            .collect()
            .map(Equation::Choice)
            .boxed()
    });
    whole.boxed()
}
