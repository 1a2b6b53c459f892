//! Gives each value one register or one slot of the frame, for its whole life.
//!
//! Each position in the code has a set of busy homes. Values that live in one block and need no
//! register that survives calls take theirs first, in order; the others follow by their uses.

use std::cmp::Reverse;

use super::code::{BlockId, Function, Operand, Operation, ValueId};
use super::encode::{CALLEE_SAVED, CALLER_SAVED, Location, Register};

/// A bit for each register by its number, and then for slots that values take turns in.
type Homes = u64;

const FIRST_SLOT: u32 = 16;
/// An operation reads at its first position, a call destroys at the second, and results appear at
/// the third. Its first also holds the phis of the block that it starts.
const POSITIONS: u32 = 3;
/// A use in a loop counts two to this power times as much as one just outside.
const LOOP_SHIFT: u32 = 2;
const DEEPEST_LOOP: u32 = 4;
/// Finding where values live is given up after so many steps for each operation.
const MOST_EFFORT: usize = 256;

pub struct Allocation {
    pub locations: Vec<Location>,
    /// The registers in use that the caller expects to keep.
    pub saved: Vec<Register>,
    /// With the slots.
    pub frame_bytes: u32,
}

#[derive(Clone, Copy, Default)]
struct Life {
    is_defined: bool,
    block: BlockId,
    start: u32,
    /// Its last use in that block.
    end: u32,
    weight: u32,
    is_shared: bool,
    /// A value whose home it would do well to have: a phi that it feeds, or else its first input.
    partner: Option<ValueId>,
}

/// Part of a life, within one block.
#[derive(Clone, Copy)]
struct Span {
    block: BlockId,
    start: u32,
    end: u32,
}

fn homes(registers: &[Register]) -> Homes {
    registers.iter().map(|&register| 1 << register as u8).sum()
}

/// None for a function that would take too long.
pub fn allocate(function: &Function) -> Option<Allocation> {
    let mut allocator = Allocator::new(function);
    allocator.survey();
    let mut later = Vec::new();
    for value in 0..function.value_count {
        let life = allocator.lives[value as usize];
        let own = [Span { block: life.block, start: life.start, end: life.end }];
        let is_done =
            !life.is_defined || !life.is_shared && allocator.settle(value, &own, &CALLER_SAVED);
        later.extend((!is_done).then_some(value));
    }
    later.sort_by_key(|&value| Reverse(allocator.lives[value as usize].weight));
    // The first of these are those that short lives are least likely to have taken.
    let registers: Vec<_> = CALLER_SAVED.into_iter().rev().chain(CALLEE_SAVED).collect();
    let (mut spans, mut effort) = (Vec::new(), 0);
    for value in later {
        allocator.find_spans(value, &mut spans);
        effort += spans.len();
        (effort <= MOST_EFFORT * function.operations.len()).then_some(())?;
        if !allocator.settle(value, &spans, &registers) {
            allocator.spill(value, &spans);
        }
    }
    let saved =
        CALLEE_SAVED.into_iter().filter(|&it| allocator.taken & homes(&[it]) != 0).collect();
    Some(Allocation { locations: allocator.locations, saved, frame_bytes: allocator.frame_bytes })
}

struct Allocator<'a> {
    function: &'a Function,
    lives: Vec<Life>,
    /// The uses outside a value's own block: the value, the block and the position.
    far_uses: Vec<(ValueId, BlockId, u32)>,
    busy: Vec<Homes>,
    /// For each block, what is busy somewhere in it, and what throughout.
    busy_somewhere: Vec<Homes>,
    busy_throughout: Vec<Homes>,
    /// For each block, the last value found to live there and the index of its span.
    visits: Vec<(Option<ValueId>, usize)>,
    homes: Vec<Homes>,
    /// For a phi, the homes of those that feed it.
    wishes: Vec<Homes>,
    taken: Homes,
    slots: Vec<i32>,
    locations: Vec<Location>,
    frame_bytes: u32,
}

impl<'a> Allocator<'a> {
    fn new(function: &'a Function) -> Self {
        let (values, blocks) = (function.value_count as usize, function.blocks.len());
        Self {
            function,
            lives: vec![Life::default(); values],
            far_uses: Vec::new(),
            busy: vec![0; function.operations.len() * POSITIONS as usize],
            busy_somewhere: vec![0; blocks],
            busy_throughout: vec![0; blocks],
            visits: vec![(None, 0); blocks],
            homes: vec![0; values],
            wishes: vec![0; values],
            taken: 0,
            slots: Vec::new(),
            locations: vec![Location::Register(Register::Rax); values],
            frame_bytes: function.frame_bytes.next_multiple_of(8),
        }
    }

    fn whole(&self, block: BlockId) -> Span {
        let operations = &self.function.blocks[block as usize].operations;
        Span {
            block,
            start: operations.start as u32 * POSITIONS,
            end: operations.end as u32 * POSITIONS - 1,
        }
    }

    /// What a use counts in each block.
    fn block_weights(&self) -> Vec<u32> {
        let blocks = &self.function.blocks;
        let mut loop_ends: Vec<usize> = Vec::new();
        let weight = |index: usize| {
            let from = blocks[index].predecessors.iter().map(|&from| from as usize);
            loop_ends.extend(from.filter(|&from| from >= index && !blocks[from].is_rare).max());
            loop_ends.retain(|&end| end >= index);
            u32::from(!blocks[index].is_rare)
                << (LOOP_SHIFT * DEEPEST_LOOP.min(loop_ends.len() as u32))
        };
        (0..blocks.len()).map(weight).collect()
    }

    fn survey(&mut self) {
        let (function, weights) = (self.function, self.block_weights());
        let life = |block, start| Life {
            is_defined: true,
            block,
            start,
            end: start,
            weight: weights[block as usize],
            ..Life::default()
        };
        for &(_, parameter) in &function.parameters {
            self.lives[parameter as usize] = life(0, 0);
        }
        for (block, contents) in (0..).zip(&function.blocks) {
            for phi in contents.phis.clone() {
                self.lives[phi as usize] =
                    Life { is_shared: true, ..life(block, self.whole(block).start) };
            }
            for index in contents.operations.clone() {
                let (operation, position) = (&function.operations[index], index as u32 * POSITIONS);
                let mut first_input = None;
                operation.for_each_input(|input| {
                    first_input.get_or_insert(input);
                    self.note_use(input, block, position, weights[block as usize]);
                });
                operation.for_each_result(|result| {
                    self.lives[result as usize] =
                        Life { partner: first_input, ..life(block, position + 2) };
                });
                if matches!(operation, Operation::Call(call) if !call.is_rare) {
                    self.occupy(
                        &[Span { block, start: position + 1, end: position + 1 }],
                        homes(&CALLER_SAVED),
                    );
                }
            }
        }
        for (block, contents) in (0..).zip(&function.blocks) {
            for edge in
                contents.moves.iter().filter(|edge| edge.input != Operand::Value(edge.result))
            {
                let Operand::Value(input) = edge.input else { continue };
                self.note_use(input, block, self.whole(block).end, weights[block as usize]);
                let life = &mut self.lives[input as usize];
                (life.partner, life.is_shared) = (Some(edge.result), true);
            }
            // A phi that keeps its value on an edge must keep its home until there.
            for edge in
                contents.moves.iter().filter(|edge| edge.input == Operand::Value(edge.result))
            {
                self.note_use(edge.result, block, self.whole(block).end, 0);
            }
        }
        self.far_uses.sort_unstable();
    }

    fn note_use(&mut self, value: ValueId, block: BlockId, position: u32, weight: u32) {
        let life = &mut self.lives[value as usize];
        life.weight = life.weight.saturating_add(weight);
        if life.block == block {
            life.end = life.end.max(position);
        } else {
            life.is_shared = true;
            self.far_uses.push((value, block, position));
        }
    }

    /// Walks back from each use to the definition.
    fn find_spans(&mut self, value: ValueId, spans: &mut Vec<Span>) {
        let life = self.lives[value as usize];
        spans.clear();
        spans.push(Span { block: life.block, start: life.start, end: life.end });
        self.visits[life.block as usize] = (Some(value), 0);
        let first = self.far_uses.partition_point(|it| it.0 < value);
        for index in (first..self.far_uses.len())
            .take_while(|&it| self.far_uses[it].0 == value)
            .collect::<Vec<_>>()
        {
            let (_, block, position) = self.far_uses[index];
            self.extend(value, spans, block, position);
        }
        let mut next = 1;
        while let Some(span) = spans.get(next) {
            for &from in &self.function.blocks[span.block as usize].predecessors {
                self.extend(value, spans, from, self.whole(from).end);
            }
            next += 1;
        }
    }

    fn extend(&mut self, value: ValueId, spans: &mut Vec<Span>, block: BlockId, end: u32) {
        match self.visits[block as usize] {
            (visitor, index) if visitor == Some(value) => {
                spans[index].end = spans[index].end.max(end)
            }
            _ => {
                self.visits[block as usize] = (Some(value), spans.len());
                spans.push(Span { end, ..self.whole(block) });
            }
        }
    }

    fn is_whole(&self, span: &Span) -> bool {
        let whole = self.whole(span.block);
        (span.start, span.end) == (whole.start, whole.end)
    }

    fn free_in(&self, spans: &[Span]) -> Homes {
        let busy_in = |span: &Span| match self.is_whole(span) {
            true => self.busy_somewhere[span.block as usize],
            false => {
                let positions = self.busy[span.start as usize..=span.end as usize].iter();
                positions.fold(self.busy_throughout[span.block as usize], |all, busy| all | busy)
            }
        };
        !spans.iter().fold(0, |all, span| all | busy_in(span))
    }

    fn occupy(&mut self, spans: &[Span], homes: Homes) {
        for span in spans {
            self.busy_somewhere[span.block as usize] |= homes;
            if self.is_whole(span) {
                self.busy_throughout[span.block as usize] |= homes;
            } else {
                self.busy[span.start as usize..=span.end as usize]
                    .iter_mut()
                    .for_each(|busy| *busy |= homes);
            }
        }
    }

    /// Those of the `free` homes that would spare a move, or else all of them.
    fn preferred(&self, value: ValueId, free: Homes) -> Homes {
        let partner = self.lives[value as usize].partner.map_or(0, |it| self.homes[it as usize]);
        [partner, self.wishes[value as usize]]
            .into_iter()
            .map(|it| it & free)
            .find(|&it| it != 0)
            .unwrap_or(free)
    }

    fn take(&mut self, value: ValueId, spans: &[Span], home: Homes, location: Location) {
        self.occupy(spans, home);
        self.taken |= home;
        self.homes[value as usize] = home;
        self.locations[value as usize] = location;
        if let Some(partner) = self.lives[value as usize].partner {
            self.wishes[partner as usize] |= home;
        }
    }

    fn settle(&mut self, value: ValueId, spans: &[Span], registers: &[Register]) -> bool {
        let choice = self.preferred(value, self.free_in(spans) & homes(registers));
        let found = registers.iter().find(|&&register| choice & homes(&[register]) != 0);
        found
            .inspect(|&&it| self.take(value, spans, homes(&[it]), Location::Register(it)))
            .is_some()
    }

    fn spill(&mut self, value: ValueId, spans: &[Span]) {
        let free = if self.function.returns_twice {
            0
        } else {
            self.free_in(spans) >> FIRST_SLOT << FIRST_SLOT
        };
        if free == 0 {
            self.locations[value as usize] = Location::Frame(self.new_slot());
            return;
        }
        let bit = self.preferred(value, free).trailing_zeros();
        while self.slots.len() <= (bit - FIRST_SLOT) as usize {
            let slot = self.new_slot();
            self.slots.push(slot);
        }
        self.take(value, spans, 1 << bit, Location::Frame(self.slots[(bit - FIRST_SLOT) as usize]));
    }

    fn new_slot(&mut self) -> i32 {
        self.frame_bytes += 8;
        -(self.frame_bytes as i32)
    }
}
