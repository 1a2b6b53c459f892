//! Optimises modules and generates their code, again and again at one level.

use anyhow::Result;

use crate::llvm::{Module, shim};

/// After an error, neither it nor the module may be used or dropped.
pub struct Backend(*mut shim::CortuneBackend);

impl Backend {
    /// `level` is such as `O2`.
    pub fn new(triple: &str, cpu: &str, level: &str) -> Result<Self> {
        crate::llvm::initialise_for(triple);
        let [triple, cpu, level] = [triple, cpu, level].map(shim::c_string);
        let (triple, cpu, level) = (triple?, cpu?, level?);
        // SAFETY: the strings outlive the call.
        Ok(Self(unsafe {
            shim::cortuneCreateBackend(triple.as_ptr(), cpu.as_ptr(), level.as_ptr())
        }))
    }

    /// Runs `passes`, or without any the level's pipeline.
    pub fn optimise(&self, module: &Module, passes: &str) -> Result<()> {
        let passes = shim::c_string(passes)?;
        // SAFETY: the backend, the module, the string and the sink outlive the call.
        shim::check(|errors| unsafe {
            shim::cortuneOptimiseVersion(self.0, module.0.as_mut_ptr(), passes.as_ptr(), errors);
        })
    }

    /// Makes calls go straight to final code, or else through the array at `slots`. `is_final`
    /// has an entry for each of the program's functions.
    pub fn bypass_stubs(module: &Module, slots: u64, is_final: &[bool]) {
        // SAFETY: the module and the array outlive the call.
        unsafe { shim::cortuneBypassStubs(module.0.as_mut_ptr(), slots, is_final.as_ptr()) };
    }

    /// An object in which the module's function is called `symbol`.
    pub fn generate(&self, module: &Module, symbol: &str) -> Result<Vec<u8>> {
        let (module, symbol) = (module.0.as_mut_ptr(), shim::c_string(symbol)?);
        // SAFETY: the backend, the module, the string and the sinks outlive the call.
        let generate = |errors| unsafe {
            shim::collect(|object| {
                shim::cortuneGenerateVersion(self.0, module, symbol.as_ptr(), object, errors);
            })
        };
        Ok(shim::check(generate)?.concat())
    }
}
