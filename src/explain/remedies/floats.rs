//! The flags that relax floating point, each for code that it could help.

use super::candidate::{Candidate, Family};
use super::change::Change;
use super::clues::{Clues, Region};
use super::denormals::{FLUSH_TO_ZERO, has_guard, has_undone_work};
use crate::config::profile::Instruction;
use crate::explain::advice::COMPLEX_ROUTINES;
use crate::llvm;

/// The names of libm's functions: those that become instructions without `errno`, those
/// that do without NaNs, and others.
const ERRNO_MATHS: [&str; 6] = ["sqrt", "rint", "lrint", "llrint", "lround", "llround"];
const FINITE_MATHS: [&str; 3] = ["fmin", "fmax", "hypot"];
const OTHER_MATHS: [&str; 15] = [
    "sin", "cos", "tan", "asin", "acos", "atan", "exp", "log", "pow", "fmod", "floor", "ceil",
    "round", "trunc", "cabs",
];
const DOUBLE_ARITHMETIC: [&str; 6] =
    ["vmul.f64", "vadd.f64", "vsub.f64", "vmla.f64", "vdiv.f64", "vcmp.f64"];

/// Breadths, above that of flush-to-zero.
pub const NARROW: u8 = 1;
pub const WIDER: u8 = 2;
const UNSAFE: u8 = 3;
const FAST: u8 = 4;

fn calls_maths(region: &Region) -> bool {
    [&ERRNO_MATHS[..], &FINITE_MATHS, &OTHER_MATHS].iter().any(|names| region.calls(names))
}

/// The share of the run in code with floats of which something holds.
fn share(clues: &Clues, holds: impl Fn(&Region) -> bool) -> f64 {
    clues.source_share(|it| {
        (it.has(&[".f32", ".f64"]) || calls_maths(it) || it.calls(&COMPLEX_ROUTINES)) && holds(it)
    })
}

pub fn candidates(clues: &Clues) -> Vec<Candidate> {
    let converts = |it: &Region| it.has(&["vcvt.f64", "vcvt.f32.f64"]);
    let mut found = vec![Candidate::flags(
        "-cl-single-precision-constant",
        "Double precision in every constant of the program: `0.1` means `0.1f`.",
        0.65 * share(clues, |it| converts(it) && it.has(&DOUBLE_ARITHMETIC)),
    )];
    let mut given = clues.survey.builds.inputs.units.iter().flat_map(|unit| &unit.flags);
    if given.any(|flag| flag == "-ffast-math" || flag == "-Ofast") {
        return found;
    }
    let undone = clues.share(|it| clues.survey.code.has_run && has_undone_work(it.function));
    let flushing = Candidate::new(
        Change { linked: vec![FLUSH_TO_ZERO.to_owned()], ..Change::default() },
        &format!("`{FLUSH_TO_ZERO}` at the link, which sets FPSCR's flush-to-zero bit"),
        "Denormals, which become zero in the whole program.",
        0.9 * undone,
    );
    found.push(flushing.of(Family::Floats, 0).with_part(undone));
    let floats = share(clues, |_| true);
    for Relaxation { flags, gives_up, breadth, helped, odds, part } in relaxations(clues) {
        let candidate =
            Candidate::flags(flags, gives_up, helped * odds).of(Family::Floats, breadth);
        found.extend((helped > 0.0).then(|| candidate.with_part(part * helped / floats)));
    }
    found
}

struct Relaxation {
    flags: &'static str,
    gives_up: &'static str,
    breadth: u8,
    /// The share of the run that it could help.
    helped: f64,
    /// That it does, and that it is all that `-ffast-math` needs there.
    odds: f64,
    part: f64,
}

fn relaxations(clues: &Clues) -> [Relaxation; 10] {
    let with = |words: &[&str]| share(clues, |it| it.has(words));
    let roots = share(clues, |it| it.has(&["vsqrt", "vrsqrte"]) || it.calls(&ERRNO_MATHS));
    // A loop's vector version may have left the division before it.
    let divides = |it: &Instruction| it.text.starts_with("vdiv") || it.text.starts_with("vrecpe");
    let quotients = share(clues, |it| it.function.code.iter().any(divides));
    let sums = with(&["vadd.f", "vsub.f", "vmla.f", "vmls.f"]);
    let compares = ["vcmp", "vcgt.f", "vcge.f", "vceq.f", "vmin.f", "vmax.f"];
    let features = llvm::fpu_features(clues.survey.builds.cpu).unwrap_or_default();
    let can_fuse = features.iter().any(|it| it.starts_with("+vfp4"));
    [
        Relaxation {
            flags: "-ffast-math",
            gives_up: "IEEE 754: the order of operations, NaNs, infinities, signed zeros, denormals and `errno`.",
            breadth: FAST,
            helped: share(clues, |_| true),
            odds: 0.6,
            part: 0.0,
        },
        Relaxation {
            flags: "-funsafe-math-optimizations",
            gives_up: "The order of operations, exact quotients and roots, signed zeros and denormals.",
            breadth: UNSAFE,
            helped: share(clues, |_| true),
            odds: 0.03,
            part: 0.6,
        },
        // The vectoriser estimates quotients and roots only if it may both reorder and approximate.
        Relaxation {
            flags: "-fassociative-math -fno-signed-zeros -fapprox-func",
            gives_up: "The order of operations, exact quotients and roots, signed zeros, and denormals on NEON.",
            breadth: WIDER,
            helped: roots.max(quotients),
            odds: 0.1,
            part: 0.9,
        },
        // Partial sums are kept on NEON, so they need leave to flush as well.
        Relaxation {
            flags: "-fassociative-math -fno-signed-zeros -fdenormal-fp-math=preserve-sign",
            gives_up: "The order of sums and products, and so their last bits; signed zeros, and denormals on NEON.",
            breadth: WIDER,
            helped: sums,
            odds: 0.2,
            part: 0.8,
        },
        Relaxation {
            flags: "-fcx-limited-range",
            gives_up: "Complex products and quotients that are right for infinities and huge values.",
            breadth: NARROW,
            helped: share(clues, |it| clues.imports(it, &COMPLEX_ROUTINES)),
            odds: 0.85,
            part: 1.0,
        },
        Relaxation {
            flags: "-fno-math-errno",
            gives_up: "`errno` after maths functions.",
            breadth: NARROW,
            helped: roots.max(0.5 * share(clues, calls_maths)),
            odds: 0.3,
            part: 0.85,
        },
        Relaxation {
            flags: "-freciprocal-math",
            gives_up: "Exact quotients, which become products with a reciprocal.",
            breadth: NARROW,
            helped: quotients,
            odds: 0.15,
            part: 0.95,
        },
        Relaxation {
            flags: "-ffinite-math-only -fno-signed-zeros",
            gives_up: "NaNs and infinities, with the tests for them; signed zeros.",
            breadth: NARROW,
            helped: share(clues, |it| it.has(&compares) || it.calls(&FINITE_MATHS)),
            odds: 0.15,
            part: 0.75,
        },
        Relaxation {
            flags: "-fdenormal-fp-math=preserve-sign",
            gives_up: "Denormals, which become zero wherever NEON computes.",
            breadth: NARROW,
            helped: share(clues, |it| has_guard(it.function) || it.has(&[".f32 s"])),
            odds: 0.15,
            part: 0.78,
        },
        Relaxation {
            flags: "-ffp-contract=fast",
            gives_up: "The rounding of a product that is added to.",
            breadth: NARROW,
            helped: if can_fuse { with(&["vmul.f", "vmla.f"]) } else { 0.0 },
            odds: 0.15,
            part: 0.7,
        },
    ]
}
