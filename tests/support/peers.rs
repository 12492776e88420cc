//! Spin and Rumur, run on a text. They and `cc` must be on the path.

use std::process::Command;

use tempfile::TempDir;

/// All that a shell command prints, whether or not it succeeds.
fn run(folder: &TempDir, command: &str) -> String {
    let output =
        Command::new("sh").args(["-c", &format!("({command}) 2>&1")]).current_dir(folder.path()).output().unwrap();
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn built(name: &str, text: &str, command: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), text).unwrap();
    let output = run(&folder, &format!("{command} && echo built"));
    assert!(output.ends_with("built\n"), "{output}\n{text}");
    folder
}

fn number_before(output: &str, words: &str) -> Option<u64> {
    output.rsplit_once(words)?.0.split_whitespace().last()?.parse().ok()
}

/// Spin's verifier, with every optimisation off.
pub struct Spin(TempDir);

impl Spin {
    pub fn new(text: &str) -> Self {
        Self(built(
            "model.pml",
            text,
            "spin -o1 -o2 -o3 -a model.pml && cc -w -DNOREDUCE -DSAFETY -DNOCLAIM -DVECTORSZ=8192 -o safety pan.c",
        ))
    }

    fn search(&self, command: &str) -> String {
        let output = run(&self.0, &format!("{command} -n -m400000 -w18"));
        assert!(!output.contains("too small"), "{output}");
        output
    }

    /// `None` if a run-time error stops the search.
    pub fn states(&self) -> Option<u64> {
        let output = self.search("./safety -A -E");
        number_before(&output, " states, stored")
            .filter(|_| output.contains("errors: 0") && !self.search("./safety -E").contains("invalid array index"))
    }

    /// Whether a check of ours holds, by its name.
    pub fn holds(&self, check: &str, is_fair: bool) -> bool {
        let fair = if is_fair { "-f" } else { "" };
        let build = |name, flags| {
            format!(
                "([ -x {name} ] || cc -w -DNOREDUCE -DNFAIR=3 -DVECTORSZ=8192 {flags} -o {name} pan.c) && ./{name} {fair}"
            )
        };
        let output = self.search(&match check {
            "deadlock" => "./safety -A".into(),
            "assertions" => "./safety -E".into(),
            "progress" => build("progress", "-DNP") + " -l",
            "acceptance" => build("acceptance", "-DNOCLAIM") + " -a",
            "never" => build("claims", "") + " -a",
            formula => build("claims", "") + " -a -N " + formula,
        });
        output.contains("errors: 0")
    }
}

/// The number of states if Rumur finds nothing wrong, with no symmetry reduction.
pub fn rumur(text: &str, options: &str) -> Option<u64> {
    let build = format!(
        "rumur --threads 1 --symmetry-reduction off {options} -o verifier.c model.m && cc -w -std=c11 -mcx16 -o verifier verifier.c -lpthread"
    );
    let output = run(&built("model.m", text, &build), "./verifier && echo passed");
    number_before(&output, " states, ").filter(|_| output.ends_with("passed\n"))
}
