//! Turns bodies into equations over scalars, for targets that have no statements.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;

use crate::ir::{Cells, Command, Expr, Model, Place, Role, Scalar, Stmt, StmtKind, Type, Variable, VariableId};
use crate::source::{Diagnostic, Span};

/// A value with more parts than this gets a name rather than being copied.
const LARGEST_COPIED: usize = 12;
/// The most combinations of choices that are tried to say whether a command can fail.
const MOST_COMBINATIONS: u64 = 4096;

/// A model as equations. Their expressions read only the variables of `scalars`.
pub struct Equations<'m> {
    source: &'m Model,
    cells: Cells,
    /// One variable for each cell of the source, in order; then choices and named values.
    pub scalars: Model,
    /// For each cell, its indices in its array.
    positions: Vec<Vec<i64>>,
    /// The named values. Each reads only variables that come before it.
    pub definitions: BTreeMap<VariableId, Expr>,
    /// Each choice, with the cell that it is made for.
    pub choices: BTreeMap<VariableId, VariableId>,
    /// The first, second, ... choice for a cell; commands share them.
    choices_for: HashMap<(VariableId, usize), VariableId>,
}

/// What a body does, in terms of the state before it and its choices.
#[derive(Clone)]
pub struct Effect {
    pub choices: Vec<VariableId>,
    /// The new value of each cell of the state that may change.
    pub updates: BTreeMap<VariableId, Expr>,
    pub completes: Expr,
    pub assertions_hold: Expr,
}

/// A command as equations.
pub struct Step {
    /// Includes the moves. Ranks are left to the target.
    pub guard: Expr,
    pub effect: Effect,
    /// Given the guard: whether some choices let the body complete.
    pub can_complete: Expr,
    /// Given the guard: whether some choices end in a run-time error or pass a false assertion.
    pub can_fail: Expr,
}

/// A body part of the way through.
struct Run<'f> {
    effect: Effect,
    /// Choices whose values are settled.
    fixed: &'f [(VariableId, Expr)],
    /// The conditions of the enclosing `if` statements.
    reached: Expr,
    span: Span,
}

impl<'m> Equations<'m> {
    /// The model needs explicit checks and no queues.
    pub fn new(source: &'m Model) -> Self {
        let cells = Cells::of(source);
        let (mut scalars, mut positions) = (Model::default(), Vec::new());
        for id in source.variable_ids().sorted_by_key(|id| cells.first(*id)) {
            let variable = &source[id];
            for position in Type::positions(variable.indices()) {
                let indices = variable.indices().iter().zip(&position).map(|(ty, at)| ty.show(*at));
                let name = Variable::indexed(&variable.name, indices);
                scalars.add_variable(Variable { name, ty: Type::scalar(variable.element().clone()), ..*variable });
                positions.push(position);
            }
        }
        let (definitions, choices, choices_for) = Default::default();
        Self { source, cells, scalars, positions, definitions, choices, choices_for }
    }

    pub fn state(&self) -> impl Iterator<Item = VariableId> + use<> {
        (0..self.cells.in_state).map(VariableId)
    }

    pub fn cells_of(&self, variable: VariableId) -> impl Iterator<Item = VariableId> + use<> {
        self.cells.range(variable).map(VariableId)
    }

    pub fn position(&self, cell: VariableId) -> &[i64] {
        &self.positions[cell.0]
    }

    /// The cells that an effect gives any value at all, by a choice that it makes no other use of.
    pub fn free_cells(&self, effect: &Effect) -> BTreeSet<VariableId> {
        let is_own_choice = |(cell, value): &(&VariableId, &Expr)| matches!(value, Expr::Read(place) if self.choices.get(&place.variable) == Some(cell));
        let (free, others): (Vec<_>, Vec<_>) = effect.updates.iter().partition(is_own_choice);
        let used = self.support(others.into_iter().map(|(_, value)| value).chain([&effect.completes]));
        let used: BTreeSet<_> = used.iter().filter_map(|id| self.choices.get(id)).collect();
        free.into_iter().map(|(cell, _)| *cell).filter(|cell| !used.contains(cell)).collect()
    }

    /// An expression of the initial block, with each choice replaced by the cell that it is for.
    pub fn in_terms_of_cells(&self, expr: &Expr) -> Expr {
        expr.rewrite(&mut |part| match &part {
            Expr::Read(place) if let Some(cell) = self.choices.get(&place.variable) => Expr::read(*cell),
            Expr::Read(place) if let Some(value) = self.definitions.get(&place.variable) => {
                self.in_terms_of_cells(value)
            }
            _ => part,
        })
    }

    /// A condition on the source's state.
    pub fn condition(&self, expr: &Expr) -> Expr {
        self.evaluate(expr, &BTreeMap::new())
    }

    /// The initial block. Every cell of the state has an update, and none reads the state.
    pub fn initial(&mut self) -> Effect {
        let least = self.state().map(|cell| (cell, self.scalars[cell].element().least())).collect();
        self.run(&self.source.initial, least, &[])
    }

    pub fn step(&mut self, command: &Command) -> Result<Step, Diagnostic> {
        let body = self.source.full_body(command);
        let mut effect = self.run(&body, BTreeMap::new(), &[]);
        effect.updates.retain(|cell, value| *value != Expr::read(*cell));

        let deciding = self.inputs([&effect.completes, &effect.assertions_hold]);
        let deciding = deciding.into_iter().filter(|id| self.choices.contains_key(id)).collect_vec();
        let count = |choice: &VariableId| self.scalars[*choice].element().bounds().count();
        if deciding.iter().map(count).fold(1, u64::saturating_mul) > MOST_COMBINATIONS {
            return Err(Diagnostic::at(
                command.span,
                "cannot export this step: whether it fails depends on too many free choices",
            )
            .hint(format!(
                "at most {MOST_COMBINATIONS} combinations of values may feed an assertion or a run-time check"
            )));
        }
        let values =
            |choice: &VariableId| self.scalars[*choice].element().values().map(|value| (*choice, value)).collect_vec();
        let combinations = deciding.iter().map(values).multi_cartesian_product().collect_vec();
        let outcomes = combinations.iter().map(|fixed| match fixed[..] {
            [] => effect.clone(),
            _ => self.run(&body, BTreeMap::new(), fixed),
        });
        let (completing, failing): (Vec<_>, Vec<_>) =
            outcomes.map(|run| (run.completes.clone(), Expr::any([!run.completes, !run.assertions_hold]))).unzip();
        Ok(Step {
            guard: self.condition(&self.source.full_guard(command)),
            effect,
            can_complete: Expr::any(completing.into_iter().unique()),
            can_fail: Expr::any(failing.into_iter().unique()),
        })
    }

    /// Every variable that the expressions read, directly or through named values.
    pub fn support<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> BTreeSet<VariableId> {
        let mut found = BTreeSet::new();
        let mut pending = exprs.into_iter().flat_map(Expr::reads).collect_vec();
        while let Some(id) = pending.pop() {
            if found.insert(id) {
                pending.extend(self.definitions.get(&id).into_iter().flat_map(Expr::reads));
            }
        }
        found
    }

    /// The cells and choices that the expressions depend on.
    pub fn inputs<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> BTreeSet<VariableId> {
        self.support(exprs).into_iter().filter(|id| !self.definitions.contains_key(id)).collect()
    }

    fn run(&mut self, body: &[Stmt], updates: BTreeMap<VariableId, Expr>, fixed: &[(VariableId, Expr)]) -> Effect {
        let effect = Effect { choices: Vec::new(), updates, completes: Expr::TRUE, assertions_hold: Expr::TRUE };
        let mut run = Run { effect, fixed, reached: Expr::TRUE, span: Span::default() };
        self.execute(body, &mut run);
        run.effect.updates.retain(|cell, _| cell.0 < self.cells.in_state);
        run.effect
    }

    fn execute(&mut self, block: &[Stmt], run: &mut Run) {
        for stmt in block {
            run.span = stmt.span;
            let demand = |so_far: &mut Expr, condition: Expr| {
                *so_far = Expr::all([std::mem::replace(so_far, Expr::TRUE), run.reached.clone().implies(condition)]);
            };
            match &stmt.kind {
                StmtKind::Assign(place, value) => self.assign(place, self.evaluate(value, &run.effect.updates), run),
                StmtKind::Choose(place) => {
                    let value = self.choose(place, run);
                    self.assign(place, value, run);
                }
                StmtKind::If(condition, then, otherwise) => self.branch(condition, then, otherwise, run),
                StmtKind::Assume(condition) | StmtKind::Require(condition, _) => {
                    demand(&mut run.effect.completes, self.evaluate(condition, &run.effect.updates));
                }
                StmtKind::Assert(condition) => {
                    demand(&mut run.effect.assertions_hold, self.evaluate(condition, &run.effect.updates));
                }
                StmtKind::Show(_) | StmtKind::Mark(_) => {}
                other => unreachable!("{other:?} is replaced or refused first"),
            }
        }
    }

    fn branch(&mut self, condition: &Expr, then: &[Stmt], otherwise: &[Stmt], run: &mut Run) {
        let condition = self.named(self.evaluate(condition, &run.effect.updates), run.span);
        let (outer, before) = (run.reached.clone(), run.effect.updates.clone());
        let mut after = |block, taken: Expr, run: &mut Run| {
            run.reached = self.named(Expr::all([outer.clone(), taken]), run.span);
            self.execute(block, run);
            std::mem::replace(&mut run.effect.updates, before.clone())
        };
        let (if_true, if_false) = (after(then, condition.clone(), run), after(otherwise, !condition.clone(), run));
        run.reached = outer;
        for &cell in if_true.keys().merge(if_false.keys()).dedup() {
            let value = Expr::if_else(condition.clone(), self.value(cell, &if_true), self.value(cell, &if_false));
            run.effect.updates.insert(cell, self.named(value, run.span));
        }
    }

    fn choose(&mut self, place: &Place, run: &mut Run) -> Expr {
        // The cell must not depend on earlier choices, which may be fixed in one run and free in another.
        let offset = self.source.offset(place).constant().unwrap_or(0) as usize;
        let cell = VariableId(self.cells.range(place.variable).nth(offset).unwrap_or(self.cells.first(place.variable)));
        let earlier = run.effect.choices.iter().filter(|choice| self.choices[choice] == cell).count();
        let choice = *self.choices_for.entry((cell, earlier)).or_insert_with(|| {
            let target = self.scalars[cell].clone();
            self.scalars.add_variable(Variable { name: format!("any_{}", target.name), role: Role::Scratch, ..target })
        });
        self.choices.insert(choice, cell);
        run.effect.choices.push(choice);
        run.fixed.iter().find(|(id, _)| *id == choice).map_or(Expr::read(choice), |(_, value)| value.clone())
    }

    fn assign(&mut self, place: &Place, value: Expr, run: &mut Run) {
        let value = self.named(value, run.span);
        for (selected, cell) in self.candidates(&self.indexed(place, &run.effect.updates)) {
            let merged = Expr::if_else(selected, value.clone(), self.value(cell, &run.effect.updates));
            run.effect.updates.insert(cell, self.named(merged, run.span));
        }
    }

    fn indexed(&self, place: &Place, updates: &BTreeMap<VariableId, Expr>) -> Place {
        Place {
            variable: place.variable,
            indices: place.indices.iter().map(|index| self.evaluate(index, updates)).collect(),
        }
    }

    /// The cells that a place with evaluated indices may be, each with the condition that it is.
    fn candidates(&self, place: &Place) -> Vec<(Expr, VariableId)> {
        let mut found = vec![(Expr::TRUE, 0)];
        for (index, ty) in place.indices.iter().zip(self.source[place.variable].indices()) {
            let all = ty.bounds();
            let possible = self.scalars.bounds(index).clamp(all);
            let narrow = |((so_far, offset), at): ((Expr, usize), i64)| {
                let selected = if possible.count() == 1 { Expr::TRUE } else { index.clone().equals(ty.constant(at)) };
                (Expr::all([so_far, selected]), offset * all.count() as usize + (at - all.low) as usize)
            };
            found = found.into_iter().cartesian_product(possible.values()).map(narrow).collect();
        }
        found
            .into_iter()
            .map(|(selected, offset)| (selected, VariableId(self.cells.first(place.variable) + offset)))
            .collect()
    }

    fn value(&self, cell: VariableId, updates: &BTreeMap<VariableId, Expr>) -> Expr {
        match updates.get(&cell) {
            Some(value) => value.clone(),
            None if self.scalars[cell].in_state() => Expr::read(cell),
            None => self.scalars[cell].element().least(),
        }
    }

    fn evaluate(&self, expr: &Expr, updates: &BTreeMap<VariableId, Expr>) -> Expr {
        expr.rewrite(&mut |part| match part {
            Expr::Read(place) => {
                let arms = self.candidates(&place).into_iter();
                let mut arms = arms.map(|(selected, cell)| (selected, self.value(cell, updates))).collect_vec();
                let (_, last) = arms.pop().expect("no array is empty");
                Expr::case(arms, last)
            }
            other => other,
        })
    }

    fn named(&mut self, value: Expr, span: Span) -> Expr {
        if value.size() <= LARGEST_COPIED {
            return value;
        }
        let ty: Scalar = self.scalars.type_of(&value);
        let name = format!("value{}", self.definitions.len() + 1);
        let id =
            self.scalars.add_variable(Variable { name, owner: None, ty: Type::scalar(ty), role: Role::Scratch, span });
        self.definitions.insert(id, value);
        Expr::read(id)
    }
}
