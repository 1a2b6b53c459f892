//! Simulated annealing: one gene changes in each step.

use rand::Rng;

use super::turns::Weights;
use super::{Point, Sampler, Score, Strategy};
use crate::config::experiment::Search;

pub struct Walk {
    sampler: Sampler,
    weights: Weights,
    /// Where it stands, and the cost there.
    current: Option<(Point, f64)>,
    temperature: f64,
    cooling: f64,
    /// How many more points it may propose before it hears of one.
    room: usize,
}

impl Walk {
    pub fn new(settings: &Search, sampler: Sampler, weights: Weights) -> Self {
        Self {
            current: (!sampler.has_required_genes()).then(|| (Point::default(), 1.0)),
            sampler,
            weights,
            temperature: settings.annealing.temperature,
            cooling: settings.annealing.cooling,
            room: settings.parallel.unwrap_or(1),
        }
    }
}

impl Strategy for Walk {
    fn ask(&mut self) -> Option<Point> {
        self.room = self.room.checked_sub(1)?;
        Some(match &self.current {
            Some((point, _)) => self.sampler.neighbour(point),
            None => self.sampler.point(),
        })
    }

    fn tell(&mut self, point: &Point, score: Option<&Score>) {
        self.room += 1;
        if let Some(score) = score {
            let cost = self.weights.cost(&score.costs);
            let rise = self.current.as_ref().map_or(0.0, |(_, current)| cost - current);
            let luck: f64 = self.sampler.dice.random();
            if rise <= 0.0 || luck < (-rise / self.temperature).exp() {
                self.current = Some((point.clone(), cost));
            }
        }
        self.temperature *= self.cooling;
    }
}
