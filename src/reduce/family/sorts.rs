//! Guesses which values and which indices stand for members of a family.

use std::collections::HashSet;

use indexmap::IndexSet;
use itertools::{Either, Itertools};

use super::names::Names;
use super::partition::Partition;
use crate::ir::{Bounds, Expr, Model, Operator, Place, Stmt, StmtKind, VariableId};
use crate::source::Span;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Part {
    /// A field of a queue's messages, or with 0 an element of any other variable.
    Value(usize),
    Index(usize),
}

/// A part of some variable, or a constant.
type End = Either<(VariableId, Part), i64>;

/// The parts that hold members, of each class of variables.
pub struct Sorts<'n> {
    names: &'n Names,
    members: HashSet<(usize, Part)>,
}

/// What an expression may give as it is.
pub fn ends(expr: &Expr) -> Vec<End> {
    match expr {
        Expr::Int(value) => vec![Either::Right(*value)],
        Expr::Read(place) => vec![Either::Left((place.variable, Part::Value(0)))],
        Expr::Within(value, _) => ends(value),
        Expr::Case(arms, last) => arms.iter().map(|(_, value)| value).chain([&**last]).flat_map(ends).collect(),
        _ => Vec::new(),
    }
}

/// What is compared or assigned, and where in the source.
struct Meetings {
    members: Bounds,
    all: Vec<(Span, Vec<End>)>,
}

/// If all the tests of a choice compare one subject with constants, that and those.
pub fn selection(arms: &[(Expr, Expr)]) -> Option<(&Expr, Vec<i64>)> {
    let tests = arms.iter().map(|(test, _)| match test {
        Expr::Binary(Operator::Equal, subject, value) => Some((&**subject, value.constant()?)),
        _ => None,
    });
    let (subjects, values): (Vec<_>, _) = tests.collect::<Option<Vec<_>>>()?.into_iter().unzip();
    Some((subjects.into_iter().all_equal_value().ok()?, values))
}

impl Meetings {
    fn meet(&mut self, span: Span, variable: VariableId, part: Part, value: &Expr) {
        self.all.push((span, ends(value).into_iter().chain([Either::Left((variable, part))]).collect()));
    }

    fn indices(&mut self, span: Span, place: &Place) {
        (0..).zip(&place.indices).for_each(|(at, index)| self.meet(span, place.variable, Part::Index(at), index));
    }

    fn expr(&mut self, span: Span, expr: &Expr) {
        expr.walk(&mut |part| match part {
            Expr::Read(place) => self.indices(span, place),
            Expr::Binary(Operator::Equal | Operator::NotEqual, left, right) => {
                self.all.push((span, [ends(left), ends(right)].concat()));
            }
            Expr::Case(arms, _)
                if let Some((subject, tested)) = selection(arms)
                    && tested.len() as u64 + 1 >= self.members.count() =>
            {
                let untested = self.members.values().filter(|member| !tested.contains(member)).map(Either::Right);
                self.all.push((span, untested.chain(ends(subject)).collect()));
            }
            Expr::Holds { queue, pattern, .. } => {
                for (at, field) in pattern.iter().enumerate() {
                    field.iter().for_each(|field| self.meet(span, *queue, Part::Value(at), field));
                }
            }
            _ => {}
        });
    }

    fn stmt(&mut self, Stmt { kind, span }: &Stmt) {
        kind.exprs().into_iter().for_each(|expr| self.expr(*span, expr));
        match kind {
            StmtKind::Choose(place) => self.indices(*span, place),
            StmtKind::Assign(place, value) => {
                self.indices(*span, place);
                self.meet(*span, place.variable, Part::Value(0), value);
            }
            StmtKind::Push { queue, values, .. } => {
                (0..).zip(values).for_each(|(at, value)| self.meet(*span, *queue, Part::Value(at), value));
            }
            StmtKind::Take { queue, into, .. } => {
                for (at, place) in into.iter().enumerate().filter_map(|(at, place)| Some((at, place.as_ref()?))) {
                    self.indices(*span, place);
                    self.meet(*span, *queue, Part::Value(at), &Expr::Read(place.clone()));
                }
            }
            _ => {}
        }
    }
}

impl<'n> Sorts<'n> {
    /// Parts that meet are of one sort. They hold members if a place in the source that gives them one member as a
    /// constant gives them each member as often, and there is such a place.
    pub fn new(model: &Model, names: &'n Names) -> Self {
        let mut meetings = Meetings { members: names.members, all: Vec::new() };
        model.blocks().flat_map(|block| Stmt::all_in(block)).for_each(|stmt| meetings.stmt(stmt));
        model.commands.iter().for_each(|command| meetings.expr(command.guard_span, &command.guard));
        model.watched.iter().for_each(|condition| meetings.expr(Span::default(), condition));

        let (mut parts, mut sorts, mut uses) = (IndexSet::new(), Partition::default(), Vec::new());
        for (span, ends) in meetings.all {
            let (own, constants): (Vec<_>, Vec<_>) = ends.into_iter().partition_map(|end| end);
            let own = own.iter().map(|(id, part)| parts.insert_full((names.variables[id.0].class, *part)).0);
            let own = own.collect_vec();
            own.iter().for_each(|part| sorts.join(own[0], *part));
            let members = constants.into_iter().filter(|constant| names.members.contains(*constant));
            uses.extend(members.filter_map(|member| Some((*own.first()?, span, member))));
        }
        let at_places =
            uses.into_iter().map(|(part, span, member)| ((sorts.class(part), span), member)).into_group_map();
        let verdicts = at_places.into_iter().map(|((sort, _), members)| {
            let counts = members.into_iter().counts();
            (sort, counts.len() as u64 == names.members.count() && counts.values().all_equal())
        });
        let is_even = verdicts.into_grouping_map().min();
        let members = (0..).zip(parts).filter(|(number, _)| is_even.get(&sorts.class(*number)) == Some(&true));
        Self { names, members: members.map(|(_, part)| part).collect() }
    }

    pub fn holds_members(&self, variable: VariableId, part: Part) -> bool {
        self.members.contains(&(self.names.variables[variable.0].class, part))
    }
}
