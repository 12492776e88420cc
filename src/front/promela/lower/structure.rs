//! Turns a region of a flow, with its jumps, into a block of `if` and `while`.

use std::collections::{BTreeSet, HashSet};

use indexmap::IndexSet;
use itertools::Itertools;

use super::{Context, Lowered, Lowering};
use crate::front::promela::flow::{NodeId, Region};
use crate::ir::{Block, Expr, Scalar, Stmt, StmtKind, Variable, VariableId};

/// A branch is written inside the choice that leads to it, until choices are nested so deeply.
const DEEPEST: usize = 30;

/// A region cut into stretches that are entered only at their heads. A variable says which is next.
struct Stretches<'r> {
    region: &'r Region,
    /// In an order in which only loops lead backwards.
    heads: IndexSet<NodeId>,
    has_loop: bool,
}

impl<'r> Stretches<'r> {
    fn of(region: &'r Region, start: NodeId) -> Self {
        let next =
            |location: &NodeId| region.0[location].iter().filter_map(|(_, next)| *next).collect_vec().into_iter();
        let entries = region.0.keys().flat_map(next).counts();
        let (mut finished, mut seen, mut open, mut has_loop) =
            (IndexSet::new(), HashSet::from([start]), vec![(start, 0, next(&start))], false);
        let mut heads = HashSet::from([start]);
        while let Some((location, depth, pending)) = open.last_mut() {
            let depth = *depth + usize::from(region.0[&*location].len() > 1);
            match pending.next() {
                Some(target) if seen.insert(target) => {
                    let is_head = entries[&target] > 1 || depth > DEEPEST;
                    heads.extend(is_head.then_some(target));
                    open.push((target, if is_head { 0 } else { depth }, next(&target)));
                }
                Some(target) => has_loop |= !finished.contains(&target),
                None => finished.extend(open.pop().map(|(location, ..)| location)),
            }
        }
        Self {
            region,
            heads: finished.into_iter().rev().filter(|location| heads.contains(location)).collect(),
            has_loop,
        }
    }
}

impl Lowering<'_> {
    /// Each choice takes its first option that is open. With none it is a run-time error, unless it is the first
    /// and `is_guarded`.
    pub(super) fn region(&mut self, region: &Region, context: Context, is_guarded: bool) -> Lowered<Block> {
        let Some(&start) = region.0.keys().next() else { return Ok(Vec::new()) };
        let (stretches, span) = (Stretches::of(region, start), self.flow(context)[start].span);
        let end = stretches.heads.len();
        let has_jumps = end > 1 || stretches.has_loop;
        let next =
            has_jumps.then(|| self.model.add_variable(Variable::scratch("next", Scalar::range(0, end as i64), span)));
        let is_next = |number: usize| next.map_or(Expr::TRUE, |next| Expr::read(next).equals(Expr::Int(number as i64)));
        let (mut block, mut possible, mut is_read) = (Vec::new(), BTreeSet::from([0]), stretches.has_loop);
        for (number, head) in stretches.heads.iter().enumerate() {
            let is_certain = !stretches.has_loop && possible.iter().eq([&number]);
            possible.remove(&number);
            let is_open = is_guarded && number == 0 && !stretches.has_loop;
            let stretch = self.stretch(&stretches, *head, (next, &mut possible), context, is_open)?;
            block.extend(Stmt::branch(
                if is_certain { Expr::TRUE } else { is_next(number) },
                stretch,
                Vec::new(),
                span,
            ));
            is_read |= !is_certain;
        }
        match next {
            Some(next) if stretches.has_loop => {
                block = vec![
                    StmtKind::Assign(next.into(), Expr::Int(0)).at(span),
                    StmtKind::While(!is_next(end), block).at(span),
                ];
            }
            Some(next) if !is_read => {
                Stmt::replace_in(&mut block, &mut |stmt| {
                    if stmt.kind.writes() == [next] { Vec::new() } else { vec![stmt] }
                });
            }
            _ => {}
        }
        Ok(block)
    }

    /// Adds the numbers of the stretches that may follow to `possible`.
    fn stretch(
        &mut self,
        stretches: &Stretches,
        mut location: NodeId,
        (next, possible): (Option<VariableId>, &mut BTreeSet<usize>),
        context: Context,
        mut is_open: bool,
    ) -> Lowered<Block> {
        let mut block = Vec::new();
        loop {
            let (span, mut arms) = (self.flow(context)[location].span, Vec::new());
            for &(step, target) in &stretches.region.0[&location] {
                for way in self.ways(step, context)? {
                    arms.push((way.condition.clone(), self.effect(step, &way, context)?, target));
                }
            }
            let is_inside = |target: &NodeId| !stretches.heads.contains(target);
            let blocks = || Vec::from_iter(Stmt::require(Expr::FALSE, || "it blocks inside `d_step`".into(), span));
            if std::mem::take(&mut is_open) {
                arms.last_mut().into_iter().for_each(|(condition, ..)| *condition = Expr::TRUE);
            }
            // One step goes on in the same block, however many ways it has, so a long sequence nests no deeper.
            let common = stretches.region.0[&location].iter().exactly_one().ok().map(|(_, target)| *target);
            let mut cases = Vec::new();
            for (condition, mut effect, target) in arms {
                match target.filter(is_inside) {
                    _ if common.is_some() => {}
                    Some(inner) => effect.extend(self.stretch(stretches, inner, (next, possible), context, false)?),
                    None => effect.extend(jump(stretches, target, (next, possible), span)),
                }
                cases.push((condition, effect));
            }
            block.extend(Stmt::cases(cases, blocks(), span));
            match common {
                Some(Some(target)) if is_inside(&target) => location = target,
                _ => {
                    block.extend(common.and_then(|target| jump(stretches, target, (next, possible), span)));
                    return Ok(block);
                }
            }
        }
    }
}

fn jump(
    stretches: &Stretches,
    target: Option<NodeId>,
    (next, possible): (Option<VariableId>, &mut BTreeSet<usize>),
    span: crate::source::Span,
) -> Option<Stmt> {
    let number = target.and_then(|head| stretches.heads.get_index_of(&head)).unwrap_or(stretches.heads.len());
    possible.insert(number);
    next.map(|next| StmtKind::Assign(next.into(), Expr::Int(number as i64)).at(span))
}
