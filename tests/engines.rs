//! Every way to search gives the answers of a naive checker, and the same traces as every other.

mod support;

use forsooth::check::{Options, Report, Verdict};
use forsooth::ir::{Logic, pass};
use forsooth::native::Engine;
use itertools::{Itertools, iproduct};
use rayon::prelude::*;
use support::naive::Naive;
use support::random::{self, Style};
use support::{Loaded, example, examples, interpreted, resources};

/// What a check should say: that it holds, or that it fails, after so many steps if that is known.
type Expected = Result<(), Option<usize>>;

/// `None` if the model has no fair run.
fn expectations(loaded: &Loaded) -> Option<Vec<Expected>> {
    let model = &loaded.model;
    let asks_about_steps = model.clone().atoms_mut().into_iter().any(|atom| pass::asks_about_steps(atom));
    let naive = Naive::explore(model, asks_about_steps);
    let after = |steps: Option<usize>| steps.map_or(Ok(()), |steps| Err(Some(steps)));
    let mut expected = vec![after(naive.deadlock), after(naive.failure)];
    for property in &model.properties {
        expected.push(match property.as_invariant(&model.fairness) {
            Some(atom) => after(naive.violation(&atom.condition)),
            None if !naive.can_evaluate(&property.formula) => Err(None),
            None if !naive.has_fair_run() => return None,
            None => naive.holds(&property.formula).then_some(()).ok_or(None),
        });
    }
    Some(expected)
}

fn assert_as_expected(report: &Report, expected: &[Expected], context: &str) {
    assert_eq!(report.checks.len(), expected.len());
    for (check, expected) in report.checks.iter().zip(expected) {
        let verdict = if expected.is_ok() { Verdict::Holds } else { Verdict::Fails };
        assert_eq!(check.verdict, verdict, "{}: {:?}\n{context}", check.name, check.reason);
        if let Err(Some(steps)) = expected {
            assert_eq!(check.counterexample.trace.len(), *steps, "{} is not shortest\n{context}", check.name);
        }
    }
}

#[test]
fn asking_for_one_property_changes_no_verdict() {
    for loaded in (500..600).map(|seed| random::model(seed, Style::Narrow)) {
        let Ok(whole) = loaded.try_check(&interpreted()) else { continue };
        for (position, check) in
            whole.checks.iter().skip(2).enumerate().filter(|(_, check)| check.verdict != Verdict::Unknown)
        {
            let alone = loaded.try_check(&Options { only: vec![(position + 1).to_string()], ..interpreted() }).unwrap();
            assert_eq!(support::named(&alone, &check.name).verdict, check.verdict, "{}\n{}", check.name, loaded.text);
        }
    }
}

/// Returns the verdicts, so that a caller can see that the models were not trivial.
fn compare(loaded: &Loaded, engines: &[Engine]) -> Vec<(Logic, bool)> {
    let (naive, expected) = (Naive::explore(&loaded.model, false), expectations(loaded));
    for (engine, threads) in iproduct!(engines, [1, 2]) {
        let size = loaded.size_with(&resources(*engine, threads)).unwrap().figures;
        assert_eq!(
            (size.states, size.transitions),
            (naive.states() as u64, naive.transitions as u64),
            "{engine:?}\n{}",
            loaded.text
        );
    }
    for exact in [true, false] {
        let results = iproduct!(engines, [1, 2]).map(|(engine, threads)| {
            let context = format!("{engine:?}, {threads} threads, exact: {exact}\n{}", loaded.text);
            let report = loaded.try_check(&Options { resources: resources(*engine, threads), exact, ..interpreted() });
            let Some(expected) = &expected else {
                let first_reason = |report: Report| report.checks.into_iter().find_map(|check| check.reason);
                let complaint = report.map_or_else(|error| Some(error.message), first_reason);
                assert_eq!(complaint.as_deref(), Some("the model has no fair run"), "{context}");
                return None;
            };
            let report = report.unwrap_or_else(|error| panic!("{}\n{context}", error.message));
            assert_as_expected(&report, expected, &context);
            assert_eq!(report.figures.engine, *engine);
            assert!(!exact || !report.figures.complete || report.figures.states == naive.states() as u64, "{context}");
            let runs = report.checks.into_iter().map(|check| (check.counterexample, check.witness)).collect_vec();
            Some((report.figures.states, report.figures.transitions, runs))
        });
        assert!(results.collect_vec().iter().all_equal(), "counts or traces differ\n{}", loaded.text);
    }
    let verdicts = expected.unwrap_or_default().into_iter().skip(2).map(|own| own.is_ok());
    loaded.model.properties.iter().map(|property| property.logic).zip(verdicts).collect()
}

fn compare_random(seeds: std::ops::Range<u64>, engines: &[Engine]) {
    let verdicts: Vec<_> =
        seeds.into_par_iter().flat_map_iter(|seed| compare(&random::model(seed, Style::Wide), engines)).collect();
    for wanted in iproduct!([Logic::Invariant, Logic::Ctl], [true, false]) {
        assert!(verdicts.contains(&wanted), "no random property gave {wanted:?}");
    }
}

#[test]
fn the_interpreted_search_agrees_with_the_naive_checker() {
    compare_random(0..200, &[Engine::Interpret]);
}

#[test]
fn native_code_agrees_on_some_random_models() {
    compare_random(1000..1016, &[Engine::Interpret, Engine::Native]);
}

#[test]
#[ignore = "runs rustc about a thousand times"]
fn native_code_agrees_on_hundreds_of_random_models() {
    compare_random(2000..2300, &[Engine::Interpret, Engine::Native]);
}

#[test]
fn the_examples_agree() {
    examples().par_iter().for_each(|loaded| _ = compare(loaded, &[Engine::Interpret, Engine::Native]));
}

#[test]
fn threads_change_nothing_in_a_search_that_they_really_share() {
    let loaded = example("two-phase-commit-crash", &[("N", "5")]);
    let results = [1, 2, 5].map(|threads| {
        let report =
            loaded.try_check(&Options { resources: resources(Engine::Native, threads), ..interpreted() }).unwrap();
        assert_eq!(support::failing(&report), ["deadlock", "termination"]);
        (
            report.figures.states,
            report.figures.transitions,
            report.checks.into_iter().map(|check| check.counterexample).collect_vec(),
        )
    });
    assert!(results[0].0 > 30_000);
    assert!(results.iter().all_equal());
}

#[test]
fn threads_change_nothing_in_a_temporal_check_that_they_really_share() {
    let text = support::families::scheduler(11).text();
    let formulas = [
        ("G F Ready0 = Ready0", true),
        ("AG EF <a0>tt", true),
        ("AG (Idle1 = Ready1 -> AF Idle2 = Ready2)", true),
        ("AG EF (Ready0 = Ready0 and Idle1 = Ready1)", false),
        ("E (G F Idle1 = Ready1 and F G not Idle2 = Ready2)", false),
    ];
    for ((formula, holds), fair) in iproduct!(formulas, [false, true]) {
        let loaded = support::try_asking(&*support::shipped("ccs"), &text, formula, Default::default()).unwrap();
        let results = [1, 3].map(|threads| {
            let options =
                Options { resources: resources(Engine::Interpret, threads), only: vec!["1".into()], ..interpreted() };
            let mut report = loaded.try_check(&Options { fair, exact: true, ..options }).unwrap();
            assert_eq!((support::failing(&report).is_empty(), report.figures.states), (holds, 33_792), "{formula}");
            report.checks.remove(0).counterexample
        });
        assert!(results.iter().all_equal(), "{formula}");
    }
}
