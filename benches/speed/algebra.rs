//! CCS: compiled networks beside Spin, and terms beside Maude.

use forsooth::report::grouped;

use crate::bench::{Bench, heading};
use crate::families::{philosophers, philosophers_in_promela, scheduler, scheduler_in_promela};

pub fn networks(bench: &Bench) {
    heading(&["Model", "States", "Spin", "Forsooth", "Faster", "Bytes a state"]);
    let models = [
        ("scheduler, 18 cells", scheduler(18), scheduler_in_promela(18)),
        ("15 philosophers", philosophers(15), philosophers_in_promela(15)),
    ];
    for (name, ccs, promela) in models {
        bench.write("model.ccs", ccs.text());
        bench.write("model.pml", promela);
        let ours = bench.forsooth("check model.ccs --exact --engine native --json --threads 1");
        let (states, spin) = (ours.figure("states"), bench.spin(ours.figure("states")));
        println!(
            "| {name} | {} | {:.1} s | {:.2} s | {:.1} times | {:.1} |",
            grouped(states),
            spin.seconds,
            ours.seconds,
            spin.seconds / ours.seconds,
            ours.peak_bytes / states as f64
        );
    }
}

pub fn terms(bench: &Bench) {
    heading(&["Model", "States", "Maude", "Forsooth", "Faster"]);
    for (name, ccs) in [("scheduler, 8 cells", scheduler(8)), ("6 philosophers", philosophers(6))] {
        bench.write("model.ccs", ccs.text());
        bench.write("model.maude", ccs.in_maude());
        let (ours, maude) =
            (bench.forsooth("check model.ccs --engine terms --json"), bench.run("maude -no-banner model.maude"));
        let states = ours.figure("states");
        assert!(maude.output.contains(&format!("states: {states} ")), "not {states} states: {}", maude.output);
        let ratio = maude.seconds / ours.seconds;
        println!(
            "| {name} | {} | {:.1} s | {:.3} s | {ratio:.0} times |",
            grouped(states),
            maude.seconds,
            ours.seconds
        );
    }
}
