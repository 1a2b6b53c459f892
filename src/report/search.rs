//! A search in the terminal: its progress, its result and the ranking of the winner's settings.

use std::fmt::{self, Display, Formatter};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::config::experiment::{Budget, Experiment, Measures, Objective, Target};
use crate::tune::session::Findings;
use crate::tune::summary::{Comparison, Fault, Ranked, Verdict};

const TICK: Duration = Duration::from_millis(200);
const BAR_STEPS: u64 = 1000;
/// Later failures are only counted.
const FAILURES_SHOWN: usize = 3;
/// Without a terminal, a line is printed when the gain has grown by this many percentage points.
const NOTABLE_GAIN: f64 = 0.1;
/// Without a terminal, one step is printed in so many seconds.
const STEP_SECONDS: u64 = 10;

/// A line on standard error that shows what is going on.
pub struct Progress {
    bar: ProgressBar,
    gain_shown: f64,
    /// The last span of [`STEP_SECONDS`] in which a step was printed.
    span_shown: AtomicU64,
}

impl Progress {
    /// Starts with a step of unknown length.
    pub fn new(step: &str) -> Self {
        let progress = Self {
            bar: ProgressBar::new(BAR_STEPS),
            gain_shown: 0.0,
            span_shown: AtomicU64::new(0),
        };
        progress.step(step);
        progress.bar.enable_steady_tick(TICK);
        progress
    }

    fn set_template(&self, template: &str) {
        self.bar.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
    }

    /// Names a step of unknown length.
    pub fn step(&self, step: &str) {
        self.set_template("{spinner} {elapsed} {wide_msg}");
        self.bar.set_message(step.to_owned());
        let span = self.bar.elapsed().as_secs() / STEP_SECONDS;
        if self.bar.is_hidden() && self.span_shown.fetch_max(span, Ordering::Relaxed) < span {
            self.note(step);
        }
    }

    /// Prints a line that stays.
    pub fn note(&self, line: &str) {
        self.bar.suspend(|| eprintln!("{line}"));
    }

    /// Shows a search after one more trial.
    pub fn trial(&mut self, experiment: &Experiment, found: &Findings, fault: Option<&Fault>) {
        let (number, objective) = (found.evaluations, experiment.objectives[0]);
        if number == 0 {
            self.set_template("{bar:30} {elapsed} {wide_msg}");
            if found.resumed > 0 {
                self.note(&format!("resuming after {} evaluations", found.resumed));
            }
        }
        let gain = found.gain(objective);
        let total = experiment.budget.most_evaluations().map(|most| format!("/{most}"));
        let mut status =
            format!("{number}{} best {gain:+.2}% in {objective}", total.unwrap_or_default());
        if found.failures > 0 {
            status += &format!(", {} failed", found.failures);
        }
        if let Some(Fault { kind, reproducer: Some(folder), .. }) = fault
            && found.failures <= FAILURES_SHOWN
            && number > found.resumed
        {
            self.note(&format!("trial {number}: {kind}; see {folder}"));
        }
        if self.bar.is_hidden() && number > found.resumed && gain >= self.gain_shown + NOTABLE_GAIN
        {
            self.gain_shown = gain;
            self.note(&status);
        }
        self.bar.set_position((spent(experiment.budget, found) * BAR_STEPS as f64) as u64);
        self.bar.set_message(status);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

/// The share of a budget that has been used.
fn spent(budget: Budget, found: &Findings) -> f64 {
    let evaluations = budget.most_evaluations().map(|most| found.evaluations as f64 / most as f64);
    let time = budget.minutes.map(|minutes| found.elapsed / 60.0 / minutes);
    evaluations.into_iter().chain(time).fold(0.0, f64::max)
}

/// The winner beside the baseline.
pub struct Outcome<'a>(pub &'a Experiment, pub &'a Verdict);

impl Display for Outcome<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let Self(experiment, verdict) = *self;
        verdict.notes.iter().try_for_each(|note| writeln!(out, "{note}"))?;
        if verdict.settings.is_empty() {
            return writeln!(out, "No candidate beat the baseline.");
        }
        writeln!(out, "{:36}{:>14}{:>14}{:>10}", "", "baseline", "winner", "gain")?;
        let series = [("", Some(verdict.training)), (", held out", verdict.held_out)];
        for (suffix, comparison) in series {
            let Some(Comparison { baseline, winner }) = comparison else { continue };
            for &objective in &experiment.objectives {
                let title = format!("{}{suffix}", title(experiment, objective));
                let [before, after] = [baseline, winner].map(|it| amount(&it, objective));
                let gain = winner.gain_over(&baseline, objective).unwrap_or(0.0);
                writeln!(out, "{title:36}{before:>14}{after:>14}{gain:>+9.2}%")?;
            }
        }
        Ok(())
    }
}

fn title(experiment: &Experiment, objective: Objective) -> String {
    let is_modelled = experiment.targets == [Target::Emulator]
        && !matches!(objective, Objective::Instructions | Objective::Size);
    format!("{}{objective}", if is_modelled { "modelled " } else { "" })
}

/// A measure as text.
pub fn amount(measures: &Measures, objective: Objective) -> String {
    let value = measures.get(objective).unwrap_or(0.0);
    if objective == Objective::Time { format!("{value:.6} s") } else { format!("{value:.0}") }
}

/// The table of significance.
pub struct Ranking<'a>(pub &'a [Ranked]);

impl Display for Ranking<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        if self.0.is_empty() {
            return writeln!(out, "The winner is the baseline, so there is nothing to rank.");
        }
        writeln!(out, "{:>8} {:>7}     setting", "gain", "share")?;
        for Ranked { setting, gain, share, essential, turns_off_default } in self.0 {
            let [star, bang] = [(essential, '*'), (turns_off_default, '!')]
                .map(|(applies, mark)| if *applies { mark } else { ' ' });
            writeln!(out, "{gain:>+7.2}% {share:>6.1}%  {star}{bang} {setting}")?;
        }
        writeln!(out, "\nEach gain is that of the row's setting with all above it.")?;
        writeln!(out, "* among the few that give 80% of the gain")?;
        writeln!(out, "! turns off a default, which points at a fault in the compiler")
    }
}
