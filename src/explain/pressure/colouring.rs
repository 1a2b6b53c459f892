//! Optimistic graph colouring (Briggs, 1994), for values that take several adjacent colours.

use fixedbitset::FixedBitSet;

/// A value that wants a register. A colour is a word of 32 bits.
#[derive(Debug, Clone)]
pub struct Value {
    pub words: usize,
    /// What spilling it would cost.
    pub cost: f64,
    /// Whether it must stay in a register that calls preserve.
    pub crosses_call: bool,
    pub neighbours: FixedBitSet,
}

/// A Q register, the widest that needs aligning.
const WIDEST_ALIGNED: usize = 4;

/// The first colour of each value, or `None` for those best spilled. Calls preserve the first
/// `preserved` of the `colours`.
pub fn colour(values: &[Value], colours: usize, preserved: usize) -> Vec<Option<usize>> {
    let limit = |value: &Value| if value.crosses_call { preserved } else { colours };
    let mut chosen: Vec<Option<usize>> = vec![None; values.len()];
    for index in simplify(values, limit).into_iter().rev() {
        let value = &values[index];
        let mut taken = FixedBitSet::with_capacity(colours);
        for neighbour in value.neighbours.ones() {
            chosen[neighbour].inspect(|&at| taken.insert_range(at..at + values[neighbour].words));
        }
        let alignment = value.words.next_power_of_two().min(WIDEST_ALIGNED);
        let is_free = |&at: &usize| {
            at + value.words <= limit(value) && !taken.contains_any_in_range(at..at + value.words)
        };
        // The preserved registers are left to the values that need them, while that is possible.
        let first = if value.crosses_call { 0 } else { preserved.next_multiple_of(alignment) };
        let starts = (first..colours).step_by(alignment).chain((0..first).step_by(alignment));
        chosen[index] = starts.into_iter().find(is_free);
    }
    chosen
}

/// Takes the graph apart: the value with the most room to spare first or, if none is sure of a
/// colour, the one that frees most for its cost.
fn simplify(values: &[Value], limit: impl Fn(&Value) -> usize) -> Vec<usize> {
    let blocks = |a: usize, b: usize| values[a].words.max(values[b].words);
    let mut degrees: Vec<usize> = (0..values.len())
        .map(|index| values[index].neighbours.ones().map(|other| blocks(index, other)).sum())
        .collect();
    let (mut left, mut order) = (Vec::from_iter(0..values.len()), Vec::new());
    while !left.is_empty() {
        let fits =
            |&at: &usize| degrees[left[at]] + values[left[at]].words <= limit(&values[left[at]]);
        let price = |at: usize| values[left[at]].cost / degrees[left[at]].max(1) as f64;
        // Narrow values leave first, so that wide ones are placed before the gaps appear.
        let easiest = (0..left.len())
            .filter(fits)
            .min_by_key(|&at| (values[left[at]].words, degrees[left[at]]));
        let cheapest = || (0..left.len()).min_by(|&a, &b| price(a).total_cmp(&price(b)));
        let gone = left.swap_remove(easiest.or_else(cheapest).expect("values are left"));
        values[gone].neighbours.ones().for_each(|other| degrees[other] -= blocks(other, gone));
        order.push(gone);
    }
    order
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;

    fn graph(size: usize, mut meet: impl FnMut(usize, usize) -> bool) -> Vec<Value> {
        let neighbours = FixedBitSet::with_capacity(size);
        let mut values = vec![Value { words: 1, cost: 1.0, crosses_call: false, neighbours }; size];
        for (a, b) in (0..size).flat_map(|a| (0..a).map(move |b| (a, b))) {
            if meet(a, b) {
                values[a].neighbours.insert(b);
                values[b].neighbours.insert(a);
            }
        }
        values
    }

    #[test]
    fn a_clique_that_is_too_large_loses_its_cheapest_value() {
        let mut values = graph(5, |_, _| true);
        values[3].cost = 0.1;
        let spilled: Vec<_> = colour(&values, 4, 4).iter().map(Option::is_none).collect();
        assert_eq!(spilled, [false, false, false, true, false]);
    }

    #[test]
    fn neighbours_never_overlap_and_calls_destroy_nothing() {
        for seed in 0..200 {
            let random = &mut Pcg64::seed_from_u64(seed);
            let mut values = graph(20, |_, _| random.random_bool(0.4));
            for value in &mut values {
                value.words = [1, 2, 4, 8][random.random_range(0..4)];
                value.crosses_call = random.random_bool(0.2);
            }
            let chosen = colour(&values, 32, 8);
            for (value, at) in values.iter().zip(&chosen).filter_map(|(it, at)| Some((it, (*at)?)))
            {
                assert!(at + value.words <= if value.crosses_call { 8 } else { 32 }, "{seed}");
                for other in value.neighbours.ones() {
                    let is_apart = |it| it >= at + value.words || it + values[other].words <= at;
                    assert!(chosen[other].is_none_or(is_apart), "{seed}");
                }
            }
        }
    }
}
