//! GCC's extensions of ARMv7-A, as in `-march=armv7-a+mp+neon-vfpv4`. Clang knows few of them.

const NEON: u8 = 1;
/// 32 D registers rather than 16.
const D32: u8 = 2;
const HALVES: u8 = 4;
const FUSING: u8 = 8;

/// Each FPU comes before those that have more.
const FPUS: [(&str, u8); 9] = [
    ("vfpv3-d16", 0),
    ("vfpv3", D32),
    ("vfpv3-d16-fp16", HALVES),
    ("vfpv3-fp16", D32 | HALVES),
    ("vfpv4-d16", HALVES | FUSING),
    ("vfpv4", D32 | HALVES | FUSING),
    ("neon", NEON | D32),
    ("neon-fp16", NEON | D32 | HALVES),
    ("neon-vfpv4", NEON | D32 | HALVES | FUSING),
];
/// The other extensions, with LLVM's names.
const FEATURES: [(&str, &str); 2] = [("mp", "+mp"), ("sec", "+trustzone")];

/// What `+fp` gives an architecture that has these extensions.
fn smallest_fpu(architecture: &str) -> Option<u8> {
    match architecture {
        "armv7-a" => Some(0),
        "armv7ve" => Some(HALVES | FUSING),
        _ => None,
    }
}

/// The FPU once `extension` is applied to `former`, if it is about the FPU.
fn extend(former: Option<u8>, extension: &str, smallest: u8) -> Option<u8> {
    let added = match extension {
        "nosimd" => return Some(former.unwrap_or(smallest) & !NEON),
        "fp" => smallest,
        "simd" => smallest | NEON | D32,
        "neon-vfpv3" => NEON | D32,
        _ => FPUS.iter().find(|(name, _)| *name == extension)?.1,
    };
    Some(former.unwrap_or(0) | added)
}

/// The FPU that the extensions in the value of `-march` add up to.
pub fn fpu(architecture: &str) -> Option<&'static str> {
    let mut parts = architecture.split('+');
    let smallest = smallest_fpu(parts.next()?)?;
    let wanted = parts.fold(None, |fpu, extension| match extension {
        "nofp" => None,
        _ => extend(fpu, extension, smallest).or(fpu),
    })?;
    FPUS.iter().find(|(_, has)| has & wanted == wanted).map(|(name, _)| *name)
}

/// LLVM's name of an extension that is not about the FPU.
pub fn feature(extension: &str) -> Option<&'static str> {
    FEATURES.iter().find(|(name, _)| *name == extension).map(|(_, feature)| *feature)
}

/// The value of `-march` without what [`fpu`] and [`feature`] stand for, if it has extensions.
pub fn for_clang(architecture: &str) -> Option<String> {
    let smallest = smallest_fpu(architecture.split_once('+')?.0)?;
    let is_kept = |part: &&str| match *part {
        "nofp" => fpu(architecture).is_none(),
        _ => feature(part).is_none() && extend(None, part, smallest).is_none(),
    };
    Some(Vec::from_iter(architecture.split('+').filter(is_kept)).join("+"))
}
