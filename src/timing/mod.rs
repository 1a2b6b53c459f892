//! The cycle model: cores, caches and energy. It knows nothing of processes.
//!
//! A [`Decoder`] turns machine code into [`Block`]s, once. A [`Cpu`] then times each run of a
//! block, given the addresses that it touched, and adds the cycles to the block's instructions.
//!
//! `bus.rs` divides the model in two: the memory system, which sees addresses, and the pipelines
//! of `engine.rs`, whose work `memo.rs` remembers.
//!
//! ```
//! use cortune::config::board::Board;
//! use cortune::timing::{Code, Cpu, Decoder, Word};
//!
//! let board = Board::for_cpu("cortex-a8")?;
//! let word = |bits| Word { bits, size: 4, has_address: false };
//! // loop: mul r0, r0, r0; b loop
//! let code = Code { address: 0x8000, words: vec![word(0xe0000090), word(0xeafffffd)], ..Code::default() };
//! let mut blocks = [Decoder::new(&board.core)?.decode(&code)];
//! let mut cpu = Cpu::new(&board);
//! for _ in 0..10_000 {
//!     cpu.run(&mut blocks, 0, &[]);
//! }
//! assert_eq!(cpu.cycles() / 10_000, 6);
//! # anyhow::Ok(())
//! ```

mod account;
mod block;
mod branch;
mod bus;
mod cache;
mod cpu;
mod decode;
mod dram;
pub mod energy;
mod engine;
mod front_end;
mod hazards;
mod in_order;
mod memo;
mod memory;
mod neon;
mod op;
mod operands;
mod out_of_order;
mod pipeline;
mod prefetcher;
mod queue;
mod replay;
#[cfg(test)]
mod replay_tests;
mod script;
mod snapshot;
#[cfg(test)]
mod tests;
mod thrift;
mod time;
mod units;

pub use block::{Block, Code, Exit, ExitKind, Timed, Word};
pub use cpu::Cpu;
pub use decode::Decoder;
pub use op::NO_ACCESS;
