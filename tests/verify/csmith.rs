//! Random programs from Csmith.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::support::compiler::{Compiler, Target};
use crate::support::output_of;
use crate::{
    Options, TIME_LIMIT, Verdict, build_and_run, check_all, expect_same, on_targets, target_for,
};

/// Csmith does not promise that its programs end. Those that do are nearly always quick.
pub const REFERENCE_TIME_LIMIT: Duration = Duration::from_secs(2);
pub const FLAGS: [&str; 3] = ["-w", "-Wno-incompatible-pointer-types", "-I/usr/include/csmith"];

/// Csmith's random programs
#[derive(clap::Args)]
pub struct Args {
    /// How many
    #[arg(long, default_value_t = 100)]
    count: u64,
    /// The first seed
    #[arg(long, default_value_t = 1)]
    first: u64,
    /// Check each program on all four targets rather than on one in turn
    #[arg(long)]
    every_target: bool,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<usize> {
        let seeds: Vec<_> = (self.first..self.first + self.count).collect();
        Ok(check_all("csmith", &seeds, |seed| {
            let targets = if self.every_target { Target::all() } else { vec![target_for(*seed)] };
            check(*seed, &targets, options).unwrap_or_else(|error| vec![Err(error)])
        }))
    }
}

/// Writes the program of `seed` into `folder`.
pub fn generate(seed: u64, folder: &Path) -> Result<PathBuf> {
    let name = name_of(seed);
    std::fs::write(folder.join("platform.info"), "integer size = 4\npointer size = 4\n")?;
    // Pointers to members of packed structs are undefined behaviour, and fault on ARM.
    let mut csmith = Command::new("csmith");
    csmith.args(["--no-packed-struct", "--seed", &seed.to_string(), "-o", &name]);
    output_of(csmith.current_dir(folder))?;
    Ok(folder.join(name))
}

pub fn name_of(seed: u64) -> String {
    format!("csmith_{seed}.c")
}

fn check(seed: u64, targets: &[Target], options: &Options) -> Result<Vec<Result<Verdict>>> {
    let scratch = tempfile::tempdir()?;
    let (name, source) = (name_of(seed), generate(seed, scratch.path())?);
    let reference = Compiler::reference(targets[0]).with(&FLAGS).with(&["-O0"]);
    let Ok(expected) = build_and_run(&reference, &[&source], REFERENCE_TIME_LIMIT) else {
        return Ok(vec![Ok(Verdict::Excused)]);
    };
    Ok(on_targets(&name, targets, |target| {
        let check = |compiler: Compiler| {
            expect_same(&build_and_run(&compiler.with(&FLAGS), &[&source], TIME_LIMIT)?, &expected)
        };
        match check(options.cortune(target)) {
            Err(_) if check(Compiler::reference(target)).is_err() => Ok(Verdict::Excused),
            Err(failure) => Err(failure)
                .context(options.save(&name, &std::fs::read(&source)?)?.display().to_string()),
            passed => passed,
        }
    }))
}
