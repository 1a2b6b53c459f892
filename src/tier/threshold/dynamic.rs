//! Corrects the thresholds while a program runs, by following the slope of their cost.

use super::{Counter, Move};
use crate::config::tiers::{COUNTED_TIERS, Thresholds};

/// Steps, as powers of two.
const FIRST_STEP: f64 = 0.25;
const LONGEST_STEP: f64 = 2.0;
const LENGTHENING: f64 = 1.5;
/// Below this, too little has run to tell which paths matter.
const LOWEST: f64 = 100.0;
const HIGHEST: f64 = 1e9;
/// Of each so many corrections, the last few are a probe.
const PROBE_PERIOD: u32 = 64;
const PROBE_LENGTH: u32 = 4;
/// A probe raises the thresholds by two to this power.
const PROBE_REACH: i32 = 4;

#[derive(Clone, Copy)]
struct Walk {
    threshold: f64,
    /// The last step, with its sign.
    step: f64,
}

impl Walk {
    fn follow(&mut self, slope: f64) {
        let direction = -slope.signum();
        let holds = direction * self.step > 0.0;
        let length =
            if holds { (self.step.abs() * LENGTHENING).min(LONGEST_STEP) } else { FIRST_STEP };
        self.step = direction * length;
        self.threshold = (self.threshold * self.step.exp2()).clamp(LOWEST, HIGHEST);
    }

    /// Leaves a local minimum for a cheaper place within the probe's reach.
    fn jump(&mut self, cost: impl Fn(f64) -> f64) {
        let places =
            (-PROBE_REACH..=PROBE_REACH).map(|power| self.threshold * f64::from(power).exp2());
        let costs = places.filter(|it| (LOWEST..=HIGHEST).contains(it)).map(|it| (cost(it), it));
        if let Some((_, threshold)) = costs.min_by(|one, other| one.0.total_cmp(&other.0)) {
            *self = Self { threshold, step: 0.0 };
        }
    }
}

pub struct Dynamic {
    /// None for a tier that is never left.
    walks: [Option<Walk>; COUNTED_TIERS],
    corrections: u32,
}

impl Dynamic {
    pub fn new(start: Thresholds) -> Self {
        let walk = |runs: u64| Walk { threshold: (runs as f64).max(1.0), step: 0.0 };
        Self { walks: start.0.map(|runs| runs.map(walk)), corrections: 0 }
    }

    pub fn is_probing(&self) -> bool {
        self.corrections % PROBE_PERIOD >= PROBE_PERIOD - PROBE_LENGTH
    }

    pub fn correct(&mut self, counters: &[Counter], moves: [Move; COUNTED_TIERS]) -> Thresholds {
        let was_probing = self.is_probing();
        self.corrections += 1;
        let is_probing = self.is_probing();
        for (walk, up) in self.walks.iter_mut().zip(moves).filter(|_| !is_probing) {
            match walk {
                Some(walk) if was_probing => walk.jump(|threshold| up.cost(counters, threshold)),
                Some(walk) => walk.follow(up.slope(counters, walk.threshold)),
                None => {}
            }
        }
        let raised = if is_probing { f64::from(PROBE_REACH).exp2() } else { 1.0 };
        let [first, second] = self.walks.map(|walk| walk.map(|it| (it.threshold * raised) as u64));
        Thresholds([first, second.map(|second| second.max(first.unwrap_or(0)))])
    }
}
