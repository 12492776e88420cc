//! The TSL examples, beside Spin on our Promela export.

use forsooth::report::grouped;

use crate::bench::{Bench, heading};

const LARGE: [(&str, &str); 3] =
    [("two-phase-commit", "N=9"), ("cache-coherence", "N=5,Values=3"), ("alternating-bit", "Capacity=32,Values=32")];
const SMALL: [(&str, &str); 3] =
    [("two-phase-commit", "N=4"), ("leader-election", "N=4"), ("alternating-bit", "Capacity=3")];

pub fn model(example: &str, constants: &str) -> String {
    format!("'{}/examples/{example}.tsl' --set {constants}", env!("CARGO_MANIFEST_DIR"))
}

pub fn large(bench: &Bench) {
    heading(&["Model", "States", "Spin", "Forsooth", "Faster", "Bytes a state", "Two threads", "Faster than one"]);
    for (example, constants) in LARGE {
        let model = model(example, constants);
        let [one, two] = [1, 2].map(|threads| {
            bench.forsooth(&format!(
                "check {model} --only deadlock,assertions --exact --engine native --json --threads {threads}"
            ))
        });
        bench.once(&format!("compile {model} --to promela -o model.pml"));
        // Without the properties' flags, which Spin would keep up to date for nothing.
        bench.run(r"sed -i -e '/^ltl /d' -e '/^ *observe();$/d' model.pml");
        let (states, spin) = (one.figure("states"), bench.spin(one.figure("states")));
        println!(
            "| {example}, `{constants}` | {} | {:.1} s | {:.2} s | {:.1} times | {:.1} | {:.2} s | {:.2} times |",
            grouped(states),
            spin.seconds,
            one.seconds,
            spin.seconds / one.seconds,
            one.peak_bytes / states as f64,
            two.seconds,
            one.seconds / two.seconds,
        );
    }
}

pub fn small(bench: &Bench) {
    heading(&["Model", "States", "From start to every verdict"]);
    for (example, constants) in SMALL {
        let run = bench.forsooth(&format!("check {} --json", model(example, constants)));
        println!("| {example}, `{constants}` | {} | {:.0} ms |", grouped(run.figure("states")), run.seconds * 1e3);
    }
}
