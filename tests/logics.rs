//! Each logic against its definition, on small random systems.

mod support;

use std::collections::HashMap;
use std::ops::ControlFlow;

use fastrand::Rng;
use forsooth::check::{self, Check, Ending, Opponent, Options, Run, Verdict};
use forsooth::front::Settings;
use forsooth::ir::interpret::{self, Interpreter};
use forsooth::ir::{CommandId, Expr, FairnessKind, Formula, Logic, Model, StepSet};
use forsooth::search::Progress;
use itertools::Itertools;
use rayon::prelude::*;
use support::random::{self, Style};
use support::{Loaded, interpreted, process, shipped, try_asking};

const ACTIONS: [&str; 3] = ["a", "b", "tau"];

/// For each state, its steps. State 0 is the start.
struct System(Vec<Vec<(&'static str, usize)>>);

type States = Vec<bool>;
/// A formula's text, and the states where it holds, given those of its variables.
type Meaning<'s> = (String, Box<dyn Fn(&HashMap<String, States>) -> States + 's>);

impl System {
    fn random(rng: &mut Rng, most: usize) -> Self {
        let count = rng.usize(2..=most);
        let mut steps = |_| {
            (0..rng.choice([0, 1, 1, 2, 2, 2, 3]).unwrap())
                .map(|_| (rng.choice(ACTIONS).unwrap(), rng.usize(..count)))
                .collect()
        };
        Self((0..count).map(&mut steps).collect())
    }

    fn ask(&self, formula: &str, as_terms: bool) -> Loaded {
        let summands =
            |steps: &[(&str, usize)]| steps.iter().map(|(action, target)| format!("{action}.P{target} + ")).join("");
        let text: String =
            self.0.iter().enumerate().map(|(state, steps)| format!("P{state} = {}0;\n", summands(steps))).collect();
        try_asking(&*shipped("ccs"), &text, formula, Settings { as_terms, ..process("P0") })
            .unwrap_or_else(|error| panic!("{error}"))
    }

    /// The states with a step into a set.
    fn before(&self, actions: &[&str], goal: &States) -> States {
        self.0
            .iter()
            .map(|steps| steps.iter().any(|(action, target)| actions.contains(action) && goal[*target]))
            .collect()
    }

    fn reaching(&self, actions: &[&str], goal: States) -> States {
        (0..self.0.len()).fold(goal, |set, _| either(&set, &self.before(actions, &set)))
    }

    /// A modality that claims a sequence of steps, with the states before such a sequence.
    fn modality(&self, rng: &mut Rng) -> (&'static str, Box<dyn Fn(States) -> States + '_>) {
        let silently = |goal| self.reaching(&["tau"], goal);
        match rng.usize(..12) {
            0..3 => ("<a>", Box::new(|goal| self.before(&["a"], &goal))),
            3..5 => ("<-a>", Box::new(|goal| self.before(&["b", "tau"], &goal))),
            5 => ("<b,tau>", Box::new(|goal| self.before(&["b", "tau"], &goal))),
            6 => ("<<a>>", Box::new(move |goal| silently(self.before(&["a"], &silently(goal))))),
            7 => ("<<tau>>", Box::new(silently)),
            8 => ("<true*.b>", Box::new(|goal| self.reaching(&ACTIONS, self.before(&["b"], &goal)))),
            9 => (
                "<a+|b>",
                Box::new(|goal| {
                    either(&self.before(&["b"], &goal), &self.before(&["a"], &self.reaching(&["a"], goal)))
                }),
            ),
            _ => ("<->", Box::new(|goal| self.before(&ACTIONS, &goal))),
        }
    }

    /// `fixpoints` more are nested at the top, each of the other kind than the one around it.
    fn formula(&self, rng: &mut Rng, fixpoints: usize, depth: usize, bound: &[String]) -> Meaning<'_> {
        let count = self.0.len();
        if fixpoints > 0 || (depth > 0 && rng.usize(..8) == 0) {
            let (name, is_least) = (format!("X{}", bound.len()), (bound.len() + count).is_multiple_of(2));
            let (text, body) = self.formula(
                rng,
                fixpoints.saturating_sub(1),
                depth - usize::from(fixpoints == 0),
                &[bound, std::slice::from_ref(&name)].concat(),
            );
            let text = format!("({} {name}. {text})", if is_least { "min" } else { "max" });
            let iterate = move |outer: &HashMap<String, States>| {
                let (mut inner, mut states) = (outer.clone(), vec![!is_least; count]);
                while inner.insert(name.clone(), states.clone()).as_ref() != Some(&states)
                    || inner[&name] != body(&inner)
                {
                    states = body(&inner);
                }
                states
            };
            return (text, Box::new(iterate));
        }
        if depth == 0 {
            return match (rng.choice(bound).cloned().filter(|_| rng.usize(..8) > 0), rng.bool()) {
                (Some(name), _) => (name.clone(), Box::new(move |variables| variables[&name].clone())),
                (None, value) => (if value { "tt" } else { "ff" }.into(), Box::new(move |_| vec![value; count])),
            };
        }
        let (text, operand) = self.formula(rng, 0, depth - 1, bound);
        let ((other_text, other), (diamond, before)) = (self.formula(rng, 0, depth - 1, bound), self.modality(rng));
        match rng.usize(..6) {
            0 => (
                format!("({text} && {other_text})"),
                Box::new(move |own| not(&either(&not(&operand(own)), &not(&other(own))))),
            ),
            1 => (format!("({text} || {other_text})"), Box::new(move |own| either(&operand(own), &other(own)))),
            2 => (
                format!("(~{text} -> {diamond}{other_text})"),
                Box::new(move |own| either(&operand(own), &before(other(own)))),
            ),
            3 => (format!("{diamond}{text}"), Box::new(move |own| before(operand(own)))),
            _ => (
                format!("{}{text}", diamond.replace('<', "[").replace('>', "]")),
                Box::new(move |own| not(&before(not(&operand(own))))),
            ),
        }
    }
}

fn either(one: &States, other: &States) -> States {
    one.iter().zip(other).map(|(one, other)| one | other).collect()
}

fn not(set: &States) -> States {
    set.iter().map(|own| !own).collect()
}

fn only(loaded: &Loaded) -> Check {
    let check = loaded.try_check(&Options { only: vec!["1".into()], ..interpreted() }).unwrap().checks.remove(0);
    assert_ne!(check.verdict, Verdict::Unknown, "{:?}\n{}", check.reason, loaded.text);
    check
}

fn holds(loaded: &Loaded) -> bool {
    only(loaded).verdict == Verdict::Holds
}

/// Goes through every sequence of choices, one play at a time.
#[derive(Default)]
struct Thorough {
    choices: Vec<(usize, usize)>,
    made: usize,
}

impl Opponent for Thorough {
    fn tell(&mut self, _: &str) {}

    fn choose(&mut self, _: &str, options: &[String]) -> Option<usize> {
        self.choices.extend((self.made == self.choices.len()).then_some((0, options.len())));
        self.made += 1;
        Some(self.choices[self.made - 1].0)
    }
}

/// Returns the number of plays.
fn assert_the_strategy_wins(loaded: &Loaded) -> usize {
    let mut opponent = Thorough::default();
    for plays in 1..60 {
        let ending = check::play(&loaded.model, &loaded.sources, &interpreted(), &Progress::default(), &mut opponent);
        assert_eq!(ending.unwrap(), Ok(Ending::CheckerWins), "{}", loaded.text);
        while opponent.choices.pop_if(|(taken, count)| *taken + 1 == *count).is_some() {}
        let Some((taken, _)) = opponent.choices.last_mut() else { return plays };
        (*taken, opponent.made) = (*taken + 1, 0);
    }
    60
}

#[test]
fn games_equal_fixpoint_iteration_and_their_strategies_win() {
    let results: Vec<_> = (0..1500usize)
        .into_par_iter()
        .with_min_len(300)
        .map(|seed| seed as u64)
        .map(|seed| {
            let rng = &mut Rng::with_seed(seed);
            // Some are large enough to be solved before they are all explored.
            let system = System::random(rng, if seed % 5 == 0 { 150 } else { 6 });
            let (text, meaning) = system.formula(rng, 1 + seed as usize % if seed % 5 == 0 { 2 } else { 4 }, 4, &[]);
            let (expected, loaded) = (meaning(&HashMap::new())[0], system.ask(&text, seed % 3 == 0));
            assert_eq!(holds(&loaded), expected, "{}", loaded.text);
            // Under a path quantifier, it is left to the labelling.
            assert_eq!(holds(&system.ask(&format!("E ({text} && X X tt)"), false)), expected, "{}", loaded.text);
            (expected, assert_the_strategy_wins(&loaded))
        })
        .collect();
    assert!((400..1100).contains(&results.iter().filter(|(holds, _)| *holds).count()));
    assert!(results.iter().filter(|(_, plays)| *plays > 3).count() > 100);
}

/// A formula in CTL, and its translation.
fn ctl(rng: &mut Rng, depth: usize) -> (String, String) {
    if depth == 0 {
        let atom = rng.choice(["<a>tt", "[b]ff", "<tau>tt", "[a]ff"]).unwrap();
        return (atom.into(), atom.into());
    }
    let (((left, p), (right, q)), is_all) = ((ctl(rng, depth - 1), ctl(rng, depth - 1)), rng.bool());
    // A dead end repeats.
    let next = |own: &str| {
        if is_all { format!("([-]{own} && (<->tt || {own}))") } else { format!("(<->{own} || ([-]ff && {own}))") }
    };
    let (quantifier, again) = (if is_all { "A" } else { "E" }, next("Z"));
    match rng.usize(..7) {
        0 => (format!("({quantifier}X {left})"), next(&p)),
        1 => (format!("({quantifier}F {left})"), format!("(min Z. {p} || {again})")),
        2 => (format!("({quantifier}G {left})"), format!("(max Z. {p} && {again})")),
        3 => (format!("{quantifier} [{left} U {right}]"), format!("(min Z. {q} || {p} && {again})")),
        4 => (format!("{quantifier} ({left} W {right})"), format!("(max Z. {q} || {p} && {again})")),
        5 => (format!("~{left}"), format!("~{p}")),
        _ => (format!("({left} -> {right})"), format!("({p} -> {q})")),
    }
}

#[test]
fn ctl_equals_its_translation() {
    let verdicts = (0..600).into_par_iter().map(|seed| {
        let rng = &mut Rng::with_seed(seed);
        let (system, (formula, translation)) = (System::random(rng, 8), ctl(rng, 1 + seed as usize % 3));
        let loaded = system.ask(&formula, false);
        assert_eq!(holds(&loaded), holds(&system.ask(&translation, false)), "{}", loaded.text);
        assert_eq!(holds(&loaded), holds(&system.ask(&format!("A ({formula} || F G ff)"), false)), "{}", loaded.text);
        assert_the_strategy_wins(&loaded);
        holds(&loaded)
    });
    assert!((150..450).contains(&verdicts.filter(|holds| *holds).count()));
}

/// Where a path formula holds along a lasso, which has been unrolled until its past repeats too.
fn along(formula: &Formula, atom: &dyn Fn(&Expr, usize) -> bool, (length, from): (usize, usize)) -> States {
    let operands = formula.children().into_iter().map(|own| along(own, atom, (length, from))).collect_vec();
    let next = |at: usize| if at + 1 == length { from } else { at + 1 };
    let future = |at: usize| std::iter::successors(Some(at), move |at| Some(next(*at))).take(length);
    let until = |mut positions: Box<dyn Iterator<Item = usize> + '_>| {
        positions.find(|at| operands[1][*at] || !operands[0][*at]).is_some_and(|at| operands[1][at])
    };
    let value = |at: usize| match formula {
        Formula::Atom(own) => atom(&own.condition, at),
        Formula::Not(_) => !operands[0][at],
        Formula::And(_) | Formula::Written(..) => operands.iter().all(|own| own[at]),
        Formula::Or(_) => operands.iter().any(|own| own[at]),
        Formula::Implies(..) => !operands[0][at] || operands[1][at],
        Formula::Next(_) => operands[0][next(at)],
        Formula::Eventually(_) => future(at).any(|later| operands[0][later]),
        Formula::Always(_) => future(at).all(|later| operands[0][later]),
        Formula::Until(..) => until(Box::new(future(at))),
        Formula::Previous(_) => at > 0 && operands[0][at - 1],
        Formula::Since(..) => until(Box::new((0..=at).rev())),
        _ => unreachable!(),
    };
    (0..length).map(value).collect()
}

/// A state, with the commands that could have led to it from the one before.
type Moment = (Vec<i64>, Vec<CommandId>);

fn steps(interpreter: &Interpreter, state: &[i64]) -> Vec<(CommandId, Vec<i64>)> {
    let mut found = Vec::new();
    let _ = interpreter.steps(state, |path| {
        found.extend(
            (path.ending == interpret::Ending::Completed).then(|| (path.command.unwrap(), path.target.to_vec())),
        );
        ControlFlow::<()>::Continue(())
    });
    found
}

/// The run with its loop gone round several times, and where the last round begins. A path goes on anyhow.
fn unrolled(model: &Model, interpreter: &Interpreter, run: &Run) -> (Vec<Moment>, usize) {
    let state = |index: usize| run.states[index][..interpreter.cells().in_state].to_vec();
    let mut moments = vec![(state(0), Vec::new())];
    for (index, step) in run.trace.iter().enumerate() {
        let fitting = steps(interpreter, &state(index))
            .into_iter()
            .filter(|(id, target)| model[*id].description == step.description && *target == state(index + 1));
        moments.push((state(index + 1), fitting.map(|(id, _)| id).collect()));
        assert!(!moments[index + 1].1.is_empty());
    }
    let mut from = run.loop_from;
    while from.is_none() {
        let last = moments.last().unwrap().0.clone();
        moments.extend(steps(interpreter, &last).into_iter().take(1).map(|(id, target)| (target, vec![id])));
        let length = moments.len();
        from = (0..length - 1)
            .find(|at| moments[*at].0 == moments[length - 1].0)
            .or(steps(interpreter, &last).is_empty().then_some(length - 1));
    }
    let (from, last) = (from.unwrap(), moments.last().unwrap().0.clone());
    assert_eq!(moments[from].0, last);
    let mut cycle = moments[from + 1..].to_vec();
    if cycle.is_empty() {
        assert!(steps(interpreter, &last).is_empty());
        cycle.push((last, Vec::new()));
    }
    moments.extend(cycle.iter().cycle().take(6 * cycle.len()).cloned());
    let last_round = moments.len() - cycle.len();
    (moments, last_round)
}

fn assert_is_a_fair_violation(loaded: &Loaded, formula: &Formula, run: &Run) {
    let (model, interpreter) = (&loaded.model, Interpreter::new(&loaded.model));
    let (moments, from) = unrolled(model, &interpreter, run);
    let took = |at: usize, set: &StepSet| moments[at].1.iter().any(|id| set.contains(id));
    let atom = |condition: &Expr, at: usize| {
        let settled =
            condition.rewrite(&mut |part| if let Expr::Took(set) = &part { Expr::Bool(took(at, set)) } else { part });
        interpreter.holds(&settled, &moments[at].0) == Ok(true)
    };
    assert!(!along(formula, &atom, (moments.len(), from))[0], "{}\n{}", formula.text(), loaded.text);
    let possible =
        |at: usize, set: &StepSet| steps(&interpreter, &moments[at].0).iter().any(|(id, _)| set.contains(id));
    let often = |test: &dyn Fn(usize) -> bool| (from..moments.len()).any(test);
    for fairness in &model.fairness {
        let is_fair = match &fairness.kind {
            FairnessKind::Often(condition) => often(&|at| atom(condition, at)),
            FairnessKind::Weak(waiting, served) => often(&|at| took(at, served) || !possible(at, waiting)),
            FairnessKind::Strong(set) => often(&|at| took(at, set)) || !often(&|at| possible(at, set)),
            FairnessKind::Response(cause, effect) => often(&|at| took(at, effect)) || !often(&|at| took(at, cause)),
        };
        assert!(is_fair, "{}\n{}", fairness.text, loaded.text);
    }
}

#[test]
fn every_lasso_is_fair_and_violates_its_formula() {
    let lassos = (5000..5200).into_par_iter().map(|seed| {
        let mut loaded = random::model(seed, Style::Linear);
        loaded.model.properties.retain(|property| property.logic == Logic::Ltl);
        let Ok(report) = loaded.try_check(&Options { exact: true, ..interpreted() }) else { return 0 };
        let is_refuted = |check: &Check| {
            check.verdict == Verdict::Fails
                && !check.counterexample.remarks.iter().any(|own| own.text.contains("evaluated"))
        };
        let refuted = report.checks[2..].iter().zip(&loaded.model.properties).filter(|(check, _)| is_refuted(check));
        let count = refuted
            .map(|(check, property)| assert_is_a_fair_violation(&loaded, &property.formula, &check.counterexample))
            .count();

        // The labelling for CTL* has to agree.
        for property in &mut loaded.model.properties {
            (property.logic, property.formula) = (
                Logic::Ctl,
                Formula::OnAllPaths(
                    Formula::And(vec![property.formula.clone(), Formula::Next(Formula::constant(true).into())]).into(),
                ),
            );
        }
        let labelled = loaded.try_check(&interpreted()).unwrap();
        assert!(
            report.checks.iter().zip(&labelled.checks).all(|(one, other)| one.verdict == other.verdict),
            "{}",
            loaded.text
        );
        count
    });
    assert!(lassos.sum::<usize>() > 200);
}

#[test]
fn macros_do_not_capture_and_take_actions() {
    let text = "def P = a.Q  def Q = tau.Q + b.P  def Both = {a, b}
        prop Always(F) = max X. F && [-]X    * a comment
        prop Can(x) = <<x>>T
        prop Later = Early()
        prop Early = min(X. <b>T | <->X)";
    let cases = [
        ("Always(max X. <tau>X)", false),
        ("min X. <b>tt || Always(<a>X || <tau>tt)", true),
        ("Can(a) & ~Can(b) /\\ Later", true),
        ("[-Both]ff && <Both>tt", true),
        ("min X = <b>tt \\/ (not <b>tt /\\ [-]X)", true),
        ("G (b -> Y (a || tau))", true),
        ("G F a", false),
        ("E (G F a && G F tau)", true),
        ("AG (P = Q <-> enabled(b))", true),
    ];
    for (formula, expected) in cases {
        assert_eq!(
            holds(&try_asking(&*shipped("ccs"), text, formula, process("P")).unwrap_or_else(|error| panic!("{error}"))),
            expected,
            "{formula}"
        );
    }
}

#[test]
fn a_bad_formula_gets_a_located_error() {
    let text = "def P = a.P  prop Not(F) = ~F  prop Loop = <a>Loop  prop Twice(F) = F && <a>F";
    let doubling = format!("{}tt{}", "Twice(".repeat(40), ")".repeat(40));
    let cases = [
        ("min X. <a>~X", "formula:1:12", "not monotone"),
        ("max X. Not(X)", "formula:1:12", "not monotone"),
        ("max X. (X -> ff)", "formula:1:9", "not monotone"),
        ("max X. [-]Y", "formula:1:11", "`Y` has no meaning here"),
        ("Loop", "model:1:47", "in terms of itself"),
        ("Not(tt, tt)", "formula:1:1", "takes 1 arguments"),
        ("<a tt", "formula:1:4", "expected `>`"),
        ("<a> F a", "formula:1:5", "needs a path quantifier"),
        ("AG EF O a", "formula:1:7", "speaks of the past"),
        ("a && a U a", "formula:1:1", "tools differ"),
        (&"<a>".repeat(20_000), "formula:1:", "500 levels"),
        (&doubling, ":1:", "200000 parts"),
    ];
    let job = move |(formula, place, cause): (&str, &str, &str)| {
        let error = try_asking(&*shipped("ccs"), text, formula, Settings::default())
            .err()
            .unwrap_or_else(|| panic!("{formula}"));
        assert!(error.contains(place) && error.contains(cause), "{error}");
    };
    std::thread::scope(|scope| {
        _ = std::thread::Builder::new().stack_size(forsooth::STACK_BYTES).spawn_scoped(scope, || cases.map(job))
    });
}

#[test]
fn a_formula_settled_near_the_root_leaves_the_rest_unbuilt() {
    let endless = "P = a.(P | b.0) + c.0;";
    for (formula, expected) in
        [("<a><b>tt", true), ("AG [c]ff", false), ("G ~took(b)", false), ("EF <b><b><b>tt", true), ("[c*]<c>tt", false)]
    {
        assert_eq!(
            holds(&try_asking(&*shipped("ccs"), endless, formula, Settings::default()).unwrap()),
            expected,
            "{formula}"
        );
    }
}

#[test]
fn nothing_recurses_on_the_depth_of_the_space() {
    let text = "VERIFY Deep { PROCESS p { 0..60000 : n = 0; EQUATION S; }
        SCHEME S { TRANSACTION up { AGENTS { p : { n := (n + 1) mod 60001; }; } } } }";
    for (formula, expected) in [
        ("AG EF p.n = 0", true),
        ("F G p.n > 0", false),
        ("max X. min Y. (p.n = 7 and <->X) or <->Y", true),
        ("min X. [-]X", false),
    ] {
        assert_eq!(
            holds(&try_asking(&*shipped("tsl"), text, formula, Settings::default()).unwrap()),
            expected,
            "{formula}"
        );
    }
}

#[test]
fn a_verdict_says_who_starves_and_what_is_never_tested() {
    let text = "S = A | B;  A = a.A;  B = b.0;";
    let starved = try_asking(&*shipped("ccs"), text, "F b", Settings::default()).unwrap();
    assert_eq!(only(&starved).counterexample.starving, ["B"]);
    let fair = starved.try_check(&Options { fair: true, ..interpreted() }).unwrap().checks.remove(2);
    assert_eq!((fair.verdict, fair.fairness.len()), (Verdict::Holds, 2));

    let text = support::read("examples/two-phase-commit.tsl");
    for (formula, idle) in [
        ("AG (forall i : Id . worker[i].willing and ~worker[i].willing -> false)", 1),
        ("G (worker[1].willing -> F true)", 0),
    ] {
        assert_eq!(
            only(&try_asking(&*shipped("tsl"), &text, formula, Settings::default()).unwrap()).never_true.len(),
            idle,
            "{formula}"
        );
    }
}
