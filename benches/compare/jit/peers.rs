//! `cortune jit` against native code and each mode of `lli`.

use std::ffi::OsString;

use anyhow::Result;
use cortune::compile::toolchain::llvm_tool;
use cortune::tier::statistics::Statistics;
use serde::Serialize;

use super::race::{Contender, Race, fastest, least_peak_bytes};
use super::workload::{Case, Size};
use super::{Selection, jit, measure_each, print_json, print_table};
use crate::Options;

/// The first kind is the one that is always tried.
const KINDS: [&str; 3] = ["mcjit", "orc", "orc-lazy"];
/// A mode whose first run took this many times the best is not run again.
const CLEARLY_BEATEN: f64 = 1.1;

/// Where the programs run.
pub struct Platform {
    /// For clang.
    pub flags: Vec<String>,
    /// What comes before a native program on the command line.
    pub launcher: Vec<OsString>,
    /// The start of `lli`'s command line.
    pub lli: Vec<OsString>,
}

#[derive(Serialize)]
pub struct Row {
    case: String,
    native: Contender,
    cortune: Contender,
    lli: Vec<Contender>,
}

pub fn run(selection: &Selection, every_mode: bool, options: &Options) -> Result<usize> {
    let cases = selection.cases(|workload| match workload.is_interpreter() {
        true => &[Size::One, Size::Second, Size::Long],
        false => &[Size::Short, Size::Long],
    })?;
    let (flags, lli) = (options.common_flag.clone(), vec![llvm_tool("lli")?.into()]);
    let host = Platform { flags, launcher: Vec::new(), lli };
    let (rows, failures) = measure_each(&cases, |case| {
        let is_slow = case.workload.is_interpreter() && case.size == Size::Long;
        host.measure(case, every_mode || !is_slow, selection.runs, options)
    });
    print("On the host", &rows, options);
    Ok(failures)
}

impl Platform {
    pub fn measure(
        &self,
        case: &Case,
        tries_orc: bool,
        runs: Option<u32>,
        options: &Options,
    ) -> Result<Row> {
        let (program, bitcode) =
            (case.workload.native(&self.flags)?, case.workload.bitcode(&self.flags)?);
        let mut native = Contender::new("native", case.command(&self.launcher, &program));
        let race = Race::after(&mut native, runs)?;

        // This run also warms the caches.
        let json = tempfile::NamedTempFile::new()?.into_temp_path();
        let ours = |flags: &[&str]| {
            Contender::new("cortune", case.cortune_command(&jit(options, flags), &bitcode))
        };
        race.run(&mut ours(&["--json", &json.to_string_lossy()]))?;
        let statistics: Statistics = serde_json::from_slice(&std::fs::read(&json)?)?;
        let mut cortune = ours(&[]);
        race.run(&mut cortune)?;

        let mode = |kind: &str, level: &str| {
            let front = [self.lli.clone(), vec![format!("-jit-kind={kind}").into(), level.into()]];
            Contender::new(format!("{kind} {level}"), case.command(&front.concat(), &bitcode))
        };
        let mut lli: Vec<_> =
            KINDS.iter().flat_map(|kind| ["-O0", "-O2"].map(|level| mode(kind, level))).collect();
        let is_tried = |it: &&mut Contender| tries_orc || it.name.starts_with(KINDS[0]);
        let mut tried: Vec<_> = lli.iter_mut().filter(is_tried).collect();
        // The sooner the winner runs, the sooner the others are stopped.
        if case.size == Size::Long {
            tried.sort_by_key(|it| it.name.ends_with("-O0"));
        }
        race.screen(tried)?;

        let best = fastest(&lli).map_or(0.0, Contender::median);
        let close = lli.iter_mut().filter(|it| it.median() <= best * CLEARLY_BEATEN);
        let seconds = cortune.median().max(best);
        let mut finalists: Vec<_> = [&mut native, &mut cortune].into_iter().chain(close).collect();
        race.repeat(&mut finalists, seconds)?;
        native.check().and(cortune.check())?;

        let least = least_peak_bytes()?;
        for contender in lli.iter_mut().chain([&mut native]) {
            contender.peak_bytes = contender.peak_bytes.filter(|&bytes| bytes > least);
        }
        cortune.peak_bytes = Some(statistics.program_peak_bytes + statistics.compiler_peak_bytes);
        Ok(Row { case: case.to_string(), native, cortune, lli })
    }
}

pub fn print(place: &str, rows: &[Row], options: &Options) {
    if options.json {
        return print_json(place, &rows);
    }
    let Some(first) = rows.first() else { return };
    let modes: Vec<_> = first.lli.iter().map(|mode| mode.name.as_str()).collect();
    let header = [&["", "native", "cortune"], &modes[..], &["lli / cortune", "cortune / native"]];
    let times = |row: &Row| {
        let ratio =
            |one: &Contender, other: &Contender| format!("{:.2}x", one.median() / other.median());
        let gain = fastest(&row.lli).map(|best| ratio(best, &row.cortune)).unwrap_or_default();
        let mut cells = vec![row.case.clone(), row.native.cell(), row.cortune.cell()];
        cells.extend(row.lli.iter().map(Contender::cell));
        cells.extend([gain, ratio(&row.cortune, &row.native)]);
        cells
    };
    let title = format!("{place}: wall time in ms. The ratio is for lli's best mode.");
    print_table(&title, &header.concat(), rows.iter().map(times));

    let memory = |row: &Row| {
        let peaks = [Some(&row.native), Some(&row.cortune), fastest(&row.lli)].map(|it| {
            it.and_then(|it| it.peak_bytes)
                .map_or("-".to_owned(), |bytes| (bytes >> 20).to_string())
        });
        [&[row.case.clone()][..], &peaks].concat()
    };
    let title = format!("{place}: peak memory in MiB. A dash is less than this benchmark's own.");
    print_table(&title, &["", "native", "cortune", "fastest lli"], rows.iter().map(memory));
}
