//! An Experiment describes a search for a better pipeline; `docs/tuning.md` describes its file.

mod file;
mod objective;
mod program;
mod search;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use file::corpus::Corpus;
pub use file::method::{Method, Picking, PoolRecipe, PoolSearch};
pub use objective::{Measures, Objective};
pub use program::{Limits, Package, Program, Registry, Target, Workload};
pub use search::{Annealing, Budget, Genetic, Search, Selection, StrategyName};

use super::Pipeline;
use super::board::Board;
use super::space::Space;

/// Stands for the built-in pipeline of the core, and for the built-in space.
const DEFAULT: &str = super::pipeline::DEFAULT;

/// An experiment, read and checked. Its paths are absolute.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Experiment {
    /// What reports call it.
    pub name: String,
    /// The name or the file of the board that code is compiled for, and that the emulator models.
    pub board: PathBuf,
    /// The pipeline to beat, which the space's settings change.
    pub baseline: Pipeline,
    /// What is built.
    pub program: Program,
    /// The runs that the search measures.
    pub workloads: Vec<Workload>,
    /// Runs that only the final check measures.
    pub held_out: Vec<Workload>,
    /// What is minimised. The first picks the winner; several make a Pareto front.
    pub objectives: Vec<Objective>,
    /// What may be tried.
    pub space: Space,
    /// How.
    pub search: Search,
    /// For how long.
    pub budget: Budget,
    /// Whether the search may build a large program as a draft, with only its hot code optimised.
    pub drafts: bool,
    /// Where candidates run.
    pub targets: Vec<Target>,
    /// How many candidates are built at once; by default, one a core.
    pub workers: Option<usize>,
    /// The arguments of `srun`, if workers run under Slurm.
    pub slurm: Option<Vec<String>>,
    /// What a candidate may use.
    pub limits: Limits,
}

impl Experiment {
    /// The experiment that needs no file: the default search for fewer cycles on the emulator.
    pub fn new(name: &str, board: &Path, program: Program, workload: Workload) -> Result<Self> {
        let cpu = Board::load(board)?.core.name;
        Ok(Self {
            name: name.to_owned(),
            board: super::builtin::locate("boards", board, &std::env::current_dir()?),
            baseline: Pipeline::load(Path::new(DEFAULT), &cpu)?,
            program,
            workloads: vec![workload],
            held_out: Vec::new(),
            objectives: vec![Objective::Cycles],
            space: Space::load(Path::new(DEFAULT))?,
            search: Search::default(),
            budget: Budget::default(),
            drafts: true,
            targets: vec![Target::Emulator],
            workers: None,
            slurm: None,
            limits: Limits::default(),
        })
    }

    /// Reads and checks a file. `fetch` gives the folder of a package, and is called only once
    /// all that can be checked without it has been.
    pub fn load(path: &Path, fetch: impl FnOnce(&Package) -> Result<PathBuf>) -> Result<Self> {
        file::load(path, fetch)
    }
}
