//! Whole runs of real programs, with the size of their code and the cost of compiling it.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cortune::compile::toolchain;
use cortune::config::names;

use crate::Options;
use crate::measure::{BuildCost, Executable};
use crate::support::compiler::{Compiler, Family, Target};
use crate::support::program::Program;
use crate::support::{self, repository};
use crate::table::{CLANG, CORTUNE, CYCLES, Column, Cost, GCC, INSTRUCTIONS, Row, Table, WITHOUT};

const BRANCHY: [&str; 3] = ["zlib", "sqlite", "lua"];
const GUIDED: &str = "guided";
const MILLION: f64 = 1e6;

/// Measure real programs
#[derive(clap::Args)]
pub struct Args {
    /// Programs of benches/programs/ or its folder more/ [default: all of the former]
    names: Vec<String>,
    /// All of benches/programs/more/ instead
    #[arg(long, conflicts_with = "names")]
    more: bool,
    /// Also build with a profile of the same workload
    #[arg(long)]
    guided: bool,
}

impl Args {
    pub fn only(name: &str) -> Self {
        Self { names: vec![name.to_owned()], more: false, guided: false }
    }

    /// Returns the number of failures.
    pub fn run(&self, options: &Options) -> Result<usize> {
        let mut programs = if self.more { Program::more()? } else { Program::all()? };
        if !self.names.is_empty() {
            programs.extend(Program::more()?);
        }
        let known: Vec<_> = programs.iter().map(|program| program.name.clone()).collect();
        for name in &self.names {
            ensure!(known.contains(name), names::unknown("program", name, &known));
        }
        programs.retain(|program| self.names.is_empty() || self.names.contains(&program.name));

        let mut failures = 0;
        for target in options.targets() {
            let measure = |program: &Program| {
                eprintln!("{target}: {}", program.name);
                row(program, target, options, self.guided).with_context(|| program.name.clone())
            };
            failures += table(target).print(programs.iter().map(measure).collect(), options.json);
        }
        Ok(failures)
    }
}

fn table(target: Target) -> Table {
    fn build(cost: &Cost) -> BuildCost {
        cost.build.unwrap_or_default()
    }
    Table {
        title: format!(
            "{target}: millions of modelled cycles, Cortune's gains, and its text, compile time and memory over clang's"
        ),
        columns: vec![
            Column::Cycles(CLANG),
            Column::Cycles(GCC),
            Column::Cycles(CORTUNE),
            Column::Gain("vs clang", CYCLES, &[CLANG]),
            Column::Gain("vs gcc", CYCLES, &[GCC]),
            Column::Gain("instr. vs clang", INSTRUCTIONS, &[CLANG]),
            Column::Gain("from the pass", CYCLES, &[WITHOUT]),
            Column::Price("text", |cost| build(cost).text_bytes as f64, &[CLANG]),
            Column::Variant("guided cycles", CYCLES, GUIDED),
            Column::Variant("guided text", |cost| build(cost).text_bytes as f64, GUIDED),
            Column::Price("time", |cost| build(cost).effort.cpu_seconds, &[CLANG]),
            Column::Price("memory", |cost| build(cost).effort.peak_bytes as f64, &[CLANG]),
        ],
        means: vec![
            ("geometric mean", |_| true),
            ("zlib, sqlite, lua", |name| BRANCHY.contains(&name)),
        ],
    }
}

fn row(program: &Program, target: Target, options: &Options, guided: bool) -> Result<Row> {
    let mut row = Row { name: program.name.clone(), costs: Default::default() };
    let mut clangs_output = None;
    let mut contenders = options.contenders(target);
    let profile = tempfile::NamedTempFile::new()?;
    if guided {
        let cortune = options.compiler(Family::Cortune, target);
        let samples =
            build(program, &cortune.clone().with(&["-g", "-fdebug-info-for-profiling"]), options)?
                .sample_profile()?;
        std::fs::write(&profile, samples)?;
        contenders.push((
            GUIDED,
            cortune.with(&[format!("-fprofile-sample-use={}", profile.path().display())]),
        ));
    }
    for (column, compiler) in contenders {
        let executable = build(program, &compiler, options)?;
        executable.keep(options.keep.as_deref(), &program.name, column)?;
        let sample = executable.measure(&[]).context(column)?;
        if sample.output != *clangs_output.get_or_insert_with(|| sample.output.clone()) {
            // clang fuses the float operations that it folds, so it may be the odd one out.
            let expected =
                build(program, &options.reference(target), options)?.measure(&[])?.output;
            ensure!(sample.output == expected, "{column} gives a wrong output");
        }
        let (cycles, instructions) =
            (sample.cycles as f64 / MILLION, sample.instructions as f64 / MILLION);
        row.costs.insert(column, Cost { cycles, instructions, build: Some(executable.cost) });
    }
    Ok(row)
}

fn build(program: &Program, compiler: &Compiler, options: &Options) -> Result<Executable> {
    let prepared = program.prepare(compiler)?;
    // One compiler makes every workload's input, so that only the library differs.
    let neutral = program
        .prepare(&Compiler::new(Family::Clang, compiler.target).with(&options.common_flag))?;
    let inputs = [program.workload(), repository("benches/programs/workload.h")];
    Executable::build(&prepared, &inputs, |path| {
        let folder = path.parent().unwrap_or(Path::new("."));
        let library = program.compile(&prepared, folder)?;
        let workload = folder.join("workload.o");
        neutral.compile(&program.workload(), &workload)?;
        prepared.build(&[&[workload], &library.objects[..]].concat(), path)?;
        Ok(BuildCost {
            text_bytes: text_bytes(&library.objects).unwrap_or(0),
            effort: library.effort,
        })
    })
}

/// The size of the objects' code, without their constant data. Bitcode has none.
fn text_bytes(objects: &[PathBuf]) -> Result<u64> {
    let listing = support::output_of(
        Command::new(toolchain::llvm_tool("llvm-size")?).arg("-A").args(objects),
    )?;
    let code = listing.lines().filter(|line| line.starts_with(".text"));
    Ok(code.filter_map(|line| line.split_whitespace().nth(1)?.parse::<u64>().ok()).sum())
}
