//! Fetches outside source code into the user's cache, by package name.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::config::cache;
use crate::config::experiment::{Package, Registry};
use crate::target::debian::{self, Archive};

const DEBIAN_RELEASE: &str = "bookworm";

/// The folder of a package's unpacked source.
pub fn fetch(package: &Package) -> Result<PathBuf> {
    let Package { registry, name, version } = package;
    for word in [name, version] {
        let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "+-._~".contains(c));
        let starts_well = word.starts_with(|c: char| c.is_ascii_alphanumeric());
        ensure!(is_plain && starts_well, "'{word}' is not the name or the version of a package");
    }
    let fetch = |scratch: &Path| {
        eprintln!("fetching {name} {version}");
        let unpacked = scratch.join(format!("{name}-{version}"));
        match registry {
            Registry::Crates => fetch_crate(package, scratch)?,
            Registry::Debian => fetch_debian(package, &unpacked)?,
        }
        Ok(unpacked)
    };
    made_once(&format!("{name}-{version}"), fetch)
        .with_context(|| format!("cannot fetch {name} {version}"))
}

fn fetch_debian(package: &Package, folder: &Path) -> Result<()> {
    Archive::sources(DEBIAN_RELEASE)?.unpack_source(&package.name, folder)?;
    let changes = fs::read_to_string(folder.join("debian/changelog"))?;
    let newest = changes.lines().next().unwrap_or_default();
    ensure!(newest.contains(&package.version), "Debian now has {newest}");
    Ok(())
}

fn fetch_crate(Package { name, version, .. }: &Package, scratch: &Path) -> Result<()> {
    let project = tempfile::tempdir()?;
    let manifest = format!(
        "[package]\nname = 'fetch'\nedition = '2021'\n[lib]\npath = 'none.rs'\n[workspace]\n\
         [dependencies]\n{name} = {{ version = '={version}', default-features = false }}\n"
    );
    fs::write(project.path().join("Cargo.toml"), manifest)?;
    let mut cargo = Command::new("cargo");
    cargo.args(["vendor", "--versioned-dirs", "--respect-source-config"]).arg(scratch);
    debian::run(cargo.current_dir(&project)).map(drop)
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
