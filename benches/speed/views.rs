//! Reduction of large graphs beside MERC, and views of networks that are too large to search.
//!
//! `MERC` names a program that takes `strong` or `branching` and an `.aut` file, and prints the number of states left.

use std::fmt::Write;

use forsooth::report::grouped;
use itertools::Itertools;

use crate::bench::{Bench, heading};
use crate::families::scheduler;

const TRANSITIONS: u32 = 10_000_000;

fn aut(states: u32, mut transition: impl FnMut(u32) -> (u32, u32, u32)) -> String {
    let mut text = format!("des (0,{TRANSITIONS},{states})\n");
    for (from, label, to) in (0..TRANSITIONS).map(&mut transition) {
        let _ = writeln!(text, "({from},\"{}\",{to})", ["tau", "a", "b", "c"][label as usize]);
    }
    text
}

pub fn reductions(bench: &Bench) {
    let merc = std::env::var("MERC").expect("MERC names a program");
    heading(&["Graph, and bisimilarity", "Transitions", "States left", "MERC", "Forsooth", "Faster"]);
    let time = |name: &str| {
        let transitions = bench.run("tail -n +2 graph.aut | wc -l").output.trim().parse().unwrap();
        for modulo in ["strong", "branching"] {
            let ours = bench.once(&format!("view graph.aut --modulo {modulo} --json"));
            let (theirs, states) = (bench.run(&format!("'{merc}' {modulo} graph.aut")), ours.figure("states"));
            assert_eq!(theirs.output.split_whitespace().next(), Some(states.to_string().as_str()));
            println!(
                "| {name}, {modulo} | {} | {} | {:.1} s | {:.1} s | {:.1} times |",
                grouped(transitions),
                grouped(states),
                theirs.seconds,
                ours.seconds,
                theirs.seconds / ours.seconds
            );
        }
    };
    bench.write("model.ccs", scheduler(16).text());
    bench.once("compile model.ccs --to aut -o graph.aut");
    time("scheduler");
    let mut random = fastrand::Rng::with_seed(1);
    bench.write("graph.aut", aut(TRANSITIONS / 4, |index| (index / 4, random.u32(..4), random.u32(..TRANSITIONS / 4))));
    time("random");
    bench.write("graph.aut", aut(TRANSITIONS + 1, |index| (index, u32::from(index % 1000 == 0), index + 1)));
    time("chains of 999 internal steps");
    bench.write("graph.aut", aut(TRANSITIONS + 1, |index| (index / 2, random.u32(..3), index + 1)));
    time("tree");
}

pub fn networks(bench: &Bench) {
    heading(&["Network", "States of the view", "From start to end"]);
    let cells = (0..60).map(|index| format!("Cell[m{index}/put, m{}/get]", index + 1)).join(" | ");
    let chain = format!(
        "Cell = put.'get.Cell;\nChain = ({cells}) \\ {{{}}};",
        (1..60).map(|index| format!("m{index}")).join(", ")
    );
    let cases = [
        ("chain of 60 buffers, 2^60 states", chain, ""),
        ("scheduler of 50 cells, 8 × 10^16 states", scheduler(50).text(), "--show a0,a1,b0"),
    ];
    for (name, text, options) in cases {
        bench.write("model.ccs", text);
        let run = bench.forsooth(&format!("view model.ccs --json {options}"));
        println!("| {name} | {} | {:.0} ms |", run.figure("states"), run.seconds * 1e3);
    }
}
