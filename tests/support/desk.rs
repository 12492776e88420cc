//! The command line, run in a folder of its own.

use std::fs;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// A folder of one's own, with a cache in it.
pub struct Desk(pub TempDir);

pub struct Outcome {
    pub status: i32,
    pub output: String,
    pub messages: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code().unwrap(), output: text(output.stdout), messages: text(output.stderr) }
    }
}

impl Outcome {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.output).unwrap_or_else(|_| panic!("{}{}", self.output, self.messages))
    }

    pub fn verdicts(&self) -> Vec<String> {
        self.json()["checks"]
            .as_array()
            .unwrap()
            .iter()
            .map(|check| check["verdict"].as_str().unwrap().into())
            .collect()
    }
}

impl Desk {
    pub fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        for example in super::example_files() {
            fs::copy(&example, desk.0.path().join(example.file_name().unwrap())).unwrap();
        }
        desk
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_forsooth"));
        command
            .args(super::words(arguments))
            .current_dir(self.0.path())
            .env("FORSOOTH_CACHE", self.0.path().join("cache"));
        command
    }

    /// Runs a command with a script on its standard input.
    pub fn converse(&self, arguments: &str, script: &str) -> Outcome {
        self.write("script", script);
        self.command(arguments).stdin(fs::File::open(self.0.path().join("script")).unwrap()).output().unwrap().into()
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        self.command(arguments).output().unwrap().into()
    }
}
