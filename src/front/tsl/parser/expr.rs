//! Expressions, formulas and types.

use chumsky::input::MapExtra;
use chumsky::pratt::{Operator as _, infix, left, postfix, prefix, right};
use chumsky::prelude::*;

use super::{DECLARATIONS, Error, Extra, Rule, Tokens, between, commas, enclosed, is_one_of, keyword, name, symbol};
use crate::front::tsl::lexer::Token;
use crate::front::tsl::syntax::{Binder, Expr, ExprKind, Name, Quantifier, Type, TypeKind};
use crate::ir::Operator;
use crate::source::parsing::{MAX_NESTING, too_deep};
use crate::source::{Diagnostic, Span};

const CTL_OPERATORS: [&str; 6] = ["AG", "AF", "AX", "EG", "EF", "EX"];

/// Binding powers, loosest first.
mod power {
    pub const BINDER: u16 = 0;
    pub const CONDITIONAL: u16 = 1;
    pub const IFF: u16 = 2;
    pub const IMPLIES: u16 = 3;
    pub const UNTIL: u16 = 4;
    pub const OR: u16 = 5;
    pub const AND: u16 = 6;
    pub const TEMPORAL: u16 = 7;
    pub const COMPARISON: u16 = 8;
    pub const SUM: u16 = 9;
    pub const PRODUCT: u16 = 10;
    pub const UNARY: u16 = 11;
    pub const SELECTION: u16 = 12;
}

type Context<'t, 'x> = MapExtra<'t, 'x, Tokens<'t>, Extra<'t>>;
type Pratt<'t> = chumsky::pratt::Boxed<'t, 't, Tokens<'t>, Expr, Extra<'t>>;

pub struct Expressions<'t> {
    /// Has no `p.x`, so a `.` may follow it.
    pub constant: Rule<'t, Expr>,
    pub ty: Rule<'t, Type>,
    pub binder: Rule<'t, Binder>,
    pub state: Rule<'t, Expr>,
    pub formula: Rule<'t, Expr>,
}

impl<'t> Expressions<'t> {
    pub fn new() -> Self {
        let constant = expression(None, None);
        let ty = ty(&constant);
        let filter = keyword("where").ignore_then(constant.clone()).or_not();
        let binder = group((name().then_ignore(symbol(":")), ty.clone(), filter));
        let binder = binder.map(|(name, domain, filter)| Binder { name, domain, filter }).boxed();
        Self {
            state: expression(Some(&binder), None),
            formula: expression(Some(&binder), Some(temporal_operators(&constant))),
            constant,
            ty,
            binder,
        }
    }
}

fn ty<'t>(constant: &Rule<'t, Expr>) -> Rule<'t, Type> {
    let range_or_name = constant.clone().then(symbol("..").ignore_then(constant.clone()).or_not()).try_map(
        |(low, high), span| match (high, &low.kind) {
            (Some(high), _) => Ok(TypeKind::Range(low, high)),
            (None, ExprKind::Name(text)) => Ok(TypeKind::Named(Name { text: text.clone(), span })),
            _ => {
                let hint = "a type is `boolean`, a range such as `0..7`, `{a, b}`, an `ARRAY` or a name";
                Err(Error::custom(span, Diagnostic::at(span, "this is not a type").hint(hint)))
            }
        },
    );
    let scalar = choice((
        keyword("boolean").to(TypeKind::Boolean),
        between("{", commas(name()), "}").map(TypeKind::Enum),
        range_or_name,
    ));
    let scalar = scalar.map_with(|kind, extra| Type { kind, span: extra.span() }).labelled("a type").boxed();
    let dimensions =
        keyword("ARRAY").ignore_then(scalar.clone()).then_ignore(keyword("OF")).repeated().collect::<Vec<_>>();
    let whole = dimensions.then(scalar).map_with(|(indices, element), extra| match indices[..] {
        [] => element,
        _ => Type { kind: TypeKind::Array(indices, element.into()), span: extra.span() },
    });
    whole.labelled("a type").boxed()
}

/// A node that would be too deep loses its operands, so that no deep tree ever exists.
fn node(kind: ExprKind, span: Span) -> Expr {
    let children = kind.children();
    let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
    let is_temporal = matches!(
        kind,
        ExprKind::Temporal(..) | ExprKind::Until(..) | ExprKind::Modal { .. } | ExprKind::Fixpoint { .. }
    );
    let temporal = is_temporal || children.iter().any(|child| child.temporal);
    Expr { kind: if depth > MAX_NESTING { ExprKind::Any } else { kind }, span, bracketed: false, depth, temporal }
}

/// Chains of `and`, and of `or`, stay flat.
fn junction(is_and: bool, mut left: Expr, right: Expr, span: Span) -> Expr {
    match (&mut left.kind, is_and, left.bracketed) {
        (ExprKind::And(operands), true, false) | (ExprKind::Or(operands), false, false) => {
            let (depth, temporal) = (left.depth.max(right.depth + 1), left.temporal || right.temporal);
            operands.push(right);
            Expr { span, depth, temporal, ..left }
        }
        (_, true, _) => node(ExprKind::And(vec![left, right]), span),
        _ => node(ExprKind::Or(vec![left, right]), span),
    }
}

fn expression<'t>(binder: Option<&Rule<'t, Binder>>, temporal: Option<Vec<Pratt<'t>>>) -> Rule<'t, Expr> {
    let whole = recursive(|inner| {
        let inner = inner.boxed();
        let mut operators = common_operators(&inner);
        let mut atoms = Vec::new();
        if let Some(binder) = binder {
            let quantifier = choice(
                [("forall", Quantifier::ForAll), ("exists", Quantifier::Exists), ("count", Quantifier::Count)]
                    .map(|(word, quantifier)| keyword(word).to(quantifier)),
            );
            let binders = commas(binder.clone()).then_ignore(symbol("."));
            let build = |(quantifier, binders), body: Expr| ExprKind::Quantified(quantifier, binders, body.into());
            let call = quantifier.clone().then(between("(", binders.clone().then(inner.clone()), ")"));
            atoms.push(call.map(move |(quantifier, (binders, body))| build((quantifier, binders), body)).boxed());
            operators.push(before(power::BINDER, quantifier.then(binders).labelled("an expression").boxed(), build));
            operators.push(after(symbol(".").ignore_then(name()).boxed(), |owner, field| {
                ExprKind::Field(owner.into(), field)
            }));
        }
        // Reading `AG (...)` again as a call, after an error in it, would take exponential time.
        let plain_name = if temporal.is_some() { name().and_is(temporal_word().not()).boxed() } else { name() };
        operators.extend(temporal.into_iter().flatten());
        let arguments = enclosed("(", inner.clone(), ")");
        atoms.extend([
            enclosed("[", inner.clone(), "]").map(ExprKind::List).boxed(),
            select! { Token::Number(value) => ExprKind::Number(value) }.boxed(),
            choice((keyword("true").to(true), keyword("false").to(false))).map(ExprKind::Bool).boxed(),
            choice((keyword("any").to(ExprKind::Any), keyword("din").to(ExprKind::Din))).boxed(),
            plain_name
                .then(arguments.clone().or_not())
                .map(|(name, arguments)| match arguments {
                    Some(arguments) => ExprKind::Call(name, arguments),
                    None => ExprKind::Name(name.text),
                })
                .boxed(),
        ]);
        let bracketed = arguments.map_with(|mut items, extra| match items.len() {
            1 => Expr { bracketed: true, span: extra.span(), ..items.remove(0) },
            _ => node(ExprKind::List(items), extra.span()),
        });
        let atom = choice(atoms).map_with(|kind, extra| node(kind, extra.span())).or(bracketed);
        atom.labelled("an expression").boxed().pratt(operators).boxed()
    });
    let checked = whole.validate(|expr: Expr, _, errors| {
        if expr.depth > MAX_NESTING {
            errors.emit(Error::custom(expr.span, too_deep(Span { end: expr.span.start + 1, ..expr.span })));
        }
        expr
    });
    checked.boxed()
}

fn before<'t, T: 't>(power: u16, operator: Rule<'t, T>, build: impl Fn(T, Expr) -> ExprKind + Clone + 't) -> Pratt<'t> {
    let operator = operator.labelled("an expression");
    prefix(power, operator, move |operator, operand, extra: &mut Context<'t, '_>| {
        node(build(operator, operand), extra.span())
    })
    .boxed()
}

fn after<'t, T: 't>(operator: Rule<'t, T>, build: impl Fn(Expr, T) -> ExprKind + Clone + 't) -> Pratt<'t> {
    let operator = operator.labelled("an operator");
    postfix(power::SELECTION, operator, move |operand, operator, extra: &mut Context<'t, '_>| {
        node(build(operand, operator), extra.span())
    })
    .boxed()
}

fn amid<'t, T: 't>(
    associativity: chumsky::pratt::Associativity,
    operator: Rule<'t, T>,
    build: impl Fn(Expr, T, Expr, Span) -> Expr + Clone + 't,
) -> Pratt<'t> {
    let fold = move |left, operator, right, extra: &mut Context<'t, '_>| build(left, operator, right, extra.span());
    infix(associativity, operator.labelled("an operator"), fold).boxed()
}

fn common_operators<'t>(inner: &Rule<'t, Expr>) -> Vec<Pratt<'t>> {
    use Operator::*;
    let binary = |power, table: &'static [(&str, Operator)]| {
        let operator = select! { Token::Symbol(text) => text, Token::Word(text) => text }
            .filter(|text| table.iter().any(|(own, _)| own.eq_ignore_ascii_case(text)))
            .map(|text| {
                table.iter().find(|(own, _)| own.eq_ignore_ascii_case(text)).map_or(Add, |(_, operator)| *operator)
            });
        amid(left(power), operator.boxed(), |left, operator, right, span| {
            node(ExprKind::Binary(operator, left.into(), right.into()), span)
        })
    };
    let conditional = symbol("?").ignore_then(inner.clone()).then_ignore(symbol(":")).boxed();
    vec![
        after(enclosed("[", inner.clone(), "]"), |array, indices| ExprKind::Index(array.into(), indices)),
        before(power::UNARY, symbol("~").or(keyword("not")).boxed(), |(), operand| ExprKind::Not(operand.into())),
        before(power::UNARY, symbol("-"), |(), operand| ExprKind::Negate(operand.into())),
        binary(power::PRODUCT, &[("*", Multiply), ("/", Divide), ("mod", Modulo)]),
        binary(power::SUM, &[("+", Add), ("-", Subtract)]),
        binary(
            power::COMPARISON,
            &[("=", Equal), ("!=", NotEqual), ("<", Less), ("<=", LessOrEqual), (">", Greater), (">=", GreaterOrEqual)],
        ),
        amid(left(power::AND), symbol("&").or(keyword("and")).boxed(), |left, (), right, span| {
            junction(true, left, right, span)
        }),
        amid(left(power::OR), choice((symbol("|"), symbol("||"), keyword("or"))).boxed(), |left, (), right, span| {
            junction(false, left, right, span)
        }),
        amid(right(power::IMPLIES), symbol("->"), |left, (), right, span| {
            node(ExprKind::Implies(left.into(), right.into()), span)
        }),
        amid(left(power::IFF), symbol("<->"), |left, (), right, span| {
            node(ExprKind::Iff(left.into(), right.into()), span)
        }),
        amid(right(power::CONDITIONAL), conditional, |condition, then, otherwise, span| {
            node(ExprKind::Conditional(condition.into(), then.into(), otherwise.into()), span)
        }),
    ]
}

/// These words are operators only before an operand, so they remain good names.
fn temporal_word<'t>() -> Rule<'t, &'t str> {
    let operand = select! {
        Token::Word(word) if !is_one_of(word, &DECLARATIONS) && !is_one_of(word, &["and", "or", "mod", "U"]) => (),
        Token::Number(_) => (),
        Token::Symbol("(" | "~") => (),
    };
    let word =
        select! { Token::Word(word) if is_one_of(word, &CTL_OPERATORS) || ["G", "F", "X"].contains(&word) => word };
    word.then_ignore(operand.or(name().ignore_then(symbol(".").or(symbol("[")))).rewind()).boxed()
}

fn temporal_operators<'t>(constant: &Rule<'t, Expr>) -> Vec<Pratt<'t>> {
    let indexed = name()
        .map(|name| node(ExprKind::Name(name.text), name.span))
        .foldl_with(between("[", commas(constant.clone()), "]").repeated(), |family, indices, extra| {
            node(ExprKind::Index(family.into(), indices), extra.span())
        });
    let actions = symbol("-")
        .or_not()
        .map(|minus| minus.is_some())
        .then(indexed.separated_by(symbol(",")).collect::<Vec<_>>())
        .boxed();
    let modality = choice((
        between("[", actions.clone(), "]").map(|actions| (true, actions)),
        between("<", actions, ">").map(|actions| (false, actions)),
        symbol("<->").map(|()| (false, (true, Vec::new()))),
    ));
    let fixpoint = choice((keyword("min").to(true), keyword("max").to(false))).then(name()).then_ignore(symbol("."));
    vec![
        before(power::TEMPORAL, temporal_word(), |word, operand| {
            ExprKind::Temporal(word.to_uppercase(), operand.into())
        }),
        before(power::TEMPORAL, modality.boxed(), |(every, (except, actions)), body| ExprKind::Modal {
            every,
            except,
            actions,
            body: body.into(),
        }),
        before(power::BINDER, fixpoint.boxed(), |(least, name), body| ExprKind::Fixpoint {
            least,
            name,
            body: body.into(),
        }),
        amid(right(power::UNTIL), keyword("U"), |left, (), right, span| {
            node(ExprKind::Until(left.into(), right.into()), span)
        }),
    ]
}
