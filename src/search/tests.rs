//! The strategies on made-up programs, whose costs are sums over a table.

use std::collections::VecDeque;

use rand::Rng;

use super::pareto::{Front, dominates};
use super::*;
use crate::config::experiment::{Genetic, Selection};
use crate::config::space::{Constraint, Dimension, Odds};

const STRATEGIES: [StrategyName; 4] =
    [StrategyName::Guided, StrategyName::Random, StrategyName::Genetic, StrategyName::Annealing];
const PARTS: [&str; 4] = ["a", "b", "c", "d"];
const VALUES: u32 = 3;

/// Most choices do nothing to a part, some make it dearer and a few cheaper.
struct Landscape {
    domain: Domain,
    /// By part, dimension and value.
    factors: Vec<Vec<Vec<f64>>>,
    /// Whether a second cost rises with each gene that is set.
    has_size: bool,
}

impl Landscape {
    fn new(seed: u64, dimensions: usize) -> Self {
        let mut dice = Dice::seed_from_u64(seed);
        let mut factor = |value| match dice.random_range(0..100) {
            _ if value == 0 => 1.0,
            0..3 => dice.random_range(0.9..0.99),
            3..15 => dice.random_range(1.01..1.3),
            _ => 1.0,
        };
        let mut table =
            || (0..dimensions).map(|_| (0..=VALUES).map(&mut factor).collect()).collect();
        let dimension = |group| Dimension {
            values: VALUES,
            ordered: true,
            group,
            on_whole: true,
            on_part: true,
            spills: false,
            required: false,
            odds: Odds::default(),
        };
        let domain =
            Domain { dimensions: (0..dimensions).map(dimension).collect(), ..Domain::default() };
        Self { domain, factors: PARTS.map(|_| table()).into(), has_size: false }
    }

    fn score(&self, point: &Point) -> Score {
        let size = self.has_size.then(|| 1.0 + point.iter().count() as f64 / 100.0);
        let mut parts = Vec::new();
        for (name, factors) in PARTS.iter().zip(&self.factors) {
            let site = Some(Arc::from(*name));
            let value = |dimension| point.get(&point.deciding_gene(&site, dimension)) as usize;
            let cost: f64 =
                factors.iter().enumerate().map(|(index, it)| it[value(index)]).product();
            let costs = [cost / PARTS.len() as f64].into_iter().chain(size.map(|_| 0.0)).collect();
            parts.push(Part { name: Arc::from(*name), costs, fingerprint: cost.to_bits() });
        }
        let total = parts.iter().map(|part| part.costs[0]).sum();
        Score { costs: [total].into_iter().chain(size).collect(), parts }
    }

    /// The points that a search tries, of which every `failing`th fails.
    fn search(&self, settings: &Search, budget: usize, failing: usize) -> Vec<Point> {
        let mut strategy = start(settings, &self.domain, &self.score(&Point::default()));
        let (mut waiting, mut tried) = (VecDeque::new(), Vec::new());
        while tried.len() < budget {
            waiting.extend(std::iter::from_fn(|| strategy.ask()));
            let Some(point) = waiting.pop_front() else { break };
            let works = !(tried.len() + 1).is_multiple_of(failing);
            strategy.tell(&point, works.then(|| self.score(&point)).as_ref());
            tried.push(point);
        }
        tried
    }

    fn lowest(&self, settings: &Search, budget: usize) -> f64 {
        let points = self.search(settings, budget, usize::MAX);
        points.iter().map(|point| self.score(point).costs[0]).fold(1.0, f64::min)
    }
}

fn with(strategy: StrategyName, seed: u64) -> Search {
    Search { strategy, seed, ..Search::default() }
}

fn mean_lowest(settings: &Search, budget: usize) -> f64 {
    (0..5).map(|seed| Landscape::new(seed, 60).lowest(settings, budget)).sum::<f64>() / 5.0
}

#[test]
fn a_seed_decides_the_search() {
    let landscape = Landscape::new(1, 30);
    for strategy in STRATEGIES {
        let search = |seed| landscape.search(&with(strategy, seed), 60, 7);
        assert_eq!(search(1), search(1), "{strategy}");
        assert_ne!(search(1), search(2), "{strategy}");
    }
}

#[test]
fn every_point_keeps_to_random_constraints() {
    for seed in 0..20 {
        let mut dice = Dice::seed_from_u64(seed);
        let mut landscape = Landscape::new(seed, 6);
        for forbids in [true, false, false, true, false] {
            let mut term =
                |least| (dice.random_range(0..6), vec![dice.random_range(least..=VALUES)]);
            let (when, other) = (term(1), term(0));
            landscape.domain.constraints.push(match forbids {
                true => Constraint { when: vec![when, other], then: None },
                false => Constraint { when: vec![when], then: Some(vec![other]) },
            });
        }
        for strategy in STRATEGIES {
            let points = landscape.search(&Search { density: 0.3, ..with(strategy, seed) }, 40, 5);
            assert!(
                points.iter().all(|point| point.is_valid(&landscape.domain)),
                "{strategy} {seed}"
            );
        }
    }
}

#[test]
fn guided_gains_more_than_the_others_do_with_four_times_its_budget() {
    let guided = mean_lowest(&with(StrategyName::Guided, 1), 60);
    for &strategy in &STRATEGIES[1..] {
        let other = mean_lowest(&with(strategy, 1), 240);
        assert!(guided < other, "{guided} against {other} of {strategy}");
    }
}

#[test]
fn evolution_and_annealing_beat_random_search() {
    let random = mean_lowest(&with(StrategyName::Random, 1), 600);
    assert!(mean_lowest(&with(StrategyName::Annealing, 1), 600) < random);
    for (selection, populations) in [(Selection::Rank, 1), (Selection::Tournament, 3)] {
        let genetic = Genetic { selection, populations, mutation: 0.01, ..Genetic::default() };
        assert!(mean_lowest(&Search { genetic, ..with(StrategyName::Genetic, 1) }, 600) < random);
    }
}

#[test]
fn evolution_stops_when_it_has_converged() {
    let mut flat = Landscape::new(1, 10);
    flat.factors.iter_mut().flatten().for_each(|values| values.fill(1.0));
    let tried = |genetic| {
        flat.search(&Search { genetic, ..with(StrategyName::Genetic, 1) }, 1000, usize::MAX).len()
    };
    let usual = Genetic { population: 11, ..Genetic::default() };
    assert_eq!(tried(Genetic { patience: Some(3), ..usual.clone() }), 4 * 10);
    assert_eq!(tried(Genetic { least_deviation: 0.01, ..usual }), 10);
}

#[test]
fn annealing_fills_a_sequence_and_changes_one_place_a_step() {
    let mut landscape = Landscape::new(1, 40);
    for dimension in &mut landscape.domain.dimensions {
        (dimension.required, dimension.on_part) = (true, false);
    }
    let points = landscape.search(&with(StrategyName::Annealing, 1), 50, usize::MAX);
    for (index, point) in points.iter().enumerate().skip(1) {
        assert_eq!(point.iter().count(), 40);
        assert!(points[..index].iter().any(|earlier| point.changes_from(earlier).len() == 1));
    }
}

#[test]
fn guided_never_repeats_itself_and_ends_with_a_small_space() {
    let mut landscape = Landscape::new(1, 2);
    landscape.domain.dimensions.iter_mut().for_each(|dimension| dimension.on_part = false);
    let points = landscape.search(&Search::default(), 1000, usize::MAX);
    assert_eq!(points.iter().collect::<std::collections::HashSet<_>>().len(), points.len());
    assert_eq!(points.len(), 4 * 4 - 1);
}

#[test]
fn the_front_holds_exactly_the_points_that_nothing_dominates() {
    let landscape = Landscape { has_size: true, ..Landscape::new(3, 40) };
    for strategy in STRATEGIES {
        let points = landscape.search(&with(strategy, 1), 150, usize::MAX);
        let costs: Vec<Vec<f64>> =
            points.iter().map(|point| landscape.score(point).costs).collect();
        let mut front = Front::default();
        costs.iter().for_each(|it| front.offer(it.clone(), it));

        let is_free = |it: &&Vec<f64>| !costs.iter().any(|other| dominates(other, it));
        let mut expected: Vec<_> = costs.iter().filter(is_free).collect();
        expected.sort_by(|a, b| a[0].total_cmp(&b[0]));
        expected.dedup();
        assert!(expected.len() > 1 || strategy != StrategyName::Guided);
        assert_eq!(front.items().copied().collect::<Vec<_>>(), expected);
    }
}
