//! The programs of `tests/exec`, and the benchmark kernels at awkward sizes and addresses.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::support::compiler::{Compiler, Target};
use crate::support::{self, files, repository};
use crate::{
    Options, TIME_LIMIT, Verdict, build_and_run, check_all, expect_same, on_targets, target_for,
};

/// The programs of tests/exec and the kernels of benches/kernels
#[derive(clap::Args)]
pub struct Args {
    /// Other files or folders to check instead
    paths: Vec<PathBuf>,
    /// Check each core in one instruction set only; the files take turns
    #[arg(long)]
    one_set: bool,
}

impl Args {
    pub fn run(mut self, options: &Options) -> Result<usize> {
        if self.paths.is_empty() {
            self.paths = vec![repository("tests/exec"), repository("benches/kernels")];
            let batches = files(&repository("benches/kernels"), "*").into_iter();
            self.paths
                .extend(batches.filter(|path| path.is_dir() && !path.ends_with("intrinsics")));
        }
        let expand = |path: &PathBuf| {
            if path.is_dir() { support::sources(path) } else { vec![path.clone()] }
        };
        let sources: Vec<_> = self.paths.iter().flat_map(expand).enumerate().collect();
        Ok(check_all("programs", &sources, |(number, source)| {
            let is_due = |(index, target): &(usize, Target)| {
                !self.one_set || target.thumb == ((number + index / 2) % 2 == 1)
            };
            let targets = Target::all().into_iter().enumerate().filter(is_due);
            check(source, &Vec::from_iter(targets.map(|(_, target)| target)), options)
                .with_context(|| source.display().to_string())
                .unwrap_or_else(|error| vec![Err(error)])
        }))
    }
}

fn check(source: &Path, targets: &[Target], options: &Options) -> Result<Vec<Result<Verdict>>> {
    let text = std::fs::read_to_string(source)?;
    let mut flags = support::directives(&text, "flags")
        .flat_map(str::split_whitespace)
        .map(String::from)
        .collect::<Vec<_>>();
    flags.push(format!("-I{}", repository("tests/exec").display()));
    if text.contains("bench.h\"") {
        flags.push(format!("-I{}", repository("benches/kernels").display()));
        flags.extend([
            "-include".to_owned(),
            repository("tests/verify/kernel_harness.h").display().to_string(),
        ]);
    }
    let under_clang = |target: Target| {
        let flag = |it| if it == "without NEON" { target.scalar_fpu() } else { it };
        let own: Vec<_> = support::directives(&text, "reference").map(flag).collect();
        let reference = Compiler::reference(target).with(&["-O1"]).with(&flags).with(&own);
        build_and_run(&reference, &[source], TIME_LIMIT).context("with stock clang")
    };
    let expected = under_clang(target_for(0))?;
    Ok(on_targets(&source.display().to_string(), targets, |target| {
        let found = build_and_run(&options.cortune(target).with(&flags), &[source], TIME_LIMIT)?;
        // ARMv8 differs in a few results, such as the greater of two zeros.
        match target.scalar_fpu() == target_for(0).scalar_fpu() {
            true => expect_same(&found, &expected),
            false => expect_same(&found, &under_clang(target)?),
        }
    }))
}
