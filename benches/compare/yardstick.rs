//! The programs of `benches/yardstick/`, their two halves and their inputs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use cortune::compile::toolchain;
use cortune::config::cache;
use cortune::tune::package::made_once;

use crate::measure::Workload;
use crate::support::program::Program;
use crate::support::{files, output_of, repository};

/// Keeps a run of one half short. Counted in clang's build.
pub const MOST_INSTRUCTIONS: u64 = 30_000_000;
/// Its `workload.h` hides the usual one.
const TRAINING: &str = "benches/yardstick/training";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Half {
    Open,
    Sealed,
}

/// What a program is run for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Measurement,
    /// For a profile. Whatever data is generated then differs from the measured data.
    Training,
}

impl Purpose {
    /// The flags for code that generates data.
    pub fn flags(self) -> Vec<String> {
        match self {
            Self::Measurement => Vec::new(),
            Self::Training => {
                vec![format!("-iquote{}", repository(TRAINING).display()), "-DSEED=2".to_owned()]
            }
        }
    }
}

/// The programs of a kind form pairs in the order of their list, so a new one moves no other. Of
/// each pair, the one whose name has the lower hash is sealed.
pub fn programs(half: Half) -> Result<Vec<Program>> {
    let mut chosen = Vec::new();
    for list in files(&repository("benches/yardstick"), "*/programs.yaml") {
        let kind = Program::listed_in(list.with_file_name(""))?;
        let sealed_of = |pair: &[Program]| {
            let unseen = pair.iter().filter(|program| !program.is_studied);
            unseen.map(|program| program.name.clone()).min_by_key(|name| cache::hash(name))
        };
        let sealed: Vec<_> = kind.chunks_exact(2).filter_map(sealed_of).collect();
        let is_wanted = |it: &Program| sealed.contains(&it.name) == (half == Half::Sealed);
        chosen.extend(kind.into_iter().filter(is_wanted));
    }
    Ok(chosen)
}

/// Each input is a file of the package, one beside the list, or one that is made.
pub fn workload(program: &Program, purpose: Purpose) -> Result<Workload> {
    let file = |recipe: &str| match recipe.strip_prefix("make ") {
        Some(arguments) => make_input(arguments, purpose),
        None => {
            let file = program.file(recipe)?;
            ensure!(file.exists(), "there is no input {}", file.display());
            Ok(file)
        }
    };
    let inputs = program.inputs.iter().map(|(name, recipe)| Ok((name.clone(), file(recipe)?)));
    Ok(Workload { arguments: program.args.clone(), inputs: inputs.collect::<Result<_>>()? })
}

fn make_input(arguments: &str, purpose: Purpose) -> Result<PathBuf> {
    let sources = ["benches/yardstick/inputs.c", "benches/programs/workload.h"].map(repository);
    let header = (purpose == Purpose::Training).then(|| repository(TRAINING).join("workload.h"));
    let texts = sources.iter().chain(&header).map(fs::read).collect::<Result<Vec<_>, _>>()?;
    let key = cache::hash([texts.concat(), arguments.into()].concat());
    let make = |scratch: &Path| {
        let (maker, folder) = (scratch.join("maker"), scratch.join("made"));
        let mut clang = Command::new(toolchain::llvm_tool("clang")?);
        if let Some(header) = &header {
            clang.arg("-include").arg(header);
        }
        output_of(clang.arg(&sources[0]).arg("-o").arg(&maker))?;
        fs::create_dir(&folder)?;
        let input = fs::File::create(folder.join("input"))?;
        output_of(Command::new(maker).args(arguments.split(' ')).stdout(input))?;
        Ok(folder)
    };
    Ok(made_once(&format!("input-{key}"), make)?.join("input"))
}
