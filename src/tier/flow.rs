//! A function's control flow: which blocks to count, what the counts imply, and its parts.

use std::ops::Range;

use crate::llvm::jit::{Block, Shape};

/// So many of a nest's outermost and innermost levels can be entered while they run. Each costs
/// a walk over all that lies within it.
const ENTERED_LEVELS: usize = 16;
/// A function with more of any of these stays in tier 0, without counters. LLVM would take
/// gigabytes, or time that grows with the square of a switch's ways and, on ARM, of the counters.
const MOST_INSTRUCTIONS: u64 = 500_000;
const MOST_BLOCKS: usize = 30_000;
const MOST_WAYS: usize = 5000;

pub struct Flow {
    pub shape: Shape,
    /// Each block's distinct successors, predecessors, and the blocks it dominates directly.
    successors: Vec<Vec<usize>>,
    predecessors: Vec<Vec<usize>>,
    dominated: Vec<Vec<usize>>,
    /// By their header.
    loops: Vec<Loop>,
    /// Whether tier 0 counts the block's runs. The others' follow from those.
    pub is_counted: Vec<bool>,
}

/// A loop's place among the others.
#[derive(Clone, Default)]
struct Loop {
    /// Its own number in a walk that takes outer loops first, then those of the loops within it.
    numbers: Range<usize>,
    /// The levels of loops around it, and within it.
    depth: usize,
    height: usize,
}

fn nest(blocks: &[Block]) -> Vec<Loop> {
    let mut inner = vec![Vec::new(); blocks.len()];
    let mut pending = Vec::new();
    for (header, block) in blocks.iter().enumerate().filter(|(at, it)| it.in_loop == Some(*at)) {
        block.outer_loop.map_or(&mut pending, |outer| &mut inner[outer]).push(header);
    }
    let (mut loops, mut walk) = (vec![Loop::default(); blocks.len()], Vec::new());
    while let Some(header) = pending.pop() {
        let depth = blocks[header].outer_loop.map_or(0, |outer| loops[outer].depth + 1);
        loops[header] = Loop { numbers: walk.len()..walk.len() + 1, depth, height: 0 };
        walk.push(header);
        pending.extend(&inner[header]);
    }
    for header in walk.into_iter().rev() {
        if let Some(outer) = blocks[header].outer_loop {
            loops[outer].numbers.end = loops[outer].numbers.end.max(loops[header].numbers.end);
            loops[outer].height = loops[outer].height.max(loops[header].height + 1);
        }
    }
    loops
}

/// How often each block has run in tier 0.
pub struct Profile {
    pub runs: Vec<u64>,
    /// How often it went to each distinct successor, where the counts tell.
    ways: Vec<Option<Vec<u64>>>,
}

impl Flow {
    pub fn new(mut shape: Shape) -> Self {
        let count = shape.blocks.len();
        let (mut predecessors, mut dominated) = (vec![Vec::new(); count], vec![Vec::new(); count]);
        let mut successors = Vec::new();
        for (index, block) in shape.blocks.iter().enumerate() {
            let mut distinct = block.successors.clone();
            distinct.sort_unstable();
            distinct.dedup();
            distinct.iter().for_each(|&next| predecessors[next].push(index));
            successors.push(distinct);
            block.dominator.inspect(|&above| dominated[above].push(index));
        }
        let size: u64 = shape.blocks.iter().map(|block| u64::from(block.size)).sum();
        shape.is_fixed |= size > MOST_INSTRUCTIONS
            || count > MOST_BLOCKS
            || successors.iter().any(|it| it.len() > MOST_WAYS);
        let loops = nest(&shape.blocks);
        let mut flow =
            Self { shape, successors, predecessors, dominated, loops, is_counted: Vec::new() };
        flow.is_counted = flow.choose_counted();
        flow
    }

    pub fn blocks(&self) -> &[Block] {
        &self.shape.blocks
    }

    pub fn is_header(&self, block: usize) -> bool {
        self.blocks()[block].in_loop == Some(block)
    }

    pub fn is_outermost_loop(&self, block: usize) -> bool {
        self.is_header(block) && self.enclosing_loop(block).is_none()
    }

    /// The innermost loop around the part that starts at `block`.
    pub fn enclosing_loop(&self, block: usize) -> Option<usize> {
        let shape = &self.blocks()[block];
        if self.is_header(block) { shape.outer_loop } else { shape.in_loop }
    }

    fn is_in(&self, header: usize, block: usize) -> bool {
        let number = self.blocks()[block].in_loop.map(|own| self.loops[own].numbers.start);
        number.is_some_and(|number| self.loops[header].numbers.contains(&number))
    }

    fn choose_counted(&self) -> Vec<bool> {
        let mut below: Vec<u32> = self.blocks().iter().map(|block| block.size).collect();
        for (index, block) in self.blocks().iter().enumerate().rev() {
            block.dominator.inspect(|&above| below[above] += below[index]);
        }
        let mut is_counted: Vec<_> =
            (0..below.len()).map(|it| it == 0 || self.is_header(it)).collect();
        for (block, successors) in self.successors.iter().enumerate() {
            let own = |&next: &usize| self.predecessors[next].len() == 1;
            // What the other successors leave of a block's runs went to one of them.
            let implied =
                successors.iter().all(own).then(|| successors.iter().min_by_key(|&&it| below[it]));
            for next in successors {
                let in_loop = self.blocks()[block].in_loop;
                // Better code may finish a loop, and counts nothing on its way out.
                let leaves_loop = in_loop.is_some_and(|header| !self.is_in(header, *next));
                let is_chosen = own(next) && implied.flatten() != Some(next);
                is_counted[*next] |= is_chosen || leaves_loop || *next <= block;
            }
        }
        is_counted
    }

    /// `counter` gives the count of each counted block; `apart` the runs of a block that were
    /// calls of a part that had been left out.
    pub fn profile(&self, counter: impl Fn(usize) -> u64, apart: impl Fn(usize) -> u64) -> Profile {
        let count = self.blocks().len();
        let (mut runs, mut inflow, mut ways) = (vec![0; count], vec![0; count], Vec::new());
        for (block, successors) in self.successors.iter().enumerate() {
            let own = if self.is_counted[block] { counter(block) } else { inflow[block] };
            runs[block] = own + apart(block);
            let mut left = runs[block];
            let mut known = |next: usize| {
                let is_only_way = self.is_counted[next] && self.predecessors[next].len() == 1;
                let taken = match next <= block {
                    true => runs[next].saturating_sub(inflow[next]).min(left),
                    false => is_only_way.then(|| counter(next))?,
                };
                left = left.saturating_sub(taken);
                Some(taken)
            };
            // Back edges come first in the list, but get only what the others leave.
            let mut taken: Vec<_> = successors.iter().rev().map(|&next| known(next)).collect();
            taken.reverse();
            let open = taken.iter().filter(|way| way.is_none()).count() as u64;
            let taken: Vec<_> =
                taken.iter().map(|way| way.unwrap_or_else(|| left.div_ceil(open))).collect();
            successors.iter().zip(&taken).for_each(|(&next, way)| inflow[next] += way);
            ways.push((open <= 1).then_some(taken));
        }
        Profile { runs, ways }
    }

    /// The chance that a call reaches each block, if all branches are even.
    pub fn chances(&self) -> Vec<f32> {
        let mut chances = vec![0.0; self.blocks().len()];
        chances[0] = 1.0;
        for (block, successors) in self.successors.iter().enumerate() {
            let onward = &successors[successors.partition_point(|&next| next <= block)..];
            let share = chances[block] / onward.len() as f32;
            onward.iter().for_each(|&next| chances[next] += share);
        }
        chances
    }

    /// How often `block` went along each of its edges, if that is known.
    pub fn ways(&self, profile: &Profile, block: usize) -> Option<Vec<u64>> {
        let (distinct, mut taken) = (&self.successors[block], profile.ways[block].clone()?);
        let way =
            |next| distinct.binary_search(next).map_or(0, |at| std::mem::take(&mut taken[at]));
        Some(self.blocks()[block].successors.iter().map(way).collect())
    }

    /// The blocks of what starts at `head`, which comes first: the function, a loop, or else all
    /// that `head` dominates within its loop.
    pub fn part(&self, head: usize) -> Vec<u32> {
        let within = self.blocks()[head].in_loop;
        let next = if self.is_header(head) { &self.successors } else { &self.dominated };
        let mut blocks = std::collections::BTreeSet::new();
        let mut pending = vec![head];
        while let Some(block) = pending.pop() {
            for &next in &next[block] {
                let belongs = next != head && within.is_none_or(|header| self.is_in(header, next));
                pending.extend((belongs && blocks.insert(next as u32)).then_some(next));
            }
        }
        [head as u32].into_iter().chain(blocks).collect()
    }

    pub fn size(&self, part: &[u32]) -> u32 {
        part.iter().map(|&block| self.blocks()[block as usize].size).sum()
    }

    /// The part that starts at `head`, if it can run in a frame of its own.
    pub fn movable_part(&self, head: usize) -> Option<Vec<u32>> {
        let Loop { depth, height, .. } = self.loops[head];
        let part = (depth.min(height) < ENTERED_LEVELS).then(|| self.part(head))?;
        part.iter().all(|&block| !self.blocks()[block as usize].is_pinned).then_some(part)
    }

    /// Whether control comes into `part` only at its head.
    pub fn has_one_entry(&self, part: &[u32]) -> bool {
        let (head, rest) = (part[0], &part[1..]);
        let is_inside =
            |&block: &usize| block == head as usize || rest.binary_search(&(block as u32)).is_ok();
        rest.iter().all(|&block| self.predecessors[block as usize].iter().all(is_inside))
    }

    /// For each block, whether nothing that it dominates has run or is pinned.
    pub fn untouched(&self, profile: &Profile) -> Vec<bool> {
        let mut untouched = vec![true; self.blocks().len()];
        for (index, block) in self.blocks().iter().enumerate().rev() {
            untouched[index] &= profile.runs[index] == 0 && !block.is_pinned;
            block.dominator.inspect(|&above| untouched[above] &= untouched[index]);
        }
        untouched
    }
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{Rng, SeedableRng};
    use rand_pcg::Pcg32;

    use super::*;

    /// Nested and successive switches, all of whose cases have a block of their own.
    fn add_statements(blocks: &mut Vec<Block>, random: &mut Pcg32, depth: u32) {
        for _ in 0..random.random_range(0..=depth) {
            let test = blocks.len() - 1;
            let next = |blocks: &mut Vec<Block>, from: &[usize]| {
                let index = blocks.len();
                from.iter().for_each(|&from| blocks[from].successors.push(index));
                blocks.push(Block { size: 1, dominator: Some(test), ..Block::default() });
            };
            let mut ends = Vec::new();
            for _ in 0..random.random_range(2..5) {
                next(blocks, &[test]);
                add_statements(blocks, random, depth - 1);
                ends.push(blocks.len() - 1);
            }
            next(blocks, &ends);
        }
    }

    #[test]
    fn some_counters_give_the_runs_of_all_blocks() {
        let random = &mut Pcg32::seed_from_u64(1);
        let (mut counted, mut all) = (0, 0);
        for _ in 0..200 {
            let mut blocks = vec![Block::default()];
            add_statements(&mut blocks, random, 3);
            let mut runs = vec![0; blocks.len()];
            for _ in 0..random.random_range(1..20) {
                let next = |&block: &usize| blocks[block].successors.choose(random).copied();
                std::iter::successors(Some(0), next).for_each(|block| runs[block] += 1);
            }
            let flow = Flow::new(Shape { blocks, ..Shape::default() });
            let counter =
                |block: usize| if flow.is_counted[block] { runs[block] } else { u64::MAX };
            let profile = flow.profile(counter, |_| 0);
            assert_eq!(profile.runs, runs);
            for (head, is_untouched) in flow.untouched(&profile).into_iter().enumerate() {
                let part = flow.part(head);
                assert!(flow.has_one_entry(&part));
                assert_eq!(is_untouched, part.iter().all(|&block| runs[block as usize] == 0));
            }
            counted += flow.is_counted.iter().filter(|&&it| it).count();
            all += runs.len();
        }
        assert!(3 * counted < 2 * all, "{counted} of {all}");
    }
}
