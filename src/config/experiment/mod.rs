//! An Experiment describes a search for a better pipeline; `docs/tuning.md` describes its file.

mod objective;
mod program;

pub use objective::{Measures, Objective};
pub use program::{Limits, Package, Program, Registry, Target, Workload};
