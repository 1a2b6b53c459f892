//! What to try against a refusal or a cost. `tests/cli/explain/` follows this advice and measures.

use crate::llvm::remarks::Remark;

pub const FOR_SEARCH: &str =
    "The data decides when it ends. If the length can be known beforehand, count up to that.";
pub const COPY_THE_BOUND: &str = "Compute the bound once, into a local variable, before the loop; \
    a store or a call in the loop may change it as it stands.";
const MOVE_THE_CALL: &str = "Move the call out of the loop, or into a loop of its own.";
const INLINE_THE_CALL: &str = "Move the call out of the loop, or let it be inlined: define the \
    function in this file or as `static inline` in a header, and neither `noinline` nor weak.";
const STORE_ALWAYS: &str = "Store on every path, as in `a[i] = wanted ? value : a[i]`, through a \
    `restrict` pointer, if no other thread writes the array.";
pub const RESTRICT: &str =
    "Declare the pointers that it stores through `restrict`, if the arrays are apart.";
const SPLIT_THE_LOOP: &str = "Split it into several loops that each do one part of the work.";

/// The reason codes of refusals that cost nothing that a user could win back.
const NOISE: [&str; 5] = ["AlreadyBest", "NoPattern", "OtherPass", "Remainder", "SmallData"];
/// These stop one pass after another.
pub const COMMON_REASONS: [&str; 2] = ["Call", "MinorLoop"];

/// A code of `llvm-passes/support/Reasons.def`, and the advice.
const FOR_REFUSALS: &[(&str, &str)] = &[
    (
        "DoublePrecision",
        "If single precision will do, use `float` throughout: `0.5f` for `0.5`, `sqrtf` for `sqrt`.",
    ),
    ("ConditionalStore", STORE_ALWAYS),
    ("ConditionalLoad", "Load into a local variable before the `if`, if every element exists."),
    ("InvariantStore", "Keep the value in a local variable, and store it once after the loop."),
    ("Overlap", RESTRICT),
    ("Volatile", "Read the `volatile` or atomic object once, before the loop, if you may."),
    ("UnknownTrips", COPY_THE_BOUND),
    (
        "EarlyExit",
        "If the exit is rare, note its condition in a flag and test that after the loop.",
    ),
    ("Call", MOVE_THE_CALL),
    (
        "Recurrence",
        "Work on several independent channels or rows in one loop, so that their waits overlap.",
    ),
    (
        "IrregularAddress",
        "NEON cannot gather. If this is a look-up, compute the value, or give the look-ups a loop \
        of their own.",
    ),
    (
        "VaryingOverlap",
        "Write to a second array, through a `restrict` pointer, rather than to the one that is read.",
    ),
    ("ReadsBack", "Keep what is read back in a local variable."),
    ("TooLarge", SPLIT_THE_LOOP),
    ("Registers", SPLIT_THE_LOOP),
    ("Pragma", "Remove the loop's pragma, or its schedule from the pipeline."),
    ("OptimisedForSize", OPTIMISE_FOR_SPEED),
    ("MinorLoop", TELL_WHAT_IS_HOT),
    ("TooManyLoops", "Move the loop into a `noinline` function of its own."),
    ("UnknownAlignment", ALIGN),
    ("Branches", "Compute both values and choose with `?:`, so that the body is one block."),
];

/// The same for the names of LLVM's own remarks.
const FOR_LLVM_REFUSALS: &[(&str, &str)] = &[
    ("CantVersionLoopWithOptForSize", OPTIMISE_FOR_SPEED),
    ("NoTailLoopWithOptForSize", OPTIMISE_FOR_SPEED),
];

pub const OPTIMISE_FOR_SPEED: &str = "Compile this file with `-O3`.";
pub const ALIGN: &str = "Align the arrays to 16 bytes, and say so with \
    `__builtin_assume_aligned(p, 16)`. That saves up to a cycle on each NEON access.";
const TELL_WHAT_IS_HOT: &str = "The compiler takes this loop to be cold. Move it into a `noinline` \
    function of its own.";

/// Words of a library function's symbol, and the advice for a loop that spends its time there.
const FOR_CALLS: &[(&[&str], &str)] = &[
    (
        &["__aeabi_idiv", "__aeabi_uidiv", "divsi3", "__aeabi_ldiv", "__aeabi_uldiv", "divmoddi4"],
        "These cores have no divide instruction. Make the divisor a constant or the same in every \
        iteration, or wrap an index with `if (i == n) i = 0`.",
    ),
    (&["strlen"], "Take the length once, before the loop."),
    (&["malloc", "free", "_Znw", "_Zdl"], "Allocate once, before the loop, and reuse the memory."),
];

const DOUBLE_MATHS: [&str; 9] =
    ["sin", "cos", "tan", "exp", "log", "pow", "atan2", "sqrt", "floor"];

pub const COPY_TO_LOCAL: &str = "If that never happens, copy to a local variable before the loop.";
pub const WORK_ON_LOCAL: &str =
    "If that never happens, work on a local variable and store it after the loop.";
pub const KEEP_IN_LOCAL: &str = "If that never happens, keep the value in a local variable.";
pub const STORE_ONCE: &str = "If that never happens, store only the last value.";
pub const COMPUTE_BEFORE: &str = "Compute it once, before the loop.";
pub const COMPUTE_ABOVE: &str =
    "Compute it once, above the branch; that saves code more than time.";
pub const FOR_MEMORY: &str = "Walk the data in the order in which it is stored, work on pieces \
    that fit the cache, or use smaller elements.";
pub const FOR_MISPREDICTS: &str =
    "Where a branch depends on the data, compute both values and choose with `?:` or a mask.";
pub const FOR_SPILLS: &str = SPLIT_THE_LOOP;
pub const LONGER_RUNS: &str = "Give it longer runs, as by joining rows or blocks.";
pub const CONSTANT_STEP: &str = "Make the step a constant, with a loop for each one that you use.";
pub const KEEP_APART: &str = "Store to an array that the loop does not also reach in another way.";

/// The run-time library's complex products and quotients.
pub const COMPLEX_ROUTINES: [&str; 4] = ["__mulsc3", "__divsc3", "__muldc3", "__divdc3"];

/// What is known of a refusal.
pub enum Verdict {
    Try(&'static str),
    /// It is worth knowing, though nothing in the source would change it.
    Explains,
    Noise,
}

pub fn for_refusal(remark: &Remark) -> Verdict {
    let is_ours = remark.pass.starts_with("cortune-");
    let table = if is_ours { FOR_REFUSALS } else { FOR_LLVM_REFUSALS };
    match table.iter().find(|(code, _)| *code == remark.name) {
        Some((_, advice)) => Verdict::Try(advice),
        None if is_ours && NOISE.contains(&remark.name.as_str()) => Verdict::Noise,
        None => Verdict::Explains,
    }
}

/// Advice for a loop that was optimised, though in a slow way.
pub fn for_applied(remark: &Remark) -> Option<&'static str> {
    (remark.name == "Buffered").then_some(STORE_ALWAYS)
}

/// For a refusal whose `text` names a call or assembly.
pub fn for_call(text: &str, is_users: impl Fn(&str) -> bool) -> Option<&'static str> {
    match text.split('`').nth(1) {
        None if text.contains("inline assembly") => {
            Some("Write it in C, or with the intrinsics of `arm_acle.h`.")
        }
        None if text.contains("through a pointer") => Some(
            "Choose the function before the loop, and give each choice a loop that calls it by name.",
        ),
        Some(name) if COMPLEX_ROUTINES.contains(&name) => {
            Some("If no value is infinite, compute the real and imaginary parts yourself.")
        }
        Some(name) if is_users(name) => Some(INLINE_THE_CALL),
        _ => Some(MOVE_THE_CALL),
    }
}

pub fn for_library_call(symbol: &str) -> Option<&'static str> {
    let bare = symbol
        .trim_start_matches('_')
        .trim_start_matches("ieee754_")
        .trim_end_matches("f32x")
        .trim_end_matches("f64");
    if DOUBLE_MATHS.contains(&bare) {
        return Some("If single precision will do, call the `float` version, such as `sinf`.");
    }
    let matches = |words: &[&str]| words.iter().any(|word| symbol.contains(word));
    FOR_CALLS.iter().find(|(words, _)| matches(words)).map(|(_, advice)| *advice)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_is_one_that_the_passes_give() {
        let defined = include_str!("../../llvm-passes/support/Reasons.def");
        let advised = FOR_REFUSALS.iter().map(|(code, _)| *code);
        for code in advised.chain(NOISE).chain(COMMON_REASONS) {
            assert!(defined.lines().any(|line| line == format!("REASON({code})")), "{code}");
        }
    }
}
