//! The one way in which commands write their results.
//!
//! A command notes what it reads in [`reads`], checks its destinations before the work starts, and
//! writes them at the end. Writing checks again, as more has been read by then.

mod kind;
mod seal;

use std::collections::HashSet;
use std::ffi::OsString;
use std::fmt::{self, Display, Formatter};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use self::kind::Replacement;
pub use self::kind::{Kind, TEN_HEADING, WINNER_HEADING};
use crate::config::cache::write_atomically;
use crate::config::reads;

pub const STANDARD_OUTPUT: &str = "-";

/// Where a result goes. As an option's value, it is a report that the user has named.
#[derive(Clone)]
pub struct Destination {
    path: PathBuf,
    kind: Kind,
    is_named: bool,
}

/// What tells files apart, through links and different spellings.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Existing { device: u64, inode: u64 },
    Future(PathBuf),
}

impl Identity {
    fn of(path: &Path) -> Option<Self> {
        if let Ok(found) = path.metadata() {
            return Some(Self::Existing { device: found.dev(), inode: found.ino() });
        }
        let path = std::path::absolute(path).ok()?;
        Some(Self::Future(path.parent()?.canonicalize().ok()?.join(path.file_name()?)))
    }
}

impl From<OsString> for Destination {
    fn from(path: OsString) -> Self {
        Self { path: path.into(), kind: Kind::Report, is_named: true }
    }
}

impl Display for Destination {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.path.display().fmt(out)
    }
}

impl Destination {
    /// The file that the user has named.
    pub fn named(kind: Kind, path: &Path) -> Self {
        Self { path: path.to_owned(), kind, is_named: true }
    }

    /// A file that Cortune has chosen.
    pub fn usual(kind: Kind, path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), kind, is_named: false }
    }

    /// The named file if there is one, or else the usual one.
    pub fn or_usual(kind: Kind, named: Option<&Path>, usual: impl Into<PathBuf>) -> Self {
        named.map_or_else(|| Self::usual(kind, usual), |path| Self::named(kind, path))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file after which other results are named: this one, unless it is a stream.
    pub fn file_or<'a>(&'a self, usual: &'a str) -> &'a Path {
        if self.is_stream() { Path::new(usual) } else { &self.path }
    }

    pub fn is_standard_output(&self) -> bool {
        self.path == Path::new(STANDARD_OUTPUT) || self.is("/dev/stdout")
    }

    /// Whether this is another name of an open stream, which a new file would cut off.
    fn is(&self, stream: &str) -> bool {
        let is_null = self.path == Path::new("/dev/null");
        !is_null && self.path.exists() && Identity::of(&self.path) == Identity::of(stream.as_ref())
    }

    /// Whether writing replaces nothing, as with a pipe or a device.
    pub fn is_stream(&self) -> bool {
        let is_special = self.path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir());
        is_special || self.is_standard_output() || self.is("/dev/stderr")
    }

    fn check(&self) -> Result<Replacement> {
        if self.is_stream() {
            ensure!(self.kind != Kind::Store, "the store of results must be a file, not {self}");
            return Ok(Replacement::Plain);
        }
        let folder = std::path::absolute(&self.path)?.parent().map(Path::to_owned);
        folder.unwrap_or_default().metadata().with_context(|| format!("cannot write {self}"))?;
        ensure!(!self.path.is_dir(), "cannot write {self}: it is a folder");

        let identity = Identity::of(&self.path);
        let mut read = reads::so_far().into_iter().chain(["/dev/stdin".into()]);
        let is_read = read.any(|path| Identity::of(&path) == identity);
        self.kind.judge(&self.path, self.is_named, is_read)
    }

    /// Puts `contents` there in one step.
    pub fn write(&self, contents: impl AsRef<[u8]>) -> Result<()> {
        let (contents, replacement) = (self.kind.finish(contents.as_ref()), self.check()?);
        if self.is_standard_output() {
            return super::print_bytes(&contents);
        }
        if self.is("/dev/stderr") {
            return Ok(std::io::stderr().write_all(&contents)?);
        }
        self.back_up(replacement)?;
        write_atomically(&self.path, &contents)
    }

    /// Takes away an earlier result that no longer holds.
    pub fn withdraw(&self) -> Result<()> {
        self.back_up(self.check()?)?;
        std::fs::remove_file(&self.path).with_context(|| format!("cannot remove {self}"))
    }

    fn back_up(&self, replacement: Replacement) -> Result<()> {
        if replacement == Replacement::AfterBackup {
            let mut names = (1..).map(|number| {
                PathBuf::from(OsString::from_iter([
                    self.path.as_os_str(),
                    format!(".~{number}~").as_ref(),
                ]))
            });
            let free = names.find(|name| name.symlink_metadata().is_err()).expect("names are many");
            std::fs::copy(&self.path, &free).with_context(|| format!("cannot back up {self}"))?;
            eprintln!("cortune: kept the former {self} as {}", free.display());
        }
        Ok(())
    }
}

/// Refuses destinations that cannot be written, would destroy something, or are the same.
pub fn check<'a>(destinations: impl IntoIterator<Item = &'a Destination>) -> Result<()> {
    let mut taken = HashSet::new();
    for destination in destinations {
        destination.check()?;
        let is_apart = match destination.is_standard_output() {
            true => taken.insert(None),
            false => destination.is_stream() || taken.insert(Identity::of(&destination.path)),
        };
        ensure!(is_apart, "two results would go to {destination}");
    }
    Ok(())
}

/// Prints a summary, unless standard output is taken by one of `outputs`.
pub fn summarise<'a>(
    outputs: impl IntoIterator<Item = &'a Destination>,
    summary: &str,
) -> Result<()> {
    let is_taken = outputs.into_iter().any(Destination::is_standard_output);
    if is_taken { Ok(()) } else { super::print_bytes(summary.as_bytes()) }
}

/// Writes `text` and says so, if a file was asked for.
pub fn write(to: Option<&Destination>, text: impl FnOnce() -> Result<String>) -> Result<()> {
    let Some(destination) = to else { return Ok(()) };
    destination.write(text()?)?;
    if !destination.is_stream() {
        eprintln!("cortune: wrote {destination}");
    }
    Ok(())
}
