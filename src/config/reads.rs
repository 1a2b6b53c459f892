//! The files that this process reads or hands to a program, so that no output replaces one.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use walkdir::WalkDir;

static READ: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn list() -> MutexGuard<'static, Vec<PathBuf>> {
    READ.lock().expect("no thread panics with the lock")
}

/// Notes files.
pub fn note(paths: impl IntoIterator<Item = impl AsRef<Path>>) {
    let paths: Vec<_> = paths.into_iter().map(|path| path.as_ref().to_owned()).collect();
    list().extend(paths);
}

/// Notes whatever a command line may name.
pub fn note_arguments(words: impl IntoIterator<Item = impl AsRef<OsStr>>) {
    words.into_iter().for_each(|word| note(paths_in(word.as_ref())));
}

/// Notes whatever a shell command may name.
pub fn note_command(command: &str) {
    note_arguments(command.split(|it: char| it.is_whitespace() || ";&|<>()'\"".contains(it)));
}

/// All that was noted.
pub fn so_far() -> Vec<PathBuf> {
    list().clone()
}

/// What may be a path in one argument: all of it, or `FILE` in `--in=FILE`, `-Wl,FILE`, `@FILE`
/// and `-iFILE`.
pub fn paths_in(word: &OsStr) -> impl Iterator<Item = &Path> {
    let word = word.as_bytes();
    let parts = word.split(|byte| b"=,@".contains(byte));
    let joined = word.get(2..).filter(|_| word.starts_with(b"-"));
    let all = [word].into_iter().chain(parts).chain(joined).filter(|part| !part.is_empty());
    all.map(|part| Path::new(OsStr::from_bytes(part)))
}

/// A file, or a folder with all that it holds.
pub fn with_contents(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(path).follow_links(true).into_iter().flatten();
    entries.map(|entry| entry.path().to_owned())
}
