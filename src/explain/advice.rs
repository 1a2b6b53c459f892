//! What to try against a refusal or a cost. `tests/cli/explain/` follows this advice and measures.

pub const FOR_SEARCH: &str =
    "The data decides when it ends. If the length can be known beforehand, count up to that.";
pub const COPY_THE_BOUND: &str = "Compute the bound once, into a local variable, before the loop; \
    a store or a call in the loop may change it as it stands.";
const INLINE_THE_CALL: &str = "Move the call out of the loop. If the function is yours, let it be \
    inlined: define it in this file or as `static inline` in a header, or build with `-flto`.";
pub const FOR_SWITCH: &str = "Move the `switch` outside the loop, or spell its cases with `?:`.";
const SPLIT_THE_LOOP: &str = "Split it into several loops that each do one part of the work.";
const NOTHING: &str = "";

/// Words of a refusal, and the advice. The first match counts; [`NOTHING`] means that the refusal
/// costs nothing that a user could win back, and is not worth reading.
const FOR_REFUSALS: &[(&str, &str)] = &[
    ("no interleaved accesses", NOTHING),
    ("left to cortune-interleave", NOTHING),
    ("only finishes a faster one", NOTHING),
    ("no order was found that is faster", NOTHING),
    ("registers kept", NOTHING),
    ("nothing after the branch", NOTHING),
    ("an add stays", NOTHING),
    ("a copied base stays", NOTHING),
    ("adjacent words stay single", NOTHING),
    ("multiply-accumulates kept", NOTHING),
    ("IT blocks stay apart", NOTHING),
    ("vectors pay", NOTHING),
    ("write-back can take", NOTHING),
    ("no load moves by a fixed step", NOTHING),
    ("no second place is known", NOTHING),
    ("its data fits in the cache", NOTHING),
    ("its branch is a small part", NOTHING),
    ("it is short", NOTHING),
    ("it is not to be unrolled", NOTHING),
    ("values out of range", NOTHING),
    ("range is not a power of two", NOTHING),
    ("it does other work", NOTHING),
    ("too little is gained over", NOTHING),
    (
        "no double precision",
        "If single precision will do, use `float` throughout: `0.5f` for `0.5`, `sqrtf` for `sqrt`.",
    ),
    (
        "a store is conditional",
        "Store on every path, as in `a[i] = wanted ? value : a[i]`, through a `restrict` pointer, \
        if no other thread writes the array.",
    ),
    (
        "a load is conditional",
        "Load into a local variable before the `if`, if every element exists.",
    ),
    (
        "stores to the same address",
        "Keep the value in a local variable, and store it once after the loop.",
    ),
    (
        "may overlap",
        "Declare the pointers that it stores through `restrict`, if the arrays are apart.",
    ),
    (
        "volatile or atomic",
        "Read the `volatile` or atomic object once, before the loop, if you may.",
    ),
    ("trip count is not known", COPY_THE_BOUND),
    (
        "left in the middle",
        "If the exit is rare, note its condition in a flag and test that after the loop.",
    ),
    ("calls a function", INLINE_THE_CALL),
    ("contains a switch", FOR_SWITCH),
    (
        "needs the result of the one before",
        "Work on several independent channels or rows in one loop, so that their waits overlap.",
    ),
    (
        "does not move in equal steps",
        "NEON cannot gather. If this is a look-up, compute the value, or give the look-ups a loop \
        of their own.",
    ),
    ("denormal", "`-ffast-math` lets NEON flush denormals to zero, if your results allow that."),
    (
        "in steps that vary",
        "Write to a second array, through a `restrict` pointer, rather than to the one that is read.",
    ),
    ("reads back part of what it stores", "Keep what is read back in a local variable."),
    ("it has more than", SPLIT_THE_LOOP),
    ("no order was found that needs fewer", SPLIT_THE_LOOP),
    ("pointers and strides would need", SPLIT_THE_LOOP),
    ("a pragma", "Remove the loop's pragma."),
    ("-Os", "Compile this file with `-O3`."),
    ("optimised for size", "Compile this file with `-O3`."),
    ("small part of its function", TELL_WHAT_IS_HOT),
    ("too small a part of its function", TELL_WHAT_IS_HOT),
    ("too rarely reached", TELL_WHAT_IS_HOT),
    ("would not be worth its size", TELL_WHAT_IS_HOT),
    ("function already has", "Move the loop into a `noinline` function of its own."),
    ("alignment is", ALIGN),
    (
        "its body branches",
        "Compute both values and choose with `?:`, so that the body is one block.",
    ),
];

const ALIGN: &str = "Align the arrays to 16 bytes, and say so with \
    `__builtin_assume_aligned(p, 16)`. That saves up to a cycle on each NEON access.";
const TELL_WHAT_IS_HOT: &str = "The compiler takes this loop to be cold. Move it into a `noinline` \
    function of its own, or build with a profile from `cortune run --sample-profile`.";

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
pub const FOR_IDLE_VECTORS: &str = "Give it longer runs, and arrays that do not overlap.";

/// What is known of a refusal.
pub enum Verdict {
    Try(&'static str),
    /// It is worth knowing, though nothing in the source would change it.
    Explains,
    Noise,
}

pub fn for_refusal(reason: &str) -> Verdict {
    match FOR_REFUSALS.iter().find(|(words, _)| reason.contains(words)) {
        Some((_, NOTHING)) => Verdict::Noise,
        Some((_, advice)) => Verdict::Try(advice),
        None => Verdict::Explains,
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
