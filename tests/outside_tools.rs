//! NuSMV and Spin give our verdicts on our exports. `NuSMV`, `spin` and `cc` must be on the path.

mod support;

use std::path::Path;
use std::process::Command;

use forsooth::check::{Report, Verdict};
use forsooth::emit::{Export, Target, export};
use forsooth::ir::{Logic, pass};
use itertools::Itertools;
use rayon::prelude::*;
use support::random::{self, Style};
use support::terms::ALGEBRAS;
use support::{Loaded, example, examples, files_in, interpreted, load, load_in, named, read, shipped};

fn run(folder: &Path, command: &str) -> String {
    let output = Command::new("sh").args(["-c", command]).current_dir(folder).output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command}: {text}");
    text
}

/// The models, each with our report. One with no fair run has no verdicts to compare.
fn models(seeds: std::ops::Range<u64>) -> Vec<(Loaded, Report)> {
    let fixtures =
        files_in("tests/exports", "tsl").into_iter().map(|path| load(&std::fs::read_to_string(path).unwrap()));
    let own = examples().into_iter().chain([example("bus", &[("WaitForStatus", "true")])]).chain(fixtures);
    let processes = [("ccs", "scheduler.ccs"), ("ccs", "philosophers.ccs"), ("lotos", "peterson.lot")];
    let processes = processes
        .map(|(language, name)| load_in(&*shipped(language), &read(&format!("examples/{name}")), &Default::default()));
    let terms = ALGEBRAS.iter().flat_map(|algebra| {
        let language = support::rules(algebra.rules);
        seeds.clone().take(4).map(move |seed| load_in(&language, &algebra.model(seed), &support::process("System")))
    });
    let own = own.chain(processes).chain(terms.filter(|loaded| loaded.model.lazy.is_none()));
    let mut models = own.map(|loaded| (loaded.check(), loaded)).map(|(report, loaded)| (loaded, report)).collect_vec();
    let random = seeds.into_par_iter().map(|seed| random::model(seed, Style::Linear));
    models.par_extend(random.filter_map(|loaded| {
        loaded
            .try_check(&interpreted())
            .ok()
            .filter(|report| report.figures.stopped.is_none())
            .map(|report| (loaded, report))
    }));
    models
}

/// Whether each property that the export states holds, with its name.
fn stated<'r>(report: &'r Report, export: &Export, kind: &str) -> Vec<(&'r str, bool)> {
    let is_stated = |name: &str| export.omissions.iter().all(|omission| omission.property != name);
    let checks = report.checks.iter().filter(|check| check.kind == kind && is_stated(&check.name));
    checks.map(|check| (check.name.as_str(), check.verdict == Verdict::Holds)).collect()
}

fn compare_with_nusmv(loaded: &Loaded, report: &Report) -> usize {
    let (folder, export) = (tempfile::tempdir().unwrap(), export(&loaded.model, Target::Smv).unwrap());
    std::fs::write(folder.path().join("model.smv"), &export.text).unwrap();
    let output = run(folder.path(), "NuSMV -dynamic -dcx -r model.smv 2>&1; true");
    let context = format!("{output}\n{}", loaded.text);
    let verdicts = |prefix| {
        let results = output.split("\n-- ").filter(|result| result.starts_with(prefix));
        results.map(|result| result.contains(" is true")).collect_vec()
    };
    let ours = |kinds: &[&str]| {
        kinds.iter().flat_map(|kind| stated(report, &export, kind)).map(|(_, holds)| holds).collect_vec()
    };
    assert_eq!(verdicts("invariant"), ours(&["deadlock", "assertions", "invariant"]), "{context}");
    assert_eq!(verdicts("specification"), ours(&["ctl", "ltl"]), "{context}");

    // Remembering the last step adds states.
    if !export.text.contains("was_taken")
        && !loaded.model.clone().atoms_mut().into_iter().any(|atom| pass::asks_about_steps(atom))
    {
        let count = output.split("reachable states: ").nth(1).and_then(|rest| rest.split(' ').next());
        assert_eq!(count, Some(loaded.size().0.to_string().as_str()), "{context}");
    }
    ours(&["ltl"]).len()
}

fn compare_with_spin(loaded: &Loaded, report: &Report) -> usize {
    let (folder, export) = (tempfile::tempdir().unwrap(), export(&loaded.model, Target::Promela).unwrap());
    std::fs::write(folder.path().join("model.pml"), &export.text).unwrap();
    let context = format!("{}\n{}", export.text, loaded.text);
    let built = run(
        folder.path(),
        "spin -a model.pml 2>&1 && cc -w -DNOCLAIM -DSAFETY -o safety pan.c 2>&1 && echo built; true",
    );
    assert!(built.ends_with("built\n") && !built.contains("rror"), "{built}\n{context}");
    let finds_nothing = |command: &str| {
        let output = run(folder.path(), &format!("{command} -n -m2000000 -w18"));
        assert!(output.contains("errors: ") && !output.contains("too small"), "{output}\n{context}");
        output.contains("errors: 0")
    };
    let holds = |name| named(report, name).verdict == Verdict::Holds;
    assert_eq!(finds_nothing("./safety"), holds("deadlock") && holds("assertions"), "safety\n{context}");
    assert_eq!(finds_nothing("./safety -E"), holds("assertions"), "assertions\n{context}");

    // Spin stops at the first failed assertion, whatever else it is asked.
    let properties =
        [Logic::Invariant, Logic::Ctl, Logic::Ltl].into_iter().flat_map(|logic| stated(report, &export, logic.name()));
    let properties = properties.filter(|_| holds("assertions")).collect_vec();
    if !properties.is_empty() {
        run(folder.path(), "cc -w -o claims pan.c");
    }
    for (name, expected) in &properties {
        // The block after the comment that names the property.
        let after_comment = export.text.split(&format!("/* {name}: ")).nth(1).unwrap();
        let name = after_comment.split("\nltl ").nth(1).unwrap().split(' ').next().unwrap();
        let blocks = export.text.lines().filter_map(|line| line.strip_prefix("ltl ")?.split(' ').next());
        let blocks = blocks.filter(|block| {
            *block == name
                || block.strip_prefix(&format!("{name}_part")).is_some_and(|part| part.parse::<u32>().is_ok())
        });
        let verdicts = blocks.map(|block| finds_nothing(&format!("./claims -a -N {block}"))).collect_vec();
        assert!(!verdicts.is_empty(), "{name}\n{context}");
        assert_eq!(!verdicts.contains(&false), *expected, "{name}\n{context}");
    }
    properties.len()
}

#[test]
#[ignore = "needs NuSMV"]
fn nusmv_gives_the_same_verdicts_and_counts() {
    let compared: usize =
        models(3000..3100).par_iter().map(|(loaded, report)| compare_with_nusmv(loaded, report)).sum();
    assert!(compared > 200, "only {compared} LTL properties were compared");
}

#[test]
#[ignore = "needs Spin and a C compiler"]
fn spin_gives_the_same_verdicts() {
    let compared: usize = models(4000..4080).par_iter().map(|(loaded, report)| compare_with_spin(loaded, report)).sum();
    assert!(compared > 60, "only {compared} properties were compared");
}
