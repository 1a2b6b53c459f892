//! Reads a corpus: many programs, each written as in an experiment's file.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

use super::{File, Reader};
use crate::config::experiment::{Experiment, Limits, Package, Program, Target, Workload};
use crate::config::yaml::{Document, one_or_many};

/// Programs to learn from, and others to test the result on. All run in the same place.
#[derive(Debug, Clone)]
#[allow(missing_docs)]
pub struct Corpus {
    pub training: Vec<Experiment>,
    pub test: Vec<Experiment>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct CorpusFile {
    cpu: Option<String>,
    board: Option<PathBuf>,
    #[serde(deserialize_with = "one_or_many", alias = "target")]
    targets: Vec<Target>,
    workers: Option<usize>,
    slurm: Option<Vec<String>>,
    limits: Limits,
    training: Vec<Entry>,
    test: Vec<Entry>,
}

/// One program, or one for each file that `each` matches.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Entry {
    name: Option<String>,
    #[serde(deserialize_with = "one_or_many")]
    each: Vec<PathBuf>,
    program: Program,
    #[serde(deserialize_with = "one_or_many", alias = "workload")]
    workloads: Vec<Workload>,
}

impl Corpus {
    /// Reads and checks a file. `cpu` overrides its own; `fetch` gives the folder of a package.
    pub fn load(
        path: &Path,
        cpu: Option<&str>,
        fetch: impl Fn(&Package) -> Result<PathBuf>,
    ) -> Result<Self> {
        let text = Document::read(path)?;
        let corpus: CorpusFile = text.parse::<Option<CorpusFile>>()?.unwrap_or_default();
        let folder = std::path::absolute(path)?.parent().map(Path::to_owned).unwrap_or_default();
        let mut reader = Reader { text, folder, package: None };
        reader.require(!corpus.training.is_empty(), &["training"], "'training' has no programs")?;

        let CorpusFile { targets, workers, limits, slurm, .. } = corpus;
        let (cpu, board) = match cpu {
            Some(cpu) => (Some(cpu.to_owned()), None),
            None => (corpus.cpu, corpus.board),
        };
        let file = File { cpu, board, targets, workers, limits, ..File::default() };
        reader.check_numbers(&file)?;
        let targets = reader.targets(&file)?;
        let board = reader.board(&file, &targets)?;
        let blank = Experiment::new("", &board, Program::default(), Workload::default());
        let common =
            Experiment { targets, workers, slurm, limits, ..reader.under(&["board"], blank)? };

        let mut read = |section, entries: Vec<Entry>| -> Result<Vec<Experiment>> {
            let mut experiments = Vec::new();
            for entry in entries {
                let package = entry.program.package.as_ref().map(&fetch).transpose();
                reader.package = reader.under(&[section, "package"], package)?;
                experiments.extend(reader.experiments(section, entry, &common)?);
            }
            Ok(experiments)
        };
        Ok(Self { training: read("training", corpus.training)?, test: read("test", corpus.test)? })
    }
}

impl Reader {
    fn experiments(
        &self,
        section: &str,
        entry: Entry,
        common: &Experiment,
    ) -> Result<Vec<Experiment>> {
        let mut runs = File { workloads: entry.workloads, ..File::default() };
        if runs.workloads.is_empty() {
            runs.workloads.push(Workload::default());
        }
        self.check_numbers(&runs)?;
        let workloads = self.workloads("workloads", runs.workloads)?;
        let experiment = |name, program| Experiment {
            name,
            program,
            workloads: workloads.clone(),
            ..common.clone()
        };

        if entry.each.is_empty() {
            self.check_program(&entry.program)?;
            let program = self.program(entry.program)?;
            let main = program.sources.first().or(program.binary.as_ref());
            let name = entry.name.or_else(|| main.map(|path| file_name(path)));
            return Ok(vec![experiment(name.unwrap_or_default(), program)]);
        }
        let is_plain = entry.name.is_none() && entry.program.sources.is_empty();
        let message = "with 'each', every file is a program: give no 'name' and no 'sources'";
        self.require(is_plain, &[section, "each"], message)?;
        let all = Program { sources: entry.each, ..entry.program };
        self.check_program(&all)?;
        let all = self.program(all)?;
        let alone = |source: PathBuf| {
            experiment(file_name(&source), Program { sources: vec![source], ..all.clone() })
        };
        Ok(all.sources.iter().cloned().map(alone).collect())
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
