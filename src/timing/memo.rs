//! Remembers what the pipelines did, so that code which runs again from the same state is not
//! timed again. After FastSim (Schnarr and Larus, 1998).
//!
//! The memo is a graph. Each [`Node`] asks a question: how does this access go, in this cycle? Or,
//! at the end of a block, which block comes next? Each answer leads to another node. `replay.rs`
//! walks the graph, and puts the questions to the real memory system.
//!
//! The graph grows a [`Piece`] at a time, by running the pipelines from a saved state against a
//! [`Script`]. So no rule of timing is written here. After a [`Surprise`] the state is saved
//! again, so that runs which differed for a moment meet again.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::block::Block;
use super::bus::Access;
use super::engine::{AnyEngine, Entry, Start, Stop};
use super::op::Tally;
use super::script::{Script, Step, Surprise};
use super::time::Cycle;

/// The node that no answer leads to, at which replaying begins.
pub const ROOT: u32 = 0;
/// Rehearsals start at this time, so that no earlier one that they use is negative.
const BASE: Cycle = 1 << 32;

/// An answer, and the question that follows it. Times count from the start of a piece.
#[derive(Default, Clone, Copy)]
#[repr(align(64))]
pub struct Node {
    /// Names the answer, unless that is the usual one.
    pub key: u64,
    /// When the access that was answered issues. On entering a block, when its code is asked for.
    pub answered: i32,
    /// If the answer ends a piece, the cycles that the piece took.
    pub cycles: Cycle,
    /// Visits that are not yet charged to instructions.
    pub visits: u64,
    /// The question, or none at the end of a block; and the cycle in which it is asked.
    pub access: Option<Access>,
    pub asked: i32,
    /// Where some answers led. After an access: the usual one, then the latest surprises.
    pub next: [u32; 4],
    /// The piece that asks the question, and which of its accesses that is.
    piece: u32,
    step: u8,
}

/// A run through part of a block, from one state of the pipelines to another.
struct Piece {
    start: Start,
    stop: Stop,
    from: u32,
    to: u32,
    /// The node whose visits are its runs.
    last: u32,
    charges: Range<u32>,
}

/// What one run of a piece adds to a counter of an instruction.
struct Charge {
    /// The instruction, or [`BRANCH`].
    op: u16,
    counter: u8,
    amount: u64,
}

/// Stands for the branch that led to a block.
const BRANCH: u16 = u16::MAX;

/// What learning needs: an engine to rehearse on, and the code.
pub struct Stage<'a> {
    pub engine: &'a mut dyn AnyEngine,
    pub blocks: &'a mut [Block],
}

#[derive(Default)]
pub struct Memo {
    pub nodes: Vec<Node>,
    pieces: Vec<Piece>,
    charges: Vec<Charge>,
    states: Vec<Arc<[u8]>>,
    state_numbers: FxHashMap<Arc<[u8]>, u32>,
    /// The first nodes of the pieces without a surprise, by their state and start.
    usual: FxHashMap<(u32, Start), u32>,
    /// Where a surprise leads, by the piece, the step and its key.
    detours: FxHashMap<(u32, u8, u64), u32>,
    /// Room that each rehearsal uses again.
    bytes: Vec<u8>,
    steps: Vec<Step>,
    tallies: Vec<Tally>,
}

impl Memo {
    /// The measure of its size.
    #[inline(always)]
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// Makes [`ROOT`] the end of a block that left `engine` as it is.
    pub fn root_at(&mut self, engine: &mut dyn AnyEngine) {
        let (state, start) = (self.state_of(engine), Start::Within { block: 0, op: 0 });
        if self.nodes.is_empty() {
            self.nodes.push(Node::default());
            self.pieces.push(Piece {
                start,
                stop: Stop::End,
                from: 0,
                to: 0,
                last: ROOT,
                charges: 0..0,
            });
        }
        (self.nodes[ROOT as usize].next, self.pieces[0].to) = ([ROOT; _], state);
    }

    /// The saved state at a node that ends a block.
    pub fn state_at(&self, node: u32) -> &[u8] {
        &self.states[self.piece_at(node).to as usize]
    }

    /// How the block stopped, at a node that ends it.
    pub fn stop_at(&self, node: u32) -> Stop {
        self.piece_at(node).stop
    }

    fn piece_at(&self, node: u32) -> &Piece {
        &self.pieces[self.nodes[node as usize].piece as usize]
    }

    /// Charges the visits so far to their instructions.
    pub fn settle(&mut self, blocks: &mut [Block]) {
        for piece in &self.pieces {
            let runs = std::mem::take(&mut self.nodes[piece.last as usize].visits);
            let charges = piece.charges.start as usize..piece.charges.end as usize;
            for &Charge { op, counter, amount } in &self.charges[charges] {
                tally(blocks, piece.start, op).0[usize::from(counter)] += runs * amount;
            }
        }
    }

    /// Where `entry` leads from a node that ends a block.
    pub fn enter(&mut self, node: u32, entry: Entry, stage: &mut Stage) -> u32 {
        self.usual(self.piece_at(node).to, Start::Entry(entry), stage)
    }

    /// Where a surprise with this key is known to lead from a node.
    pub fn detour(&self, node: u32, key: u64) -> Option<u32> {
        let Node { piece, step, .. } = self.nodes[node as usize];
        self.detours.get(&(piece, step, key)).copied()
    }

    /// Finds out where a surprise leads from a node. One without a key is never met again.
    #[cold]
    pub fn learn_detour(&mut self, node: u32, surprise: Surprise, stage: &mut Stage) -> u32 {
        let (Node { piece, step, .. }, key) = (self.nodes[node as usize], surprise.key());
        let Piece { from, start, .. } = self.pieces[piece as usize];
        let (ending, _) = self.rehearse(from, start, Some((step, surprise)), stage);
        let answered = self.steps.last().map_or(0, |step| step.issued);
        let learnt = self.nodes.len() as u32;
        self.end_piece(Node { key: key.unwrap_or(0), answered, ..ending }, stage);
        self.detours.extend(key.map(|key| ((piece, step, key), learnt)));
        learnt
    }

    /// The first node of the piece in which all goes as usual.
    fn usual(&mut self, from: u32, start: Start, stage: &mut Stage) -> u32 {
        if let Some(&known) = self.usual.get(&(from, start)) {
            return known;
        }
        let (ending, mut answered) = self.rehearse(from, start, None, stage);
        let mut key = if let Start::Entry(entry) = start { entry.key() } else { 0 };
        let first = self.nodes.len() as u32;
        for (&Step { access, asked, issued }, step) in self.steps.iter().zip(0..) {
            let (access, next) = (Some(access), [self.nodes.len() as u32 + 1, ROOT, ROOT, ROOT]);
            self.nodes.push(Node { key, answered, cycles: 0, access, asked, next, step, ..ending });
            (key, answered) = (0, issued);
        }
        self.end_piece(Node { key, answered, ..ending }, stage);
        self.usual.insert((from, start), first);
        first
    }

    /// Adds the last node of the latest piece. Within a block, it asks the next piece's question.
    fn end_piece(&mut self, node: Node, stage: &mut Stage) {
        let (last, piece) = (self.nodes.len(), &mut self.pieces[node.piece as usize]);
        self.nodes.push(node);
        piece.last = last as u32;
        if let Stop::Interrupted(op) = piece.stop {
            let (state, start) = (piece.to, Start::Within { block: piece.start.block(), op });
            let first = self.usual(state, start, stage) as usize;
            let Node { access, asked, next, piece, step, .. } = self.nodes[first];
            self.nodes[last] = Node { access, asked, next, piece, step, ..node };
        }
    }

    /// Adds a piece, and leaves its accesses in `steps` and no trace in the instructions' tallies.
    /// Returns a node that ends it, and when it asked for its code.
    fn rehearse(
        &mut self,
        from: u32,
        start: Start,
        surprise: Option<(u8, Surprise)>,
        Stage { engine, blocks }: &mut Stage,
    ) -> (Node, i32) {
        let (charges_branch, first_op) = match start {
            Start::Entry(entry) => (!entry.is_foreseen && entry.from != Some(entry.to), 0),
            Start::Within { op, .. } => (false, op),
        };
        let ops = first_op..blocks[start.block() as usize].ops.len() as u16;
        let ops = ops.chain(charges_branch.then_some(BRANCH));
        self.tallies.clear();
        for op in ops.clone() {
            self.tallies.push(*tally(blocks, start, op));
        }

        engine.restore(&self.states[from as usize], BASE);
        let mut script = Script::new(surprise, BASE, &mut self.steps);
        let (stop, fetch) = (engine.rehearse(blocks, start, &mut script), script.fetch);

        let first_charge = self.charges.len() as u32;
        for (op, before) in ops.zip(&self.tallies) {
            for (counter, now) in tally(blocks, start, op).0.iter_mut().enumerate() {
                if *now != before.0[counter] {
                    let amount = std::mem::replace(now, before.0[counter]) - before.0[counter];
                    self.charges.push(Charge { op, counter: counter as u8, amount });
                }
            }
        }
        let (to, charges) = (self.state_of(*engine), first_charge..self.charges.len() as u32);
        let (piece, cycles) = (self.pieces.len() as u32, engine.cycles() - BASE);
        self.pieces.push(Piece { start, stop, from, to, last: ROOT, charges });
        (Node { piece, cycles, ..Node::default() }, fetch)
    }

    /// The number of the state that `engine` is in.
    fn state_of(&mut self, engine: &mut dyn AnyEngine) -> u32 {
        self.bytes.clear();
        engine.save(&mut self.bytes);
        if let Some(&known) = self.state_numbers.get(&self.bytes[..]) {
            return known;
        }
        let (state, number) = (Arc::<[u8]>::from(&self.bytes[..]), self.states.len() as u32);
        self.states.push(state.clone());
        self.state_numbers.insert(state, number);
        number
    }
}

/// The tally that a piece from `start` means by [`Charge::op`].
#[inline]
fn tally(blocks: &mut [Block], start: Start, op: u16) -> &mut Tally {
    let op = match (op, start) {
        (BRANCH, Start::Entry(Entry { from: Some(from), .. })) => {
            blocks[from as usize].ops.last_mut()
        }
        _ => blocks[start.block() as usize].ops.get_mut(usize::from(op)),
    };
    &mut op.expect("a piece charges its own block, and the branch to it").tally
}
