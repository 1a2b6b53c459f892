//! A copy of each project's tree as it was when a pool first built it, from which all builds start.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::scratch::{self, Scratch};
use crate::config::cache;
use crate::target::debian;

pub struct Snapshots {
    /// The name of the pool's scratch folder.
    name: String,
    /// Whether other machines must see them.
    are_shared: bool,
    scratch: Option<Scratch>,
    taken: HashMap<PathBuf, PathBuf>,
}

impl Snapshots {
    pub fn new(name: String, are_shared: bool) -> Self {
        Self { name, are_shared, scratch: None, taken: HashMap::new() }
    }

    /// The copy of `folder`.
    pub fn of(&mut self, folder: &Path) -> Result<PathBuf> {
        if let Some(copy) = self.taken.get(folder) {
            return Ok(copy.clone());
        }
        let scratch = match self.scratch.take() {
            Some(scratch) => scratch,
            None => Scratch::join(&self.place()?, &self.name)?,
        };
        let copy = self.scratch.insert(scratch).own.join(self.taken.len().to_string());
        debian::run(Command::new("cp").arg("-a").arg(folder.join(".")).arg(&copy))
            .with_context(|| format!("cannot copy {}", folder.display()))?;
        self.taken.insert(folder.to_owned(), copy.clone());
        Ok(copy)
    }

    fn place(&self) -> Result<PathBuf> {
        if !self.are_shared {
            return Ok(std::env::temp_dir());
        }
        // Slurm's nodes see the cache. A lock on a folder holds only on its own machine.
        let host = std::fs::read("/proc/sys/kernel/hostname")?;
        let place = cache::folder(&format!("snapshots/{}", cache::hash(host)))?;
        scratch::remove_abandoned(&place);
        Ok(place)
    }
}

impl Drop for Snapshots {
    fn drop(&mut self) {
        self.scratch.take().into_iter().for_each(Scratch::leave);
    }
}
