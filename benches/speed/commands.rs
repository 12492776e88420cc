//! Every other command, on a small input and on one that is ten times as large or more.

use crate::bench::{Bench, heading};
use crate::families::{philosophers_in_promela, scheduler};

/// Each is run on the files of either size.
const COMMANDS: [&str; 17] = [
    "compile model.tsl --to ir",
    "compile model.pml --to ir",
    "compile model.m --to ir",
    "compile model.ccs --to ir",
    "compile model.tsl --to smv",
    "compile model.tsl --to promela",
    "compile model.tsl --to murphi",
    "compile model.tsl --to cspm",
    "compile model.m --to smv",
    "compile ring.ccs --to aut -o ring.aut",
    "size ring.aut",
    "view ring.aut --show a0,a1,b0 --modulo strong --json",
    "view ring.aut --show a0,a1,b0 --json",
    "compare ring.aut ring.ccs --modulo weak",
    "compare ring.aut ring.ccs --refines failures",
    "check ring.ccs --mu 'max X. min Y. [a0]X && [-a0]Y'",
    "repl ring.ccs < script.txt",
];

fn write_inputs(bench: &Bench, members: usize, cells: usize) {
    let caches = include_str!("../../examples/cache-coherence.tsl").replace("N = 3", &format!("N = {members}"));
    bench.write("model.tsl", caches);
    bench
        .write("model.m", include_str!("../../examples/directory.m").replace("NODES: 3", &format!("NODES: {members}")));
    bench.write("model.pml", philosophers_in_promela(5 * members));
    bench.write("model.ccs", scheduler(5 * members).text());
    bench.write("ring.ccs", scheduler(cells).text());
    bench.write("script.txt", "size System\ndeadlocks System\ntab System AG EF <a0>tt\n");
}

pub fn small_and_large(bench: &Bench) {
    heading(&["Command", "Small", "Large"]);
    let [small, large] = [(5, 11), (50, 14)].map(|(members, cells)| {
        write_inputs(bench, members, cells);
        COMMANDS.map(|command| bench.forsooth(&format!("{command} > /dev/null")).seconds * 1e3)
    });
    for (command, small, large) in itertools::izip!(COMMANDS, small, large) {
        println!("| `{}` | {small:.0} ms | {large:.0} ms |", command.replace(" --json", ""));
    }
}
