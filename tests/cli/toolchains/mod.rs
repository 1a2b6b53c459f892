//! Yocto, Buildroot, bare metal, GCC's flags and cargo. `make verify-toolchains` runs the tests
//! that are ignored, as they fetch or need large packages.

mod bare_metal;
mod cargo;
mod gcc_flags;
mod trees;

use std::process::Command;

use cortune::config::experiment::{Package, Registry};
use cortune::tune::package::fetch;

use crate::project::Project;
use crate::support::{output_of, repository};

/// Prints "caught 7", with the help of C++'s run-time library.
const THROWER: &str = r#"
#include <cstdio>
#include <exception>
struct Fault : std::exception { int *code = new int(7); };
int main() {
  try { throw Fault(); }
  catch (std::exception &e) { std::printf("caught %d\n", *dynamic_cast<Fault &>(e).code); }
}
"#;
const ZLIB: (&str, &str) = ("zlib", "1.2.13");
const TINYXML2: (&str, &str) = ("tinyxml2", "9.0.0");

/// A project with the source of a Debian package in it.
fn project_of((name, version): (&str, &str)) -> Project {
    let package =
        Package { registry: Registry::Debian, name: name.into(), version: version.into() };
    let project = Project::new();
    output_of(project.command("cp -aT").arg(fetch(&package).unwrap()).arg(".")).unwrap();
    project
}

fn shell(project: &Project, script: &str) -> Command {
    let mut shell = project.command("sh -ec");
    shell.arg(format!("exec 2>&1\n{script}")).env("CORTUNE", repository(""));
    shell
}

/// The shell that follows the first recipe under a heading of the docs.
fn recipe(project: &Project, heading: &str) -> Command {
    let page = std::fs::read_to_string(repository("docs/toolchains.md")).unwrap();
    let (_, section) = page.split_once(&format!("# {heading}\n")).unwrap();
    let (_, block) = section.split_once("```sh\n").unwrap();
    shell(project, block.split_once("```").unwrap().0)
}

#[track_caller]
fn printed(command: &mut Command) -> String {
    output_of(command).unwrap_or_else(|error| panic!("{error:#}"))
}

#[test]
fn completions_offer_the_options() {
    let project = Project::new();
    for shell in ["bash", "zsh", "fish"] {
        let script = project.run(&format!("cortune completions {shell}"));
        for word in ["cargo", "measure", "oslib", "crt0", "nano.specs", "arm-none-eabi"] {
            assert!(script.contains(word), "{shell}: {word}");
        }
    }
}
