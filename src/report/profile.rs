//! A profile in the terminal: the hottest functions, loops and lines, and annotated assembly.

use std::cmp::Reverse;
use std::fmt::{self, Display, Formatter};
use std::path::Path;

use indicatif::HumanCount;

use crate::config::profile::{Cost, Function, Instruction, Profile, Source, Stall};

/// Rows in each table.
const ROWS: usize = 10;
/// A stall cause is named if it takes this share of the cycles.
const NOTABLE_STALL: f64 = 0.03;
/// Without a name, functions are annotated if they take this share of the cycles.
const HOT_FUNCTION: f64 = 0.05;
/// An instruction is left out if it ran less often than this share of its function's hottest.
const COLD_INSTRUCTION: f64 = 0.01;

/// The hottest functions, loops and source lines.
pub struct Tables<'a>(pub &'a Profile);

/// Assembly with each instruction's cost.
pub struct Annotated<'a> {
    /// The profile.
    pub profile: &'a Profile,
    /// A function to show whole, or else the hot parts of the hot functions.
    pub function: Option<&'a str>,
}

fn total_cycles(profile: &Profile) -> u64 {
    profile.functions.iter().map(|function| function.cost.cycles).sum()
}

pub(super) fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// The causes that matter, worst first, each with the cycles lost to it.
pub(super) fn notable_stalls(cost: &Cost) -> Vec<(&'static str, u64)> {
    let mut causes = Stall::ALL.map(|cause| (cause.name(), cost.stalls[cause])).to_vec();
    causes.retain(|&(_, cycles)| share(cycles, cost.cycles) >= NOTABLE_STALL);
    causes.sort_by_key(|&(_, cycles)| Reverse(cycles));
    causes
}

/// Such as "dram 40%, dependency 12%".
pub(super) fn stall_shares(cost: &Cost, most: usize) -> String {
    let describe = |(name, cycles)| format!("{name} {:.0}%", 100.0 * share(cycles, cost.cycles));
    notable_stalls(cost).into_iter().take(most).map(describe).collect::<Vec<_>>().join(", ")
}

/// Names come from the program, and must not drive the terminal.
pub(super) fn printable(text: &str) -> String {
    text.replace(char::is_control, "?")
}

pub(super) fn short(source: &Source) -> String {
    let name = Path::new(&source.file).file_name().unwrap_or_default();
    format!("{}:{}", name.display(), source.line)
}

fn table<'a>(
    out: &mut Formatter,
    title: &str,
    total: u64,
    rows: impl Iterator<Item = (&'a Cost, String)>,
) -> fmt::Result {
    writeln!(
        out,
        "\n{:>6} {:>14} {:>14} {:>10} {:>10}  {:<32} {title}",
        "share", "cycles", "instructions", "L1 misses", "L2 misses", "stalls"
    )?;
    for (cost, name) in rows.take(ROWS) {
        let count = |count| HumanCount(count).to_string();
        writeln!(
            out,
            "{:>5.1}% {:>14} {:>14} {:>10} {:>10}  {:<32} {}",
            100.0 * share(cost.cycles, total),
            count(cost.cycles),
            count(cost.instructions),
            count(cost.l1_misses),
            count(cost.l2_misses),
            stall_shares(cost, 2),
            printable(&name)
        )?;
    }
    Ok(())
}

impl Display for Tables<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let (profile, total) = (self.0, total_cycles(self.0));
        let functions = profile.functions.iter().map(|it| (&it.cost, it.name.clone()));
        table(out, "function", total, functions)?;
        let loops = profile.loops.iter().map(|it| {
            let place = it.source.as_ref().map_or_else(|| format!("{:#x}", it.address), short);
            let each = share(it.cost.cycles, it.iterations);
            let (function, depth) = (&it.function, it.depth);
            (&it.cost, format!("{function} at {place}, depth {depth}, {each:.1} cycles a turn"))
        });
        table(out, "loop", total, loops)?;
        if profile.lines.is_empty() {
            return writeln!(out, "\nCompile with -g to see source lines.");
        }
        table(out, "line", total, profile.lines.iter().map(|it| (&it.cost, short(&it.source))))
    }
}

impl Display for Annotated<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let total = total_cycles(self.profile);
        let is_wanted = |(rank, function): &(usize, &Function)| match self.function {
            Some(name) => function.name == name || function.name.split('(').next() == Some(name),
            None => *rank == 0 || share(function.cost.cycles, total) >= HOT_FUNCTION,
        };
        let wanted: Vec<_> = self.profile.functions.iter().enumerate().filter(is_wanted).collect();
        if let (Some(name), []) = (self.function, &wanted[..]) {
            let names = self.profile.functions.iter().map(|function| &function.name);
            let message = crate::config::names::unknown("function", name, names);
            return writeln!(out, "\nNothing to annotate: {}", printable(&message));
        }
        for (_, function) in wanted {
            let percent = 100.0 * share(function.cost.cycles, total);
            writeln!(out, "\n{}: {percent:.1}% of modelled cycles", printable(&function.name))?;
            annotate(out, function, self.function.is_some())?;
        }
        Ok(())
    }
}

fn annotate(out: &mut Formatter, function: &Function, whole: bool) -> fmt::Result {
    writeln!(out, "{:>12} {:>7} {:>9}  {:<44} stall cycles each", "runs", "cycles", "address", "")?;
    let most = function.code.iter().map(|it| it.cost.instructions).max().unwrap_or(0);
    let is_shown = |instruction: &Instruction| {
        whole
            || share(instruction.cost.instructions, most) >= COLD_INSTRUCTION
            || share(instruction.cost.cycles, function.cost.cycles) >= COLD_INSTRUCTION
    };
    let mut source = None;
    for group in function.code.chunk_by(|left, right| is_shown(left) == is_shown(right)) {
        if !is_shown(&group[0]) {
            writeln!(out, "{:>12}", "...")?;
            continue;
        }
        for instruction in group {
            let Instruction { address, text, cost, .. } = instruction;
            let each = |cycles| share(cycles, cost.instructions);
            let stalls = notable_stalls(cost).into_iter();
            let mut notes: Vec<_> =
                stalls.map(|(name, it)| format!("{name} {:.1}", each(it))).collect();
            if let Some(new) = instruction.source.as_ref().filter(|&new| Some(new) != source) {
                notes.push(format!("[{}]", printable(&short(new))));
                source = Some(new);
            }
            let (runs, cycles) = (HumanCount(cost.instructions).to_string(), each(cost.cycles));
            let row =
                format!("{runs:>12} {cycles:>7.2} {address:>9x}  {text:<44} {}", notes.join(" "));
            writeln!(out, "{}", row.trim_end())?;
        }
    }
    Ok(())
}
