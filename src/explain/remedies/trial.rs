//! Builds and runs one candidate, and holds it against the program as it is.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Result, ensure};
use object::{Object, ObjectSection, SectionKind};
use serde::Serialize;

use super::candidate::{Candidate, Family};
use crate::config::profile::Profile;
use crate::explain::build::Builds;
use crate::explain::runs::{Baseline, Runs};
use crate::target::{Ending, Output};

/// A trial is stopped after so many instructions for each cycle of the baseline.
const HOPELESS: u64 = 3;

/// How a run's streams, files and exit status compare with the baseline's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Sameness {
    Same,
    Changed,
    /// The program writes nothing.
    Silent,
    /// They differ, but so do those of two runs of the baseline.
    Unsteady,
}

#[derive(Debug, Clone)]
pub struct Measured {
    pub cycles: u64,
    pub noise: f64,
    /// The cycles of each function, by its name in the profile.
    pub functions: HashMap<String, u64>,
    pub output: Sameness,
}

impl Measured {
    pub fn new(cycles: u64, noise: f64, profile: &Profile, output: Sameness) -> Self {
        let mut functions = HashMap::<_, u64>::new();
        for function in &profile.functions {
            *functions.entry(function.name.clone()).or_default() += function.cost.cycles;
        }
        Self { cycles, noise, functions, output }
    }
}

pub struct Trial {
    pub candidate: Candidate,
    /// The candidate's words, with the functions that it changed.
    pub words: String,
    /// An error if it failed to build or to run, or assumed what is untrue.
    pub outcome: Result<Measured>,
}

impl Trial {
    pub fn measured(&self) -> Option<&Measured> {
        self.outcome.as_ref().ok()
    }
}

pub struct Bench<'a> {
    pub builds: &'a Builds<'a>,
    pub runs: &'a Runs<'a>,
    pub baseline: &'a Baseline,
    pub before: Measured,
    /// Whether a test of overlap has failed in the baseline's run, which speaks against `restrict`.
    pub has_overlap: bool,
    /// Whether a second run of the baseline gave another output, once that was asked.
    pub is_unsteady: OnceLock<bool>,
}

impl Bench<'_> {
    pub fn try_out(&self, candidate: &Candidate) -> Trial {
        let mut changed = Vec::from_iter(candidate.change.routines().map(|it| it.1.clone()));
        let mut attempt = || {
            let folder = tempfile::tempdir_in(self.builds.scratch())?;
            let (program, functions) = candidate.change.build(self.builds, folder.path())?;
            ensure!(
                !functions.is_empty() || !candidate.is_assumption(),
                "there is no such parameter"
            );
            changed.retain(|symbol| functions.contains(symbol));
            let measured = self.measure(&program, candidate)?;
            let is_untrue = measured.output == Sameness::Changed && candidate.is_assumption();
            ensure!(!is_untrue, "the output changed, so what it assumes is untrue");
            let is_doubtful = self.has_overlap && candidate.restricts();
            ensure!(
                !is_doubtful || measured.output == Sameness::Same,
                "a test of overlap failed, and no equal output shows that `restrict` holds"
            );
            Ok(measured)
        };
        let outcome = attempt();
        Trial { candidate: candidate.clone(), words: candidate.naming(&changed), outcome }
    }

    fn measure(&self, program: &Path, candidate: &Candidate) -> Result<Measured> {
        if loaded_bytes(program)? == loaded_bytes(&self.baseline.program)? {
            return Ok(self.before.clone());
        }
        let limit =
            (candidate.family != Family::WorstCase).then_some(HOPELESS * self.before.cycles);
        let (output, measurement) = self.runs.measure(program, limit)?;
        let Baseline { output: expected, .. } = self.baseline;
        // A program that gives up has not done the same work. A status may be a checksum, though.
        let has_finished = matches!(output.ending, Ending::Exit(_))
            && (output.ending.is_success() || !expected.ending.is_success());
        ensure!(has_finished && output.denied.is_empty(), output.account());
        let sameness = match output == *expected {
            true if is_silent(expected) => Sameness::Silent,
            true => Sameness::Same,
            false if self.is_unsteady() => Sameness::Unsteady,
            false => Sameness::Changed,
        };
        let (cycles, noise) = (measurement.cycles, measurement.noise);
        Ok(Measured::new(cycles, noise, &measurement.profile.unwrap_or_default(), sameness))
    }

    fn is_unsteady(&self) -> bool {
        let Baseline { program, output, measurement } = self.baseline;
        let differs = || self.runs.measure(program, None).is_ok_and(|(again, _)| again != *output);
        measurement.may_vary && *self.is_unsteady.get_or_init(differs)
    }
}

fn is_silent(output: &Output) -> bool {
    let Output { ending, stdout, stderr, files, .. } = output;
    ending.is_success() && stdout.is_empty() && stderr.is_empty() && files.is_empty()
}

/// A program's code and data with their addresses, without its debug information.
fn loaded_bytes(program: &Path) -> Result<Vec<(u64, Vec<u8>)>> {
    use SectionKind::{Data, ReadOnlyData, ReadOnlyString, Text, UninitializedData};
    let bytes = fs::read(program)?;
    let file = object::File::parse(&*bytes)?;
    let kinds = [Text, Data, ReadOnlyData, ReadOnlyString, UninitializedData];
    let loaded = file.sections().filter(|section| kinds.contains(&section.kind()));
    loaded.map(|section| Ok((section.address(), section.data()?.to_vec()))).collect()
}
