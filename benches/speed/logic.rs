//! Temporal properties: LTL beside Spin, and games beside our own plain search.

use forsooth::report::grouped;

use crate::bench::{Bench, Run, heading};
use crate::families::{philosophers, scheduler, scheduler_in_promela};

const CHECK: &str = "check model.ccs --exact --engine native --json";

/// On one thread, and on two.
fn check(bench: &Bench, options: &str) -> [Run; 2] {
    [1, 2].map(|threads| bench.forsooth(&format!("{CHECK} {options} --threads {threads}")))
}

pub fn ltl(bench: &Bench) {
    heading(&["LTL that holds", "States", "Spin", "Forsooth", "Faster", "Two threads"]);
    bench.write("model.ccs", scheduler(18).text());
    let formulas = [
        ("G F Ready0 = Ready0", "[] <> cell0@ready"),
        ("G (Idle1 = Ready1 -> F Idle2 = Ready2)", "[] (cell1@ready -> <> cell2@ready)"),
    ];
    for (ours, spins) in formulas {
        bench.write("model.pml", format!("{}ltl {{ {spins} }}\n", scheduler_in_promela(18)));
        let [run, two] = check(bench, &format!("--ltl '{ours}'"));
        bench.run("spin -o1 -o2 -o3 -a model.pml && cc -O2 -w -DNOFAIR -DNOREDUCE -o pan pan.c");
        let states = run.figure("states");
        let spin = bench.run(&format!("./pan -a -n -w{} -m{}", states.ilog2() + 2, 4 * states));
        assert!(spin.output.contains("errors: 0") && !spin.output.contains("too small"), "{}", spin.output);
        println!(
            "| `{ours}` | {} | {:.1} s | {:.2} s | {:.1} times | {:.2} s |",
            grouped(states),
            spin.seconds,
            run.seconds,
            spin.seconds / run.seconds,
            two.seconds
        );
    }
}

pub fn games(bench: &Bench) {
    heading(&["Formula that holds", "Plain search", "Formula", "Times as long", "Two threads"]);
    bench.write("model.ccs", scheduler(18).text());
    let [plain, _] = check(bench, "");
    let formulas = [
        ("mu", "max X. <->tt && [-]X"),
        ("mu", "[true*.a1] min Y. <->tt && [-b1]Y"),
        ("ctl", "AG EF <a0>tt"),
        ("ctl", "AG (Idle1 = Ready1 -> AF Idle2 = Ready2)"),
    ];
    for (logic, formula) in formulas {
        let [run, two] = check(bench, &format!("--{logic} '{formula}'"));
        println!(
            "| `{formula}` | {:.2} s | {:.2} s | {:.1} | {:.2} s |",
            plain.seconds,
            run.seconds,
            run.seconds / plain.seconds,
            two.seconds
        );
    }
    // It has 3^26 states.
    bench.write("model.ccs", philosophers(27).text());
    let near = bench.forsooth("check model.ccs --mu '[true*]~<tau><tau><tau><tau>tt' >/dev/null; [ $? = 1 ]");
    println!("\nA formula that is refuted near the root of 27 philosophers takes {:.0} ms.", near.seconds * 1e3);
}
