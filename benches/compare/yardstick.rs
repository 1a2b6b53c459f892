//! The programs of `benches/yardstick/`, their two halves and their inputs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use cortune::compile::toolchain;
use cortune::config::cache;
use cortune::tune::package::made_once;

use crate::support::program::Program;
use crate::support::{files, output_of, repository};

/// Keeps a run of one half short. Counted in clang's build.
pub const MOST_INSTRUCTIONS: u64 = 30_000_000;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Half {
    Open,
    Sealed,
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

/// Each input's name and file: one of the package, one beside the list, or one that is made.
pub fn inputs(program: &Program) -> Result<Vec<(String, PathBuf)>> {
    let file = |recipe: &str| match recipe.strip_prefix("make ") {
        Some(arguments) => make_input(arguments),
        None => {
            let file = program.file(recipe)?;
            ensure!(file.exists(), "there is no input {}", file.display());
            Ok(file)
        }
    };
    program.inputs.iter().map(|(name, recipe)| Ok((name.clone(), file(recipe)?))).collect()
}

fn make_input(arguments: &str) -> Result<PathBuf> {
    let sources = ["benches/yardstick/inputs.c", "benches/programs/workload.h"].map(repository);
    let key =
        cache::hash([fs::read(&sources[0])?, fs::read(&sources[1])?, arguments.into()].concat());
    let make = |scratch: &Path| {
        let (maker, folder) = (scratch.join("maker"), scratch.join("made"));
        let mut clang = Command::new(toolchain::llvm_tool("clang")?);
        output_of(clang.arg(&sources[0]).arg("-o").arg(&maker))?;
        fs::create_dir(&folder)?;
        let input = fs::File::create(folder.join("input"))?;
        output_of(Command::new(maker).args(arguments.split(' ')).stdout(input))?;
        Ok(folder)
    };
    Ok(made_once(&format!("input-{key}"), make)?.join("input"))
}
