//! A program in bitcode, and the versions that are copied from it.

use std::mem::ManuallyDrop;

use anyhow::Result;

use crate::llvm::module::{Bytes, Module};
use crate::llvm::shim::{self, CortuneList, CortuneNone};

/// A basic block. Blocks are numbered in reverse post-order, and a loop by its header.
#[derive(Debug, Clone, Default)]
pub struct Block {
    /// In instructions.
    pub size: u32,
    pub dominator: Option<usize>,
    /// The innermost loop that holds it.
    pub in_loop: Option<usize>,
    /// The loop around that one.
    pub outer_loop: Option<usize>,
    /// Whether it can run only in its function's own frame.
    pub is_pinned: bool,
    pub successors: Vec<usize>,
    /// One of the program's functions for each direct call.
    pub callees: Vec<usize>,
}

/// What a function looks like.
#[derive(Debug, Clone, Default)]
pub struct Shape {
    pub blocks: Vec<Block>,
    /// Whether it must not be optimised.
    pub is_fixed: bool,
    pub is_inlinable: bool,
    /// Whether it kept in memory what an optimiser would have put in registers.
    pub is_unoptimised: bool,
}

/// What becomes of a block in a version. `llvm-passes/shim/jit/Jit.h` describes the fields.
#[derive(Debug, Clone, Default)]
pub struct Step {
    pub block: usize,
    pub counter: u64,
    pub limit: u64,
    pub site: u32,
    pub part: Vec<u32>,
    pub is_left_out: bool,
    pub weights: Vec<u32>,
    pub bodies: Vec<u32>,
}

impl Step {
    /// In `bodies`, for a call that stays.
    pub const CALL: u32 = CortuneNone;
}

/// A copy of a function, or of a part of one.
#[derive(Debug, Clone)]
pub struct Body {
    pub function: usize,
    pub steps: Vec<Step>,
}

/// Code to compile.
#[derive(Debug, Clone)]
pub struct Version {
    pub tier: usize,
    /// Its blocks, unless it is a whole function.
    pub part: Vec<u32>,
    /// Its own, then those to inline, each after its caller.
    pub bodies: Vec<Body>,
}

/// A program with an LLVM context of its own.
pub struct Program(*mut shim::CortuneProgram);

impl Program {
    /// Reads all but the functions' bodies. The first reader checks each body, and drops what only
    /// an optimiser needs.
    pub fn open(bytes: &'static Bytes, is_first: bool) -> Result<Self> {
        let (name, terminated) = (shim::c_string(bytes.name.as_str())?, &bytes.terminated);
        // SAFETY: the bytes end in a zero and last for ever; the name and the sink outlive the call.
        let open = |errors| unsafe {
            let (data, size) = (terminated.as_ptr().cast(), terminated.len() - 1);
            shim::cortuneOpenProgram(data, size, name.as_ptr(), is_first, errors)
        };
        shim::check(open).map(Self).map_err(|error| bytes.unreadable(&error.to_string()))
    }

    /// Lays out its types as the backend for `triple` will, whatever the file says.
    pub fn set_target(&self, triple: &str) -> Result<()> {
        let triple = shim::c_string(triple)?;
        // SAFETY: the program and the string outlive the call.
        unsafe { shim::cortuneTargetProgram(self.0, triple.as_ptr()) };
        Ok(())
    }

    /// The whole, in which most functions have no body yet.
    pub fn module(&self) -> ManuallyDrop<Module<'_>> {
        // SAFETY: the module is live, and stays the program's.
        unsafe { ManuallyDrop::new(Module::own(shim::cortuneProgramModule(self.0))) }
    }

    /// The names of its functions, and of the symbols that libraries must supply.
    pub fn symbols(&self) -> (Vec<String>, Vec<String>) {
        let mut imports = Vec::new();
        let functions = shim::collect_text(|functions| {
            // SAFETY: the program and the sinks outlive the call.
            imports = shim::collect_text(|imports| unsafe {
                shim::cortuneListProgram(self.0, functions, imports);
            });
        });
        (functions, imports)
    }

    /// Whether anything refers to an import. This reads every function.
    pub fn uses(&self, import: &str) -> bool {
        // SAFETY: the program and the string outlive the call.
        shim::c_string(import)
            .is_ok_and(|it| unsafe { shim::cortuneUsesImport(self.0, it.as_ptr()) })
    }

    /// Reads and checks a function, whose index must be below the count of names.
    pub fn shape(&self, function: usize) -> Result<Shape> {
        let index = |index| (index != CortuneNone).then_some(index as usize);
        // SAFETY: the program is live, and owns the arrays of a shape that it has given.
        unsafe {
            let shape =
                shim::check(|errors| shim::cortuneReadFunction(self.0, function as u32, errors))?;
            let indices = |list: CortuneList| {
                let items = std::slice::from_raw_parts(list.Items, list.Count);
                items.iter().map(|&item| item as usize).collect()
            };
            let blocks = std::slice::from_raw_parts(shape.Blocks, shape.Count).iter();
            let blocks = blocks.map(|block| Block {
                size: block.Size,
                dominator: index(block.Dominator),
                in_loop: index(block.Loop),
                outer_loop: index(block.OuterLoop),
                is_pinned: block.IsPinned,
                successors: indices(block.Successors),
                callees: indices(block.Callees),
            });
            Ok(Shape {
                blocks: blocks.collect(),
                is_fixed: shape.IsFixed,
                is_inlinable: shape.IsInlinable,
                is_unoptimised: shape.IsUnoptimised,
            })
        }
    }

    /// A module with one function. The version must have been planned from this program's shapes.
    pub fn build(&self, version: &Version) -> Result<Module<'_>> {
        let list = |items: &[u32]| CortuneList { Items: items.as_ptr(), Count: items.len() };
        let raw_step = |step: &Step| shim::CortuneStep {
            Block: step.block as u32,
            Counter: step.counter,
            Limit: step.limit,
            Site: step.site,
            Part: list(&step.part),
            IsLeftOut: step.is_left_out,
            Weights: list(&step.weights),
            Bodies: list(&step.bodies),
        };
        let steps: Vec<Vec<_>> =
            version.bodies.iter().map(|body| body.steps.iter().map(raw_step).collect()).collect();
        let bodies = version.bodies.iter().zip(&steps).map(|(body, steps)| shim::CortuneBody {
            Function: body.function as u32,
            Steps: steps.as_ptr(),
            Count: steps.len(),
        });
        let bodies: Vec<_> = bodies.collect();
        let raw = shim::CortuneVersion {
            Tier: version.tier as u32,
            Part: list(&version.part),
            Bodies: bodies.as_ptr(),
            Count: bodies.len(),
        };
        // SAFETY: all arrays outlive the call, and the new module is ours.
        unsafe {
            let module = shim::check(|errors| shim::cortuneBuildVersion(self.0, &raw, errors))?;
            Ok(Module::own(module))
        }
    }

    /// A module with all variables, and one more called `symbol`.
    pub fn data(&self, symbol: &str) -> Result<Module<'_>> {
        let symbol = shim::c_string(symbol)?;
        // SAFETY: the string and the sink outlive the call, and the new module is ours.
        unsafe {
            let build = |errors| shim::cortuneBuildData(self.0, symbol.as_ptr(), errors);
            Ok(Module::own(shim::check(build)?))
        }
    }
}
