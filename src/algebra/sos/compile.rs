//! Turns a written clause into one that runs from left to right: each variable is bound before it is
//! used, and each side condition is tested as soon as it can be.

use itertools::Itertools;

use super::notation::{Meaning, Notation};
use super::rules::{Clause, Conclusion, Expr, MOST_PREMISES, MOST_VARIABLES, Pattern, Premise, Slot, Subject};
use super::written::{Claim, Transition, Written};
use crate::algebra::{Primitive, Tree, TreeKind};
use crate::source::{Diagnostic, Span};

type Compiled<T> = Result<T, Diagnostic>;

#[derive(Clone)]
pub struct Compiler<'c> {
    notation: &'c Notation,
    /// The name of each slot, and whether it is bound at this point.
    variables: Vec<(String, bool)>,
    /// The subject of the conclusion, if this is a rule, and how many slots it binds.
    subject: Option<(Tree, usize)>,
    /// The variables that something outside any negation binds.
    shared: Vec<String>,
}

pub fn rule(notation: &Notation, written: Written<Transition>) -> Compiled<Clause<Conclusion>> {
    Compiler::clause(notation, written, true, |compiler, Transition { label, target, .. }| {
        Ok(Conclusion {
            label: label.map(|tree| compiler.expr(&tree)).transpose()?,
            target: target.map(|tree| compiler.expr(&tree)).transpose()?,
        })
    })
}

impl<'c> Compiler<'c> {
    pub fn clause<T, U>(
        notation: &'c Notation,
        written: Written<T>,
        is_rule: bool,
        result: impl FnOnce(&Self, T) -> Compiled<U>,
    ) -> Compiled<Clause<U>> {
        let mut compiler = Self { notation, variables: Vec::new(), subject: None, shared: Vec::new() };
        let arguments = written.arguments.iter().map(|tree| compiler.pattern(tree)).try_collect()?;
        compiler.subject = is_rule.then(|| (written.arguments[0].clone(), compiler.variables.len()));
        let positive = written.premises.iter().filter(|claim| !matches!(claim, Claim::Not { .. }));
        compiler.shared =
            positive.flat_map(trees).flat_map(|tree| compiler.names(tree)).map(|name| name.word().into()).collect();
        let too_many = |what: &str, most| {
            Diagnostic::at(written.span, format!("this has more than {most} {what}"))
                .hint("move some of it into a function")
        };
        if written.premises.len() > MOST_PREMISES {
            return Err(too_many("premises", MOST_PREMISES));
        }
        let premises = compiler.schedule(written.premises)?;
        if compiler.variables.len() > MOST_VARIABLES {
            return Err(too_many("variables", MOST_VARIABLES));
        }
        let result = result(&compiler, written.result)?;
        Ok(Clause {
            arguments,
            premises,
            result,
            variables: compiler.variables.into_iter().map(|(name, _)| name).collect(),
            span: written.span,
        })
    }

    /// Tests come first, then transitions in the order written, then conditions that try each element.
    fn schedule(&mut self, mut pending: Vec<Claim>) -> Compiled<Vec<Premise>> {
        let mut premises = Vec::new();
        while !pending.is_empty() {
            let attempts = pending.iter().map(|claim| {
                let mut compiler = self.clone();
                compiler.premise(claim).map(|premise| (premise, compiler))
            });
            let urgency = |attempt: &Compiled<(Premise, Self)>| match attempt {
                Ok((Premise::Each(..), _)) => 2,
                Ok((premise, _)) => premise.subject().is_some().into(),
                Err(_) => 3,
            };
            let (index, attempt) =
                attempts.enumerate().min_by_key(|(_, attempt)| urgency(attempt)).expect("some are pending");
            let (premise, compiler) = attempt?;
            *self = compiler;
            pending.remove(index);
            premises.push(premise);
        }
        Ok(premises)
    }

    fn premise(&mut self, claim: &Claim) -> Compiled<Premise> {
        Ok(match claim {
            Claim::Transition(own) => Premise::Moves {
                subject: self.subject(own)?,
                relation: own.relation,
                label: self.optional_pattern(&own.label)?,
                target: self.optional_pattern(&own.target)?,
                span: own.span,
            },
            Claim::Equal(left, right) => match (self.expr(left), self.expr(right)) {
                (_, Ok(value)) => Premise::Matches(self.pattern(left)?, value),
                (Ok(value), _) => Premise::Matches(self.pattern(right)?, value),
                (_, Err(error)) => return Err(error),
            },
            Claim::Member(element, collection) => match (self.expr(collection)?, self.expr(element)) {
                (collection, Ok(element)) => Premise::Contains(collection, element),
                (collection, Err(_)) => Premise::Each(self.pattern(element)?, collection),
            },
            Claim::Less(left, right, or_equal) => Premise::Less(self.expr(left)?, self.expr(right)?, *or_equal),
            Claim::Not { claims, open } => {
                for name in claims.iter().flat_map(trees).flat_map(|tree| self.names(tree)) {
                    if !open || self.shared.iter().any(|shared| shared == name.word()) {
                        self.slot(name)?;
                    }
                }
                let outer = self.variables.len();
                let premise = self.negation(claims)?;
                self.variables[outer..].iter_mut().for_each(|(_, is_bound)| *is_bound = false);
                premise
            }
        })
    }

    fn negation(&mut self, claims: &[Claim]) -> Compiled<Premise> {
        let (transitions, conditions): (Vec<_>, Vec<_>) =
            claims.iter().cloned().partition(|claim| matches!(claim, Claim::Transition(_)));
        match &transitions[..] {
            [_, Claim::Transition(second), ..] => {
                Err(Diagnostic::at(second.span, "a negation can have only one transition in it")
                    .hint("say the two in a predicate, and negate that"))
            }
            [Claim::Transition(own)] => Ok(Premise::Refuses {
                subject: self.subject(own)?,
                relation: own.relation,
                label: self.optional_pattern(&own.label)?,
                conditions: self.schedule(conditions)?,
                span: own.span,
            }),
            _ => self.schedule(conditions).map(Premise::Not),
        }
    }

    fn subject(&self, premise: &Transition) -> Compiled<Subject> {
        let Some((whole, bound)) = &self.subject else {
            return Err(Diagnostic::at(premise.span, "only a rule can have a transition as a premise"));
        };
        match self.expr(&premise.subject) {
            _ if is_same(&premise.subject, whole) => Ok(Subject::Whole),
            Ok(Expr::Variable(slot)) if slot < *bound => Ok(Subject::Part(slot)),
            _ => Err(Diagnostic::at(premise.subject.span, "this premise is not on a subterm")
                .place(whole.span, "the conclusion is about this")
                .hint("a premise must be about one of the variables in the conclusion's left side")),
        }
    }

    fn meaning(&self, tree: &Tree) -> Option<Meaning> {
        self.notation.meaning(tree.operator()?)
    }

    /// The variables in a tree, each as a word.
    fn names<'t>(&self, tree: &'t Tree) -> Vec<&'t Tree> {
        match tree.kind {
            TreeKind::Word(_) => vec![tree],
            _ => tree.children.iter().flat_map(|child| self.names(child)).collect(),
        }
    }

    fn slot(&self, name: &Tree) -> Compiled<Slot> {
        self.variables.iter().position(|(own, is_bound)| own == name.word() && *is_bound).ok_or_else(|| {
            let bound =
                self.variables.iter().filter(|(_, is_bound)| *is_bound).map(|(own, _)| format!("`{own}`")).join(", ");
            let hint = if bound.is_empty() {
                "nothing gives it a value".into()
            } else {
                format!("only these have values here: {bound}")
            };
            Diagnostic::at(name.span, format!("`{}` is unbound", name.word())).hint(hint)
        })
    }

    fn optional_pattern(&mut self, tree: &Option<Tree>) -> Compiled<Pattern> {
        tree.as_ref().map_or(Ok(Pattern::Any), |tree| self.pattern(tree))
    }

    fn pattern(&mut self, tree: &Tree) -> Compiled<Pattern> {
        let children = &tree.children;
        Ok(match (self.meaning(tree), &tree.kind) {
            (Some(Meaning::Wildcard), _) => Pattern::Any,
            (Some(Meaning::Variable), _) if self.slot(tree).is_err() => {
                self.variables.push((tree.word().into(), true));
                Pattern::Bind(self.variables.len() - 1)
            }
            (Some(Meaning::Enclosed), _) => self.pattern(&children[0])?,
            (Some(Meaning::Primitive(Primitive::Prepend)), _) => {
                Pattern::Split(self.pattern(&children[0])?.into(), self.pattern(&children[1])?.into())
            }
            (None, TreeKind::Operator(id)) => {
                Pattern::Operator(*id, children.iter().map(|child| self.pattern(child)).try_collect()?)
            }
            (None, TreeKind::List) => {
                let elements: Vec<_> = children.iter().map(|child| self.pattern(child)).try_collect()?;
                let empty = Pattern::Equal(Expr::Primitive(Primitive::List, Vec::new()));
                elements.into_iter().rfold(empty, |rest, first| Pattern::Split(first.into(), rest.into()))
            }
            _ => Pattern::Equal(self.expr(tree)?),
        })
    }

    pub fn expr(&self, tree: &Tree) -> Compiled<Expr> {
        let mut arguments: Vec<_> = tree.children.iter().map(|child| self.expr(child)).try_collect()?;
        let bad = |span: Span, message: &str| Err(Diagnostic::at(span, message));
        Ok(match (self.meaning(tree), &tree.kind) {
            (Some(Meaning::Wildcard), _) => return bad(tree.span, "`_` matches anything, and has no value"),
            (Some(Meaning::Variable | Meaning::Enclosed), _) => arguments.remove(0),
            (Some(Meaning::Call(function)), _) => Expr::Call(function, arguments),
            (Some(Meaning::Lookup), _) => Expr::Lookup(arguments),
            (Some(Meaning::Primitive(primitive)), _) => Expr::Primitive(primitive, arguments),
            (None, TreeKind::Operator(id)) => Expr::Operator(*id, arguments),
            (None, TreeKind::Word(_)) => Expr::Variable(self.slot(tree)?),
            (None, TreeKind::Number(digits)) => {
                digits.parse().map(Expr::Number).or_else(|_| bad(tree.span, "this number is too large"))?
            }
            (None, TreeKind::TooDeep) => return Err(crate::source::parsing::too_deep(tree.span)),
            (None, TreeKind::List) => Expr::Primitive(Primitive::List, arguments),
            (None, TreeKind::Set) => Expr::Primitive(Primitive::Set, arguments),
            (None, TreeKind::Map) => arguments
                .into_iter()
                .tuples()
                .fold(Expr::Primitive(Primitive::EmptyMap, Vec::new()), |map, (key, value)| {
                    Expr::Primitive(Primitive::Update, vec![map, key, value])
                }),
        })
    }
}

fn trees(claim: &Claim) -> Vec<&Tree> {
    match claim {
        Claim::Transition(own) => [&own.subject].into_iter().chain(&own.label).chain(&own.target).collect(),
        Claim::Equal(left, right) | Claim::Member(left, right) | Claim::Less(left, right, _) => vec![left, right],
        Claim::Not { claims, .. } => claims.iter().flat_map(trees).collect(),
    }
}

fn is_same(one: &Tree, other: &Tree) -> bool {
    one.kind == other.kind
        && one.children.len() == other.children.len()
        && one.children.iter().zip(&other.children).all(|(a, b)| is_same(a, b))
}
