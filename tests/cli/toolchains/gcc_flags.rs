//! GCC's flags, as makefiles carry them.

use super::trees::lay_out;
use super::{printed, shell};
use crate::project::{LOOPS_OUTPUT, Project, body_of, uses_neon};

const WITHOUT_EFFECT: &str = "-mthumb-interwork -mno-thumb-interwork -mvectorize-with-neon-quad \
    -mfp16-format=ieee -mfpu=auto -mhard-float -mtls-dialect=gnu -masm-syntax-unified \
    -mno-sched-prolog -mstructure-size-boundary=8 -Wa,-mthumb-interwork -fipa-pta -fno-ipa-sra \
    -fgcse-after-reload -fvect-cost-model=cheap -fconserve-stack --param max-unroll-times=4";

#[test]
fn flags_for_gccs_own_passes_change_nothing() {
    let project = Project::new();
    let compiled = |flags| project.run(&format!("cortune cc -Werror -O2 {flags} -S loops.c -o -"));
    assert_eq!(compiled(WITHOUT_EFFECT), compiled("-Wall"));
    project.run(&format!("cortune cc -Werror -O2 {WITHOUT_EFFECT} -flto=4 loops.c -o app"));
    assert_eq!(project.execute("app"), LOOPS_OUTPUT);
}

#[test]
fn extensions_give_the_features_that_they_give_in_gcc() {
    let project = Project::new().with("a.c", "__ARM_ARCH __ARM_FP __ARM_NEON_FP __ARM_FEATURE_FMA");
    for flags in [
        "-march=armv7-a+neon",
        "-march=armv7-a+mp+sec+neon-fp16",
        "-march=armv7-a+vfpv4-d16+simd",
        "-march=armv7-a+neon-vfpv4+nosimd",
        "-march=armv7-a+nofp+vfpv3-fp16",
        "-march=armv7ve+simd",
        "-mcpu=marvell-pj4",
        "-mcpu=generic-armv7-a",
        "-mcpu=generic-armv7-a+vfpv3-d16",
        "-mcpu=generic-armv7-a+neon-vfpv4",
        "-mcpu=cortex-a8 -mgeneral-regs-only",
        "-march=armv7ve+vfpv3-d16",
        "-march=armv7-a+vfpv3 -mcpu=cortex-a9",
        "-march=armv7-a+neon -mfpu=vfpv3-d16",
        "-mfpu=vfpv3-d16 -march=armv7-a+neon-vfpv4 -mfpu=auto",
        "-mfpu=vfpv3-d16 -mcpu=cortex-a15.cortex-a7 -mfpu=auto",
    ] {
        let [ours, gccs] = ["cortune cc", "arm-linux-gnueabihf-gcc"].map(|compiler| {
            let text = project.run(&format!("{compiler} {flags} -E -P a.c"));
            let number = |word: &str| u32::from_str_radix(word.strip_prefix("0x")?, 16).ok();
            let value = |word: &str| number(word).map_or(word.to_owned(), |it| it.to_string());
            Vec::from_iter(text.split_whitespace().map(value))
        });
        assert_eq!(ours, gccs, "{flags}");
    }
    project.write("a.S", "pldw [r0]\nsmc #0\n");
    project.run("cortune cc -Werror -march=armv7-a+mp+sec+neon -c a.S");
    project.error_of("cortune cc -march=armv7-a+neon -c a.S");
}

#[test]
fn flags_with_a_meaning_keep_it() {
    let source = "void *memset(); int size = sizeof 1.0; int *place(void) { return &size; }\n\
                  void clear(char *to, int n) { while (n--) *to++ = 0; }";
    let project = Project::new().with("a.c", source);
    for (flag, file, function, text) in [
        ("-mword-relocations", "a.c", "place", "movw"),
        ("-fno-tree-loop-distribute-patterns", "a.c", "clear", "mem"),
        ("-fno-prefetch-loop-arrays", "loops.c", "total", "pld"),
    ] {
        let has_text = |flag| {
            let assembly =
                project.run(&format!("cortune cc -w -O3 -fno-pic {flag} -S {file} -o -"));
            body_of(&assembly, function).contains(text)
        };
        assert!(has_text("-Wall") && !has_text(flag), "{flag}");
    }
    for flag in ["-mgeneral-regs-only", "-fno-tree-loop-vectorize", "-msoft-float"] {
        let assembly = project.run(&format!("cortune cc -O3 {flag} -S loops.c -o -"));
        assert!(!uses_neon(&assembly, "twice"), "{flag}");
    }
    let assembly = project.run("cortune cc -w -fsingle-precision-constant -S a.c -o -");
    assert!(assembly.contains("size:\n\t.long\t4"), "{assembly}");
}

#[test]
fn flags_that_llvm_cannot_obey_are_refused() {
    let project = Project::new();
    for flag in [
        "-mfp16-format=alternative",
        "-mstructure-size-boundary=32",
        "-mfdpic",
        "-fno-toplevel-reorder",
        "-fno-aggressive-loop-optimizations",
    ] {
        let error = project.error_of(&format!("cortune cc {flag} -c loops.c"));
        assert!(error.contains(&format!("{flag}: LLVM")), "{error}");
    }
    assert!(project.error_of("cortune cc -fipa-ptaa -c loops.c").contains("unknown argument"));
    assert!(project.error_of("cortune cc -march=armv7-a+nean -c loops.c").contains("nean"));
}

#[test]
fn a_later_flag_overrules_one_that_clang_lacks() {
    let project = Project::new();
    let compiled = |flags| project.run(&format!("cortune cc -Werror -O2 {flags} -S loops.c -o -"));
    let overruled = "-mcpu=generic-armv7-a -fno-toplevel-reorder -ftoplevel-reorder \
                     -funit-at-a-time -mcpu=cortex-a7";
    assert_eq!(compiled(overruled), compiled("-mcpu=cortex-a7"));
}

#[test]
fn a_sections_address_reaches_the_linker() {
    let project = Project::new();
    let linked = |flag| {
        project.run(&format!("cortune cc -static {flag} loops.c -o app"));
        project.read("app")
    };
    let expected = linked("-Wl,-Ttext=0x900000");
    assert!(linked("-Ttext=0x900000") == expected && linked("-Ttext 0x900000") == expected);
}

#[test]
fn compilation_databases_may_hold_them() {
    let project = Project::new();
    let root = lay_out(&project, "buildroot", None);
    let flags = format!("-O2 -march=armv7-a+neon -mthumb-interwork -fipa-pta --sysroot={root}");
    project.run(&format!("cortune cc {flags} -MJ entry.json -c loops.c"));
    let (object, text) = (project.read("loops.o"), project.run("sed s/,$// entry.json"));
    let entry: serde_json::Value = serde_json::from_str(&text).unwrap();
    let words: Vec<String> = serde_json::from_value(entry["arguments"].clone()).unwrap();
    project.run("rm loops.o");
    printed(&mut shell(&project, &shlex::try_join(words.iter().map(String::as_str)).unwrap()));
    assert!(project.read("loops.o") == object);

    let command = format!("arm-buildroot-linux-gnueabihf-gcc {flags} -c loops.c");
    let entry = serde_json::json!([{ "directory": ".", "file": "loops.c", "command": command }]);
    project.write("compile_commands.json", entry.to_string());
    let report = printed(&mut shell(&project, "cortune explain compile_commands.json"));
    assert!(report.contains("total") && !report.contains("left out"), "{report}");
}

#[test]
fn locals_outlive_their_block_if_the_stack_is_not_reused() {
    let source = r#"int printf(const char *, ...);
        __attribute__((noinline)) void fill(int *p, int v) { for (int i = 0; i < 16; i++) p[i] = v; }
        int main(void) { int *p; { int a[16]; fill(p = a, 1); }
                         { int b[16]; fill(b, 2); printf("%d %d", *p, *b); } }"#;
    let project = Project::new().with("a.c", source).with("b.s", "nop\n");
    project.run("cortune cc -Werror -fstack-reuse=none -mgeneral-regs-only -c b.s");
    project.run("cortune cc -Werror -O2 -fstack-reuse=none -c a.c");
    project.run("cortune cc -Werror -fstack-reuse=none a.o -o app");
    assert_eq!(project.execute("app"), "1 2");
}
