//! Runs the Rust compiler.

use std::env::consts::DLL_EXTENSION;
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
    /// An empty folder for its files, as an absolute path.
    pub folder: &'r Path,
    pub cancelled: &'r dyn Fn() -> bool,
}

impl Rustc<'_> {
    /// Names the compiler and the kind of processor that it compiles for.
    pub fn version(&self) -> io::Result<Vec<u8>> {
        self.run(Command::new("rustc").arg("-vV"))
    }

    pub fn build(&self, source: &str) -> io::Result<PathBuf> {
        let (input, library) = (self.folder.join("model.rs"), self.folder.join("model").with_extension(DLL_EXTENSION));
        let mut parts = parts(source);
        let mut root = parts.next().unwrap_or_default().to_owned();
        for (number, part) in parts.enumerate() {
            fs::write(self.folder.join(format!("part{number}.rs")), part)?;
            root += &format!("include!(\"part{number}.rs\");\n");
        }
        fs::write(&input, root)?;
        self.run(Command::new("rustc").args(FLAGS).arg(input).arg("-o").arg(&library))?;
        Ok(library)
    }

    fn run(&self, command: &mut Command) -> io::Result<Vec<u8>> {
        let log = self.folder.join("output.txt");
        let output = File::create(&log)?;
        // rustup obeys a `rust-toolchain` file in any folder above the current one. From the root, none
        // that came with a model has a say, wherever the cache is.
        let mut child = command
            .current_dir(self.folder.ancestors().last().unwrap_or(self.folder))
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

/// Cuts a source between its functions. For each needless bracket, one of rustc's lints copies all of the file that
/// comes before it, even if the lint is off. So the time for one file grows with the square of its size.
fn parts(mut source: &str) -> impl Iterator<Item = &str> {
    const BYTES: usize = 30_000;
    std::iter::from_fn(move || {
        let end =
            source.get(BYTES..).and_then(|rest| rest.find("\n#[inline")).map_or(source.len(), |at| BYTES + at + 1);
        let part;
        (part, source) = source.split_at(end);
        Some(part).filter(|part| !part.is_empty())
    })
}
