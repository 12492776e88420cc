//! Times Forsooth beside Spin on the examples, in one run. Needs `spin`, `cc` and GNU time.
//!
//! Both visit the same states, with no reductions, and neither's compiler is timed. Spin checks our
//! Promela export, with a table and a stack of the right size; its count must be ours plus at most
//! the one state before `init`. Each time of ours is the best of five.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

const FORSOOTH: &str = env!("CARGO_BIN_EXE_forsooth");
const LARGE: [(&str, &str); 3] =
    [("two-phase-commit", "N=9"), ("cache-coherence", "N=5,Values=3"), ("alternating-bit", "Capacity=32,Values=32")];
const SMALL: [(&str, &str); 3] =
    [("two-phase-commit", "N=4"), ("leader-election", "N=4"), ("alternating-bit", "Capacity=3")];

struct Run {
    seconds: f64,
    peak_bytes: f64,
    output: String,
}

fn run(folder: &Path, command: &str) -> Run {
    let started = Instant::now();
    let mut timed = Command::new("/usr/bin/time");
    timed.args(["-f", "%M", "-o", "peak", "sh", "-c", command]).env("FORSOOTH_CACHE", folder).current_dir(folder);
    let result = timed.output().expect("GNU time is installed");
    let seconds = started.elapsed().as_secs_f64();
    assert!(result.status.success(), "{command}: {}", String::from_utf8_lossy(&result.stderr));
    let kilobytes: f64 = std::fs::read_to_string(folder.join("peak")).unwrap().trim().parse().unwrap();
    Run { seconds, peak_bytes: kilobytes * 1024.0, output: String::from_utf8_lossy(&result.stdout).into_owned() }
}

fn best_of(times: usize, folder: &Path, command: &str) -> Run {
    (0..times).map(|_| run(folder, command)).min_by(|a, b| a.seconds.total_cmp(&b.seconds)).unwrap()
}

fn states(run: &Run) -> u64 {
    serde_json::from_str::<serde_json::Value>(&run.output).unwrap()["states"].as_u64().unwrap()
}

fn model(example: &str, constants: &str) -> String {
    format!("'{}/examples/{example}.tsl' --set {constants}", env!("CARGO_MANIFEST_DIR"))
}

fn spin(folder: &Path, model: &str, states: u64) -> Run {
    run(folder, &format!("'{FORSOOTH}' compile {model} --to promela -o model.pml"));
    // Without the properties' flags, which Spin would keep up to date for nothing.
    run(folder, r"sed -i -e '/^ltl /d' -e '/^ *observe();$/d' model.pml");
    run(folder, "spin -o1 -o2 -o3 -a model.pml && cc -O2 -w -DSAFETY -DNOCLAIM -DNOFAIR -DNOREDUCE -o pan pan.c");
    let result = run(folder, &format!("./pan -n -w{} -m{states}", states.ilog2() + 1));
    let same_states =
        [states, states + 1].iter().any(|count| result.output.contains(&format!(" {count} states, stored")));
    assert!(same_states && result.output.contains("errors: 0"), "{}", result.output);
    result
}

fn main() {
    // `cargo test --all-targets` runs this too, without the flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    println!(
        "| Model | States | Spin | Forsooth | Faster | Bytes a state | Two threads | Faster than one |\n|---|--:|--:|--:|--:|--:|--:|--:|"
    );
    for (example, constants) in LARGE {
        let model = model(example, constants);
        let check = |threads| {
            format!(
                "'{FORSOOTH}' check {model} --only deadlock,assertions --exact --engine native --json --threads {threads}"
            )
        };
        run(folder, &format!("{} --max-states 1 || true", check(1)));
        let (one, two) = (best_of(5, folder, &check(1)), best_of(5, folder, &check(2)));
        let (states, spin) = (states(&one), spin(folder, &model, states(&one)));
        println!(
            "| {example}, `{constants}` | {} | {:.1} s | {:.2} s | {:.1} times | {:.1} | {:.2} s | {:.2} times |",
            forsooth::report::grouped(states),
            spin.seconds,
            one.seconds,
            spin.seconds / one.seconds,
            one.peak_bytes / states as f64,
            two.seconds,
            one.seconds / two.seconds,
        );
    }
    println!("\n| Model | States | From start to every verdict |\n|---|--:|--:|");
    for (example, constants) in SMALL {
        let small = best_of(5, folder, &format!("'{FORSOOTH}' check {} --json", model(example, constants)));
        println!(
            "| {example}, `{constants}` | {} | {:.0} ms |",
            forsooth::report::grouped(states(&small)),
            small.seconds * 1e3
        );
    }
}
