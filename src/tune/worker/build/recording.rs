//! Turns the compiler calls that a project's own build made into a plan, so that later builds
//! need neither its configuration nor its unchanged files.
//!
//! Whatever is not understood gives no plan; the project's command then builds every candidate.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use object::read::archive::ArchiveFile;

use super::plan::{self, Link, Plan, Unit, Word};
use super::script::{CALLS, COPY};
use crate::compile::{self, Language};
use crate::config::cache;
use crate::tune::worker::image::Image;

/// Options that say what to write where, which a plan decides for itself.
const OUTPUT_OPTIONS: [&str; 4] = ["-c", "-o", "-M", "-Wp,-M"];
const LINKED_EXTENSIONS: [&str; 3] = [".o", ".a", ".so"];

/// One call of the compiler.
struct Call {
    language: Language,
    folder: PathBuf,
    /// Each input, and each option with its value.
    arguments: Vec<Vec<String>>,
}

/// The plan of the build that was left in `work`, and whose executable has the hash `wanted`.
pub fn plan(work: &Path, original: &Path, wanted: &str) -> Option<Plan> {
    let calls = calls(work)?;
    let (compilations, links): (Vec<_>, Vec<_>) = calls.iter().partition(|call| call.has("-c"));

    let mut planner = Planner {
        copy: work.join(COPY),
        original,
        by_path: HashMap::new(),
        by_contents: HashMap::new(),
        units: Vec::new(),
    };
    compilations.into_iter().for_each(|call| planner.note(call));
    let made_it = |call: &&Call| {
        let bytes = fs::read(call.folder.join(call.output().unwrap_or("a.out")));
        bytes.is_ok_and(|bytes| {
            Image::parse(&bytes).and_then(|it| it.hash()).is_ok_and(|it| it == wanted)
        })
    };
    let link = planner.link(links.into_iter().rev().find(made_it)?)?;
    Some(Plan { units: planner.units, link })
}

/// Each compilation and each link of the build that was left in `work`, whether it is understood or not.
pub fn steps(work: &Path) -> Vec<Unit> {
    let mut steps = Vec::new();
    for call in calls(work).unwrap_or_default() {
        let sources = call.inputs().filter(|input| plan::is_source(input));
        steps.extend(sources.map(|source| call.unit(source)));
        steps.push(Unit::without_source(&call.folder, call.arguments.concat()));
    }
    steps
}

fn calls(work: &Path) -> Option<Vec<Call>> {
    let mut files: Vec<_> = fs::read_dir(work.join(CALLS)).ok()?.flatten().collect();
    files.sort_by_cached_key(|file| file.metadata().and_then(|found| found.modified()).ok());
    files.iter().map(|file| Call::read(&file.path())).collect()
}

impl Call {
    fn read(path: &Path) -> Option<Self> {
        let text = fs::read_to_string(path).ok()?;
        let mut words = text.split_terminator('\0');
        let language = if words.next()? == "cc" { Language::C } else { Language::Cxx };
        Some(Self { language, folder: words.next()?.into(), arguments: compile::group(words) })
    }

    fn has(&self, option: &str) -> bool {
        self.arguments.iter().any(|words| words[0] == option)
    }

    fn values<'a>(&'a self, option: &str) -> impl DoubleEndedIterator<Item = &'a str> {
        self.arguments.iter().filter_map(move |words| value(words, option))
    }

    fn output(&self) -> Option<&str> {
        self.values("-o").next_back()
    }

    fn inputs(&self) -> impl Iterator<Item = &Path> {
        self.arguments.iter().filter(|words| is_input(words)).map(|words| Path::new(&words[0]))
    }

    fn unit(&self, source: &Path) -> Unit {
        let flags = self.arguments.iter().filter(|words| !is_input(words) && !names_output(words));
        Unit {
            language: self.language,
            folder: self.folder.clone(),
            flags: flags.flatten().cloned().collect(),
            source: source.to_owned(),
        }
    }
}

/// The value of `-oFILE` or `-o FILE`.
fn value<'a>(words: &'a [String], option: &str) -> Option<&'a str> {
    let joined = words[0].strip_prefix(option)?;
    Some(words.get(1).map_or(joined, String::as_str))
}

fn is_input(words: &[String]) -> bool {
    !words[0].starts_with('-')
}

fn names_output(words: &[String]) -> bool {
    OUTPUT_OPTIONS.iter().any(|option| words[0].starts_with(option))
}

struct Planner<'a> {
    copy: PathBuf,
    original: &'a Path,
    /// What made each object. Archives know their members only by contents.
    by_path: HashMap<PathBuf, Unit>,
    by_contents: HashMap<String, Unit>,
    /// Those of them that the link uses.
    units: Vec<Unit>,
}

impl Planner<'_> {
    fn note(&mut self, call: &Call) {
        let is_plain = call.inputs().all(plan::is_source);
        for source in call.inputs().filter(|_| is_plain) {
            let own_name = Path::new(source.file_name().unwrap_or_default()).with_extension("o");
            let object = resolve(&call.folder, call.output().map_or(own_name, PathBuf::from));
            if let Ok(contents) = fs::read(&object) {
                self.by_contents.insert(cache::hash(contents), call.unit(source));
            }
            self.by_path.insert(object, call.unit(source));
        }
    }

    fn link(&mut self, call: &Call) -> Option<Link> {
        let mut words = Vec::new();
        for argument in call.arguments.iter().filter(|words| !names_output(words)) {
            let library = value(argument, "-l").and_then(|name| self.own_library(call, name));
            if is_input(argument) && plan::is_source(argument[0].as_ref()) {
                words.push(self.object(call.unit(argument[0].as_ref())));
            } else if is_input(argument) {
                words.extend(self.input(&resolve(&call.folder, &argument[0]))?);
            } else if let Some(library) = library {
                words.extend(self.input(&library)?);
            } else if hides_input(argument) {
                return None;
            } else {
                words.extend(argument.iter().cloned().map(Word::Text));
            }
        }
        let link = Link { language: call.language, folder: call.folder.clone(), words };
        (!self.units.is_empty()).then_some(link)
    }

    fn own_library(&self, call: &Call, name: &str) -> Option<PathBuf> {
        let names = match name.strip_prefix(':') {
            Some(file) => vec![file.to_owned()],
            None if call.has("-static") => vec![format!("lib{name}.a")],
            None => vec![format!("lib{name}.so"), format!("lib{name}.a")],
        };
        let folders = call.values("-L").map(|folder| resolve(&call.folder, folder));
        let mut paths = folders.flat_map(|folder| names.iter().map(move |name| folder.join(name)));
        paths.find(|path| path.is_file()).filter(|path| path.starts_with(&self.copy))
    }

    fn input(&mut self, path: &Path) -> Option<Vec<Word>> {
        if let Some(unit) = self.by_path.get(path) {
            return Some(vec![self.object(unit.clone())]);
        }
        let contents = fs::read(path).ok()?;
        if let Some(members) = self.members(&contents) {
            // lld takes from such a group only what it needs, as from an archive.
            let mut words = vec![Word::Text("-Wl,--start-lib".to_owned())];
            words.extend(members.into_iter().map(|unit| self.object(unit)));
            words.push(Word::Text("-Wl,--end-lib".to_owned()));
            return Some(words);
        }
        let is_prebuilt = match path.strip_prefix(&self.copy) {
            Ok(inside) => fs::read(self.original.join(inside)).is_ok_and(|it| it == contents),
            Err(_) => true,
        };
        is_prebuilt.then(|| vec![Word::Text(path.display().to_string())])
    }

    fn members(&self, archive: &[u8]) -> Option<Vec<Unit>> {
        let members = ArchiveFile::parse(archive).ok()?.members();
        let contents = members.map(|member| member.and_then(|member| member.data(archive)).ok());
        contents.map(|contents| self.by_contents.get(&cache::hash(contents?)).cloned()).collect()
    }

    fn object(&mut self, unit: Unit) -> Word {
        self.units.push(unit);
        Word::Object(self.units.len() - 1)
    }
}

/// Whether an option hands the linker a file of code, as `-Wl,--whole-archive,lib.a` does.
fn hides_input(words: &[String]) -> bool {
    words.iter().flat_map(|word| word.split(',')).any(|part| {
        part.starts_with('@') || LINKED_EXTENSIONS.iter().any(|end| part.ends_with(end))
    })
}

fn resolve(folder: &Path, path: impl AsRef<Path>) -> PathBuf {
    let joined = folder.join(path);
    joined.canonicalize().unwrap_or(joined)
}
