//! The Cortex-A7 and A53 through each command, and the tuning of other CPUs.

use crate::project::{LOOPS_OUTPUT, Project, body_of};

const LATER: [&str; 2] = ["cortex-a7", "cortex-a53"];
const ARITHMETIC: &str = r#"
#include <math.h>
unsigned quotient(unsigned a, unsigned b) { return a / b; }
float product(float a, float b, float c) { return a * b + c; }
int below(float x) { return (int)floorf(x); }
long nearest(float x) { return lroundf(x); }
float least(float a, float b) { return fminf(a, b); }
void all_nearest(long *restrict out, const float *in, int n) { while (n--) *out++ = lroundf(*in++); }
void all_least(float *restrict out, const float *a, const float *b, int n) { while (n--) *out++ = fminf(*a++, *b++); }
float chosen(float a, float b, float c) { return a > b ? c : b; }
"#;

#[test]
fn later_cores_get_their_instructions_but_no_fused_product_unasked() {
    let project = Project::new().with("app.c", ARITHMETIC);
    let compiled = |flags: &str| project.run(&format!("cortune cc -O2 {flags} -S app.c -o -"));
    for cpu in LATER {
        let assembly = compiled(&format!("-mcpu={cpu}"));
        assert!(body_of(&assembly, "quotient").contains("udiv"), "{cpu}");
        assert!(!assembly.contains("vfma"), "{cpu}");
        let armv8 =
            [("below", "vcvtm"), ("nearest", "vcvta"), ("least", "vminnm"), ("chosen", "vsel")];
        for (function, instruction) in armv8
            .into_iter()
            .chain([("all_nearest", "vcvta.s32.f32\tq"), ("all_least", "vminnm.f32\tq")])
        {
            let is_used = body_of(&assembly, function).contains(instruction);
            assert_eq!(is_used, cpu == "cortex-a53", "{instruction} on the {cpu}");
        }
    }
    assert!(compiled("-mcpu=cortex-a53 -ffp-contract=fast").contains("vfma"));
    assert!(!compiled("-march=armv7-a -mtune=cortex-a53").contains("udiv"));
}

#[test]
fn another_cpu_is_tuned_as_the_core_that_stands_for_it() {
    let project = Project::new();
    let estimates = |flags: &str| {
        let line = format!("cortune cc -O3 {flags} -mfpu=neon -Rpass=cortune-vectorize -c loops.c");
        String::from_utf8(project.command(&line).output().unwrap().stderr).unwrap()
    };
    let [a7, a8, a9, a53] =
        ["a7", "a8", "a9", "a53"].map(|it| estimates(&format!("-mcpu=cortex-{it}")));
    assert!(a7 != a8 && a7 != a9 && a7 != a53 && a9 != a53);
    for (flags, expected) in [
        ("-mcpu=cortex-a5", &a7),
        ("-march=armv7ve", &a7),
        ("-mcpu=generic", &a8),
        ("-mcpu=cortex-a15", &a9),
        ("-mcpu=cortex-a72", &a9),
        ("-mcpu=cortex-a35", &a53),
        ("-march=armv8-a+crc", &a53),
        ("-mcpu=cortex-a55", &String::new()),
    ] {
        assert_eq!(&estimates(flags), expected, "{flags}");
    }
}

#[test]
fn bitcode_compiles_and_runs_for_later_cores() {
    let project = Project::new();
    for cpu in LATER {
        project.run(&format!(
            "cortune cc -O3 -mcpu={cpu} -c -emit-llvm -Xclang -disable-llvm-passes loops.c"
        ));
        project.run("cortune opt loops.bc -o loops.o");
        project.run(&format!("cortune cc -mcpu={cpu} -static loops.o -o app"));
        assert_eq!(project.run(&format!("cortune run --cpu {cpu} ./app")), LOOPS_OUTPUT);
        assert_eq!(project.run("cortune jit loops.bc"), LOOPS_OUTPUT);
    }
    for architecture in ["armv7ve", "armv8-a"] {
        project.run(&format!("cortune cc -O3 -march={architecture} -c -emit-llvm loops.c"));
        project.run("cortune opt loops.bc -o loops.o");
        assert_eq!(project.run("cortune jit loops.bc"), LOOPS_OUTPUT);
    }
    for command in ["opt loops.bc -o loops.o", "jit loops.bc"] {
        let output =
            project.command(&format!("cortune {command} --cpu cortex-a7")).output().unwrap();
        let error = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && error.contains("cortex-a7 cannot run"), "{error}");
    }
    project.run("cortune cc -O3 -march=armv7ve -c -emit-llvm loops.c");
    let output =
        project.command("cortune opt loops.bc -o loops.o --cpu cortex-a8").output().unwrap();
    let error = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success() && error.contains("a core that divides"), "{error}");
}

#[test]
fn later_cores_are_explained_and_tuned() {
    let project = Project::new();
    assert!(project.run("cortune explain loops.c --cpu cortex-a53").contains("rk3328"));
    project.run("cortune best10 apply loops.c --cpu cortex-a7 -o best.yaml");
    project.run("cortune cc -mcpu=cortex-a7 --pipeline=best.yaml -static loops.c -o app");
    assert_eq!(project.run("cortune run --cpu cortex-a7 ./app"), LOOPS_OUTPUT);
}
