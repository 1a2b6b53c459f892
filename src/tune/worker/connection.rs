//! Starts one worker, on this machine or under Slurm, and talks to it.

use std::io::{BufRead, BufReader, BufWriter};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, set_parent_process_death_signal};
use serde::Serialize;

use super::guardian::STOP_SIGNAL;
use super::protocol::{self, BUILD, GREETING, Introduction, Reply};

/// One task on one core, with its streams passed on at once. The user's arguments follow.
const SRUN_ARGUMENTS: [&str; 6] = [
    "--nodes=1",
    "--ntasks=1",
    "--cpus-per-task=1",
    "--exact",
    "--unbuffered",
    "--job-name=cortune",
];

/// How to start a worker.
#[derive(Clone)]
pub struct Launch {
    pub executable: PathBuf,
    /// The name of the scratch folder that the workers on each machine share.
    pub scratch: String,
    pub slurm: Option<Vec<String>>,
    pub introduction: Introduction,
}

pub struct Connection {
    // The streams come first, so that they are closed before the process is waited for.
    requests: BufWriter<ChildStdin>,
    replies: BufReader<ChildStdout>,
    process: Process,
}

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.wait();
    }
}

impl Connection {
    /// The worker is told to stop when the calling thread ends, however that happens.
    pub fn start(launch: &Launch) -> Result<Self> {
        let mut command = Command::new(&launch.executable);
        if let Some(arguments) = &launch.slurm {
            command = Command::new("srun");
            command.args(SRUN_ARGUMENTS).args(arguments).arg(&launch.executable);
        }
        command.args(["worker", &launch.scratch]).stdin(Stdio::piped()).stdout(Stdio::piped());
        // Ctrl-C must not reach it, or it would look like a candidate's crash.
        command.process_group(0);
        let ask_for_signal = || {
            _ = set_parent_process_death_signal(Some(STOP_SIGNAL));
            Ok(())
        };
        // SAFETY: the closure makes one system call, which is safe after a fork.
        unsafe { command.pre_exec(ask_for_signal) };
        let program = command.get_program().display().to_string();
        let mut child = command.spawn().with_context(|| format!("cannot run {program}"))?;
        Ok(Self {
            requests: BufWriter::new(child.stdin.take().expect("it is piped")),
            replies: BufReader::new(child.stdout.take().expect("it is piped")),
            process: Process(child),
        })
    }

    /// The process to which [`STOP_SIGNAL`] goes.
    pub fn process(&self) -> Pid {
        Pid::from_child(&self.process.0)
    }

    /// Waits for the worker, which may be in Slurm's queue, and tells it its part.
    pub fn introduce(&mut self, introduction: &Introduction) -> Result<()> {
        let mut lines = (&mut self.replies).split(b'\n').map_while(Result::ok);
        let build = lines
            .find_map(|line| Some(line.strip_prefix(GREETING.as_bytes())?.trim_ascii().to_vec()))
            .context("a worker did not start")?;
        ensure!(build == BUILD.as_bytes(), "a worker runs another build of Cortune");
        match self.exchange(introduction, &[])? {
            (Reply::Trouble(message), _) => bail!(message),
            _ => Ok(()),
        }
    }

    /// An error means that this worker is of no further use.
    pub fn exchange(
        &mut self,
        request: &impl Serialize,
        executable: &[u8],
    ) -> Result<(Reply, Vec<u8>)> {
        let reply = protocol::send(&mut self.requests, request, executable)
            .and_then(|()| protocol::receive(&mut self.replies));
        match reply.context("a worker has vanished")? {
            (Reply::Vanished(message), _) => bail!(message),
            reply => Ok(reply),
        }
    }
}
