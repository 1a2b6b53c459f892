//! A function as the register allocator is given it, and the spills that it makes.

use anyhow::Result;
use inkwell::values::AsValueRef;
use serde::Deserialize;

use super::ir::Place;
use super::{Module, shim};

/// Machine code on virtual registers. Its parts refer to each other by index.
#[derive(Debug, Deserialize)]
pub struct Function {
    pub symbol: String,
    pub core: Supply,
    pub neon: Supply,
    pub registers: Vec<Register>,
    pub blocks: Vec<Block>,
    pub loops: Vec<Loop>,
    pub spills: Vec<Spill>,
}

/// The registers that the allocator may use, in words of 32 bits.
#[derive(Debug, Clone, Copy, Deserialize)]
pub struct Supply {
    pub words: usize,
    /// Those that keep their values across a call.
    pub preserved: usize,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Register {
    /// Empty for a temporary of which nothing is known.
    pub name: String,
    pub is_core: bool,
    /// Whether the allocator can compute it anew wherever it is used, as a constant or an address.
    pub is_constant: bool,
    pub words: usize,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Block {
    pub code: Vec<Instruction>,
    pub successors: Vec<usize>,
    /// The compiler's estimate of its runs for each call.
    pub frequency: f64,
}

#[derive(Debug, Deserialize)]
pub struct Instruction {
    pub reads: Vec<usize>,
    pub writes: Vec<usize>,
    pub is_call: bool,
    pub is_copy: bool,
    pub frames: Vec<Place>,
}

#[derive(Debug, Deserialize)]
pub struct Loop {
    pub blocks: Vec<usize>,
    /// Those that are in no inner loop.
    pub own: Vec<usize>,
}

/// An instruction that moves a register to or from the stack.
#[derive(Debug, Deserialize)]
pub struct Spill {
    pub block: usize,
    pub register: usize,
    pub is_reload: bool,
}

impl Module<'_> {
    /// Generates code for these functions of optimised IR, and watches the allocator.
    pub(crate) fn allocate(self, cpu: &str, symbols: &[&str]) -> Result<Vec<Function>> {
        super::initialise();
        let functions = symbols.iter().filter_map(|symbol| self.0.get_function(symbol));
        let wanted: Vec<_> = functions.map(|function| function.as_value_ref()).collect();
        let (module, cpu) = (self.0.as_mut_ptr(), shim::c_string(cpu)?);
        // SAFETY: the module, its functions, the string and the sink outlive the call.
        let described = shim::collect_text(|sink| unsafe {
            shim::cortuneDescribeAllocation(
                module,
                cpu.as_ptr(),
                wanted.as_ptr(),
                wanted.len(),
                sink,
            );
        });
        described.iter().map(|json| Ok(serde_json::from_str(json)?)).collect()
    }
}
