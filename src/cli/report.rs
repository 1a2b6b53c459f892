use std::process::ExitCode;

use anyhow::Result;

use super::output::{self, Destination, Kind, STANDARD_OUTPUT};
use super::tune::Finished;
use crate::config::reads;
use crate::report::experiment;
use crate::tune::store::read_summary;

/// Describe a finished or running search as an HTML page, JSON or CSV
///
/// Without an option, the page is written beside the store. A FILE of - is standard output.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    search: Finished,
    /// Write a page that needs no other file
    #[arg(long, short = 'o', value_name = "FILE")]
    html: Option<Destination>,
    /// Write everything as JSON
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = STANDARD_OUTPUT)]
    json: Option<Destination>,
    /// Write a row for each candidate
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = STANDARD_OUTPUT)]
    csv: Option<Destination>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let store = self.search.store();
        let is_default = self.json.is_none() && self.csv.is_none();
        let usual = || Destination::usual(Kind::Report, store.with_extension("html"));
        let html = self.html.or(is_default.then(usual));
        reads::note([&store]);
        output::check(html.iter().chain(&self.json).chain(&self.csv))?;
        let summary = read_summary(&store)?;
        output::write(html.as_ref(), || experiment::html(&summary))?;
        output::write(self.json.as_ref(), || experiment::json(&summary))?;
        output::write(self.csv.as_ref(), || experiment::csv(&summary))?;
        Ok(ExitCode::SUCCESS)
    }
}
