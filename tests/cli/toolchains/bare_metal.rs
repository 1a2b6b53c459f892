//! `--target=arm-none-eabi`, with Debian's newlib and picolibc.

use super::{THROWER, TINYXML2, ZLIB, printed, project_of, recipe, shell};
use crate::project::{LOOPS_OUTPUT, Project, uses_neon};

const CC: &str = "cortune cc --target=arm-none-eabi -Werror";
const ECHO: &str = r#"
#include <stdio.h>
int main(int count, char **words) {
  for (int i = 1; i < count; i++) printf("[%s]", words[i]);
  fputs("done", stderr);
  return 40 + count;
}
"#;

#[test]
fn without_gcc_only_freestanding_code_builds() {
    let project = Project::new().with("start.c", "void _start(void) { for (;;); }");
    let without_gcc = |flags: &str| {
        let mut command = project.command(&format!("{CC} {flags} start.c"));
        command.env("PATH", crate::support::compiler::cortune().parent().unwrap());
        crate::support::output_of(&mut command)
    };
    without_gcc("-nostdlib").unwrap();
    assert!(without_gcc("-O2").unwrap_err().to_string().contains("install gcc-arm-none-eabi"));
}

#[test]
#[ignore]
fn programs_run_under_many_flags() {
    let project = Project::new().with("thrower.cpp", THROWER);
    for (flags, cpu) in [
        ("-O0", "cortex-a8"),
        ("-O3 -mfloat-abi=hard -flto", "cortex-a8"),
        ("-O2 -mfloat-abi=soft -mthumb -fuse-ld=bfd", "cortex-a8"),
        (
            "-Os -mcpu=cortex-a9 -mfpu=vfpv3-d16 -mfloat-abi=hard --specs=nano.specs -lc",
            "cortex-a9",
        ),
        (
            "-O2 -march=armv7ve+simd -mfloat-abi=softfp -specs=rdimon.specs -Wl,--gc-sections",
            "cortex-a7",
        ),
        ("-O2 -mcpu=cortex-a53 -mfloat-abi=hard", "cortex-a53"),
    ] {
        project.run(&format!("{CC} {flags} loops.c -o app"));
        assert_eq!(project.run(&format!("cortune run --cpu {cpu} ./app")), LOOPS_OUTPUT, "{flags}");
    }
    assert!(uses_neon(
        &project.run(&format!("{CC} -O2 -mfloat-abi=softfp -S loops.c -o -")),
        "twice"
    ));
    project.run("cortune c++ --target=arm-none-eabi -O2 -mfloat-abi=hard thrower.cpp -o app");
    assert_eq!(project.execute("app"), "caught 7\n");
}

#[test]
#[ignore]
fn arguments_streams_and_the_status_pass_through() {
    let project = Project::new().with("echo.c", ECHO);
    project.run(&format!("{CC} -O2 echo.c -o app"));
    let mut run = project.command("cortune run --json report.json -- ./app");
    let output = run.args(["one", "two words", "", "\"it is\""]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "[one][two words][][\"it is\"]");
    assert_eq!((output.status.code(), &*output.stderr), (Some(45), &b"done"[..]));
    let report: serde_json::Value = serde_json::from_slice(&project.read("report.json")).unwrap();
    assert!(report["cycles"].as_u64().unwrap() > 1000);
    let error = project.error_of(&format!("cortune run ./app {}", "x".repeat(300)));
    assert!(error.contains("newlib reads 255"), "{error}");
}

#[test]
#[ignore]
fn firmware_links_but_is_not_run() {
    let project = Project::new();
    for specs in [
        "--specs=picolibc.specs --oslib=semihost --crt0=semihost",
        "--specs=picolibc.specs --oslib=semihost -fuse-ld=bfd",
        "--specs=nano.specs --specs=nosys.specs",
    ] {
        project.run(&format!("cortune cc -O2 -mfloat-abi=hard {specs} loops.c -o app"));
        assert!(project.error_of("cortune run ./app").contains("is firmware"), "{specs}");
    }
    assert!(project.error_of(&format!("{CC} --specs=gone.specs loops.c")).contains("gone.specs"));
}

#[test]
#[ignore]
fn the_recipe_builds_zlib() {
    let output = printed(&mut recipe(&project_of(ZLIB), "Bare metal"));
    assert!(output.contains("inflate with dictionary: hello, hello!"), "{output}");
}

#[test]
#[ignore]
fn cmake_builds_tinyxml2() {
    let script = "cmake --toolchain $CORTUNE/cmake/cortex-a7.cmake -DCORTUNE_BARE_METAL=ON -B build
                  cmake --build build && cortune run --cpu cortex-a7 build/xmltest";
    let output = printed(&mut shell(&project_of(TINYXML2), script));
    assert!(output.contains(", Fail 0"), "{output}");
}

#[test]
#[ignore]
fn a_write_outside_the_folder_is_refused_and_gcc_is_no_rival() {
    let source = "#include <stdio.h>\nint main(int n, char **words) { fopen(words[1], \"w\"); }";
    let (project, outside) = (Project::new().with("a.c", source), tempfile::tempdir().unwrap());
    let file = outside.path().join("out").display().to_string();
    for set in ["-marm", "-mthumb"] {
        project.run(&format!("{CC} {set} a.c -o app"));
        project.run("cortune diff app app -- out");
        let error = project.error_of(&format!("cortune diff app app -- {file}"));
        assert!(error.contains(&format!("tried to change {file}")), "{error}");
    }
    let script = "cortune explain --trials 0 --flag=--target=arm-none-eabi loops.c";
    assert!(printed(&mut shell(&project, script)).contains("the program is for bare metal"));
}
