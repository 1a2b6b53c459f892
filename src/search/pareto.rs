//! Comparisons of points that have several costs.

/// Whether `costs` are nowhere above `others`, and somewhere below.
pub fn dominates(costs: &[f64], others: &[f64]) -> bool {
    costs != others && costs.iter().zip(others).all(|(cost, other)| cost <= other)
}

/// The items that no other dominates, ordered by their first cost. Of equal ones it keeps the first.
#[derive(Debug, Clone)]
pub struct Front<T>(Vec<(Vec<f64>, T)>);

impl<T> Default for Front<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Front<T> {
    /// Adds the item if it belongs on the front, and drops those that it dominates.
    pub fn offer(&mut self, costs: Vec<f64>, item: T) {
        if self.0.iter().any(|(held, _)| *held == costs || dominates(held, &costs)) {
            return;
        }
        self.0.retain(|(held, _)| !dominates(&costs, held));
        let place = self.0.partition_point(|(held, _)| *held < costs);
        self.0.insert(place, (costs, item));
    }

    /// The items, best first.
    pub fn items(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|(_, item)| item)
    }
}
