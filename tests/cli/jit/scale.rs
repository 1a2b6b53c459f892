//! Generated code, larger than people write, runs too.

use super::promotion::tier_of;
use super::{HOST, UNOPTIMISED};
use crate::project::Project;

fn behaves_like_its_static_build(source: &str, thresholds: &str) {
    let project = Project::new().with("app.c", source);
    project.bitcode("app.c", &format!("{HOST} {UNOPTIMISED}"));
    let (found, statistics) = project.jit(&format!("--blocking --thresholds {thresholds}"), "");
    assert_eq!(found, project.expected(HOST, ""));
    assert_eq!(statistics.failures, [""; 0]);
}

#[test]
fn a_nest_whose_middle_cannot_be_entered_while_it_runs() {
    let level = |depth: usize| {
        let trips = if depth % 10 == 9 { 5 } else { 1 };
        format!("for (int i = 0; sum = sum * 3 + i, i < {trips}; i++)\n")
    };
    let nest: String = (0..40).map(level).collect();
    let source = format!("int main(void) {{ unsigned sum = 1; {nest} sum++; return sum % 251; }}");
    behaves_like_its_static_build(&source, "20,never");
}

#[test]
fn tables_of_many_labels() {
    const LABELS: usize = 500;
    let each = |line: fn(usize) -> String| (0..LABELS).map(line).collect::<String>();
    let table = each(|label| format!("&&at{label},"));
    let code = each(|label| format!("at{label}: sum = sum * 3 + {label}; continue;\n"));
    let source = format!(
        "int main(void) {{
           static void *const tables[2][{LABELS}] = {{{{{table}}}, {{&&at7, &&at9}}}};
           unsigned sum = 1;
           for (int i = 0; i < 100; i++) {{
             goto *(i % 3 ? tables[0][sum % {LABELS}] : tables[1][i % 2]);
             {code}
           }}
           return sum % 251;
         }}"
    );
    behaves_like_its_static_build(&source, "20,never");
}

#[test]
fn a_function_with_a_vast_switch_stays_in_tier_0() {
    let cases: String =
        (0..5001).map(|case| format!("case {case}: return n * {case};\n")).collect();
    let source = format!(
        "int vast(int n) {{ switch (n) {{ {cases} }} return 0; }}
         int main(void) {{ int sum = 0; for (int i = 0; i < 9; i++) sum += vast(i); return sum; }}"
    );
    let project = Project::new().with("app.c", source);
    project.bitcode("app.c", &format!("{HOST} {UNOPTIMISED}"));
    let (found, statistics) = project.jit("--blocking --thresholds 3", "");
    assert_eq!(found.status.code(), Some(204));
    assert_eq!(["vast", "main"].map(|name| tier_of(&statistics, name)), [0, 2]);
}
