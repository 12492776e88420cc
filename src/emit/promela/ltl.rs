//! Properties as Spin's `ltl` blocks.

use super::text::Writer;
use crate::emit::expr::{Dialect, Level};
use crate::ir::{Atom, Expr, Formula, Logic, Notation, Operator, Property};

const NOTATION: Notation = Notation { not: "!", and: "&&", or: "||", eventually: "<>", always: "[]" };
/// Spin's LTL reader has a fixed buffer of about twice this, and brackets every operand first.
const LONGEST_FORMULA: usize = 1000;
const LONGEST_ATOM: usize = 80;
/// Spin's translator takes minutes over more, and every run of `spin -a` would wait for it.
const MOST_TEMPORAL_OPERATORS: usize = 8;
/// A conjunction with more temporal operators than this gets a block for each of its parts.
const MOST_OPERATORS_TOGETHER: usize = 4;

/// Turns properties into formulas for `ltl` blocks.
pub struct Translator<'t> {
    pub writer: &'t Writer<'t>,
    /// Whether runs begin with `init`, whose states before `started` are not the model's.
    pub has_init: bool,
    /// The conditions that are kept in flags.
    pub observed: Vec<String>,
}

impl Translator<'_> {
    /// Formulas that all hold exactly when the property does.
    pub fn state(&mut self, property: &Property) -> Result<Vec<String>, String> {
        let formula = match property.logic {
            Logic::Invariant => Formula::Always(property.formula.clone().into()),
            Logic::Ctl => linear(&property.formula, true).ok_or("LTL cannot say it")?,
            _ => property.formula.clone(),
        };
        if formula.contains(&|part| matches!(part, Formula::Next(_))) {
            return Err("Spin is built without the next-step operator".into());
        }
        if formula.contains(&Formula::is_past) {
            return Err("Spin has no operators about the past".into());
        }
        let fairness = if property.logic == Logic::Invariant { &[][..] } else { &self.writer.model.fairness };
        let assumptions = fairness.iter().map(|fairness| {
            let condition = fairness.condition().ok_or("it assumes fairness of steps, which differs from Spin's")?;
            Ok(Formula::Always(Formula::Eventually(Formula::atom(condition.clone(), "").into()).into()))
        });
        let assumptions = assumptions.collect::<Result<Vec<_>, &str>>()?;
        let in_full = |part: Formula| match (if self.has_init { once_started(part) } else { part }, &assumptions[..]) {
            (part, []) => part,
            (part, _) => Formula::Implies(Formula::And(assumptions.clone()).into(), part.into()),
        };
        let parts = match in_full(formula.clone()) {
            whole if operators(&whole) <= MOST_OPERATORS_TOGETHER => vec![whole],
            _ => conjuncts(formula).into_iter().map(in_full).collect(),
        };
        let before = self.observed.len();
        let texts: Vec<_> = parts.iter().map(|part| part.write(&NOTATION, &mut |atom| self.atom(atom))).collect();
        if parts
            .iter()
            .zip(&texts)
            .any(|(part, text)| operators(part) > MOST_TEMPORAL_OPERATORS || text.len() > LONGEST_FORMULA)
        {
            self.observed.truncate(before);
            return Err("with its fairness it is too large for Spin's LTL translator".into());
        }
        Ok(texts)
    }

    fn atom(&mut self, atom: &Atom) -> String {
        let text = self.writer.operand(&atom.condition, Level::Atom);
        if text.len() <= LONGEST_ATOM && !atom.condition.contains(&confuses_spin) && !text.contains("->") {
            return text;
        }
        let index = self.observed.iter().position(|known| *known == text).unwrap_or(self.observed.len());
        self.observed.extend((index == self.observed.len()).then_some(text));
        format!("observed[{index}]")
    }
}

/// The formula, asked of the run from where `init` has started it. A run whose initial values were
/// rejected satisfies everything.
fn once_started(formula: Formula) -> Formula {
    // A fixpoint's variable is written as its bare name, which is all that a flag needs.
    let flag = |name: &str| Formula::Recurse(name.into());
    match formula {
        Formula::Always(operand) => Formula::Always(Formula::Implies(flag("started").into(), operand).into()),
        Formula::And(operands) => Formula::And(operands.into_iter().map(once_started).collect()),
        other => {
            let from_the_start =
                |goal| Formula::Or(vec![flag("rejected"), Formula::And(vec![flag("started"), goal])]).into();
            match other {
                Formula::Eventually(goal) => Formula::Eventually(from_the_start(*goal)),
                goal => Formula::Until(Formula::Not(flag("started").into()).into(), from_the_start(goal)),
            }
        }
    }
}

fn conjuncts(formula: Formula) -> Vec<Formula> {
    match formula {
        Formula::And(operands) => operands.into_iter().flat_map(conjuncts).collect(),
        Formula::Always(operand) => conjuncts(*operand).into_iter().map(|part| Formula::Always(part.into())).collect(),
        other => vec![other],
    }
}

fn operators(formula: &Formula) -> usize {
    usize::from(formula.is_temporal()) + formula.children().into_iter().map(operators).sum::<usize>()
}

/// Spin reads `<-` in a formula as the start of `<->`, and takes a comparison of truth values apart.
fn confuses_spin(part: &Expr) -> bool {
    let is_compound = |operand: &Expr| match operand {
        Expr::Binary(operator, ..) => operator.compares(),
        other => matches!(other, Expr::Not(_) | Expr::All(_) | Expr::Any(_)),
    };
    match part {
        Expr::Int(..0) | Expr::Holds { .. } => true,
        Expr::Binary(Operator::Equal | Operator::NotEqual, left, right) => is_compound(left) || is_compound(right),
        _ => false,
    }
}

/// An LTL formula that holds on every path from a state exactly when the CTL formula, or if not
/// `positive` its negation, holds in that state.
fn linear(formula: &Formula, positive: bool) -> Option<Formula> {
    use Formula::*;
    let is_atom = |operand: &Formula| matches!(operand, Atom(_));
    let signed = |operand: &Formula| if positive { operand.clone() } else { Not(operand.clone().into()) };
    match formula {
        Atom(_) => Some(signed(formula)),
        Not(operand) => linear(operand, !positive),
        Implies(premise, conclusion) if positive && is_atom(premise) => {
            Some(Implies(premise.clone(), linear(conclusion, true)?.into()))
        }
        Implies(premise, conclusion) => linear(&Or(vec![Not(premise.clone()), (**conclusion).clone()]), positive),
        And(operands) | Or(operands) => {
            let operands: Vec<_> = operands.iter().map(|operand| linear(operand, positive)).collect::<Option<_>>()?;
            if matches!(formula, And(_)) == positive {
                return Some(And(operands));
            }
            // "On every path" goes through a disjunction only if one side alone depends on the path.
            (operands.iter().filter(|operand| operand.contains(&Formula::is_temporal)).count() <= 1)
                .then_some(Or(operands))
        }
        OnAllPaths(path) | OnSomePath(path) if matches!(formula, OnAllPaths(_)) == positive => {
            match (&**path, positive) {
                (Next(operand), _) => Some(Next(linear(operand, positive)?.into())),
                (Always(operand), true) | (Eventually(operand), false) => {
                    Some(Always(linear(operand, positive)?.into()))
                }
                (Eventually(operand), true) | (Always(operand), false) if is_atom(operand) => {
                    Some(Eventually(signed(operand).into()))
                }
                (Until(left, right), _) if is_atom(left) && is_atom(right) => Some(signed(path)),
                _ => None,
            }
        }
        _ => None,
    }
}
