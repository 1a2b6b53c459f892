//! Corrects the thresholds while a program runs, by following the slope of their cost.

use super::{Counter, HIGHEST, LOWEST, MOVES, Move};
use crate::config::tiers::{COUNTED_TIERS, Thresholds};

/// Steps, as powers of two.
const FIRST_STEP: f64 = 0.25;
const LONGEST_STEP: f64 = 2.0;
const LENGTHENING: f64 = 1.5;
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
    /// For each of [`MOVES`]. None for one that is never made.
    walks: [Option<Walk>; MOVES.len()],
    corrections: u32,
}

impl Dynamic {
    pub fn new(Thresholds([first, second]): Thresholds) -> Self {
        let walk = |runs: u64| Walk { threshold: (runs as f64).max(1.0), step: 0.0 };
        Self { walks: [first, second, second].map(|runs| runs.map(walk)), corrections: 0 }
    }

    pub fn is_probing(&self) -> bool {
        self.corrections % PROBE_PERIOD >= PROBE_PERIOD - PROBE_LENGTH
    }

    pub fn correct(&mut self, counters: &[Counter], moves: [Move; MOVES.len()]) -> Thresholds {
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
        let thresholds = self.walks.map(|walk| walk.map(|it| it.threshold));
        let cost = |step: usize| thresholds[step].map_or(0.0, |it| moves[step].cost(counters, it));
        let [first, second, direct] = thresholds;
        let skips_middle = direct.is_some() && (first >= second || cost(2) <= cost(0) + cost(1));
        let chosen = if skips_middle { [direct; COUNTED_TIERS] } else { [first, second] };
        Thresholds(chosen.map(|threshold| threshold.map(|it| (it * raised) as u64)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const UP: Move = Move { saving: 1.0, price: 10_000.0 };
    const BEFORE_PROBE: u32 = PROBE_PERIOD - PROBE_LENGTH - 1;

    /// So many functions with so many runs, for each group.
    fn program(groups: &[(usize, u64)]) -> Vec<Counter> {
        let counter = |runs| Counter { runs, instructions: 10 * runs, size: 60 };
        groups.iter().flat_map(|&(count, runs)| vec![counter(runs); count]).collect()
    }

    fn starting_at(threshold: u64) -> Dynamic {
        Dynamic::new(Thresholds([Some(threshold), None]))
    }

    /// The first threshold after each correction.
    fn history(dynamic: &mut Dynamic, counters: &[Counter], corrections: u32) -> Vec<f64> {
        let correct = |_| dynamic.correct(counters, [UP; MOVES.len()]).0[0].unwrap() as f64;
        (0..corrections).map(correct).collect()
    }

    fn cheapest(counters: &[Counter]) -> f64 {
        let places = (0..400).map(|step| LOWEST * (f64::from(step) / 20.0).exp2());
        let cost = |threshold: &f64| UP.cost(counters, *threshold);
        places.min_by(|one, other| cost(one).total_cmp(&cost(other))).unwrap()
    }

    fn is_near(threshold: f64, goal: f64) -> bool {
        (threshold / goal).log2().abs() < 3.0 * FIRST_STEP
    }

    #[test]
    fn it_converges_from_both_sides() {
        let counters = program(&[(100, 1000), (3, 1_000_000_000)]);
        let best = cheapest(&counters);
        assert!((5_000.0..100_000.0).contains(&best), "{best}");
        for start in [200, 100_000_000] {
            let history = history(&mut starting_at(start), &counters, BEFORE_PROBE);
            assert!(history[30..].iter().all(|&it| is_near(it, best)), "{best}: {history:?}");
        }
    }

    #[test]
    fn its_step_lengthens_while_the_direction_holds() {
        let mut walk = Walk { threshold: LOWEST, step: 0.0 };
        let steps = [-1.0; 8].map(|slope| {
            walk.follow(slope);
            walk.step
        });
        assert!(steps.is_sorted() && steps[0] == FIRST_STEP && steps[7] == LONGEST_STEP);
        walk.follow(1.0);
        assert_eq!(walk.step, -FIRST_STEP);
    }

    #[test]
    fn a_probe_escapes_a_local_minimum() {
        // Just above the lowest threshold, waiting only costs. Further on, it spares the lukewarm.
        let counters = program(&[(100, 5000), (3, 1_000_000_000)]);
        let (mut dynamic, best) = (starting_at(LOWEST as u64), cheapest(&counters));
        let stuck = history(&mut dynamic, &counters, BEFORE_PROBE);
        assert!(stuck.iter().all(|&it| it == LOWEST) && best > 100.0 * LOWEST, "{best}: {stuck:?}");

        let raised = history(&mut dynamic, &counters, PROBE_LENGTH);
        assert!(dynamic.is_probing() && raised.iter().all(|&it| it > 10.0 * LOWEST), "{raised:?}");
        let free = history(&mut dynamic, &counters, BEFORE_PROBE);
        assert!(!dynamic.is_probing() && is_near(free[free.len() - 1], best), "{best}: {free:?}");
    }

    #[test]
    fn the_middle_tier_is_used_only_while_it_pays() {
        let counters = program(&[(100, 1000), (30, 1_000_000), (3, 1_000_000_000)]);
        let settled = |middle_price| {
            let top = Move { saving: 0.1, price: 1e6 };
            let moves =
                [Move { saving: 0.9, price: middle_price }, top, Move { saving: 1.0, ..top }];
            let mut dynamic = Dynamic::new(Thresholds([Some(1000), Some(2000)]));
            let history: Vec<_> =
                (0..BEFORE_PROBE).map(|_| dynamic.correct(&counters, moves)).collect();
            assert!(history.iter().all(|thresholds| thresholds.0.is_sorted()));
            history[history.len() - 1]
        };
        assert!(!settled(1e3).skips_middle());
        assert!(settled(1e6).skips_middle());
    }
}
