//! Writes to the terminal and to files. A file or a folder appears whole or not at all.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::source::Diagnostic;

/// Writes to a file, or with none to standard output.
pub fn write(path: Option<&Path>, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Diagnostic> {
    match path {
        Some(path) => save(path, content).map_err(|error| cannot_write(path, &error)),
        None => match buffered(io::stdout().lock(), content) {
            // A reader that has closed the pipe wants no more, which is no error.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(cannot_write("the output".as_ref(), &error)),
            _ => Ok(()),
        },
    }
}

pub fn print(text: &str) -> Result<(), Diagnostic> {
    write(None, |out| out.write_all(text.as_bytes()))
}

/// Writes to standard error. If that fails, there is nobody left to tell.
pub fn tell(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Makes a folder with some files in it, unless it holds something already.
pub fn write_folder(path: &Path, files: &[(String, String)]) -> Result<(), Diagnostic> {
    if path.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        let error = Diagnostic::new(format!("{} is not empty, and its files could be lost", path.display()));
        return Err(error.hint("name a new folder with `-o`"));
    }
    let fill = || {
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let parent = path.parent().unwrap_or(&path);
        fs::create_dir_all(parent)?;
        let scratch = tempfile::tempdir_in(parent)?;
        let folder = scratch.path().join("project");
        for (name, text) in files {
            let file = folder.join(name);
            file.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(file, text)?;
        }
        fs::rename(folder, path)
    };
    fill().map_err(|error| cannot_write(path, &error))
}

fn cannot_write(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot write {}: {error}", path.display()))
}

fn buffered(out: impl Write, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    content(&mut out).and_then(|()| out.flush())
}

fn save(path: &Path, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    let existing = path.metadata().ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return buffered(fs::File::create(path)?, content);
    }
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new().make_in(folder, |name| fs::File::create_new(name))?;
    buffered(&mut file, content)?;
    existing.map_or(Ok(()), |metadata| file.as_file().set_permissions(metadata.permissions()))?;
    file.persist(path)?;
    Ok(())
}
