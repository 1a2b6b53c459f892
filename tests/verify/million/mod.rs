//! A million lines of real C and C++: they must compile, in about clang's time and stack.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use cortune::config::cache;
use serde::{Deserialize, Serialize};

use crate::support::compiler::{Compiler, Family, Target};
use crate::support::program::Program;
use crate::support::repository;
use crate::{MOST_EXTRA_FRAME_BYTES, Options, Verdict, check_all, seconds_allowed, target_for};

const HOME: &str = "tests/verify/million";
const FEWEST_LINES: usize = 1_000_000;
const LEVELS: [&str; 3] = ["-O2", "-O3", "-Os"];

/// The libraries of tests/verify/million/programs.yaml, compiled but not run
#[derive(clap::Args)]
pub struct Args {
    /// Only libraries whose name holds this text
    filter: Option<String>,
    /// Move the turns of levels and targets on; 0 to 11 give each file every pair
    #[arg(long, default_value_t = 0)]
    shift: u64,
}

struct Unit {
    source: PathBuf,
    target: Target,
    level: &'static str,
    flags: Vec<String>,
}

/// What a compiler needed for a file.
#[derive(Serialize, Deserialize)]
struct Usage {
    cpu_seconds: f64,
    /// The bytes of each function's frame.
    frames: BTreeMap<String, u64>,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<usize> {
        let lines = AtomicUsize::new(0);
        let failures = check_all("million", &self.units()?, |unit| {
            let Unit { source, target, level, .. } = unit;
            let verdict = unit.check(&lines, options);
            vec![verdict.with_context(|| format!("{} ({target}, {level})", source.display()))]
        });
        let lines = lines.into_inner();
        println!("million: {lines} lines were compiled, not counting headers");
        ensure!(self.filter.is_some() || lines >= FEWEST_LINES, "that is under a million");
        Ok(failures)
    }

    fn units(&self) -> Result<Vec<Unit>> {
        let mut units = Vec::new();
        for (first_turn, program) in (self.shift..).zip(Program::listed_in(repository(HOME))?) {
            if !program.name.contains(self.filter.as_deref().unwrap_or("")) {
                continue;
            }
            let flags = program.flags()?;
            units.extend((first_turn..).zip(program.sources()?).map(|(turn, source)| Unit {
                source,
                target: target_for(turn),
                level: LEVELS[turn as usize % LEVELS.len()],
                flags: flags.clone(),
            }));
        }
        Ok(units)
    }
}

impl Unit {
    fn check(&self, lines: &AtomicUsize, options: &Options) -> Result<Verdict> {
        let stock = match self.stock_usage() {
            Ok(stock) => stock,
            Err(error) => {
                println!("clang fails on {}: {error:#}", self.source.display());
                return Ok(Verdict::Excused);
            }
        };
        let text = fs::read(&self.source)?;
        lines.fetch_add(text.iter().filter(|byte| **byte == b'\n').count(), Ordering::Relaxed);

        let ours = self.usage(options.cortune(self.target))?;
        for (function, bytes) in &ours.frames {
            let theirs = stock.frames.get(function).unwrap_or(bytes);
            ensure!(
                *bytes <= theirs + MOST_EXTRA_FRAME_BYTES,
                "the frame of {function} takes {bytes} bytes, and {theirs} with clang"
            );
        }
        // The plain plugin is faster, so it needs timing only where the checked one was slow.
        let allowed = seconds_allowed(stock.cpu_seconds);
        if ours.cpu_seconds > allowed {
            let plain = Compiler::new(Family::Cortune, self.target).with(&options.flag);
            let (ours, theirs) = (self.usage(plain)?.cpu_seconds, stock.cpu_seconds);
            ensure!(ours <= allowed, "compiling takes {ours:.1} s, and {theirs:.1} s with clang");
        }
        Ok(Verdict::Passed)
    }

    fn stock_usage(&self) -> Result<Usage> {
        let clang = Compiler::reference(self.target);
        let key = format!("{} {:?}", self.prepare(clang.clone()).identity()?, self.source);
        // Another checkout shares the results.
        let key = key.replace(&*repository("").to_string_lossy(), "");
        let path = cache::folder("million")?.join(cache::hash(key));
        if !path.exists() {
            cache::write_atomically(&path, &serde_json::to_vec(&self.usage(clang)?)?)?;
        }
        Ok(serde_json::from_slice(&fs::read(path)?)?)
    }

    fn prepare(&self, compiler: Compiler) -> Compiler {
        compiler.with(&[self.level, "-fstack-usage"]).with(&self.flags)
    }

    fn usage(&self, compiler: Compiler) -> Result<Usage> {
        let scratch = tempfile::tempdir()?;
        let object = scratch.path().join("unit.o");
        let compiler = self.prepare(compiler);
        let mut command = compiler.command(&self.source)?;
        let effort =
            compiler.in_time(command.arg("-c").arg(&self.source).arg("-o").arg(&object))?;
        Ok(Usage { cpu_seconds: effort.cpu_seconds, frames: frames(&object.with_extension("su"))? })
    }
}

/// Reads lines such as `a.c:7:main<tab>24<tab>static`. Without functions there is no file.
fn frames(path: &Path) -> Result<BTreeMap<String, u64>> {
    let text = if path.exists() { fs::read_to_string(path)? } else { String::new() };
    let frame = |line: &str| {
        let mut fields = line.split('\t');
        Some((fields.next()?.rsplit(':').next()?.to_owned(), fields.next()?.parse().ok()?))
    };
    text.lines().map(|line| frame(line).with_context(|| format!("cannot read '{line}'"))).collect()
}
