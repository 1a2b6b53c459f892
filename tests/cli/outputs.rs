//! No command loses a file of the user's, whichever option names it.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::project::{LOOPS, Project};

const TUNE: &str = "cortune tune loops.c -j1 --evaluations 0";

/// A project with the program `app`, and its bitcode for ARM.
fn built() -> Project {
    let project = Project::new();
    project.run("cortune cc -O1 -g loops.c -static -o app");
    project.run("cortune cc -O1 -c -emit-llvm loops.c -o loops.bc");
    project
}

#[test]
fn no_result_replaces_what_its_command_reads_or_a_source() {
    let project = built()
        .with("in.txt", "data")
        .with("start.S", ".text")
        .with("base.yaml", "extends: default")
        .with("child.yaml", "extends: ./base.yaml")
        .with("board", "extends: am335x\nssh: {host: stand-in, options: [ProxyCommand=false]}")
        .with("table.txt", "0")
        .with("table.S", "#include \"defines.txt\"\n")
        .with("defines.txt", "#define SIZE 4")
        .with("table.c", "int main(void) { return\n#include \"table.txt\"\n; }");
    symlink("in.txt", project.path("link")).unwrap();
    symlink("loops.c", project.path("page.html")).unwrap();
    fs::hard_link(project.path("in.txt"), project.path("twin")).unwrap();
    for (file, line) in [
        ("in.txt", "run --json in.txt -- ./app in.txt"),
        ("in.txt", "run --callgrind link -- ./app --input=./in.txt"),
        ("twin", "run --json twin --env DATA=in.txt -- ./app"),
        ("loops.c", "run --sample-profile page.html -- ./app"),
        ("board", "run --board ./board --json board -- ./app"),
        ("in.txt", "run --board ./board --send in.txt --json in.txt -- ./app"),
        ("loops.c", "run --board ./board --fetch loops.c -- ./app"),
        ("loops.bc", "opt loops.bc -o loops.bc"),
        ("start.S", "opt loops.bc -o start.S"),
        ("app", "explain loops.c --html app"),
        ("base.yaml", "explain loops.c --pipeline child.yaml --json base.yaml"),
        ("table.txt", "explain table.c --no-run --no-compare --json table.txt"),
        ("defines.txt", "explain table.c table.S --no-run --no-compare --json defines.txt"),
        ("in.txt", "jit --json in.txt loops.bc -- in.txt"),
        ("in.txt", "thresholds record loops.bc -o in.txt -- in.txt"),
        ("in.txt", "thresholds derive in.txt -o link"),
        ("in.txt", "exports app --header loops.c --flag=-includes=in.txt --json in.txt"),
        ("base.yaml", "tune loops.c --baseline child.yaml -o base.yaml"),
        ("in.txt", "best10 apply loops.c --stdin in.txt --db in.txt"),
    ] {
        let before = project.read(file);
        let error = project.error_of(&format!("cortune {line}"));
        assert!(error.contains("input"), "{line}: {error}");
        assert!(project.read(file) == before, "{line}");
    }
    let mut redirected = project.command("cortune run --json in.txt -- ./app");
    redirected.stdin(File::open(project.path("in.txt")).unwrap());
    assert!(!redirected.output().unwrap().status.success());
    assert_eq!(project.read("in.txt"), b"data");
}

#[test]
fn a_replaced_file_keeps_its_mode_and_its_link() {
    let project = built().with("private/real.json", "old");
    let real = project.path("private/real.json");
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    symlink(&real, project.path("r.json")).unwrap();
    let reader = File::open(&real).unwrap();
    project.run("cortune run --json r.json -- ./app");
    assert!(project.path("r.json").is_symlink() && project.read("r.json").starts_with(b"{"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(std::io::read_to_string(reader).unwrap(), "old");
}

#[test]
fn a_dash_is_standard_output() {
    let project = built();
    for (line, part) in [
        ("cortune run --json - -- ./app", "\"cycles\":"),
        ("cortune run --callgrind - -- ./app", "events:"),
        ("cortune run --sample-profile - -- ./app", "main:"),
        ("cortune opt loops.bc -o -", "define"),
        (&format!("{TUNE} -o -"), "# Tuned for loops"),
    ] {
        assert!(project.run(line).contains(part), "{line}");
    }
    assert!(project.error_of(&format!("{TUNE} --db -")).contains("must be a file"));
    assert!(project.error_of(&format!("{TUNE} --json -o -")).contains("two results"));
    assert!(!project.path("-").exists() && !project.path("best.yaml").exists());
}

#[test]
fn a_page_that_nobody_named_replaces_only_a_page_of_cortunes() {
    let project = Project::new().with("cortune.html", "my manual").with("ten.html", "my list");
    project.run(TUNE);
    for line in ["cortune report", "cortune best10 train ."] {
        assert!(project.error_of(line).contains("Cortune did not write"), "{line}");
    }
    assert_eq!(project.read("cortune.html"), b"my manual");
    project.run("cortune report --html cortune.html");
    project.run("cortune report");
}

#[test]
fn an_edited_winner_is_never_lost() {
    let project = Project::new();
    project.run(TUNE);
    project.run("cortune reduce -j1");
    let winner = String::from_utf8(project.read("best.yaml")).unwrap();
    let edited = winner.replace("level: O3", "level: O2");
    project.write("best.yaml", &edited);
    for line in [TUNE, "cortune reduce -j1", "cortune best10 apply loops.c"] {
        assert!(project.error_of(line).contains("best.yaml has been edited"), "{line}");
    }
    project.run("cortune reduce -j1 -o best.yaml");
    assert_eq!(project.read("best.yaml.~1~"), edited.as_bytes());

    // Earlier releases wrote no checksum, so an edit could go unseen.
    let unsealed = "# Tuned for loops.\nlevel: O2\n";
    project.write("best.yaml", unsealed);
    project.run(TUNE);
    assert_eq!(project.read("best.yaml.~2~"), unsealed.as_bytes());
    assert_eq!(project.read("best.yaml"), winner.as_bytes());
    assert_eq!(project.read("loops.c"), LOOPS.as_bytes());
}
