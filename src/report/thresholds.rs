//! What `cortune thresholds derive` found, as text, JSON and a page.

use std::path::PathBuf;

use anyhow::Result;
use askama::Template;
use serde::Serialize;

use super::plot::{Axis, Colour, Plot, Point};
use crate::tier::threshold::MOVES;
use crate::tier::threshold::derive::{Choice, Curve, Derivation};
use crate::tier::threshold::recording::Recording;

/// A plot reaches up to this many times the least cost, which keeps its valleys visible.
const HEADROOM: f64 = 4.0;

/// A derivation, with the names of its recordings.
#[derive(Template, Serialize)]
#[template(path = "thresholds.html")]
pub struct Report<'a> {
    recordings: Vec<Source>,
    #[serde(flatten)]
    derivation: &'a Derivation,
}

#[derive(Serialize)]
struct Source {
    name: String,
    is_timed: bool,
}

impl<'a> Report<'a> {
    /// `files` are where the recordings came from.
    pub fn new(files: &[PathBuf], recordings: &[Recording], derivation: &'a Derivation) -> Self {
        let source = |(file, recording): (&PathBuf, &Recording)| Source {
            name: file.file_stem().unwrap_or_default().display().to_string(),
            is_timed: recording.timing.is_some(),
        };
        Self { recordings: files.iter().zip(recordings).map(source).collect(), derivation }
    }

    /// The options for `cortune jit`.
    pub fn text(&self) -> String {
        let line = |(name, choice): (&str, &Choice)| {
            let (thresholds, loss) = (choice.thresholds.to_string(), percent(mean_loss(choice)));
            format!(
                "{name:12}--thresholds {thresholds:20} {loss} over each run's own best, modelled\n"
            )
        };
        self.choices().map(line).concat()
    }

    /// One object, on one line.
    pub fn json(&self) -> Result<String> {
        Ok(serde_json::to_string(self)? + "\n")
    }

    /// One page that needs no other file.
    pub fn html(&self) -> Result<String> {
        Ok(self.render()?)
    }

    fn choices(&self) -> [(&'static str, &Choice); 2] {
        [("background", &self.derivation.background), ("blocking", &self.derivation.blocking)]
    }
}

fn mean_loss(choice: &Choice) -> f64 {
    choice.runs.iter().map(|run| run.loss).sum::<f64>() / choice.runs.len() as f64
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share.max(0.0))
}

/// The cost of each move against its threshold.
fn plots(choice: &Choice) -> Vec<Plot> {
    MOVES.into_iter().zip(&choice.curves).map(|(step, curve)| plot(step, curve, choice)).collect()
}

fn plot((from, to): (usize, usize), curve: &Curve, choice: &Choice) -> Plot {
    let in_percent = |points: &[Point]| -> Vec<Point> {
        points.iter().map(|&(threshold, cost)| (threshold, 100.0 * cost)).collect()
    };
    let (points, zeros) = (in_percent(&curve.points), in_percent(&curve.zeros));
    let costs = || points.iter().map(|point| point.1);
    let least = costs().fold(f64::INFINITY, f64::min);
    let ceiling = zeros.iter().map(|zero| zero.1).fold(HEADROOM * least.abs(), f64::max);
    let shown = points.iter().copied().filter(|point| point.1 <= ceiling);

    let is_used = (to - from > 1) == choice.thresholds.skips_middle();
    let chosen = choice.thresholds.0[from].filter(|_| is_used);
    let distance = |point: &&Point, runs: u64| (point.0 / runs as f64).ln().abs();
    let chosen = chosen.and_then(|runs| {
        let all = zeros.iter().chain(&points);
        all.min_by(|one, other| distance(one, runs).total_cmp(&distance(other, runs))).copied()
    });

    let title = format!("From tier {from} to tier {to}");
    let x = Axis::logarithmic(format!("{title}: threshold"), points.iter().map(|it| it.0));
    let y = Axis::linear("Cost", costs().map(|cost| cost.min(ceiling)).chain([0.0])).unit("%");
    let mut plot = Plot::wide(title, x, y).line("cost", Colour::Main, shown);
    if 100.0 * curve.never <= ceiling {
        plot = plot.level("never", 100.0 * curve.never);
    }
    plot.marks("the slope is zero", Colour::Warn, zeros).marks("chosen", Colour::Good, chosen)
}
