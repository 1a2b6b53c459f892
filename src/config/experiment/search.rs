//! How to search, and for how long.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize};

/// The strategy and its parameters.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default, rename_all = "kebab-case")]
pub struct Search {
    /// Which one.
    pub strategy: StrategyName,
    /// The seed of its random choices.
    pub seed: u64,
    /// How many candidates it may propose before it hears of the first. It does not follow the
    /// number of workers, so that the result does not either.
    pub parallel: Option<usize>,
    /// The share of the settings that a random point changes.
    pub density: f64,
    /// The genetic strategy's parameters.
    pub genetic: Genetic,
    /// The parameters of simulated annealing.
    pub annealing: Annealing,
}

impl Default for Search {
    fn default() -> Self {
        Self {
            strategy: StrategyName::Guided,
            seed: 1,
            parallel: None,
            density: 0.04,
            genetic: Genetic::default(),
            annealing: Annealing::default(),
        }
    }
}

/// A way to search.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum StrategyName {
    /// Tries likely changes on all hot functions at once, and learns from each
    #[value(alias = "default")]
    Guided,
    /// Independent random points
    Random,
    /// A genetic algorithm
    Genetic,
    /// Simulated annealing
    Annealing,
}

impl<'de> Deserialize<'de> for StrategyName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        crate::config::yaml::word(deserializer)
    }
}

impl fmt::Display for StrategyName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(&format!("{self:?}").to_lowercase())
    }
}

/// The parameters of the genetic strategy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default, rename_all = "kebab-case")]
pub struct Genetic {
    /// The members of each population.
    pub population: usize,
    /// Populations that evolve side by side.
    pub populations: usize,
    /// How parents are picked.
    pub selection: Selection,
    /// The members that meet in a tournament.
    pub tournament: usize,
    /// The chance that a child has two parents.
    pub crossover: f64,
    /// The chance that each of a child's settings changes.
    pub mutation: f64,
    /// The best members, which live on unchanged.
    pub elite: usize,
    /// The best members that are copied to the next population.
    pub migrants: usize,
    /// Generations between migrations.
    pub migrate_every: usize,
    /// Ends the search after this many generations without progress.
    pub patience: Option<usize>,
    /// Ends the search when the costs' standard deviation is below this share of their mean.
    pub least_deviation: f64,
}

impl Default for Genetic {
    fn default() -> Self {
        Self {
            population: 20,
            populations: 1,
            selection: Selection::Rank,
            tournament: 3,
            crossover: 0.9,
            mutation: 0.02,
            elite: 1,
            migrants: 1,
            migrate_every: 3,
            patience: None,
            least_deviation: 0.0,
        }
    }
}

/// How the genetic strategy picks a parent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Selection {
    /// With a chance that falls linearly with its rank.
    Rank,
    /// As the best of a few.
    Tournament,
}

/// The parameters of simulated annealing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Annealing {
    /// The first temperature, as a share of the baseline's cost.
    pub temperature: f64,
    /// What each step multiplies it by.
    pub cooling: f64,
}

impl Default for Annealing {
    fn default() -> Self {
        Self { temperature: 0.02, cooling: 0.95 }
    }
}

/// When a search ends: at the first limit that it reaches.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Budget {
    /// Candidates, not counting the baseline.
    pub evaluations: Option<usize>,
    /// Real time, summed over interruptions.
    pub minutes: Option<f64>,
}

impl Budget {
    const DEFAULT_EVALUATIONS: usize = 100;

    /// The limit on candidates. A budget that names no limit has one all the same.
    pub fn most_evaluations(&self) -> Option<usize> {
        self.evaluations.or(self.minutes.is_none().then_some(Self::DEFAULT_EVALUATIONS))
    }
}
