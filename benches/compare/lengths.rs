//! Loops whose lengths vary from call to call, as the programs of `benches/lengths/` run them.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::Options;
use crate::measure::{BuildCost, Executable, Workload};
use crate::support::compiler::{Family, Target};
use crate::support::{self, repository};
use crate::table::{CLANG, CORTUNE, CYCLES, Column, Row, Summary, Table};

const PREFIX: &str = "loop_";

/// Measure loops on short runs and even data, against clang
#[derive(clap::Args)]
pub struct Args {
    /// Mean lengths
    #[arg(long, default_value = "4,16,32,64,256", value_delimiter = ',')]
    #[arg(value_parser = clap::value_parser!(u16).range(..=600))]
    size: Vec<u16>,
}

impl Args {
    /// Returns the number of failures.
    pub fn run(&self, options: &Options) -> Result<usize> {
        let mut failures = 0;
        for target in options.targets() {
            for source in support::sources(&repository("benches/lengths")) {
                let name = support::stem(&source);
                let builds = [(CLANG, Family::Clang), (CORTUNE, Family::Cortune)]
                    .into_iter()
                    .map(|(column, family)| Ok((column, build(&source, family, target, options)?)))
                    .collect::<Result<Vec<_>>>()?;
                for &size in &self.size {
                    let rows = rows(&builds, size).with_context(|| name.clone())?;
                    let rows = rows.into_iter().map(Ok).collect();
                    failures += table(target, &name, size).print(rows, options.json);
                }
            }
        }
        Ok(failures)
    }
}

fn build(source: &Path, family: Family, target: Target, options: &Options) -> Result<Executable> {
    let compiler = options.compiler(family, target);
    let inputs = [source.to_owned(), repository("benches/lengths/lengths.h")];
    Executable::build(&compiler, &inputs, |path| {
        compiler.build(&[source], path).map(|_| BuildCost::default())
    })
}

fn rows(builds: &[(&'static str, Executable)], size: u16) -> Result<Vec<Row>> {
    let workload = Workload { arguments: vec![size.to_string()], ..Workload::default() };
    let expected = builds[0].1.measure(&workload)?.output;
    let mut rows = Vec::<Row>::new();
    for (column, executable) in builds {
        ensure!(executable.measure(&workload)?.output == expected, "{column} gives a wrong output");
        for (function, cost) in executable.costs_by_function(&workload)? {
            let Some(name) = function.strip_prefix(PREFIX) else { continue };
            let place = rows.iter().position(|row| row.name == name).unwrap_or_else(|| {
                rows.push(Row { name: name.to_owned(), costs: Default::default() });
                rows.len() - 1
            });
            rows[place].costs.insert(column, cost);
        }
    }
    Ok(rows)
}

fn table(target: Target, name: &str, size: u16) -> Table {
    Table {
        title: format!("{target}, {name} of mean length {size}: modelled cycles of all calls"),
        columns: vec![
            Column::Cycles(CLANG),
            Column::Cycles(CORTUNE),
            Column::Gain("vs clang", CYCLES, &[CLANG]),
        ],
        summaries: vec![Summary::MEAN, Summary::Worst],
        is_sealed: false,
    }
}
