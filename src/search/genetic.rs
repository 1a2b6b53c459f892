//! A generational genetic algorithm, with populations that pass their best members round a ring.

use std::collections::VecDeque;

use rand::Rng;

use super::pareto::dominates;
use super::{Point, Sampler, Score, Strategy};
use crate::config::experiment::{Genetic, Selection};

#[derive(Clone)]
struct Member {
    point: Point,
    /// Infinite if it failed.
    costs: Vec<f64>,
}

pub struct Evolution {
    settings: Genetic,
    sampler: Sampler,
    objectives: usize,
    /// The members that have been scored; best first between generations.
    populations: Vec<Vec<Member>>,
    /// Children that have not been proposed yet, and then the populations of those that have.
    unborn: VecDeque<(usize, Point)>,
    unscored: VecDeque<usize>,
    generation: usize,
    /// The lowest cost in each objective, and the generation in which one last fell.
    records: Vec<f64>,
    last_progress: usize,
}

impl Evolution {
    pub fn new(settings: &Genetic, mut sampler: Sampler, baseline: &Score) -> Self {
        let mut founders = Vec::new();
        if !sampler.has_required_genes() {
            founders.push(Member { point: Point::default(), costs: baseline.costs.clone() });
        }
        let mut unborn = VecDeque::new();
        for _ in founders.len()..settings.population {
            unborn.extend((0..settings.populations).map(|index| (index, sampler.point())));
        }
        Self {
            settings: settings.clone(),
            sampler,
            objectives: baseline.costs.len(),
            populations: vec![founders; settings.populations],
            unborn,
            unscored: VecDeque::new(),
            generation: 0,
            records: vec![f64::INFINITY; baseline.costs.len()],
            last_progress: 0,
        }
    }

    fn end_generation(&mut self) {
        self.generation += 1;
        self.populations.iter_mut().for_each(|members| rank(members));
        for member in self.populations.iter().flatten() {
            for (record, &cost) in self.records.iter_mut().zip(&member.costs) {
                if cost < *record {
                    (*record, self.last_progress) = (cost, self.generation);
                }
            }
        }
        if self.has_converged() {
            return;
        }
        if self.populations.len() > 1 && self.generation.is_multiple_of(self.settings.migrate_every)
        {
            self.migrate();
        }
        for index in 0..self.populations.len() {
            for _ in self.settings.elite..self.settings.population {
                let child = self.breed(index);
                self.unborn.push_back((index, child));
            }
            self.populations[index].truncate(self.settings.elite);
        }
    }

    fn has_converged(&self) -> bool {
        let idle = self.generation - self.last_progress;
        let members = self.populations.iter().flatten();
        let costs: Vec<f64> = members.map(|it| it.costs[0]).filter(|it| it.is_finite()).collect();
        self.settings.patience.is_some_and(|patience| idle >= patience)
            || (costs.len() > 1 && relative_deviation(&costs) < self.settings.least_deviation)
    }

    /// The best of each population replace the worst of the next.
    fn migrate(&mut self) {
        let count = self.settings.migrants;
        let mut migrants: Vec<_> = self.populations.iter().map(|it| it[..count].to_vec()).collect();
        migrants.rotate_right(1);
        for (population, arrivals) in self.populations.iter_mut().zip(migrants) {
            population.truncate(population.len() - count);
            population.extend(arrivals);
            rank(population);
        }
    }

    fn breed(&mut self, population: usize) -> Point {
        let [mother, father] = [self.select(), self.select()];
        let members = &self.populations[population];
        let mut child = members[mother].point.clone();
        let Sampler { genes, dice, .. } = &mut self.sampler;
        if genes.len() > 1 && dice.random_bool(self.settings.crossover) {
            for gene in &genes[dice.random_range(1..genes.len())..] {
                child.set(gene.clone(), members[father].point.get(gene));
            }
        }
        self.sampler.mutate(child, self.settings.mutation)
    }

    /// The rank of a parent.
    fn select(&mut self) -> usize {
        let size = self.settings.population;
        let dice = &mut self.sampler.dice;
        match self.settings.selection {
            // The lower of two different numbers up to `size` is k in `size - k` of the pairs.
            Selection::Rank => {
                let pair = rand::seq::index::sample(dice, size + 1, 2);
                pair.index(0).min(pair.index(1))
            }
            Selection::Tournament => (0..self.settings.tournament)
                .map(|_| dice.random_range(0..size))
                .fold(size - 1, usize::min),
        }
    }
}

impl Strategy for Evolution {
    fn ask(&mut self) -> Option<Point> {
        let (population, point) = self.unborn.pop_front()?;
        self.unscored.push_back(population);
        Some(point)
    }

    fn tell(&mut self, point: &Point, score: Option<&Score>) {
        let population = self.unscored.pop_front().expect("each score answers a point");
        let costs = score.map_or(vec![f64::INFINITY; self.objectives], |it| it.costs.clone());
        self.populations[population].push(Member { point: point.clone(), costs });
        if self.unborn.is_empty() && self.unscored.is_empty() {
            self.end_generation();
        }
    }
}

/// Orders members by how many others dominate them; for one objective, that is by cost.
fn rank(members: &mut [Member]) {
    let costs: Vec<Vec<f64>> = members.iter().map(|member| member.costs.clone()).collect();
    members.sort_by_cached_key(|member| {
        costs.iter().filter(|other| dominates(other, &member.costs)).count()
    });
}

fn relative_deviation(values: &[f64]) -> f64 {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count;
    variance.sqrt() / mean
}
