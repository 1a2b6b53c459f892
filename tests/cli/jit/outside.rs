//! To other processes, `cortune jit` looks like the program itself.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

use super::{ARM, HOST, OPTIMISED};
use crate::project::Project;
use crate::sshd::Sshd;

fn start(project: &Project, options: &str) -> Child {
    let mut command = project.command(format!("cortune jit app.bc {options}").trim_end());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0).spawn().unwrap()
}

#[test]
fn a_signal_arrives_once() {
    let source = r#"
        #include <signal.h>
        #include <unistd.h>
        volatile int count;
        void note(int signal) { count++; }
        int main(void) {
          signal(SIGTERM, note), signal(SIGUSR1, note);
          write(1, "ready\n", 6);
          while (count == 0) usleep(1000);
          usleep(50000);
          return count;
        }"#;
    let (sshd, project) = (Sshd::start(), Project::new().with("app.c", source));
    let board = format!("--board {}", super::board_behind(&sshd).display());
    for (target, options) in [(HOST, ""), (ARM, board.as_str())] {
        project.bitcode("app.c", &format!("{target} {OPTIMISED}"));
        for (signal, to_group) in [(libc::SIGUSR1, false), (libc::SIGTERM, true)] {
            let mut child = start(&project, options);
            let mut output = BufReader::new(child.stdout.take().unwrap());
            output.read_line(&mut String::new()).unwrap();
            let process = child.id().cast_signed();
            // SAFETY: the call takes plain numbers.
            unsafe { libc::kill(if to_group { -process } else { process }, signal) };
            assert_eq!(child.wait().unwrap().code(), Some(1), "{target}, signal {signal}");
        }
    }
}

#[test]
fn output_ends_when_the_program_closes_it() {
    let source = r#"
        #include <stdio.h>
        #include <unistd.h>
        int main(void) { alarm(20); puts("all"); fclose(stdout); return getchar(); }"#;
    let project = Project::new().with("app.c", source);
    project.bitcode("app.c", &format!("{HOST} {OPTIMISED}"));
    let (mut child, mut output) = (start(&project, ""), String::new());
    child.stdout.take().unwrap().read_to_string(&mut output).unwrap();
    child.stdin.take().unwrap().write_all(&[42]).unwrap();
    assert_eq!((output.as_str(), child.wait().unwrap().code()), ("all\n", Some(42)));
}
