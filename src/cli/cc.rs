use std::ffi::OsString;
use std::process::{ExitCode, ExitStatus};

use anyhow::{Result, bail};
use clap::{Arg, ValueHint};
use inkwell::context::Context;

use crate::compile::{self, Compilation, Language, toolchain};
use crate::llvm::{self, Module};

#[derive(clap::Args)]
#[command(after_help = "\
Takes clang's arguments and most of GCC's, and supplies the ARMv7-A hard-float Linux target, lld
and the plugin. -mcpu defaults to cortex-a8 and -mfpu to the CPU's best. Besides clang's options:

  --pipeline=NAME|FILE   Compile with this pipeline, whatever -O says
  --disable-pass=NAME    Turn off a pass of the plugin or of LLVM; 'all' means the plugin's
  --sysroot=FOLDER       Use a Yocto or Buildroot tree; an SDK's environment is enough too
  --target=arm-none-eabi Build for bare metal, by default with newlib and semihosting
  --specs=FILE           As in GCC for bare metal, with picolibc's --oslib and --crt0

Example:
  cortune cc -O3 -mcpu=cortex-a9 main.c filter.c -o app")]
pub struct Args {
    /// Arguments for clang
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_hint = ValueHint::AnyPath)]
    arguments: Vec<OsString>,
}

impl Args {
    pub fn run(self, language: Language) -> Result<ExitCode> {
        // They also reach the steps of a build that have no use for them.
        let arguments = compile::optional(compile::flags_from_environment()?);
        let arguments = arguments.into_iter().map(OsString::from).chain(self.arguments);
        let compilation = Compilation::new(language, arguments)?;
        // clang would crash on damaged bitcode, and quietly retarget foreign bitcode.
        for input in compilation.bitcode_inputs() {
            llvm::exit_on_failure(&super::failure_prefix(input))?;
            Module::read(&Context::create(), input)?;
        }
        exit_as("clang", compilation.run()?)
    }
}

/// Passes on the status of a program that has done our work.
pub fn exit_as(program: &str, status: ExitStatus) -> Result<ExitCode> {
    match status.code() {
        Some(code) => Ok(ExitCode::from(code as u8)),
        None => bail!("{program} ended with {status}"),
    }
}

/// Declares the options that are picked out of clang's, which only completions need.
pub fn with_options(command: clap::Command) -> clap::Command {
    let option = |name: &'static str, help: &'static str| Arg::new(name).long(name).help(help);
    let passes = llvm::plugin_passes().iter().map(|pass| pass.name.as_str()).chain(["all"]);
    let specs = ["rdimon.specs", "nano.specs", "nosys.specs", "picolibc.specs"];
    command.args([
        option("pipeline", "A built-in pipeline or a YAML file").value_hint(ValueHint::FilePath),
        option("disable-pass", "Turn off a pass").value_parser(Vec::from_iter(passes)),
        option("sysroot", "A Yocto or Buildroot tree").value_hint(ValueHint::DirPath),
        option("target", "The target").value_parser(["arm-none-eabi", toolchain::TRIPLE]),
        option("specs", "The C library for bare metal").value_parser(specs),
        option("oslib", "The system calls of picolibc").value_parser(["semihost", "dummyhost"]),
        option("crt0", "The start file of picolibc")
            .value_parser(["semihost", "hosted", "minimal"]),
    ])
}
