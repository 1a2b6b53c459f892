//! The options of LLVM that a pipeline may set for single functions.

/// Becomes metadata on the function's loops.
pub const UNROLL_COUNT: &str = "unroll-count";
/// Becomes an attribute of the function's calls.
pub const INLINE_THRESHOLD: &str = "inline-threshold";

/// The others are set while LLVM works on the function. That is safe for these: a pass reads them
/// anew for each function, and they only choose among transformations that it has found legal.
pub const FUNCTION_OPTIONS: &[&str] = &[
    INLINE_THRESHOLD,
    UNROLL_COUNT,
    // Loops
    "disable-licm-promotion",
    "rotation-max-header-size",
    "unroll-allow-partial",
    "unroll-allow-peeling",
    "unroll-full-max-count",
    "unroll-max-count",
    "unroll-partial-threshold",
    "unroll-peel-count",
    "unroll-runtime",
    "unroll-threshold",
    "unswitch-threshold",
    // Vectors
    "slp-threshold",
    "vectorizer-maximize-bandwidth",
    // Branches and redundancy
    "enable-load-pre",
    "enable-pre",
    "jump-threading-threshold",
    "phi-node-folding-threshold",
    "simplifycfg-hoist-common",
    "simplifycfg-sink-common",
    "two-entry-phi-node-folding-threshold",
    // Addressing
    "disable-complex-addr-modes",
    "lsr-insns-cost",
    "lsr-preferred-addressing-mode",
    // Machine code before and in register allocation
    "avoid-speculation",
    "enable-misched",
    "enable-shrink-wrap",
    "hoist-cheap-insts",
    "machine-sink-split",
    "regalloc-csr-first-time-cost",
    "sink-insts-to-avoid-spills",
    "split-spill-mode",
    // Layout
    "align-all-nofallthru-blocks",
    "disable-ifcvt-diamond",
    "disable-ifcvt-simple",
    "disable-ifcvt-triangle",
    "enable-ext-tsp-block-placement",
    "enable-tail-merge",
    "force-precise-rotation-cost",
    "tail-dup-placement-threshold",
    "tail-dup-size",
];

/// An option's name without the dashes that users may write.
pub fn bare(option: &str) -> &str {
    option.trim_start_matches('-')
}
