//! The tuner on two boards behind real sshds.

use std::path::PathBuf;
use std::process::Stdio;

use cortune::target::emulator;
use cortune::tune::summary::Summary;
use serde_json::json;

use crate::project::Project;
use crate::sshd::{Sshd, wait_until};

const CANDIDATES: usize = 6;
/// A run prefix that logs the board's name. The first board to see seven runs in the log hangs.
const PREFIX: &str = r#"
folder=${0%/*} board=$1
shift
echo "$board" >>"$folder/runs"
if [ "$(wc -l <"$folder/runs")" -ge 7 ] && mkdir "$folder/hung" 2>/dev/null; then
    touch "$folder/hung/$board"
    exec sleep 60
fi
exec "$@"
"#;

fn report(project: &Project) -> Summary {
    serde_json::from_str(&project.run("cortune report e.yaml --json")).unwrap()
}

#[test]
fn a_board_that_vanishes_costs_no_result_and_blames_no_candidate() {
    let project = Project::new().with("prefix.sh", PREFIX);
    let mut boards = ["left", "right"].map(|name| (name, Sshd::start()));
    let files = boards.each_ref().map(|(name, sshd)| {
        let script = project.path("prefix.sh");
        let prefix = ["sh".into(), script, PathBuf::from(name), emulator::path().unwrap()];
        sshd.board_with_prefix(name, &prefix)
    });
    let experiment = json!({
        "program": {"sources": ["loops.c"]},
        "targets": files,
        "space": {"settings": {"level": ["O1", "O2", "Os", "Oz"], "instruction-set": ["thumb"]}},
        "budget": {"evaluations": CANDIDATES},
    });
    project.write("e.yaml", experiment.to_string());
    let mut command = project.command("cortune tune e.yaml");
    let mut tuner = command.stdout(Stdio::null()).spawn().unwrap();

    let has_hung = |name: &str| project.path("hung").join(name).exists();
    wait_until("a board hangs", || {
        assert_eq!(tuner.try_wait().unwrap(), None);
        boards.iter().any(|(name, _)| has_hung(name))
    });
    let so_far = report(&project);
    assert!(so_far.verdict.is_none() && !so_far.modelled);
    boards.iter_mut().find(|(name, _)| has_hung(name)).unwrap().1.vanish();

    assert!(tuner.wait().unwrap().success());
    let summary = report(&project);
    assert!(summary.verdict.is_some() && summary.trials.starts_with(&so_far.trials));
    assert_eq!(summary.trials.len(), CANDIDATES + 1);
    for trial in summary.trials {
        assert!(trial.failure.is_none() && trial.measures.is_some(), "{trial:?}");
    }
    for (name, sshd) in &boards {
        assert!(String::from_utf8(project.read("runs")).unwrap().contains(name));
        wait_until("the board is clean", || sshd.files("*").is_empty());
        assert_eq!(sshd.logins(), 1);
    }
}
