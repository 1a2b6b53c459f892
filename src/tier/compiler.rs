//! Turns plans into objects. Each thread has a compiler, and so an LLVM context, of its own.

use std::mem::ManuallyDrop;
use std::time::Instant;

use anyhow::Result;

use super::baseline::{self, Blob, Symbols, Variables};
use super::executor::layout::{Array, Processor};
use super::plan::Plan;
use super::statistics::Phases;
use crate::config::tiers::{TIERS, TOP};
use crate::llvm::jit::view::View;
use crate::llvm::jit::{Backend, Program, Shape, Version};
use crate::llvm::{Bytes, Module};

/// Enough after inlining, for code that has been optimised before.
const CLEAN_UP: &str =
    "function(lower-expect,sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg)";

/// What code is compiled from and for.
#[derive(Clone)]
pub struct Source {
    pub bytes: &'static Bytes,
    pub processor: Processor,
    pub triple: String,
    pub cpu: String,
    /// Such as `O3`.
    pub top_level: String,
}

/// What comes from our own generator is ready to be copied; what comes from LLVM must be linked.
pub enum Output<T> {
    Ready(T),
    Object(Vec<u8>),
}

/// After an error it must not be used again.
pub struct Compiler {
    source: Source,
    pub program: Program,
    backends: [Option<Backend>; TIERS],
}

impl Compiler {
    pub fn new(source: Source, program: Program) -> Result<Self> {
        program.set_target(&source.triple)?;
        Ok(Self { source, program, backends: Default::default() })
    }

    pub fn open(source: &Source, is_for_tier_0: bool) -> Result<Self> {
        Self::new(source.clone(), Program::open(source.bytes, is_for_tier_0)?)
    }

    pub fn read(&self, function: usize, phases: &mut Phases) -> Result<Shape> {
        timed(&mut phases.read, || self.program.shape(function))
    }

    /// All variables, for the addresses `starts`. An object has one more, called `symbol`.
    pub fn data(
        &mut self,
        symbol: &str,
        symbols: &mut dyn Symbols,
        starts: [u64; 2],
    ) -> Result<Output<Variables>> {
        using(self.program.data(symbol)?, |module| {
            let own = self
                .source
                .processor
                .has_own_generator()
                .then(|| baseline::place_variables(View::new(module), symbols, starts));
            match own.flatten() {
                Some(variables) => Ok(Output::Ready(variables)),
                None => backend(&mut self.backends, &self.source, 0)?
                    .generate(module, symbol)
                    .map(Output::Object),
            }
        })
    }

    /// `is_final` says which functions can be called without their stub and slot. `deliver` gets
    /// the code before the module is freed, for which the program need not wait.
    pub fn compile(
        &mut self,
        plan: &Plan,
        is_final: &[bool],
        symbols: &mut dyn Symbols,
        mut phases: Phases,
        deliver: impl FnOnce(Output<Blob>, Phases) -> Result<()>,
    ) -> Result<()> {
        let (source, version, tier) = (&self.source, &plan.version, plan.version.tier);
        using(timed(&mut phases.copy, || self.program.build(version))?, |module| {
            if tier == 0 && source.processor.has_own_generator() {
                let own = || baseline::compile(View::new(module), symbols);
                if let Some(blob) = timed(&mut phases.generate, own) {
                    return deliver(Output::Ready(blob), phases);
                }
            }
            let backend = backend(&mut self.backends, source, tier)?;
            if source.processor == Processor::Arm {
                module.retarget(&source.cpu);
            }
            if tier > 0 {
                let passes = match tier {
                    TOP if plan.wants_all_passes || source.processor == Processor::Arm => "",
                    _ => CLEAN_UP,
                };
                timed(&mut phases.optimise, || backend.optimise(module, passes))?;
                Backend::bypass_stubs(module, source.processor.address(Array::Code, 0), is_final);
            }
            let object =
                timed(&mut phases.generate, || backend.generate(module, &symbol(version)))?;
            deliver(Output::Object(object), phases)
        })
    }
}

/// What the version's object calls it.
pub fn symbol(version: &Version) -> String {
    let own = &version.bodies[0];
    format!(".tier{}.{}.{}", version.tier, own.function, own.steps[0].block)
}

fn backend<'a>(
    all: &'a mut [Option<Backend>],
    source: &Source,
    tier: usize,
) -> Result<&'a Backend> {
    let level = ["O0", "O1", &source.top_level][tier];
    Ok(match &mut all[tier] {
        Some(backend) => backend,
        none => none.insert(Backend::new(&source.triple, &source.cpu, level)?),
    })
}

/// Frees `module` afterwards, unless a failure has left it in an unknown state.
fn using<T>(module: Module, work: impl FnOnce(&Module) -> Result<T>) -> Result<T> {
    let module = ManuallyDrop::new(module);
    let result = work(&module)?;
    drop(ManuallyDrop::into_inner(module));
    Ok(result)
}

/// Adds the time that `work` takes to `seconds`.
pub fn timed<T>(seconds: &mut f64, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    *seconds += start.elapsed().as_secs_f64();
    result
}
