//! Lays a directed graph out in rows, after Sugiyama, Tagawa and Toda (1981).
//!
//! Edges that close a cycle are turned round, each node goes below all its predecessors, a long
//! edge gets a waypoint in each row that it crosses, and nodes move towards their neighbours.

use crate::explain::dataflow::solver::postorder;

const GAP: f64 = 14.0;
const SWEEPS: usize = 6;

pub struct Layout {
    /// The centre and the row of each node, and then of each waypoint.
    pub points: Vec<(f64, usize)>,
    pub routes: Vec<Route>,
    pub width: f64,
    pub rows: usize,
}

/// An edge, as its points from top to bottom.
pub struct Route {
    pub points: Vec<usize>,
    /// Whether it really leads upwards, or to where it starts.
    pub is_back: bool,
}

pub fn lay_out(widths: &[f64], successors: &[Vec<usize>]) -> Layout {
    let order: Vec<_> = postorder(successors).into_iter().rev().collect();
    let mut ranks = vec![0; order.len()];
    order.iter().enumerate().for_each(|(rank, &node)| ranks[node] = rank);
    let mut levels = vec![0; order.len()];
    for &from in &order {
        for &to in successors[from].iter().filter(|&&to| ranks[to] > ranks[from]) {
            levels[to] = levels[to].max(levels[from] + 1);
        }
    }

    let (mut widths, mut routes) = (widths.to_vec(), Vec::new());
    for (from, &to) in
        successors.iter().enumerate().flat_map(|(a, all)| all.iter().map(move |b| (a, b)))
    {
        let is_back = ranks[to] <= ranks[from];
        let (top, bottom) = if is_back { (to, from) } else { (from, to) };
        let mut points = vec![top];
        for level in levels[top] + 1..levels[bottom] {
            points.push(levels.len());
            levels.push(level);
            widths.push(0.0);
        }
        points.extend((top != bottom).then_some(bottom));
        routes.push(Route { points, is_back });
    }

    let mut rows = vec![Vec::new(); levels.iter().max().map_or(0, |last| last + 1)];
    levels.iter().enumerate().for_each(|(point, &level)| rows[level].push(point));
    let mut neighbours = [vec![Vec::new(); levels.len()], vec![Vec::new(); levels.len()]];
    for pair in routes.iter().flat_map(|route| route.points.windows(2)) {
        neighbours[0][pair[1]].push(pair[0]);
        neighbours[1][pair[0]].push(pair[1]);
    }
    let mut centres = vec![0.0; levels.len()];
    for sweep in 0..=SWEEPS {
        let (last, side) = (rows.len().saturating_sub(1), sweep % 2);
        for index in 0..rows.len() {
            let row = &mut rows[if side == 0 { index } else { last - index }];
            settle(row, &neighbours[side], &widths, &mut centres);
        }
    }

    let sides = || centres.iter().zip(&widths);
    let left = sides().map(|(x, width)| x - width / 2.0).fold(f64::INFINITY, f64::min) - GAP;
    let width = sides().map(|(x, width)| x + width / 2.0 - left).fold(0.0, f64::max) + GAP;
    let points = centres.iter().zip(levels).map(|(x, level)| (x - left, level)).collect();
    Layout { points, routes, width, rows: rows.len() }
}

/// Puts each point of a row as near the mean of its neighbours as the others allow.
fn settle(row: &mut [usize], neighbours: &[Vec<usize>], widths: &[f64], centres: &mut [f64]) {
    for &point in row.iter().filter(|&&point| !neighbours[point].is_empty()) {
        let sum: f64 = neighbours[point].iter().map(|&other| centres[other]).sum();
        centres[point] = sum / neighbours[point].len() as f64;
    }
    row.sort_by(|&a, &b| centres[a].total_cmp(&centres[b]));
    let (mut edge, mut pushed) = (f64::NEG_INFINITY, 0.0);
    for &point in row.iter() {
        let centre = centres[point].max(edge + widths[point] / 2.0);
        pushed += centre - centres[point];
        (centres[point], edge) = (centre, centre + widths[point] / 2.0 + GAP);
    }
    row.iter().for_each(|&point| centres[point] -= pushed / row.len() as f64);
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;

    #[test]
    fn nodes_never_overlap_and_every_edge_is_routed() {
        const WIDTH: f64 = 30.0;
        for seed in 0..200 {
            let random = &mut Pcg64::seed_from_u64(seed);
            let size = random.random_range(1..20);
            let edges = |_| (0..2).map(|_| random.random_range(0..size)).collect();
            let successors: Vec<Vec<_>> = (0..size).map(edges).collect();
            let layout = lay_out(&vec![WIDTH; size], &successors);
            assert_eq!(layout.routes.len(), 2 * size);
            for (index, (x, row)) in layout.points[..size].iter().enumerate() {
                let is_apart =
                    |other: &(f64, usize)| other.1 != *row || (other.0 - x).abs() > WIDTH;
                assert!(layout.points[..index].iter().all(is_apart), "seed {seed}");
                assert!(*x > 0.0 && *x < layout.width, "seed {seed}");
            }
        }
    }
}
