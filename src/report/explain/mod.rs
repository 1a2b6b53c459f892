//! An explanation in the terminal, as a page and as JSON.

mod drawing;
mod layers;
mod page;
mod remedies;
mod text;

use anyhow::Result;
use askama::Template;
use indicatif::HumanCount;
use serde::Serialize;

pub use self::text::Text;
use super::profile::share;
use crate::explain::{Explanation, HotLoop};
use crate::llvm::symbols::abridged;

/// Goes up only if a key of the JSON is removed or changes its meaning.
const FORMAT: u32 = 1;

/// One page that needs no other file.
pub fn html(explanation: &Explanation) -> Result<String> {
    Ok(page::Page { it: explanation }.render()?)
}

/// An explanation or an audit, with the version of its format.
pub fn json(contents: &impl Serialize) -> Result<String> {
    #[derive(Serialize)]
    struct Versioned<T> {
        format: u32,
        #[serde(flatten)]
        contents: T,
    }
    Ok(serde_json::to_string(&Versioned { format: FORMAT, contents })? + "\n")
}

fn count(number: u64) -> String {
    HumanCount(number).to_string()
}

/// Such as `filter.c:12, in main`.
fn whereabouts(found: &HotLoop) -> String {
    let mut text =
        found.place.as_ref().map_or(format!("{:#x}", found.address), ToString::to_string);
    text.extend(found.origin.as_ref().map(|origin| format!(", from {origin}")));
    text.extend(found.inlined_into.as_ref().map(|host| format!(", in {}", abridged(host))));
    text.extend(found.also_in.iter().map(|host| format!(", also in {}", abridged(host))));
    text
}

impl Explanation {
    /// Some cycles as a percentage of the run's.
    fn percent(&self, cycles: u64) -> f64 {
        100.0 * share(cycles, self.total.as_ref().map_or(0, |total| total.cost.cycles))
    }
}
