//! Finds out why code is slow: what is hot, what the passes did and refused, and what is left.

mod advice;
mod build;
mod code;
pub mod dataflow;
pub mod exports;
mod inputs;
mod listing;
mod loops;
mod notes;
mod passes;
pub mod pressure;
mod rivals;
mod runs;
mod study;
mod survey;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use indicatif::ProgressBar;
use serde::Serialize;

use self::build::Builds;
pub use self::build::Compiler;
pub use self::inputs::Inputs;
pub use self::listing::{Row, SourceLine};
pub use self::notes::{Mood, Note};
pub use self::passes::Change;
pub use self::rivals::Comparison;
use self::survey::{Owners, Survey};
use crate::config::board::Board;
use crate::config::profile::Cost;
use crate::llvm::ir::Place;

/// What to explain.
pub struct Request {
    pub inputs: Inputs,
    pub board: Board,
    pub pipeline: Option<PathBuf>,
    /// Functions to study, however cold they are.
    pub functions: Vec<String>,
    pub rivals: Vec<Compiler>,
    /// Whether to gather what only the page and the JSON show.
    pub is_detailed: bool,
    /// `None` if the program is not to run.
    pub workload: Option<Workload>,
}

pub struct Workload {
    pub arguments: Vec<OsString>,
    /// `None` for our own standard input, which is read only if the program asks for it.
    pub stdin: Option<Vec<u8>>,
    pub time_limit: Duration,
}

/// Everything that was found out. It is also the JSON.
#[derive(Debug, Serialize)]
pub struct Explanation {
    pub name: String,
    pub board: String,
    pub core: String,
    /// The whole run, if there was one.
    pub total: Option<Total>,
    /// What was left out, or is not what it seems.
    pub warnings: Vec<String>,
    pub loops: Vec<HotLoop>,
    pub functions: Vec<FunctionCost>,
    pub studies: Vec<Study>,
    pub rivals: Vec<Rival>,
    pub comparisons: Vec<Comparison>,
    /// What the vectorisers said of the loops that are not in `loops`.
    pub other_loops: Vec<Note>,
}

#[derive(Debug, Serialize)]
pub struct Total {
    #[serde(flatten)]
    pub cost: Cost,
    pub seconds: f64,
    pub energy: f64,
}

#[derive(Debug, Serialize)]
pub struct Rival {
    pub compiler: Compiler,
    pub cycles: Option<u64>,
}

/// A loop of the source in one function, with all its versions but without the loops inside it.
#[derive(Debug, Serialize)]
pub struct HotLoop {
    pub function: String,
    pub inlined_into: Option<String>,
    /// Whether it is in a function that the user named.
    pub is_chosen: bool,
    pub address: u32,
    /// The loop, or the user's call that brings it in from a system header.
    pub place: Option<Place>,
    /// The loop itself, if it is in a system header.
    pub origin: Option<Place>,
    /// Its own cost.
    pub cost: Option<Cost>,
    /// Its cycles with those of the library functions that it calls.
    pub cycles: Option<u64>,
    /// The turns of its hottest version, and that version's own cycles for each.
    pub turns: Option<(u64, f64)>,
    pub versions: usize,
    pub notes: Vec<Note>,
    pub source: Vec<SourceLine>,
    pub assembly: Vec<Row>,
    pub registers: Vec<pressure::Bank>,
}

#[derive(Debug, Serialize)]
pub struct FunctionCost {
    pub name: String,
    pub is_library: bool,
    #[serde(flatten)]
    pub cost: Cost,
    pub energy: f64,
}

/// A closer look at one function.
#[derive(Debug, Serialize)]
pub struct Study {
    pub function: String,
    pub is_chosen: bool,
    pub findings: Vec<Note>,
    /// Of the source functions that hold its hot loops, unoptimised, and then of itself.
    pub flows: Vec<dataflow::Flow>,
    pub passes: Vec<Change>,
}

/// Builds, runs and analyses. LLVM's options belong to the process, so this can be called once.
pub fn explain(request: &Request, progress: &ProgressBar) -> Result<Explanation> {
    let inputs = &request.inputs;
    let builds = Builds::new(inputs, &request.board.core.name, request.pipeline.as_deref())?;
    let compilers = [&[Compiler::Cortune], &request.rivals[..]].concat();
    let mut compiled = builds.compile(&compilers, progress);
    compiled.remove(0)?;
    let owners = Owners::read(&builds)?;

    let mut runs = runs::Runs::new(request, &builds, progress);
    if inputs.value_of("-O").is_some_and(|level| !["2", "3", "fast"].contains(&level)) {
        runs.warn("the flags ask for less than -O2, which leaves most passes out; try --flag=-O3");
    }
    let (code, total) = runs.ours(&owners)?;
    let mut others = Vec::new();
    for (&compiler, built) in request.rivals.iter().zip(compiled) {
        match built.and_then(|()| runs.rival(compiler, &code)) {
            Ok(rival) => others.push((compiler, rival)),
            Err(error) => runs.warn_of(&format!("{} is left out", compiler.name()), &error),
        }
    }
    let mut sides = vec![(Compiler::Cortune, &code)];
    sides.extend(others.iter().map(|(compiler, code)| (*compiler, code)));
    let cycles_of = |code: &code::Code| {
        code.has_run.then(|| code.profile.functions.iter().map(|it| it.cost.cycles).sum())
    };

    progress.set_message("analysing");
    let survey = Survey { request, builds: &builds, owners: &owners, code: &code };
    let (loops, studies, other_loops) = survey.run()?;
    let first = inputs.units[0].file.file_name().unwrap_or_default().display();
    Ok(Explanation {
        name: match inputs.units.len() {
            1 => first.to_string(),
            count => format!("{first} and {} more", count - 1),
        },
        board: request.board.name.clone(),
        core: request.board.core.name.clone(),
        total,
        warnings: runs.warnings,
        loops,
        functions: survey.function_costs(),
        studies,
        rivals: (others.iter())
            .map(|(compiler, code)| Rival { compiler: *compiler, cycles: cycles_of(code) })
            .collect(),
        comparisons: rivals::compare(&sides, inputs),
        other_loops,
    })
}
