//! A relative estimate of energy. No published figure validates it.
//!
//! The unit is one register operation at the board's own clock and voltage.

use serde::Serialize;

use crate::config::board::{Board, OperatingPoint};
use crate::config::profile::{Cost, Stall};

const LOAD: f64 = 4.0 / 3.0;
const STORE: f64 = 5.0 / 3.0;
/// Leakage during one cycle of the board's own clock. It scales with voltage and time.
const LEAKAGE: f64 = 0.25;

/// A run as it would go at one operating point.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Estimate {
    /// The clock and voltage.
    #[serde(flatten)]
    pub point: OperatingPoint,
    /// The modelled time.
    pub seconds: f64,
    /// The energy, in register operations at the board's own operating point.
    pub energy: f64,
}

/// Estimates for every operating point of a board.
#[derive(Debug, Clone, Serialize)]
pub struct Energy {
    /// At the board's own clock.
    pub nominal: Estimate,
    /// At each operating point, slowest first.
    pub points: Vec<Estimate>,
}

impl Energy {
    /// Estimates a run that cost `cost` at the board's own clock.
    pub fn estimate(cost: &Cost, board: &Board) -> Self {
        let points = &board.operating_points;
        let own = points.iter().find(|point| point.mhz == board.mhz);
        let own = *own.expect("a board lists its own clock");
        let hertz = |point: OperatingPoint| f64::from(point.mhz) * 1e6;

        let others = (cost.instructions - cost.loads - cost.stores) as f64;
        let switching = others + LOAD * cost.loads as f64 + STORE * cost.stores as f64;
        // DRAM does not slow down with the core.
        let dram_cycles = cost.stalls[Stall::Dram];
        let core_cycles = (cost.cycles - dram_cycles) as f64;
        let at = |point: OperatingPoint| {
            let seconds = core_cycles / hertz(point) + dram_cycles as f64 / hertz(own);
            let voltage = point.volts / own.volts;
            let leakage = LEAKAGE * voltage * seconds * hertz(own);
            Estimate { point, seconds, energy: switching * voltage * voltage + leakage }
        };
        Self { nominal: at(own), points: points.iter().copied().map(at).collect() }
    }

    /// The lowest operating point at which the run takes `seconds` at most.
    pub fn lowest_within(&self, seconds: f64) -> Option<Estimate> {
        self.points.iter().copied().find(|estimate| estimate.seconds <= seconds)
    }

    /// The share of the nominal energy that `estimate` saves; negative if it costs more.
    pub fn saving(&self, estimate: Estimate) -> f64 {
        1.0 - estimate.energy / self.nominal.energy
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn estimate(dram_cycles: u64) -> Energy {
        let mut cost =
            Cost { instructions: 900, loads: 300, stores: 300, cycles: 1000, ..Cost::default() };
        cost.stalls[Stall::Dram] = dram_cycles;
        Energy::estimate(&cost, &Board::for_cpu("cortex-a8").unwrap())
    }

    #[test]
    fn loads_stores_and_time_have_their_weights() {
        assert!((estimate(0).nominal.energy - (300.0 + 400.0 + 500.0 + 250.0)).abs() < 1e-6);
    }

    #[test]
    fn a_deadline_picks_the_lowest_point_that_meets_it() {
        let energy = estimate(0);
        let chosen = energy.lowest_within(2e-6).unwrap();
        assert_eq!(chosen.point.mhz, 600);
        assert!(energy.saving(chosen) > 0.1);
        assert_eq!(energy.lowest_within(0.9e-6), None);
    }

    #[test]
    fn waiting_for_dram_allows_a_lower_point() {
        assert_eq!(estimate(800).lowest_within(2e-6).unwrap().point.mhz, 300);
    }
}
