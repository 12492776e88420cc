//! Procedures and functions, which are written out where they are called.

use super::declare::refuse_duplicates;
use super::types::Ty;
use super::value::{Location, Value, decoded, mismatch};
use super::{Lowered, Lowering, Meaning};
use crate::front::murphi::syntax::{self, Body, Name};
use crate::ir::{Block, Expr, Scalar, Stmt, StmtKind, VariableId};
use crate::source::{Diagnostic, Span};

/// A routine may be inside so many calls of itself.
const DEEPEST_RECURSION: usize = 100;
/// How deep a recursion is written out for a property, which cannot ask for more.
const DEEPEST_IN_A_PROPERTY: usize = 16;
/// What follows an early `return` is moved into the other branch, until branches are nested so deeply.
const DEEPEST_MOVE: usize = 24;

pub struct Routine<'l> {
    syntax: &'l syntax::Routine,
    /// Each with whether it is marked `var`.
    parameters: Vec<(&'l Name, bool, Ty)>,
    result: Option<Ty>,
    /// The constants that the types of its parameters declare.
    constants: Vec<(Name, Meaning)>,
    /// How many of its calls are being written out.
    active: usize,
}

/// The rule or the call that is being lowered.
#[derive(Default)]
pub struct Frame {
    pub first_local: usize,
    result: Option<Location>,
    /// It is set by `return`.
    pub has_returned: Option<VariableId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Returns {
    Never,
    Sometimes,
    Always,
}

impl<'l> Lowering<'l> {
    pub(super) fn declare_routine(&mut self, syntax: &'l syntax::Routine) -> Lowered<()> {
        refuse_duplicates(syntax.parameters.iter().flat_map(|(_, own)| &own.names))?;
        let mut parameters = Vec::new();
        for (is_var, group) in &syntax.parameters {
            let ty = self.ty(&group.ty)?;
            parameters.extend(group.names.iter().map(|name| (name, *is_var, ty.clone())));
        }
        let result = syntax.result.as_ref().map(|ty| self.ty(ty)).transpose()?;
        let (number, constants) = (self.routines.len(), std::mem::take(&mut self.locals));
        self.routines.push(Routine { syntax, parameters: parameters.clone(), result, constants, active: 0 });
        self.define(&syntax.name, Meaning::Routine(number), true)?;
        self.rehearse(|this| {
            let stand_in = |(name, is_var, ty): (&Name, bool, Ty)| {
                Value::Stored(Location { is_read_only: !is_var, ..this.scratch_variable(&name.text, &ty, name.span) })
            };
            let arguments = parameters.into_iter().map(stand_in).collect();
            let result =
                this.routines[number].result.clone().map(|ty| this.scratch_variable("result", &ty, syntax.name.span));
            this.enter(number, arguments, result)
        })
    }

    /// The result, if it is a function.
    pub(super) fn call(&mut self, name: &Name, arguments: &[syntax::Expr], span: Span) -> Lowered<Option<Value>> {
        let &Meaning::Routine(number) = self.look_up(name)? else {
            return Err(Diagnostic::at(name.span, format!("`{}` is no procedure or function", name.text)));
        };
        let Routine { syntax, parameters, result, .. } = &self.routines[number];
        if parameters.len() != arguments.len() {
            let error = Diagnostic::at(
                span,
                format!("`{}` takes {} arguments, but gets {}", name.text, parameters.len(), arguments.len()),
            );
            return Err(error.place(syntax.name.span, "declared here"));
        }
        let (parameters, ty) = (parameters.clone(), result.clone());
        let result = ty.map(|ty| self.scratch_variable(&name.text, &ty, span));
        let (block, ()) = self.apart(|this| {
            this.scoped(|this| {
                let passed =
                    parameters.iter().zip(arguments).map(|(parameter, argument)| this.pass(parameter, argument));
                let passed = passed.collect::<Lowered<_>>()?;
                if this.is_rehearsal || !this.has_room_for(number, span) {
                    Ok(())
                } else {
                    this.enter(number, passed, result.clone())
                }
            })
        })?;
        let Some(result) = result else {
            self.block.extend(block);
            return Ok(None);
        };
        // A function that only picks a value needs no statements. Its parameters' scratch variables are not read.
        if let Some(number) =
            result.ty.bounds().and(result_of(&block, VariableId(result.first))).filter(|_| !self.is_rehearsal)
        {
            let defined = self.model.within(number, result.ty.bounds().unwrap_or(crate::ir::Bounds::BOOL));
            return Ok(Some(Value::Simple(result.ty.clone(), decoded(&result.ty, defined))));
        }
        self.block.extend(block);
        Ok(Some(Value::Stored(Location { is_read_only: true, ..result })))
    }

    /// If a recursion may not go on here, this says so in its place.
    fn has_room_for(&mut self, routine: usize, span: Span) -> bool {
        let depth = self.routines[routine].active;
        // A need grants a quarter more than it asks for.
        let need = |depth: usize| (routine * DEEPEST_RECURSION + depth) as i64;
        let deepest = if self.is_observing { DEEPEST_IN_A_PROPERTY } else { DEEPEST_RECURSION };
        if depth >= deepest {
            self.emit(
                StmtKind::Require(Expr::FALSE, Some(format!("the recursion is more than {deepest} calls deep").into())),
                span,
            );
            return false;
        }
        let has_room = depth == 0
            || self.is_observing
            || (depth - depth / 5..=depth).any(|asked| self.needs.contains(&need(asked)));
        if !has_room {
            self.emit(StmtKind::Outgrow(Expr::Int(need(depth))), span);
            self.emit(StmtKind::Require(Expr::FALSE, None), span);
        }
        has_room
    }

    fn pass(&mut self, (name, is_var, ty): &(&Name, bool, Ty), argument: &syntax::Expr) -> Lowered<Value> {
        let span = argument.span;
        let by_reference = |this: &mut Self, location, is_read_only| {
            Value::Stored(Location { is_read_only, ..this.pinned(location, span) })
        };
        Ok(match self.value(argument)? {
            Value::Simple(..) | Value::Stored(Location { is_read_only: true, .. }) if *is_var => {
                return self.target(argument).map(Value::Stored);
            }
            Value::Stored(own) if *is_var => match (&own.ty, ty) {
                (Ty::Symbols(_), Ty::Symbols(_)) if self.is_stanford => by_reference(self, own, false),
                (found, _) if found.is_shaped_like(ty) => by_reference(self, own, false),
                (Ty::Range(found), Ty::Range(wanted)) => {
                    return Err(Diagnostic::at(
                        span,
                        format!("expected a variable of the range {wanted}, but this has {found}"),
                    ));
                }
                (found, _) => return Err(mismatch(span, ty, found)),
            },
            // Rumur copies an argument, which shows only if the callee changes what was copied.
            Value::Stored(own) if own.ty == *ty && (self.is_stanford || (self.is_pure && self.is_in_state(&own))) => {
                by_reference(self, own, true)
            }
            Value::Simple(found, value) if ty.bounds().is_some() => {
                let number = self.renumbered((found, value), ty, span)?;
                let checked = self.model.within(number, ty.bounds().unwrap_or(crate::ir::Bounds::BOOL));
                self.frozen(Value::Simple(ty.clone(), decoded(ty, checked)), span)
            }
            value => {
                let copy = self.scratch_variable(&name.text, ty, name.span);
                self.store(&copy, value, true, span)?;
                Value::Stored(Location { is_read_only: !is_var, ..copy })
            }
        })
    }

    fn is_in_state(&self, location: &Location) -> bool {
        self.model.variables.get(location.first).is_some_and(|own| own.in_state())
    }

    fn enter(&mut self, number: usize, arguments: Vec<Value>, result: Option<Location>) -> Lowered<()> {
        let (first_local, routine) = (self.locals.len(), &mut self.routines[number]);
        let (syntax, names) = (routine.syntax, routine.parameters.iter().map(|(name, ..)| (*name).clone()));
        self.locals
            .extend(routine.constants.iter().cloned().chain(names.zip(arguments.into_iter().map(Meaning::Value))));
        routine.active += 1;
        let outcome = self.run(&syntax.body, Frame { first_local, result, has_returned: None }, &syntax.name);
        self.routines[number].active -= 1;
        outcome
    }

    /// The body of a rule, in which `return` ends the rule.
    pub(super) fn rule_body(&mut self, body: &Body, span: Span) -> Lowered<()> {
        self.run(body, Frame::default(), &Name { text: "".into(), span })
    }

    fn run(&mut self, body: &Body, frame: Frame, name: &Name) -> Lowered<()> {
        let (flag, is_function) = (self.temporary(Scalar::Bool, name.span), frame.result.is_some());
        let caller = std::mem::replace(&mut self.frame, Frame { has_returned: Some(flag), ..frame });
        let lowered = self.apart(|this| this.body(body));
        self.frame = caller;
        let (mut block, ()) = lowered?;
        block.extend(Stmt::require(
            Expr::Bool(!is_function),
            || format!("`{}` ends without `return`", name.text),
            name.span,
        ));
        let (mut block, _) = skip_after_return(block, flag, 0);
        let is_read = Stmt::all_in(&block)
            .into_iter()
            .flat_map(|stmt| stmt.kind.exprs())
            .any(|expr| expr.reads().contains(&flag));
        if is_read {
            self.emit(StmtKind::Assign(flag.into(), Expr::FALSE), name.span);
        } else {
            Stmt::replace_in(&mut block, &mut |stmt| if is_return(&stmt, flag) { Vec::new() } else { vec![stmt] });
        }
        self.block.extend(block);
        Ok(())
    }

    pub(super) fn has_returned(&self) -> bool {
        self.frame.has_returned.zip(self.block.last()).is_some_and(|(flag, last)| is_return(last, flag))
    }

    pub(super) fn leave(&mut self, value: Option<&syntax::Expr>, span: Span) -> Lowered<()> {
        match (value, self.frame.result.clone()) {
            (Some(value), Some(result)) => {
                self.value(value).and_then(|value| self.store(&result, value, self.is_stanford, span))?
            }
            (Some(_), None) => return Err(Diagnostic::at(span, "only a function returns a value")),
            (None, Some(result)) => return Err(Diagnostic::at(span, format!("this must return {}", result.ty))),
            (None, None) => {}
        }
        self.block.extend(self.frame.has_returned.map(|flag| StmtKind::Assign(flag.into(), Expr::TRUE).at(span)));
        Ok(())
    }
}

fn is_return(stmt: &Stmt, flag: VariableId) -> bool {
    matches!(&stmt.kind, StmtKind::Assign(place, _) if place.variable == flag)
}

/// Rewrites a block so that nothing runs once the flag is set.
fn skip_after_return(block: Block, flag: VariableId, depth: usize) -> (Block, Returns) {
    let (mut rest, mut returns) = (block.into_iter(), Returns::Never);
    // Each segment but the first runs only if none before it has returned.
    let mut segments = vec![Vec::new()];
    while let Some(Stmt { kind, span }) = rest.next() {
        let (kind, own) = match kind {
            StmtKind::Assign(ref place, _) if place.variable == flag => (kind, Returns::Always),
            StmtKind::If(condition, then, otherwise) => {
                let mut branches = [then, otherwise].map(|branch| skip_after_return(branch, flag, depth + 1));
                let open = branches.iter().position(|(_, own)| *own == Returns::Never);
                if let Some(open) = open.filter(|open| branches[1 - open].1 == Returns::Always && depth < DEEPEST_MOVE)
                {
                    let (moved, own) = skip_after_return(rest.by_ref().collect(), flag, depth + 1);
                    branches[open].0.extend(moved);
                    branches[open].1 = own;
                }
                let [(then, first), (otherwise, second)] = branches;
                (StmtKind::If(condition, then, otherwise), if first == second { first } else { Returns::Sometimes })
            }
            StmtKind::While(condition, body) => match skip_after_return(body, flag, depth + 1) {
                (body, Returns::Never) => (StmtKind::While(condition, body), Returns::Never),
                (body, _) => (StmtKind::While(Expr::all([!Expr::read(flag), condition]), body), Returns::Sometimes),
            },
            other => (other, Returns::Never),
        };
        segments.last_mut().into_iter().zip([kind.at(span)]).for_each(|(segment, stmt)| segment.push(stmt));
        returns = if own == Returns::Never { returns } else { own };
        match own {
            Returns::Always => break,
            Returns::Sometimes => segments.push(Vec::new()),
            Returns::Never => {}
        }
    }
    let mut whole = segments.remove(0);
    let guarded = |segment: Block| {
        Some(segment.first()?.span).map(|span| StmtKind::If(!Expr::read(flag), segment, Vec::new()).at(span))
    };
    whole.extend(segments.into_iter().filter_map(guarded));
    (whole, returns)
}

/// The value that a block gives a variable, if it does nothing but choose one.
fn result_of(block: &[Stmt], result: VariableId) -> Option<Expr> {
    let (first, rest) = block.split_first()?;
    match &first.kind {
        StmtKind::Assign(place, value) if place.variable == result && rest.is_empty() => Some(value.clone()),
        StmtKind::If(test, then, otherwise) if then.is_empty() && otherwise.is_empty() => {
            Some(Expr::if_else(Expr::all([test.clone(), Expr::FALSE]), Expr::Int(0), result_of(rest, result)?))
        }
        StmtKind::If(test, then, otherwise) if rest.is_empty() => {
            Some(Expr::if_else(test.clone(), result_of(then, result)?, result_of(otherwise, result)?))
        }
        _ => None,
    }
}
