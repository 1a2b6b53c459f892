//! One interface to the emulator, the host and boards.

use anyhow::Result;

use super::machine::Machine;
use super::{Measurement, Output, Run, contained};
use crate::config::board::Board;

/// A place where programs are measured, one at a time.
pub struct Target(Place);

enum Place {
    Emulator(Box<Board>),
    Machine(Box<Machine>),
}

impl Target {
    /// The board itself if its file says how to reach it, or else its model on the emulator.
    ///
    /// A board that cannot be reached gives a [`Vanished`](super::Vanished) error.
    pub fn open(board: &Board) -> Result<Self> {
        Ok(Self(match &board.ssh {
            Some(ssh) => Place::Machine(Machine::open(&board.name, board.mhz, Some(ssh))?.into()),
            None => Place::Emulator(board.clone().into()),
        }))
    }

    /// This machine, for programs that it can run by itself.
    pub fn host() -> Result<Self> {
        Ok(Self(Place::Machine(Machine::host()?.into())))
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        match &self.0 {
            Place::Emulator(board) => &board.name,
            Place::Machine(machine) => &machine.name,
        }
    }

    /// Whether a program that ignores the clock and has one thread always gets the same figures.
    pub fn is_exact(&self) -> bool {
        matches!(self.0, Place::Emulator(_))
    }

    /// Runs a program in a fresh scratch folder, whatever folder and board `run` names. On the
    /// emulator and the host, it can change nothing else.
    ///
    /// All that the program can do wrong is in the [`Output`]; an error is never its fault. After
    /// a [`Vanished`](super::Vanished) error, the next call tries to connect again.
    pub fn measure(&mut self, run: &Run) -> Result<(Output, Measurement)> {
        match &mut self.0 {
            Place::Emulator(board) => contained::emulate(&run.clone().board(Board::clone(board))),
            Place::Machine(machine) => machine.measure(run),
        }
    }
}
