//! The flat numbering of a model's scalars.

use std::ops::Range;

use super::{Bounds, Model, VariableId};

/// Gives each scalar in a model a number: first those of the state, in the order of their variables,
/// then the scratch ones. Passes keep these numbers, so states of a model and of its rewritten form
/// can be compared cell by cell.
#[derive(Clone, Debug)]
pub struct Cells {
    of_variable: Vec<Range<usize>>,
    /// The values that each cell can hold.
    pub bounds: Vec<Bounds>,
    /// How many of the cells are the state.
    pub in_state: usize,
}

impl Cells {
    pub fn of(model: &Model) -> Self {
        let mut cells = Self { of_variable: vec![0..0; model.variables.len()], bounds: Vec::new(), in_state: 0 };
        let (state, scratch): (Vec<_>, Vec<_>) = model.variable_ids().partition(|id| model[*id].in_state());
        for id in state.into_iter().chain(scratch) {
            let first = cells.bounds.len();
            cells.bounds.extend(model[id].ty.cells());
            cells.of_variable[id.0] = first..cells.bounds.len();
            if model[id].in_state() {
                cells.in_state = cells.bounds.len();
            }
        }
        cells
    }

    pub fn range(&self, variable: VariableId) -> Range<usize> {
        self.of_variable[variable.0].clone()
    }

    pub fn first(&self, variable: VariableId) -> usize {
        self.of_variable[variable.0].start
    }

    /// The state in which every cell has its least value.
    pub fn least_state(&self) -> Vec<i64> {
        self.bounds[..self.in_state].iter().map(|bounds| bounds.low).collect()
    }
}
