//! The workbench and the simulator, driven by scripts.

mod support;

use support::desk::Desk;

#[test]
fn a_session_in_truths_commands() {
    let desk = Desk::new();
    desk.write("buffer", "def Cell = put.'get.Cell\nprop AG(P) = max X.P && [-]X\nprop Live = AG(<->tt)\n");
    let script = "file buffer\ndef Two = (Cell[m/get] # Cell[m/put])\n   \\ Hidden\ndef Hidden = {m}\nsize Two\ntab Two Live\n\
        prop Live = AG([put]ff)\ntab Two Live\ndeadlocks Two\nls Hidden\nquit\nsize Cell\n";
    let outcome = desk.converse("repl", script);
    let said: Vec<_> = outcome.output.lines().filter(|line| !line.starts_with(' ') && !line.is_empty()).collect();
    let expected = [
        "The process Two has 4 states and 5 transitions.",
        "TRUE, the process satisfies the formula",
        "FALSE, the process does not satisfy the formula",
        "The process has no deadlock.",
        "def Hidden = {m}",
    ];
    assert_eq!((outcome.status, &said[..]), (0, &expected[..]), "{}", outcome.messages);
}

#[test]
fn save_then_file_loses_nothing() {
    let desk = Desk::new();
    desk.write("nc.ccs", "* a remark\nproc P = t.a.P\n");
    let sessions = [
        ("", "def P = a.Q\ndef Q = b.P\nprop Can(x) = <x>tt\nprop First = Can(a)", "saved", "P First"),
        (
            "scheduler.ccs",
            "def Pair = C1 | C2\ndef Cell = take.Ready + 0\nprop First = <a1>tt",
            "saved.ccs",
            "Pair First",
        ),
        ("nc.ccs", "def Q = P | P\nprop First = <t>tt", "nc.ccs", "Q First"),
        ("peterson.lot", "prop First = <i>tt", "saved.lot", "Mutex First"),
        ("bus.tsl", "prop First = EF bus.ready\nprop gets_ready = tt", "saved.tsl", "First"),
    ];
    for (file, typed, name, question) in sessions {
        let before =
            desk.converse(format!("repl {file}").trim(), &format!("{typed}\nlsa\ntab {question}\nsave {name}\n"));
        let after = desk.converse("repl", &format!("file {name}\nlsa\ntab {question}\n"));
        assert_eq!((before.status, after.status), (0, 0), "{}{}", before.messages, after.messages);
        let essence =
            |text: &str| text.replace(';', "").lines().map(String::from).collect::<std::collections::BTreeSet<_>>();
        assert!(
            essence(&before.output).is_subset(&essence(&after.output)) && after.output.contains("TRUE"),
            "{}\n{}",
            before.output,
            after.output
        );
    }
    assert!(desk.read("nc.ccs").starts_with("* a remark\n"));
}

#[test]
fn a_mistake_changes_nothing_and_the_script_goes_on() {
    let desk = Desk::new();
    let outcome = desk
        .converse("repl", "def P = a.P\ndef P = a.(\nsise P\nfile bus.tsl\noutput log\nsize P\noutput\nclear\nlsa\n");
    assert_eq!((outcome.status, outcome.output.as_str()), (2, ""));
    assert!(
        outcome.messages.contains("did you mean `size`") && outcome.messages.contains("would be lost"),
        "{}",
        outcome.messages
    );
    assert_eq!(desk.read("log"), "The process P has 1 states and 1 transitions.\n");
}

#[test]
fn the_checker_wins_the_game_and_says_why() {
    let outcome =
        Desk::new().converse("repl", "def P = a.P + b.Q\ndef Q = c.Q\nplay P min X. <d>tt || <->X\n2\n9\n2\n2\n2\n");
    assert!(
        outcome.output.contains("Which do you dispute?") && outcome.output.contains("I win: we have been here before"),
        "{}",
        outcome.output
    );
}

#[test]
fn the_simulator_steps_undoes_and_replays() {
    let desk = Desk::new();
    let random = |seed| desk.run(&format!("simulate two-phase-commit.tsl --steps 30 --seed {seed}")).output;
    assert!(random(1) == random(1) && random(1) != random(2));
    let last_table = |script| {
        desk.converse("simulate philosophers.ccs", script).output.rsplit("Phil1        ").next().unwrap().to_owned()
    };
    assert_eq!(last_table("1\n2\nundo\ntrace\n"), last_table("1\ntrace\n"));
    let replayed = desk.converse("simulate philosophers.ccs --replay deadlock", "\nundo\nnext 3\n").output;
    assert!(replayed.starts_with("the run has 3 steps") && replayed.ends_with("this is a deadlock\n"), "{replayed}");
}

#[test]
fn no_command_destroys_a_file_or_what_was_typed() {
    let files = [
        ("a.ccs", "def P = a.P\n"),
        ("bad.ccs", "def P = a.P +\n"),
        ("w.ccs", "agent W = w.W;"),
        ("p.mu", "* why\nprop P = tt;"),
    ];
    let scripts = [
        "file bad.ccs\nsave bad.ccs",
        "save a.ccs",
        "file a.ccs\nfile w.ccs\nsave a.ccs",
        "file p.mu\nfile bus.tsl\nsave p.mu",
        "output a.ccs",
        "def Z = z.Z\nsave z\noutput z",
        "def P = mine.P\nfile a.ccs",
    ];
    for script in scripts {
        let desk = Desk::new();
        files.iter().for_each(|(name, text)| desk.write(name, text));
        let outcome = desk.converse("repl", script);
        assert!(outcome.messages.contains("would be lost"), "{script}: {}", outcome.messages);
        assert!(files.iter().all(|(name, text)| desk.read(name) == *text), "{script}");
    }
}

#[test]
fn a_file_can_be_loaded_again_after_a_script_with_a_byte_order_mark() {
    let desk = Desk::new();
    desk.write("a.ccs", "def A = a.B\ndef B = b.A\n");
    let outcome = desk.converse("repl", "\u{FEFF}def P = a.P\n  + b.A\nfile a.ccs\nfile a.ccs\nsize P\n");
    assert_eq!(outcome.output, "The process P has 3 states and 4 transitions.\n", "{}", outcome.messages);
}

#[test]
fn a_formula_that_would_mean_something_else_is_refused() {
    let desk = Desk::new();
    let model = "VERIFY M { CONST N = 9; PROCESS p { 0..3 : x = 0; EQUATION S; }
        SCHEME S { TRANSACTION up { AGENTS { p : { x := (x + 1) mod 4; }; } } } prop Below(N) = AG p.x < N; }";
    desk.write("m.tsl", model);
    assert_eq!(desk.run("check m.tsl --ctl 'Below(4)'").status, 0);
    assert_eq!(desk.run("check m.tsl --ctl 'Below(Limt)'").status, 2);
    assert!(desk.run("check m.tsl --ltl 'G A (p.x = 2 -> H p.x = 2)'").messages.contains("starts anew"));
}
