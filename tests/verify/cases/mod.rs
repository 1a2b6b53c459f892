//! Checks generated cases, many to a file, and reports those that fail one by one.

mod comparison;
mod erratum;
mod program;

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Error, Result, anyhow};
use cortune::llvm::Pass;
use serde_json::Value;

use crate::generator::Sources;
use crate::support::compiler::cortune;
use crate::support::output_of;
use crate::{Options, Verdict, check_all};
use comparison::Comparison;
pub use program::Setup;
use program::{Builder, Harness};

pub const CASES_PER_FILE: u64 = 50;

#[derive(clap::Args)]
pub struct Selection {
    /// How many cases
    #[arg(long, default_value_t = 1000)]
    count: u64,
    /// The number of the first; a case's number is its seed
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// Print the cases instead of checking them
    #[arg(long)]
    print: bool,
    /// How many failures to single out, save and trace to a pass
    #[arg(long, default_value_t = 5)]
    investigate: usize,
}

pub struct Suite<'a> {
    pub name: &'a str,
    /// Writes the cases of these numbers, which belong to one file.
    pub write: fn(&[u64]) -> Sources,
    pub includes: &'a dyn Fn(u64) -> bool,
    /// How the file of this number is compiled.
    pub setup: &'a dyn Fn(u64) -> Setup,
}

impl Suite<'_> {
    /// Returns the number of failures.
    pub fn run(&self, selection: &Selection, options: &Options) -> Result<usize> {
        let range = selection.first..selection.first + selection.count;
        let numbers: Vec<_> = range.filter(|number| (self.includes)(*number)).collect();
        let files: Vec<_> = numbers
            .chunk_by(|a, b| a / CASES_PER_FILE == b / CASES_PER_FILE)
            .map(|numbers| (numbers, (self.setup)(numbers[0] / CASES_PER_FILE)))
            .collect();
        let write = self.write;
        if selection.print {
            for Sources { c, foreign } in files.iter().map(|file| write(file.0)) {
                print!("{c}{}", foreign.map(|foreign| foreign.1).unwrap_or_default());
            }
            return Ok(0);
        }
        let (harness, allowance) = (Harness::build()?, AtomicUsize::new(selection.investigate));
        Ok(check_all(self.name, &files, |(numbers, setup)| {
            let builder = Builder { options, harness: &harness, setup, write };
            Checker { builder, allowance: &allowance }.check(numbers)
        }))
    }
}

/// The plugin's passes that may be turned off.
pub fn optional_passes() -> Result<Vec<Pass>> {
    let listing = output_of(Command::new(cortune()).args(["passes", "--json"]))?;
    let passes: Vec<Value> = serde_json::from_str(&listing)?;
    let optional = passes.into_iter().filter(|pass| pass["required"] != true);
    optional.map(|pass| Ok(serde_json::from_value(pass)?)).collect()
}

struct Checker<'a> {
    builder: Builder<'a>,
    /// How many more failures the suite investigates.
    allowance: &'a AtomicUsize,
}

impl Checker<'_> {
    fn check(&self, numbers: &[u64]) -> Vec<Result<Verdict>> {
        let place = || format!("cases {numbers:?} ({})", self.builder.setup);
        let comparison = match Comparison::new(self.builder, numbers) {
            Ok(comparison) => comparison,
            Err(error) => {
                return vec![Err(error.context("the generator is wrong").context(place()))];
            }
        };
        match comparison.verdicts(&[]) {
            Ok(verdicts) => {
                let traced = |(verdict, number): (Result<Verdict>, &u64)| {
                    verdict.map_err(|failure| self.investigate(*number, failure))
                };
                verdicts.into_iter().zip(numbers).map(traced).collect()
            }
            Err(failure) if numbers.len() == 1 => vec![Err(self.investigate(numbers[0], failure))],
            Err(failure) if self.allowance.load(Ordering::Relaxed) == 0 => {
                vec![Err(failure.context(place()))]
            }
            Err(failure) => {
                let parts = numbers.chunks(numbers.len().div_ceil(4));
                let mut verdicts: Vec<_> = parts.flat_map(|part| self.check(part)).collect();
                if verdicts.iter().all(Result::is_ok) {
                    verdicts.push(Err(failure.context(format!("{}, only together", place()))));
                }
                verdicts
            }
        }
    }

    /// Saves a case that failed, and finds the passes that it fails with.
    fn investigate(&self, number: u64, failure: Error) -> Error {
        let setup = self.builder.setup;
        let take_one = |left: usize| left.checked_sub(1);
        if self.allowance.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take_one).is_err() {
            return failure.context(format!("case {number} ({setup})"));
        }
        let findings = || -> Result<String> {
            let alone = Comparison::new(self.builder, &[number])?;
            let path = alone.program.save(&format!("case_{number}"))?;
            let finding = if alone.passes_without(&[]) {
                "only with the rest of its file".to_owned()
            } else if alone.fails_with_stock_clang() {
                format!("as with stock clang; passes without {:?}", suspects(&alone)?)
            } else {
                format!("passes without {:?}", suspects(&alone)?)
            };
            Ok(format!("{} ({setup}; {finding})", path.display()))
        };
        match findings().with_context(|| format!("cannot investigate case {number}")) {
            Ok(findings) => failure.context(findings),
            Err(error) => anyhow!("{failure:#}; {error:#}"),
        }
    }
}

/// Halves the list of passes for as long as turning off one half mends the case.
fn suspects(case: &Comparison) -> Result<Vec<String>> {
    let names: Vec<_> = optional_passes()?.into_iter().map(|pass| pass.name).collect();
    let mut suspects = &names[..];
    while suspects.len() > 1 {
        let mut halves = suspects.chunks(suspects.len().div_ceil(2));
        match halves.find(|half| case.passes_without(half)) {
            Some(half) => suspects = half,
            None if suspects.len() == names.len() => return Ok(Vec::new()),
            None => break,
        }
    }
    Ok(suspects.to_vec())
}
