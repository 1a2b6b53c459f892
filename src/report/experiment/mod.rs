//! A finished or running experiment as a page, as JSON and as CSV.

mod page;
mod plots;
mod results;

use anyhow::Result;
use askama::Template;
use serde::Serialize;

use self::page::Page;
use self::results::Results;
use super::spreadsheet::{self, Cell};
use crate::config::experiment::Objective;
use crate::tune::summary::{Summary, Trial};

/// Goes up only if a key of the JSON is removed or changes its meaning.
const FORMAT: u32 = 1;

/// One page that needs no other file.
pub fn html(summary: &Summary) -> Result<String> {
    Ok(Page::new(&Results::new(summary)).render()?)
}

/// Everything that is known.
pub fn json(summary: &Summary) -> Result<String> {
    #[derive(Serialize)]
    struct Versioned<'a> {
        format: u32,
        #[serde(flatten)]
        summary: &'a Summary,
    }
    Ok(serde_json::to_string(&Versioned { format: FORMAT, summary })? + "\n")
}

/// A row for each candidate.
pub fn csv(summary: &Summary) -> Result<String> {
    let results = Results::new(summary);
    let mut headings = ["candidate", "status", "gain"].map(String::from).to_vec();
    headings.extend(Objective::ALL.map(|objective| objective.to_string()));
    headings.extend(["elapsed", "settings", "message", "reproducer"].map(String::from));

    let row = |trial: &Trial| {
        let fault = trial.failure.as_ref();
        let success = if trial.duplicate { "duplicate" } else { "ok" };
        let mut cells = vec![
            Cell::Number(Some(trial.number as f64)),
            Cell::Text(fault.map_or(success, |fault| &fault.kind).to_owned()),
            Cell::Number(results.gain(trial)),
        ];
        let measures = trial.measures.unwrap_or_default();
        cells.extend(Objective::ALL.map(|objective| Cell::Number(measures.get(objective))));
        cells.extend([
            Cell::Number(Some(trial.elapsed)),
            Cell::Text(trial.settings.join("; ")),
            Cell::Text(fault.map(|fault| fault.message.clone()).unwrap_or_default()),
            Cell::Text(fault.and_then(|fault| fault.reproducer.clone()).unwrap_or_default()),
        ]);
        cells
    };
    spreadsheet::csv(&headings, summary.trials.iter().map(row))
}
