//! The reports of an experiment, as a browser and a spreadsheet read them.

use cortune::config::experiment::{Measures, Objective};
use cortune::report::experiment;
use cortune::tune::summary::{Comparison, Fault, Ranked, Summary, Trial, Verdict};
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

use crate::browser::{self, View};
use crate::project::Project;

const AWKWARD: &str = "=1+1 </title></pre><b id=\"injected\">'&amp;é";

/// Facts about a page that every view must share, and those that tell views apart.
const FACTS: &str = r#"{
  sound: {
    title: document.title,
    foreign: all('#injected, script, link, [src], a:not([href^="\\#"])').length,
    broken_links: all('a').filter(link => !document.querySelector(link.hash)).length,
    overflows: document.documentElement.scrollWidth > window.innerWidth,
    not_numbers: /NaN|\binf\b/.test(document.body.innerHTML),
    outside_plots: all('svg path, svg text').filter(shape => {
      const [inner, outer] = [shape, shape.ownerSVGElement].map(it => it.getBoundingClientRect());
      return inner.width > 0 && (inner.left < outer.left - 1 || inner.right > outer.right + 1);
    }).length,
  },
  is_dark: window.getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128,
  plots: all('svg').length,
  violins: all('svg .area').length,
  status: all('h1 .badge')[0].textContent,
  gain: all('.tile dd')[0].firstChild.textContent,
  ranked: all('#ranking td code').map(it => it.textContent),
  reproducer: all('#failures details p code')[0]?.textContent ?? null,
}"#;

fn measures(cycles: f64, size: f64) -> Measures {
    Measures { cycles: Some(cycles), size: Some(size), ..Measures::default() }
}

/// A search in which every seventh candidate fails, and the last one gains 25%.
fn search(candidates: usize) -> Summary {
    let mut random = rand_pcg::Pcg32::seed_from_u64(1);
    let trial = |number| {
        let cost = match number {
            0 => measures(1000.0, 500.0),
            _ if number == candidates - 1 => measures(800.0, 600.0),
            _ => measures(random.random_range(810.0..1500.0), random.random_range(400.0..700.0)),
        };
        let failure = (number % 7 == 6).then(|| Fault {
            kind: "wrong output".to_owned(),
            message: AWKWARD.repeat(100),
            reproducer: Some(AWKWARD.to_owned()),
        });
        Trial {
            number,
            settings: vec![AWKWARD.to_owned(); number.min(30)],
            measures: failure.is_none().then_some(cost),
            failure,
            duplicate: false,
            elapsed: number as f64,
        }
    };
    Summary {
        name: AWKWARD.to_owned(),
        target: AWKWARD.to_owned(),
        modelled: true,
        strategy: "random".to_owned(),
        seed: 1,
        objectives: vec![Objective::Cycles],
        budget: Some(10_000),
        trials: (0..candidates).map(trial).collect(),
        best: candidates.checked_sub(1),
        front: Vec::new(),
        verdict: None,
        ranking: Vec::new(),
    }
}

fn finished(candidates: usize) -> Summary {
    let training = Comparison { baseline: measures(1000.0, 500.0), winner: measures(800.0, 600.0) };
    let verdict = Verdict {
        trial: candidates - 1,
        settings: vec![AWKWARD.to_owned()],
        pipeline: AWKWARD.to_owned(),
        training,
        held_out: Some(training),
        notes: vec![AWKWARD.to_owned()],
    };
    let setting = AWKWARD.to_owned();
    let row =
        Ranked { setting, gain: 25.0, share: 100.0, essential: true, turns_off_default: true };
    Summary { verdict: Some(verdict), ranking: vec![row], ..search(candidates) }
}

#[test]
fn the_page_is_sound_at_every_stage_and_small_at_ten_thousand_candidates() {
    let project = Project::new();
    let stages = [search(0), search(1), search(50), finished(10_000)];
    let pages = stages.map(|summary| {
        let name = format!("{}.html", summary.trials.len());
        project.write(&name, experiment::html(&summary).unwrap());
        project.path(&name)
    });
    assert!(project.read("10000.html").len() < 400_000);

    let mut views =
        Vec::from_iter(pages.iter().map(|page| View { page, width: 1200, is_dark: false }));
    views.push(View { page: &pages[3], width: 375, is_dark: true });
    let facts = browser::ask(&views, FACTS);
    let sound = json!({
        "title": format!("{AWKWARD} · Cortune"), "foreign": 0, "broken_links": 0,
        "overflows": false, "not_numbers": false, "outside_plots": 0,
    });
    for facts in &facts {
        assert_eq!(facts["sound"], sound, "{facts}");
    }
    let each = |key: &str| Value::from_iter(facts.iter().map(|facts| facts[key].clone()));
    assert_eq!(each("is_dark"), json!([false, false, false, false, true]));
    assert_eq!(each("plots"), json!([0, 4, 4, 4, 4]));
    assert_eq!(each("violins"), json!([0, 3, 6, 6, 6]));
    assert_eq!(each("gain"), json!(["–", "0.00%", "+25.00%", "+25.00%", "+25.00%"]));
    assert_eq!([&facts[2]["status"], &facts[3]["status"]], ["unfinished", "finished"]);
    assert_eq!([&facts[3]["ranked"][0], &facts[3]["reproducer"]], [AWKWARD, AWKWARD]);
}

#[test]
fn the_table_has_every_candidate_and_no_formula() {
    let table = experiment::csv(&finished(50)).unwrap();
    let rows: Vec<_> =
        csv::Reader::from_reader(table.as_bytes()).records().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 50);
    assert_eq!(Vec::from_iter(&rows[49])[..5], ["49", "ok", "25", "800", ""]);
    assert_eq!((&rows[6][1], &rows[6][11]), ("wrong output", &*format!("'{AWKWARD}")));
    assert!(!rows.iter().flatten().any(|cell| cell.starts_with('=')));
}

#[test]
fn the_json_holds_the_whole_summary() {
    let summary = finished(2);
    let json = experiment::json(&summary).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&json).unwrap()["format"], 1);
    assert_eq!(serde_json::from_str::<Summary>(&json).unwrap(), summary);
}

#[test]
fn the_command_writes_each_format_and_replaces_no_input() {
    let project = Project::new().with("e.yaml", "program: {sources: [loops.c]}\n");
    project.run("cortune tune e.yaml --evaluations 2");
    project.run("cortune report e.yaml");
    assert!(project.read("e.html").starts_with(b"<!DOCTYPE html>"));
    let table = project.run("cortune report e.db --json e.json --csv");
    let summary: Summary = serde_json::from_slice(&project.read("e.json")).unwrap();
    assert!(summary.verdict.is_some() && table.lines().count() == summary.trials.len() + 1);

    let inputs = || ["e.yaml", "e.db"].map(|name| project.read(name));
    let before = inputs();
    let refusals = [
        ("--db e.db --json e.yaml", "looks like an input"),
        ("e.yaml --html e.db", "looks like an input"),
        ("e.db --json out --csv ./out", "two results would go to"),
        ("loops.c", "loops.c"),
        ("--csv", "cannot read cortune.db"),
    ];
    for (arguments, cause) in refusals {
        let output = project.command(&format!("cortune report {arguments}")).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains(cause), "{arguments}: {said}");
    }
    assert!(inputs() == before);
}
