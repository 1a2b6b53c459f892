//! What the user asks of `explain`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use super::build::Compiler;
use super::inputs::Inputs;
use crate::config::board::Board;

/// What to explain.
pub struct Request {
    pub inputs: Inputs,
    pub board: Board,
    pub pipeline: Option<PathBuf>,
    /// Functions to study, however cold they are.
    pub functions: Vec<String>,
    pub rivals: Vec<Compiler>,
    /// The most builds, each with a run, that may go to remedies.
    pub trials: usize,
    /// Whether to gather what only the page and the JSON show.
    pub is_detailed: bool,
    /// `None` if the program is not to run.
    pub workload: Option<Workload>,
}

pub struct Workload {
    pub arguments: Vec<OsString>,
    /// `None` for our own standard input, which is read only if the program asks for it.
    pub stdin: Option<Vec<u8>>,
    pub env: BTreeMap<String, String>,
    /// The files of its scratch folder; `None` for a copy of the current folder.
    pub files: Option<Vec<PathBuf>>,
    pub time_limit: Duration,
}
