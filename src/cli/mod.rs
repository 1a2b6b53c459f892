//! The command line: one file a command, which parses, calls and prints.

mod best10;
mod calibrate;
mod cargo;
mod cc;
mod completions;
mod contain;
mod diff;
mod explain;
mod exports;
mod guide;
mod jit;
mod opt;
mod output;
mod passes;
mod plugin_path;
mod rank;
mod reduce;
mod report;
mod run;
mod setup;
mod thresholds;
mod tune;
mod worker;

use std::io::{ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::compile::Language;
use crate::config::{cache, names};

/// Makes C and C++ run faster on Cortex-A7, A8, A9 and 32-bit A53, with the same results.
#[derive(Parser)]
#[command(name = "cortune", version, after_help = EXAMPLES)]
enum Command {
    /// Compile and link C, with clang's arguments
    Cc(cc::Args),
    /// Compile and link C++, with clang++'s arguments
    #[command(name = "c++")]
    Cxx(cc::Args),
    Cargo(cargo::Args),
    Opt(opt::Args),
    Run(run::Args),
    Diff(diff::Args),
    Calibrate(calibrate::Args),
    Guide(guide::Args),
    Explain(explain::Args),
    Exports(exports::Args),
    Tune(Box<tune::Args>),
    Reduce(reduce::Args),
    Rank(rank::Args),
    Report(report::Args),
    Best10(Box<best10::Args>),
    Jit(jit::Args),
    Thresholds(thresholds::Args),
    Setup(setup::Args),
    Passes(passes::Args),
    PluginPath(plugin_path::Args),
    Completions(completions::Args),
    #[command(hide = true)]
    Worker(worker::Args),
    #[command(hide = true)]
    Contain(contain::Args),
    #[command(hide = true)]
    CargoStep(cargo::StepArgs),
}

const EXAMPLES: &str = "\
Examples:
  cortune cc -O3 -mcpu=cortex-a9 main.c -o app
  cortune run --cpu cortex-a9 -- ./app
  cortune diff old/app new/app --threshold 2% -- 1000
  cortune calibrate --board ssh://beaglebone -o mine.yaml
  cortune guide --build 'make -B CC=cortune-cc' -- ./app 1000
  cortune best10 apply main.c -o best.yaml -- 1000
  cortune explain main.c --html main.html -- 1000
  cortune tune main.c -o best.yaml -- 1000
  cortune jit program.bc -- 1000
  cortune opt module.bc -o module.o --pipeline textbook";

/// Runs the command that the process's arguments name.
pub fn run() -> Result<ExitCode> {
    let command = Command::parse();
    if matches!(command, Command::Tune(_) | Command::Best10(_)) {
        std::env::args_os().skip(1).try_for_each(names::check_text)?;
    }
    if matches!(
        command,
        Command::Tune(_) | Command::Best10(_) | Command::Explain(_) | Command::Guide(_)
    ) {
        // Their paths reach workers, stores and reports as text.
        let folders = [std::env::current_dir()?, std::env::temp_dir(), cache::root()?];
        folders.iter().try_for_each(names::check_text)?;
    }
    match command {
        Command::Cc(args) => args.run(Language::C),
        Command::Cxx(args) => args.run(Language::Cxx),
        Command::Cargo(args) => args.run(),
        Command::CargoStep(args) => args.run(),
        Command::Opt(args) => args.run(),
        Command::Run(args) => args.run(),
        Command::Diff(args) => args.run(),
        Command::Calibrate(args) => args.run(),
        Command::Guide(args) => args.run(),
        Command::Explain(args) => args.run(),
        Command::Exports(args) => args.run(),
        Command::Tune(args) => args.run(),
        Command::Reduce(args) => args.run(),
        Command::Rank(args) => args.run(),
        Command::Report(args) => args.run(),
        Command::Best10(args) => args.run(),
        Command::Jit(args) => args.run(),
        Command::Thresholds(args) => args.run(),
        Command::Setup(args) => args.run(),
        Command::Passes(args) => args.run(),
        Command::PluginPath(args) => args.run(),
        Command::Completions(args) => args.run(),
        Command::Worker(args) => args.run(),
        Command::Contain(args) => args.run(),
    }
}

/// Prints a command's result. A reader that has seen enough, such as `head`, is no failure.
fn print(text: &str) -> Result<ExitCode> {
    print_bytes(text.as_bytes()).map(|()| ExitCode::SUCCESS)
}

fn print_bytes(bytes: &[u8]) -> Result<()> {
    let mut stdout = std::io::stdout();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Reports the error of a command whose status 1 is a verdict, as that of `diff` and `cmp` is.
fn trouble(error: anyhow::Error) -> Result<ExitCode> {
    eprintln!("cortune: error: {error:#}");
    Ok(2.into())
}

/// How a message about LLVM failing on `input` begins.
fn failure_prefix(input: &Path) -> String {
    format!("cortune: error: {}", input.display())
}
