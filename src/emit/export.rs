//! What the exports to other checkers share.

use std::collections::HashMap;

use itertools::Itertools;

use super::names::{Names, comment};
use crate::ir::pass::{self, Keep};
use crate::ir::{Bounds, Expr, Formula, Logic, Model, Property, Scalar, Stmt, StmtKind, Type};
use crate::source::{Diagnostic, Span};

/// Every target computes with 32-bit integers.
const PORTABLE: Bounds = Bounds { low: -(i32::MAX as i64), high: i32::MAX as i64 };

#[derive(Debug)]
pub struct Export {
    pub text: String,
    /// The properties that are only comments in the text.
    pub omissions: Vec<Omission>,
}

/// A property that the target cannot state.
#[derive(Debug)]
pub struct Omission {
    pub property: String,
    pub reason: String,
    pub span: Span,
}

/// A property as it stands in an export.
pub struct Claim<T = String> {
    /// The user's name and text, fit for a comment.
    pub source: String,
    /// The target's text, or why there is none.
    pub statement: Result<T, String>,
}

/// A model whose checks are explicit and whose arithmetic means the same everywhere.
pub struct Portable {
    pub model: Model,
    /// For each property, a reason that no target can state it.
    obstacles: Vec<Option<&'static str>>,
}

impl Portable {
    pub fn new(original: &Model) -> Result<Self, Diagnostic> {
        let may_fail = |atom: &Expr| pass::is_defined(original, atom) != Expr::TRUE;
        let fairness_may_fail = original.fairness.iter().filter_map(|fairness| fairness.condition()).any(may_fail);
        let obstacles = original.properties.iter().map(|property| match property.logic {
            _ if property.logic == Logic::Mu || property.formula.contains(&Formula::is_modal) => {
                Some("it is in the mu-calculus")
            }
            _ if !property.keeps_to_its_logic() => Some("it is in CTL*"),
            _ if property.as_invariant(&original.fairness).is_some() => None,
            _ if fairness_may_fail || property.formula.atoms().into_iter().any(may_fail) => {
                Some("evaluating it can be a run-time error")
            }
            _ => None,
        });
        let mut model = original.clone();
        for property in &mut model.properties {
            property.formula.spell_out();
            property.premises.clear();
        }
        pass::remember_steps(&mut model);
        pass::remove_stmts(&mut model, |stmt| matches!(stmt, StmtKind::Show(_)));
        pass::make_checks_explicit(&mut model);
        pass::slice(&mut model, Keep::WholeState);
        pass::make_division_portable(&mut model);
        refuse_unportable(&model)?;
        Ok(Self { model, obstacles: obstacles.collect() })
    }

    /// States each property in turn, under a fresh name.
    pub fn claims<T>(
        &self,
        names: &mut Names,
        mut state: impl FnMut(&Property, &str, &mut Names) -> Result<T, String>,
    ) -> (Vec<Claim<T>>, Vec<Omission>) {
        let mut omissions = Vec::new();
        let claims = self.model.properties.iter().zip(&self.obstacles).map(|(property, obstacle)| {
            let name = names.fresh(&property.name);
            let statement = obstacle.map_or_else(|| state(property, &name, names), |reason| Err(reason.into()));
            if let Err(reason) = &statement {
                omissions.push(Omission {
                    property: property.name.clone(),
                    reason: reason.clone(),
                    span: property.span,
                });
            }
            Claim { source: comment(&format!("{}: {}", property.name, property.text)), statement }
        });
        (claims.collect(), omissions)
    }
}

fn refuse_unportable(model: &Model) -> Result<(), Diagnostic> {
    let too_wide = |span| {
        Diagnostic::at(span, "cannot export arithmetic that may need more than 32 bits")
            .hint("the other tools would overflow here: narrow the ranges")
    };
    let stmts = model.blocks().flat_map(|block| Stmt::all_in(block));
    let in_stmts = stmts.flat_map(|stmt| stmt.kind.exprs().into_iter().map(|expr| (expr, stmt.span)));
    let in_guards = model.commands.iter().map(|command| (&command.guard, command.guard_span));
    let in_properties =
        model.properties.iter().flat_map(|own| own.formula.atoms().into_iter().map(|atom| (atom, own.span)));
    let in_fairness = model.fairness.iter().filter_map(|fairness| Some((fairness.condition()?, fairness.span)));
    for (expr, span) in in_stmts.chain(in_guards).chain(in_properties).chain(in_fairness) {
        if expr
            .contains(&|part| matches!(part, Expr::Binary(..) | Expr::Int(_)) && !PORTABLE.covers(model.bounds(part)))
        {
            return Err(too_wide(span));
        }
    }
    if let Some(variable) = model.variables.iter().find(|own| own.ty.cells().iter().any(|cell| !PORTABLE.covers(*cell)))
    {
        return Err(too_wide(variable.span));
    }
    let mut in_commands = model.commands.iter().flat_map(|command| Stmt::all_in(&command.body));
    match in_commands.find(|stmt| matches!(stmt.kind, StmtKind::Assume(_))) {
        Some(stmt) => Err(Diagnostic::at(stmt.span, "cannot export a step that is constrained after it has begun")),
        None => Ok(()),
    }
}

/// Identifiers for the members of enumerations. Members of one name share one, whatever their type.
pub struct Members {
    pub in_order: Vec<String>,
    identifiers: HashMap<String, usize>,
}

impl Members {
    /// Covers the enumerations of the model that `wanted` accepts.
    pub fn of(model: &Model, names: &mut Names, wanted: impl Fn(&Scalar) -> bool) -> Self {
        let mut types = model
            .variables
            .iter()
            .flat_map(|variable| match &variable.ty {
                Type::Data { indices, element } => indices.iter().chain([element]).cloned().collect_vec(),
                Type::Queue(queue) => queue.fields.clone(),
            })
            .collect_vec();
        // A conditional expression may choose among members of a type that no variable has.
        model.clone().rewrite_exprs(|expr| {
            if let Expr::Member(names, 0..) = &expr {
                types.push(Scalar::Enum(names.clone()));
            }
            expr
        });
        types.dedup();
        let members = types.iter().filter(|ty| wanted(ty)).unique().flat_map(|ty| match ty {
            Scalar::Enum(names) => &names.members[..],
            _ => &[],
        });
        let members = members.unique().collect_vec();
        Self {
            in_order: members.iter().map(|member| names.fresh(member)).collect(),
            identifiers: members.into_iter().cloned().zip(0..).collect(),
        }
    }

    pub fn get(&self, member: &str) -> &str {
        &self.in_order[self.identifiers[member]]
    }
}
