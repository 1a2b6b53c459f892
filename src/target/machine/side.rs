//! Runs a program on a board with three more pipes to us, beside its own streams.
//!
//! They are named pipes there, which a second connection serves.

use std::ffi::OsString;
use std::io::{IsTerminal, PipeReader, PipeWriter};
use std::thread;

use anyhow::Result;

use super::Session;
use super::link::{Link, Streams};
use super::protocol::Job;
use crate::config::ssh::Ssh;
use crate::target::Run;

const MAKE: &str = r#"mkfifo 7 8 9 && printf %s "$PWD""#;
/// It ends with the program's two outputs, so that a reader of either learns of a failed start.
const SERVE: &str = r#"cd "$1" || exit; exec 3<&0; cat <&3 >7 & cat 8 & cat 9 >&2; wait $!"#;
const ATTACH: &str = r#"exec "$@" 7<../7 8>../8 9>../9"#;

/// The far ends of pipes. On a board they are the descriptors 7, 8 and 9.
pub struct SidePipes {
    pub input: PipeReader,
    pub outputs: [PipeWriter; 2],
}

/// Returns when the program has ended and its output has passed through.
pub fn run_with_side_pipes(board: &str, ssh: &Ssh, run: &Run, pipes: SidePipes) -> Result<()> {
    let may_ask = std::io::stderr().is_terminal();
    let mut session = Session::open(board, Some(ssh), may_ask)?;
    let mut side = Link::open(board, Some(ssh), may_ask)?;
    let folder = session.chore(MAKE, &[], Vec::new())?.unwrap_or_default();
    let serve = ["sh", "-c", SERVE, "sh", &String::from_utf8_lossy(&folder)].map(OsString::from);
    let serve =
        Job { folder: ".", arguments: serve.into(), inherits_environment: true, ..Job::default() };

    let prefix = ["sh", "-c", ATTACH, "sh"].map(String::from).into_iter().chain(ssh.prefix.clone());
    let (job, inputs) = session.prepare(run, &prefix.collect::<Vec<_>>())?;
    thread::spawn(move || side.run(&serve, Streams::Pipes(pipes)).map(drop));
    session.run_once(run, &job, &inputs).map(drop)
}
