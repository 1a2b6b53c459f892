//! Runs a program on the emulator, the host or a board, and measures it.
//!
//! ```no_run
//! use cortune::config::board::Board;
//! use cortune::target::Run;
//!
//! let run = Run::new("app").args(["1000"]).board(Board::for_cpu("cortex-a9")?);
//! let (output, measurement) = run.measure()?;
//! assert!(output.ending.is_success());
//! println!("{} modelled cycles", measurement.cycles);
//! # anyhow::Ok(())
//! ```

mod contained;
pub mod debian;
mod elf;
pub mod emulator;
pub(crate) mod helper;
pub(crate) mod launch;
mod libraries;
mod machine;
mod measurement;
pub(crate) mod mirror;
mod place;
pub(crate) mod process;
pub(crate) mod profile;
#[allow(dead_code, reason = "the tracer uses the rest")]
mod protocol;
mod recording;
mod ring;
mod run;
pub(crate) mod sandbox;
mod scratch;
mod semihosting;

#[cfg(test)]
#[path = "tracer/encoding.rs"]
mod tracer_encoding;

pub use crate::config::stays_inside;
pub(crate) use contained::NEGLIGIBLE_NOISE;
pub use elf::check_program;
pub use machine::Vanished;
pub(crate) use machine::{SidePipes, run_with_side_pipes};
pub use measurement::{BlockCost, Ending, Measurement, Output, Source};
pub use place::Target;
pub use profile::sample_profile;
pub use run::Run;
