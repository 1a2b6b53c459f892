//! The final check: the winner is built by `cortune cc`, measured again, and held against the
//! baseline on the held-out workloads.

use anyhow::Result;

use super::inputs;
use super::session::Candidate;
use super::store::Winner;
use super::subject::{Subject, baseline_error};
use super::summary::{Comparison, Verdict};
use super::worker::{Method, Outcome};
use crate::config::experiment::{Measures, Workload};
use crate::config::space::Setting;
use crate::config::{Pipeline, cache};

/// If the best fails the check, so many earlier records get their turn, at growing distances.
const RANKS_TRIED: [usize; 5] = [0, 1, 3, 7, 15];

/// Workloads of the final check, and the baseline's runs on them.
struct Series<'a> {
    title: &'static str,
    key: String,
    workloads: &'a [Workload],
    reference: Outcome,
}

/// The best of `records` that passes the check. The first of them is the baseline, which does.
pub fn choose(subject: &Subject, records: &[Candidate]) -> Result<Winner> {
    let experiment = subject.experiment;
    let mut all = vec![series(subject, "workloads", &experiment.workloads)?];
    if !experiment.held_out.is_empty() {
        all.push(series(subject, "held-out workloads", &experiment.held_out)?);
    }
    let mut notes = Vec::new();
    let finalists = RANKS_TRIED.iter().filter_map(|&rank| records[1..].iter().rev().nth(rank));
    for finalist in finalists {
        match check(subject, &all, &subject.pipeline(&finalist.settings)?)? {
            Ok((binary, measures)) => {
                return winner(subject, finalist, binary, &all, &measures, notes);
            }
            Err(reason) => {
                notes.push(format!("trial {} was passed over: {reason}", finalist.number))
            }
        }
    }
    let measures: Vec<_> = all.iter().map(|series| series.reference.measures).collect();
    winner(subject, &records[0], subject.baseline.hash.clone(), &all, &measures, notes)
}

fn series<'a>(
    subject: &Subject,
    title: &'static str,
    workloads: &'a [Workload],
) -> Result<Series<'a>> {
    let files = workloads.iter().flat_map(Workload::files).map(|path| inputs::contents(path));
    let files: Vec<String> = files.collect::<Result<_>>()?;
    let key = cache::hash(serde_json::to_vec(&(workloads, files))?);
    // A board may have warmed up or cooled down since the search began.
    let reference = if subject.pool.is_exact() && workloads == subject.experiment.workloads {
        subject.reference.clone()
    } else {
        subject.store.remember((subject.id, "reference", &key), || {
            let outcome = subject.pool.run(&subject.baseline, workloads, None, None)?;
            outcome.map_err(|failure| baseline_error(&subject.experiment.name, workloads, &failure))
        })?
    };
    Ok(Series { title, key, workloads, reference })
}

/// Fails now, not after the search, if the baseline cannot run the held-out workloads.
pub fn prepare(subject: &Subject) -> Result<()> {
    let held_out = &subject.experiment.held_out;
    if held_out.is_empty() { Ok(()) } else { series(subject, "", held_out).map(drop) }
}

/// A pipeline's binary and its measures in each series, or why it may not win.
fn check(
    subject: &Subject,
    all: &[Series],
    pipeline: &Pipeline,
) -> Result<Result<(String, Vec<Measures>), String>> {
    let objective = subject.experiment.objectives[0];
    let (mut binary, mut measures) = (None, Vec::new());
    for Series { title, key, workloads, reference } in all {
        let found =
            subject.measure(pipeline, &Method::Driver, (key, workloads, reference), None)?;
        let outcome = match found.result {
            Ok(outcome) => outcome,
            Err(fault) => {
                let folder = fault.reproducer.unwrap_or_default();
                return Ok(Err(format!("{} on the {title}; see {folder}", fault.kind)));
            }
        };
        let gain = outcome.measures.gain_over(&reference.measures, objective).unwrap_or(0.0);
        if gain < 0.0 {
            return Ok(Err(format!("it loses {:.2}% to the baseline on the {title}", -gain)));
        }
        binary = found.binary;
        measures.push(outcome.measures);
    }
    Ok(Ok((binary.unwrap_or_default(), measures)))
}

fn winner(
    subject: &Subject,
    candidate: &Candidate,
    binary: String,
    all: &[Series],
    measures: &[Measures],
    notes: Vec<String>,
) -> Result<Winner> {
    let compare = |index: usize| {
        Some(Comparison { baseline: all.get(index)?.reference.measures, winner: measures[index] })
    };
    let verdict = Verdict {
        trial: candidate.number,
        settings: Vec::new(),
        pipeline: String::new(),
        training: compare(0).expect("there are workloads"),
        held_out: compare(1),
        notes,
    };
    let mut winner =
        Winner { settings: Vec::new(), binary, verdict, ranking: Vec::new(), output: None };
    winner.describe(subject, candidate.settings.clone())?;
    Ok(winner)
}

impl Winner {
    /// Gives it the settings that make its binary.
    pub fn describe(&mut self, subject: &Subject, settings: Vec<Setting>) -> Result<()> {
        self.verdict.pipeline = serde_yaml::to_string(&subject.pipeline(&settings)?)?;
        self.verdict.settings = settings.iter().map(Setting::to_string).collect();
        self.settings = settings;
        Ok(())
    }
}
