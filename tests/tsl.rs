//! What TSL means, on models small enough to count by hand.

mod support;

use forsooth::check::{Options, Verdict};
use forsooth::front::Settings;
use support::{Loaded, example, failing, interpreted, load, load_with, named};

fn model(declarations: &str) -> Loaded {
    load(&format!("VERIFY M {{ {declarations} }}"))
}

/// One process `p` with these variables, which does some events once and stops.
fn once(variables: &str, events: &str, rest: &str) -> Loaded {
    model(&format!(
        "PROCESS p {{ {variables} EQUATION S, STOP; }} SCHEME S {{ TRANSACTION t {{ AGENTS {{ p : {events}; }} }} }} {rest}"
    ))
}

#[track_caller]
fn assert_fails(loaded: &Loaded, expected: &[&str]) {
    assert_eq!(failing(&loaded.check()), expected, "{}", loaded.text);
}

#[test]
fn the_examples_have_the_verdicts_that_they_claim() {
    for sound in ["two-phase-commit", "alternating-bit", "leader-election", "cache-coherence"] {
        let report = example(sound, &[]).check();
        assert!(failing(&report).is_empty() && report.never_ran.is_empty(), "{sound}");
    }
    assert_fails(&example("bus", &[]), &["gets_ready", "answers_at_once"]);
    assert_fails(
        &example("bus", &[("WaitForStatus", "true")]),
        &["deadlock", "gets_ready", "can_recover", "answers_at_once"],
    );
    assert_fails(&example("two-phase-commit-crash", &[]), &["deadlock", "termination"]);
    assert_fails(&example("alternating-bit-without-bit", &[]), &["assertions"]);
}

#[test]
fn the_papers_spellings_are_read() {
    let loaded = load(
        "Old example { Process a { 0..3 : n; {up, down} : way; array 0..1 of Boolean : flags; equation T; }
           process b { boolean : got; 0..1 : k; equation T; }
           scheme T { transaction t { agents {
               a : send(m, 1, boolean), { IF n ≥ 2 n := n--1 - 2; if n ≠ 0 { flags[1] := 0; } ELSE { way := up; } };  -- a comment
               b : rcv(a.m), { got := DIN; };
           } guard ((a.n ≤ 3 || b.got) && !(a.n == 7) & 1) | (not a.flags[b.k]) } } }
         SPEC AG (~_b.empty_a_b -> AF _b.got) SPEC ag ~a.full_a_b",
    );
    assert_fails(&loaded, &[]);
}

#[test]
fn keywords_may_be_names() {
    for name in ["init", "spec", "fair", "type", "process", "guard", "count", "send", "U", "G", "A", "AG"] {
        let loaded = model(&format!(
            "PROCESS {name} {{ 0..1 : {name} = 0; EQUATION S, STOP; }}
             SCHEME S {{ TRANSACTION {name} {{ AGENTS {{ {name} : {{ {name} := 1; }}; }} GUARD {name}.{name} = 0; }} }}
             SPEC EF {name}.{name} = 1 SPEC A [{name}.{name} = 0 U {name}.{name} = 1]"
        ));
        assert_fails(&loaded, &[]);
    }
}

#[test]
fn precedence_is_the_usual_one_and_mod_is_never_negative() {
    let claims = [
        "1 + 2 * 3 = 7",
        "7 - 2 - 1 = 4",
        "-7 mod 3 = 2",
        "-7 / 2 = -4",
        "7 mod -2 = 1",
        "2 * 3 mod 4 = 2",
        "true or false and false",
        "false -> false -> false",
        "count(i : 1..5 . i mod 2 = 1) = 3",
        "~exists i : 1..0 . true",
        "(1 < 2 ? 3 : 4) = 3",
    ];
    assert_fails(&once("", "", &claims.map(|claim| format!("INVARIANT {claim};")).concat()), &[]);
}

#[test]
fn a_process_does_not_wait_for_the_others_to_finish() {
    // Ready; both inside; a done; b done; and both done, which is ready again.
    let loaded = model(
        "PROCESS a { EQUATION S; } PROCESS b { EQUATION S; } SCHEME S { TRANSACTION t { AGENTS { a : {}; b : {}; } } }",
    );
    assert_eq!(loaded.size(), (4, 5));
}

#[test]
fn din_is_state_only_until_its_last_reader() {
    let with = |events: &str| {
        model(&format!(
            "PROCESS a {{ EQUATION S, STOP; }} PROCESS b {{ 0..3 : x = 0; EQUATION S, STOP; }}
             SCHEME S {{ TRANSACTION t {{ AGENTS {{ a : send(m, any, 0..3); b : recv(a.m), {events}; }} }} }}"
        ))
    };
    // Ready, started and four queued values come first; then each action's state, and the end.
    assert_eq!(with("{}, {}").size().0, 6 + 1 + 1 + 1);
    assert_eq!(with("{ assert din < 4; }, {}").size().0, 6 + 4 + 1 + 1);
    assert_eq!(with("{}, { assert din < 4; }").size().0, 6 + 4 + 4 + 1);
}

#[test]
fn din_from_outside_is_any_value() {
    assert_eq!(once("0..4 : x = 0;", "{ x := din; }", "").size(), (2 + 5, 1 + 5));
}

#[test]
fn an_input_changes_only_when_its_process_finishes() {
    let loaded = model(
        "PROCESS p { boolean : input, copy = false; FROZEN boolean : fixed; EQUATION S; }
         SCHEME S { TRANSACTION t { AGENTS { p : { copy := input; }, { assert copy = input; }; } } }
         SPEC changes := AG (EF p.input and EF ~p.input);
         SPEC stays := p.fixed -> AG p.fixed;",
    );
    assert_fails(&loaded, &[]);
    assert_eq!(loaded.check().inputs, ["p.input"]);
}

#[test]
fn a_choice_is_settled_only_when_a_scheme_starts() {
    let schemes =
        ["A", "B", "C"].map(|name| format!("SCHEME {name} {{ TRANSACTION {} {{}} }}", name.to_lowercase())).concat();
    let loaded =
        model(&format!("PROCESS p {{ EQUATION (A, B) | (A, C); }} {schemes} INVARIANT at(p, B) <-> at(p, C);"));
    assert_eq!(loaded.size(), (2, 3));
    assert_fails(&loaded, &[]);
    assert_eq!(model(&format!("PROCESS p {{ EQUATION A, B, A, C, STOP; }} {schemes}")).size(), (5, 4));
    assert_eq!(model(&format!("PROCESS p {{ EQUATION A, B, C, A, B, C; }} {schemes}")).size(), (3, 3));
}

#[test]
fn a_state_with_no_step_is_a_deadlock_unless_all_may_stop() {
    let with = |server: &str| {
        model(&format!(
            "PROCESS c {{ EQUATION S, STOP; }} PROCESS s {{ EQUATION {server}; }} SCHEME S {{ TRANSACTION t {{}} }}"
        ))
    };
    assert_fails(&with("S*, STOP"), &[]);
    assert_fails(&with("S*"), &["deadlock"]);
}

#[test]
fn run_time_errors_fail_assertions_even_unasked_and_are_no_deadlock() {
    let errors = [
        ("x := x + 4;", "4 is outside the range 0..3 of `p.x`"),
        ("a[x - 1] := true;", "the index -1 is outside the range 0..1 of `p.a`"),
        ("x := 3 / x;", "division by zero"),
        ("assert a[x + 2];", "the index 2 is outside the range 0..1 of `p.a`"),
    ];
    for (statement, message) in errors {
        let loaded = once("0..3 : x = 0; ARRAY 0..1 OF boolean : a = false;", &format!("{{ {statement} }}"), "");
        let report = loaded.try_check(&Options { only: vec!["deadlock".into()], ..interpreted() }).unwrap();
        assert_eq!(failing(&report), ["assertions"]);
        assert!(named(&report, "assertions").counterexample.remarks[0].text.ends_with(message));
    }
    assert_fails(&once("0..3 : x = 0;", "{ if x != 0 and 3 / x > 1 { x := 1; } }", ""), &[]);
}

#[test]
fn a_run_goes_on_past_a_false_assertion() {
    let loaded = once("0..1 : x = 0;", "{ assert x = 1; }, { x := 1; }", "SPEC AF p.x = 1;");
    assert_fails(&loaded, &["assertions"]);
    assert!(failing(&loaded.try_check(&Options { only: vec!["1".into()], ..interpreted() }).unwrap()).is_empty());
}

#[test]
fn a_property_that_cannot_be_evaluated_fails() {
    let rest =
        "INVARIANT plain := ~p.a[p.x]; SPEC temporal := EF ~p.a[p.x]; INVARIANT guarded := p.x < 2 -> ~p.a[p.x];";
    assert_fails(
        &once("0..2 : x = 0; ARRAY 0..1 OF boolean : a = false;", "{ x := 2; }", rest),
        &["plain", "temporal"],
    );
}

#[test]
fn each_fault_of_a_channel_allows_its_own_runs() {
    let outcomes = |faults: &str| {
        let loaded = once(
            "0..2 : x = 0, y = 0;",
            "put(c, 1), put(c, 2), get(c, x), get(c, y)",
            &format!(
                "CHANNEL c[2] OF 1..2 {faults}; INVARIANT swapped := ~(p.x = 2 and p.y = 1); INVARIANT twice := ~(p.x = 1 and p.y = 1);"
            ),
        );
        failing(&loaded.check()).join(" ")
    };
    assert_eq!(["", "LOSSY", "UNORDERED", "DUPLICATING"].map(outcomes), ["", "deadlock", "swapped", "twice"]);
}

#[test]
fn an_unordered_channel_forgets_the_order_of_its_messages() {
    let size = |faults| {
        model(&format!("CHANNEL c[2] OF 0..2 {faults}; PROCESS p {{ EQUATION S*, STOP; }} SCHEME S {{ TRANSACTION t {{ AGENTS {{ p : put(c, any); }} }} }}")).size().0
    };
    assert_eq!((size(""), size("UNORDERED")), (1 + 3 + 9, 1 + 3 + 6));
}

#[test]
fn a_transaction_waits_for_a_first_get_and_timeout_for_everything() {
    let loaded = model(
        "CHANNEL c[1]; PROCESS p { 0..2 : n = 0; EQUATION S*, STOP; }
         SCHEME S {
           TRANSACTION wait { AGENTS { p : get(c); } }
           TRANSACTION up { AGENTS { p : { n := n + 1; }; } GUARD p.n < 2; }
           TRANSACTION reset { AGENTS { p : { assert n = 2; n := 0; }; } GUARD timeout; }
         }",
    );
    let report = loaded.check();
    assert!(failing(&report).is_empty());
    assert_eq!(report.never_ran.iter().map(|own| own.name.as_str()).collect::<Vec<_>>(), ["wait"]);
}

#[test]
fn two_puts_in_one_start_need_room_for_both() {
    let with = |capacity| {
        model(&format!(
            "CHANNEL c[{capacity}]; PROCESS p[i : 0..1] {{ EQUATION S, STOP; }} SCHEME S {{ TRANSACTION t {{ AGENTS {{ p[i : 0..1] : put(c); }} }} }}"
        ))
    };
    assert_fails(&with(1), &["deadlock"]);
    assert_fails(&with(2), &[]);
}

#[test]
fn send_waits_only_if_queues_are_limited() {
    let text = "VERIFY M { PROCESS a { EQUATION S; } PROCESS b { EQUATION S; }
        SCHEME S { TRANSACTION t { AGENTS {
          a : send(m), send(n), recv(b.m), recv(b.n);
          b : send(m), send(n), recv(a.m), recv(a.n); } } }
        INVARIANT room := ~a.full_a_b; }";
    let limited = |capacity| load_with(text, &Settings { queue_capacity: Some(capacity), ..Settings::default() });
    assert_fails(&load(text), &[]);
    assert_fails(&limited(2), &["room"]);
    assert_fails(&limited(1), &["deadlock", "room"]);
}

#[test]
fn arrays_are_assigned_at_once_and_travel_whole() {
    let loaded = model(
        "TYPE Pair = ARRAY 1..2 OF 0..9;
         PROCESS a { Pair : v = [3, 4]; EQUATION S, STOP; } PROCESS b[i : 1..2] { Pair : v = 0; 0..9 : own = 0; EQUATION S, STOP; }
         SCHEME S { TRANSACTION t { AGENTS {
           a : { v := [v[2], v[1]]; }, send(all, v), for j : 1..2 { send(part[j], v[j]) };
           b[j : 1..2] : recv(a.all, v), recv(a.part[j], own); } } }
         SPEC AF (b[1].v = [4, 3] and b[2].v = a.v and b[1].own = 4 and b[2].own = 3);",
    );
    assert_fails(&loaded, &[]);
}

#[test]
fn a_member_of_a_family_can_be_picked_at_run_time() {
    let loaded = model(
        "CHANNEL c[i : 1..2][1] OF boolean;
         PROCESS p[i : 1..2] { FROZEN 1..2 : other = 3 - i; 1..2 : id = i; EQUATION S[i], STOP; }
         SCHEME S[i : 1..2] { TRANSACTION t { AGENTS { p[i] : put(c[other], i = 1); } } }
         INVARIANT p[p[1].other].id = 2;
         SPEC AF (first(c[2], true) and contains(c[p[2].other], false));",
    );
    assert_fails(&loaded, &[]);
}

#[test]
fn enumerations_may_share_members() {
    let loaded = once(
        "{idle, busy} : a = idle; {done, idle} : b = done;",
        "{ b := idle; a := b = idle ? busy : idle; }",
        "SPEC AF (p.a = busy and idle = p.b);",
    );
    assert_fails(&loaded, &[]);
}

#[test]
fn constraints_on_the_start_are_not_found_by_enumeration() {
    assert_eq!(once("FROZEN ARRAY 0..29 OF 0..99 : a; INIT forall i : 0..29 . a[i] = i;", "", "").size(), (2, 1));
}

#[test]
fn the_last_step_is_not_repeated_in_a_dead_end() {
    let rest = "SPEC AX started(t); SPEC AX AX moved(p); SPEC AF AG ~moved(p); SPEC ~started(t); SPEC AX inside(p, S);";
    assert_fails(&once("", "{}", rest), &[]);
    assert_fails(&once("0..1 : x = 0;", "{}, { x := 2; }", rest), &["assertions"]);
}

#[test]
fn a_failure_is_not_lost_when_no_run_is_fair() {
    let report = once("", "{ assert false; }", "FAIRNESS moved(p); SPEC claim := AF false;").check();
    assert_eq!(named(&report, "assertions").verdict, Verdict::Fails);
    assert_eq!(named(&report, "claim").reason.as_deref(), Some("the model has no fair run"));
}

#[test]
fn weak_fairness_needs_a_step_to_stay_possible_and_strong_does_not() {
    let with = |fairness: &str| {
        model(&format!(
            "PROCESS p {{ boolean : on = false, done = false; EQUATION S; }}
             SCHEME S {{ TRANSACTION flip {{ AGENTS {{ p : {{ on := ~on; }}; }} }}
                         TRANSACTION finish {{ AGENTS {{ p : {{ done := true; }}; }} GUARD p.on; }} }}
             {fairness} SPEC ends := AF p.done;"
        ))
    };
    assert_fails(&with("FAIR finish;"), &["ends"]);
    assert_fails(&with("FAIR STRONG finish;"), &[]);
    assert_fails(&with("FAIRNESS started(finish);"), &[]);
    assert_eq!(with("FAIRNESS false;").try_check(&interpreted()).unwrap_err().message, "the model has no fair run");
}

#[test]
fn a_lasso_under_fairness_moves_everyone() {
    let loaded =
        model("PROCESS p[i : 1..3] { EQUATION S[i]; } SCHEME S[i : 1..3] { TRANSACTION t {} } SPEC never := AF false;");
    let report = loaded.try_check(&Options { fair: true, ..interpreted() }).unwrap();
    let run = &named(&report, "never").counterexample;
    assert_eq!((run.loop_from, run.trace.len(), run.lifelines.len()), (Some(0), 3, 3));
}

#[test]
fn a_claim_that_a_run_exists_comes_with_the_run() {
    let report = example("two-phase-commit", &[("N", "1")]).check();
    let last = named(&report, "can_commit").witness.as_ref().unwrap().trace.last().unwrap();
    assert_eq!((last.changes[0].variable.as_str(), last.changes[0].value.as_str()), ("worker[1].outcome", "committed"));
}

#[test]
fn ltl_and_the_mu_calculus_are_decided() {
    let report =
        once("boolean : x = false;", "{}", "LTLSPEC G (p.x -> F ~p.x); MUSPEC max X. <->tt && [t] [-t] X;").check();
    let verdicts: Vec<_> = report.checks.iter().map(|check| (check.kind, check.verdict)).collect();
    assert_eq!(verdicts[2..], [("ltl", Verdict::Holds), ("mu", Verdict::Fails)]);
}
