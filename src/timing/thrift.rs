//! Decides when replaying is worth what it costs to learn. No result depends on this.
//!
//! Replays earn credit, and learning spends it. Without credit the pipelines run directly for a
//! while, which earns a little. So code that never repeats itself is slowed by that little at most.

/// Replaying this many instructions saves about the time that it takes to learn a node.
const NODE_COST: i64 = 80;
/// Instructions that are timed directly when the credit has run out, and what that earns.
const PAUSE: u64 = 20_000;
const PAUSE_CREDIT: i64 = 2_000;
/// Nodes that are learnt between two looks at the credit.
const CHECK_INTERVAL: usize = 16;

pub struct Thrift {
    most_nodes: usize,
    /// In instructions.
    pub credit: i64,
    /// The counts at the last look.
    instructions: u64,
    nodes: usize,
    resume_at: u64,
}

impl Thrift {
    pub fn new(most_nodes: usize) -> Self {
        let resume_at = if most_nodes == 0 { u64::MAX } else { 0 };
        Self { most_nodes, credit: 0, instructions: 0, nodes: 0, resume_at }
    }

    #[inline(always)]
    pub fn is_time_to_resume(&self, instructions: u64) -> bool {
        instructions >= self.resume_at
    }

    #[inline(always)]
    pub fn is_time_to_check(&self, nodes: usize) -> bool {
        nodes >= self.nodes + CHECK_INTERVAL
    }

    pub fn is_full(&self, nodes: usize) -> bool {
        nodes >= self.most_nodes
    }

    pub fn resume(&mut self, instructions: u64, nodes: usize) {
        (self.instructions, self.nodes) = (instructions, nodes);
    }

    /// Whether to go on replaying, now that the counts have reached these.
    pub fn goes_on(&mut self, instructions: u64, nodes: usize) -> bool {
        let earned = (instructions - self.instructions).cast_signed();
        self.credit += earned - NODE_COST * (nodes - self.nodes) as i64;
        self.resume(instructions, nodes);
        self.resume_at = instructions;
        if self.credit < 0 {
            (self.credit, self.resume_at) = (self.credit + PAUSE_CREDIT, instructions + PAUSE);
            return false;
        }
        !self.is_full(nodes)
    }
}
