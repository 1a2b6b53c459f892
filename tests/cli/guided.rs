//! Profile-guided builds.

use crate::project::{Project, uses_neon};

const SOURCE: &str = "
#define APART __attribute__((noinline))
static int in[4096], out[4096];
volatile int count = 4096, never;
static inline int scale(int x) {
  return 3 * x;
}
APART void hot(int n) {
  for (int i = 0; i < n; i++)
    out[i] += scale(in[i]);
}
APART void unused(int n) {
  for (int i = 0; i < n; i++)
    in[i] += scale(out[i]);
}
APART void hot_with_cold_loop(int n) {
  if (never)
    for (int i = 0; i < n; i++)
      in[i] ^= out[i];
  for (int i = 0; i < n; i++)
    never &= 1;
}
int main(void) {
  for (int turn = 0; turn < 20; turn++) {
    hot(count);
    hot_with_cold_loop(count);
  }
  if (never)
    unused(count);
}
";

#[test]
fn hot_loops_are_vectorised_and_cold_ones_stay_small() {
    let project = Project::new().with("app.c", SOURCE);
    project.run("cortune cc -O3 -g -fdebug-info-for-profiling app.c -o app");
    project.run("cortune run --sample-profile app.prof -- ./app");
    let plain = project.run("cortune cc -O3 -S -o - app.c");
    let guided = project.run("cortune cc -O3 -Werror -fprofile-sample-use=app.prof -S -o - app.c");
    for (function, is_hot) in [("hot", true), ("unused", false), ("hot_with_cold_loop", false)] {
        assert!(uses_neon(&plain, function), "{function}");
        assert_eq!(uses_neon(&guided, function), is_hot, "{function}");
    }
}

#[test]
fn a_program_without_debug_information_is_told_to_get_some() {
    let project = Project::new();
    project.run("cortune cc -O3 loops.c -o app");
    let output =
        project.command("cortune run --sample-profile app.prof -- ./app").output().unwrap();
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("build the program with -g"));
}

#[test]
fn a_profile_goes_with_two_default_orders() {
    let project = Project::new()
        .with("app.c", SOURCE)
        .with("twice.yaml", "passes: [default<O1>, default<O3>]\n");
    project.run("cortune cc -O3 -g -fdebug-info-for-profiling app.c -o app");
    project.run("cortune run --sample-profile app.prof -- ./app");
    for lto in ["-fno-lto", "-flto=thin"] {
        project.run(&format!(
            "cortune cc --pipeline=twice.yaml {lto} -fprofile-sample-use=app.prof app.c -o guided"
        ));
        project.run("cortune run --no-model -- ./guided");
    }
}
