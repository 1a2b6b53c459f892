use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::cc::exit_as;
use crate::compile::cargo::{self, Settings};
use crate::compile::{Language, rustc};

/// Run cargo, so that it builds for ARM through Cortune and runs on the emulator
#[derive(clap::Args)]
#[command(after_help = "\
These options go before cargo's command. Rust needs its library for ARMv7:
  rustup target add armv7-unknown-linux-gnueabihf

Examples:
  cortune cargo build --release
  cortune cargo --cpu cortex-a9 --measure run --release -- 1000")]
pub struct Args {
    #[command(flatten)]
    settings: Settings,
    /// Report the modelled cycles of each program that cargo runs
    #[arg(long)]
    measure: bool,
    /// Cargo's command, such as build, run or test, and its arguments
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<OsString>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let error = cargo::command(self.settings, self.measure)?.args(self.command).exec();
        Err(error).context("cannot run cargo; install Rust")
    }
}

/// Do a step of a build under `cortune cargo`
#[derive(clap::Args)]
pub struct StepArgs {
    step: Step,
    #[command(flatten)]
    settings: Settings,
    #[arg(last = true)]
    arguments: Vec<OsString>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Step {
    Rustc,
    Link,
    Cc,
    Cxx,
}

impl StepArgs {
    pub fn run(self) -> Result<ExitCode> {
        let Self { step, settings, arguments } = &self;
        match step {
            Step::Rustc => exit_as("rustc", rustc::wrap(settings, arguments)?),
            Step::Link => exit_as("clang", rustc::link(settings, arguments)?),
            Step::Cc => exit_as("clang", rustc::compile_c(settings, Language::C, arguments)?),
            Step::Cxx => exit_as("clang", rustc::compile_c(settings, Language::Cxx, arguments)?),
        }
    }
}
