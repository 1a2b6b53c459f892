//! The result of `cortune diff`, as tables and as JSON.

use std::fmt::{self, Display, Formatter};

use anyhow::Result;
use indicatif::HumanCount;
use serde::Serialize;

use super::profile::{printable, share, short};
use crate::config::profile::{Cost, Stall};
use crate::diff::{Change, Comparison, LoopCost, Regression, Side, percent_more};

/// Goes up only if a key of the JSON is removed or changes its meaning.
const FORMAT: u32 = 1;
/// Rows in each table, unless all are asked for.
const ROWS: usize = 10;
/// A change gets a row if it is this share of the longer run.
const NOTABLE: f64 = 0.001;

pub fn json(comparison: &Comparison) -> Result<String> {
    #[derive(Serialize)]
    struct Versioned<'a> {
        format: u32,
        #[serde(flatten)]
        comparison: &'a Comparison,
    }
    Ok(serde_json::to_string(&Versioned { format: FORMAT, comparison })? + "\n")
}

pub struct Text<'a> {
    pub comparison: &'a Comparison,
    /// Whether every change gets a row.
    pub is_complete: bool,
}

impl Display for Text<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let Comparison { old, new, functions, loops, .. } = self.comparison;
        let name = |side: &Side| match old.board == new.board {
            true => printable(&side.name),
            false => printable(&format!("{} on {}", side.name, side.board)),
        };
        let kind = if new.modelled { "modelled" } else { "measured" };
        let board = printable(&new.board);
        writeln!(out, "{} -> {}, in cycles {kind} on {board}", name(old), printable(&new.name))?;

        heading(out, "", "total")?;
        row(out, [Some(old.cycles), Some(new.cycles)], "", "cycles")?;
        if let (Some(_), Some(_)) = (old.instructions, new.instructions) {
            row(out, [old.instructions, new.instructions], "", "instructions")?;
        }
        self.table(out, "function", functions, |cost| cost, |change| change.function.clone())?;
        self.table(out, "loop", loops, |found| &found.cost, loop_name)
    }
}

impl Text<'_> {
    fn table<T>(
        &self,
        out: &mut Formatter,
        title: &str,
        changes: &[Change<T>],
        cost: fn(&T) -> &Cost,
        name: fn(&Change<T>) -> String,
    ) -> fmt::Result {
        let longer = self.comparison.old.cycles.max(self.comparison.new.cycles);
        let changed = &changes[..changes.partition_point(|it| it.change != 0)];
        let notable =
            changed.partition_point(|it| share(it.change.unsigned_abs(), longer) >= NOTABLE);
        let (shown, rest) =
            changed.split_at(if self.is_complete { changed.len() } else { notable.min(ROWS) });
        if changed.is_empty() {
            return Ok(());
        }
        heading(out, "mostly", title)?;
        for change in shown {
            let costs = [&change.old, &change.new].map(|side| side.as_ref().map(cost));
            let cycles = costs.map(|cost| cost.map(|cost| cost.cycles));
            row(out, cycles, main_cause(costs), &printable(&name(change)))?;
        }
        if !rest.is_empty() {
            let sum = rest.iter().map(|it| i128::from(it.change)).sum();
            let note = format!("{} smaller, which --all shows", rest.len());
            columns(out, ["", "", &signed(sum), "", "", &note])?;
        }
        Ok(())
    }
}

fn columns(
    out: &mut Formatter,
    [old, new, change, percent, cause, name]: [&str; 6],
) -> fmt::Result {
    writeln!(out, "{old:>14} {new:>14} {change:>14} {percent:>9}  {cause:<12}  {name}")
}

fn heading(out: &mut Formatter, cause: &str, title: &str) -> fmt::Result {
    writeln!(out)?;
    columns(out, ["old", "new", "change", "", cause, title])
}

fn row(out: &mut Formatter, counts: [Option<u64>; 2], cause: &str, name: &str) -> fmt::Result {
    let percent = match counts {
        [Some(old), Some(new)] => format!("{:+.1}%", percent_more(old, new)),
        [Some(_), None] => "gone".to_owned(),
        [None, _] => "new".to_owned(),
    };
    let [old, new] = counts.map(|count| i128::from(count.unwrap_or(0)));
    let change = signed(new - old);
    let [old, new] = counts.map(|it| it.map_or("-".to_owned(), |it| HumanCount(it).to_string()));
    columns(out, [&old, &new, &change, &percent, cause, name])
}

fn signed(count: i128) -> String {
    let sign = ["-", "", "+"][(count.signum() + 1) as usize];
    format!("{sign}{}", HumanCount(count.unsigned_abs() as u64))
}

/// The kind of stall that moved most in the direction of the cycles, or else the issuing itself.
fn main_cause(costs: [Option<&Cost>; 2]) -> &'static str {
    let [Some(old), Some(new)] = costs else { return "" };
    let growth = |old: u64, new: u64| i128::from(new) - i128::from(old);
    let total = growth(old.cycles, new.cycles);
    let stalls = Stall::ALL.map(|it| (it.name(), growth(old.stalls[it], new.stalls[it])));
    let issuing = ("instructions", total - stalls.iter().map(|it| it.1).sum::<i128>());
    let causes = stalls.into_iter().chain([issuing]);
    causes.max_by_key(|(_, cycles)| cycles * total.signum()).map_or("", |(name, _)| name)
}

/// Such as "fir at fir.c:14 (was at fir.c:9)".
fn loop_name(change: &Change<LoopCost>) -> String {
    let place = |it: &LoopCost| it.source.as_ref().map_or(format!("{:#x}", it.address), short);
    let mut sides = change.new.iter().chain(&change.old);
    let Some(latest) = sides.next() else { return change.function.clone() };
    let former = match sides.next() {
        Some(old) if old.function != latest.function => {
            format!(" (was in {} at {})", old.function, place(old))
        }
        Some(old) if place(old) != place(latest) => format!(" (was at {})", place(old)),
        _ => String::new(),
    };
    format!("{} at {}{former}", latest.function, place(latest))
}

/// The warnings and the regressions, for standard error.
pub fn complaints(comparison: &Comparison) -> String {
    let warnings = comparison.warnings.iter().map(|warning| format!("warning: {warning}"));
    let regressions = comparison.regressions.iter().map(|found| {
        let Regression { function, percent, threshold } = found;
        let name = function.as_deref().unwrap_or("the program");
        format!("regression: {name} takes {percent:.2}% more cycles; the threshold is {threshold}%")
    });
    warnings.chain(regressions).map(|line| format!("cortune: {}\n", printable(&line))).collect()
}
