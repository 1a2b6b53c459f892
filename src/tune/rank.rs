//! Orders settings by significance: it removes them one at a time, least loss first.

use anyhow::Result;

use super::queue;
use super::subject::Subject;
use super::summary::Ranked;
use super::worker::Method;
use crate::config::space::Setting;

/// The essential settings are the first that give this percentage of the gain.
const ESSENTIAL_SHARE: f64 = 80.0;
/// After the first round, each measures again at most this many, those that lost least before.
const MEASURED_AGAIN: usize = 6;
/// Losses count as equal if they differ by less than this percentage of the whole gain.
const TOLERATED_SHARE: f64 = 2.0;
/// The gain of a pipeline that fails, as if it never ended.
const FAILED: f64 = -100.0;

/// The table of significance. `on_build` hears how many settings are tried.
pub fn rank(
    subject: &Subject,
    settings: &[Setting],
    on_build: impl Fn(usize) + Sync,
) -> Result<Vec<Ranked>> {
    let gain_of = |kept: Vec<usize>| -> Result<f64> {
        on_build(kept.len());
        let kept: Vec<Setting> = kept.iter().map(|&index| settings[index].clone()).collect();
        let found = subject.evaluate(&subject.pipeline(&kept)?, &Method::Fast, None)?.result.ok();
        Ok(found.map_or(FAILED, |outcome| subject.gain(&outcome)))
    };
    let width = subject.pool.width();
    let order = eliminate(settings.len(), width, |lists| queue::map(width, lists, gain_of))?;

    let total = order.last().map_or(0.0, |&(_, gain)| gain);
    let (mut rows, mut before, mut is_enough) = (Vec::new(), 0.0, total <= 0.0);
    for (index, gain) in order {
        rows.push(Ranked {
            setting: settings[index].to_string(),
            gain,
            share: if total > 0.0 { (gain - before) / total * 100.0 } else { 0.0 },
            essential: !is_enough,
            turns_off_default: settings[index].turns_off_default(),
        });
        is_enough |= gain >= total * ESSENTIAL_SHARE / 100.0;
        before = gain;
    }
    Ok(rows)
}

/// The items from the last removed to the first, each with the gain of the list that ends with it.
///
/// A removal seldom changes the others' losses much, so a round ends as soon as it has measured a
/// loss that is about the least. `width` lists are measured at once, which leaves the order as it is.
fn eliminate(
    count: usize,
    width: usize,
    gains_of: impl Fn(Vec<Vec<usize>>) -> Result<Vec<f64>>,
) -> Result<Vec<(usize, f64)>> {
    let without = |kept: &[usize], suspects: &[usize]| {
        let rest = |&suspect: &usize| kept.iter().copied().filter(|&it| it != suspect).collect();
        gains_of(suspects.iter().map(rest).collect())
    };
    let mut kept: Vec<usize> = (0..count).collect();
    let mut gain = gains_of(vec![kept.clone()])?[0];
    let tolerance = gain.abs() * TOLERATED_SHARE / 100.0;
    let mut losses: Vec<f64> = without(&kept, &kept)?.iter().map(|rest| gain - rest).collect();
    let mut order = Vec::new();
    while !kept.is_empty() {
        let mut suspects = kept.clone();
        suspects.sort_by(|&a, &b| losses[a].total_cmp(&losses[b]));
        suspects.truncate(MEASURED_AGAIN);

        let (mut gains, mut least) = (Vec::new(), 0);
        for (turn, &suspect) in suspects.iter().enumerate() {
            if turn == gains.len() {
                gains.extend(without(&kept, &suspects[turn..suspects.len().min(turn + width)])?);
            }
            losses[suspect] = gain - gains[turn];
            if gains[turn] > gains[least] {
                least = turn;
            }
            let next_loss = suspects.get(turn + 1).map_or(f64::INFINITY, |&next| losses[next]);
            if gain - gains[least] <= next_loss + tolerance {
                break;
            }
        }
        order.push((suspects[least], gain));
        gain = gains[least];
        kept.retain(|&index| index != suspects[least]);
    }
    order.reverse();
    Ok(order)
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn orders_independent_gains_from_the_largest() {
        let worth = [2.0, 64.0, 1.0, 8.0, 32.0, 4.0, 128.0, 16.0];
        let sum = |list: Vec<usize>| list.iter().map(|&index| worth[index]).sum();
        let measured = RefCell::new(HashSet::new());
        let order = eliminate(worth.len(), 1, |lists| {
            measured.borrow_mut().extend(lists.clone());
            Ok(lists.into_iter().map(sum).collect())
        });
        assert_eq!(measured.borrow().len(), 2 * worth.len());
        let (items, gains): (Vec<_>, Vec<_>) = order.unwrap().into_iter().unzip();
        assert_eq!(items, [6, 1, 4, 7, 3, 5, 0, 2]);
        assert_eq!(gains, [128.0, 192.0, 224.0, 240.0, 248.0, 252.0, 254.0, 255.0]);
    }

    #[test]
    fn keeps_one_of_two_that_stand_in_for_each_other_at_any_width() {
        let gain = |list: Vec<usize>| {
            let worth = |items: &[usize], worth| {
                if items.iter().any(|it| list.contains(it)) { worth } else { 0.0 }
            };
            worth(&[0, 1], 50.0) + worth(&[2], 10.0) + worth(&[3], 5.0)
        };
        for width in 1..=4 {
            let order = eliminate(4, width, |lists| Ok(lists.into_iter().map(gain).collect()));
            assert_eq!(order.unwrap(), [(1, 50.0), (2, 60.0), (3, 65.0), (0, 65.0)]);
        }
    }
}
