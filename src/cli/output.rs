//! The files that a command is asked to write.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::run::check_destination;
use crate::config::cache::write_atomically;

pub const STANDARD_OUTPUT: &str = "-";
/// `--html main.c util.c` has lost its file's name, and must not replace the source.
const CODE: [&str; 12] = ["c", "cc", "cpp", "cxx", "h", "hh", "hpp", "bc", "ll", "o", "a", "so"];

/// Checks, before the work starts, that the files can be written and would destroy nothing.
pub fn check<'a>(
    outputs: &[&Option<PathBuf>],
    inputs: impl Iterator<Item = &'a PathBuf>,
) -> Result<()> {
    let paths: Vec<&Path> = outputs.iter().filter_map(|path| path.as_deref()).collect();
    for path in &paths {
        let name = path.display();
        let is_code = path
            .extension()
            .is_some_and(|it| CODE.iter().any(|code| it.eq_ignore_ascii_case(code)));
        let is_input = is_code || path.ends_with("compile_commands.json");
        ensure!(!(is_input && path.is_file()), "{name} looks like an input, so it is not replaced");
    }
    check_apart(&paths, inputs)
}

/// Refuses files that would replace each other, or one of `inputs`.
pub fn check_apart<'a>(
    paths: &[&Path],
    mut inputs: impl Iterator<Item = &'a PathBuf>,
) -> Result<()> {
    let mut taken = HashSet::new();
    for path in paths {
        let is_apart = taken.insert(std::path::absolute(path)?);
        ensure!(is_apart, "two results would go to {}", path.display());
    }
    inputs.try_for_each(|input| paths.iter().try_for_each(|path| check_destination(path, input)))
}

/// Prints a summary, unless standard output is taken by one of `outputs`.
pub fn summarise(outputs: &[&Option<PathBuf>], summary: &str) -> Result<()> {
    if outputs.iter().all(|path| path.as_deref() != Some(Path::new(STANDARD_OUTPUT))) {
        super::print(summary)?;
    }
    Ok(())
}

/// Writes `text`, if a file was asked for.
pub fn write(path: Option<&Path>, text: impl FnOnce() -> Result<String>) -> Result<()> {
    match path {
        Some(path) if path == Path::new(STANDARD_OUTPUT) => drop(super::print(&text()?)?),
        Some(path) => {
            write_atomically(path, text()?.as_bytes())?;
            eprintln!("cortune: wrote {}", path.display());
        }
        None => {}
    }
    Ok(())
}
