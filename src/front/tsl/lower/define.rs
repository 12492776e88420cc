//! Abbreviations, which are expanded where they are used.

use itertools::Itertools;

use super::scope::{Din, Scope, Symbol};
use super::value::Value;
use super::{Lowered, Lowering};
use crate::front::tsl::syntax::Define;
use crate::ir::{ComponentId, Expr};
use crate::source::parsing::{MAX_NESTING, too_deep};
use crate::source::{Diagnostic, Span};

impl<'a> Lowering<'a> {
    /// The process whose own abbreviation a name is, if any.
    pub(super) fn owner_of(&self, name: &str, scope: &Scope<'a>) -> Option<ComponentId> {
        scope.process.filter(|id| self.processes[id.0].locals.contains_key(name))
    }

    pub(super) fn expand_define(
        &mut self,
        define: &'a Define,
        owner: Option<ComponentId>,
        arguments: Vec<Value>,
        span: Span,
        caller: &Scope<'a>,
    ) -> Lowered<Value> {
        let name = &define.name.text;
        if arguments.len() != define.parameters.len() {
            let error = Diagnostic::at(
                span,
                format!("`{name}` takes {} arguments, not {}", define.parameters.len(), arguments.len()),
            );
            return Err(self.report(error.place(define.name.span, "defined here").hint("give one for each parameter")));
        }
        if self.expanding.contains(&define.name.span) {
            return self.fail(
                span,
                format!("`{name}` is defined in terms of itself"),
                "an abbreviation cannot be recursive",
            );
        }
        let deepest_argument = arguments.iter().flat_map(Value::scalars).map(Expr::depth).max().unwrap_or(0);
        if self.depth + define.body.depth + deepest_argument > MAX_NESTING + 1 {
            return Err(self.report(too_deep(span)));
        }
        let mut bindings = owner.map_or(Vec::new(), |id| self.processes[id.0].scope.bindings.clone());
        bindings.extend(define.parameters.iter().map(|parameter| parameter.text.as_str()).zip(arguments));
        self.used_defines.insert(define.name.span);
        self.expanding.push(define.name.span);
        let value = self.value(
            &define.body,
            &Scope { bindings, hidden: Vec::new(), process: owner, din: Din::Unavailable, ..caller.clone() },
        );
        self.expanding.pop();
        value
    }

    /// An abbreviation is checked where it is used, so one that is not would keep its mistakes.
    pub(super) fn check_unused_defines(&mut self, scope: &Scope<'a>) {
        let local = self.processes.iter().unique_by(|process| process.locals.values().map(|(_, span)| *span).min());
        let local =
            local.flat_map(|process| process.locals.values().map(|(symbol, _)| (symbol, process.scope.process)));
        let all = self.globals.values().map(|(symbol, _)| (symbol, None)).chain(local);
        let unused = all.filter_map(|(symbol, owner)| match symbol {
            Symbol::Define(define)
                if define.parameters.is_empty() && !self.used_defines.contains(&define.name.span) =>
            {
                Some((*define, owner))
            }
            _ => None,
        });
        let scope = Scope { timeout: Some(Default::default()), ..scope.clone() };
        for (define, owner) in unused.sorted_by_key(|(define, _)| define.name.span).collect_vec() {
            let _ = self.expand_define(define, owner, Vec::new(), define.name.span, &scope);
        }
    }
}
