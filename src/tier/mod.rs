//! Tiered execution of bitcode. `docs/jit.md` describes the tiers and the thresholds.
//!
//! The program runs in another process, the executor. Here, one thread compiles each function
//! quickly when it is first called, and a second optimises what the counters show to be hot.

mod baseline;
mod compiler;
mod engine;
mod executor;
mod flow;
mod gauge;
mod guesses;
mod heat;
mod image;
mod ledger;
mod optimiser;
mod options;
mod plan;
mod queue;
mod scout;
mod session;
pub mod statistics;
mod target;
pub mod threshold;

pub use options::Options;
pub use session::run;
