//! Builds the inputs with Cortune and with its rivals, keeping what the analyses read.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use anyhow::{Context, Result, bail, ensure};
use indicatif::ProgressBar;
use inkwell::context::Context as IrContext;
use serde::Serialize;
use tempfile::TempDir;

use super::inputs::{Inputs, Kind, Unit};
use super::parallel::in_parallel;
use crate::compile::guide::FOR_A_PROFILE;
use crate::compile::{self, Compilation, toolchain};
use crate::llvm::Module;

const GCC: &str = "arm-linux-gnueabihf-gcc";
const GXX: &str = "arm-linux-gnueabihf-g++";
const RECORDED_PASSES: &str =
    "^(cortune-.*|loop-vectorize|loop-unroll|loop-idiom|slp-vectorizer|licm)$";
pub const WITHOUT_IR_PASSES: [&str; 2] = ["-Xclang", "-disable-llvm-passes"];
const LTO: &str = "-flto";
const ERROR_LINES: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Compiler {
    Cortune,
    Clang,
    Gcc,
}

impl Compiler {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cortune => "Cortune",
            Self::Clang => "clang",
            Self::Gcc => "gcc",
        }
    }
}

/// The builds of one program, in a scratch folder.
pub struct Builds<'a> {
    pub inputs: &'a Inputs,
    pub cpu: &'a str,
    pipeline: Option<PathBuf>,
    scratch: TempDir,
    /// What Rust's bitcode calls to panic. If its library is not linked, they abort.
    panics: Vec<String>,
}

impl<'a> Builds<'a> {
    pub fn new(inputs: &'a Inputs, cpu: &'a str, pipeline: Option<&Path>) -> Result<Self> {
        // The compiler may run in another folder.
        let pipeline = pipeline.map(|name| name.canonicalize().unwrap_or_else(|_| name.into()));
        let mut builds =
            Self { inputs, cpu, pipeline, scratch: tempfile::tempdir()?, panics: vec![] };
        builds.adopt_rust()?;
        Ok(builds)
    }

    /// Gives Rust's bitcode the CPU and its FPU, as `cortune opt` does.
    fn adopt_rust(&mut self) -> Result<()> {
        let mut defined = Vec::new();
        let units = self.inputs.units.iter().enumerate();
        for (index, unit) in units.filter(|(_, unit)| unit.kind == Kind::Bitcode) {
            let context = IrContext::create();
            let module = Module::read(&context, &unit.file)?;
            if module.is_rust() {
                module.give_rust_best_fpu(self.cpu)?;
                module.retarget(self.cpu);
                module.write(&self.path(Compiler::Cortune, index, "rust.bc"))?;
                self.panics.extend(module.rust_panics());
                defined.extend(module.definitions().into_iter().map(|it| it.symbol));
            }
        }
        self.panics.retain(|symbol| !defined.contains(symbol));
        Ok(())
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// The file that the compilers get for a unit.
    pub fn source(&self, unit: usize) -> PathBuf {
        let adopted = self.path(Compiler::Cortune, unit, "rust.bc");
        if adopted.is_file() { adopted } else { self.inputs.units[unit].file.clone() }
    }

    /// The units, so that none is left to be compiled alone at the end.
    pub fn largest_first(&self) -> Vec<usize> {
        let mut units = Vec::from_iter(0..self.inputs.units.len());
        units.sort_by_cached_key(|&unit| {
            std::cmp::Reverse(self.inputs.units[unit].file.metadata().map_or(0, |it| it.len()))
        });
        units
    }

    fn path(&self, compiler: Compiler, unit: usize, extension: &str) -> PathBuf {
        self.scratch.path().join(format!("{}-{unit}.{extension}", compiler.name()))
    }

    pub fn object(&self, compiler: Compiler, unit: usize) -> PathBuf {
        self.path(compiler, unit, "o")
    }

    /// The IR that Cortune generated code from.
    pub fn optimised(&self, unit: usize) -> PathBuf {
        self.path(Compiler::Cortune, unit, "bc")
    }

    /// The remarks of the IR passes and of the machine passes.
    pub fn records(&self, unit: usize) -> [PathBuf; 2] {
        ["ir.yaml", "machine.yaml"].map(|name| self.path(Compiler::Cortune, unit, name))
    }

    /// A compiler with our flags, then `flags`, then `more`.
    fn command(
        &self,
        compiler: Compiler,
        kind: Kind,
        flags: &[String],
        more: &[&str],
    ) -> Result<Command> {
        let mut words = vec!["-O3".to_owned()];
        if compiler != Compiler::Cortune {
            words.extend(["-mfpu=neon", "-marm"].map(String::from));
        }
        words.extend(flags.iter().filter(|flag| !flag.starts_with("-mcpu=")).cloned());
        words.extend([format!("-mcpu={}", self.cpu), "-w".to_owned()]);
        words.extend(more.iter().map(|word| word.to_string()));
        let pick = |c, cxx| if kind == Kind::Cxx { cxx } else { c };
        let mut command = match compiler {
            Compiler::Cortune => {
                words.extend(self.pipeline.iter().map(|it| format!("--pipeline={}", it.display())));
                let mut command =
                    Compilation::new(kind.language(), words)?.with_final_bitcode().command()?;
                // The IR and the machine code of each file must be there to read, but in a trial.
                command.arg(if flags.iter().any(|it| it == LTO) { LTO } else { "-fno-lto" });
                return Ok(command);
            }
            Compiler::Clang => return Compilation::new(kind.language(), words)?.stock_command(),
            Compiler::Gcc => {
                ensure!(kind != Kind::Bitcode, "it cannot read bitcode");
                ensure!(!compile::is_for_bare_metal(flags), "the program is for bare metal");
                Command::new(pick(GCC, GXX))
            }
        };
        command.args(words);
        Ok(command)
    }

    pub fn on_unit(&self, compiler: Compiler, unit: &Unit, more: &[&str]) -> Result<Command> {
        let mut command = self.command(compiler, unit.kind, &unit.flags, more)?;
        command.current_dir(&unit.folder).arg("-c");
        Ok(command)
    }

    /// Compiles every unit with each compiler, and gives each compiler's first failure.
    pub fn compile(&self, compilers: &[Compiler], progress: &ProgressBar) -> Vec<Result<()>> {
        let each = |unit| (0..compilers.len()).map(move |which| (which, unit));
        let jobs: Vec<_> = self.largest_first().into_iter().flat_map(each).collect();
        let results = Mutex::new(Vec::from_iter(compilers.iter().map(|_| Ok(()))));
        let poisoned = "no job panics";
        let has_failed = |which: usize| results.lock().expect(poisoned)[which].is_err();
        in_parallel(&jobs, |&(which, unit)| {
            if has_failed(0) || has_failed(which) {
                return;
            }
            let name = self.inputs.units[unit].file.file_name().unwrap_or_default();
            let compiler = compilers[which];
            progress.set_message(format!("{} compiles {}", compiler.name(), name.display()));
            if let Err(error) = self.compile_unit(compiler, unit) {
                results.lock().expect(poisoned)[which] = Err(error);
            }
        });
        results.into_inner().expect(poisoned)
    }

    fn compile_unit(&self, compiler: Compiler, index: usize) -> Result<()> {
        let (unit, object) = (&self.inputs.units[index], self.object(compiler, index));
        let rule = self.path(compiler, index, "d");
        let finish_noting_reads = |command: &mut Command, input: PathBuf, output: PathBuf| {
            finish(command.args(["-MD", "-MF"]).arg(&rule).arg(&input).arg("-o").arg(output))?;
            let read = compile::files_in_rule(&rule, &unit.folder);
            read.iter().chain([&input]).for_each(|file| self.inputs.note_read(file));
            Ok(())
        };
        if compiler != Compiler::Cortune || unit.kind == Kind::Assembly {
            // A rival's code needs only its lines and its inlined functions.
            let mut command = self.on_unit(compiler, unit, &["-g1"])?;
            if compiler == Compiler::Clang {
                command.arg("-fdebug-info-for-profiling");
            }
            return finish_noting_reads(&mut command, self.source(index), object);
        }
        // Two steps give the same code as one, and leave the optimised IR behind.
        let stages: [(&[&str], _, _); 2] = [
            (
                &[FOR_A_PROFILE[0], FOR_A_PROFILE[1], "-emit-llvm"],
                self.source(index),
                self.optimised(index),
            ),
            (&[FOR_A_PROFILE, WITHOUT_IR_PASSES].concat(), self.optimised(index), object),
        ];
        for ((flags, input, output), record) in stages.into_iter().zip(self.records(index)) {
            let mut command = self.on_unit(compiler, unit, flags)?;
            command.arg(format!("-foptimization-record-file={}", record.display()));
            command.arg(format!("-foptimization-record-passes={RECORDED_PASSES}"));
            finish_noting_reads(&mut command, input, output)?;
        }
        Ok(())
    }

    /// The IR of a unit as it leaves the front end.
    pub fn unoptimised(&self, index: usize) -> Result<PathBuf> {
        let (unit, output) =
            (&self.inputs.units[index], self.path(Compiler::Cortune, index, "0.bc"));
        if unit.kind == Kind::Bitcode {
            return Ok(self.source(index));
        }
        let mut command = self.on_unit(Compiler::Cortune, unit, &["-g", "-emit-llvm"])?;
        finish(command.args(WITHOUT_IR_PASSES).arg(&unit.file).arg("-o").arg(&output))?;
        Ok(output)
    }

    /// What LLVM prints of these functions after each pass that changes them.
    pub fn changes(&self, index: usize, symbols: &[&str]) -> Result<String> {
        let unit = &self.inputs.units[index];
        let flags = ["-emit-llvm", "-fno-discard-value-names"];
        let mut command = self.on_unit(Compiler::Cortune, unit, &flags)?;
        let filter = format!("-filter-print-funcs={}", symbols.join(","));
        // The first pass of all gives the text that the first change is compared with.
        for option in
            ["-print-before=forceattrs", "-print-changed=quiet", "-print-loop-func-scope", &filter]
        {
            command.args(["-mllvm", option]);
        }
        // LLVM writes to standard error a word at a time, which a pipe would make slow.
        let log = self.path(Compiler::Cortune, index, "log");
        command.arg(self.source(index)).args(["-o", "/dev/null"]).stderr(fs::File::create(&log)?);
        finish(&mut command)?;
        Ok(String::from_utf8_lossy(&fs::read(log)?).into_owned())
    }

    pub fn link(&self, compiler: Compiler) -> Result<PathBuf> {
        let folder = self.scratch.path().join(compiler.name());
        fs::create_dir_all(&folder)?;
        let objects = (0..self.inputs.units.len()).map(|unit| self.object(compiler, unit));
        self.link_with(compiler, &Vec::from_iter(objects), &[], &[], &folder)
    }

    /// Links a static program from an object for each unit, with flags `added` and `dropped`.
    pub fn link_with(
        &self,
        compiler: Compiler,
        objects: &[PathBuf],
        added: &[String],
        dropped: &[String],
        folder: &Path,
    ) -> Result<PathBuf> {
        let units = &self.inputs.units;
        let is_c = units.iter().all(|unit| matches!(unit.kind, Kind::C | Kind::Assembly));
        let chooses_libraries = |flag: &&String| {
            ["-m", "--sysroot=", "--target=", "--specs=", "-specs=", "-pthread"]
                .iter()
                .any(|it| flag.starts_with(it))
        };
        let inherited =
            units[0].flags.iter().filter(chooses_libraries).filter(|it| *it != "-mllvm");
        let mut words: Vec<_> = inherited.cloned().collect();
        for (unit, object) in units.iter().zip(objects) {
            let object = object.display().to_string();
            match unit.is_member && compiler != Compiler::Gcc {
                true => words.extend(["-Wl,--start-lib".into(), object, "-Wl,--end-lib".into()]),
                false => words.push(object),
            }
        }
        words.extend(self.inputs.link.iter().chain(&self.inputs.flags).cloned());
        words.retain(|word| !dropped.contains(word));
        words.extend_from_slice(added);
        if !self.inputs.link.iter().any(|word| word.ends_with(".rlib")) {
            words.extend(self.panics.iter().map(|it| format!("-Wl,--defsym=\"{it}\"=abort")));
        }
        let kind = if is_c { Kind::C } else { Kind::Cxx };
        let mut command = self.command(compiler, kind, &words, &["-static", "-lm"])?;
        // All have one name, as its length moves the stack.
        let program = folder.join("program");
        finish(command.current_dir(&self.inputs.folder).arg("-o").arg(&program))?;
        Ok(program)
    }

    /// Links only to give the code addresses, whatever is missing or defined twice.
    pub fn link_for_reading(&self, compiler: Compiler) -> Result<PathBuf> {
        let image = self.path(compiler, 0, "image");
        let mut lld = Command::new(toolchain::llvm_tool("ld.lld")?);
        lld.args(["--unresolved-symbols=ignore-all", "--allow-multiple-definition"]);
        lld.args(["--noinhibit-exec", "--entry=0", "-o"]).arg(&image);
        finish(lld.args((0..self.inputs.units.len()).map(|unit| self.object(compiler, unit))))?;
        Ok(image)
    }
}

/// Runs a tool, and gives its output or its complaints.
pub fn finish(command: &mut Command) -> Result<Vec<u8>> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {program}"))?;
    if !output.status.success() {
        let complaints = String::from_utf8_lossy(&output.stderr);
        let lines: Vec<_> = complaints.lines().take(ERROR_LINES).collect();
        ensure!(!lines.is_empty(), "{program} failed ({})", output.status);
        bail!("{}", lines.join("\n"));
    }
    Ok(output.stdout)
}
