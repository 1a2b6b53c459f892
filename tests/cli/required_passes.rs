//! What LLVM must lower or instrument gets done, once, whatever the pipeline.

use crate::project::Project;

const PIPELINES: [&str; 4] = [
    "--pipeline=textbook",
    "--pipeline=bare.yaml",
    "--pipeline=twice.yaml",
    "--pipeline=refusing.yaml",
];

fn project() -> Project {
    let refused = "[inliner-wrapper, coro-early, coro-split, coro-cleanup, always-inline, asan, \
                   bounds-checking, instrprof, insert-gcov-profiling, pgo-instr-gen, lower-expect, \
                   lower-constant-intrinsics, sancov-module, ee-instrument]";
    Project::new()
        .with("bare.yaml", "passes: [no-op-module]")
        .with("twice.yaml", "passes: ['default<O1>', 'default<O2>']")
        .with("refusing.yaml", format!("disable: {refused}"))
}

const COROUTINE: &str = r#"
#include <coroutine>
struct Numbers {
  struct promise_type {
    int value;
    Numbers get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(int next) { value = next; return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<promise_type> handle;
};
[[gnu::noinline]] Numbers below(int end) { for (int i = 0; i < end; i++) co_yield i; }
int main() {
  int sum = 0;
  for (auto [handle] = below(10); handle.resume(), !handle.done();) sum += handle.promise().value;
  return sum != 45;
}
"#;

#[test]
fn coroutines_are_split() {
    let project = project().with("co.cpp", COROUTINE);
    project.run("cortune c++ -std=c++20 -O2 -c -emit-llvm -Xclang -disable-llvm-passes co.cpp");
    for pipeline in PIPELINES {
        project.run(&format!("cortune opt co.bc {pipeline} -o co.o"));
        for input in ["co.o", "co.cpp", "co.cpp -flto", "co.cpp -flto=thin"] {
            project.run(&format!("cortune c++ -std=c++20 {pipeline} {input} -o app"));
            project.execute("app");
        }
    }
}

const PROBED: &str = r#"
int table[8];
__attribute__((always_inline)) static inline int inlined(int i) { return table[i]; }
int pick(int i) { return __builtin_expect(i, 1) + __builtin_constant_p(i) + inlined(i); }
"#;

#[test]
fn instrumentation_is_added_once() {
    let project = project().with("pick.c", PROBED);
    // Flags, and a sign of their work.
    let cases = [
        ("-fsanitize=address", "call void @__asan_report_load4"),
        ("-fsanitize=local-bounds", "declare void @llvm.ubsantrap"),
        ("-fsanitize-coverage=func,trace-pc", "call void @__sanitizer_cov_trace_pc"),
        ("-fprofile-generate", "@__profc_pick ="),
        ("-fprofile-instr-generate", "@__profc_pick ="),
        ("--coverage", "call void @llvm_gcda_start_file"),
        ("-finstrument-functions", "call void @__cyg_profile_func_enter"),
    ];
    for (flags, sign) in cases {
        let count = |pipeline| {
            let line = format!("cortune cc -Werror {pipeline} {flags} -S -emit-llvm pick.c -o -");
            let ir = project.run(&line);
            for left in ["@llvm.expect", "@llvm.is.constant", "@inlined("] {
                assert!(!ir.lines().any(|it| it.contains(" call ") && it.contains(left)), "{line}");
            }
            ir.matches(sign).count()
        };
        let expected = count("--pipeline=stock");
        assert!(expected > 0, "{flags}");
        for pipeline in PIPELINES {
            assert_eq!(count(pipeline), expected, "{pipeline} {flags}");
        }
    }
}

#[test]
fn opt_adds_the_passes_that_the_bitcode_calls_for() {
    let matrix = "typedef float Square __attribute__((matrix_type(2, 2)));\n\
                  void square(Square *it) { *it = *it * *it; }";
    let project = project().with("pick.c", PROBED).with("matrix.c", matrix);
    for (source, sign) in [
        ("pick.c -fsanitize=address", "__asan_report_load4"),
        ("pick.c -fprofile-instr-generate", "__profc_pick"),
        ("matrix.c -fenable-matrix", "vmul"),
    ] {
        project.run(&format!(
            "cortune cc -O2 -c -emit-llvm -Xclang -disable-llvm-passes {source} -o raw.bc"
        ));
        for pipeline in PIPELINES {
            project.run(&format!("cortune opt raw.bc {pipeline} -o out.s"));
            let assembly = String::from_utf8(project.read("out.s")).unwrap();
            assert!(assembly.contains(sign), "{pipeline} {source}");
        }
    }
}
