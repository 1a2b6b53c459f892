//! The part of some machine code that is worth reading, and the source lines behind it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::sync::Arc;

use serde::Serialize;

use super::code::Code;
use super::inputs::Inputs;
use crate::config::profile::{Cost, Instruction};
use crate::llvm::ir::Place;

const MOST_INSTRUCTIONS: usize = 160;
const MOST_LINES: usize = 70;
const LONGEST_LINE: usize = 200;
/// An instruction is left out if the hottest runs so many times as often, and costs so much more.
const COLD: u64 = 50;
/// So few lines between two that are shown are shown too.
const SMALL_GAP: u32 = 4;

#[derive(Debug, Serialize)]
pub struct Row {
    pub address: u32,
    pub text: String,
    /// Its line in the user's own files.
    pub place: Option<Place>,
    /// Whether code is left out before it.
    pub follows_gap: bool,
    pub cost: Option<Cost>,
}

#[derive(Debug, Serialize)]
pub struct SourceLine {
    #[serde(flatten)]
    pub place: Place,
    pub text: String,
    pub cycles: u64,
}

/// The innermost of `places` that the user wrote, or else the innermost.
pub fn users_place(places: &[Place], inputs: &Inputs) -> Option<Place> {
    places.iter().find(|place| !inputs.is_system(&place.file)).or(places.first()).cloned()
}

pub fn assembly(code: &Code, instructions: &[&Instruction], inputs: &Inputs) -> Vec<Row> {
    const LONGEST_INSTRUCTION: u32 = 4;
    let most_runs = instructions.iter().map(|it| it.cost.instructions).max().unwrap_or(0);
    let most_cycles = instructions.iter().map(|it| it.cost.cycles).max().unwrap_or(0);
    let mut shown = instructions.to_vec();
    shown.retain(|it| {
        it.cost.instructions * COLD >= most_runs || it.cost.cycles * COLD > most_cycles
    });
    // By runs, so that whole blocks stay together.
    shown.sort_by_key(|it| (Reverse(it.cost.instructions), it.address));
    shown.truncate(MOST_INSTRUCTIONS);
    shown.sort_by_key(|instruction| instruction.address);
    let before = std::iter::once(None).chain(shown.iter().map(|it| Some(it.address)));
    let row = |(instruction, before): (&&Instruction, Option<u32>)| Row {
        address: instruction.address,
        text: instruction.text.clone(),
        place: users_place(&code.places(instruction), inputs),
        follows_gap: before.is_some_and(|it| instruction.address > it + LONGEST_INSTRUCTION),
        cost: code.has_run.then_some(instruction.cost),
    };
    shown.iter().zip(before).map(row).collect()
}

/// The source files, each read once.
#[derive(Default)]
pub struct Sources(HashMap<Arc<str>, Vec<String>>);

impl Sources {
    /// The lines behind `rows`, and those of the statement from `start` to the line `end`.
    pub fn lines(&mut self, rows: &[Row], statement: Option<(&Place, u32)>) -> Vec<SourceLine> {
        let mut cycles = BTreeMap::<_, u64>::new();
        for (row, place) in rows.iter().filter_map(|row| Some((row, row.place.as_ref()?))) {
            *cycles.entry((&place.file, place.line)).or_default() +=
                row.cost.map_or(0, |it| it.cycles);
        }
        let mut hottest: Vec<_> = cycles.keys().copied().collect();
        hottest.sort_by_key(|line| Reverse(cycles[line]));
        let mut wanted: BTreeSet<_> = hottest.into_iter().take(MOST_LINES).collect();
        if let Some((start, end)) = statement {
            let is_short = end.saturating_sub(start.line) as usize <= MOST_LINES / 2;
            let last = if is_short { end.max(start.line) } else { start.line };
            wanted.extend((start.line..=last).map(|line| (&start.file, line)));
        }
        let listed = Vec::from_iter(wanted.iter().copied());
        for pair in listed.windows(2) {
            let ((file, above), (other, below)) = (pair[0], pair[1]);
            if file == other && below - above <= SMALL_GAP {
                wanted.extend((above..below).map(|line| (file, line)));
            }
        }
        let describe = |(file, line): (&Arc<str>, u32)| {
            let text = self.text(file, line)?;
            let cycles = cycles.get(&(file, line)).copied().unwrap_or(0);
            Some(SourceLine { place: Place { file: file.clone(), line, column: 0 }, text, cycles })
        };
        wanted.into_iter().filter_map(describe).collect()
    }

    fn text(&mut self, file: &Arc<str>, line: u32) -> Option<String> {
        let lines = self.0.entry(file.clone()).or_insert_with(|| lines_of(file));
        let text = lines.get((line as usize).checked_sub(1)?)?;
        Some(text.trim_end().chars().take(LONGEST_LINE).collect())
    }
}

/// None if it cannot be read, or is a device or a pipe.
pub fn lines_of(file: &str) -> Vec<String> {
    let is_file = fs::metadata(file).is_ok_and(|it| it.is_file());
    let bytes = is_file.then(|| fs::read(file).ok()).flatten().unwrap_or_default();
    String::from_utf8_lossy(&bytes).lines().map(String::from).collect()
}
