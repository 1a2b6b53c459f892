//! Makes a strategy for one cost search for a Pareto front: several copies take turns, each with
//! its own weights for the objectives.

use std::collections::VecDeque;

use super::{Point, Score, Strategy};

/// A copy that favours one objective gives each of the others this weight, to break ties.
const MINOR_WEIGHT: f64 = 0.02;

/// Turns several costs into one. The weights sum to 1, so the baseline costs 1.
#[derive(Debug, Clone)]
pub struct Weights(Vec<f64>);

impl Weights {
    fn new(weights: impl Iterator<Item = f64> + Clone) -> Self {
        let sum: f64 = weights.clone().sum();
        Self(weights.map(|weight| weight / sum).collect())
    }

    pub fn cost(&self, costs: &[f64]) -> f64 {
        self.0.iter().zip(costs).map(|(weight, cost)| weight * cost).sum()
    }
}

/// One copy for each objective and one for their mean; or a single copy for a single objective.
pub fn over_weights(
    objectives: usize,
    mut start: impl FnMut(Weights) -> Box<dyn Strategy>,
) -> Box<dyn Strategy> {
    let even = Weights::new((0..objectives).map(|_| 1.0));
    if objectives == 1 {
        return start(even);
    }
    let favouring = |favourite| {
        Weights::new((0..objectives).map(move |i| if i == favourite { 1.0 } else { MINOR_WEIGHT }))
    };
    let copies = (0..objectives).map(favouring).chain([even]).map(start).collect();
    Box::new(Turns { copies, next: 0, askers: VecDeque::new() })
}

struct Turns {
    copies: Vec<Box<dyn Strategy>>,
    next: usize,
    /// Which copy proposed each point that awaits its score.
    askers: VecDeque<usize>,
}

impl Strategy for Turns {
    fn ask(&mut self) -> Option<Point> {
        (0..self.copies.len()).find_map(|_| {
            let copy = self.next;
            self.next = (copy + 1) % self.copies.len();
            self.copies[copy].ask().inspect(|_| self.askers.push_back(copy))
        })
    }

    fn tell(&mut self, point: &Point, score: Option<&Score>) {
        let copy = self.askers.pop_front().expect("each score answers a point");
        self.copies[copy].tell(point, score);
    }
}
