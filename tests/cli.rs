//! The program as a user runs it.

mod support;

use std::fs;

use support::desk::{Desk, Outcome};

/// Has a failure at once, and then more states than any search will finish.
const ENDLESS: &str = "VERIFY Endless {
    PROCESS p[i : 1..12] { 0..9 : n = 0; EQUATION S[i]; }
    SCHEME S[i : 1..12] { TRANSACTION t { AGENTS { p[i] : { n := (n + 1) mod 10; }; } } }
    INVARIANT early := p[1].n = 0;
    INVARIANT bounded := forall i : 1..12 . p[i].n * p[i].n != 50;
}";

#[test]
fn the_exit_status_says_how_it_went() {
    let desk = Desk::new();
    let cases = [
        ("check two-phase-commit.tsl", 0),
        ("check bus.tsl", 1),
        ("check bus.tsl --only 2,deadlock", 0),
        ("check bus.tsl --invariant cpu.data<16", 0),
        ("check bus.tsl --ctl AG(bus.ready)", 1),
        ("size bus.tsl --max-states 10", 3),
        ("check two-phase-commit.tsl --max-states 10", 3),
        ("check bus.tsl --only 4", 2),
        ("check bus.tsl --set Nope=1", 2),
        ("check bus.tsl --set WaitForStatus=7", 2),
        ("check bus.tsl --ctl AG(", 2),
        ("check missing.tsl", 2),
        ("check bus.tsl --threads 0", 2),
    ];
    for (arguments, status) in cases {
        let outcome = desk.run(arguments);
        assert_eq!((outcome.status, outcome.messages.starts_with("error")), (status, status == 2), "{arguments}");
    }
}

#[test]
fn running_out_of_memory_is_undecided_and_gives_the_figures() {
    let desk = Desk::new();
    desk.write("endless.tsl", ENDLESS);
    let outcome = desk.run("check endless.tsl --only deadlock,bounded --memory 2M --json");
    assert_eq!((outcome.status, outcome.verdicts()), (3, vec!["unknown".into(); 2]));
    assert!(outcome.json()["states"].as_u64() > Some(50_000) && outcome.json()["bytes"].as_u64() <= Some(2_100_000));
    assert_eq!(desk.run("size endless.tsl --memory 1").status, 3);

    // The states fit, but the graph that CTL needs does not.
    let outcome = desk.run("check cache-coherence.tsl --memory 1M --json");
    assert_eq!((outcome.status, outcome.verdicts().join(" ")), (3, "holds holds holds holds unknown".into()));
}

#[test]
fn after_a_failure_the_other_checks_get_a_bounded_share() {
    let desk = Desk::new();
    desk.write("endless.tsl", ENDLESS);
    let outcome = desk.run("check endless.tsl --json --engine native");
    assert_eq!((outcome.status, outcome.verdicts().join(" ")), (1, "unknown unknown fails unknown".into()));
}

#[test]
fn without_rustc_the_verdicts_are_the_same() {
    let desk = Desk::new();
    let arguments = "check two-phase-commit-crash.tsl --engine native --json";
    let (with, without) =
        (desk.run(arguments), Outcome::from(desk.command(arguments).env("PATH", "").output().unwrap()));
    assert_eq!(
        (with.json()["engine"].as_str(), without.json()["engine"].as_str()),
        (Some("native"), Some("interpret"))
    );
    assert_eq!((with.status, &with.json()["checks"]), (without.status, &without.json()["checks"]));
    assert_eq!(without.messages.matches("cannot run rustc").count(), 1);
}

#[test]
fn a_toolchain_file_beside_the_model_has_no_say() {
    let desk = Desk::new();
    desk.write("rust-toolchain.toml", "[toolchain]\npath = \"/nowhere\"\n");
    let mut command = desk.command("size bus.tsl --engine native --json");
    let outcome = Outcome::from(command.env_remove("RUSTUP_TOOLCHAIN").output().unwrap());
    assert_eq!(outcome.json()["engine"], "native", "{}", outcome.messages);
}

#[test]
fn files_as_people_save_them_give_the_same_result() {
    let desk = Desk::new();
    let clean = desk.read("bus.tsl");
    let expected = desk.run("check bus.tsl --json").json()["checks"].to_string();
    let utf16 = format!("\u{FEFF}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = [clean.trim_end().as_bytes(), b" // caf\xe9"].concat();
    for contents in [clean.replace('\n', "\r\n").into_bytes(), format!("\u{FEFF}{clean}").into_bytes(), utf16, latin1] {
        desk.write("bus.tsl", contents);
        assert_eq!(desk.run("check bus.tsl --json").json()["checks"].to_string(), expected);
    }
}

#[test]
fn compile_loses_no_file() {
    let desk = Desk::new();
    desk.write("out.smv", "precious");
    desk.write("wide.tsl", "VERIFY W { PROCESS p { 0..99999 : n; EQUATION STOP; } INVARIANT p.n * p.n != 2; }");
    let refused = desk.run("compile wide.tsl --to smv -o out.smv");
    assert!(refused.status == 2 && refused.messages.contains("wide.tsl:1:") && refused.messages.contains("32 bits"));
    assert_eq!(desk.read("out.smv"), "precious");
    assert_eq!(desk.run("compile bus.tsl --to smv -o ./bus.tsl").status, 2);
    assert_eq!(desk.run("compile bus.tsl --to smv -o nowhere/out.smv").status, 2);
    assert_eq!(desk.run("compile bus.tsl --to smv -o out.smv").status, 0);
    assert_eq!(desk.read("out.smv"), desk.run("compile bus.tsl --to smv").output);
}

#[test]
fn a_property_that_an_export_leaves_out_is_named() {
    let outcome = Desk::new().run("compile two-phase-commit.tsl --to cspm");
    assert_eq!(outcome.output.lines().filter(|line| line.starts_with("assert ")).count(), 4);
    for name in ["termination", "can_commit"] {
        assert!(outcome.messages.contains(name) && outcome.output.contains(&format!("cannot say it. {name}: ")));
    }
}

#[test]
fn no_text_of_a_model_reaches_its_rust() {
    let rust = Desk::new().run("compile two-phase-commit.tsl --to rust").output;
    assert!(
        rust.contains("forsooth_expand")
            && ["worker", "TwoPhase", "outcome", "agreement"].iter().all(|name| !rust.contains(name))
    );
}

#[cfg(unix)]
mod unix {
    use std::io::{BufRead, BufReader, Read};
    use std::os::unix::fs::PermissionsExt;
    use std::process::Stdio;

    use super::*;

    #[test]
    fn an_interrupt_reports_how_far_the_search_got() {
        let desk = Desk::new();
        desk.write("endless.tsl", ENDLESS);
        let mut child = desk.command("check endless.tsl --keep-going").stdout(Stdio::piped()).spawn().unwrap();
        // The failure is shown at once, so the search is under way when its first line comes.
        let (mut output, mut text) = (BufReader::new(child.stdout.take().unwrap()), String::new());
        output.read_line(&mut text).unwrap();
        rustix::process::kill_process(rustix::process::Pid::from_child(&child), rustix::process::Signal::INT).unwrap();
        output.read_to_string(&mut text).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(1));
        assert!(text.contains("unknown  bounded") && text.contains("stopped early: interrupted\nso far"), "{text}");
    }

    #[test]
    fn the_cache_is_reused_and_only_if_it_is_private() {
        let desk = Desk::new();
        let (folder, arguments) = (desk.0.path().join("cache/compiled-models"), "size bus.tsl --engine native --json");
        let runs: Vec<_> = (0..3).map(|_| desk.command(arguments).stdout(Stdio::piped()).spawn().unwrap()).collect();
        for run in runs {
            assert_eq!(Outcome::from(run.wait_with_output().unwrap()).json()["engine"], "native");
        }
        let entries = || {
            fs::read_dir(&folder)
                .unwrap()
                .map(|entry| std::os::unix::fs::DirEntryExt::ino(&entry.unwrap()))
                .collect::<Vec<_>>()
        };
        let before = entries();
        assert_eq!((desk.run(arguments).json()["engine"].as_str(), entries()), (Some("native"), before));

        fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
        let outcome = desk.run(arguments);
        assert!(outcome.json()["engine"] == "interpret" && outcome.messages.contains("other users can write"));
    }
}
