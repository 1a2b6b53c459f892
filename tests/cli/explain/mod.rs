//! `cortune explain`.

mod remedies;

use std::collections::HashMap;
use std::fs;

use cortune::target::Run;
use serde_json::{Value, json};

use crate::browser::{View, ask};
use crate::project::Project;
use crate::support::{directives, repository};

const ADVICE: &str = include_str!("advice.c");
const LEFTOVERS: &str = include_str!("leftovers.c");

/// Without trials of remedies.
fn explain(project: &Project, arguments: &str) -> Value {
    report(project, &format!("--trials 0 {arguments}"))
}

fn report(project: &Project, arguments: &str) -> Value {
    serde_json::from_str(&project.run(&format!("cortune explain --json - {arguments}"))).unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is no list"))
}

fn named<'a>(entries: &'a Value, function: &str) -> &'a Value {
    let found = list(entries).iter().find(|entry| entry["function"] == function);
    found.unwrap_or_else(|| panic!("nothing is said of {function}"))
}

fn says(notes: &Value, key: &str, words: &str) -> bool {
    list(notes).iter().any(|note| note[key].as_str().is_some_and(|text| text.contains(words)))
}

/// The cycles of each function that `main` calls, with those that it calls in turn.
fn cycles_by_case(project: &Project, flags: &str) -> HashMap<String, u64> {
    project.run(&format!("cortune cc -O3 {flags} advice.c -static -lm -o app"));
    let (_, measurement) = Run::new(project.path("app")).profile(true).measure().unwrap();
    let functions = measurement.profile.unwrap().functions;
    let mut cycles = HashMap::new();
    for call in &functions.iter().find(|function| function.name == "main").unwrap().calls {
        *cycles.entry(functions[call.callee].name.clone()).or_default() += call.cycles;
    }
    cycles
}

#[test]
fn each_slow_loop_gets_advice_that_makes_it_faster() {
    let project = Project::new().with("advice.c", ADVICE);
    let cases: Vec<_> = directives(ADVICE, "TRY").map(|it| it.split_once(": ").unwrap()).collect();
    let chosen: String = cases.iter().map(|(name, _)| format!(" --function={name}")).collect();
    let report = explain(&project, &format!("advice.c --no-compare{chosen}"));
    let [before, edited] =
        ["-UFOLLOWED", "-DFOLLOWED"].map(|flags| cycles_by_case(&project, flags));
    for (name, words) in cases {
        let mut loops = list(&report["loops"]).iter();
        let is_ours = |it: &Value| it["function"] == name || it["inlined_into"] == name;
        assert!(loops.any(|it| is_ours(it) && says(&it["notes"], "advice", words)), "{name}");
        let after = edited[name];
        // Hints are said to gain little.
        let most = if name == "alignment" { before[name] } else { before[name] * 9 / 10 };
        assert!(after < most, "{name} went from {} to {after} cycles", before[name]);
    }

    let bank = &named(&report["loops"], "crowded")["registers"][0];
    let count = |key: &str| bank[key].as_u64().unwrap() as usize;
    assert_eq!(count("available"), 14);
    let excess = count("needed") - count("available");
    assert!(excess >= 4, "eighteen sums and a pointer are live together");
    assert!((excess..=excess + 1).contains(&list(&bank["best_to_spill"]).len()));
    assert!(list(&bank["spilled"]).len() >= excess);
    assert_eq!(named(&report["loops"], "doubles")["registers"][1]["spilled"], json!([]));
}

#[test]
fn data_flow_speaks_of_source_variables_and_names_what_blocks_an_optimisation() {
    let project = Project::new().with("leftovers.c", LEFTOVERS);
    let cases: Vec<_> =
        directives(LEFTOVERS, "FINDS").map(|it| it.split_once(": ").unwrap()).collect();
    let chosen: String = cases.iter().map(|(name, _)| format!(" --function={name}")).collect();
    let report = explain(&project, &format!("leftovers.c --function=clean{chosen}"));
    assert!(report["total"].is_null());
    assert!(report["warnings"][0].as_str().unwrap().ends_with("there is no main"));
    for (name, words) in cases {
        let findings = &named(&report["studies"], name)["findings"];
        assert!(says(findings, "text", words), "{name}: {findings}");
    }
    assert_eq!(named(&report["studies"], "clean")["findings"], json!([]));
    assert_eq!(list(&named(&report["comparisons"], "clean")["sides"]).len(), 3);

    let study = named(&report["studies"], "textbook");
    let flow = &study["flows"][0];
    let has = |block: &Value| says(&block["statements"], "text", "a = a + 1");
    let body = list(&flow["blocks"]).iter().position(has).unwrap();
    let set = |analysis: usize, name: &str| {
        let table = &flow["analyses"][analysis];
        let item =
            |index: &Value| table["items"][index.as_u64().unwrap() as usize].as_str().unwrap();
        let mut items: Vec<_> = list(&table["blocks"][body][name]).iter().map(item).collect();
        items.sort_unstable();
        items.join(", ")
    };
    assert_eq!(set(0, "kill"), "a@B0, x@B0");
    assert_eq!(set(0, "out"), "a@B2, b@B0, x@B2, y@B0");
    assert_eq!(set(1, "in"), "a + b, y > (a + b)");
    assert_eq!(set(1, "out"), "a + b");
    assert_eq!(set(2, "in"), "a, b, y");
    assert_eq!(set(2, "out"), "a, b, x, y");
    assert_eq!(set(3, "in"), "a + 1");
    let sums = list(&flow["blocks"][0]["dag"]).iter().filter(|node| node["label"] == "+");
    assert_eq!(sums.count(), 1, "a + b is computed twice, and is one node");
    assert!(says(&study["passes"], "pass", "SROA"));
}

#[test]
fn the_code_that_is_explained_is_the_code_that_cc_makes() {
    let project = Project::new();
    let report = explain(&project, "loops.c --no-compare --cpu cortex-a9");
    project.run("cortune cc -O3 -mcpu=cortex-a9 loops.c -static -lm -o program");
    let board = cortune::config::board::Board::for_cpu("cortex-a9").unwrap();
    let (_, measurement) = Run::new(project.path("program")).board(board).measure().unwrap();
    assert_eq!(report["total"]["cycles"], measurement.cycles);
    let energy: f64 =
        list(&report["functions"]).iter().map(|it| it["energy"].as_f64().unwrap()).sum();
    assert!((energy / report["total"]["energy"].as_f64().unwrap() - 1.0).abs() < 0.01);
}

#[test]
fn a_compilation_database_gives_the_flags_and_bitcode_needs_no_source() {
    let database = json!([
        {"directory": ".", "file": "../src/sum.c", "command": "ccache gcc -O2 -m64 -I../include '-DSTEP=(1 + 2)' -MD -c ../src/sum.c -o sum.o"},
        {"directory": ".", "file": "../src/main.c", "arguments": ["cc", "-O2", "-c", "../src/main.c"]},
    ]);
    let project = Project::new()
        .with("build/compile_commands.json", database.to_string())
        .with("include/sum.h", "#define COUNT 5000\n")
        .with("src/sum.c", "#include <sum.h>\r\nint sum(int x) {\r\n  for (int i = 0; i < COUNT; i++) x = x * x + STEP;\r\n  return x;\r\n}\r\n")
        .with("src/main.c", "int sum(int);\nint main(int n, char **v) { return sum(n) == 7; }\n");
    let report = explain(&project, "build --no-compare");
    let hottest = &report["loops"][0];
    assert_eq!((&hottest["function"], &hottest["place"]["line"]), (&json!("sum"), &json!(3)));
    assert!(says(&hottest["source"], "text", "x * x + STEP;"));
    assert!(!project.path("build/sum.d").exists());

    project.run(
        "cortune cc -O3 -c -emit-llvm -Xclang -disable-llvm-passes -Iinclude -DSTEP=3 src/sum.c",
    );
    let report = explain(&project, "sum.bc src/main.c");
    assert!(says(&report["loops"][0]["notes"], "text", "needs the result of the one before"));
    assert!(says(&report["loops"][0]["notes"], "reason", "Recurrence"));
    assert_eq!(report["warnings"], json!(["gcc is left out: it cannot read bitcode"]));
}

#[test]
fn bad_input_is_named_and_destroys_nothing() {
    let project = Project::new().with("broken.c", "int main( {").with("list.json", "{}");
    for (arguments, cause) in [
        ("broken.c", "broken.c:1:11: error"),
        ("absent.c", "cannot read absent.c"),
        ("list.json", "is not a compilation database"),
        ("--html loops.c broken.c", "looks like an input"),
        ("loops.c --no-compare --no-run --function totl", "did you mean 'total'"),
    ] {
        let output = project.command(&format!("cortune explain {arguments}")).output().unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && complaint.contains(cause), "{arguments}: {complaint}");
    }
    assert_eq!(project.read("loops.c"), crate::project::LOOPS.as_bytes());
}

#[test]
fn the_page_works_without_scripts_and_keeps_users_text_as_text() {
    let source = r#"
template <class img> __attribute__((noinline)) img mix(img x, int n) {
  for (int i = 0; i < n; i++) // </td></table><script>document.title = "run"</script>
    x = x * x + i;
  return x;
}
int main(int n, char **) { return mix<unsigned>(n, 20000 * n) == 1; }
"#;
    let project = Project::new().with("<b>&.cpp", source);
    project.run("cortune explain <b>&.cpp --html page.html");
    let page = project.path("page.html");
    let views =
        [(1300, false), (380, true)].map(|(width, is_dark)| View { page: &page, width, is_dark });
    let question = r#"(() => {
      all("details").forEach(details => details.open = true);
      const visible = selector => all(selector).filter(it => it.offsetHeight > 0).length > 0;
      const tab = all(".tabs input")[2];
      tab.checked = true;
      return {
        title: all("h1")[0].textContent,
        foreign: all("script, img, h1 b").length,
        source: all(".source")[0].textContent.includes("</table><script>"),
        compilers: all(".sides h4").slice(0, 3).map(it => it.textContent).join(),
        sets: [".a0", ".a2"].map(it => visible(".flow:first-of-type " + it)),
        drawings: new Set(all("svg").map(it => it.ariaLabel)).size,
        links: all("a[href]").every(it => document.getElementById(it.getAttribute("href").slice(1))),
        fits: document.documentElement.scrollWidth <= window.innerWidth,
      };
    })()"#;
    let expected = json!({
        "title": "<b>&.cpp", "foreign": 0, "source": true, "compilers": "Cortune,clang,gcc",
        "sets": [false, true], "drawings": 3, "links": true, "fits": true,
    });
    assert_eq!(ask(&views, question), [expected.clone(), expected]);
}

/// The first figure of cycles in a summary.
fn cycles_in(summary: &str) -> u64 {
    let before = summary.split_once(" modelled cycles").unwrap().0;
    before.rsplit(' ').next().unwrap().replace(',', "").parse().unwrap()
}

#[test]
fn the_tutorial_s_commands_give_its_results() {
    let tutorial = fs::read_to_string(repository("docs/tutorial.md")).unwrap();
    let project = Project::new()
        .with("docs/tutorial/mixer.c", include_str!("../../../docs/tutorial/mixer.c"));
    let mut cycles = Vec::new();
    let sessions =
        tutorial.split("```console").skip(1).map(|rest| rest.split("```").next().unwrap());
    for step in sessions.flat_map(|session| session.split("\n$ ").skip(1)) {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        let printed = crate::support::output_of(project.command("sh -c").arg(command)).unwrap();
        // Figures move with the compiler; the words must not.
        let words = |text: &str| text.replace(|c: char| !c.is_alphabetic(), "");
        for line in shown.lines().filter(|line| !line.contains("% of cycles")) {
            assert!(words(&printed).contains(&words(line)), "{command} lacks {line}:\n{printed}");
        }
        if command.starts_with("cortune explain") {
            cycles.push(cycles_in(&printed));
        }
    }
    assert!(cycles[0] > 20 * cycles[1], "{cycles:?}");
}
