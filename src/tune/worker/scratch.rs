//! The scratch folder that a pool's workers on one machine share.
//!
//! Each holds a shared lock on it. A folder that nobody has locked is abandoned, whether its last
//! user has left or was killed.

use std::fs::{self, DirBuilder, File};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

const PREFIX: &str = "cortune-work-";
const ONLY_OWNER: u32 = 0o700;

pub struct Scratch {
    pub shared: PathBuf,
    /// This worker's folder inside it.
    pub own: PathBuf,
    lock: File,
}

impl Scratch {
    /// Enters the scratch folder `name` within the folder `place`.
    pub fn join(place: &Path, name: &str) -> Result<Self> {
        let is_plain = name.chars().all(|character| character.is_ascii_alphanumeric());
        ensure!(is_plain, "'{name}' is not the name of a scratch folder");
        let shared = place.canonicalize()?.join(format!("{PREFIX}{name}"));
        let lock = lock(&shared).with_context(|| format!("cannot use {}", shared.display()))?;
        let own = tempfile::Builder::new().prefix("w").tempdir_in(&shared)?.keep();
        Ok(Self { shared, own, lock })
    }

    pub fn leave(self) {
        remove(&self.own);
        drop(self.lock);
        self.shared.parent().into_iter().for_each(remove_abandoned);
    }
}

fn lock(folder: &Path) -> Result<File> {
    // The folder can be removed as abandoned at any time before the lock is held.
    loop {
        match DirBuilder::new().mode(ONLY_OWNER).create(folder) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error.into()),
            _ => {}
        }
        let file = match File::open(folder) {
            Err(error) if error.kind() == ErrorKind::NotFound && !folder.is_symlink() => continue,
            opened => opened?,
        };
        file.lock_shared()?;
        if file.metadata()?.nlink() > 0 {
            ensure!(is_ours(folder), "it is not a folder of this user");
            return Ok(file);
        }
    }
}

fn is_ours(folder: &Path) -> bool {
    let user = rustix::process::geteuid().as_raw();
    folder.symlink_metadata().is_ok_and(|found| found.is_dir() && found.uid() == user)
}

/// Removes this user's scratch folders in `place` that nobody uses.
pub fn remove_abandoned(place: &Path) {
    let entries = fs::read_dir(place).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)) {
        let folder = entry.path();
        if is_ours(&folder)
            && let Ok(lock) = File::open(&folder)
            && lock.try_lock().is_ok()
        {
            remove(&folder);
        }
    }
}

/// Removes a folder, even one in which a build or a program has left read-only folders.
pub fn remove(folder: &Path) {
    if fs::remove_dir_all(folder).is_err() && folder.exists() {
        _ = Command::new("chmod").args(["-R", "u+rwX"]).arg(folder).stderr(Stdio::null()).status();
        _ = fs::remove_dir_all(folder);
    }
}

/// Makes `folder` anew.
pub fn empty(folder: PathBuf) -> Result<PathBuf> {
    remove(&folder);
    fs::create_dir(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    Ok(folder)
}
