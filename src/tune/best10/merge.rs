//! Finds the two pipelines of a pool whose settings promise most together.
//!
//! A search finds what one program needs. With ten slots for all programs, each pipeline must serve
//! several, and settings that act on different code can share one.

use std::collections::HashSet;

use super::select;
use super::study::{Entry, Gains};
use crate::config::best10::Changes;
use crate::config::experiment::Picking;
use crate::config::space::Space;
use crate::search::{Gene, Point};

/// Two gains on one program often have one cause, so only this much of the lesser is expected.
const LESSER_GAIN_KEPT: f64 = 0.3;

/// A pipeline that the pool lacks: one of its ten, with the settings of another.
pub fn most_promising(entries: &[Entry], space: Option<&Space>) -> Option<Changes> {
    let pool: Vec<&Gains> = entries.iter().map(|entry| &entry.gains).collect();
    let ten = select::pick(Picking::ExpectedGain, &pool);
    let known: HashSet<String> = entries.iter().map(|it| format!("{:?}", it.changes)).collect();
    let merged = |(first, second): (usize, usize)| {
        let mut changes = entries[second].changes.clone();
        changes.extend(entries[first].changes.clone());
        changes
    };
    let is_new = |&pair: &(usize, usize)| {
        let changes = merged(pair);
        !known.contains(&format!("{changes:?}")) && space.is_none_or(|it| allows(it, &changes))
    };
    let pairs = ten.iter().flat_map(|&first| (0..pool.len()).map(move |second| (first, second)));
    let promise = |(first, second): (usize, usize)| {
        let gains = pool[first].iter().zip(pool[second]);
        let expected: Gains = gains.map(|(a, b)| Some(together((*a)?, (*b)?))).collect();
        let others: Vec<usize> = ten.iter().copied().filter(|&entry| entry != first).collect();
        select::worth_of(&pool, &others, Some(&expected))
    };
    select::best(pairs.filter(is_new), promise).map(|(pair, _)| merged(pair))
}

fn together(first: f64, second: f64) -> f64 {
    let (lesser, greater) = (first.min(second), first.max(second));
    greater + if lesser > 0.0 { LESSER_GAIN_KEPT * lesser } else { lesser }
}

/// Whether those of the changes that a space has keep to its constraints.
fn allows(space: &Space, changes: &Changes) -> bool {
    let mut point = Point::default();
    for (dimension, knob) in space.knobs.iter().enumerate() {
        let value = changes.get(&knob.name);
        if let Some(index) = knob.values.iter().position(|it| Some(it) == value) {
            point.set(Gene { part: None, dimension }, index as u32 + 1);
        }
    }
    point.is_valid(&space.domain)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::pipeline::Value;

    fn entry(names: &[&str], gains: [f64; 3]) -> Entry {
        let changes = names.iter().map(|&name| (name.to_owned(), Value::Switch(true))).collect();
        Entry { changes, gains: gains.map(Some).to_vec() }
    }

    #[test]
    fn joins_pipelines_that_do_each_other_no_harm_and_never_twice() {
        let mut pool = vec![
            entry(&["a"], [20.0, 5.0, 0.0]),
            entry(&["b"], [5.0, 20.0, 0.0]),
            entry(&["c"], [-30.0, -30.0, 9.0]),
        ];
        let both = entry(&["a", "b"], [21.0, 21.0, 0.0]);
        assert_eq!(most_promising(&pool, None).as_ref(), Some(&both.changes));
        pool.push(both);
        assert!(most_promising(&pool, None).unwrap().contains_key("c"));
        assert_eq!(most_promising(&pool[..1], None), None);
    }
}
