//! The remedies that could help a program, each with a guess at its gain.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;

use super::candidate::{Candidate, FUNCTIONS, Family};
use super::change::Change;
use super::clues::{Clues, Region};
use super::{denormals, floats, macros};
use crate::compile::guide::BY_PROFILE;
use crate::config::profile::Stall;
use crate::explain::notes::Mood;
use crate::target;

const CODE_SIZE: &str = "Some code size.";
/// The promise of a remedy that is only worth a trial which is left over.
const LONG_SHOT: f64 = 0.025;
/// With `new` and `new[]`.
const ALLOCATORS: [&str; 4] = ["malloc", "calloc", "_Znwj", "_Znaj"];

/// The start of a flag that may cost speed, what its loss gives up, and the odds of a gain.
const HINDRANCES: &[(&str, &str, f64)] = &[
    ("-fno-vectorize", CODE_SIZE, 0.8),
    ("-fno-tree-vectorize", CODE_SIZE, 0.8),
    ("--disable-pass=", CODE_SIZE, 0.5),
    ("-fno-inline", CODE_SIZE, 0.6),
    ("-fno-unroll-loops", CODE_SIZE, 0.3),
    ("-fno-slp-vectorize", CODE_SIZE, 0.15),
    ("-fno-builtin", "Your own versions of the C library's functions, if you have any.", 0.5),
    ("-ffreestanding", "Independence from the C library.", 0.3),
    ("-fno-strict-aliasing", "Accesses to an object through a pointer of another type.", 0.4),
    ("-fwrapv", "Signed integers that wrap around.", 0.25),
    ("-fno-strict-overflow", "Signed integers that wrap around.", 0.25),
    ("-mfloat-abi=soft", "Linking with objects for the soft-float ABI.", 0.7),
    ("-mno-implicit-float", "Code that leaves the FPU's registers alone.", 0.7),
    ("-finstrument-functions", "The calls of your hooks.", 0.7),
    ("-ftrivial-auto-var-init", "Locals that start with a known value.", 0.25),
    ("-fno-jump-tables", "Code without indirect branches.", 0.2),
    ("-ftrapv", "The trap on a signed overflow.", 0.7),
    ("-fsanitize=", "The sanitizer's checks.", 0.8),
    ("-D_GLIBCXX_ASSERTIONS", "The C++ library's checks.", 0.5),
    ("-fstack-protector", "The checks of the stack.", 0.12),
    ("-mno-unaligned-access", "Running where unaligned accesses fault.", 0.4),
    ("-fno-omit-frame-pointer", "Backtraces by frame pointer.", 0.12),
    ("-fPIC", "Use in a shared library.", 0.25),
    ("-fpic", "Use in a shared library.", 0.25),
    ("-ffast-math", "Nothing.", 0.2),
];

/// `clang_lead` is the share of the run that stock clang saves.
pub fn candidates(clues: &Clues, clang_lead: f64) -> Result<Vec<Candidate>> {
    let mut found = floats::candidates(clues);
    found.extend(denormals::worst_case(clues));
    found.extend(given_flags(clues));
    found.extend(macros::candidates(clues));
    found.extend(restrict(clues));
    found.extend(alignment(clues)?);
    found.extend(whole_program(clues)?);
    found.extend(single_flags(clues, clang_lead));
    let units = &clues.survey.builds.inputs.units;
    let is_given = |flag: &String| units.iter().all(|unit| unit.flags.contains(flag));
    let mut kept = Vec::<Candidate>::new();
    for candidate in found.into_iter().filter(|it| it.promise > 0.0 || it.part > 0.0) {
        let added = &candidate.change.added;
        let is_new = added.is_empty() || !added.iter().all(is_given);
        if is_new && kept.iter().all(|it| it.change != candidate.change) {
            kept.push(candidate);
        }
    }
    Ok(kept)
}

/// Remedies for the user's own flags.
fn given_flags(clues: &Clues) -> Vec<Candidate> {
    let units = &clues.survey.builds.inputs.units;
    let last = |region: &Region, start: &str| {
        units[region.unit].flags.iter().rev().find_map(|it| it.strip_prefix(start)).unwrap_or("")
    };
    let mut found = Vec::new();
    for &(start, gives_up, odds) in HINDRANCES {
        let flags = units.iter().flat_map(|unit| &unit.flags).filter(|it| it.starts_with(start));
        let dropped = Vec::from_iter(BTreeSet::from_iter(flags.cloned()));
        let share = clues.share(|it| units[it.unit].flags.iter().any(|it| dropped.contains(it)));
        let words = format!("Leave out `{}`", dropped.join(" "));
        let change = Change { dropped, ..Change::default() };
        found.push(Candidate::new(change, &words, gives_up, odds * share));
    }
    let at = |levels: &[&str]| clues.share(|it| levels.contains(&last(it, "-O")));
    let is_bare = |it: &Region| units[it.unit].flags.iter().any(|flag| flag == "-O");
    let low = at(&["0", "1", "g", "s", "z"]) + clues.share(is_bare);
    let level = Candidate::flags("-O3", CODE_SIZE, 0.95 * low + 0.3 * at(&["2"]));
    let small = Candidate::flags(
        "-Os",
        "Most vector code, also in loops that this run hardly uses.",
        (1.0 - low) * 0.5 * clues.stalled(Stall::Fetch),
    );
    found.extend([level, small].map(|it| it.of(Family::Level, 0)));
    if clues.survey.request.board.neon {
        let share = clues.share(|it| last(it, "-mfpu=").starts_with("vfp"));
        found.push(Candidate::flags("-mfpu=neon", "Running on chips without NEON.", 0.9 * share));
    }
    let thumb = clues.source_share(|it| units[it.unit].flags.iter().any(|it| it == "-mthumb"));
    let others = clues.source_share(|_| true) - thumb;
    // The address of a Thumb instruction need not be a multiple of four.
    let chosen = clues.source_share(|it| it.code.iter().any(|it| it.address % 4 != 0));
    let crowded = clues.stalled(Stall::Fetch) + clues.stalled(Stall::Mispredict) / 2.0;
    let sets = [
        Candidate::flags("-marm", CODE_SIZE, 0.4 * thumb + 0.09 * chosen),
        Candidate::flags(
            "-mthumb",
            "Nothing, unless inline assembly needs ARM code.",
            others * (0.04 + crowded),
        ),
    ];
    found.extend(sets.map(|it| it.of(Family::InstructionSet, 0)));
    found
}

fn restrict(clues: &Clues) -> Vec<Candidate> {
    let stores = |region: &Region| region.code.iter().any(|it| it.cost.stores > 0);
    let blocked = clues.refused(&["Overlap", "InvariantStore", "UnknownTrips", "IrregularAddress"])
        + clues.noted(|note| note.kind != Mood::Refused && note.blocker.is_some());
    let on = |restricted, promise| {
        Candidate::new(
            Change { restricted, ..Change::default() },
            &format!("`restrict` on the pointer parameters of {FUNCTIONS}"),
            "Calls in which what one parameter stores to is also reached in another way.",
            promise,
        )
    };
    let routines = clues.routines(|_| true);
    let Some(hottest) = routines.first().cloned() else { return Vec::new() };
    let promise = LONG_SHOT + 0.12 * clues.share(stores) + 0.5 * blocked.min(1.0);
    vec![
        on(routines, promise).of(Family::Restrict, 1),
        on(vec![hottest], 0.0).of(Family::Restrict, 0).with_part(0.5),
    ]
}

/// Aligned data, and a promise of it on the parameters.
fn alignment(clues: &Clues) -> Result<Vec<Candidate>> {
    let builds = clues.survey.builds;
    let lacks_hints = |region: &Region| region.code.iter().any(|it| lacks_hint(&it.text));
    let promise = LONG_SHOT + 0.08 * clues.share(lacks_hints) + clues.stalled(Stall::Hazard);
    let mut words = "`_Alignas(16)` on the arrays and structs of 64 bytes or more".to_owned();
    let mut data = Change { aligns_arrays: true, ..Change::default() };
    let allocates = |unit| ALLOCATORS.iter().any(|it| clues.survey.owners.is_imported(it, unit));
    if (0..builds.inputs.units.len()).any(allocates) {
        let file = builds.scratch().join("aligned_heap.c");
        fs::write(&file, include_str!("aligned_heap.c"))?;
        data.linked = vec![file.display().to_string(), "-Wl,--wrap=malloc,--wrap=calloc".into()];
        words += ", `aligned_alloc` for those on the heap";
    }
    let is_vector = clues.share(lacks_hints) > 0.0;
    let aligned = clues.routines(|region| !is_vector || lacks_hints(region));
    let alone = if aligned.is_empty() { promise } else { promise / 3.0 };
    let assumed = (!aligned.is_empty()).then(|| {
        Candidate::new(
            Change { aligned, ..data.clone() },
            &format!("{words}, and `__builtin_assume_aligned(p, 16)` on the pointer parameters of {FUNCTIONS}"),
            "Calls with any other pointer, which may then crash.",
            promise,
        )
        .of(Family::Alignment, 1)
    });
    let padded = Candidate::new(data, &words, "A little memory.", alone);
    Ok(assumed.into_iter().chain([padded.of(Family::Alignment, 0).with_part(0.9)]).collect())
}

/// Such as `vld1.32 {d0}, [r0]`, and not `[r0:64]`.
fn lacks_hint(instruction: &str) -> bool {
    matches!(instruction.as_bytes(), [b'v', _, _, b'1'..=b'4', ..]) && !instruction.contains(':')
}

/// Link-time optimisation and a profile.
fn whole_program(clues: &Clues) -> Result<Vec<Candidate>> {
    let (survey, owners) = (clues.survey, clues.survey.owners);
    let calls = |is_wanted: &dyn Fn(usize, &[usize]) -> bool| {
        clues.share(|it| it.callees.iter().any(|callee| is_wanted(it.unit, owners.units(callee))))
    };
    let across = calls(&|unit, homes| !homes.is_empty() && !homes.contains(&unit));
    let usual = if survey.builds.inputs.units.len() > 1 { 0.2 } else { 0.13 };
    let mut found = vec![Candidate::flags(
        "-flto",
        "Quick links, and objects that other linkers than lld can read.",
        usual + across.sqrt(),
    )];
    // Without debug information there is no profile.
    if let Some(profile) =
        survey.code.has_run.then(|| target::sample_profile(&survey.code.profile).ok()).flatten()
    {
        let file = survey.builds.scratch().join("samples.prof");
        fs::write(&file, profile)?;
        found.push(Candidate::new(
            Change::adding(&[format!("{BY_PROFILE}{}", file.display())]),
            "A profile of this run, as by `cortune guide --no-lto`",
            "Speed on work that is unlike this run's, perhaps.",
            0.11 + clues.stalled(Stall::Mispredict)
                + clues.stalled(Stall::Fetch)
                + 0.5 * clues.refused(&["MinorLoop", "OptimisedForSize", "FewTrips", "CodeSize"])
                + 0.3 * calls(&|_, homes| !homes.is_empty()),
        ));
    }
    Ok(found)
}

fn single_flags(clues: &Clues, clang_lead: f64) -> [Candidate; 5] {
    let conditional = clues.refused(&["ConditionalStore"])
        + clues.noted(|note| note.text.contains("conditional stores"));
    let is_predicated = |region: &Region| {
        let mnemonics = region.code.iter().filter(|it| it.cost.stores > 0);
        let mut mnemonics = mnemonics.filter_map(|it| it.text.split([' ', '.']).next());
        mnemonics.any(|it| it.len() > "strb".len() && it.contains("str"))
    };
    let finds_globals = |region: &Region| {
        region.code.iter().any(|it| it.text.starts_with("add") && it.text.contains(", pc"))
    };
    [
        Candidate::flags(
            "-fallow-store-data-races",
            "Other threads' stores to the elements that a loop skips, which it writes back.",
            0.7 * conditional + 0.15 * clues.share(is_predicated),
        ),
        Candidate::flags(
            "-DNDEBUG",
            "The checks of `assert`.",
            0.5 * clues.source_share(|it| clues.imports(it, &["__assert_fail"])),
        ),
        Candidate::flags(
            "--disable-pass=cortune-rank-loops",
            CODE_SIZE,
            0.45 * clues.refused(&["MinorLoop"]),
        ),
        Candidate::flags(
            "--disable-pass=all",
            "Cortune's passes: the code is clang's.",
            2.0 * clang_lead,
        ),
        Candidate::flags(
            "-fno-pie",
            "A program that can be loaded at any address.",
            0.05 * clues.source_share(finds_globals),
        ),
    ]
}
