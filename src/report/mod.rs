//! Terminal tables, pages, and files for other tools.

pub mod best10;
pub mod calibration;
pub mod callgrind;
pub(crate) mod diff;
pub mod experiment;
pub(crate) mod explain;
pub(crate) mod exports;
pub mod hardware;
pub mod jit;
pub mod plot;
pub mod profile;
pub mod run;
pub mod search;
pub mod spreadsheet;
pub mod thresholds;
