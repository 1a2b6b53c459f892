//! A remedy that is yet to be tried.

use super::change::Change;
use crate::llvm::symbols::{abridged, short_name};

/// Stands in a candidate's words for the functions that it changes.
pub const FUNCTIONS: &str = "FUNCTIONS";

/// Remedies of one family are alternatives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Floats,
    Restrict,
    Alignment,
    Level,
    Macro,
    InstructionSet,
    /// It goes with any other.
    Alone,
    /// No remedy, but the measure of the [worst case](super::denormals).
    WorstCase,
}

#[derive(Debug, Clone)]
pub struct Candidate {
    pub change: Change,
    /// Code stands between backticks.
    pub words: String,
    pub gives_up: String,
    pub family: Family,
    /// Within its family, one of less breadth gives up less.
    pub breadth: u8,
    /// A guess at the share of the run that it saves, which only orders the trials.
    pub promise: f64,
    /// A guess at its share in what a broader one saves.
    pub part: f64,
}

impl Candidate {
    pub fn new(change: Change, words: &str, gives_up: &str, promise: f64) -> Self {
        let (words, gives_up) = (words.to_owned(), gives_up.to_owned());
        Self { change, words, gives_up, family: Family::Alone, breadth: 0, promise, part: 0.0 }
    }

    /// `flags` has spaces between its words.
    pub fn flags(flags: &str, gives_up: &str, promise: f64) -> Self {
        let change = Change::adding(&Vec::from_iter(flags.split(' ')));
        Self::new(change, &format!("`{flags}`"), gives_up, promise)
    }

    pub fn of(self, family: Family, breadth: u8) -> Self {
        Self { family, breadth, ..self }
    }

    pub fn with_part(self, part: f64) -> Self {
        Self { part, ..self }
    }

    pub fn is_milder_than(&self, other: &Self) -> bool {
        self.family == other.family && self.breadth < other.breadth
    }

    /// Whether it assumes what may be untrue of the program, which another output then shows.
    pub fn is_assumption(&self) -> bool {
        self.change.routines().next().is_some()
    }

    pub fn restricts(&self) -> bool {
        !self.change.restricted.is_empty()
    }

    /// Its words, with these functions named in them.
    pub fn naming<'a>(&self, symbols: impl IntoIterator<Item = &'a String>) -> String {
        let mut names = Vec::new();
        for name in symbols.into_iter().map(|it| format!("`{}`", abridged(&short_name(it)))) {
            names.extend((!names.contains(&name)).then_some(name));
        }
        self.words.replace(FUNCTIONS, &names.join(", "))
    }
}
