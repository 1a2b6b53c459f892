//! Seeded choices.

use std::ops::RangeInclusive;

use rand::distr::uniform::SampleUniform;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

pub struct Dice(rand_pcg::Pcg32);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(SeedableRng::seed_from_u64(seed))
    }

    pub fn percent(&mut self, chance: u32) -> bool {
        self.0.random_ratio(chance, 100)
    }

    pub fn between<T: SampleUniform + PartialOrd>(&mut self, range: RangeInclusive<T>) -> T {
        self.0.random_range(range)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices.choose(&mut self.0).expect("there is a choice").clone()
    }

    pub fn weighted<T: Clone>(&mut self, choices: &[(u32, T)]) -> T {
        choices
            .choose_weighted(&mut self.0, |choice| choice.0)
            .expect("there is a choice")
            .1
            .clone()
    }
}
