//! Times, and how the model compares them.

/// A time, in cycles of the core.
pub type Cycle = i64;

/// The later of two times, by a branch where `max` would use a conditional move.
///
/// The host predicts the branch, and can then time the next instruction without waiting for this
/// one. That is quicker wherever the outcome follows the guest's code.
#[inline(always)]
pub fn later(usual: Cycle, other: Cycle) -> Cycle {
    #[cold]
    fn seldom() {}
    if other > usual {
        seldom();
        return other;
    }
    usual
}
