//! Builds `agent.c` for a machine, once, into the user's cache.

use std::fs;

use anyhow::{Context, Result, bail};

use crate::target::helper;

const SOURCE: &str = include_str!("agent.c");
const FLAGS: [&str; 6] =
    ["-Os", "-s", "-static", "-D_FILE_OFFSET_BITS=64", "-fuse-ld=lld", "-Wl,--gc-sections"];

/// The agent for a machine that `uname -m` calls `machine`.
pub fn for_machine(machine: &str) -> Result<Vec<u8>> {
    let target = match machine {
        own if own == std::env::consts::ARCH => vec![],
        // A 64-bit board that can run our programs can run this one.
        arm if arm.starts_with("arm") || arm == "aarch64" => helper::arm_flags(),
        other => bail!("it is neither ARM nor like this machine, but {other}"),
    };
    let flags = target.iter().map(String::as_str).chain(FLAGS);
    let path = helper::build(SOURCE, &flags.collect::<Vec<_>>());
    Ok(fs::read(path.context("cannot build the program that measures there")?)?)
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::process::{Command, Stdio};

    use super::*;
    use crate::target::machine::protocol::{self, Job, Reply};
    use crate::target::{Ending, debian, emulator};

    #[test]
    fn the_agent_for_arm_speaks_the_protocol() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("agent");
        fs::write(&path, for_machine("armv7l").unwrap()).unwrap();
        debian::run(Command::new("chmod").arg("+x").arg(&path)).unwrap();
        let mut command = Command::new(emulator::path().unwrap());
        command.args(["-cpu", "cortex-a9,neon=off,vfp-d32=off"]).arg(path).current_dir(&folder);
        let mut agent = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();

        let job = Job {
            folder: ".",
            input_file: Some("/dev/null".into()),
            arguments: ["sh", "-c", "echo $KEY; exit 7"].map(Into::into).into(),
            variables: vec!["KEY=value".into()],
            ..Job::default()
        };
        agent.stdin.as_mut().unwrap().write_all(&protocol::start(&job).unwrap()).unwrap();
        let mut next = || Reply::read(agent.stdout.as_mut().unwrap()).unwrap();
        assert!(matches!(next(), Reply::Ready));
        assert!(matches!(next(), Reply::Stdout(bytes) if bytes == b"value\n"));
        assert!(matches!(next(), Reply::End(end) if end.ending == Ending::Exit(7)));
        assert!(agent.wait().unwrap().success());
    }
}
