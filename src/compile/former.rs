//! Keeps the output of an earlier compilation when a later one fails.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;

use tempfile::NamedTempFile;

/// An output file from an earlier run. clang and lld mostly unlink such a file rather than overwrite
/// it, so an open handle keeps its contents.
pub struct FormerFile<'a> {
    path: &'a Path,
    file: File,
    former: Metadata,
}

impl<'a> FormerFile<'a> {
    pub fn hold(path: &'a Path) -> Option<Self> {
        let file = path.is_file().then(|| File::open(path).ok())??;
        Some(Self { path, former: file.metadata().ok()?, file })
    }

    /// Puts the whole file back or, on a full disk, nothing.
    pub fn restore(mut self) -> io::Result<()> {
        let (former, now) = (self.former, self.file.metadata()?);
        // The assembler writes in place before it unlinks, which leaves nothing to put back.
        if self.path.exists() || (now.len(), now.modified()?) != (former.len(), former.modified()?)
        {
            return Ok(());
        }
        let mut copy = NamedTempFile::new_in(self.path.parent().unwrap_or(self.path))?;
        io::copy(&mut self.file, &mut copy)?;
        copy.as_file().set_permissions(former.permissions())?;
        // With its old time, make still sees that it is out of date.
        copy.as_file().set_modified(former.modified()?)?;
        copy.persist_noclobber(self.path)?;
        Ok(())
    }
}
