//! The CPU time of the driver's two ways to compile, beside stock LLVM's.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use cortune::compile::toolchain::llvm_tool;
use serde::Serialize;

use crate::Options;
use crate::support::compiler::{Compiler, Family, cortune, effort_of};
use crate::support::program::Program;
use crate::support::{repository, stem};
use crate::table::aligned;

/// Each command is repeated for about this many CPU seconds, and its best time counts.
const SECONDS_PER_COMMAND: f64 = 1.0;

#[derive(Serialize)]
struct Milliseconds {
    file: String,
    clang: f64,
    cortune_cc: f64,
    opt_and_llc: f64,
    /// With the plugin loaded into both, so that they do the same work as the driver.
    opt_and_llc_with_plugin: f64,
    cortune_opt: f64,
}

pub fn run(options: &Options, with_sqlite: bool) -> Result<()> {
    let target = options.targets()[0];
    let compilers = [Family::Clang, Family::Cortune].map(|family| options.compiler(family, target));
    let mut rows = Vec::new();
    for kernel in ["crc32_table", "sobel"] {
        rows.push(time(&compilers, &repository(&format!("benches/kernels/{kernel}.c")))?);
    }
    let largest = with_sqlite.then_some(("sqlite", "sqlite3.c"));
    for (name, file) in [("zlib", "deflate.c"), ("lua", "lvm.c")].into_iter().chain(largest) {
        let program =
            Program::all()?.into_iter().find(|program| program.name == name).context(name)?;
        let prepared = [program.prepare(&compilers[0])?, program.prepare(&compilers[1])?];
        rows.push(time(&prepared, &program.source_folder()?.join(file))?);
    }

    if options.json {
        println!("{}", serde_json::to_string(&rows)?);
        return Ok(());
    }
    let titles = ["CPU ms", "clang", "cortune cc", "opt + llc", "with the plugin", "cortune opt"];
    let mut lines = vec![titles.map(String::from).to_vec()];
    for row in rows {
        let times = [
            row.clang,
            row.cortune_cc,
            row.opt_and_llc,
            row.opt_and_llc_with_plugin,
            row.cortune_opt,
        ];
        lines.push(
            std::iter::once(row.file).chain(times.map(|time| format!("{time:.0}"))).collect(),
        );
    }
    println!("{}", aligned(lines));
    Ok(())
}

fn time([clang, ours]: &[Compiler; 2], source: &Path) -> Result<Milliseconds> {
    eprintln!("timing {}", stem(source));
    let scratch = tempfile::tempdir()?;
    let [raw, optimised, object] =
        ["raw.bc", "optimised.bc", "out.o"].map(|name| scratch.path().join(name));
    clang.clone().with(&["-emit-llvm", "-Xclang", "-disable-llvm-passes"]).compile(source, &raw)?;

    let compile = |compiler: &Compiler| {
        best(compiler.command(source)?.arg("-c").arg(source).arg("-o").arg(&object))
    };
    let opt_and_llc = |load: &[String]| -> Result<f64> {
        let (mut opt, mut llc) = (Command::new(llvm_tool("opt")?), Command::new(llvm_tool("llc")?));
        opt.args(load).arg("-O3").arg(&raw).arg("-o").arg(&optimised);
        llc.args(load).args(["-O3", "-filetype=obj", "-relocation-model=pic"]).arg(&optimised);
        Ok(best(&mut opt)? + best(llc.arg("-o").arg(&object))?)
    };
    let plugin = crate::support::output_of(Command::new(cortune()).arg("plugin-path"))?;
    Ok(Milliseconds {
        file: stem(source),
        clang: compile(clang)?,
        cortune_cc: compile(ours)?,
        opt_and_llc: opt_and_llc(&[])?,
        opt_and_llc_with_plugin: opt_and_llc(&[format!("-load-pass-plugin={}", plugin.trim())])?,
        cortune_opt: best(Command::new(cortune()).arg("opt").arg(&raw).arg("-o").arg(&object))?,
    })
}

fn best(command: &mut Command) -> Result<f64> {
    let mut times = Vec::new();
    while times.iter().sum::<f64>() < SECONDS_PER_COMMAND {
        times.push(effort_of(command)?.cpu_seconds);
    }
    Ok(1000.0 * times.into_iter().fold(f64::INFINITY, f64::min))
}
