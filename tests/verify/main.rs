//! Compiles programs with Cortune and with stock clang, runs both and compares what they do.
//! `docs/testing.md` describes the suites.

mod builds;
mod cases;
mod checked;
mod csmith;
mod gcc;
mod generator;
mod jit;
mod loops;
mod million;
mod programs;
mod promises;
mod shapes;
#[path = "../support/mod.rs"]
mod support;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use cortune::config::board::Board;
use cortune::target::Run;

use support::compiler::{Compiler, Family, Target};

const TIME_LIMIT: Duration = Duration::from_secs(120);
/// A frame may exceed clang's by Cortune's buffers, and by the registers that it saves and spills.
const MOST_EXTRA_FRAME_BYTES: u64 = 1024 + 1024;
/// In single words, since build systems drop and reorder flags.
const VERIFIERS: [&str; 3] =
    ["-fverify-intermediate-code", "-Xclang=-mllvm", "-Xclang=-cortune-verify"];

/// Holds Cortune's results against stock clang's, on all four cores, in ARM and Thumb-2.
#[derive(Parser)]
struct Cli {
    #[command(subcommand)]
    suite: Option<Suite>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Subcommand)]
enum Suite {
    /// A seeded sample of every suite (the default)
    Quick,
    /// Every suite in full
    All,
    Programs(programs::Args),
    Loops(loops::Args),
    Shapes(shapes::Args),
    Promises(promises::Args),
    Gcc(gcc::Args),
    Csmith(csmith::Args),
    Builds(builds::Args),
    Jit(jit::Args),
    Million(million::Args),
}

#[derive(clap::Args)]
struct Options {
    /// A flag for Cortune, such as --disable-pass=NAME
    #[arg(long, global = true, allow_hyphen_values = true)]
    flag: Vec<String>,
    /// Where generated programs that fail are written
    #[arg(long, global = true, default_value = "target/failures")]
    failures: PathBuf,
    /// How many processes to run at once [default: one a core]
    #[arg(short, long, global = true)]
    jobs: Option<usize>,
    /// Use the plugin that users get, without sanitizers and verifiers
    #[arg(long, global = true)]
    plain: bool,
    /// What brings in the checked plugin, unless that is not wanted.
    #[arg(skip)]
    environment: Vec<(&'static str, PathBuf)>,
}

impl Options {
    fn cortune(&self, target: Target) -> Compiler {
        Compiler::new(Family::Cortune, target).checked(&self.environment).with(&self.flags())
    }

    fn flags(&self) -> Vec<&str> {
        let verifiers = VERIFIERS.into_iter().filter(|_| !self.plain);
        verifiers.chain(self.flag.iter().map(String::as_str)).collect()
    }

    /// Writes a failing program into the folder of failures.
    fn save(&self, name: &str, source: &[u8]) -> Result<PathBuf> {
        std::fs::create_dir_all(&self.failures)?;
        let path = self.failures.join(name);
        std::fs::write(&path, source)?;
        Ok(path)
    }
}

/// How one case ended, if it did not fail.
#[derive(PartialEq)]
enum Verdict {
    Passed,
    /// Stock clang cannot compile it, or its program fails or runs for too long.
    Excused,
}

/// Builds and runs a program that must succeed, and returns what it prints.
fn build_and_run(compiler: &Compiler, inputs: &[&Path], time_limit: Duration) -> Result<String> {
    let scratch = tempfile::tempdir()?;
    let program = scratch.path().join("program");
    compiler.build(inputs, &program)?;
    output_on(compiler.target, &program, time_limit)
}

/// Runs a program that must succeed, and returns what it prints.
fn output_on(target: Target, program: &Path, time_limit: Duration) -> Result<String> {
    let output =
        Run::new(program).board(Board::for_cpu(target.cpu)?).time_limit(time_limit).execute()?;
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    ensure!(
        output.ending.is_success(),
        "{}: {}\n{stderr}",
        output.ending,
        stdout.lines().last().unwrap_or_default()
    );
    Ok(stdout)
}

fn expect_same(found: &str, expected: &str) -> Result<Verdict> {
    match found.lines().zip(expected.lines()).find(|(found, expected)| found != expected) {
        Some((found, expected)) => bail!("prints '{found}' in place of '{expected}'"),
        None => ensure!(
            found == expected,
            "prints {} bytes in place of {}",
            found.len(),
            expected.len()
        ),
    }
    Ok(Verdict::Passed)
}

/// Checks all items, each of which may hold several cases. Prints failures as they come, then a
/// summary, and returns their number.
fn check_all<T: Sync>(
    suite: &str,
    items: &[T],
    check: impl Fn(&T) -> Vec<Result<Verdict>> + Sync,
) -> usize {
    let report =
        |result: Result<Verdict>| result.inspect_err(|error| println!("FAILED {error:#}")).ok();
    let verdicts = support::with_progress(suite, items, |item| {
        check(item).into_iter().map(report).collect::<Vec<_>>()
    });
    let count = |wanted: Option<Verdict>| {
        verdicts.iter().flatten().filter(|verdict| **verdict == wanted).count()
    };
    let (passed, excused, failed) =
        (count(Some(Verdict::Passed)), count(Some(Verdict::Excused)), count(None));
    println!(
        "{suite}: {passed} passed, {failed} failed, {excused} do not work with stock clang either"
    );
    // A suite that checked nothing has not passed.
    failed + usize::from(passed == 0)
}

/// Checks one case on each of `targets`.
fn on_targets(
    name: &str,
    targets: &[Target],
    check: impl Fn(Target) -> Result<Verdict>,
) -> Vec<Result<Verdict>> {
    targets
        .iter()
        .map(|target| check(*target).with_context(|| format!("{name} ({target})")))
        .collect()
}

/// The CPU time in which the plain plugin must compile a file.
fn seconds_allowed(seconds_of_clang: f64) -> f64 {
    4.0 * seconds_of_clang + 1.0
}

/// One of the targets, taking turns.
fn target_for(number: u64) -> Target {
    let targets = Target::all();
    targets[number as usize % targets.len()]
}

fn run(suite: Suite, options: &Options) -> Result<usize> {
    let run_each = |lines: &[&str]| -> Result<usize> {
        let parse = |line: &&str| Cli::parse_from(format!("verify {line}").split(' ')).suite;
        lines.iter().filter_map(parse).map(|suite| run(suite, options)).sum()
    };
    match suite {
        Suite::Quick => run_each(&[
            "programs --one-set",
            "loops --count 400",
            "shapes --count 600",
            "promises --count 1",
            "gcc --sample 100",
            "csmith --count 12",
            "builds zlib",
            "million speexdsp",
            "jit gcc --count 16",
            "jit csmith --count 3",
        ]),
        Suite::All => run_each(&[
            "programs",
            "loops --count 20000",
            "shapes --count 20000",
            "promises --count 60",
            "gcc",
            "csmith --count 2000",
            "builds",
            "million",
            "jit",
        ]),
        Suite::Programs(args) => args.run(options),
        Suite::Loops(args) => args.run(options),
        Suite::Shapes(args) => args.run(options),
        Suite::Promises(args) => args.run(options),
        Suite::Builds(args) => args.run(options),
        Suite::Jit(args) => args.run(options),
        Suite::Million(args) => args.run(options),
        Suite::Gcc(args) => args.run(options),
        Suite::Csmith(args) => args.run(options),
    }
}

fn main() -> Result<()> {
    let Cli { suite, mut options } = Cli::parse();
    if !options.plain {
        options.environment = checked::environment()?;
    }
    rayon::ThreadPoolBuilder::new().num_threads(options.jobs.unwrap_or(0)).build_global()?;
    let failures = run(suite.unwrap_or(Suite::Quick), &options)?;
    ensure!(failures == 0, "there were failures");
    Ok(())
}
