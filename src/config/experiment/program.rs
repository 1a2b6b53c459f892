//! What is built and how it is run.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::config::yaml::one_or_many;

/// How a program is built: from `sources`, or by its own `build` command. Once loaded, paths are
/// absolute and patterns are expanded.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Program {
    /// Where the compiler or the build command runs.
    pub folder: PathBuf,
    /// Outside source code, whose folder `$PACKAGE` stands for in paths and flags.
    pub package: Option<Package>,
    /// C and C++ files.
    #[serde(deserialize_with = "one_or_many")]
    pub sources: Vec<PathBuf>,
    /// Files that `sources` should not match.
    #[serde(deserialize_with = "one_or_many")]
    pub exclude: Vec<PathBuf>,
    /// clang's arguments for each source, after `-O3`.
    pub flags: Vec<String>,
    /// The link's arguments, before `-static -lm`.
    pub link: Vec<String>,
    /// A shell command that builds the program with `$CC` and `$CXX`, in a copy of `folder`.
    pub build: Option<String>,
    /// The executable that `build` makes, relative to `folder`.
    pub binary: Option<PathBuf>,
}

/// Source code that a package registry holds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Package {
    /// Who publishes it.
    pub registry: Registry,
    /// Its name there.
    pub name: String,
    /// For Debian, the upstream part of the version.
    pub version: String,
}

/// Where packages come from.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Registry {
    /// Rust's crates, through `cargo`.
    Crates,
    /// Debian's source packages, through `apt`.
    Debian,
}

/// One run of the program, in a scratch folder. It must exit with `status` and write what the
/// baseline writes, to standard output and to `outputs`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Workload {
    /// What messages call it.
    pub name: String,
    /// The program's arguments.
    pub args: Vec<String>,
    /// The program's environment.
    pub env: BTreeMap<String, String>,
    /// A file to read as standard input.
    pub stdin: Option<PathBuf>,
    /// Files that are copied into the scratch folder, under their own names.
    #[serde(deserialize_with = "one_or_many")]
    pub inputs: Vec<PathBuf>,
    /// Files that the program writes, relative to the scratch folder; `-` is standard output.
    /// With none, all that it writes is checked.
    #[serde(deserialize_with = "one_or_many")]
    pub outputs: Vec<PathBuf>,
    /// A file that standard output must equal, the baseline's too.
    pub expected: Option<PathBuf>,
    /// The exit status of a good run.
    pub status: u8,
    /// What its measures are multiplied by before they are summed.
    pub weight: f64,
}

impl Default for Workload {
    fn default() -> Self {
        Self {
            name: String::new(),
            args: Vec::new(),
            env: BTreeMap::new(),
            stdin: None,
            inputs: Vec::new(),
            outputs: Vec::new(),
            expected: None,
            status: 0,
            weight: 1.0,
        }
    }
}

impl Workload {
    /// The files and folders that it reads.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.inputs.iter().chain(&self.stdin).chain(&self.expected)
    }
}

/// What a candidate may use before it counts as failed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default, rename_all = "kebab-case")]
pub struct Limits {
    /// Seconds for one build.
    pub build_seconds: f64,
    /// Seconds for one run.
    pub run_seconds: f64,
    /// How many times the baseline's instructions, or its time, a run may take.
    pub slowdown: f64,
    /// The memory of a compiler or a run.
    pub memory_mib: u64,
    /// What a run may write to each stream or file.
    pub output_mib: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            build_seconds: 900.0,
            run_seconds: 600.0,
            slowdown: 20.0,
            memory_mib: 4096,
            output_mib: 64,
        }
    }
}

/// Where candidates run. Files write `emulator`, `host`, or the path of a board's file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Target {
    /// QEMU with the cycle model.
    Emulator,
    /// This machine.
    Host,
    /// A board that is reached over SSH.
    Board(PathBuf),
}

impl From<String> for Target {
    fn from(text: String) -> Self {
        match text.to_lowercase().as_str() {
            "emulator" => Self::Emulator,
            "host" => Self::Host,
            _ => Self::Board(text.into()),
        }
    }
}

impl From<Target> for String {
    fn from(target: Target) -> Self {
        match target {
            Target::Emulator => "emulator".to_owned(),
            Target::Host => "host".to_owned(),
            Target::Board(path) => path.display().to_string(),
        }
    }
}
