//! Tells a gain from the noise of runs that do not repeat.

use super::summary::Comparison;
use crate::config::experiment::{Measures, Objective};

/// How often the final check measures the baseline and a candidate in turn. If they do not differ,
/// all of the candidate's are better once in 252 times, and most of those are still too close.
pub const ROUNDS: usize = 5;

/// The medians of both series. Where the difference is within the noise, the winner gets the
/// baseline's figure: the series must not overlap, and the medians must differ by more than the
/// baseline's own range.
pub fn compare(baseline: &[Measures], candidate: &[Measures]) -> Comparison {
    let settled = |objective| {
        let ([low, middle, high], [least, median, most]) =
            (summary(baseline, objective)?, summary(candidate, objective)?);
        let is_clear = (most < low || least > high) && (median - middle).abs() > high - low;
        Some(if is_clear { median } else { middle })
    };
    Comparison {
        baseline: Measures::from_fn(|objective| Some(summary(baseline, objective)?[1])),
        winner: Measures::from_fn(settled),
    }
}

/// The least, the median and the most.
fn summary(series: &[Measures], objective: Objective) -> Option<[f64; 3]> {
    let mut values: Vec<f64> = series.iter().map(|it| it.get(objective)).collect::<Option<_>>()?;
    values.sort_by(f64::total_cmp);
    Some([*values.first()?, values[values.len() / 2], *values.last()?])
}

/// A gain in percent, or none if it is within `noise`, which is a share.
pub fn beyond(noise: f64, gain: f64, objective: Objective) -> f64 {
    if objective != Objective::Size && gain.abs() <= noise * 100.0 { 0.0 } else { gain }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn winner(baseline: [f64; 3], candidate: [f64; 3]) -> Option<f64> {
        let measures = |cycles| Measures { cycles: Some(cycles), ..Measures::default() };
        compare(&baseline.map(measures), &candidate.map(measures)).winner.cycles
    }

    #[test]
    fn only_a_difference_beyond_the_spread_counts() {
        let baseline = [104.0, 100.0, 96.0];
        assert_eq!(winner(baseline, [80.0, 82.0, 90.0]), Some(82.0));
        assert_eq!(winner(baseline, [120.0, 122.0, 130.0]), Some(122.0));
        assert_eq!(winner(baseline, [80.0, 82.0, 97.0]), Some(100.0));
        assert_eq!(winner(baseline, [93.0, 94.0, 95.0]), Some(100.0));
    }
}
