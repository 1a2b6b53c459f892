//! `cortune thresholds`.

use std::fs::{self, File};

use cortune::compile::toolchain::llvm_tool;
use cortune::config::tiers::{Derived, Thresholds};
use cortune::config::yaml::Document;
use cortune::tier::threshold::recording::Recording;
use serde_json::Value;

use crate::project::Project;
use crate::support::{files, output_of, repository};

/// Fails unless its standard input gives it the rounds.
const SPIN: &str = r#"
#include <stdio.h>
__attribute__((noinline)) unsigned mix(unsigned x) { return x / (x % 7 + 3) * 2654435761u + 1; }
int main(void) {
  unsigned rounds, x = 1;
  if (scanf("%u", &rounds) != 1) return fputs("no rounds\n", stderr), 3;
  while (rounds--) x = mix(x);
  printf("%u\n", x);
}
"#;

fn with_bitcode() -> Project {
    let project = Project::new().with("spin.c", SPIN);
    project.run(&format!("{} -O1 -c -emit-llvm spin.c", llvm_tool("clang").unwrap().display()));
    project
}

#[test]
fn recordings_give_thresholds_that_the_jit_takes() {
    let project = with_bitcode();
    let record = |name: &str, rounds: u64| {
        project.write("rounds", rounds.to_string());
        let mut command = project.command(&format!("cortune thresholds record spin.bc -o {name}"));
        let printed = output_of(command.stdin(File::open(project.path("rounds")).unwrap()));
        assert_eq!(printed.unwrap(), "");
        let recording = Recording::read(&project.path(name)).unwrap();
        assert_eq!(recording.counters[0].runs, rounds);
        recording
    };
    assert!(record("<short>.json", 50).timing.is_none());
    assert!(record("long.json", 30_000_000).timing.is_some());
    assert!(project.error_of("cortune thresholds derive <short>.json").contains("long enough"));

    // What follows must not depend on this machine's speed.
    let mut long: Value = serde_json::from_slice(&project.read("long.json")).unwrap();
    long["timing"]["run_seconds"] = serde_json::json!([90.0, 50.0, 30.0]);
    project.write("long.json", long.to_string());

    let derive = "cortune thresholds derive <short>.json long.json";
    let printed = project.run(&format!("{derive} -o out.yaml --html out.html"));
    let derived: Derived = Document::read(&project.path("out.yaml")).unwrap().parse().unwrap();
    let pairs = printed.lines().map(|line| line.split_whitespace().nth(2).unwrap().parse());
    let pairs: Vec<Thresholds> = pairs.map(Result::unwrap).collect();
    assert_eq!(pairs, [derived.background, derived.blocking]);
    assert!(derived.blocking.0[0].is_some(), "the long run is worth optimising");

    let page = String::from_utf8(project.read("out.html")).unwrap();
    assert!(page.contains("<svg") && page.contains("chosen") && !page.contains("<short>"));
    let json: Value = serde_json::from_str(&project.run(&format!("{derive} --json"))).unwrap();
    assert_eq!(json["blocking"]["thresholds"], serde_json::to_value(derived.blocking).unwrap());
}

#[test]
fn a_run_that_fails_is_not_recorded() {
    let project = with_bitcode();
    let error = project.error_of("cortune thresholds record spin.bc -o out.json");
    assert!(error.contains("exit status: 3") && error.contains("no rounds"), "{error}");
    let error = project.error_of("cortune thresholds record spin.bc -l absent -o out.json");
    assert!(error.contains("libabsent.so"), "{error}");
    assert!(!project.path("out.json").exists());
}

#[test]
fn bad_recordings_are_named() {
    let good =
        r#"{"version":1,"fixed_seconds":0.5,"counters":[{"runs":1,"instructions":9,"size":9}]}"#;
    let project = Project::new();
    for (text, cause) in [
        (String::new(), "EOF"),
        ("{}".to_owned(), "missing field `version`"),
        (good.replace("\"version\":1", "\"version\":2"), "version 2"),
        (good.replace("0.5", "-0.5"), "-0.5 seconds"),
        (good.replace("\"runs\":1", "\"runs\":0"), "no function"),
    ] {
        project.write("bad.json", text);
        let error = project.error_of("cortune thresholds derive bad.json");
        assert!(error.contains("bad.json is not a recording") && error.contains(cause), "{error}");
    }
    assert!(project.error_of("cortune thresholds derive gone.json").contains("cannot read"));
    project.write("good.json", good);
    project.error_of("cortune thresholds derive good.json -o good.json");
    assert_eq!(project.read("good.json"), good.as_bytes());
}

#[test]
fn the_defaults_come_from_the_recordings() {
    let recordings = files(&repository("benches/jit/recordings"), "*.json");
    let project = Project::new();
    let derived = output_of(project.command("cortune thresholds derive -o -").args(recordings));
    let shipped = fs::read_to_string(repository("configs/jit/thresholds.yaml")).unwrap();
    assert_eq!(derived.unwrap(), shipped);
}
