//! `cortune tune`, `reduce` and `rank`.

use std::process::Stdio;
use std::time::Duration;

use cortune::tune::store::read_summary;
use cortune::tune::summary::{Ranked, Summary, Trial, Verdict};

use crate::project::Project;
use crate::support::output_of;

/// A loop that NEON and unrolling speed up.
const SUM: &str = r#"
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) int total(const short *in, int n) { int sum = 0; for (int i = 0; i < n; i++) sum += in[i]; return sum; }
short in[1000] = {1, 2, 3};
int main(int argc, char **argv) {
  int sum = 0;
  assert(argc == 3);
  for (int i = atoi(argv[2]); i--; in[0]++) sum += total(in, atoi(argv[1]));
  printf("%d\n", sum);
}
"#;
/// Leaves the tuner something to find.
const SLOW: &str = "extends: default\ndisable: [all, loop-vectorize, loop-unroll]\n";
const SPACE: &str = "
settings:
  disable.cortune-vectorize: [false]
  disable.cortune-unroll: [false]
  disable.tailcallelim: [true]
  disable.cortune-round: [false]
  instruction-set: [thumb]
  parameters.cortune-states.max-growth: [10, 20]
";
const TUNE: &str = "cortune tune sum.c --baseline slow.yaml --space space.yaml";
const ARGS: &str = "-- 1000 20";

fn project() -> Project {
    Project::new().with("sum.c", SUM).with("slow.yaml", SLOW).with("space.yaml", SPACE)
}

fn summary(project: &Project, store: &str) -> Summary {
    read_summary(&project.path(store)).unwrap()
}

/// All but the times.
fn trials(project: &Project, store: &str) -> Vec<Trial> {
    summary(project, store).trials.into_iter().map(|it| Trial { elapsed: 0.0, ..it }).collect()
}

fn messages(project: &Project, line: &str) -> String {
    String::from_utf8_lossy(&project.command(line).output().unwrap().stderr).into_owned()
}

#[test]
fn the_winner_rebuilds_exactly_and_reduces_to_what_matters() {
    let project = project();
    let verdict: Verdict =
        serde_json::from_str(&project.run(&format!("{TUNE} --evaluations 10 --json {ARGS}")))
            .unwrap();
    let cycles = verdict.training.winner.cycles.unwrap();
    assert!(cycles * 1.2 < verdict.training.baseline.cycles.unwrap());

    // The C library scans the program's name, so it must be the one that candidates have.
    let build = || {
        project.run("cortune cc -O3 --pipeline=best.yaml sum.c -static -lm -o program");
        project.read("program")
    };
    let (binary, pipeline) = (build(), project.read("best.yaml"));
    project.run(&format!("cortune run --json run.json -- ./program {}", &ARGS[3..]));
    let run: serde_json::Value = serde_json::from_slice(&project.read("run.json")).unwrap();
    assert_eq!(run["cycles"].as_f64(), Some(cycles));

    project.run("cortune reduce -j1");
    assert!(project.read("best.yaml").len() < pipeline.len());
    assert!(build() == binary);

    let ranking: Vec<Ranked> =
        serde_json::from_str(&project.run("cortune rank -j2 --json")).unwrap();
    assert!(
        ranking[0].essential && ranking[0].setting.contains("cortune-vectorize"),
        "{ranking:?}"
    );
    assert!(ranking.iter().all(|row| !row.setting.contains("states")));
    assert_eq!(summary(&project, "cortune.db").ranking, ranking);

    project.write("sum.c", SUM.replace("{1, 2, 3}", "{4}"));
    assert!(messages(&project, "cortune rank").contains("sum.c"));
    let fresh = messages(&project, &format!("{TUNE} --evaluations 1 {ARGS}"));
    assert!(fresh.contains("starting afresh") && fresh.contains("sum.c"), "{fresh}");
    assert_eq!(summary(&project, "cortune.db").trials.len(), 2);
}

#[test]
fn neither_workers_nor_interruptions_change_the_result() {
    let project = project();
    let tune = |name, workers| {
        format!("{TUNE} --evaluations 14 -j {workers} --db {name}.db -o {name}.yaml {ARGS}")
    };
    project.run(&tune("calm", 1));

    for (signal, trials_first) in [(libc::SIGKILL, 2), (libc::SIGINT, 6)] {
        let mut command = project.command(&tune("rough", 3));
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let stored = || read_summary(&project.path("rough.db")).map_or(0, |it| it.trials.len());
        while stored() < trials_first {
            assert!(child.try_wait().unwrap().is_none_or(|status| status.success()));
            std::thread::sleep(Duration::from_millis(10));
        }
        project.run(&format!("kill -{signal} {}", child.id()));
        child.wait().unwrap();
        assert!(stored() >= trials_first);
    }
    assert!(project.run("cortune reduce rough.db -o early.yaml").contains("cortune-vectorize"));
    assert!(messages(&project, &tune("rough", 2)).contains("resuming after"));
    assert_eq!(trials(&project, "rough.db"), trials(&project, "calm.db"));
    assert_eq!(project.read("rough.yaml"), project.read("calm.yaml"));
}

#[test]
fn a_wrong_candidate_is_recorded_with_a_reproducer_and_never_wins() {
    let source = "#include <stdio.h>\nint main(void) {\n#ifdef __OPTIMIZE_SIZE__\n  puts(\"quick\");\n\
                  #else\n  for (int i = 0; i < 50; i++) printf(\"%d\", i);\n#endif\n}\n";
    let project = Project::new().with("a.c", source).with("s.yaml", "settings: {level: [Os]}");
    assert!(
        project.run("cortune tune a.c --space s.yaml").contains("No candidate beat the baseline")
    );
    let summary = summary(&project, "cortune.db");
    let fault = summary.trials[1].failure.as_ref().unwrap();
    assert_eq!((fault.kind.as_str(), summary.best), ("wrong output", Some(0)));
    let script = format!("sh {}/reproduce.sh", fault.reproducer.as_ref().unwrap());
    assert!(project.run(&script).contains("quick"));
}

#[test]
fn a_winner_that_loses_on_the_held_out_workload_is_passed_over() {
    let source = "#include <stdio.h>\nint main(int argc, char **argv) {\n#ifdef __OPTIMIZE_SIZE__\n  \
                  argc = 3 - argc;\n#endif\n  for (volatile int i = 0; i < 9999 / argc; i++);\n  puts(\"\");\n}\n";
    let project = Project::new().with("a.c", source).with("s.yaml", "settings: {level: [Os]}");
    let result = project.run("cortune tune a.c --space s.yaml --held-out other");
    assert!(result.contains("to the baseline on the held-out workloads"), "{result}");
    let summary = summary(&project, "cortune.db");
    assert_eq!((summary.best, summary.verdict.unwrap().trial), (Some(1), 0));
}

#[test]
fn several_objectives_give_a_pipeline_for_each_point_of_the_front() {
    let project = project();
    project.run(&format!("{TUNE} --evaluations 10 --objective cycles,size {ARGS}"));
    let front = summary(&project, "cortune.db").front;
    assert!(front.len() > 1);
    assert!(
        front
            .iter()
            .all(|number| project.path(&format!("best.front/trial-{number}.yaml")).exists())
    );
}

#[test]
fn an_argument_that_names_a_file_is_an_input() {
    let source = "#include <stdio.h>\nint main(int n, char **v) { FILE *f = fopen(v[1], \"r+\");\n\
                  if (!f || getc(f) != 'x') return 1; rewind(f); putc('y', f); puts(\"ok\"); }\n";
    let project = Project::new().with("a.c", source).with("data/in.txt", "x");
    project.run("cortune tune a.c --evaluations 0 -- data/in.txt");
    assert_eq!(project.read("data/in.txt"), b"x");
}

#[test]
fn refuses_what_cannot_be_tuned_or_would_be_lost() {
    let project =
        project().with("bad.c", "int main(void) { return 3; }").with("notes.db", "some notes");
    project.write("silent.c", "#include <stdio.h>\nint main(void) { fopen(\"empty\", \"w\"); }");
    let cases = [
        ("tune none.c", "cannot read none.c"),
        ("tune bad.c", "exited with status 3"),
        ("tune silent.c", "gives no output"),
        ("best10 apply silent.c", "gives no output"),
        ("tune sum.c -o sum.c", "would replace"),
        ("tune sum.c --db notes.db", "notes.db: file is not a database"),
        ("tune slow.yaml -- 1", "put those there"),
        ("reduce none.db", "cannot read none.db"),
    ];
    for (line, message) in cases {
        let error = output_of(&mut project.command(&format!("cortune {line}"))).unwrap_err();
        assert!(error.to_string().contains(message), "{line}: {error}");
    }
    assert_eq!(project.read("notes.db"), b"some notes");
}

#[test]
fn a_winner_replaces_only_a_pipeline_and_only_a_named_or_tuned_one() {
    let files = [
        ("best.yaml", "level: O2\n"),
        ("ten.yaml", "pipelines: [{level: O2}]\n"),
        ("size.h", "#define SIZE 4\n"),
        ("e.yaml", "program: {sources: loops.c}\nbudget: {evaluations: 0}\n"),
    ];
    let project = files.iter().fold(Project::new(), |project, (name, it)| project.with(name, it));
    project.run("cortune tune e.yaml");
    for (line, message) in [
        ("tune loops.c", "no search wrote best.yaml"),
        ("best10 apply loops.c --ten ten.yaml", "no search wrote best.yaml"),
        ("best10 train .", "no training wrote"),
        ("tune loops.c -o size.h", "not a pipeline"),
        ("reduce e.yaml -o e.yaml", "not a pipeline"),
    ] {
        let error = messages(&project, &format!("cortune {line}"));
        assert!(error.contains(message), "{line}: {error}");
    }
    assert!(files.iter().all(|(name, text)| project.read(name) == text.as_bytes()));
    project.run("cortune reduce e.yaml -o best.yaml");
    assert_eq!(project.read("best.yaml"), project.read("e.best.yaml"));
}

#[test]
fn files_are_checked_without_being_named() {
    let source = "#include <stdio.h>\nint main(void) {\n  FILE *out = fopen(\"out.raw\", \"w\");\n\
                  #ifndef __OPTIMIZE_SIZE__\n  for (int i = 0; i < 50; i++) fprintf(out, \"%d\", i);\n#endif\n}\n";
    let project = Project::new().with("a.c", source).with("s.yaml", "settings: {level: [Os]}");
    assert!(!messages(&project, "cortune tune a.c --space s.yaml").contains("warning"));
    let checked = summary(&project, "cortune.db");
    assert!(checked.trials[1].failure.as_ref().unwrap().message.contains("out.raw"));

    project.run("cortune tune a.c --space s.yaml --check -");
    assert_eq!(summary(&project, "cortune.db").best, Some(1));
}

#[test]
fn a_changed_library_is_noticed() {
    let project = Project::new().with("a.c", "int f(void);\nint main(void) { return !f(); }");
    let tune = |value| {
        project.write("f.c", format!("int f(void) {{ return {value}; }}"));
        project.run("cortune cc -c f.c");
        messages(&project, "cortune tune a.c --flag -Wl,f.o --check - --evaluations 0")
    };
    assert!(!tune(1).contains("afresh"));
    assert!(tune(2).contains("afresh"));
}

#[test]
fn the_printed_command_builds_what_was_measured() {
    let source = "#include <stdio.h>\nint main(void) { puts(__FILE__); }";
    let experiment = "cpu: cortex-a9\nprogram: {sources: -a.c}\nbudget: {evaluations: 0}";
    let project = Project::new().with("it's é/-a.c", source).with("it's é/e.yaml", experiment);
    let printed = output_of(project.command("cortune tune").arg("it's é/e.yaml")).unwrap();
    let command = format!("{} -o ../program", printed.lines().last().unwrap());
    output_of(project.command("sh -ec").arg(command)).unwrap();

    project.run("cortune run --cpu cortex-a9 --json run.json -- ./program");
    let run: serde_json::Value = serde_json::from_slice(&project.read("run.json")).unwrap();
    let measured = summary(&project, "e.db").verdict.unwrap().training.winner;
    assert_eq!(run["cycles"].as_f64(), measured.cycles);
}

#[test]
fn an_edit_during_a_search_stops_it_and_blames_no_candidate() {
    // The build makes the edit, once it meets the only candidate.
    let project = Project::new()
        .with("src/a.c", "#include <stdio.h>\nint main(void) { putchar(getchar()); }");
    let edit = format!("echo b >{}", project.path("in.txt").display());
    let build = format!(
        "$CC -r a.c -o a.o; $CC -static a.o -o a; ! $CC -dM -E a.c | grep -q OPTIMIZE_SIZE || {edit}"
    );
    let experiment = serde_json::json!({
        "program": {"folder": "src", "build": build, "binary": "a"},
        "workloads": {"stdin": "in.txt"},
        "space": {"settings": {"level": ["Os"]}},
    });
    let project = project.with("in.txt", "a").with("e.yaml", experiment.to_string());
    let mut tune = project.command("cortune tune e.yaml");
    let error = output_of(tune.env("CORTUNE_WRITABLE", project.path(""))).unwrap_err().to_string();
    assert!(error.contains("in.txt has changed"), "{error}");
    assert_eq!(summary(&project, "e.db").trials.len(), 1);
}

#[test]
fn takes_folders_of_headers_and_macros_as_a_compiler_does() {
    let project = Project::new()
        .with("include/status.h", "enum { status = STATUS };")
        .with("a.c", "#include <status.h>\nint main() { return status; }");
    let printed = project.run("cortune tune a.c -Iinclude -D STATUS=0 --check - --evaluations 0");
    assert!(printed.contains("-Iinclude") && printed.contains("-DSTATUS=0"), "{printed}");
}
