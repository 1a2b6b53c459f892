use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};

use super::output::{self, Destination};
use super::run::parse_time;
use crate::compile::FLAGS_VARIABLE;
use crate::compile::guide::{Guide, Guided};
use crate::config::board::Board;
use crate::config::reads;
use crate::target::Run;

/// Make a profile-guided, link-time-optimised build of a make or CMake project
///
/// Builds the project, profiles the program on the emulator, builds again by that profile, and
/// compares the two. The program runs in a copy of this folder.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cortune guide --build 'make -B CC=cortune-cc' -- ./app typical-input
  cortune guide --build 'cmake --build out --clean-first' -- out/app typical-input")]
pub struct Args {
    /// A shell command that builds everything anew with cortune-cc or cortune-cxx
    #[arg(long, value_name = "COMMAND")]
    build: OsString,
    /// The core to model: cortex-a7, cortex-a8, cortex-a9 or cortex-a53
    #[arg(long, default_value = "cortex-a8")]
    cpu: String,
    /// Leave out link-time optimisation, which needs lld
    #[arg(long)]
    no_lto: bool,
    /// Keep the profile, for -fprofile-sample-use=FILE
    #[arg(long, value_name = "FILE")]
    sample_profile: Option<Destination>,
    /// Write the result as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<Destination>,
    /// A file for the program's standard input
    #[arg(long, value_name = "FILE")]
    stdin: Option<PathBuf>,
    /// Stop each run after this much real time
    #[arg(long, value_name = "TIME", default_value = "10min", value_parser = parse_time)]
    time_limit: Duration,
    /// The program that the build makes, and typical arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let outputs = || self.sample_profile.iter().chain(&self.json);
        reads::note(&self.stdin);
        reads::note_arguments(&self.command);
        reads::note_command(&self.build.to_string_lossy());
        output::check(outputs())?;
        let guided = self.guide()?.run(|step| eprintln!("cortune: {step}"))?;
        for warning in &guided.warnings {
            eprintln!("cortune: warning: {warning}");
        }
        output::summarise(outputs(), &summary(&guided)?)?;
        output::write(self.json.as_ref(), || Ok(serde_json::to_string(&guided)? + "\n"))?;
        output::write(self.sample_profile.as_ref(), || Ok(guided.profile))?;
        Ok(ExitCode::SUCCESS)
    }

    fn guide(&self) -> Result<Guide> {
        let program = PathBuf::from(&self.command[0]);
        let read = |file: &PathBuf| {
            std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))
        };
        let input = self.stdin.as_ref().map(read).transpose()?.unwrap_or_default();
        let workload = Run::new(&program).args(&self.command[1..]).stdin(input);
        Ok(Guide {
            build: self.build.clone(),
            program,
            workload: workload.time_limit(self.time_limit),
            board: Board::for_cpu(&self.cpu)?,
            uses_lto: !self.no_lto,
        })
    }
}

fn summary(guided: &Guided) -> Result<String> {
    let Guided { cycles_before, cycles, flags, .. } = guided;
    Ok(format!(
        "{cycles} modelled cycles instead of {cycles_before}: {:.2}x\n\
         To build so again, set {FLAGS_VARIABLE}={}\n",
        *cycles_before as f64 / *cycles as f64,
        shlex::try_quote(flags)?
    ))
}
