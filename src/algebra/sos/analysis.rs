//! What the rules as a whole say of each operator and relation.

use super::rules::{Expr, Pattern, Premise, Rule, Rules, Slot, Subject};
use crate::algebra::{OperatorId, RelationId, Signature};
use crate::source::Diagnostic;

/// Fills in what a signature says of laws, static operators, active fields and strata.
pub fn analyse(rules: &Rules, signature: &mut Signature) -> Result<(), Diagnostic> {
    for id in signature.relation_ids() {
        signature.relations[id.0].stratum = stratum(rules, signature, &mut vec![(id, false)])?;
    }
    for operator in rules.laws.iter().filter_map(|law| law.operator()) {
        signature.operators[operator.0].has_laws = true;
    }
    for id in signature.operator_ids() {
        let own = || {
            let is_of_sort = |rule: &&Rule| signature[rule.relation].subject == signature[id].sort;
            rules.rules.iter().filter(is_of_sort).filter(|rule| rule.clause.operator().is_none_or(|other| other == id))
        };
        let rebuilds =
            |rule: &Rule| matches!(&rule.clause.result.target, Some(Expr::Operator(other, _)) if *other == id);
        let is_static = signature[id].sort == signature.process
            && signature.process_fields(id).next().is_some()
            && !signature[id].has_laws
            && own()
                .any(|rule| rebuilds(rule) && rule.clause.premises.iter().any(|premise| premise.subject().is_some()))
            && own().all(|rule| keeps_its_shape(rule, id, signature));
        let active = signature
            .process_fields(id)
            .filter(|field| is_static || own().any(|rule| starts_with(rule, *field)))
            .collect();
        let operator = &mut signature.operators[id.0];
        (operator.is_static, operator.active) = (is_static, active);
    }
    Ok(())
}

/// The stratum of the last relation of a path, along which each has a premise in the next about its own
/// subject. Each comes with whether that premise is negative.
fn stratum(rules: &Rules, signature: &Signature, path: &mut Vec<(RelationId, bool)>) -> Result<usize, Diagnostic> {
    let (own, mut highest) = (path[path.len() - 1].0, 0);
    for premise in rules.rules.iter().filter(|rule| rule.relation == own).flat_map(|rule| &rule.clause.premises) {
        let Some((Subject::Whole, relation, span)) = premise.subject() else { continue };
        let is_negative = matches!(premise, Premise::Refuses { .. });
        if let Some(start) = path.iter().position(|(other, _)| *other == relation) {
            let name = &signature[relation].name;
            let message = if is_negative || path[start + 1..].iter().any(|(_, is_negative)| *is_negative) {
                format!("this negation is not stratified: whether a term is in `{name}` depends on whether it is not")
            } else {
                format!("this premise is not on a subterm: whether a term is in `{name}` depends on itself")
            };
            return Err(Diagnostic::at(span, message)
                .hint("a premise on the whole term must be in a relation that does not depend on this one"));
        }
        path.push((relation, is_negative));
        // The relations before the first of the path are done already.
        highest = highest
            .max(1 + if relation < path[0].0 { signature[relation].stratum } else { stratum(rules, signature, path)? });
        path.pop();
    }
    Ok(highest)
}

/// Whether a rule asks for the steps of a field before anything else.
fn starts_with(rule: &Rule, field: usize) -> bool {
    match (&rule.clause.arguments[0], rule.clause.premises.first().and_then(Premise::subject)) {
        (Pattern::Operator(_, fields), Some((Subject::Part(slot), ..))) => {
            fields[field] == Pattern::Bind(slot) && fields.iter().all(Pattern::matches_anything)
        }
        _ => false,
    }
}

/// Whether a rule knows its processes only by their moves, and either rebuilds the operator around them
/// or their derivatives, or ends in a constant.
fn keeps_its_shape(rule: &Rule, operator: OperatorId, signature: &Signature) -> bool {
    let (clause, conclusion) = (&rule.clause, &rule.clause.result);
    let is_opaque = |pattern: &Pattern| match pattern {
        Pattern::Bind(slot) => clause.exprs().chain(&conclusion.label).all(|expr| expr.uses(*slot) == 0),
        other => *other == Pattern::Any,
    };
    let derivatives = |of: Option<Subject>| {
        clause.premises.iter().filter_map(move |premise| match premise {
            Premise::Moves { subject, relation, target, .. }
                if signature[*relation].has_target
                    && signature[*relation].subject == signature.process
                    && of.is_none_or(|of| of == *subject) =>
            {
                Some(target)
            }
            _ => None,
        })
    };
    let is_process = |field: usize| signature[operator].fields[field] == signature.process;
    let follows = |own: Slot, expr: &Expr| {
        let targets: Vec<_> = derivatives(Some(Subject::Part(own))).collect();
        *expr == Expr::Variable(own)
            || matches!((&targets[..], expr), ([Pattern::Bind(target)], Expr::Variable(used)) if target == used)
    };
    derivatives(None).all(is_opaque)
        && match &clause.arguments[0] {
            Pattern::Operator(_, fields) => {
                signature.process_fields(operator).all(|field| is_opaque(&fields[field]))
                    && match &conclusion.target {
                        None => true,
                        Some(Expr::Operator(same, arguments)) if *same == operator => {
                            fields.iter().zip(arguments).enumerate().all(|(field, pair)| match pair {
                                (Pattern::Bind(own), argument) if is_process(field) => follows(*own, argument),
                                (pattern, argument) => is_rebuilt(pattern, argument),
                            })
                        }
                        Some(target) => is_constant(target, signature),
                    }
            }
            whole => {
                is_opaque(whole)
                    && conclusion
                        .target
                        .as_ref()
                        .is_none_or(|target| is_rebuilt(whole, target) || is_constant(target, signature))
            }
        }
}

fn is_constant(expr: &Expr, signature: &Signature) -> bool {
    matches!(expr, Expr::Operator(id, arguments) if arguments.is_empty() && !signature[*id].has_laws)
}

/// Whether an expression gives just what a pattern matched.
fn is_rebuilt(pattern: &Pattern, expr: &Expr) -> bool {
    match (pattern, expr) {
        (Pattern::Bind(slot), Expr::Variable(used)) => slot == used,
        (Pattern::Equal(matched), _) => matched == expr,
        (Pattern::Operator(one, fields), Expr::Operator(other, arguments)) => {
            one == other && fields.iter().zip(arguments).all(|(field, argument)| is_rebuilt(field, argument))
        }
        _ => false,
    }
}
