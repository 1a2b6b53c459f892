//! Finds what a program has written on a machine, and puts back what it replaced outside its folder.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Session;
use crate::target::Run;

/// Files that are sent have the time zero, and `epoch` is a second later.
const LIST: &str = r#"cd work && TZ=UTC0 touch -t 197001010000.01 ../epoch && chmod -R u+rX . &&
    find . -type f -newer ../epoch -print0 || exit
    for path; do [ ! -f "$path" ] || find "$path" -newer ../epoch -print0; done"#;
/// The original waits beside its copy, where it survives a lost connection.
const SET_ASIDE: &str = r#"cd work && kept=$1.cortune-kept || exit
    if [ ! -e "$kept" ] && [ -f "$1" ]; then mv "$1" "$kept" || exit; fi
    if [ -e "$kept" ]; then rm -f "$1" && cp -p "$kept" "$1" && TZ=UTC0 touch -t 197001010000 "$1" || exit; fi
    [ ! -e "$1" ] || echo exists"#;
const PUT_BACK: &str =
    r#"cd work && { [ ! -e "$1.cortune-kept" ] || mv -f "$1.cortune-kept" "$1"; }"#;
const REMOVE: &str = r#"cd work && rm -f "$1""#;
pub const FETCH: &str = r#"[ -f "$1" ] || exit 3; exec cat "$1""#;

impl Session {
    /// Saves the files that `run` writes elsewhere. Returns the script that undoes the run for each.
    pub(super) fn set_aside(&mut self, run: &Run) -> Result<Vec<&'static str>> {
        let save = |path: &PathBuf| {
            let said = self.chore(SET_ASIDE, &[path.as_ref()], Vec::new())?.unwrap_or_default();
            Ok(if said.is_empty() { REMOVE } else { PUT_BACK })
        };
        run.elsewhere.iter().map(save).collect()
    }

    /// The files that `run` asks for. Then each script of `undo` is run.
    pub(super) fn collect(
        &mut self,
        run: &Run,
        undo: &[&str],
    ) -> Result<BTreeMap<PathBuf, Vec<u8>>> {
        let mut names = run.fetched.clone();
        if run.fetches_all {
            let elsewhere: Vec<&OsStr> = run.elsewhere.iter().map(AsRef::as_ref).collect();
            let list = self.chore(LIST, &elsewhere, Vec::new())?.unwrap_or_default();
            let listed = list.split(|&byte| byte == 0).filter(|name| !name.is_empty());
            let listed = listed.map(|name| name.strip_prefix(b"./").unwrap_or(name));
            names.extend(listed.map(|name| OsStr::from_bytes(name).into()));
        }
        let mut files = BTreeMap::new();
        for name in names {
            let file = self.chore(FETCH, &[Path::new("work").join(&name).as_ref()], Vec::new())?;
            files.extend(file.map(|bytes| (name, bytes)));
        }
        for (script, path) in undo.iter().zip(&run.elsewhere) {
            self.chore(script, &[path.as_ref()], Vec::new())?;
        }
        Ok(files)
    }
}
