//! Guards.

use std::cell::Cell;
use std::rc::Rc;

use super::scope::{Access, Scope};
use super::{Lowered, Lowering, Reported};
use crate::front::tsl::syntax::{self, ExprKind};
use crate::ir::{ComponentId, Expr};
use crate::source::{Diagnostic, Span};

impl<'a> Lowering<'a> {
    /// A guard for each rank at which a transaction can start. Rank 1 is for when `timeout` holds.
    pub(super) fn guards(
        &mut self,
        guard: Option<&'a syntax::Expr>,
        scheme: usize,
        scope: &Scope<'a>,
    ) -> Lowered<Vec<(u32, Expr)>> {
        let Some(guard) = guard else { return Ok(vec![(0, Expr::TRUE)]) };
        self.refuse_two_readings(guard)?;
        let asked = Rc::new(Cell::new(false));
        let scope =
            |timeout| Scope { access: Access::Guard(scheme), timeout: Some((timeout, asked.clone())), ..scope.clone() };
        let ordinary = self.condition(guard, &scope(false))?;
        if !asked.get() {
            return Ok(vec![(0, ordinary)]);
        }
        let last_resort = (1, self.condition(guard, &scope(true))?);
        Ok(if ordinary == Expr::FALSE { vec![last_resort] } else { vec![(0, ordinary), last_resort] })
    }

    pub(super) fn require_participant(&mut self, scheme: usize, process: ComponentId, span: Span) -> Lowered<()> {
        if self.schemes[scheme].participants.binary_search(&process).is_ok() {
            return Ok(());
        }
        self.processes[process.0].automaton.as_ref().ok_or(Reported)?;
        let (component, scheme) = (&self.model[process], &self.schemes[scheme].name);
        let error = Diagnostic::at(span, format!("`{}` does not take part in `{scheme}`", component.name))
            .place(component.locations[0].span, "its equation")
            .hint(format!("a scheme's participants are the processes whose equation names it: add `{scheme}` there"));
        Err(self.report(error))
    }

    /// In the paper's grammar for guards, `or` binds tighter than `and`, and `~` covers a whole
    /// comparison or disjunction. Usual precedence says otherwise, and either may be meant.
    fn refuse_two_readings(&mut self, guard: &syntax::Expr) -> Lowered<()> {
        let text = |start: u32, end: u32| self.sources.quote(Span { start, end, ..guard.span });
        let whole = |part: &syntax::Expr| self.sources.quote(part.span);
        let negated = |part: &syntax::Expr| match &part.kind {
            ExprKind::Not(operand) if !part.bracketed => Some(operand.span.start),
            _ => None,
        };
        let children = guard.kind.children();
        let (start, end) =
            (children.first().map_or(0, |first| first.span.start), children.last().map_or(0, |last| last.span.end));
        let readings = match &guard.kind {
            ExprKind::Or(operands)
                if operands.iter().any(|part| matches!(part.kind, ExprKind::And(_)) && !part.bracketed) =>
            {
                let groups = operands.iter().map(|part| match &part.kind {
                    ExprKind::And(conjuncts) if !part.bracketed => conjuncts.iter().map(whole).collect(),
                    _ => vec![whole(part)],
                });
                Some(both_bracketings(groups.collect()))
            }
            ExprKind::Or(_) => negated(children[0])
                .map(|inner| (inner, children[0].span.end))
                .map(|split| negations(&text, start, split, end)),
            ExprKind::Binary(operator, left, _) if operator.compares() => {
                negated(left).map(|inner| negations(&text, start, (inner, left.span.end), end))
            }
            _ => None,
        };
        match readings {
            Some((usual, papers)) => {
                self.fail(guard.span, "this guard can be read in two ways", format!("write `{usual}` or `{papers}`"))
            }
            None => self.each(children, Self::refuse_two_readings).map(drop),
        }
    }
}

/// `(~a) or b` and `~(a or b)`, given where the negated operand starts and ends.
fn negations(
    text: &impl Fn(u32, u32) -> String,
    start: u32,
    (inner, inner_end): (u32, u32),
    end: u32,
) -> (String, String) {
    (format!("({}) {}", text(start, inner_end), text(inner_end, end)), format!("~({})", text(inner, end)))
}

/// `(a and b) or c` and `a and (b or c)`, given the conjuncts of each disjunct.
fn both_bracketings(disjuncts: Vec<Vec<String>>) -> (String, String) {
    let join = |groups: &[Vec<String>], inner, outer| {
        let bracket =
            |group: &Vec<String>| if group.len() > 1 { format!("({})", group.join(inner)) } else { group.concat() };
        groups.iter().map(bracket).collect::<Vec<_>>().join(outer)
    };
    let mut conjuncts: Vec<Vec<String>> = Vec::new();
    for (index, operand) in disjuncts.iter().flat_map(|group| group.iter().cloned().enumerate()) {
        match conjuncts.last_mut() {
            Some(last) if index == 0 => last.push(operand),
            _ => conjuncts.push(vec![operand]),
        }
    }
    (join(&disjuncts, " and ", " or "), join(&conjuncts, " or ", " and "))
}
