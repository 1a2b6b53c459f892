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

/// The first argument picks the work, and the second is the length of its rows.
const MODES: &str = "
#include <stdlib.h>
#define APART __attribute__((noinline))
unsigned char a[4096], b[4096];
static int mixed(int x, int y) {
  int z = x * 3 + (y >> 1), w = (x ^ y) * 5 + (z >> 2), v = (z & w) + (x | 9) * 7;
  return ((z + w) >> 3) + ((v ^ x) >> 1) + (w - y) * 11 + (v & 85);
}
APART void unseen(int n) {
  for (int i = 0; i < n; i++)
    a[i] = (a[i] + b[i] + 1) >> 1;
}
APART void seen(int mode, int n) {
  if (mode == 'b')
    for (int i = 0; i < n; i++)
      a[i] = mixed(a[i], b[i]);
  else
    for (int i = 0; i < n; i++)
      b[i] += mixed(a[i], 3);
}
int main(int count, char **words) {
  int mode = *words[1], n = atoi(words[2]);
  for (int turn = 0; turn < 100; turn++)
    mode == 'f' ? unseen(n) : seen(mode, n);
}
";

#[test]
fn cold_loops_are_named_and_still_vectorised() {
    let project = Project::new().with("app.c", SOURCE);
    project.run("cortune cc -O3 -g -fdebug-info-for-profiling app.c -o app");
    project.run("cortune run --sample-profile app.prof -- ./app");
    let line = "cortune cc -O3 -Werror -fprofile-sample-use=app.prof -Rpass=cortune-cold-loops";
    let output = project.command(&format!("{line} -S -o - app.c")).output().unwrap();
    let [guided, remarks] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    for function in ["hot", "unused", "hot_with_cold_loop"] {
        assert!(uses_neon(&guided, function), "{function}");
    }
    assert!(remarks.contains("app.c:18:") && !remarks.contains("app.c:9:"), "{remarks}");
}

#[test]
fn a_loop_that_became_one_vector_step_is_counted_by_its_iterations() {
    let source = "short in[8], out[8];
        __attribute__((noinline)) void row(short *to, short *from) {
          for (int i = 0; i < 8; i++)
            to[i] = from[i] * 3 + (from[i] >> 2);
        }
        int main(void) {
          for (int turn = 0; turn < 1000; turn++)
            row(out, in);
        }";
    let project = Project::new().with("app.c", source);
    project.run("cortune cc -O3 -g -fdebug-info-for-profiling app.c -o app");
    project.run("cortune run --sample-profile app.prof -- ./app");
    let profile = String::from_utf8(project.read("app.prof")).unwrap();
    let row = profile.split_once("\nrow:").unwrap().1;
    assert!(row.contains("\n 2: 8000\n") && !row.contains(": 0\n"), "{profile}");
}

#[test]
fn a_hot_function_is_not_cold_for_having_been_inlined() {
    let source = "int data[4096];
        static void scale(int n) {
          for (int i = 0; i < n; i++)
            data[i] = data[i] * 3 + 1;
        }
        void (*volatile kernel)(int) = scale;
        int main(int count) {
          for (int turn = 0; turn < 1000; turn++)
            kernel(50 * count);
        }";
    let project = Project::new().with("app.c", source);
    project.run("cortune cc -w -O3 -g -fdebug-info-for-profiling app.c -o app");
    project.run("cortune run --sample-profile app.prof -- ./app");
    let line = "cortune cc -w -O3 -fprofile-sample-use=app.prof -Rpass=cold-loops|inline -c app.c";
    let remarks = String::from_utf8(project.command(line).output().unwrap().stderr).unwrap();
    assert!(remarks.contains("'scale' inlined") && !remarks.contains("is cold"), "{remarks}");
}

#[test]
fn work_that_a_profile_did_not_see_is_no_slower_than_with_clang() {
    let project = Project::new().with("app.c", MODES);
    project.run("clang -O3 -static app.c -o stock");
    project.run("cortune cc -O3 -g -fdebug-info-for-profiling -static app.c -o app");
    project.run("cortune run --sample-profile app.prof -- ./app s 3");
    project.run("cortune cc -O3 -fprofile-sample-use=app.prof -static app.c -o guided");
    // Another function, another branch, and the same loop with longer rows.
    for mode in ["f", "b", "s"] {
        let [stock, guided] = ["stock", "guided"].map(|program| {
            project.run(&format!("cortune run --json out.json -- ./{program} {mode} 4096"));
            let report: serde_json::Value =
                serde_json::from_slice(&project.read("out.json")).unwrap();
            report["cycles"].as_u64().unwrap()
        });
        assert!(guided <= stock, "{mode}: {guided} cycles against {stock}");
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
