//! Notices an edit of any file that a search reads.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::config::reads;

/// A file's inode, length and time of last change. Unlike its contents, that also shows an edit
/// which has been undone since a compiler read it.
type Stamp = Option<(u64, u64, i64, i64)>;

/// Files as they were at the start.
pub struct Watch(Vec<(PathBuf, Stamp)>);

impl Watch {
    /// Watches files, and folders with all that they hold.
    pub fn start(paths: &[PathBuf]) -> Self {
        let files: Vec<_> = paths.iter().flat_map(|path| reads::with_contents(path)).collect();
        reads::note(&files);
        Self(files.into_iter().map(|path| (path.clone(), stamp(&path))).collect())
    }

    /// Fails if any has been touched.
    pub fn check(&self) -> Result<()> {
        match self.0.iter().find(|(path, first)| stamp(path) != *first) {
            Some((path, _)) => bail!(
                "{} has changed meanwhile; undo that, or the results start afresh",
                path.display()
            ),
            None => Ok(()),
        }
    }
}

fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().map(|found| (found.ino(), found.len(), found.ctime(), found.ctime_nsec()))
}
