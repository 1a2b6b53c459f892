//! The SDKs of Yocto and Buildroot, which `trees.sh` lays out.

use std::path::PathBuf;

use cortune::target::debian::Archive;
use cortune::tune::package::made_once;

use super::{THROWER, TINYXML2, ZLIB, printed, project_of, recipe, shell};
use crate::project::{LOOPS_OUTPUT, Project};

const TOOLS: [&str; 2] = ["yocto", "buildroot"];

fn musl() -> PathBuf {
    let unpack = |scratch: &std::path::Path| {
        let root = scratch.join("root");
        Archive::binaries("bookworm", "armhf")?.unpack_binaries(&["musl", "musl-dev"], &root)?;
        Ok(root)
    };
    made_once("musl-armhf", unpack).unwrap()
}

/// Gives the project an SDK in `sdk`, and returns its sysroot.
pub fn lay_out(project: &Project, tool: &str, musl: Option<PathBuf>) -> String {
    let script = format!("sh $REPOSITORY/tests/cli/toolchains/trees.sh {tool}");
    printed(project.command(&script).args(musl));
    in_sdk(project, "printf %s ${SDKTARGETSYSROOT:-$STAGING_DIR}")
}

#[track_caller]
fn in_sdk(project: &Project, script: &str) -> String {
    printed(&mut shell(project, &format!(". sdk/environment-setup*\n{script}")))
}

fn builds_and_runs(tool: &str, musl: Option<PathBuf>) {
    let loader =
        if musl.is_some() { "/lib/ld-musl-armhf.so.1" } else { "/lib/ld-linux-armhf.so.3" };
    let project = Project::new().with("thrower.cpp", THROWER);
    let root = lay_out(&project, tool, musl);
    for (source, output) in [("cc loops.c", LOOPS_OUTPUT), ("c++ thrower.cpp", "caught 7\n")] {
        for kind in ["-static", "-pie"] {
            let flags = format!("{source} -Werror {kind} -H -Wl,--trace -o app");
            let used = printed(&mut shell(&project, &format!("cortune {flags} --sysroot={root}")));
            let is_debians = |line: &&str| line.contains("arm-linux-gnueabihf");
            assert_eq!(used.lines().find(is_debians), None, "{tool} {flags}");
            assert_eq!(project.run("llvm-readelf -l app").contains(loader), kind == "-pie");
            assert_eq!(project.run(&format!("cortune run --sysroot {root} ./app")), output);
        }
        let script = format!("cortune {source} -Werror -o app && cortune run --no-model ./app");
        assert_eq!(in_sdk(&project, &script), output, "{tool}");
        assert!(project.run("llvm-readelf -l app").contains(loader));
    }
}

#[test]
fn glibc_trees_need_only_their_folder_or_their_environment() {
    TOOLS.iter().for_each(|tool| builds_and_runs(tool, None));
}

#[test]
#[ignore]
fn musl_trees_need_only_their_folder_or_their_environment() {
    TOOLS.iter().for_each(|tool| builds_and_runs(tool, Some(musl())));
}

#[test]
#[ignore]
fn debians_musl_packages_are_a_tree() {
    let (project, root) = (Project::new(), musl());
    for kind in ["-static", "-pie"] {
        project.run(&format!("cortune cc -O2 {kind} --sysroot={} loops.c", root.display()));
        let output = project.run(&format!("cortune run --sysroot {} ./a.out", root.display()));
        assert_eq!(output, LOOPS_OUTPUT);
    }
}

#[test]
fn the_flags_of_an_sdk_apply_unless_the_user_overrules_them() {
    let project = Project::new().with("a.c", "int time_bits = _TIME_BITS;");
    lay_out(&project, "yocto", None);
    let assembly = in_sdk(&project, "CC=cortune-cc CXX=cortune-cxx cortune cc -S a.c -o -");
    assert!(assembly.contains(".cpu\tcortex-a9") && assembly.contains(".long\t64"), "{assembly}");
    assert!(in_sdk(&project, "cortune cc -mcpu=cortex-a7 -S a.c -o -").contains(".cpu\tcortex-a7"));
    for other in ["--sysroot=/", "--target=x86_64-linux-gnu"] {
        assert!(in_sdk(&project, &format!("cortune cc {other} -E a.c")).contains("_TIME_BITS"));
    }
}

#[test]
fn a_tree_that_is_none_is_named() {
    let project = Project::new();
    assert!(project.error_of("cortune cc --sysroot=gone loops.c").contains("no folder gone"));
    let error = project.error_of("env SDKTARGETSYSROOT=/usr/share cortune cc loops.c");
    assert!(error.contains("SDKTARGETSYSROOT names /usr/share, which has no C library"), "{error}");
    project.run("env STAGING_DIR=/usr/share cortune cc loops.c");
}

#[test]
#[ignore]
fn the_recipe_for_yocto_builds_tinyxml2() {
    for musl in [None, Some(musl())] {
        let project = project_of(TINYXML2);
        lay_out(&project, "yocto", musl);
        let output = printed(recipe(&project, "Yocto").env("SDK", project.path("sdk")));
        assert!(output.contains(", Fail 0"), "{output}");
    }
}

#[test]
#[ignore]
fn the_recipe_for_buildroot_builds_zlib() {
    for musl in [None, Some(musl())] {
        let project = project_of(ZLIB);
        lay_out(&project, "buildroot", musl);
        let output = printed(recipe(&project, "Buildroot").env("OUTPUT", project.path("")));
        assert_eq!(output.matches("inflate with dictionary: hello, hello!").count(), 2, "{output}");
    }
}
