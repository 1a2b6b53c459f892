//! What is optimised, and when.

use cortune::tier::statistics::Statistics;

use super::{ARM, FOLDER, HOST, OPTIMISED, UNOPTIMISED};
use crate::project::Project;

const TOP: usize = 2;

pub fn tier_of(statistics: &Statistics, name: &str) -> usize {
    statistics.functions.iter().find(|function| function.name == name).unwrap().tier
}

/// Runs a part of `tiers.c`, which must do what its static build does.
fn run(level: &str, thresholds: &str, part: &str) -> Statistics {
    let project = Project::new();
    project.bitcode(&format!("{FOLDER}/tiers.c"), &format!("{HOST} {level}"));
    let (found, statistics) = project.jit(&format!("--blocking --thresholds {thresholds}"), part);
    assert_eq!(found, project.expected(HOST, part));
    statistics
}

#[test]
fn a_function_that_is_called_once_reaches_the_top_within_its_loop() {
    for (part, function) in [("loop", "one_loop"), ("dispatch", "dispatch")] {
        let statistics = run(OPTIMISED, "10,100", part);
        assert_eq!(tier_of(&statistics, function), TOP, "{function}");
        assert!(statistics.tiers[TOP].parts > 0, "{function}");
        assert_eq!(tier_of(&statistics, "main"), 0);
    }
}

#[test]
fn thresholds_of_never_hold_code_back() {
    assert_eq!(tier_of(&run(OPTIMISED, "never", "loop"), "one_loop"), 0);
    assert_eq!(tier_of(&run(OPTIMISED, "10,never", "loop"), "one_loop"), 1);
}

#[test]
fn a_cold_part_is_left_out_until_it_is_reached() {
    let statistics = run(OPTIMISED, "50", "cold");
    assert_eq!(tier_of(&statistics, "rarely"), TOP);
    assert!(statistics.tiers[TOP].parts_left_out > 0);
    assert_eq!(statistics.parts_reached, 1);
}

#[test]
fn a_small_function_takes_its_hot_caller_along() {
    // The caller runs only 16 times.
    let statistics = run(UNOPTIMISED, "100", "small");
    assert_eq!(["small", "caller"].map(|name| tier_of(&statistics, name)), [TOP; 2]);
}

#[test]
fn functions_are_promoted_while_threads_run_them() {
    let project = Project::new();
    for (target, runs) in [(HOST, 3), (ARM, 1)] {
        project.bitcode(&format!("{FOLDER}/stress.c"), &format!("{target} {OPTIMISED}"));
        let expected = project.expected(target, "");
        for thresholds in ["2,3000", "50", "500,20000"].into_iter().take(runs) {
            let (found, statistics) = project.jit(&format!("--thresholds {thresholds}"), "");
            assert_eq!(found, expected, "{target}, thresholds {thresholds}");
            assert_eq!(statistics.failures, [""; 0]);
            assert!(statistics.functions.iter().any(|function| function.tier > 0));
        }
    }
}

#[test]
fn a_failed_optimisation_leaves_the_old_tier_running() {
    // Only an optimiser finds the argument constant, and so meets the bad instruction.
    let source = r#"
        static void check(int value) { if (__builtin_constant_p(value)) __asm__("nonsense"); }
        int total;
        void broken(void) { check(1); total++; }
        __attribute__((noinline)) void sound(void) { total++; }
        void (*volatile call)(void) = broken;
        int main(void) { for (int i = 0; i < 50; i++) call(), sound(); return total; }"#;
    let project = Project::new().with("app.c", source);
    project.bitcode("app.c", &format!("{HOST} {UNOPTIMISED}"));
    let (found, statistics) = project.jit("--blocking --thresholds 10", "");
    assert_eq!((found.status.code(), found.stderr.as_str()), (Some(100), ""));
    assert!(statistics.failures.iter().any(|it| it.starts_with("broken: ")), "{statistics:?}");
    assert_eq!(["broken", "sound"].map(|name| tier_of(&statistics, name)), [0, TOP]);
}

#[test]
fn lifetime_markers_give_no_tier_other_blocks() {
    let project = Project::new();
    project.clang(&format!("{HOST} -emit-llvm -c {FOLDER}/markers.ll -o app.bc"));
    let (found, statistics) = project.jit("--blocking --thresholds 3,20", "");
    assert_eq!(found, project.expected(HOST, ""));
    assert_eq!(statistics.failures, [""; 0]);
    assert_eq!(tier_of(&statistics, "tails"), TOP);
}

#[test]
fn all_tiers_lay_out_types_alike_if_the_file_names_no_target() {
    let project = Project::new();
    for options in ["", "--cpu cortex-a8"] {
        let line = format!("cortune jit {FOLDER}/bare.ll --blocking --thresholds 3 {options}");
        let outcome = project.outcome(&mut project.command(line.trim_end()));
        assert_eq!(outcome.status.code(), Some(42), "{options}: {outcome:?}");
    }
}

#[test]
fn a_recursive_function_is_not_taken_for_its_namesake_in_the_library() {
    let source = "static int ffs(int n) { return n < 2 ? n : ffs(n - 1) + ffs(n - 2); }
                  int main(int count) { return ffs(10 + count); }";
    let project = Project::new().with("app.c", source);
    project.bitcode("app.c", &format!("{HOST} {UNOPTIMISED}"));
    assert_eq!(project.jit("--blocking --thresholds 3", "").0.status.code(), Some(144));
}
