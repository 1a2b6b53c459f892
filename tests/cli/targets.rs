//! Programs behave the same on the emulator, on the host and on a board behind a real sshd.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use cortune::config::board::Board;
use cortune::target::{Ending, Run, Source, Target, Vanished};
use rand::{Rng, SeedableRng};
use serde_json::Value;

use crate::project::Project;
use crate::sshd::{Sshd, wait_until};

/// The first argument picks a way to behave.
const BEHAVIOURS: &str = r#"
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
static char block[1 << 16];
static void copy(FILE *in, FILE *out) { for (size_t n; (n = fread(block, 1, sizeof block, in));) fwrite(block, 1, n, out); }
static void on_signal(int number) { _exit(40 + number); }
int main(int argc, char **argv) {
#define IF(name) if (strcmp(argv[1], name) == 0)
  IF("words") for (int i = 2; i < argc; i++) printf("%s%c", argv[i], 0);
  IF("cat") { copy(stdin, stdout); fprintf(stderr, "%s %s\n", getenv("KEY"), getenv("HOME") ?: "homeless"); return 255; }
  IF("move") { copy(fopen(argv[2], "r"), fopen(argv[3], "a")); return remove(argv[2]); }
  IF("crash") abort();
  IF("spin") for (volatile int i = 0;; i++) {}
  IF("grow") for (int i = 0; i < 1000; i++) { char *volatile more = malloc(1 << 20); for (int j = 0; j < 1 << 20; j += 4096) more[j] = 1; usleep(1000); }
  IF("flood") for (FILE *out = argv[2] ? fopen(argv[2], "w") : stdout;;) fwrite(block, 1, sizeof block, out);
  IF("clock") { struct timespec now; clock_gettime(CLOCK_MONOTONIC, &now); printf("%ld\n", (long)now.tv_nsec); }
  IF("sleep") { signal(SIGTERM, on_signal); fclose(fopen("asleep", "w")); printf("%d\n", getpid()); fflush(stdout); pause(); }
  return 0;
}
"#;
const AWKWARD_NAME: &str = "my \"app's\" $HOME";

fn behaviours() -> Project {
    let project = Project::new().with("app.c", BEHAVIOURS);
    project.run("clang -O1 -static app.c -o app");
    project
}

fn open(sshd: &Sshd) -> Target {
    Target::open(&Board::load(&sshd.board("desk")).unwrap()).unwrap()
}

fn run_on(board: &Path, project: &Project, arguments: &str) -> Command {
    let mut command = project.command("cortune run --board");
    command.arg(board).args(arguments.split(' '));
    command
}

/// Starts the program that sleeps, and returns its path under `/proc` too.
fn start_sleeper(sshd: &Sshd, project: &Project) -> (Child, String) {
    let mut command = run_on(&sshd.board("desk"), project, "./app sleep");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let process = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    (child, format!("/proc/{process}"))
}

fn stderr_of(mut command: Command) -> String {
    let output = command.output().unwrap();
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

/// What every target must do.
fn keeps_the_contract(mut target: Target, project: &Project) {
    fs::rename(project.path("app"), project.path(AWKWARD_NAME)).unwrap();
    let run = |words: &[&str]| Run::new(project.path(AWKWARD_NAME)).args(words).runs(2);
    let mut output_of = |run: Run| target.measure(&run).unwrap().0;

    let mut random = rand_pcg::Pcg32::seed_from_u64(1);
    let alphabet = b" \t\n'\"\\$`*;&|<>~#!%-=a\xff";
    let mut word = |length| -> Vec<u8> {
        (0..length % 9).map(|_| alphabet[random.random_range(..alphabet.len())]).collect()
    };
    let words: Vec<_> = (0..200).map(&mut word).collect();
    let echoed = output_of(run(&["words"]).args(words.iter().map(|it| OsStr::from_bytes(it))));
    assert_eq!(echoed.stdout, [words.join(&0), vec![0]].concat());

    let input: Vec<u8> = (0..2_500_000_u32).map(|index| (index % 251) as u8).collect();
    let cat = output_of(run(&["cat"]).stdin(input.clone()).env("KEY", "a 'b'"));
    assert_eq!((cat.ending, &cat.stderr[..]), (Ending::Exit(255), &b"a 'b' homeless\n"[..]));
    assert!(cat.stdout == input);

    // Each run deletes its input and appends to its output, so each needs a fresh folder.
    project.write("data/deep/it's in", "text");
    let files = run(&["move", "a b/deep/it's in", "-out"]).send(project.path("data"), "a b");
    let files = files
        .send(project.path("data"), ".")
        .send(project.path("app.c"), "long/".repeat(25) + "name");
    let moved = output_of(files.fetch("-out").fetch("never written"));
    assert_eq!(moved.ending, Ending::Exit(0));
    assert_eq!(Vec::from_iter(moved.files), [("-out".into(), b"text".to_vec())]);
    assert_eq!(project.read("data/deep/it's in"), b"text");

    let failures = [
        (run(&["crash"]), Ending::Signal(6)),
        (run(&["spin"]).time_limit(Duration::from_millis(100)), Ending::TimeLimit),
        (run(&["grow"]).memory_limit(64 << 20), Ending::MemoryLimit),
        (run(&["flood"]).output_limit(100_000), Ending::OutputLimit),
        (run(&["flood", "file"]).output_limit(100_000), Ending::OutputLimit),
    ];
    for (run, ending) in failures {
        assert_eq!(output_of(run).ending, ending);
    }
    let escape = target.measure(&run(&["words"]).fetch("../agent")).unwrap_err();
    assert!(escape.to_string().contains("not a path inside"), "{escape}");
}

#[test]
fn the_emulator_keeps_the_contract() {
    keeps_the_contract(Target::open(&Board::for_cpu("cortex-a8").unwrap()).unwrap(), &behaviours());
}

#[test]
fn the_host_keeps_the_contract() {
    let project = Project::new().with("app.c", BEHAVIOURS);
    project.run("cc -O1 app.c -o app");
    keeps_the_contract(Target::host().unwrap(), &project);
}

#[test]
fn a_board_keeps_the_contract_over_one_connection_and_is_left_clean() {
    let sshd = Sshd::start();
    keeps_the_contract(open(&sshd), &behaviours());
    assert_eq!((sshd.logins(), sshd.files("*")), (1, vec![]));
}

#[test]
fn hardware_runs_five_times_unless_the_program_loses_or_varies() {
    let (sshd, project) = (Sshd::start(), behaviours());
    let (mut board, run) = (open(&sshd), Run::new(project.path("app")));
    let (_, full) = board.measure(&run.clone().args(["words"])).unwrap();
    assert_eq!(full.runs, 5);
    assert!(full.cycles > 0 && full.seconds > 0.0 && full.source != Source::Model);
    assert_eq!(board.measure(&run.clone().args(["words"]).to_beat(1)).unwrap().1.runs, 1);
    assert_eq!(board.measure(&run.args(["clock"])).unwrap().0.ending, Ending::Unrepeatable);
}

#[test]
fn a_board_that_vanishes_blames_no_program_and_is_used_when_it_returns() {
    let (mut sshd, project) = (Sshd::start(), behaviours());
    let (mut board, run) = (open(&sshd), Run::new(project.path("app")).runs(1));
    let error = thread::scope(|scope| {
        let running = scope.spawn(|| board.measure(&run.clone().args(["sleep"])));
        wait_until("the program runs", || !sshd.files("*/work/asleep").is_empty());
        sshd.vanish();
        running.join().unwrap().unwrap_err()
    });
    assert!(error.is::<Vanished>() && error.to_string().starts_with("desk vanished"), "{error}");
    wait_until("the board is clean", || sshd.files("*").is_empty());

    let run = run.args(["words"]);
    assert!(board.measure(&run).unwrap_err().is::<Vanished>());
    assert!(sshd.listen());
    assert!(board.measure(&run).unwrap().0.ending.is_success());
}

#[test]
fn the_command_passes_streams_files_and_status_through() {
    let (sshd, project) = (Sshd::start(), behaviours());
    let board = sshd.board("desk");
    let input = "line\n".repeat(500_000);
    project.write("in", &input);
    for (options, runs) in [("--json out.json", 1), ("--json out.json --runs 3", 3)] {
        let mut command = run_on(&board, &project, &format!("{options} --env KEY=1 ./app cat"));
        let output = command.stdin(fs::File::open(project.path("in")).unwrap()).output().unwrap();
        assert_eq!(output.status.code(), Some(255));
        assert!(output.stdout == input.as_bytes() && output.stderr.starts_with(b"1 homeless\n"));
        let report: Value = serde_json::from_slice(&project.read("out.json")).unwrap();
        assert_eq!((&report["modelled"], &report["runs"]), (&false.into(), &runs.into()));
        assert!(report["cycles"].as_u64().unwrap() > 0);
    }
    let mut moving = run_on(&board, &project, "--send in --fetch out ./app move in out");
    assert!(moving.output().unwrap().status.success());
    assert!(project.read("out") == input.as_bytes());
    assert_eq!(sshd.files("*").len(), 0);
}

#[test]
fn signals_reach_the_program_and_nothing_outlives_the_command() {
    let (sshd, project) = (Sshd::start(), behaviours());
    for (signal, status) in [(libc::SIGTERM, Some(40 + libc::SIGTERM)), (libc::SIGKILL, None)] {
        let (mut child, program) = start_sleeper(&sshd, &project);
        // SAFETY: the call takes plain numbers.
        unsafe { libc::kill(child.id().cast_signed(), signal) };
        assert_eq!(child.wait().unwrap().code(), status);
        wait_until("the board is clean", || sshd.files("*").is_empty());
        assert!(!Path::new(&program).exists());
    }
}

#[test]
fn a_board_that_cannot_be_used_is_explained() {
    let (sshd, project) = (Sshd::start(), behaviours());
    let board = sshd.board_with_prefix("desk", &["no-such-runner".into()]);
    let said = |arguments| stderr_of(run_on(&board, &project, arguments));
    assert!(said("./app words").contains("cannot start no-such-runner on desk"));
    assert!(said("--profile ./app words").contains("--profile needs the emulator"));
    assert!(said("app.c").contains("app.c is not a 32-bit ARM Linux program"));
    for known_key in [None, Some("user_key.pub")] {
        sshd.write_known_hosts(known_key);
        assert!(said("./app words").contains("Host key verification failed"));
    }
    assert_eq!(sshd.logins(), 1);
    assert_eq!(run_on(&board, &project, "./app").output().unwrap().status.code(), Some(125));
}
