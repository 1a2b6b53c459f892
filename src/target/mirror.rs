//! A stand-in for the current folder, in which a program finds all that it would find there, and
//! changes only copies.
//!
//! It starts as a link to the root. Folders on the way down are replaced by real ones that hold a
//! link to each entry, and files by copies. What stays a link is read-only in the sandbox.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

use crate::config::reads;

/// The current folder may be a whole home. Nearest first, only so much of it is copied, besides
/// the files that the arguments name.
const MOST_ENTRIES: usize = 4096;
const MOST_BYTES: u64 = 256 << 20;

pub struct Mirror {
    root: PathBuf,
}

impl Mirror {
    /// Makes one at the new path `root`, for a program with these arguments.
    pub fn new(root: PathBuf, arguments: &[impl AsRef<OsStr>]) -> Result<Self> {
        let (mirror, here) = (Self { root }, std::env::current_dir()?);
        let fill = || -> Result<()> {
            symlink("/", &mirror.root)?;
            mirror.open_up(&here)?;
            for path in arguments.iter().flat_map(|word| reads::paths_in(word.as_ref())) {
                mirror.prepare(&here.join(path))?;
            }
            mirror.copy_nearest(here.clone())
        };
        fill().with_context(|| format!("cannot make a scratch copy of {}", here.display()))?;
        Ok(mirror)
    }

    /// What stands for an absolute path.
    pub fn image(&self, path: &Path) -> PathBuf {
        let mut inside = PathBuf::new();
        for part in path.components() {
            match part {
                Component::Normal(name) => inside.push(name),
                // As in the real root, `..` leads no higher.
                Component::ParentDir => _ = inside.pop(),
                _ => {}
            }
        }
        self.root.iter().chain(&inside).collect()
    }

    /// Whether an absolute path is one whose image a program can write to.
    pub fn covers(path: &Path) -> bool {
        let folder = path.parent().filter(|folder| folder.parent().is_some());
        path.is_absolute() && !is_special(path) && folder.is_some_and(Path::is_dir)
    }

    /// Lets a file be written, whether it exists or not.
    fn prepare(&self, path: &Path) -> Result<()> {
        if let Some(folder) = path.parent().filter(|_| Self::covers(path)) {
            self.open_up(folder)?;
            self.copy(path)?;
        }
        if path.is_dir() && Self::covers(path) { self.open_up(path) } else { Ok(()) }
    }

    fn copy_nearest(&self, start: PathBuf) -> Result<()> {
        let (mut waiting, mut entries, mut bytes) = (VecDeque::from([start]), 0, 0);
        while let Some(folder) = waiting.pop_front().filter(|_| entries < MOST_ENTRIES) {
            self.open_up(&folder)?;
            for path in children(&folder).into_iter().take(MOST_ENTRIES) {
                entries += 1;
                let Ok(found) = path.metadata() else { continue };
                if path.canonicalize().is_ok_and(|real| is_special(&real)) {
                    continue;
                }
                if found.is_dir() && !path.ends_with(".git") && !self.root.starts_with(&path) {
                    waiting.push_back(path);
                } else if found.is_file() && bytes + found.len() <= MOST_BYTES {
                    bytes += found.len();
                    self.copy(&path)?;
                }
            }
        }
        Ok(())
    }

    /// Makes real folders of `folder` and all above it.
    fn open_up(&self, folder: &Path) -> Result<()> {
        if let Some(parent) = folder.parent() {
            self.open_up(parent)?;
        }
        let image = self.image(folder);
        if image.is_symlink() {
            fs::remove_file(&image)?;
        } else if image.exists() {
            return Ok(());
        }
        fs::create_dir(&image)?;
        Ok(children(folder).iter().try_for_each(|path| symlink(path, self.image(path)))?)
    }

    /// Replaces the link to a file that can be read. Its folder must have been opened up.
    fn copy(&self, file: &Path) -> Result<()> {
        let image = self.image(file);
        let Some(Ok(mut original)) =
            (image.is_symlink() && file.is_file()).then(|| File::open(file))
        else {
            return Ok(());
        };
        fs::remove_file(&image)?;
        let (mut copy, found) = (File::create_new(image)?, original.metadata()?);
        std::io::copy(&mut original, &mut copy)?;
        copy.set_modified(found.modified()?)?;
        Ok(copy.set_permissions(found.permissions())?)
    }
}

/// Whether the kernel makes up what a path holds, so that reading it may fail or never end.
fn is_special(path: &Path) -> bool {
    ["/dev", "/proc", "/sys"].iter().any(|it| path.starts_with(it)) && !path.starts_with("/dev/shm")
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
