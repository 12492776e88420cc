//! Removes what no check can observe.

use crate::ir::{Expr, Model, Role, Scalar, Stmt, StmtKind, Type, VariableId};

/// Which variables stay even if nothing observes them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    Nothing,
    /// Those that tell states apart, so that the number of states stays the same.
    DistinctStates,
    /// Every variable of the state.
    WholeState,
}

/// Keeps the variables that locations, guards, checks, shown payloads and atoms depend on. The others
/// are never written again and get a type with one value, so they take no bits. Each step of the
/// result is a step of the original, and the reverse. Needs explicit checks.
///
/// Returns whether each variable was kept.
pub fn slice(model: &mut Model, keep: Keep) -> Vec<bool> {
    let mut uses = Uses { needs: vec![Vec::new(); model.variables.len()], observed: Vec::new() };
    for block in model.blocks() {
        uses.note(block, None);
    }
    let guards = model.commands.iter().map(|command| &command.guard).chain([&model.proper_end]).flat_map(Expr::reads);
    let controls = model.components.iter().map(|component| component.control);
    let retained = model.variable_ids().filter(|id| match model[*id].role {
        Role::Scratch => false,
        Role::Implied => keep == Keep::WholeState,
        _ => keep != Keep::Nothing,
    });
    uses.observed.extend(guards.chain(controls).chain(retained).map(|id| id.0));
    uses.observed.extend(model.atoms_mut().into_iter().flat_map(|atom| atom.reads()).map(|id| id.0));
    let mut kept = uses.closure();
    kept.truncate(model.variables.len());

    model.replace_stmts(|mut stmt| {
        match &mut stmt.kind {
            StmtKind::Assign(place, _) | StmtKind::Choose(place) if !kept[place.variable.0] => return Vec::new(),
            StmtKind::If(_, then, otherwise) if then.is_empty() && otherwise.is_empty() => return Vec::new(),
            StmtKind::Take { into, .. } => into.iter_mut().for_each(|target| {
                target.take_if(|place| !kept[place.variable.0]);
            }),
            _ => {}
        }
        vec![stmt]
    });
    for (variable, _) in model.variables.iter_mut().zip(&kept).filter(|(_, kept)| !**kept) {
        if let Type::Data { element, .. } = &mut variable.ty {
            *element = Scalar::range(element.bounds().low, element.bounds().low);
        }
    }
    kept
}

/// A graph whose nodes are the variables, and after them the `if` statements.
struct Uses {
    needs: Vec<Vec<usize>>,
    observed: Vec<usize>,
}

impl Uses {
    fn note(&mut self, block: &[Stmt], enclosing_if: Option<usize>) {
        for Stmt { kind, .. } in block {
            let reads = kind.exprs().into_iter().flat_map(Expr::reads).map(|VariableId(id)| id);
            let needed = reads.chain(enclosing_if);
            match kind {
                StmtKind::Assign(place, _) | StmtKind::Choose(place) => self.needs[place.variable.0].extend(needed),
                StmtKind::If(_, then, otherwise) => {
                    let node = Some(self.needs.len());
                    self.needs.push(needed.collect());
                    self.note(then, node);
                    self.note(otherwise, node);
                }
                // Whether a loop ends can always be seen.
                StmtKind::While(_, body) => {
                    self.observed.extend(needed);
                    self.note(body, None);
                }
                StmtKind::Push { queue, .. } | StmtKind::Take { queue, .. } => {
                    self.observed.extend(needed.chain([queue.0]))
                }
                _ => self.observed.extend(needed),
            }
        }
    }

    fn closure(mut self) -> Vec<bool> {
        let mut kept = vec![false; self.needs.len()];
        while let Some(node) = self.observed.pop() {
            if !std::mem::replace(&mut kept[node], true) {
                self.observed.append(&mut self.needs[node]);
            }
        }
        kept
    }
}
