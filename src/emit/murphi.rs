//! Writes a model for Rumur: a rule for each command, inside a ruleset if it makes choices.

use askama::Template;
use indexmap::IndexMap;
use itertools::Itertools;

use super::export::{Claim, Export, Portable, legend};
use super::expr::{Dialect, Division, Level, Spelling};
use super::names::{Names, comment};
use super::{Target, indent};
use crate::ir::{
    Command, Enumeration, Expr, Formula, Model, Place, Property, Scalar, Stmt, StmtKind, VariableId, pass,
};
use crate::source::Diagnostic;

/// Murphi ignores the case of these.
const RESERVED: &str = "alias array assert assume begin boolean by case choose clear const cover do else elsif end \
    endalias endchoose endexists endfor endforall endfunction endif endprocedure endrecord endrule endruleset \
    endstartstate endswitch endwhile enum error exists false for forall function if in interleaved invariant ismember \
    isundefined liveness multiset multisetadd multisetcount multisetremove multisetremovepred of procedure process \
    program put real record return rule ruleset scalarset startstate switch then to traceuntil true type undefine \
    undefined union var while integer tick";

#[derive(Template)]
#[template(path = "model.m", escape = "none")]
struct File {
    title: String,
    enumerations: Vec<(String, String)>,
    variables: Vec<String>,
    /// Whether steps that may change nothing else flip a flag.
    ticks: bool,
    /// For each rank but the last, a function that says whether one of its commands is enabled.
    ranks: Vec<(String, Vec<String>)>,
    start: Rule,
    rules: Vec<Rule>,
    claims: Vec<Claim>,
}

struct Rule {
    name: String,
    guard: String,
    choices: Vec<String>,
    locals: Vec<String>,
    lines: Vec<String>,
}

struct Writer<'w> {
    model: &'w Model,
    variables: Vec<String>,
    /// Each enumeration's name, and those of its members.
    enumerations: IndexMap<&'w Enumeration, (String, Vec<String>)>,
    choice: String,
}

pub fn write(original: &Model) -> Result<Export, Diagnostic> {
    let mut portable = Portable::new(original, Target::Murphi)?;
    pass::replace_queues(&mut portable.model);
    let (model, mut names) = (&portable.model, Names::ignoring_case(RESERVED));
    let variables = model.variable_ids().map(|id| names.fresh(&model.full_name(id))).collect();
    let types = model.enumerations();
    let named = types.iter().map(|own| {
        let owner = model
            .components
            .iter()
            .find(|component| matches!(model[component.control].element(), Scalar::Enum(ty) if ty == own));
        let member = |member| names.fresh(&format!("{} {member}", owner.map_or("", |owner| &owner.name)));
        let members = own.members.iter().map(member).collect();
        (&**own, (names.fresh(&format!("{} type", own.name)), members))
    });
    let writer = Writer { model, variables, enumerations: named.collect(), choice: names.fresh("choice") };

    let mut ranks: Vec<(String, Vec<String>)> = Vec::new();
    let (mut rules, mut ticks) = (Vec::new(), false);
    let (name, description) = (String::new(), "every process may stop here, which is no deadlock".into());
    let stop = Command { name, description, guard: model.proper_end.clone(), ..Command::default() };
    let all = model
        .ranks()
        .into_iter()
        .map(|rank| rank.groups.into_iter().flat_map(|own| own.commands).map(|id| &model[id]).collect_vec());
    for commands in all.chain((stop.guard != Expr::FALSE).then(|| vec![&stop])) {
        let yielding = ranks.iter().map(|(name, _)| format!(" & !{name}()")).join("");
        let guards =
            commands.iter().map(|command| writer.operand(&model.full_guard(command), Level::Comparison)).collect_vec();
        for (command, guard) in commands.into_iter().zip(&guards) {
            let mut rule = Rule {
                name: text(&command.description),
                guard: format!("{guard}{yielding}"),
                ..writer.rule(&model.full_body(command))
            };
            if !model.loops_are_deadlocks
                && !command.moves.iter().any(|step| step.edges.iter().all(|(from, to)| from != to))
            {
                rule.lines.push("tick := !tick;".into());
                ticks = true;
            }
            rules.push(rule);
        }
        ranks.push((names.fresh("can_move"), guards));
    }
    ranks.pop();
    let (claims, omissions) = portable.claims(&mut names, |property, _, _| writer.claim(property));
    let state = model.variable_ids().filter(|id| model[*id].in_state()).collect_vec();
    let mut start = writer.rule(&model.initial);
    start.lines.splice(..0, state.iter().map(|id| format!("clear {};", writer.variables[id.0])));
    let file = File {
        title: comment(&model.name),
        enumerations: writer.enumerations.values().map(|(name, members)| (name.clone(), members.join(", "))).collect(),
        variables: state.into_iter().map(|id| writer.declaration(id)).collect(),
        ticks,
        ranks,
        start,
        rules,
        claims,
    };
    Ok(Export { text: super::render(&file), omissions })
}

/// Text that can stand between quotes.
fn text(words: &str) -> String {
    comment(words).replace(['"', '“', '”', '%'], "'")
}

impl Writer<'_> {
    fn ty(&self, ty: &Scalar) -> String {
        match ty {
            Scalar::Enum(own) => self.enumerations[&**own].0.clone(),
            other => other.to_string(),
        }
    }

    fn declaration(&self, id: VariableId) -> String {
        let variable = &self.model[id];
        let dimensions = variable.indices().iter().map(|ty| format!("array [{}] of ", self.ty(ty))).join("");
        let remark = legend(variable.element()).map(|words| format!(" -- {words}")).unwrap_or_default();
        format!("{}: {dimensions}{};{remark}", self.variables[id.0], self.ty(variable.element()))
    }

    fn rule(&self, body: &[Stmt]) -> Rule {
        let written = Stmt::all_in(body).into_iter().flat_map(|stmt| stmt.kind.writes());
        let locals = written.filter(|id| !self.model[*id].in_state()).unique().map(|id| self.declaration(id)).collect();
        let mut choices = Vec::new();
        let lines = self.block(body, &mut choices);
        Rule { name: String::new(), guard: String::new(), choices, locals, lines }
    }

    fn block(&self, block: &[Stmt], choices: &mut Vec<String>) -> Vec<String> {
        let mut lines = Vec::new();
        for stmt in block {
            match &stmt.kind {
                StmtKind::Assign(place, value) => lines.push(format!("{} := {};", self.place(place), self.expr(value))),
                StmtKind::Choose(place) => {
                    let name = format!("{}__{}", self.choice, choices.len() + 1);
                    lines.push(format!("{} := {name};", self.place(place)));
                    choices.push(format!("{name}: {}", self.ty(self.model[place.variable].element())));
                }
                StmtKind::If(condition, then, otherwise) => {
                    lines.push(format!("if {} then", self.expr(condition)));
                    lines.extend(indent(self.block(then, choices)));
                    lines.extend((!otherwise.is_empty()).then(|| "else".into()));
                    lines.extend(indent(self.block(otherwise, choices)).chain(["end;".into()]));
                }
                StmtKind::While(condition, body) => {
                    lines.push(format!("while {} do", self.expr(condition)));
                    lines.extend(indent(self.block(body, choices)).chain(["end;".into()]));
                }
                StmtKind::Assume(condition) => lines.push(format!("assume {};", self.expr(condition))),
                StmtKind::Assert(condition) => lines.push(format!("assert {};", self.expr(condition))),
                StmtKind::Require(condition, reason) => {
                    let reason = text(reason.as_deref().unwrap_or("a run-time error"));
                    lines.push(format!("if {} then error \"{reason}\"; end;", self.expr(&!condition.clone())));
                }
                other => unreachable!("{other:?} is replaced or refused first"),
            }
        }
        lines
    }

    fn claim(&self, property: &Property) -> Result<String, String> {
        let stated = |word, conditions: Vec<&Expr>| {
            conditions
                .into_iter()
                .map(|condition| format!("{word} \"{}\" {};", text(&property.name), self.expr(condition)))
                .join("\n")
        };
        if let Some(atom) = property.as_invariant(&self.model.fairness).or(property.as_cover()) {
            return Ok(stated(
                if property.as_cover().is_some() { "cover" } else { "invariant" },
                vec![&atom.condition],
            ));
        }
        let is_reachable = |goal: &Formula| matches!(goal.as_ctl(), Some((true, Formula::Eventually(inner), false)) if matches!(**inner, Formula::Atom(_)));
        match property.formula.as_ctl() {
            Some((false, Formula::Always(goals), false))
                if self.model.fairness.is_empty()
                    && (is_reachable(goals)
                        || matches!(&**goals, Formula::And(all) if all.iter().all(is_reachable))) =>
            {
                Ok(stated("liveness", goals.atoms()))
            }
            _ => Err("Murphi has only invariants, and `AG EF` without fairness".into()),
        }
    }
}

impl Dialect for Writer<'_> {
    const SPELLING: Spelling = Spelling {
        truth: ["false", "true"],
        not: "!",
        and: "&",
        or: "|",
        equal: "=",
        division: Division::Infix("/", "%"),
        integer_suffix: "",
    };

    fn place(&self, place: &Place) -> String {
        format!(
            "{}{}",
            self.variables[place.variable.0],
            place.indices.iter().map(|index| format!("[{}]", self.expr(index))).format("")
        )
    }

    fn member(&self, names: &Enumeration, index: usize) -> String {
        self.enumerations[names].1[index].clone()
    }

    fn case(&self, arms: Vec<(String, String)>, otherwise: String) -> String {
        let opened = arms.iter().map(|(condition, value)| format!("({condition} ? {value} : "));
        format!("{}{otherwise}{}", opened.format(""), ")".repeat(arms.len()))
    }
}
