use std::process::ExitCode;

use anyhow::Result;

use super::tune::{Common, Finished};
use crate::report::search::Ranking;
use crate::tune::rank::rank;

/// Order the settings of a search's winner by what each gains
///
/// Settings that leave the binary unchanged are dropped first. The others are removed one at a
/// time, least loss first.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    search: Finished,
    #[command(flatten)]
    common: Common,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let ranking = self.search.reduced(&self.common, |subject, winner, _, progress| {
            let show = |left| progress.step(&format!("ranking: trying {left} settings"));
            winner.ranking = rank(subject, &winner.settings, show)?;
            Ok(winner.ranking.clone())
        })?;
        super::print(&match self.common.json {
            true => serde_json::to_string(&ranking)? + "\n",
            false => Ranking(&ranking).to_string(),
        })
    }
}
