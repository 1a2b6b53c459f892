//! GCC's options that clang lacks, in clang's words.

use std::ffi::OsString;

use anyhow::{Result, bail};

use super::{extensions, optional};

/// The names of `-f` options that steer only GCC's own optimiser and messages. No program's
/// meaning depends on them, or clang always does the careful thing, as for `-fno-lifetime-dse`.
const TUNING: &str = include_str!("gcc_tuning.txt");

/// The names of `-m` options that ask for nothing here, with or without `no-`. From ARMv5 on all
/// code interworks, and the vectoriser prices both sizes of register.
const WITHOUT_EFFECT: [&str; 14] = [
    "asm-syntax-unified",
    "branch-cost",
    "callee-super-interworking",
    "caller-super-interworking",
    "glibc",
    "musl",
    "neon-for-64bits",
    "print-tune-info",
    "sched-prolog",
    "slow-flash-data",
    "thumb-interwork",
    "tls-dialect",
    "vectorize-with-neon-double",
    "vectorize-with-neon-quad",
];

/// The passes that the `no-` forms of these options turn off.
pub const PASSES: [(&str, &str); 4] = [
    ("loop-unroll-and-jam", "cortune-jam"),
    ("modulo-sched", "cortune-modulo"),
    ("prefetch-loop-arrays", "cortune-prefetch"),
    ("tree-loop-distribute-patterns", "loop-idiom"),
];

/// Lets the CPU or the architecture decide, whatever an earlier `-mfpu` said.
const AUTOMATIC_FPU: &str = "-mfpu=auto";

/// Whether `option` asks for nothing, given the `later` words, in a way that clang cannot tell.
pub fn is_void<'a>(option: &str, later: impl Iterator<Item = &'a OsString>) -> bool {
    let mut later = later.filter_map(|word| word.to_str());
    if option.starts_with("-mfpu=") {
        option == AUTOMATIC_FPU || later.any(|word| word == AUTOMATIC_FPU)
    } else if architecture_for(option).is_some() {
        later.any(|word| word.starts_with("-mcpu="))
    } else if let Some(refused) =
        option.strip_prefix("-fno-").filter(|_| translate(option).is_err())
    {
        later.any(|word| word.strip_prefix("-f") == Some(refused))
    } else {
        false
    }
}

/// The `-march` that stands for an `-mcpu` of GCC's which LLVM has no model of.
pub fn architecture_for(option: &str) -> Option<String> {
    let cpu = option.strip_prefix("-mcpu=")?;
    let extensions = match cpu.split_at(cpu.find('+').unwrap_or(cpu.len())) {
        ("generic-armv7-a", extensions) => extensions,
        ("marvell-pj4", "") => "+mp+sec",
        _ => return None,
    };
    Some(format!("-march=armv7-a+fp{extensions}"))
}

/// The options of clang that mean what `option` means to GCC, unless that is `option` itself.
pub fn translate(option: &str) -> Result<Option<Vec<String>>> {
    let (name, value) = option.split_once('=').unwrap_or((option, ""));
    let only = |word: String| Ok(Some(vec![word]));
    // GCC takes these for assembly files too, without a word.
    let quietly =
        |words: &[&str]| Ok(Some(optional(words.iter().map(|it| it.to_string()).collect())));
    let words: &[&str] = match (name, value) {
        ("-march", _) => {
            return Ok(extensions::for_clang(value).map(|it| vec![format!("{name}={it}")]));
        }
        ("-mcpu" | "-mtune", _) if value.contains(".cortex-") => {
            let (pair, extensions) = value.split_at(value.find('+').unwrap_or(value.len()));
            let big_core = pair.split('.').next().unwrap_or(pair);
            return only(format!("{name}={big_core}{extensions}"));
        }
        ("-mhard-float", _) => &["-mfloat-abi=hard"],
        ("-msoft-float", _) => &["-mfloat-abi=soft"],
        ("-mgeneral-regs-only", _) => {
            return quietly(&[
                "-mno-implicit-float",
                "-U__ARM_NEON",
                "-U__ARM_NEON__",
                "-U__ARM_NEON_FP",
            ]);
        }
        ("-mword-relocations", _) => &["-mno-movt"],
        ("-mabort-on-noreturn", _) => &["-Xclang=-mllvm", "-Xclang=-trap-unreachable"],
        ("-mapcs" | "-mapcs-frame" | "-mtpcs-frame", _) => &["-fno-omit-frame-pointer"],
        ("-mtpcs-leaf-frame", _) => &["-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer"],
        ("-mfp16-format", "ieee" | "none")
        | ("-mstructure-size-boundary", "8")
        | (
            "-mno-abort-on-noreturn"
            | "-mno-apcs"
            | "-mno-apcs-frame"
            | "-mno-fdpic"
            | "-mno-fix-cortex-m3-ldrd"
            | "-mno-poke-function-name"
            | "-mno-single-pic-base"
            | "-mno-tpcs-frame"
            | "-mno-tpcs-leaf-frame"
            | "-mno-word-relocations"
            | "-mpic-data-is-text-relative",
            _,
        ) => &[],
        ("-mfp16-format", _) => bail!("{option}: LLVM has only the format 'ieee'"),
        ("-mstructure-size-boundary", _) => {
            bail!("{option}: LLVM lays out structs only as the AAPCS does, with a boundary of 8")
        }
        ("-msingle-pic-base" | "-mpic-register" | "-mno-pic-data-is-text-relative", _) => {
            bail!("{option}: LLVM has no such model; with -frwpi, data is relative to r9")
        }
        ("-mfdpic" | "-mapcs-reentrant" | "-mapcs-stack-check" | "-mpoke-function-name", _) => {
            bail!("{option}: LLVM cannot generate such code")
        }

        ("-Tbss" | "-Tdata" | "-Ttext", _) => return only(format!("-Wl,{option}")),
        ("-flto", _) if value.parse::<u32>().is_ok() => &["-flto"],
        ("-falign-functions" | "-falign-loops", _) if value.contains(':') => {
            return only(option.split(':').next().unwrap_or(option).to_owned());
        }
        ("-falign-loops" | "-fno-align-loops", "") => &[],
        ("-fsingle-precision-constant", _) => &["-Xclang", "-cl-single-precision-constant"],
        ("-fno-single-precision-constant" | "-fno-signaling-nans", _) => &[],
        ("-fstrict-volatile-bitfields", _) => &["-faapcs-bitfield-width"],
        ("-fno-strict-volatile-bitfields", _) => &["-fno-aapcs-bitfield-width"],
        ("-ftree-loop-vectorize", _) => &["-fvectorize"],
        ("-fno-tree-loop-vectorize", _) => &["-fno-vectorize"],
        ("-funroll-all-loops", _) => &["-funroll-loops"],
        ("-fno-unroll-all-loops", _) => &[],
        ("-fstack-reuse", "none" | "named_vars") => {
            return quietly(&["-Xclang=-disable-lifetime-markers"]);
        }
        ("-fno-isolate-erroneous-paths-dereference", _) => &["-fno-delete-null-pointer-checks"],
        ("-fstack-reuse", "all")
        | (
            "-faggressive-loop-optimizations"
            | "-fallocation-dce"
            | "-finline-atomics"
            | "-fisolate-erroneous-paths-dereference"
            | "-ftoplevel-reorder"
            | "-funit-at-a-time",
            _,
        ) => &[],
        ("-fno-toplevel-reorder", _) => {
            bail!("{option}: LLVM cannot keep functions, variables and `asm` in the source's order")
        }
        ("-fno-aggressive-loop-optimizations", _) => {
            bail!("{option}: LLVM always assumes that a loop stays within its arrays")
        }
        ("-fno-allocation-dce", _) => {
            bail!("{option}: LLVM has no such switch; with -fno-builtin, it keeps calls of malloc")
        }
        ("-fno-inline-atomics", _) => bail!("{option}: LLVM inlines all atomics that the CPU has"),
        ("--param", _) if !value.starts_with("ssp-buffer-size=") => &[],
        _ if option.starts_with("-Wa,") => return Ok(for_assembler(option)),
        _ if is_among(name, "-m", WITHOUT_EFFECT) => &[],
        _ if is_among(name, "-f", TUNING.split_whitespace()) => &[],
        _ => return Ok(None),
    };
    Ok(Some(words.iter().map(|word| word.to_string()).collect()))
}

fn is_among<'a>(option: &str, start: &str, names: impl IntoIterator<Item = &'a str>) -> bool {
    let name = option.strip_prefix(start).map(|name| name.strip_prefix("no-").unwrap_or(name));
    name.is_some_and(|name| names.into_iter().any(|known| known == name))
}

/// Leaves out the options of GNU's assembler that say what LLVM's does anyway.
fn for_assembler(list: &str) -> Option<Vec<String>> {
    let is_implied = |option: &&str| ["-mthumb-interwork", "-meabi=5", "-EL"].contains(option);
    let (implied, others): (Vec<_>, Vec<_>) = list.split(',').skip(1).partition(is_implied);
    (!implied.is_empty()).then(|| others.iter().map(|option| format!("-Wa,{option}")).collect())
}
