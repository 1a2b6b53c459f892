//! The words for remedies and for denormals, in the terminal and on the page.

use super::count;
use crate::explain::{Denormals, Explanation, Exposure, Remedy, Sameness};
use crate::llvm::symbols::abridged;
use crate::report::profile::share;

pub fn sameness(remedy: &Remedy) -> &'static str {
    match remedy.output {
        Sameness::Same => "same output",
        Sameness::Changed => "the output changed",
        Sameness::Silent => "no output to compare",
        Sameness::Unsteady => "the output differs, as it may in any run",
    }
}

/// What is to be said of the trials besides the remedies.
pub fn remarks(explanation: &Explanation) -> Vec<String> {
    let (tried, mut lines) = (&explanation.tried, Vec::new());
    if tried.remedies.is_empty() && !tried.trials.is_empty() {
        let (trials, s) = (tried.trials.len(), if tried.trials.len() == 1 { "" } else { "s" });
        lines.push(format!("No remedy without an edit gained 2%, in {trials} trial{s}."));
    }
    if !tried.untried.is_empty() {
        lines.push(format!("Not measured, but worth a trial: {}.", tried.untried.join("; ")));
    }
    lines
}

/// A line for the program, and one for each function.
pub fn exposures(denormals: &Denormals) -> Vec<(String, String)> {
    let describe = |&Exposure { cycles, lost, worst }: &Exposure| {
        let mut text = format!("{} cycles", count(cycles));
        text.extend(lost.map(|lost| match lost {
            0 => ", none lost to denormals".to_owned(),
            _ => {
                format!(", {} ({:.0}%) lost to denormals", count(lost), 100.0 * share(lost, cycles))
            }
        }));
        text.extend(
            worst.map(|it| format!("; at worst {} ({:.2}x)", count(it), share(it, cycles))),
        );
        text
    };
    let functions =
        denormals.functions.iter().map(|it| (abridged(&it.name), describe(&it.exposure)));
    [("the program".to_owned(), describe(&denormals.program))]
        .into_iter()
        .chain(functions)
        .collect()
}
