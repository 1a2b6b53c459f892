//! The passes, options and CPUs that LLVM and the plugin declare.

use std::sync::OnceLock;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::shim;

/// One of the plugin's passes.
#[derive(Debug, Serialize, Deserialize)]
pub struct Pass {
    /// Such as `cortune-prefetch`.
    pub name: String,
    /// What it does.
    pub summary: String,
    /// Whether it runs during code generation.
    pub machine: bool,
    /// Whether results depend on it, so that it is off only where the whole plugin is.
    pub required: bool,
    /// What a pipeline may set.
    pub parameters: Vec<Parameter>,
}

/// An integer setting of a pass.
#[derive(Debug, Serialize, Deserialize)]
pub struct Parameter {
    /// Such as `latency`.
    pub name: String,
    /// The value unless one is set.
    pub default: i64,
    /// The smallest value.
    pub least: i64,
    /// The largest value.
    pub most: i64,
    /// What it means.
    pub help: String,
    /// Whether another value gives up a promise, so that the tuner does not try one unasked.
    pub opt_in: bool,
}

/// What a list of passes runs on.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Scope {
    /// A whole module: any pass will do.
    Module,
    /// One function.
    Function,
}

/// The plugin's passes, ordered by name.
pub fn plugin_passes() -> &'static [Pass] {
    static PASSES: OnceLock<Vec<Pass>> = OnceLock::new();
    PASSES.get_or_init(|| {
        let parse = |json: &String| serde_json::from_str(json).expect("the shim describes a pass");
        list(shim::cortuneListPluginPasses).iter().map(parse).collect()
    })
}

/// Whether the plugin once had such a pass. Stored files may still name it.
pub fn is_retired(name: &str) -> bool {
    list(shim::cortuneListRetiredPasses).iter().any(|retired| retired == name)
}

/// What ends the name of a function that holds another's code for long runs.
pub(super) fn long_suffix() -> &'static str {
    static SUFFIX: OnceLock<String> = OnceLock::new();
    SUFFIX.get_or_init(|| list(shim::cortuneGiveLongSuffix).concat())
}

/// The names of LLVM's own IR passes.
pub fn llvm_passes() -> &'static [String] {
    static NAMES: OnceLock<Vec<String>> = OnceLock::new();
    NAMES.get_or_init(|| list(shim::cortuneListLLVMPasses))
}

/// The names of LLVM's options, ordered.
pub fn options() -> &'static [String] {
    static NAMES: OnceLock<Vec<String>> = OnceLock::new();
    NAMES.get_or_init(|| {
        super::initialise();
        let mut names = list(shim::cortuneListOptions);
        names.sort_unstable();
        names
    })
}

/// Every ARM CPU that LLVM knows.
pub fn cpus() -> Vec<String> {
    list(shim::cortuneListCPUs)
}

/// The features, such as `+neon`, of the best FPU that `cpu` can have.
pub(crate) fn fpu_features(cpu: &str) -> Result<Vec<String>> {
    let cpu = shim::c_string(cpu)?;
    // SAFETY: the string and the sink outlive the call.
    Ok(shim::collect_text(|sink| unsafe { shim::cortuneListFPUFeatures(cpu.as_ptr(), sink) }))
}

/// Checks passes in `opt`'s syntax.
pub fn check_passes(text: &str, scope: Scope) -> Result<()> {
    let text = shim::c_string(text)?;
    let on_functions = (scope == Scope::Function).into();
    // SAFETY: the string and the sink outlive the call.
    shim::check(|errors| unsafe { shim::cortuneCheckPasses(text.as_ptr(), on_functions, errors) })
}

/// Checks the text of a loop's schedule.
pub fn check_schedule(text: &str) -> Result<()> {
    let text = shim::c_string(text)?;
    // SAFETY: the string and the sink outlive the call.
    shim::check(|errors| unsafe { shim::cortuneCheckSchedule(text.as_ptr(), errors) })
}

/// Checks a sample profile in LLVM's text format.
pub fn check_profile(text: &str) -> Result<()> {
    let text = shim::c_string(text)?;
    // SAFETY: the string and the sink outlive the call.
    shim::check(|errors| unsafe { shim::cortuneCheckProfile(text.as_ptr(), errors) })
}

fn list(lister: unsafe extern "C" fn(shim::CortuneSink)) -> Vec<String> {
    // SAFETY: a lister needs only a sink that outlives the call.
    shim::collect_text(|sink| unsafe { lister(sink) })
}
