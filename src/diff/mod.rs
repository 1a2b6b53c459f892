//! Compares two runs of a program, by function and by loop.

mod loops;
mod matching;
mod side;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use regex_lite::Regex;
use serde::Serialize;

use self::loops::SourceLoop;
pub use self::side::{Input, Side};
use crate::config::profile::{Cost, Profile, Source};
use crate::target::Ending;

/// A function with a smaller share of the new run's cycles fails no threshold.
const LEAST_JUDGED_SHARE: f64 = 0.01;

/// How many percent more cycles are tolerated.
#[derive(Clone, Copy)]
pub struct Thresholds {
    pub total: Option<f64>,
    pub function: Option<f64>,
}

/// What changed between two runs. Each list starts with the largest change of cycles.
#[derive(Serialize)]
pub struct Comparison {
    pub old: Side,
    pub new: Side,
    pub functions: Vec<Change<Cost>>,
    pub loops: Vec<Change<LoopCost>>,
    pub regressions: Vec<Regression>,
    pub warnings: Vec<String>,
}

/// A function, or one of its loops, which ran on either side or on both.
#[derive(Serialize)]
pub struct Change<T> {
    /// For a loop, the one that holds it in the new run, if any does.
    pub function: String,
    pub old: Option<T>,
    pub new: Option<T>,
    /// The new cycles less the old.
    pub change: i64,
}

/// A loop of the source with all its versions, but without the loops inside it.
#[derive(Clone, Serialize)]
pub struct LoopCost {
    pub function: String,
    /// Where its hottest version is entered.
    pub address: u32,
    #[serde(flatten)]
    pub source: Option<Source>,
    #[serde(flatten)]
    pub cost: Cost,
}

/// A threshold that was passed.
#[derive(Serialize)]
pub struct Regression {
    /// None for the whole program.
    pub function: Option<String>,
    pub percent: f64,
    pub threshold: f64,
}

impl Comparison {
    pub fn new(old: Side, new: Side, thresholds: Thresholds) -> Result<Self> {
        check_comparable(&old, &new)?;
        let (mut functions, mut loops) = (Vec::new(), Vec::new());
        if let (Some(before), Some(after)) = (&old.profile, &new.profile) {
            functions = function_changes(before, after);
            loops = loop_changes(&loops::gather(before), &loops::gather(after));
        }
        let warnings = warnings(&old, &new);
        let mut comparison = Self { old, new, functions, loops, regressions: Vec::new(), warnings };
        comparison.regressions = comparison.judge(thresholds)?;
        Ok(comparison)
    }

    fn judge(&self, thresholds: Thresholds) -> Result<Vec<Regression>> {
        let check = |function: Option<&String>, old: u64, new: u64, threshold: Option<f64>| {
            let (percent, threshold) = (percent_more(old, new), threshold?);
            let function = function.cloned();
            (percent > threshold).then_some(Regression { function, percent, threshold })
        };
        let (old, new) = (&self.old.board, &self.new.board);
        ensure!(
            old == new || thresholds.total.or(thresholds.function).is_none(),
            "a threshold needs two runs of one board, and these are of {old} and {new}"
        );
        for side in [&self.old, &self.new] {
            ensure!(
                thresholds.function.is_none() || side.profile.is_some(),
                "--function-threshold needs profiles, and {} was saved without --profile",
                side.name
            );
        }
        let least = LEAST_JUDGED_SHARE * self.new.cycles as f64;
        let of_functions = self.functions.iter().filter_map(|change| {
            let new = change.new.filter(|new| new.cycles as f64 >= least)?;
            check(Some(&change.function), change.old?.cycles, new.cycles, thresholds.function)
        });
        let of_total = check(None, self.old.cycles, self.new.cycles, thresholds.total);
        Ok(of_total.into_iter().chain(of_functions).collect())
    }
}

pub fn percent_more(old: u64, new: u64) -> f64 {
    100.0 * (new as f64 - old as f64) / old.max(1) as f64
}

/// A program that gives up early must not pass for a fast one.
fn check_comparable(old: &Side, new: &Side) -> Result<()> {
    for side in [old, new] {
        let Side { name, ending, last_words, .. } = side;
        let is_whole =
            ending.is_success() || matches!(ending, Ending::Exit(_)) && old.ending == new.ending;
        ensure!(is_whole, "the runs do not compare: {name} {ending}{last_words}");
    }
    let [modelled, real] = if old.modelled { [old, new] } else { [new, old] };
    ensure!(
        old.modelled == new.modelled,
        "the runs do not compare: {} is modelled, and {} comes from a real board",
        modelled.name,
        real.name
    );
    Ok(())
}

fn warnings(old: &Side, new: &Side) -> Vec<String> {
    let mut warnings = Vec::new();
    for side in [old, new] {
        warnings.extend(side.caveats().iter().map(|caveat| format!("{}: {caveat}", side.name)));
    }
    if !new.ending.is_success() {
        warnings.push(format!("both programs {}{}", new.ending, new.last_words));
    }
    if old.board != new.board {
        warnings.push(format!("the boards differ: {} and {}", old.board, new.board));
    }
    if old.stdout.as_ref().zip(new.stdout.as_ref()).is_some_and(|(old, new)| old != new) {
        warnings.push("the programs print different things, so their work may differ".to_owned());
    }
    warnings
}

/// A function's name without what compilers add to clones of it, or Rust's hash.
fn plain_name(name: &str) -> &str {
    static SUFFIX: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(::h[0-9a-f]{16})?( \(\.[\w.]+\)|(\.\w+)*)$").expect("the pattern is valid")
    });
    SUFFIX.find(name).filter(|it| it.start() > 0).map_or(name, |it| &name[..it.start()])
}

fn function_changes(old: &Profile, new: &Profile) -> Vec<Change<Cost>> {
    let mut costs = BTreeMap::<_, [Option<Cost>; 2]>::new();
    for (side, profile) in [old, new].into_iter().enumerate() {
        for function in &profile.functions {
            let both = costs.entry(plain_name(&function.name)).or_default();
            *both[side].get_or_insert_default() += function.cost;
        }
    }
    let pairs = costs.into_iter().map(|(name, [old, new])| (name.to_owned(), old, new));
    by_size(pairs, |cost| cost.cycles)
}

fn loop_changes(old: &[SourceLoop], new: &[SourceLoop]) -> Vec<Change<LoopCost>> {
    let pairs = matching::pair(old, new).into_iter().filter_map(|pair| {
        let [old, new] = pair.map(|found| found.map(|it| it.summary.clone()));
        Some((new.as_ref().or(old.as_ref())?.function.clone(), old, new))
    });
    by_size(pairs, |found| found.cost.cycles)
}

fn by_size<T>(
    pairs: impl Iterator<Item = (String, Option<T>, Option<T>)>,
    cycles: fn(&T) -> u64,
) -> Vec<Change<T>> {
    let cycles = |side: &Option<T>| side.as_ref().map_or(0, cycles);
    let describe = |(function, old, new)| {
        let change = cycles(&new).wrapping_sub(cycles(&old)).cast_signed();
        Change { function, old, new, change }
    };
    let mut changes: Vec<_> = pairs.map(describe).collect();
    changes.sort_by_key(|it| Reverse((it.change.unsigned_abs(), cycles(&it.new))));
    changes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clones_have_the_name_of_their_function() {
        for (name, plain) in [
            ("fir.constprop.0.isra.0", "fir"),
            ("fir.llvm.1234", "fir"),
            ("dsp::fir(int, ...) (.part.0)", "dsp::fir(int, ...)"),
            ("dsp::fir(int, ...)", "dsp::fir(int, ...)"),
            ("dsp::fir::h0123456789abcdef", "dsp::fir"),
            (".plt", ".plt"),
        ] {
            assert_eq!(plain_name(name), plain);
        }
    }
}
