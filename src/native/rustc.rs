//! Runs the Rust compiler.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

/// The code is for the compiler's own target, with no instructions particular to this processor.
pub const FLAGS: [&str; 8] = [
    "--edition=2021",
    "--crate-type=cdylib",
    "--cap-lints=allow",
    "-Copt-level=2",
    "-Cpanic=abort",
    "-Cstrip=symbols",
    "-Cembed-bitcode=no",
    "-Ccodegen-units=1",
];

pub struct Rustc<'r> {
    /// An empty folder to run in, so that no `rust-toolchain` file beside a model has a say.
    pub folder: &'r Path,
    pub cancelled: &'r dyn Fn() -> bool,
}

impl Rustc<'_> {
    /// Names the compiler and the kind of processor that it compiles for.
    pub fn version(&self) -> io::Result<Vec<u8>> {
        self.run(&["-vV"])
    }

    pub fn build(&self, source: &str) -> io::Result<PathBuf> {
        let library = format!("model.{}", std::env::consts::DLL_EXTENSION);
        fs::write(self.folder.join("model.rs"), source)?;
        self.run(&[&FLAGS[..], &["model.rs", "-o", &library]].concat())?;
        Ok(self.folder.join(library))
    }

    fn run(&self, arguments: &[&str]) -> io::Result<Vec<u8>> {
        let log = self.folder.join("output.txt");
        let output = File::create(&log)?;
        let mut child = Command::new("rustc")
            .args(arguments)
            .current_dir(self.folder)
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output)
            .spawn()
            .map_err(|error| io::Error::other(format!("cannot run rustc: {error}")))?;
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            if (self.cancelled)() {
                child.kill()?;
                child.wait()?;
                return Err(io::ErrorKind::Interrupted.into());
            }
            std::thread::sleep(Duration::from_millis(1));
        };
        let output = fs::read(log)?;
        if status.success() {
            return Ok(output);
        }
        let output = String::from_utf8_lossy(&output);
        Err(io::Error::other(format!("rustc failed ({status}): {}", output.lines().next().unwrap_or_default())))
    }
}
