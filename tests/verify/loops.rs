//! Random loops, compared with clang at `-O0`.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow};

use crate::support::compiler::{Compiler, Target, cortune};
use crate::support::{output_of, repository};
use crate::{
    Options, TIME_LIMIT, Verdict, build_and_run, check_all, expect_same, generator, target_for,
};

const LOOPS_PER_FILE: u64 = 50;
/// Files take turns at these flags. Their number has no factor in common with that of the targets.
const FLAGS: [&[&str]; 7] =
    [&["-O3"], &["-O3"], &["-O2"], &["-O3", "-fno-pic"], &["-O3"], &["-O3", "-g"], &["-Os"]];

/// Random loops
#[derive(clap::Args)]
pub struct Args {
    /// How many
    #[arg(long, default_value_t = 1000)]
    count: u64,
    /// The number of the first loop; a loop's number is its seed
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// Print the loops instead of checking them
    #[arg(long)]
    print: bool,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<usize> {
        let end = self.first + self.count;
        if self.print {
            print!("{}", generator::file(self.first..end));
            return Ok(0);
        }
        let scratch = tempfile::tempdir()?;
        let harness = scratch.path().join("harness.o");
        Compiler::reference(target_for(0)).compile(&folder().join("harness.c"), &harness)?;

        let files: Vec<_> = (self.first / LOOPS_PER_FILE..end.div_ceil(LOOPS_PER_FILE)).collect();
        Ok(check_all("loops", &files, |file| {
            let flags = FLAGS[*file as usize % FLAGS.len()];
            let checker = Checker { options, harness: &harness, target: target_for(*file), flags };
            checker
                .check(self.first.max(file * LOOPS_PER_FILE)..end.min((file + 1) * LOOPS_PER_FILE))
        }))
    }
}

fn folder() -> PathBuf {
    repository("tests/verify/generator")
}

struct Checker<'a> {
    options: &'a Options,
    harness: &'a Path,
    target: Target,
    flags: &'a [&'a str],
}

impl Checker<'_> {
    fn cortune(&self) -> Compiler {
        self.options.cortune(self.target).with(self.flags)
    }

    /// The harness prints one line a loop.
    fn run(&self, mut compiler: Compiler, numbers: Range<u64>) -> Result<String> {
        compiler.seconds_to_build = 3 + (numbers.end - numbers.start) as u32 / 2;
        let source = tempfile::Builder::new().suffix(".c").tempfile()?;
        std::fs::write(&source, generator::file(numbers))?;
        let compiler = compiler.with(&["-w".to_owned(), format!("-I{}", folder().display())]);
        build_and_run(&compiler, &[source.path(), self.harness], TIME_LIMIT)
    }

    fn check(&self, numbers: Range<u64>) -> Vec<Result<Verdict>> {
        let expected = match self
            .run(Compiler::reference(self.target).with(&["-O0"]), numbers.clone())
        {
            Ok(expected) if !expected.contains("faults") => expected,
            other => return vec![Err(anyhow!("the generator is wrong in {numbers:?}: {other:?}"))],
        };
        let together = self.run(self.cortune(), numbers.clone());
        let mut found = together.as_deref().unwrap_or_default().lines();
        let check_one = |(number, expected)| match found.next() == Some(expected) {
            true => Ok(Verdict::Passed),
            false => self.investigate(number, expected),
        };
        let mut results: Vec<_> = numbers.clone().zip(expected.lines()).map(check_one).collect();
        if results.iter().all(|result| matches!(result, Ok(Verdict::Passed))) {
            let whole = together.and_then(|found| expect_same(&found, &expected));
            results.extend(
                whole.with_context(|| format!("loops {numbers:?}, only together")).err().map(Err),
            );
        }
        results
    }

    /// Checks a loop by itself. If it fails, saves it and finds the passes that it fails with.
    fn investigate(&self, number: u64, expected: &str) -> Result<Verdict> {
        let check =
            |compiler| expect_same(self.run(compiler, number..number + 1)?.trim(), expected);
        let Err(failure) = check(self.cortune()) else {
            return Ok(Verdict::Passed);
        };
        let is_inherited = check(Compiler::reference(self.target).with(self.flags)).is_err();
        let failure = if is_inherited { failure.context("as with stock clang") } else { failure };
        let listing = output_of(Command::new(cortune()).args(["passes", "--json"]))?;
        let passes: Vec<cortune::llvm::Pass> = serde_json::from_str(&listing)?;
        let mends =
            |name: &String| check(self.cortune().with(&[format!("--disable-pass={name}")])).is_ok();
        let suspects: Vec<_> = passes.into_iter().map(|pass| pass.name).filter(mends).collect();

        let (name, flags) = (format!("loop_{number}.c"), self.flags.join(" "));
        let instruction_set = self.target.instruction_set();
        let source = format!(
            "// cortune cc -mcpu={} {instruction_set} {flags} -static -I{folder} {name} {folder}/harness.c\n\
             // Give the program any argument to see each trial.\n{}",
            self.target.cpu,
            generator::file(number..number + 1),
            folder = folder().display(),
        );
        let path = self.options.save(&name, source.as_bytes())?;
        Err(failure.context(format!(
            "{} ({}, {flags}; passes without {suspects:?})",
            path.display(),
            self.target
        )))
    }
}
