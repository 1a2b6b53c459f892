//! One connection to a shell, over SSH or on this machine, in which the agent is started.
//!
//! Files, commands, streams and signals all share it. When it closes, for whatever reason, the
//! agent kills what it is running and the shell removes the agent's folder.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, anyhow};

use super::protocol::{self, End, Job, MOST_PAYLOAD, Reply};
use super::{SidePipes, Vanished, agent};
use crate::config::ssh::Ssh;
use crate::target::process::{self, SignalForwarding};
use crate::target::{Output, debian, sandbox};

const BOOTSTRAP: &str = include_str!("bootstrap.sh");
/// A board that is silent for 15 to 20 seconds is gone. The board's own `options` come first, and win.
const SSH_OPTIONS: [&str; 5] = [
    "ConnectTimeout=15",
    "ServerAliveInterval=5",
    "ServerAliveCountMax=3",
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
];
/// How long an answer may be overdue while sshd itself still answers.
const PATIENCE: Duration = Duration::from_secs(120);
/// How long the far end gets to clean up.
const FAREWELL: Duration = Duration::from_secs(5);
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);
/// Replies that may wait for a slow reader of the program's output.
const REPLIES_QUEUED: usize = 16;

/// The shell speaks in lines until the agent takes over.
enum Event {
    Machine(String),
    WantsAgent,
    Reply(Reply),
}

/// What the thread that writes to the connection is told.
enum Outgoing {
    Bytes(Vec<u8>),
    Close,
}

/// Where a job's live streams come from and go to.
pub enum Streams {
    /// These bytes go in, and output is captured.
    Captured(Vec<u8>),
    /// Our own streams, and the signals that ask us to end.
    Ours,
    /// Input, output and errors, live.
    Pipes(SidePipes),
}

pub struct Link {
    name: String,
    child: Child,
    outgoing: Sender<Outgoing>,
    events: Receiver<Event>,
    /// What ssh and the shell said on standard error.
    complaints: File,
}

impl Link {
    /// Connects to the board `name`, or without `ssh` to this machine. If `may_ask`, ssh may ask
    /// on the terminal for a passphrase or about an unknown host key.
    pub fn open(name: &str, ssh: Option<&Ssh>, may_ask: bool) -> Result<Self> {
        let mut link = Self::spawn(name, shell(ssh, may_ask), ssh.is_none())?;
        let folder = ssh.and_then(|ssh| ssh.folder.as_deref()).unwrap_or_default();
        link.send(format!("{BOOTSTRAP}serve '{}'\n", folder.replace('\'', r"'\''")).into());

        let patience = if may_ask { Duration::MAX } else { PATIENCE };
        let Ok(Event::Machine(machine)) = link.events.recv_timeout(patience) else {
            return Err(link.lost("cannot be used"));
        };
        let agent = agent::for_machine(&machine).with_context(|| format!("cannot use {name}"))?;
        link.send(format!("{}\n", agent.len()).into());
        if let Ok(Event::WantsAgent) = link.events.recv_timeout(PATIENCE) {
            link.send(agent);
            if let Ok(Event::Reply(Reply::Ready)) = link.events.recv_timeout(PATIENCE) {
                return Ok(link);
            }
        }
        Err(link.lost("cannot run programs from its scratch folder"))
    }

    fn spawn(name: &str, mut command: Command, is_confined: bool) -> Result<Self> {
        let program = command.get_program().display().to_string();
        let complaints = tempfile::tempfile()?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(complaints.try_clone()?);
        let (started, has_started) = mpsc::channel();
        let (event, events) = mpsc::sync_channel(REPLIES_QUEUED);
        // ssh dies with the thread that starts it, so that must be one that lasts as long.
        thread::spawn(move || {
            let scratch = std::env::temp_dir();
            let ready = if is_confined { sandbox::enter(&[&scratch]) } else { Ok(()) };
            let mut child = ready.and_then(|()| Ok(command.spawn()?));
            let stdout = child.as_mut().ok().and_then(|child| child.stdout.take());
            _ = started.send(child);
            stdout.map(|stdout| read_events(stdout, &event));
        });
        let mut child = has_started.recv()?.with_context(|| format!("cannot run {program}"))?;
        let (stdin, (outgoing, queue)) =
            (child.stdin.take().expect("it is piped"), mpsc::channel());
        thread::spawn(move || write_queue(stdin, &queue));
        Ok(Self { name: name.to_owned(), child, outgoing, events, complaints })
    }

    fn send(&self, bytes: Vec<u8>) {
        // A broken connection shows when its reply is awaited.
        _ = self.outgoing.send(Outgoing::Bytes(bytes));
    }

    /// Runs a job to its end.
    pub fn run(&mut self, job: &Job, streams: Streams) -> Result<(Output, End)> {
        self.send(protocol::start(job)?);
        let signals = matches!(streams, Streams::Ours).then(SignalForwarding::to_caller);
        let mut live: Option<[Box<dyn Write>; 2]> =
            signals.as_ref().map(|_| [Box::new(io::stdout()) as _, Box::new(io::stderr()) as _]);
        let feeder = match streams {
            _ if job.input_file.is_some() => None,
            Streams::Captured(bytes) => Some(Feeder::start(io::Cursor::new(bytes), &self.outgoing)),
            Streams::Ours => Some(Feeder::start(io::stdin(), &self.outgoing)),
            Streams::Pipes(SidePipes { input, outputs }) => {
                live = Some(outputs.map(|pipe| Box::new(pipe) as _));
                Some(Feeder::start(input, &self.outgoing))
            }
        };
        let patience = job.limits.time.map(|limit| limit.saturating_add(PATIENCE));
        let [mut stdout, mut stderr] = [Vec::new(), Vec::new()];
        let mut last_heard = Instant::now();
        loop {
            if let Some(signal) = signals.as_ref().and_then(SignalForwarding::take) {
                self.send(protocol::signal(signal));
            }
            let reply = match self.events.recv_timeout(SIGNAL_INTERVAL) {
                Ok(Event::Reply(reply)) => reply,
                Err(RecvTimeoutError::Timeout)
                    if patience.is_none_or(|patience| last_heard.elapsed() < patience) =>
                {
                    continue;
                }
                _ => return Err(self.lost("vanished")),
            };
            match (reply, &mut live) {
                (Reply::Stdout(bytes), Some([stream, _]))
                | (Reply::Stderr(bytes), Some([_, stream])) => self.pass(&bytes, stream),
                (Reply::Stdout(bytes), None) => stdout.extend(bytes),
                (Reply::Stderr(bytes), None) => stderr.extend(bytes),
                (Reply::WantsInput | Reply::Ready, _) => feeder.iter().for_each(Feeder::ask),
                (Reply::End(end), _) => return Ok((Output::new(end.ending, stdout, stderr), end)),
            }
            last_heard = Instant::now();
        }
    }

    /// Writes a program's output to a stream of ours, whose closing the program hears of.
    fn pass(&self, bytes: &[u8], mut stream: impl Write) {
        if stream.write_all(bytes).and_then(|()| stream.flush()).is_err() {
            self.send(protocol::signal(libc::SIGPIPE));
        }
    }

    fn lost(&mut self, what_happened: &str) -> Error {
        self.close();
        let mut said = Vec::new();
        _ = self.complaints.rewind().and_then(|()| self.complaints.read_to_end(&mut said));
        let said = debian::tail(String::from_utf8_lossy(&said).trim());
        let cause = if said.is_empty() { "the connection closed" } else { &said };
        anyhow!(Vanished(format!("{} {what_happened}: {cause}", self.name)))
    }

    fn close(&mut self) {
        _ = self.outgoing.send(Outgoing::Close);
        let end = Instant::now() + FAREWELL;
        while self.events.recv_timeout(end.saturating_duration_since(Instant::now())).is_ok() {}
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.close();
    }
}

/// A command that reads a script from its standard input. Nothing but `sh` passes through the
/// user's login shell, whose quoting is unknown.
fn shell(ssh: Option<&Ssh>, may_ask: bool) -> Command {
    let Some(ssh) = ssh else {
        let mut command = Command::new("sh");
        command.process_group(0);
        return command;
    };
    let mut command = Command::new("ssh");
    if let Some(config) = &ssh.config {
        command.arg("-F").arg(config);
    }
    let port = ssh.port.map(|port| format!("Port={port}"));
    let batch = (!may_ask).then_some("BatchMode=yes");
    let own = port.iter().chain(&ssh.options).map(String::as_str);
    for option in own.chain(SSH_OPTIONS).chain(batch) {
        command.args(["-o", option]);
    }
    command.args(ssh.user.iter().flat_map(|user| ["-l", user]));
    command.args(["-T", "--", &ssh.host, "sh"]);
    process::prepare(&mut command, None);
    // Ctrl-C is for the program on the board, which needs the connection to hear of it.
    process::ignore_requests_to_end(&mut command);
    command
}

fn read_events(stdout: ChildStdout, events: &SyncSender<Event>) -> Option<()> {
    let mut reader = BufReader::new(stdout);
    // Other lines come from the user's login scripts.
    for line in reader.by_ref().split(b'\n') {
        let line = String::from_utf8_lossy(&line.ok()?).into_owned();
        if let Some(machine) = line.strip_prefix("cortune-machine ") {
            events.send(Event::Machine(machine.to_owned())).ok()?;
        } else if line == "cortune-send" {
            events.send(Event::WantsAgent).ok()?;
            break;
        }
    }
    loop {
        events.send(Event::Reply(Reply::read(&mut reader).ok()?)).ok()?;
    }
}

fn write_queue(mut stdin: ChildStdin, queue: &Receiver<Outgoing>) {
    while let Ok(Outgoing::Bytes(bytes)) = queue.recv()
        && stdin.write_all(&bytes).is_ok()
    {}
}

/// Sends a job its input, a piece for each request, from a thread that may block on a terminal.
struct Feeder {
    requests: Sender<()>,
    /// Emptied when the job ends, so that late input cannot reach the next job.
    outgoing: Arc<Mutex<Option<Sender<Outgoing>>>>,
}

impl Feeder {
    fn start(mut input: impl Read + Send + 'static, outgoing: &Sender<Outgoing>) -> Self {
        let (requests, requested) = mpsc::channel();
        let outgoing = Arc::new(Mutex::new(Some(outgoing.clone())));
        let gate = Arc::clone(&outgoing);
        thread::spawn(move || {
            let mut piece = vec![0; MOST_PAYLOAD];
            for () in requested {
                let length = input.read(&mut piece).unwrap_or(0);
                if let Ok(Some(outgoing)) = gate.lock().as_deref() {
                    _ = outgoing.send(Outgoing::Bytes(protocol::input(&piece[..length])));
                }
            }
        });
        Self { requests, outgoing }
    }

    fn ask(&self) {
        _ = self.requests.send(());
    }
}

impl Drop for Feeder {
    fn drop(&mut self) {
        _ = self.outgoing.lock().map(|mut outgoing| outgoing.take());
    }
}
