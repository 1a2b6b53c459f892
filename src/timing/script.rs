//! A stand-in for memory, against which the pipelines rehearse a piece of a block.

use super::block::Block;
use super::bus::{Access, Bus, Outcome};
use super::memory::Delay;
use super::time::Cycle;

/// A rehearsal stops after this many accesses, so that one with a surprise does not start far back.
const MOST_STEPS: usize = 16;
/// The bits of a key that hold one wait, and one count of misses.
const WAIT_BITS: u32 = 13;
const MISS_BITS: u32 = 5;

/// The one thing in a rehearsal that does not go as usual.
#[derive(Debug, Clone, Copy)]
pub enum Surprise {
    /// The code comes this many cycles late.
    Fetch(Cycle),
    Access(Outcome),
    Fault,
}

impl Surprise {
    /// A number that no other surprise has, and is not zero. One with a very long wait has none.
    #[inline(always)]
    pub fn key(self) -> Option<u64> {
        let Outcome { is_skipped, misalignment, hazard, stored, delay } = match self {
            Self::Fault => return Some(1),
            Self::Fetch(cycles) => return Some(cycles.cast_unsigned() << 2 | 2),
            Self::Access(outcome) => outcome,
        };
        let (Delay { until, for_dram }, misses) = delay.unwrap_or_default();
        if (hazard | stored | until) >> WAIT_BITS != 0 || (misses.l1 | misses.l2) >> MISS_BITS != 0
        {
            return None;
        }
        let fields = [
            (hazard as u64, WAIT_BITS),
            (stored as u64, WAIT_BITS),
            (until as u64, WAIT_BITS),
            (misalignment.into(), u8::BITS),
            (misses.l1.into(), MISS_BITS),
            (misses.l2.into(), MISS_BITS),
            (is_skipped.into(), 1),
            (delay.is_some().into(), 1),
            (for_dram.into(), 1),
            (3, 2),
        ];
        Some(fields.into_iter().fold(0, |key, (value, bits)| key << bits | value))
    }
}

/// An access, with when it was asked for and when it issued, in cycles from a rehearsal's start.
pub struct Step {
    pub access: Access,
    pub asked: i32,
    pub issued: i32,
}

/// Gives the usual answers and one surprise at most, and notes what it is asked. After a surprise
/// it stops the run at the next access.
pub struct Script<'a> {
    /// With the number of accesses that come before it.
    surprise: Option<(u8, Surprise)>,
    is_over: bool,
    /// The cycle from which times are counted.
    base: Cycle,
    /// When the code was asked for.
    pub fetch: i32,
    steps: &'a mut Vec<Step>,
}

impl<'a> Script<'a> {
    pub fn new(surprise: Option<(u8, Surprise)>, base: Cycle, steps: &'a mut Vec<Step>) -> Self {
        steps.clear();
        Self { surprise, is_over: false, base, fetch: 0, steps }
    }

    fn offset(&self, cycle: Cycle) -> i32 {
        (cycle - self.base).try_into().expect("no board has billions of cycles of work pending")
    }

    fn surprise_now(&self) -> Option<Surprise> {
        self.surprise.filter(|&(step, _)| usize::from(step) == self.steps.len()).map(|it| it.1)
    }
}

impl Bus for Script<'_> {
    fn fetch(&mut self, _: &Block, cycle: Cycle) -> Cycle {
        self.fetch = self.offset(cycle);
        let Some(Surprise::Fetch(cycles)) = self.surprise_now() else { return cycle };
        self.is_over = true;
        cycle + cycles
    }

    fn interrupts(&self, access: Access) -> bool {
        self.is_over && access.kind.reaches_memory()
    }

    fn check(&self, _: Access) -> Option<()> {
        (!matches!(self.surprise_now(), Some(Surprise::Fault))).then_some(())
    }

    fn access(&mut self, access: Access, cycle: Cycle) -> Outcome {
        let surprise = self.surprise_now();
        self.steps.push(Step { access, asked: self.offset(cycle), issued: 0 });
        self.is_over = surprise.is_some() || self.steps.len() == MOST_STEPS;
        if let Some(Surprise::Access(outcome)) = surprise { outcome } else { Outcome::default() }
    }

    fn note_issue(&mut self, _: Access, _: Cycle, issued: Cycle) {
        let issued = self.offset(issued);
        self.steps.last_mut().expect("it was asked for").issued = issued;
    }
}
