//! The files that a run finds in its scratch folder.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result, ensure};
use tar::{Builder, EntryType, Header};

use super::Run;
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
    let relative = run.fetched.iter().filter(|name| name.is_relative());
    for name in run.sent.iter().map(|(_, name)| name).chain(relative) {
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
        header.set_mtime(0);
        header.set_uid(0);
        header.set_gid(0);
        archive.append_data(&mut header, Path::new(".").join(&entry.name), &contents[..])?;
    }
    Ok(archive.into_inner()?)
}

/// Makes `folder`, with what `run` sends. Those files have the time zero until they are written to.
pub fn fill(folder: &Path, run: &Run) -> Result<()> {
    fs::create_dir_all(folder)?;
    for entry in entries(run)? {
        let path = folder.join(&entry.name);
        let Some(source) = &entry.source else {
            fs::create_dir_all(path)?;
            continue;
        };
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::copy(source, &path).with_context(|| format!("cannot copy {}", source.display()))?;
        fs::set_permissions(&path, Permissions::from_mode(entry.mode))?;
        File::open(path)?.set_modified(UNIX_EPOCH)?;
    }
    Ok(())
}
