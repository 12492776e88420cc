//! Values, and the conversions between types that TSL makes by itself.

use itertools::Itertools;

use super::declare::enumeration_of;
use super::{Lowered, Lowering};
use crate::ir::{Bounds, Expr, Place, Scalar, Type};
use crate::source::Span;

#[derive(Clone)]
pub enum Value {
    Scalar(Expr),
    /// An array or a tuple, with the type of its index.
    List(Scalar, Vec<Value>),
}

impl Value {
    pub fn list(items: Vec<Self>) -> Self {
        Self::List(Scalar::range(0, items.len() as i64 - 1), items)
    }

    pub fn scalars(&self) -> Vec<&Expr> {
        match self {
            Self::Scalar(expr) => vec![expr],
            Self::List(_, items) => items.iter().flat_map(Self::scalars).collect(),
        }
    }

    pub fn size(&self) -> usize {
        self.scalars().into_iter().map(Expr::size).sum()
    }
}

/// The words for a value of a type.
pub fn describe(ty: &Scalar) -> String {
    match ty {
        Scalar::Bool => "a boolean".into(),
        Scalar::Range(_) | Scalar::Coded(..) => "a number".into(),
        Scalar::Enum(_) => format!("one of {ty}"),
    }
}

impl Lowering<'_> {
    /// The value as one of the same kind as `wanted`. Whether a number is in range is left to the run.
    fn convert(&self, value: &Expr, wanted: &Scalar) -> Option<Expr> {
        let own = self.model.type_of(value);
        match (value, &own, wanted) {
            (_, Scalar::Range(_), Scalar::Range(_)) => Some(value.clone()),
            _ if own == *wanted => Some(value.clone()),
            (_, Scalar::Range(bounds), Scalar::Bool) if Bounds::BOOL.covers(*bounds) => {
                Some(value.clone().equals(Expr::Int(1)))
            }
            (_, Scalar::Enum(from), Scalar::Enum(to)) => {
                let renamed = |index: i64| {
                    Some(
                        wanted
                            .constant(to.members.iter().position(|name| *name == from.members[index as usize])? as i64),
                    )
                };
                if let Some(index) = value.constant() {
                    return renamed(index);
                }
                if let Expr::Case(arms, otherwise) = value {
                    let arms = arms.iter().map(|(test, value)| Some((test.clone(), self.convert(value, wanted)?)));
                    return Some(Expr::case(arms.collect::<Option<Vec<_>>>()?, self.convert(otherwise, wanted)?));
                }
                let arms = own
                    .bounds()
                    .values()
                    .map(|index| Some((value.clone().equals(own.constant(index)), renamed(index)?)));
                Some(Expr::case(arms.collect::<Option<Vec<_>>>()?, renamed(own.bounds().high)?))
            }
            _ => None,
        }
    }

    pub(super) fn coerce(&mut self, value: Expr, wanted: &Scalar, span: Span) -> Lowered<Expr> {
        if let Some(converted) = self.convert(&value, wanted) {
            return Ok(converted);
        }
        let found = self.model.type_of(&value);
        let hint = match (&found, wanted) {
            (Scalar::Range(_), Scalar::Bool) => {
                "only 0 and 1 are booleans: compare it, as in `x != 0`; and `~` binds tightest, so write `~(x < 3)`"
            }
            (Scalar::Bool, Scalar::Range(_)) => "`b ? 1 : 0` makes a number of a boolean",
            _ => "the two sides must be of the same type",
        };
        let found =
            if let Expr::Member(..) = value { format!("`{}`", super::scope::show(&value)) } else { describe(&found) };
        self.fail(span, format!("expected {}, but this is {found}", describe(wanted)), hint)
    }

    /// The value as one of `domain`, which it is a run-time error to leave.
    pub(super) fn confined(&mut self, value: Expr, domain: &Scalar, span: Span) -> Lowered<Expr> {
        let value = self.coerce(value, domain, span)?;
        Ok(if domain.bounds().covers(self.model.bounds(&value)) {
            value
        } else {
            Expr::Within(value.into(), domain.bounds())
        })
    }

    /// Converts values to a type that holds them all.
    fn unify(&mut self, values: Vec<Expr>, span: Span) -> Lowered<Vec<Expr>> {
        let types = values.iter().map(|value| self.model.type_of(value)).dedup().collect_vec();
        let holds_all = |ty: &&Scalar| values.iter().all(|value| self.convert(value, ty).is_some());
        let members = types.iter().flat_map(|ty| if let Scalar::Enum(names) = ty { &names.members[..] } else { &[] });
        let common = match types.iter().find(holds_all) {
            Some(ty) => ty.clone(),
            None if types.iter().all(|ty| matches!(ty, Scalar::Enum(_))) => enumeration_of(members.unique().cloned()),
            None => types[0].clone(),
        };
        self.each(values, |this, value| this.coerce(value, &common, span))
    }

    pub(super) fn equal(&mut self, left: &Value, right: &Value, spans: (Span, Span)) -> Lowered<Expr> {
        let (left, right) = (left.scalars(), right.scalars());
        if left.len() != right.len() {
            let message = format!("{} values are compared with {}", left.len(), right.len());
            return self.fail(spans.1, message, "compare arrays of one length, or use `forall`");
        }
        let pairs = self.each(left.into_iter().zip(right), |this, (left, right)| {
            // A constant takes the other side's type, rather than the reverse.
            let (left_type, right_type) = (this.model.type_of(left), this.model.type_of(right));
            let prefers_right = left.constant().is_some() || this.convert(right, &left_type).is_none();
            match this.convert(left, &right_type).filter(|_| prefers_right) {
                Some(left) => Ok(left.equals(right.clone())),
                None if left.constant().and(right.constant()).is_some()
                    && matches!((left, right), (Expr::Member(..), Expr::Member(..))) =>
                {
                    Ok(Expr::FALSE)
                }
                None => Ok(left.clone().equals(this.coerce(right.clone(), &left_type, spans.1)?)),
            }
        })?;
        Ok(Expr::all(pairs))
    }

    /// The value beside the first condition that holds. One of them always does.
    pub(super) fn pick(&mut self, mut arms: Vec<(Expr, Value)>, span: Span) -> Lowered<Value> {
        arms.retain(|(test, _)| *test != Expr::FALSE);
        if let Some((Expr::Bool(true), _)) = arms.first() {
            return Ok(arms.swap_remove(0).1);
        }
        let mut lengths = arms.iter().map(|(_, value)| if let Value::List(_, items) = value { items.len() } else { 0 });
        if !lengths.all_equal() {
            return self.fail(
                span,
                "the alternatives here differ in length",
                "make them all single values, or arrays of one length",
            );
        }
        if let Some((_, Value::List(domain, first))) = arms.first() {
            self.charge(first.len() * arms.iter().map(|(test, _)| test.size()).sum::<usize>(), span)?;
            let column = |position: usize| {
                let item = |value: &Value| {
                    if let Value::List(_, items) = value { items[position].clone() } else { value.clone() }
                };
                arms.iter().map(|(test, value)| (test.clone(), item(value))).collect()
            };
            return Ok(Value::List(
                domain.clone(),
                self.each((0..first.len()).map(column), |this, arms| this.pick(arms, span))?,
            ));
        }
        let (tests, values): (Vec<_>, Vec<_>) =
            arms.into_iter().map(|(test, value)| (test, value.scalars()[0].clone())).unzip();
        let values = self.unify(values, span)?;
        let last = values[values.len() - 1].clone();
        Ok(Value::Scalar(Expr::case(tests.into_iter().zip(values), last)))
    }

    /// The places of a scalar, or of the elements of an array or of one of its rows.
    pub(super) fn elements(&self, place: &Place) -> Vec<Place> {
        let remaining = &self.model[place.variable].indices()[place.indices.len()..];
        let element = |position: Vec<i64>| {
            let indices = remaining.iter().zip(position).map(|(ty, at)| ty.constant(at));
            Place { variable: place.variable, indices: place.indices.iter().cloned().chain(indices).collect() }
        };
        Type::positions(remaining).map(element).collect()
    }

    /// What a scalar, an array or one of its rows holds.
    pub(super) fn contents(&self, place: Place) -> Value {
        let Some(domain) = self.model[place.variable].indices().get(place.indices.len()) else {
            return Value::Scalar(Expr::Read(place));
        };
        let row =
            |index| self.contents(Place { variable: place.variable, indices: [&place.indices[..], &[index]].concat() });
        Value::List(domain.clone(), domain.values().map(row).collect())
    }
}
