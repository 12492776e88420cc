//! Reductions and comparisons agree with their definitions.

mod support;

use std::borrow::Cow;
use std::sync::LazyLock;

use forsooth::check::{self, Resources, Verdict};
use forsooth::front::Settings;
use forsooth::lts::{self, Budget, Difference, Equivalence, Evidence, Lts, Relation, Selection, Side, Transition};
use forsooth::native::Engine;
use forsooth::search::Progress;
use itertools::{Itertools, iproduct};
use rayon::prelude::*;
use support::equivalences::Pair;
use support::terms::ALGEBRAS;
use support::{Loaded, aut, example, load_in, process, shipped, try_asking, try_load_in};

fn budget() -> Budget<'static> {
    static PROGRESS: LazyLock<Progress> = LazyLock::new(Progress::default);
    Budget { bytes: 1 << 30, progress: &PROGRESS }
}

fn resources() -> Resources {
    support::resources(Engine::Interpret, 1)
}

fn all() -> impl Iterator<Item = Equivalence> + Clone {
    Equivalence::NAMED.into_iter().map(|(_, modulo)| modulo)
}

/// Most steps go a little forward, so that there are chains, and a few go anywhere.
fn random_steps(random: &mut fastrand::Rng, states: u32) -> Vec<(u32, Transition)> {
    let (labels, extra) = (random.u32(2..4), random.u32(0..=states));
    let mut step = |source: u32, is_link: bool| {
        let target = if is_link {
            source + 1
        } else if random.u8(..4) == 0 {
            random.u32(..states)
        } else {
            source + random.u32(1..4)
        };
        (source, Transition { label: random.u32(..=labels) % labels, target: target.min(states - 1) })
    };
    (0..states - 1)
        .map(|source| (source, true))
        .chain((0..extra).map(|n| (n * 7 % states, false)))
        .map(|(source, is_link)| step(source, is_link))
        .collect()
}

fn system(states: u32, steps: &[(u32, Transition)]) -> Lts {
    Lts::of_transitions(["tau", "a", "a(1)"].map(String::from).into(), 0, states as usize, steps.iter()).reachable()
}

/// Two systems that are much alike.
fn neighbours(seed: u64) -> (Lts, Lts) {
    let mut random = fastrand::Rng::with_seed(seed);
    let states = random.u32(2..8);
    let mut steps = random_steps(&mut random, states);
    let first = system(states, &steps);
    match random.u8(..3) {
        0 => _ = steps.swap_remove(random.usize(..steps.len())),
        1 => steps.push((random.u32(..states), Transition { label: random.u32(..2), target: random.u32(..states) })),
        _ => return (first.reduced(Equivalence::NAMED[random.usize(..10)].1, budget()).unwrap(), first),
    }
    (first, system(states, &steps))
}

fn loaded(lts: &Lts) -> Loaded {
    load_in(&*shipped("aut"), &aut(lts), &Settings::default())
}

fn satisfies(lts: &Lts, formula: &str) -> bool {
    let asked = try_asking(&*shipped("aut"), &aut(lts), formula, Settings::default()).unwrap();
    let report = asked.try_check(&check::Options { only: vec!["1".into()], ..support::interpreted() }).unwrap();
    report.verdict() == Verdict::Holds
}

fn compared(models: [&Loaded; 2], selection: &Selection, relation: Relation) -> Option<Difference> {
    let asked = (selection, relation);
    let comparison =
        check::compare(models.map(|own| &own.model), &models[0].sources, asked, &resources(), &Progress::default());
    let [check] = comparison.unwrap().checks;
    assert_eq!(check.verdict, if check.difference.is_some() { Verdict::Fails } else { Verdict::Holds });
    check.difference
}

fn viewed(loaded: &Loaded, selection: &Selection, modulo: Equivalence) -> Lts {
    check::view(&loaded.model, &loaded.sources, (selection, modulo), &resources(), &Progress::default())
        .unwrap()
        .lts
        .unwrap()
}

fn showing(patterns: &[&str]) -> Selection {
    Selection { show: patterns.iter().map(ToString::to_string).collect(), hide: Vec::new() }
}

#[test]
fn each_quotient_is_equivalent_to_its_input_and_no_two_of_its_states_are_bisimilar() {
    (0..400).into_par_iter().for_each(|seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        // Only in larger systems do rounds pick out the dirty states.
        let states = if seed % 4 == 0 { random.u32(16..36) } else { random.u32(1..9) };
        let lts = system(states, &random_steps(&mut random, states));
        for modulo in all().filter(|modulo| states < 16 || modulo.is_bisimilarity()) {
            let reduced = lts.reduced(modulo, budget()).unwrap();
            let context = format!("seed {seed}, {modulo:?}\n{}\n{}", aut(&lts), aut(&reduced));
            assert!(Pair::of(&lts, &reduced).are_equivalent(modulo), "{context}");
            if modulo.is_bisimilarity() {
                let count = reduced.states().len();
                let related = Pair::of(&reduced, &system(1, &[])).bisimilarity(modulo);
                assert!(related.iter().all(|(one, other)| one == other || *one.max(other) >= count), "{context}");
            }
        }
    });
}

#[test]
fn comparisons_agree_with_the_definitions_and_their_evidence_holds() {
    let verdicts = (0..300u32).into_par_iter().with_min_len(100).flat_map_iter(|seed| {
        let (first, second) = neighbours(seed.into());
        let (pair, models) = (Pair::of(&first, &second), [loaded(&first), loaded(&second)]);
        let relations =
            all().map(Relation::Equivalent).chain(all().filter(|own| !own.is_bisimilarity()).map(Relation::Refines));
        let verdicts = relations.map(|relation| {
            let (modulo, context) =
                (relation.modulo(), format!("seed {seed}, {relation:?}\n{}\n{}", aut(&first), aut(&second)));
            let refines = relation == Relation::Refines(modulo);
            let expected = if refines { pair.excess_of(1, modulo).is_none() } else { pair.are_equivalent(modulo) };
            let whole = lts::compare(&first, &second, relation, budget()).unwrap();
            for difference in [whole, compared([&models[0], &models[1]], &Selection::default(), relation)] {
                assert_eq!(difference.is_none(), expected, "{difference:?}, {context}");
                let Some(Difference { side, trace, evidence }) = difference else { continue };
                if let Evidence::Formula { formula } = evidence {
                    let (formula, is_first) = (formula.unwrap(), side == Side::First);
                    assert_eq!(
                        [&first, &second].map(|lts| satisfies(lts, &formula)),
                        [is_first, !is_first],
                        "{formula}, {context}"
                    );
                } else {
                    assert_eq!(
                        Some(trace.len()),
                        pair.excess_of(usize::from(side == Side::Second), modulo),
                        "{context}"
                    );
                }
            }
            (format!("{relation:?}"), expected)
        });
        verdicts.collect_vec()
    });
    let counts = verdicts.collect::<Vec<_>>().into_iter().counts();
    assert!(counts.len() == 30 && counts.values().all(|count| *count > 20), "{counts:?}");
}

#[test]
fn a_view_made_part_by_part_is_equivalent_to_that_of_the_whole() {
    let mut networks = 0;
    for algebra in &ALGEBRAS {
        let language = support::rules(algebra.rules);
        for seed in 0..60 {
            let model = load_in(&language, &algebra.model(seed), &process("System"));
            let Some(whole) = model.lts_within(Engine::Interpret, 100) else { continue };
            let selection =
                Selection { show: Vec::new(), hide: whole.labels.iter().skip(1).step_by(2).cloned().collect() };
            networks +=
                usize::from(model.model.components.len() > 1 && lts::Network::of(&model.model, &selection).is_some());
            let hidden = selection.apply(Cow::Borrowed(&whole));
            for modulo in all() {
                let direct = hidden.reduced(modulo, budget()).unwrap();
                let difference =
                    lts::compare(&direct, &viewed(&model, &selection, modulo), Relation::Equivalent(modulo), budget());
                assert_eq!(difference, Ok(None), "{modulo:?}, {selection:?}\n{}", model.text);
            }
        }
    }
    assert!(networks > 30, "only {networks} networks");
}

#[test]
fn a_chain_of_cells_too_large_to_search_is_a_buffer() {
    let cells = (0..60).map(|index| format!("Cell[m{index}/put, m{}/get]", index + 1)).join(" | ");
    let text = format!(
        "Cell = put.'get.Cell;\nChain = ({cells}) \\ {{{}}};",
        (1..60).map(|index| format!("m{index}")).join(", ")
    );
    let view = viewed(&load_in(&*shipped("ccs"), &text, &process("Chain")), &Selection::default(), Equivalence::Cffd);
    assert_eq!((view.states().len(), view.transition_count()), (61, 120));
}

#[test]
fn a_difference_is_found_in_a_system_without_end() {
    let text = "Counter = up.(Counter | down.0);\nTwo = up.One;\nOne = up.down.One + down.Two;";
    let [spec, counter] = ["Two", "Counter"].map(|name| load_in(&*shipped("ccs"), text, &process(name)));
    let difference =
        compared([&spec, &counter], &Selection::default(), Relation::Refines(Equivalence::WeakTrace)).unwrap();
    assert_eq!(
        (difference.trace, difference.evidence),
        (vec!["up".to_string(); 2], Evidence::Action { action: "up".into() })
    );
}

#[test]
fn hiding_leaves_the_search_on_the_fly() {
    let text = "Spec = a.(Spec | b.0);\nMore = a.(More | b.0) + a.a.c.0;";
    let [spec, more] = ["Spec", "More"].map(|name| load_in(&*shipped("ccs"), text, &process(name)));
    let selection = Selection { show: Vec::new(), hide: vec!["b".into()] };
    let difference = compared([&spec, &more], &selection, Relation::Refines(Equivalence::WeakTrace)).unwrap();
    assert_eq!(difference.evidence, Evidence::Action { action: "c".into() });
}

#[test]
fn a_run_time_error_is_no_ground_for_a_verdict() {
    let loaded = support::load(
        "VERIFY M { PROCESS p { 0..1 : x = 0; EQUATION S; } SCHEME S { TRANSACTION go { AGENTS { p : { x := x + 1; }; } } } }",
    );
    let asked = (&Selection::default(), Relation::Refines(Equivalence::WeakTrace));
    let error = check::compare([&loaded.model; 2], &loaded.sources, asked, &resources(), &Progress::default());
    assert!(error.unwrap_err().message.contains("run-time error"));
}

#[test]
fn a_tsl_model_equals_its_own_transition_system() {
    let model = example("alternating-bit", &[]);
    let relation = Relation::Equivalent(Equivalence::Strong);
    assert_eq!(compared([&model, &loaded(&model.lts())], &Selection::default(), relation), None);
}

#[test]
fn a_name_covers_both_directions_and_all_data() {
    let actions = ["req", "'req", "req(1)", "client!req(2, 3)", "Open server?req", "request", "log(req)"];
    assert_eq!(actions.map(|action| showing(&["req"]).shows(action)), [true, true, true, true, true, false, false]);
    assert!(!showing(&["req"]).shows("PUT !req") && !showing(&["req"]).shows("put req"));
    assert!(showing(&["req*"]).shows("request") && !showing(&["'req"]).shows("req"));
    let error = showing(&["reqest"]).check_against(&actions.map(String::from)).unwrap_err();
    assert_eq!(error.hint.unwrap(), "did you mean `request`?");
}

#[test]
fn an_aut_file_reads_the_same_however_it_is_spaced() {
    let clean = "des (0,3,3)\n(0,\"tau\",1)\n(1,\"é(1, 2)\",2)\n(2,\"b\",0)\n";
    for (end, text) in iproduct!(
        ["\n", "\r\n"],
        [clean, "\nDES ( 1 , 4 , 4 )\n\t( 1, i, 3 )\n\n(3, é(1, 2), 0)\n(0,b,1)\n(0, \"b\" ,1)"]
    ) {
        assert_eq!(aut(&load_in(&*shipped("aut"), &text.replace('\n', end), &Settings::default()).lts()), clean);
    }
}

#[test]
fn a_bisimilarity_keeps_the_states_of_a_file_that_cannot_be_reached() {
    let model = load_in(&*shipped("aut"), "des (0,2,3)\n(0,a,0)\n(1,b,2)", &Settings::default());
    let sizes = all().map(|modulo| viewed(&model, &Selection::default(), modulo).states().len());
    assert_eq!(sizes.collect_vec(), [3, 3, 3, 3, 3, 1, 1, 1, 1, 1]);
}

#[test]
fn a_damaged_aut_file_is_refused_with_the_cause() {
    let cases = [
        ("", "expected `des"),
        ("des (2,0,2)", "the initial state is 2"),
        ("des (0,2,2)\n(0,a,1)", "says 2 transitions, but the file has 1"),
        ("des (0,1,2)\n(0,a,2)", "there is no state 2"),
        ("des (0,1,2)\n(0,\"a,1)", "expected `(FROM"),
        ("des (0,1,2)\n(0,a,1)(1,a,0)", "expected `(FROM"),
        ("des (0,1,2)\n(0,\u{FFFD},1)", "not UTF-8"),
        ("des (0,1,2)\r(0,a,1)", "carriage return"),
        ("des (0,0,4000000000)", "are in no transition"),
    ];
    for (text, cause) in cases {
        let error = try_load_in(&*shipped("aut"), text, &Settings::default()).err().unwrap();
        assert!(error.contains(cause), "{text}: {error}");
    }
}
