mod project;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;

use super::output::{self, Destination};
use super::run::parse_time;
use super::tune::is_yaml;
use crate::compile;
use crate::config::board::Board;
use crate::config::experiment::{self, Experiment};
use crate::config::reads;
use crate::explain::{self, Compiler, Inputs, Request, Workload};
use crate::tune::package;
use crate::{llvm, report};

const TICK: Duration = Duration::from_millis(120);
/// So trials make at most four times the builds and runs that the comparison does.
const TRIALS_FOR_A_COMPILER: usize = 3;

/// Show where the cycles go, what was optimised, what was not, and what to try
///
/// The program is built and run with Cortune, clang and gcc, each time in a fresh copy of this folder.
/// Remedies that need no edit are then built and measured.
/// Code that cannot run gets all that needs no run. A FILE of - is standard output.
#[derive(clap::Args)]
pub struct Args {
    /// Sources, bitcode, or a compile_commands.json or its folder; objects and archives to link.
    /// Or an experiment's YAML file, or the executable that --build makes
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A shell command that builds FILE with $CC and $CXX, in a copy of this folder
    #[arg(long, value_name = "COMMAND")]
    build: Option<String>,
    /// Write the whole report as a page that needs no other file
    #[arg(long, short = 'o', value_name = "FILE")]
    html: Option<Destination>,
    /// Write the whole report as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<Destination>,
    /// Study this function, and show what each pass did to it
    #[arg(long, value_name = "NAME")]
    function: Vec<String>,
    /// cortex-a7, cortex-a8, cortex-a9 or cortex-a53, on its usual board [default: cortex-a8]
    #[arg(long, conflicts_with = "board")]
    cpu: Option<String>,
    /// The board to model
    #[arg(long, value_name = "NAME|FILE")]
    board: Option<PathBuf>,
    /// The pipeline to compile with
    #[arg(long, value_name = "NAME|FILE")]
    pipeline: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
    /// Leave out clang and gcc, and two thirds of the trials
    #[arg(long)]
    no_compare: bool,
    /// Build and run at most so many remedies [default: 9, or 3 with --no-compare]
    #[arg(long, value_name = "N", conflicts_with = "no_run")]
    trials: Option<usize>,
    /// Do not run the program
    #[arg(long, conflicts_with_all = ["args", "stdin"])]
    no_run: bool,
    /// A file for the program's standard input [default: ours, if the program reads it]
    #[arg(long, value_name = "FILE")]
    stdin: Option<PathBuf>,
    /// Stop each run after this much real time
    #[arg(long, value_name = "TIME", default_value = "2min", value_parser = parse_time)]
    time_limit: Duration,
    /// The program's arguments
    #[arg(last = true, value_name = "ARGS")]
    args: Vec<OsString>,
}

/// Flags for the compiler.
#[derive(clap::Args, Default, PartialEq)]
pub struct Flags {
    /// A folder of headers
    #[arg(short = 'I', value_name = "FOLDER")]
    include: Vec<String>,
    /// A macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// Any other flag for the compiler, such as -std=c++20
    #[arg(long, allow_hyphen_values = true)]
    flag: Vec<String>,
}

impl Flags {
    pub fn words(&self) -> Vec<String> {
        let includes = self.include.iter().map(|folder| format!("-I{folder}"));
        let defines = self.define.iter().map(|definition| format!("-D{definition}"));
        includes.chain(defines).chain(self.flag.iter().cloned()).collect()
    }
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let outputs = || self.html.iter().chain(&self.json);
        reads::note(self.files.iter().chain(&self.stdin).chain(&self.pipeline));
        reads::note_arguments(&self.args);
        reads::note_arguments(&self.flags.flag);
        self.build.iter().for_each(|command| reads::note_command(command));
        output::check(outputs())?;
        llvm::exit_on_failure(&super::failure_prefix(&self.files[0]))?;
        let scratch = tempfile::tempdir()?;
        let request = self.request(&scratch.path().canonicalize()?)?;
        let progress = ProgressBar::new_spinner();
        progress.enable_steady_tick(TICK);
        let explanation = explain::explain(&request, &progress);
        progress.finish_and_clear();
        let explanation = explanation?;

        output::summarise(outputs(), &report::explain::Text(&explanation).to_string())?;
        output::write(self.html.as_ref(), || report::explain::html(&explanation))?;
        output::write(self.json.as_ref(), || report::explain::json(&explanation))?;
        if !request.is_detailed {
            eprintln!("cortune: --html FILE adds the assembly, the data flow and the registers");
        }
        Ok(ExitCode::SUCCESS)
    }

    /// A project is built below `scratch`.
    fn request(&self, scratch: &Path) -> Result<Request> {
        let experiment = self.experiment()?;
        let inputs = match &experiment {
            Some(experiment) => {
                let board = self.board(|| Board::load(&experiment.board))?;
                let project = project::record(experiment, &board, scratch)?;
                Inputs::of_project(project, &self.flags.words())?
            }
            None => Inputs::new(&self.files, &self.flags.words())?,
        };
        let described = experiment.as_ref().filter(|_| self.build.is_none());
        let cpu = inputs.value_of("-mcpu=").filter(|cpu| compile::cores().contains(cpu));
        let board = self.board(|| match described {
            Some(experiment) => Board::load(&experiment.board),
            None => Board::for_cpu(cpu.unwrap_or(compile::DEFAULT_CPU)),
        })?;
        let pipeline = match (&self.pipeline, described) {
            (None, Some(experiment)) => project::baseline(experiment, scratch)?,
            (given, _) => given.clone(),
        };
        let rivals = if self.no_compare { vec![] } else { vec![Compiler::Clang, Compiler::Gcc] };
        let workload = described.and_then(|it| it.workloads.first());
        Ok(Request {
            inputs,
            board,
            pipeline,
            functions: self.function.clone(),
            trials: self.trials.unwrap_or(TRIALS_FOR_A_COMPILER * (1 + rivals.len())),
            rivals,
            is_detailed: self.html.is_some() || self.json.is_some(),
            workload: (!self.no_run).then(|| self.workload(workload)).transpose()?,
        })
    }

    /// The project that an experiment's file or `--build` describes.
    fn experiment(&self) -> Result<Option<Experiment>> {
        let (file, is_alone) = (&self.files[0], self.files.len() == 1);
        if let Some(command) = &self.build {
            ensure!(is_alone, "--build takes one FILE: the executable that it makes");
            return project::built_by(command, file).map(Some);
        }
        let Some(file) = self.files.iter().find(|file| is_yaml(file)) else { return Ok(None) };
        ensure!(is_alone, "{} describes the whole program; name no other file", file.display());
        Experiment::load(file, package::fetch).map(Some)
    }

    fn board(&self, usual: impl FnOnce() -> Result<Board>) -> Result<Board> {
        match (&self.board, &self.cpu) {
            (Some(board), _) => Board::load(board),
            (_, Some(cpu)) => Board::for_cpu(cpu),
            _ => usual(),
        }
    }

    /// Arguments on the command line take the place of an experiment's workload.
    fn workload(&self, described: Option<&experiment::Workload>) -> Result<Workload> {
        let described = described.filter(|_| self.args.is_empty());
        reads::note(described.iter().flat_map(|it| it.files()));
        let read = |path: &PathBuf| {
            fs::read(path).with_context(|| format!("cannot read {}", path.display()))
        };
        let stdin = self.stdin.as_ref().or(described.and_then(|it| it.stdin.as_ref()));
        let arguments = described.map(|it| it.args.iter().map(OsString::from).collect());
        Ok(Workload {
            arguments: arguments.unwrap_or_else(|| self.args.clone()),
            stdin: stdin.filter(|path| *path != Path::new("-")).map(read).transpose()?,
            env: described.map(|it| it.env.clone()).unwrap_or_default(),
            files: described.map(|it| it.inputs.clone()),
            time_limit: self.time_limit,
        })
    }
}
