use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Result, bail};
use inkwell::context::Context;

use crate::compile::{self, Compilation, Language};
use crate::llvm::{self, Module};

#[derive(clap::Args)]
#[command(after_help = "\
Takes clang's arguments, and supplies the ARMv7-A hard-float Linux target, lld and the plugin.
-mcpu defaults to cortex-a8 and -mfpu to the CPU's best. Besides clang's options:

  --pipeline=NAME|FILE   Compile with this pipeline, whatever -O says
  --disable-pass=NAME    Turn off a pass of the plugin or of LLVM; 'all' means the plugin's

Example:
  cortune cc -O3 -mcpu=cortex-a9 main.c filter.c -o app")]
pub struct Args {
    /// Arguments for clang
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_hint = clap::ValueHint::AnyPath)]
    arguments: Vec<OsString>,
}

impl Args {
    pub fn run(self, language: Language) -> Result<ExitCode> {
        let mut arguments = compile::flags_from_environment()?;
        if !arguments.is_empty() {
            // They also reach the steps of a build that have no use for them.
            arguments.insert(0, "--start-no-unused-arguments".to_owned());
            arguments.push("--end-no-unused-arguments".to_owned());
        }
        let arguments = arguments.into_iter().map(OsString::from).chain(self.arguments);
        let compilation = Compilation::new(language, arguments)?;
        // clang would crash on damaged bitcode, and quietly retarget foreign bitcode.
        for input in compilation.bitcode_inputs() {
            llvm::exit_on_failure(&super::failure_prefix(input))?;
            Module::read(&Context::create(), input)?;
        }
        let status = compilation.run()?;
        match status.code() {
            Some(code) => Ok(ExitCode::from(code as u8)),
            None => bail!("clang ended with {status}"),
        }
    }
}
