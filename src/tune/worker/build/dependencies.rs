//! Finds the files that a build reads besides its sources: headers, libraries and the like.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::plan::Unit;
use super::{Shop, unit};
use crate::compile;
use crate::config::{Pipeline, cache, reads};
use crate::tune::worker::{Dependencies, Failure};

/// What flags name as inputs. Others, such as a linker's map, may be written by each build.
const NAMED_INPUTS: [&str; 11] =
    ["o", "a", "so", "bc", "ld", "lds", "ver", "rsp", "prof", "profdata", "pch"];

/// What `units` read. A link is a unit without a source. A `project` is the folder that it was built
/// in, and the snapshot from which that was copied.
pub fn of(shop: &Shop, units: &[Unit], project: Option<(&Path, &Path)>) -> Result<Dependencies> {
    let mut read = BTreeSet::new();
    for unit in units {
        read.extend(headers(shop, unit)?.into_iter().chain(named_files(unit)));
    }
    let (mut files, mut hashes) = (BTreeSet::new(), String::new());
    let unpacked = cache::folder("files")?;
    for path in read.into_iter().filter(|path| !path.starts_with(&unpacked)) {
        let real = path.canonicalize()?;
        match project
            .and_then(|(copy, snapshot)| Some(snapshot.join(real.strip_prefix(copy).ok()?)))
        {
            // What the build itself has made is not in the snapshot.
            Some(original) => hashes.extend(fs::read(original).map(cache::hash)),
            None if real.starts_with(&shop.shared) => {}
            None => _ = files.insert(if path.starts_with(&shop.shared) { real } else { path }),
        }
    }
    Ok(Dependencies { files, snapshot: cache::hash(hashes) })
}

fn headers(shop: &Shop, unit: &Unit) -> Result<Vec<PathBuf>> {
    let source = unit.folder.join(&unit.source);
    if !source.is_file() {
        return Ok(Vec::new());
    }
    let rule = shop.fresh_folder()?.join("rule");
    let words = ["-M".as_ref(), "-MF".as_ref(), rule.as_os_str(), unit.source.as_os_str()];
    match unit::clang(shop, unit, &Pipeline::default(), &words, Path::new("/dev/null")) {
        Err(error) if !error.is::<Failure>() => Err(error),
        // The build will say what is wrong with a source.
        _ => Ok([compile::files_in_rule(&rule, &unit.folder), vec![source]].concat()),
    }
}

fn named_files(unit: &Unit) -> Vec<PathBuf> {
    let groups = compile::group(unit.flags.iter().map(String::as_str));
    let options: Vec<String> = groups.iter().map(|words| words.concat()).collect();
    let values = |option| options.iter().filter_map(move |it: &String| it.strip_prefix(option));
    let libraries = values("-l").flat_map(|name| match name.strip_prefix(':') {
        Some(file) => vec![file.to_owned()],
        None => vec![format!("lib{name}.a"), format!("lib{name}.so")],
    });
    let libraries =
        libraries.flat_map(|file| values("-L").map(move |it| Path::new(it).join(&file)));

    let is_input = |path: &&Path| {
        path.extension().and_then(OsStr::to_str).is_some_and(|it| NAMED_INPUTS.contains(&it))
    };
    let named = unit.flags.iter().flat_map(|flag| reads::paths_in(flag.as_ref())).filter(is_input);
    let all = named.chain(values("@").map(Path::new)).map(Path::to_owned).chain(libraries);
    all.map(|path| unit.folder.join(path)).filter(|path| path.is_file()).collect()
}
