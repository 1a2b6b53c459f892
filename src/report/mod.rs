//! Terminal tables and files for other tools.

pub mod callgrind;
pub mod hardware;
pub mod profile;
pub mod run;
