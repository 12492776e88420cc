//! Murphi's types, and how their values are numbered.

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;

use crate::ir::{Bounds, Expr, Legend, Operator, Scalar};
use crate::source::Span;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Ty {
    Bool,
    Range(Bounds),
    /// An enumeration, a scalarset, or a union of some. Their values are numbered from 0, part after part.
    Symbols(Rc<Symbols>),
    /// The index of an element of a multiset with so many places.
    Slot(usize),
    Record(Rc<[(Arc<str>, Ty)]>),
    Array(Rc<Ty>, Rc<Ty>),
    /// Its first leaf says which places are taken.
    Multiset(usize, Rc<Ty>),
}

pub struct Symbols {
    pub parts: Vec<Part>,
    /// With "undefined".
    pub legend: Arc<Legend>,
}

/// An enumeration or a scalarset.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Part {
    /// Where it is declared, which is what tells it from others.
    pub origin: Span,
    pub count: usize,
    pub is_scalarset: bool,
}

/// A simple part of a type, with the arrays that it lies in.
pub struct Leaf {
    /// What follows a variable's name.
    pub path: String,
    pub dimensions: Vec<Scalar>,
    pub element: Scalar,
}

impl PartialEq for Symbols {
    fn eq(&self, other: &Self) -> bool {
        self.parts == other.parts
    }
}

impl Eq for Symbols {}

impl std::hash::Hash for Symbols {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.parts.hash(state);
    }
}

impl Symbols {
    pub fn new(parts: Vec<Part>, names: Vec<String>) -> Self {
        let mut families = Vec::new();
        parts.iter().fold(0, |low, part| {
            let high = low + part.count as i64 - 1;
            families.extend(part.is_scalarset.then_some((part.origin, Bounds { low, high })));
            high + 1
        });
        Self { parts, legend: Legend { names, undefined: Some(-1), families }.into() }
    }

    /// All the parts of some types, each once.
    pub fn union<'s>(members: impl IntoIterator<Item = &'s Self>) -> Self {
        let parts = members
            .into_iter()
            .flat_map(|own| own.places().map(|(part, at)| (part, &own.names()[at.low as usize..=at.high as usize])));
        let (parts, names): (Vec<_>, Vec<_>) =
            parts.unique_by(|(part, _)| *part).map(|(part, names)| (part.clone(), names)).unzip();
        Self::new(parts, names.concat())
    }

    pub fn names(&self) -> &[String] {
        &self.legend.names
    }

    /// Each part with its numbers.
    fn places(&self) -> impl Iterator<Item = (&Part, Bounds)> {
        self.parts.iter().scan(0, |next, part| {
            let low = std::mem::replace(next, *next + part.count as i64);
            Some((part, Bounds { low, high: *next - 1 }))
        })
    }

    /// The number that a value has in another type, or -2 if it is none of that type's. `None` if none ever is.
    pub fn renumber(&self, value: &Expr, other: &Self) -> Option<Expr> {
        let shift =
            |part, own: Bounds| other.places().find(|(there, _)| *there == part).map(|(_, at)| at.low - own.low);
        let shifts = self.places().map(|(part, own)| (own.high, shift(part, own))).collect_vec();
        shifts.iter().find_map(|(_, shift)| *shift)?;
        let runs = shifts.into_iter().coalesce(|a, b| if a.1 == b.1 { Ok(b) } else { Err((a, b)) });
        let mut arms = runs
            .map(|(high, shift)| {
                let is_in_run = Expr::binary(Operator::LessOrEqual, value.clone(), Expr::Int(high));
                (is_in_run, shift.map_or(Expr::Int(-2), |shift| value.clone().plus(shift)))
            })
            .collect_vec();
        arms.pop().map(|(_, last)| Expr::case(arms, last))
    }

    /// A lone scalarset, which Rumur does not tell from another of its size.
    pub fn as_scalarset(&self) -> Option<&Part> {
        self.parts.iter().exactly_one().ok().filter(|part| part.is_scalarset)
    }
}

impl Ty {
    pub fn has_scalarset(&self) -> bool {
        matches!(self, Self::Symbols(own) if !own.legend.families.is_empty())
    }

    /// The numbers of the values of a simple type.
    pub fn bounds(&self) -> Option<Bounds> {
        match self {
            Self::Bool => Some(Bounds::BOOL),
            Self::Range(bounds) => Some(*bounds),
            Self::Symbols(own) => Some(Bounds { low: 0, high: own.names().len() as i64 - 1 }),
            Self::Slot(places) => Some(Bounds { low: 0, high: *places as i64 - 1 }),
            Self::Record(_) | Self::Array(..) | Self::Multiset(..) => None,
        }
    }

    /// A simple type in the IR, without "undefined".
    pub fn defined(&self) -> Scalar {
        let bounds = self.bounds().unwrap_or(Bounds::BOOL);
        let legend = |names: &[&str]| {
            let names = names.iter().map(|own| (*own).into()).collect();
            Arc::new(Legend { names, undefined: Some(bounds.low - 1), families: Vec::new() })
        };
        Scalar::Coded(
            bounds,
            match self {
                Self::Symbols(own) => own.legend.clone(),
                Self::Bool => legend(&["false", "true"]),
                _ => legend(&[]),
            },
        )
    }

    pub fn leaves(&self) -> Vec<Leaf> {
        let inside = |index: Scalar, leaves: Vec<Leaf>| {
            let indexed = |Leaf { path, dimensions, element }| Leaf {
                path: format!("[]{path}"),
                dimensions: [vec![index.clone()], dimensions].concat(),
                element,
            };
            leaves.into_iter().map(indexed).collect()
        };
        let simple = |path: &str, element| Leaf { path: path.into(), dimensions: Vec::new(), element };
        match self {
            Self::Record(fields) => {
                let named = |(name, ty): &(Arc<str>, Self)| {
                    ty.leaves()
                        .into_iter()
                        .map(|leaf| Leaf { path: format!(".{name}{}", leaf.path), ..leaf })
                        .collect_vec()
                };
                fields.iter().flat_map(named).collect()
            }
            Self::Array(index, element) => inside(index.defined(), element.leaves()),
            Self::Multiset(places, element) => {
                let leaves = [simple(" is taken", Scalar::range(0, 1))].into_iter().chain(element.leaves());
                inside(Scalar::range(0, *places as i64 - 1), leaves.collect())
            }
            _ => {
                let defined = self.defined();
                vec![simple("", defined.resized(Bounds { low: defined.bounds().low - 1, ..defined.bounds() }))]
            }
        }
    }

    /// The sum of a measure over the simple parts, where an array or a multiset multiplies it by `weight` of its length.
    fn measure(&self, weight: fn(u64) -> u64) -> u64 {
        match self {
            Self::Record(fields) => fields.iter().map(|(_, ty)| ty.measure(weight)).fold(0, u64::saturating_add),
            Self::Array(index, element) => {
                weight(index.bounds().map_or(1, Bounds::count)).saturating_mul(element.measure(weight))
            }
            Self::Multiset(places, element) => {
                weight(*places as u64).saturating_mul(element.measure(weight).saturating_add(1))
            }
            _ => 1,
        }
    }

    pub fn leaf_count(&self) -> usize {
        self.measure(|_| 1) as usize
    }

    pub fn cell_count(&self) -> u64 {
        self.measure(|length| length)
    }

    pub fn depth(&self) -> usize {
        match self {
            Self::Record(fields) => 1 + fields.iter().map(|(_, ty)| ty.depth()).max().unwrap_or(0),
            Self::Array(_, element) | Self::Multiset(_, element) => 1 + element.depth(),
            _ => 0,
        }
    }

    /// Whether the values of two types are made of the same parts.
    pub fn is_shaped_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Record(own), Self::Record(other)) => {
                own.len() == other.len()
                    && own.iter().zip(&**other).all(|(a, b)| a.0 == b.0 && a.1.is_shaped_like(&b.1))
            }
            (Self::Array(index, own), Self::Array(other_index, other)) => {
                index.is_shaped_like(other_index) && own.is_shaped_like(other)
            }
            (Self::Multiset(places, own), Self::Multiset(other_places, other)) => {
                places == other_places && own.is_shaped_like(other)
            }
            _ => self == other,
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bool => write!(out, "a boolean"),
            Self::Range(_) => write!(out, "a number"),
            Self::Symbols(own) => {
                let more = if own.names().len() > 3 { ", ..." } else { "" };
                write!(out, "one of {{{}{more}}}", own.names().iter().take(3).format(", "))
            }
            Self::Slot(_) => write!(out, "an index of a multiset"),
            Self::Record(fields) => write!(out, "a record of {}", fields.iter().map(|(name, _)| name).format(", ")),
            Self::Array(index, _) => write!(out, "an array over {}", index.defined()),
            Self::Multiset(places, _) => write!(out, "a multiset of {places}"),
        }
    }
}
