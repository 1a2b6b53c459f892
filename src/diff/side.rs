//! One side of a comparison: a run that was saved, or one that is made now.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use object::elf::ELFMAG;
use serde::{Deserialize, Serialize};

use crate::config::board::Board;
use crate::config::profile::Profile;
use crate::target::{self, Ending, Run, Target};

/// What the user has named.
pub enum Input {
    Program(PathBuf),
    Saved(Box<Side>),
}

/// The part of a run's JSON that is compared.
#[derive(Serialize, Deserialize)]
pub struct Side {
    #[serde(skip_deserializing)]
    pub name: String,
    pub board: String,
    pub modelled: bool,
    pub ending: Ending,
    pub cycles: u64,
    /// Unknown on a board without counters.
    pub instructions: Option<u64>,
    #[serde(skip_serializing)]
    pub(super) profile: Option<Profile>,
    #[serde(skip_serializing)]
    warnings: Vec<String>,
    /// Unknown for a saved run.
    #[serde(skip)]
    pub(super) stdout: Option<Vec<u8>>,
    #[serde(skip)]
    pub(super) last_words: String,
}

#[derive(Deserialize)]
struct Header {
    format: u32,
}

impl Input {
    /// Reads an executable, or a report whose format is no later than `newest_format`.
    pub fn open(path: &Path, newest_format: u32) -> Result<Self> {
        let name = path.display().to_string();
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|mut file| {
                (&mut file).take(ELFMAG.len() as u64).read_to_end(&mut bytes)?;
                let is_json = bytes.trim_ascii_start().first().is_none_or(|&first| first == b'{');
                if is_json { file.read_to_end(&mut bytes) } else { Ok(0) }
            })
            .with_context(|| format!("cannot read {name}"))?;
        if bytes == ELFMAG {
            return target::check_program(path).map(|()| Self::Program(path.to_owned()));
        }
        let neither =
            || format!("{name} is neither a program nor a report of `cortune run --json`");
        ensure!(bytes.trim_ascii_start().starts_with(b"{"), neither());
        let Header { format } = serde_json::from_slice(&bytes).with_context(neither)?;
        ensure!(format <= newest_format, "{name} has format {format}, which needs a newer Cortune");
        let side: Side = serde_json::from_slice(&bytes).with_context(neither)?;
        Ok(Self::Saved(Box::new(Side { name, ..side })))
    }
}

impl Side {
    /// Profiles `run` on the model of `board`, in a copy of the current folder.
    pub fn measure(name: String, run: Run, board: &Board, has_input: bool) -> Result<Self> {
        let run = run.mirror_current_folder().profile(true);
        let (output, measurement) = Target::open(board)?.measure(&run)?;
        if let Some(denial) = output.denial() {
            bail!("{name}: {denial}");
        }
        let mut warnings = measurement.all_warnings(&board.core.name);
        if measurement.reads_input && !has_input {
            warnings.push("it reads standard input, and got none; name a file with --stdin".into());
        }
        Ok(Self {
            name,
            board: board.name.clone(),
            modelled: true,
            ending: output.ending,
            cycles: measurement.cycles,
            instructions: Some(measurement.instructions),
            profile: measurement.profile,
            warnings,
            last_words: output.last_words(),
            stdout: Some(output.stdout),
        })
    }

    /// What makes the comparison less than it could be.
    pub(super) fn caveats(&self) -> Vec<&str> {
        let mut caveats: Vec<_> = self.warnings.iter().map(String::as_str).collect();
        let Some(profile) = &self.profile else {
            caveats.extend(
                self.modelled
                    .then_some("it was saved without --profile, so only totals are compared"),
            );
            return caveats;
        };
        if profile.functions.first().is_some_and(|hottest| hottest.name.starts_with("sub_")) {
            caveats.push("its hottest function has no symbol, so it is matched by its address");
        } else if profile.lines.is_empty() {
            caveats.push("it was built without -g, so loops are matched by their code alone");
        }
        if profile.loops.iter().any(|found| found.members.is_empty()) {
            caveats.push("it does not say where loops end, so their figures are approximate");
        }
        caveats
    }
}
