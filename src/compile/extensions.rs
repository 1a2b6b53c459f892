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

/// `-march=ARCHITECTURE` as clang takes it, if that differs. The FPU is left to [`fpu`].
pub fn for_clang(architecture: &str) -> Option<Vec<String>> {
    let (base, extensions) = architecture.split_once('+')?;
    let smallest = smallest_fpu(base)?;
    let (mut march, mut features) = (format!("-march={base}"), Vec::new());
    for extension in extensions.split('+') {
        if let Some((_, feature)) = FEATURES.iter().find(|(name, _)| *name == extension) {
            for tool in ["-Xclang", "-Xclangas"] {
                features.extend([format!("{tool}=-target-feature"), format!("{tool}={feature}")]);
            }
        } else if extend(None, extension, smallest).is_none()
            && (extension != "nofp" || fpu(architecture).is_none())
        {
            march += &format!("+{extension}");
        }
    }
    Some([vec![march], super::arguments::optional(features)].concat())
}
