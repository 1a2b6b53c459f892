use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::tune::{Common, Finished, check_destinations, check_winner_file, write_winner};

/// Drop every setting of a search's winner that leaves its binary unchanged
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    search: Finished,
    /// Where to write the pipeline [default: where `tune` wrote it]
    #[arg(short, long, value_name = "BEST.yaml")]
    output: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let text = self.search.reduced(&self.common, |subject, winner, before, _| {
            let output = self.output.clone().or(winner.output.clone());
            let output = output.context("the search has not ended, so give --output")?;
            let store = subject.store.path();
            check_destinations(&[store, &output], [].iter(), subject.experiment)?;
            check_winner_file(&output, self.output.is_some())?;
            write_winner(subject.experiment, winner, &output)?;
            if self.common.json {
                return Ok(serde_json::to_string(&winner.verdict)? + "\n");
            }
            let kept = &winner.verdict.settings;
            let list: String = kept.iter().map(|setting| format!("  {setting}\n")).collect();
            let (after, output) = (kept.len(), output.display());
            Ok(format!(
                "{after} of {before} settings make the same binary:\n{list}Wrote {output}.\n"
            ))
        })?;
        super::print(&text)
    }
}
