//! Turns several noisy runs into one measurement, and tells when more would be wasted.

use std::collections::BTreeMap;
use std::io;

use super::protocol::Sample;
use crate::config::profile::Cost;
use crate::target::{Measurement, Source};

/// One run may be slow for cold caches or another process, so it must lose by this factor.
const LOSS_AFTER_ONE_RUN: f64 = 1.5;
/// Later, the best run must lose by this factor, and by the spread of the runs as well.
const LOSS_AFTER_MORE_RUNS: f64 = 1.03;

/// Runs of one program on a machine whose clock is `mhz`.
pub struct Series {
    mhz: u32,
    samples: Vec<Sample>,
}

impl Series {
    pub fn new(mhz: u32) -> Self {
        Self { mhz, samples: Vec::new() }
    }

    pub fn add(&mut self, sample: Sample) {
        self.samples.push(sample);
    }

    fn source(&self) -> Source {
        let is_counted = self.samples.iter().all(|sample| sample.cycles > 0);
        if is_counted { Source::Counters } else { Source::Clock }
    }

    fn why_uncounted(&self) -> Option<String> {
        let cause = match self.samples.iter().find(|sample| sample.cycles == 0)?.counter_error {
            0 => {
                "they stay at zero; a secure boot or a missing debug clock can stop them".to_owned()
            }
            libc::EACCES | libc::EPERM => {
                "they need root, or kernel.perf_event_paranoid of 1 or less".to_owned()
            }
            libc::ENOSYS => "the kernel was built without CONFIG_PERF_EVENTS".to_owned(),
            libc::ENOENT | libc::ENODEV | libc::EOPNOTSUPP => {
                "the kernel knows of none; a board's device tree needs a pmu node".to_owned()
            }
            other => format!("perf_event_open says: {}", io::Error::from_raw_os_error(other)),
        };
        Some(format!("cycles come from the clock, not from counters: {cause}"))
    }

    fn cycles(&self, sample: &Sample) -> f64 {
        match self.source() {
            Source::Counters => sample.cycles as f64,
            _ => sample.cpu_time.as_secs_f64() * f64::from(self.mhz) * 1e6,
        }
    }

    fn sorted(&self, figure: impl Fn(&Sample) -> f64) -> Vec<f64> {
        let mut figures: Vec<_> = self.samples.iter().map(figure).collect();
        figures.sort_by(f64::total_cmp);
        figures
    }

    /// Whether further runs could not plausibly bring the program down to `rival` cycles.
    pub fn has_lost_to(&self, rival: u64) -> bool {
        match self.sorted(|sample| self.cycles(sample))[..] {
            [] => false,
            [only] => only > rival as f64 * LOSS_AFTER_ONE_RUN,
            [best, .., worst] => best - (worst - best) > rival as f64 * LOSS_AFTER_MORE_RUNS,
        }
    }

    /// The figures without the best and the worst, if that leaves any.
    fn trimmed(&self, figure: impl Fn(&Sample) -> f64) -> Vec<f64> {
        match &self.sorted(figure)[..] {
            [_, middle @ .., _] if !middle.is_empty() => middle.to_vec(),
            all => all.to_vec(),
        }
    }

    fn trimmed_mean(&self, figure: impl Fn(&Sample) -> f64) -> f64 {
        let kept = self.trimmed(figure);
        kept.iter().sum::<f64>() / kept.len() as f64
    }

    fn noise(&self) -> f64 {
        match self.trimmed(|sample| self.cycles(sample))[..] {
            [least, .., most] => (most - least) / least.max(1.0),
            _ => 0.0,
        }
    }

    pub fn measurement(&self) -> Measurement {
        let cost = Cost {
            cycles: self.trimmed_mean(|sample| self.cycles(sample)).round() as u64,
            instructions: self.trimmed_mean(|sample| sample.instructions as f64).round() as u64,
            ..Cost::default()
        };
        Measurement {
            cost,
            seconds: self.trimmed_mean(|sample| sample.elapsed.as_secs_f64()),
            source: self.source(),
            runs: self.samples.len() as u32,
            noise: self.noise(),
            may_vary: true,
            reads_input: false,
            starts_host_program: false,
            threads: 0,
            unknown_instructions: BTreeMap::new(),
            warnings: self.why_uncounted().into_iter().collect(),
            profile: None,
            blocks: Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn counted(cycles: &[u64]) -> Series {
        let sample =
            |&cycles| Sample { cycles, cpu_time: Duration::from_millis(2), ..Sample::default() };
        Series { mhz: 500, samples: cycles.iter().map(sample).collect() }
    }

    #[test]
    fn the_best_and_the_worst_run_are_dropped() {
        let measurement = counted(&[900, 100, 1, 104, 102]).measurement();
        assert_eq!((measurement.cycles, measurement.runs), (102, 5));
        assert_eq!(measurement.source, Source::Counters);
        assert_eq!(counted(&[100, 104]).measurement().cycles, 102);
    }

    #[test]
    fn without_counters_cycles_are_time_by_the_clock_rate() {
        let measurement = counted(&[100, 0, 100]).measurement();
        assert_eq!((measurement.cycles, measurement.source), (1_000_000, Source::Clock));
        assert!(measurement.warnings[0].contains("they stay at zero"));
    }

    #[test]
    fn only_a_loss_beyond_the_noise_is_clear() {
        assert!(counted(&[160]).has_lost_to(100));
        assert!(!counted(&[140]).has_lost_to(100));
        assert!(counted(&[110, 111]).has_lost_to(100));
        assert!(!counted(&[110, 140]).has_lost_to(100));
        assert!(!counted(&[102, 102, 102]).has_lost_to(100));
    }
}
