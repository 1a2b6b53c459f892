//! Bad input gets one message that names the cause, and costs the user no file.

use std::process::Command;

use crate::project::Project;

const FORMER: &[u8] = b"the former output";

#[track_caller]
fn assert_refused(project: &Project, mut command: Command, expected: &str) {
    project.write("out.o", FORMER);
    let output = command.args(["-o", "out.o"]).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1), "{message}");
    assert!(message.contains(expected), "'{expected}' is not in: {message}");
    assert_eq!(message.lines().count(), 1, "{message}");
    assert_eq!(project.read("out.o"), FORMER);
}

#[track_caller]
fn assert_bitcode_refused(project: &Project, file: &str, expected: &str) {
    for command in ["opt", "cc -c"] {
        assert_refused(project, project.command(&format!("cortune {command} {file}")), expected);
    }
}

fn with_bitcode() -> Project {
    let project = Project::new();
    project.run("clang -O1 -c -emit-llvm loops.c");
    project
}

#[test]
fn truncated_bitcode() {
    let project = with_bitcode();
    let whole = project.read("loops.bc");
    for length in [2, 4, 40, whole.len() / 2, whole.len() / 8 * 4] {
        project.write("cut.bc", &whole[..length]);
        assert_bitcode_refused(&project, "cut.bc", "cut.bc: truncated or damaged bitcode");
    }
    project.write("cut.bc", "");
    assert_bitcode_refused(&project, "cut.bc", "cut.bc: the file is empty");
}

#[test]
fn damaged_bitcode_never_kills_the_driver() {
    let project = with_bitcode();
    let whole = project.read("loops.bc");
    for position in (0..whole.len()).step_by(whole.len() / 40) {
        let mut damaged = whole.clone();
        damaged[position] ^= 0x5a;
        project.write("damaged.bc", damaged);
        let output =
            project.command("cortune opt damaged.bc --passes verify -o out.bc").output().unwrap();
        assert!(matches!(output.status.code(), Some(0 | 1)), "byte {position}: {output:?}");
    }
}

#[test]
fn bitcode_from_a_newer_llvm() {
    let project = with_bitcode();
    // The producer's name is stored in six-bit characters; adding one to the right one gives LLVM32.
    let whole = project.read("loops.bc");
    let is_newer = |bit: &usize| {
        let mut changed = whole.clone();
        changed[bit / 8] ^= 1 << (bit % 8);
        project.write("new.bc", changed);
        let output =
            project.command("cortune opt new.bc --passes verify -o new.ll").output().unwrap();
        String::from_utf8_lossy(&output.stderr).contains("(LLVM32.")
    };
    (150..200).find(is_newer).expect("one of these bits makes the version 32");
    assert_bitcode_refused(&project, "new.bc", "bitcode from a newer LLVM");
}

#[test]
fn bitcode_for_another_target() {
    for triple in ["x86_64-unknown-linux-gnu", "thumbv7m-none-eabi", "armebv7-linux-gnueabihf"] {
        let project = Project::new().with("other.ll", format!("target triple = \"{triple}\"\n"));
        assert_bitcode_refused(&project, "other.ll", &format!("built for the target {triple}"));
    }
}

#[test]
fn faulty_ir() {
    let project = Project::new()
        .with("syntax.ll", "define void @f() {\n  rett void\n}\n")
        .with("invalid.ll", "define i32 @f() {\n  %a = add i32 %a, 1\n  ret i32 %a\n}\n")
        .with(
            "assembly.ll",
            "define void @f() {\n  call void asm \"\", \"{q99}\"(i32 0)\n  ret void\n}\n",
        );
    assert_bitcode_refused(&project, "syntax.ll", "syntax.ll:2:3: expected instruction");
    assert_bitcode_refused(&project, "invalid.ll", "invalid.ll: invalid IR");
    assert_bitcode_refused(&project, "absent.ll", "cannot read absent.ll");
    assert_refused(&project, project.command("cortune opt assembly.ll"), "q99");
}

#[test]
fn unknown_names_on_the_command_line() {
    let project = with_bitcode();
    for (line, expected) in [
        ("cc -c loops.c -mcpu=cortex-a99", "did you mean 'cortex-a9'?"),
        ("cc -c loops.c --pipeline=stok", "did you mean 'stock'?"),
        ("cc -c loops.c --pipeline=absent.yaml", "cannot read absent.yaml"),
        ("cc -c loops.c --pipline=stock", "did you mean '--pipeline'?"),
        ("cc -c loops.c --disable-pass=cortune-duplicates", "results depend on cortune-duplicates"),
        ("cc -c loops.c --disable-pass=prefetch", "did you mean 'cortune-prefetch'?"),
        ("opt loops.bc --cpu a8", "did you mean 'cortex-a8'?"),
        ("opt loops.bc --passes sroa,instcombin", "did you mean 'instcombine'?"),
        ("opt loops.bc --passes cortune-prefetch<latenci=1>", "did you mean 'latency'?"),
        ("opt loops.bc --passes function(gvn", "function(gvn"),
    ] {
        assert_refused(&project, project.command(&format!("cortune {line}")), expected);
    }
}

#[test]
fn faults_in_a_pipeline_file() {
    let project = Project::new();
    for (yaml, expected) in [
        ("level: O2\npases: []", "p.yaml:2: unknown key 'pases'; did you mean 'passes'?"),
        ("level: O9", "p.yaml:1: level: unknown value 'O9'"),
        ("passes:\n  - sroa\n  - gvm", "p.yaml:3: unknown pass 'gvm'; did you mean 'gvn'?"),
        ("passes: [sroa", "p.yaml:"),
        (
            "options:\n  unroll-runtim: true",
            "p.yaml:2: unknown LLVM option 'unroll-runtim'; did you mean 'unroll-runtime'?",
        ),
        ("options:\n  unroll-count: many", "p.yaml:2: 'many' is not a value"),
        (
            "parameters:\n  cortune-prefetch:\n    latency: -5",
            "p.yaml:3: cortune-prefetch's latency must be",
        ),
        ("functions:\n  f:\n    options: {force-vector-width: 4}", "p.yaml:3: LLVM cannot set"),
        ("modules:\n  a.c:\n    options: {unroll-runtme: true}", "p.yaml:3: unknown option"),
        ("functions:\n  f:\n    options: {tail-dup-size: many}", "p.yaml:3: 'many' is not"),
        ("level: O2\nprofile: app.prof", "p.yaml:2: profile must hold the text"),
        ("functions:\n  f:\n    passes: [globalopt]", "p.yaml:3: in 'globalopt'"),
        (
            "\nextends: textbok",
            "p.yaml:2: in the pipeline that it extends: unknown pipeline 'textbok'",
        ),
        ("extends: p.yaml", "p.yaml extends itself"),
    ] {
        project.write("p.yaml", yaml);
        assert_refused(
            &project,
            project.command("cortune cc -c loops.c --pipeline p.yaml"),
            expected,
        );
    }
}

#[test]
fn a_missing_tool() {
    let project = Project::new();
    let mut command = project.command("cortune cc -c loops.c");
    command.env("CORTUNE_LLVM_BIN", project.path("nowhere"));
    assert_refused(&project, command, "install clang-22");
}

#[test]
fn errors_of_clang_and_lld_leave_the_former_output() {
    let project = Project::new()
        .with("syntax.c", "int f(")
        .with("unlinked.c", "void g(void); int main(void) { g(); }");
    for line in ["cortune cc -c syntax.c -o out", "cortune cc unlinked.c -o out"] {
        project.write("out", FORMER);
        let written = || project.path("out").metadata().unwrap().modified().unwrap();
        let before = written();
        assert_eq!(project.command(line).output().unwrap().status.code(), Some(1));
        assert_eq!((project.read("out"), written()), (FORMER.to_vec(), before));
    }
}

#[test]
fn yaml_that_would_take_minutes_or_gigabytes() {
    let doubling = |level| format!("k{level}: &a{level} [*a{0}, *a{0}]\n", level - 1);
    let long = "x".repeat(100_000);
    let cases = [
        (format!("disable: {}", "[".repeat(100_000)), "p.yaml:1: lists and maps are nested over"),
        ("{a: ".repeat(100_000), "nested over"),
        ("- ".repeat(100_000), "nested over"),
        (format!("k: &a0 x\n{}", String::from_iter((1..80).map(doubling))), "aliases expand"),
        (format!("a: &a {long}\nb: [{}]", "*a,".repeat(50_000)), "p.yaml:2: aliases expand"),
        ("disable: &a [*a]".to_owned(), "aliases expand"),
    ];
    let project = with_bitcode();
    for (text, expected) in cases {
        project.write("p.yaml", text);
        assert_refused(
            &project,
            project.command("cortune cc --pipeline=p.yaml -c loops.c"),
            expected,
        );
    }
    project.write("p.yaml", "functions: {twice: &same {disable: [gvn]}, total: *same}\n");
    project.run("cortune cc --pipeline=p.yaml -c loops.c");
}
