//! Reads an experiment's file, and refuses a faulty one with its line and cause.

pub mod corpus;
pub mod method;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::{
    Budget, DEFAULT, Experiment, Limits, Objective, Package, Program, Search, Target, Workload,
};
use crate::config::board::Board;
use crate::config::space::{Space, SpaceFile};
use crate::config::yaml::{Document, Either, one_or_many};
use crate::config::{Pipeline, builtin, stays_inside};

const PACKAGE: &str = "$PACKAGE";
const MOST_WORKERS: usize = 4096;
const LARGEST_POPULATION: usize = 2000;
const MOST_POPULATIONS: usize = 100;
const SHARE: RangeInclusive<f64> = 0.0..=1.0;
const POSITIVE: RangeInclusive<f64> = 0.001..=1e6;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default, rename_all = "kebab-case")]
#[serde(expecting = "keys such as 'program'")]
struct File {
    name: Option<String>,
    cpu: Option<String>,
    board: Option<PathBuf>,
    baseline: Option<PathBuf>,
    program: Program,
    #[serde(deserialize_with = "one_or_many", alias = "workload")]
    workloads: Vec<Workload>,
    #[serde(deserialize_with = "one_or_many")]
    held_out: Vec<Workload>,
    #[serde(deserialize_with = "one_or_many", alias = "objectives")]
    objective: Vec<Objective>,
    space: Option<Either<PathBuf, SpaceFile>>,
    search: Search,
    budget: Budget,
    drafts: Option<bool>,
    #[serde(deserialize_with = "one_or_many", alias = "target")]
    targets: Vec<Target>,
    workers: Option<usize>,
    slurm: Option<Vec<String>>,
    limits: Limits,
}

pub fn load(path: &Path, fetch: impl FnOnce(&Package) -> Result<PathBuf>) -> Result<Experiment> {
    let text = Document::read(path)?;
    let mut file: File = text.parse::<Option<File>>()?.unwrap_or_default();
    let folder = std::path::absolute(path)?.parent().map(Path::to_owned).unwrap_or_default();
    let mut reader = Reader { text, folder, package: None };

    reader.check_numbers(&file)?;
    reader.check_program(&file.program)?;
    let targets = reader.targets(&file)?;
    let board = reader.board(&file, &targets)?;
    let cpu = reader.under(&["board"], Board::load(&board))?.core.name;
    let baseline = file.baseline.as_deref().unwrap_or(Path::new(DEFAULT));
    let baseline = Pipeline::load(&builtin::locate("pipelines", baseline, &reader.folder), &cpu);
    let baseline = reader.under(&["baseline"], baseline)?;
    let space = reader.space(file.space.take())?;
    let objectives = reader.objectives(file.objective, &targets)?;

    if let Some(package) = &file.program.package {
        reader.package = Some(reader.under(&["package"], fetch(package))?);
    }
    if file.workloads.is_empty() {
        file.workloads.push(Workload::default());
    }
    let stem = || path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Experiment {
        name: file.name.unwrap_or_else(stem),
        board,
        baseline,
        program: reader.program(file.program)?,
        workloads: reader.workloads("workloads", file.workloads)?,
        held_out: reader.workloads("held-out", file.held_out)?,
        objectives,
        space,
        search: file.search,
        budget: file.budget,
        drafts: file.drafts.unwrap_or(true),
        targets,
        workers: file.workers,
        slurm: file.slurm,
        limits: file.limits,
    })
}

struct Reader {
    text: Document,
    /// The file's own folder.
    folder: PathBuf,
    package: Option<PathBuf>,
}

impl Reader {
    fn under<T>(&self, keys: &[&str], result: Result<T>) -> Result<T> {
        result.map_err(|error| self.text.error_along(keys, format!("{error:#}")))
    }

    fn require(&self, holds: bool, keys: &[&str], message: impl Display) -> Result<()> {
        ensure!(holds, self.text.error_along(keys, message));
        Ok(())
    }

    fn within<T>(&self, [section, key]: [&str; 2], value: T, range: RangeInclusive<T>) -> Result<()>
    where
        T: PartialOrd + Display,
    {
        let message =
            format!("{key} must be from {} to {}, not {value}", range.start(), range.end());
        self.require(range.contains(&value), &[section, key, &value.to_string()], message)
    }

    fn check_numbers(&self, file: &File) -> Result<()> {
        let File { search, limits, .. } = file;
        self.within(["workers"; 2], file.workers.unwrap_or(1), 1..=MOST_WORKERS)?;
        self.within(["budget", "minutes"], file.budget.minutes.unwrap_or(1.0), POSITIVE)?;
        self.within(["search", "parallel"], search.parallel.unwrap_or(1), 1..=MOST_WORKERS)?;
        self.within(["search", "density"], search.density, SHARE)?;
        self.within(["annealing", "temperature"], search.annealing.temperature, 0.0..=1e6)?;
        self.within(["annealing", "cooling"], search.annealing.cooling, SHARE)?;

        let genetic = &search.genetic;
        let size = genetic.population;
        self.within(["genetic", "population"], size, 2..=LARGEST_POPULATION)?;
        self.within(["genetic", "populations"], genetic.populations, 1..=MOST_POPULATIONS)?;
        self.within(["genetic", "tournament"], genetic.tournament, 1..=LARGEST_POPULATION)?;
        self.within(["genetic", "elite"], genetic.elite, 0..=size - 1)?;
        self.within(["genetic", "migrants"], genetic.migrants, 0..=size - 1)?;
        self.within(["genetic", "migrate-every"], genetic.migrate_every, 1..=1_000_000)?;
        self.within(["genetic", "patience"], genetic.patience.unwrap_or(1), 1..=1_000_000)?;
        self.within(["genetic", "crossover"], genetic.crossover, SHARE)?;
        self.within(["genetic", "mutation"], genetic.mutation, SHARE)?;
        self.within(["genetic", "least-deviation"], genetic.least_deviation, SHARE)?;

        self.within(["limits", "build-seconds"], limits.build_seconds, POSITIVE)?;
        self.within(["limits", "run-seconds"], limits.run_seconds, POSITIVE)?;
        self.within(["limits", "slowdown"], limits.slowdown, 1.0..=1e6)?;
        self.within(["limits", "memory-mib"], limits.memory_mib, 1..=1 << 24)?;
        self.within(["limits", "output-mib"], limits.output_mib, 1..=1 << 24)?;
        for (section, workloads) in [("workloads", &file.workloads), ("held-out", &file.held_out)] {
            workloads
                .iter()
                .try_for_each(|it| self.within([section, "weight"], it.weight, POSITIVE))?;
        }
        Ok(())
    }

    fn check_program(&self, program: &Program) -> Result<()> {
        let (has_sources, builds) = (!program.sources.is_empty(), program.build.is_some());
        let keys = ["program", "build"];
        self.require(has_sources || builds, &keys, "'program' needs 'sources' or 'build'")?;
        self.require(!(has_sources && builds), &keys, "give 'sources' or 'build', not both")?;
        let message = "'build' and 'binary', the executable that it makes, go together";
        self.require(builds == program.binary.is_some(), &["program", "build", "binary"], message)?;
        let is_inside = program.binary.as_deref().is_none_or(stays_inside);
        self.require(is_inside, &["binary"], "'binary' must be a relative path within 'folder'")
    }

    fn targets(&self, file: &File) -> Result<Vec<Target>> {
        let mut targets = file.targets.clone();
        for target in &mut targets {
            if let Target::Board(path) = target {
                let written = path.display().to_string();
                let keys = ["targets", &written];
                *path = builtin::locate("boards", path, &self.folder);
                let is_remote = self.under(&keys, Board::load(path))?.ssh.is_some();
                let message = "this board has no 'ssh' section; to model it, name it in 'board'";
                self.require(is_remote, &keys, message)?;
            }
        }
        let are_boards = targets.iter().all(|target| matches!(target, Target::Board(_)));
        let message = "measures of different kinds of target do not compare; list only boards";
        self.require(targets.len() == 1 || are_boards, &["targets"], message)?;
        Ok(if targets.is_empty() { vec![Target::Emulator] } else { targets })
    }

    fn board(&self, file: &File, targets: &[Target]) -> Result<PathBuf> {
        self.require(
            file.cpu.is_none() || file.board.is_none(),
            &["board"],
            "give 'cpu' or 'board'",
        )?;
        Ok(match (&file.board, &file.cpu, &targets[0]) {
            (Some(board), ..) => builtin::locate("boards", board, &self.folder),
            (_, None, Target::Board(board)) => board.clone(),
            (_, cpu, _) => self.under(&["cpu"], Board::name_for_cpu(cpu.as_deref()))?.into(),
        })
    }

    fn space(&self, space: Option<Either<PathBuf, SpaceFile>>) -> Result<Space> {
        match space.unwrap_or(Either::Short(DEFAULT.into())) {
            Either::Short(name) => {
                self.under(&["space"], Space::load(&Space::locate(&name, &self.folder)))
            }
            Either::Long(space) => Space::embedded(&space, &self.text, &self.folder),
        }
    }

    fn objectives(&self, objectives: Vec<Objective>, targets: &[Target]) -> Result<Vec<Objective>> {
        for (index, objective) in objectives.iter().enumerate() {
            let keys = ["objective", &objective.to_string()];
            let is_new = !objectives[..index].contains(objective);
            self.require(is_new, &keys, format!("{objective} is listed twice"))?;
            let is_measured = *objective != Objective::Energy || targets == [Target::Emulator];
            self.require(is_measured, &keys, "only the emulator estimates energy")?;
        }
        Ok(if objectives.is_empty() { vec![Objective::Cycles] } else { objectives })
    }

    /// Puts the package's folder, as `quote` writes it, in the place of its name.
    fn expand(&self, text: &str, quote: fn(&str) -> String) -> Result<String> {
        match &self.package {
            Some(folder) => Ok(text.replace(PACKAGE, &quote(&folder.to_string_lossy()))),
            None => {
                let message = format!("{PACKAGE} needs a 'package' in 'program'");
                self.require(!text.contains(PACKAGE), &[PACKAGE], message)?;
                Ok(text.to_owned())
            }
        }
    }

    fn existing(&self, key: &str, path: &Path) -> Result<PathBuf> {
        let written = path.to_string_lossy();
        let path = self.folder.join(self.expand(&written, str::to_owned)?);
        let found = path.metadata().with_context(|| format!("cannot read {written}"));
        self.under(&[key, &written], found)?;
        Ok(path.components().collect())
    }

    /// The files that a path or a pattern means.
    fn matches(&self, key: &str, folder: &Path, pattern: &Path) -> Result<Vec<PathBuf>> {
        let written = pattern.to_string_lossy();
        let plain = folder.join(self.expand(&written, str::to_owned)?);
        if plain.is_file() {
            return Ok(vec![plain]);
        }
        let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy()))
            .join(self.expand(&written, glob::Pattern::escape)?);
        self.under(&[key, &written], crate::config::names::check_matches(&pattern))?;
        let found = glob::glob(&pattern.to_string_lossy()).map_err(Into::into);
        let found = self.under(&[key, &written], found)?.flatten().filter(|path| path.is_file());
        Ok(found.collect())
    }

    fn program(&self, mut program: Program) -> Result<Program> {
        program.folder = self.existing("folder", &program.folder)?;
        self.require(program.folder.is_dir(), &["folder"], "'folder' is not a folder")?;
        let mut skipped = BTreeSet::new();
        for pattern in std::mem::take(&mut program.exclude) {
            skipped.extend(self.matches("exclude", &program.folder, &pattern)?);
        }
        for pattern in std::mem::take(&mut program.sources) {
            let found = self.matches("sources", &program.folder, &pattern)?;
            let written = pattern.to_string_lossy();
            let message = format!("no file matches {written} in {}", program.folder.display());
            self.require(!found.is_empty(), &["sources", &written], message)?;
            program.sources.extend(found.into_iter().filter(|path| skipped.insert(path.clone())));
        }
        let has_code = program.build.is_some() || !program.sources.is_empty();
        self.require(has_code, &["exclude"], "'exclude' leaves no sources")?;
        for text in program.flags.iter_mut().chain(&mut program.link).chain(&mut program.build) {
            *text = self.expand(text, str::to_owned)?;
        }
        Ok(program)
    }

    fn workloads(&self, section: &str, mut workloads: Vec<Workload>) -> Result<Vec<Workload>> {
        for (index, workload) in workloads.iter_mut().enumerate() {
            if workload.name.is_empty() {
                workload.name = format!("{} {}", section.trim_end_matches('s'), index + 1);
            }
            let files = workload.stdin.iter_mut().chain(&mut workload.expected);
            for path in files.chain(&mut workload.inputs) {
                *path = self.existing(section, path)?;
            }
            for (key, file) in [("stdin", &workload.stdin), ("expected", &workload.expected)] {
                let is_folder = file.as_deref().is_some_and(Path::is_dir);
                self.require(!is_folder, &[section, key], format!("'{key}' names a folder"))?;
            }
            let are_named = workload.inputs.iter().all(|path| path.file_name().is_some());
            self.require(are_named, &[section, "inputs"], "an input must not end in '..'")?;
            let names: BTreeSet<_> = workload.inputs.iter().map(|path| path.file_name()).collect();
            let message = "two inputs have one name, and both would go into the scratch folder";
            self.require(names.len() == workload.inputs.len(), &[section, "inputs"], message)?;
            for output in &workload.outputs {
                let keys = [section, "outputs", &output.to_string_lossy()];
                let message = "an output must be an absolute path or one within the scratch folder";
                self.require(output.is_absolute() || stays_inside(output), &keys, message)?;
            }
        }
        Ok(workloads)
    }
}
