//! Compiles and links by running clang with the target, the linker and the plugin filled in.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result, ensure};

use super::arguments::{Arguments, NO_FIX, joined, optional};
use super::bare_metal::BareMetal;
use super::former::FormerFile;
use super::processor::Processor;
use super::profile::{self, SampleProfile};
use super::system::System;
use super::{gcc, toolchain};
use crate::config::cache;
use crate::config::pipeline::{self, Lto, Pipeline};
use crate::llvm::{self, Format};

const VECTORISERS: [&str; 2] = ["cortune-interleave", "cortune-vectorize"];
/// LLVM's options can follow a function only while one thread does all the work.
const ONE_THREAD: &str = "-Wl,--thinlto-jobs=1,--lto-partitions=1";

/// Which of clang's two drivers to be.
#[derive(Debug, Clone, Copy, serde::Serialize, serde::Deserialize)]
pub enum Language {
    /// `clang`
    C,
    /// `clang++`
    Cxx,
}

/// One run of the compiler.
pub struct Compilation {
    language: Language,
    arguments: Arguments,
    pipeline: Pipeline,
    /// Whether the user has named the pipeline, which then decides over the flags.
    is_chosen: bool,
}

impl Compilation {
    /// Reads clang's arguments, `--pipeline` and `--disable-pass`.
    pub fn new(
        language: Language,
        given: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Result<Self> {
        let arguments = Arguments::parse(given.into_iter().map(Into::into))?;
        let processor = Processor::of(&arguments);
        processor.check()?;
        let cpu = processor.tuning();
        let wants_speed = matches!(arguments.value(&["-O"]), Some("2" | "3" | "4" | "fast"));
        let pipeline = match &arguments.pipeline {
            Some(name_or_file) => Pipeline::load(name_or_file, &cpu)?,
            None if wants_speed => Pipeline::load(Path::new(pipeline::DEFAULT), &cpu)?,
            None => Pipeline::default(),
        };
        let is_chosen = arguments.pipeline.is_some();
        Ok(Self { is_chosen, ..Self::following(language, arguments, pipeline)? })
    }

    /// Like [`Self::new`] with `--pipeline`, for a pipeline that is in no file.
    pub fn with_pipeline(
        language: Language,
        given: impl IntoIterator<Item = impl Into<OsString>>,
        pipeline: &Pipeline,
    ) -> Result<Self> {
        let arguments = Arguments::parse(given.into_iter().map(Into::into))?;
        Self::following(language, arguments, pipeline.clone())
    }

    fn following(language: Language, arguments: Arguments, mut pipeline: Pipeline) -> Result<Self> {
        for pass in &arguments.disabled_passes {
            pipeline = pipeline.without_pass(pass)?;
        }
        if arguments.allows_store_races {
            for pass in VECTORISERS {
                let parameters = pipeline.parameters.entry(pass.to_owned()).or_default();
                parameters.insert("store-data-races".to_owned(), pipeline::Value::Integer(1));
            }
        }
        for (option, pass) in gcc::PASSES {
            if arguments.turns_off(&[option]) {
                pipeline = pipeline.without_pass(pass)?;
            }
        }
        // clang's flag reaches only LLVM's own vectoriser.
        if arguments.turns_off(&["vectorize", "tree-vectorize"]) {
            let passes = llvm::plugin_passes().iter().map(|pass| pass.name.as_str());
            for pass in passes.filter(|pass| VECTORISERS.contains(pass)) {
                pipeline = pipeline.without_pass(pass)?;
            }
        }
        Ok(Self { language, arguments, pipeline, is_chosen: true })
    }

    /// Makes `-emit-llvm` give the very IR that code would be generated from.
    pub fn with_final_bitcode(mut self) -> Self {
        self.arguments.has_final_bitcode = true;
        self
    }

    /// The inputs that are LLVM IR.
    pub fn bitcode_inputs(&self) -> impl Iterator<Item = &PathBuf> {
        let is_ir =
            |input: &&PathBuf| matches!(Format::of(input), Some(Format::Bitcode | Format::Text));
        self.arguments.inputs.iter().filter(is_ir)
    }

    /// Runs clang. If it fails, the files that it would have replaced stay as they were.
    pub fn run(&self) -> Result<ExitStatus> {
        if let Some(folder) = self.arguments.sysroot().filter(|it| !it.as_os_str().is_empty()) {
            let is_needed =
                !self.arguments.has("-nostdinc") && !self.arguments.has("-ffreestanding");
            ensure!(
                folder.is_dir() || !is_needed,
                "--sysroot: there is no folder {}",
                folder.display()
            );
        }
        let mut command = self.command()?;
        let outputs = self.arguments.outputs();
        let former: Vec<_> = outputs.iter().filter_map(|path| FormerFile::hold(path)).collect();
        let status = command.status().context("cannot run clang")?;
        if !status.success() {
            former
                .into_iter()
                .try_for_each(FormerFile::restore)
                .context("cannot keep the former output")?;
        }
        Ok(status)
    }

    /// The clang command that does the work.
    pub fn command(&self) -> Result<Command> {
        let mut command = self.clang(|command, system| {
            self.add_profile(command)?;
            let plugin = toolchain::plugin()?;
            self.add_plugin(command, &plugin)?;
            self.add_linker(command, &plugin, system)?;
            self.add_pipeline_files(command)
        })?;
        if self.is_chosen {
            self.add_pipeline_flags(command.arg("--start-no-unused-arguments"));
            command.arg("--end-no-unused-arguments");
        }
        Ok(command)
    }

    /// Stock clang for the same target and libraries, to compare with.
    pub fn stock_command(&self) -> Result<Command> {
        self.clang(|_, _| Ok(()))
    }

    /// Clang with the target, the flags that `add` gives it, and the user's.
    fn clang(&self, add: impl FnOnce(&mut Command, &System) -> Result<()>) -> Result<Command> {
        let (arguments, is_cxx) = (&self.arguments, matches!(self.language, Language::Cxx));
        let system = System::of(arguments)?;
        let mut command =
            Command::new(toolchain::llvm_tool(if is_cxx { "clang++" } else { "clang" })?);
        // Ours come first, so that the user's win, and never draw "argument unused" warnings.
        command.arg("--start-no-unused-arguments");
        command.args((!arguments.has("-c")).then_some("-fuse-ld=lld"));
        command.args(system.flags(arguments)?).args(Processor::of(arguments).flags());
        add(&mut command, &system)?;
        command.arg("--end-no-unused-arguments");
        match system {
            System::BareMetal(gcc) if arguments.links() && !arguments.has("-r") => {
                let words = gcc.linker_words(arguments, is_cxx, self.links_with_lld())?;
                let [before, after] = words.map(for_linker);
                let given = arguments.for_clang.iter().filter(|it| !BareMetal::links_itself(it));
                command.args(optional(vec!["-nostdlib"])).args(before).args(given).args(after)
            }
            _ => command.args(&arguments.for_clang),
        };
        Ok(command)
    }

    fn add_profile(&self, command: &mut Command) -> Result<()> {
        let profile = match self.arguments.path(&["-fprofile-sample-use="]) {
            Some(path) => Some(SampleProfile::at(path)),
            None => SampleProfile::of(&self.pipeline)?,
        };
        let Some(profile) = profile else { return Ok(()) };
        command.arg(joined("-fprofile-sample-use=", &profile.path)).args(profile.flags());
        if profile.has_steps {
            command.args(["-Xclang", "-mllvm", "-Xclang"]);
            command.arg(joined(&format!("-{}=", profile::STEPS_OPTION), &profile.path));
        }
        for (name, value) in profile::OPTIONS {
            command.args(["-Xclang", "-mllvm", "-Xclang", &format!("-{name}={value}")]);
            if self.links_with_lld() {
                command.arg(format!("-Wl,-mllvm=-{name}={value}"));
            }
        }
        Ok(())
    }

    /// The flags in which a pipeline that the user has named overrules the command line.
    fn add_pipeline_flags(&self, command: &mut Command) {
        command.arg(format!("-{}", self.pipeline.level()));
        // With -S, -flto would write IR where assembly is expected.
        let lto = self.pipeline.lto.filter(|_| !self.arguments.has("-S"));
        command.args(lto.map(|lto| match lto {
            Lto::Off => "-fno-lto",
            Lto::Thin => "-flto=thin",
            Lto::Full => "-flto=full",
        }));
        if self.pipeline.has_function_options() && self.links_with_lld() {
            command.arg(ONE_THREAD);
        }
    }

    pub(super) fn links_with_lld(&self) -> bool {
        let linker = self.arguments.value(&["-fuse-ld=", "--ld-path="]);
        self.arguments.links() && linker.is_none_or(|linker| linker.contains("lld"))
    }

    /// `-Xclang` keeps the plugin and its options from the assembler, which cannot load it.
    fn add_plugin(&self, command: &mut Command, plugin: &Path) -> Result<()> {
        command.arg("-Xclang").arg(joined("-fpass-plugin=", plugin));
        for (name, value) in self.pipeline.llvm_options()? {
            command.args(["-Xclang", "-mllvm", "-Xclang", &format!("-{name}={value}")]);
        }
        if self.arguments.has("-emit-llvm") && !self.arguments.has("-S") {
            // Passes visit the uses of a value in order, so the order is part of the program.
            command.args(["-mllvm", "-preserve-bc-uselistorder"]);
        }
        Ok(())
    }

    fn add_linker(&self, command: &mut Command, plugin: &Path, system: &System) -> Result<()> {
        if !self.links_with_lld() {
            command.args(self.arguments.refuses_erratum_fix.then(|| format!("-Wl,{NO_FIX}")));
            return Ok(());
        }
        toolchain::llvm_tool("ld.lld")?;
        let brings_libraries = self.arguments.has("-nostdlib")
            || self.arguments.has("-r")
            || self
                .arguments
                .path(&["--sysroot=", "--gcc-", "--target=", "-target=", "-B", "-Wl,--version"])
                .is_some();
        if !brings_libraries {
            toolchain::check_c_library(&system.triple(&self.arguments))?;
        }

        let mut words = vec![joined("--load-pass-plugin=", plugin)];
        let mut options = self.pipeline.linker_options()?;
        if !self.is_chosen && self.arguments.disabled_passes.is_empty() {
            // The bitcode knows best which pipeline it was compiled for.
            options.clear();
        }
        if !options.is_empty() {
            words.push(joined("-mllvm=-load=", plugin));
        }
        words.extend(options.iter().map(|(name, value)| format!("-mllvm=-{name}={value}").into()));
        command.args(for_linker(words)).args(for_linker(self.linker_words_for_arm()?));
        Ok(())
    }

    /// What GNU's toolchain does unasked.
    fn linker_words_for_arm(&self) -> Result<Vec<OsString>> {
        let arguments = &self.arguments;
        let mut words = Vec::new();
        if !Processor::of(arguments).is_little_endian_arm() || arguments.has("-r") {
            return Ok(words);
        }
        // A version script may name symbols that are not there, as in zlib's test for shared libraries.
        words.push("--undefined-version".into());
        // Code for any ARMv7-A, and for older ones, may come to run on a Cortex-A8.
        if !arguments.refuses_erratum_fix {
            words.push(toolchain::FIX_BRANCH_ERRATUM.into());
        }
        let uses_libgcc = !["-nostdlib", "-nodefaultlibs"].iter().any(|flag| arguments.has(flag))
            && arguments.value(&["--rtlib=", "-rtlib="]) != Some("compiler-rt");
        if uses_libgcc {
            words.extend(["--start-lib".into(), toolchain::helpers()?.into(), "--end-lib".into()]);
        }
        Ok(words)
    }

    /// Makes the pipeline's files count as inputs for make and for ccache.
    fn add_pipeline_files(&self, command: &mut Command) -> Result<()> {
        let files: Vec<_> = self.pipeline.files.iter().filter(|file| file.is_file()).collect();
        for file in &files {
            command.arg("-Xclang").arg(joined("-fdepfile-entry=", file));
        }
        // ccache hashes the preprocessor's output, and watches the files that its line markers
        // name. The header's own path holds a hash of the pipeline.
        if !files.is_empty() && self.arguments.has("-E") {
            let hash = cache::hash(serde_json::to_vec(&self.pipeline)?);
            let mut header = format!("/* {hash} */\n");
            for file in files {
                header += &format!("#line 1 {}\n", serde_json::to_string(&file.to_string_lossy())?);
            }
            command
                .args(["-Xclang", "-include", "-Xclang"])
                .arg(cache::unpack("pipeline.h", header.as_bytes())?);
        }
        Ok(())
    }
}

fn for_linker(words: Vec<OsString>) -> impl Iterator<Item = OsString> {
    words.into_iter().flat_map(|word| ["-Xlinker".into(), word])
}
