//! A model made ready for explicit search.

use std::collections::{HashMap, HashSet};

use super::interpret::{Interpreter, Path};
use super::pass::{self, DeadCells, Keep, Merged};
use super::{Cells, Expr, Fact, Footprints, Layout, Model, Order, Shape, Stmt, StmtKind};

#[derive(Debug)]
pub struct Program {
    /// Has explicit checks and no queues. Its commands and cells are numbered as in the original.
    pub model: Model,
    pub cells: Cells,
    pub layout: Layout,
    pub shape: Shape,
    /// For each command, a number that it shares with the commands of the same action.
    pub actions: Vec<u32>,
    /// For each cell, scratch ones included, whether slicing removed it.
    pub sliced: Vec<bool>,
    /// For each cell of the state, whether it has the same value in every state.
    pub constant: Vec<bool>,
    /// Only a program for a reduced search has them.
    pub footprints: Option<Footprints>,
    pub merged: Merged,
    pub dead: DeadCells,
    /// Its initial block is a list of states, and says nothing of which choices the original's depend on.
    lists_its_starts: bool,
    /// The fact that says of a state that a path from it passes a mark.
    pub marks: HashMap<usize, Fact>,
}

/// What a search may do with steps that nothing notices.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Liberty {
    None,
    Reorder,
    Merge,
}

impl Program {
    /// Only the watched conditions survive of what the model asks. They may not ask about steps.
    pub fn new(model: Model, keep: Keep, labelled: bool) -> Self {
        Self::build(model, keep, labelled, Liberty::None)
    }

    /// For a search that may leave out some orders of steps, and perhaps the states between local steps.
    pub fn reducible(model: Model, may_merge: bool) -> Self {
        Self::build(model, Keep::Nothing, false, if may_merge { Liberty::Merge } else { Liberty::Reorder })
    }

    /// A search may rename states, so no pass may rely on what tells the members of a declared family apart at first.
    fn build(mut model: Model, keep: Keep, labelled: bool, liberty: Liberty) -> Self {
        model.properties.clear();
        model.fairness.clear();
        let marks = model.watched.iter().enumerate().filter_map(|(index, condition)| match !condition.clone() {
            Expr::Passes(mark) => Some((mark, Fact::violates(index))),
            _ => None,
        });
        let marks: HashMap<_, _> = marks.collect();
        marks.values().for_each(|fact| model.watched[fact.0 - Fact::violates(0).0] = Expr::TRUE);
        let observed: HashSet<_> = model.watched.iter().flat_map(Expr::reads).collect();
        model.derived.retain(|(id, _)| observed.contains(id));
        pass::remove_stmts(&mut model, |stmt| match stmt {
            StmtKind::Show(_) => !labelled,
            StmtKind::Mark(mark) => *mark != Order::SHOWS && !marks.contains_key(mark),
            other => Order::is_lookout(other) && !marks.contains_key(&Order::SHOWS),
        });
        let ranges = pass::find_ranges(&mut model, |_| true);
        let lists_its_starts = ranges.initial.is_some();
        pass::narrow(&mut model, ranges);
        let constant = Cells::of(&model).bounds.iter().map(|bounds| bounds.count() == 1).collect();
        let footprints = (liberty != Liberty::None).then(|| Footprints::of(&model));
        pass::replace_queues(&mut model);
        let kept = pass::slice(&mut model, keep);
        let merged = if liberty == Liberty::Merge { pass::merge_local_steps(&mut model) } else { Merged::default() };
        let may_forget = keep == Keep::Nothing && model.lazy.is_none();
        let dead = if may_forget { pass::reset_dead_variables(&mut model) } else { Vec::new() };

        let cells = Cells::of(&model);
        let mut sliced = vec![false; cells.bounds.len()];
        for id in model.variable_ids() {
            sliced[cells.range(id)].fill(!kept[id.0]);
        }
        let layout = Layout::of(&model, &cells);
        let longest_payload = model.blocks().map(|block| shown_values(block)).max().unwrap_or(0);
        let shape = Shape {
            state: layout.bits.div_ceil(32),
            bits: layout.bits,
            label: if labelled { 1 + longest_payload } else { 0 },
            facts: Fact::violates(model.watched.len()).0.div_ceil(32),
        };
        let mut numbers = HashMap::new();
        let actions =
            (0..).zip(&model.commands).map(|(index, command)| *numbers.entry(&command.action).or_insert(index));
        Self {
            actions: actions.collect(),
            model,
            cells,
            layout,
            shape,
            sliced,
            constant,
            footprints,
            merged,
            dead,
            lists_its_starts,
            marks,
        }
    }

    pub fn has_dead_variables(&self) -> bool {
        self.dead.iter().flatten().flatten().any(|cell| self.layout.slots[*cell].mask != 0)
    }

    /// Whether a packed state stands for a state of the original model.
    pub fn stands_for(&self, packed: &[u32], state: &[i64]) -> bool {
        let (mut forgetful, mut own) = (state.to_vec(), vec![0; packed.len()]);
        for (component, locations) in self.model.components.iter().zip(&self.dead) {
            let dead = &locations[state[self.cells.first(component.control)] as usize];
            dead.iter().for_each(|cell| forgetful[*cell] = self.layout.slots[*cell].low);
        }
        self.layout.pack(&forgetful, &mut own);
        own == packed
    }

    /// Runs the original model, but leaves alone the choices that slicing removed, so that they neither slow nor
    /// clutter a run.
    pub fn replayer<'m>(&self, original: &'m Model) -> Interpreter<'m> {
        Interpreter::new(original).pinning(self.sliced.clone(), !self.lists_its_starts)
    }

    /// A step's label as engines give it, followed by zeros without end.
    pub fn label_words<'p>(&self, path: &'p Path) -> impl Iterator<Item = u32> + 'p {
        let action = path.lazy_label.or(path.command.map(|id| self.actions[id.0])).unwrap_or(0);
        let payload = path.payloads.iter().flat_map(|(_, payload)| payload).map(|value| *value as u32);
        std::iter::once(action).chain(payload).chain(std::iter::repeat(0))
    }
}

fn shown_values(block: &[Stmt]) -> usize {
    let shown = |stmt: &Stmt| if let StmtKind::Show(message) = &stmt.kind { message.payload.len() } else { 0 };
    Stmt::all_in(block).into_iter().map(shown).sum()
}
