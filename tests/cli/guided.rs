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
    let line = "cortune cc -O3 -Werror -fprofile-sample-use=app.prof -Rpass=cortune-rank-loops";
    let output = project.command(&format!("{line} -S -o - app.c")).output().unwrap();
    let [guided, remarks] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    for function in ["hot", "unused", "hot_with_cold_loop"] {
        assert!(uses_neon(&guided, function), "{function}");
    }
    let is_cold = |place| remarks.lines().any(|it| it.contains(place) && it.contains("is cold"));
    assert!(is_cold("app.c:18:") && !is_cold("app.c:9:"), "{remarks}");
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
    let line = "cortune cc -w -O3 -fprofile-sample-use=app.prof -Rpass=rank-loops|inline -c app.c";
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

/// Only link-time optimisation can see that the divisor is a constant.
fn two_files() -> Project {
    let main = r#"#include <stdio.h>
        unsigned share(unsigned, unsigned);
        int main(void) {
          unsigned sum = 0, turns;
          if (scanf("%u", &turns) != 1)
            return fputs("no number\n", stderr), 3;
          for (unsigned i = 0; i < turns; i++)
            sum += share(i * 2654435761u, 7);
          fprintf(fopen("sum.txt", "w"), "%u", sum);
        }"#;
    Project::new()
        .with("main.c", main)
        .with("share.c", "unsigned share(unsigned n, unsigned parts) { return n / parts; }")
        .with("start.s", ".text")
        .with("in.txt", "20000")
        .with("Makefile", "CFLAGS = -O2 -Werror\nmain: main.o share.o start.o\nstart.o: start.s\n\t$(CC) -Werror -c $<")
}

/// Whether it succeeded, and its standard error.
fn guide(project: &Project, build: &str, rest: &str) -> (bool, String) {
    let mut command = project.command("cortune guide --build");
    let output = command.arg(build).args(rest.split(' ')).output().unwrap();
    (output.status.success(), String::from_utf8(output.stderr).unwrap())
}

fn gain_in(project: &Project, report: &str) -> f64 {
    let report: serde_json::Value = serde_json::from_slice(&project.read(report)).unwrap();
    assert_eq!(report["warnings"], serde_json::json!([]));
    report["cycles_before"].as_f64().unwrap() / report["cycles"].as_f64().unwrap()
}

#[test]
fn one_command_guides_a_make_project_and_its_flags_repeat_the_build() {
    let project = two_files();
    let options = "--stdin in.txt --json out.json --sample-profile app.prof -- ./main";
    let (is_done, log) = guide(&project, "make -B CC=cortune-cc", options);
    assert!(is_done, "{log}");
    assert!(gain_in(&project, "out.json") > 2.0);
    assert!(project.read("app.prof").windows(6).any(|name| name == b"share:"));
    assert!(!project.path("sum.txt").exists());

    let report: serde_json::Value = serde_json::from_slice(&project.read("out.json")).unwrap();
    let guided = project.read("main");
    let mut make = project.command("make -B CC=cortune-cc");
    let made = make.env("CORTUNE_FLAGS", report["flags"].as_str().unwrap()).output().unwrap();
    assert!(made.status.success() && project.read("main") == guided);

    let mut again = project.command("cortune guide --stdin in.txt --json again.json --build");
    again.args(["make -B CC=cortune-cc", "--", "./main"]);
    again.env("CORTUNE_FLAGS", report["flags"].as_str().unwrap()).output().unwrap();
    assert_eq!(project.read("again.json"), project.read("out.json"));
}

#[test]
fn guide_compares_the_files_that_the_builds_write() {
    let source = r#"#include <stdio.h>
        int main(void) { fprintf(fopen("out.txt", "w"), "%d", BUILDS); }"#;
    let project = Project::new().with("main.c", source).with("out.txt", "old");
    let build = "echo >>log; cortune-cc -O2 -DBUILDS=$(wc -l <log) main.c -o main";
    let (_, log) = guide(&project, build, "-- ./main");
    assert!(log.contains("different outputs") && log.contains("gained nothing"), "{log}");
    assert_eq!(project.read("out.txt"), b"old");
}

#[test]
fn one_command_guides_a_cmake_project() {
    let project = two_files().with(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)
         project(Example C)
         add_library(share STATIC share.c)
         add_executable(main main.c)
         target_link_libraries(main share)",
    );
    project.run("cmake --toolchain $REPOSITORY/cmake/cortex-a9.cmake -DCMAKE_BUILD_TYPE=Release -G Ninja -B out");
    let options = "--cpu cortex-a9 --stdin in.txt --json out.json -- out/main";
    let (is_done, log) = guide(&project, "cmake --build out --clean-first", options);
    assert!(is_done, "{log}");
    assert!(gain_in(&project, "out.json") > 2.0);
}

#[test]
fn guide_names_what_went_wrong() {
    for (build, options, cause) in [
        ("make CC=cortune-cc", "--stdin in.txt", "the second build changed nothing"),
        ("make -B CC=cortune-cc LDFLAGS=-s", "--stdin in.txt", "has debug information"),
        ("make -B CC=cortune-cc", "--no-lto", "(no number)"),
        ("make -B CC=cortune-cc LDFLAGS=-fuse-ld=bfd", "--stdin in.txt", "--no-lto"),
        ("true;. ./in.txt", "--json in.txt", "input"),
        ("false", "--no-lto", "the build ended with"),
        ("true", "--no-lto", "the build left no ./main"),
        ("true", "--stdin in.txt --json in.txt", "input"),
    ] {
        let (is_done, log) = guide(&two_files(), build, &format!("{options} -- ./main"));
        assert!(!is_done && log.contains(cause), "{build}: {log}");
    }
}

#[test]
fn a_step_that_the_profile_saw_gets_a_version() {
    let source = "short in[4096 * 3], out[4096];
        volatile int channels = 3;
        __attribute__((noinline)) void pick(short *to, const short *from, int step, int n) {
          for (int i = 0; i < n; i++)
            to[i] = from[i * step] * 5 >> 3;
        }
        int main(void) {
          for (int turn = 0; turn < 50; turn++)
            pick(out, in, channels, 4096);
        }";
    let project = Project::new().with("app.c", source);
    project.run("cortune cc -O3 -g -fdebug-info-for-profiling app.c -o app");
    project.run("cortune run --sample-profile app.prof -- ./app");
    let code = |flags: &str| project.run(&format!("cortune cc -O3 {flags} -S -o - app.c"));
    assert!(!code("").contains("vld3.16"));
    let guided = code("-fprofile-sample-use=app.prof");
    assert!(guided.contains("vld3.16") && guided.contains("vld2.16"), "{guided}");
}
