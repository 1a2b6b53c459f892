//! Fetches outside source code into the user's cache, by package name.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cortune::config::cache;
use cortune::target::debian::Archive;
use serde::Deserialize;

use super::output_of;

const DEBIAN_RELEASE: &str = "bookworm";

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Registry {
    Crates,
    Debian,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Package {
    pub registry: Registry,
    pub name: String,
    /// For Debian, the upstream part of the version.
    pub version: String,
}

impl Package {
    /// The folder of its unpacked source.
    pub fn fetch(&self) -> Result<PathBuf> {
        let Self { name, version, .. } = self;
        let fetch = |scratch: &Path| {
            eprintln!("fetching {name} {version}");
            let unpacked = scratch.join(format!("{name}-{version}"));
            match self.registry {
                Registry::Crates => self.fetch_crate(scratch)?,
                Registry::Debian => self.fetch_debian(&unpacked)?,
            }
            Ok(unpacked)
        };
        made_once(&format!("{name}-{version}"), fetch)
            .with_context(|| format!("cannot fetch {name} {version}"))
    }

    fn fetch_debian(&self, folder: &Path) -> Result<()> {
        Archive::sources(DEBIAN_RELEASE)?.unpack_source(&self.name, folder)?;
        let changes = fs::read_to_string(folder.join("debian/changelog"))?;
        let newest = changes.lines().next().unwrap_or_default();
        ensure!(newest.contains(&self.version), "Debian now has {newest}");
        Ok(())
    }

    fn fetch_crate(&self, scratch: &Path) -> Result<()> {
        let Self { name, version, .. } = self;
        let project = tempfile::tempdir()?;
        let manifest = format!(
            "[package]\nname = 'fetch'\nedition = '2021'\n[lib]\npath = 'none.rs'\n[workspace]\n\
             [dependencies]\n{name} = {{ version = '={version}', default-features = false }}\n"
        );
        fs::write(project.path().join("Cargo.toml"), manifest)?;
        let mut cargo = Command::new("cargo");
        cargo.args(["vendor", "--versioned-dirs", "--respect-source-config"]).arg(scratch);
        output_of(cargo.current_dir(&project)).map(drop)
    }
}

/// The cache's folder `name`. If there is none yet, `make` gets a scratch folder and returns the
/// folder within it that is to be kept.
pub fn made_once(name: &str, make: impl FnOnce(&Path) -> Result<PathBuf>) -> Result<PathBuf> {
    let packages = cache::folder("packages")?;
    let folder = packages.join(name);
    let _alone = cache::lock(name)?;
    if !folder.exists() {
        let scratch = tempfile::tempdir_in(&packages)?;
        fs::rename(make(scratch.path())?, &folder)?;
    }
    Ok(folder)
}
