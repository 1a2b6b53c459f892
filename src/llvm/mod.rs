//! inkwell and the C++ shim behind safe types.

mod assume;
mod catalog;
pub mod disassembler;
pub(crate) mod headers;
pub(crate) mod ir;
pub(crate) mod jit;
pub(crate) mod machine;
mod module;
mod process;
pub(crate) mod remarks;
mod shim;
pub(crate) mod symbols;

pub(crate) use catalog::fpu_features;
pub use catalog::{
    Parameter, Pass, Scope, check_passes, check_profile, check_schedule, cpus, is_retired,
    llvm_passes, options, plugin_passes,
};
pub use module::{BITCODE_MAGIC, Bytes, Definition, Effort, Format, Module};
pub use process::{check_option, exit_on_failure, expand_response_file, set_option};

/// The major version of the LLVM that Cortune is built on.
pub const VERSION: u32 = 22;

/// Makes LLVM's ARM target known. Later calls do nothing.
pub fn initialise() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| inkwell::targets::Target::initialize_arm(&Default::default()));
}

/// Makes the target of `triple` known, which is ARM or x86-64.
fn initialise_for(triple: &str) {
    static X86: std::sync::Once = std::sync::Once::new();
    if triple.starts_with("x86_64") {
        X86.call_once(|| inkwell::targets::Target::initialize_x86(&Default::default()));
    } else {
        initialise();
    }
}
