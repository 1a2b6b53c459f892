//! Programs that replace themselves, leave children behind or outgrow the room for code.

use super::{ARM, HOST, OPTIMISED};
use crate::project::Project;
use crate::sshd::Sshd;

const AGAIN: &str = r#"
    #include <stdio.h>
    #include <stdlib.h>
    #include <unistd.h>
    int main(int count, char **words) {
      if (count > 2)
        return printf("%s %s %s %c\n", words[0], words[2], getenv("KEY"), getchar()), 9;
      chdir("/");
      execle("/proc/self/exe", "-second", "1", "--help", "3", "4", NULL, (char *[]){"KEY=value", NULL});
    }"#;

#[test]
fn a_program_can_execute_its_own_file() {
    let project = Project::new().with("app.c", AGAIN);
    for target in [HOST, ARM] {
        project.bitcode("app.c", &format!("{target} {OPTIMISED}"));
        let (found, _) = project.jit("--blocking", "");
        assert_eq!(found.stdout, "-second --help value s\n", "{target}: {found:?}");
        assert_eq!(found.status.code(), Some(9));
    }
}

#[test]
fn on_a_board_it_is_told_why_it_cannot() {
    let (sshd, project) = (Sshd::start(), Project::new().with("app.c", AGAIN));
    project.bitcode("app.c", &format!("{ARM} {OPTIMISED}"));
    // The stand-in's emulator must follow the call, as a board's kernel would.
    let driver = crate::support::compiler::cortune();
    let mut cache = std::ffi::OsString::from("CORTUNE_CACHE=");
    cache.push(cortune::config::cache::root().unwrap());
    let mut prefix = vec!["env".into(), cache.into(), driver];
    prefix.extend(["run", "--no-model", "--inherit-env"].map(Into::into));
    let board = sshd.board_with_prefix("bench", &prefix);
    let found = project.outcome(project.command("cortune jit app.bc --board").arg(board));
    assert!(found.stderr.contains("cannot execute its own file"), "{found:?}");
}

#[test]
fn a_loader_that_cannot_start_on_a_board_ends_the_run() {
    let (sshd, project) = (Sshd::start(), Project::new());
    project.bitcode("loops.c", ARM);
    let board = sshd.board_with_prefix("bench", &["false".into()]);
    let found = project.outcome(project.command("cortune jit app.bc --board").arg(board));
    assert!(found.stderr.contains("loader has gone"), "{found:?}");
}

/// `count` functions that each add their number to a sum, and a call of each, the last first.
fn functions_and_calls(count: usize) -> (String, String) {
    let function = |it| format!("__attribute__((noinline)) void f{it}(void) {{ sum += {it}; }}\n");
    let functions = format!("volatile int sum;\n{}", String::from_iter((0..count).map(function)));
    (functions, (0..count).rev().map(|it| format!("f{it}();")).collect())
}

/// The child's requests reach the loader after it has reported the program's end.
#[test]
fn a_child_gets_the_code_that_it_asks_for_as_its_parent_ends() {
    let (functions, calls) = functions_and_calls(1500);
    let source = format!(
        r#"#include <stdio.h>
           #include <unistd.h>
           {functions}
           int main(void) {{
             int ends[2];
             if (pipe(ends) || fork()) return 0;
             close(ends[1]), read(ends[0], ends, 1);
             {calls}
             printf("%d\n", sum);
           }}"#
    );
    let project = Project::new().with("app.c", source);
    project.bitcode("app.c", &format!("{HOST} -O1"));
    for _ in 0..3 {
        let (found, _) = project.jit("--thresholds never", "");
        assert_eq!(
            (found.status.code(), found.stdout.as_str()),
            (Some(0), "1124250\n"),
            "{found:?}"
        );
    }
}

/// Runs 100 functions, each of which is hot before the next starts, in `room` bytes for code.
fn run_cramped(room: usize) -> (Project, super::Outcome) {
    let (functions, calls) = functions_and_calls(100);
    let calls: String = calls.split_inclusive(';').map(|call| call.repeat(4)).collect();
    let source = format!(
        r#"#include <stdio.h>
           const char filler[(176 << 20) - {room}] = {{0}}, *volatile used = filler;
           {functions}
           __attribute__((optnone)) int main(void) {{ {calls} printf("%d\n", sum); }}"#
    );
    let project = Project::new().with("app.c", source);
    project.bitcode("app.c", &format!("{HOST} -O1"));
    let line = "cortune jit app.bc --blocking --thresholds 1,2 --json run.json";
    let outcome = project.outcome(&mut project.command(line));
    (project, outcome)
}

#[test]
fn optimised_code_leaves_room_for_first_calls() {
    let (project, found) = run_cramped(36_000);
    assert_eq!((found.status.code(), found.stdout.as_str()), (Some(0), "19800\n"), "{found:?}");
    assert!(String::from_utf8_lossy(&project.read("run.json")).contains("no memory is left"));
}

/// Its output ends only when no process holds it any more.
#[test]
fn a_program_whose_first_code_does_not_fit_is_stopped() {
    let (_, found) = run_cramped(14_000);
    assert_eq!((found.status.code(), found.stdout.as_str()), (Some(1), ""), "{found:?}");
    assert!(found.stderr.contains("no memory is left"), "{found:?}");
}
