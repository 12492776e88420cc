//! Murphi to the IR.
//!
//! Every simple value is a number, with one number more for "undefined". A record or an array is one array for each
//! simple part of it. Calls are written out in place, and so are loops and rulesets unless they are long.

mod call;
mod declare;
mod expr;
mod formula;
mod multiset;
mod order;
mod property;
mod repeat;
mod rule;
mod stmt;
mod types;
mod value;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;

use super::syntax::{File, Item, Name};
use crate::front::Settings;
use crate::ir::{Block, Expr, Model, Needs, StmtKind, VariableId};
use crate::source::parsing::{MAX_NESTING, too_deep};
use crate::source::{Diagnostic, FileId, Sources, Span};
use call::{Frame, Routine};
use types::Ty;
use value::Value;

/// How many statements and operators a model may have once its calls, loops and rulesets are written out.
const MOST_PARTS: usize = 6_000_000;

type Lowered<T> = Result<T, Diagnostic>;

#[derive(Clone)]
enum Meaning {
    Value(Value),
    Type(Ty),
    Routine(usize),
}

struct Lowering<'l> {
    sources: &'l Sources,
    settings: &'l Settings,
    needs: &'l Needs,
    is_stanford: bool,
    model: Model,
    globals: HashMap<Arc<str>, (Meaning, Span)>,
    /// Innermost last. The frame says how many of them are the callers'.
    locals: Vec<(Name, Meaning)>,
    routines: Vec<Routine<'l>>,
    frame: Frame,
    /// What has to run so far.
    block: Block,
    /// It only looks for mistakes: it visits every branch and every loop once, and no callee.
    is_rehearsal: bool,
    /// It is in a guard or a property, where nothing may change the state.
    is_pure: bool,
    /// It is in a property, for which no search can ask for room.
    is_observing: bool,
    scratch: value::Scratch,
    bags: Vec<crate::ir::Bag>,
    /// How many quantifiers it is inside of, and the conditions under which the order of their types shows.
    quantifiers: usize,
    hazards: Vec<(Ty, Expr)>,
    /// The quantifiers that fail their invariant whether they are false or a run-time error.
    decisive: Vec<Span>,
    /// The places of the `cover` statements, with their names.
    covers: IndexMap<Span, Option<Arc<str>>>,
    rules: rule::Rules,
    /// The constants that `--set` has changed.
    changed: HashSet<String>,
    parts: usize,
    depth: usize,
}

pub fn lower(sources: &Sources, file: FileId, syntax: &File, settings: &Settings, needs: &Needs) -> Lowered<Model> {
    let model = Model { name: sources.stem(file), loops_are_deadlocks: true, start_can_fail: true, ..Model::default() };
    let (globals, locals, routines, frame, block, scratch, bags, covers, rules, changed) = Default::default();
    let mut lowering = Lowering {
        sources,
        settings,
        needs,
        is_stanford: syntax.is_stanford,
        model,
        globals,
        locals,
        routines,
        frame,
        block,
        is_rehearsal: false,
        is_pure: false,
        is_observing: false,
        scratch,
        bags,
        quantifiers: 0,
        hazards: Vec::new(),
        decisive: Vec::new(),
        covers,
        rules,
        changed,
        parts: 0,
        depth: 0,
    };
    for item in &syntax.items {
        match item {
            Item::Declaration(declaration) => lowering.declare(declaration, true)?,
            Item::Routine(routine) => lowering.declare_routine(routine)?,
            Item::Rule(rule) => lowering.rule(rule, &mut Vec::new())?,
        }
    }
    lowering.refuse_unknown_constants()?;
    lowering.finish_rules(sources.whole(file))?;
    lowering.add_formulas()?;
    Ok(lowering.model)
}

impl Lowering<'_> {
    fn emit(&mut self, kind: StmtKind, span: Span) {
        self.block.push(kind.at(span));
    }

    /// What `lower` has to run, apart from all that came before.
    fn apart<T>(&mut self, lower: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<(Block, T)> {
        let before = std::mem::take(&mut self.block);
        let result = lower(self);
        let own = std::mem::replace(&mut self.block, before);
        Ok((own, result?))
    }

    /// The names and the scratch variables that `lower` makes are gone afterwards.
    fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        let (names, variables) = (self.locals.len(), self.scratch.mark());
        let result = lower(self);
        self.locals.truncate(names);
        self.scratch.release(variables);
        result
    }

    /// Looks for mistakes in something, and leaves no trace of it.
    fn rehearse(&mut self, lower: impl FnOnce(&mut Self) -> Lowered<()>) -> Lowered<()> {
        let (variables, scratch) = (self.model.variables.len(), std::mem::take(&mut self.scratch));
        self.is_rehearsal = true;
        let result = self.apart(|this| this.scoped(lower));
        (self.is_rehearsal, self.scratch) = (false, scratch);
        self.model.variables.truncate(variables);
        result.map(drop)
    }

    /// Accounts for one more part, which may have parts of its own.
    fn part<T>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        self.parts += 1;
        if self.parts > MOST_PARTS {
            let error = Diagnostic::at(
                span,
                format!("the model has more than {MOST_PARTS} parts once its calls are written out"),
            );
            return Err(error.hint("call less, or less deeply"));
        }
        if self.depth > 2 * MAX_NESTING {
            return Err(too_deep(span));
        }
        self.depth += 1;
        let result = lower(self);
        self.depth -= 1;
        result
    }

    fn look_up(&self, name: &Name) -> Lowered<&Meaning> {
        let visible = &self.locals[self.frame.first_local..];
        let local = visible.iter().rfind(|(own, _)| own.text == name.text).map(|(_, meaning)| meaning);
        local.or_else(|| self.globals.get(&name.text).map(|(meaning, _)| meaning)).ok_or_else(|| {
            let known = visible.iter().map(|(own, _)| &*own.text).chain(self.globals.keys().map(|own| &**own));
            let error = Diagnostic::at(name.span, format!("`{}` is not declared", name.text));
            error.suggest(&name.text, known, "declare it before it is used")
        })
    }

    fn bind(&mut self, name: &Name, value: Value) {
        self.locals.push((name.clone(), Meaning::Value(value)));
    }

    fn writes_the_state(&self, block: &Block) -> Option<(VariableId, Span)> {
        let writes = crate::ir::Stmt::all_in(block).into_iter();
        writes
            .flat_map(|stmt| stmt.kind.writes().into_iter().map(|id| (id, stmt.span)))
            .find(|(id, _)| self.model[*id].in_state())
    }
}
