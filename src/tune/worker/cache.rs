//! Files that the workers on one machine make once and share.

use std::cell::Cell;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::Serialize;

use super::scratch;
use crate::config::cache;

/// What a bounded cache is cut back to, least recently used first.
const MOST_BYTES: u64 = 256 << 20;
/// A small file is counted as this, which also bounds their number.
const LEAST_ENTRY_BYTES: u64 = 64 << 10;
/// A worker looks at the size once for this many entries that it adds.
const ADDITIONS_PER_TRIM: u32 = 64;

#[derive(Clone)]
pub struct Cache {
    folder: PathBuf,
    is_bounded: bool,
    additions: Cell<u32>,
}

/// What to do about an entry that another worker is making.
#[derive(Clone, Copy, PartialEq)]
pub enum Patience {
    Wait,
    Skip,
}

/// The name of the entry that is made from `inputs`.
pub fn key(inputs: &impl Serialize) -> Result<String> {
    Ok(cache::hash(serde_json::to_vec(inputs)?))
}

impl Cache {
    pub fn open(folder: PathBuf, is_bounded: bool) -> Result<Self> {
        fs::create_dir_all(&folder)?;
        Ok(Self { folder, is_bounded, additions: Cell::new(0) })
    }

    /// Puts the entry `key` at `path`, where `make` writes it if nobody has. Returns false if it
    /// was skipped.
    pub fn fetch(
        &self,
        key: &str,
        path: &Path,
        patience: Patience,
        make: impl FnOnce() -> Result<()>,
    ) -> Result<bool> {
        let entry = self.folder.join(key);
        // A link stays good when the entry is dropped.
        let link = || fs::hard_link(&entry, path).and_then(|()| mark_used(path)).is_ok();
        if link() {
            return Ok(true);
        }
        let lock_path = entry.with_extension("lock");
        let lock = File::create(&lock_path)?;
        match patience {
            Patience::Wait => lock.lock()?,
            Patience::Skip if lock.try_lock().is_err() => return Ok(false),
            Patience::Skip => {}
        }
        let made = if link() { Ok(()) } else { make().map(|()| self.add(path, &entry)) };
        _ = fs::remove_file(lock_path);
        made.map(|()| true)
    }

    /// An entry that is a folder, for a tool with a cache of its own. It stays while the result
    /// is held.
    pub fn subfolder(&self, key: &str) -> Result<(PathBuf, File)> {
        let entry = self.folder.join(key);
        self.count_addition();
        loop {
            fs::create_dir_all(&entry)?;
            let Ok(lock) = File::open(&entry) else { continue };
            lock.lock_shared()?;
            if mark_used(&entry).is_ok() {
                return Ok((entry, lock));
            }
        }
    }

    fn add(&self, path: &Path, entry: &Path) {
        // If this fails, the entry is only made again.
        _ = fs::hard_link(path, entry);
        self.count_addition();
    }

    fn count_addition(&self) {
        self.additions.set(self.additions.get() + 1);
        if self.is_bounded && self.additions.get().is_multiple_of(ADDITIONS_PER_TRIM) {
            self.trim(MOST_BYTES);
        }
    }

    fn trim(&self, most_bytes: u64) {
        let mut entries: Vec<_> = contents(&self.folder)
            .filter_map(|(path, found)| Some((found.modified().ok()?, size(&path, &found), path)))
            .collect();
        entries.sort_unstable_by(|one, other| other.cmp(one));
        let mut total = 0;
        for (_, bytes, path) in entries {
            total += bytes;
            if total > most_bytes
                && let Ok(lock) = File::open(&path)
                && lock.try_lock().is_ok()
                && fs::remove_file(&path).is_err()
            {
                scratch::remove(&path);
            }
        }
    }
}

fn mark_used(path: &Path) -> std::io::Result<()> {
    File::open(path)?.set_modified(SystemTime::now())
}

fn contents(folder: &Path) -> impl Iterator<Item = (PathBuf, fs::Metadata)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?)))
}

fn size(path: &Path, found: &fs::Metadata) -> u64 {
    let inside = if found.is_dir() { contents(path).map(|(_, file)| file.len()).sum() } else { 0 };
    (found.len() + inside).max(LEAST_ENTRY_BYTES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_are_made_once_and_the_least_recently_used_go_first() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::open(folder.path().join("cache"), true).unwrap();
        let had_to_make = |key: &str| {
            let (path, mut made) = (folder.path().join("file"), false);
            _ = fs::remove_file(&path);
            let make = || {
                made = true;
                Ok(fs::write(&path, key)?)
            };
            cache.fetch(key, &path, Patience::Wait, make).unwrap();
            assert_eq!(fs::read_to_string(path).unwrap(), key);
            made
        };
        assert_eq!(["a", "b", "c", "a"].map(had_to_make), [true, true, true, false]);
        cache.trim(2 * LEAST_ENTRY_BYTES);
        assert_eq!(["a", "c", "b"].map(had_to_make), [false, false, true]);
    }
}
