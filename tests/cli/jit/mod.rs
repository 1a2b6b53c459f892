//! `cortune jit`: programs do what their static builds do, whichever tiers run them.

mod bad_input;
mod endings;
mod generator;
mod outside;
mod promotion;
mod scale;

use std::fs::File;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

use cortune::target::emulator;
use cortune::tier::statistics::Statistics;

use crate::project::{LOOPS_OUTPUT, Project};
use crate::sshd::Sshd;

const HOST: &str = "--target=x86_64-linux-gnu";
const ARM: &str = "--target=arm-linux-gnueabihf -mcpu=cortex-a8 -marm";
const THUMB: &str = "--target=arm-linux-gnueabihf -mcpu=cortex-a9 -mthumb";
const OPTIMISED: &str = "-O2";
/// Unlike -O0, this does not forbid optimising later.
const UNOPTIMISED: &str = "-O2 -Xclang -disable-llvm-passes";
const FOLDER: &str = "$REPOSITORY/tests/cli/jit";

impl Project {
    /// Runs stock clang, for the target that `flags` name.
    fn clang(&self, flags: &str) {
        self.run(&format!("clang++ -w -ffp-contract=off {flags}"));
    }

    /// Compiles `source` to `app.bc`.
    fn bitcode(&self, source: &str, flags: &str) {
        let language = if source.ends_with(".c") { "c" } else { "c++" };
        self.clang(&format!("{flags} -emit-llvm -c -x {language} {source} -o app.bc"));
    }

    /// What the static build of `app.bc` does.
    fn expected(&self, target: &str, arguments: &str) -> Outcome {
        if target == HOST {
            self.clang(&format!("{target} -O1 -fuse-ld=lld app.bc -o app"));
            return self.outcome(Command::new(self.path("app")).arg(arguments));
        }
        self.clang(&format!("{target} -O1 -fuse-ld=lld -static app.bc -o app"));
        self.outcome(Command::new(emulator::path().unwrap()).arg(self.path("app")).arg(arguments))
    }

    /// Runs `app.bc`.
    fn jit(&self, options: &str, arguments: &str) -> (Outcome, Statistics) {
        let mut command = self.command(&format!("cortune jit app.bc --json run.json {options} --"));
        let outcome = self.outcome(command.arg(arguments));
        assert!(self.path("run.json").exists(), "{options}: {outcome:?}");
        let statistics = serde_json::from_slice(&self.read("run.json")).unwrap();
        std::fs::remove_file(self.path("run.json")).unwrap();
        (outcome, statistics)
    }

    fn outcome(&self, command: &mut Command) -> Outcome {
        self.write("input", "some input\n");
        command.env("GREETING", "hello").stdin(File::open(self.path("input")).unwrap());
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Outcome { status: output.status, stdout, stderr }
    }
}

#[derive(Debug, PartialEq)]
struct Outcome {
    status: ExitStatus,
    stdout: String,
    stderr: String,
}

fn behaves_like_its_static_build(program: &str) {
    const ARGUMENT: &str = "two words";
    let cases: [(_, _, &[_]); 5] = [
        (HOST, OPTIMISED, &["never", "1,1", "2,never", "3,20"]),
        (HOST, UNOPTIMISED, &["never", "3,20"]),
        (ARM, OPTIMISED, &["never", "3,20"]),
        (THUMB, OPTIMISED, &["1,1"]),
        (THUMB, UNOPTIMISED, &["2,never"]),
    ];
    let project = Project::new();
    let mut expected = None;
    for (target, level, all_thresholds) in cases {
        project.bitcode(&format!("{FOLDER}/programs/{program}"), &format!("{target} {level}"));
        // The programs print nothing that depends on the target.
        let expected = expected.get_or_insert_with(|| project.expected(HOST, ARGUMENT));
        assert!(!expected.stdout.is_empty(), "{expected:?}");
        for thresholds in all_thresholds {
            let (found, statistics) =
                project.jit(&format!("--blocking --thresholds {thresholds}"), ARGUMENT);
            let case = format!("{target} {level}, thresholds {thresholds}");
            assert_eq!(found, *expected, "{case}");
            assert_eq!(statistics.failures, [""; 0], "{case}");
        }
    }
}

#[test]
fn thumb_code_is_placed_clear_of_the_branch_erratum() {
    let project = Project::new();
    project.bitcode(&format!("{FOLDER}/erratum.c"), &format!("{THUMB} {OPTIMISED}"));
    let (outcome, _) = project.jit("--thresholds never", "");
    assert!(outcome.status.success(), "{outcome:?}");
}

#[test]
fn calls_and_jumps() {
    behaves_like_its_static_build("calls.c");
}

#[test]
fn constructors_aliases_sections_and_ifuncs() {
    behaves_like_its_static_build("linking.c");
}

#[test]
fn input_signals_and_children() {
    behaves_like_its_static_build("process.c");
}

#[test]
fn threads_and_their_variables() {
    behaves_like_its_static_build("threads.c");
}

#[test]
fn exceptions_and_a_librarys_thread_local_variables() {
    behaves_like_its_static_build("exceptions.cpp");
}

#[test]
fn replacements_of_malloc_and_operator_new() {
    behaves_like_its_static_build("replacing.cpp");
}

#[test]
fn coroutines_that_have_yet_to_be_split() {
    let project = Project::new();
    let source = format!("{FOLDER}/programs/coroutines.cpp");
    for (target, level) in
        [(HOST, "-O2 -g -flto=thin"), (HOST, UNOPTIMISED), (ARM, "-O2 -flto=thin")]
    {
        project.bitcode(&source, &format!("{target} {level} -std=c++20"));
        for thresholds in ["never", "3,20"] {
            let (found, statistics) =
                project.jit(&format!("--blocking --thresholds {thresholds}"), "");
            assert_eq!(found.stdout, "328350\n", "{target} {level}: {found:?}");
            assert_eq!(statistics.failures, [""; 0]);
        }
    }
}

#[test]
fn text_with_debugging_information_runs_with_the_default_policy() {
    let project = Project::new();
    for (target, level) in [(HOST, "-O0"), (HOST, OPTIMISED), (ARM, "-O0")] {
        project.clang(&format!("{target} {level} -g -emit-llvm -S -x c loops.c -o app.ll"));
        assert_eq!(project.run("cortune jit app.ll"), LOOPS_OUTPUT);
    }
}

#[test]
fn libraries_are_found_by_path_and_by_name() {
    let project = Project::new()
        .with("extra.c", "int base = 30; __thread int own = 5; int back(void); int extra(void) { return own + back(); }")
        .with(
            "app.c",
            "extern int base; extern __thread int own; int extra(void);
             int back(void) { return 3; }
             int main(void) { own += 4; return base + extra(); }",
        );
    for target in [HOST, ARM] {
        project.clang(&format!("{target} -fuse-ld=lld -shared -fPIC -x c extra.c -o libextra.so"));
        project.bitcode("app.c", &format!("{target} {OPTIMISED}"));
        assert_eq!(project.jit("-l libextra.so -lm", "").0.status.code(), Some(42), "{target}");
        let mut by_name = project.command("cortune jit app.bc -lextra");
        let outcome = project.outcome(by_name.env("LD_LIBRARY_PATH", project.path("")));
        assert_eq!(outcome.status.code(), Some(42), "{target}: {outcome:?}");
    }
}

fn board_behind(sshd: &Sshd) -> PathBuf {
    let prefix = [emulator::path().unwrap(), "-L".into(), "/usr/arm-linux-gnueabihf".into()];
    sshd.board_with_prefix("bench", &prefix)
}

#[test]
fn a_board_runs_what_is_compiled_here() {
    let (sshd, project) = (Sshd::start(), Project::new());
    let board = board_behind(&sshd);
    project.bitcode(&format!("{FOLDER}/programs/linking.c"), &format!("{ARM} {OPTIMISED}"));
    let options = format!("--blocking --thresholds 3,20 --board {}", board.display());
    let (found, statistics) = project.jit(&options, "");
    assert_eq!(found, project.expected(ARM, ""));
    assert!(statistics.tiers[2].functions > 0 && sshd.logins() > 0);
    crate::sshd::wait_until("the board is clean", || sshd.files("*").is_empty());
}
