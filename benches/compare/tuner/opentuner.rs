//! Runs OpenTuner on Cortune's default space, as its users would: a compiler and a run for each point.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use cortune::config::experiment::Experiment;
use cortune::config::space::{self, Setting};
use cortune::search::{self, Gene, Point};
use cortune::tune::package::made_once;

use super::job::{Curve, Job};
use crate::support::compiler::{cortune, effort_of};
use crate::support::{output_of, repository};

const PACKAGE: &str = "opentuner==0.8.8";
/// What `/proc` counts CPU time in.
const TICKS_PER_SECOND: f64 = 100.0;
const TIME_LIMIT: &str = "--time-limit=20s";

/// A virtual environment's Python, which has OpenTuner.
fn python() -> Result<PathBuf> {
    let folder = made_once(PACKAGE, |scratch| {
        let folder = scratch.join("venv");
        output_of(Command::new("python3").args(["-m", "venv"]).arg(&folder))?;
        output_of(Command::new(folder.join("bin/python")).args(["-m", "pip", "install", PACKAGE]))?;
        Ok(folder)
    })?;
    Ok(folder.join("bin/python"))
}

/// Searches for `seconds` of CPU time: Python's, the compiler's and the emulator's.
pub fn search(job: &Job, seed: u64, seconds: f64) -> Result<Curve> {
    let (experiment, scratch) = (&job.experiment, tempfile::tempdir()?);
    let mut bench = Bench { experiment, folder: scratch.path(), seconds: 0.0 };
    let Baseline { profile, output, cycles, hot } = bench.baseline()?;
    let genes = search::genes(
        &experiment.space.domain,
        hot.iter().map(|(name, share)| (name.as_str(), *share)),
    );

    let mut peer = Command::new(python()?)
        .arg("-Wignore")
        .arg(repository("benches/compare/tuner/opentuner_peer.py"))
        .args([&format!("--seed={seed}"), "--no-dups", "--quiet", "--test-limit=1000000"])
        .current_dir(&scratch)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let mut answers = peer.stdin.take().expect("it is piped");
    let mut points = BufReader::new(peer.stdout.take().expect("it is piped")).lines();
    let shape = |gene: &Gene| {
        let dimension = &experiment.space.domain.dimensions[gene.dimension];
        (dimension.values, dimension.ordered)
    };
    writeln!(answers, "{}", serde_json::to_string(&genes.iter().map(shape).collect::<Vec<_>>())?)?;

    let mut curve = Curve::default();
    while curve.seconds() < seconds {
        let values: Vec<u32> =
            serde_json::from_str(&points.next().context("OpenTuner has ended")??)?;
        let mut point = Point::default();
        genes.iter().zip(values).for_each(|(gene, value)| point.set(gene.clone(), value));
        let settings = point.repaired(&experiment.space.domain).settings(&experiment.space);
        let found = bench.measure(&settings, &profile).ok().filter(|(_, found)| *found == output);
        let cost = found.map(|(cost, _)| cost);
        curve.add(bench.seconds + cpu_seconds(peer.id())?, cost.map(|cost| cycles / cost));
        writeln!(answers, "{}", serde_json::to_string(&cost)?)?;
    }
    drop(answers);
    peer.wait()?;
    Ok(curve)
}

fn cpu_seconds(process: u32) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/stat"))?;
    let after_name = status.rsplit(')').next().unwrap_or_default();
    let user_and_system = after_name.split_whitespace().skip(11).take(2);
    Ok(user_and_system.flat_map(str::parse::<f64>).sum::<f64>() / TICKS_PER_SECOND)
}

struct Baseline {
    profile: String,
    output: Vec<u8>,
    cycles: f64,
    /// The functions, with their shares of the cycles.
    hot: Vec<(String, f64)>,
}

/// Builds and runs with the `cortune` command, and sums the CPU time.
struct Bench<'a> {
    experiment: &'a Experiment,
    folder: &'a Path,
    seconds: f64,
}

impl Bench<'_> {
    /// What OpenTuner is given for free.
    fn baseline(&mut self) -> Result<Baseline> {
        self.build(&[], "", &["-g", "-fdebug-info-for-profiling"])?;
        self.run(&["--sample-profile=profile"])?;
        self.build(&[], "", &[])?;
        let (report, output) = self.run(&["--profile"])?;
        let cycles = report["cycles"].as_f64().context("the report has no cycles")?;
        let functions = report["profile"]["functions"].as_array().context("there is no profile")?;
        let share = |function: &serde_json::Value| {
            Some((function["name"].as_str()?.to_owned(), function["cycles"].as_f64()? / cycles))
        };
        let profile = fs::read_to_string(self.folder.join("profile"))?;
        let is_own = |(name, _): &(String, f64)| {
            profile.lines().any(|it| it.starts_with(&format!("{name}:")))
        };
        let hot = functions.iter().filter_map(share).filter(is_own).collect();
        self.seconds = 0.0;
        Ok(Baseline { profile, output, cycles, hot })
    }

    fn measure(&mut self, settings: &[Setting], profile: &str) -> Result<(f64, Vec<u8>)> {
        self.build(settings, profile, &[])?;
        let (report, output) = self.run(&[])?;
        Ok((report["cycles"].as_f64().context("the report has no cycles")?, output))
    }

    fn build(&mut self, settings: &[Setting], profile: &str, flags: &[&str]) -> Result<()> {
        let Experiment { baseline, program, .. } = self.experiment;
        let pipeline = space::apply(baseline, settings, profile)?;
        fs::write(self.folder.join("pipeline.yaml"), serde_yaml::to_string(&pipeline)?)?;
        let cpu = format!(
            "-mcpu={}",
            cortune::config::board::Board::load(&self.experiment.board)?.core.name
        );
        let mut command = Command::new(cortune());
        command.args(["cc", &cpu, "-O3", "--pipeline=pipeline.yaml", "-fno-crash-diagnostics"]);
        command.args(flags).args(&program.flags).args(&program.sources);
        self.spend(command.args(["-static", "-lm", "-o", "program"]))
    }

    fn run(&mut self, options: &[&str]) -> Result<(serde_json::Value, Vec<u8>)> {
        let output = self.folder.join("output");
        let mut command = Command::new(cortune());
        command
            .args(["run", "--json=report.json", TIME_LIMIT, "--board"])
            .arg(&self.experiment.board);
        command.args(options).args(["--", "./program"]).args(&self.experiment.workloads[0].args);
        self.spend(command.stdout(fs::File::create(&output)?))?;
        Ok((
            serde_json::from_slice(&fs::read(self.folder.join("report.json"))?)?,
            fs::read(output)?,
        ))
    }

    fn spend(&mut self, command: &mut Command) -> Result<()> {
        self.seconds += effort_of(command.current_dir(self.folder))?.cpu_seconds;
        Ok(())
    }
}
