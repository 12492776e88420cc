//! Expressions, formulas and types.

use chumsky::input::MapExtra;
use chumsky::pratt::{Operator as _, infix, left, postfix, prefix, right};
use chumsky::prelude::*;

use super::{Error, Extra, Rule, Tokens, between, commas, enclosed, keyword, name, symbol};
use crate::front::tsl::lexer::Token;
use crate::front::tsl::syntax::{Binder, Expr, ExprKind, Name, Quantifier, Type, TypeKind};
use crate::ir::Operator;
use crate::source::parsing::{MAX_NESTING, too_deep};
use crate::source::{Diagnostic, Span};

/// Binding powers, loosest first.
mod power {
    pub const BINDER: u16 = 0;
    pub const CONDITIONAL: u16 = 1;
    pub const IFF: u16 = 2;
    pub const IMPLIES: u16 = 3;
    pub const OR: u16 = 4;
    pub const AND: u16 = 5;
    pub const COMPARISON: u16 = 6;
    pub const SUM: u16 = 7;
    pub const PRODUCT: u16 = 8;
    pub const UNARY: u16 = 9;
    pub const SELECTION: u16 = 10;
}

type Context<'t, 'x> = MapExtra<'t, 'x, Tokens<'t>, Extra<'t>>;
type Pratt<'t> = chumsky::pratt::Boxed<'t, 't, Tokens<'t>, Expr, Extra<'t>>;

pub struct Expressions<'t> {
    /// Has no `p.x`, so a `.` may follow it.
    pub constant: Rule<'t, Expr>,
    pub ty: Rule<'t, Type>,
    pub binder: Rule<'t, Binder>,
    pub state: Rule<'t, Expr>,
}

impl<'t> Expressions<'t> {
    pub fn new() -> Self {
        let constant = expression(None);
        let ty = ty(&constant);
        let filter = keyword("where").ignore_then(constant.clone()).or_not();
        let binder = group((name().then_ignore(symbol(":")), ty.clone(), filter));
        let binder = binder.map(|(name, domain, filter)| Binder { name, domain, filter }).boxed();
        Self { state: expression(Some(&binder)), constant, ty, binder }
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
    Expr { kind: if depth > MAX_NESTING { ExprKind::Any } else { kind }, span, bracketed: false, depth }
}

/// Chains of `and`, and of `or`, stay flat.
fn junction(is_and: bool, mut left: Expr, right: Expr, span: Span) -> Expr {
    match (&mut left.kind, is_and, left.bracketed) {
        (ExprKind::And(operands), true, false) | (ExprKind::Or(operands), false, false) => {
            let depth = left.depth.max(right.depth + 1);
            operands.push(right);
            Expr { span, depth, ..left }
        }
        (_, true, _) => node(ExprKind::And(vec![left, right]), span),
        _ => node(ExprKind::Or(vec![left, right]), span),
    }
}

fn expression<'t>(binder: Option<&Rule<'t, Binder>>) -> Rule<'t, Expr> {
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
        let arguments = enclosed("(", inner.clone(), ")");
        atoms.extend([
            enclosed("[", inner.clone(), "]").map(ExprKind::List).boxed(),
            select! { Token::Number(value) => ExprKind::Number(value) }.boxed(),
            choice((keyword("true").to(true), keyword("false").to(false))).map(ExprKind::Bool).boxed(),
            choice((keyword("any").to(ExprKind::Any), keyword("din").to(ExprKind::Din))).boxed(),
            name()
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
