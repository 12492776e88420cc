//! The Promela and Murphi examples, beside each language's own checker on the same file.

use forsooth::report::grouped;

use crate::bench::{Bench, Run, heading};

const SAME_STATES: &str = "--exact --engine native --threads 1 --json";

pub fn same_states(bench: &Bench) {
    heading(&["Model", "States", "Peer", "Forsooth", "Faster", "Peer's memory", "Forsooth's"]);
    bench.write("model.pml", include_str!("../../examples/philosophers.pml").replace("#define N 5", "#define N 14"));
    let ours = bench.forsooth(&format!("check model.pml --only deadlock,assertions {SAME_STATES}"));
    row("philosophers.pml, `N=14`", &bench.spin(ours.figure("states")), &ours);

    bench.write("model.m", include_str!("../../examples/directory.m").replace("NODES: 3", "NODES: 6"));
    bench.run("sed -i '/liveness/d' model.m");
    let ours = bench.forsooth(&format!("check model.m {SAME_STATES}"));
    row("directory.m, `NODES=6`", &bench.rumur(ours.figure("states")), &ours);
}

fn row(model: &str, peer: &Run, ours: &Run) {
    println!(
        "| {model} | {} | {:.1} s | {:.2} s | {:.1} times | {:.0} MB | {:.0} MB |",
        grouped(ours.figure("states")),
        peer.seconds,
        ours.seconds,
        peer.seconds / ours.seconds,
        peer.peak_bytes / 1e6,
        ours.peak_bytes / 1e6,
    );
}
