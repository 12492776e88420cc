//! What the exports to other checkers share.

use std::collections::HashMap;

use itertools::Itertools;

use super::Target;
use super::names::{Names, comment};
use crate::ir::pass::{self, Keep};
use crate::ir::{Bounds, Expr, Formula, Logic, Model, Order, Property, Scalar, Stmt, StmtKind};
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
    pub fn new(original: &Model, target: Target) -> Result<Self, Diagnostic> {
        let mut model = original.clone();
        model.replace_stmts(|stmt| match stmt.kind {
            StmtKind::Mark(Order::SHOWS) => vec![stmt],
            StmtKind::Show(_) | StmtKind::Mark(_) => Vec::new(),
            _ if Order::is_lookout(&stmt.kind) => Vec::new(),
            StmtKind::Outgrow(_) => {
                Vec::from_iter(Stmt::require(Expr::FALSE, || "the export has no room for this".into(), stmt.span))
            }
            _ => vec![stmt],
        });
        // A range that the user chose stays. A machine's word, or a range with "undefined", is seldom filled.
        let known = pass::find_ranges(&mut model, |ty| ty.legend().is_some() || ty.bounds().count() >= 256);
        let types = Model { variables: known.variables.clone(), ..model.clone() };
        let obstacles = model.properties.iter().map(|property| obstacle(&types, property, target)).collect_vec();
        for (property, obstacle) in model.properties.iter_mut().zip(&obstacles) {
            property.formula.spell_out();
            property.premises.clear();
            obstacle.iter().for_each(|_| property.formula = Formula::constant(true));
        }
        model.derived.clear();
        pass::narrow(&mut model, known);
        refuse_statements(&model, target)?;
        if target != Target::Murphi {
            pass::make_loops_explicit(&mut model)?;
        }
        pass::remember_steps(&mut model);
        pass::make_turns_explicit(&mut model);
        pass::slice(&mut model, Keep::WholeState);
        if !target.has_statements() {
            pass::constrain_start(&mut model);
            pass::replace_bit_operators(&mut model);
        }
        pass::make_division_portable(&mut model);
        refuse_arithmetic(&model, target)?;
        Ok(Self { model, obstacles })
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

fn obstacle(model: &Model, property: &Property, target: Target) -> Option<&'static str> {
    let may_fail = |atom: &Expr| pass::is_defined(model, atom) != Expr::TRUE;
    let (formula, atoms) = (&property.formula, property.formula.atoms());
    let is_derived = |id| model.derived.iter().any(|(own, _)| *own == id);
    match property.logic {
        _ if property.logic == Logic::Mu || formula.contains(&Formula::is_modal) => Some("it is in the mu-calculus"),
        _ if matches!(formula, Formula::Never(..)) => Some("it is a never claim"),
        _ if !property.keeps_to_its_logic() => Some("it is in CTL*"),
        _ if atoms.iter().flat_map(|atom| atom.reads()).any(is_derived) => {
            Some("it calls a function that has statements")
        }
        _ if matches!(atoms[..], [Expr::Passes(_)]) => Some("it is a statement"),
        Logic::Cover if target != Target::Murphi => Some("only Murphi has covers"),
        _ if property.as_invariant(&model.fairness).is_some() => None,
        _ if model.commands.iter().any(|own| own.holder.is_some()) && pass::counts_steps(formula, property.logic) => {
            Some("it could see the states inside an atomic sequence")
        }
        _ if model.fairness.iter().filter_map(|fairness| fairness.condition()).chain(atoms).any(may_fail) => {
            Some("evaluating it can be a run-time error")
        }
        _ => None,
    }
}

fn refuse_statements(model: &Model, target: Target) -> Result<(), Diagnostic> {
    let in_commands = model.commands.iter().flat_map(|command| Stmt::all_in(&command.body)).map(|stmt| (stmt, true));
    for (stmt, is_in_command) in in_commands.chain(Stmt::all_in(&model.initial).into_iter().map(|stmt| (stmt, false))) {
        let what = match stmt.kind {
            StmtKind::Assume(_) if is_in_command && target != Target::Murphi => {
                "a step that is constrained after it has begun"
            }
            StmtKind::Discard => "an assumption about every state",
            StmtKind::While(..) if !target.has_statements() => "a loop inside one step",
            StmtKind::Assert(_) | StmtKind::Require(..)
                if !is_in_command && model.start_can_fail && !target.has_statements() =>
            {
                "a check on the way to an initial state"
            }
            _ => continue,
        };
        return Err(Diagnostic::at(stmt.span, format!("cannot export {what}")));
    }
    Ok(())
}

/// What the numbers of a type stand for, fit for a comment.
pub fn legend(ty: &Scalar) -> Option<String> {
    const MOST_NAMED: usize = 12;
    let named = ty
        .bounds()
        .values()
        .take(MOST_NAMED + 1)
        .map(|value| (value, ty.show(value)))
        .filter(|(value, name)| value.to_string() != *name);
    let words = named
        .enumerate()
        .map(|(index, (value, name))| if index == MOST_NAMED { "...".into() } else { format!("{value} is {name}") })
        .join(", ");
    Some(comment(&words)).filter(|words| !words.is_empty() && ty.legend().is_some())
}

fn refuse_arithmetic(model: &Model, target: Target) -> Result<(), Diagnostic> {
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
        if !target.has_statements()
            && expr.contains(&|part| matches!(part, Expr::Binary(operator, ..) if operator.is_on_bits()))
        {
            return Err(Diagnostic::at(
                span,
                "cannot export an operator on the bits of numbers that are wide, or may be negative",
            ));
        }
    }
    if let Some(variable) = model.variables.iter().find(|own| own.ty.cells().iter().any(|cell| !PORTABLE.covers(*cell)))
    {
        return Err(too_wide(variable.span));
    }
    Ok(())
}

/// Identifiers for the members of enumerations. Members of one name share one, whatever their type.
pub struct Members {
    pub in_order: Vec<String>,
    identifiers: HashMap<String, usize>,
}

impl Members {
    /// Covers the enumerations of the model that `wanted` accepts.
    pub fn of(model: &Model, names: &mut Names, wanted: impl Fn(&Scalar) -> bool) -> Self {
        let types = model.enumerations();
        let members = types.iter().filter(|own| wanted(&Scalar::Enum((*own).clone()))).flat_map(|own| &own.members);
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
