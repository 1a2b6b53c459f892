//! The flags that relax floating point, each for code that it could help.

use super::candidate::{Candidate, Family};
use super::change::Change;
use super::clues::{Clues, Region};
use super::denormals::{FLUSH_TO_ZERO, has_guard, has_undone_work};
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

/// Breadths. Two narrow flags together come between the first two.
pub const NARROW: u8 = 1;
const UNSAFE: u8 = 3;
const FAST: u8 = 4;

pub fn candidates(clues: &Clues) -> Vec<Candidate> {
    let calls_maths = |region: &Region| {
        [&ERRNO_MATHS[..], &FINITE_MATHS, &OTHER_MATHS].iter().any(|names| region.calls(names))
    };
    let has_floats = |region: &Region| {
        region.has(&[".f32", ".f64"]) || calls_maths(region) || region.calls(&COMPLEX_ROUTINES)
    };
    let floats = clues.source_share(has_floats);
    let mut inputs = clues.survey.builds.inputs.units.iter().flat_map(|unit| &unit.flags);
    let is_relaxed = inputs.any(|flag| flag == "-ffast-math" || flag == "-Ofast");
    let share =
        |holds: &dyn Fn(&Region) -> bool| clues.source_share(|it| has_floats(it) && holds(it));

    let mixed = share(&|it| {
        it.has(&["vcvt.f64", "vcvt.f32.f64"])
            && it.has(&["vmul.f64", "vadd.f64", "vsub.f64", "vmla.f64", "vdiv.f64", "vcmp"])
    });
    let mut found = vec![Candidate::flags(
        "-cl-single-precision-constant",
        "Double precision in every constant of the program: `0.1` means `0.1f`.",
        0.65 * mixed,
    )];
    if is_relaxed {
        return found;
    }
    let undone = clues.share(|it| clues.survey.code.has_run && has_undone_work(it.function));
    found.push(
        Candidate::new(
            Change { linked: vec![FLUSH_TO_ZERO.to_owned()], ..Change::default() },
            &format!("`{FLUSH_TO_ZERO}` at the link, which sets FPSCR's flush-to-zero bit"),
            "Denormals, which become zero in the whole program.",
            0.9 * undone,
        )
        .of(Family::Floats, 0)
        .with_part(undone),
    );
    if floats == 0.0 {
        return found;
    }
    found.push(
        Candidate::flags(
            "-ffast-math",
            "IEEE 754: the order of operations, NaNs, infinities, signed zeros, denormals and `errno`.",
            0.6 * floats,
        )
        .of(Family::Floats, FAST),
    );
    found.push(
        Candidate::flags(
            "-funsafe-math-optimizations",
            "The order of operations, exact quotients, signed zeros and denormals.",
            0.03 * floats,
        )
        .of(Family::Floats, UNSAFE)
        .with_part(0.45),
    );

    let roots = share(&|it| it.has(&["vsqrt", "vrsqrte"]) || it.calls(&ERRNO_MATHS));
    let chains = clues.refused(&["Recurrence"]).min(floats);
    let can_fuse = llvm::fpu_features(clues.survey.builds.cpu)
        .is_ok_and(|features| features.iter().any(|it| it.starts_with("+vfp4")));
    // The flags, what they give up, the share of the run that they could help, and their odds.
    let narrow = [
        (
            "-fcx-limited-range",
            "Complex products and quotients that are right for infinities and huge values.",
            share(&|it| clues.imports(it, &COMPLEX_ROUTINES)),
            0.85,
        ),
        (
            "-fno-math-errno",
            "`errno` after maths functions.",
            roots.max(0.3 * share(&calls_maths)),
            0.55,
        ),
        (
            "-freciprocal-math",
            "Exact quotients, which become products with a reciprocal.",
            share(&|it| it.has(&["vdiv", "vrecpe"])),
            0.2,
        ),
        (
            "-fassociative-math -fno-signed-zeros",
            "The order of sums and products, and so their last bits; the sign of zero.",
            chains.max(0.5 * share(&|it| it.has(&["vadd.f", "vsub.f", "vmla.f", "vmls.f"]))),
            0.2,
        ),
        (
            "-ffinite-math-only -fno-signed-zeros",
            "NaNs and infinities, with the tests for them; the sign of zero.",
            share(&|it| {
                it.has(&["vcmp", "vcgt.f", "vcge.f", "vceq.f", "vmin.f", "vmax.f"])
                    || it.calls(&FINITE_MATHS)
            }),
            0.15,
        ),
        (
            "-fdenormal-fp-math=preserve-sign",
            "Denormals, which become zero wherever NEON computes.",
            share(&|it| has_guard(it.function)),
            0.12,
        ),
        (
            "-ffp-contract=fast",
            "The rounding of a product that is added to.",
            share(&|it| can_fuse && it.has(&["vmul.f", "vmla.f"])),
            0.15,
        ),
    ];
    for (flags, gives_up, helped, odds) in narrow {
        let part = helped / floats * (0.7 + 0.3 * odds);
        let candidate = Candidate::flags(flags, gives_up, helped * odds);
        found.push(candidate.of(Family::Floats, NARROW).with_part(part));
    }
    found
}
