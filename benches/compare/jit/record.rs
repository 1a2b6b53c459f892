//! Remakes the recordings, and the default thresholds that come from them.

use std::fs;
use std::process::Command;

use anyhow::Result;

use super::workload::{Size, WORKLOADS};
use crate::Options;
use crate::support::compiler::cortune;
use crate::support::{files, output_of, repository};

pub fn run(options: &Options) -> Result<()> {
    // The old recordings stay until all the new ones are there.
    let scratch = tempfile::tempdir()?;
    let mut names = Vec::new();
    for workload in &WORKLOADS {
        let sizes: &[Size] = match workload.is_interpreter() {
            true => &[Size::One, Size::Short, Size::Medium, Size::Second],
            false => &[Size::Short, Size::Long],
        };
        let bitcode = workload.bitcode(&options.common_flag)?;
        for case in workload.cases(sizes) {
            eprintln!("recording {case}");
            let name = format!("{case}.json");
            let mut record = Command::new(cortune());
            record.args(["thresholds", "record", "-o"]).arg(scratch.path().join(&name));
            output_of(record.args(case.cortune_command(&[], &bitcode)))?;
            names.push(name);
        }
    }

    let folder = repository("benches/jit/recordings");
    fs::create_dir_all(&folder)?;
    files(&folder, "*.json").into_iter().try_for_each(fs::remove_file)?;
    for name in names {
        fs::copy(scratch.path().join(&name), folder.join(name))?;
    }
    let mut derive = Command::new(cortune());
    derive.args(["thresholds", "derive", "-o"]).arg(repository("configs/jit/thresholds.yaml"));
    print!("{}", output_of(derive.args(files(&folder, "*.json")))?);
    Ok(())
}
