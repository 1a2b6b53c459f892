//! What training has found, as plain data for reports.

use serde::{Deserialize, Serialize};

use crate::config::best10::Changes;
use crate::config::experiment::Objective;

/// A program is covered by a gain of this many percent.
pub const COVERING_GAIN: f64 = 1.0;

/// A pipeline's gain on each program, in percent; `None` where it failed.
pub type Gains = Vec<Option<f64>>;

/// The result of training.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Study {
    /// What gains are measured in.
    pub objective: Objective,
    /// Whether that comes from the cycle model.
    pub modelled: bool,
    /// The training programs that were used, in the order of all gains on them.
    pub training: Vec<String>,
    /// The test programs, likewise.
    pub test: Vec<String>,
    /// Why each of the others was left out.
    pub skipped: Vec<String>,
    /// In the method's order. The last gives the result.
    pub pools: Vec<PoolResult>,
}

/// A pool, and the ten that were picked from it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PoolResult {
    /// What the method calls it.
    pub name: String,
    /// The candidates that its own searches tried.
    pub evaluations: usize,
    /// Its pipelines, with their gains on the training programs.
    pub entries: Vec<Entry>,
    /// The picked ones, most useful first, with their gains on the test programs.
    pub ten: Vec<Entry>,
    /// What the ten do for the training programs.
    pub training: Figures,
    /// What they do for the test programs, if there are any.
    pub test: Option<Figures>,
}

/// A pipeline that has been measured.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Entry {
    pub changes: Changes,
    pub gains: Gains,
}

/// What some programs gain from the best of a few pipelines and the baseline, in percent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    /// The mean over all programs.
    pub mean: f64,
    /// The mean over those that are covered.
    pub mean_covered: Option<f64>,
    /// How many are covered.
    pub covered: usize,
    /// The mean if the baseline is no choice, over the programs on which a pipeline works.
    pub mean_without_baseline: Option<f64>,
    /// Each program's gain.
    pub gains: Vec<f64>,
}

impl Figures {
    /// The figures of `pipelines` on so many programs.
    pub fn new(pipelines: &[&Gains], programs: usize) -> Self {
        let best =
            |program| pipelines.iter().filter_map(|it: &&Gains| it[program]).reduce(f64::max);
        let bests: Gains = (0..programs).map(best).collect();
        let gains: Vec<f64> = bests.iter().map(|best| best.unwrap_or(0.0).max(0.0)).collect();
        let covered = || gains.iter().copied().filter(|&gain| gain >= COVERING_GAIN);
        Self {
            mean: mean(gains.iter().copied()).unwrap_or(0.0),
            mean_covered: mean(covered()),
            covered: covered().count(),
            mean_without_baseline: mean(bests.iter().flatten().copied()),
            gains,
        }
    }
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let values: Vec<f64> = values.collect();
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn losses_and_failures_fall_back_on_the_baseline() {
        let first = vec![Some(11.0), Some(-8.0), None, Some(0.5), None];
        let second = vec![Some(2.0), Some(-2.5), None, None, Some(1.0)];
        let figures = Figures::new(&[&first, &second], 5);
        assert_eq!(figures.gains, [11.0, 0.0, 0.0, 0.5, 1.0]);
        assert_eq!((figures.mean, figures.mean_covered, figures.covered), (2.5, Some(6.0), 2));
        assert_eq!(figures.mean_without_baseline, Some(2.5));
    }
}
