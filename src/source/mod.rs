//! Source files, places in them, and the messages that point at those places.

mod diagnostic;
pub mod parsing;
pub mod tokens;

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use codespan_reporting::files::{Files, SimpleFiles};
use serde::Serialize;

pub use diagnostic::{Diagnostic, nearest};

/// The size of the largest file that is read, unless its language says otherwise.
pub const MAX_FILE_BYTES: u64 = 16 << 20;

/// One file among the [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(u32);

/// A run of bytes in a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(file: FileId, range: Range<usize>) -> Self {
        Self { file, start: range.start as u32, end: range.end as u32 }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A span as a person looks it up.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Position {
    pub file: String,
    pub line: usize,
    pub column: usize,
}

impl std::fmt::Display for Position {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// All the text that one run has read.
#[derive(Debug, Default)]
pub struct Sources {
    files: SimpleFiles<String, String>,
    /// The real path of each file that was read from the disk.
    paths: Vec<PathBuf>,
}

impl Sources {
    /// Adds text that is already in memory, under the name that messages will give it.
    pub fn add(&mut self, name: impl Into<String>, text: impl Into<String>) -> FileId {
        FileId(self.files.add(name.into(), text.into()) as u32)
    }

    pub fn read(&mut self, path: &Path) -> Result<FileId, Diagnostic> {
        self.read_up_to(path, MAX_FILE_BYTES)
    }

    pub fn read_up_to(&mut self, path: &Path, limit: u64) -> Result<FileId, Diagnostic> {
        let name = path.display().to_string();
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
            .map_err(|error| Diagnostic::new(format!("cannot read {name}: {error}")))?;
        if bytes.len() as u64 > limit {
            return Err(Diagnostic::new(format!("{name} is larger than the limit of {} MiB", limit >> 20)));
        }
        self.paths.extend(path.canonicalize());
        Ok(self.add(name, encoding_rs::UTF_8.decode(&bytes).0))
    }

    pub fn has_read(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| self.paths.contains(&path))
    }

    pub fn text(&self, file: FileId) -> &str {
        self.files.source(file.0 as usize).unwrap_or_default()
    }

    /// A file's name as it was given.
    pub fn path(&self, file: FileId) -> PathBuf {
        self.files.name(file.0 as usize).unwrap_or_default().into()
    }

    /// A file's name without its folder and its extension.
    pub fn stem(&self, file: FileId) -> String {
        self.path(file).file_stem().unwrap_or_default().to_string_lossy().into()
    }

    pub fn whole(&self, file: FileId) -> Span {
        Span::new(file, 0..self.text(file).len())
    }

    /// The text of a span on one line, with each run of white space made one space.
    pub fn quote(&self, span: Span) -> String {
        let text = self.text(span.file).get(span.range()).unwrap_or_default();
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// As [`Self::quote`], but cut short if it is long.
    pub fn excerpt(&self, span: Span) -> String {
        const LONGEST: usize = 100;
        let text = self.quote(Span {
            end: self.text(span.file).floor_char_boundary(span.end.min(span.start + 2000) as usize) as u32,
            ..span
        });
        text.char_indices().nth(LONGEST).map_or(text.clone(), |(cut, _)| format!("{} ...", &text[..cut]))
    }

    /// The text of the line that a position is in.
    pub fn line(&self, position: &Position) -> &str {
        let mut files = (0..).map_while(|id| self.files.get(id).ok());
        let text = files.find(|file| *file.name() == position.file).map(|file| file.source());
        text.and_then(|text| text.lines().nth(position.line - 1)).unwrap_or_default()
    }

    pub fn position(&self, span: Span) -> Position {
        let file = span.file.0 as usize;
        let location = self.files.location(file, span.start as usize).ok();
        Position {
            file: self.files.name(file).unwrap_or_default(),
            line: location.map_or(1, |location| location.line_number),
            column: location.map_or(1, |location| location.column_number),
        }
    }
}
