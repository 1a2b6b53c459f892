//! The programs of `benches/jit/`, their sizes and their builds.

use std::ffi::OsString;
use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clap::ValueEnum;
use cortune::compile::toolchain::llvm_tool;
use cortune::config::cache;
use cortune::tune::package::made_once;
use rayon::prelude::*;

use self::Size::{Long, Medium, One, Second, Short};
use crate::support::program::Program;
use crate::support::{files, output_of, repository};

/// By the time that native code takes.
#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub enum Size {
    /// One statement of Lua or SQL
    One,
    /// Milliseconds
    Short,
    /// A quarter of a second
    Medium,
    /// A second of Lua or SQL
    Second,
    /// Ten seconds of Lua or SQL, or a second of the others
    Long,
}

pub struct Workload {
    pub name: &'static str,
    /// For an interpreter: its scripts for one statement and for the other sizes.
    scripts: Option<[&'static str; 2]>,
    /// The last argument, at each size.
    scales: &'static [(Size, u32)],
}

const fn plain(name: &'static str, scales: &'static [(Size, u32)]) -> Workload {
    Workload { name, scripts: None, scales }
}

pub static WORKLOADS: [Workload; 9] = [
    Workload {
        name: "lua",
        scripts: Some(["one.lua", "phases.lua"]),
        scales: &[(One, 0), (Short, 4), (Medium, 40), (Second, 170), (Long, 1700)],
    },
    Workload {
        name: "sqlite",
        scripts: Some(["one.sql", "orders.sql"]),
        scales: &[(One, 0), (Short, 5000), (Medium, 120_000), (Second, 450_000), (Long, 3_600_000)],
    },
    plain("zlib", &[(Short, 100), (Medium, 5500), (Long, 22_000)]),
    plain("append", &[(Short, 2000), (Medium, 150_000), (Long, 600_000)]),
    plain("reverse", &[(Short, 5000), (Medium, 375_000), (Long, 1_500_000)]),
    plain("zebra", &[(Short, 100), (Medium, 6000), (Long, 24_000)]),
    plain("hanoi", &[(Short, 20), (Medium, 27), (Long, 29)]),
    plain("quicksort", &[(Short, 3000), (Medium, 220_000), (Long, 900_000)]),
    plain("tak", &[(Short, 8), (Medium, 10), (Long, 12)]),
];

impl Workload {
    pub fn is_interpreter(&self) -> bool {
        self.scripts.is_some()
    }

    /// Those of the sizes that it has.
    pub fn cases(&'static self, sizes: &[Size]) -> Vec<Case> {
        let scales = self.scales.iter().filter(|(size, _)| sizes.contains(size));
        scales.map(|&(size, scale)| Case { workload: self, size, scale }).collect()
    }

    /// Each file compiled at -O2, and all linked into one module.
    pub fn bitcode(&self, flags: &[String]) -> Result<PathBuf> {
        self.build("program.bc", &[flags, &["-emit-llvm".to_owned()]].concat(), || {
            Ok(Command::new(llvm_tool("llvm-link")?))
        })
    }

    /// An ordinary build at -O2.
    pub fn native(&self, flags: &[String]) -> Result<PathBuf> {
        self.build("program", flags, || {
            let mut linker = Command::new(llvm_tool("clang")?);
            linker.args(flags).args(["-fuse-ld=lld", "-lm"]);
            Ok(linker)
        })
    }

    fn build(
        &self,
        file: &str,
        flags: &[String],
        linker: impl FnOnce() -> Result<Command>,
    ) -> Result<PathBuf> {
        let mut sources = vec![repository(&format!("benches/jit/{}.c", self.name))];
        let mut own_flags = vec![format!("-I{}", repository("benches/programs").display())];
        if let Some(library) = Program::all()?.into_iter().find(|it| it.name == self.name) {
            sources.extend(library.sources()?);
            own_flags = library.flags()?;
        }
        let clang = llvm_tool("clang")?;
        // Where the repository lies changes nothing.
        let settings =
            format!("{file} {flags:?} {own_flags:?} {:?}", clang.metadata()?.modified()?);
        let mut key = settings.replace(env!("CARGO_MANIFEST_DIR"), "").into_bytes();
        for input in sources.iter().chain(&files(&repository("benches"), "[jp]*/*.h")) {
            key.extend(fs::read(input)?);
        }

        let make = |scratch: &Path| {
            eprintln!("building {}", Path::new(self.name).join(file).display());
            let compile = |(index, source): (usize, &PathBuf)| {
                let object = scratch.join(format!("{index}.o"));
                let mut command = Command::new(&clang);
                command.args(["-O2", "-c"]).args(flags).args(&own_flags);
                output_of(command.arg(source).arg("-o").arg(&object)).map(|_| object)
            };
            let objects =
                sources.par_iter().enumerate().map(compile).collect::<Result<Vec<_>>>()?;
            let kept = scratch.join("kept");
            fs::create_dir(&kept)?;
            output_of(linker()?.args(objects).arg("-o").arg(kept.join(file)))?;
            Ok(kept)
        };
        let folder = made_once(&format!("jit-{}-{}", self.name, cache::hash(key)), make);
        Ok(folder.with_context(|| format!("cannot build {}", self.name))?.join(file))
    }
}

/// A program at one size.
pub struct Case {
    pub workload: &'static Workload,
    pub size: Size,
    scale: u32,
}

impl Case {
    pub fn arguments(&self) -> Vec<OsString> {
        let script =
            self.workload.scripts.map(|[one, any]| if self.size == One { one } else { any });
        let script = script.map(|name| repository("benches/jit").join(name).into());
        script
            .into_iter()
            .chain((self.size != One).then(|| self.scale.to_string().into()))
            .collect()
    }

    /// The command line that starts with `front` and runs `program`.
    pub fn command(&self, front: &[OsString], program: &Path) -> Vec<OsString> {
        [front, &[program.into()], &self.arguments()].concat()
    }

    /// The same for Cortune, which wants the program's arguments set apart.
    pub fn cortune_command(&self, front: &[OsString], bitcode: &Path) -> Vec<OsString> {
        self.command(&[front, &[bitcode.into()]].concat(), Path::new("--"))
    }
}

impl fmt::Display for Case {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let size = self.size.to_possible_value().expect("no size is hidden");
        write!(out, "{}-{}", self.workload.name, size.get_name())
    }
}
