//! How fast `cortune run` goes, emulator included, on zlib and on the kernels.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::support::compiler::{Compiler, Effort, Family, Target, cortune, effort_of};
use crate::support::program::Program;
use crate::support::{self, CORES, repository};

const ELEMENTS: &str = "4096";
/// A kernel is repeated until it has run about this many instructions.
const INSTRUCTIONS: u64 = 50_000_000;
const TRIAL_REPEATS: u64 = 100;
const MILLION: f64 = 1e6;

pub fn print(folder: &Path) -> Result<()> {
    let report = folder.join("report.json");
    for cpu in CORES {
        let measure =
            |program: &Path, arguments: &[&str]| measure(cpu, program, arguments, &report);
        let row = |name: &str, (instructions, effort): (u64, Effort)| {
            let (speed, mib) =
                (instructions as f64 / MILLION / effort.cpu_seconds, effort.peak_bytes >> 20);
            println!("{name:<24} {speed:>6.0} {:>8.0} {mib:>5}", 1000.0 * effort.cpu_seconds);
        };
        println!("\n{cpu}: millions of instructions per CPU second, CPU milliseconds, peak MiB");
        let compiler = Compiler::new(Family::Cortune, Target { cpu, thumb: false });
        row("zlib", measure(&build_zlib(&compiler, folder)?, &[])?);

        let kernel = folder.join("kernel");
        let mut repeats = 0;
        for source in support::sources(&repository("benches/kernels")) {
            compiler.build(&[&source], &kernel)?;
            let run = |repeats: u64| measure(&kernel, &[ELEMENTS, &repeats.to_string()]);
            repeats = INSTRUCTIONS * TRIAL_REPEATS / (run(TRIAL_REPEATS)?.0 - run(0)?.0);
            row(&support::stem(&source), run(repeats)?);
        }
        row("the last, 10x as long", measure(&kernel, &[ELEMENTS, &(10 * repeats).to_string()])?);
        row("start-up alone", measure(&kernel, &["0", "0"])?);
    }
    Ok(())
}

fn build_zlib(compiler: &Compiler, folder: &Path) -> Result<PathBuf> {
    let zlib = Program::all()?.into_iter().find(|program| program.name == "zlib");
    let zlib = zlib.context("zlib is not among the programs")?;
    let (compiler, program) = (zlib.prepare(compiler)?, folder.join("zlib"));
    compiler.build(&[Vec::from_iter(zlib.workload()), zlib.sources()?].concat(), &program)?;
    Ok(program)
}

/// The instructions of a run, and what it took.
fn measure(cpu: &str, program: &Path, arguments: &[&str], report: &Path) -> Result<(u64, Effort)> {
    let mut command = Command::new(cortune());
    command.args(["run", "--cpu", cpu, "--json"]).args([report, program]).args(arguments);
    let effort = effort_of(command.stdout(Stdio::null()))?;
    let report: Value = serde_json::from_slice(&std::fs::read(report)?)?;
    let unknown = &report["unknown_instructions"];
    ensure!(*unknown == serde_json::json!({}), "instructions have no class: {unknown}");
    Ok((report["instructions"].as_u64().context("the report has no count")?, effort))
}
