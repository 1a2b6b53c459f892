//! Picks up to ten pipelines of a pool, from their gains on the training programs.

use super::study::Gains;
use crate::config::best10::SLOTS;
use crate::config::experiment::Picking;

/// The chance that a pipeline does for a new program what it did for a similar one. Below 1, a
/// second good pipeline is worth something, so no slot stays empty while one helps at all.
const CARRIES_OVER: f64 = 0.8;
/// Smaller differences in worth are rounding errors.
const LEAST_WORTH: f64 = 1e-9;

/// The numbers of the picked pipelines, most useful first.
pub fn pick(picking: Picking, pool: &[&Gains]) -> Vec<usize> {
    match picking {
        Picking::Coverage => by_coverage(pool),
        Picking::ExpectedGain => by_expected_gain(pool),
    }
}

/// Purini and Jain's rule.
fn by_coverage(pool: &[&Gains]) -> Vec<usize> {
    let mut open: Vec<usize> = (0..pool.first().map_or(0, |gains| gains.len())).collect();
    let win = |entry: usize, program: usize| pool[entry][program].filter(|&gain| gain > 0.0);
    let mut picked = Vec::new();
    while picked.len() < SLOTS {
        // Among equal counts, the larger sum is the larger mean.
        let merit = |entry| {
            let wins = || open.iter().filter_map(|&program| win(entry, program));
            (wins().count(), wins().sum::<f64>())
        };
        let Some((entry, (1.., _))) = best(0..pool.len(), merit) else { break };
        open.retain(|&program| win(entry, program).is_none());
        picked.push(entry);
    }
    picked
}

/// Picks greedily, and then exchanges members while that helps.
fn by_expected_gain(pool: &[&Gains]) -> Vec<usize> {
    let all: Vec<usize> = (0..pool.len()).collect();
    let mut picked = greedily(pool, &all);
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for slot in 0..picked.len() {
            let before = worth_of(pool, &picked, None);
            let mut entry = picked.remove(slot);
            if let Some((rival, worth)) = best_addition(pool, &all, &picked)
                && worth > before + LEAST_WORTH
            {
                (entry, has_changed) = (rival, true);
            }
            picked.insert(slot, entry);
        }
    }
    greedily(pool, &picked)
}

fn greedily(pool: &[&Gains], candidates: &[usize]) -> Vec<usize> {
    let mut picked = Vec::new();
    while picked.len() < SLOTS
        && let Some((entry, worth)) = best_addition(pool, candidates, &picked)
        && worth > worth_of(pool, &picked, None) + LEAST_WORTH
    {
        picked.push(entry);
    }
    picked
}

fn best_addition(pool: &[&Gains], candidates: &[usize], picked: &[usize]) -> Option<(usize, f64)> {
    // A pipeline with the very same gains is the same pipeline under another name.
    let is_new = |entry: &usize| picked.iter().all(|&other| pool[other] != pool[*entry]);
    best(candidates.iter().copied().filter(is_new), |it| worth_of(pool, picked, Some(pool[it])))
}

/// The expected gain of the best of `picked` and `extra`, summed over the programs.
pub fn worth_of(pool: &[&Gains], picked: &[usize], extra: Option<&Gains>) -> f64 {
    let members: Vec<&Gains> = picked.iter().map(|&entry| pool[entry]).chain(extra).collect();
    let expected = |program: usize| {
        let gains = members.iter().filter_map(|gains| gains[program]);
        let mut wins: Vec<f64> = gains.filter(|&gain| gain > 0.0).collect();
        wins.sort_by(f64::total_cmp);
        wins.iter().fold(0.0, |lesser, gain| CARRIES_OVER * gain + (1.0 - CARRIES_OVER) * lesser)
    };
    (0..members.first().map_or(0, |gains| gains.len())).map(expected).sum()
}

/// The first of the items with the most merit.
pub fn best<T: Clone, M: PartialOrd>(
    items: impl Iterator<Item = T>,
    merit: impl Fn(T) -> M,
) -> Option<(T, M)> {
    let rated = items.map(|item| (item.clone(), merit(item)));
    rated.reduce(|best, other| if other.1 > best.1 { other } else { best })
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    fn picked(picking: Picking, pool: &[&[f64]]) -> Vec<usize> {
        let gains = |row: &&[f64]| row.iter().map(|&it| (!it.is_nan()).then_some(it)).collect();
        let pool: Vec<Gains> = pool.iter().map(gains).collect();
        pick(picking, &pool.iter().collect::<Vec<_>>())
    }

    #[test]
    fn coverage_counts_programs_first_and_gains_second() {
        let pool: [&[f64]; 5] = [
            &[90.0, 0.0, 0.0, 0.0],
            &[1.0, 1.0, -5.0, 0.0],
            &[2.0, 2.0, f64::NAN, -1.0],
            &[0.0, 0.0, 3.0, 0.0],
            &[50.0, 0.0, 0.0, -1.0],
        ];
        assert_eq!(picked(Picking::Coverage, &pool), [2, 3]);
        assert_eq!(picked(Picking::ExpectedGain, &pool), [0, 4, 3, 2, 1]);
    }

    #[test]
    fn losers_and_twins_take_no_slot() {
        let pool: [&[f64]; 3] = [&[-1.0, 0.0], &[4.0, -2.0], &[4.0, -2.0]];
        for picking in [Picking::Coverage, Picking::ExpectedGain] {
            assert_eq!(picked(picking, &pool), [1]);
            assert!(picked(picking, &[]).is_empty());
        }
    }

    #[test]
    fn no_exchange_and_no_cover_beats_the_expected_gain() {
        let mut dice = rand_pcg::Pcg64::seed_from_u64(1);
        for _ in 0..20 {
            let mut gain = || dice.random_bool(0.4).then(|| dice.random_range(-10.0..30.0));
            let pool: Vec<Gains> = (0..25).map(|_| (0..20).map(|_| gain()).collect()).collect();
            let pool: Vec<&Gains> = pool.iter().collect();
            let ten = pick(Picking::ExpectedGain, &pool);
            assert_eq!(ten.len(), SLOTS);
            let most = worth_of(&pool, &ten, None) + 1e-6;
            assert!(worth_of(&pool, &pick(Picking::Coverage, &pool), None) <= most);
            for outsider in (0..pool.len()).filter(|entry| !ten.contains(entry)) {
                for slot in 0..SLOTS {
                    let mut other = ten.clone();
                    other[slot] = outsider;
                    assert!(worth_of(&pool, &other, None) <= most);
                }
            }
        }
    }
}
