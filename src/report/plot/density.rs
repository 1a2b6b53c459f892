//! The statistics behind a violin.

/// The interquartile range of a normal distribution, in standard deviations.
const NORMAL_QUARTILES: f64 = 1.34;

/// Finite values in order.
pub struct Sample(Vec<f64>);

impl Sample {
    /// None if no value is finite.
    pub fn new(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut values: Vec<_> = values.into_iter().filter(|value| value.is_finite()).collect();
        values.sort_by(f64::total_cmp);
        (!values.is_empty()).then_some(Self(values))
    }

    /// The value below which `share` of them lie.
    pub fn quantile(&self, share: f64) -> f64 {
        let place = share * (self.0.len() - 1) as f64;
        let (below, above) = (self.0[place.floor() as usize], self.0[place.ceil() as usize]);
        below + (above - below) * place.fract()
    }

    /// The width of the kernel, by Silverman's rule of thumb in its form that outliers cannot sway.
    pub(super) fn bandwidth(&self) -> f64 {
        let spread = (self.quantile(0.75) - self.quantile(0.25)) / NORMAL_QUARTILES;
        0.9 * spread * (self.0.len() as f64).powf(-0.2)
    }

    /// The density at `place` under a Gaussian kernel, up to a constant factor.
    pub(super) fn density(&self, place: f64, bandwidth: f64) -> f64 {
        self.0.iter().map(|value| (-0.5 * ((value - place) / bandwidth).powi(2)).exp()).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_interpolate_and_ignore_what_is_not_finite() {
        let sample = Sample::new([4.0, f64::NAN, 1.0, 2.0, 3.0]).unwrap();
        assert_eq!([0.0, 0.5, 1.0].map(|share| sample.quantile(share)), [1.0, 2.5, 4.0]);
        assert!(Sample::new([f64::INFINITY]).is_none());
    }
}
