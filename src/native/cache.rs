//! The user's folder of compiled models.
//!
//! An entry is named for its key and its contents, and arrives by renaming. So runs may share the
//! folder without locks, and a damaged entry is never loaded.

use std::cmp::Reverse;
use std::fs::{self, DirBuilder, DirEntry, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use itertools::Itertools;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

const MOST_ENTRIES: usize = 500;
const MOST_BYTES: u64 = 200 << 20;
/// A scratch folder this old belongs to a run that was killed.
const ABANDONED_AFTER: Duration = Duration::from_hours(24);

pub struct Cache {
    folder: PathBuf,
}

pub fn digest(parts: &[&[u8]]) -> String {
    let hash = parts.iter().fold(Sha256::new(), Sha256::chain_update).finalize();
    hash[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Cache {
    pub fn open() -> io::Result<Self> {
        let chosen = std::env::var_os("FORSOOTH_CACHE").filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let root = chosen.or_else(|| Some(dirs::cache_dir()?.join("forsooth")));
        let root = root.ok_or_else(|| io::Error::other("there is no cache folder: set FORSOOTH_CACHE"))?;
        let folder = std::path::absolute(root.join("compiled-models"))?;
        create_private(&folder).map_err(|error| {
            io::Error::other(format!("cannot use {} (FORSOOTH_CACHE moves it): {error}", folder.display()))
        })?;
        Ok(Self { folder })
    }

    pub fn scratch(&self) -> io::Result<TempDir> {
        tempfile::Builder::new().prefix("scratch-").tempdir_in(&self.folder)
    }

    pub fn find(&self, key: &str) -> Option<PathBuf> {
        let named = self.entries().filter(|entry| entry.file_name().to_string_lossy().starts_with(key));
        let found =
            named.map(|entry| entry.path()).find(|path| self.place(key, path).is_ok_and(|place| place == *path))?;
        // The time only decides what is evicted first.
        let _ = File::open(&found).and_then(|file| file.set_modified(SystemTime::now()));
        Some(found)
    }

    pub fn keep(&self, key: &str, library: &Path) -> io::Result<PathBuf> {
        self.evict();
        let place = self.place(key, library)?;
        fs::rename(library, &place)?;
        Ok(place)
    }

    /// Where a library with these contents belongs.
    fn place(&self, key: &str, library: &Path) -> io::Result<PathBuf> {
        Ok(self.folder.join(format!("{key}-{}.{}", digest(&[&fs::read(library)?]), std::env::consts::DLL_EXTENSION)))
    }

    fn entries(&self) -> impl Iterator<Item = DirEntry> {
        fs::read_dir(&self.folder).into_iter().flatten().flatten()
    }

    /// Another run may be removing the same entries, so failures mean nothing.
    fn evict(&self) {
        let entries = self.entries().filter_map(|entry| Some((entry.metadata().ok()?, entry.path())));
        let mut bytes = 0;
        for (index, (metadata, path)) in
            entries.sorted_by_key(|(metadata, _)| Reverse(metadata.modified().ok())).enumerate()
        {
            let age = metadata.modified().ok().and_then(|time| time.elapsed().ok());
            bytes += metadata.len();
            if metadata.is_dir() && age > Some(ABANDONED_AFTER) {
                let _ = fs::remove_dir_all(path);
            } else if index >= MOST_ENTRIES || bytes > MOST_BYTES {
                let _ = fs::remove_file(path);
            }
        }
    }
}

/// We run what is in the folder, so nobody else may have put it there.
#[cfg(unix)]
fn create_private(folder: &Path) -> io::Result<()> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let metadata = fs::metadata(folder)?;
    if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other("other users can write to it"));
    }
    Ok(())
}

#[cfg(not(unix))]
fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).create(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_is_bounded_and_ignores_damaged_entries() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().into() };
        let keep = |key: &str| {
            let scratch = cache.scratch().unwrap();
            fs::write(scratch.path().join("library"), key).unwrap();
            cache.keep(key, &scratch.path().join("library")).unwrap()
        };
        for number in 0..MOST_ENTRIES + 20 {
            keep(&format!("{number:04}"));
        }
        assert!(cache.entries().count() <= MOST_ENTRIES + 1);

        let entry = keep("last");
        assert_eq!(cache.find("last"), Some(entry.clone()));
        fs::write(entry, "la").unwrap();
        assert_eq!(cache.find("last"), None);
    }
}
