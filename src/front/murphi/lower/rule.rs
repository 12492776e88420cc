//! Rules and start states, with the rulesets, aliases and choices around them.

use indexmap::IndexMap;
use itertools::Itertools;

use super::repeat::Steps;
use super::types::Ty;
use super::{Lowered, Lowering};
use crate::front::murphi::syntax::{self, Binder, Body, Name, Rule, RuleKind};
use crate::ir::{
    Activity, Block, Command, CommandId, Component, ComponentId, Expr, Fairness, Fate, Location, Message, Move, Party,
    Role, Scalar, Stmt, StmtKind, Variable, pass,
};
use crate::source::{Diagnostic, Span};

/// A rule has a command for each value of its parameters, unless they would have more parts than this together.
const LARGEST_UNROLLED: usize = 150_000;
const MOST_INSTANCES: u64 = 2000;

/// What the rules come to so far.
#[derive(Default)]
pub struct Rules {
    /// The commands of each process, each with the number of its rule.
    processes: IndexMap<String, Vec<(usize, Command)>>,
    names: Vec<(String, Span)>,
    starts: Vec<Block>,
    /// What has to run to tell whether a state is assumed, and the condition.
    pub assumptions: Vec<(Block, Expr, Span)>,
}

/// A name that a ruleset or a `choose` gives.
pub struct Parameter<'l> {
    name: &'l Name,
    pub steps: Steps,
    count: u64,
}

impl<'l> Lowering<'l> {
    pub(super) fn rule(&mut self, rule: &'l Rule, around: &mut Vec<&'l Binder>) -> Lowered<()> {
        let span = rule.span;
        match &rule.kind {
            RuleKind::Within(binders, rules) => {
                around.extend(binders);
                rules.iter().try_for_each(|rule| self.rule(rule, around))?;
                around.truncate(around.len() - binders.len());
            }
            RuleKind::Simple { name, guard, body } => {
                let number = self.rules.names.len();
                let name =
                    name.as_ref().map_or(format!("rule {}", number + 1), |name| name.split_whitespace().join(" "));
                self.rules.names.push((name, span));
                self.rehearse(|this| this.command(around, None, (guard.as_ref(), body), span).map(drop))?;
                self.commands(around, (guard.as_ref(), body), span)?;
            }
            RuleKind::Start(body) => {
                let start = |this: &mut Self| {
                    let (parameters, numbers) = this.choose_parameters(around)?;
                    let is_there = this.enter_binders(around, &parameters, &numbers)?;
                    this.block.extend((is_there != Expr::TRUE).then(|| StmtKind::Assume(is_there).at(span)));
                    this.rule_body(body, span)
                };
                self.rehearse(start)?;
                let order = self.model.order.clone();
                let (block, ()) = self.apart(|this| this.scoped(start))?;
                self.model.order = order;
                self.rules.starts.push(block);
            }
            RuleKind::Property(property) => self.property(property, around, span)?,
        }
        Ok(())
    }

    /// The parameters around a rule, each with any of its values.
    pub(super) fn choose_parameters(&mut self, around: &[&'l Binder]) -> Lowered<(Vec<Parameter<'l>>, Vec<Expr>)> {
        let (mut parameters, mut numbers, names) = (Vec::new(), Vec::new(), self.locals.len());
        for binder in around {
            let (name, steps) = match binder {
                Binder::Alias(names, value) => {
                    self.apart(|this| this.alias(names, value))?;
                    continue;
                }
                Binder::Each(quantifier) => (&quantifier.name, self.apart(|this| this.steps(quantifier))?.1),
                Binder::Choose(name, set) => (name, self.apart(|this| this.set(set, false))?.1.steps()),
            };
            let count =
                steps.count().ok_or_else(|| Diagnostic::at(name.span, "the ends of a ruleset must be constant"))?;
            let index = self.temporary(Scalar::range(0, count.max(1) as i64 - 1), name.span);
            self.emit(
                if count == 0 { StmtKind::Assume(Expr::FALSE) } else { StmtKind::Choose(index.into()) },
                name.span,
            );
            numbers.push(steps.nth(Expr::read(index)));
            self.bind(name, steps.value(numbers[numbers.len() - 1].clone()));
            parameters.push(Parameter { name, steps, count });
        }
        self.locals.truncate(names);
        Ok((parameters, numbers))
    }

    /// The numbers of the parameters in each instance of a rule, unless there are more than so many.
    pub(super) fn instances(parameters: &[Parameter], most: u64) -> Option<Vec<Vec<Expr>>> {
        let numbers =
            |own: &Parameter| (0..own.count as i64).map(|index| own.steps.nth(Expr::Int(index))).collect_vec();
        let count = parameters.iter().map(|own| own.count).fold(1, u64::saturating_mul);
        (count <= most).then(|| parameters.iter().map(numbers).multi_cartesian_product().collect())
    }

    /// Binds the names around a rule, and gives the condition that the elements which it chooses are there.
    pub(super) fn enter_binders(
        &mut self,
        around: &[&Binder],
        parameters: &[Parameter],
        numbers: &[Expr],
    ) -> Lowered<Expr> {
        let (mut given, mut tests) = (parameters.iter().zip(numbers), Vec::new());
        let (mut before, mut span) = (Vec::new(), Span::default());
        for binder in around {
            let (block, test) = self.apart(|this| {
                let set = match binder {
                    Binder::Alias(names, value) => return this.alias(names, value).map(|()| None),
                    Binder::Choose(_, set) => Some(this.set(set, false)?),
                    // Its type may declare constants.
                    Binder::Each(quantifier) => this.steps(quantifier).map(|_| None)?,
                };
                let Some((own, number)) = given.next() else { return Ok(None) };
                this.bind(own.name, own.steps.value(number.clone()));
                span = own.name.span;
                Ok(set.map(|set| set.is_taken(number.clone())))
            })?;
            before.extend(block);
            tests.extend(test.map(|test| (std::mem::take(&mut before), test)));
        }
        tests.push((before, Expr::TRUE));
        Ok(self.junction(true, tests, span))
    }

    fn commands(&mut self, around: &[&'l Binder], rule: (Option<&syntax::Expr>, &Body), span: Span) -> Lowered<()> {
        let (_, (parameters, _)) = self.apart(|this| this.scoped(|this| this.choose_parameters(around)))?;
        let instances = Self::instances(&parameters, MOST_INSTANCES);
        let (mut made, mut size) = (Vec::new(), 0);
        for numbers in instances.iter().flatten() {
            let (process, command) = self.command(around, Some((&parameters, numbers)), rule, span)?;
            size += command.guard.size() + Stmt::size_of(&command.body);
            made.push((process, command));
            if size * instances.as_ref().map_or(0, Vec::len) > LARGEST_UNROLLED * made.len() && !parameters.is_empty() {
                made.clear();
                break;
            }
        }
        if instances.is_none_or(|instances| made.len() < instances.len()) {
            made.push(self.command(around, None, rule, span)?);
        }
        for (process, command) in made.into_iter().filter(|(_, command)| command.guard != Expr::FALSE) {
            self.rules.processes.entry(process).or_default().push((self.rules.names.len() - 1, command));
        }
        Ok(())
    }

    /// The command for one instance of a rule, or else for all, and the process that it belongs to.
    fn command(
        &mut self,
        around: &[&'l Binder],
        instance: Option<(&[Parameter], &[Expr])>,
        (guard, body): (Option<&syntax::Expr>, &Body),
        span: Span,
    ) -> Lowered<(String, Command)> {
        let name = self.rules.names[self.rules.names.len() - 1].0.clone();
        let guard_span = guard.map_or(span, |guard| guard.span);
        let mut command = Command { span, guard_span, guard: Expr::TRUE, ..Command::default() };
        let (block, process) = self.apart(|this| {
            this.scoped(|this| {
                let chosen = if instance.is_none() { this.choose_parameters(around)? } else { Default::default() };
                let (parameters, numbers) = instance.unwrap_or((&chosen.0, &chosen.1));
                let process = name_instance(&mut command, &name, parameters, numbers);
                let (before, condition) = this.pure(|this| {
                    let is_there = this.enter_binders(around, parameters, numbers)?;
                    let own = guard.map(|guard| this.apart(|this| this.condition(guard))).transpose()?;
                    Ok(this.junction(true, [(Vec::new(), is_there)].into_iter().chain(own).collect(), span))
                })?;
                if this.block.is_empty() && before.is_empty() {
                    command.guard = condition;
                } else {
                    this.block.extend(before);
                    this.emit(StmtKind::Assume(condition), guard_span);
                }
                this.show_parameters(&name, &chosen.0, &chosen.1, span);
                if command.guard != Expr::FALSE || this.is_rehearsal {
                    this.enter_binders(around, parameters, numbers)?;
                    this.rule_body(body, span)?;
                }
                Ok(process)
            })
        })?;
        Ok((process, Command { body: block, ..command }))
    }

    /// A condition that changes nothing, and what has to run before it.
    pub(super) fn pure(&mut self, lower: impl FnOnce(&mut Self) -> Lowered<Expr>) -> Lowered<(Block, Expr)> {
        self.is_pure = true;
        let lowered = self.apart(|this| this.scoped(lower));
        self.is_pure = false;
        let (block, condition) = lowered?;
        if let Some((variable, span)) = self.writes_the_state(&block) {
            let error =
                Diagnostic::at(span, format!("a guard or a property changes `{}` here", self.model[variable].name));
            return Err(error.hint("the functions that they call may change only their own variables"));
        }
        let only_checks = block.iter().map(|stmt| match &stmt.kind {
            StmtKind::If(test, then, otherwise) if then.is_empty() && otherwise.is_empty() => {
                Some(Expr::any([test.clone(), Expr::TRUE]))
            }
            _ => None,
        });
        Ok(match only_checks.collect::<Option<Vec<_>>>() {
            Some(checks) => (Vec::new(), Expr::all(checks.into_iter().chain([condition]))),
            None => (block, condition),
        })
    }

    fn show_parameters(&mut self, name: &str, parameters: &[Parameter], numbers: &[Expr], span: Span) {
        let legends = parameters.iter().map(|own| own.steps.ty.defined().legend().cloned()).collect();
        let (from, payload) = (Party::Channel(name.into()), numbers.to_vec());
        let message = Message { fate: Fate::Sent, name: name.into(), from, to: Vec::new(), payload, legends };
        self.block.extend((!parameters.is_empty()).then(|| StmtKind::Show(message).at(span)));
    }

    pub(super) fn finish_rules(&mut self, file: Span) -> Lowered<()> {
        let Rules { processes, names, starts, assumptions } = std::mem::take(&mut self.rules);
        if starts.is_empty() {
            let error = Diagnostic::at(Span { end: file.start, ..file }, "the model has no `startstate`");
            return Err(error.hint("with none, every property would hold for no reason"));
        }
        let start =
            self.model.add_variable(Variable::scratch("start", Scalar::range(0, starts.len() as i64 - 1), file));
        let choice = (starts.len() > 1).then(|| StmtKind::Choose(start.into()).at(file));
        let mut arms =
            (0..).zip(starts).map(|(number, block)| (Expr::read(start).equals(Expr::Int(number)), block)).collect_vec();
        let last = arms.pop().map(|(_, block)| block).unwrap_or_default();
        self.model.initial = choice.into_iter().chain(Stmt::cases(arms, last, file)).collect();

        let mut steps = vec![Vec::new(); names.len()];
        for (name, commands) in processes {
            let (component, span) = (ComponentId(self.model.components.len()), commands[0].1.span);
            let control = Variable {
                owner: Some(component),
                role: Role::Internal,
                ..Variable::scratch("at", Scalar::range(0, 0), span)
            };
            let (control, locations) = (
                self.model.add_variable(control),
                vec![Location { description: String::new(), proper_end: false, span }],
            );
            self.model.components.push(Component { name, control, locations });
            for (rule, command) in commands {
                steps[rule].push(CommandId(self.model.commands.len()));
                self.model.commands.push(Command { moves: vec![Move { component, edges: vec![(0, 0)] }], ..command });
            }
        }
        let rules = names.into_iter().zip(steps);
        self.model.activities =
            rules.map(|((name, span), steps)| Activity { kind: "rule", name, steps: steps.into(), span }).collect();
        let fair = |id| Fairness::of_steps([id].into(), false, &self.model[id].description, self.model[id].span);
        self.model.fair_to_all = Some(self.model.command_ids().map(fair).collect());

        self.model.bags = std::mem::take(&mut self.bags);
        pass::sort_bags(&mut self.model);
        for (before, condition, span) in assumptions {
            let discard = Stmt::branch(condition, Vec::new(), vec![StmtKind::Discard.at(span)], span);
            let bodies = self.model.commands.iter_mut().map(|command| &mut command.body);
            bodies
                .chain([&mut self.model.initial])
                .for_each(|body| body.extend(before.iter().chain(&discard).cloned()));
        }
        self.add_local_covers();
        Ok(())
    }
}

/// Names a command after its rule and its parameters. Rules are grouped into processes by their first parameter.
fn name_instance(command: &mut Command, rule: &str, parameters: &[Parameter], numbers: &[Expr]) -> String {
    let known = parameters
        .iter()
        .zip(numbers)
        .filter_map(|(own, number)| Some((own, own.steps.ty.defined().show(number.constant()?))));
    let known = known.collect_vec();
    let values = known.iter().map(|(_, value)| value).join(", ");
    command.name = format!("{rule} {values}");
    command.action = Some(if known.is_empty() { rule.into() } else { format!("{rule}({values})") });
    command.description =
        known.iter().fold(rule.into(), |text, (own, value)| format!("{text}, {} = {value}", own.name.text));
    match known.iter().find(|(own, _)| !matches!(own.steps.ty, Ty::Slot(_))) {
        Some((own, value)) if matches!(own.steps.ty, Ty::Symbols(_)) => value.clone(),
        Some((own, value)) => format!("{}={value}", own.name.text),
        None => "system".into(),
    }
}
