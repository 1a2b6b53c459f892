use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::output::{self, Destination};
use crate::config::reads;
use crate::explain::exports::Audit;
use crate::report;

/// Compare what a library exports with what its public headers declare
///
/// The exit status is 0 if they agree, 1 on a mismatch and 2 on an error. A FILE of - is standard
/// output.
#[derive(clap::Args)]
pub struct Args {
    /// A shared library, an archive, an object or bitcode
    library: PathBuf,
    /// The public C or C++ headers
    #[arg(long, value_name = "FILE", required = true, num_args = 1..)]
    header: Vec<PathBuf>,
    #[command(flatten)]
    flags: super::explain::Flags,
    /// Write the version script that hides what is not declared
    #[arg(long, short = 'o', visible_alias = "version-script", value_name = "FILE")]
    script: Option<Destination>,
    /// Write the verdict as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<Destination>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        self.audit().or_else(super::trouble)
    }

    fn audit(&self) -> Result<ExitCode> {
        let outputs = || self.script.iter().chain(&self.json);
        reads::note(self.header.iter().chain([&self.library]));
        reads::note_arguments(self.flags.words());
        output::check(outputs())?;
        let audit = Audit::new(&self.library, &self.header, &self.flags.words())?;
        output::summarise(outputs(), &report::exports::Text(&audit).to_string())?;
        output::write(self.script.as_ref(), || Ok(audit.script.clone()))?;
        output::write(self.json.as_ref(), || report::explain::json(&audit))?;
        if self.script.is_none() && !audit.undeclared.is_empty() {
            eprintln!("cortune: --script FILE writes the version script that hides them");
        }
        Ok(if audit.is_clean() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
