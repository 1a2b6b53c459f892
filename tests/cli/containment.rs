//! Builds and measured programs cannot change the user's files, and all that they write is checked.

use std::os::unix::fs::symlink;

use cortune::compile::toolchain::llvm_tool;
use cortune::tune::store::read_summary;
use serde_json::{Value, json};

use crate::project::{LOOPS, Project};
use crate::sshd::Sshd;
use crate::support::output_of;

/// Writes the file that its argument names. Under `-Os` it is quick, and wrong there.
const WRITER: &str = r#"
#include <stdio.h>
int main(int argc, char **argv) {
  if (argc > 2 && !fopen(argv[1], "r")) return 1;
  FILE *out = fopen(argv[1], "w"), *temporary = tmpfile();
#ifndef __OPTIMIZE_SIZE__
  for (int i = 0; out && i < 50; i++) fprintf(out, "%d", i);
#endif
  puts(temporary ? "done" : "no room");
  return !temporary;
}
"#;
/// Fails if it finds anything but the user's own state, which it then changes.
const STATEFUL: &str = r#"
#include <stdio.h>
int main(int argc, char **argv) {
  FILE *state = fopen("data/state", "r+"), *above = fopen("../above", "r");
  if (!state || !above || getc(state) != 'a' || fopen("cache", "r")) return 1;
  rewind(state);
  putc('b', state);
  if (!fopen("cache", "w") || remove("victim") || !fopen(argv[1], "w")) return 2;
  for (volatile int i = 0; i < ROUNDS; i++) {}
}
"#;

fn experiment(project: &Project, more: Value) {
    let mut file = json!({"program": {"sources": "a.c"}, "space": {"settings": {"level": ["Os"]}}});
    file.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    project.write("e.yaml", file.to_string());
}

#[test]
fn a_build_reaches_nothing_through_a_link_or_an_absolute_path() {
    let project = Project::new().with("tree/a.c", LOOPS).with("big/app", "mine");
    symlink(project.path("big"), project.path("tree/out")).unwrap();
    let big = project.path("big").display().to_string();
    for (damage, binary) in [
        ("true".to_owned(), "out/app"),
        ("rm -f out/*".to_owned(), "app"),
        (format!("echo theirs >'{big}/app'"), "app"),
        (format!("mv '{big}' ."), "app"),
    ] {
        let build = format!("{damage}; $CC a.c -static -o {binary}");
        experiment(
            &project,
            json!({"program": {"folder": "tree", "build": build, "binary": binary}}),
        );
        let error = project.error_of("cortune tune e.yaml -j1");
        assert!(error.contains("can change nothing else"), "{damage}: {error}");
        assert_eq!(project.read("big/app"), b"mine");
    }
}

#[test]
fn a_wrong_file_is_seen_wherever_it_is_written_and_the_users_stays() {
    let (project, sshd) = (Project::new().with("a.c", WRITER).with("mine", "mine"), Sshd::start());
    let [mine, new] = ["mine", "new"].map(|name| project.path(name).display().to_string());
    for target in [json!("emulator"), json!(sshd.board("desk"))] {
        for args in [&["out.raw"][..], &["../out.raw"], &[&mine, "read first"], &[&new]] {
            let path = args[0];
            experiment(&project, json!({"workloads": {"args": args}, "targets": [target]}));
            project.run("cortune tune e.yaml -j1 --evaluations 1");
            let trial = read_summary(&project.path("e.db")).unwrap().trials.remove(1);
            let fault = trial.failure.unwrap_or_else(|| panic!("{path} on {target}"));
            assert!(fault.message.contains(path), "{path} on {target}: {}", fault.message);
            assert_eq!(project.read("mine"), b"mine");
            assert!(!project.path("new").exists() && !project.path("mine.cortune-kept").exists());
        }
    }
}

#[test]
fn a_change_that_cannot_be_contained_is_refused_until_the_user_allows_it() {
    let source = "#include <stdio.h>\nint main(int n, char **v) { remove(v[1]); puts(\"ok\"); }";
    let project = Project::new().with("a.c", source).with("open/mine", "mine");
    experiment(&project, json!({"workloads": {"args": [project.path("open/mine")]}}));
    let tune = "cortune tune e.yaml -j1 --evaluations 0";
    assert!(project.error_of(tune).contains("open/mine, which lies outside its scratch folder"));
    assert_eq!(project.read("open/mine"), b"mine");
    output_of(project.command(tune).env("CORTUNE_WRITABLE", project.path("open"))).unwrap();
    assert!(!project.path("open/mine").exists());
}

/// The error of a search whose program runs `body`. Its arguments are the absolute paths of a
/// folder, and of a new and an old file in it.
fn refusal_of(body: &str) -> String {
    let headers = "#include <dirent.h>\n#include <stdio.h>\n#include <stdlib.h>\n";
    let source = format!("{headers}int main(int n, char **v) {{ {body} puts(\"ok\"); }}");
    let project = Project::new().with("a.c", &source).with("data/mine", "mine");
    let paths = ["data", "data/new", "data/mine"].map(|name| project.path(name));
    experiment(&project, json!({"workloads": {"args": paths}}));
    let error = project.error_of("cortune tune e.yaml -j1 --evaluations 0");
    assert_eq!(project.read("data/mine"), b"mine");
    error
}

#[test]
fn a_shell_that_may_write_unseen_is_refused_until_the_outputs_are_named() {
    let body = r#"setenv("OUT", v[3], 1); system("exec 2>/dev/null; echo 1 >\"$OUT\"");"#;
    let error = refusal_of(body);
    assert!(error.contains("starts a program that is not for ARM"), "{error}");

    let source = r#"int system(const char *); int main(void) { return system("echo 1 >out"); }"#;
    Project::new().with("a.c", source).run("cortune tune a.c -j1 --evaluations 0 --check out");
}

#[test]
fn a_reproducer_leaves_the_users_file_alone() {
    let project = Project::new().with("a.c", WRITER).with("mine", "mine");
    let mine = project.path("mine");
    experiment(&project, json!({"workloads": {"args": [mine]}}));
    project.run("cortune tune e.yaml -j1 --evaluations 1");
    let trial = read_summary(&project.path("e.db")).unwrap().trials.remove(1);
    let folder = std::path::PathBuf::from(trial.failure.unwrap().reproducer.unwrap());
    project.run(&format!("sh {}/reproduce.sh", folder.display()));
    assert_eq!(project.read("mine"), b"mine");
    assert!(
        project
            .path("")
            .join(folder)
            .join("written/ROOT")
            .join(mine.strip_prefix("/").unwrap())
            .is_file()
    );
}

#[test]
fn what_a_stand_in_cannot_serve_is_refused() {
    for (call, name) in [("readdir(opendir(v[1]))", "data"), ("rename(v[2], v[3])", "data/new")] {
        let error = refusal_of(&format!(r#"fopen(v[2], "w"); {call};"#));
        assert!(error.contains(&format!("{name}, which lies outside")), "{call}: {error}");
    }
}

#[test]
fn explain_and_thresholds_start_each_run_afresh_and_leave_the_folder_alone() {
    let files = ["here/data/state", "here/victim", "above", "far/log"];
    let project = files.iter().fold(Project::new(), |project, name| project.with(name, "a"));
    project.write("here/a.c", STATEFUL);
    // As when the current folder is the root.
    symlink("/proc/self/task", project.path("here/proc")).unwrap();
    let run = |line: &str| {
        let mut command = project.command(line);
        output_of(command.current_dir(project.path("here"))).unwrap()
    };
    let log = project.path("far/log").display().to_string();
    let report = run(&format!("cortune explain a.c -DROUNDS=1000 --json - -- {log}"));
    let report: Value = serde_json::from_str(&report).unwrap();
    assert_eq!(report["warnings"], json!([]));
    assert!(report["rivals"][1]["cycles"].is_u64());

    let clang = llvm_tool("clang").unwrap();
    run(&format!("{} -O1 -c -emit-llvm -DROUNDS=300000000 a.c", clang.display()));
    run(&format!("cortune thresholds record a.bc -o ../recording.json -- {log}"));
    assert!(files.iter().all(|name| project.read(name) == b"a"));
    assert!(!project.path("here/cache").exists());
}
