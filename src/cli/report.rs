use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};

use super::output::{self, STANDARD_OUTPUT};
use super::tune::Finished;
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
    html: Option<PathBuf>,
    /// Write everything as JSON
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = STANDARD_OUTPUT)]
    json: Option<PathBuf>,
    /// Write a row for each candidate
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = STANDARD_OUTPUT)]
    csv: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let store = self.search.store();
        let is_default = self.json.is_none() && self.csv.is_none();
        let html = self.html.or(is_default.then(|| store.with_extension("html")));
        let outputs = [&html, &self.json, &self.csv];
        for path in outputs.into_iter().flatten() {
            let name = path.display();
            ensure!(!is_input(path), "{name} looks like an input; name it before the options");
        }
        output::check(&outputs, [&store].into_iter())?;
        let summary = read_summary(&store)?;
        output::write(html.as_deref(), || experiment::html(&summary))?;
        output::write(self.json.as_deref(), || experiment::json(&summary))?;
        output::write(self.csv.as_deref(), || experiment::csv(&summary))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// `cortune report --json zlib.yaml` must not replace the experiment, or a store.
fn is_input(path: &Path) -> bool {
    let is_store = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("db"));
    path.is_file() && (is_store || super::tune::is_yaml(path))
}
