//! `cortune best10`.

use std::path::Path;
use std::process::Stdio;

use cortune::config::best10::{SLOTS, Ten};
use cortune::config::experiment::Method;
use cortune::target::emulator;
use cortune::tune::best10::study::Study;
use serde_json::{Value, json};

use crate::project::{NOTES, Project};
use crate::sshd::{Sshd, wait_until};
use crate::support::repository;

/// Unrolling helps `long_sum` and hurts `short_sum`. Each run adds a byte to the file `LOG`.
const SUMS: &str = r#"
#include <stdio.h>
#define SUM(name, op) __attribute__((noinline)) unsigned name(const unsigned *in, int n) { \
  unsigned sum = 1; for (int i = 0; i < n; i++) sum = (sum op in[i]) * 3; return sum; }
SUM(long_sum, +)
SUM(short_sum, ^)
unsigned in[2000] = {1, 2, 3};
int main(int argc, char **argv) {
  unsigned sum = 0;
  for (int i = 0; i < 20; i++, in[0]++) sum += long_sum(in, 2000 - argc);
  for (int i = 0; i < CALLS; i++, in[0]++) sum += short_sum(in, argc);
  FILE *log = fopen(LOG, "a");
  if (log) fputc('.', log);
  printf("%u\n", sum);
}
"#;
const METHOD: &str = "
baseline: stock
objective: instructions
space: {settings: {options.unroll-runtime: [true], disable.loop-idiom: [true], level: [O1]}}
pools:
  - {name: guided, search: {strategy: guided}, budget: {evaluations: 4}}
  - {name: <merged>, of: guided, pipelines: [{instruction-set: thumb}], merges: 1}
";
const TRAIN: &str = "cortune best10 train training --test test --method method.yaml --json";

fn add_program(project: &Project, name: &str, calls: usize) {
    let log = project.path(NOTES).join("runs");
    std::fs::create_dir_all(project.path(NOTES)).unwrap();
    project.write(name, format!("#define CALLS {calls}\n#define LOG {log:?}\n{SUMS}"));
}

fn runs(project: &Project) -> usize {
    project.path(NOTES).join("runs").metadata().map_or(0, |file| file.len() as usize)
}

fn ten(pipelines: Value) -> String {
    json!({"baseline": "stock", "objective": "instructions", "pipelines": pipelines}).to_string()
}

fn apply(project: &Project, arguments: &str) -> Value {
    serde_json::from_str(&project.run(&format!("cortune best10 apply --json {arguments}"))).unwrap()
}

/// What `cortune cc` makes of `sums.c` with a pipeline.
fn measure(project: &Project, pipeline: &str, measure: &str) -> Option<f64> {
    project.run(&format!("cortune cc -O3 --pipeline={pipeline} sums.c -static -lm -o program"));
    project.run("cortune run --json run.json -- ./program");
    serde_json::from_slice::<Value>(&project.read("run.json")).unwrap()[measure].as_f64()
}

/// Where a program lies changes the C library's start by a few instructions.
#[track_caller]
fn assert_near(measured: Option<f64>, reported: &Value) {
    let ratio = measured.unwrap() / reported.as_f64().unwrap();
    assert!((ratio - 1.0).abs() < 0.002, "{measured:?} and {reported}");
}

#[test]
fn training_skips_unfit_programs_resumes_and_gives_a_ten_that_apply_takes() {
    let clock = "#include <stdio.h>\n#include <time.h>\n\
                 int main(void) { printf(\"%ld\", (long)time(0)); }";
    let project = Project::new()
        .with("method.yaml", METHOD)
        .with("training/broken.c", "int main(void) { return missing; }")
        .with("training/crashes.c", "int main(void) { __builtin_trap(); }")
        .with("training/clock.c", clock)
        .with("training/notes.txt", "not a program");
    for (name, calls) in [("training/a.c", 10), ("training/b.c", 500), ("test/sums.c", 100)] {
        add_program(&project, name, calls);
    }
    let mut command = project.command(TRAIN);
    let mut first = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the searches have begun", || runs(&project) > 7);
    first.kill().unwrap();
    first.wait().unwrap();

    let text = project.run(TRAIN);
    let study: Study = serde_json::from_str(&text).unwrap();
    assert_eq!(study.training, ["a.c", "b.c"]);
    let causes = ["broken.c does not build", "clock.c does not give the same", "crashes.c fails"];
    assert_eq!(study.skipped.len(), causes.len());
    assert!(study.skipped.iter().zip(causes).all(|(found, cause)| found.starts_with(cause)));
    let [guided, merged] = &study.pools[..] else { panic!("{text}") };
    assert!(guided.entries.iter().all(|it| !it.changes.contains_key("disable.loop-idiom")));
    assert_eq!(merged.entries.len(), guided.entries.len() + 2);
    let page = String::from_utf8(project.read("ten.html")).unwrap();
    assert!(!page.contains("<merged>") && page.contains("b.c: "));

    let before = runs(&project);
    assert_eq!(project.run(&format!("{TRAIN} -j1")), text);
    assert_eq!(runs(&project), before);

    let result = apply(&project, "test/sums.c --ten ten.yaml");
    let costs = ["baseline", "winner"].map(|it| result["training"][it]["instructions"].as_f64());
    let gain = (costs[0].unwrap() / costs[1].unwrap() - 1.0) * 100.0;
    assert!(gain > 10.0 && gain == merged.test.as_ref().unwrap().mean, "{result}");
}

#[test]
fn eleven_runs_hold_a_profile_and_a_mix_that_beats_every_whole_pipeline() {
    let project = Project::new();
    add_program(&project, "sums.c", 5000);
    let mut pipelines = vec![json!({"profile": true, "level": "Os"})];
    let unrolled = |count| json!({"options.unroll-runtime": true, "options.unroll-count": count});
    pipelines.extend((2..=SLOTS).map(unrolled));
    project.write("ten.yaml", ten(json!(pipelines)));

    let result = apply(&project, "sums.c --ten ten.yaml --per-function");
    assert_eq!(result["builds"], SLOTS + 1);
    assert!((1..=SLOTS + 1).contains(&runs(&project)));
    let (mix, wholes) = result["attempts"].as_array().unwrap().split_last().unwrap();
    assert!(mix["number"].is_null() && mix["settings"] == result["settings"], "{result}");
    assert!(wholes.iter().all(|whole| whole["gain"].as_f64() < mix["gain"].as_f64()));
    for (pipeline, role) in [("best.yaml", "winner"), ("stock", "baseline")] {
        let measured = measure(&project, pipeline, "instructions");
        assert_near(measured, &result["training"][role]["instructions"]);
    }
}

#[test]
fn losers_and_wrong_outputs_leave_the_baseline() {
    let project = Project::new().with("ten.yaml", ten(json!([{"level": "O0"}, {"level": "Os"}])));
    let slow_unless_for_size = "#ifndef __OPTIMIZE_SIZE__\n\
        for (volatile int i = 0; i < 9999; i++) {}\nputs(\"right\");\n#endif\n";
    project.write("sums.c", format!("#include <stdio.h>\nint main() {{\n{slow_unless_for_size}}}"));
    let result = apply(&project, "sums.c --ten ten.yaml");
    assert!(result["attempts"][0]["gain"].as_f64().unwrap() <= 0.0);
    assert_eq!(result["attempts"][1]["failure"]["kind"], "wrong output");
    assert_eq!((&result["trial"], &result["settings"]), (&json!(0), &json!([])));
    let winner = measure(&project, "best.yaml", "instructions");
    assert_eq!(winner, measure(&project, "stock", "instructions"));
}

#[test]
fn a_corpus_trains_on_a_board_by_the_papers_rule() {
    let (project, sshd) = (Project::new(), Sshd::start());
    add_program(&project, "sums.c", 10);
    let board = sshd.board_with_prefix("board", &[emulator::path().unwrap()]);
    let corpus = json!({"targets": [board], "training": [{"each": "sums*.c"}]});
    let method = "space: sequences\nselection: coverage\n\
                  pools: [{name: random, search: {strategy: random}, keep: 9}]";
    let project = project.with("corpus.yaml", corpus.to_string()).with("method.yaml", method);
    let line = "cortune best10 train corpus.yaml --method method.yaml --evaluations 2 --json";
    let study: Study = serde_json::from_str(&project.run(line)).unwrap();
    let entries = &study.pools[0].entries;
    assert!(!study.modelled && sshd.logins() == 1 && entries.len() == 2);
    assert!(entries.iter().all(|entry| entry.changes.len() == 40 && entry.gains[0].is_some()));
}

#[test]
fn faulty_input_is_refused_with_its_cause() {
    let (train, apply) = ("cortune best10 train", "cortune best10 apply p/a.c --ten f.yaml");
    let method = format!("{train} p --method f.yaml");
    let corpus = format!("{train} f.yaml");
    let eleven = format!("pipelines: [{}]", ["{lto: full}"; SLOTS + 1].join(","));
    let cases = [
        (apply, "pipelines:\n- options.unrol-count: 2", "f.yaml:2: unknown"),
        (apply, "pipelines:\n- attributes.noinline: true", "attributes"),
        (apply, &eleven, "more than ten"),
        (&format!("{apply} -o f.yaml"), "pipelines: []", "would replace"),
        (&method, "pools: [{name: a}]", "needs 'search'"),
        (&method, "pools: [{name: a, of: b}]", "unknown earlier pool 'b'"),
        (&method, "pools: [{name: a, search: {density: 2}}]", "density must be"),
        (&corpus, "", "no programs"),
        (&corpus, "training: [{each: q/*.c}]", "no file matches"),
        (&corpus, "training: [{each: p/*.c}]\ntest: [{each: p/a.c}]", "both a training and a test"),
        (&format!("{corpus} -- 3"), "training: [{each: p/a.c}]", "put those there"),
        (&format!("{train} p -o p/a.c"), "", "would replace"),
        (&format!("{train} ."), "", "holds no C or C++ file"),
    ];
    for (line, file, cause) in cases {
        let project = Project::new().with("p/a.c", "int main() {}").with("f.yaml", file);
        std::fs::remove_file(project.path("loops.c")).unwrap();
        let output = project.command(line).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && message.contains(cause), "{line} {file}: {message}");
    }
}

#[test]
fn the_shipped_files_are_sound() {
    for method in glob::glob(&repository("configs/best10/methods/*").to_string_lossy()).unwrap() {
        Method::load(&method.unwrap()).unwrap();
    }
    for name in ["cortex-a8", "cortex-a9", "stock"] {
        assert_eq!(Ten::load(Path::new(name)).unwrap().pipelines.len(), SLOTS);
    }
}
