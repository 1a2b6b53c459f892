//! Fills in what a command line leaves open of the CPU, its FPU and the tuning.

use anyhow::{Result, ensure};

use super::arguments::Arguments;
use super::{DEFAULT_CPU, extensions};
use crate::config::names;
use crate::llvm;

/// Names of ARMv7-A in `-march` and in triples, after `arm` or `thumb`. A bare `arm` is ours too.
const V7A: [&str; 6] = ["", "v7", "v7a", "v7-a", "v7l", "v7hl"];
const GENERIC: &str = "generic";
/// The attribute that lets `cortune-thumb` choose a function's instruction set.
const ANY_SET: &str = "cortune-any-set";

/// The processor as the user's flags describe it.
pub struct Processor<'a> {
    arguments: &'a Arguments,
    /// From `-march` or else from `--target`, without extensions.
    architecture: &'a str,
    cpu: Option<String>,
    /// Those of `-march` and `-mcpu`, such as `nosimd`.
    extensions: Vec<&'a str>,
}

impl<'a> Processor<'a> {
    pub fn of(arguments: &'a Arguments) -> Self {
        let mut extensions = Vec::new();
        let [architecture, cpu] = ["-march=", "-mcpu="].map(|option| {
            let mut parts = arguments.value(&[option])?.split('+');
            let name = parts.next();
            extensions.extend(parts);
            name
        });
        let architecture = architecture.unwrap_or(target_architecture(arguments));
        Self { arguments, architecture, cpu: cpu.map(str::to_lowercase), extensions }
    }

    pub fn check(&self) -> Result<()> {
        let cpu = self.cpu.as_deref().unwrap_or(DEFAULT_CPU);
        let is_known = [GENERIC, "native", "help"].contains(&cpu) || is_known(cpu);
        ensure!(is_known, names::unknown("CPU", cpu, super::cores()));
        Ok(())
    }

    /// The CPU whose timings and pipeline count.
    pub fn tuning(&self) -> String {
        self.named_tuning().or(self.cpu.clone()).unwrap_or(DEFAULT_CPU.to_owned())
    }

    pub fn is_little_endian_arm(&self) -> bool {
        let is_ours = |version: &str| !version.contains("eb") && !version.starts_with("64");
        version_of(target_architecture(self.arguments)).is_some_and(is_ours)
            && !self.arguments.has("-mbig-endian")
    }

    /// Whether it is of the A profile, from ARMv7 on.
    pub fn is_for_applications(&self) -> bool {
        let is_later = |version| ["v7ve", "v8", "v8a", "v8-a"].contains(&version);
        match self.cpu.as_deref().filter(|cpu| *cpu != GENERIC) {
            Some(cpu) => cpu.starts_with("cortex-a"),
            None => self.is_v7a() || version_of(self.architecture).is_some_and(is_later),
        }
    }

    /// Flags for clang, to go before the user's.
    pub fn flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        if self.cpu.is_none() && self.is_v7a() {
            flags.push(format!("-mcpu={DEFAULT_CPU}"));
        }
        flags.extend(self.fpu().map(|fpu| format!("-mfpu={fpu}")));
        for feature in self.extensions.iter().filter_map(|it| extensions::feature(it)) {
            for tool in ["-Xclang", "-Xclangas"] {
                flags.extend([tool, "-target-feature", tool, feature].map(String::from));
            }
        }
        // For 32-bit ARM clang takes -mtune and drops it.
        if let Some(cpu) = self.named_tuning().filter(|_| self.is_little_endian_arm()) {
            flags.extend(["-Xclang", "-tune-cpu", "-Xclang", &cpu].map(String::from));
        }
        if self.leaves_instruction_set_open() {
            flags.extend(
                ["-Xclang", "-default-function-attr", "-Xclang", ANY_SET].map(String::from),
            );
        }
        flags
    }

    /// The same for GCC, which picks its libraries by them. Nothing if only the triple names an
    /// architecture that is not ours.
    pub fn flags_for_gcc(&self) -> Option<Vec<String>> {
        let arguments = self.arguments;
        let is_v8 = matches!(version_of(self.architecture), Some("v8" | "v8a"));
        let mut flags = vec![match (arguments.value(&["-march="]), arguments.value(&["-mcpu="])) {
            (Some(architecture), _) => format!("-march={architecture}"),
            (None, Some(cpu)) if cpu != GENERIC => format!("-mcpu={}", cpu.to_lowercase()),
            _ if self.is_v7a() => format!("-mcpu={DEFAULT_CPU}"),
            _ if is_v8 => "-march=armv8-a+simd".to_owned(),
            _ => return None,
        }];
        let fpu = arguments.value(&["-mfpu="]).or(self.fpu());
        flags.extend(fpu.filter(|fpu| *fpu != "none").map(|fpu| format!("-mfpu={fpu}")));
        let is_hard = arguments.target().is_some_and(|triple| triple.ends_with("hf"));
        let abi = arguments.float_abi().unwrap_or(if is_hard { "hard" } else { "soft" });
        flags.push(format!("-mfloat-abi={abi}"));
        // GCC does not infer this from a CPU that has no other set.
        let is_micro = flags[0].contains("cortex-m") || flags[0].contains("-m.");
        flags.extend((is_micro || flags[0].ends_with("-m")).then(|| "-mthumb".to_owned()));
        Some(flags)
    }

    /// A triple names an instruction set too, and code without a system may start up in one.
    fn leaves_instruction_set_open(&self) -> bool {
        let deciding = ["-marm", "-mthumb", "-mno-thumb", "-ffreestanding"];
        // Optimised bitcode may be inlined again, which two sets would hinder.
        let is_early = self.arguments.has("-emit-llvm")
            && !self.arguments.has("-Xclang=-disable-llvm-passes")
            && !self.arguments.has_final_bitcode;
        !is_early
            && !deciding.iter().any(|flag| self.arguments.has(flag))
            && self.arguments.target().is_none()
    }

    /// Like clang, this overlooks names such as `native` and GCC's `generic-armv7-a`.
    fn named_tuning(&self) -> Option<String> {
        self.arguments.value(&["-mtune="]).map(str::to_lowercase).filter(|cpu| is_known(cpu))
    }

    fn is_v7a(&self) -> bool {
        version_of(self.architecture).is_some_and(|version| V7A.contains(&version))
    }

    /// The FPU, where clang's own choice would not do. For a named CPU, that is its best.
    fn fpu(&self) -> Option<&'static str> {
        let has = |extension| self.extensions.contains(&extension);
        let is_named = self.cpu.as_ref().is_some_and(|cpu| cpu != GENERIC);
        if self.arguments.float_abi() == Some("soft") {
            return None;
        }
        if let Some(fpu) = self.arguments.value(&["-march="]).and_then(extensions::fpu) {
            return Some(fpu).filter(|_| !has("nofp.dp"));
        }
        if is_named || has("nofp") || has("nofp.dp") {
            return None;
        }
        // As in GCC, +fp alone means the smallest FPU of the architecture.
        let is_small = has("nosimd") || (has("fp") || has("fp.dp")) && !has("simd");
        match version_of(self.architecture)? {
            "v7ve" => Some(if is_small { "vfpv4-d16" } else { "neon-vfpv4" }),
            _ if self.is_v7a() => Some(if is_small { "vfpv3-d16" } else { "neon" }),
            _ => None,
        }
    }
}

fn target_architecture(arguments: &Arguments) -> &str {
    let triple = arguments.target().unwrap_or(super::toolchain::TRIPLE);
    triple.split('-').next().unwrap_or_default()
}

fn version_of(architecture: &str) -> Option<&str> {
    architecture.strip_prefix("arm").or(architecture.strip_prefix("thumb"))
}

fn is_known(cpu: &str) -> bool {
    llvm::cpus().iter().any(|known| known == cpu)
}
