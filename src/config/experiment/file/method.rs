//! Reads a method of training: its pools, whose searches are written as in an experiment's file.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{File, Reader};
use crate::config::best10::{self, Changes, Ten};
use crate::config::experiment::{Budget, DEFAULT, Objective, Search};
use crate::config::space::{Space, SpaceFile, Unit};
use crate::config::yaml::{Either, one_or_many};
use crate::config::{builtin, names};

const FOLDER: &str = "best10/methods";

/// How ten pipelines are learned from a corpus.
#[derive(Debug, Clone)]
pub struct Method {
    /// The name or the file of the pipeline to change and to beat.
    pub baseline: PathBuf,
    /// What is minimised.
    pub objective: Objective,
    /// How the ten are picked from a pool.
    pub picking: Picking,
    /// How many of the training programs are used, if not all.
    pub programs: Option<NonZeroUsize>,
    /// Each is reported on. The last gives the result.
    pub pools: Vec<PoolRecipe>,
}

/// A way to pick from a pool.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Picking {
    /// The set whose best member can be expected to gain most.
    #[default]
    ExpectedGain,
    /// Each time, the pipeline that beats the baseline on the most programs not yet covered.
    Coverage,
}

/// Where a pool's pipelines come from.
#[derive(Debug, Clone)]
pub struct PoolRecipe {
    /// What reports call it.
    pub name: String,
    /// Pipelines that it holds from the start.
    pub pipelines: Vec<Changes>,
    /// The numbers of earlier pools that it takes in.
    pub of: Vec<usize>,
    /// A search to run on each program.
    pub search: Option<PoolSearch>,
    /// How many times two of its pipelines are then merged into another.
    pub merges: usize,
}

/// The search that fills a pool.
#[derive(Debug, Clone)]
pub struct PoolSearch {
    /// What may be tried, always on whole programs.
    pub space: Space,
    /// How.
    pub search: Search,
    /// For how long, on each program.
    pub budget: Budget,
    /// How many programs are searched, if not all.
    pub programs: Option<NonZeroUsize>,
    /// How many of each program's best candidates enter the pool.
    pub keep: usize,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct MethodFile {
    baseline: Option<PathBuf>,
    objective: Option<Objective>,
    selection: Picking,
    programs: Option<NonZeroUsize>,
    space: Option<Either<PathBuf, SpaceFile>>,
    pools: Vec<PoolFile>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct PoolFile {
    name: String,
    ten: Option<PathBuf>,
    pipelines: Vec<Changes>,
    #[serde(deserialize_with = "one_or_many")]
    of: Vec<String>,
    search: Option<Search>,
    budget: Option<Budget>,
    programs: Option<NonZeroUsize>,
    keep: Option<NonZeroUsize>,
    merges: usize,
}

impl Method {
    /// Reads and checks a built-in method or a file.
    pub fn load(name_or_file: &Path) -> Result<Self> {
        let text = builtin::document_or_file(FOLDER, "method", name_or_file)?;
        let file: MethodFile = text.parse::<Option<MethodFile>>()?.unwrap_or_default();
        let folder = std::path::absolute(name_or_file)?.parent().map(Path::to_owned);
        let reader = Reader { text, folder: folder.unwrap_or_default(), package: None };
        reader.require(!file.pools.is_empty(), &["pools"], "there are no 'pools'")?;

        let mut space = reader.space(file.space)?;
        // What is learned must carry over to other programs, so it names no function.
        space.unit = Unit::Program;
        space.domain.dimensions.iter_mut().for_each(|dimension| dimension.on_part = false);
        let mut pools = Vec::new();
        for pool in file.pools {
            pools.push(reader.pool(pool, &space, &pools)?);
        }
        let baseline = file.baseline.as_deref().unwrap_or(Path::new(DEFAULT));
        Ok(Self {
            baseline: builtin::locate("pipelines", baseline, &reader.folder),
            objective: file.objective.unwrap_or(Objective::Cycles),
            picking: file.selection,
            programs: file.programs,
            pools,
        })
    }
}

impl Reader {
    fn pool(&self, pool: PoolFile, space: &Space, earlier: &[PoolRecipe]) -> Result<PoolRecipe> {
        let PoolFile { name, mut pipelines, search, budget, programs, keep, merges, .. } = pool;
        let known = || earlier.iter().map(|pool| &pool.name);
        let keys = ["pools", &name];
        let is_new = !name.is_empty() && known().all(|other| *other != name);
        self.require(is_new, &keys, "each pool needs a 'name' of its own")?;
        pipelines.iter().try_for_each(|changes| best10::check(changes, &self.text))?;
        if let Some(ten) = &pool.ten {
            let ten = Ten::load(&Ten::locate(ten, &self.folder));
            pipelines.extend(self.under(&["pools", &name, "ten"], ten)?.pipelines);
        }
        let has_source = search.is_some() || !pipelines.is_empty() || !pool.of.is_empty();
        self.require(has_source, &keys, "a pool needs 'search', 'pipelines', 'ten' or 'of'")?;
        let is_whole = search.is_some() || (budget.is_none() && programs.or(keep).is_none());
        self.require(is_whole, &keys, "'budget', 'programs' and 'keep' need a 'search'")?;

        let number = |wanted: &String| {
            let unknown = || names::unknown("earlier pool", wanted, known());
            let found = known().position(|other| other == wanted);
            found.ok_or_else(|| self.text.error_along(&["pools", &name, wanted], unknown()))
        };
        let of = pool.of.iter().map(number).collect::<Result<_>>()?;
        let budget = budget.unwrap_or_default();
        let search = search.map(|search| {
            self.check_numbers(&File { search: search.clone(), budget, ..File::default() })?;
            let keep = keep.map_or(1, usize::from);
            anyhow::Ok(PoolSearch { space: space.clone(), search, budget, programs, keep })
        });
        Ok(PoolRecipe { pipelines, of, search: search.transpose()?, merges, name })
    }
}
