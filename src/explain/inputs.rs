//! What to compile, and with which flags: files, or the entries of a `compile_commands.json`.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use crate::compile::{self, Language};
use crate::config::reads;
use crate::llvm::ir::Place;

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
const SYSTEM_FOLDERS: [&str; 6] =
    ["/usr/include", "/usr/lib", "/usr/local/include", "/usr/arm-", "/rustc/", "/usr/src/rustc"];
/// A link's options that would take away the symbols.
const STRIPPING: [&str; 5] = ["-s", "-Wl,-s", "-Wl,-S", "-Wl,--strip-all", "-Wl,--strip-debug"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    C,
    Cxx,
    Bitcode,
    Assembly,
}

/// One run of the compiler.
#[derive(Debug, Clone)]
pub struct Unit {
    pub file: PathBuf,
    pub kind: Kind,
    /// Where the compiler runs.
    pub folder: PathBuf,
    pub flags: Vec<String>,
    /// Whether it goes into an archive, and so is linked only if it is needed.
    pub is_member: bool,
}

/// A build as a project's own command made it.
pub struct Project {
    pub units: Vec<Unit>,
    /// The link's arguments without the units' objects, and where it runs.
    pub link: Vec<String>,
    pub folder: PathBuf,
    /// The copy that it was built in, and the folder that the copy stands for.
    pub copy: Option<(PathBuf, PathBuf)>,
}

#[derive(Debug)]
pub struct Inputs {
    pub units: Vec<Unit>,
    /// Objects, archives and the linker's flags.
    pub link: Vec<String>,
    /// The user's own flags that are not the linker's.
    pub flags: Vec<String>,
    /// Where the link runs.
    pub folder: PathBuf,
    /// Whether the units' flags are those of a project's own build.
    is_project: bool,
    copy: Option<(PathBuf, PathBuf)>,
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
            "s" | "sx" => Some(Self::Assembly),
            _ => None,
        }
    }

    pub fn language(self) -> Language {
        if self == Self::Cxx { Language::Cxx } else { Language::C }
    }
}

impl Unit {
    /// A compiler's run on a source. Only its options count, and of those not the `DROPPED`.
    pub fn new(file: &Path, driver: Language, folder: &Path, words: &[String]) -> Result<Self> {
        let kind = match (Kind::of(file), driver) {
            (Some(Kind::C), Language::Cxx) => Kind::Cxx,
            (Some(kind), _) => kind,
            (None, _) => bail!("{} is no C or C++ source or bitcode", file.display()),
        };
        // What is no option is the compiler, a launcher such as ccache, or the source.
        let options = compile::group(words.iter().map(String::as_str))
            .into_iter()
            .filter(|group| group[0].starts_with(['-', '@']) && group[0] != "--");
        let (file, flags) = (existing(&folder.join(file))?, without_dropped(options));
        Ok(Self { file, kind, folder: folder.to_owned(), flags, is_member: false })
    }
}

impl Inputs {
    /// Sources that are named beside a database take their flags from it, and only they are built.
    pub fn new(paths: &[PathBuf], flags: &[String]) -> Result<Self> {
        let folder = std::env::current_dir()?;
        let (mut named, mut listed, mut link) = (Vec::new(), Vec::new(), Vec::new());
        for path in paths {
            let path = if path.is_dir() { path.join(DATABASE) } else { path.clone() };
            let file = existing(&path)?;
            let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
            match (Kind::of(&path), extension.to_str()) {
                (Some(_), _) => named.push(Unit::new(&path, Language::C, &folder, &[])?),
                (_, Some("json")) => listed.extend(read_database(&file)?),
                (_, Some("o" | "a" | "rlib")) => link.push(file.to_string_lossy().into_owned()),
                _ => bail!("{} is no C or C++ source, bitcode or {DATABASE}", path.display()),
            }
        }
        for unit in &mut named {
            if let Some(entry) = listed.iter().find(|entry| entry.file == unit.file) {
                (unit.folder, unit.flags) = (entry.folder.clone(), entry.flags.clone());
            }
        }
        let is_project = !listed.is_empty();
        let mut units = if named.is_empty() { listed } else { named };
        // A project may compile a file twice, for a static and a shared library.
        let mut seen = HashSet::new();
        units.retain(|unit| seen.insert(unit.file.clone()));
        let inputs = Self::of_project(Project { units, link, folder, copy: None }, flags)?;
        Ok(Self { is_project, ..inputs })
    }

    /// `flags` are the user's own, and come after the project's.
    pub fn of_project(project: Project, flags: &[String]) -> Result<Self> {
        let Project { mut units, link, folder, copy } = project;
        let is_for_link = |group: &Vec<String>| starts_with_any(&group[0], &FOR_THE_LINK);
        let groups = compile::group(flags.iter().map(String::as_str));
        let (own, flags): (Vec<_>, Vec<_>) = groups.into_iter().partition(is_for_link);
        let flags = without_dropped(flags.into_iter());
        let mut link = without_dropped(compile::group(link.iter().map(String::as_str)).into_iter());
        link.extend(own.concat());
        link.retain(|word| !STRIPPING.contains(&word.as_str()));
        ensure!(units.iter().any(|it| it.kind != Kind::Assembly), "there is no source to explain");
        let here = std::env::current_dir()?;
        for unit in &mut units {
            let added = compile::group(flags.iter().map(String::as_str)).into_iter();
            unit.flags.extend(added.flat_map(|group| anchored(group, &here)));
            if let Some((copy, original)) = &copy {
                let (copy, original) = (copy.display(), original.display());
                unit.flags.push(format!("-ffile-prefix-map={copy}={original}"));
            }
        }
        let system_folders = system_folders(&units);
        let is_project = copy.is_some();
        let inputs = Self { units, link, flags, folder, is_project, copy, system_folders };
        inputs.note_arguments(&inputs.folder, &inputs.link);
        for unit in &inputs.units {
            inputs.note_read(&unit.file);
            inputs.note_arguments(&unit.folder, &unit.flags);
        }
        Ok(inputs)
    }

    /// Keeps results from replacing a file, or the one that it is a copy of.
    pub fn note_read(&self, file: &Path) {
        reads::note([self.original_of(file).as_deref().unwrap_or(file)]);
    }

    fn note_arguments(&self, folder: &Path, words: &[String]) {
        let paths = words.iter().flat_map(|word| reads::paths_in(word.as_ref()));
        paths.for_each(|path| self.note_read(&folder.join(path)));
    }

    fn original_of(&self, file: &Path) -> Option<PathBuf> {
        let (copy, original) = self.copy.as_ref()?;
        Some(original.join(file.strip_prefix(copy).ok()?))
    }

    /// The first source that its project builds without an `-O` flag.
    pub fn without_level(&self) -> Option<&Unit> {
        let has_level = |unit: &Unit| unit.flags.iter().any(|flag| flag.starts_with("-O"));
        let mut sources = self.units.iter().filter(|unit| unit.kind != Kind::Assembly);
        sources.find(|unit| self.is_project && !has_level(unit))
    }

    /// A place as the debug information has it, where a project's copy has the original's name.
    pub fn place(&self, file: &Path, line: u32, column: u32) -> Place {
        let place = Place::new(&file.to_string_lossy(), line, column);
        let original = self.original_of(Path::new(&*place.file));
        original.map_or(place, |file| Place::new(&file.to_string_lossy(), line, column))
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
        if Kind::of(&file).is_none() {
            continue;
        }
        let folder = path.with_file_name(directory);
        let words = arguments.or_else(|| shlex::split(&command?)).unwrap_or_default();
        ensure!(!words.is_empty(), "{name} gives no command for {}", file.display());
        let driver = if words[0].ends_with("++") { Language::Cxx } else { Language::C };
        let unit = Unit::new(&file, driver, &folder, &words);
        units.push(unit.with_context(|| format!("{name} is out of date"))?);
    }
    Ok(units)
}
