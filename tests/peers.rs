//! Spin and Rumur read a program as we do.

mod support;

use forsooth::check::{Options, Verdict};
use forsooth::emit::{Target, export};
use forsooth::ir::Logic;
use itertools::Itertools;
use rayon::prelude::*;
use support::peers::{Spin, rumur};
use support::programs::{self, constructs};
use support::random::{self, Style};
use support::{Loaded, examples, failing, interpreted, named, program};

fn seeds(count: u64) -> impl ParallelIterator<Item = u64> {
    let factor = std::env::var("MORE_SEEDS").map_or(1, |text| text.parse().unwrap());
    (0..count * factor).into_par_iter()
}

#[test]
#[ignore = "needs Spin and a C compiler"]
fn spin_confirms_what_the_constructs_say() {
    constructs("constructs.pml", "//// ").par_iter().for_each(|own| {
        let (spin, report) = (Spin::new(&own.text), program("promela", &own.text).check());
        assert_eq!(spin.states(), own.states, "{}", own.title);
        // A run-time error stops every search of Spin's.
        let checks = report
            .checks
            .iter()
            .map(|check| check.name.as_str())
            .filter(|name| own.states.is_some() || *name == "assertions");
        assert_eq!(checks.filter(|name| !spin.holds(name, false)).collect_vec(), own.failing, "{}", own.title);
    });
}

#[test]
#[ignore = "needs Rumur and a C compiler"]
fn rumur_confirms_what_the_constructs_say() {
    constructs("constructs.m", "---- ")
        .par_iter()
        .for_each(|own| assert_eq!(rumur(&own.text, ""), own.states, "{}", own.title));
}

#[test]
#[ignore = "needs Spin, Rumur and a C compiler"]
fn the_examples_have_the_states_that_their_own_tools_find() {
    for name in ["philosophers.pml", "ring.pml"] {
        let text = support::read(&format!("examples/{name}"));
        assert_eq!(Spin::new(&text).states(), Some(program("promela", &text).size().0), "{name}");
    }
    let text = support::read("examples/directory.m");
    assert_eq!(rumur(&text, ""), Some(program("murphi", &text).size().0));
}

#[test]
#[ignore = "needs Spin and a C compiler"]
fn spin_agrees_on_random_programs() {
    let compared = seeds(70).map(programs::promela).filter_map(|text| {
        let loaded = program("promela", &text);
        let states = loaded.states_within(60_000)?;
        let (spin, report) = (Spin::new(&text), loaded.check());
        assert_eq!(spin.states(), Some(states), "{text}");
        let holds = |name| named(&report, name).verdict == Verdict::Holds;
        // With a claim, Spin also stops at an assertion, and counts the claim as a process.
        let is_comparable = holds("assertions") && !text.contains("_nr_pr");
        for name in ["deadlock", "assertions"].into_iter().chain(is_comparable.then_some("asked")) {
            assert_eq!(spin.holds(name, false), holds(name), "{name}\n{text}");
        }
        Some(states)
    });
    assert!(compared.filter(|states| *states > 100).count() > 20);
}

#[test]
#[ignore = "needs Spin and a C compiler"]
fn spin_is_fair_as_we_are() {
    let waits = "chan c = [0] of { bit }; bit x;
        active proctype sender() { do :: c!1 od }
        active proctype eager() { do :: c?_ od }
        active proctype patient() { c?_; x = 1 }
        ltl served { <> x }";
    let moves =
        "bit x, y; active proctype busy() { do :: y = !y od } active proctype idle() { x = 1 } ltl served { <> x }";
    for (text, holds) in [(waits, false), (moves, true)] {
        let report = program("promela", text).try_check(&Options { fair: true, ..interpreted() }).unwrap();
        assert_eq!(named(&report, "served").verdict == Verdict::Holds, holds);
        assert_eq!(Spin::new(text).holds("served", true), holds);
    }
}

#[test]
#[ignore = "needs Rumur and a C compiler"]
fn rumur_agrees_on_random_programs() {
    let verdicts: Vec<_> = seeds(50)
        .map(programs::murphi)
        .map(|text| {
            let loaded = program("murphi", &text);
            let (holds, states) = (failing(&loaded.check()).is_empty(), loaded.size().0);
            assert_eq!(rumur(&text, ""), holds.then_some(states), "{text}");
            if !holds {
                let bare = text.replace("assert", "put").replace("invariant", "-- ");
                assert_eq!(rumur(&bare, "--deadlock-detection off"), Some(states), "{bare}");
            }
            holds
        })
        .collect();
    assert_eq!(verdicts.iter().unique().count(), 2);
}

/// Rumur stops at the first failure, so each property that fails gets an export of its own.
fn compare_export_with_rumur(loaded: Loaded) -> usize {
    let Some(report) = loaded.try_check(&interpreted()).ok().filter(|report| report.figures.stopped.is_none()) else {
        return 0;
    };
    let holds = |name: &str| named(&report, name).verdict == Verdict::Holds;
    let with_only = |is_wanted: &dyn Fn(&str) -> bool| {
        let mut model = loaded.model.clone();
        model.properties.retain(|property| is_wanted(&property.name));
        export(&model, Target::Murphi).unwrap()
    };
    let passes = |text: &str, options| rumur(text, options).is_some();
    let all_that_hold = with_only(&holds).text;
    assert_eq!(passes(&all_that_hold, ""), holds("deadlock") && holds("assertions"), "{all_that_hold}");
    let invariants = loaded
        .model
        .properties
        .iter()
        .filter(|own| own.logic == Logic::Invariant && !holds(&own.name) && holds("assertions"));
    let refuted =
        invariants.take(1).map(|own| with_only(&|name| name == own.name)).filter(|own| own.omissions.is_empty());
    1 + refuted.inspect(|own| assert!(!passes(&own.text, "--deadlock-detection off"), "{}", own.text)).count()
}

#[test]
#[ignore = "needs Rumur and a C compiler"]
fn rumur_gives_our_verdicts_on_our_exports() {
    let from_promela = seeds(10)
        .map(|seed| program("promela", &programs::promela(seed)))
        .filter(|own| own.states_within(20_000).is_some());
    let models = seeds(30).map(|seed| random::model(5000 + seed, Style::Linear)).chain(examples()).chain(from_promela);
    assert!(models.map(compare_export_with_rumur).sum::<usize>() > 35);
}
