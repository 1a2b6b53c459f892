//! The static policy: the thresholds that would have cost recorded runs the least.
//!
//! With T1 < T2, the cost is that of the move from tier 0 to 1 at T1 plus that of the move from 1
//! to 2 at T2. With T1 = T2 it is that of one move from 0 to 2. So the cheapest pair lies at zeros
//! of those three slopes or at the ends of the range, and all of these are tried.
//!
//! A run's cost is taken as a share of its time under its own best pair, so that a long run counts
//! for no more than a short one.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::recording::{LEAST_TIMED_SECONDS, Recording, Timing};
use super::{BACKGROUND_SHARE, Counter, FIXED_SIZE, HIGHEST, LOWEST, MOVES, Move};
use crate::config::tiers::{COUNTED_TIERS, Costs, Derived, Thresholds};

/// The slope is searched for changes of sign at so many thresholds in each factor of ten.
const STEPS_PER_DECADE: f64 = 24.0;
const BISECTIONS: u32 = 20;
/// Nothing here is measured more finely.
const SIGNIFICANT_DIGITS: usize = 3;
const NEVER: f64 = f64::INFINITY;
const NANOSECONDS: f64 = 1e9;

/// The thresholds, and the reasons for them.
#[derive(Debug, Serialize)]
pub struct Derivation {
    /// For an optimiser that has a core to itself.
    pub background: Choice,
    /// For one that stops the program.
    pub blocking: Choice,
    /// The means over the timed recordings.
    pub costs: Costs,
}

/// The cheapest thresholds for one way of compiling.
#[derive(Debug, Serialize)]
pub struct Choice {
    /// The cheapest pair.
    pub thresholds: Thresholds,
    /// In the order of the recordings.
    pub runs: Vec<Regret>,
    /// For each of [`MOVES`].
    pub curves: [Curve; MOVES.len()],
}

/// What one run loses by sharing its thresholds with the others, according to the model.
#[derive(Debug, Serialize)]
pub struct Regret {
    /// Its own cheapest pair.
    pub best: Thresholds,
    /// As a share of its time with those.
    pub loss: f64,
}

/// The cost of one move against its threshold, as a mean share of the runs' times.
#[derive(Debug, Serialize)]
pub struct Curve {
    /// Thresholds and their costs.
    #[serde(skip)]
    pub points: Vec<(f64, f64)>,
    /// The same, where the slope is zero.
    pub zeros: Vec<(f64, f64)>,
    /// The cost of never moving.
    pub never: f64,
}

impl Derivation {
    /// What `cortune jit` needs of it.
    pub fn derived(&self) -> Derived {
        let (background, blocking) = (self.background.thresholds, self.blocking.thresholds);
        Derived { background, blocking, costs: self.costs }
    }
}

/// Finds the cheapest thresholds. At least one of the recordings must be timed.
pub fn derive(recordings: &[Recording]) -> Result<Derivation> {
    let own: Vec<_> = recordings.iter().map(Rates::of).collect();
    let timed: Vec<_> = own.iter().flatten().copied().collect();
    ensure!(
        !timed.is_empty(),
        "no recording was long enough to time; add one that spends over {} ms in its own code",
        LEAST_TIMED_SECONDS * 1e3
    );
    let mean = Rates::mean(&timed);
    let choose_for = |share| {
        let run = |(recording, rates): (_, &Option<Rates>)| {
            Run::new(recording, rates.unwrap_or(mean), share)
        };
        choose(&recordings.iter().zip(&own).map(run).collect::<Vec<_>>())
    };
    let Costs { run_ns, compile_ns } = mean.costs;
    Ok(Derivation {
        background: choose_for(BACKGROUND_SHARE),
        blocking: choose_for(1.0),
        costs: Costs { run_ns: run_ns.map(rounded), compile_ns: compile_ns.map(rounded) },
    })
}

/// One program's costs.
#[derive(Clone, Copy)]
struct Rates {
    costs: Costs,
    /// The instructions compiled for each that a counter shows: inlining and loops make copies.
    growth: [f64; COUNTED_TIERS],
}

impl Rates {
    fn of(recording: &Recording) -> Option<Self> {
        let Timing { run_seconds, threshold, compiled } = recording.timing?;
        let work: f64 = recording.counters.iter().map(|it| it.instructions as f64).sum();
        let moved = recording.counters.iter().filter(|it| it.runs >= threshold);
        let moved_size: f64 = moved.map(Counter::size_to_compile).sum();
        let costs = Costs {
            run_ns: run_seconds.map(|seconds| seconds * NANOSECONDS / work),
            compile_ns: compiled.map(|it| it.seconds * NANOSECONDS / it.size()),
        };
        Some(Self {
            costs,
            growth: compiled.map(|it| it.size() / moved_size.max(FIXED_SIZE.into())),
        })
    }

    fn mean(all: &[Self]) -> Self {
        fn means<const N: usize>(all: &[Rates], part: fn(&Rates) -> [f64; N]) -> [f64; N] {
            let sum = |index: usize| all.iter().map(|rates| part(rates)[index]).sum::<f64>();
            std::array::from_fn(|index| sum(index) / all.len() as f64)
        }
        let run_ns = means(all, |it| it.costs.run_ns);
        let compile_ns = means(all, |it| it.costs.compile_ns);
        Self { costs: Costs { run_ns, compile_ns }, growth: means(all, |it| it.growth) }
    }
}

/// A recording under one way of compiling.
struct Run<'a> {
    counters: &'a [Counter],
    moves: [Move; MOVES.len()],
    /// Its nanoseconds if it had the top tier's code for free.
    floor: f64,
}

impl<'a> Run<'a> {
    fn new(recording: &'a Recording, Rates { costs, growth }: Rates, share: f64) -> Self {
        let moves = MOVES.map(|(from, to)| Move {
            saving: costs.run_ns[from] - costs.run_ns[to],
            price: share * costs.compile_ns[to - 1] * growth[to - 1],
        });
        let in_top_tier = Move { saving: costs.run_ns[COUNTED_TIERS], price: 0.0 };
        let counters = &recording.counters;
        let floor = recording.fixed_seconds * NANOSECONDS + in_top_tier.cost(counters, NEVER);
        Self { counters, moves, floor }
    }
}

/// Runs, each with its weight.
struct Mix<'a>(Vec<(&'a Run<'a>, f64)>);

impl Mix<'_> {
    fn sum(&self, step: usize, term: impl Fn(Move, &[Counter]) -> f64) -> f64 {
        self.0.iter().map(|(run, weight)| weight * term(run.moves[step], run.counters)).sum()
    }

    fn cost(&self, step: usize, threshold: f64) -> f64 {
        self.sum(step, |up, counters| up.cost(counters, threshold))
    }

    fn cost_of_pair(&self, [first, second]: [f64; COUNTED_TIERS]) -> f64 {
        if first < second {
            self.cost(0, first) + self.cost(1, second)
        } else {
            self.cost(2, first)
        }
    }

    fn zeros(&self, step: usize) -> Vec<f64> {
        let rises = |threshold| self.sum(step, |up, counters| up.slope(counters, threshold)) > 0.0;
        let signs: Vec<_> = grid().map(|threshold| (threshold, rises(threshold))).collect();
        let bisect = |ends: &[(f64, bool)]| {
            let (mut low, mut high) = (ends[0].0, ends[1].0);
            for _ in 0..BISECTIONS {
                let middle = low.midpoint(high);
                *(if rises(middle) == ends[0].1 { &mut low } else { &mut high }) = middle;
            }
            rounded(low)
        };
        signs.windows(2).filter(|ends| ends[0].1 != ends[1].1).map(bisect).collect()
    }

    fn cheapest(&self) -> [f64; COUNTED_TIERS] {
        let [first, second, direct] =
            std::array::from_fn(|step| [vec![NEVER, LOWEST, HIGHEST], self.zeros(step)].concat());
        let stepwise = first.iter().flat_map(|&one| second.iter().map(move |&other| [one, other]));
        let stepwise = stepwise.filter(|[one, other]| one < other);
        let pairs = direct.iter().map(|&threshold| [threshold; COUNTED_TIERS]).chain(stepwise);
        let costs = pairs.map(|pair| (self.cost_of_pair(pair), pair));
        costs.min_by(|one, other| one.0.total_cmp(&other.0)).expect("never is always a choice").1
    }

    fn curve(&self, step: usize) -> Curve {
        let point = |threshold| (threshold, self.cost(step, threshold));
        let zeros = self.zeros(step).into_iter().map(point).collect();
        Curve { points: grid().map(point).collect(), zeros, never: self.cost(step, NEVER) }
    }
}

fn choose(runs: &[Run]) -> Choice {
    let time = |run: &Run, pair| run.floor + Mix(vec![(run, 1.0)]).cost_of_pair(pair);
    let own_best: Vec<_> = runs.iter().map(|run| Mix(vec![(run, 1.0)]).cheapest()).collect();
    let each = || runs.iter().zip(own_best.iter().copied());
    let weight = |run, best| 1.0 / (time(run, best) * runs.len() as f64);
    let mix = Mix(each().map(|(run, best)| (run, weight(run, best))).collect());
    let pair = mix.cheapest();
    let regret = |(run, best)| Regret {
        best: thresholds(best),
        loss: time(run, pair) / time(run, best) - 1.0,
    };
    Choice {
        thresholds: thresholds(pair),
        runs: each().map(regret).collect(),
        curves: std::array::from_fn(|step| mix.curve(step)),
    }
}

fn thresholds(pair: [f64; COUNTED_TIERS]) -> Thresholds {
    Thresholds(pair.map(|runs| runs.is_finite().then_some(runs as u64)))
}

fn grid() -> impl Iterator<Item = f64> {
    let steps = ((HIGHEST / LOWEST).log10() * STEPS_PER_DECADE).round() as u32;
    (0..=steps).map(|step| LOWEST * 10_f64.powf(f64::from(step) / STEPS_PER_DECADE))
}

fn rounded(value: f64) -> f64 {
    format!("{value:.*e}", SIGNIFICANT_DIGITS - 1).parse().expect("a number reads back")
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_pcg::Pcg32;

    use super::super::recording::Compiled;
    use super::*;

    fn power_of_ten(random: &mut Pcg32, powers: std::ops::Range<f64>) -> f64 {
        10_f64.powf(random.random_range(powers))
    }

    fn random_recording(random: &mut Pcg32) -> Recording {
        let (count, most) = (random.random_range(1..12), random.random_range(3.0..9.0));
        let counter = |_| {
            let runs = power_of_ten(random, 0.0..most) as u64;
            let (length, size) = (random.random_range(3..100), random.random_range(5..2000));
            Counter { runs, instructions: runs * length, size }
        };
        let counters: Vec<_> = (0..count).map(counter).collect();
        let work = counters.iter().map(|it| it.instructions as f64).sum::<f64>() / NANOSECONDS;
        // A higher tier is sometimes the slower.
        let run_ns = [1.0, random.random_range(0.2..1.2), random.random_range(0.1..1.2)];
        let compiled = [-4.5..-1.0, -2.5..0.0].map(|powers| Compiled {
            seconds: power_of_ten(random, powers),
            pieces: 5,
            instructions: 1000,
        });
        let timing = Timing { run_seconds: run_ns.map(|ns| ns * work), threshold: 1, compiled };
        Recording::new(0.02, Some(timing), counters)
    }

    #[test]
    fn the_slope_is_the_derivative_of_the_cost() {
        let random = &mut Pcg32::seed_from_u64(1);
        for _ in 0..500 {
            let counters = random_recording(random).counters;
            let up = Move { saving: random.random(), price: power_of_ten(random, 2.0..5.0) };
            let threshold = power_of_ten(random, 1.0..9.0);
            let nudge = threshold * 1e-4;
            let cost = |threshold| up.cost(&counters, threshold);
            let rise = cost(threshold + nudge) - cost(threshold - nudge);
            let error = rise - 2.0 * nudge * up.slope(&counters, threshold);
            assert!(error.abs() < 1e-10 * cost(threshold), "{up:?} at {threshold}");
        }
    }

    #[test]
    fn no_pair_on_a_grid_is_cheaper() {
        let random = &mut Pcg32::seed_from_u64(2);
        let places: Vec<_> = grid().step_by(5).chain([NEVER]).collect();
        let mut kinds = std::collections::BTreeSet::new();
        for _ in 0..200 {
            let count = random.random_range(1..4);
            let recordings: Vec<_> = (0..count).map(|_| random_recording(random)).collect();
            let run = |it| Run::new(it, Rates::of(it).unwrap(), 1.0);
            let runs: Vec<_> = recordings.iter().map(run).collect();
            let mix = Mix(runs.iter().map(|run| (run, 1.0 / run.floor)).collect());
            let pair = mix.cheapest();
            let least = mix.cost_of_pair(pair);
            for (index, &first) in places.iter().enumerate() {
                for &second in &places[index..] {
                    let cost = mix.cost_of_pair([first, second]);
                    assert!(least <= cost + 1e-4 * cost.abs(), "{first},{second} beats {pair:?}");
                }
            }
            kinds.insert((pair[0] == pair[1], pair[1] == NEVER));
        }
        assert_eq!(kinds.len(), 4, "each kind of pair should win somewhere");
    }

    #[test]
    fn a_run_counts_the_same_on_a_slower_machine() {
        let random = &mut Pcg32::seed_from_u64(3);
        for _ in 0..20 {
            let mut recordings: Vec<_> = (0..3).map(|_| random_recording(random)).collect();
            let before = derive(&recordings).unwrap().blocking.thresholds;
            recordings[0].fixed_seconds *= 64.0;
            let timing = recordings[0].timing.as_mut().unwrap();
            timing.run_seconds.iter_mut().for_each(|seconds| *seconds *= 64.0);
            timing.compiled.iter_mut().for_each(|it| it.seconds *= 64.0);
            assert_eq!(derive(&recordings).unwrap().blocking.thresholds, before);
        }
    }

    #[test]
    fn a_short_run_borrows_its_costs() {
        let timed = random_recording(&mut Pcg32::seed_from_u64(4));
        let short = Recording::new(timed.fixed_seconds, None, timed.counters.clone());
        assert!(derive(std::slice::from_ref(&short)).is_err());
        let alone = derive(std::slice::from_ref(&timed)).unwrap().derived();
        assert_eq!(derive(&[short, timed]).unwrap().derived(), alone);
    }
}
