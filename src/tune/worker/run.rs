//! Runs a candidate on its workloads and checks what it writes.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::child::comes_from_outside;
use super::image::Image;
use super::{Failure, FailureKind, Habits, Outcome, RunRecord, Setup};
use crate::config::board::Board;
use crate::config::experiment::{self, Limits, Measures, Workload};
use crate::config::profile::Profile;
use crate::config::{cache, stays_inside};
use crate::target::{Ending, Measurement, NEGLIGIBLE_NOISE, Output, Run, Source, Target, debian};
use crate::timing::energy::Energy;

/// What every candidate's file is called. The program can see it.
pub const PROGRAM_NAME: &str = "program";
/// On hardware, even the shortest workload may take this much longer than the baseline's.
const SLACK_SECONDS: f64 = 2.0;
/// In a workload's `outputs`, standard output, which is checked anyway.
const STANDARD_OUTPUT: &str = "-";
const MOST_FILES_NAMED: usize = 5;
/// The runs of a candidate on the emulator, where the baseline's counts do not repeat.
const NOISY_RUNS: u32 = 3;
/// What a program may well write to on a board, and is no file.
const DEVICE_FOLDERS: [&str; 3] = ["/dev", "/proc", "/sys"];
pub const EXECUTABLE: u32 = 0o755;

/// What is known before a candidate runs. Lists have an item for each workload.
#[derive(Clone, Copy, Default)]
pub struct Known<'a> {
    pub baseline: Option<&'a [RunRecord]>,
    /// On hardware, the weighted cycles above which it is not worth repeating.
    pub to_beat: Option<f64>,
    /// On hardware, what the emulator has seen.
    pub rehearsed: &'a [Habits],
}

pub struct Runner {
    target: Target,
    board: Board,
    limits: Limits,
    program: PathBuf,
}

impl Runner {
    pub fn new(setup: &Setup, place: &experiment::Target, folder: &Path) -> Result<Self> {
        let mut board = Board::load(&setup.board)?;
        board.ssh = None;
        let target = match place {
            experiment::Target::Emulator => Target::open(&board)?,
            experiment::Target::Host => Target::host()?,
            experiment::Target::Board(path) => {
                let machine = Board::load(path)?;
                ensure!(machine.ssh.is_some(), "the board {} has no 'ssh' key", path.display());
                Target::open(&machine)?
            }
        };
        Ok(Self { target, board, limits: setup.limits, program: folder.join(PROGRAM_NAME) })
    }

    /// Runs each workload. An error that is the candidate's fault is a [`Failure`].
    pub fn run(
        &mut self,
        executable: &[u8],
        workloads: &[Workload],
        known: Known,
    ) -> Result<Outcome> {
        self.run_all(executable, workloads, known, None)
    }

    /// Runs each workload only to see what it reads and writes. It may need a board to succeed.
    pub fn rehearse(&mut self, executable: &[u8], workloads: &[Workload]) -> Result<Vec<Habits>> {
        self.load(executable)?;
        let mut all = Vec::new();
        for (index, workload) in workloads.iter().enumerate() {
            let run = self.describe(workload, None)?.fetch_all(true).runs(1);
            let (mut output, measurement) = self.target.measure(&run)?;
            output.denied.retain(|path| !DEVICE_FOLDERS.iter().any(|it| path.starts_with(it)));
            if let Some(reason) = why_unchecked(&output, &measurement, workload) {
                bail!(Failure { workload: Some(index), ..wrong(reason) });
            }
            all.push(self.habits(&output, &measurement));
        }
        Ok(all)
    }

    fn habits(&self, output: &Output, measurement: &Measurement) -> Habits {
        Habits {
            elsewhere: output.files.keys().filter(|name| !stays_inside(name)).cloned().collect(),
            reads_input: measurement.reads_input,
            may_vary: measurement.may_vary,
            noise: measurement.noise,
            warnings: measurement.all_warnings(&self.board.core.name),
        }
    }

    /// Like [`Self::run`], and gives a profile of each workload too.
    pub fn run_profiled(
        &mut self,
        executable: &[u8],
        workloads: &[Workload],
    ) -> Result<(Outcome, Vec<Profile>)> {
        let mut profiles = Vec::new();
        let outcome = self.run_all(executable, workloads, Known::default(), Some(&mut profiles))?;
        Ok((outcome, profiles))
    }

    fn run_all(
        &mut self,
        executable: &[u8],
        workloads: &[Workload],
        Known { baseline, to_beat, rehearsed }: Known,
        mut profiles: Option<&mut Vec<Profile>>,
    ) -> Result<Outcome> {
        let is_comparable = baseline.is_none_or(|runs| runs.len() == workloads.len());
        ensure!(is_comparable, "the baseline has run other workloads");
        let image = Image::parse(executable)?;
        self.load(executable)?;

        let zero = Some(0.0);
        let size = Some(image.size() as f64);
        let mut measures =
            Measures { cycles: zero, instructions: zero, time: zero, energy: zero, size };
        let (mut runs, mut blocks) = (Vec::new(), BTreeMap::<u32, (f64, f64)>::new());
        for (index, workload) in workloads.iter().enumerate() {
            let baseline = baseline.map(|runs| &runs[index]);
            let mut run = self.describe(workload, baseline)?.profile(profiles.is_some());
            let rehearsed = rehearsed.get(index);
            if let Some(habits) = rehearsed {
                run = run.writes_elsewhere(habits.elsewhere.clone());
            }
            if let Some(rival) = to_beat.zip(measures.cycles).map(|(rival, spent)| rival - spent) {
                run = run.to_beat((rival / workload.weight) as u64);
            }
            let (mut record, measurement) =
                self.measure(&run, workload, baseline).map_err(|error| {
                    match error.downcast::<Failure>() {
                        Ok(failure) => Failure { workload: Some(index), ..failure }.into(),
                        Err(error) => error,
                    }
                })?;
            self.add(&mut measures, &measurement, workload.weight);
            for block in &measurement.blocks {
                let (cycles, instructions) = blocks.entry(block.offset).or_default();
                *cycles += block.cycles as f64 * workload.weight;
                *instructions += block.instructions as f64 * workload.weight;
            }
            if let Some(Habits { elsewhere, reads_input, .. }) = rehearsed.cloned() {
                record.habits = Habits { elsewhere, reads_input, ..record.habits };
            }
            runs.push(record);
            if let Some(profiles) = &mut profiles {
                profiles.push(measurement.profile.unwrap_or_default());
            }
        }
        Ok(Outcome { measures, functions: image.function_costs(&blocks), runs })
    }

    /// Makes `executable` the program that [`Self::describe`] names.
    fn load(&self, executable: &[u8]) -> Result<()> {
        // Overwriting would make ext4 flush the file to disk.
        _ = fs::remove_file(&self.program);
        fs::write(&self.program, executable)
            .and_then(|()| fs::set_permissions(&self.program, Permissions::from_mode(EXECUTABLE)))
            .with_context(|| format!("cannot write {}", self.program.display()))
    }

    fn describe(&self, workload: &Workload, baseline: Option<&RunRecord>) -> Result<Run> {
        let limits = &self.limits;
        let mut run = Run::new(&self.program)
            .args(&workload.args)
            .memory_limit(limits.memory_mib.saturating_mul(1 << 20))
            .output_limit(limits.output_mib.saturating_mul(1 << 20));
        let mut seconds = limits.run_seconds;
        match baseline {
            Some(baseline) if self.target.is_exact() => {
                let runs = if baseline.habits.noise < NEGLIGIBLE_NOISE { 1 } else { NOISY_RUNS };
                run = run.instruction_limit(self.most_instructions(baseline)).runs(runs);
            }
            Some(baseline) => {
                seconds = seconds.min(baseline.seconds * limits.slowdown + SLACK_SECONDS);
            }
            None => {}
        }
        run = run.time_limit(Duration::try_from_secs_f64(seconds)?);
        for (name, value) in &workload.env {
            run = run.env(name, value);
        }
        for input in &workload.inputs {
            run = run.send(input, input.file_name().unwrap_or_default());
        }
        if let Some(path) = &workload.stdin {
            run = run.stdin(read(path)?);
        }
        Ok(named_files(workload).fold(run.fetch_all(workload.outputs.is_empty()), Run::fetch))
    }

    /// Makes one run, and checks it.
    fn measure(
        &mut self,
        run: &Run,
        workload: &Workload,
        baseline: Option<&RunRecord>,
    ) -> Result<(RunRecord, Measurement)> {
        let (mut output, mut measurement) = self.target.measure(run)?;
        if matches!(output.ending, Ending::Signal(signal) if comes_from_outside(signal.into())) {
            (output, measurement) = self.target.measure(run)?;
        }
        // The emulator looks at its limit only now and then, but the verdict must be repeatable.
        let most = baseline.filter(|_| self.target.is_exact()).map(|it| self.most_instructions(it));
        if most.is_some_and(|most| measurement.instructions > most) {
            output.ending = Ending::InstructionLimit;
        }
        if let Some(reason) = why_unchecked(&output, &measurement, workload) {
            bail!(wrong(reason));
        }
        check_ending(&output, workload)?;
        let record = RunRecord {
            output: digest(&output, workload)?,
            is_silent: output.stdout.is_empty() && output.files.values().all(Vec::is_empty),
            instructions: measurement.instructions,
            seconds: measurement.seconds,
            habits: self.habits(&output, &measurement),
        };
        if let Some(path) = &workload.expected
            && !same_lines(&read(path)?, &output.stdout)
        {
            bail!(wrong(format!("its output differs from {}", path.display())));
        }
        if baseline.is_some_and(|baseline| baseline.output != record.output) {
            let files = output.files.keys().take(MOST_FILES_NAMED);
            let files: String = files.map(|name| format!(" or {}", name.display())).collect();
            bail!(wrong(format!("its output{files} differs from the baseline's")));
        }
        Ok((record, measurement))
    }

    fn most_instructions(&self, baseline: &RunRecord) -> u64 {
        (baseline.instructions as f64 * self.limits.slowdown) as u64
    }

    fn add(&self, sums: &mut Measures, measurement: &Measurement, weight: f64) {
        let add = |sum: &mut Option<f64>, part: Option<f64>| {
            *sum = sum.zip(part).map(|(sum, part)| sum + part * weight);
        };
        let is_counted = measurement.source != Source::Clock;
        let is_modelled = measurement.source == Source::Model;
        let energy = || Energy::estimate(measurement, &self.board).nominal.energy;
        add(&mut sums.cycles, Some(measurement.cycles as f64));
        add(&mut sums.time, Some(measurement.seconds));
        add(&mut sums.instructions, is_counted.then_some(measurement.instructions as f64));
        add(&mut sums.energy, is_modelled.then(energy));
    }
}

/// Why a run may have had results that nothing checks.
fn why_unchecked(output: &Output, run: &Measurement, workload: &Workload) -> Option<String> {
    output.denial().or_else(|| {
        (run.starts_host_program && workload.outputs.is_empty()).then(|| {
            "it starts a program that is not for ARM, such as the shell of system(), whose writes \
             outside the working folder fail unseen; name the files that count with --check FILE \
             or 'outputs:', or - for none"
                .to_owned()
        })
    })
}

fn check_ending(output: &Output, workload: &Workload) -> Result<()> {
    let kind = match output.ending {
        Ending::Exit(status) if status == workload.status => return Ok(()),
        Ending::Exit(_) | Ending::Unrepeatable => FailureKind::WrongOutput,
        Ending::Signal(_) => FailureKind::Crashed,
        Ending::TimeLimit | Ending::InstructionLimit => FailureKind::Hung,
        Ending::MemoryLimit | Ending::OutputLimit => FailureKind::OverLimit,
    };
    let printed = debian::tail(&String::from_utf8_lossy(&output.stderr));
    bail!(Failure::new(kind, format!("the program {}\n{printed}", output.ending).trim_end()))
}

fn named_files(workload: &Workload) -> impl Iterator<Item = &PathBuf> {
    workload.outputs.iter().filter(|name| *name != Path::new(STANDARD_OUTPUT))
}

fn digest(output: &Output, workload: &Workload) -> Result<String> {
    if let Some(name) = named_files(workload).find(|name| !output.files.contains_key(*name)) {
        bail!(wrong(format!("the program did not write {}", name.display())));
    }
    let mut hashes = cache::hash(&output.stdout);
    for (name, contents) in &output.files {
        hashes += &cache::hash(name.as_os_str().as_encoded_bytes());
        hashes += &cache::hash(contents);
    }
    Ok(cache::hash(hashes))
}

/// An editor may have saved an expected text with other line ends.
fn same_lines(expected: &[u8], actual: &[u8]) -> bool {
    match (str::from_utf8(expected), str::from_utf8(actual)) {
        (Ok(expected), Ok(actual)) => expected.lines().eq(actual.lines()),
        _ => expected == actual,
    }
}

fn wrong(message: String) -> Failure {
    Failure::new(FailureKind::WrongOutput, message)
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}
