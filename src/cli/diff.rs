use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;

use super::output::{self, Destination};
use super::run::{parse_time, whole_input, with_variables};
use crate::config::board::Board;
use crate::config::reads;
use crate::diff::{Comparison, Input, Side, Thresholds};
use crate::report;
use crate::target::Run;

const TICK: Duration = Duration::from_millis(100);
const USUAL_TIME_LIMIT: Duration = Duration::from_secs(600);

/// Compare two builds or two saved runs, by function and loop
///
/// Programs run on the emulator, each in a fresh copy of this folder. The exit status is 1 if a
/// threshold is passed, 2 on an error and otherwise 0.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cortune diff old/app new/app -- typical-input
  cortune run --profile --json baseline.json -- ./app typical-input
  cortune diff baseline.json app --threshold 2% -- typical-input")]
pub struct Args {
    /// An ARM program, or a report of `cortune run --profile --json`
    old: PathBuf,
    /// The same, after the change
    new: PathBuf,
    /// Fail if the program's cycles rise by more than this, such as 2%
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    threshold: Option<f64>,
    /// Fail if those of any function do, which is in both runs and takes 1% of the new one
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    function_threshold: Option<f64>,
    /// Show every function and loop that has changed
    #[arg(long)]
    all: bool,
    /// Write the whole comparison as JSON; - is standard output
    #[arg(long, value_name = "FILE")]
    json: Option<Destination>,
    #[command(flatten)]
    workload: Workload,
}

/// How programs are run.
#[derive(clap::Args, Default, PartialEq)]
struct Workload {
    /// cortex-a7, cortex-a8, cortex-a9 or cortex-a53 [default: as in a saved run, or cortex-a8]
    #[arg(long, conflicts_with = "board")]
    cpu: Option<String>,
    /// The board to model
    #[arg(long, value_name = "NAME|FILE")]
    board: Option<PathBuf>,
    /// A file for the programs' standard input; - is ours
    #[arg(long, value_name = "FILE")]
    stdin: Option<PathBuf>,
    /// Give the programs an environment variable; without a value, ours
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    /// Look under this folder for a dynamic program's loader and libraries
    #[arg(long, value_name = "FOLDER")]
    sysroot: Option<PathBuf>,
    /// Fail if a run takes this much real time [default: 10min]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    time_limit: Option<Duration>,
    /// The programs' arguments
    #[arg(last = true, value_name = "ARGS")]
    args: Vec<OsString>,
}

fn parse_percent(text: &str) -> Result<f64, String> {
    let number = text.strip_suffix('%').unwrap_or(text).parse::<f64>().ok();
    number
        .filter(|number| number.is_finite() && *number >= 0.0)
        .ok_or_else(|| "expected a percentage, such as 2% or 0.5".to_owned())
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        self.compare().or_else(super::trouble)
    }

    fn compare(&self) -> Result<ExitCode> {
        reads::note([&self.old, &self.new].into_iter().chain(&self.workload.stdin));
        reads::note_arguments(&self.workload.args);
        reads::note_arguments(&self.workload.env);
        output::check(&self.json)?;
        let open = |path| Input::open(path, report::run::FORMAT);
        let [old, new] = self.workload.sides([open(&self.old)?, open(&self.new)?])?;
        let thresholds = Thresholds { total: self.threshold, function: self.function_threshold };
        let comparison = Comparison::new(old, new, thresholds)?;

        let text = report::diff::Text { comparison: &comparison, is_complete: self.all };
        output::summarise(&self.json, &text.to_string())?;
        output::write(self.json.as_ref(), || report::diff::json(&comparison))?;
        // A closed pipe must not hide the verdict.
        _ = std::io::stderr().write_all(report::diff::complaints(&comparison).as_bytes());
        Ok(if comparison.regressions.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

impl Workload {
    /// Runs those of the inputs that are programs.
    fn sides(&self, inputs: [Input; 2]) -> Result<[Side; 2]> {
        match inputs {
            [Input::Saved(old), Input::Saved(new)] => {
                let idle =
                    "both runs are saved, so arguments and options for running have no effect";
                ensure!(*self == Self::default(), idle);
                Ok([*old, *new])
            }
            [old, new] => {
                let (board, stdin) = (self.board([&old, &new])?, self.read_stdin()?);
                let side = |input| match input {
                    Input::Saved(side) => Ok(*side),
                    Input::Program(program) => self.measure(&program, &board, &stdin),
                };
                Ok([side(old)?, side(new)?])
            }
        }
    }

    fn board(&self, inputs: [&Input; 2]) -> Result<Board> {
        let saved = inputs.into_iter().find_map(|input| match input {
            Input::Saved(side) if side.modelled => Some(side),
            _ => None,
        });
        let board = match (&self.board, &self.cpu, saved) {
            (Some(board), ..) => Board::load(board)?,
            (None, None, Some(saved)) => {
                ensure!(
                    Board::names().contains(&saved.board.as_str()),
                    "{} ran on {:?}, which is not built in; name its file with --board",
                    saved.name,
                    saved.board
                );
                Board::load(Path::new(&saved.board))?
            }
            (None, cpu, _) => Board::load(Path::new(&Board::name_for_cpu(cpu.as_deref())?))?,
        };
        ensure!(
            board.ssh.is_none(),
            "{} is reached over SSH; save both runs with `cortune run --json`, and compare those",
            board.name
        );
        Ok(board)
    }

    fn read_stdin(&self) -> Result<Vec<u8>> {
        match &self.stdin {
            None => Ok(Vec::new()),
            Some(path) if path == Path::new("-") => whole_input(),
            Some(path) => {
                std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
            }
        }
    }

    fn measure(&self, program: &Path, board: &Board, stdin: &[u8]) -> Result<Side> {
        let run = with_variables(Run::new(program).args(&self.args).stdin(stdin), &self.env);
        let mut run = run.time_limit(self.time_limit.unwrap_or(USUAL_TIME_LIMIT));
        if let Some(sysroot) = &self.sysroot {
            run = run.sysroot(sysroot);
        }
        let name = program.display().to_string();
        let progress = ProgressBar::new_spinner().with_message(format!("running {name}"));
        progress.enable_steady_tick(TICK);
        let side = Side::measure(name, run, board, self.stdin.is_some());
        progress.finish_and_clear();
        side
    }
}
