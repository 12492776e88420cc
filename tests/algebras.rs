//! The shipped and the example algebras mean what their books say, on both roads.

mod support;

use forsooth::check::Verdict;
use forsooth::front::{FrontEnd, SHIPPED_RULES, Settings};
use forsooth::native::Engine;
use itertools::Itertools;
use rayon::prelude::*;
use support::desk::Desk;
use support::terms::{ALGEBRAS, fingerprint};
use support::{aut, families, load_in, named, process, shipped, try_load_in};

#[test]
fn terms_and_networks_give_the_same_system() {
    for algebra in &ALGEBRAS {
        let language = support::rules(algebra.rules);
        let compared = (0..150).into_par_iter().filter_map(|seed| {
            let text = algebra.model(seed);
            let network = load_in(&language, &text, &process("System"));
            let terms = load_in(&language, &text, &Settings { as_terms: true, ..process("System") });
            let [one, other] = [&network, &terms]
                .map(|own| own.lts_within(Engine::Interpret, 3000).map(|lts| fingerprint(&aut(&lts))));
            assert!(one == other, "{text}");
            one?;
            assert_eq!(
                named(&network.check(), "deadlock").verdict,
                named(&terms.check(), "deadlock").verdict,
                "{text}"
            );
            Some(network.model.lazy.is_none() && network.model.components.len() > 1)
        });
        assert!(compared.filter(|is_network| *is_network).count() > 40, "{}", algebra.rules);
    }
}

#[test]
fn native_code_runs_a_network_as_the_interpreter_does() {
    let counter = "Count(n) = up.Count((n + 1) % 40) + when 0 < n then down.Count(n - 1) + show!n.Count(n);
        System = (Count(0) | Driver) \\ {up, down};  Driver = 'up.'up.Driver + 'down.rest.Driver;";
    let fixed = [load_in(&support::rules("examples/algebras/vccs.sos"), counter, &process("System"))];
    let random = ALGEBRAS.iter().map(|own| load_in(&support::rules(own.rules), &own.model(1), &process("System")));
    for loaded in fixed.into_iter().chain(random) {
        assert_eq!(
            loaded.lts_within(Engine::Native, 9000),
            loaded.lts_within(Engine::Interpret, 9000),
            "{}",
            loaded.text
        );
    }
}

#[test]
fn the_scheduler_has_as_many_states_as_its_formula_says() {
    for cells in 2..9 {
        let loaded = load_in(&*shipped("ccs"), &families::scheduler(cells).text(), &Settings::default());
        assert_eq!(loaded.size().0, 3 * cells as u64 * (1 << (cells - 1)));
        assert_eq!(loaded.model.components.len(), cells);
    }
}

#[test]
fn the_table_of_shipped_rules_agrees_with_the_files() {
    for shipped in &SHIPPED_RULES {
        let rules = support::try_rules(shipped.text).unwrap();
        assert_eq!((rules.name(), &rules.extensions()[..]), (shipped.name, shipped.extensions));
    }
}

/// The sequences of labels up to a dead end. A full stop says that none is a deadlock.
fn runs(language: &dyn FrontEnd, text: &str) -> String {
    let loaded = load_in(language, text, &Settings::default());
    let (lts, mut found, mut pending) = (loaded.lts(), Vec::new(), vec![(0, Vec::new())]);
    while let Some((state, run)) = pending.pop() {
        assert!(run.len() < 20, "{text}");
        found.extend(lts.from(state).is_empty().then(|| run.join(" ")));
        pending.extend(
            lts.from(state)
                .iter()
                .map(|step| (step.target, [&run[..], &[lts.labels[step.label as usize].as_str()]].concat())),
        );
    }
    let end = if named(&loaded.check(), "deadlock").verdict == Verdict::Holds { "." } else { "" };
    found.into_iter().sorted().dedup().join(", ") + end
}

#[test]
fn ccs_in_each_dialect() {
    let cases = [
        ("def P = (a.nil # 'a.b.nil) \\ Hidden  def Hidden = {a}", "tau b"),
        ("def P = t.tau.nil", "t tau"),
        ("proc P = t.a.nil * a comment", "tau a"),
        ("proc P = (set.nil | b.nil)\\lower\nset lower = {b}", "set"),
        ("P = t.0;", "t"),
        ("agent P-1' = a.b.0[c/b] + set.0;", "a b, set"),
        ("P = (a.'b.0)[b/a, a/b];", "b 'a"),
        ("P = (a.0 | 'b.0)[c/a, c/b];", "'c c, c 'c"),
        ("P = a.0 + b.0 | c.0;", "a, b c, c b"),
        ("P = a.a.0 \\ {a};", "a a"),
        ("agent P = a.0; agent P = b.0; eq(P, P); stable P;", "b"),
        ("agent B(x, y) = x.'y.0; relabel R = [c/b]; agent P = B(a, b)[R];", "a 'c"),
    ];
    for (text, expected) in cases {
        assert_eq!(runs(&*shipped("ccs"), text), expected, "{text}");
    }
}

#[test]
fn lotos() {
    let cases = [
        ("a; exit ||| b; exit", "a b exit, b a exit."),
        ("a; b; exit |[b]| c; b; stop", "a c b, c a b"),
        ("a; b; stop || a; c; stop", "a"),
        ("a; exit >> b; exit", "a tau b exit."),
        ("a; exit [> b; stop", "a b, a exit, b"),
        ("hide a in a; b; exit", "tau b exit."),
        ("a; stop [] b; stop ||| c; stop", "a c, b c, c a, c b"),
        ("choice g in [a, b] [] g; c; stop", "a c, b c"),
        ("par g in [a, b] |[c]| g; c; stop", "a b c, b a c"),
        // The hidden gate is not the one that is passed in.
        ("P[a] where process P[x] : noexit := hide a in x; a; stop endproc", "a tau"),
        // Gates are renamed after they have synchronised.
        ("P[a, a] where process P[x, y] : noexit := x; stop |[x, y]| y; stop endproc", ""),
        (
            "P[a] WHERE Process p[x] : NoExit := Q[X] where process q[y] : noexit := y; stop endproc endproc process Q[y] : noexit := stop endproc",
            "a",
        ),
    ];
    for (text, expected) in cases {
        assert_eq!(
            runs(&*shipped("lotos"), &format!("specification S[a, b, c] : exit behaviour {text} endspec")),
            expected,
            "{text}"
        );
    }
}

#[test]
fn a_recursion_that_repeats_a_gate_is_finite() {
    let text = "specification S[a, b] : noexit behaviour P[a, b] where process P[x, y] : noexit := x; y; P[x, x] endproc endspec";
    assert!(load_in(&*shipped("lotos"), text, &Settings::default()).size().0 <= 6);
}

#[test]
fn csp() {
    let cases = [
        ("a -> SKIP ; b -> SKIP", "a tau b ✓."),
        ("a -> STOP |~| b -> STOP", "tau a, tau b"),
        ("(STOP |~| STOP) [] a -> STOP", "a, tau a"),
        ("a -> SKIP [| {a} |] a -> SKIP", "a tau tau ✓."),
        ("a -> c -> STOP [{a} || {a, b}] a -> b -> STOP", "a b"),
        ("(a -> b -> STOP) [[a <- b, a <- c]]", "b b, c b"),
        ("(a -> b -> SKIP) \\ {| a |}", "tau b ✓."),
        ("a -> STOP /\\ b -> STOP", "a b, b"),
        ("Q(b)\nA = {a}\nQ(a) = R [| A |] STOP\nR = a -> STOP [] c -> STOP", "c"),
        ("Q(b)\nQ(x) = x -> STOP", "b"),
        ("a -> STOP [> b -> STOP", "a, tau b"),
        ("a -> b -> STOP [| {a} |> c -> STOP", "a c"),
    ];
    for (text, expected) in cases {
        assert_eq!(runs(&*shipped("csp"), &format!("channel a, b, c\nP = {text}")), expected, "{text}");
    }
}

#[test]
fn the_example_algebras() {
    let cases = [
        ("vccs", "P = (c?x:0..2.d!x + 1.nil | c!1.nil) \\ {c};", "tau d!2"),
        ("vccs", "P = c?x:0..1.c?x:5..5.d!x.nil;", "c?0 c?5 d!5, c?1 c?5 d!5"),
        ("acp", "comm a | b = c; proc P = encap({a, b}, a . d || b) . e;", "c d e."),
        ("acp", "proc P = a ||_ b + c . delta;", "a b, c"),
    ];
    for (name, text, expected) in cases {
        assert_eq!(runs(&support::rules(&format!("examples/algebras/{name}.sos")), text), expected, "{text}");
    }
    let timed = support::rules("examples/algebras/timed.sos");
    let lts = load_in(&timed, "P = (wait 1.'a.nil | a.b.nil after 3 then c.nil) \\ {a};", &Settings::default()).lts();
    assert_eq!(lts.labels, ["tau", "tick", "b"]);
}

#[test]
fn a_bad_model_gets_a_located_error() {
    let cases = [
        ("ccs", "P = a.0 + P;", "1:5", "unguarded recursion"),
        ("ccs", "P = a.Q;\nQ = Q | b.0;", "2:5", "unguarded recursion"),
        ("ccs", "P = a.Sendr;\nSender = b.P;", "1:7", "did you mean `Sender`"),
        ("ccs", "proc P = tau.nil", "1:10", "the internal action is `t`"),
        ("ccs", "def P = a.nil\ndef P = b.nil", "2:5", "defined twice"),
        ("ccs", "P = a.0[b/a, c/a];", "1:9", "two values"),
        ("ccs", "P = a.0;\nQ = b.0;", "1:1", "several processes"),
        ("ccs", "agent P = a.(b.0;", "1:17", "unexpected `;`"),
        ("lotos", "specification S[a] : noexit behaviour b; stop endspec", "1:39", "not declared"),
        ("lotos", "specification S[a] : noexit behaviour a !1; stop endspec", "1:41", "has no data"),
        ("lotos", "process P[a] : noexit := a; P endproc", "1:29", "takes 1 argument"),
        ("ccs", "A = a.B; B = b.A; Spare = x.Spare;", "1:1", "several processes"),
        ("csp", "channel a\nP = a -> P [| {aa} |] STOP", "2:15", "not declared"),
        ("csp", "channel a\nP = STOP [[a <- b]]", "2:12", "not declared"),
        ("lotos", "(* open", "1:1", "never closed"),
        ("csp", "channel a\nP = b -> P", "2:5", "not declared"),
    ];
    for (language, text, place, cause) in cases {
        let error =
            try_load_in(&*shipped(language), text, &Settings::default()).err().unwrap_or_else(|| panic!("{text}"));
        assert!(error.contains(&format!(":{place}\n")) && error.contains(cause), "{text}\n{error}");
    }
}

#[test]
fn an_endless_model_stops_at_the_budget_and_names_what_grows() {
    let desk = Desk::new();
    desk.write("m.ccs", "Clock = tick.Clock;\nCounter = up.(Counter | down.0);\nSystem = Clock | Counter;");
    for command in
        ["size m.ccs --memory 20M", "check m.ccs --memory 20M", "compile m.ccs --to aut --memory 20M -o x.aut"]
    {
        let outcome = desk.run(command);
        let text = outcome.output + &outcome.messages;
        assert!(
            outcome.status == 3 && text.contains("`Counter` keeps growing") && text.contains("m.ccs:2:1"),
            "{text}"
        );
    }
    assert!(!desk.0.path().join("x.aut").exists());
    let refused = desk.run("compile m.ccs --to smv");
    assert!(refused.status == 2 && refused.messages.contains("on its own, `Counter` has"), "{}", refused.messages);

    // Its context keeps it finite, and a deadlock near the start is found even where it does not.
    desk.write("n.ccs", "C = up.(C | down.0);\nBounded = (C | 'up.'down.0) \\ {up, down};\nStuck = C + halt.0;");
    assert_eq!(desk.run("size n.ccs:Bounded --json").json()["states"], 3);
    assert_eq!(desk.run("check n.ccs:Stuck --only deadlock --json").verdicts(), ["fails"]);
}

#[test]
fn graphs_are_written_for_every_language() {
    let desk = Desk::new();
    desk.write("m.ccs", "P = a.(tau.P + 'b.0);");
    assert_eq!(desk.run("compile m.ccs --to aut").output, "des (0,3,3)\n(0,\"a\",1)\n(1,\"tau\",0)\n(1,\"'b\",2)\n");
    assert!(desk.run("compile m.ccs --to dot").output.contains("1 -> 2 [label=\"'b\"];"));
    desk.write("i.ccs", "P = i.0;");
    assert_eq!(desk.run("compile i.ccs --to aut").status, 2);
    let [one, two] =
        [1, 2].map(|threads| desk.run(&format!("compile two-phase-commit.tsl --to aut --threads {threads}")).output);
    let size = desk.run("size two-phase-commit.tsl --json").json();
    assert_eq!(one, two);
    assert!(
        one.starts_with(&format!("des (0,{},{})\n", size["transitions"], size["states"])) && one.contains("vote(true)")
    );
    // Several initial states get a root.
    desk.write("two.tsl", "VERIFY Two { PROCESS p { boolean : b; EQUATION STOP; } }");
    assert_eq!(desk.run("compile two.tsl --to aut").output, "des (0,2,3)\n(0,\"tau\",1)\n(0,\"tau\",2)\n");
}

/// Builds six projects, and so needs Cargo with its registry and Clippy.
#[test]
#[ignore = "needs cargo and clippy"]
fn generated_front_ends_build_and_give_the_same_systems() {
    let (desk, target) = (Desk::new(), concat!(env!("CARGO_TARGET_TMPDIR"), "/generated"));
    for (index, algebra) in ALGEBRAS.iter().enumerate() {
        desk.write("rules.sos", support::read(algebra.rules));
        let folder = format!("project{index}");
        assert_eq!(desk.run(&format!("generate rules.sos -o {folder}")).status, 0);
        assert_eq!(desk.run(&format!("generate rules.sos -o {folder}")).status, 2);
        if index > 0 {
            // The copies of Forsooth are alike, and one is enough to compile.
            let manifest = format!("{folder}/Cargo.toml");
            desk.write(&manifest, desk.read(&manifest).replace("\"vendor/forsooth", "\"../project0/vendor/forsooth"));
        }
        let cargo = |arguments: &str| {
            let mut cargo = std::process::Command::new(env!("CARGO"));
            let cargo = cargo.args(support::words(arguments)).current_dir(desk.0.path().join(&folder));
            support::desk::Outcome::from(
                cargo.env("CARGO_TARGET_DIR", target).env("CARGO_PROFILE_DEV_DEBUG", "0").output().unwrap(),
            )
        };
        for arguments in ["clippy --quiet -- --deny warnings", "build --quiet"] {
            let outcome = cargo(arguments);
            assert!(outcome.status == 0, "{}", outcome.messages);
        }
        let language = support::rules(algebra.rules);
        let generated = |arguments: &str| {
            let mut program = std::process::Command::new(format!("{target}/debug/forsooth-{}", language.name()));
            support::desk::Outcome::from(
                program.args(support::words(arguments)).current_dir(desk.0.path()).output().unwrap(),
            )
        };
        let name = format!("model.{}", algebra.extension);
        for seed in 0..40 {
            let text = algebra.model(seed);
            let Some(expected) = load_in(&language, &text, &process("System")).lts_within(Engine::Interpret, 1000)
            else {
                continue;
            };
            desk.write(&name, &text);
            for engine in ["interpret", "terms"] {
                let outcome = generated(&format!("compile {name}:System --to aut --engine {engine}"));
                assert!(
                    outcome.status == 0 && fingerprint(&outcome.output) == fingerprint(&aut(&expected)),
                    "{text}\n{}",
                    outcome.messages
                );
            }
            // The IR names each location by its printed term.
            let ir = format!("compile {name}:System --to ir");
            assert_eq!(generated(&ir).output, desk.run(&format!("{ir} --algebra rules.sos")).output);
        }
        desk.write(&name, algebra.model(0).replacen('(', &"(".repeat(60), 1));
        assert!(generated(&format!("size {name}:System")).messages.contains("unexpected"));
    }
}
