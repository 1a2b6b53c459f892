//! What is measured and minimised.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize};

/// A measure to minimise.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Objective {
    /// Cycles: modelled on the emulator, counted on a board
    Cycles,
    /// Executed instructions
    Instructions,
    /// Seconds: modelled on the emulator, real elsewhere
    Time,
    /// Bytes of code and data
    Size,
    /// A relative estimate of energy
    Energy,
}

impl Objective {
    /// Every objective.
    pub const ALL: [Self; 5] =
        [Self::Cycles, Self::Instructions, Self::Time, Self::Size, Self::Energy];
}

impl<'de> Deserialize<'de> for Objective {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        crate::config::yaml::word(deserializer)
    }
}

impl fmt::Display for Objective {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(&format!("{self:?}").to_lowercase())
    }
}

/// What a candidate cost, as weighted sums over the workloads. A target leaves out what it cannot
/// measure.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs)]
pub struct Measures {
    pub cycles: Option<f64>,
    pub instructions: Option<f64>,
    pub time: Option<f64>,
    pub size: Option<f64>,
    pub energy: Option<f64>,
}

impl Measures {
    /// Takes each measure from `measure`.
    pub fn from_fn(measure: impl FnMut(Objective) -> Option<f64>) -> Self {
        let [cycles, instructions, time, size, energy] = Objective::ALL.map(measure);
        Self { cycles, instructions, time, size, energy }
    }

    /// The measure that `objective` names.
    pub fn get(&self, objective: Objective) -> Option<f64> {
        match objective {
            Objective::Cycles => self.cycles,
            Objective::Instructions => self.instructions,
            Objective::Time => self.time,
            Objective::Size => self.size,
            Objective::Energy => self.energy,
        }
    }

    /// The measures that `objectives` name, if it has them all.
    pub fn all(&self, objectives: &[Objective]) -> Option<Vec<f64>> {
        objectives.iter().map(|&objective| self.get(objective)).collect()
    }

    /// The percentage by which this beats `baseline`: (baseline / this - 1) x 100.
    pub fn gain_over(&self, baseline: &Self, objective: Objective) -> Option<f64> {
        Some((baseline.get(objective)? / self.get(objective)? - 1.0) * 100.0)
    }
}
