//! `cortune run` follows a program into the ARM programs that it starts.

use serde_json::Value;

use crate::project::Project;

/// The first argument picks a way to start the worker, which takes two million instructions.
const STARTER: &str = r#"
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
int main(int argc, char **argv) {
#define IF(name) if (strcmp(argv[1], name) == 0)
  char *words[] = {"-name", "work", "-s", 0}, *variables[] = {"KEY=value", 0};
  int status = 0, child;
  IF("work") {
    int left = 1000000;
    __asm__ volatile("1: subs %0, %0, #1\n bne 1b" : "+r"(left) : : "cc");
    printf("%s %s %s %s\n", argv[0], argv[2], getenv("KEY"), getenv("LD_PRELOAD") ?: "clean");
    return 7;
  }
  IF("self") execve("/proc/self/exe", words, variables);
  IF("other") execve("dynamic", words, variables);
  IF("descriptor") fexecve(open("dynamic", O_RDONLY | O_CLOEXEC), words, variables);
  IF("spawn") { posix_spawn(&child, "dynamic", 0, 0, words, variables); wait(&status); }
  IF("shell") status = system("KEY=value ./dynamic work -s");
  IF("tools") status = system("env KEY=value timeout 60 ./dynamic work -s");
  IF("forbidden") { execve("unrunnable", words, variables); return errno == EACCES ? 0 : 1; }
  return WEXITSTATUS(status);
}
"#;

fn starter() -> Project {
    let project = Project::new().with("app.c", STARTER);
    project.run("clang -O1 -static app.c -o app");
    project.run("clang -O1 app.c -o dynamic");
    project
}

#[test]
fn every_way_to_start_an_arm_program_runs_and_counts_it() {
    let project = starter();
    let direct = ["self", "other", "descriptor", "spawn"].map(|way| (way, "-name"));
    for (way, name) in direct.into_iter().chain(["shell", "tools"].map(|way| (way, "./dynamic"))) {
        for option in ["--no-model", "--json=out.json"] {
            let line = format!("cortune run --env PATH {option} ./app {way}");
            let output = project.command(&line).output().unwrap();
            assert_eq!(output.status.code(), Some(7), "{line}: {output:?}");
            assert_eq!(output.stdout, format!("{name} -s value clean\n").as_bytes(), "{line}");
        }
        let report: Value = serde_json::from_slice(&project.read("out.json")).unwrap();
        assert_eq!(report["instructions"].as_u64().unwrap() / 1_000_000, 2, "{way}");
        let is_alone = ["self", "other", "descriptor"].contains(&way);
        assert_eq!(report["warnings"].as_array().unwrap().is_empty(), is_alone, "{report}");
    }
}

#[test]
fn a_program_that_may_not_be_run_is_refused_as_usual() {
    let project = starter();
    project.write("unrunnable", project.read("app"));
    project.run("cortune run ./app forbidden");
}
