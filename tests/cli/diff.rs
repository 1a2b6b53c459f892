//! `cortune diff`.

use serde_json::{Value, json};

use crate::project::Project;

/// The loops of `work` are on lines 6 and 8.
const PROGRAM: &str = "#include <stdio.h>
#include <stdlib.h>
unsigned in[1000], out[1000];
LINKAGE unsigned work(int n) {
  unsigned sum = 0;
  for (int i = 0; i < n; i++)
    out[i] = in[i] * 5 + 1;
  for (int i = 0; i < n; i++)
    sum = sum * 31 + out[n - 1 - i];
  return sum;
}
int main(int argc, char **argv) {
  if (argc < 2) return fputs(\"no count\\n\", stderr), 3;
  unsigned total = 0;
  for (int pass = 0; pass < 50; pass++) {
    in[pass] = pass;
    total ^= work(atoi(argv[1]));
  }
  printf(\"%u\\n\", total);
}
";
const APART: &str = "-DLINKAGE=__attribute__((noinline))";

/// `slow` is [`PROGRAM`] at `-O1`, and `fast` at `-O3`.
fn two_builds() -> Project {
    let project = Project::new().with("app.c", PROGRAM);
    project.run(&format!("clang -O1 -g -static -fuse-ld=lld {APART} app.c -o slow"));
    project.run(&format!("cortune cc -O3 -g -static {APART} app.c -o fast"));
    project
}

fn compare(project: &Project, arguments: &str) -> Value {
    serde_json::from_str(&project.run(&format!("cortune diff --json - {arguments}"))).unwrap()
}

/// The old and the new line of each loop that is in `work` in the new run.
fn lines_in_work(comparison: &Value) -> Value {
    let loops = comparison["loops"].as_array().unwrap().iter();
    let mut lines: Vec<_> = (loops.filter(|it| it["function"] == "work"))
        .map(|it| ["old", "new"].map(|side| it[side]["line"].as_u64()))
        .collect();
    lines.sort();
    json!(lines)
}

/// The exit status and the complaints.
fn verdict(project: &Project, arguments: &str) -> (i32, String) {
    let output = project.command(&format!("cortune diff {arguments}")).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn the_changes_of_functions_add_up_and_versions_of_a_loop_are_one() {
    let project = two_builds();
    let comparison = compare(&project, "slow fast -- 999");
    let [old, new] = ["old", "new"].map(|side| comparison[side]["cycles"].as_i64().unwrap());
    let functions = comparison["functions"].as_array().unwrap();
    assert_eq!(functions.iter().map(|it| it["change"].as_i64().unwrap()).sum::<i64>(), new - old);
    assert_eq!(functions[0]["function"], "work");
    assert_eq!(lines_in_work(&comparison), json!([[6, 6], [8, 8]]));
    assert_eq!(comparison["warnings"], json!([]));
    assert!(project.run("cortune diff slow fast -- 999").contains("work at app.c:6\n"));
}

#[test]
fn loops_are_followed_through_edits_and_inlining() {
    let project = two_builds();
    // Each edit puts another loop on the line of an old one.
    let added = "sum = 0;\n  for (int i = 1; i < n; i++)\n    in[i] ^= in[i - 1] >> 3;";
    project.write("added/app.c", PROGRAM.replacen("sum = 0;", added, 1));
    project.write("moved/app.c", format!("\n\n{PROGRAM}"));
    for (flags, expected) in [
        ("-O3 added/app.c", json!([[null, 6], [6, 8], [8, 10]])),
        ("-O3 moved/app.c", json!([[6, 8], [8, 10]])),
        ("-O1 moved/app.c", json!([[6, 8], [8, 10]])),
    ] {
        project.run(&format!("cortune cc -g -static {APART} {flags} -o edited"));
        assert_eq!(lines_in_work(&compare(&project, "fast edited -- 999")), expected, "{flags}");
    }
    project.run("clang -O1 -g -static -fuse-ld=lld -DLINKAGE=static app.c -o inlined");
    let text = project.run("cortune diff inlined fast -- 999");
    assert!(text.contains("work at app.c:6 (was in main at app.c:6)"), "{text}");
}

#[test]
fn thresholds_decide_the_status() {
    let project = two_builds();
    assert_eq!(verdict(&project, "fast slow -- 999"), (0, String::new()));
    assert_eq!(verdict(&project, "fast fast --threshold 0 --function-threshold 0 -- 999").0, 0);
    assert_eq!(verdict(&project, "fast slow --threshold 900% -- 999").0, 0);
    for (option, culprit) in [("--threshold 5%", "the program"), ("--function-threshold 5", "work")]
    {
        let (status, said) = verdict(&project, &format!("fast slow {option} -- 999"));
        assert!(status == 1 && said.contains(&format!("regression: {culprit} takes")), "{said}");
    }
}

#[test]
fn a_saved_run_stands_for_its_program_and_its_board() {
    let project = two_builds();
    for name in ["slow", "fast"] {
        project
            .run(&format!("cortune run --cpu cortex-a9 --profile --json {name}.json {name} 999"));
    }
    let live = compare(&project, "slow fast --cpu cortex-a9 -- 999");
    for arguments in ["slow.json fast.json", "slow.json fast -- 999"] {
        let saved = compare(&project, arguments);
        assert_eq!(saved["new"]["board"], "imx6");
        assert_eq!(saved["loops"][0], live["loops"][0], "{arguments}");
    }

    let mut former: Value = serde_json::from_slice(&project.read("slow.json")).unwrap();
    for found in former["profile"]["loops"].as_array_mut().unwrap() {
        found.as_object_mut().unwrap().remove("members").unwrap();
    }
    project.write("former.json", former.to_string());
    assert_eq!(compare(&project, "former.json fast.json")["loops"][0], live["loops"][0]);
}

#[test]
fn what_does_not_compare_is_trouble_and_never_a_pass() {
    let project = two_builds().with("other.json", "{}").with("later.json", r#"{"format": 9}"#);
    project.run("cortune run --json totals.json fast 999");
    for (arguments, cause) in [
        ("totals.json fast --threshold 1", "fast exited with status 3 (no count)"),
        ("totals.json fast --function-threshold 1 -- 999", "saved without --profile"),
        ("totals.json totals.json -- 999", "both runs are saved"),
        ("totals.json fast --json totals.json", "would replace the program or its input"),
        ("fast app.c", "app.c is neither a program nor a report"),
        ("fast other.json", "other.json is neither"),
        ("fast later.json", "needs a newer Cortune"),
        ("fast missing", "cannot read missing"),
        ("fast slow --threshold nan", "expected a percentage"),
    ] {
        let (status, said) = verdict(&project, arguments);
        assert!(status == 2 && said.contains(cause), "{arguments}: {said}");
    }
}

#[test]
fn a_threshold_needs_runs_of_one_board() {
    let project = two_builds();
    project.run("cortune run --cpu cortex-a9 --json a9.json fast 9");
    let line = "cortune diff a9.json fast --cpu cortex-a8";
    project.run(&format!("{line} -- 9"));
    let output = project.command(&format!("{line} --threshold 900% -- 9")).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
}
