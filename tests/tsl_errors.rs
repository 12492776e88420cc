//! Bad TSL gets a located message that names the cause, with a hint.

mod support;

use forsooth::front::Settings;
use support::random::{self, Style};
use support::{interpreted, load, try_load};

fn errors(text: &str) -> String {
    let text = text.to_owned();
    let job = std::thread::Builder::new()
        .stack_size(forsooth::STACK_BYTES)
        .spawn(move || try_load(&text, &Settings::default()).err());
    job.unwrap().join().unwrap().expect("the model should be refused")
}

/// A model in which `a` and `b` take part in a transaction, and `c` does not.
fn chart(agents: &str, rest: &str) -> String {
    format!(
        "VERIFY M {{
           CHANNEL line[1] OF 0..3;
           PROCESS a {{ 0..3 : n = 0; boolean : flag = false; FROZEN 0..1 : id; EQUATION S; }}
           PROCESS b {{ 0..3 : level = 0; {{low, high}} : mode = low; EQUATION S; }}
           PROCESS c {{ boolean : x = false; EQUATION STOP; }}
           SCHEME S {{ TRANSACTION t {{ AGENTS {{ {agents} }} {} }} }}
           {}
         }}",
        if rest.starts_with("GUARD") { rest } else { "" },
        if rest.starts_with("GUARD") { "" } else { rest },
    )
}

#[test]
fn each_mistake_gets_one_message() {
    let cases = [
        ("a : send(m);", "", "nobody receives this `m`"),
        ("b : recv(a.m);", "", "`a` does not send the `m`"),
        ("a : send(m), recv(a.m); b : recv(a.m);", "", "cannot receive from itself"),
        ("a : send(m), send(k); b : recv(a.k), recv(a.m);", "", "`k` is received before `m`, but sent after it"),
        ("a : recv(b.k), send(m); b : recv(a.m), send(k);", "", "wait on each other in a cycle"),
        ("c : {};", "", "`c` does not take part in `S`"),
        ("", "GUARD c.x;", "`c` does not take part in `S`"),
        ("a : {}; a : {};", "", "an agent of this transaction twice"),
        ("", "SCHEME Unused { TRANSACTION u {} }", "no equation names the scheme `Unused`"),
        ("", "PROCESS d { EQUATION Z; }", "there is no scheme `Z`"),
        ("", "PROCESS d { }", "`d` has no equation"),
        ("", "PROCESS a { EQUATION S; }", "`a` is declared twice"),
        ("a : { flga := true; };", "", "did you mean `flag`?"),
        ("", "GUARD b.levle > 0;", "did you mean `level`?"),
        ("", "GUARD flag;", "write `a.flag`"),
        ("a : { n := b.level; };", "", "`a` cannot touch `b.level`"),
        ("a : { n := true; };", "", "expected a number, but this is a boolean"),
        ("a : { flag := 2; };", "", "expected a boolean, but this is a number"),
        ("a : { n := high; };", "", "expected a number, but this is `high`"),
        ("a : { id := 1; };", "", "`id` is frozen"),
        ("a : { n := any + 1; };", "", "`any` cannot be part of an expression"),
        ("a : { n := din + 1; };", "", "nothing has been received yet"),
        ("a : send(m); b : recv(a.m), { level := din; };", "", "no payload for `din`"),
        ("a : send(m, (n, n)); b : recv(a.m, level);", "", "takes 1 values, but the message carries 2"),
        ("a : send(m, flag); b : recv(a.m, mode);", "", "expected one of {low, high}"),
        ("a : put(line, (1, 2));", "", "here are 2 values, but the message carries 1"),
        ("a : { n = 1; };", "", "`:=`"),
        ("a : { if flag { send(m); } };", "", "an event cannot be inside an action"),
        ("a : { while flag { } };", "", "the statements are"),
        ("a : send(b.m);", "", "`send(m)` with no receiver"),
        ("", "PROCESS d { x : 0..3 = 0; EQUATION STOP; }", "with its type first"),
        ("", "PROCESS d { int x = 0; EQUATION STOP; }", "with its type first"),
        ("", "boolean : global;", "inside its process"),
        ("", "PROCESS d { EQUATION t; }", "`t` is a transaction, not a scheme"),
        ("", "INVARIANT 0 <= a.n < 3;", "comparisons do not chain"),
        ("", "INVARIANT a.flag => true;", "implication is written `->`"),
        ("", "FAIR WEAK a;", "plain `FAIR` is weak"),
        ("a : sned(m);", "", "did you mean `send`?"),
        ("a : { n := n % 2; };", "", "the remainder is written `mod`"),
        ("a : { n := (n + 1; };", "", "expected `)`"),
        (
            "",
            "GUARD a.flag and a.n = 1 or b.level = 2;",
            "`(a.flag and a.n = 1) or b.level = 2` or `a.flag and (a.n = 1 or b.level = 2)`",
        ),
        ("", "GUARD ~a.flag or a.n = 1;", "`(~a.flag) or a.n = 1` or `~(a.flag or a.n = 1)`"),
        ("", "GUARD ~a.n < 3;", "`(~a.n) < 3` or `~(a.n < 3)`"),
        ("", "INVARIANT timeout;", "`timeout` can only stand in a guard"),
        ("", "INVARIANT AG a.flag;", "a temporal operator cannot stand here"),
        ("", "SPEC G a.flag;", "`G` belongs to LTL"),
        ("", "MUSPEC min X. ~X;", "not monotone"),
        ("", "SPEC EF started(u);", "there is no transaction `u`"),
        ("", "FAIR nobody;", "there is no process, transaction or channel `nobody`"),
        ("", "SPEC p := true; SPEC p := true;", "`p` is declared twice"),
        ("", "DEFINE d := ~d;", "defined in terms of itself"),
        ("", "DEFINE d := a.nn;", "`a` has no variable `nn`"),
        ("", "CONST K = 1 / 0;", "this constant has no value"),
        ("", "TYPE T = 3..1;", "the range 3..1 is empty"),
        ("", "TYPE T = 0..9999999999;", "too large"),
        ("", "CONST K = 99999999999999999999;", "this number is too large"),
        ("", "PROCESS d { 0..3 : n = 4; EQUATION STOP; }", "4 is outside the range 0..3"),
        ("", "PROCESS d[i : 0..1] { EQUATION STOP; } INVARIANT idle(d[2]);", "there is no process `d[2]`"),
        ("", "/* never closed", "this comment is never closed"),
    ];
    for (agents, rest, expected) in cases {
        let found = errors(&chart(agents, rest));
        assert!(
            found.contains(expected) && found.contains("model.tsl:") && found.contains("hint: "),
            "{agents}{rest}\n{found}"
        );
        assert_eq!(found.matches("error: ").count(), 1, "{found}");
    }
}

#[test]
fn several_errors_are_reported_in_one_run() {
    let syntax = errors(&chart("a : { n := ; flag := true true; }; b : recv(a);", "CONST = 3; SPEC AG;;"));
    assert!(syntax.matches("error: ").count() >= 4, "{syntax}");
    let meaning = errors(&chart("a : { n := true; nn := 1; };", "SPEC AG a.nope; SCHEME U { TRANSACTION u {} }"));
    assert_eq!(meaning.matches("error: ").count(), 4, "{meaning}");
}

#[test]
fn input_past_a_limit_is_refused() {
    let doubling: String = (1..40).map(|level| format!("DEFINE d{level} := d{0} + d{0};", level - 1)).collect();
    let cases = [
        (format!("INVARIANT {}true{};", "(".repeat(20_000), ")".repeat(20_000)), "500 levels"),
        (format!("INVARIANT {}true;", "~".repeat(20_000)), "500 levels"),
        (format!("INVARIANT 0 = a.n{};", " + a.n".repeat(20_000)), "500 levels"),
        (format!("INVARIANT {}true;", "a.flag -> ".repeat(20_000)), "500 levels"),
        (format!("DEFINE d0 := a.n; {doubling} INVARIANT d39 = 0;"), "2000000 parts"),
        ("INVARIANT forall i : 0..2000000000 . a.n != i;".into(), "2000000 parts"),
        (
            "PROCESS d { ARRAY 0..999999999 OF ARRAY 0..999999999 OF boolean : x; EQUATION STOP; }".into(),
            "100000 values",
        ),
        ("CHANNEL big[1000];".into(), "cannot hold 1000 messages"),
        ("INVARIANT a.n * 2000000000 * 2000000000 * 2000000000 > 0;".into(), "2^62"),
    ];
    for (declaration, expected) in cases {
        assert!(errors(&chart("", &declaration)).contains(expected), "{expected}");
    }
    assert!(errors(&chart(&format!("a : {{ {} n := 1; }};", "if flag ".repeat(20_000)), "")).contains("500 levels"));
}

/// A parser that backtracked over shared prefixes would never finish these.
#[test]
fn an_error_deep_inside_brackets_is_found() {
    for (open, close) in [
        ("(", ")"),
        ("AG (", ")"),
        ("f(", ")"),
        ("1 + 2 * (", ")"),
        ("1 + a[", "]"),
        ("1 = [x[", "]]"),
        ("count(i : 0..1 . ", ")"),
        ("E [true U ", "]"),
    ] {
        let text = chart("", &format!("SPEC {} 1 1 {};", open.repeat(100), close.repeat(100)));
        assert!(errors(&text).contains("unexpected `1`"), "{open}");
    }
    let blocks = format!("a : {{ {} n n {} }};", "if flag { ".repeat(100), "}".repeat(100));
    assert!(errors(&chart(&blocks, "")).contains("unexpected `n`"));
}

#[test]
fn a_model_must_have_an_initial_state() {
    let refusal = |declaration| load(&chart("", declaration)).try_check(&interpreted()).unwrap_err().message;
    assert_eq!(refusal("INIT a.id > 1;"), "the model has no initial state");
    assert_eq!(refusal("INIT 1 / a.id = 1;"), "run-time error in an initial state: division by zero");
}

/// Swaps, drops and repeats words of good models. Whatever comes of it, nothing may panic.
#[test]
fn damaged_models_are_refused_or_checked() {
    let (mut refused, mut accepted) = (0, 0);
    for seed in 0..60 {
        let text = random::model(seed, Style::Narrow)
            .text
            .replace('(', " ( ")
            .replace(')', " ) ")
            .replace(';', " ; ")
            .replace(',', " , ");
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..40 {
            let mut words: Vec<_> = text.split_once('\n').unwrap().1.split_whitespace().collect();
            let (here, there) = (random.usize(..words.len()), random.usize(..words.len()));
            words[here] = if random.bool() { words[there] } else { "" };
            match try_load(&words.join(" "), &Settings::default()) {
                Ok(loaded) => {
                    let mut options = interpreted();
                    options.resources.max_states = Some(500);
                    accepted += usize::from(loaded.try_check(&options).is_ok());
                }
                Err(errors) => refused += usize::from(errors.contains("model.tsl:")),
            }
        }
    }
    assert!(refused > 1500 && accepted > 20, "{refused} refused, {accepted} accepted");
}
