use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::io::{IsTerminal, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::output::{self, Destination, Kind};
use crate::config::board::Board;
use crate::config::reads;
use crate::report::callgrind::Callgrind;
use crate::report::hardware;
use crate::report::profile::{Annotated, Tables};
use crate::report::run::Report;
use crate::target::{self, Output, Run, Target, Vanished};

/// The status of `timeout` and `env` when they fail themselves. ssh's 255 is what `exit(-1)` gives.
const VANISHED_STATUS: u8 = 125;

/// Run an ARM program on the emulator or a board, and report its instructions and cycles
///
/// The program's streams and exit status pass through; the report goes to standard error.
/// So that its counts repeat, the program gets only the environment variables that --env names.
#[derive(clap::Args)]
pub struct Args {
    /// cortex-a7, cortex-a8, cortex-a9 or cortex-a53, on its usual board
    #[arg(long, default_value = "cortex-a8", conflicts_with = "board")]
    cpu: String,
    #[arg(long, value_name = "NAME|FILE", help = board_help())]
    board: Option<PathBuf>,
    /// Write the report as JSON, in place of the summary
    #[arg(long, value_name = "FILE")]
    json: Option<Destination>,
    /// Show the cycles by function, loop and source line, and add them to the JSON
    #[arg(long)]
    profile: bool,
    /// Show the hottest assembly, or one function's, with cycles and stalls for each instruction
    #[arg(long, value_name = "FUNCTION", require_equals = true)]
    annotate: Option<Option<String>>,
    /// Write a profile that KCachegrind opens
    #[arg(long, value_name = "FILE")]
    callgrind: Option<Destination>,
    /// Write a profile for `cortune cc -fprofile-sample-use=FILE`; the program needs -g
    #[arg(long, value_name = "FILE", conflicts_with = "no_model")]
    sample_profile: Option<Destination>,
    /// Name the lowest operating point that meets this time on the board, such as 20ms
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    deadline: Option<Duration>,
    /// Stop the program after this much real time, such as 30s, and exit with 124
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    time_limit: Option<Duration>,
    /// Give the program an environment variable; without a value, ours
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    /// Give the program our whole environment and its real path; counts then depend on them
    #[arg(long)]
    inherit_env: bool,
    /// Look under this folder for a dynamic program's loader and libraries
    #[arg(long, value_name = "FOLDER")]
    sysroot: Option<PathBuf>,
    /// Only run the program, at the emulator's full speed
    #[arg(long, conflicts_with_all = ["json", "profile", "annotate", "callgrind", "deadline"])]
    no_model: bool,
    /// On a real board, copy this file or folder into the program's working folder
    #[arg(long, value_name = "PATH")]
    send: Vec<PathBuf>,
    /// On a real board, copy this file back from the program's working folder
    #[arg(long, value_name = "FILE")]
    fetch: Vec<PathBuf>,
    /// On a real board, run this many times, and drop the best and the worst
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Run as a search does, and leave copies of all written files in this new folder
    #[arg(long, hide = true, value_name = "FOLDER")]
    contained: Option<PathBuf>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

fn board_help() -> String {
    format!(
        "A board's YAML file, ssh://[USER@]HOST[:PORT], or one of: {}",
        Board::names().join(", ")
    )
}

/// Reads seconds, or a number with a unit.
pub(super) fn parse_time(text: &str) -> Result<Duration, String> {
    let units = [("us", 1e-6), ("ms", 1e-3), ("s", 1.0), ("min", 60.0), ("", 1.0)];
    let text = text.to_lowercase();
    let seconds = units.iter().find_map(|(unit, scale)| {
        Some(text.strip_suffix(unit)?.trim().parse::<f64>().ok()? * scale)
    });
    let time = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero())
        .ok_or_else(|| "expected a positive time, such as 2.5s, 20ms, 500us or 3min".to_owned())
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let board = match &self.board {
            Some(board) => Board::load(board)?,
            None => Board::for_cpu(&self.cpu)?,
        };
        self.check_destinations(&board)?;
        if board.ssh.is_some() {
            return self.run_on(&board).or_else(|error| {
                eprintln!("cortune: error: {:#}", error.downcast::<Vanished>()?);
                Ok(VANISHED_STATUS.into())
            });
        }
        if let Some(copies) = &self.contained {
            return self.run_contained(&board, copies);
        }
        let run = self.describe(board.clone()).interactive();
        if self.no_model {
            return Ok(run.execute()?.ending.status().into());
        }
        let (output, measurement) = run.measure()?;
        let report = Report::new(&board, output.ending, &measurement, self.deadline);

        let mut text = self.deliver(&report, &report.warnings())?;
        if let Some(profile) = &measurement.profile {
            if self.profile && self.json.is_none() {
                text += &Tables(profile).to_string();
            }
            if let Some(function) = &self.annotate {
                text += &Annotated { profile, function: function.as_deref() }.to_string();
            }
            if let Some(file) = &self.sample_profile {
                file.write(crate::target::sample_profile(profile)?)?;
            }
            if let Some(file) = &self.callgrind {
                let command = &self.command.join(" ".as_ref()).display().to_string();
                file.write(Callgrind { profile, command }.to_string())?;
            }
        }
        // A closed pipe must not hide the program's own status.
        _ = std::io::stderr().write_all(text.as_bytes());
        Ok(output.ending.status().into())
    }

    fn check_destinations(&self, board: &Board) -> Result<()> {
        let fetched: Vec<_> = self.fetch.iter().map(|path| fetched(path)).collect();
        let reports = self.json.iter().chain(&self.callgrind).chain(&self.sample_profile);
        reads::note(&self.command[..1]);
        reads::note(board.ssh.iter().flat_map(|ssh| &ssh.config));
        // To fetch a file that was sent, or that an argument names, is to ask for the program's work.
        let is_fetched = |path: &Path| {
            let real = |path: &Path| std::path::absolute(path).ok();
            self.fetch.iter().any(|fetched| real(fetched) == real(path))
        };
        let sent = self.send.iter().flat_map(|path| reads::with_contents(path));
        let words = self.command[1..].iter().map(OsStr::new).chain(self.env.iter().map(OsStr::new));
        let named = words.flat_map(reads::paths_in).map(Path::to_owned);
        reads::note(sent.chain(named).filter(|path| !is_fetched(path)));
        output::check(reports.chain(&fetched))
    }

    fn run_contained(&self, board: &Board, copies: &Path) -> Result<ExitCode> {
        let mut run = self.describe(board.clone()).stdin(whole_input()?).fetch_all(true).runs(1);
        for entry in std::fs::read_dir(".")? {
            let name = entry?.file_name();
            run = run.send(&name, &name);
        }
        let (output, _) = Target::open(board)?.measure(&run)?;
        pass_on(&output);
        std::fs::create_dir(copies).with_context(|| format!("cannot make {}", copies.display()))?;
        for (name, bytes) in &output.files {
            let spelled = name.components().map(|part| match part {
                Component::RootDir => "ROOT".as_ref(),
                Component::ParentDir => "UP".as_ref(),
                _ => part.as_os_str(),
            });
            let copy = copies.join(PathBuf::from_iter(spelled));
            copy.parent().map(std::fs::create_dir_all).transpose()?;
            std::fs::write(copy, bytes)?;
        }
        match output.denial() {
            Some(denial) => bail!(denial),
            None => Ok(output.ending.status().into()),
        }
    }

    /// Runs the program on a real board.
    fn run_on(&self, board: &Board) -> Result<ExitCode> {
        self.refuse_emulator_options(board)?;
        let program = Path::new(&self.command[0]);
        target::check_program(program)?;
        let mut run = self.describe(board.clone()).runs(self.runs);
        for path in &self.send {
            let is_nearby = target::stays_inside(path);
            let name = path.file_name().filter(|_| !is_nearby).unwrap_or(path.as_os_str());
            run = run.send(path, name);
        }
        for path in &self.fetch {
            ensure!(
                path.is_relative(),
                "{} is not a path inside the working folder",
                path.display()
            );
            run = run.fetch(path);
        }
        if self.runs == 1 {
            run = run.interactive();
        } else if !std::io::stdin().is_terminal() {
            run = run.stdin(whole_input()?);
        }

        let (output, measurement) = Target::open(board)?.measure(&run)?;
        let mut report = hardware::Report::new(board, output.ending, &measurement);
        for path in &self.fetch {
            match output.files.get(path) {
                Some(bytes) => fetched(path).write(bytes)?,
                None => report.warnings.push(format!("the program left no {}", path.display())),
            }
        }
        pass_on(&output);
        if !self.no_model {
            _ = std::io::stderr().write_all(self.deliver(&report, &report.warnings)?.as_bytes());
        }
        Ok(output.ending.status().into())
    }

    fn refuse_emulator_options(&self, board: &Board) -> Result<()> {
        let options = [
            ("--profile", self.profile),
            ("--annotate", self.annotate.is_some()),
            ("--callgrind", self.callgrind.is_some()),
            ("--sample-profile", self.sample_profile.is_some()),
            ("--deadline", self.deadline.is_some()),
            ("--sysroot", self.sysroot.is_some()),
        ];
        match options.iter().find(|(_, is_given)| *is_given) {
            Some((option, _)) => {
                bail!("{option} needs the emulator, but {} is reached over SSH", board.name)
            }
            None => Ok(()),
        }
    }

    /// Writes the report as JSON if that was asked for. Returns the text for standard error.
    fn deliver(&self, report: &(impl Serialize + Display), warnings: &[String]) -> Result<String> {
        let mut text: String =
            warnings.iter().map(|it| format!("cortune: warning: {it}\n")).collect();
        match &self.json {
            Some(file) => file.write(serde_json::to_string(report)? + "\n")?,
            None => text += &report.to_string(),
        }
        Ok(text)
    }

    fn describe(&self, board: Board) -> Run {
        let writes_profile = self.callgrind.is_some() || self.sample_profile.is_some();
        let mut run = Run::new(&self.command[0])
            .args(&self.command[1..])
            .board(board)
            .inherit_environment(self.inherit_env)
            .profile(self.profile || self.annotate.is_some() || writes_profile);
        run = with_variables(run, &self.env);
        if let Some(limit) = self.time_limit {
            run = run.time_limit(limit);
        }
        if let Some(sysroot) = &self.sysroot {
            run = run.sysroot(sysroot);
        }
        run
    }
}

/// Gives the program what `--env` names.
pub(super) fn with_variables(mut run: Run, variables: &[String]) -> Run {
    for variable in variables {
        if let Some((name, value)) = variable.split_once('=') {
            run = run.env(name, value);
        } else if let Some(value) = std::env::var_os(variable) {
            run = run.env(variable, value);
        }
    }
    run
}

pub(super) fn whole_input() -> Result<Vec<u8>> {
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input)?;
    Ok(input)
}

/// A closed pipe must not hide the program's own status.
fn pass_on(output: &Output) {
    _ = std::io::stdout().write_all(&output.stdout).and_then(|()| std::io::stdout().flush());
    _ = std::io::stderr().write_all(&output.stderr);
}

fn fetched(path: &Path) -> Destination {
    Destination::named(Kind::Fetched, path)
}
