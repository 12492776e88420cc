//! Range analysis: finds what values each variable can really have, and gives it no more bits than those need.

mod analysis;
mod knowledge;

use super::checks::make_checks_explicit;
use super::initial::{initial_states, start_in_one_of};
use crate::ir::{Bounds, Model, Scalar, Type, Variable};
use analysis::Analysis;

/// A model's variables, with types that hold no more than they need to.
pub struct Ranges {
    pub variables: Vec<Variable>,
    /// `None` if the types are as declared.
    pub initial: Option<Vec<Vec<i64>>>,
}

/// Finds the ranges of the variables of the types that `is_wanted` accepts, and leaves out the tests whose results
/// those settle. A model with many initial states keeps its types.
pub fn find_ranges(model: &mut Model, is_wanted: impl Fn(&Scalar) -> bool) -> Ranges {
    let may_gain = |ty: &Scalar| ty.is_number() && is_wanted(ty);
    let has_candidates =
        model.lazy.is_none() && model.variables.iter().any(|own| own.ty.scalars().iter().any(may_gain));
    let Some(states) = has_candidates.then(|| initial_states(model)).flatten() else {
        return Ranges { variables: model.variables.clone(), initial: None };
    };
    let found = Analysis::simplify(model, &states);
    let narrowed = |(variable, found): (&Variable, Vec<Option<Bounds>>)| {
        let mut variable = variable.clone();
        let is_queue = matches!(variable.ty, Type::Queue(_));
        for (ty, bounds) in variable.ty.scalars_mut().iter_mut().zip(found).filter(|(ty, _)| may_gain(ty)) {
            let bounds = if is_queue { with_blank(bounds, ty.bounds()) } else { bounds.unwrap_or(ty.bounds()) };
            *ty = ty.resized(bounds);
        }
        variable
    };
    Ranges { variables: model.variables.iter().zip(found).map(narrowed).collect(), initial: Some(states) }
}

/// Makes the checks explicit, and gives the variables their ranges.
pub fn narrow(model: &mut Model, Ranges { variables, initial }: Ranges) {
    initial.iter().for_each(|_| model.initial.clear());
    make_checks_explicit(model, variables.clone());
    model.variables = variables;
    initial.iter().for_each(|states| start_in_one_of(model, states));
}

/// A free place of a queue holds the least value of its type. That must be packed alike before and after.
fn with_blank(found: Option<Bounds>, declared: Bounds) -> Bounds {
    let from_zero = found.unwrap_or(Bounds::only(0)).hull(Bounds::only(0));
    if from_zero.low == 0 && declared.contains(0) && declared.low % from_zero.whole_bits().count() as i64 == 0 {
        return from_zero;
    }
    found.unwrap_or(declared).hull(Bounds::only(declared.low))
}
