//! What cannot run is refused, in words that name the cause.

use super::{ARM, HOST, OPTIMISED};
use crate::project::Project;

#[track_caller]
fn is_refused(project: &Project, arguments: &str, words: &[&str]) {
    let outcome = project.outcome(&mut project.command(&format!("cortune jit {arguments}")));
    assert!(matches!(outcome.status.code(), Some(1 | 2)), "{outcome:?}");
    assert!(words.iter().all(|word| outcome.stderr.contains(word)), "{outcome:?}");
    assert!(outcome.stdout.is_empty() && outcome.stderr.lines().count() <= 4, "{outcome:?}");
}

#[test]
fn an_unresolved_symbol_is_named_before_the_program_starts() {
    let source = r#"int puts(const char *), nowhere(void);
                    int main(int count) { puts("started"); return count > 5 ? nowhere() : 0; }"#;
    let project = Project::new().with("app.c", source);
    for target in [HOST, ARM] {
        project.bitcode("app.c", target);
        is_refused(&project, "app.bc", &["app.bc", "unresolved symbol nowhere", "-l"]);
    }
}

#[test]
fn bitcode_for_another_target() {
    let project = Project::new().with("app.c", "int main(void) { return 0; }");
    for (target, word) in [("aarch64-linux-gnu", "aarch64"), ("armv7a-linux-gnueabi", "gnueabi;")] {
        project.bitcode("app.c", &format!("--target={target}"));
        is_refused(&project, "app.bc", &["app.bc", "built for the target", word]);
    }
    project.bitcode("app.c", HOST);
    is_refused(&project, "app.bc --cpu cortex-a9", &["--cpu is for ARM"]);
}

#[test]
fn files_that_hold_no_program() {
    let undominated = "define i32 @main() {\n%a = add i32 %b, 1\n%b = add i32 %a, 1\nret i32 %a\n}";
    let project = Project::new()
        .with("invalid.ll", undominated)
        .with("misspelt.ll", "define i32 @main() {\nreturn i32 0\n}")
        .with("library.ll", "define void @other() {\nret void\n}");
    project.bitcode("loops.c", &format!("{HOST} {OPTIMISED}"));
    let whole = project.read("app.bc");
    for length in [8, whole.len() / 8 * 4, whole.len() - 101] {
        project.write("cut.bc", &whole[..length]);
        is_refused(&project, "cut.bc", &["cut.bc", "bitcode"]);
    }
    is_refused(&project, "invalid.ll", &["invalid.ll", "invalid IR", "dominate"]);
    is_refused(&project, "misspelt.ll", &["misspelt.ll:2"]);
    is_refused(&project, "library.ll", &["library.ll", "no function main"]);
    is_refused(&project, "loops.c", &["loops.c is source code", "-emit-llvm"]);
    is_refused(&project, "absent.bc", &["absent.bc", "No such file"]);
}

#[test]
fn bad_options() {
    let project = Project::new();
    project.bitcode("loops.c", HOST);
    is_refused(&project, "app.bc -l absent", &["cannot open a library", "libabsent.so"]);
    for thresholds in ["soon", "1,2,3", "1.5", "5,"] {
        is_refused(&project, &format!("app.bc --thresholds {thresholds}"), &["one or two counts"]);
    }
    is_refused(&project, "app.bc --thresholds 20,3", &["must not be below the first"]);
}
