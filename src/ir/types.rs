//! The finite types of variables.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;

use super::{Bounds, Expr};
use crate::source::Span;

/// Named values, numbered from 0.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Enumeration {
    pub name: String,
    pub members: Vec<String>,
}

/// Words for some numbers, in a language that computes with those numbers.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Legend {
    /// The names of the numbers from 0 on.
    pub names: Vec<String>,
    /// The number that stands for no value.
    pub undefined: Option<i64>,
    /// Runs of numbers that the model treats all alike, each with the place that declares them.
    pub families: Vec<(Span, Bounds)>,
}

impl Legend {
    pub fn show(&self, value: i64) -> String {
        let name = usize::try_from(value).ok().and_then(|index| self.names.get(index).cloned());
        if self.undefined == Some(value) { "undefined".into() } else { name.unwrap_or_else(|| value.to_string()) }
    }
}

/// A type whose values are single numbers. It has at most 2^32 of them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Bool,
    Range(Bounds),
    /// A range in all but how its values are shown.
    Coded(Bounds, Arc<Legend>),
    Enum(Arc<Enumeration>),
}

impl Scalar {
    pub fn range(low: i64, high: i64) -> Self {
        Self::Range(Bounds { low, high })
    }

    pub fn bounds(&self) -> Bounds {
        match self {
            Self::Bool => Bounds::BOOL,
            Self::Range(bounds) | Self::Coded(bounds, _) => *bounds,
            Self::Enum(names) => Bounds { low: 0, high: names.members.len() as i64 - 1 },
        }
    }

    /// The values that a renaming can turn one into.
    pub fn alike(&self, value: i64) -> Bounds {
        let families = self.legend().into_iter().flat_map(|legend| &legend.families);
        families.map(|(_, members)| *members).find(|members| members.contains(value)).unwrap_or(Bounds::only(value))
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Range(_) | Self::Coded(..))
    }

    pub fn legend(&self) -> Option<&Arc<Legend>> {
        if let Self::Coded(_, legend) = self { Some(legend) } else { None }
    }

    /// The numbers within some bounds, shown as this type shows them.
    pub fn resized(&self, bounds: Bounds) -> Self {
        self.legend().map_or(Self::Range(bounds), |legend| Self::Coded(bounds, legend.clone()))
    }

    /// The constant of this type that has the given number.
    pub fn constant(&self, value: i64) -> Expr {
        match self {
            Self::Bool => Expr::Bool(value != 0),
            Self::Range(_) | Self::Coded(..) => Expr::Int(value),
            Self::Enum(names) => Expr::Member(names.clone(), value as usize),
        }
    }

    /// The value of a cell that holds nothing.
    pub fn least(&self) -> Expr {
        self.constant(self.bounds().low)
    }

    pub fn values(&self) -> impl Iterator<Item = Expr> {
        self.bounds().values().map(|value| self.constant(value))
    }

    /// The number of a value of this type, as an integer expression.
    pub fn number(&self, value: Expr) -> Expr {
        if self.is_number() {
            return value;
        }
        let last = self.bounds().high;
        let arms = (0..last).map(|number| (value.clone().equals(self.constant(number)), Expr::Int(number)));
        Expr::case(arms, Expr::Int(last))
    }

    pub fn show(&self, value: i64) -> String {
        match self {
            Self::Bool => (value != 0).to_string(),
            Self::Range(_) => value.to_string(),
            Self::Coded(_, legend) => legend.show(value),
            Self::Enum(names) => names.members[value as usize].clone(),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bool => write!(out, "boolean"),
            Self::Range(bounds) | Self::Coded(bounds, _) => write!(out, "{bounds}"),
            Self::Enum(names) => write!(out, "{{{}}}", names.members.join(", ")),
        }
    }
}

/// A bounded queue of messages, each with the same fields.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Queue {
    pub capacity: usize,
    pub fields: Vec<Scalar>,
    /// The first field names the message, and the rest of the state determines it. Exports keep it
    /// for their readers; a search need not store it.
    pub implied_tag: bool,
}

impl Queue {
    pub fn length_type(&self) -> Scalar {
        Scalar::range(0, self.capacity as i64)
    }

    /// Where a message's field lies among the queue's cells. The length is cell 0.
    pub fn cell(&self, position: usize, field: usize) -> usize {
        1 + field * self.capacity + position
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    /// An array with one dimension for each index type; with none, a plain scalar.
    Data {
        indices: Vec<Scalar>,
        element: Scalar,
    },
    Queue(Queue),
}

impl Type {
    pub fn scalar(element: Scalar) -> Self {
        Self::Data { indices: Vec::new(), element }
    }

    /// The type of an array's elements, or of each field of a queue's messages.
    pub fn scalars(&self) -> &[Scalar] {
        match self {
            Self::Data { element, .. } => std::slice::from_ref(element),
            Self::Queue(queue) => &queue.fields,
        }
    }

    pub fn scalars_mut(&mut self) -> &mut [Scalar] {
        match self {
            Self::Data { element, .. } => std::slice::from_mut(element),
            Self::Queue(queue) => &mut queue.fields,
        }
    }

    /// The bounds of each cell that a value takes, in order.
    pub fn cells(&self) -> Vec<Bounds> {
        match self {
            Self::Data { indices, element } => vec![element.bounds(); Self::volume(indices)],
            Self::Queue(queue) => {
                let fields = queue.fields.iter().flat_map(|field| vec![field.bounds(); queue.capacity]);
                std::iter::once(queue.length_type().bounds()).chain(fields).collect()
            }
        }
    }

    /// The number of elements in an array with these dimensions.
    pub fn volume(indices: &[Scalar]) -> usize {
        indices.iter().map(|index| index.bounds().count() as usize).product()
    }

    /// The indices of each element of an array with these dimensions, in the order of its cells.
    pub fn positions(indices: &[Scalar]) -> impl Iterator<Item = Vec<i64>> + use<> {
        let ranges: Vec<_> = indices.iter().map(|index| index.bounds().values()).collect();
        ranges.into_iter().multi_cartesian_product()
    }
}
