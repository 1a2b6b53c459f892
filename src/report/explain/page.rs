//! What the page's templates call.

use std::path::Path;
use std::time::Duration;

use askama::Template;

use super::drawing::{self, COLOURS};
use super::{abridged, count, remedies, whereabouts};
use crate::config::profile::Cost;
use crate::explain::dataflow::{Analysis, Table};
use crate::explain::{Comparison, Explanation, HotLoop, Mood, Note, Row, SourceLine};
use crate::llvm::ir::Place;
use crate::report::profile::{notable_stalls, share, stall_shares};

// Lists are cut short, so that the page stays small; the JSON has them whole.
const FUNCTIONS: usize = 25;
const OTHER_LOOPS: usize = 400;
const SET_ITEMS: usize = 12;
const STATEMENTS: usize = 60;
const DAG_NODES: usize = 40;
const SPILLS: usize = 8;
/// Loops that start open.
const OPEN_LOOPS: usize = 1;

#[derive(Template)]
#[template(path = "explain/report.html")]
pub struct Page<'a> {
    pub it: &'a Explanation,
}

/// A text's pieces, each with whether it stood between backticks.
fn pieces(text: &str) -> impl Iterator<Item = (bool, &str)> {
    text.split('`').enumerate().map(|(index, piece)| (index % 2 == 1, piece))
}

fn notes(found: &HotLoop, are_applied: bool) -> Vec<&Note> {
    found.notes.iter().filter(|note| (note.kind == Mood::Applied) == are_applied).collect()
}

fn mood(note: &Note) -> (&'static str, &'static str) {
    match note.kind {
        Mood::Measured => ("bad", "measured"),
        Mood::Refused => ("warn", "refused"),
        Mood::Found => ("main", "left in"),
        Mood::Applied => ("good", "done"),
    }
}

fn duration(seconds: f64) -> String {
    format!("{:.2?}", Duration::from_secs_f64(seconds))
}

/// Such as `12.3M`.
fn brief(&number: &f64) -> String {
    let units = [(1e9, "G"), (1e6, "M"), (1e3, "k")];
    match units.iter().find(|(size, _)| number >= *size) {
        Some((size, unit)) => format!("{:.1}{unit}", number / size),
        None => format!("{number:.0}"),
    }
}

/// A source line and its instructions share a colour.
fn tint(place: Option<&Place>) -> String {
    place.map_or_else(String::new, |place| format!("c{}", place.line as usize % COLOURS))
}

fn is_behind_code(line: &SourceLine, assembly: &[Row]) -> bool {
    let mut places = assembly.iter().filter_map(|row| row.place.as_ref());
    places.any(|place| (&place.file, place.line) == (&line.place.file, line.place.line))
}

/// The file's name if a line is the first of its file, or an ellipsis if lines are left out.
fn break_before(lines: &[SourceLine], index: usize) -> Option<String> {
    let place = &lines[index].place;
    match index.checked_sub(1).map(|before| &lines[before].place) {
        Some(before) if before.file == place.file => {
            (before.line + 1 < place.line).then(|| "⋯".into())
        }
        _ => Some(Path::new(&*place.file).file_name()?.display().to_string()),
    }
}

fn each(cost: &Cost) -> f64 {
    share(cost.cycles, cost.instructions)
}

/// An instruction's cycles, as a percentage of the dearest in its listing.
fn heat(cost: &Cost, assembly: &[Row]) -> f64 {
    let most = assembly.iter().filter_map(|row| Some(row.cost?.cycles)).max();
    100.0 * share(cost.cycles, most.unwrap_or(0))
}

/// Such as "dram 12.5, L1 miss 50%", for each run of an instruction.
fn troubles(cost: &Cost) -> String {
    const NOTABLE: f64 = 0.05;
    let per_run = |total| share(total, cost.instructions);
    let stalls = notable_stalls(cost).into_iter().filter(|(_, cycles)| per_run(*cycles) >= NOTABLE);
    let stalls = stalls.map(|(name, cycles)| format!("{name} {:.1}", per_run(cycles)));
    let misses = [("L1", cost.l1_misses), ("L2", cost.l2_misses)].into_iter();
    let misses = misses.filter(|(_, misses)| per_run(*misses) >= NOTABLE / 5.0);
    let misses = misses.map(|(level, it)| format!("{level} miss {:.0}%", 100.0 * per_run(it)));
    stalls.chain(misses).collect::<Vec<_>>().join(", ")
}

fn is_best(comparison: &Comparison, cost: u64) -> bool {
    comparison.sides.iter().all(|side| side.cost >= cost)
}

fn title(analysis: Analysis) -> (&'static str, &'static str) {
    match analysis {
        Analysis::ReachingDefinitions => ("Reaching definitions", "forward, any path"),
        Analysis::AvailableExpressions => ("Available expressions", "forward, all paths"),
        Analysis::LiveVariables => ("Live variables", "backward, any path"),
        Analysis::VeryBusyExpressions => ("Very busy expressions", "backward, all paths"),
    }
}

/// A block's four sets as text, under their names.
fn sets(table: &Table, block: usize) -> [(&'static str, String); 4] {
    let spell = |set: &[usize]| {
        let mut names: Vec<_> =
            set.iter().take(SET_ITEMS).map(|&it| table.items[it].clone()).collect();
        names.extend((set.len() > SET_ITEMS).then(|| format!("{} more", set.len() - SET_ITEMS)));
        if names.is_empty() { "∅".to_owned() } else { names.join(" · ") }
    };
    let sets = &table.blocks[block];
    [("in", &sets.before), ("gen", &sets.generated), ("kill", &sets.killed), ("out", &sets.after)]
        .map(|(name, set)| (name, spell(set)))
}

fn change_class(line: &str) -> &'static str {
    match line.bytes().next() {
        Some(b'+') => "added",
        Some(b'-') => "removed",
        _ => "",
    }
}
