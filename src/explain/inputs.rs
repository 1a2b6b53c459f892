//! What to compile, and with which flags: files, or the entries of a `compile_commands.json`.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use crate::compile::{self, Language};

const DATABASE: &str = "compile_commands.json";
/// Options for what is written where, which is ours to decide, and for the machine that built.
const DROPPED: [&str; 22] = [
    "-o",
    "-M",
    "-Wp,-M",
    "-g",
    "-flto",
    "-Werror",
    "-x",
    "-m32",
    "-m64",
    "-msse",
    "-mssse",
    "-mavx",
    "-mfma",
    "-mpopcnt",
    "-mtune=",
    "-march=native",
    "-march=x86",
    "-fcf-protection",
    "-ffile-prefix-map",
    "-fdebug-prefix-map",
    "-save-temps",
    "-fdiagnostics-",
];
const FOR_THE_LINK: [&str; 4] = ["-l", "-L", "-Wl,", "-Xlinker"];
/// Where compilers and distributions keep the headers that are not the user's.
const SYSTEM_FOLDERS: [&str; 4] = ["/usr/include", "/usr/lib", "/usr/local/include", "/usr/arm-"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    C,
    Cxx,
    Bitcode,
    Assembly,
}

/// One run of the compiler.
#[derive(Debug)]
pub struct Unit {
    pub file: PathBuf,
    pub kind: Kind,
    /// Where the compiler runs.
    pub folder: PathBuf,
    pub flags: Vec<String>,
}

#[derive(Debug)]
pub struct Inputs {
    pub units: Vec<Unit>,
    /// Objects, archives and the linker's flags.
    pub link: Vec<String>,
    /// The user's own flags that are not the linker's.
    pub flags: Vec<String>,
    system_folders: Vec<String>,
}

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

impl Kind {
    fn of(file: &Path) -> Option<Self> {
        let extension = file.extension()?.to_str()?;
        match extension.to_ascii_lowercase().as_str() {
            "c" if extension == "C" => Some(Self::Cxx),
            "c" | "i" => Some(Self::C),
            "cc" | "cpp" | "cxx" | "c++" | "ii" => Some(Self::Cxx),
            "bc" | "ll" => Some(Self::Bitcode),
            "s" => Some(Self::Assembly),
            _ => None,
        }
    }

    pub fn language(self) -> Language {
        if self == Self::Cxx { Language::Cxx } else { Language::C }
    }
}

impl Inputs {
    /// Sources that are named beside a database take their flags from it, and only they are built.
    pub fn new(paths: &[PathBuf], flags: &[String]) -> Result<Self> {
        let is_for_link = |group: &Vec<String>| starts_with_any(&group[0], &FOR_THE_LINK);
        let groups = compile::group(flags.iter().map(String::as_str));
        let (link, flags): (Vec<_>, Vec<_>) = groups.into_iter().partition(is_for_link);
        let (mut link, flags) = (link.concat(), without_dropped(flags.into_iter()));

        let (mut named, mut listed) = (Vec::new(), Vec::new());
        for path in paths {
            let path = if path.is_dir() { path.join(DATABASE) } else { path.clone() };
            let file = existing(&path)?;
            let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
            match (Kind::of(&path), extension.to_str()) {
                (Some(kind), _) => {
                    named.push(Unit {
                        file,
                        kind,
                        folder: std::env::current_dir()?,
                        flags: vec![],
                    });
                }
                (_, Some("json")) => listed.extend(read_database(&file)?),
                (_, Some("o" | "a")) => link.push(file.to_string_lossy().into_owned()),
                _ => bail!("{} is no C or C++ source, bitcode or {DATABASE}", path.display()),
            }
        }
        for unit in &mut named {
            if let Some(entry) = listed.iter().find(|entry| entry.file == unit.file) {
                (unit.folder, unit.flags) = (entry.folder.clone(), entry.flags.clone());
            }
        }
        let mut units = if named.is_empty() { listed } else { named };
        // A project may compile a file twice, for a static and a shared library.
        let mut seen = HashSet::new();
        units.retain(|unit| seen.insert(unit.file.clone()));
        ensure!(units.iter().any(|it| it.kind != Kind::Assembly), "there is no source to explain");
        let here = std::env::current_dir()?;
        for unit in &mut units {
            let added = compile::group(flags.iter().map(String::as_str)).into_iter();
            unit.flags.extend(added.flat_map(|group| anchored(group, &here)));
        }
        let system_folders = system_folders(&units);
        Ok(Self { units, link, flags, system_folders })
    }

    /// Whether a file is one that the user cannot change.
    pub fn is_system(&self, file: &str) -> bool {
        self.system_folders.iter().any(|folder| file.starts_with(folder))
    }

    /// The last value that the first unit to have `option` gives it.
    pub fn value_of(&self, option: &str) -> Option<&str> {
        let mut flags = self.units.iter().flat_map(|unit| unit.flags.iter().rev());
        flags.find_map(|flag| flag.strip_prefix(option))
    }
}

fn existing(path: &Path) -> Result<PathBuf> {
    let file = path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?;
    crate::config::names::check_text(&file)?;
    Ok(file)
}

fn starts_with_any(word: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| word.starts_with(start))
}

fn without_dropped(groups: impl Iterator<Item = Vec<String>>) -> Vec<String> {
    let is_kept = |group: &Vec<String>| group[0] != "-c" && !starts_with_any(&group[0], &DROPPED);
    groups.filter(is_kept).flatten().collect()
}

/// The user's `-I` is relative to where they are, not to a database's folder.
fn anchored(group: Vec<String>, here: &Path) -> Vec<String> {
    match group.concat().strip_prefix("-I") {
        Some(folder) => vec![format!("-I{}", here.join(folder).display())],
        None => group,
    }
}

fn system_folders(units: &[Unit]) -> Vec<String> {
    let mut folders = Vec::from(SYSTEM_FOLDERS.map(String::from));
    for unit in units {
        for option in compile::group(unit.flags.iter().map(String::as_str)) {
            let option = option.concat();
            let value = ["-isystem", "--sysroot"].iter().find_map(|it| option.strip_prefix(it));
            let path = value.map(|value| unit.folder.join(value.trim_start_matches('=')));
            let found = path.and_then(|path| path.canonicalize().ok());
            folders.extend(found.map(|path| format!("{}/", path.display())));
        }
    }
    folders.retain(|folder| !units.iter().any(|it| it.file.to_string_lossy().starts_with(folder)));
    folders.sort();
    folders.dedup();
    folders
}

fn read_database(path: &Path) -> Result<Vec<Unit>> {
    let name = path.display();
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {name}"))?;
    let entries: Vec<Entry> = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .with_context(|| format!("{name} is not a compilation database"))?;
    let mut units = Vec::new();
    for Entry { directory, file, arguments, command } in entries {
        let Some(mut kind) = Kind::of(&file) else { continue };
        let folder = path.with_file_name(directory);
        let words = arguments.or_else(|| shlex::split(&command?)).unwrap_or_default();
        ensure!(!words.is_empty(), "{name} gives no command for {}", file.display());
        if kind == Kind::C && words[0].ends_with("++") {
            kind = Kind::Cxx;
        }
        // What is no option is the compiler, a launcher such as ccache, or the source.
        let options = compile::group(words.iter().map(String::as_str))
            .into_iter()
            .filter(|group| group[0].starts_with(['-', '@']) && group[0] != "--");
        let file =
            existing(&folder.join(file)).with_context(|| format!("{name} is out of date"))?;
        units.push(Unit { file, kind, folder, flags: without_dropped(options) });
    }
    Ok(units)
}
