//! A space as the search strategies see it: numbers, without their meaning.

use serde::{Deserialize, Serialize};

/// A dimension and one of its values. The value 0 leaves the baseline as it is.
pub type Choice = (usize, u32);

/// The shape of a space.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Domain {
    /// What can be set.
    pub dimensions: Vec<Dimension>,
    /// What every point must keep to.
    pub constraints: Vec<Constraint>,
    /// Choices that are known to go together, or whose odds are known.
    pub hints: Vec<Hint>,
}

/// One thing that can be set.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dimension {
    /// Its values are 1 to this.
    pub values: u32,
    /// Whether neighbouring values are alike.
    pub ordered: bool,
    /// Dimensions of one group act on the same code.
    pub group: usize,
    /// Whether it can be set for the whole program.
    pub on_whole: bool,
    /// Whether it can be set for one part.
    pub on_part: bool,
    /// Whether it moves work between parts, so that only the total can judge it.
    pub spills: bool,
    /// Whether a random point always sets it.
    pub required: bool,
    /// What to expect of a value that no hint names.
    pub odds: Odds,
}

/// What to expect of a change. It does nothing unless it helps or hurts.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Odds {
    /// The chance that it helps, in percent.
    pub helps: f64,
    /// The chance that it hurts, in percent.
    pub hurts: f64,
    /// The usual gain when it helps, in percent.
    pub gain: f64,
}

impl Default for Odds {
    fn default() -> Self {
        Self { helps: 0.7, hurts: 2.0, gain: 2.0 }
    }
}

/// Choices to try together.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Hint {
    pub choices: Vec<Choice>,
    pub odds: Odds,
}

/// Holds if each of the dimensions has one of the values beside it.
pub type Condition = Vec<(usize, Vec<u32>)>;

/// A rule for points.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Constraint {
    /// When it applies.
    pub when: Condition,
    /// What must then hold. Without it, `when` is forbidden.
    pub then: Option<Condition>,
}
