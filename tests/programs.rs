//! What Promela and Murphi programs mean. `peers.rs` has Spin and Rumur confirm the facts in `programs/`.

mod support;

use forsooth::check::{Options, Report, Verdict};
use forsooth::emit::{Target, export};
use forsooth::front::Settings;
use forsooth::native::Engine;
use itertools::Itertools;
use rayon::prelude::*;
use support::desk::Desk;
use support::programs::{self, constructs};
use support::random::{self, Style};
use support::{Loaded, failing, interpreted, named, program, resources, shipped, try_asking};

#[test]
fn promela_constructs_have_spins_states_and_verdicts() {
    for own in constructs("constructs.pml", "//// ") {
        let loaded = program("promela", &own.text);
        assert_eq!(failing(&loaded.check()), own.failing, "{}", own.title);
        assert!(own.states.is_none_or(|states| states == loaded.size().0), "{}: {}", own.title, loaded.size().0);
    }
}

#[test]
fn murphi_constructs_have_rumurs_states_and_verdicts() {
    for own in constructs("constructs.m", "---- ") {
        let loaded = program("murphi", &own.text);
        assert_eq!(failing(&loaded.check()).is_empty().then(|| loaded.size().0), own.states, "{}", own.title);
    }
}

const NETWORK: &str = "
    type home: enum { h }; remote: scalarset(2); node: union { home, remote };
        message: record from: node; urgent: boolean end;
    var net: multiset [3] of message; last: node;
    procedure send(from: node; urgent: boolean); var m: message; begin m.from := from; m.urgent := urgent; MultiSetAdd(m, net) end;
    startstate undefine net; last := UNDEFINED end;
    ruleset r: remote do rule \"send\" MultiSetCount(i: net, true) < 3 ==> send(r, UNDEFINED) end end;
    choose i: net do rule \"take\" last := net[i].from; MultiSetRemove(i, net) end end;
    rule \"purge\" last != h ==> MultiSetRemovePred(i: net, net[i].from = last); last := h end;
    invariant \"senders\" MultiSetCount(i: net, !IsMember(net[i].from, remote)) = 0;";

#[test]
fn a_multiset_has_no_order() {
    // There are ten multisets of at most three of two senders, and `last` has four values.
    let loaded = program("murphi", NETWORK);
    assert_eq!(loaded.size().0, 10 * 4);
    assert!(failing(&loaded.check()).is_empty());
    let overfull = program("murphi", &NETWORK.replace("< 3", "< 4")).check();
    assert!(named(&overfull, "assertions").counterexample.remarks[0].text.ends_with("the multiset is full"));
}

#[test]
fn stanfords_dialect_copies_undefined_values_and_never_counts_down() {
    let text =
        "var x, y: 0..3; n: 0..9; startstate n := 0 end; rule x := y; for i := 3 to 1 do n := 9 end; n := 1 - n end;";
    assert_eq!(failing(&program("murphi", text).check()), ["assertions"]);
    assert_eq!(program("cmurphi", text).size().0, 2);
}

#[test]
fn an_atomic_sequence_that_never_ends_is_a_run_but_no_deadlock() {
    let text = "bit x, done; init { atomic { do :: x = 0 :: x = 1 :: break od }; done = 1 } ltl ends { <> done }";
    let report = program("promela", text).check();
    assert_eq!(failing(&report), ["ends"]);
    assert!(named(&report, "ends").counterexample.trace[0].description.ends_with("for ever, in one atomic sequence"));
    let counting = program("promela", "int n; init { atomic { do :: n++ :: n < 0 od } }").check();
    assert!(named(&counting, "assertions").counterexample.remarks[0].text.contains("has not ended"));
}

#[test]
fn every_logic_speaks_of_a_program() {
    let promela = "#define full_up (len(c) == 2)
        chan c = [2] of { byte }; byte seen;
        active proctype p() { byte own; do :: atomic { own = 1 - own; c!own; seen = 0 } od }
        active proctype q() { do :: c?seen -> got: skip od }";
    let murphi = "type id: scalarset(2); var busy: array [id] of boolean; startstate for i: id do busy[i] := false end end;
        ruleset i: id do rule \"enter\" forall j: id do !busy[j] end ==> busy[i] := true end; rule \"leave\" busy[i] ==> busy[i] := false end end;";
    let cases = [
        ("promela", promela, "AG EF full_up", true),
        ("promela", promela, "G F q@got", true),
        ("promela", promela, "AG (took(c!) -> seen == 0 && p:own < 2)", true),
        ("promela", promela, "[c!.c!.c!]ff && <c!><c?>tt", true),
        ("promela", promela, "AG (seen == 1 -> q@got)", false),
        ("murphi", murphi, "forall i: id . AG EF busy[i]", true),
        ("murphi", murphi, "G F busy[id_0]", false),
        ("murphi", murphi, "G F exists i: id do busy[i] end", true),
        ("murphi", murphi, "AG [enter][enter]ff", true),
    ];
    for (language, text, formula, holds) in cases {
        let report = try_asking(&*shipped(language), text, formula, Settings::default()).unwrap().check();
        assert_eq!(named(&report, "formula").verdict == Verdict::Holds, holds, "{formula}");
    }
}

#[test]
fn a_failure_too_deep_for_the_breadth_first_search_is_found() {
    let text = "short steps; byte a, b, c;
        active proctype noise() { do :: a++ :: b++ :: c++ od }
        active proctype clock() { do :: steps < 150 -> steps++ :: steps == 150 -> assert(a * b * c == 257) od }";
    let mut options =
        Options { resources: resources(Engine::Native, 2), only: vec!["assertions".into()], ..interpreted() };
    options.resources.max_states = Some(3_000_000);
    let report = program("promela", text).try_check(&options).unwrap();
    let run = &named(&report, "assertions").counterexample;
    assert!(run.trace.len() > 300 && run.remarks.last().unwrap().text.contains("a shorter run may"));
}

fn random_programs(seeds: std::ops::Range<u64>) -> impl ParallelIterator<Item = Loaded> {
    let both = seeds.into_par_iter().flat_map_iter(|seed| {
        [program("promela", &programs::promela(seed)), program("murphi", &programs::murphi(seed))]
    });
    both.filter(|loaded| loaded.states_within(15_000).is_some())
}

fn compare_engines(loaded: Loaded) {
    let outcomes = [Engine::Interpret, Engine::Native].map(|engine| {
        let size = loaded.size_with(&resources(engine, 2)).unwrap().figures;
        let report = loaded.try_check(&Options { resources: resources(engine, 2), ..interpreted() }).unwrap();
        (
            size.states,
            size.transitions,
            report.checks.into_iter().map(|check| (check.verdict, check.counterexample)).collect_vec(),
        )
    });
    assert!(outcomes[0] == outcomes[1], "{}", loaded.text);
}

#[test]
fn native_code_agrees_on_some_programs() {
    random_programs(100..103).chain([program("murphi", NETWORK)]).for_each(compare_engines);
}

#[test]
#[ignore = "runs rustc some hundred times"]
fn native_code_agrees_on_every_construct_and_more_programs() {
    let written = [("promela", "constructs.pml", "//// "), ("murphi", "constructs.m", "---- ")];
    let written = written.into_iter().flat_map(|(language, file, mark)| {
        constructs(file, mark).into_iter().map(move |own| program(language, &own.text))
    });
    random_programs(200..212).chain(written.collect_vec()).for_each(compare_engines);
}

/// How many properties came back, or `None` if the export was refused.
fn round_trip(loaded: &Loaded, report: &Report, (target, language): (Target, &str)) -> Option<usize> {
    let export = export(&loaded.model, target).ok()?;
    let back = program(language, &export.text);
    back.states_within(200_000)?;
    let (returned, context) = (back.check(), format!("{}\n{}", loaded.text, export.text));
    let verdict = |report: &Report, name: &str| named(report, name).verdict;
    assert_eq!(verdict(&returned, "assertions"), verdict(report, "assertions"), "{context}");
    // A run goes on after a run-time error that has become an assertion.
    if verdict(report, "assertions") == Verdict::Fails {
        return Some(0);
    }
    assert_eq!(verdict(&returned, "deadlock"), verdict(report, "deadlock"), "{context}");
    let plain = |name: &str| name.split("_part").next().unwrap().replace(|own: char| !own.is_alphanumeric(), "");
    let stated =
        report.checks[2..].iter().filter(|check| export.omissions.iter().all(|own| own.property != check.name));
    let compare = |check: &&forsooth::check::Check| {
        let parts = returned
            .checks
            .iter()
            .filter(|own| plain(&own.name) == plain(&check.name))
            .map(|own| own.verdict == Verdict::Holds)
            .collect_vec();
        assert!(!parts.is_empty(), "{}\n{context}", check.name);
        assert_eq!(!parts.contains(&false), check.verdict == Verdict::Holds, "{}\n{context}", check.name);
    };
    Some(stated.inspect(compare).count())
}

#[test]
fn an_export_that_is_read_back_has_the_same_verdicts() {
    let models = (6000..6040)
        .into_par_iter()
        .map(|seed| random::model(seed, Style::Linear))
        .chain(support::examples())
        .chain(random_programs(0..16));
    let trips = models.flat_map_iter(|loaded| {
        let report = loaded.try_check(&interpreted()).ok().filter(|report| report.figures.stopped.is_none());
        let targets = [(Target::Promela, "promela"), (Target::Murphi, "murphi")];
        report
            .iter()
            .cartesian_product(targets)
            .filter_map(|(report, target)| round_trip(&loaded, report, target))
            .collect_vec()
    });
    let trips: Vec<_> = trips.collect();
    assert!(trips.len() > 110 && trips.iter().sum::<usize>() > 80, "{trips:?}");
}

#[test]
fn macros_come_from_the_command_line_and_errors_point_into_included_files() {
    let desk = Desk::new();
    std::fs::create_dir(desk.0.path().join("parts")).unwrap();
    desk.write("main.pml", "#define N 2\n#include \"parts/loop.h\"\n");
    desk.write("parts/loop.h", "#include \"limit.h\"\ninit { byte i; for (i : 1 .. N) { assert(i <= LIMIT) } }\n");
    desk.write("parts/limit.h", "#ifndef LIMIT\n#define LIMIT 2\n#endif\n#ifdef BROKEN\nbyte 7;\n#endif\n");
    let statuses = ["", "-D LIMIT=1", "--set N=3", "--set N=3 -DLIMIT=3", "--set M=3"]
        .map(|options| desk.run(&format!("check main.pml {options}")).status);
    assert_eq!(statuses, [0, 1, 1, 0, 2]);
    assert!(desk.run("check main.pml -DBROKEN").messages.contains("limit.h:5:6"));
}

#[test]
fn files_as_people_save_them_mean_the_same() {
    let written = [("promela", "constructs.pml", "//// ", "// é\n"), ("murphi", "constructs.m", "---- ", "-- é\n")];
    for (language, file, mark, comment) in written {
        for own in constructs(file, mark).into_iter().filter(|own| own.states.is_some_and(|states| states < 300)) {
            let saved = format!("\u{FEFF}{comment}{}", own.text.trim_end()).replace('\n', "\r\n").replace("    ", "\t");
            assert_eq!(Some(program(language, &saved).size().0), own.states, "{}", own.title);
        }
    }
}

#[test]
fn bad_programs_get_a_located_message_that_names_the_cause() {
    let deep = |open: &str, inner: &str, close: &str| format!("{}{inner}{}", open.repeat(2000), close.repeat(2000));
    let doubling = (1..40).map(|level| format!("#define M{level} M{0} M{0}\n", level - 1)).join("");
    let calls = (1..40).map(|level| format!("procedure p{level}(); begin p{0}(); p{0}() end;\n", level - 1)).join("");
    let promela = [
        ("init { c_code { exit(1); } }".to_owned(), "embedded C (`c_code`) is not supported"),
        ("byte count; init { cuont++ }".into(), "did you mean `count`?"),
        ("init { goto nowhere }".into(), "there is no label `nowhere`"),
        ("init { a: goto b; b: goto a }".into(), "go round for ever"),
        ("init { break }".into(), "in no loop"),
        ("init { if :: else :: else fi }".into(), "has an `else` already"),
        ("init { d_step { skip; goto out }; out: skip }".into(), "out of one"),
        ("proctype p(byte x) { skip } init { run p() }".into(), "takes 1 values, but gets 0"),
        ("inline f() { f() } init { f() }".into(), "calls itself"),
        ("byte x; init { x!1 }".into(), "no channel"),
        ("byte x; init { skip } never { x++ }".into(), "a claim that changes the state is not supported"),
        ("active proctype p() { l: skip } ltl { [] p[3]@l }".into(), "no `p` has the pid 3"),
        ("proctype p() { skip }".into(), "has no process"),
        ("#if 1\ninit { skip }".into(), "no `#endif`"),
        ("#include \"missing.h\"".into(), "there is no file"),
        ("init { skip } /* open".into(), "never closed"),
        ("byte a[100000]; init { skip }".into(), "is not a size"),
        (format!("{doubling}init {{ M39 }}"), "expands to more than"),
        (format!("init {{ {} }}", deep("(", "1", ")")), "nested more than"),
        (format!("init {{ {} }}", deep("if :: ", "skip", " fi")), "nested more than"),
    ];
    let murphi = [
        ("var x: real(4, 2);".to_owned(), "`real` is not supported"),
        ("var count: 0..1; startstate cuont := 0 end".into(), "did you mean `count`?"),
        ("var x: 0..1; startstate x := true end".into(), "expected a number, but this is a boolean"),
        (
            "var x: 0..1; procedure unused(); begin if false then x := y end end; startstate end".into(),
            "`y` is not declared",
        ),
        ("var x: 0..1; procedure p(a: 0..1); begin a := 0 end;".into(), "cannot be changed"),
        (
            "var x: boolean; function f(): boolean; begin x := true; return x end; startstate end; rule f() ==> end"
                .into(),
            "a guard or a property changes `x`",
        ),
        ("var x: 0..1; startstate if true then x := 0; endrule".into(), "the `if` begins here"),
        ("var x: 3..1;".into(), "is empty"),
        ("var x: boolean;".into(), "no `startstate`"),
        ("var x: array [0..9999] of array [0..9999] of boolean;".into(), "simple values"),
        (format!("procedure p0(); begin end;\n{calls}startstate p39() end"), "once its calls are written out"),
        (format!("const c: {};", deep("(", "1", ")")), "nested more than"),
    ];
    let cases =
        promela.into_iter().map(|case| ("promela", case)).chain(murphi.into_iter().map(|case| ("murphi", case)));
    for (language, (text, cause)) in cases {
        let read = || support::try_load_in(&*shipped(language), &text, &Settings::default()).err();
        let message = stacker::grow(forsooth::STACK_BYTES, read).unwrap_or_else(|| panic!("accepted: {text}"));
        assert!(message.contains(cause) && message.contains("model."), "{message}");
    }
}

#[test]
fn range_analysis_carries_a_variable_through_steps_that_do_not_mention_it() {
    let text = "byte x, g, h, k, m;
        active proctype p() {
            if :: x == 0 -> goto test :: x == 0 -> goto set fi;
        test: assert(x != 120); goto done;
        set: if :: d_step { x = 100; x = 1 } :: x = 2 :: x = 3 :: x = 4 :: x = 5 :: x = 70 :: x = g fi;
            m == 0; goto test;
        done: skip
        }
        active proctype q() { end: do :: g = h :: h = k :: k = 120 od }";
    assert_eq!(failing(&program("promela", text).check()), ["assertions"]);
}

#[test]
fn actions_are_seen_inside_atomic_sequences_and_on_channels_that_are_passed_on() {
    let cases = [
        ("byte x; active proctype p() { atomic { c!1; d!1; x == 0; x = 1 } }", "F took(c!)"),
        ("proctype p(chan link) { sent: link!1; done: skip } init { run p(d) }", "<true*.d!.done>tt && [true*.c!]ff"),
        ("byte v; init { c!1; c??eval(len(c)); done: skip }", "<true*.c?.done>tt"),
    ];
    for (text, formula) in cases {
        let text = format!("chan c = [1] of {{ byte }}; chan d = [1] of {{ byte }}; {text}");
        let report = try_asking(&*shipped("promela"), &text, formula, Settings::default()).unwrap().check();
        assert_eq!(named(&report, "formula").verdict, Verdict::Holds, "{formula}");
    }
    let chain = try_asking(&*shipped("promela"), "bit a; init { skip }", "a -> a -> [] a", Settings::default());
    assert!(chain.err().unwrap().contains("in two ways"));
}

#[test]
fn the_last_of_many_start_states_gets_the_room_that_it_needs() {
    let text = "var x: 0..9;
        function same(n: 0..9): 0..9; begin if n = 0 then return 0 else return same(n - 1) + 1 end end;
        ruleset i: 0..300 do startstate x := 0; if i = 300 then x := 9 end; x := same(x) end end;
        rule x := 9 - x end; invariant \"low\" x != 5";
    assert_eq!(failing(&program("murphi", text).check()), [""; 0]);
}
