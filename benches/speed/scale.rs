//! Searches that are very large or very narrow, and what the reductions save.

use forsooth::report::grouped;

use crate::bench::{Bench, heading};
use crate::families::{philosophers_in_promela, scheduler};
use crate::tsl::model;

pub fn philosophers(bench: &Bench) {
    heading(&["Philosophers", "States", "Time", "Transitions a second", "Memory"]);
    for seats in [14, 18] {
        bench.write("model.pml", philosophers_in_promela(seats));
        let check = "check model.pml --exact --engine native --json";
        bench.once(&format!("{check} --max-states 1000; [ $? = 3 ]"));
        let run = if seats == 14 { bench.forsooth(check) } else { bench.once(check) };
        println!(
            "| {seats} | {} | {:.1} s | {:.0} million | {:.0} MB |",
            grouped(run.figure("states")),
            run.seconds,
            run.figure("transitions") as f64 / run.seconds / 1e6,
            run.peak_bytes / 1e6
        );
    }
}

pub fn narrow(bench: &Bench) {
    heading(&["States in a level", "One thread", "Two threads"]);
    for width in [1, 30, 300, 3000] {
        let depth = 6_000_000 / width;
        let rule = |next: &str| format!("rule d := (d + 1) % {depth}; w := ({next}) % {width} end;");
        let rules = ["w", "w + 1", "2 * w + 1"].map(rule).concat();
        bench.write("model.m", format!("var d: 0..{depth}; w: 0..{width}; startstate d := 0; w := 0 end; {rules}"));
        let [one, two] =
            [1, 2].map(|threads| bench.forsooth(&format!("check model.m --engine native --threads {threads}")));
        println!("| {} | {:.2} s | {:.2} s |", grouped(width), one.seconds, two.seconds);
    }
}

pub fn savings(bench: &Bench) {
    heading(&["Model", "States with `--exact`", "Time", "States by default", "Time"]);
    bench.write("model.m", include_str!("../../examples/directory.m").replace("NODES: 3", "NODES: 6"));
    bench.write("model.ccs", scheduler(18).text());
    let cases = [
        ("cache-coherence, `N=5,Values=3`", model("cache-coherence", "N=5,Values=3") + " --only deadlock,1,2"),
        ("two-phase-commit, `N=8`", model("two-phase-commit", "N=8") + " --only deadlock,1,2"),
        ("directory.m, `NODES=6`", "model.m --only 'deadlock,single writer'".into()),
        ("scheduler, 18 cells, `G F Ready0 = Ready0`", "model.ccs --ltl 'G F Ready0 = Ready0'".into()),
    ];
    for (name, arguments) in cases {
        let columns = ["--exact", ""].map(|option| {
            let run = bench.forsooth(&format!("check {arguments} {option} --json"));
            format!("{} | {:.2} s", grouped(run.figure("states")), run.seconds)
        });
        println!("| {name} | {} |", columns.join(" | "));
    }
}
