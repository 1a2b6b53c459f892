//! The advice of `docs/real-time.md`.

use cortune::target::Run;

use crate::project::Project;

#[test]
fn the_time_of_guarded_floats_can_be_bounded() {
    let project = Project::new().with("filter.c", include_str!("real_time.c"));
    for (name, flags) in [
        ("guarded", "-O3"),
        ("flushing", "-O3 -fdenormal-fp-math=preserve-sign"),
        ("failing", "-O3 -Xclang -mllvm -Xclang -cortune-fail-strip=1"),
    ] {
        project.run(&format!("cortune cc {flags} -static filter.c -o {name} -lm"));
    }
    let cycles = |name, letters| {
        Run::new(project.path(name)).args([letters]).measure().unwrap().1.cycles as f64
    };
    let (usual, denormal) = (cycles("guarded", "-"), cycles("guarded", "d"));
    assert!(denormal > 3.0 * usual);
    assert!(cycles("guarded", "u") > 3.0 * usual);
    assert!(cycles("guarded", "dz") < 1.1 * usual);
    assert!(cycles("flushing", "d") < 1.1 * usual);
    assert!(cycles("failing", "d") > 0.99 * denormal);
}

#[test]
fn gccs_run_times_serve_the_sanitizers() {
    let source = "#include <stdlib.h>\n\
                  int main(int n, char **v) { volatile int *p = malloc(4); p[n] = 0x7fffffff + n; }";
    let project = Project::new().with("faulty.c", source);
    for (sanitizer, library, finding) in
        [("address", "asan", "heap-buffer-overflow"), ("undefined", "ubsan", "integer overflow")]
    {
        let flags = format!("-fsanitize={sanitizer} -fno-sanitize-link-runtime");
        project.run(&format!("cortune cc -O0 {flags} faulty.c -o app -l{library}"));
        let mut run =
            project.command("cortune run --no-model --env ASAN_OPTIONS=detect_leaks=0 app");
        let said = String::from_utf8(run.output().unwrap().stderr).unwrap();
        assert!(said.contains(finding), "{said}");
    }
}
