//! No wrong build is offered, and no gain reported that is not there.

use std::fs::File;
use std::process::Stdio;

use cortune::tune::store::read_summary;
use serde_json::json;

use crate::project::Project;
use crate::sshd::wait_until;
use crate::support::{files, output_of};

const SMALL: &str = "settings: {level: [Os]}";
const SUMS_INPUT: &str = r#"
#include <stdio.h>
int main(void) { unsigned sum = 0; for (int c; (c = getchar()) != EOF;) sum = sum * 33 + c; printf("%u\n", sum); }
"#;

#[test]
fn a_point_of_the_front_must_pass_the_held_out_check() {
    let source = "#include <stdio.h>\nint main(int argc, char **argv) {\n#ifdef __OPTIMIZE_SIZE__\n  \
                  puts(argc > 1 ? \"wrong\" : \"1\");\n#else\n  printf(\"%d\\n\", argc);\n#endif\n}\n";
    let project = Project::new().with("a.c", source).with("s.yaml", SMALL);
    let tune = "cortune tune a.c -j1 --space s.yaml --objective size,cycles";
    project.run(tune);
    assert!(project.path("best.front/trial-1.yaml").exists());

    project.run(&format!("{tune} --held-out other"));
    assert_eq!(files(&project.path("best.front"), "*"), [project.path("best.front/trial-0.yaml")]);
    let summary = read_summary(&project.path("cortune.db")).unwrap();
    assert_eq!((summary.front, summary.best), (vec![0], Some(0)));
    assert_eq!(summary.trials[1].failure.as_ref().unwrap().kind, "wrong output");
}

/// Starts a search that has far to go, and calls `edit` once it has a result.
fn edit_during_search(project: &Project, program: serde_json::Value, edit: impl Fn()) -> String {
    project.write("e.yaml", json!({"program": program, "drafts": false}).to_string());
    let mut command = project.command("cortune tune e.yaml -j1 --evaluations 6");
    let tuner = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let has_begun = || read_summary(&project.path("e.db")).is_ok_and(|it| !it.trials.is_empty());
    wait_until("the search has begun", has_begun);
    edit();
    String::from_utf8_lossy(&tuner.wait_with_output().unwrap().stderr).into_owned()
}

fn with_header(folder: &str) -> Project {
    let source = "#include <stdio.h>\n#include <it's.h>\nint main(void) { puts(TEXT); }";
    Project::new().with("src/a.c", source).with(&format!("{folder}/it's.h"), "#define TEXT \"a\"")
}

#[test]
fn an_edited_header_stops_a_search_even_if_the_edit_is_undone() {
    let project = with_header("my headers");
    let flag = format!("-I{}", project.path("my headers").display());
    let build = "$CC -r a.c -o a.o; $CC -static a.o -o a";
    for program in [
        json!({"sources": "src/a.c", "flags": [flag]}),
        json!({"folder": "src", "build": build, "binary": "a", "flags": [flag]}),
    ] {
        files(&project.path(""), "e.db*").iter().for_each(|it| std::fs::remove_file(it).unwrap());
        let error = edit_during_search(&project, program, || {
            project.write("my headers/it's.h", "#define TEXT \"b\"");
            project.write("my headers/it's.h", "#define TEXT \"a\"");
        });
        assert!(error.contains("it's.h has changed"), "{error}");
        let trials = read_summary(&project.path("e.db")).unwrap().trials;
        assert!(trials.iter().all(|trial| trial.failure.is_none()));
    }
}

#[test]
fn a_project_is_built_from_a_snapshot() {
    let project =
        with_header("src").with("src/make.sh", "$CC -I. -r a.c -o a.o; $CC -static a.o -o a");
    let program = json!({"folder": "src", "build": "sh make.sh", "binary": "a"});
    let messages = edit_during_search(&project, program, || {
        project.write("src/it's.h", "#error edited");
        project.write("src/make.sh", "exit 1");
    });
    let summary = read_summary(&project.path("e.db")).unwrap();
    assert!(summary.verdict.is_some_and(|it| it.notes.is_empty()), "{messages}");
    assert!(summary.trials.iter().all(|trial| trial.failure.is_none()));
}

#[test]
fn counts_that_do_not_repeat_are_repeated_and_warned_of() {
    let source = "#include <stdio.h>\n#include <sys/random.h>\nint main(void) {\n  \
                  unsigned short rounds;\n  getrandom(&rounds, 2, 0);\n  \
                  for (volatile int i = 0; i < rounds; i++) {}\n  puts(\"ok\");\n}\n";
    let project = Project::new()
        .with("a.c", source)
        .with("s.yaml", SMALL)
        .with("ten.yaml", "pipelines: [{level: Os}]");
    // Two runs can be close by chance, but not under all three commands.
    let mut warned = 0;
    for line in ["tune a.c -j1 --space s.yaml", "best10 apply a.c --ten ten.yaml", "explain a.c"] {
        let output = project.command(&format!("cortune {line}")).output().unwrap();
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success(), "{line}: {said}");
        warned += usize::from(said.contains("runs differ by"));
    }
    assert!(warned >= 2);
}

#[test]
fn the_warnings_of_a_run_reach_the_tuner() {
    let source = "#include <stdio.h>\n#include <sys/wait.h>\n#include <unistd.h>\n\
                  int main(void) { if (!fork()) _exit(0); wait(0); puts(\"ok\"); }";
    let project = Project::new().with("a.c", source).with("ten.yaml", "pipelines: []");
    for line in ["tune a.c --evaluations 0", "best10 apply a.c --ten ten.yaml"] {
        let output = project.command(&format!("cortune {line} -j1")).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(said.contains("warning: a on its arguments: counts are sums"), "{line}: {said}");
    }
}

#[test]
fn standard_input_is_used_or_refused() {
    let project = Project::new().with("a.c", SUMS_INPUT).with("in.txt", "some text ".repeat(99));
    let with_input = |line: &str| {
        output_of(project.command(line).stdin(File::open(project.path("in.txt")).unwrap()))
    };
    let explain = "cortune explain a.c --no-compare";
    assert_eq!(with_input(explain).unwrap(), project.run(&format!("{explain} --stdin in.txt")));
    for line in ["cortune tune a.c -j1", "cortune best10 apply a.c -j1"] {
        assert!(with_input(line).unwrap_err().to_string().contains("--stdin"), "{line}");
    }
    with_input("cortune tune loops.c -j1 --evaluations 0").unwrap();
    project.run("cortune tune a.c -j1 --evaluations 0");
}
