//! A space as its file has it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use serde::Deserialize;

use super::{Odds, Unit};
use crate::config::pipeline::Value;
use crate::config::yaml::Either;

const MOST_VALUES: usize = 1000;

/// A space's file, or its section of an experiment.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct SpaceFile {
    pub(super) extends: Option<PathBuf>,
    pub(super) without: Vec<String>,
    pub(super) per: Option<Unit>,
    pub(super) plugin: bool,
    pub(super) settings: BTreeMap<String, Either<Vec<Value>, Values>>,
    pub(super) sequences: BTreeMap<Position, Sequence>,
    pub(super) constraints: Vec<Rule>,
    pub(super) hints: Vec<Hint>,
}

/// The long form of a setting.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Values {
    pub values: Vec<Value>,
    pub from: Option<i64>,
    pub to: Option<i64>,
    pub step: Option<usize>,
    pub group: Option<String>,
    pub odds: Option<Odds>,
}

impl Values {
    pub fn has_only_odds(&self) -> bool {
        self.odds.is_some() && *self == Self { odds: self.odds, ..Self::default() }
    }

    pub fn list(&self) -> Result<Vec<Value>> {
        let mut values = self.values.clone();
        match (self.from, self.to, self.step) {
            (None, None, None) => {}
            (_, _, Some(0)) => bail!("'step' must be at least 1"),
            (Some(from), Some(to), step) => {
                ensure!(from <= to, "the range from {from} to {to} is empty");
                let range = (from..=to).step_by(step.unwrap_or(1));
                values.extend(range.take(MOST_VALUES + 1).map(Value::Integer));
            }
            _ => bail!("a range needs both 'from' and 'to'"),
        }
        ensure!(!values.is_empty(), "there are no values to try");
        ensure!(values.len() <= MOST_VALUES, "there are over {MOST_VALUES} values; give a 'step'");
        Ok(values)
    }
}

/// Where a sequence of passes runs, relative to the baseline's passes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Position {
    Before,
    Instead,
    After,
}

impl Position {
    /// Its key in the file, and the kind of the settings that hold its passes.
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Before => ("before", "before"),
            Self::Instead => ("instead", "passes"),
            Self::After => ("after", "after"),
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sequence {
    pub length: usize,
    pub passes: Vec<String>,
    pub odds: Option<Odds>,
}

/// For each setting, a value or a list of values; `any` and `unset` are values too.
pub type Pattern = BTreeMap<String, OneOrMore>;

#[derive(Debug, Clone, Deserialize)]
#[serde(untagged, expecting = "expected a value or a list of values")]
pub enum OneOrMore {
    One(Value),
    More(Vec<Value>),
}

impl OneOrMore {
    pub fn values(&self) -> &[Value] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::More(values) => values,
        }
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Rule {
    #[serde(rename = "if")]
    pub when: Pattern,
    pub then: Pattern,
    pub never: Pattern,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hint {
    #[serde(rename = "try")]
    pub settings: BTreeMap<String, Value>,
    pub odds: Option<Odds>,
}
