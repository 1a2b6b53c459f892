//! One worklist solver for all gen/kill problems.
//!
//! The transfer functions distribute over the meet, so the fixed point equals the meet over all
//! paths (Kildall, 1973), on any graph. The tests check that against the paths themselves.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

/// On which of the paths that meet at a block a fact must hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Paths {
    Any,
    All,
}

/// What some code does to the facts that flow through it: `generated ∪ (facts − killed)`.
#[derive(Debug, Clone)]
pub struct Transfer {
    pub generated: FixedBitSet,
    pub killed: FixedBitSet,
}

impl Transfer {
    /// That of no code, for `size` facts.
    pub fn identity(size: usize) -> Self {
        let none = FixedBitSet::with_capacity(size);
        Self { generated: none.clone(), killed: none }
    }

    /// One whose `generated` is `facts`, and so follows them through later code.
    pub fn starting_from(facts: &FixedBitSet) -> Self {
        Self { generated: facts.clone(), ..Self::identity(facts.len()) }
    }

    /// Appends code, in the direction of flow, that makes a fact true.
    pub fn generate(&mut self, fact: usize) {
        self.generated.insert(fact);
    }

    /// Appends code that makes a fact false.
    pub fn kill(&mut self, fact: usize) {
        self.generated.remove(fact);
        self.killed.insert(fact);
    }

    pub fn apply(&self, facts: &FixedBitSet) -> FixedBitSet {
        let mut result = facts.clone();
        result.difference_with(&self.killed);
        result.union_with(&self.generated);
        result
    }
}

#[derive(Debug, Clone)]
pub struct Problem {
    pub direction: Direction,
    pub paths: Paths,
    /// What holds on entry to block 0 or, going backward, after blocks without successors.
    pub boundary: FixedBitSet,
    /// One for each block.
    pub transfers: Vec<Transfer>,
}

/// What holds before and after a block, in the order of execution.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Facts {
    pub before: FixedBitSet,
    pub after: FixedBitSet,
}

impl Problem {
    /// The facts of each block of the graph that has these successors.
    pub fn solve(&self, successors: &[Vec<usize>]) -> Vec<Facts> {
        let predecessors = reversed(successors);
        let is_forward = self.direction == Direction::Forward;
        let (sources, targets) = match self.direction {
            Direction::Forward => (&predecessors[..], successors),
            Direction::Backward => (successors, &predecessors[..]),
        };
        let mut order = postorder(successors);
        if is_forward {
            order.reverse();
        }
        let mut ranks = vec![0; order.len()];
        order.iter().enumerate().for_each(|(rank, &block)| ranks[block] = rank);

        // What the meet leaves unchanged, and so the most hopeful guess.
        let mut top = FixedBitSet::with_capacity(self.boundary.len());
        top.set_range(.., self.paths == Paths::All);
        let mut inputs = vec![top.clone(); order.len()];
        let mut outputs = inputs.clone();

        // Sweeping in order, rather than returning to a loop's head at once, takes few rounds.
        let (mut pending, mut cursor) = (BTreeSet::from_iter(0..order.len()), 0);
        while let Some(&rank) = pending.range(cursor..).next().or(pending.first()) {
            pending.remove(&rank);
            cursor = rank + 1;
            let block = order[rank];
            let is_boundary = if is_forward { block == 0 } else { successors[block].is_empty() };
            inputs[block].clone_from(if is_boundary { &self.boundary } else { &top });
            for &source in &sources[block] {
                match self.paths {
                    Paths::Any => inputs[block].union_with(&outputs[source]),
                    Paths::All => inputs[block].intersect_with(&outputs[source]),
                }
            }
            let output = self.transfers[block].apply(&inputs[block]);
            if output != outputs[block] {
                outputs[block] = output;
                pending.extend(targets[block].iter().map(|&target| ranks[target]));
            }
        }
        let (before, after) = if is_forward { (inputs, outputs) } else { (outputs, inputs) };
        before.into_iter().zip(after).map(|(before, after)| Facts { before, after }).collect()
    }
}

/// The predecessors of each node.
pub fn reversed(successors: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut predecessors = vec![Vec::new(); successors.len()];
    for (from, targets) in successors.iter().enumerate() {
        targets.iter().for_each(|&to| predecessors[to].push(from));
    }
    predecessors
}

/// Every node, each after those that a depth-first search reaches from it.
pub fn postorder(successors: &[Vec<usize>]) -> Vec<usize> {
    let (mut order, mut seen) = (Vec::new(), FixedBitSet::with_capacity(successors.len()));
    for root in 0..successors.len() {
        let mut path = Vec::from_iter((!seen.put(root)).then(|| (root, successors[root].iter())));
        while let Some((node, rest)) = path.last_mut() {
            match rest.find(|&&next| !seen.put(next)) {
                Some(&next) => path.push((next, successors[next].iter())),
                None => {
                    order.push(*node);
                    path.pop();
                }
            }
        }
    }
    order
}

#[cfg(test)]
mod tests {
    use petgraph::algo::dominators::simple_fast;
    use petgraph::algo::is_cyclic_directed;
    use petgraph::graphmap::DiGraphMap;
    use rand::{Rng, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;

    const GRAPHS: u64 = 600;
    const MOST_BLOCKS: usize = 9;
    const FACTS: usize = 5;

    fn random_set(random: &mut Pcg64, density: f64) -> FixedBitSet {
        let mut set = FixedBitSet::with_capacity(FACTS);
        set.extend((0..FACTS).filter(|_| random.random_bool(density)));
        set
    }

    /// Any edges at all: loops with several entries, blocks out of reach, loops with no way out.
    fn random_graph(random: &mut Pcg64) -> Vec<Vec<usize>> {
        let size = random.random_range(1..=MOST_BLOCKS);
        let mut edges = || {
            let count = [0, 1, 2, 2, 2, 3][random.random_range(0..6)];
            (0..count).map(|_| random.random_range(0..size)).collect()
        };
        (0..size).map(|_| edges()).collect()
    }

    /// Whether a cycle is left once the edges to dominators are gone.
    fn is_irreducible(successors: &[Vec<usize>]) -> bool {
        let edges =
            || (0..successors.len()).flat_map(|a| successors[a].iter().map(move |&b| (a, b)));
        let mut graph = DiGraphMap::<usize, ()>::from_edges(edges());
        graph.add_node(0);
        let dominators = simple_fast(&graph, 0);
        let is_forward = |&(from, to): &(usize, usize)| {
            dominators.dominators(from).is_some_and(|mut all| all.all(|it| it != to))
        };
        is_cyclic_directed(&DiGraphMap::<usize, ()>::from_edges(edges().filter(is_forward)))
    }

    /// Walks every path against the flow from `block`, and notes what each says of `fact`: the
    /// first block on it that generates or kills the fact decides, or else the boundary. Going
    /// through a block twice can decide nothing new.
    fn verdicts(
        problem: &Problem,
        successors: &[Vec<usize>],
        fact: usize,
        block: usize,
        path: &[usize],
    ) -> Vec<bool> {
        let (is_boundary, sources): (_, Vec<_>) = match problem.direction {
            Direction::Forward => (
                block == 0,
                (0..successors.len()).filter(|&it| successors[it].contains(&block)).collect(),
            ),
            Direction::Backward => (successors[block].is_empty(), successors[block].clone()),
        };
        let mut found = Vec::from_iter(is_boundary.then(|| problem.boundary[fact]));
        for source in sources.into_iter().filter(|source| !path.contains(source)) {
            let Transfer { generated, killed } = &problem.transfers[source];
            if generated[fact] || killed[fact] {
                found.push(generated[fact]);
            } else {
                let longer = [path, &[source]].concat();
                found.extend(verdicts(problem, successors, fact, source, &longer));
            }
        }
        found
    }

    fn check(problem: &Problem, successors: &[Vec<usize>], seed: u64) {
        for (block, facts) in problem.solve(successors).iter().enumerate() {
            let (input, output) = match problem.direction {
                Direction::Forward => (&facts.before, &facts.after),
                Direction::Backward => (&facts.after, &facts.before),
            };
            let Transfer { generated, killed } = &problem.transfers[block];
            for fact in 0..FACTS {
                let verdicts = verdicts(problem, successors, fact, block, &[]);
                let holds = match problem.paths {
                    Paths::Any => verdicts.contains(&true),
                    Paths::All => !verdicts.contains(&false),
                };
                let expected = (holds, generated[fact] || holds && !killed[fact]);
                assert_eq!((input[fact], output[fact]), expected, "seed {seed}, block {block}");
            }
        }
    }

    #[test]
    fn the_fixed_point_is_the_meet_over_all_paths() {
        let mut irreducible = 0;
        for seed in 0..GRAPHS {
            let random = &mut Pcg64::seed_from_u64(seed);
            let successors = random_graph(random);
            irreducible += u64::from(is_irreducible(&successors));
            let transfer = |_| Transfer {
                generated: random_set(random, 0.2),
                killed: random_set(random, 0.25),
            };
            let transfers: Vec<_> = (0..successors.len()).map(transfer).collect();
            for direction in [Direction::Forward, Direction::Backward] {
                for paths in [Paths::Any, Paths::All] {
                    let (boundary, transfers) = (random_set(random, 0.5), transfers.clone());
                    check(&Problem { direction, paths, boundary, transfers }, &successors, seed);
                }
            }
        }
        assert!(irreducible >= GRAPHS / 10, "only {irreducible} graphs were irreducible");
    }
}
