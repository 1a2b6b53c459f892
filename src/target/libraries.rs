//! The folder in which the emulator looks for a dynamic program's loader and libraries.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::elf::Elf;
use super::run::Run;
use crate::compile::Sdk;
use crate::config::cache;

/// Where Debian's cross packages keep the target's libraries.
pub const DEBIAN: &str = "/usr/arm-linux-gnueabihf";
/// As in Linux.
const MOST_LINKS: usize = 40;

/// The run's own sysroot, or else that of the SDK in the environment, or else Debian's.
pub fn root_for(run: &Run) -> Result<PathBuf> {
    let loader = Elf::read(&run.program)?.interpreter;
    let loader = loader.as_deref().and_then(|path| path.strip_prefix("/").ok());
    let has_loader = |root: &PathBuf| loader.is_none_or(|it| locate(root, it).is_some());
    let sdk = || Some(Sdk::from_environment()?.sysroot).filter(has_loader);
    let root = std::path::absolute(run.sysroot.clone().or_else(sdk).unwrap_or(DEBIAN.into()))?;
    match loader.filter(|loader| Elf::read(&root.join(loader)).is_err()) {
        Some(loader) if has_loader(&root) => view_with(loader, &root)
            .with_context(|| format!("cannot make the links of {} work", root.display())),
        _ => Ok(root),
    }
}

/// The file that `path` would name on a board that has `root` as its root and a merged `/usr`.
fn locate(root: &Path, path: &Path) -> Option<PathBuf> {
    let follow = |link: &PathBuf| {
        let target = fs::read_link(link).ok()?;
        Some(match target.strip_prefix("/") {
            Ok(inside) if !target.starts_with(root) => root.join(inside),
            _ => link.with_file_name(target),
        })
    };
    let end = |start| std::iter::successors(Some(start), follow).take(MOST_LINKS).last();
    [root.join(path), root.join("usr").join(path)].into_iter().flat_map(end).find(|it| it.exists())
}

/// A folder of links that looks like `root`, but for the loader's folder. The emulator would
/// follow an absolute link there, as musl installs one, out of the tree.
fn view_with(loader: &Path, root: &Path) -> Result<PathBuf> {
    let folder = loader.parent().unwrap_or(loader);
    let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
    let mut links = Vec::new();
    for outer in folder.ancestors() {
        let names = entries(root.join(outer)).map(|entry| outer.join(entry.file_name()));
        links.extend(names.filter(|name| !folder.starts_with(name)));
    }
    links.push(loader.to_owned());
    links.sort();
    let links = Vec::from_iter(links.iter().filter_map(|name| Some((name, locate(root, name)?))));

    let view = cache::folder(&format!("sysroots/{}", cache::hash(format!("{links:?}"))))?;
    fs::create_dir_all(view.join(folder))?;
    for (name, target) in links {
        match symlink(target, view.join(name)) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error.into()),
            _ => {}
        }
    }
    Ok(view)
}
