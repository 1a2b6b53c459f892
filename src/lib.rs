//! Cortune makes C and C++ run faster on Cortex-A7, A8, A9 and 32-bit A53, with the same results.
//!
//! A module uses only the modules listed after it; `docs/architecture.md` has the whole picture.

pub mod cli;

pub mod report;

pub mod calibrate;

pub mod tune;

mod explain;

mod diff;

pub mod tier;

pub mod search;

pub mod target;

pub mod timing;

pub mod compile;

pub mod config;

pub mod llvm;
