//! Forgets the values that a component will not read again, so that states which differ only in those are one.

use itertools::Itertools;

use crate::ir::liveness::{Liveness, Usage};
use crate::ir::{Block, Cells, ComponentId, Expr, Model, Stmt, StmtKind};

/// For each location of each component, the cells whose values mean nothing there.
pub type DeadCells = Vec<Vec<Vec<usize>>>;

/// Ends each block by giving the variables that die in it their least values, so that they have those wherever they
/// are dead. Needs a model without queues.
pub fn reset_dead_variables(model: &mut Model) -> DeadCells {
    let (usages, cells, first_places) = (Usage::of_commands(model), Cells::of(model), model.starts(&model.initial));
    let all = Liveness::of_components(model, &usages);
    for (component, own) in model.component_ids().zip(&all) {
        for (id, step) in &own.moves {
            let may_hold_a_value =
                |from: usize, index| own.live[from][index] || usages[id.0].written.contains(&own.private[index]);
            let is_where = |sources| if step.edges.len() == 1 { Expr::TRUE } else { model.is_at(component, sources) };
            let block = resets(model, own, &step.edges, may_hold_a_value, is_where);
            model.commands[id.0].body.extend(block);
        }
        for (number, usage) in usages.iter().enumerate().filter(|(_, usage)| !usage.starts.is_empty()) {
            let block = resets_after_starts(model, component, own, &usage.starts);
            model.commands[number].body.extend(block);
        }
        let block = resets_after_starts(model, component, own, &[&first_places[..], &[(component, 0)]].concat());
        model.initial.extend(block);
    }
    let dead_cells = |own: &Liveness| {
        (0..own.live.len()).map(|location| own.dead_at(location).map(|id| cells.first(id)).collect()).collect()
    };
    all.iter().map(dead_cells).collect()
}

fn resets_after_starts(
    model: &Model,
    component: ComponentId,
    own: &Liveness,
    starts: &[(ComponentId, usize)],
) -> Block {
    let staying = starts.iter().filter(|(started, _)| *started == component).map(|(_, at)| (*at, *at)).collect_vec();
    resets(model, own, &staying, |_, _| true, |sources| model.is_at(component, sources))
}

/// `edges` are where the component may stand as a block ends, each with where it goes then.
fn resets(
    model: &Model,
    own: &Liveness,
    edges: &[(usize, usize)],
    may_hold_a_value: impl Fn(usize, usize) -> bool,
    is_where: impl Fn(Vec<usize>) -> Expr,
) -> Block {
    let mut block = Block::new();
    for (index, id) in own.private.iter().enumerate() {
        let dying = edges.iter().filter(|(from, to)| !own.live[*to][index] && may_hold_a_value(*from, index));
        let (sources, span) = (dying.map(|(from, _)| *from).unique().collect_vec(), model[*id].span);
        if !sources.is_empty() {
            let reset = StmtKind::Assign((*id).into(), model[*id].element().least()).at(span);
            block.extend(Stmt::branch(is_where(sources), vec![reset], Vec::new(), span));
        }
    }
    block
}
