//! Finds the nest of loops in the paths that a function took.
//!
//! A loop is a strongly connected part of the graph. Without the edges into its entry, what is
//! still strongly connected is the loops inside it.

use std::collections::BTreeSet;

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;

/// Threaded interpreters nest without end, and nobody reads past this.
const DEEPEST: u32 = 8;

/// A loop. Nodes are numbered in the order of their addresses.
#[derive(Debug, PartialEq)]
pub struct Found {
    pub entry: usize,
    /// The last node that leads back to the entry.
    pub latch: usize,
    pub depth: u32,
    pub nodes: BTreeSet<usize>,
}

impl Found {
    /// It is entered no more often than the nodes before it run, nor than those after it.
    pub fn entries(&self, edges: &[(usize, usize)], runs: impl Fn(usize) -> u64) -> u64 {
        let around = |is_before: bool| {
            let ends =
                edges.iter().map(|&(from, to)| if is_before { (from, to) } else { (to, from) });
            let crossing = ends.filter(|(a, b)| !self.nodes.contains(a) && self.nodes.contains(b));
            let outside = BTreeSet::from_iter(crossing.map(|(node, _)| node));
            outside.into_iter().map(&runs).reduce(|a, b| a + b)
        };
        [true, false].into_iter().filter_map(around).fold(runs(self.entry), u64::min)
    }
}

pub fn find(edges: &[(usize, usize)]) -> Vec<Found> {
    let whole = DiGraphMap::<usize, ()>::from_edges(edges.iter().copied());
    let (mut found, mut pending) = (Vec::new(), vec![(whole.clone(), 1)]);
    while let Some((graph, depth)) = pending.pop() {
        for part in kosaraju_scc(&graph) {
            if part.len() == 1 && !graph.contains_edge(part[0], part[0]) {
                continue;
            }
            let nodes = BTreeSet::from_iter(part);
            let sources = |node| whole.neighbors_directed(node, petgraph::Incoming);
            let is_entry = |node: &&usize| sources(**node).any(|from| !nodes.contains(&from));
            let entry = *nodes.iter().find(is_entry).or(nodes.first()).expect("it is not empty");
            let latch = sources(entry).filter(|from| nodes.contains(from)).max().unwrap_or(entry);
            if depth < DEEPEST {
                let inner = nodes.iter().flat_map(|&node| graph.edges(node));
                let inner = inner.filter(|(_, to, _)| *to != entry && nodes.contains(to));
                pending.push((DiGraphMap::from_edges(inner), depth + 1));
            }
            found.push(Found { entry, latch, depth, nodes });
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_jump_back_from_cold_code_is_no_loop() {
        assert_eq!(find(&[(0, 1), (1, 2), (0, 3), (3, 1)]), []);
    }

    #[test]
    fn inner_loops_are_deeper() {
        let found = find(&[(0, 1), (1, 2), (2, 2), (2, 3), (3, 1), (3, 4)]);
        let outer = Found { entry: 1, latch: 3, depth: 1, nodes: [1, 2, 3].into() };
        assert_eq!(found, [outer, Found { entry: 2, latch: 2, depth: 2, nodes: [2].into() }]);
    }
}
