//! Runs programs on real hardware: a board over SSH, or this machine.
//!
//! Both have a small agent in a scratch folder, which holds:
//!
//! ```text
//! program/NAME        the last program
//! inputs/HASH/        the files of a workload, sent once
//! inputs/HASH.stdin
//! work/               the working folder, made afresh for each run
//! ```

mod agent;
mod files;
mod link;
mod protocol;
mod series;
mod side;

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::io::IsTerminal;
use std::path::Path;
use std::{fmt, fs};

use anyhow::{Context, Result, bail, ensure};

use self::files::FETCH;
use self::link::{Link, Streams};
use self::protocol::{Job, Sample};
use self::series::Series;
pub use self::side::{SidePipes, run_with_side_pipes};
use super::scratch;
use super::{Ending, Measurement, Output, Run};
use crate::config::cache;
use crate::config::ssh::Ssh;

/// The workloads whose files stay on the machine between runs.
const INPUTS_KEPT: usize = 16;
/// The clock at which the host's time is counted, which makes a cycle a nanosecond.
const HOST_MHZ: u32 = 1000;
/// The status with which [`FETCH`] says that there is no such file.
const MISSING: u8 = 3;

const INSTALL: &str = r#"rm -rf program && mkdir program && cat >"$1" && chmod +x "$1""#;
const RENEW: &str = r#"chmod -R u+rwx work 2>/dev/null; rm -rf work && exec cp -Rp "$1" work"#;

/// The error of a board that cannot be reached, or no longer. It says nothing about the program.
#[derive(Debug)]
pub struct Vanished(String);

impl fmt::Display for Vanished {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Vanished {}

pub struct Machine {
    pub name: String,
    mhz: u32,
    ssh: Option<Ssh>,
    /// None after a failure, until the next run connects again.
    session: Option<Session>,
}

impl Machine {
    pub fn host() -> Result<Self> {
        Self::open("host", HOST_MHZ, None)
    }

    pub fn open(name: &str, mhz: u32, ssh: Option<&Ssh>) -> Result<Self> {
        let session = Session::open(name, ssh, std::io::stderr().is_terminal())?;
        Ok(Self { name: name.to_owned(), mhz, ssh: ssh.cloned(), session: Some(session) })
    }

    pub fn measure(&mut self, run: &Run) -> Result<(Output, Measurement)> {
        if let Some(path) = run.elsewhere.iter().find(|it| it.is_absolute() && self.ssh.is_none()) {
            bail!("the program writes {}; on the host, give it a relative path", path.display());
        }
        let mut session = match self.session.take() {
            Some(session) => session,
            None => Session::open(&self.name, self.ssh.as_ref(), false)?,
        };
        let prefix = self.ssh.as_ref().map_or(&[][..], |ssh| &ssh.prefix);
        let (job, inputs) = session.prepare(run, prefix)?;

        let mut series = Series::new(self.mhz);
        let (mut output, sample) = session.run_once(run, &job, &inputs)?;
        series.add(sample);
        for _ in 1..run.repeats() {
            let has_lost = run.rival.is_some_and(|rival| series.has_lost_to(rival));
            if has_lost || !matches!(output.ending, Ending::Exit(_)) {
                break;
            }
            let (again, sample) = session.run_once(run, &job, &inputs)?;
            series.add(sample);
            if again.ending != output.ending {
                output = Output { ending: worse(output.ending, again.ending), ..again };
                break;
            }
            if again.stdout != output.stdout || again.files != output.files {
                output.ending = Ending::Unrepeatable;
            }
        }
        self.session = Some(session);

        let mut measurement = series.measurement();
        if let Some(runner) = prefix.first() {
            measurement.warnings.push(format!("the figures include the prefix, {runner}"));
        }
        Ok((output, measurement))
    }
}

/// What to report of two runs that ended differently.
fn worse(first: Ending, later: Ending) -> Ending {
    let is_plain_failure = first.is_success() || !matches!(later, Ending::Exit(_));
    if is_plain_failure { later } else { Ending::Unrepeatable }
}

/// A connection, and what has been sent over it.
struct Session {
    name: String,
    link: Link,
    program: Option<String>,
    inputs: HashSet<String>,
}

impl Session {
    fn open(name: &str, ssh: Option<&Ssh>, may_ask: bool) -> Result<Self> {
        let link = Link::open(name, ssh, may_ask)?;
        Ok(Self { name: name.to_owned(), link, program: None, inputs: HashSet::new() })
    }

    /// Sends what a run needs. Returns its job, and the folder of its input files.
    fn prepare(&mut self, run: &Run, prefix: &[String]) -> Result<(Job, String)> {
        let program = self.send_program(&run.program)?;
        let inputs = self.send_inputs(scratch::archive(run)?, &run.input)?;
        let command = prefix.iter().map(OsString::from).chain([program]);
        let assignment =
            |(name, value): (&OsString, &OsString)| [name.as_os_str(), value].join(OsStr::new("="));
        let job = Job {
            folder: "work",
            input_file: (!run.is_interactive).then(|| format!("{inputs}.stdin")),
            arguments: command.chain(run.arguments.iter().cloned()).collect(),
            variables: run.variables.iter().map(assignment).collect(),
            inherits_environment: run.inherits_environment,
            limits: run.limits,
        };
        Ok((job, inputs))
    }

    /// Returns the program's path from the working folder.
    fn send_program(&mut self, program: &Path) -> Result<OsString> {
        let bytes =
            fs::read(program).with_context(|| format!("cannot read {}", program.display()))?;
        let path = Path::new("program").join(program.file_name().unwrap_or_default());
        let identity = Some(format!("{} {path:?}", cache::hash(&bytes)));
        if self.program != identity {
            self.chore(INSTALL, &[path.as_ref()], bytes)?;
            self.program = identity;
        }
        Ok(Path::new("..").join(path).into())
    }

    fn send_inputs(&mut self, archive: Vec<u8>, stdin: &[u8]) -> Result<String> {
        let folder = format!("inputs/{}{}", cache::hash(&archive), cache::hash(stdin));
        if self.inputs.contains(&folder) {
            return Ok(folder);
        }
        if self.inputs.len() == INPUTS_KEPT {
            self.chore("rm -rf inputs", &[], Vec::new())?;
            self.inputs.clear();
        }
        self.chore(r#"mkdir -p "$1" && cat >"$1.stdin""#, &[folder.as_ref()], stdin.to_vec())?;
        if !archive.is_empty() {
            self.chore(r#"cd "$1" && exec tar xf -"#, &[folder.as_ref()], archive)?;
        }
        self.inputs.insert(folder.clone());
        Ok(folder)
    }

    fn run_once(&mut self, run: &Run, job: &Job, inputs: &str) -> Result<(Output, Sample)> {
        self.chore(RENEW, &[inputs.as_ref()], Vec::new())?;
        let undo = self.set_aside(run)?;
        let streams =
            if run.is_interactive { Streams::Ours } else { Streams::Captured(Vec::new()) };
        let (mut output, end) = self.link.run(job, streams)?;
        if is_killed_from_outside(output.ending) && !run.is_interactive {
            // A board that shuts down kills the program a moment before the connection.
            self.chore("sleep 1", &[], Vec::new())?;
        }
        output.files = self.collect(run, &undo)?;
        if let Some(error) = end.start_error {
            let hint = match error.raw_os_error() {
                Some(libc::ENOEXEC) => "; the program is for another kind of machine",
                Some(libc::ENOENT) => "; it, or the loader that it asks for, is not there",
                _ => "",
            };
            let program = Path::new(&job.arguments[0]).file_name().unwrap_or_default();
            bail!("cannot start {} on {}: {error}{hint}", program.display(), self.name);
        }
        let is_own_fault = output.ending == Ending::OutputLimit;
        ensure!(is_own_fault || !end.is_disk_full, "the scratch folder on {} is full", self.name);
        Ok((output, end.sample))
    }

    /// Runs a script of ours, and returns its output unless it ends with [`MISSING`].
    fn chore(&mut self, script: &str, words: &[&OsStr], input: Vec<u8>) -> Result<Option<Vec<u8>>> {
        let shell = ["sh", "-c", script, "sh"].map(OsStr::new);
        let job = Job {
            folder: ".",
            arguments: shell.iter().chain(words).map(OsString::from).collect(),
            inherits_environment: true,
            ..Job::default()
        };
        let (output, _) = self.link.run(&job, Streams::Captured(input))?;
        match output.ending {
            Ending::Exit(0) => Ok(Some(output.stdout)),
            Ending::Exit(MISSING) if script == FETCH => Ok(None),
            ending if is_killed_from_outside(ending) => {
                bail!(Vanished(format!("{} is shutting down", self.name)))
            }
            _ => {
                let said = String::from_utf8_lossy(&output.stderr);
                bail!("cannot copy files on {}: {}", self.name, said.trim())
            }
        }
    }
}

fn is_killed_from_outside(ending: Ending) -> bool {
    [libc::SIGHUP, libc::SIGTERM, libc::SIGKILL]
        .map(|it| Ending::Signal(it as u8))
        .contains(&ending)
}
