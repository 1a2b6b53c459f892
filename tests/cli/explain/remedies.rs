//! The remedies that `explain` tries, the obstacles that it names, and the inputs that it takes.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::{list, named, report, says};
use crate::project::Project;
use crate::support::{output_of, rust};

const SLOW: &str = "$REPOSITORY/tests/cli/explain/slow";

fn cycles_of(project: &Project, build: &str) -> Value {
    project.run(&format!("cortune cc -O3 {build} -static -lm -o program"));
    project.run("cortune run --json run.json -- ./program");
    serde_json::from_slice::<Value>(&project.read("run.json")).unwrap()["cycles"].take()
}

fn refusal<'a>(found: &'a Value, reason: &str) -> &'a Value {
    let note = list(&found["notes"]).iter().find(|note| note["reason"] == reason);
    note.unwrap_or_else(|| panic!("no {reason} in {}", found["notes"]))
}

#[test]
fn a_broad_flag_is_narrowed_and_its_figure_is_that_of_a_real_build() {
    let project = Project::new();
    let report = report(&project, &format!("{SLOW}/complex.c"));
    let best = &report["remedies"][0];
    assert_eq!(
        (&best["change"], &best["output"]),
        (&json!("`-fcx-limited-range`"), &json!("same"))
    );
    let cycles = cycles_of(&project, &format!("-fcx-limited-range {SLOW}/complex.c"));
    assert_eq!(best["cycles"], cycles);
    assert!(says(&report["trials"], "change", "-ffast-math"));
    assert!(!says(&report["remedies"], "change", "-ffast-math"));
    assert!(list(&report["trials"]).len() <= 9);
    assert!(list(&report["remedies"]).iter().all(|it| it["speedup"].as_f64().unwrap() >= 1.02));

    assert_eq!(refusal(&report["loops"][0], "DoublePrecision")["blocker"]["line"], 10);
}

#[test]
fn the_macro_behind_inline_assembly_is_found_in_thumb_code() {
    let arguments = format!("{SLOW}/library.c --flag=-mthumb --no-compare");
    let report = report(&Project::new(), &arguments);
    assert_eq!(report["remedies"][0]["change"], "`-U__ARM_FEATURE_DSP`");
    assert!(list(&report["trials"]).len() <= 3);
    let found = named(&report["loops"], "power");
    let note = refusal(found, "Call");
    assert!(note["text"].as_str().unwrap().ends_with("inline assembly, at library.h:11"));
    assert_eq!(found["registers"][0]["kind"], "core");
}

#[test]
fn idle_versions_name_their_test_and_a_false_promise_is_no_remedy() {
    let report = report(&Project::new(), &format!("{SLOW}/versions.c --no-compare --trials 2"));
    let copies: Vec<_> =
        list(&report["loops"]).iter().filter(|it| it["function"] == "add").collect();
    assert_eq!((copies.len(), &copies[0]["also_in"]), (1, &json!(["again"])));
    let notes = &copies[0]["notes"];
    assert!(says(notes, "text", "its vector version never ran"), "{notes}");
    assert!(says(notes, "text", "the store to `out[i]` at versions.c:9 and the load of `in[i]`"));
    assert!(says(&named(&report["loops"], "brief")["notes"], "text", "averages 3.0 iterations"));
    assert!(says(
        &named(&report["loops"], "spread")["notes"],
        "text",
        "the test of the step failed"
    ));
    assert!(says(&report["trials"], "failure", "what it assumes is untrue"));
    assert!(!says(&report["remedies"], "change", "`add`"));
}

#[test]
fn files_that_others_write_meanwhile_are_not_the_program_s_output() {
    let (project, is_done) = (Project::new(), AtomicBool::new(false));
    let arguments = format!("cortune explain {SLOW}/library.c --no-compare --trials 1");
    let summary = thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                project.write("other.log", "busy");
                thread::sleep(Duration::from_millis(5));
            }
        });
        let summary = output_of(&mut project.command(&arguments));
        is_done.store(true, Ordering::Relaxed);
        summary
    });
    assert!(summary.unwrap().contains("`-U__ARM_FEATURE_DSP` (same output)"));
}

#[test]
fn denormals_are_counted_and_the_worst_case_foresees_them() {
    let project = Project::new();
    let [signal, silence] = ["", " -- silence"].map(|rest| {
        report(&project, &format!("{SLOW}/silence.c --no-compare{rest}"))["denormals"]["functions"]
            [0]
        .take()
    });
    let figure = |of: &Value, key: &str| of[key].as_f64().unwrap();
    assert_eq!((&signal["name"], &signal["lost"]), (&json!("biquad"), &json!(0)));
    assert!(figure(&silence, "lost") > 2.0 * figure(&signal, "cycles"), "{silence}");
    let foreseen = figure(&silence, "cycles") / figure(&signal, "worst");
    assert!((0.8..=1.0).contains(&foreseen), "{signal} and {silence}");
}

#[test]
fn a_branchy_loop_needs_only_the_registers_that_are_live_at_once() {
    let report = report(&Project::new(), &format!("{SLOW}/branchy.c --no-compare --trials 0"));
    let bank = &named(&report["loops"], "interpret")["registers"][0];
    assert!((4..=10).contains(&bank["needed"].as_u64().unwrap()), "{bank}");
}

#[test]
fn a_make_project_is_built_as_it_builds_itself() {
    let makefile = "app: main.o libstep.a\n\t$(CC) -s main.o -L. -lstep -o $@\n\
        libstep.a: step.o unused.o\n\t$(AR) rc $@ $^\nCFLAGS = -O2 -DFACTOR=5\n";
    let main = "#include <stdio.h>\n#include <stdlib.h>\nint step(int);\nint data[500];\n\
        int main(int n, char **v) {\n  for (int r = atoi(v[1]); r > 0; r--)\n\
        for (int i = 0; i < 500; i++) data[i] = step(data[i]);\n  printf(\"%d\\n\", data[9]);\n}\n";
    let experiment = "program: {build: make, binary: app}\nworkloads: [{args: ['40']}]\n";
    let project = Project::new()
        .with("Makefile", makefile)
        .with("main.c", main)
        .with("step.c", "int step(int x) { return (x * FACTOR + 1) & 1023; }\n")
        .with("unused.c", "int absent(void);\nint unused(void) { return absent(); }\n")
        .with("app.yaml", experiment);
    let described = report(&project, "app.yaml --no-compare --trials 1");
    assert_eq!(described["remedies"][0]["change"], "`-flto`");
    let call = &refusal(&described["loops"][0], "Call")["blocker"];
    assert_eq!(call["file"], json!(project.path("main.c").canonicalize().unwrap()));
    let direct = report(&project, "--build make app --no-compare --trials 0 -- 40");
    assert_eq!(direct["total"]["instructions"], described["total"]["instructions"]);
    assert!(!project.path("main.o").exists());
    assert!(project.error_of("cortune explain --build true app").contains("app"));
}

#[test]
fn rust_gets_neon_and_its_own_names_and_runs_without_its_library() {
    let source = "#![no_std]
        #[inline(never)]
        fn mix(out: &mut [i16], add: &[i16]) {
            for i in 0..out.len() { out[i] = out[i].saturating_add(add[i]); }
        }
        #[no_mangle]
        pub extern \"C\" fn main(count: i32) -> i32 {
            let (mut out, add) = ([0; 2000], [3; 2000]);
            let add = core::hint::black_box(&add[..]);
            for _ in 0..50 { mix(&mut out[..count as usize * 1500], add); }
            i32::from(out[7] != 150)
        }";
    let project = Project::new().with("audio.rs", source);
    output_of(rust::to_bitcode("audio.rs").unwrap().arg("-g").current_dir(project.path("")))
        .unwrap();
    let report = report(&project, "audio.bc --no-compare --trials 0");
    assert_eq!(report["warnings"], json!([]));
    let hottest = &report["loops"][0];
    assert_eq!(
        (&hottest["function"], &hottest["place"]["line"]),
        (&json!("audio::mix"), &json!(4))
    );
    assert!(says(&hottest["assembly"], "text", "vqadd.s16"));
}

#[test]
fn restrict_needs_an_equal_output_where_arrays_overlap() {
    let source = r#"long time(long *); int printf(const char *, ...); int a[2001];
        __attribute__((noinline)) void k(int *o, int *x, int n) {
          for (int i = 0; i < n; i++) o[i] = x[i] * 3 + 1;
        }
        int main(void) { for (int r = 0; r < 50; r++) a[0] = r, k(a + 1, a, 2000); END; }"#;
    let project = Project::new().with("a.c", source);
    for (end, failure) in [("0", "overlap failed"), ("time(0),printf(\"%d\",a[2000])", "untrue")] {
        let report = report(&project, &format!("a.c --no-compare --trials 2 -DEND={end}"));
        assert!(says(&report["trials"], "failure", failure), "{}", report["trials"]);
        assert!(!says(&report["remedies"], "change", "restrict"));
    }
}

#[test]
fn a_build_keeps_its_files_and_its_cpu_and_hears_of_a_missing_level() {
    let project = Project::new()
        .with("mk", "$CC -mcpu=cortex-a9 a.c -Wl,extra.lds -o app")
        .with("a.c", "int main(void) { return\n#include \"zero\"\n; }")
        .with("zero", "0")
        .with("extra.lds", "PROVIDE(extra = 1);");
    let explain = |file| {
        let mut command = project.command("cortune explain app --no-compare --no-run --json");
        output_of(command.args([file, "--build", "sh mk"]))
    };
    for file in ["mk", "extra.lds", "zero"] {
        let before = project.read(file);
        assert!(explain(file).is_err() && project.read(file) == before, "{file}");
    }
    let report: Value = serde_json::from_str(&explain("-").unwrap()).unwrap();
    assert_eq!(report["board"], "imx6");
    assert!(report["warnings"].to_string().contains("a.c no -O flag"));
}
