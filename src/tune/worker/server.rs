//! A worker's loop: one request, one reply.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Write};
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::{Context, Error, Result};
use rustix::stdio;

use super::build::Builder;
use super::protocol::{self, BUILD, GREETING, Introduction, Reply, Request};
use super::run::{Known, Runner};
use super::scratch::Scratch;
use super::{Failure, feedback, guardian};
use crate::target::Vanished;

/// With less free space than this, the disk is blamed for a failure.
const LEAST_FREE_BYTES: usize = 4 << 20;

/// Serves a pool on the standard streams until it goes away. The process must have one thread.
pub fn serve(scratch_name: &str) -> Result<()> {
    guardian::guard(scratch_name, |scratch| {
        let (mut requests, mut replies) = take_streams()?;
        // From here on a broken stream means that the pool is gone, and wants no complaint.
        _ = converse(&mut requests, &mut replies, scratch);
        Ok(())
    })
}

/// Moves the streams out of the way of tools that read or print.
fn take_streams() -> io::Result<(BufReader<File>, BufWriter<File>)> {
    let requests = io::stdin().as_fd().try_clone_to_owned()?;
    let replies = io::stdout().as_fd().try_clone_to_owned()?;
    stdio::dup2_stdin(File::open("/dev/null")?)?;
    stdio::dup2_stdout(io::stderr())?;
    Ok((BufReader::new(requests.into()), BufWriter::new(replies.into())))
}

fn converse(
    requests: &mut BufReader<File>,
    replies: &mut BufWriter<File>,
    scratch: &Scratch,
) -> Result<()> {
    writeln!(replies, "\n{GREETING} {BUILD}")?;
    replies.flush()?;
    let mut server = match Server::new(&protocol::receive(requests)?.0, scratch) {
        Ok(server) => server,
        Err(error) => return protocol::send(replies, &reply_to(error, scratch), &[]),
    };
    protocol::send(replies, &Reply::Done, &[])?;
    loop {
        let (request, executable) = protocol::receive(requests)?;
        let answer = server.answer(request, &executable);
        let (reply, executable) =
            answer.unwrap_or_else(|error| (reply_to(error, scratch), Vec::new()));
        protocol::send(replies, &reply, &executable)?;
    }
}

struct Server {
    builder: Builder,
    runner: Runner,
}

impl Server {
    fn new(introduction: &Introduction, scratch: &Scratch) -> Result<Self> {
        let Introduction { setup, target } = introduction;
        let runner = Runner::new(setup, target, &scratch.own)?;
        Ok(Self { builder: Builder::new(setup, scratch)?, runner })
    }

    fn answer(&mut self, request: Request, executable: &[u8]) -> Result<(Reply, Vec<u8>)> {
        let Self { builder, runner } = self;
        let reply = match request {
            Request::Build(candidate, method) => {
                return Ok((Reply::Done, builder.build(&candidate, &method)?));
            }
            Request::Help(candidate, method) => {
                builder.help(&candidate, &method)?;
                Reply::Done
            }
            Request::Run { workloads, baseline, to_beat, rehearsed } => {
                let known = Known { baseline: baseline.as_deref(), to_beat, rehearsed: &rehearsed };
                Reply::Ran(runner.run(executable, &workloads, known)?)
            }
            Request::Rehearse(workloads) => {
                Reply::Rehearsed(runner.rehearse(executable, &workloads)?)
            }
            Request::Dependencies(candidate) => {
                Reply::Dependencies(builder.dependencies(&candidate)?)
            }
            Request::Modules(candidate) => Reply::Modules(builder.modules(&candidate)?),
            Request::Fingerprint(candidate) => Reply::Text(builder.fingerprint(&candidate)?),
            Request::Profile(candidate, workloads) => {
                let (executable, outcome, profile) =
                    feedback::profile(builder, runner, candidate, &workloads)?;
                return Ok((Reply::Profiled(outcome, profile), executable));
            }
            Request::Draft(candidate, workloads, baseline) => {
                Reply::Draft(feedback::draft(builder, runner, &candidate, &workloads, baseline)?)
            }
        };
        Ok((reply, Vec::new()))
    }
}

fn reply_to(error: Error, scratch: &Scratch) -> Reply {
    if error.is::<Vanished>() {
        return Reply::Vanished(format!("{error:#}"));
    }
    match error
        .downcast::<Failure>()
        .and_then(|failure| check_space(&scratch.own).map(|()| failure))
    {
        Ok(mut failure) => {
            // The same failure reads the same, whichever worker has met it.
            for folder in [&scratch.own, &scratch.shared] {
                failure.message = failure.message.replace(&*folder.to_string_lossy(), "SCRATCH");
            }
            Reply::Failed(failure)
        }
        Err(error) => Reply::Trouble(format!("{error:#}")),
    }
}

/// A full disk makes compilers fail and cuts outputs short.
fn check_space(folder: &Path) -> Result<()> {
    let probe = folder.join("space");
    let written = fs::write(&probe, vec![1; LEAST_FREE_BYTES]);
    _ = fs::remove_file(probe);
    written.with_context(|| format!("cannot write to {}; set TMPDIR", folder.display()))
}
