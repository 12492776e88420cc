//! Writes `rules.rs`.

use itertools::Itertools;

use super::clause::{self, Step, Writer};
use super::code::{Code, identifiers};
use super::names::{Names, Scope};
use crate::algebra::Calculus;
use crate::algebra::sos::Algebra;
use crate::algebra::sos::grammar::Symbol;
use crate::algebra::sos::rules::{Clause, Expr, Function, Pattern, Rule};

struct Rules<'r> {
    algebra: &'r Algebra,
    names: &'r Names,
    /// The rule file.
    text: &'r str,
}

pub fn write(algebra: &Algebra, names: &Names, text: &str) -> String {
    let (mut code, writer) = (Code::default(), Rules { algebra, names, text });
    writer.relations(&mut code);
    writer.transitions(&mut code);
    for (function, name) in algebra.rules.functions.iter().zip(&names.functions) {
        writer.function(&mut code, function, name);
    }
    let term = ["term".to_owned()];
    let laws = writer.first(
        &algebra.rules.laws,
        &term,
        |law| vec![law],
        |own, law| format!("Ok(Some({}.into()))", own.expr(law)),
    );
    define(&mut code, "What the first law that applies makes of a term.", "simplify", "Term", &laws);
    let refusals =
        writer.first(&algebra.rules.refusals, &term, |_| Vec::new(), |_, reason| format!("Ok(Some({reason:?}))"));
    define(&mut code, "Why a model may not contain a term, if it may not.", "objection", "&'static str", &refusals);

    let built_in = ["Callee", "Form", "List", "Map", "Node", "Number", "Relation", "Set"];
    let types = names.all_types().into_iter().filter(|name| !built_in.contains(name)).sorted().collect_vec();
    code.file(
        "The meaning of the algebra's operators.",
        &[
            ("forsooth::algebra::support::typed", &built_in),
            ("forsooth::algebra", &["Machine", "Outcome", "Term"]),
            ("crate::terms", &types),
        ],
    )
}

/// The name of a parameter, with an underscore if the body does not use it.
fn parameter(name: &str, body: &Code) -> String {
    if identifiers(body.text()).contains(name) { name.into() } else { format!("_{name}") }
}

fn define(code: &mut Code, purpose: &str, name: &str, result: &str, body: &Code) {
    let (term, machine) = (parameter("term", body), parameter("machine", body));
    code.line(format!("\n/// {purpose}"));
    code.block(format!("pub fn {name}({term}: Term, {machine}: &mut Machine) -> Outcome<Option<{result}>>"), |code| {
        code.line(body.text())
    });
}

impl Rules<'_> {
    fn relations(&self, code: &mut Code) {
        for (number, (relation, symbols)) in
            self.algebra.signature().relations.iter().zip(&self.algebra.relations).enumerate()
        {
            let label = if relation.has_label { self.names.type_of(Symbol::fields(symbols)[1]) } else { "()" };
            let (name, subject) = (&self.names.relations[number], self.names.type_of(relation.subject));
            code.line(format!("pub const {name}: Relation<{subject}, {label}> = Relation::new({number});"));
        }
    }

    fn transitions(&self, code: &mut Code) {
        let (mut scope, rules) = (Scope::of_variants(), &self.algebra.rules.rules);
        let variants = rules.iter().map(|rule| scope.camel(&rule.name)).collect_vec();
        code.line("\n#[derive(Clone, Copy, Debug)]");
        code.block("pub enum Rule", |code| variants.iter().for_each(|variant| code.line(format!("{variant},"))));
        code.line("\n/// For each relation, the rules that conclude in it.");
        code.nested(format!("pub const RULES: [&[Rule]; {}] = [", self.algebra.relations.len()), "];", |code| {
            for relation in self.algebra.signature().relation_ids() {
                let own = rules.iter().zip(&variants).filter(|(rule, _)| rule.relation == relation);
                code.nested("&[", "],", |code| own.for_each(|(_, variant)| code.line(format!("Rule::{variant},"))));
            }
        });
        let mut body = Code::default();
        body.block("match rule", |code| {
            let guarded = rules.iter().zip(&variants).filter(|(rule, variant)| self.arm(code, rule, variant)).count();
            if guarded > 0 || rules.is_empty() {
                code.line("_ => {}");
            }
        });
        let (term, machine) = (parameter("term", &body), parameter("machine", &body));
        code.line("\n/// Tells the machine all that one rule concludes about a term.");
        code.block(
            format!("pub fn transitions(rule: Rule, {term}: Term, {machine}: &mut Machine) -> Outcome<()>"),
            |code| {
                code.line(format!("{}\nOk(())", body.text()));
            },
        );
    }

    /// Says whether the arm has a guard.
    fn arm(&self, code: &mut Code, Rule { relation, clause, .. }: &Rule, variant: &str) -> bool {
        let (label, target) = (&clause.result.label, &clause.result.target);
        let mut writer = Writer::new(self.names, clause, &label.iter().chain(target).collect_vec());
        let subject =
            format!("Node::<{}>::from(term)", self.names.type_of(self.algebra.signature()[*relation].subject));
        writer.pattern(
            &clause.arguments[0],
            if matches!(clause.arguments[0], Pattern::Operator(..)) { "term" } else { &subject },
        );
        clause.premises.iter().for_each(|premise| writer.premise(premise));
        let label = label.as_ref().map_or("Node::NO_LABEL".into(), |label| writer.required(label));
        let target = target.as_ref().map_or("term.into()".into(), |target| writer.required(target));
        let (guard, rest) = clause::condition(&writer.steps);
        let header = match guard.as_str() {
            "" => format!("Rule::{variant} =>"),
            _ if guard.contains('\n') => format!("Rule::{variant}\n    if {} =>", guard.replace('\n', "\n    ")),
            _ => format!("Rule::{variant} if {guard} =>"),
        };
        code.comment(&self.text[clause.span.range()]);
        code.block(header, |code| {
            clause::write(code, rest, false, |code| {
                let (relation, proofs) = (&self.names.relations[relation.0], writer.proofs.join(", "));
                let [label, target] = [("label", label), ("target", target)].map(|(name, value)| {
                    if !value.contains("machine") {
                        return value;
                    }
                    code.line(format!("let {name} = {value};"));
                    name.into()
                });
                code.line(format!("{relation}.conclude(&[{proofs}], {label}, {target}, machine)?;"));
            });
        });
        !guard.is_empty()
    }

    fn function(&self, code: &mut Code, function: &Function, name: &str) {
        let mut scope = self.names.scope.clone();
        let arguments = function
            .parameters
            .iter()
            .map(|sort| scope.snake(&format!("the {}", self.names.type_of(*sort))))
            .collect_vec();
        let body = self.first(
            &function.clauses,
            &arguments,
            |result| result.iter().collect(),
            |writer, result| match result {
                Ok(value) => format!("Ok(Some({}))", writer.expr(value)),
                Err(message) => {
                    let terms = arguments.iter().map(|argument| format!("{argument}.into()")).join(", ");
                    format!("Err(machine.error({message:?}, {:?}, &[{terms}]))", function.name)
                }
            },
        );
        let typed = arguments
            .iter()
            .zip(&function.parameters)
            .map(|(name, sort)| format!("{}: Node<{}>, ", parameter(name, &body), self.names.type_of(*sort)));
        let result = self.names.type_of(function.result);
        code.line("");
        code.block(
            format!("pub fn {name}({}machine: &mut Machine) -> Outcome<Option<Node<{result}>>>", typed.format("")),
            |code| {
                code.nested(format!("machine.nested(|{}| {{", parameter("machine", &body)), "})", |code| {
                    code.line(body.text())
                });
            },
        );
    }

    /// A body that gives the result of the first clause that applies.
    fn first<T>(
        &self,
        clauses: &[Clause<T>],
        arguments: &[String],
        exprs: impl Fn(&T) -> Vec<&Expr>,
        result: impl Fn(&mut Writer, &T) -> String,
    ) -> Code {
        let mut code = Code::default();
        for clause in clauses {
            let mut writer = Writer::new(self.names, clause, &exprs(&clause.result));
            clause.arguments.iter().zip(arguments).for_each(|(pattern, argument)| writer.pattern(pattern, argument));
            clause.premises.iter().for_each(|premise| writer.premise(premise));
            let result = result(&mut writer, &clause.result);
            let steps: &[Step] = &writer.steps;
            code.comment(&self.text[clause.span.range()]);
            if clause::is_certain(steps) {
                clause::write(&mut code, steps, true, |code| code.line(result));
                return code;
            }
            clause::write(&mut code, steps, true, |code| code.line(format!("return {result};")));
        }
        code.line("Ok(None)");
        code
    }
}
