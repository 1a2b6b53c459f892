//! Random points and random changes, for all strategies.

use rand::Rng;
use rand::seq::IndexedRandom;

use super::{Dice, Gene, Part, Point, Score};
use crate::config::space::Domain;

/// Blind strategies set genes only for this many parts, each of at least this share.
const MOST_PARTS: usize = 4;
const LEAST_SHARE: f64 = 0.05;
/// The chance that a gene with ordered values moves to a neighbour.
const STEP_CHANCE: f64 = 0.5;
/// The chance that any other change of a set gene unsets it.
const UNSET_CHANCE: f64 = 0.3;

/// The genes that blind strategies set, in a point's order: those of the whole, and those of the
/// hottest of `parts`, which come with their shares of the cost.
pub fn genes<'a>(domain: &Domain, parts: impl Iterator<Item = (&'a str, f64)>) -> Vec<Gene> {
    let hot = parts.filter(|&(_, share)| share >= LEAST_SHARE).take(MOST_PARTS);
    let mut genes = Vec::new();
    for part in hot.map(|(name, _)| Some(name.into())).chain([None]) {
        for (dimension, shape) in domain.dimensions.iter().enumerate() {
            let applies = if part.is_some() { shape.on_part } else { shape.on_whole };
            genes.extend(applies.then(|| Gene { part: part.clone(), dimension }));
        }
    }
    genes.sort();
    genes
}

pub struct Sampler {
    pub domain: Domain,
    pub genes: Vec<Gene>,
    pub dice: Dice,
    density: f64,
}

impl Sampler {
    pub fn new(domain: &Domain, baseline: &Score, density: f64, dice: Dice) -> Self {
        let share = |part: &Part| part.costs.iter().copied().fold(0.0, f64::max);
        let genes = genes(domain, baseline.parts.iter().map(|part| (&*part.name, share(part))));
        Self { domain: domain.clone(), genes, dice, density }
    }

    /// Whether the baseline lies outside the space, as it does for sequences of passes.
    pub fn has_required_genes(&self) -> bool {
        self.domain.dimensions.iter().any(|dimension| dimension.required)
    }

    pub fn point(&mut self) -> Point {
        // A small space would otherwise yield little but the baseline.
        let density = self.density.max(2.0 / (self.genes.len() + 2) as f64);
        let mut point = Point::default();
        for gene in &self.genes {
            let dimension = &self.domain.dimensions[gene.dimension];
            if dimension.required || self.dice.random_bool(density) {
                point.set(gene.clone(), self.dice.random_range(1..=dimension.values));
            }
        }
        point.repaired(&self.domain)
    }

    /// Changes one gene.
    pub fn neighbour(&mut self, point: &Point) -> Point {
        let mut point = point.clone();
        if let Some(gene) = self.genes.choose(&mut self.dice).cloned() {
            self.change(&mut point, gene);
        }
        point.repaired(&self.domain)
    }

    /// Changes each gene with some chance.
    pub fn mutate(&mut self, mut point: Point, chance: f64) -> Point {
        for index in 0..self.genes.len() {
            if self.dice.random_bool(chance) {
                self.change(&mut point, self.genes[index].clone());
            }
        }
        point.repaired(&self.domain)
    }

    fn change(&mut self, point: &mut Point, gene: Gene) {
        let dimension = &self.domain.dimensions[gene.dimension];
        let (old, most) = (point.get(&gene), dimension.values);
        let value = if old == 0 {
            self.dice.random_range(1..=most)
        } else if most == 1 {
            u32::from(dimension.required)
        } else if dimension.ordered && self.dice.random_bool(STEP_CHANCE) {
            let rises = old == 1 || (old < most && self.dice.random());
            if rises { old + 1 } else { old - 1 }
        } else if !dimension.required && self.dice.random_bool(UNSET_CHANCE) {
            0
        } else {
            let other = self.dice.random_range(1..most);
            other + u32::from(other >= old)
        };
        point.set(gene, value);
    }
}
