//! The estimator's cycles for each hot loop, beside the cycle model's.
//!
//! `llvm-passes/analysis/EstimateLabels.h` says how the estimates reach the profile.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use cortune::config::profile::{self, Function, Instruction, Stall};

use crate::measure::{Executable, Workload};
use crate::support::compiler::Family;
use crate::support::{self, repository};
use crate::table::{CORTUNE, CYCLES, Column, Cost, Row, Summary, Table};
use crate::yardstick::{self, Half, Purpose};
use crate::{Options, kernels, programs};

const ESTIMATE: &str = "estimate";
const LABELS: [&str; 3] = ["-gline-tables-only", "-mllvm", "-cortune-label-estimates"];
const KERNEL_FOLDERS: [&str; 4] = ["", "second", "third", "fourth"];
/// Elements and calls.
const KERNEL_RUN: [&str; 2] = ["2048", "30"];
/// A hot loop takes this share of a run.
const HOT_IN_KERNEL: f64 = 0.15;
const HOT_IN_PROGRAM: f64 = 0.02;

/// Compare the estimates of the kernels' hot loops with their modelled cycles
#[derive(clap::Args)]
pub struct Args {
    /// Those of the yardstick's open half instead
    #[arg(long)]
    programs: bool,
}

impl Args {
    /// Returns the number of failures.
    pub fn run(&self, options: &Options) -> Result<usize> {
        let mut failures = 0;
        for target in options.targets() {
            let compiler = options.compiler(Family::Cortune, target).with(&LABELS);
            let title = target.to_string();
            let found = if self.programs {
                support::with_progress(&title, &yardstick::programs(Half::Open)?, |program| {
                    let built = programs::build(program, &compiler, Purpose::Measurement, options)?;
                    let workload = yardstick::workload(program, Purpose::Measurement)?;
                    hot_loops(&program.name, &built, &workload, HOT_IN_PROGRAM)
                })
            } else {
                let folders = KERNEL_FOLDERS.map(|it| repository("benches/kernels").join(it));
                let mut sources = folders.map(|folder| support::sources(&folder)).concat();
                sources.retain(|source| kernels::rust_part(source).is_none());
                let workload =
                    Workload { arguments: KERNEL_RUN.map(String::from).into(), inputs: Vec::new() };
                support::with_progress(&title, &sources, |source| {
                    let built = kernels::build(&compiler, source)?;
                    hot_loops(&support::stem(source), &built, &workload, HOT_IN_KERNEL)
                })
            };
            let rows = found.into_iter().flat_map(|loops| match loops {
                Ok(rows) => rows.into_iter().map(Ok).collect(),
                Err(error) => vec![Err(error)],
            });
            failures += table(&title).print(rows.collect(), options.json);
        }
        Ok(failures)
    }
}

fn hot_loops(name: &str, built: &Executable, workload: &Workload, hot: f64) -> Result<Vec<Row>> {
    let mut functions = built.profile(workload).context(name.to_owned())?.functions;
    // That of a kernel only makes and checks its data.
    functions.retain(|function| function.name != "main");
    let total: u64 = functions.iter().map(|function| function.cost.cycles).sum();
    let mut rows = Vec::new();
    for function in &functions {
        for (label, code) in labelled_code(function) {
            let cost: profile::Cost = code.iter().map(|(_, it)| it.cost).sum();
            let (estimated, number) = label.split_once('/').context("a label has two parts")?;
            let Some(iterations) = iterations_of(&code) else { continue };
            if cost.cycles as f64 >= hot * total as f64 {
                let in_l1 = cost.cycles - cost.stalls[Stall::L2] - cost.stalls[Stall::Dram];
                let each = |cycles| Cost { cycles, ..Cost::default() };
                let costs = [
                    (ESTIMATE, each(estimated.parse()?)),
                    (CORTUNE, each(in_l1 as f64 / iterations as f64)),
                ];
                let name = format!("{name} {:.40} {number}", function.name);
                rows.push(Row { name, costs: costs.into() });
            }
        }
    }
    Ok(rows)
}

/// The instructions of each loop, with their lines.
fn labelled_code(function: &Function) -> BTreeMap<&str, Vec<(u32, &Instruction)>> {
    let mut loops = BTreeMap::<_, Vec<_>>::new();
    for instruction in &function.code {
        if let Some(source) = &instruction.source
            && let Some(label) = source.file.strip_prefix("/estimate/")
        {
            loops.entry(label).or_default().push((source.line, instruction));
        }
    }
    loops
}

/// An access may become several instructions, but none runs less often than its loop.
fn iterations_of(code: &[(u32, &Instruction)]) -> Option<u64> {
    let mut runs = BTreeMap::<u32, u64>::new();
    for (line, instruction) in code.iter().filter(|(line, _)| *line > 1) {
        *runs.entry(*line).or_default() += instruction.cost.instructions;
    }
    runs.into_values().min()
}

fn table(target: &str) -> Table {
    Table {
        title: format!("{target}: cycles an iteration, without the stalls on L2 and DRAM"),
        columns: vec![
            Column::Cycles(ESTIMATE),
            Column::Cycles(CORTUNE),
            Column::Gain("estimated / modelled", CYCLES, &[ESTIMATE]),
        ],
        summaries: vec![Summary::Median, Summary::Within("within 15%", 0.15)],
        is_sealed: false,
    }
}
