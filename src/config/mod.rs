//! The shared plain types and their files.

pub mod builtin;
pub mod cache;
pub mod names;
pub mod yaml;
