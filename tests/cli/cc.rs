//! `cortune cc` in the place of a cross compiler.

use crate::project::{LOOPS_OUTPUT, Project, uses_neon};
use crate::support::output_of;

#[test]
fn builds_programs_under_many_flags_without_a_warning() {
    let project = Project::new();
    for flags in [
        "-O0",
        "-Os -mthumb",
        "-O3 -g -static",
        "-O2 -flto",
        "-O3 -flto=thin",
        "-O2 -save-temps",
        "-O2 -fuse-ld=bfd",
        "-O3 -mfloat-abi=softfp -static",
        "-O3 -march=armv7-a -mtune=cortex-a9 -mfpu=vfpv3-d16",
        "--pipeline=textbook -flto",
    ] {
        project.run(&format!("cortune cc -Werror {flags} loops.c -o app"));
        assert_eq!(project.execute("app"), LOOPS_OUTPUT, "{flags}");
    }
}

#[test]
fn takes_c_and_assembly_together() {
    let project = Project::new()
        .with("seven.s", ".globl seven\n.type seven, %function\nseven: mov r0, #7\nbx lr\n")
        .with(
            "eight.S",
            "#define N 8\n.globl eight\n.type eight, %function\neight: mov r0, #N\nbx lr\n",
        )
        .with(
            "main.c",
            "int seven(void), eight(void); int main(void) { return seven() * eight() != 56; }",
        );
    project.run("cortune cc -Werror --pipeline=textbook -c main.c seven.s eight.S");
    project.run("cortune cc -Werror main.o seven.o eight.o");
    project.execute("a.out");
}

#[test]
fn preprocesses_and_lists_dependencies_as_clang_does() {
    let project = Project::new();
    for flags in ["-E", "-M", "-c -MD -MF -"] {
        assert_eq!(
            project.run(&format!("cortune cc -O3 {flags} loops.c")),
            project.run(&format!("clang -O3 {flags} loops.c"))
        );
    }
}

#[test]
fn exceptions_cross_a_shared_library() {
    let project = Project::new()
        .with(
            "thrower.cpp",
            "#include <stdexcept>\nvoid fail() { throw std::runtime_error(\"thrown\"); }",
        )
        .with(
            "main.cpp",
            "#include <cstdio>\n#include <exception>\nvoid fail();\n\
             int main() { try { fail(); } catch (std::exception &e) { std::puts(e.what()); } }",
        );
    project.run("cortune c++ -O3 -fPIC -shared thrower.cpp -o libthrower.so");
    project.run("cortune-cxx -O3 -mthumb main.cpp -L. -lthrower -Wl,-rpath,$ORIGIN -o app");
    assert_eq!(project.execute("app"), "thrown\n");
}

#[test]
fn response_files_may_hold_any_option() {
    let project = Project::new()
        .with("outer", "-S\r\n@inner\r\n-o 'with space.s'")
        .with("inner", "--pipeline textbook loops.c");
    project.run("cortune cc -O3 @outer");
    assert_eq!(
        project.read("with space.s"),
        project.run("cortune cc -S --pipeline=textbook loops.c -o -").as_bytes()
    );
}

#[test]
fn an_fpu_without_neon_gets_none() {
    let project = Project::new();
    assert!(uses_neon(&project.run("cortune cc -O3 -S -o - loops.c"), "twice"));
    for flags in [
        "-mcpu=cortex-a9 -mfpu=vfpv3-d16",
        "-mcpu=cortex-a9+nosimd",
        "-march=armv7-a+nofp.dp",
        "-mfloat-abi=soft",
        "-march=armv5te -mfloat-abi=soft",
    ] {
        assert!(
            !uses_neon(&project.run(&format!("cortune cc -O3 {flags} -S -o - loops.c")), "twice"),
            "{flags}"
        );
    }
}

#[test]
fn vectorising_can_be_refused() {
    let project = Project::new();
    let is_vectorised = |flags| {
        uses_neon(&project.run(&format!("cortune cc -O3 {flags} -S -o - loops.c")), "twice")
    };
    assert!(!is_vectorised("-fno-tree-vectorize -fno-slp-vectorize"));
    assert!(is_vectorised("-fno-vectorize -ftree-vectorize"));
}

#[test]
fn conditional_stores_blend_only_where_races_are_allowed() {
    let source = "void key(short *restrict out, const short *in, int n) {
        for (int i = 0; i < n; i++) if (in[i] != 7) out[i] = in[i]; }";
    let project = Project::new().with("key.c", source);
    let blends = |flags| {
        let assembly = project.run(&format!("cortune cc -O3 {flags} -S -o - key.c"));
        ["vbit", "vbif", "vbsl"].iter().any(|blend| assembly.contains(blend))
    };
    assert!(blends("-fallow-store-data-races"));
    assert!(!blends("-fallow-store-data-races -fno-allow-store-data-races"));
}

#[test]
fn many_first_uses_at_once_share_an_empty_cache() {
    let project = Project::new();
    let start = |job| {
        let mut command = project.command(&format!("cortune-cc -O2 -c loops.c -o {job}.o"));
        command.env("CORTUNE_CACHE", project.path("cache")).spawn().unwrap()
    };
    for mut job in (0..8).map(start).collect::<Vec<_>>() {
        assert!(job.wait().unwrap().success());
    }
    assert_eq!(project.read("0.o"), project.read("7.o"));
}

#[test]
fn ccache_and_make_notice_a_changed_pipeline() {
    let project =
        Project::new().with("p.yaml", "extends: base.yaml").with("base.yaml", "level: O3");
    let ccache = |line: &str| {
        output_of(
            project.command(&format!("ccache {line}")).env("CCACHE_DIR", project.path("ccache")),
        )
        .unwrap()
    };
    let compile = || {
        // ccache does not trust files that have only just been written.
        project.run("touch -d yesterday loops.c p.yaml base.yaml");
        ccache("cortune-cc --pipeline=p.yaml -MD -c loops.c");
        project.read("loops.o")
    };
    let first = compile();
    assert_eq!(compile(), first);
    assert!(ccache("--print-stats").contains("cache_miss\t1\n"));
    assert!(String::from_utf8(project.read("loops.d")).unwrap().contains("base.yaml"));
    project.write("base.yaml", "level: Oz");
    assert_ne!(compile(), first);
}

#[test]
fn the_plugin_loads_in_stock_clang() {
    let project = Project::new();
    let plugin = project.run("cortune plugin-path");
    let remarks = project
        .command(&format!("clang -O3 -c loops.c -Rpass=cortune -fpass-plugin={}", plugin.trim()))
        .output();
    assert!(String::from_utf8_lossy(&remarks.unwrap().stderr).contains("[-Rpass=cortune-"));
}

#[test]
fn completions_and_help_name_the_commands() {
    let project = Project::new();
    let completions = project.run("cortune completions bash");
    assert!(completions.contains("plugin-path") && completions.contains("calibrate"));
    assert!(project.run("cortune cc --help").contains("--disable-pass"));
    assert!(project.run("cortune cc --version").contains("clang version 22"));
}
