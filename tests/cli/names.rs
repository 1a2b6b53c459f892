//! File names that are not UTF-8 work, or are refused by name.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use crate::project::{LOOPS, LOOPS_OUTPUT, Project};
use crate::support::output_of;

fn latin1(name: &[u8]) -> &OsStr {
    OsStr::from_bytes(name)
}

#[track_caller]
fn is_refused(command: &mut Command) {
    let output = command.output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && said.contains(r"caf\xE9"), "{command:?}: {said}");
    assert!(said.contains("is not UTF-8") && said.lines().count() == 1, "{said}");
}

#[test]
fn such_a_source_is_compiled_and_run_but_not_tuned_or_explained() {
    let (project, source, program) = (Project::new(), latin1(b"caf\xe9.c"), latin1(b"caf\xe9"));
    fs::write(project.path("").join(source), LOOPS).unwrap();
    output_of(project.command("cortune cc -O2 -g -o").args([program, source])).unwrap();
    assert_eq!(output_of(project.command("cortune run").arg(program)).unwrap(), LOOPS_OUTPUT);
    is_refused(project.command("cortune run --profile").arg(program));
    for command in ["explain", "tune", "best10 apply"] {
        is_refused(project.command(&format!("cortune {command}")).arg(source));
    }
    project.write("all.yaml", "program: {sources: ['*.c']}\n");
    is_refused(&mut project.command("cortune tune all.yaml"));
}

#[test]
fn such_a_folder_is_refused() {
    let project = Project::new();
    let folder = project.path("").join(latin1(b"caf\xe9"));
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("loops.c"), LOOPS).unwrap();
    for command in ["explain", "tune"] {
        is_refused(project.command(&format!("cortune {command} loops.c")).current_dir(&folder));
    }
}

#[test]
fn such_a_header_is_explained() {
    let project = Project::new().with("app.c", b"#include \"caf\xe9.h\"\n");
    fs::write(project.path("").join(latin1(b"caf\xe9.h")), LOOPS).unwrap();
    assert!(project.run("cortune explain --no-compare app.c --html app.html").contains("cycles"));
}
