//! Drops the settings that leave the binary as it is.

use anyhow::{Result, anyhow};

use super::subject::Subject;
use crate::config::space::Setting;

/// The settings without which the binary would differ. `on_build` hears how many are left.
pub fn reduce(
    subject: &Subject,
    settings: &[Setting],
    on_build: impl Fn(usize),
) -> Result<Vec<Setting>> {
    let hash = |settings: &[Setting]| subject.binary_hash(&subject.pipeline(settings)?);
    let wanted =
        hash(settings)?.map_err(|it| anyhow!("the winner does not build: {}", it.message))?;
    minimise(settings, |rest| {
        on_build(rest.len());
        Ok(hash(rest)?.is_ok_and(|found| found == wanted))
    })
}

/// A sublist that `suffices`, from which no single item can go. Most items can, so it first tries
/// to drop them in runs, which it halves down to single ones.
pub(super) fn minimise<T: Clone>(
    items: &[T],
    mut suffices: impl FnMut(&[T]) -> Result<bool>,
) -> Result<Vec<T>> {
    let mut items = items.to_vec();
    let mut run = items.len();
    while run > 0 {
        let before = items.len();
        let mut start = 0;
        while start < items.len() {
            let end = (start + run).min(items.len());
            let rest = [&items[..start], &items[end..]].concat();
            if suffices(&rest)? {
                items = rest;
            } else {
                start = end;
            }
        }
        // One setting may have been needed only to undo another, which has now gone.
        run = if run == 1 { usize::from(items.len() < before) } else { run.div_ceil(2) };
    }
    Ok(items)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_exactly_the_needed_items_of_any_subset() {
        let items: Vec<u32> = (0..9).collect();
        for mask in 0..1u32 << items.len() {
            let needed: Vec<u32> = items.iter().copied().filter(|it| mask >> it & 1 == 1).collect();
            let suffices = |rest: &[u32]| Ok(needed.iter().all(|item| rest.contains(item)));
            assert_eq!(minimise(&items, suffices).unwrap(), needed);
        }
    }

    #[test]
    fn drops_an_item_that_only_undid_a_later_one() {
        let suffices = |rest: &[char]| {
            Ok(rest.contains(&'n') && (rest.contains(&'u') || !rest.contains(&'d')))
        };
        assert_eq!(minimise(&['u', 'n', 'd'], suffices).unwrap(), ['n']);
    }
}
