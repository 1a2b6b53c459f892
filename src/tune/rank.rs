//! Orders settings by significance: it removes them one at a time, least loss first.

use anyhow::Result;

use super::queue;
use super::subject::Subject;
use super::summary::Ranked;
use super::worker::Method;
use crate::config::space::Setting;

/// The essential settings are the first that give this percentage of the gain.
const ESSENTIAL_SHARE: f64 = 80.0;
/// After the first round, each measures again only this many, those that lost least before.
const MEASURED_AGAIN: usize = 6;
/// The gain of a pipeline that fails, as if it never ended.
const FAILED: f64 = -100.0;

/// The table of significance. `on_round` hears how many settings are left.
pub fn rank(
    subject: &Subject,
    settings: &[Setting],
    on_round: impl Fn(usize),
) -> Result<Vec<Ranked>> {
    let objective = subject.experiment.objectives[0];
    let gain_of = |kept: Vec<usize>| -> Result<f64> {
        let kept: Vec<Setting> = kept.iter().map(|&index| settings[index].clone()).collect();
        let found = subject.evaluate(&subject.pipeline(&kept)?, &Method::Fast, None)?.result.ok();
        let baseline = &subject.reference.measures;
        Ok(found.and_then(|it| it.measures.gain_over(baseline, objective)).unwrap_or(FAILED))
    };
    let order = eliminate(settings.len(), |lists| {
        on_round(lists[0].len());
        queue::map(subject.pool.width(), lists, gain_of)
    })?;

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
fn eliminate(
    count: usize,
    gains_of: impl Fn(Vec<Vec<usize>>) -> Result<Vec<f64>>,
) -> Result<Vec<(usize, f64)>> {
    let mut kept: Vec<usize> = (0..count).collect();
    let mut gain = gains_of(vec![kept.clone()])?[0];
    let mut losses = vec![0.0; count];
    let mut order = Vec::new();
    while !kept.is_empty() {
        let mut suspects = kept.clone();
        let by_loss = |losses: &[f64], a: usize, b: usize| losses[a].total_cmp(&losses[b]);
        suspects.sort_by(|&a, &b| by_loss(&losses, a, b));
        suspects.truncate(if order.is_empty() { count } else { MEASURED_AGAIN });

        let without = |&suspect: &usize| kept.iter().copied().filter(|&it| it != suspect).collect();
        let gains = gains_of(suspects.iter().map(without).collect())?;
        for (&suspect, gain_without) in suspects.iter().zip(&gains) {
            losses[suspect] = gain - gain_without;
        }
        let least = suspects.into_iter().zip(gains).min_by(|a, b| by_loss(&losses, a.0, b.0));
        let (least, gain_without) = least.expect("an item is left");
        order.push((least, gain));
        gain = gain_without;
        kept.retain(|&index| index != least);
    }
    order.reverse();
    Ok(order)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn orders_independent_gains_from_the_largest() {
        let worth = [2.0, 64.0, 1.0, 8.0, 32.0, 4.0, 128.0, 16.0];
        let sum = |list: Vec<usize>| list.iter().map(|&index| worth[index]).sum();
        let order = eliminate(worth.len(), |lists| Ok(lists.into_iter().map(sum).collect()));
        let (items, gains): (Vec<_>, Vec<_>) = order.unwrap().into_iter().unzip();
        assert_eq!(items, [6, 1, 4, 7, 3, 5, 0, 2]);
        assert_eq!(gains, [128.0, 192.0, 224.0, 240.0, 248.0, 252.0, 254.0, 255.0]);
    }
}
