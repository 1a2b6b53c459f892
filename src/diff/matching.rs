//! Finds each loop of the old run in the new one.
//!
//! No single trait survives every change: an edit moves lines, a flag changes code, and inlining
//! changes the function. So each trait that two loops share is evidence, and the pairs with the
//! most are made first.

use std::cmp::Ordering;

use super::loops::SourceLoop;

const SAME_FUNCTION: f64 = 1.0;
const SAME_LINE: f64 = 1.0;
/// Outweighs the line, on which an edit further up may have put the loop's neighbour.
const SAME_RANK: f64 = 1.25;
const SAME_CODE: f64 = 2.0;
const SAME_ITERATIONS: f64 = 0.5;
/// These two count in proportion.
const LIKE_CODE: f64 = 1.0;
const LIKE_SURROUNDINGS: f64 = 1.5;
/// With less, one loop is gone and the other is new.
const ENOUGH: f64 = 2.25;

/// Every loop once, as `[old, new]`.
pub fn pair<'a, 'b>(
    old: &'a [SourceLoop<'b>],
    new: &'a [SourceLoop<'b>],
) -> Vec<[Option<&'a SourceLoop<'b>>; 2]> {
    let mut candidates = Vec::new();
    for (left, before) in old.iter().enumerate() {
        let scored = new.iter().enumerate().map(|(right, after)| (evidence(before, after), right));
        candidates.extend(scored.filter(|it| it.0 >= ENOUGH).map(|(it, right)| (it, left, right)));
    }
    // The sort is stable, so like loops pair up in their order.
    candidates.sort_by(|first, second| second.0.total_cmp(&first.0));

    let mut pairs: Vec<_> = old.iter().map(|before| [Some(before), None]).collect();
    let mut unpaired: Vec<_> = new.iter().map(Some).collect();
    for (_, left, right) in candidates {
        if pairs[left][1].is_none() {
            pairs[left][1] = unpaired[right].take();
        }
    }
    pairs.extend(unpaired.into_iter().flatten().map(|after| [None, Some(after)]));
    pairs
}

fn evidence(old: &SourceLoop, new: &SourceLoop) -> f64 {
    let line = |found: &SourceLoop| found.summary.source.as_ref().map(|source| source.line);
    let same_function = old.summary.function == new.summary.function;
    let same_file = old.file.is_some() && old.file == new.file;
    let same_line = same_file && line(old) == line(new);
    let same_code = old.mnemonics == new.mnemonics;
    let same_surroundings = old.surroundings == new.surroundings;
    let may_be_inlined = same_file && (same_line || same_code || same_surroundings);
    if !same_function && !may_be_inlined {
        return 0.0;
    }
    let weighed: [(f64, f64); _] = [
        (SAME_FUNCTION, same_function.into()),
        (SAME_LINE, same_line.into()),
        (SAME_RANK, (same_function && old.rank == new.rank).into()),
        (SAME_CODE, same_code.into()),
        (SAME_ITERATIONS, (old.iterations == new.iterations).into()),
        (LIKE_CODE, overlap_of_sorted(&old.mnemonics, &new.mnemonics)),
        (LIKE_SURROUNDINGS, overlap_of_bits(old.surroundings, new.surroundings)),
    ];
    let sum: f64 = weighed.iter().map(|(weight, share)| weight * share).sum();
    // The line alone will do for two loops that find no better partners.
    if same_line { sum.max(ENOUGH) } else { sum }
}

/// What both have, as a share of what either has.
fn overlap_of_bits(left: u32, right: u32) -> f64 {
    f64::from((left & right).count_ones()) / f64::from((left | right).count_ones().max(1))
}

/// The same for sorted lists.
fn overlap_of_sorted(left: &[&str], right: &[&str]) -> f64 {
    let (mut in_left, mut in_right, mut shared) = (0, 0, 0);
    while let (Some(first), Some(second)) = (left.get(in_left), right.get(in_right)) {
        let order = first.cmp(second);
        in_left += usize::from(order != Ordering::Greater);
        in_right += usize::from(order != Ordering::Less);
        shared += usize::from(order == Ordering::Equal);
    }
    shared as f64 / (left.len() + right.len() - shared).max(1) as f64
}
