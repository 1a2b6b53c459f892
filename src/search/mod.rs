//! Search strategies. They minimise costs over a [`Domain`], and know nothing of compilers.
//!
//! A caller asks for points until none comes, evaluates them, and tells their results in the same
//! order. A strategy is a function of its seed and of that sequence of calls.

mod annealing;
mod genetic;
mod guided;
pub mod pareto;
mod point;
mod random;
mod sampler;
#[cfg(test)]
mod tests;
mod turns;

use std::sync::Arc;

use rand::SeedableRng;

pub use point::{Gene, Point};
pub use sampler::genes;

use crate::config::experiment::{Search, StrategyName};
use crate::config::space::Domain;
use sampler::Sampler;

type Dice = rand_pcg::Pcg64;

/// What a point cost.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Score {
    /// One for each objective, as a multiple of the baseline's.
    pub costs: Vec<f64>,
    /// The parts that can be set on their own, if their costs are known.
    pub parts: Vec<Part>,
}

/// A piece of the whole, such as a function.
#[derive(Debug, Clone, PartialEq)]
pub struct Part {
    /// What genes call it.
    pub name: Arc<str>,
    /// Its contribution to each of the whole's costs.
    pub costs: Vec<f64>,
    /// Equal for two points if their settings made no difference to the part.
    pub fingerprint: u64,
}

/// A way to search.
pub trait Strategy: Send {
    /// The next point. There is none while it waits for results, or once it has finished.
    fn ask(&mut self) -> Option<Point>;

    /// The score of the oldest point that has had none yet; `None` if the point failed.
    fn tell(&mut self, point: &Point, score: Option<&Score>);

    /// A point that it has not been able to try, but expects to beat all that it has.
    fn best_guess(&self) -> Option<Point> {
        None
    }
}

/// Starts the strategy that `settings` name. `baseline` is the score of the empty point.
pub fn start(settings: &Search, domain: &Domain, baseline: &Score) -> Box<dyn Strategy> {
    let mut seeds = Dice::seed_from_u64(settings.seed);
    let mut sampler =
        || Sampler::new(domain, baseline, settings.density, Dice::from_rng(&mut seeds));
    let objectives = baseline.costs.len();
    match settings.strategy {
        StrategyName::Random => Box::new(random::Random::new(settings.parallel, sampler())),
        StrategyName::Genetic => {
            Box::new(genetic::Evolution::new(&settings.genetic, sampler(), baseline))
        }
        StrategyName::Annealing => turns::over_weights(objectives, |weights| {
            Box::new(annealing::Walk::new(settings, sampler(), weights))
        }),
        StrategyName::Guided => turns::over_weights(objectives, |weights| {
            Box::new(guided::Guided::new(settings.parallel, sampler(), weights, baseline))
        }),
    }
}
