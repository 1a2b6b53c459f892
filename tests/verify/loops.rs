//! Random loops, compared with clang at `-O0`.

use anyhow::Result;

use crate::cases::{Selection, Setup, Suite};
use crate::{Options, generator, target_for};

/// Files take turns at these flags. Their number has no factor in common with that of the targets.
const FLAGS: [&str; 7] = ["-O3", "-O3", "-O2", "-O3 -fno-pic", "-O3", "-O3 -g", "-Os"];

/// Random loops
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<usize> {
        let setup = |file| Setup::new(target_for(file), FLAGS[file as usize % FLAGS.len()]);
        let suite =
            Suite { name: "loops", write: generator::loops, includes: &|_| true, setup: &setup };
        suite.run(&self.selection, options)
    }
}
