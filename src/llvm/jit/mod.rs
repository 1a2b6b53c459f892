//! Reading a program function by function, making versions of them, and linking those with ORC.
//!
//! Nothing here is freed. It is needed until the process ends, or was spoilt by a failure.

mod backend;
mod linker;
mod program;
pub mod view;

pub use backend::Backend;
pub use linker::{Linker, Process};
pub use program::{Block, Body, Program, Shape, Step, Version};
