//! The tuner's workers: what they build, how they judge it, and what they leave behind.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use cortune::config::Pipeline;
use cortune::config::experiment::{Limits, Program, Target, Workload};
use cortune::tune::worker::{self, Binary, FailureKind, Method, Outcome, Pool, Setup};

use crate::project::{LOOPS_OUTPUT, Project};
use crate::sshd::{Sshd, wait_until};
use crate::support::compiler::cortune;
use crate::support::files;

const MAIN: &str = r#"
#include <stdio.h>
#include <stdlib.h>
int mix(int x), count(const char *text, int length);
static char text[512];
int main(int argc, char **argv) {
  int turns = argc > 1 ? atoi(argv[1]) : 20, sum = 0;
  for (int turn = 0; turn < turns; turn++) {
    for (int i = 0; i < 512; i++) text[i] = mix(i + turn);
    sum += count(text, 500 + turn % 8);
  }
  printf("%d\n", sum);
}
"#;
const LIBRARY: &str = r#"
static int table[16] = {3, 1, 4, 1, 5, 9, 2, 6};
int mix(int x) { return x * 31 + table[x & 15]++; }
int count(const char *text, int length) {
  int found = 0;
  for (int i = 0; i < length; i++) if (text[i] > 100) found += mix(text[i]) & 3;
  return found;
}
"#;

fn setup(workers: usize) -> Setup {
    let limits = Limits::default();
    Setup { board: "am335x".into(), targets: Vec::new(), workers, slurm: None, limits }
}

fn start(setup: Setup) -> Pool {
    Pool::start_from(&cortune(), setup).unwrap()
}

/// Workers whose builds may leave notes for the test in the project's folder.
fn start_in(project: &Project, setup: Setup) -> Pool {
    let script =
        format!("#!/bin/sh\nCORTUNE_WRITABLE=${{0%/*}} exec '{}' \"$@\"", cortune().display());
    project.write("worker.sh", script);
    project.run("install worker.sh worker");
    Pool::start_from(&project.path("worker"), setup).unwrap()
}

fn two_files() -> Project {
    Project::new().with("main.c", MAIN).with("it's/library.c", LIBRARY)
}

fn program(project: &Project, sources: &[&str]) -> Program {
    let sources = sources.iter().map(|source| project.path(source)).collect();
    Program { folder: project.path(""), sources, ..Program::default() }
}

fn pipeline(text: &str) -> Pipeline {
    let changes = serde_yaml::from_str::<Option<Pipeline>>(text).unwrap().unwrap_or_default();
    Pipeline::load(Path::new("default"), "cortex-a8").unwrap().extended_by(changes)
}

fn workload(arguments: &[&str]) -> Workload {
    Workload { args: arguments.iter().map(|it| it.to_string()).collect(), ..Workload::default() }
}

fn build(pool: &Pool, program: &Program, changes: &str) -> Binary {
    pool.build(program, &pipeline(changes), &Method::Fast).unwrap().unwrap()
}

fn run(pool: &Pool, binary: &Binary, workloads: &[Workload]) -> Outcome {
    pool.run(binary, workloads, None, None).unwrap().unwrap()
}

#[test]
fn the_driver_rebuilds_exactly_what_a_worker_has_built() {
    let (project, pool) = (two_files(), start(setup(2)));
    let program = program(&project, &["main.c", "it's/library.c"]);
    let workloads = [workload(&[]), Workload { weight: 0.5, ..workload(&["3"]) }];
    let baseline = run(&pool, &build(&pool, &program, ""), &workloads);
    let profile = pool.profile(&program, &pipeline(""), &workloads).unwrap();
    assert!(profile.contains("count:") && profile.contains("main:"), "{profile}");

    let own = "functions: {count: {options: {unroll-count: 3, tail-dup-size: 9, inline-threshold: 0}}}\n\
               modules: {main.c: {instruction-set: thumb}}\n";
    let guided = format!("profile: {}\n", serde_json::json!(profile));
    let mut hashes = Vec::new();
    for changes in [
        String::new(),
        own.to_owned(),
        "level: Os\noptions: {enable-misched: false}".to_owned(),
        "disable: [all]\npasses: [sroa, inline, instcombine, gvn, loop-rotate, licm]".to_owned(),
        guided.clone(),
        format!("{own}lto: thin"),
        format!("{own}lto: thin\noptions: {{disable-lsr: true}}"),
        format!("{guided}{own}lto: full"),
        format!("{guided}lto: full\npasses: ['default<O2>', jump-threading]"),
    ] {
        let binary = build(&pool, &program, &changes);
        pool.run(&binary, &workloads, Some(&baseline), None).unwrap().unwrap();
        project.write("best.yaml", serde_yaml::to_string(&pipeline(&changes)).unwrap());
        project.run("cortune cc --pipeline=best.yaml main.c it's/library.c -static -lm -o app");
        assert_eq!(Binary::new(project.read("app")).unwrap().hash, binary.hash, "{changes}");
        assert!(!hashes.contains(&binary.hash), "{changes}");
        hashes.push(binary.hash);
    }
}

#[test]
fn cxx_assembly_and_flags_for_the_code_generator_give_the_drivers_code_too() {
    let project = Project::new()
        .with("seven.S", ".globl seven\n.type seven, %function\nseven: mov r0, #SEVEN\nbx lr\n")
        .with(
            "main.cpp",
            "extern \"C\" int seven();\n\
             namespace app { struct Risk { __attribute__((noinline)) static void take() { throw seven(); } }; }\n\
             float dot(float *a, float *b, int n) { float s = 0; while (n--) s += *a++ * *b++; return s; }\n\
             extern \"C\" float blend(float a, float b, float c) { return a * b + (a < c ? a : c); }\n\
             int main() { try { app::Risk::take(); } catch (int code) { return code; } }",
        );
    let pool = start(setup(1));
    let changes = pipeline("functions: {'app::Risk::take': {instruction-set: thumb}}");
    for flag in ["-g", "-ffunction-sections", "-ffast-math"] {
        let program = Program {
            flags: vec!["-DSEVEN=7".to_owned(), flag.to_owned()],
            link: vec!["-Wl,--gc-sections,--undefined=blend".to_owned()],
            ..program(&project, &["main.cpp", "seven.S"])
        };
        let [fast, driven] = [Method::Fast, Method::Driver]
            .map(|method| pool.build(&program, &changes, &method).unwrap().unwrap());
        assert_eq!(fast.hash, driven.hash, "{flag}");
        run(&pool, &fast, &[Workload { status: 7, ..Workload::default() }]);
    }
}

#[test]
fn each_function_has_its_weighted_cycles_and_a_hash_that_ignores_its_place() {
    let (project, pool) = (two_files(), start(setup(1)));
    let program = program(&project, &["main.c", "it's/library.c"]);
    let modules = pool.modules(&program).unwrap();
    assert_eq!(Vec::from_iter(modules.keys()), ["count", "main", "mix"]);
    assert_eq!(modules["mix"], project.path("it's/library.c"));

    for set in ["arm", "thumb"] {
        let outcome = |changes: &str, weight| {
            let binary = build(&pool, &program, &format!("instruction-set: {set}\n{changes}"));
            run(&pool, &binary, &[Workload { weight, ..Workload::default() }])
        };
        let plain = outcome("", 1.0);
        let changed = outcome("functions: {count: {options: {unroll-peel-count: 3}}}", 2.0);
        let of = |outcome: &Outcome, name| {
            outcome.functions.iter().find(|function| function.name == name).unwrap().clone()
        };
        assert_ne!(of(&plain, "count").code, of(&changed, "count").code);
        for function in plain.functions.iter().filter(|function| function.name != "count") {
            assert_eq!(function.code, of(&changed, &function.name).code, "{}", function.name);
        }
        assert_eq!(2.0 * of(&plain, "mix").instructions, of(&changed, "mix").instructions);
        let credited: f64 = plain.functions.iter().map(|function| function.cycles).sum();
        assert!((0.99..=1.0).contains(&(credited / plain.measures.cycles.unwrap())));
    }
}

#[test]
fn a_bad_candidate_is_told_apart_and_can_be_reproduced() {
    // The level stands in for a miscompilation.
    let source = r#"
        #include <stdio.h>
        #include <stdlib.h>
        int main(int argc, char **argv) {
          int input = fgetc(fopen("in put", "r")) + getchar();
        #ifdef __OPTIMIZE_SIZE__
          switch (argv[1][0]) {
          case 'c': abort();
          case 'h': for (;;) __asm__ volatile("");
          case 'o': for (;;) fwrite(argv, 1, 4096, stdout);
          case 's': return 3;
          case 'w': input++;
          }
        #endif
          fprintf(fopen("result", "w"), "%d", input);
        }"#;
    let project = Project::new().with("bad.c", source).with("in put", "a");
    let limits = Limits { output_mib: 1, slowdown: 200.0, ..Limits::default() };
    let setup = Setup { limits, ..setup(1) };
    let (pool, program) = (start(setup.clone()), program(&project, &["bad.c"]));
    let workload = |mode| Workload {
        inputs: vec![project.path("in put")],
        stdin: Some(project.path("in put")),
        outputs: vec!["result".into()],
        ..workload(&[mode])
    };
    let (good, bad) = (build(&pool, &program, ""), build(&pool, &program, "level: Os"));
    let baseline = run(&pool, &good, &[workload("fine"), workload("fine")]);
    for (mode, kind) in [
        ("crash", FailureKind::Crashed),
        ("hang", FailureKind::Hung),
        ("output", FailureKind::OverLimit),
        ("status", FailureKind::WrongOutput),
        ("wrong", FailureKind::WrongOutput),
    ] {
        let workloads = [workload("fine"), workload(mode)];
        let failure = pool.run(&bad, &workloads, Some(&baseline), None).unwrap().unwrap_err();
        assert_eq!((failure.kind, failure.workload), (kind, Some(1)), "{failure}");
    }

    let (folder, changes) = (project.path("a failure"), pipeline("level: Os"));
    worker::reproduce(&folder, &setup, &program, &changes, Some(&workload("s'tatus"))).unwrap();
    let again = project.command("sh").arg("a failure/reproduce.sh").output().unwrap();
    assert_eq!(again.status.code(), Some(3), "{again:?}");

    for lto in ["off", "thin"] {
        let crash = pipeline(&format!("passes: [trigger-crash-module]\nlto: {lto}"));
        let failure = pool.build(&program, &crash, &Method::Fast).unwrap().unwrap_err();
        assert_eq!(failure.kind, FailureKind::BuildFailed, "{failure}");
        assert!(failure.message.contains("bad.c") && !failure.message.contains("0x"), "{failure}");
    }
    assert_eq!(build(&pool, &program, "").hash, good.hash);
}

fn made_by(project: &Project, command: &str) -> Program {
    let build = Some(format!("echo built >>'{}'; {command}", project.path("log").display()));
    Program {
        build,
        binary: Some("app".into()),
        folder: project.path("tree"),
        ..Program::default()
    }
}

fn tree() -> Project {
    let rules = "app: main.o libown.a\n\t$(CC) main.o -L. -lown -static -o app\n\
                 libown.a: library.o\n\t$(AR) rc $@ $<\n";
    Project::new()
        .with("tree/Makefile", rules)
        .with("tree/main.c", MAIN)
        .with("tree/library.c", LIBRARY)
        .with("tree/library.o", "left by an earlier build")
}

#[test]
fn a_projects_own_build_runs_once_and_in_a_copy() {
    let project = tree();
    let pool = start_in(&project, setup(1));
    let program = made_by(&project, "make CFLAGS=-MMD");
    let changes = "functions: {count: {instruction-set: thumb}}";
    let (plain, changed) = (build(&pool, &program, ""), build(&pool, &program, changes));
    assert_ne!(plain.hash, changed.hash);
    assert_eq!(project.read("log"), b"built\n");
    assert_eq!(pool.modules(&program).unwrap()["count"], Path::new("library.c"));

    let driven = pool.build(&program, &pipeline(changes), &Method::Driver).unwrap().unwrap();
    assert_eq!(driven.hash, changed.hash);
    assert_eq!(files(&project.path("tree"), "*").len(), 4);
}

#[test]
fn a_build_that_cannot_be_replayed_runs_for_each_candidate() {
    let project = tree();
    let pool = start_in(&project, setup(1));
    let program =
        made_by(&project, "$CC -r -nostdlib library.c -o part.o; $CC main.c part.o -o app");
    let changed = build(&pool, &program, "functions: {count: {instruction-set: thumb}}");
    assert_ne!(build(&pool, &program, "").hash, changed.hash);
    assert!(run(&pool, &changed, &[workload(&[])]).functions.iter().any(|it| it.name == "count"));
}

#[test]
fn a_build_that_hangs_is_stopped_with_all_that_it_started() {
    let limits = Limits { build_seconds: 1.0, ..Limits::default() };
    let project = tree();
    let pool = start_in(&project, Setup { limits, ..setup(1) });
    let program = made_by(&project, &sleep_command(&project));
    let failure = pool.build(&program, &pipeline(""), &Method::Fast).unwrap().unwrap_err();
    assert_eq!(failure.kind, FailureKind::BuildHung);
    wait_until("the build is gone", || !is_alive(&project));
}

/// A command that leaves in the file `sleeper` the number of a process that goes on for long.
fn sleep_command(project: &Project) -> String {
    format!("sleep 600 & echo $! >'{}'; wait", project.path("sleeper").display())
}

fn is_alive(project: &Project) -> bool {
    let process = String::from_utf8(project.read("sleeper")).unwrap();
    fs::read(format!("/proc/{}/cmdline", process.trim())).is_ok_and(|line| !line.is_empty())
}

#[test]
fn a_draft_optimises_only_what_is_hot_and_keeps_its_cost() {
    let mut source = String::from("volatile int sink;\n");
    for number in 0..300 {
        source += &format!("int cold{number}(int x) {{ return sink * x + {number}; }}\n");
    }
    let project = two_files().with("cold.c", source);
    let (pool, workloads) = (start(setup(1)), [workload(&[])]);
    let in_arm = |sources| Program { flags: vec!["-marm".into()], ..program(&project, sources) };
    let small = in_arm(&["main.c", "it's/library.c"]);
    let large = in_arm(&["main.c", "it's/library.c", "cold.c"]);
    let exact = build(&pool, &large, "");
    let baseline = run(&pool, &exact, &workloads);
    assert_eq!(pool.draft(&small, &pipeline(""), &workloads, &baseline).unwrap(), None);

    let draft = pool.draft(&large, &pipeline(""), &workloads, &baseline).unwrap().unwrap();
    let drafted = pool.build(&large, &pipeline(""), &Method::Draft(draft)).unwrap().unwrap();
    let outcome = pool.run(&drafted, &workloads, Some(&baseline), None).unwrap().unwrap();
    assert!(drafted.size + 300 * 16 < exact.size);
    assert_eq!(outcome.measures.instructions, baseline.measures.instructions);
}

#[test]
fn a_killed_worker_costs_no_result() {
    let project = tree();
    let pool = start_in(&project, setup(1));
    // The first time, the build kills the worker, which has started the script that has started it.
    let killed = project.path("killed").display().to_string();
    let kill = format!("mkdir '{killed}' && kill -9 $(cut -d' ' -f4 /proc/$PPID/stat); make");
    let binary = build(&pool, &made_by(&project, &kill), "");
    assert_eq!(project.read("log"), b"built\nbuilt\n");
    run(&pool, &binary, &[workload(&[])]);
}

#[test]
fn a_tuner_that_is_killed_leaves_no_process_and_no_file() {
    for signal in [libc::SIGINT, libc::SIGKILL] {
        let project = tree().with("tmp/.keep", "").with("sleeper", "");
        let build = serde_json::json!(sleep_command(&project));
        project.write("e.yaml", format!("program: {{folder: tree, build: {build}, binary: app}}"));
        let mut command = project.command("cortune tune e.yaml");
        command.env("CORTUNE_WRITABLE", project.path(""));
        let mut tuner =
            command.env("TMPDIR", project.path("tmp")).process_group(0).spawn().unwrap();
        wait_until("the build runs", || !project.read("sleeper").is_empty());
        project.run(&format!("kill -{signal} -- -{}", tuner.id()));
        tuner.wait().unwrap();
        wait_until("the files are gone", || files(&project.path("tmp"), "cortune*").is_empty());
        assert!(!is_alive(&project));
    }
}

#[test]
fn a_worker_whose_tuner_is_gone_removes_its_files_and_those_of_killed_workers() {
    let project = Project::new().with("tmp/cortune-work-killed/file", "");
    let mut command = project.command("cortune worker test");
    command.env("TMPDIR", project.path("tmp")).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut worker = command.spawn().unwrap();
    let mut lines = BufReader::new(worker.stdout.take().unwrap()).lines().map_while(Result::ok);
    assert!(lines.any(|line| line.starts_with("cortune worker")));
    assert!(project.path("tmp/cortune-work-test").is_dir());
    assert!(worker.wait().unwrap().success());
    assert_eq!(files(&project.path("tmp"), "*"), Vec::<PathBuf>::new());
}

#[test]
fn a_board_that_vanishes_leaves_its_work_to_the_other() {
    let (mut first, second, project) = (Sshd::start(), Sshd::start(), Project::new());
    let targets = vec![Target::Board(first.board("first")), Target::Board(second.board("second"))];
    let pool = start(Setup { targets, ..setup(1) });
    assert_eq!((pool.width(), pool.is_exact()), (3, false));
    let binary = build(&pool, &program(&project, &["loops.c"]), "");
    project.write("expected", LOOPS_OUTPUT.replace('\n', "\r\n"));
    let workloads = [Workload { expected: Some(project.path("expected")), ..workload(&[]) }];

    wait_until("both boards are in use", || first.logins() > 0 && second.logins() > 0);
    first.vanish();
    std::thread::scope(|scope| {
        for _ in 0..pool.width() {
            scope.spawn(|| assert!(run(&pool, &binary, &workloads).measures.time.unwrap() > 0.0));
        }
    });
}

#[test]
fn a_board_that_was_never_there_is_no_candidates_fault() {
    let mut sshd = Sshd::start();
    let targets = vec![Target::Board(sshd.board("absent"))];
    sshd.vanish();
    let error = Pool::start_from(&cortune(), Setup { targets, ..setup(1) }).err().unwrap();
    assert!(error.to_string().contains("absent"), "{error}");
}
