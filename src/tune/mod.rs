//! Searches for a better pipeline: the experiment loop, its store and its workers.

pub mod summary;
pub mod worker;
