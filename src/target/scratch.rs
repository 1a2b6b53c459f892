//! The files that a run finds in its scratch folder, and those that it leaves there.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result, ensure};
use tar::{Builder, EntryType, Header};

use super::{Measurement, Output, Run};
use crate::config::stays_inside;

/// Deeper than this, a folder is taken to hold a link to itself.
const MOST_DEPTH: usize = 32;
/// A copy is ours to read and change, whatever the original allows.
const OWNER_READS_AND_WRITES: u32 = 0o600;
const OWNER_EXECUTES: u32 = 0o100;

/// A file or a folder to be put into the scratch folder.
struct Entry {
    /// Its path there.
    name: PathBuf,
    mode: u32,
    /// None for a folder.
    source: Option<PathBuf>,
}

/// Everything that `run` sends, each folder before its contents.
fn entries(run: &Run) -> Result<Vec<Entry>> {
    for name in run.sent.iter().map(|(_, name)| name).chain(&run.fetched) {
        ensure!(stays_inside(name), "{} is not a path inside the working folder", name.display());
    }
    let mut entries = Vec::new();
    for (source, name) in &run.sent {
        add(source, name, &mut entries)
            .with_context(|| format!("cannot send {}", source.display()))?;
    }
    Ok(entries)
}

fn add(source: &Path, name: &Path, entries: &mut Vec<Entry>) -> Result<()> {
    ensure!(name.components().count() <= MOST_DEPTH, "it is over {MOST_DEPTH} folders deep");
    let found = source.metadata()?;
    let mode = found.permissions().mode() & OWNER_EXECUTES | OWNER_READS_AND_WRITES;
    let file = (!found.is_dir()).then(|| source.to_owned());
    entries.push(Entry { name: name.to_owned(), mode, source: file });
    if found.is_dir() {
        let children = fs::read_dir(source)?.map(|child| Ok(child?.file_name()));
        let mut children = children.collect::<Result<Vec<_>>>()?;
        children.sort();
        for child in children {
            add(&source.join(&child), &name.join(&child), entries)?;
        }
    }
    Ok(())
}

/// What `run` sends as a tar archive, which is the same for the same files. Empty if there are none.
pub fn archive(run: &Run) -> Result<Vec<u8>> {
    let entries = entries(run)?;
    if entries.is_empty() {
        return Ok(Vec::new());
    }
    let mut archive = Builder::new(Vec::new());
    for entry in entries {
        let mut header = Header::new_gnu();
        let mut contents = Vec::new();
        match &entry.source {
            Some(file) => {
                contents =
                    fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
            }
            None => header.set_entry_type(EntryType::Directory),
        }
        header.set_size(contents.len() as u64);
        header.set_mode(entry.mode);
        header.set_uid(0);
        header.set_gid(0);
        archive.append_data(&mut header, Path::new(".").join(&entry.name), &contents[..])?;
    }
    Ok(archive.into_inner()?)
}

/// Measures `run` on the emulator, in a scratch folder that is then removed.
pub fn emulate(run: Run) -> Result<(Output, Measurement)> {
    let folder = tempfile::Builder::new().prefix("cortune-run-").tempdir()?;
    for entry in entries(&run)? {
        let path = folder.path().join(&entry.name);
        let Some(source) = &entry.source else {
            fs::create_dir_all(path)?;
            continue;
        };
        fs::create_dir_all(path.parent().unwrap_or(folder.path()))?;
        fs::copy(source, &path).with_context(|| format!("cannot copy {}", source.display()))?;
        fs::set_permissions(&path, Permissions::from_mode(entry.mode))?;
        File::open(path)?.set_modified(UNIX_EPOCH)?;
    }
    let run = run.current_dir(folder.path());
    let (mut output, measurement) = run.measure()?;
    let mut names = run.fetched.clone();
    if run.fetches_all {
        add_written(folder.path(), Path::new(""), &mut names)?;
    }
    for name in &names {
        let path = folder.path().join(name);
        if path.is_file() {
            output.files.insert(name.clone(), fs::read(path)?);
        }
    }
    Ok((output, measurement))
}

/// Adds the files below `inner` in a scratch folder, but not those sent there and left as they were.
fn add_written(folder: &Path, inner: &Path, names: &mut Vec<PathBuf>) -> Result<()> {
    for entry in fs::read_dir(folder.join(inner))? {
        let entry = entry?;
        let (name, found) = (inner.join(entry.file_name()), entry.metadata()?);
        if found.is_dir() {
            add_written(folder, &name, names)?;
        } else if found.is_file() && found.modified()? != UNIX_EPOCH {
            names.push(name);
        }
    }
    Ok(())
}
