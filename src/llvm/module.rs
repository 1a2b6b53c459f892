//! A module of LLVM IR: reading, checking and compiling it.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::Linkage;
use inkwell::values::{AnyValue, FunctionValue};
use llvm_sys::prelude::LLVMModuleRef;

use super::{VERSION, shim};

const CPU_ATTRIBUTE: &str = "target-cpu";
const TUNING_ATTRIBUTE: &str = "tune-cpu";
const FEATURES: &str = "target-features";
/// `llvm-passes/pipeline/Finish.cpp` reads it.
const UNUSED: &str = "cortune-unused";
/// How a file of bitcode starts.
pub const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";

/// What a compilation writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// LLVM bitcode, `.bc`.
    Bitcode,
    /// LLVM IR as text, `.ll`.
    Text,
    /// ARM assembly, `.s`.
    Assembly,
    /// An ELF object, `.o`.
    Object,
}

impl Format {
    /// The format that a file's extension names.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "bc" => Some(Self::Bitcode),
            "ll" => Some(Self::Text),
            "s" => Some(Self::Assembly),
            "o" => Some(Self::Object),
            _ => None,
        }
    }
}

/// A function with a body.
#[derive(Debug)]
pub struct Definition {
    /// Its name for the linker.
    pub symbol: String,
    /// Its C++ name without parameters, or else its symbol.
    pub readable: String,
    /// Whether the body is only for inlining, and the function itself is elsewhere.
    pub is_borrowed: bool,
}

/// How much work a function gets in a draft build.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// The whole pipeline.
    Full,
    /// Code without optimisation.
    Least,
    /// A trap in place of its code.
    Unused,
}

/// The contents of a file of bitcode or textual IR.
pub struct Bytes {
    /// What messages call the file.
    pub name: String,
    /// With the zero at the end that LLVM's parser needs.
    pub(super) terminated: Vec<u8>,
    is_bitcode: bool,
}

impl Bytes {
    /// Refuses what is plainly something else.
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let mut bytes = std::fs::read(path).with_context(|| format!("cannot read {name}"))?;
        ensure!(!bytes.is_empty(), "{name}: the file is empty");
        let is_bitcode = bytes.starts_with(BITCODE_MAGIC) || BITCODE_MAGIC.starts_with(&bytes);
        if is_bitcode {
            check_producer(&bytes).context(name.clone())?;
        } else {
            ensure!(!bytes.contains(&0), "{name}: neither LLVM bitcode nor LLVM IR as text");
            bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec();
        }
        bytes.push(0);
        Ok(Self { name, terminated: bytes, is_bitcode })
    }

    /// Words the complaint of LLVM's reader.
    pub(super) fn unreadable(&self, complaint: &str) -> anyhow::Error {
        let message = first_line(complaint).replacen(" error:", "", 1);
        if !self.is_bitcode {
            return anyhow!(message);
        }
        let cause = message.rsplit_once(&self.name).map_or("", |(_, cause)| cause);
        anyhow!("{}: truncated or damaged bitcode{cause}", self.name)
    }
}

/// A module of LLVM IR.
pub struct Module<'context>(pub(super) inkwell::module::Module<'context>);

impl<'context> Module<'context> {
    /// Reads and verifies bitcode or textual IR for a target that the cores can run.
    pub fn read(context: &'context Context, path: &Path) -> Result<Self> {
        let bytes = Bytes::read(path)?;
        let name = &bytes.name;
        let contents = &bytes.terminated[..bytes.terminated.len() - 1];
        let buffer = MemoryBuffer::create_from_memory_range_copy(contents, name);
        let module = context.create_module_from_ir(buffer);
        let module = Self(module.map_err(|error| bytes.unreadable(&error.to_string_lossy()))?);
        module.check_target(None).context(name.clone())?;
        if let Err(error) = module.0.verify() {
            bail!("{name}: invalid IR: {}", first_line(&error.to_string_lossy()));
        }
        Ok(module)
    }

    /// # Safety
    /// The module must be live, and nothing else may dispose of it.
    pub(super) unsafe fn own(module: LLVMModuleRef) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { inkwell::module::Module::new(module) })
    }

    /// Refuses a module that `cpu` cannot run, or else that no core can.
    pub fn check_target(&self, cpu: Option<&str>) -> Result<()> {
        let cpu = shim::c_string(cpu.unwrap_or_default())?;
        // SAFETY: the module, the name and the sink outlive the call.
        shim::check(|errors| unsafe {
            shim::cortuneCheckTarget(self.0.as_mut_ptr(), cpu.as_ptr(), errors);
        })
    }

    /// Empty if it names no target.
    pub fn triple(&self) -> String {
        self.0.get_triple().as_str().to_string_lossy().into_owned()
    }

    /// The CPU that the first function to name one was compiled for.
    pub fn cpu(&self) -> Option<String> {
        let mut named = self.0.get_functions().filter_map(cpu_of);
        named.find(|cpu| cpu != "generic")
    }

    /// The first ARM architecture that has all the instructions which it may use.
    pub fn architecture(&self) -> &'static str {
        let features = self.0.get_functions().filter_map(|function| attribute(function, FEATURES));
        let is_extended =
            |all: String| all.split(',').any(|it| ["+hwdiv", "+vfp4d16"].contains(&it));
        match ["armv8", "thumbv8"].iter().any(|it| self.triple().starts_with(it)) {
            true => "armv8-a",
            false if features.into_iter().any(is_extended) => "armv7ve",
            false => "armv7-a",
        }
    }

    /// The functions that have a body.
    pub fn definitions(&self) -> Vec<Definition> {
        // SAFETY: the module and the sink outlive the call.
        let names = shim::collect_text(|sink| unsafe {
            shim::cortuneListFunctions(self.0.as_mut_ptr(), sink);
        });
        let describe = |[symbol, readable]: &[String; 2]| {
            let linkage = self.0.get_function(symbol).map(FunctionValue::get_linkage);
            let is_borrowed = linkage == Some(Linkage::AvailableExternally);
            Definition { symbol: symbol.clone(), readable: readable.clone(), is_borrowed }
        };
        names.as_chunks().0.iter().map(describe).collect()
    }

    /// Bitcode in which each function gets only the work that `effort_for` its symbol grants.
    pub fn draft(self, effort_for: impl Fn(&str) -> Effort) -> Vec<u8> {
        let kind = Attribute::get_named_enum_kind_id;
        let place = AttributeLoc::Function;
        for function in self.0.get_functions().filter(|function| function.count_basic_blocks() > 0)
        {
            let effort = effort_for(&function.get_name().to_string_lossy());
            let is_inlined = function.get_enum_attribute(place, kind("alwaysinline")).is_some();
            if effort == Effort::Full || is_inlined {
                continue;
            }
            for name in ["minsize", "optsize", "optdebug"] {
                function.remove_enum_attribute(place, kind(name));
            }
            for name in ["noinline", "optnone"] {
                let attribute = self.0.get_context().create_enum_attribute(kind(name), 0);
                function.add_attribute(place, attribute);
            }
            if effort == Effort::Unused {
                self.set_attribute(function, UNUSED, "");
            }
        }
        self.bitcode()
    }

    /// Bitcode that does not tell where the source file was.
    pub fn nameless_bitcode(self) -> Vec<u8> {
        self.0.set_source_file_name("");
        self.bitcode()
    }

    /// The module as bitcode.
    pub fn bitcode(&self) -> Vec<u8> {
        let buffer = self.0.write_bitcode_to_memory();
        // Bitcode is whole words; inkwell counts a final zero byte too.
        buffer.as_slice().as_chunks::<4>().0.as_flattened().to_vec()
    }

    /// Whether rustc wrote it.
    pub fn is_rust(&self) -> bool {
        let producers = self.0.get_global_metadata("llvm.ident");
        producers.iter().any(|name| name.print_to_string().to_string_lossy().contains("rustc"))
    }

    /// Gives code from rustc the best FPU that `cpu` can have. Rust's ARMv7 targets leave NEON off.
    pub fn give_rust_best_fpu(&self, cpu: &str) -> Result<()> {
        if !self.is_rust() {
            return Ok(());
        }
        let best = super::catalog::fpu_features(cpu)?;
        for function in self.0.get_functions() {
            if let Some(features) =
                attribute(function, FEATURES).filter(|all| !all.contains("+soft-float"))
            {
                self.set_attribute(
                    function,
                    FEATURES,
                    &[&[features], &best[..]].concat().join(","),
                );
            }
        }
        Ok(())
    }

    /// Leaves the tuning of each function to its CPU, whatever `-mtune` said.
    pub fn forget_tuning(&self) {
        for function in self.0.get_functions() {
            function.remove_string_attribute(AttributeLoc::Function, TUNING_ATTRIBUTE);
        }
    }

    /// The CPU that `-mtune` named for the first function that has one.
    pub fn tuning(&self) -> Option<String> {
        self.0.get_functions().find_map(|function| attribute(function, TUNING_ATTRIBUTE))
    }

    fn set_attribute(&self, function: FunctionValue, name: &str, value: &str) {
        let attribute = self.0.get_context().create_string_attribute(name, value);
        function.add_attribute(AttributeLoc::Function, attribute);
    }

    /// Compiles for `cpu` at `level` (such as `O3`), under the process's LLVM options and
    /// perhaps a sample profile.
    pub fn compile(
        self,
        cpu: &str,
        level: &str,
        profile: Option<&Path>,
        format: Format,
    ) -> Result<Vec<u8>> {
        super::initialise();
        self.retarget(cpu);
        let (cpu, level) = (shim::c_string(cpu)?, shim::c_string(level)?);
        let profile = shim::c_string(profile.unwrap_or(Path::new("")).as_os_str().as_bytes())?;
        let format = match format {
            Format::Bitcode => shim::CortuneFormat_CortuneBitcode,
            Format::Text => shim::CortuneFormat_CortuneText,
            Format::Assembly => shim::CortuneFormat_CortuneAssembly,
            Format::Object => shim::CortuneFormat_CortuneObject,
        };
        let module = self.0.as_mut_ptr();
        let mut output = Vec::new();
        shim::check(|errors| {
            // SAFETY: the module, the strings and the sinks outlive the call.
            output = shim::collect(|sink| unsafe {
                shim::cortuneCompile(
                    module,
                    cpu.as_ptr(),
                    level.as_ptr(),
                    profile.as_ptr(),
                    format,
                    sink,
                    errors,
                );
            });
        })?;
        Ok(output.concat())
    }

    /// Changes the CPU of each function. Its features stay, as they say which FPU the chip has,
    /// except for those that only the former CPU implies.
    pub fn retarget(&self, cpu: &str) {
        for function in self.0.get_functions().filter(|function| function.count_basic_blocks() > 0)
        {
            let former = cpu_of(function);
            if former.as_deref() == Some(cpu) {
                continue;
            }
            self.set_attribute(function, CPU_ATTRIBUTE, cpu);
            let Some(features) = attribute(function, FEATURES) else { continue };
            let was_generic = former.is_none_or(|former| former == "generic");
            let mut kept: Vec<_> =
                features.split(',').filter(|name| was_generic || !is_extension(name)).collect();
            // The CPU's name would bring sixteen more registers than a small FPU has.
            if kept.contains(&"-neon") && !kept.contains(&"+d32") && !kept.contains(&"+neon") {
                kept.push("-d32");
            }
            self.set_attribute(function, FEATURES, &kept.join(","));
        }
    }
}

/// Whether a feature turns on instructions that some ARMv7-A cores lack, whatever their FPU.
fn is_extension(feature: &str) -> bool {
    ["+hwdiv", "+hwdiv-arm", "+mp", "+virtualization", "+fp16"].contains(&feature)
        || feature.starts_with("+vfp4")
}

fn cpu_of(function: FunctionValue) -> Option<String> {
    attribute(function, CPU_ATTRIBUTE)
}

fn attribute(function: FunctionValue, name: &str) -> Option<String> {
    let attribute = function.get_string_attribute(AttributeLoc::Function, name)?;
    Some(attribute.get_string_value().to_string_lossy().into_owned())
}

/// LLVM reads older bitcode faithfully, but may misread newer bitcode without noticing.
fn check_producer(bitcode: &[u8]) -> Result<()> {
    // SAFETY: the bytes and the sink outlive the call.
    let producer = shim::collect_text(|sink| unsafe {
        shim::cortuneGetProducer(bitcode.as_ptr().cast(), bitcode.len(), sink);
    })
    .concat();
    let major =
        producer.strip_prefix("LLVM").and_then(|rest| rest.split('.').next()?.parse::<u32>().ok());
    ensure!(
        major.is_none_or(|major| major <= VERSION),
        "bitcode from a newer LLVM ({producer}); Cortune reads up to LLVM {VERSION}"
    );
    Ok(())
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}
