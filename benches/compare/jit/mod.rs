//! `cortune jit` in wall time: beside native code and `lli`, and under each policy.

mod arm;
mod peers;
mod race;
mod record;
mod sweep;
mod workload;

use std::ffi::OsString;

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use serde::Serialize;

use crate::Options;
use crate::support::compiler::cortune;
use crate::table::aligned;
use workload::{Case, Size, WORKLOADS, Workload};

/// Time `cortune jit`, or remake its default thresholds
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Against native -O2 and each mode of lli
    Peers {
        #[command(flatten)]
        selection: Selection,
        /// Try ORC's modes on the runs of ten seconds too
        #[arg(long)]
        every_mode: bool,
    },
    /// Under the emulator, against the static ARM build and Debian's armhf lli
    Arm {
        #[command(flatten)]
        selection: Selection,
        /// Try ORC's modes on Lua and SQLite too
        #[arg(long)]
        every_mode: bool,
    },
    Sweep(sweep::Args),
    /// Rewrite benches/jit/recordings/ and configs/jit/thresholds.yaml
    Record,
}

/// Which cases to run, and how often.
#[derive(clap::Args)]
struct Selection {
    /// Only these programs
    #[arg(value_parser = PossibleValuesParser::new(WORKLOADS.iter().map(|it| it.name)))]
    names: Vec<String>,
    /// These sizes, in place of the usual ones
    #[arg(long, value_delimiter = ',')]
    size: Vec<Size>,
    /// The runs of each contender that is not clearly beaten [default: 1 to 9, by their length]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    runs: Option<u32>,
}

impl Args {
    /// Returns the number of cases that failed.
    pub fn run(&self, options: &Options) -> Result<usize> {
        match &self.command {
            Command::Peers { selection, every_mode } => peers::run(selection, *every_mode, options),
            Command::Arm { selection, every_mode } => arm::run(selection, *every_mode, options),
            Command::Sweep(args) => args.run(options),
            Command::Record => record::run(options).map(|()| 0),
        }
    }
}

impl Selection {
    fn cases(&self, usual: fn(&Workload) -> &'static [Size]) -> Result<Vec<Case>> {
        let is_named =
            |it: &&Workload| self.names.is_empty() || self.names.iter().any(|name| name == it.name);
        let of = |workload: &'static Workload| {
            workload.cases(if self.size.is_empty() { usual(workload) } else { &self.size })
        };
        let cases: Vec<_> = WORKLOADS.iter().filter(is_named).flat_map(of).collect();
        ensure!(!cases.is_empty(), "none of these programs has such a size");
        Ok(cases)
    }
}

/// Measures each case, and reports and counts those that fail.
fn measure_each<R>(cases: &[Case], measure: impl Fn(&Case) -> Result<R>) -> (Vec<R>, usize) {
    let attempt = |(index, case): (usize, &Case)| {
        eprintln!("[{}/{}] {case}", index + 1, cases.len());
        measure(case).inspect_err(|error| eprintln!("FAILED {case}: {error:#}")).ok()
    };
    let rows: Vec<R> = cases.iter().enumerate().filter_map(attempt).collect();
    let failures = cases.len() - rows.len();
    (rows, failures)
}

/// The start of a command line. The bitcode is to follow.
fn jit(options: &Options, flags: &[&str]) -> Vec<OsString> {
    let flags = flags.iter().copied().chain(options.flag.iter().map(String::as_str));
    [cortune().into(), "jit".into()].into_iter().chain(flags.map(OsString::from)).collect()
}

fn print_json(title: &str, rows: &impl Serialize) {
    println!("{}", serde_json::json!({ "title": title, "rows": rows }));
}

fn print_table(title: &str, header: &[&str], rows: impl Iterator<Item = Vec<String>>) {
    let header = header.iter().map(|&cell| cell.to_owned()).collect();
    println!("{title}\n{}\n", aligned(std::iter::once(header).chain(rows).collect()));
}
