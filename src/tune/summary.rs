//! What a finished or running experiment has found, as plain data for reports.

use serde::{Deserialize, Serialize};

use crate::config::experiment::{Measures, Objective};

/// An experiment's results so far.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The experiment's name.
    pub name: String,
    /// The core, and where candidates ran, such as `cortex-a8 on the emulator`.
    pub target: String,
    /// Whether cycles and time come from the model.
    pub modelled: bool,
    /// The strategy's name.
    pub strategy: String,
    /// The seed of its random choices.
    pub seed: u64,
    /// What is minimised. The first picks the winner; several make a Pareto front.
    pub objectives: Vec<Objective>,
    /// The budget in evaluations, if it has one.
    pub budget: Option<usize>,
    /// The candidates in order. The first is the baseline.
    pub trials: Vec<Trial>,
    /// The number of the best trial.
    pub best: Option<usize>,
    /// The numbers of the trials that no other beats in every objective, best first. None has failed
    /// the final check.
    pub front: Vec<usize>,
    /// The final check, once the search has ended.
    pub verdict: Option<Verdict>,
    /// The winner's settings, most significant first, once `cortune rank` has run.
    pub ranking: Vec<Ranked>,
}

/// One candidate.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// Its place in the search, from 0.
    pub number: usize,
    /// What it changes in the baseline, such as `mix: options.unroll-count=4`.
    pub settings: Vec<String>,
    /// What it cost, unless it failed.
    pub measures: Option<Measures>,
    /// Why it failed.
    pub failure: Option<Fault>,
    /// Whether an earlier trial had the same binary.
    pub duplicate: bool,
    /// Seconds that the search had run for when it ended.
    pub elapsed: f64,
}

/// A candidate's failure.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    /// A word or two, such as `wrong output`.
    pub kind: String,
    /// The cause in full.
    pub message: String,
    /// The folder that reproduces it.
    pub reproducer: Option<String>,
}

/// The winner, measured again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// The trial that won; 0 if none beat the baseline.
    pub trial: usize,
    /// The settings that it needs.
    pub settings: Vec<String>,
    /// Its pipeline, as YAML.
    pub pipeline: String,
    /// On the workloads of the search.
    pub training: Comparison,
    /// On the held-out workloads, if there are any.
    pub held_out: Option<Comparison>,
    /// Why better trials were passed over.
    pub notes: Vec<String>,
}

/// The winner beside the baseline.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Comparison {
    pub baseline: Measures,
    pub winner: Measures,
}

/// A row of the table of significance.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ranked {
    /// Such as `options.inline-threshold=500`.
    pub setting: String,
    /// The gain over the baseline in percent, with this setting and those above it.
    pub gain: f64,
    /// This setting's part of the whole gain, in percent.
    pub share: f64,
    /// Whether it is among the few that give 80% of the gain.
    pub essential: bool,
    /// Whether it turns off something that is on by default, which points at a compiler fault.
    pub turns_off_default: bool,
}
