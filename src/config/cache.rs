//! The user's cache folder, which any number of processes may fill at once.

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// The cache's root: `$CORTUNE_CACHE`, or `cortune` in the user's cache folder.
pub fn root() -> Result<PathBuf> {
    match std::env::var_os("CORTUNE_CACHE").filter(|path| !path.is_empty()) {
        Some(path) => Ok(std::path::absolute(path)?),
        None => Ok(dirs::cache_dir().context("no home folder; set CORTUNE_CACHE")?.join("cortune")),
    }
}

/// The folder `name` of the cache, created if need be.
pub fn folder(name: &str) -> Result<PathBuf> {
    let path = root()?.join(name);
    fs::create_dir_all(&path).with_context(|| {
        format!("cannot create {}; set CORTUNE_CACHE to a writable folder", path.display())
    })?;
    Ok(path)
}

/// A short name for `contents`.
pub fn hash(contents: impl AsRef<[u8]>) -> String {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(contents.as_ref()))
}

/// Returns the path of a file that is called `name` and holds `contents`.
pub fn unpack(name: &str, contents: &[u8]) -> Result<PathBuf> {
    unpack_as(&hash(contents), name, contents)
}

/// Like [`unpack`], for contents whose hash is already known.
pub fn unpack_as(hash: &str, name: &str, contents: &[u8]) -> Result<PathBuf> {
    let path = folder(&format!("files/{hash}"))?.join(name);
    if !path.metadata().is_ok_and(|found| found.len() == contents.len() as u64) {
        write_atomically(&path, contents)?;
    }
    Ok(path)
}

/// Replaces `path`, or the file that it links to, in one step, so that a reader or a failure never
/// meets half a file. The new file has the mode and, where that is allowed, the owner of the old.
pub fn write_atomically(path: &Path, contents: &[u8]) -> Result<()> {
    let write = || -> std::io::Result<()> {
        let former = path.metadata().ok();
        let path = match path.canonicalize() {
            Ok(real) if real.is_file() && !path.starts_with("/dev/fd") => real,
            // A rename would replace a device, a pipe or a link that leads nowhere yet.
            _ if path.symlink_metadata().is_ok() => return fs::write(path, contents),
            _ => path.to_owned(),
        };
        let mode = if former.is_some() { 0o600 } else { 0o666 };
        let mut file = tempfile::Builder::new()
            .permissions(Permissions::from_mode(mode))
            .tempfile_in(path.parent().unwrap_or(&path))?;
        file.write_all(contents)?;
        if let Some(former) = former {
            _ = fchown(&file, Some(former.uid()), None);
            _ = fchown(&file, None, Some(former.gid()));
            file.as_file().set_permissions(former.permissions())?;
            file.as_file().sync_all()?;
        }
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Waits for the lock `name` and holds it until the result is dropped.
pub fn lock(name: &str) -> Result<File> {
    let path = folder("locks")?.join(name);
    let file = File::create(&path).with_context(|| format!("cannot create {}", path.display()))?;
    file.lock().with_context(|| format!("cannot lock {}", path.display()))?;
    Ok(file)
}
