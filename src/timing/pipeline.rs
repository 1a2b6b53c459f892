//! What a core asks of its integer pipeline.

use super::bus::Bus;
use super::op::{Op, Scoreboard};
use super::snapshot::Visitor;
use super::time::Cycle;
use super::units::Units;

/// The widest issue that is modelled, which is the Cortex-A15's.
pub const MOST_ISSUE_WIDTH: usize = 3;

/// The integer pipeline, which issues in order or out of order.
pub trait Pipeline {
    /// The cycle that in-order issue or dispatch has reached. It never goes back.
    fn now(&self) -> Cycle;

    /// The next instruction is not there before `cycle`.
    fn start_block(&mut self, cycle: Cycle, after_taken_branch: bool);

    /// Times one instruction. Returns the cycle in which it would resolve as a branch, or nothing
    /// if it faulted.
    fn execute(&mut self, op: &mut Op, bus: &mut impl Bus, units: &mut Units) -> Option<Cycle>;

    /// Visits all its state and that of its `registers`, in times from `base`.
    fn visit(&mut self, visitor: &mut impl Visitor, base: Cycle, registers: &mut Scoreboard);
}
