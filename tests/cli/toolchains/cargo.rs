//! `cortune cargo` on `program/`, with Debian's Rust.

use std::process::Command;

use super::trees::lay_out;
use super::{printed, recipe, shell};
use crate::project::Project;
use crate::support::rust::{TRIPLE, cargo_environment};
use crate::support::{CORES, output_of};

const WORKLOADS: &str = "indexed short from_pointers zipped dot stencil fir matrix recursive strided deflate inflate zlib";

fn program() -> Project {
    let project = Project::new();
    project.run("cp -aT $REPOSITORY/tests/cli/toolchains/program .");
    project
}

#[track_caller]
fn with_rust(mut command: Command) -> String {
    printed(command.envs(cargo_environment().unwrap()).env_remove("CARGO_TARGET_DIR"))
}

/// Whether a function of the release build has a float guard, which only Cortune makes.
fn is_ours(project: &Project, file: &str) -> bool {
    project.run(&format!("llvm-objdump -d target/{TRIPLE}/release/{file}")).contains("vmsr")
}

#[test]
fn bad_settings_are_refused_before_cargo_runs() {
    let project = Project::new();
    for (option, cause) in [
        ("--cpu=cortex-a99", "cortex-a9"),
        ("--pipeline=gone.yaml", "gone.yaml"),
        ("--disable-pass=cortune-prefech", "cortune-prefetch"),
        ("--sysroot=gone", "no folder gone"),
    ] {
        let error = project.error_of(&format!("cortune cargo {option} build"));
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
#[ignore]
fn the_recipe_builds_tests_and_runs() {
    let project = program();
    let output = with_rust(recipe(&project, "Cargo"));
    assert_eq!(output.matches("test result: ok. 1 passed").count(), 2, "{output}");
    assert!(output.contains("sum ") && output.contains("cycles"), "{output}");
    assert!(is_ours(&project, "workloads") && is_ours(&project, "libworkloads.rlib"));
}

#[test]
#[ignore]
fn profiles_crate_types_and_settings_are_followed() {
    let library =
        "#[no_mangle] pub extern \"C\" fn scale(a: &mut [f32; 999]) { for x in a { *x *= 1.5; } }";
    let main = "fn main() { let mut a = [2.0; 999]; a::scale(std::hint::black_box(&mut a)); print!(\"={}\", a[998]); }";
    let manifest =
        |kinds| format!("[package]\nname = 'a'\nedition = '2021'\n[lib]\ncrate-type = {kinds}");
    let project = Project::new().with("src/lib.rs", library).with("src/main.rs", main);
    project.write("Cargo.toml", manifest("['lib']"));
    let cargo = |line: &str| with_rust(shell(&project, &format!("cortune cargo {line}")));
    assert!(cargo("run").ends_with("=3"));
    for setting in ["lto='thin'", "lto=true", "opt-level='s'", "panic='abort'", "debug=true"] {
        let output = cargo(&format!("run --release --config \"profile.release.{setting}\""));
        assert!(output.ends_with("=3") && !output.contains("warning"), "{setting}: {output}");
        assert!(is_ours(&project, "a") || setting.starts_with("opt-level"), "{setting}");
    }

    for (pipeline, has_guard) in [("level: O3", true), ("disable: [all]", false)] {
        project.write("p.yaml", pipeline);
        assert!(cargo("--pipeline p.yaml build --release").contains("Compiling"));
        assert!(!cargo("--pipeline p.yaml build --release").contains("Compiling"));
        assert_eq!(is_ours(&project, "a"), has_guard);
    }
    cargo("--keep-fpu build --release");
    assert!(!is_ours(&project, "a"));
    let with_flags = |flags: &str| {
        let script = format!("RUSTFLAGS={flags} cortune cargo build --release || echo failed");
        with_rust(shell(&project, &script))
    };
    for flag in ["-Ctarget-feature=-neon", "-Ctarget-feature=-d32", "-Cno-vectorize-loops"] {
        assert!(!with_flags(flag).contains("failed") && !is_ours(&project, "a"), "{flag}");
    }
    for flag in ["-Cembed-bitcode=yes", "-Clink-arg=-fuse-ld=bfd"] {
        assert!(!with_flags(flag).contains("failed") && is_ours(&project, "a"), "{flag}");
    }
    assert!(with_flags("-Clinker=cc").contains("-Clinker=cc: "));
    assert!(with_flags("--emit=asm").contains("warning: --emit=asm"));
    project.write(".cargo/config.toml", "build.target = 'x86_64-unknown-linux-gnu'");
    assert!(cargo("build").contains("x86_64-unknown-linux-gnu is left to rustc"));
    project.run("rm -r .cargo");
    let root = lay_out(&project, "buildroot", None);
    assert!(cargo(&format!("--sysroot {root} run --release")).ends_with("=3"));

    project.write("Cargo.toml", manifest("['lib', 'staticlib', 'cdylib']"));
    assert!(cargo("run --release").ends_with("=3") && is_ours(&project, "liba.so"));
    let user =
        "void scale(float *); float a[999] = {2}; int main(void) { scale(a); return *a != 3; }";
    project.write("user.c", user);
    project.run(&format!("arm-linux-gnueabihf-gcc user.c target/{TRIPLE}/release/liba.a -o app"));
    project.execute("app");
}

/// Prints the table of the docs.
#[test]
#[ignore]
fn results_are_rustcs_and_long_loops_are_no_slower() {
    let project = program();
    let mut rows = Vec::from_iter(WORKLOADS.split(' ').map(|name| (name, String::new())));
    for cpu in CORES {
        let script = format!(
            "cortune cargo --cpu {cpu} build --release --target-dir ours
             export CARGO_TARGET_ARMV7_UNKNOWN_LINUX_GNUEABIHF_LINKER=arm-linux-gnueabihf-gcc
             export RUSTFLAGS='-Ctarget-cpu={cpu} -Ctarget-feature=+neon'
             cargo build --release --target {TRIPLE} --target-dir plain"
        );
        with_rust(shell(&project, &script));
        for (name, row) in &mut rows {
            let [ours, plain] = ["ours", "plain"].map(|folder| {
                let program = format!("{folder}/{TRIPLE}/release/workloads");
                let line = format!("cortune run --cpu {cpu} --json run.json {program} {name}");
                let output = output_of(&mut project.command(&line)).unwrap();
                let run: serde_json::Value =
                    serde_json::from_slice(&project.read("run.json")).unwrap();
                (output, run["cycles"].as_f64().unwrap())
            });
            assert_eq!(ours.0, plain.0, "{name} on the {cpu}");
            // Over six elements, the tests that choose a version cost more than they gain.
            let least = if *name == "short" { 0.85 } else { 0.99 };
            assert!(plain.1 / ours.1 >= least, "{name} on the {cpu}: {ours:?} against {plain:?}");
            *row += &format!(" {:.2}x |", plain.1 / ours.1);
        }
    }
    println!("| | {} |", CORES.join(" | "));
    rows.iter().for_each(|(name, row)| println!("| `{name}` |{row}"));
}
