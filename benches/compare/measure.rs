//! Builds and runs executables, remembering what cannot have changed.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Result, ensure};
use cortune::config::{board::Board, cache};
use cortune::target::Run;
use include_dir::{Dir, DirEntry, include_dir};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::support::compiler::{Compiler, Effort, Family};
use cortune::tune::package::made_once;

const TIME_LIMIT: Duration = Duration::from_secs(600);

/// Changes whenever the cycle model does.
static MODEL: LazyLock<String> = LazyLock::new(|| {
    fn contents(folder: &Dir) -> Vec<u8> {
        let of_entry = |entry: &DirEntry| match entry {
            DirEntry::Dir(folder) => contents(folder),
            DirEntry::File(file) => file.contents().to_vec(),
        };
        folder.entries().iter().flat_map(of_entry).collect()
    }
    static PARTS: [Dir; 4] = [
        include_dir!("$CARGO_MANIFEST_DIR/configs/boards"),
        include_dir!("$CARGO_MANIFEST_DIR/configs/cores"),
        include_dir!("$CARGO_MANIFEST_DIR/src/target"),
        include_dir!("$CARGO_MANIFEST_DIR/src/timing"),
    ];
    cache::hash(PARTS.iter().flat_map(contents).collect::<Vec<u8>>())
});

/// What building an executable gave and took.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct BuildCost {
    pub text_bytes: u64,
    #[serde(flatten)]
    pub effort: Effort,
}

/// One run.
#[derive(Serialize, Deserialize)]
pub struct Sample {
    pub output: String,
    pub instructions: u64,
    pub cycles: u64,
}

pub struct Executable {
    path: PathBuf,
    cpu: &'static str,
    pub cost: BuildCost,
    _scratch: Option<TempDir>,
}

impl Executable {
    /// Has `build` write an executable to the path it is given. A peer's is kept for later runs
    /// with the same `inputs`; Cortune's never is.
    pub fn build(
        compiler: &Compiler,
        inputs: &[PathBuf],
        build: impl FnOnce(&Path) -> Result<BuildCost>,
    ) -> Result<Self> {
        let build_in = |scratch: &Path| {
            let cost = build(&scratch.join("program"))?;
            let folder = scratch.join("kept");
            fs::create_dir(&folder)?;
            fs::rename(scratch.join("program"), folder.join("program"))?;
            fs::write(folder.join("cost.json"), serde_json::to_vec(&cost)?)?;
            Ok(folder)
        };
        let (folder, scratch) = if compiler.family == Family::Cortune {
            let scratch = tempfile::tempdir()?;
            (build_in(scratch.path())?, Some(scratch))
        } else {
            let mut key = compiler.identity()?.into_bytes();
            for input in inputs {
                key.extend(fs::read(input)?);
            }
            (made_once(&format!("built-{}", cache::hash(key)), build_in)?, None)
        };
        let cost = serde_json::from_slice(&fs::read(folder.join("cost.json"))?)?;
        Ok(Self { path: folder.join("program"), cpu: compiler.target.cpu, cost, _scratch: scratch })
    }

    pub fn keep(&self, folder: Option<&Path>, name: &str, column: &str) -> Result<()> {
        if let Some(folder) = folder {
            fs::create_dir_all(folder)?;
            fs::copy(&self.path, folder.join(format!("{name}.{}.{column}", self.cpu)))?;
        }
        Ok(())
    }

    pub fn sample_profile(&self) -> Result<String> {
        let (_, measurement) =
            Run::new(&self.path).board(Board::for_cpu(self.cpu)?).profile(true).measure()?;
        cortune::target::sample_profile(&measurement.profile.expect("the run was profiled"))
    }

    pub fn measure(&self, arguments: &[String]) -> Result<Sample> {
        let key = (&*MODEL, self.cpu, arguments, cache::hash(fs::read(&self.path)?));
        let file = cache::folder("measurements")?.join(cache::hash(format!("{key:?}")));
        if let Ok(known) = fs::read(&file) {
            return Ok(serde_json::from_slice(&known)?);
        }
        let run = Run::new(&self.path).args(arguments).board(Board::for_cpu(self.cpu)?);
        let (output, measurement) = run.time_limit(TIME_LIMIT).measure()?;
        ensure!(
            output.ending.is_success(),
            "{}: {}",
            output.ending,
            String::from_utf8_lossy(&output.stderr)
        );
        let sample = Sample {
            output: String::from_utf8_lossy(&output.stdout).into_owned(),
            instructions: measurement.instructions,
            cycles: measurement.cycles,
        };
        cache::write_atomically(&file, &serde_json::to_vec(&sample)?)?;
        Ok(sample)
    }
}
