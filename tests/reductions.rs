//! A reduced search says what an exact one says. Every counterexample is replayed on the whole model anyway.

mod support;

use forsooth::check::{Options, Reduction, Report, Verdict};
use forsooth::front::Settings;
use forsooth::native::Engine;
use itertools::Itertools;
use rayon::prelude::*;
use support::programs::{self, constructs};
use support::random::{self, Style};
use support::{Loaded, failing, interpreted, load, members, named, program, resources, shipped, try_asking};

fn eager() -> Options {
    Options { whole_until: Some(0), ..interpreted() }
}

/// The reductions that have saved states.
fn compare(loaded: Loaded) -> Vec<Reduction> {
    compare_assuming(&loaded, false)
}

fn compare_assuming(loaded: &Loaded, fair: bool) -> Vec<Reduction> {
    let exact = loaded.states_within(20_000).map(|_| loaded.try_check(&Options { exact: true, fair, ..interpreted() }));
    let Some(Ok(exact)) = exact else { return Vec::new() };
    let reduced = loaded.try_check(&Options { fair, ..eager() }).unwrap();
    let said = |report: &Report| report.checks.iter().map(|check| check.verdict).collect_vec();
    assert_eq!(said(&reduced), said(&exact), "{}", loaded.text);
    let is_complete = exact.figures.complete && reduced.figures.complete;
    let idle = |report: &Report| report.never_ran.iter().map(|own| own.name.clone()).collect_vec();
    assert!(!is_complete || idle(&reduced) == idle(&exact), "{}", loaded.text);
    assert!(!is_complete || reduced.figures.states <= exact.figures.states, "{}", loaded.text);
    if is_complete && reduced.figures.states < exact.figures.states { reduced.reductions } else { Vec::new() }
}

fn count(models: impl ParallelIterator<Item = Loaded>, reduction: Reduction) -> usize {
    models.flat_map(compare).filter(|own| *own == reduction).count()
}

fn loose(seeds: std::ops::Range<u64>) -> impl ParallelIterator<Item = Loaded> {
    seeds.into_par_iter().map(|seed| program("promela", &programs::loosely_coupled(seed)))
}

fn murphi(seeds: std::ops::Range<u64>) -> impl ParallelIterator<Item = Loaded> {
    seeds.into_par_iter().map(|seed| program("murphi", &programs::murphi(2 * seed + 1)))
}

fn charts(seeds: std::ops::Range<u64>) -> impl ParallelIterator<Item = Loaded> {
    seeds.into_par_iter().map(|seed| random::model(seed, Style::Linear))
}

fn families(seeds: std::ops::Range<u64>) -> impl ParallelIterator<Item = Loaded> {
    seeds.into_par_iter().map(|seed| load(&members::model(seed)))
}

#[test]
fn merging_local_steps_keeps_verdicts() {
    assert!(count(loose(2000..2060), Reduction::MergedSteps) > 10);
}

#[test]
fn reductions_keep_verdicts_under_fairness() {
    assert!((loose(2100..2140).flat_map(|loaded| compare_assuming(&loaded, true))).count() > 10);
}

#[test]
fn the_members_of_a_family_are_renamed_only_if_they_are_alike() {
    assert!((20..55).contains(&count(families(0..60), Reduction::Symmetry)));
}

#[test]
fn renaming_a_family_leaves_one_state_of_each_kind() {
    let text = "VERIFY Lamps { PROCESS lamp[i : 1..5] { boolean : on = false; EQUATION Flip[i]; }
        SCHEME Flip[i : 1..5] { TRANSACTION flip { AGENTS { lamp[i] : { on := ~on; }; } } }
        INVARIANT counted := (count i : 1..5 . lamp[i].on) != 6 or forall i : 1..5 . lamp[i].on; }";
    // The multisets of five out of four states.
    assert_eq!((load(text).size().0, load(text).try_check(&eager()).unwrap().figures.states), (1024, 56));
}

#[test]
fn members_may_send_their_numbers_and_be_picked_by_them() {
    let text = "VERIFY Turns { TYPE Id = 1..3;
        PROCESS hub { Id : last; EQUATION Claim; }
        PROCESS member[i : Id] { 0..2 : claims = 0; EQUATION Claim[i]; }
        SCHEME Claim[i : Id] { TRANSACTION claim { AGENTS {
            member[i] : { claims := (claims + 1) mod 3; }, send(claim, i); hub : recv(member[i].claim, last); } } }
        INVARIANT few := member[hub.last].claims + (count j : Id . member[j].claims = 2) != 9 - member[hub.last].claims; }";
    assert!(compare(load(text)).contains(&Reduction::Symmetry));
}

#[test]
fn ltl_without_next_does_without_most_orders_of_steps() {
    let text = "byte done; active [5] proctype p() { byte n; do :: n < 3 -> n++ :: n == 3 -> break od; done++ }";
    for (formula, is_reduced) in [("<> (done == 5)", true), ("X <> (done == 5)", false)] {
        let loaded = program("promela", &format!("{text} ltl all {{ {formula} }}"));
        let report = loaded.try_check(&Options { only: vec!["all".into()], ..eager() }).unwrap();
        assert_eq!(named(&report, "all").verdict, Verdict::Holds);
        assert_eq!(report.figures.states * 10 < loaded.size().0, is_reduced, "{formula}");
    }
}

#[test]
fn an_atomic_sequence_may_still_be_cut_short_by_a_late_partner() {
    for delay in ["own = 1", "own == 0"] {
        let text = format!(
            "chan c = [0] of {{ bit }}; bit x;
            active proctype late() {{ bit own; {delay}; {delay}; atomic {{ c?own; x = 0 }} }}
            active proctype early() {{ atomic {{ x = 1; c!0 }} }}
            active proctype watcher() {{ assert(x == 0) }}"
        );
        assert_eq!(failing(&program("promela", &text).try_check(&eager()).unwrap()), ["assertions"]);
    }
}

#[test]
fn partial_order_reduction_keeps_verdicts_and_reaches_every_statement() {
    assert!(count(loose(0..150), Reduction::PartialOrder) > 50);
}

#[test]
fn symmetry_keeps_verdicts() {
    assert!(count(murphi(0..40), Reduction::Symmetry) > 15);
}

#[test]
fn dead_variables_keep_temporal_verdicts_under_fairness() {
    assert!(count(charts(7000..7200), Reduction::DeadVariables) > 0);
}

#[test]
fn every_construct_keeps_its_verdicts() {
    let written = [("promela", "constructs.pml", "//// "), ("murphi", "constructs.m", "---- ")];
    for (language, file, mark) in written {
        constructs(file, mark).iter().for_each(|own| _ = compare(program(language, &own.text)));
    }
}

#[test]
#[ignore = "takes a minute"]
fn thousands_of_models_keep_their_verdicts() {
    let promela = (300..500).into_par_iter().map(|seed| program("promela", &programs::promela(seed)));
    let fair = loose(3000..3400).chain(charts(8000..8200)).flat_map(|loaded| compare_assuming(&loaded, true));
    assert!(fair.count() > 100 && count(families(60..600), Reduction::Symmetry) > 200);
    let models = loose(150..1500).chain(murphi(40..240)).chain(charts(7200..7700)).chain(promela);
    assert!(count(models, Reduction::PartialOrder) > 500);
}

#[test]
fn a_reduced_search_is_the_same_on_any_engine_and_number_of_threads() {
    let text = "chan line[5] = [2] of { byte }; byte total;
        active [5] proctype p() {
            byte round, got;
            do :: round < 3 -> line[(_pid + 1) % 5]!round; line[_pid]?got; round++ :: round == 3 -> break od;
            total = total + got; assert(total < 10)
        }";
    let loaded = program("promela", text);
    let [one, other] = [(Engine::Interpret, 1), (Engine::Native, 2)].map(|(engine, threads)| {
        let report = loaded.try_check(&Options { resources: resources(engine, threads), ..eager() }).unwrap();
        (report.figures.states, report.figures.transitions, named(&report, "assertions").counterexample.clone())
    });
    assert!(one == other && one.0 * 20 < loaded.size().0);
    assert!(one.2.remarks.last().unwrap().text.contains("a shorter run may"));
}

#[test]
fn a_thinned_search_can_watch_more_conditions_than_a_word_has_bits() {
    let claims = (0..40).map(|number| format!("ltl below{number} {{ [] (done < {}) }}", number + 3)).join(" ");
    let text = format!("byte done; active [3] proctype p() {{ bit own; own = 1; own == 1; done++ }} {claims}");
    assert_eq!(failing(&program("promela", &text).try_check(&eager()).unwrap()), ["below0"]);
}

#[test]
fn a_process_that_loops_alone_does_not_hide_the_others() {
    let text = "active proctype busy() { bit own; do :: own = !own od } bit x;
        active proctype p() { x = 1 } active proctype q() { assert(x == 0) }";
    assert_eq!(failing(&program("promela", text).try_check(&eager()).unwrap()), ["assertions"]);
}

#[test]
fn either_of_two_timeouts_may_come_first() {
    for expected in [1, 2] {
        let text = format!(
            "chan q = [2] of {{ byte }};
            active [2] proctype resend() {{ atomic {{ timeout -> q!_pid + 1 }} }}
            active proctype take() {{ byte x; q?x; assert(x == {expected}) }}"
        );
        assert_eq!(failing(&program("promela", &text).try_check(&eager()).unwrap()), ["assertions"]);
    }
}

#[test]
fn a_value_that_the_start_singles_out_may_be_renamed() {
    for first in 0..8 {
        let text = format!(
            "type id: scalarset(3); var owner: id; left: 0..2; paid: array [id] of 0..9;
            startstate for i: id do paid[i] := {first} end; clear owner; left := 2 end;
            rule left > 0 ==> for i: id do if i = owner then paid[i] := paid[i] + 1 end end;
                left := left - 1; if left = 0 then undefine owner end end;
            invariant \"low\" forall i: id do paid[i] < {first} + 2 end;"
        );
        assert!(failing(&program("murphi", &text).check()).contains(&"low"), "{text}");
    }
}

const FLAGS: &str = "type id: scalarset(4); var on: array [id] of boolean; chosen: id; level: array [id] of 0..1;
    startstate for i: id do on[i] := false; chosen := i end end;
    ruleset i: id do rule on[i] := !on[i] end end;";

#[test]
fn a_model_that_tells_its_members_apart_is_searched_whole() {
    let cases = [
        ("rule for i: id do on[i] := false end end", true),
        ("rule var n: 0..4; begin n := 0; for i: id do if on[i] then n := n + 1 end end; assert n < 5 end", true),
        ("rule for i: id do if on[i] then chosen := i end end end", false),
        ("rule var n: boolean; begin n := false; for i: id do n := !n; on[i] := n end end", false),
        ("rule for i: id do on[i] := false; return end end", false),
        ("rule clear chosen end", false),
    ];
    for (rule, is_symmetric) in cases {
        let reductions = compare(program("murphi", &format!("{FLAGS} {rule}")));
        assert_eq!(reductions.contains(&Reduction::Symmetry), is_symmetric, "{rule}");
    }
    for member in ["id_0", "id_3"] {
        let formula = format!("AG (on[{member}] -> exists i: id do on[i] & i != {member} end)");
        let report = try_asking(&*shipped("murphi"), FLAGS, &formula, Settings::default()).unwrap().check();
        assert_eq!(named(&report, "formula").verdict, Verdict::Fails);
    }
}

#[test]
fn an_error_that_only_one_order_of_a_quantifier_reaches_is_found() {
    let declared = "type id: scalarset(3); var v: array [id] of 0..1; seen: boolean; startstate seen := false end;";
    for (value, test) in [0, 1]
        .into_iter()
        .cartesian_product(["rule ready & found ==> seen := true end", "rule ready ==> seen := found end"])
    {
        let test = test
            .replace("ready", "exists i: id do !isundefined(v[i]) end")
            .replace("found", &format!("exists i: id do v[i] = {value} end"));
        let text = format!("{declared} ruleset i: id do rule v[i] := {value} end end; {test}");
        assert!(failing(&program("murphi", &text).check()).contains(&"assertions"), "{text}");
    }
}

#[test]
fn renaming_keeps_multisets_in_order_and_counts_orbits() {
    let text = "type id: scalarset(3); var net: multiset [2] of id;
        startstate undefine net end;
        ruleset i: id do rule multisetcount(k: net, true) < 2 ==> multisetadd(i, net) end end;
        choose k: net do rule multisetremove(k, net) end end;";
    // Empty, one element, two alike, and two that differ.
    let loaded = program("murphi", text);
    assert_eq!((loaded.size().0, loaded.check().figures.states), (10, 4));
}
