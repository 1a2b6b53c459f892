//! What a build and an installed Cortune find. `make test-package` tests the package itself.

use std::fs;
use std::os::unix::fs::symlink;

use cortune::compile::toolchain::llvm_tool;
use cortune::target::emulator;

use crate::project::{LOOPS_OUTPUT, Project};
use crate::support::compiler::cortune;
use crate::support::output_of;

#[test]
fn without_apt_the_build_finds_llvm_or_says_what_to_install() {
    let project = Project::new();
    let check = "make -C $REPOSITORY/ APT= tools LLVM_SYS_221_PREFIX=";
    let llvm = llvm_tool("clang").unwrap().with_file_name("..");
    project.run(&format!("{check}{}", llvm.display()));
    let said = project.error_of(&format!("{check}{}", project.path("").display()));
    assert!(said.contains("install LLVM 22 with its development files"), "{said}");
}

#[test]
fn an_emulator_that_is_installed_beside_cortune_is_not_built_again() {
    let project = Project::new();
    project.run("cortune cc -O2 -static loops.c -o app");
    let [driver, packaged] = ["usr/bin/cortune", "usr/libexec/cortune/qemu-arm"].map(|name| {
        fs::create_dir_all(project.path(name).parent().unwrap()).unwrap();
        project.path(name)
    });
    project.run(&format!("cp {} {}", cortune().display(), driver.display()));
    symlink(emulator::path().unwrap(), packaged).unwrap();

    let mut run = project.command(&format!("{} run app", driver.display()));
    run.env("CORTUNE_CACHE", project.path("cache")).env_remove("CORTUNE_QEMU");
    assert_eq!(output_of(&mut run).unwrap(), LOOPS_OUTPUT);
    assert!(!project.path("cache/qemu-10.0-2").exists());
}
