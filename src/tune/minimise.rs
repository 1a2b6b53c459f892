//! Finds a sublist that suffices for some purpose, and from which no single item can go.

use anyhow::Result;

/// A search for such a sublist, one question at a time.
///
/// It goes round the list until every item has been needed since the last one went, as an item may
/// have served only to undo another. So it asks least if those that can go come first.
pub(super) struct Minimiser<T> {
    items: Vec<T>,
    /// The first of the items to go next.
    start: usize,
    /// How many those are. It grows while items go, so that a long stretch takes few questions.
    run: usize,
    dropped_in_a_row: usize,
    needed_in_a_row: usize,
}

impl<T: Clone> Minimiser<T> {
    pub fn new(items: Vec<T>) -> Self {
        Self { items, start: 0, run: 1, dropped_in_a_row: 0, needed_in_a_row: 0 }
    }

    /// The shortest list known to suffice.
    pub fn items(&self) -> &[T] {
        &self.items
    }

    /// The list to try next, unless the search has ended.
    pub fn ask(&self) -> Option<Vec<T>> {
        let rest = || [&self.items[..self.start], &self.items[self.start + self.run..]].concat();
        (self.needed_in_a_row < self.items.len()).then(rest)
    }

    /// Takes the answer for the list that [`Self::ask`] gave.
    pub fn tell(&mut self, suffices: bool) {
        if suffices {
            self.items.drain(self.start..self.start + self.run);
            self.dropped_in_a_row += self.run;
            self.needed_in_a_row = 0;
            self.run = self.dropped_in_a_row;
        } else if self.run > 1 {
            self.dropped_in_a_row = 0;
            self.run /= 2;
        } else {
            self.dropped_in_a_row = 0;
            self.needed_in_a_row += 1;
            self.start += 1;
        }
        if self.start == self.items.len() {
            (self.start, self.run, self.dropped_in_a_row) = (0, 1, 0);
        }
        self.run = self.run.min(self.items.len() - self.start);
    }
}

/// Runs a [`Minimiser`] to its end.
pub(super) fn minimise<T: Clone>(
    items: &[T],
    mut suffices: impl FnMut(&[T]) -> Result<bool>,
) -> Result<Vec<T>> {
    let mut search = Minimiser::new(items.to_vec());
    while let Some(rest) = search.ask() {
        search.tell(suffices(&rest)?);
    }
    Ok(search.items)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The result, and the number of questions.
    fn search(count: u32, needed: &[u32]) -> (Vec<u32>, usize) {
        let mut questions = 0;
        let found = minimise(&Vec::from_iter(0..count), |rest| {
            questions += 1;
            Ok(needed.iter().all(|item| rest.contains(item)))
        });
        (found.unwrap(), questions)
    }

    #[test]
    fn keeps_exactly_the_needed_items_of_any_subset() {
        for mask in 0..1u32 << 9 {
            let needed: Vec<u32> = (0..9).filter(|it| mask >> it & 1 == 1).collect();
            assert_eq!(search(9, &needed).0, needed);
        }
    }

    #[test]
    fn asks_once_for_each_needed_item_and_seldom_for_a_stretch_of_others() {
        assert_eq!(search(20, &Vec::from_iter(0..20)).1, 20);
        assert!(search(1000, &[998, 999]).1 < 40);
    }

    #[test]
    fn drops_an_item_that_only_undid_a_later_one() {
        let suffices = |rest: &[char]| {
            Ok(rest.contains(&'n') && (rest.contains(&'u') || !rest.contains(&'d')))
        };
        assert_eq!(minimise(&['u', 'n', 'd'], suffices).unwrap(), ['n']);
    }
}
