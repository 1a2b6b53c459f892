use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::output::{Destination, Kind};
use super::tune::{Common, Finished, check_destinations, conclude, write_winner};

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
        let (output, text) = self.search.reduced(&self.common, |subject, winner, before, _| {
            let named = self.output.as_deref().map(|path| Destination::named(Kind::Winner, path));
            let usual = winner.output.as_ref().map(|path| Destination::usual(Kind::Winner, path));
            let output =
                named.or(usual).context("no file holds the winner yet, so give --output")?;
            let store = Destination::named(Kind::Store, subject.store.path());
            check_destinations(&[&store, &output], [subject.experiment], &self.common)?;
            write_winner(subject.experiment, winner, &output)?;
            if self.common.json {
                return Ok((output, serde_json::to_string(&winner.verdict)? + "\n"));
            }
            let kept = &winner.verdict.settings;
            let list: String = kept.iter().map(|setting| format!("  {setting}\n")).collect();
            let after = kept.len();
            let text = format!(
                "{after} of {before} settings make the same binary:\n{list}Wrote {output}.\n"
            );
            Ok((output, text))
        })?;
        conclude(&output, &text)
    }
}
