//! Programs that are built by a profile of another input, in the steps of `cortune guide`.

use std::fs;

use anyhow::{Context, Result};
use cortune::compile::guide::{BY_PROFILE, FOR_A_PROFILE};
use rayon::prelude::*;

use crate::Options;
use crate::programs::{Args, TEXT, build};
use crate::support::compiler::{Family, Target};
use crate::support::program::Program;
use crate::table::{CLANG, CORTUNE, CYCLES, Column, Row, Summary, Table};
use crate::yardstick::{self, Purpose};

/// Ends the name of a program whose training run gave the output of its measured one.
const ONE_INPUT: &str = " (one input)";

/// A way to build by a profile.
struct Goal {
    name: &'static str,
    /// For clang, and for both builds by Cortune.
    flags: &'static [&'static str],
    uses_lto: bool,
}

/// LTO would take unused code out of the text, which clang's objects keep.
const GOALS: [Goal; 2] = [
    Goal { name: "O3", flags: &[], uses_lto: true },
    Goal { name: "Os", flags: &["-Os"], uses_lto: false },
];

/// Returns the number of failures. Rust is left out, as `cortune guide` does not build it.
pub fn run(args: &Args, programs: &[Program], target: Target, options: &Options) -> usize {
    let failures = |goal: &Goal| {
        let keep = options.keep.as_ref().map(|folder| folder.join(goal.name));
        let options = Options { keep, ..options.clone() };
        let measure = |program: &Program| {
            eprintln!("{target}, -{}: {}", goal.name, program.name);
            goal.row(args, program, target, &options).with_context(|| program.name.clone())
        };
        let programs = programs.par_iter().with_max_len(1).filter(|program| !program.is_rust());
        let rows: Vec<_> = programs.map(measure).collect();
        goal.table(&rows, target, args.is_sealed()).print(rows, options.json)
    };
    GOALS.iter().map(failures).sum()
}

impl Goal {
    fn row(
        &self,
        args: &Args,
        program: &Program,
        target: Target,
        options: &Options,
    ) -> Result<Row> {
        let [clang, cortune] = [Family::Clang, Family::Cortune]
            .map(|family| options.compiler(family, target).with(self.flags));
        let traced = cortune.clone().with(&FOR_A_PROFILE);
        let (training, profile) = build(program, &traced, Purpose::Training, options)?
            .sample_profile(&yardstick::workload(program, Purpose::Training)?)?;
        let scratch = tempfile::tempdir()?;
        let folder = options.keep.as_deref().unwrap_or(scratch.path());
        let file = folder.join(format!("{}.{}.prof", program.name, target.cpu));
        fs::create_dir_all(folder)?;
        fs::write(&file, profile)?;

        let mut flags = vec![format!("{BY_PROFILE}{}", file.display())];
        flags.extend(self.uses_lto.then(|| "-flto".to_owned()));
        let contenders = vec![(CLANG, clang), (CORTUNE, cortune.with(&flags))];
        let (mut row, output) = args.row(program, contenders, options)?;
        if output == training.output {
            row.name += ONE_INPUT;
        }
        Ok(row)
    }

    fn table(&self, rows: &[Result<Row>], target: Target, is_sealed: bool) -> Table {
        let apart = rows.iter().flatten().filter(|row| row.name.ends_with(ONE_INPUT)).count();
        let gain = Column::Gain("vs clang", CYCLES, &[CLANG]);
        let mut columns = vec![Column::Cycles(CLANG), Column::Cycles(CORTUNE), gain];
        columns.extend((!self.uses_lto).then_some(TEXT));
        Table {
            title: format!(
                "{target}, -{} with a profile{}: millions of modelled cycles; {apart} of {} programs have one input",
                self.name,
                if self.uses_lto { " and LTO" } else { "" },
                rows.len()
            ),
            columns,
            summaries: vec![
                Summary::Mean("geometric mean, another input", |name| !name.ends_with(ONE_INPUT)),
                Summary::Mean("geometric mean, one input", |name| name.ends_with(ONE_INPUT)),
                Summary::Median,
                Summary::Worst,
                Summary::Behind,
            ],
            is_sealed,
        }
    }
}
