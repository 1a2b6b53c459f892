//! The self-checking programs of GCC's test suite, from Debian's `gcc-12-source`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use cortune::config::board::Board;
use cortune::target::Run;
use rand::SeedableRng;
use rand::seq::SliceRandom;

use crate::support::compiler::{Compiler, Family, Target};
use crate::support::{self, CORES, files, output_of};
use crate::{Options, Verdict, build_and_run, check_all, on_targets, target_for};
use cortune::tune::package::made_once;

pub const TIME_LIMIT: Duration = Duration::from_secs(30);
const TORTURE: &str = "gcc.c-torture/execute";
const VECT: &str = "gcc.dg/vect";
/// Much of the suite predates C99.
const FLAGS: [&str; 6] = [
    "-w",
    "-Wno-implicit-int",
    "-Wno-implicit-function-declaration",
    "-Wno-int-conversion",
    "-Wno-incompatible-pointer-types",
    "-Wno-return-mismatch",
];
/// The options that tests ask for, that change what a program means and that clang knows.
const HONOURED_FLAGS: [&str; 10] = [
    "-fwrapv",
    "-fno-strict-overflow",
    "-fno-strict-aliasing",
    "-fgnu89-inline",
    "-ffast-math",
    "-fopenmp-simd",
    "-fsigned-char",
    "-fno-builtin",
    "-std=gnu89",
    "-fcommon",
];

/// gcc.c-torture/execute and gcc.dg/vect
#[derive(clap::Args)]
pub struct Args {
    /// Only tests whose path holds this text
    filter: Option<String>,
    /// Check this many tests, each on one target
    #[arg(long)]
    sample: Option<usize>,
    /// Chooses the sample
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Measure the speed-up over clang on gcc.dg/vect instead
    #[arg(long)]
    speed: bool,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<usize> {
        let root = unpacked()?;
        let mut tests = files(&root.join(VECT), "*.c");
        tests.retain(|test| text_of(test).contains("main ("));
        if !self.speed {
            tests.extend(torture_tests()?);
        }
        choose(&mut tests, self.filter.as_deref(), self.sample, self.seed);
        if self.speed {
            return CORES
                .iter()
                .try_for_each(|cpu| print_speed_up(&tests, cpu, options))
                .map(|()| 0);
        }

        let numbered: Vec<_> = (self.seed..).zip(tests).collect();
        Ok(check_all("gcc", &numbered, |(number, test)| {
            let targets =
                if self.sample.is_some() { vec![target_for(*number)] } else { Target::all() };
            let check =
                |compiler: Compiler| build_and_run(&for_test(compiler, test), &[test], TIME_LIMIT);
            on_targets(&test.display().to_string(), &targets, |target| {
                match check(options.cortune(target)) {
                    Ok(_) => Ok(Verdict::Passed),
                    Err(_) if check(Compiler::new(Family::Clang, target)).is_err() => {
                        Ok(Verdict::Excused)
                    }
                    Err(failure) => Err(failure),
                }
            })
        }))
    }
}

pub fn torture_tests() -> Result<Vec<PathBuf>> {
    Ok(files(&unpacked()?.join(TORTURE), "*.c"))
}

/// Keeps the tests whose path holds `filter`, or a sample of them.
pub fn choose(tests: &mut Vec<PathBuf>, filter: Option<&str>, sample: Option<usize>, seed: u64) {
    tests.retain(|test| test.to_string_lossy().contains(filter.unwrap_or("")));
    if let Some(count) = sample {
        tests.shuffle(&mut rand_pcg::Pcg32::seed_from_u64(seed));
        tests.truncate(count);
    }
}

fn unpacked() -> Result<PathBuf> {
    made_once("gcc-12-testsuite", |scratch| {
        let archive = files(Path::new("/usr/src/gcc-12"), "gcc-*.tar.xz").pop();
        let mut tar = Command::new("tar");
        tar.arg("-xf").arg(archive.context("gcc-12-source is not installed; run 'make setup'")?);
        tar.args(["--strip-components=2", "--wildcards", "*/testsuite/gcc.dg/*.h"]);
        output_of(
            tar.args([TORTURE, VECT].map(|folder| format!("*/testsuite/{folder}")))
                .current_dir(scratch),
        )?;
        Ok(scratch.join("testsuite"))
    })
}

pub fn text_of(test: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(test).unwrap_or_default()).replace("main(", "main (")
}

fn for_test(compiler: Compiler, test: &Path) -> Compiler {
    compiler.with(&flags_for(test))
}

pub fn flags_for(test: &Path) -> Vec<String> {
    let text = text_of(test);
    let requests = text.lines().filter(|line| line.contains("dg-") && line.contains("options"));
    let mut asked: Vec<_> = requests.flat_map(|line| line.split([' ', '"'])).collect();
    asked.retain(|flag| HONOURED_FLAGS.contains(flag));
    if support::stem(test).starts_with("fast-math-") {
        asked.push("-ffast-math");
    }
    FLAGS.into_iter().chain(asked).map(String::from).collect()
}

/// Prints geometric means over whole programs, less what an empty program takes.
fn print_speed_up(tests: &[PathBuf], cpu: &'static str, options: &Options) -> Result<()> {
    /// Shorter runs are mostly the noise of start-up.
    const FEWEST_INSTRUCTIONS: f64 = 200.0;
    let target = Target { cpu, thumb: false };
    let measure = |compiler: Compiler, test: &Path| -> Result<[f64; 2]> {
        let scratch = tempfile::tempdir()?;
        let program = scratch.path().join("program");
        for_test(compiler, test).build(&[test], &program)?;
        let (output, cost) =
            Run::new(&program).board(Board::for_cpu(cpu)?).time_limit(TIME_LIMIT).measure()?;
        ensure!(output.ending.is_success(), "{}", output.ending);
        Ok([cost.cycles as f64, cost.instructions as f64])
    };
    let empty = tempfile::Builder::new().suffix(".c").tempfile()?;
    std::fs::write(&empty, "int main(void) { return 0; }")?;
    let start_up = measure(Compiler::new(Family::Clang, target), empty.path())?;

    let gains = support::with_progress(cpu, tests, |test| {
        let net = |compiler| {
            measure(compiler, test).ok().map(|cost| [0, 1].map(|kind| cost[kind] - start_up[kind]))
        };
        let stock = net(Compiler::new(Family::Clang, target))
            .filter(|cost| cost[1] >= FEWEST_INSTRUCTIONS)?;
        let ours = net(options.cortune(target))?;
        Some([0, 1].map(|kind| {
            (stock[kind].max(FEWEST_INSTRUCTIONS) / ours[kind].max(FEWEST_INSTRUCTIONS)).ln()
        }))
    });
    let gains: Vec<_> = gains.into_iter().flatten().collect();
    let [cycles, instructions] = [0, 1]
        .map(|kind| (gains.iter().map(|gain| gain[kind]).sum::<f64>() / gains.len() as f64).exp());
    println!(
        "{cpu}: {cycles:.3}x in modelled cycles and {instructions:.3}x in instructions, over {} tests",
        gains.len()
    );
    Ok(())
}
