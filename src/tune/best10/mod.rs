//! Learns ten pipelines that together suit most programs, and tries them on one.
//!
//! The idea is Purini and Jain's; `docs/best10.md` has the method. Searching, building, running and
//! remembering are all the tuner's.

pub mod apply;
mod merge;
mod mix;
mod select;
pub mod study;
pub mod train;
