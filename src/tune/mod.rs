//! Searches for a better pipeline: the experiment loop, its store and its workers.

pub mod best10;
mod inputs;
mod minimise;
mod noise;
pub mod package;
pub mod queue;
pub mod rank;
pub mod reduce;
pub mod session;
pub mod store;
pub mod subject;
pub mod summary;
pub mod verdict;
mod watch;
pub mod worker;
