//! What each pass changed in a function, from the IR that LLVM's `-print-changed` shows.

use std::time::{Duration, Instant};

use serde::Serialize;
use similar::{Algorithm, DiffTag};

const HEADING: &str = "*** IR Dump ";
const CONTEXT: usize = 2;
/// The lines of one pass's difference that are kept.
const MOST_LINES: usize = 240;
/// After so long, a coarser difference will do.
const PATIENCE: Duration = Duration::from_millis(50);

#[derive(Debug, Serialize)]
pub struct Change {
    pub pass: String,
    pub added: usize,
    pub removed: usize,
    /// The function's lines afterwards.
    pub size: usize,
    /// Each starts with `+`, `-`, a space or, where lines are left out, `@`.
    pub lines: Vec<String>,
}

/// A function's lines, and beside them what is compared.
#[derive(Default)]
struct Text {
    lines: Vec<String>,
    keys: Vec<String>,
}

pub fn changes(log: &str, symbol: &str) -> Vec<Change> {
    let (mut former, mut changes) = (None::<Text>, Vec::new());
    for dump in log.split(HEADING).skip(1) {
        let Some(text) = function_in(dump, symbol) else { continue };
        let pass = dump.strip_prefix("After ").and_then(|rest| rest.split(" on ").next());
        if let (Some(pass), Some(former)) = (pass, &former) {
            changes.extend(difference(pass, former, &text));
        }
        former = Some(text);
    }
    changes
}

fn function_in(dump: &str, symbol: &str) -> Option<Text> {
    let names = [format!("@{symbol}("), format!("@\"{symbol}\"(")];
    let is_start =
        |line: &str| line.starts_with("define") && names.iter().any(|it| line.contains(it));
    let body = dump.lines().skip_while(|line| !is_start(line)).take_while(|line| *line != "}");
    let mut text = Text::default();
    for line in body.filter(|line| !line.is_empty() && !line.trim_start().starts_with("#dbg_")) {
        // Metadata and the list of predecessors only repeat or clutter.
        let end = [", !", " ; ", " !dbg"].iter().filter_map(|mark| line.find(mark)).min();
        let line = line[..end.unwrap_or(line.len())].trim_end();
        text.keys.push(without_numbering(line));
        text.lines.push(line.to_owned());
    }
    (!text.lines.is_empty()).then_some(text)
}

/// Removing one temporary renumbers all later ones, which is no change worth showing.
fn without_numbering(line: &str) -> String {
    let (mut key, mut is_in_number) = (String::new(), true);
    for character in line.chars() {
        if !(is_in_number && character.is_ascii_digit()) {
            is_in_number = ['%', '#'].contains(&character);
            key.push(character);
        }
    }
    key
}

fn difference(pass: &str, old: &Text, new: &Text) -> Option<Change> {
    let deadline = Some(Instant::now() + PATIENCE);
    let steps =
        similar::capture_diff_slices_deadline(Algorithm::Myers, &old.keys, &new.keys, deadline);
    let (mut lines, mut added, mut removed) = (Vec::new(), 0, 0);
    for group in similar::group_diff_ops(steps, CONTEXT) {
        lines.extend((!lines.is_empty()).then(|| "@".to_owned()));
        for (tag, before, after) in group.iter().map(|step| step.as_tag_tuple()) {
            let is_same = tag == DiffTag::Equal;
            if !is_same {
                (removed, added) = (removed + before.len(), added + after.len());
                lines.extend(old.lines[before].iter().map(|line| format!("-{line}")));
            }
            let mark = if is_same { ' ' } else { '+' };
            lines.extend(new.lines[after].iter().map(|line| format!("{mark}{line}")));
        }
    }
    if lines.len() > MOST_LINES {
        lines.truncate(MOST_LINES);
        lines.push("@".to_owned());
    }
    let pass = pass.trim_start_matches("llvm::").trim_end_matches("Pass").to_owned();
    (added + removed > 0).then_some(Change { pass, added, removed, size: new.lines.len(), lines })
}
