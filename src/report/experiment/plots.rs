//! The plots of an experiment. In all of them, more is better.

use super::results::Results;
use crate::config::experiment::Objective;
use crate::report::plot::{Axis, Colour, Plot, Point, Sample};
use crate::tune::summary::Trial;

/// The parts into which the search is cut, to show whether it learns.
const STAGES: usize = 4;
/// An axis reaches at least this far below the baseline, in percent, if any candidate does.
const LEAST_DEPTH: f64 = 5.0;

/// An axis on which a few very bad candidates cannot squash the good ones into a line.
fn gain_axis(title: String, gains: impl IntoIterator<Item = f64>, keep: &[f64]) -> Axis {
    let bounds = Sample::new(gains).map(|gains| {
        let [worst, lower_quartile, best] = [0.0, 0.25, 1.0].map(|share| gains.quantile(share));
        [worst.max(lower_quartile.min(-best).min(-LEAST_DEPTH)), best, 0.0]
    });
    Axis::linear(title, bounds.iter().flatten().chain(keep).copied()).unit("%")
}

fn axis_of(results: &Results, objective: Objective, keep: &[f64]) -> Axis {
    let gains = results.distinct().filter_map(|trial| results.gain_in(trial, objective));
    gain_axis(format!("Gain in {objective}"), gains, keep)
}

/// Every candidate's gain, and the best so far.
pub fn progress(results: &Results) -> Option<Plot> {
    let trials = &results.summary.trials;
    let point = |trial: &Trial| Some((trial.number as f64, results.gain(trial)?));
    let mut records: Vec<Point> = Vec::new();
    for (number, gain) in trials.iter().filter_map(point) {
        if records.last().is_none_or(|&(_, record)| gain > record) {
            records.push((number, gain));
        }
    }
    let last = trials.last()?.number as f64;
    records.push((last, records.last()?.1));

    let failed = trials.iter().filter(|trial| trial.failure.is_some());
    let winner = results.summary.verdict.as_ref().map(|verdict| verdict.trial);
    let winner = trials.iter().filter(|trial| Some(trial.number) == winner);
    let x = Axis::counting("Candidate", [0.0, last]);
    let plot =
        Plot::wide("The progress of the search", x, axis_of(results, results.objective, &[]))
            .dots("candidate", Colour::Main, trials.iter().filter_map(point))
            .dots(
                "failed",
                Colour::Bad,
                failed.map(|trial| (trial.number as f64, f64::NEG_INFINITY)),
            )
            .level("baseline", 0.0)
            .steps("best so far", Colour::Good, &records)
            .marks("winner", Colour::Warn, winner.filter_map(point));
    Some(plot)
}

/// Violins of the gain by stage of the search, and by measure.
pub fn distributions(results: &Results) -> Vec<Plot> {
    let trials: Vec<_> = results.distinct().collect();
    if trials.is_empty() {
        return Vec::new();
    }
    let gains = |trials: &[&Trial], objective| -> Vec<f64> {
        trials.iter().filter_map(|trial| results.gain_in(trial, objective)).collect()
    };
    let stage = |stage: &[&Trial]| {
        let name = format!("{}–{}", stage[0].number, stage[stage.len() - 1].number);
        (name, gains(stage, results.objective))
    };
    let stages: Vec<_> = trials.chunks(trials.len().div_ceil(STAGES)).map(stage).collect();
    let by_stage = axis_of(results, results.objective, &[]);

    let mut measures = Objective::ALL.map(|it| (it.to_string(), gains(&trials, it))).to_vec();
    measures.retain(|(_, gains)| !gains.is_empty());
    let all = measures.iter().flat_map(|(_, gains)| gains).copied();
    let medians = measures.iter().filter_map(|(_, gains)| Sample::new(gains.iter().copied()));
    let medians: Vec<_> = medians.map(|gains| gains.quantile(0.5)).collect();
    let by_measure = gain_axis("Gain".to_owned(), all, &medians);
    vec![
        Plot::violins("Gain by stage", "Candidates", by_stage, &stages).level("baseline", 0.0),
        Plot::violins("Gain by measure", "Measure", by_measure, &measures).level("baseline", 0.0),
    ]
}

/// The first objective against each of the others.
pub fn trade_offs(results: &Results, front: &[&Trial]) -> Vec<Plot> {
    let traded = results.traded();
    let against = |&other: &Objective| {
        let point = |trial: &Trial| results.gain_in(trial, other).zip(results.gain(trial));
        let front: Vec<Point> = front.iter().copied().filter_map(point).collect();
        let (columns, rows): (Vec<_>, Vec<_>) = front.iter().copied().unzip();
        let (x, y) = (axis_of(results, other, &columns), axis_of(results, traded[0], &rows));
        let empty = if traded.len() > 2 { Plot::narrow } else { Plot::wide };
        let plot = empty(format!("{} against {other}", traded[0]), x, y)
            .dots("candidate", Colour::Main, results.distinct().filter_map(point))
            .marks("front", Colour::Good, front.iter().copied())
            .marks("baseline", Colour::Warn, [(0.0, 0.0)]);
        (!front.is_empty()).then_some(plot)
    };
    traded[1..].iter().filter_map(against).collect()
}
