//! Measures a program on the emulator where it can change nothing but a scratch folder:
//!
//! ```text
//! run/work/   the working folder, or in its place a mirror of the user's
//! root/       the emulator's root: links to the libraries, and stand-ins for absolute paths
//! denied      the paths that the sandbox kept it from
//! ```

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::Result;
use walkdir::WalkDir;

use super::mirror::Mirror;
use super::protocol::{DENIED_FILE, ROOT_FOLDER};
use super::{Ending, Measurement, Output, Run, emulator, libraries, sandbox, scratch};
use crate::config::stays_inside;

/// Runs that are as close as this are not worth repeating further.
pub const NEGLIGIBLE_NOISE: f64 = 0.001;

/// Repeats a run whose counts may vary, and gives the median.
pub fn emulate(run: &Run) -> Result<(Output, Measurement)> {
    let (output, first) = emulate_once(run)?;
    let mut all = vec![first];
    let is_settled = |all: &[Measurement]| match all {
        [only] => !only.may_vary || !matches!(output.ending, Ending::Exit(_)),
        // Threads can meet in the same way twice by chance.
        _ => all[0].threads == 1 && spread(all) < NEGLIGIBLE_NOISE,
    };
    while all.len() < run.repeats() as usize && !is_settled(&all) {
        let (again, measurement) = emulate_once(run)?;
        if again.ending != output.ending {
            return Ok((again, measurement));
        }
        all.push(measurement);
        all.sort_by_key(|measurement| measurement.cycles);
    }
    let (noise, runs) = (spread(&all), all.len() as u32);
    let mut median = Measurement { noise, runs, ..all.swap_remove(all.len() / 2) };
    if noise >= NEGLIGIBLE_NOISE {
        median.warnings.push(format!(
            "the cycles of {runs} runs differ by {:.1}%, so medians are used and no smaller gain counts",
            noise * 100.0
        ));
    }
    Ok((output, median))
}

/// The range of the cycles of sorted runs, as a share of the least.
fn spread(sorted: &[Measurement]) -> f64 {
    let [least, most] = [0, sorted.len() - 1].map(|index| sorted[index].cycles.max(1) as f64);
    most / least - 1.0
}

/// QEMU remembers that a path had no stand-in, so a file that is read before it is written needs
/// one from the start. Only a first attempt shows which those are.
fn emulate_once(run: &Run) -> Result<(Output, Measurement)> {
    let (output, measurement) = attempt(run, &[])?;
    let is_plain =
        |path: &&PathBuf| path.strip_prefix("/").is_ok_and(stays_inside) && path.is_file();
    let files: Vec<_> = output.denied.iter().filter(is_plain).collect();
    if files.is_empty() { Ok((output, measurement)) } else { attempt(run, &files) }
}

fn attempt(run: &Run, stand_ins: &[&PathBuf]) -> Result<(Output, Measurement)> {
    let guard = tempfile::Builder::new().prefix("cortune-run-").tempdir()?;
    let folder = guard.path().canonicalize()?;
    let [around, root, denied] = ["run", ROOT_FOLDER, DENIED_FILE].map(|name| folder.join(name));
    let work = if run.mirrors_current_folder {
        Mirror::new(around.clone(), &run.arguments)?.image(&std::env::current_dir()?)
    } else {
        scratch::fill(&around.join("work"), run)?;
        around.join("work")
    };
    // A mirror's originals may change meanwhile, so its copies are known by their own times.
    let stamp =
        |name: PathBuf| (around.join(&name).metadata().and_then(|it| it.modified()).ok(), name);
    let has_copies = run.fetches_all && run.mirrors_current_folder;
    let copies: HashSet<_> =
        has_copies.then(|| written(&around)).into_iter().flatten().map(stamp).collect();
    File::create(&denied)?;
    fs::create_dir(&root)?;
    for file in stand_ins {
        let copy = root.join(file.strip_prefix("/")?);
        fs::create_dir_all(copy.parent().unwrap_or(&root))?;
        // Without a copy, the file is only denied again.
        _ = fs::copy(file, copy);
    }
    let libraries = libraries::root_for(run)?;
    for entry in fs::read_dir(libraries).into_iter().flatten().flatten() {
        let link = root.join(entry.file_name());
        if !link.exists() {
            symlink(entry.path(), link)?;
        }
    }

    // The first use builds it, which the sandbox would prevent.
    emulator::path()?;
    let mut confined = run.clone().current_dir(&work).sysroot(&root);
    confined.scratch = Some(folder.clone());
    let (mut output, measurement) = sandbox::within(&[&folder], || confined.measure())?;

    let log = fs::read(denied)?;
    let paths = log.split(|&byte| byte == 0).filter(|path| !path.is_empty());
    output.denied = paths.map(|path| OsStr::from_bytes(path).into()).collect();
    let mut names = run.fetched.clone();
    if run.fetches_all {
        let changed = written(&around).filter(|name| !copies.contains(&stamp(name.clone())));
        names.extend(changed.filter_map(|name| seen_from(&work, &around.join(name))));
        names.extend(written(&root).map(|name| Path::new("/").join(name)));
    }
    for name in names {
        let path = name.strip_prefix("/").map_or_else(|_| work.join(&name), |it| root.join(it));
        if path.is_file() {
            output.files.insert(name, fs::read(path)?);
        }
    }
    Ok((output, measurement))
}

/// The relative path from `folder` to `file`.
fn seen_from(folder: &Path, file: &Path) -> Option<PathBuf> {
    let mut above = folder.ancestors().enumerate();
    let (steps, rest) = above.find_map(|(steps, it)| Some((steps, file.strip_prefix(it).ok()?)))?;
    Some(Path::new(&"../".repeat(steps)).join(rest))
}

/// The files below `folder`, but not those that were sent there and left as they were.
fn written(folder: &Path) -> impl Iterator<Item = PathBuf> {
    WalkDir::new(folder).into_iter().flatten().filter_map(move |entry| {
        let found = entry.path().symlink_metadata().ok().filter(|found| found.is_file())?;
        let name = entry.path().strip_prefix(folder).ok()?;
        (found.modified().ok()? != UNIX_EPOCH).then(|| name.to_owned())
    })
}
