//! Tier 0's own code generator gives the results that LLVM's does.

mod functions;
mod values;

use super::{FOLDER, HOST, OPTIMISED, UNOPTIMISED};
use crate::project::Project;

/// Runs the file `app` in tier 0, and returns how many of its versions LLVM had to compile.
#[track_caller]
fn left_to_llvm(project: &Project, app: &str, case: &str) -> u32 {
    project.clang(&format!("{HOST} -O0 -fuse-ld=lld {app} -o app"));
    let expected = project.outcome(&mut std::process::Command::new(project.path("app")));
    assert!(expected.status.success() && !expected.stdout.is_empty(), "{case}: {expected:?}");
    project.write("app.bc", project.read(app));
    let (found, statistics) = project.jit("--thresholds never", "");
    assert_eq!(found, expected, "{case}");
    statistics.left_to_llvm
}

fn random_programs(seeds: std::ops::Range<u64>) {
    let project = Project::new();
    for seed in seeds {
        let case = format!("seed {seed}");
        project.write("app.ll", functions::program(seed));
        assert_eq!(left_to_llvm(&project, "app.ll", &case), functions::FOREIGN, "{case}");
    }
}

#[test]
fn a_few_random_programs() {
    random_programs(0..10);
}

#[test]
#[ignore = "takes minutes; make verify-generator runs it"]
fn many_random_programs() {
    random_programs(10..300);
}

#[test]
fn usual_c_needs_no_other_generator() {
    let project = Project::new();
    for level in [OPTIMISED, UNOPTIMISED] {
        let source = format!("{FOLDER}/generator/usual.c");
        project.run(&format!("clang++ {HOST} {level} -emit-llvm -c -x c {source} -o usual.bc"));
        assert_eq!(left_to_llvm(&project, "usual.bc", level), 0, "{level}");
    }
}

#[test]
fn a_result_that_is_returned_in_memory_moves_the_parameters() {
    let project = Project::new();
    project.write("app.ll", include_str!("large_result.ll"));
    left_to_llvm(&project, "app.ll", "large_result.ll");
}
