//! An axis: its range, its ticks, and where a value falls on it.

use std::ops::RangeInclusive;

/// About this many ticks are drawn.
const TICKS: f64 = 6.0;
/// The share of the range that is left free at each end.
const PADDING: f64 = 0.04;

/// What an axis shows.
#[derive(Debug, Clone)]
pub struct Axis {
    pub(super) title: String,
    low: f64,
    high: f64,
    scale: Scale,
    unit: &'static str,
}

#[derive(Debug, Clone)]
enum Scale {
    Linear {
        least_step: f64,
    },
    /// The range holds logarithms.
    Logarithmic,
    /// The first name stands at 0, the next at 1.
    Names(Vec<String>),
}

/// The least and the greatest of the finite values.
fn extent(values: impl IntoIterator<Item = f64>) -> Option<(f64, f64)> {
    let finite = values.into_iter().filter(|value| value.is_finite());
    finite.map(|value| (value, value)).reduce(|all, one| (all.0.min(one.0), all.1.max(one.1)))
}

impl Axis {
    /// An axis that just holds `values`. What is drawn beyond them lies on its ends.
    pub fn linear(title: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = extent(values).unwrap_or_default();
        let is_point = high - low <= 1e-9 * high.abs();
        let padding = if is_point { 1.0 } else { PADDING * (high - low) };
        let scale = Scale::Linear { least_step: 0.0 };
        Self { title: title.into(), low: low - padding, high: high + padding, scale, unit: "" }
    }

    /// An axis with ticks at whole numbers only.
    pub fn counting(title: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        Self { scale: Scale::Linear { least_step: 1.0 }, ..Self::linear(title, values) }
    }

    /// An axis with a tick at each power of ten.
    pub fn logarithmic(title: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = extent(values.into_iter().map(f64::log10)).unwrap_or_default();
        Self { scale: Scale::Logarithmic, ..Self::linear(title, [low.floor(), high.ceil()]) }
    }

    pub(super) fn named(title: impl Into<String>, names: Vec<String>) -> Self {
        let (low, high) = (-0.5, names.len().max(1) as f64 - 0.5);
        Self { title: title.into(), low, high, scale: Scale::Names(names), unit: "" }
    }

    /// Writes `unit` after each number.
    pub fn unit(self, unit: &'static str) -> Self {
        Self { unit, ..self }
    }

    /// The range, in the scale's own terms.
    pub(super) fn range(&self) -> RangeInclusive<f64> {
        self.low..=self.high
    }

    /// A value in the scale's own terms.
    pub(super) fn scaled(&self, value: f64) -> f64 {
        if matches!(self.scale, Scale::Logarithmic) { value.log10() } else { value }
    }

    /// How far along a scaled value lies, from 0 to 1.
    pub(super) fn share(&self, scaled: f64) -> f64 {
        ((scaled - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    /// Each tick's scaled value and label.
    pub(super) fn ticks(&self) -> Vec<(f64, String)> {
        let step = match &self.scale {
            Scale::Linear { least_step } => round_step(self.high - self.low).max(*least_step),
            Scale::Logarithmic => round_step(self.high - self.low).max(1.0),
            Scale::Names(names) => return (0..).map(f64::from).zip(names.clone()).collect(),
        };
        let decimals = |power: f64| (-power.floor()).max(0.0) as usize;
        let label = |value: f64| match self.scale {
            Scale::Logarithmic => {
                format!("{:.*}{}", decimals(value), 10_f64.powf(value), self.unit)
            }
            _ => format!("{value:.*}{}", decimals(step.log10()), self.unit).replace('-', "−"),
        };
        let steps = (self.low / step).ceil() as i64..=(self.high / step).floor() as i64;
        steps.map(|count| count as f64 * step).map(|value| (value, label(value))).collect()
    }
}

/// 1, 2 or 5 times a power of ten.
fn round_step(span: f64) -> f64 {
    let least = span / (TICKS + 2.0);
    let power = 10_f64.powf(least.log10().floor());
    let steps = [1.0, 2.0, 5.0].map(|factor| factor * power);
    steps.into_iter().find(|&step| step >= least).unwrap_or(10.0 * power)
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    fn labels(axis: &Axis) -> Vec<String> {
        axis.ticks().into_iter().map(|(_, label)| label).collect()
    }

    #[test]
    fn ticks_are_round() {
        assert_eq!(labels(&Axis::linear("", [-0.3, 0.5]).unit("%"))[..2], ["−0.2%", "0.0%"]);
        assert_eq!(labels(&Axis::counting("", [0.0, 2.0])), ["0", "1", "2"]);
        assert_eq!(labels(&Axis::logarithmic("", [0.2, 70.0])), ["0.1", "1", "10", "100"]);
    }

    #[test]
    fn any_range_gets_a_few_distinct_ticks() {
        let mut random = rand_pcg::Pcg32::seed_from_u64(1);
        for _ in 0..1000 {
            let mut value =
                || random.random_range(-1.0..1.0) * 10_f64.powi(random.random_range(-6..9));
            let values = [value(), value(), f64::NAN, f64::INFINITY];
            for axis in [Axis::linear("", values), Axis::linear("", [values[0]])] {
                let mut labels = labels(&axis);
                let count = labels.len();
                labels.dedup();
                assert!((2..=9).contains(&count) && labels.len() == count, "{axis:?}");
            }
        }
    }
}
