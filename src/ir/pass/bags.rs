//! Keeps multisets in order, so that states which differ only in that order are one.

use itertools::Itertools;

use crate::ir::{Bag, Block, Bounds, Expr, Model, Operator, Place, Scalar, Stmt, StmtKind, Type, Variable, VariableId};
use crate::source::Span;

/// Ends each body, and the initial block, by sorting the multisets that it may have changed, greatest element first.
pub fn sort_bags(model: &mut Model) {
    for bag in model.bags.clone() {
        let sorter = Sorter::new(model, bag);
        let endings = model.blocks().map(|block| sorter.ending(model, block)).collect_vec();
        let bodies = model.commands.iter_mut().map(|command| &mut command.body);
        std::iter::once(&mut model.initial).chain(bodies).zip(endings).for_each(|(body, ending)| body.extend(ending));
    }
}

struct Sorter {
    bag: Bag,
    /// A counter for each dimension up to the multiset's own, and one for the element that is being moved.
    counters: Vec<VariableId>,
    /// For each variable, one that holds a value while two elements change places.
    spares: Vec<VariableId>,
    span: Span,
}

impl Sorter {
    fn new(model: &mut Model, bag: Bag) -> Self {
        let first = model[VariableId(bag.variables.start)].clone();
        let mut scratch = |name, ty| model.add_variable(Variable::scratch(name, ty, first.span));
        let dimensions = first.indices()[..=bag.dimension].iter().chain([&first.indices()[bag.dimension]]);
        let counters =
            dimensions.map(|ty| scratch("index", Scalar::range(ty.bounds().low, ty.bounds().high + 1))).collect();
        let elements = model.variables[bag.variables.clone()].iter().map(|own| own.element().clone()).collect_vec();
        let spares =
            elements.into_iter().map(|ty| model.add_variable(Variable::scratch("spare", ty, first.span))).collect();
        Self { bag, counters, spares, span: first.span }
    }

    fn ending(&self, model: &Model, block: &[Stmt]) -> Block {
        let outer = |stmt: &Stmt| match &stmt.kind {
            StmtKind::Assign(place, _) if self.bag.variables.contains(&place.variable.0) => {
                Some(place.indices[..self.bag.dimension].iter().map(Expr::constant).collect_vec())
            }
            _ => None,
        };
        let mut changed = Stmt::all_in(block).into_iter().filter_map(outer).unique().collect_vec();
        if changed.len() > 2 || changed.iter().flatten().any(Option::is_none) {
            changed = vec![vec![None; self.bag.dimension]];
        }
        let dimensions = model[VariableId(self.bag.variables.start)].indices();
        let sort_all = |known: Vec<Option<i64>>| {
            let indices =
                known.iter().zip(&self.counters).map(|(own, counter)| own.map_or(Expr::read(*counter), Expr::Int));
            let unknown = known.iter().positions(Option::is_none).rev();
            unknown.fold(self.sort(model, &indices.collect_vec()), |body, at| {
                self.count(self.counters[at], dimensions[at].bounds(), body)
            })
        };
        changed.into_iter().flat_map(sort_all).collect()
    }

    fn assign(&self, place: impl Into<Place>, value: Expr) -> Stmt {
        StmtKind::Assign(place.into(), value).at(self.span)
    }

    fn count(&self, counter: VariableId, Bounds { low, high }: Bounds, mut body: Block) -> Block {
        body.push(self.assign(counter, Expr::read(counter).plus(1)));
        let has_more = Expr::binary(Operator::LessOrEqual, Expr::read(counter), Expr::Int(high));
        vec![self.assign(counter, Expr::Int(low)), StmtKind::While(has_more, body).at(self.span)]
    }

    /// By insertion, since a step changes few elements.
    fn sort(&self, model: &Model, outer: &[Expr]) -> Block {
        let (next, moving) = (self.counters[self.bag.dimension], self.counters[self.bag.dimension + 1]);
        let (mut comparisons, mut swap) = (Vec::new(), Vec::new());
        for (variable, spare) in self.bag.variables.clone().map(VariableId).zip(&self.spares) {
            for inner in Type::positions(&model[variable].indices()[self.bag.dimension + 1..]) {
                let [own, before] = [0, -1].map(|offset| {
                    let rest =
                        [Expr::read(moving).plus(offset)].into_iter().chain(inner.iter().copied().map(Expr::Int));
                    Place { variable, indices: outer.iter().cloned().chain(rest).collect() }
                });
                let compare = |operator| Expr::binary(operator, Expr::Read(own.clone()), Expr::Read(before.clone()));
                comparisons.push((compare(Operator::NotEqual), compare(Operator::Greater)));
                swap.push(self.assign(*spare, Expr::Read(own.clone())));
                swap.extend([self.assign(own, Expr::Read(before.clone())), self.assign(before, Expr::read(*spare))]);
            }
        }
        swap.push(self.assign(moving, Expr::read(moving).plus(-1)));
        let goes_up = Expr::all([Expr::read(moving).is_nonzero(), Expr::case(comparisons, Expr::FALSE)]);
        let places = model[VariableId(self.bag.variables.start)].indices()[self.bag.dimension].bounds();
        self.count(
            next,
            Bounds { low: 1, ..places },
            vec![self.assign(moving, Expr::read(next)), StmtKind::While(goes_up, swap).at(self.span)],
        )
    }
}
