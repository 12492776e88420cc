//! Writes the premises of one clause as nested tests and loops.

use itertools::Itertools;

use super::code::Code;
use super::names::{Names, Scope};
use crate::algebra::Primitive;
use crate::algebra::sos::rules::{Clause, Expr, Pattern, Premise, Subject};

pub enum Step {
    /// A condition, which may bind variables.
    Test(String),
    Statement(String),
    /// A pattern, and what it runs through.
    Loop(String, String),
}

pub struct Writer<'w> {
    names: &'w Names,
    scope: Scope,
    /// For each slot its name, which is `_` if nothing uses it.
    variables: Vec<String>,
    pub steps: Vec<Step>,
    pub proofs: Vec<String>,
}

impl<'w> Writer<'w> {
    /// `results` are the expressions of the clause's result.
    pub fn new<T>(names: &'w Names, clause: &Clause<T>, results: &[&Expr]) -> Self {
        let mut scope = names.scope.clone();
        let is_used = |slot| {
            clause.exprs().chain(results.iter().copied()).any(|expr| expr.uses(slot) > 0)
                || clause
                    .premises
                    .iter()
                    .any(|premise| premise.subject().is_some_and(|own| own.0 == Subject::Part(slot)))
        };
        let variables = clause
            .variables
            .iter()
            .enumerate()
            .map(|(slot, name)| if is_used(slot) { scope.snake(name) } else { "_".into() });
        Self { names, variables: variables.collect(), scope, steps: Vec::new(), proofs: Vec::new() }
    }

    pub fn pattern(&mut self, pattern: &Pattern, value: &str) {
        match pattern {
            Pattern::Any => {}
            Pattern::Bind(slot) if self.variables[*slot] == "_" => {}
            Pattern::Bind(slot) if !value.contains('(') => self.variables[*slot] = value.into(),
            Pattern::Bind(slot) => {
                self.steps.push(Step::Statement(format!("let {} = {value};", self.variables[*slot])))
            }
            Pattern::Equal(expr) => {
                let expected = self.expr(expr);
                self.steps.push(Step::Test(format!("{value} == {expected}")));
            }
            Pattern::Operator(id, fields) => self.bind(&fields.iter().collect_vec(), |this, names| {
                Step::Test(format!("let Some({}) = {value}.view(machine)", this.names.form(*id, names)))
            }),
            Pattern::Split(first, rest) => self.bind(&[first, rest], |_, names| {
                Step::Test(format!("let Some(({})) = {value}.split(machine)", names.join(", ")))
            }),
        }
    }

    /// Adds a step that gives a name to the value of each pattern, and then matches those that say more.
    fn bind(&mut self, patterns: &[&Pattern], step: impl FnOnce(&Self, &[String]) -> Step) {
        let names = patterns.iter().map(|pattern| self.name_for(pattern)).collect_vec();
        self.steps.push(step(self, &names));
        patterns.iter().zip(&names).for_each(|(pattern, name)| self.pattern(pattern, name));
    }

    fn name_for(&mut self, pattern: &Pattern) -> String {
        match pattern {
            Pattern::Any => "_".into(),
            Pattern::Bind(slot) => self.variables[*slot].clone(),
            _ => self.scope.claim("part".into()),
        }
    }

    pub fn premise(&mut self, premise: &Premise) {
        match premise {
            Premise::Moves { subject, relation, label, target, .. } => {
                let (subject, proof) = (self.subject(*subject), self.proof());
                self.bind(&[label, target], |this, names| {
                    let moves = format!("{subject}.moves({}, machine)?", this.names.relations[relation.0]);
                    Step::Loop(format!("({proof}, {})", names.join(", ")), moves)
                });
            }
            Premise::Refuses { subject, relation, label, conditions, .. } => {
                let (name, forbidden) = (self.name_for(label), self.scope.claim("forbidden".into()));
                let steps = self.apart(|this| {
                    this.pattern(label, &name);
                    conditions.iter().for_each(|condition| this.premise(condition));
                });
                let mut body = Code::default();
                write(&mut body, &steps, true, |code| {
                    code.line(if is_certain(&steps) { "Ok(true)" } else { "return Ok(true);" })
                });
                let body = format!("{}{}", body.text(), if is_certain(&steps) { "" } else { "\nOk(false)" });
                let machine = if body.contains("machine") { "machine" } else { "_" };
                let mut closure = Code::default();
                closure.nested(
                    format!("let {forbidden} = |{name}: Node<_>, {machine}: &mut Machine| {{"),
                    "};",
                    |code| code.line(body),
                );
                self.steps.push(Step::Statement(closure.text().into()));
                let (subject, proof, relation) =
                    (self.subject(*subject), self.proof(), &self.names.relations[relation.0]);
                self.steps.push(Step::Test(format!(
                    "let Some({proof}) = {subject}.refuses({relation}, {forbidden}, machine)?"
                )));
            }
            Premise::Matches(pattern @ Pattern::Bind(_), Expr::Call(..) | Expr::Lookup(_))
                if let Premise::Matches(_, value) = premise =>
            {
                let partial = self.partial(value, false);
                self.bind(&[pattern], |_, names| Step::Test(is_some(&names[0], &partial)));
            }
            Premise::Matches(pattern, value) => {
                let value = self.expr(value);
                self.pattern(pattern, &value);
            }
            Premise::Each(pattern, collection) => {
                let collection = self.expr(collection);
                self.bind(&[pattern], |_, names| {
                    Step::Loop(names[0].clone(), format!("{collection}.elements(machine)"))
                });
            }
            Premise::Contains(collection, element) => {
                let test = format!("{}.contains({}, machine)", self.expr(collection), self.expr(element));
                self.steps.push(Step::Test(test));
            }
            Premise::Less(left, right, or_equal) => {
                let test = format!("{} {} {}", self.value(left), if *or_equal { "<=" } else { "<" }, self.value(right));
                self.steps.push(Step::Test(test));
            }
            Premise::Not(premises) => {
                let steps = self.apart(|this| premises.iter().for_each(|premise| this.premise(premise)));
                self.negate(&steps);
            }
        }
    }

    fn negate(&mut self, steps: &[Step]) {
        let opposite = match steps {
            [Step::Test(test)] if !test.starts_with("let ") && test.contains(" == ") => {
                test.replacen(" == ", " != ", 1)
            }
            [Step::Test(test)] if test.contains(".contains(") && !test.starts_with("let ") => format!("!{test}"),
            _ if is_certain(steps) => "false".into(),
            _ => {
                let (found, mut block) = (self.scope.claim("found".into()), Code::default());
                block.nested(format!("let {found} = 'search: {{"), "};", |code| {
                    write(code, steps, true, |code| code.line("break 'search true;"));
                    code.line("false");
                });
                self.steps.push(Step::Statement(block.text().into()));
                format!("!{found}")
            }
        };
        self.steps.push(Step::Test(opposite));
    }

    /// The steps that a job adds, on their own.
    fn apart(&mut self, job: impl FnOnce(&mut Self)) -> Vec<Step> {
        let outer = std::mem::take(&mut self.steps);
        job(self);
        std::mem::replace(&mut self.steps, outer)
    }

    fn proof(&mut self) -> String {
        self.proofs.push(self.scope.claim("premise".into()));
        self.proofs[self.proofs.len() - 1].clone()
    }

    fn subject(&self, subject: Subject) -> String {
        match subject {
            Subject::Whole => "Node::from(term)".into(),
            Subject::Part(slot) => self.variables[slot].clone(),
        }
    }

    fn value(&mut self, number: &Expr) -> String {
        if let Expr::Number(value) = number {
            value.to_string()
        } else {
            format!("{}.value(machine)", self.expr(number))
        }
    }

    /// Where a part has no value, the clause does not apply.
    pub fn expr(&mut self, expr: &Expr) -> String {
        self.written(expr, false)
    }

    /// Where a part has no value, that is an error.
    pub fn required(&mut self, expr: &Expr) -> String {
        self.written(expr, true)
    }

    fn partial(&mut self, expr: &Expr, is_required: bool) -> String {
        let arguments = expr.arguments().iter().map(|own| self.written(own, is_required)).collect_vec();
        match expr {
            Expr::Call(function, _) => format!(
                "{}({})?",
                self.names.functions[*function],
                arguments.iter().map(String::as_str).chain(["machine"]).format(", ")
            ),
            _ => format!("{}.get({}, machine)", arguments[0], arguments[1]),
        }
    }

    fn written(&mut self, expr: &Expr, is_required: bool) -> String {
        let arguments =
            |this: &mut Self| expr.arguments().iter().map(|own| this.written(own, is_required)).collect_vec();
        match expr {
            Expr::Variable(slot) => self.variables[*slot].clone(),
            Expr::Number(value) => format!("Node::number({value}, machine)"),
            Expr::Operator(id, _) => format!("{}.make(machine)?", self.names.form(*id, &arguments(self))),
            Expr::Primitive(own, _) => primitive(*own, &arguments(self)),
            Expr::Call(..) | Expr::Lookup(_) => {
                let partial = self.partial(expr, is_required);
                if is_required {
                    let subject =
                        if let Expr::Call(function, _) = expr { &self.names.functions[*function] } else { "a map" };
                    return format!("Machine::defined({partial}, {subject:?})?");
                }
                let name = self.scope.claim("value".into());
                self.steps.push(Step::Test(is_some(&name, &partial)));
                name
            }
        }
    }
}

fn is_some(name: &str, option: &str) -> String {
    if name == "_" { format!("{option}.is_some()") } else { format!("let Some({name}) = {option}") }
}

fn primitive(primitive: Primitive, arguments: &[String]) -> String {
    let method = match primitive {
        Primitive::List => return format!("Node::list([{}], machine)?", arguments.join(", ")),
        Primitive::Set => return format!("Node::set([{}], machine)?", arguments.join(", ")),
        Primitive::EmptyMap => return "Node::empty_map(machine)?".into(),
        Primitive::Model => return "Node::model(machine)?".into(),
        Primitive::Add => "plus",
        Primitive::Subtract => "minus",
        Primitive::Multiply => "times",
        Primitive::Divide => "over",
        Primitive::Modulo => "modulo",
        Primitive::Prepend => "before",
        Primitive::Append => "append",
        Primitive::Range => "up_to",
        Primitive::Union => "union",
        Primitive::Difference => "difference",
        Primitive::Update => "update",
        Primitive::Keys => "keys",
        Primitive::Size => "size",
        Primitive::Substitute => "substitute",
        Primitive::Fresh => "fresh",
    };
    format!("{}.{method}({})?", arguments[0], arguments[1..].iter().map(String::as_str).chain(["machine"]).format(", "))
}

/// Whether what follows some steps is always reached.
pub fn is_certain(steps: &[Step]) -> bool {
    steps.iter().all(|step| matches!(step, Step::Statement(_)))
}

/// The tests that some steps start with, as one condition, and the other steps.
pub fn condition(steps: &[Step]) -> (String, &[Step]) {
    let tests =
        steps.iter().map_while(|step| if let Step::Test(test) = step { Some(test) } else { None }).collect_vec();
    (tests.iter().join("\n    && "), &steps[tests.len()..])
}

/// Writes `inside` within some steps. If it `leaves`, it is run at most once.
pub fn write(code: &mut Code, steps: &[Step], leaves: bool, inside: impl FnOnce(&mut Code)) {
    match steps {
        [] => inside(code),
        [Step::Statement(statement), rest @ ..] => {
            code.line(statement);
            write(code, rest, leaves, inside);
        }
        [Step::Loop(pattern, items), rest @ ..] => {
            let header = match leaves && is_certain(rest) {
                true => format!("if {}", is_some(pattern, &format!("{items}.into_iter().next()"))),
                false => format!("for {pattern} in {items}"),
            };
            code.block(header, |code| write(code, rest, leaves, inside));
        }
        [Step::Test(_), ..] => {
            let (condition, rest) = condition(steps);
            code.block(format!("if {condition}"), |code| write(code, rest, leaves, inside));
        }
    }
}
