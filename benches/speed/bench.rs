//! Runs and times commands in a scratch folder.

use std::process::Command;
use std::time::Instant;

pub struct Bench(tempfile::TempDir);

pub struct Run {
    pub seconds: f64,
    pub peak_bytes: f64,
    pub output: String,
}

impl Run {
    pub fn figure(&self, name: &str) -> u64 {
        serde_json::from_str::<serde_json::Value>(&self.output).unwrap()[name].as_u64().unwrap()
    }
}

/// Prints a table's heading. All columns but the first are numbers.
pub fn heading(columns: &[&str]) {
    println!("| {} |\n|---|{}", columns.join(" | "), "--:|".repeat(columns.len() - 1));
}

impl Bench {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    pub fn run(&self, command: &str) -> Run {
        let (folder, started) = (self.0.path(), Instant::now());
        let mut timed = Command::new("/usr/bin/time");
        timed.args(["-f", "%M", "-o", "peak", "sh", "-c", command]).env("FORSOOTH_CACHE", folder).current_dir(folder);
        let result = timed.output().expect("GNU time is installed");
        let seconds = started.elapsed().as_secs_f64();
        assert!(result.status.success(), "{command}: {}", String::from_utf8_lossy(&result.stderr));
        let kilobytes: f64 = std::fs::read_to_string(folder.join("peak")).unwrap().trim().parse().unwrap();
        Run { seconds, peak_bytes: kilobytes * 1024.0, output: String::from_utf8_lossy(&result.stdout).into_owned() }
    }

    pub fn once(&self, arguments: &str) -> Run {
        self.run(&format!("'{}' {arguments}", env!("CARGO_BIN_EXE_forsooth")))
    }

    /// The best of five, so the cache is warm.
    pub fn forsooth(&self, arguments: &str) -> Run {
        (0..5).map(|_| self.once(arguments)).min_by(|a, b| a.seconds.total_cmp(&b.seconds)).unwrap()
    }

    /// Spin's search of `model.pml` for deadlock and failed assertions. It must see so many states, and at
    /// most one more before them.
    pub fn spin(&self, states: u64) -> Run {
        self.run("spin -o1 -o2 -o3 -a model.pml && cc -O2 -w -DSAFETY -DNOCLAIM -DNOFAIR -DNOREDUCE -o pan pan.c");
        // Half of a rendezvous takes a place on the stack too.
        let result = self.run(&format!("./pan -n -w{} -m{}", states.ilog2() + 1, 2 * states));
        let same_states =
            [states, states + 1].iter().any(|count| result.output.contains(&format!(" {count} states, stored")));
        assert!(same_states && result.output.contains("errors: 0"), "not {states} states: {}", result.output);
        result
    }

    /// Rumur's search of `model.m` on one thread, with no reduction. It must see so many states.
    pub fn rumur(&self, states: u64) -> Run {
        self.run("rumur --threads 1 --symmetry-reduction off -o verifier.c model.m");
        self.run("cc -O3 -w -march=native -std=c11 -mcx16 -o verifier verifier.c -lpthread");
        let result = self.run("./verifier");
        assert!(result.output.contains(&format!("\t{states} states,")), "not {states} states: {}", result.output);
        result
    }
}
