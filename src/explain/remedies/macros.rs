//! Finds the macros that select the hot code, as libraries choose between assembly and portable C.
//!
//! From each hot line it follows the `#if`s around it, the `#include` of its file and the macros
//! that it uses, until it comes to names that a flag can set.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use regex_lite::Regex;

use super::candidate::{Candidate, Family};
use super::clues::Clues;
use crate::explain::build::{Builds, Compiler, finish};
use crate::explain::inputs::{Inputs, Kind};
use crate::explain::listing::lines_of;

const MOST_UNITS: usize = 3;
/// So many flags for a unit are put to the preprocessor.
const MOST_FLAGS: usize = 12;
/// A unit matters if it takes this share of the run.
const NOTABLE: f64 = 0.05;
/// An `#if` that only comes before hot code in its function counts so much less.
const NEARBY: f64 = 0.4;
/// The compiler's macros that tell of instructions which portable code does without.
const FEATURES: [&str; 4] = ["__ARM_FEATURE_", "__ARM_NEON", "__ARM_ARCH", "__arm__"];
const GIVES_UP: &str = "The code that the macro selects now. Build all files alike.";

static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*#\s*(if|el|endif)\w*(.*?)(/[/*].*)?$").expect("the pattern is valid")
});

type File = Arc<str>;

pub fn candidates(clues: &Clues) -> Vec<Candidate> {
    let builds = clues.survey.builds;
    let mut units = Vec::new();
    for unit in clues.regions.iter().map(|region| region.unit) {
        let is_hot = || clues.share(|it| it.unit == unit) >= NOTABLE;
        if !units.contains(&unit) && builds.inputs.units[unit].kind != Kind::Bitcode && is_hot() {
            units.push(unit);
        }
    }
    // A file that the preprocessor rejects has no macros to try.
    let found = units.into_iter().take(MOST_UNITS).flat_map(|unit| for_unit(clues, unit).ok());
    let mut flags = found.flatten().collect::<Vec<_>>();
    flags.sort_by(|a, b| b.1.total_cmp(&a.1));
    // Few of many macros matter, and they must leave room for other remedies.
    let odds = std::iter::successors(Some(0.8), |odds| Some(odds * 0.75));
    let describe = |((flags, share), odds): ((String, f64), f64)| {
        Candidate::flags(&flags, GIVES_UP, share * odds).of(Family::Macro, 0)
    };
    flags.into_iter().zip(odds).map(describe).collect()
}

/// Flags that each give the unit another text, with the share of the run that they select.
fn for_unit(clues: &Clues, unit: usize) -> Result<Vec<(String, f64)>> {
    let (builds, code) = (clues.survey.builds, clues.survey.code);
    let listing = preprocess(builds, unit, &["-dD"])?;
    let mut tracer = Tracer::new(&String::from_utf8_lossy(&listing), builds.inputs, unit);
    let mut shares = BTreeMap::<String, f64>::new();
    for region in clues.regions.iter().filter(|region| region.unit == unit) {
        let frames = region.code.iter().flat_map(|it| code.frames(it));
        let placed = frames.filter_map(|it| Some((it.place.as_ref()?, it.definition.as_ref())));
        let (mut own, mut near) = (Trace::default(), Trace::default());
        for (place, definition) in placed {
            tracer.follow_line(&place.file, place.line, &mut own);
            if let Some(start) = definition.filter(|it| it.file == place.file) {
                tracer.follow_conditions(&place.file, start.line..=place.line, &mut near);
            }
        }
        for flags in own.flags.union(&near.flags) {
            let weight = if own.flags.contains(flags) { 1.0 } else { NEARBY };
            *shares.entry(flags.clone()).or_default() += weight * region.share;
        }
    }
    let mut ranked = Vec::from_iter(shares);
    // A library's own switch is better than a lie about the processor.
    let order = |flags: &str| (flags.starts_with("-U_"), flags.len());
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1).then(order(&a.0).cmp(&order(&b.0))));
    ranked.truncate(MOST_FLAGS);
    if !ranked.is_empty() {
        let mut texts = HashSet::from([preprocess(builds, unit, &["-P"])?]);
        ranked.retain(|(flags, _)| {
            let words = Vec::from_iter(flags.split(' ').chain(["-P"]));
            preprocess(builds, unit, &words).is_ok_and(|text| texts.insert(text))
        });
    }
    Ok(ranked)
}

fn preprocess(builds: &Builds, unit: usize, flags: &[&str]) -> Result<Vec<u8>> {
    let unit = &builds.inputs.units[unit];
    finish(builds.on_unit(Compiler::Cortune, unit, flags)?.arg("-E").arg(&unit.file))
}

#[derive(Clone)]
enum Origin {
    Compiler,
    CommandLine,
    Source(File, u32),
}

#[derive(Clone)]
struct Definition {
    origin: Origin,
    body: String,
}

/// From an `#if` to its `#endif`, with the names that it and its `#elif`s test.
struct Conditional {
    lines: RangeInclusive<u32>,
    names: Vec<String>,
}

struct Source {
    lines: Vec<String>,
    conditionals: Vec<Conditional>,
}

/// The flags that were found, and what has been followed.
#[derive(Default)]
struct Trace {
    flags: HashSet<String>,
    lines: HashSet<(File, u32)>,
    spans: HashSet<(File, RangeInclusive<u32>)>,
}

struct Tracer<'a> {
    inputs: &'a Inputs,
    definitions: HashMap<String, Definition>,
    /// Where each file is first included.
    includes: HashMap<File, (File, u32)>,
    files: HashMap<File, Arc<Source>>,
}

impl<'a> Tracer<'a> {
    /// Reads the output of `-E -dD`, in which `# 12 "file" 2` says that line 12 of a file follows,
    /// after the end of one that it included.
    fn new(listing: &str, inputs: &'a Inputs, unit: usize) -> Self {
        let (mut definitions, mut includes) = (HashMap::new(), HashMap::new());
        let (mut file, mut line) = (File::from(""), 0);
        for text in listing.lines() {
            if let Some((number, name, flags)) = line_marker(text) {
                let next = match name.starts_with('<') {
                    true => name.into(),
                    false => inputs.place(&inputs.units[unit].folder.join(name), 0, 0).file,
                };
                if flags.starts_with(" 2") {
                    includes.entry(file).or_insert((next.clone(), number.saturating_sub(1)));
                }
                (file, line) = (next, number);
                continue;
            }
            if let Some(rest) = text.strip_prefix("#define ") {
                let (name, body) = rest.split_at(rest.find([' ', '(']).unwrap_or(rest.len()));
                let origin = match &*file {
                    "<built-in>" => Origin::Compiler,
                    "<command line>" => Origin::CommandLine,
                    _ => Origin::Source(file.clone(), line),
                };
                definitions
                    .insert(name.to_owned(), Definition { origin, body: body.trim().into() });
            }
            line += 1;
        }
        Self { inputs, definitions, includes, files: HashMap::new() }
    }

    fn read(&mut self, file: &File) -> Arc<Source> {
        let read = || {
            let lines = if self.inputs.is_system(file) { Vec::new() } else { lines_of(file) };
            Arc::new(Source { conditionals: conditionals(&lines), lines })
        };
        self.files.entry(file.clone()).or_insert_with(read).clone()
    }

    /// Follows what selects a line, and what selects the macros on it.
    fn follow_line(&mut self, file: &File, line: u32, trace: &mut Trace) {
        if !trace.lines.insert((file.clone(), line)) {
            return;
        }
        self.follow_conditions(file, line..=line, trace);
        let read = self.read(file);
        for name in names_in(&logical_line(&read.lines, line.saturating_sub(1) as usize)) {
            self.follow_definition(name, trace);
        }
    }

    fn follow_definition(&mut self, name: &str, trace: &mut Trace) {
        if let Some(Definition { origin: Origin::Source(file, line), .. }) =
            self.definitions.get(name).cloned()
        {
            self.follow_line(&file, line, trace);
        }
    }

    fn follow_conditions(&mut self, file: &File, lines: RangeInclusive<u32>, trace: &mut Trace) {
        if !trace.spans.insert((file.clone(), lines.clone())) {
            return;
        }
        let read = self.read(file);
        let meets =
            |it: &&Conditional| it.lines.start() <= lines.end() && lines.start() <= it.lines.end();
        for Conditional { names, .. } in read.conditionals.iter().filter(meets) {
            let flags: Vec<_> = names.iter().filter_map(|name| self.opposite(name)).collect();
            // Each side of an `||` keeps the code unless the other goes too.
            let removals: Vec<_> =
                flags.iter().filter(|it| it.starts_with("-U")).cloned().collect();
            trace.flags.extend((removals.len() > 1).then(|| removals.join(" ")));
            trace.flags.extend(flags);
            names.iter().for_each(|name| self.follow_definition(name, trace));
        }
        if let Some((file, line)) = self.includes.get(file).cloned() {
            self.follow_conditions(&file, line..=line, trace);
        }
    }

    /// The flag that turns a switch the other way. A macro with another value is no switch.
    fn opposite(&self, name: &str) -> Option<String> {
        let Some(Definition { origin, body }) = self.definitions.get(name) else {
            // Reserved names stand for other compilers and processors.
            return (!name.starts_with('_')).then(|| format!("-D{name}"));
        };
        match (origin, body.as_str()) {
            (Origin::Compiler, _) => {
                FEATURES.iter().any(|it| name.starts_with(it)).then(|| format!("-U{name}"))
            }
            (Origin::CommandLine, "1" | "") => Some(format!("-U{name}")),
            (Origin::Source(..), "1") => Some(format!("-D{name}=0")),
            (_, "0") => Some(format!("-D{name}=1")),
            _ => None,
        }
    }
}

/// The line's number, the file's name and the flags.
fn line_marker(text: &str) -> Option<(u32, &str, &str)> {
    let (number, rest) = text.strip_prefix("# ")?.split_once(" \"")?;
    let (name, flags) = rest.rsplit_once('"')?;
    Some((number.parse().ok()?, name, flags))
}

/// A line with those that its backslashes continue it on.
fn logical_line(lines: &[String], index: usize) -> String {
    let rest = lines.get(index..).unwrap_or_default();
    let count = rest.iter().take_while(|line| line.trim_end().ends_with('\\')).count();
    rest[..rest.len().min(count + 1)].join(" ")
}

fn names_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words.filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()) && *word != "defined")
}

fn conditionals(lines: &[String]) -> Vec<Conditional> {
    let (mut open, mut closed) = (Vec::<(u32, Vec<String>)>::new(), Vec::new());
    for index in (0..lines.len()).filter(|&it| lines[it].trim_start().starts_with('#')) {
        let (text, line) = (logical_line(lines, index), index as u32 + 1);
        let Some(parts) = DIRECTIVE.captures(&text) else { continue };
        let names = names_in(&parts[2]).map(String::from);
        match (&parts[1], open.last_mut()) {
            ("if", _) => open.push((line, names.collect())),
            ("el", Some((_, tested))) => tested.extend(names),
            _ => closed.extend(
                open.pop().map(|(first, names)| Conditional { lines: first..=line, names }),
            ),
        }
    }
    closed
}
