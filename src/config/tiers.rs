//! When `cortune jit` moves code up a tier, and the costs behind that.

use std::fmt;
use std::str::FromStr;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::builtin;

/// Quick code, optimised code with counters, and final code.
pub const TIERS: usize = 3;
/// The tier whose code is final, and has no counters.
pub const TOP: usize = TIERS - 1;
/// The tiers whose code has counters, and so a threshold.
pub const COUNTED_TIERS: usize = TIERS - 1;

/// The runs, counted from the start, after which code leaves each tier. None is never.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Thresholds(pub [Option<u64>; COUNTED_TIERS]);

impl Thresholds {
    /// How often code of `tier` runs before it asks for better.
    pub fn runs_in(self, tier: usize) -> Option<u64> {
        let before = if tier == 0 { 0 } else { self.0[tier - 1]? };
        Some(self.0[tier]?.saturating_sub(before))
    }

    /// Whether quick code goes straight to the top.
    pub fn skips_middle(self) -> bool {
        self.runs_in(1) == Some(0)
    }
}

impl FromStr for Thresholds {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "expected one or two counts, such as 500,100000; a count may be 'never'";
        let count = |word: &str| match word.trim() {
            word if word.eq_ignore_ascii_case("never") => Ok(None),
            word => word.parse().map(Some).map_err(|_| FORM),
        };
        let (first, second) = text.split_once(',').unwrap_or((text, text));
        let (first, second) = (count(first)?, count(second)?);
        if second.is_some_and(|second| first.is_none_or(|first| first > second)) {
            return Err("the second threshold must not be below the first");
        }
        Ok(Self([first, second]))
    }
}

impl fmt::Display for Thresholds {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let words = self.0.map(|count| count.map_or("never".to_owned(), |it| it.to_string()));
        out.write_str(&words.join(","))
    }
}

/// Nanoseconds for one instruction of IR.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Costs {
    /// To run it once in each tier.
    pub run_ns: [f64; TIERS],
    /// To compile it for each tier but the first.
    pub compile_ns: [f64; COUNTED_TIERS],
}

/// What `cortune thresholds derive` finds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Derived {
    /// For an optimiser that has a core to itself.
    pub background: Thresholds,
    /// For one that stops the program, or shares its core.
    pub blocking: Thresholds,
    /// The means over the programs.
    pub costs: Costs,
}

impl Derived {
    /// The defaults, from the recordings in `benches/jit/recordings/`.
    pub fn shipped() -> Result<Self> {
        builtin::document("jit", "thresholds", "thresholds")?.parse()
    }

    /// The text of a file that holds them.
    pub fn to_yaml(&self) -> Result<String> {
        // JSON's lists are YAML too, and stay on one line.
        fn list(items: impl Serialize) -> Result<String> {
            Ok(serde_json::to_string(&items)?.replace(',', ", "))
        }
        Ok(format!(
            "# Written by `cortune thresholds derive`. A threshold of null is never.\n\
             background: {}\nblocking: {}\ncosts:\n  run_ns: {}\n  compile_ns: {}\n",
            list(self.background)?,
            list(self.blocking)?,
            list(self.costs.run_ns)?,
            list(self.costs.compile_ns)?,
        ))
    }
}
