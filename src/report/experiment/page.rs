//! What `templates/experiment.html` shows. Lists are cut short, so the page stays small.

use std::collections::BTreeMap;
use std::time::Duration;

use askama::Template;
use indicatif::{FormattedDuration, HumanCount};

use super::plots;
use super::results::Results;
use crate::config::experiment::{Measures, Objective};
use crate::report::plot::Plot;
use crate::report::run::time;
use crate::tune::summary::{Comparison, Fault, Summary, Trial};

const LEADERS_SHOWN: usize = 10;
const FRONT_SHOWN: usize = 20;
/// Of each kind.
const FAILURES_SHOWN: usize = 10;
/// Further settings are folded away.
const SETTINGS_SHOWN: usize = 3;
const LONGEST_HEADLINE: usize = 100;
const LONGEST_MESSAGE: usize = 2000;
const LONGEST_PIPELINE: usize = 1 << 20;
/// A gain below this many percent prints as zero.
const LEAST_GAIN: f64 = 0.005;

/// A headline figure.
struct Tile {
    title: String,
    value: String,
    note: String,
    class: &'static str,
}

#[derive(Template)]
#[template(path = "experiment.html")]
pub struct Page<'a> {
    summary: &'a Summary,
    results: &'a Results<'a>,
    tiles: Vec<Tile>,
    comparisons: Vec<(&'static str, Comparison)>,
    progress: Option<Plot>,
    distributions: Vec<Plot>,
    trade_offs: Vec<Plot>,
    /// The measures in tables of candidates.
    columns: Vec<Objective>,
    front: Vec<&'a Trial>,
    front_size: usize,
    leaders: Vec<&'a Trial>,
    failures: BTreeMap<&'a str, Vec<(&'a Trial, &'a Fault)>>,
}

impl<'a> Page<'a> {
    pub fn new(results: &'a Results<'a>) -> Self {
        let (summary, front) = (results.summary, results.front());
        let comparisons = summary.verdict.iter().flat_map(|verdict| {
            let held_out = verdict.held_out.map(|held_out| ("Held out", held_out));
            [("Tuned on", verdict.training)].into_iter().chain(held_out)
        });
        Self {
            summary,
            results,
            tiles: gain_tiles(results).into_iter().chain(effort_tiles(summary)).collect(),
            comparisons: comparisons.collect(),
            progress: plots::progress(results),
            distributions: plots::distributions(results),
            trade_offs: plots::trade_offs(results, &front),
            columns: results.traded(),
            front_size: front.len(),
            front: front
                .iter()
                .copied()
                .step_by(front.len().div_ceil(FRONT_SHOWN).max(1))
                .collect(),
            leaders: results.ranked().into_iter().take(LEADERS_SHOWN).collect(),
            failures: results.failures(),
        }
    }
}

fn gain_tiles(results: &Results) -> Vec<Tile> {
    let objective = results.objective;
    let tile = |gain: Option<f64>, note: &str| Tile {
        title: format!("Gain in {objective}"),
        value: percent(gain),
        note: note.to_owned(),
        class: tone(gain.unwrap_or_default()),
    };
    let Some(verdict) = &results.summary.verdict else {
        return vec![tile(results.best().and_then(|best| results.gain(best)), "the best so far")];
    };
    let gain = |it: Comparison| it.winner.gain_over(&it.baseline, objective);
    let held_out = verdict.held_out.map(|held_out| tile(gain(held_out), "on held-out workloads"));
    [tile(gain(verdict.training), "over the baseline")].into_iter().chain(held_out).collect()
}

fn effort_tiles(summary: &Summary) -> [Tile; 3] {
    // The baseline is no part of the budget.
    let trials = summary.trials.get(1..).unwrap_or_default();
    let count = |number: usize| HumanCount(number as u64).to_string();
    let tile = |title: &str, value, note| Tile { title: title.to_owned(), value, note, class: "" };
    let repeats = count(trials.iter().filter(|trial| trial.duplicate).count());
    let budget = summary.budget.map(|budget| format!("of {}; ", count(budget))).unwrap_or_default();
    let failed = trials.iter().filter(|trial| trial.failure.is_some()).count();
    let seconds = trials.iter().map(|trial| trial.elapsed).fold(0.0, f64::max);
    let share = |part: f64| part / trials.len().max(1) as f64;
    let elapsed = FormattedDuration(Duration::from_secs(seconds.round() as u64));
    [
        tile("Candidates", count(trials.len()), format!("{budget}{repeats} duplicates")),
        tile("Failed", count(failed), format!("{:.1}% of them", share(100.0 * failed as f64))),
        tile("Search time", elapsed.to_string(), format!("{} each", time(share(seconds)))),
    ]
}

fn percent(gain: Option<f64>) -> String {
    match gain {
        Some(gain) if gain.abs() < LEAST_GAIN => "0.00%".to_owned(),
        Some(gain) if gain.is_finite() => format!("{gain:+.2}%").replace('-', "−"),
        _ => "–".to_owned(),
    }
}

/// The class that colours a gain.
fn tone(gain: f64) -> &'static str {
    match gain {
        LEAST_GAIN.. => "good",
        _ if gain <= -LEAST_GAIN => "bad",
        _ => "",
    }
}

fn measure(measures: Option<Measures>, objective: Objective) -> String {
    match measures.and_then(|measures| measures.get(objective)) {
        Some(seconds) if objective == Objective::Time => time(seconds),
        Some(value) => HumanCount(value.round() as u64).to_string(),
        None => "–".to_owned(),
    }
}

/// The first `length` characters.
fn excerpt(text: &str, length: usize) -> String {
    match text.char_indices().nth(length) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
